//! Solve in a lab: its rows of the table, and one phase a wake.

use std::path::Path;

use anyhow::Result;

use super::bench::Testbed;
use super::job::Job;
use super::project::Project;
use super::run::Run;
use super::ship::{self, LEADERBOARD, MANIFEST, RECORD, WINNER};
use super::{intel, tournament, work};
use crate::error::{Error, FileError};
use crate::lab::files::Files;
use crate::lab::problem::{BRIEF, Problem, STATE};
use crate::lab::record::{Phase, Tag};
use crate::lab::state::{State, Status};
use crate::meter::Journal;
use crate::modes::{Context, Outcome, Step};
use crate::text::{self, count};

const RUNS: &str = "runs";

/// The job's folder in the lab's tree: from the root, or else from the problem's own. `None` for one outside the lab.
fn folder(job: &Job, problem: &Problem, files: &dyn Files) -> Option<String> {
    let dir = job.dir.trim_start_matches("./").trim_end_matches('/');
    let places = [if dir == "." { "" } else { dir }.to_owned(), problem.path(dir)];
    let is_inside = !dir.starts_with('/') && !dir.split('/').any(|step| step == "..");
    is_inside.then(|| places.iter().find(|place| !files.list(place).is_empty()).unwrap_or(&places[0]).clone())
}

pub fn next(files: &dyn Files, problem: Problem) -> Result<Step, FileError> {
    let job = Job::load(files, &problem)?;
    if folder(&job, &problem, files).is_some_and(|folder| files.list(&folder).is_empty()) {
        let fix = "commit the folder, with a file such as .gitkeep if it is empty, or correct the path";
        return Err(FileError::at(
            1,
            format!("`dir: {}` is not a committed folder of this lab", job.dir),
            fix,
        )
        .in_file(&problem.path(BRIEF)));
    }
    let (phase, reason) = match problem.state.next_phase {
        None | Some(Phase::Intel) => (Phase::Intel, "it needs a manifest"),
        Some(Phase::Work) => (Phase::Work, "it needs solutions"),
        Some(Phase::Tournament) => (Phase::Tournament, "its stable solutions need a winner"),
        Some(other) => {
            let flaw = FileError::at(
                1,
                format!("`next_phase: {other}` is not one of solve's"),
                "write intel, work or tournament",
            );
            return Err(flaw.in_file(&problem.path(STATE)));
        }
    };
    Ok(Step::new(phase, reason, problem))
}

fn bench(problem: &Problem, context: &Context) -> Result<Testbed> {
    let (job, root) = (Job::load(context.files, problem)?, context.root);
    let from_disk = |path: &Path| {
        let fault = |error| {
            Error::external(
                "check",
                format!("`dir: {}` cannot be read here: {error}", job.dir),
                "correct it, or commit the folder in the lab",
            )
        };
        Project::from_disk(&path.canonicalize().map_err(fault)?, &[])
    };
    let project = match folder(&job, problem, context.files) {
        Some(folder) => Project::from_tree(context.files, &folder, &root.join(&folder))?,
        None => from_disk(&root.join(&job.dir))?,
    };
    Testbed::new(job, project, root, context.config, context.models.roster.env)
}

pub async fn run(step: &Step, context: &Context<'_>) -> Result<Outcome> {
    let (problem, files, bench) = (&step.problem, context.files, bench(&step.problem, context)?);
    let (job, inputs) = (&bench.job, Journal::key("run", &(&bench.job, bench.project.hash())));
    let ids = files.list(&problem.path(RUNS));
    let path = |id: &str, name: &str| problem.path(&format!("{RUNS}/{id}/{name}"));
    // A run whose brief or folder has changed since is left as it is, and a new one starts.
    let begun = ids.iter().rev().filter(|_| step.phase != Phase::Intel).find_map(|id| {
        let run: Run = serde_json::from_slice(&files.bytes(&path(id, RECORD))?).ok()?;
        (run.inputs == inputs).then_some((id.clone(), run, files.text(&path(id, MANIFEST)).ok()??))
    });
    let outcome = |tag, summary: String, why: String| Outcome::new(tag, Some(&problem.slug), summary, why);
    let (id, run, outcome, next) = match begun {
        None => {
            let id = (ids.len() + 1..)
                .map(|n| format!("{}-{n:03}", context.today))
                .find(|id| !ids.contains(id))
                .unwrap_or_default();
            let baseline = context.models.meter.journal.replay_or_run(&inputs, bench.baseline()).await?;
            let manifest = intel::manifest(&bench, baseline.as_ref(), context).await?;
            let tests = baseline.as_ref().map_or("There is no test command.", |trial| {
                if trial.passed() { "The tests pass as they are." } else { "The tests fail as they are." }
            });
            let why = format!("Read {}. {tests}", count(bench.project.files.len(), "file"));
            let outcome =
                outcome(Tag::Intel, format!("run {id}"), why).with_file(path(&id, MANIFEST), manifest);
            (id, Run { inputs, baseline, ..Run::default() }, outcome, Phase::Work)
        }
        Some((id, mut run, manifest)) if step.phase == Phase::Work || run.stable() == 0 => {
            work::attempt(&bench, &manifest, &mut run, context).await?;
            let why = format!(
                "{} See {}.",
                text::clip(&ship::notes(job, &run).join(" "), 480),
                path(&id, LEADERBOARD)
            );
            let summary = format!("{} of {} stable", run.stable(), job.workers);
            let (outcome, next) = match run.stable() {
                _ if run.needs_rerun(job.workers, job.reruns) => {
                    (outcome(Tag::Gate, summary, why), Phase::Work)
                }
                0 => (
                    outcome(Tag::Blocked, "no stable solution".into(), why).with_cause("unstable"),
                    Phase::Intel,
                ),
                _ => (outcome(Tag::Gate, summary, why), Phase::Tournament),
            };
            (id, run, outcome, next)
        }
        Some((id, mut run, manifest)) => {
            tournament::play(job, &manifest, &mut run, context).await?;
            let why = format!("{} The patch is in {}.", run.remarks.join(" "), path(&id, WINNER));
            let outcome =
                outcome(Tag::Winner, run.winner().map(|entry| entry.name()).unwrap_or_default(), why);
            (id, run, outcome, Phase::Intel)
        }
    };
    let (status, action) = match outcome.tag {
        Tag::Winner => (Status::Published, format!("Apply the patch in {}.", path(&id, WINNER))),
        Tag::Blocked => {
            (Status::Blocked, "Change the brief, or run `unstuck unblock`, for a new run.".to_owned())
        }
        _ => (Status::InProgress, format!("Run {next}.")),
    };
    let state = State { status, attempt: run.attempts, next_phase: Some(next), ..State::default() };
    let outcome = ship::files(job, &run)
        .into_iter()
        .fold(outcome, |outcome, (name, text)| outcome.with_file(path(&id, &name), text));
    Ok(outcome.with_state(state, context.today, action))
}
