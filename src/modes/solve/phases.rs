//! Solve's phases: one in each wake of a lab, or all in a row for `unstuck solve`.

use anyhow::Result;
use tracing::Instrument;

use super::job::Job;
use super::record::RunRecord;
use super::run_files::{self, LEADERBOARD, MANIFEST, RECORD, WINNER};
use super::testbed::{Place, Testbed};
use super::{leaderboard, manifest, tournament, work};
use crate::candidate::Project;
use crate::cause::Cause;
use crate::error::{Error, FileError};
use crate::git::Repo;
use crate::lab::agent::Role;
use crate::lab::fields::Lines;
use crate::lab::files::{self, Files};
use crate::lab::problem::{BRIEF, Problem, STATE};
use crate::lab::state::{State, Status};
use crate::lab::tag::{NoticeKind, Tag};
use crate::meter::Journal;
use crate::modes::{Context, Outcome, PhaseSpec, Step};
use crate::progress;
use crate::text::{self, count};

pub const RUNS: &str = "runs";

const ANALYSED: Tag = Tag::new("intel");
const GATED: Tag = Tag::new("gate");
const WON: Tag =
    Tag::new("winner").with_notice(|_| Some(NoticeKind::Result)).with_result("has a winner to apply.", RUNS);
/// No solution passed the gate.
const UNSTABLE: Cause = Cause::named("unstable");
/// The judge accepted none of those that did.
const REJECTED: Cause = Cause::named("rejected");

const INTEL: PhaseSpec = PhaseSpec::new("intel", &[Role::Analyst], &[ANALYSED, Tag::BLOCKED]);
const WORK: PhaseSpec = PhaseSpec::new("work", &[Role::Worker], &[GATED, Tag::BLOCKED]);
const TOURNAMENT: PhaseSpec = PhaseSpec::new("tournament", &[Role::Judge], &[WON, Tag::BLOCKED]);
pub const PHASES: &[PhaseSpec] = &[INTEL, WORK, TOURNAMENT];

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
    let name = problem.state.next_phase.as_deref().unwrap_or(INTEL.name);
    let reasons = [
        (INTEL, "it needs a manifest"),
        (WORK, "it needs solutions"),
        (TOURNAMENT, "its stable solutions need a winner"),
    ];
    let Some((phase, reason)) = reasons.into_iter().find(|(phase, _)| phase.name == name) else {
        let state = files.text(&problem.path(STATE))?.unwrap_or_default();
        let line = Lines::of(&state).get(&["next_phase"]).map_or(1, |(line, _)| line);
        let error = FileError::at(
            line,
            format!("`next_phase: {name}` is not one of solve's"),
            "write intel, work or tournament",
        );
        return Err(error.in_file(&problem.path(STATE)));
    };
    Ok(Step::new(phase, reason, problem))
}

async fn testbed(problem: &Problem, context: &Context<'_>) -> Result<Testbed> {
    let (job, root, env) =
        (Job::load(context.files, problem)?, context.root, context.models.model_config.env);
    let folder = folder(&job, problem, context.files);
    let (project, repo) = match &folder {
        Some(folder) => {
            (Project::from_tree(context.files, folder, &root.join(folder))?, Repo::discover(root, env)?)
        }
        None => {
            let dir = root.join(&job.dir).canonicalize().map_err(|error| {
                Error::external(
                    Cause::Check,
                    format!("`dir: {}` cannot be read here: {error}", job.dir),
                    "correct it, or commit the folder in the lab",
                )
            })?;
            (Project::from_disk(&dir, &[])?, Repo::discover(&dir, env).ok().flatten())
        }
    };
    let folder = folder.map(|_| project.prefix.clone());
    let place = Place { root, folder: folder.as_deref(), repo: repo.as_ref() };
    Testbed::new(job, project, place, context.sandbox, env).await
}

