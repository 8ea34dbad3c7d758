//! Research as a [`Mode`]: which phase is next, and running it.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::artifact_store::ArtifactStore;
use super::phases::{ANSWER, CHANGES, REVISE};
use super::phases::{EVALUATE, FAIL, FAILED_TOO_OFTEN, GENERATE, PASS, PLAN, PUBLISH, REPORT};
use super::published::{self, PublishedReport};
use super::revision::Revision;
use super::spec::Spec;
use super::stale::{STALE_PAGE, Stale};
use super::{answer, revise, watch};
use super::{evaluate, generate, page, plan, publish};
use crate::agent::Fact;
use crate::cause::Cause;
use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::problem::SPEC;
use crate::lab::problem::{ARTIFACTS, Problem, STATE};
use crate::lab::request::{self, PendingRequest, RequestKind};
use crate::lab::state::{State, Status};
use crate::modes::{Context, Mode, Next, Outcome, PageWriter, PhaseSpec, Registered, Step, Summary, Trigger};
use crate::modes::{Question, WatchJob, Watched};
use crate::text::re;

pub struct Research;

inventory::submit!(Registered(&Research));

impl Mode for Research {
    fn name(&self) -> &'static str {
        "research"
    }

    fn phases(&self) -> &'static [PhaseSpec] {
        &[PLAN, GENERATE, EVALUATE, PUBLISH, ANSWER, REVISE]
    }

    fn next(&self, files: &dyn Files, problem: Problem, trigger: &Trigger) -> Result<Next, FileError> {
        next_step(files, problem, trigger.edited).map(Next::Paid)
    }

    fn run<'a>(&self, step: &'a Step, context: &'a Context<'a>) -> LocalBoxFuture<'a, Result<Outcome>> {
        Box::pin(context.with_agent(context.agent, async |context| run_step(step, context).await))
    }

    fn next_for_request(&self, problem: Problem, request: &PendingRequest) -> Next {
        let (phase, reason) = match request.kind {
            RequestKind::Question => (ANSWER, "a question waits"),
            RequestKind::Revision => (REVISE, "a revision was asked for"),
        };
        Next::Paid(Step { artifact: Some(request.path.clone()), ..Step::new(phase, reason, problem) })
    }

    fn watch<'a>(
        &self,
        job: &'a WatchJob,
        problem: &'a Problem,
        context: &'a Context<'a>,
    ) -> Option<LocalBoxFuture<'a, Result<Watched>>> {
        Some(Box::pin(watch::run(job, problem, context)))
    }

    fn needs_routine_checks(&self, files: &dyn Files, problem: &Problem) -> bool {
        // The check reports a file that cannot be read.
        PublishedReport::find(files, problem)
            .map_or(true, |report| report.is_some_and(|it| it.rests_on_more_than_files()))
    }

    fn published_text(&self, files: &dyn Files, problem: &Problem) -> String {
        let texts =
            [REPORT, SPEC].map(|name| files.text(&problem.path(name)).ok().flatten().unwrap_or_default());
        format!("{}\n{}", problem.brief.title, texts.join("\n"))
    }

    fn published_facts(&self, files: &dyn Files, problem: &Problem) -> Vec<Fact> {
        let report = PublishedReport::find(files, problem).inspect_err(|error| tracing::warn!("{error}"));
        report.ok().flatten().map(|report| report.facts(problem)).unwrap_or_default()
    }

    fn is_citable(&self, files: &dyn Files, problem: &Problem, path: &str) -> bool {
        published::is_citable(files, problem, path)
    }

    fn summary(&self, files: &dyn Files, problem: &Problem) -> Summary {
        let State { status, milestone, .. } = problem.state;
        let mut summary =
            Summary { position: (milestone > 0).then(|| format!("M{milestone}")), ..Summary::default() };
        if !status.is_inactive() {
            let last = ArtifactStore::read(files, problem).history(milestone).pop();
            summary.critique = last.filter(|last| !last.is_pass).map(|last| last.critique());
        }
        let has_drafts = || files.exists(&problem.path(ARTIFACTS));
        if status == Status::Paused
            && milestone == 1
            && problem.settings().is_ok_and(|it| it.review_plan)
            && !has_drafts()
        {
            let text =
                format!("{} has a plan for you to review. {}", problem.slug, plan::how_to_go_on(problem));
            summary.question = Some(Question { text, file: problem.path(SPEC) });
        }
        if let Ok(Some(stale)) = Stale::find(files, problem) {
            let slug = &problem.slug;
            let text = format!(
                "{slug} is stale: {}. `unstuck refresh {slug}` brings it up to date.",
                stale.summary()
            );
            summary.stale = Some(Question { text, file: problem.path(STALE_PAGE) });
        }
        summary
    }

    fn verdict_of(&self, tag: &str, cause: Option<&Cause>) -> Option<bool> {
        if tag == FAIL.name || cause == Some(&FAILED_TOO_OFTEN) {
            return Some(false);
        }
        (tag == PASS.name).then_some(true)
    }

    fn page_template(&self) -> &'static str {
        include_str!("page.html")
    }

    fn has_page(&self, name: &str) -> bool {
        [REPORT, CHANGES, STALE_PAGE].contains(&name)
            || re!(r"^(?:(?:artifacts|answers)/[^/]+|versions/\d+/report)\.md$").is_match(name)
    }

    fn write_pages(&self, files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
        page::write(files, problem, site)
    }
}

