//! What needs the owner now, the most pressing first. `status` and the site open with it.

use serde::Serialize;
use time::{Duration, OffsetDateTime};

use super::overview::{LabOverview, ProblemOverview};
use super::scheduler::{Action, Decision, FreeWork, Readiness};
use crate::cause::Cause;
use crate::lab::files::Files;
use crate::lab::problem::{self, BRIEF, SPEC};
use crate::lab::state::Status;
use crate::lab::tag::NoticeKind;
use crate::lab::{config, request, workflow};
use crate::modes::lab_phases::result_of;
use crate::modes::lab_phases::tag_named;
use crate::text;

/// How long a result counts as waiting to be read, and how many commits are searched for one.
const RESULT_AGE: Duration = Duration::WEEK;
const RESULT_COMMITS: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ActionKind {
    Overdue,
    #[serde(rename = "fault")]
    Error,
    Paused,
    Blocked,
    Question,
    Stale,
    Audit,
    Result,
    Unsent,
}

#[derive(Debug, Serialize)]
pub struct ActionItem {
    pub kind: ActionKind,
    pub problem: Option<String>,
    pub what: String,
    /// The judge's words on a blocked problem.
    pub critique: Option<String>,
    /// The file to edit or to read.
    pub file: Option<String>,
    /// For an audit, the artifact.
    #[serde(skip)]
    pub to_judge: Option<String>,
}

impl ActionItem {
    fn new(kind: ActionKind, problem: Option<&str>, what: impl Into<String>) -> Self {
        Self {
            kind,
            problem: problem.map(str::to_owned),
            what: what.into(),
            critique: None,
            file: None,
            to_judge: None,
        }
    }

    fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }
}

