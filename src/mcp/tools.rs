//! The tools. Each is the type of its arguments, whose comments are what the agent reads.

use std::path::Path;

use futures_util::future::LocalBoxFuture;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::Call;
use crate::error::Error;
use crate::ops::add::{self, BriefInput, BriefText};
use crate::ops::hunt::{HuntOptions, RunRounds, StartHunt};
use crate::ops::published::{self, Wish};
use crate::ops::solve::{self, Job};
use crate::ops::verify::{self, VerifiedFile};
use crate::ops::{log, problem, research, search, status};
use crate::text;

/// Enough for the status of a hunt and its best candidates.
const STANDING_CHARS: usize = 6_000;

pub struct Tool {
    pub description: rmcp::model::Tool,
    pub run: for<'a> fn(Value, &'a Call<'a>) -> LocalBoxFuture<'a, Result<Value, Error>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Commits,
    Spends,
}

trait Arguments: DeserializeOwned + JsonSchema + 'static {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error>;
}

pub fn all() -> Vec<Tool> {
    vec![
        tool::<Verify>("verify", Effect::Reads),
        tool::<Status>("status", Effect::Reads),
        tool::<Log>("log", Effect::Reads),
        tool::<Search>("search", Effect::Reads),
        tool::<Add>("add", Effect::Commits),
        tool::<Say>("say", Effect::Commits),
        tool::<Ask>("ask", Effect::Spends),
        tool::<Research>("research", Effect::Spends),
        tool::<Hunt>("hunt", Effect::Spends),
        tool::<HuntRound>("hunt_round", Effect::Spends),
        tool::<Solve>("solve", Effect::Spends),
    ]
}

fn tool<A: Arguments>(name: &'static str, effect: Effect) -> Tool {
    let mut schema = schemars::schema_for!(A).as_object().cloned().unwrap_or_default();
    let about = schema.remove("description").unwrap_or_default();
    schema.remove("title");
    let warning = match effect {
        Effect::Reads => "",
        Effect::Commits => " It makes a commit in the lab.",
        Effect::Spends => " It spends money on models, writes files, and may take many minutes.",
    };
    let about = format!("{}{warning}", text::one_line(about.as_str().unwrap_or_default()));
    let annotations =
        ToolAnnotations::new().read_only(effect == Effect::Reads).destructive(effect == Effect::Spends);
    Tool {
        description: rmcp::model::Tool::new(name, about, schema).with_annotations(annotations),
        run: |arguments, call| {
            Box::pin(async {
                let wrong = |error| {
                    Error::usage(format!("the arguments are wrong: {error}"), "see the tool's schema")
                };
                serde_path_to_error::deserialize::<_, A>(arguments).map_err(wrong)?.run(call).await
            })
        },
    }
}

/// The text is never taken for a path. Sources are given from the root, whichever folder the lab is in.
fn brief(text: String, slug: Option<String>, sources: Vec<String>, call: &Call) -> Result<BriefInput, Error> {
    let source = |given: String| match text::is_web_link(&given) {
        true => Ok(given),
        false => Ok(call.root.join(call.inside(&given)?).display().to_string()),
    };
    let text = BriefText::Text(text);
    Ok(BriefInput { text, slug, sources: sources.into_iter().map(source).collect::<Result<_, Error>>()? })
}

/// Checks every figure, quotation, link and sum of Markdown files against the sources that they cite. It calls no model and
/// needs no lab. Cited scripts are run in a sandbox.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verify {
    /// A Markdown file, or a folder of them.
    path: String,
    /// Whether a doubt counts as an error.
    #[serde(default)]
    strict: bool,
}

impl Arguments for Verify {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        let verify = verify::Verify {
            paths: vec![call.inside(&self.path)?],
            no_model: true,
            is_strict: self.strict,
            runs_setup: false,
        };
        let verified = call.interrupt.unless_interrupted(call.run(None, verify)).await??;
        // A whole receipt has every passage, which would fill the agent's context.
        let file = |VerifiedFile { file, receipt }: &VerifiedFile| {
            let findings: Vec<String> = receipt.findings().iter().map(ToString::to_string).collect();
            json!({ "file": file, "ok": receipt.ok, "summary": receipt.counts(), "findings": findings })
        };
        let files: Vec<Value> = verified.files.iter().map(file).collect();
        Ok(
            json!({ "ok": verified.is_ok(), "files": files, "unreadable": verified.unreadable, "outage": verified.outage }),
        )
    }
}

/// Shows what needs the owner, each problem with its status, and the spend.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for Status {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        call.json(self.lab.as_deref(), status::ShowStatus { is_offline: false }).await
    }
}

/// Shows the lab's last commits, each with its reason and its cost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Log {
    /// A slug, to show one problem only.
    problem: Option<String>,
    /// How many commits to show. The default is 20.
    count: Option<usize>,
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for Log {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        let log = log::ShowLog {
            tag: None,
            problem: self.problem,
            since: None,
            max_count: self.count.or(Some(20)),
        };
        call.json(self.lab.as_deref(), log).await
    }
}

/// Searches the checked claims of the lab's published reports. Each comes with its original sources.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for Search {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        call.json(self.lab.as_deref(), search::SearchPublished { query: self.query }).await
    }
}

