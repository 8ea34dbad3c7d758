//! The one place where an outcome becomes a commit.

use anyhow::{Result, bail};
use time::OffsetDateTime;
use tracing::Instrument;

use super::control_ref::{BranchMove, ControlRef, ControlVersion, Refusal};
use super::delivery;
use super::replay::Overlap;
use super::result::Landed;
use super::snapshot::LabSnapshot;
use super::steering;
use super::tally_store::{tally_at, with_tally};
use crate::cause::Cause;
use crate::chaos;
use crate::error::{Error, ErrorKind};
use crate::git::{Author, Oid, Snapshot};
use crate::lab::changes::Changes;
use crate::lab::control;
use crate::lab::control::Control;
use crate::lab::files::Files;
use crate::lab::notice::Notice;
use crate::lab::problem::{self, BRIEF};
use crate::lab::record::{Record, Spend};
use crate::lab::reply;
use crate::lab::request;
use crate::lab::state::Status;
use crate::lab::tag::{NoticeKind, Tag};
use crate::lab::trail::{Trail, TrailStep};
use crate::lab::watch::{Watch, WatchReason};
use crate::modes::lab_phases::SCOUT;
use crate::modes::lab_phases::SETTLE;
use crate::modes::new_watch;
use crate::modes::{Outcome, PhaseSpec};
use crate::text;

/// The commit that a wake's commit goes on top of.
#[derive(Clone, Copy)]
pub enum Target {
    Checkout(Oid),
    /// The remote's tip, where a person has left the checkout unable to follow it. The checkout is not touched.
    RemoteOnly(Oid),
}

impl Target {
    fn tip(self) -> Oid {
        let (Self::Checkout(tip) | Self::RemoteOnly(tip)) = self;
        tip
    }
}

/// Brings the checkout up to the remote. Paid work lands even if a person has meanwhile switched branches,
/// rewritten the remote or made a commit that conflicts.
async fn find_target(control_ref: &ControlRef<'_>) -> Result<Target> {
    let lab = control_ref.lab;
    let Err(error) = control_ref.catch_up(Overlap::Keep).await else {
        return Ok(Target::Checkout(lab.head()?));
    };
    let remote_tip = control_ref.upstream.and_then(|upstream| lab.repo.remote_tip(upstream));
    match (Error::of(&error), remote_tip) {
        (Error { kind: ErrorKind::Usage, message, hint, .. }, Some(tip)) => {
            tracing::warn!("{message}, so this wake lands on the remote alone; {hint}");
            Ok(Target::RemoteOnly(tip))
        }
        _ => Err(error),
    }
}

/// What goes into a wake's commit.
struct Content<'r> {
    record: Record,
    message: String,
    notice: Option<NoticeKind>,
    files: Snapshot<'r>,
}

pub struct PendingCommit<'a> {
    /// The lab as it was when the work began.
    base: &'a LabSnapshot<'a>,
    phase: PhaseSpec,
    changes: Changes,
    pub record: Record,
    /// The notice that the owner gets when it lands.
    pub notice: Option<NoticeKind>,
    /// For the trail. Work that called no model has none.
    pub steps: Vec<TrailStep>,
    /// The remarks that came while the phase ran, and that its agents were told.
    pub heard: Vec<String>,
    /// The check of a published problem that this commit comes of.
    pub watch: Option<(Watch, WatchReason)>,
}

impl<'a> PendingCommit<'a> {
    pub fn new(
        base: &'a LabSnapshot<'a>,
        phase: PhaseSpec,
        wake_id: &str,
        outcome: Outcome,
        spend: Spend,
    ) -> Self {
        let Outcome { tag, problem, summary, why, cause, changes } = outcome;
        let notice = (tag.notice)(cause.as_ref());
        let record = Record {
            wake: wake_id.to_owned(),
            tag: tag.to_string(),
            phase: phase.to_string(),
            problem,
            summary: base.lab.env.scrub(&summary),
            why: base.lab.env.scrub(&why),
            cause,
            resumed: false,
            spend,
        };
        Self { base, phase, changes, record, notice, steps: Vec::new(), heard: Vec::new(), watch: None }
    }

    /// Lands on the branch as it stands now, provided that the wake still holds its lease.
    pub async fn land(&self, control_ref: &ControlRef<'_>) -> Result<Landed> {
        let _lock = control_ref.lab.repo.lock_checkout().await?;
        loop {
            let target = find_target(control_ref).await?;
            let version = control_ref.read()?;
            if !version.control.holds(&self.record.wake) && !chaos::is_set("no-claim") {
                bail!(Error::external(
                    Cause::LeaseLost,
                    "this wake lost its lease to another runner, which has counted its cost, so it cannot land",
                    "no action is needed; if it happens again, look for a runner that is suspended or has a wrong clock",
                ));
            }
            let attempt = self.try_land(control_ref, &version, target);
            if let Some(landed) = attempt.instrument(tracing::debug_span!("land")).await? {
                return Ok(landed);
            }
        }
    }

