//! `unstuck doctor`

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Session, run};
use crate::agent::{Workspace, describe_exit};
use crate::error::Error;
use crate::lab::agent::{Agent, ModelChoice, ROLES};
use crate::lab::config::Config;
use crate::lab::defaults::WORKFLOW;
use crate::lab::files::{self, Files};
use crate::lab::notice::Notice;
use crate::lab::rubric::Rubric;
use crate::lab::{origin, pool, problem, skill};
use crate::model::{Listing, ModelConfig};
use crate::modes::errand::{AdHocJob, JobResult};
use crate::modes::research::Spec;
use crate::modes::review::cases;
use crate::modes::{self, Trigger};
use crate::notify::{Heartbeat, Notifier};
use crate::sandbox::End;
use crate::text::{self, count, re};
use crate::wake::{Lab, Options};
use crate::web::{SearchService, Web};

#[derive(clap::Args)]
pub struct Args {
    /// Also call each model and paid search service once, and send a test notice; this costs a little
    #[arg(long)]
    live: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Grade {
    Ok,
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Grade,
    detail: String,
    fix: Option<String>,
}

struct Doctor<'a> {
    lab: &'a Lab,
    files: &'a dyn Files,
    config: Config,
    is_live: bool,
    checks: Vec<Check>,
}