impl LabOverview<'_> {
    /// A lab with no remote and nothing to do is waiting for nobody, and so is never overdue.
    pub fn is_overdue(&self, next: &Decision, now: OffsetDateTime) -> bool {
        let hours = (now - self.snapshot.last_wake(&self.control)).whole_hours();
        // A slow schedule gets the time for one run that GitHub drops.
        let cadence = workflow::cadence(&self.snapshot.files).filter(|cadence| cadence.minutes > 60);
        let slow_schedule = cadence.map_or(0, |cadence| 2 * cadence.minutes / 60 + 1);
        hours >= self.snapshot.config.notify.overdue_hours.get().max(slow_schedule).into()
            && (self.has_remote || !(next.is_idle() || next.is_watch()))
    }

    pub fn action_items(
        &self,
        next: &Decision,
        problems: &[ProblemOverview],
        now: OffsetDateTime,
    ) -> Vec<ActionItem> {
        let (snapshot, mut items) = (&self.snapshot, Vec::new());
        if self.is_overdue(next, now) {
            let since = text::minute(snapshot.last_wake(&self.control));
            let what = format!(
                "A wake is overdue: none has come since {since}. Check the schedule; GitHub turns it off after 60 quiet days."
            );
            items.push(ActionItem::new(ActionKind::Overdue, None, what));
        }
        for (slug, error) in snapshot.tally.open_errors(&snapshot.files) {
            let what = format!("{} is held up ({}): {}", slug.unwrap_or("The scout"), error.cause, error.why);
            items.push(ActionItem::new(ActionKind::Error, slug, what));
        }
        let pause = match &next.action {
            Action::StayPaused { why } => Some(why),
            Action::Free(FreeWork::Pause(_)) => Some(&next.reason),
            Action::Idle | Action::Free(_) | Action::Paid(_) => None,
        };
        if let Some(why) = pause {
            let what = format!("The budget has paused the lab: {why}");
            items.push(ActionItem::new(ActionKind::Paused, None, what).in_file(config::PATH));
        }
        items.extend(problems.iter().filter_map(|problem| self.problem_item(problem)));
        items.extend(problems.iter().flat_map(|problem| self.ignored_requests(&problem.slug)));
        items.extend(self.watch_items(problems));
        items.extend(self.audit_items());
        items.extend(self.recent_results(now));
        if let Some(why) = self.control.inbox.error.as_ref().filter(|_| snapshot.config.replies) {
            items.push(ActionItem::new(ActionKind::Unsent, None, format!("Replies on issues wait: {why}")));
        }
        let unsent = self.control.outbox.entries.iter().filter(|entry| entry.is_unsent()).count();
        if unsent > 0 {
            let what =
                format!("Not sent yet: {}. The last wake's log says why.", text::count(unsent, "notice"));
            items.push(ActionItem::new(ActionKind::Unsent, None, what));
        }
        items
    }

    fn problem_item(
        &self,
        ProblemOverview { slug, readiness, summary, .. }: &ProblemOverview,
    ) -> Option<ActionItem> {
        let blocked = |why: &str, file: &str| {
            ActionItem::new(ActionKind::Blocked, Some(slug), format!("{slug} is blocked: {why}"))
                .in_file(file)
        };
        match readiness {
            Readiness::Unreadable { error, .. } => Some(blocked(&error.to_string(), &error.path)),
            Readiness::Blocked { why, cause: Cause::ProblemBudget | Cause::PhaseCap } => {
                Some(blocked(why, config::PATH))
            }
            Readiness::Blocked { why, .. } => {
                let has_spec = self.snapshot.files.exists(&problem::path(slug, SPEC));
                let file = problem::path(slug, if has_spec { SPEC } else { BRIEF });
                Some(ActionItem { critique: summary.critique.clone(), ..blocked(why, &file) })
            }
            Readiness::Inactive(status) if *status != Status::Paused => None,
            Readiness::Inactive(_) | Readiness::Waiting(_) | Readiness::Free(_) | Readiness::Paid(_) => {
                let question = summary.question.as_ref()?;
                Some(
                    ActionItem::new(ActionKind::Question, Some(slug), &question.text).in_file(&question.file),
                )
            }
        }
    }

    fn ignored_requests(&self, slug: &str) -> Vec<ActionItem> {
        let what = format!(
            "{slug} has a request that is not read. It must be a file with text in it, named like `ask-costs.md` or `revise.md`."
        );
        let item = |file: &String| ActionItem::new(ActionKind::Question, Some(slug), &what).in_file(file);
        request::ignored(&self.snapshot.files, slug).iter().map(item).collect()
    }

    /// The reports that are stale, and in one item those that could not be checked.
    fn watch_items(&self, problems: &[ProblemOverview]) -> Vec<ActionItem> {
        let (mut items, mut unchecked) = (Vec::new(), Vec::new());
        for ProblemOverview { slug, summary, .. } in problems {
            if self.snapshot.status(slug) != Some(Status::Published) {
                continue;
            }
            if let Some(stale) = &summary.stale {
                items.push(ActionItem::new(ActionKind::Stale, Some(slug), &stale.text).in_file(&stale.file));
                continue;
            }
            unchecked.extend(
                self.control.watches.problems.get(slug).and_then(|watch| Some((slug, watch.trouble()?))),
            );
        }
        if let Some((slug, why)) = unchecked.first() {
            let others = match unchecked.len() - 1 {
                0 => String::new(),
                more => format!(" The check of {} failed too.", text::count(more, "other report")),
            };
            let what = format!("{slug} could not be checked against its sources: {why}.{others}");
            items.push(ActionItem::new(ActionKind::Error, Some(slug), what));
        }
        items
    }

    fn audit_items(&self) -> Vec<ActionItem> {
        let (audits, mut items) = (self.snapshot.audits(), Vec::new());
        for error in &audits.unreadable {
            let what = format!("An audit cannot be read: {error}");
            items.push(ActionItem::new(ActionKind::Audit, None, what).in_file(&error.path));
        }
        for file in &audits.with_strays {
            let what = "An audit has a verdict on no artifact. Restore its \"Artifact\" line from git.";
            items.push(ActionItem::new(ActionKind::Audit, None, what).in_file(file));
        }
        for audit in &audits.items {
            if let Some(missing) = audit.missing_answer() {
                let what = format!("The audit of {} needs {missing}. Run `unstuck audit`.", audit.slug);
                let item = ActionItem::new(ActionKind::Audit, Some(&audit.slug), what).in_file(&audit.file);
                items.push(ActionItem { to_judge: Some(audit.path()), ..item });
            }
        }
        items
    }

    /// The newest result of each problem that has had one in the last week.
    fn recent_results(&self, now: OffsetDateTime) -> Vec<ActionItem> {
        let snapshot = &self.snapshot;
        let log = snapshot.lab.repo.log(snapshot.head).into_iter().flatten().flatten();
        let recent = log.take(RESULT_COMMITS).take_while(|commit| now - commit.time < RESULT_AGE);
        let mut items: Vec<ActionItem> = Vec::new();
        for record in recent.filter_map(|commit| commit.record()) {
            let (Some(slug), Some(tag)) = (record.problem.as_deref(), tag_named(&record.tag)) else {
                continue;
            };
            let Some(result) = result_of(&record) else { continue };
            let was_reopened = (tag.notice)(record.cause.as_ref()) == Some(NoticeKind::Result)
                && snapshot.status(slug) != Some(Status::Published);
            let is_listed = items.iter().any(|item| item.problem.as_deref() == Some(slug));
            let file = problem::path(slug, result.file);
            let is_stale = snapshot.files.exists(&problem::path(slug, problem::STALE));
            if !was_reopened && !is_listed && !is_stale && snapshot.files.exists(&file) {
                items.push(
                    ActionItem::new(ActionKind::Result, Some(slug), format!("{slug} {}", result.what))
                        .in_file(&file),
                );
            }
        }
        items
    }
}