fn next_step(files: &dyn Files, mut problem: Problem, edited: &[String]) -> Result<Step, FileError> {
    let Some(spec) = Spec::find(files, &problem)? else {
        problem.settings()?;
        return Ok(Step::new(PLAN, "it has no spec", problem));
    };
    Revision::find(files, &problem)?;
    let store = ArtifactStore::read(files, &problem);
    let State { status, milestone: current, .. } = problem.state;
    let Some(milestone) = spec.from(current).filter(|_| status != Status::Complete) else {
        check_ready_to_publish(&problem, &spec, &store)?;
        return Ok(Step::new(PUBLISH, "its milestones are done", problem));
    };

    // A draft that a person has fixed by hand is judged as it is, and not written again.
    let drafts = store.drafts(milestone.number);
    let is_edited = |name: &&String| {
        let path = problem.path(&format!("{ARTIFACTS}/{name}"));
        edited.iter().any(|edited| *edited == path || edited.starts_with(&path.replace(".md", "/")))
    };
    let awaiting_review = drafts.last().filter(|_| status == Status::AwaitingReview);
    let artifact = drafts.iter().rfind(is_edited).or(awaiting_review).cloned();

    if milestone.number != current.max(1) {
        problem.state.attempt = 0;
    }
    problem.state.milestone = milestone.number;
    let (phase, situation) = match (&artifact, problem.state.attempt) {
        (Some(_), _) => (EVALUATE, "awaits review"),
        (None, 0) => (GENERATE, "needs a draft"),
        (None, _) => (GENERATE, "failed and gets another try"),
    };
    Ok(Step { artifact, ..Step::new(phase, format!("M{} {situation}", milestone.number), problem) })
}

/// A state that was edited by hand can point past the last milestone although no work is done.
fn check_ready_to_publish(problem: &Problem, spec: &Spec, store: &ArtifactStore) -> Result<(), FileError> {
    let State { status, milestone, .. } = problem.state;
    let last = spec.milestones.last().map_or(0, |milestone| milestone.number);
    let error = |what: &str, fix| Err(FileError::at(1, what, fix).in_file(&problem.path(STATE)));
    if status != Status::Complete && milestone > last + 1 {
        return error(
            &format!("current_milestone is {milestone}, but the spec ends at M{last}"),
            "set it to a milestone of the spec",
        );
    }
    if store.passed(spec, usize::MAX)?.is_empty() {
        return error(
            "no milestone is left, but no artifact has passed",
            "set `status: in_progress` and `current_milestone: 1`",
        );
    }
    Ok(())
}

async fn run_step(step: &Step, context: &Context<'_>) -> Result<Outcome> {
    let problem = &step.problem;
    let mut requests = request::pending(context.files, &problem.slug)?.into_iter();
    if let Some(request) = requests.find(|request| step.artifact.as_ref() == Some(&request.path)) {
        return match request.kind {
            RequestKind::Question => answer::run(problem, &request, context).await,
            RequestKind::Revision => revise::run(problem, &request, context).await,
        };
    }
    let Some(spec) = Spec::find(context.files, problem)? else { return plan::run(problem, context).await };
    let Some(milestone) = spec.from(problem.state.milestone).filter(|_| step.phase != PUBLISH) else {
        return publish::run(problem, &spec, context).await;
    };
    // What a revision wants of a milestone is one more of its criteria.
    let mut milestone = milestone.clone();
    let revision = Revision::find(context.files, problem)?.unwrap_or_default();
    milestone
        .criteria
        .extend(revision.milestones.get(&milestone.number).filter(|it| !it.is_empty()).cloned());
    match &step.artifact {
        Some(artifact) => evaluate::run(problem, &spec, &milestone, artifact, context).await,
        None => generate::run(problem, &spec, &milestone, context).await,
    }
}