    /// Tries once to land, and to end the lease in the same step. `None` if anything has moved.
    pub async fn try_land(
        &self,
        control_ref: &ControlRef<'_>,
        version: &ControlVersion,
        target: Target,
    ) -> Result<Option<Landed>> {
        let tip_files = control_ref.lab.repo.snapshot(Some(target.tip()))?;
        let (record, notice, files) = match self.apply_to(&tip_files) {
            Ok(files) => (self.record.clone(), self.notice, files),
            Err(set_aside) => (*set_aside, None, tip_files.clone()),
        };
        let files = self.with_trail(files, &record)?;
        let mut message = record.render();
        // A request whose work failed has not been applied, and may be sent again.
        if !record.is(Tag::ERROR) {
            message += &control_ref.lab.request_trailers;
        }
        let error =
            match self.commit(control_ref, version, target, Content { record, message, notice, files }).await
            {
                Ok(landed) => return Ok(landed),
                Err(error) => error,
            };
        let Some(Refusal(refusal)) = error.downcast_ref() else { return Err(error) };
        for content in self.in_place_of_refused(refusal, &tip_files) {
            if let Ok(landed) = self.commit(control_ref, version, target, content).await {
                tracing::warn!("the result of {} was refused: {refusal}", self.phase);
                return Ok(landed);
            }
        }
        Err(error)
    }

