//! The scheduler's rules, in the order in which they apply.

use time::OffsetDateTime;

use super::budget::{Funds, Shortfall};
use super::decision::{Action, BlockCause, Decision, FreeWork, PaidWork, Task};
use super::input::Watching;
use super::input::{LeaseState, ObservedLease, Price, SchedulerInput};
use super::readiness::{Readiness, readiness};
use super::watching;
use crate::chaos;
use crate::lab::brief;
use crate::lab::control::Lease;
use crate::lab::money::Usd;
use crate::lab::state::Status;
use crate::lab::{config, problem};
use crate::modes::job::AdHocJob;
use crate::modes::review::audit;
use crate::modes::{Step, lab_phases};
use crate::text::{self, count};

/// After this many paid wakes in a row without progress, a problem is blocked.
const MAX_STALLS: u32 = 3;
/// After this many wakes in a row have died at the same place, the phase is not resumed again.
pub(super) const MAX_DEATHS: u32 = 3;

/// The problems by slug, in the order in which they get their turn.
type Queue = [(String, Readiness)];

pub fn decide(input: &SchedulerInput) -> Decision {
    if let Some(job) = input.job {
        return input.decide_job(job);
    }
    let mut queue = input.queue();
    let skipped = input.slugs_with_uncommitted_edits(&queue);
    queue.retain(|(slug, _)| !skipped.contains(slug) && !input.is_leased(slug));

    let is_dead = |observed: &&ObservedLease| {
        observed.state != LeaseState::Running && input.is_considered(&observed.lease.subject)
    };
    let decision = match input.leases.iter().find(is_dead) {
        Some(dead) => input.take_over(dead, &queue, &skipped).unwrap_or_else(|| close_dead_lease(dead)),
        None => input.choose(&queue, &skipped),
    };
    Decision { skipped, ..decision }
}

/// What runners that start together would do, one problem each.
pub fn decide_in_parallel(input: &SchedulerInput) -> Vec<Decision> {
    let (mut input, mut leases) = (*input, input.leases.to_vec());
    let (mut decisions, mut slots) = (Vec::new(), input.config.max_active.get());
    let watch =
        Some(decide(&SchedulerInput { watching: Watching::First, ..input })).filter(Decision::is_watch);
    input.watching = Watching::Done;
    while slots > 0 {
        let decision = decide(&SchedulerInput { leases: &leases, ..input });
        if decision.is_idle() {
            break;
        }
        if decision.phase() == lab_phases::AUDIT {
            // An audit takes only a moment, and so no slot.
            input.audits = None;
        } else if decision.problem().is_none() {
            slots = 0;
        } else {
            slots -= 1;
            leases.retain(|observed| observed.lease.subject != decision.subject());
            leases.push(ObservedLease { lease: imagined_lease(&decision), state: LeaseState::Running });
        }
        decisions.push(decision);
    }
    // A runner that is alone does the checks before its phase. Several runners have one problem each.
    if let Some(watch) =
        watch.filter(|watch| decisions.iter().all(|other| other.subject() != watch.subject()))
        && decisions.len() != 1
    {
        decisions.push(watch);
    }
    decisions
}

/// How the other runners would see one that is acting on this decision.
pub(super) fn imagined_lease(decision: &Decision) -> Lease {
    let (reserved, dead) = match &decision.action {
        Action::Paid(work) => (work.reserved, work.takes_over.as_ref()),
        Action::Free(FreeWork::CloseDeadLease(dead)) => (Usd::ZERO, Some(dead.as_ref())),
        Action::Free(_) | Action::Idle | Action::StayPaused { .. } => (Usd::ZERO, None),
    };
    Lease {
        id: String::new(),
        subject: decision.subject(),
        phase: decision.phase().to_string(),
        inputs: String::new(),
        reserved,
        carried: dead.map(ObservedLease::owed).unwrap_or_default(),
        deaths: 0,
        expires: OffsetDateTime::UNIX_EPOCH,
        unknown: Default::default(),
    }
}

fn close_dead_lease(dead: &ObservedLease) -> Decision {
    let (phase, owed) = (&dead.lease.phase, dead.owed().cost_usd);
    let reason = if dead.state == LeaseState::Expired {
        format!(
            "The runner of {phase} vanished and its journal is not here, so all that it had reserved, {owed}, counts as spent."
        )
    } else if dead.deaths() >= MAX_DEATHS {
        format!(
            "{MAX_DEATHS} wakes in a row ended in {phase} without landing or getting further, after spending {owed}; see the runner's log."
        )
    } else {
        format!("A wake died in {phase} after spending {owed}, and that phase is no longer due.")
    };
    Decision::free(FreeWork::CloseDeadLease(Box::new(dead.clone())), reason)
}