/// Adds a problem, for the lab's scheduled wakes to work on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Add {
    /// The question, or a whole brief in Markdown.
    text: String,
    /// By default it is made from the title.
    slug: Option<String>,
    /// Files, folders and web addresses.
    #[serde(default)]
    sources: Vec<String>,
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for Add {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        call.json(
            self.lab.as_deref(),
            add::Add { brief: brief(self.text, self.slug, self.sources, call)?, mode: None },
        )
        .await
    }
}

/// Adds a remark to a problem's brief. It reaches a phase that is running, and unblocks the problem.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Say {
    /// The problem's slug.
    problem: String,
    text: String,
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for Say {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        call.json(self.lab.as_deref(), problem::Say { problem: self.problem, text: self.text }).await
    }
}

/// Gets a checked answer to a question about a published report.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ask {
    /// The problem's slug.
    problem: String,
    /// The question.
    text: String,
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for Ask {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        call.json(
            self.lab.as_deref(),
            published::Ask(Wish { problem: self.problem, text: self.text, no_push: false }),
        )
        .await
    }
}

/// Takes a question to a report whose claims are checked against their sources, and gives its finding and its path.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Research {
    /// The question, or a whole brief in Markdown.
    text: String,
    /// By default it is made from the title.
    slug: Option<String>,
    /// Files, folders and web addresses.
    #[serde(default)]
    sources: Vec<String>,
    /// The lab's folder, which is made if it is new. It is needed unless this folder is a lab or is empty.
    lab: Option<String>,
}

impl Arguments for Research {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        let (brief, lab) = (
            brief(self.text, self.slug, self.sources, call)?,
            self.lab.map(|lab| call.inside(&lab)).transpose()?,
        );
        let done =
            call.run(None, research::Research { brief, lab, no_push: false, review_plan: false }).await?;
        let mut json = json!(done);
        (json["finding"], json["total_usd"]) = (json!(done.finding()), json!(done.cost_usd));
        Ok(json)
    }
}

/// Starts a search for ideas that meet a criterion, or for a better program, and runs its first round.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Hunt {
    /// The goal, or a whole brief in Markdown.
    text: String,
    /// By default it is made from the title.
    slug: Option<String>,
    /// What would count as success, measurably.
    criterion: Option<String>,
    /// A command that exits 0 for a valid solution and prints its score last. It finds the sources under `sources/`, as in
    /// `python3 sources/score.py`.
    check: Option<String>,
    /// The score that a candidate must reach.
    target: Option<f64>,
    #[serde(default)]
    lower_is_better: bool,
    /// The file or the folder of a program to improve.
    start: Option<String>,
    /// Files, folders and web addresses.
    #[serde(default)]
    sources: Vec<String>,
    /// The lab's folder, which is made if it is new. It is needed unless this folder is a lab or is empty.
    lab: Option<String>,
}

impl Arguments for Hunt {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        let Self { text, slug, criterion, check, target, lower_is_better, start, sources, lab } = self;
        let [start, place] =
            [start.as_deref(), lab.as_deref()].map(|path| path.map(|path| call.inside(path)).transpose());
        let options = HuntOptions {
            criterion,
            check,
            target,
            lower_is_better,
            start: start?,
            ..HuntOptions::default()
        };
        let hunt =
            StartHunt { brief: brief(text, slug, sources, call)?, options, lab: place?, no_push: false };
        let started = call.run(None, hunt).await?;
        let mut json = HuntRound { problem: started.slug, rounds: None, lab }.run(call).await?;
        json["remarks"] = json!(started.remarks);
        Ok(json)
    }
}

/// Runs more rounds of a hunt.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HuntRound {
    /// The hunt's slug.
    problem: String,
    /// The default is 1.
    rounds: Option<std::num::NonZeroUsize>,
    /// The lab's folder, if it is not this one.
    lab: Option<String>,
}

impl Arguments for HuntRound {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        let rounds = self.rounds.map_or(1, usize::from);
        let run = RunRounds {
            problem: self.problem,
            rounds,
            no_push: false,
            resume: false,
            discard_journal: false,
        };
        let ran = call.run(self.lab.as_deref(), run).await?;
        let mut json = json!(ran);
        json["folder"] =
            json!(ran.status_page.as_ref().and_then(|page| page.parent()).map(Path::to_string_lossy));
        json["standing"] = json!(text::clip(&ran.standing, STANDING_CHARS));
        Ok(json)
    }
}

/// Has several solutions to a task compete in copies of this folder, and gives the best as a patch. It needs no lab, and
/// does not apply the patch.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Solve {
    /// What to do.
    text: String,
    /// A command that must exit 0 for a solution to count.
    test_cmd: Option<String>,
    /// A linter in which a solution may cause no new fault.
    lint_cmd: Option<String>,
}

impl Arguments for Solve {
    async fn run(self, call: &Call<'_>) -> Result<Value, Error> {
        let Self { text: task, test_cmd, lint_cmd } = self;
        let job = Job { task, test_cmd, lint_cmd, ..Job::default() };
        let solved = call.run(None, solve::Solve { job, max_usd: None, out: None, apply: false }).await?;
        let mut json = json!(solved);
        (json["diff"], json["error"]) = (json!(solved.patch_text), json!(solved.error));
        Ok(json)
    }
}
