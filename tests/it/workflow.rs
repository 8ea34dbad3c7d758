//! The shipped workflow, read from the file that `init` writes. Its scripts run as they are; the two actions that
//! it uses, checkout and cache, are acted out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::leases::crowded;
use crate::setup::download;
use crate::support::github::{GitHub, TOKEN};
use crate::support::http::{Response, Server};
use crate::support::{Act, KEY, Lab, Model, has, lacks};

type Context = BTreeMap<String, String>;

pub struct Actions {
    lab: Lab,
    url: String,
    token: String,
    workflow: Value,
    /// Keys and folders, oldest first.
    caches: Vec<(String, PathBuf)>,
    runs: usize,
    jobs: usize,
    pub summaries: String,
}

fn fill(text: &Value, context: &Context) -> String {
    let value =
        |found: &Captures| context.get(found[1].split(" ||").next().unwrap()).cloned().unwrap_or_default();
    Regex::new(r"\$\{\{ (.*?) \}\}")
        .unwrap()
        .replace_all(text.as_str().unwrap_or_default(), value)
        .into_owned()
}

/// Whether a step runs. The workflow's conditions are `always()` and `NAME != 'VALUE'`, joined by `&&`.
fn is_wanted(condition: &Value, is_fine: bool, context: &Context) -> bool {
    let Some(condition) = condition.as_str() else { return is_fine };
    let differs = |part: &str| {
        let (name, value) = part.split_once(" != ").unwrap();
        context.get(name).map_or("", String::as_str) != value.trim_matches('\'')
    };
    (is_fine || condition.contains("always()"))
        && condition.split(" && ").filter(|part| *part != "always()").all(differs)
}

impl Actions {
    pub fn new(lab: &Lab, url: &str, token: &str) -> Self {
        let workflow = serde_saphyr::from_str(&lab.read(".github/workflows/unstuck.yml")).unwrap();
        let (url, token) = (url.to_owned(), token.to_owned());
        Self {
            lab: lab.clone(),
            url,
            token,
            workflow,
            caches: Vec::new(),
            runs: 0,
            jobs: 0,
            summaries: String::new(),
        }
    }

    /// One run of the workflow, with extra variables for its jobs. Tells whether each job that woke succeeded.
    pub fn run(&mut self, extra: &[(&str, &str)]) -> Vec<bool> {
        self.runs += 1;
        let given = [
            ("secrets.ANTHROPIC_API_KEY", KEY),
            ("vars.UNSTUCK_MODEL", "anthropic/claude-sonnet-5-6"),
            ("vars.UNSTUCK_SOURCE", "source"),
            ("github.token", &self.token),
            ("github.run_id", &self.runs.to_string()),
        ];
        let mut context = Context::from(given.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let is_plan_fine = self.job("plan", &mut context, extra);
        for (name, value) in self.workflow["jobs"]["plan"]["outputs"].as_object().unwrap() {
            context.insert(format!("needs.plan.outputs.{name}"), fill(value, &context));
        }
        if !is_wanted(&self.workflow["jobs"]["wake"]["if"], is_plan_fine, &context) {
            return vec![is_plan_fine];
        }
        let matrix: Value = serde_json::from_str(&context["needs.plan.outputs.matrix"]).unwrap();
        let job = |entry: &Value| {
            let mut context = context.clone();
            context.extend(
                entry
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(name, value)| (format!("matrix.{name}"), fill(value, &Context::new()))),
            );
            self.job("wake", &mut context, extra)
        };
        matrix["include"].as_array().unwrap().iter().map(job).collect()
    }