impl SchedulerInput<'_> {
    fn is_considered(&self, subject: &str) -> bool {
        self.only.is_none_or(|only| only == subject)
    }

    fn running_leases(&self) -> impl Iterator<Item = &Lease> {
        let is_running =
            |observed: &&ObservedLease| observed.state == LeaseState::Running && !chaos::is_set("no-claim");
        self.leases.iter().filter(is_running).map(|observed| &observed.lease)
    }

    fn is_leased(&self, subject: &str) -> bool {
        self.running_leases().any(|lease| lease.subject == subject)
    }

    fn dead_lease(&self, subject: &str) -> Option<&ObservedLease> {
        self.leases
            .iter()
            .find(|observed| observed.lease.subject == subject && observed.state != LeaseState::Running)
    }

    /// The problem that has waited longest comes first.
    fn queue(&self) -> Vec<(String, Readiness)> {
        let mut slugs: Vec<&String> = self.statuses.keys().filter(|slug| self.is_considered(slug)).collect();
        slugs.sort_by_cached_key(|&slug| {
            let landed = (self.tally.problems.get(slug).map_or(0, |account| account.last_wake), 0);
            self.deferred.get(slug).map_or(landed, |deferral| deferral.place.max(landed))
        });
        let entry = |slug: &String| {
            (slug.clone(), readiness(self.files, self.tally, slug, self.statuses[slug], &self.trigger))
        };
        slugs.into_iter().map(entry).collect()
    }

    /// A person is in the middle of editing these, so a wake leaves them alone.
    fn slugs_with_uncommitted_edits(&self, queue: &Queue) -> Vec<String> {
        let mut slugs = Vec::new();
        for path in self.uncommitted {
            let Some((slug, file)) = problem::split(path) else { continue };
            let matters = match queue.iter().find(|(known, _)| known == slug) {
                Some((_, Readiness::Inactive(_))) => false,
                Some((_, Readiness::Waiting(_))) => self.only.is_some(),
                Some(_) => true,
                // A new problem whose brief is not committed yet.
                None => file == problem::BRIEF && self.only.is_none() && !slug.starts_with(['_', '.']),
            };
            if matters {
                slugs.push(slug.to_owned());
            }
        }
        slugs.dedup();
        slugs
    }

    /// A job that cannot run is refused to whoever asked for it, and pauses nothing.
    fn decide_job(&self, job: &AdHocJob) -> Decision {
        let task = Task::Job(job.clone());
        if self.is_leased(&task.subject()) {
            return Decision::idle("another one is running");
        }
        if let Some(dead) = self.dead_lease(&task.subject()).filter(|dead| dead.state == LeaseState::Expired)
        {
            return close_dead_lease(dead);
        }
        let decision = self.if_affordable(task, "it was asked for");
        if matches!(decision.action, Action::Free(FreeWork::Pause(_))) {
            return Decision::idle(decision.reason);
        }
        decision
    }

    /// The work that carries a dead wake's cost along, if its subject can be worked on now.
    fn take_over(&self, dead: &ObservedLease, queue: &Queue, skipped: &[String]) -> Option<Decision> {
        if dead.state == LeaseState::Expired || dead.deaths() >= MAX_DEATHS {
            return None;
        }
        let own = queue.iter().position(|(slug, _)| *slug == dead.lease.subject);
        let queue = own.map_or(queue, |at| &queue[at..=at]);
        // A check may end without a commit, so it cannot carry a cost.
        let watching = if dead.lease.is_watch() { self.watching } else { Watching::Done };
        let decision = SchedulerInput { audits: None, watching, ..*self }.choose(queue, skipped);
        let is_alike = decision.is_watch() == dead.lease.is_watch();
        (decision.is_paid() && is_alike && decision.subject() == dead.lease.subject).then_some(decision)
    }

    fn choose(&self, queue: &Queue, skipped: &[String]) -> Decision {
        let Some(job) = self.due_watch(queue.iter().map(|(slug, _)| slug)) else {
            return match self.watching {
                Watching::Asked => Decision::idle("it is not published, or another wake is at work on it"),
                Watching::First | Watching::Last | Watching::Done => self.choose_work(queue, skipped),
            };
        };
        let reason = job.reason;
        if self.watching == Watching::Last && reason.is_routine() {
            let work = self.choose_work(queue, skipped);
            if !matches!(work.action, Action::Idle) {
                return work;
            }
        }
        self.if_affordable(Task::Watch(job), watching::describe(reason))
    }

    /// Free work comes first, then the first step that can be paid for, then the scout.
    fn choose_work(&self, queue: &Queue, skipped: &[String]) -> Decision {
        let mut steps: Vec<&Step> = Vec::new();
        for (slug, readiness) in queue {
            match readiness {
                Readiness::Unreadable { error, is_recorded: false } => {
                    let block =
                        FreeWork::Block { slug: slug.clone(), cause: BlockCause::Unreadable, state: None };
                    return Decision::free(block, error.to_string());
                }
                Readiness::Free(step) => {
                    return Decision::free(FreeWork::Step(Box::new(step.clone())), &step.reason);
                }
                Readiness::Paid(step) => steps.push(step),
                Readiness::Inactive(_)
                | Readiness::Waiting(_)
                | Readiness::Blocked { .. }
                | Readiness::Unreadable { .. } => {}
            }
        }
        if let Some(block) = steps.iter().find_map(|step| self.block_if_exhausted(step)) {
            return block;
        }
        if let Some(audit) = self.audit_work() {
            return audit;
        }

        let describe = |lease: &Lease| {
            format!("{} {}", lease.phase, lease.problem().unwrap_or_default()).trim_end().to_owned()
        };
        let busy: Vec<String> = self
            .running_leases()
            .filter(|lease| self.is_considered(&lease.subject) && !lease.is_watch())
            .map(describe)
            .collect();
        if !busy.is_empty() && steps.is_empty() {
            return Decision::idle(format!("another wake is at work ({})", busy.join(", ")));
        }
        if busy.len() >= self.config.max_active.get() {
            return Decision::idle(format!(
                "another wake is at work ({}), and `max_active` is reached",
                busy.join(", ")
            ));
        }

        let mut first_refusal = None;
        for step in steps {
            let decision = self.if_affordable(Task::Step(Box::new(step.clone())), &step.reason);
            if decision.is_paid() {
                return decision;
            }
            first_refusal.get_or_insert(decision);
        }
        first_refusal.unwrap_or_else(|| self.scout_or_idle(queue, skipped))
    }

    /// A block for a problem that has spent its budget, or keeps spending without progress.
    fn block_if_exhausted(&self, step: &Step) -> Option<Decision> {
        let slug = &step.problem.slug;
        let account = self.tally.account(slug);
        // A last sliver of the budget would pay for the start of a phase and never for its end.
        let sliver = self.config.budget.phase_cap().share(10);
        let is_spent = self.funds(slug).problem_left(slug).is_some_and(|left| left <= sliver);
        if is_spent && (self.price)(step.phase) == Price::Paid {
            let reason =
                format!("It has spent {}; raise `problem_usd` in {} to go on.", account.usd, config::PATH);
            return Some(Decision::free(FreeWork::block(step, BlockCause::BudgetSpent), reason));
        }
        if account.stalls >= MAX_STALLS {
            let reason = format!(
                "{} in a row made no progress; see `unstuck log --problem {slug}`, then change the spec, the agents or the config.",
                count(account.stalls as usize, "paid wake")
            );
            return Some(Decision::free(FreeWork::block(step, BlockCause::Stalled), reason));
        }
        None
    }

    fn audit_work(&self) -> Option<Decision> {
        let (items, now) = (self.audits?, self.trigger.now);
        if self.uncommitted.iter().any(|path| path.starts_with(audit::FOLDER) || path.starts_with("rubrics/"))
        {
            return None;
        }
        if audit::has_new_answers(items) && audit::apply_answers(self.files, now.date()).is_ok() {
            return Some(Decision::free(FreeWork::ApplyAuditAnswers, "the owner has answered an audit"));
        }
        if self.tally.is_audit_due(now) && audit::unaudited(self.files, items).next().is_some() {
            return Some(Decision::free(FreeWork::DrawAudit, "the weekly audit is due"));
        }
        None
    }

    /// With no problem to work on, the scout looks for one, unless something speaks against it.
    fn scout_or_idle(&self, queue: &Queue, skipped: &[String]) -> Decision {
        if !skipped.is_empty() {
            let verb = if skipped.len() == 1 { "has" } else { "have" };
            return Decision::idle(format!(
                "{} {verb} uncommitted edits; commit them to go on",
                skipped.join(", ")
            ));
        }
        if self.only.is_some()
            && let Some((slug, readiness)) = queue.first()
        {
            return Decision::idle(match (readiness, readiness.why_blocked()) {
                (Readiness::Waiting(reason), _) => reason.clone(),
                (_, Some(why)) => format!("{slug} is blocked: {why}"),
                (_, None) => format!("{slug} is {}", readiness.status()),
            });
        }
        let blocked = queue.iter().filter(|(_, readiness)| readiness.why_blocked().is_some()).count();
        let quiet = if blocked == 0 {
            "nothing is active".to_owned()
        } else {
            format!("nothing is active ({blocked} blocked)")
        };
        if !self.config.scout {
            return Decision::idle(format!("{quiet}, and `scout = false`"));
        }
        if self.config.max_blocked.is_some_and(|most| blocked >= most) {
            return Decision::idle(format!("{quiet}, and `max_blocked` is reached"));
        }
        if let Some(due) = self.tally.next_scout().filter(|due| self.trigger.now < *due) {
            let due = text::minute(due);
            return Decision::idle(format!(
                "{quiet}, and the last search gave no brief; the scout waits until {due}"
            ));
        }
        self.if_affordable(Task::Scout, &quiet)
    }

    /// The task, if its cap can be reserved. If not, the lab is paused, with one commit for each budget.
    fn if_affordable(&self, task: Task, reason: &str) -> Decision {
        let (inputs, subject) = (self.hash_of_inputs(&task), task.subject());
        let (funds, dead) = (self.funds(&subject), self.dead_lease(&subject));
        let needed = funds.to_reserve(task.problem(), dead.is_some_and(|dead| dead.lease.inputs == inputs));
        let shortfall = funds.shortfall(needed).filter(|_| !chaos::is_set("no-budget"));
        let reserved = match ((self.price)(task.phase()), shortfall) {
            // With no money, a paid model further down the tier cannot be reached either.
            (Price::Free, _) | (Price::FreeFirst, Some(_)) => Usd::ZERO,
            (_, None) => needed,
            (_, Some(Shortfall::ForNow(why))) => return Decision::idle(why),
            (_, Some(Shortfall::Spent(budget, why))) if self.tally.paused.as_ref() == Some(&budget) => {
                return Decision::new(Action::StayPaused { why: why.clone() }, format!("paused: {why}"));
            }
            (_, Some(Shortfall::Spent(budget, why))) => return Decision::free(FreeWork::Pause(budget), why),
        };
        Decision::new(
            Action::Paid(Box::new(PaidWork { task, reserved, inputs, takes_over: dead.cloned() })),
            reason,
        )
    }

    fn funds(&self, subject: &str) -> Funds<'_> {
        let others = self.leases.iter().filter(|observed| observed.lease.subject != subject);
        Funds {
            budget: &self.config.budget,
            tally: self.tally,
            today: self.trigger.now.date(),
            promised: others.fold(Usd::ZERO, |sum, observed| sum + observed.owed().cost_usd),
            owed: self.dead_lease(subject).map_or(Usd::ZERO, |dead| dead.owed().cost_usd),
        }
    }

    /// A journal is replayed only for the same hash. The state is left out: a block and an unblock change it, and
    /// the work that was paid for still holds.
    fn hash_of_inputs(&self, task: &Task) -> String {
        let (phase, slug) = (task.phase(), task.problem());
        let state = slug.map(|slug| problem::path(slug, problem::STATE));
        let paths = phase.inputs(slug, self.files).into_iter().filter(|path| Some(path) != state.as_ref());
        let steered =
            slug.filter(|_| phase.keeps_work_through_remarks).map(|slug| problem::path(slug, problem::BRIEF));
        let id = |path: &String| match steered.as_ref().filter(|brief| *brief == path) {
            Some(brief) => {
                self.files.text(brief).ok()?.map(|file| text::one_line(&brief::without_corrections(&file)))
            }
            None => self.files.id(path),
        };
        let ids: Vec<_> = paths.map(|path| (id(&path), path)).collect();
        // A search that finds nothing changes no file, and the next must not be a replay of it.
        let searches = slug.is_none().then(|| self.tally.searches());
        let mut inputs = serde_json::json!([phase, ids, searches, self.job]).to_string();
        if let Task::Step(step) = task
            && step.problem.state.status == Status::Published
        {
            // Requests are no inputs, but each is work of its own.
            inputs.extend(step.artifact.clone());
        }
        text::sha256(inputs.as_bytes())
    }
}
