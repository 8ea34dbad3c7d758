//! What a person can do to one problem: change its status, add a remark, or overrule a verdict.

use anyhow::{Result, bail};
use serde::Serialize;
use time::Date;

use super::request::Command;
use super::session::Session;
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::brief;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem::{self, BRIEF, Problem, STATE};
use crate::lab::request::{self, PendingRequest};
use crate::lab::state::{State, Status};
use crate::modes::{self, Trigger, hunt, research};
use crate::text;
use crate::wake::Lab;
use crate::wake::scheduler::Readiness;

/// The problem after the command.
#[derive(Serialize)]
pub struct ProblemUpdate {
    pub slug: String,
    pub status: Status,
    pub commit: String,
    /// Whether the next wake writes a final report on it.
    #[serde(skip)]
    pub owes_report: bool,
    /// Whether it has a report that can be asked about and revised.
    #[serde(skip)]
    pub takes_requests: bool,
    /// Whether scheduled wakes see the change only after a push.
    #[serde(skip)]
    pub needs_push: bool,
    /// The findings that still stand after one was overruled.
    #[serde(skip)]
    pub objections: Vec<String>,
}

impl ProblemUpdate {
    fn read(lab: &Lab, slug: String) -> Result<Self> {
        let snapshot = lab.snapshot()?;
        let readiness = snapshot.readiness(&slug);
        let has_report = request::is_possible(&snapshot.files, &slug);
        Ok(Self {
            takes_requests: has_report && readiness.status() == Status::Published,
            slug,
            status: readiness.status(),
            commit: snapshot.head.to_string(),
            owes_report: readiness.step().is_some_and(|step| step.phase == hunt::FINAL_REPORT),
            needs_push: lab.needs_push()?,
            objections: Vec::new(),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Transition {
    Unblock,
    Pause,
    Resume,
    Stop,
    Drop,
}

impl Transition {
    pub fn named(word: &str) -> Option<Self> {
        let all = [Self::Unblock, Self::Pause, Self::Resume, Self::Stop, Self::Drop];
        all.into_iter().find(|transition| transition.verb().eq_ignore_ascii_case(word))
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Unblock => "Unblock",
            Self::Pause => "Pause",
            Self::Resume => "Resume",
            Self::Stop => "Stop",
            Self::Drop => "Drop",
        }
    }

    /// The state after it. The error is the next step, if it does not apply.
    fn apply(self, state: &State) -> Result<State, &'static str> {
        let resumed = |attempt| State {
            status: state.resume_as.unwrap_or(Status::InProgress),
            resume_as: None,
            attempt,
            ..state.clone()
        };
        match (self, state.status) {
            (_, Status::Published) => {
                Err("for more work on a report, use `unstuck ask`, `unstuck revise` or `unstuck refresh`")
            }
            (Self::Unblock | Self::Resume, Status::Blocked) => Ok(resumed(0)),
            (Self::Unblock, status) if status.is_inactive() => Err("use `unstuck resume`"),
            (Self::Unblock, _) => Err("only a blocked problem can be unblocked; see `unstuck status`"),
            (Self::Resume, status) if status.is_inactive() => Ok(resumed(state.attempt)),
            (Self::Resume, _) => Ok(state.clone()),
            (Self::Pause, _) => Ok(state.suspended(Status::Paused)),
            (Self::Stop, _) => Ok(state.suspended(Status::Stopped)),
            (Self::Drop, _) => Ok(state.suspended(Status::Dropped)),
        }
    }

    /// It commits nothing if the state stays the same.
    pub(super) async fn commit(self, lab: &Lab, slug: &str, reason: &str) -> Result<()> {
        let (snapshot, now) = (lab.snapshot()?, lab.env.now()?);
        if matches!(self, Self::Stop | Self::Drop)
            && let Some(changes) = withdrawal(&snapshot.files, slug, now.date())?
        {
            return lab.commit(&changes, &format!("Give up what was asked of {slug}")).await;
        }
        let mut before = problem::state(&snapshot.files, slug)?;
        // The remote refused this problem's files, so only the tally could record its block.
        let is_refused =
            matches!(snapshot.readiness(slug), Readiness::Blocked { cause: Cause::PushRefused, .. });
        if is_refused && before.status != Status::Blocked {
            before = before.suspended(Status::Blocked);
        }
        if self == Self::Unblock {
            // A file that cannot be read would only block it again, so that error is given now.
            let problem = Problem::load(&snapshot.files, slug)?;
            modes::of(&problem)?.next(&snapshot.files, problem, &Trigger::manual(now))?;
        }
        let after =
            self.apply(&before).map_err(|hint| Error::usage(format!("{slug} is {}", before.status), hint))?;
        if after == before {
            return Ok(());
        }
        let next = if after.status.is_inactive() {
            format!("Nothing, until `unstuck resume {slug}`.")
        } else {
            "Carry on.".into()
        };
        let (name, entry) = (slug.to_owned(), format!("{}, by a person", self.verb()));
        let mut changes = Changes::default();
        changes.edit(problem::path(slug, STATE), move |file| {
            after.render(file, &name, now.date(), &entry, &next)
        });
        if reason.is_empty() {
            return lab.commit(&changes, &format!("{} {slug}", self.verb())).await;
        }
        // The scout reads it there, and so does any later phase.
        let remark = format!("{}: {reason}", self.verb());
        changes.edit(problem::path(slug, BRIEF), move |file| brief::add_remark(file, now.date(), &remark));
        lab.commit(&changes, &format!("{} {slug}: {reason}", self.verb())).await
    }
}

/// For a problem that has been published, the changes that give up its open revision and the requests that wait.
fn withdrawal(files: &dyn Files, slug: &str, today: Date) -> Result<Option<Changes>> {
    let revision =
        Problem::load(files, slug).ok().and_then(|problem| research::abandon(files, &problem, today));
    let mut changes = revision.unwrap_or_default();
    for PendingRequest { path, text, .. } in request::pending(files, slug)? {
        changes.delete(path);
        request::forget_remark(files, slug, &text, &mut changes);
    }
    Ok(Some(changes).filter(|changes| !changes.is_empty()))
}

pub struct ChangeStatus {
    pub problem: String,
    pub transition: Transition,
    /// It may be empty.
    pub reason: String,
}

impl Command for ChangeStatus {
    type Output = ProblemUpdate;

    async fn run(self, session: &Session<'_>) -> Result<ProblemUpdate> {
        let lab = session.lab()?;
        let slug = lab.snapshot()?.resolve_slug(&self.problem)?;
        self.transition.commit(&lab, &slug, &text::one_line(&self.reason)).await?;
        ProblemUpdate::read(&lab, slug)
    }
}

/// Adds a remark to the brief, where every later phase reads it.
pub struct Say {
    pub problem: String,
    pub text: String,
}

impl Command for Say {
    type Output = ProblemUpdate;

    async fn run(self, session: &Session<'_>) -> Result<ProblemUpdate> {
        let lab = session.lab()?;
        let slug = lab.snapshot()?.resolve_slug(&self.problem)?;
        let remark = text::one_line(&self.text);
        if remark.is_empty() {
            bail!(Error::usage(
                "the remark is empty",
                format!("try `unstuck say {slug} \"what to do differently\"`")
            ));
        }
        let (today, subject) = (lab.env.now()?.date(), format!("Tell {slug}: {remark}"));
        let mut changes = Changes::default();
        changes.edit(problem::path(&slug, BRIEF), move |file| brief::add_remark(file, today, &remark));
        lab.commit(&changes, &subject).await?;
        ProblemUpdate::read(&lab, slug)
    }
}

/// Overrules the last verdict, or its finding on one claim.
pub struct Accept {
    pub problem: String,
    pub claim: Option<usize>,
    pub reason: String,
}

impl Command for Accept {
    type Output = ProblemUpdate;

    async fn run(self, session: &Session<'_>) -> Result<ProblemUpdate> {
        let lab = session.lab()?;
        let snapshot = lab.snapshot()?;
        let slug = snapshot.resolve_slug(&self.problem)?;
        let reason = text::one_line(&self.reason);
        if reason.is_empty() {
            bail!(Error::usage(
                "the reason is empty",
                "say why the finding is wrong, as in --reason \"it is in the chart on page 4\""
            ));
        }
        let problem = Problem::load(&snapshot.files, &slug)?;
        let (changes, objections) =
            research::accept(&snapshot.files, &problem, self.claim, &reason, lab.env.now()?.date())?;
        let what = self.claim.map_or("the last draft".into(), |number| format!("claim {number}"));
        lab.commit(&changes, &format!("Accept {what} of {slug}: {reason}")).await?;
        Ok(ProblemUpdate { objections, ..ProblemUpdate::read(&lab, slug)? })
    }
}