    fn job(&mut self, name: &str, context: &mut Context, extra: &[(&str, &str)]) -> bool {
        self.jobs += 1;
        let (job, home) = (self.workflow["jobs"][name].clone(), tempfile::tempdir().unwrap());
        let (home, mut is_fine) = (home.path(), true);
        for step in job["steps"].as_array().unwrap() {
            let output =
                |name: &str| format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap_or_default());
            let (key, path) = (fill(&step["with"]["key"], context), fill(&step["with"]["path"], context));
            let place = path.strip_prefix("~/").map_or(home.join("lab").join(&path), |path| home.join(path));
            match step["uses"].as_str().map(|action| action.split('@').next().unwrap()) {
                _ if !is_wanted(&step["if"], is_fine, context) => {}
                Some("actions/checkout") => {
                    assert_eq!(step["with"]["persist-credentials"], false);
                    let header = format!("http.extraheader=Authorization: token {}", self.token);
                    self.lab.git(&[
                        "-c",
                        &header,
                        "clone",
                        "--quiet",
                        "--depth=1",
                        &self.url,
                        home.join("lab").to_str().unwrap(),
                    ]);
                }
                Some("actions/cache/restore") => {
                    let prefix =
                        step["with"].get("restore-keys").map_or(key.clone(), |keys| fill(keys, context));
                    if let Some((_, saved)) =
                        self.caches.iter().rfind(|(known, _)| known.starts_with(&prefix))
                    {
                        self.copy(saved, &place);
                        context.insert(output("cache-hit"), "true".into());
                    }
                    context.insert(output("cache-primary-key"), key);
                }
                Some("actions/cache/save") => {
                    let saved = self.lab.remote().with_extension(self.caches.len().to_string());
                    self.copy(&place, &saved);
                    self.caches.push((key, saved));
                }
                Some(other) => panic!("{other} is not acted out"),
                None => {
                    let vars = [&job["env"], &step["env"]].into_iter().filter_map(Value::as_object).flatten();
                    let vars = vars.map(|(name, value)| (name.clone(), fill(value, context)));
                    let vars =
                        vars.chain(extra.iter().map(|(name, value)| (name.to_string(), value.to_string())));
                    is_fine = self.script(step["run"].as_str().unwrap(), vars.collect(), home)
                        || step["continue-on-error"] == true;
                    let outputs = std::fs::read_to_string(home.join("output")).unwrap_or_default();
                    context.extend(
                        outputs
                            .lines()
                            .filter_map(|line| line.split_once('='))
                            .map(|(name, value)| (output(name), value.into())),
                    );
                }
            }
        }
        self.summaries += &std::fs::read_to_string(home.join("summary")).unwrap_or_default();
        let found =
            self.lab.program("grep").args(["-rlF", "-e", &self.token, "-e", KEY]).arg(home).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&found.stdout), "", "a credential is on disk");
        is_fine
    }

    fn script(&self, script: &str, vars: Vec<(String, String)>, home: &Path) -> bool {
        // The binary under test stands in for the one that the job would compile.
        let cargo = r#"cargo() { mkdir -p "$4/bin"; ln -s "$BINARY" "$4/bin/unstuck"; }"#;
        let mut shell = self.lab.program("bash");
        shell.args(["-e", "-c", &format!("{cargo}\n{script}")]).current_dir(home.join("lab"));
        shell.envs(
            self.lab
                .vars
                .iter()
                .filter(|(name, _)| !name.ends_with("_KEY") && !name.ends_with("_TOKEN"))
                .cloned(),
        );
        shell.envs(vars).envs([("CI", "true"), ("BINARY", env!("CARGO_BIN_EXE_unstuck"))]).env("HOME", home);
        let ran = shell
            .env("GITHUB_OUTPUT", home.join("output"))
            .env("GITHUB_STEP_SUMMARY", home.join("summary"))
            .output()
            .unwrap();
        println!("{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
        ran.status.success()
    }

    fn copy(&self, from: &Path, to: &Path) {
        std::fs::create_dir_all(to).unwrap();
        assert!(self.lab.program("cp").arg("-a").arg(from.join(".")).arg(to).status().unwrap().success());
    }
}

#[test]
fn the_workflow_runs_one_job_a_problem_and_carries_the_journals_of_jobs_that_die() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(crowded(&model, 2).hosted());
    let mut actions = Actions::new(&lab, &format!("file://{}", lab.remote().display()), TOKEN);
    assert_eq!(actions.run(&[("FAILPOINTS", "landing=return")]), [false, false]);
    actions.lab = lab.at("13:00");
    assert_eq!(actions.run(&[]), [true, true]);
    assert_eq!((lab.tags().as_str(), model.asked().len(), lab.total()), ("[spec][spec]", 2, 0.0068));

    model.script([Act::error(402, "<b>no credit</b> @all")]);
    assert_eq!(actions.run(&[]), [false, true]);
    let jobs = [(); 4].map(|()| actions.run(&[]).len());
    assert_eq!((jobs, lab.tags().matches("[published]").count()), ([2, 2, 1, 1], 2));
    assert_eq!(github.summary(), ["[error] closed", "[published] open", "[published] open"]);
    has(&actions.summaries, &["### [spec] p0", "$0.0034", "add credit", "### idle", "Spent today"]);
    lacks(&actions.summaries, &["<b>", "@all"]);
}

