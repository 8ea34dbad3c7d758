//! The modes of work. Each offers its rows of the table and runs its phases; none touches git.

pub mod errand;
pub mod hunt;
pub mod research;
pub mod review;
pub mod solve;

use anyhow::Result;
use serde_json::Value;
use time::{Date, OffsetDateTime};

use crate::agent::{Search, Task, Toolbox};
use crate::error::FileError;
use crate::lab::agent::{Agent, Role};
use crate::lab::brief::Mode;
use crate::lab::config::Config;
use crate::lab::defaults::PREFERENCES;
use crate::lab::files::{Changes, Files};
use crate::lab::problem::{self, Problem, STATE};
use crate::lab::record::{Phase, Tag};
use crate::lab::rubric;
use crate::lab::state::{State, Status};
use crate::lab::tally::Tally;
use crate::model::Models;
use crate::web::{SearchService, Web};

/// What a mode would do next with a problem.
#[derive(Debug, Clone)]
pub struct Step {
    pub phase: Phase,
    pub reason: String,
    /// With its state as the phase is to take it.
    pub problem: Problem,
    /// The artifact to evaluate.
    pub artifact: Option<String>,
    /// Whether it calls no model, and goes to [`conclude`].
    pub is_free: bool,
    /// Whether a person asked for it.
    pub is_asked: bool,
}

impl Step {
    fn new(phase: Phase, reason: impl Into<String>, problem: Problem) -> Self {
        Self { phase, reason: reason.into(), problem, artifact: None, is_free: false, is_asked: false }
    }
}

/// What the rows depend on besides files.
#[derive(Clone, Copy)]
pub struct Trigger {
    pub now: OffsetDateTime,
    /// Whether a person is asking for a hunt's round.
    pub is_asked: bool,
}

/// What a phase hands over to be landed.
pub struct Outcome {
    pub tag: Tag,
    pub problem: Option<String>,
    pub summary: String,
    pub why: String,
    pub cause: Option<String>,
    pub changes: Changes,
    pub findings: Option<errand::JobResult>,
}

impl Outcome {
    pub fn new(tag: Tag, problem: Option<&str>, summary: impl Into<String>, why: impl Into<String>) -> Self {
        let problem = problem.map(str::to_owned);
        Self {
            tag,
            problem,
            summary: summary.into(),
            why: why.into(),
            cause: None,
            changes: Changes::default(),
            findings: None,
        }
    }

    pub fn with_cause(self, cause: &str) -> Self {
        Self { cause: Some(cause.to_owned()), ..self }
    }

    pub fn with_file(mut self, path: String, content: impl Into<Vec<u8>>) -> Self {
        self.changes.write(path, content);
        self
    }

    /// Moves the problem to `state`, and enters this outcome in its run log.
    pub fn with_state(mut self, state: State, today: Date, next: impl Into<String>) -> Self {
        let (slug, next) = (self.problem.clone().unwrap_or_default(), next.into());
        let entry = format!("{}: {}", self.tag, self.summary);
        let path = problem::path(&slug, STATE);
        self.changes.edit(path, move |file| state.render(file, &slug, today, &entry, &next));
        self
    }
}

/// All that a phase may use.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub files: &'a dyn Files,
    /// Where the lab is on disk, for what is installed there and never committed.
    pub root: &'a std::path::Path,
    pub config: &'a Config,
    pub tally: &'a Tally,
    pub now: OffsetDateTime,
    pub today: Date,
    /// The date that prompts give: that of the first wake on this phase, whose requests a later one repeats.
    pub began: Date,
    pub agent: &'a Agent,
    pub models: &'a Models<'a>,
    pub web: &'a Web,
    pub services: &'a [SearchService],
}