    fn with_trail<'r>(&self, files: Snapshot<'r>, record: &Record) -> Result<Snapshot<'r>> {
        if self.steps.is_empty() {
            return Ok(files);
        }
        let trail = Trail {
            wake: record.wake.clone(),
            time: text::minute(self.base.lab.env.now()?),
            phase: record.phase.clone(),
            tag: record.tag.clone(),
            summary: text::clip(&text::one_line(&record.summary), 160),
            cost_usd: record.spend.cost_usd,
            steps: self.steps.clone(),
        };
        let subject = record.problem.clone().unwrap_or_else(|| format!("_{}", record.phase));
        files.with(&trail.write(&subject, &files)?)
    }

    /// Keeps the record of a published problem's last check in step with this commit, whose tree is `files`.
    fn update_watch(&self, control: &mut Control, record: &Record, files: &Snapshot, now: OffsetDateTime) {
        let Some(slug) = &record.problem else { return };
        let is_published = problem::state(files, slug).is_ok_and(|state| state.status == Status::Published);
        let ends_dead_check = self.phase == SETTLE
            && control.leases.iter().any(|lease| lease.id == record.wake && lease.is_watch());
        match &self.watch {
            // A finding that was set aside is looked for again.
            Some(_) if record.cause == Some(Cause::Superseded) => return,
            Some((watch, reason)) => control.watches.note(slug, watch.clone(), *reason, true),
            None if ends_dead_check => {
                let mut watch = Watch::new(files, slug, now);
                watch.error = Some("the wake that checked it died".into());
                control.watches.note(slug, watch, WatchReason::Routine, true);
            }
            None if is_published && self.base.status(slug) != Some(Status::Published) => {
                control.watches.problems.insert(slug.clone(), new_watch(files, slug, now));
                let slugs = files.list(problem::FOLDER);
                control.watches.problems.retain(|slug, _| slugs.binary_search(slug).is_ok());
            }
            None => {}
        }
        if let Some(watch) = control.watches.problems.get_mut(slug) {
            watch.follow(files, slug);
        }
    }

    /// Whether the brief has only gained remarks, and the work may land beside them. It may if its agents were told
    /// of them, or if a later phase will read them.
    fn allows_for_remarks(&self, tip: &Snapshot, brief: &str) -> bool {
        let added = steering::added_remarks(&self.base.files, tip, brief);
        let is_heard = |added: Vec<String>| added.iter().all(|remark| self.heard.contains(remark));
        let ends_the_work = matches!(self.notice, Some(NoticeKind::Result | NoticeKind::Blocked))
            && self.base.status(self.record.problem.as_deref().unwrap_or_default())
                != Some(Status::Published);
        added.is_some_and(|added| !ends_the_work || is_heard(added))
    }

    /// Commits that record the cost and block the problem, so that one refusal does not hold up the whole lab. The
    /// second leaves out the refusal's words and the problem's name, which may be the very thing that is refused.
    fn in_place_of_refused<'r>(&self, refusal: &str, files: &Snapshot<'r>) -> Vec<Content<'r>> {
        let Some(slug) = &self.record.problem else { return Vec::new() };
        let (tag, problem, notice, next) = if self.phase == SCOUT {
            (Tag::ERROR, None, NoticeKind::Error, "The scout will look for another problem.")
        } else {
            let next = "Lift the rule or change the brief, then unblock the problem.";
            (Tag::BLOCKED, Some(slug.clone()), NoticeKind::Blocked, next)
        };
        let record = |why: &str| Record {
            tag: tag.to_string(),
            problem: problem.clone(),
            summary: format!("the remote refused the result of {}", self.phase),
            why: format!("{next} {why}"),
            cause: Some(Cause::PushRefused),
            ..self.record.clone()
        };
        let quoting = record(&format!("Git said: {}", text::clip(refusal, 500)));
        let plain = record("The wake's log has the reason.");
        let messages = [quoting.render(), Record { problem: None, ..plain.clone() }.render()];
        let content =
            |(record, message)| Content { record, message, notice: Some(notice), files: files.clone() };
        [quoting, plain].into_iter().zip(messages).map(content).collect()
    }

    async fn commit(
        &self,
        control_ref: &ControlRef<'_>,
        version: &ControlVersion,
        target: Target,
        Content { record, message, mut notice, files }: Content<'_>,
    ) -> Result<Option<Landed>> {
        let (lab, repo) = (control_ref.lab, &control_ref.lab.repo);
        let (now, tip) = (lab.env.now()?, target.tip());
        let mut tally = if tip == self.base.head { self.base.tally.clone() } else { tally_at(repo, tip)? };
        tally.raise_to(&version.control.spent);
        // Nothing blocks the scout, so its errors would otherwise go on unseen.
        if self.phase == SCOUT && record.is(Tag::ERROR) && tally.is_scout_failing() {
            notice = Some(NoticeKind::Error);
        }
        let files = with_tally(&files, &mut tally, &record, now)?;
        let commit = repo.commit(&files, Some(tip), &message, Author::Engine, now)?;
        let commit = repo.signed(commit, Author::Engine).await?;

        let mut control = version.control.clone();
        self.update_watch(&mut control, &record, &files, now);
        control.release(&record.wake);
        control.landed = Some(record.wake.clone());
        control.spent = tally.spent();
        control.inbox.follow(&self.base.config);
        // The scout's commit names the problem that it has found, but the lease was the scout's own.
        let leased_problem = if self.phase == SCOUT { None } else { record.problem.as_deref() };
        control.deferred.remove(control::subject(leased_problem));
        control.outbox.add_channels(delivery::channels(&lab.env, &self.base.config));
        if let Some(kind) = notice {
            let mut notice = Notice::of(&record, kind, commit.to_string());
            let has_report = record.problem.as_ref().is_some_and(|slug| request::is_possible(&files, slug));
            notice.replies =
                reply::fitting(&notice, has_report).filter(|_| self.base.config.replies).map(str::to_owned);
            control.outbox.add(notice, tally.wakes, now);
        }
        chaos::point("landing");
        let branch =
            BranchMove { from: tip, to: commit, moves_checkout: matches!(target, Target::Checkout(_)) };
        let has_landed = control_ref.compare_and_swap(version, control, Some(branch)).await?;
        Ok(has_landed.then_some(Landed { commit, record }))
    }

    /// The changes on top of `tip`. If they no longer belong there, the error is a record of their cost alone.
    fn apply_to<'r>(&self, tip: &Snapshot<'r>) -> Result<Snapshot<'r>, Box<Record>> {
        let set_aside = |cause, why| {
            let summary = format!("the result of {} was set aside", self.phase);
            Box::new(Record {
                tag: Tag::ERROR.to_string(),
                summary,
                why,
                cause: Some(cause),
                ..self.record.clone()
            })
        };
        let (base, problem) = (&self.base.files, self.record.problem.as_deref());
        let requests = problem.map(|slug| problem::path(slug, &format!("{}/", request::FOLDER)));
        let own_request =
            self.changes.paths().filter(|path| requests.as_ref().is_some_and(|it| path.starts_with(it)));
        let inputs = self.phase.inputs(problem, base).into_iter().chain(self.phase.inputs(problem, tip));
        let mut inputs = inputs.chain(own_request.map(str::to_owned));
        let steered = problem
            .map(|slug| problem::path(slug, BRIEF))
            .filter(|brief| self.allows_for_remarks(tip, brief));
        if !self.changes.is_empty()
            && let Some(path) =
                inputs.find(|path| base.id(path) != tip.id(path) && Some(path) != steered.as_ref())
        {
            let why = format!("{path} changed while the phase ran, and that version stands.");
            return Err(set_aside(Cause::Superseded, why));
        }
        tip.with_converted(&self.changes).map_err(|error| {
            set_aside(Cause::Unwritable, format!("Its files could not be written: {error:#}"))
        })
    }
}