impl Doctor<'_> {
    fn ok(&mut self, name: &'static str, detail: impl Into<String>) {
        self.checks.push(Check { name, status: Grade::Ok, detail: detail.into(), fix: None });
    }

    fn warn(&mut self, name: &'static str, detail: impl Into<String>, fix: &str) {
        self.checks.push(Check { name, status: Grade::Warn, detail: detail.into(), fix: Some(fix.into()) });
    }

    fn fail(&mut self, name: &'static str, Error { message, hint, .. }: Error) {
        if !self.checks.iter().any(|check| check.detail == message) {
            self.checks.push(Check { name, status: Grade::Fail, detail: message, fix: Some(hint) });
        }
    }

    fn pass<T>(&mut self, name: &'static str, result: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        result.map_err(|error| self.fail(name, Error::of(&error.into()))).ok()
    }

    /// Says that all is well, unless something under this name has failed.
    fn close(&mut self, name: &'static str, detail: impl Into<String>) {
        if !self.checks.iter().any(|check| check.name == name && check.status == Grade::Fail) {
            self.ok(name, detail);
        }
    }

    fn lab_files(&mut self) -> Result<()> {
        let files = self.files;
        self.config = self.pass("config", Config::load(files)).unwrap_or_default();
        self.close(
            "config",
            format!("{} a day, and {} a phase", self.config.budget.day_usd, self.config.budget.phase_cap()),
        );
        self.pass("agents", Rubric::load(files));
        ROLES.into_iter().for_each(|role| _ = self.pass("agents", Agent::load(files, role)));
        [pool::LENSES, pool::STRATEGIES]
            .into_iter()
            .for_each(|path| _ = self.pass("agents", pool::load(files, path)));
        skill::index(files)
            .into_iter()
            .for_each(|(name, _)| _ = self.pass("agents", skill::load(files, &name)));
        cases::load(files, None).into_iter().for_each(|case| _ = self.pass("agents", case));
        self.close("agents", "the prompts, rubric, cases and skills can be read");
        for (path, is_edited) in origin::outdated_defaults(files) {
            let (more, merge) = if is_edited {
                (", and you have edited yours", ", then merge yours from git")
            } else {
                ("", "")
            };
            let fix = format!("to take the new one, commit its deletion and run `unstuck init`{merge}");
            self.warn("defaults", format!("the default of {path} has moved on{more}"), &fix);
        }

        let (slugs, moment) = (problem::slugs(files), Trigger { now: self.lab.env.now()?, is_asked: true });
        for slug in &slugs {
            let is_done = problem::state(files, slug).is_ok_and(|state| state.status.is_inactive());
            let step = |problem| match is_done {
                true => Spec::find(files, &problem).map(drop),
                false => modes::next(files, problem, &[], &moment).map(drop),
            };
            for path in files.walk(&problem::folder(slug)) {
                if re!(r"^problems/[^/]+/(?:verdicts/[^/]+|runs/[^/]+/[^/]+|[^/]+)\.json$").is_match(&path) {
                    self.pass("problems", files::parse(files, &path, files::json::<serde_json::Value>));
                }
            }
            self.pass("problems", problem::Problem::load(files, slug).and_then(step));
        }
        self.close("problems", format!("{} can be read", count(slugs.len(), "problem")));
        if let [first, rest @ ..] = &self.lab.repo.uncommitted()?[..] {
            self.warn(
                "problems",
                format!("{first} and {} more have uncommitted edits", rest.len()),
                "commit them, since wakes and this check read committed files",
            );
        }
        Ok(())
    }

    async fn models(&mut self, options: &Options) {
        let (config, env) = (self.config.clone(), &self.lab.env);
        let roster = ModelConfig { config: &config, env, unattended: env.is_on("CI") };
        let choices: Vec<ModelChoice> =
            ROLES.into_iter().filter_map(|role| Some(Agent::load(self.files, role).ok()?.model)).collect();
        let names: BTreeSet<String> =
            choices.iter().filter_map(|choice| self.pass("models", roster.names(choice))).flatten().collect();
        let mut reached = Vec::new();
        for name in names {
            let Some(listing) = self.pass("models", roster.look_up(&name).await) else { continue };
            match listing {
                Listing::Listed => {
                    self.ok("models", format!("{name}: the provider takes the key and knows the name"))
                }
                Listing::Unconfirmed(why) => self.warn(
                    "models",
                    format!("{name} is unconfirmed: {why}"),
                    "`unstuck doctor --live` calls it",
                ),
                Listing::BuiltIn => self.warn(
                    "models",
                    format!("{name} is the small built-in model"),
                    "for real work, set ANTHROPIC_API_KEY or OPENAI_API_KEY",
                ),
            }
            if !roster.is_priced(&name) {
                self.warn(
                    "models",
                    format!("{name} has no known price, and counts at the dearest"),
                    &format!("set `input` and `output` under [prices.\"{name}\"]"),
                );
            }
            reached.push(name);
        }
        if self.is_live && !reached.is_empty() {
            let landed = run::errand(self.lab, AdHocJob::Ping(reached.clone()), options.no_push).await;
            let Some(JobResult::Pings(faults)) =
                self.pass("models", landed).and_then(|landed| landed.findings)
            else {
                return;
            };
            for (name, fault) in reached.iter().zip(faults) {
                match fault {
                    Some(fault) => self.fail("models", fault),
                    None => self.ok("models", format!("{name} answers")),
                }
            }
        }
    }

    async fn search(&mut self) {
        let env = &self.lab.env;
        let (web, services) =
            (Web::new(env, &self.config, Default::default()), SearchService::configured(env, &self.config));
        let Some((web, mut services)) = self.pass("search", web).zip(self.pass("search", services)) else {
            return;
        };
        services.retain(|service| service.is_allowed(&web));
        if services.is_empty() {
            self.warn(
                "search",
                "no search service is on the allow list",
                "widen `allow` under [web] or UNSTUCK_WEB_ALLOW, or work from sources/ alone",
            );
        }
        for service in services {
            match (self.is_live || !service.has_key()).then(|| service.search(&web, "water")) {
                None => self.ok("search", format!("{service} has a key, which `--live` tries")),
                Some(search) => match search.await {
                    Ok(_) => self.ok("search", format!("{service} answers")),
                    Err(why) => self.fail(
                        "search",
                        Error::usage(
                            format!("{service} failed: {why}"),
                            "check the network and its key, or turn it off under [search]",
                        ),
                    ),
                },
            }
        }
    }

    async fn sandbox(&mut self) {
        let Some(workspace) = self.pass("sandbox", Workspace::new(&self.config.sandbox)) else { return };
        match self.pass("sandbox", workspace.run("python3 -c pass").await) {
            Some(_) if !self.config.sandbox.confine => self.warn(
                "sandbox",
                "models' commands run unconfined",
                "remove `confine = false` under [sandbox]",
            ),
            Some(ran) if ran.end == End::Exited(0) => {
                self.ok("sandbox", "commands are confined, and Python runs")
            }
            Some(ran) => self.warn(
                "sandbox",
                format!("python3 does not run in it ({})", describe_exit(&ran)),
                "install the system's own python3, for models' scripts",
            ),
            None => {}
        }
    }

    fn remote(&mut self) {
        match self.pass("push", self.lab.repo.upstream()) {
            Some(Some(upstream)) => {
                self.pass("push", self.lab.try_push());
                self.close("push", format!("{upstream} takes this checkout's pushes"));
            }
            Some(None) => self.warn(
                "push",
                "this branch follows no remote branch",
                "for scheduled wakes, add a remote and run `git push -u`",
            ),
            None => {}
        }
    }

    fn workflow(&mut self) {
        let Some(file) = self.pass("workflow", self.files.text(WORKFLOW)) else { return };
        let Some(file) = file else {
            return self.warn(
                "workflow",
                format!("{WORKFLOW} is missing"),
                "run `unstuck init`, unless something else schedules wakes",
            );
        };
        let flaw = |what: String, fix: &str| Error::usage(format!("{WORKFLOW} {what}"), fix);
        if let Err(error) = serde_saphyr::from_str::<serde_json::Value>(&file) {
            return self.fail(
                "workflow",
                flaw(
                    format!("is not valid YAML: {}", text::clip(&text::one_line(&error.to_string()), 200)),
                    "mend it, or delete it and run `unstuck init`",
                ),
            );
        }
        let live: String = file
            .lines()
            .map(|line| line.split(" #").next().unwrap_or(line))
            .filter(|line| !line.trim_start().starts_with('#'))
            .collect::<Vec<_>>()
            .join("\n");
        let keys = self
            .config
            .providers
            .values()
            .filter_map(|provider| provider.key_env.clone())
            .filter(|name| re!("^[A-Z0-9_]+$").is_match(name));
        let keys = keys.map(|name| {
            (format!("{name}:"), format!("does not pass {name} on"), "add it under the Wake step's `env`")
        });
        let wanted = [
            ("cron:", "has no schedule", "add `schedule` under `on`"),
            ("contents: write", "may not push", "give the wake job `contents: write`"),
        ];
        for (words, what, fix) in wanted
            .map(|(words, what, fix)| (words.to_owned(), what.to_owned(), fix))
            .into_iter()
            .chain(keys)
            .collect::<Vec<_>>()
        {
            if !live.contains(&words) {
                self.fail("workflow", flaw(what, fix));
            }
        }
        self.close("workflow", "it has a schedule, and may push");
        if live.contains("UNSTUCK_SOURCE || ''") && !self.files.exists("src/main.rs") {
            self.warn(
                "workflow",
                "it names no source to build unstuck from",
                "see that the repository variable UNSTUCK_SOURCE is set",
            );
        }
    }

    async fn notifier(&mut self) {
        let (notifier, heartbeat) =
            (Notifier::configured(&self.lab.env, &self.config), Heartbeat::configured(&self.lab.env));
        let Some((notifier, heartbeat)) = self.pass("notices", notifier).zip(self.pass("notices", heartbeat))
        else {
            return;
        };
        let notice = self.is_live.then(Notice::test);
        for why in notifier.try_out(notice.as_ref()).await {
            self.fail("notices", Error::usage(why, "correct the address or the token"));
        }
        let channels = [
            (notifier.channels().issues, "issues"),
            (notifier.channels().webhook, "a webhook"),
            (heartbeat.is_some(), "a heartbeat"),
        ];
        match channels
            .iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, name)| *name)
            .collect::<Vec<_>>()
            .join(", ")
        {
            none if none.is_empty() => self.warn(
                "notices",
                "no channel is set here",
                "the workflow opens issues by itself; elsewhere, set UNSTUCK_WEBHOOK_URL",
            ),
            some => self.close("notices", format!("set here: {some}")),
        }
    }
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let files = lab.repo.snapshot(Some(lab.head()?))?;
    let mut doctor = Doctor {
        lab: &lab,
        files: &files,
        config: Config::default(),
        is_live: args.live,
        checks: Vec::new(),
    };
    doctor.lab_files()?;
    doctor.remote();
    let no_push = doctor.checks.iter().any(|check| check.name == "push" && check.status == Grade::Fail);
    doctor.models(&Options { no_push, ..Options::default() }).await;
    doctor.search().await;
    doctor.sandbox().await;
    doctor.workflow();
    doctor.notifier().await;

    let line = |Check { name, status, detail, fix }: &Check| {
        let status = ["ok", "warn", "FAIL"][*status as usize];
        format!(
            "{status:4}  {name:8}  {}\n{}",
            text::one_line(detail),
            fix.as_ref().map(|fix| format!("{:16}fix: {fix}\n", "")).unwrap_or_default()
        )
    };
    let is_ok = doctor.checks.iter().all(|check| check.status != Grade::Fail);
    session.screen.result(
        &doctor.checks.iter().map(line).collect::<String>(),
        &json!({ "ok": is_ok, "checks": doctor.checks }),
    );
    if is_ok { Ok(()) } else { Err(Error::check_failed().into()) }
}