impl<'a> Context<'a> {
    fn toolbox(&self, problem: Option<&'a Problem>) -> Toolbox<'a> {
        Toolbox::new(Search::new(self.files, problem, self.web, self.services, self.models))
    }

    fn task(&self, tools: Option<&'a Toolbox<'a>>, template: &'static str, mut vars: Value) -> Task<'a> {
        vars["today"] = self.began.to_string().into();
        vars["small"] = self.is_small().into();
        Task { tools, ..Task::new(self.agent, self.models, template, vars) }
    }

    fn is_small(&self) -> bool {
        self.small_model().is_some()
    }

    /// Does one agent's work, with a fallback through its tier that is its own.
    async fn with_agent<T>(&self, agent: &Agent, work: impl AsyncFn(&Context) -> Result<T>) -> Result<T> {
        let models = self.models.fork();
        let seat = Context { agent, models: &models, ..*self };
        loop {
            let (was_small, result) = (seat.is_small(), work(&seat).await);
            // The tier fell back from a large model to a small one, or the reverse, which takes another kind of task.
            let switched = seat.is_small() != was_small && !models.is_exhausted(&agent.model);
            if result.is_ok() || !switched {
                return result;
            }
        }
    }

    fn small_model(&self) -> Option<String> {
        self.models.small(&self.agent.model).map(|name| name.to_string())
    }
}

/// The agents of a phase, the leading one first. The free rows have none.
pub fn roles(phase: Phase) -> &'static [Role] {
    match phase {
        Phase::Scout => &[Role::Scout],
        Phase::Plan | Phase::Extract | Phase::Doctor => &[Role::Planner],
        Phase::Generate => &[Role::Generator, Role::FactChecker],
        Phase::Evaluate | Phase::Calibrate => &[Role::Evaluator, Role::FactChecker],
        Phase::Publish => &[Role::Publisher],
        Phase::Round => &[Role::Ideator, Role::Combiner, Role::Deduper, Role::Critic],
        Phase::Intel => &[Role::Analyst],
        Phase::Work => &[Role::Worker],
        Phase::Tournament => &[Role::Judge],
        Phase::Audit | Phase::Report | Phase::Idle | Phase::Settle | Phase::Block | Phase::Pause => &[],
    }
}

/// The files and folders that a phase works from. If a person changes one, its work no longer counts.
pub fn inputs(phase: Phase, slug: Option<&str>, files: &dyn Files) -> Vec<String> {
    let own = slug.into_iter().flat_map(|slug| {
        files.list(&problem::folder(slug)).into_iter().map(move |name| problem::path(slug, &name))
    });
    let policy = match phase {
        Phase::Scout => Some(PREFERENCES),
        Phase::Evaluate | Phase::Calibrate => Some(rubric::PATH),
        _ => None,
    };
    own.chain(roles(phase).iter().map(|role| role.path())).chain(policy.map(str::to_owned)).collect()
}

/// Whether a problem that is at rest has something to do all the same.
pub fn has_work_while_stopped(files: &dyn Files, slug: &str, status: Status, moment: &Trigger) -> bool {
    let problem =
        matches!(status, Status::Paused | Status::Stopped).then(|| Problem::load(files, slug).ok()).flatten();
    problem.is_some_and(|problem| {
        problem.brief.mode == Mode::Hunt && hunt::has_work_while_stopped(files, &problem, moment.now)
    })
}

/// `None` if the problem waits to be asked. `edited` holds the paths whose change has just unblocked it.
pub fn next(
    files: &dyn Files,
    problem: Problem,
    edited: &[String],
    moment: &Trigger,
) -> Result<Option<Step>, FileError> {
    match problem.brief.mode {
        Mode::Research => research::next(files, problem, edited).map(Some),
        Mode::Hunt => hunt::next(files, problem, moment),
        Mode::Solve => solve::next(files, problem).map(Some),
    }
}

/// Does a step that calls no model.
pub fn conclude(step: &Step, files: &dyn Files, now: OffsetDateTime) -> Result<Outcome> {
    Ok(hunt::conclude(step, files, now)?)
}

/// Runs a step, or the scout if there is none.
pub async fn run(step: Option<&Step>, context: &Context<'_>) -> Result<Outcome> {
    match step {
        Some(step) if step.phase == Phase::Round => hunt::run(&step.problem, step.is_asked, context).await,
        Some(step) if step.problem.brief.mode == Mode::Solve => solve::run(step, context).await,
        Some(step) => context.with_agent(context.agent, async |seat| research::run(step, seat).await).await,
        None => context.with_agent(context.agent, async |seat| research::scout(seat).await).await,
    }
}