pub async fn run(step: &Step, context: &Context<'_>) -> Result<Outcome> {
    let (problem, files, testbed) = (&step.problem, context.files, testbed(&step.problem, context).await?);
    let (job, inputs) = (&testbed.job, Journal::key("run", &(&testbed.job, testbed.project.hash())));
    let ids = files.list(&problem.path(RUNS));
    let path = |id: &str, name: &str| problem.path(&format!("{RUNS}/{id}/{name}"));
    // A run whose brief or folder has changed since is left as it is, and a new one starts.
    let mut begun = None;
    for id in ids.iter().rev().filter(|_| step.phase != INTEL) {
        let run = files::read_json::<RunRecord>(files, &path(id, RECORD)).unwrap_or_else(|error| {
            tracing::warn!("{error}; until then, that run is passed over");
            None
        });
        if let Some(run) = run.filter(|run| run.inputs == inputs)
            && let Some(manifest) = files.text(&path(id, MANIFEST))?
        {
            begun = Some((id.clone(), run, manifest));
            break;
        }
    }
    let outcome = |tag, summary: String, why: String| Outcome::new(tag, Some(&problem.slug), summary, why);
    let (id, run, mut outcome, next) = match begun {
        None => {
            let id = (ids.len() + 1..)
                .map(|n| format!("{}-{n:03}", context.today))
                .find(|id| !ids.contains(id))
                .unwrap_or_default();
            let baseline = context.models.meter.journal.replay_or_run(&inputs, testbed.baseline()).await?;
            let manifest = manifest::manifest(&testbed, baseline.as_ref(), context).await?;
            let tests = baseline.as_ref().map_or("There is no test command.", |command_run| {
                if command_run.passed() {
                    "The tests pass as they are."
                } else {
                    "The tests fail as they are."
                }
            });
            let why = format!("Read {}. {tests}", count(testbed.project.files.len(), "file"));
            let outcome =
                outcome(ANALYSED, format!("run {id}"), why).with_file(path(&id, MANIFEST), manifest);
            (id, RunRecord { inputs, baseline, ..RunRecord::default() }, outcome, WORK)
        }
        Some((id, mut run, manifest)) if step.phase == WORK || run.stable() == 0 => {
            // This may be another machine than the last wake's, and the tests must run here before workers are paid.
            let key = Journal::key("baseline", &inputs);
            run.baseline = context.models.meter.journal.replay_or_run(&key, testbed.baseline()).await?;
            work::attempt(&testbed, &manifest, &mut run, context).await?;
            let why = format!(
                "{} See {}.",
                text::clip(&leaderboard::notes(job, &run).join(" "), 480),
                path(&id, LEADERBOARD)
            );
            let summary = format!("{} of {} stable", run.stable(), job.workers);
            let (outcome, next) = match run.stable() {
                _ if run.needs_rerun(job.workers, job.reruns) => (outcome(GATED, summary, why), WORK),
                0 => (outcome(Tag::BLOCKED, "no stable solution".into(), why).with_cause(UNSTABLE), INTEL),
                _ => (outcome(GATED, summary, why), TOURNAMENT),
            };
            (id, run, outcome, next)
        }
        Some((id, mut run, manifest)) => {
            tournament::play(&testbed, &manifest, &mut run, context).await?;
            let outcome = match run.winner() {
                Some(winner) => {
                    let why = format!("{} The patch is in {}.", text::clip(&run.why, 700), path(&id, WINNER));
                    outcome(WON, winner.name() + if winner.is_proven() { "" } else { ", unproven" }, why)
                }
                None => {
                    let notes = text::clip(&leaderboard::notes(job, &run).join(" "), 480);
                    let why = format!("{notes} See {}.", path(&id, LEADERBOARD));
                    outcome(Tag::BLOCKED, "the judge accepted no solution".into(), why).with_cause(REJECTED)
                }
            };
            (id, run, outcome, INTEL)
        }
    };
    let (status, action) = if outcome.tag == WON {
        (Status::Published, format!("Apply the patch in {}.", path(&id, WINNER)))
    } else if outcome.tag == Tag::BLOCKED {
        (Status::Blocked, "Change the brief, or run `unstuck unblock`, for a new run.".to_owned())
    } else {
        (Status::InProgress, format!("Run {next}."))
    };
    let state =
        State { status, attempt: run.attempts, next_phase: Some(next.to_string()), ..State::default() };
    for (name, text) in run_files::files(job, &run) {
        outcome.changes.write_with_mode(path(&id, &name), text, run_files::is_program(&run, &name));
    }
    Ok(outcome.with_state(state, context.today, action))
}

/// All phases in a row. It gives the manifest; `run` holds what is done so far, even if a later phase fails.
pub async fn run_all(testbed: &Testbed, run: &mut RunRecord, context: &Context<'_>) -> Result<String> {
    let manifest = manifest::manifest(testbed, run.baseline.as_ref(), context)
        .instrument(progress::activity(INTEL.name))
        .await?;
    while run.attempts == 0 || run.needs_rerun(testbed.job.workers, testbed.job.reruns) {
        let activity = progress::activity(if run.attempts == 0 { "work" } else { "work again" });
        work::attempt(testbed, &manifest, run, context).instrument(activity).await?;
    }
    tournament::play(testbed, &manifest, run, context)
        .instrument(progress::activity(TOURNAMENT.name))
        .await?;
    Ok(manifest)
}