#[test]
fn with_one_problem_or_none_a_run_takes_one_job() {
    let model = Model::start();
    let lab = crowded(&model, 1).hosted();
    let mut actions = Actions::new(&lab, &format!("file://{}", lab.remote().display()), TOKEN);
    assert_eq!(actions.run(&[("FAILPOINTS", "landing=return")]), [false]);
    actions.lab = lab.at("13:00");
    (0..5).for_each(|_| assert_eq!(actions.run(&[]), [true]));
    assert_eq!((actions.jobs, model.asked().len()), (6, 7));
    assert_eq!(lab.tags(), "[spec][draft][pass][published]");
    has(&actions.summaries, &["### idle"]);
}

#[test]
fn what_setup_installs_is_carried_from_one_run_to_the_next() {
    let (model, registry) = (Model::start(), Server::start(|_| Response::new(200, "text/plain", "x")));
    let lab = crowded(&model, 1);
    lab.commit(&[(
        "unstuck.toml",
        &format!("scout = false\n[sandbox]\nsetup = '''{}'''", download(&registry)),
    )]);
    let lab = lab.hosted();
    let mut actions = Actions::new(&lab, &format!("file://{}", lab.remote().display()), TOKEN);
    (0..2).for_each(|_| assert_eq!(actions.run(&[]), [true]));
    assert_eq!((lab.tags().as_str(), registry.seen().len()), ("[spec][draft]", 1));
}

#[test]
fn both_jobs_get_every_key_in_the_manual_and_take_their_runner_from_one_variable() {
    let actions = Actions::new(&Lab::new(&Model::start()), "", "");
    let manual = include_str!("../../docs/configuration.md");
    let keys = Regex::new(r"`(\w+_(?:KEY|TOKEN))`").unwrap();
    let keys: Vec<&str> = keys.captures_iter(manual).map(|found| found.get(1).unwrap().as_str()).collect();
    assert!(keys.contains(&"OPENALEX_API_KEY"));
    for job in actions.workflow["jobs"].as_object().unwrap().values() {
        let wake = job["steps"].as_array().unwrap().iter().find(|step| step["name"] == "Wake").unwrap();
        keys.iter().for_each(|key| assert!(wake["env"][key].is_string(), "{key}"));
        has(job["runs-on"].as_str().unwrap(), &["vars.UNSTUCK_RUNNER"]);
    }
}

#[test]
fn a_private_source_is_built_with_its_token_or_the_job_says_what_to_add() {
    let actions = Actions::new(&Lab::new(&Model::start()), "", "");
    let steps = actions.workflow["jobs"]["plan"]["steps"].as_array().unwrap();
    let build = steps.iter().find(|step| step["name"] == "Build unstuck").unwrap()["run"].as_str().unwrap();
    // In place of cargo, which would have git ask for this address's password.
    let cargo = r#"cargo() { echo "url=$UNSTUCK_SOURCE" | git credential fill; }"#;
    let run = |token: &str| {
        let mut shell = actions.lab.program("bash");
        shell.args(["-e", "-c", &format!("{cargo}\n{build}")]).env("GIT_TERMINAL_PROMPT", "0");
        let ran = shell.envs([("UNSTUCK_SOURCE", "https://127.0.0.1/a/b"), ("SOURCE_TOKEN", token)]).output();
        String::from_utf8(ran.unwrap().stdout).unwrap()
    };
    has(&run("my-token"), &["password=my-token"]);
    has(&run(""), &["::error::", "UNSTUCK_SOURCE_TOKEN"]);
}

#[test]
fn work_that_a_reply_starts_in_an_idle_lab_is_paid_for_once_if_its_job_dies() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::new(&model));
    lab.commit(&[("unstuck.toml", "scout = false\nreplies = true")]);
    let lab = lab.hosted();
    let mut actions = Actions::new(&lab, &format!("file://{}", lab.remote().display()), TOKEN);
    github.state().open_labelled("owner", "What do pumps cost?", "");
    assert_eq!(actions.run(&[("FAILPOINTS", "landing=return")]), [false]);
    actions.lab = lab.at("13:00");
    assert_eq!(actions.run(&[]), [true]);
    assert_eq!((lab.tags().as_str(), model.asked().len()), ("[spec]", 1));
}
