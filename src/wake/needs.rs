//! What needs the owner now, the most pressing first. `status` and the site open with it.

use serde::Serialize;
use time::{Duration, OffsetDateTime};

use super::table::{Pick, Standing};
use super::view::Sight;
use crate::lab::files::Files;
use crate::lab::problem::{self, BRIEF, Problem, SPEC};
use crate::lab::record::{CAP, Phase, Tag};
use crate::lab::state::Status;
use crate::lab::{config, tally};
use crate::modes::hunt;
use crate::modes::research::{self, ArtifactStore};
use crate::text;

/// How long a result counts as waiting to be read.
const FRESH: Duration = Duration::WEEK;

#[derive(Debug, Default, Serialize)]
pub struct Need {
    pub kind: &'static str,
    pub problem: Option<String>,
    pub what: String,
    /// The judge's words on a blocked problem.
    pub critique: Option<String>,
    /// The file to edit or to read.
    pub file: Option<String>,
}

fn need(kind: &'static str, problem: Option<&str>, what: String, file: Option<String>) -> Need {
    Need { kind, problem: problem.map(str::to_owned), what, critique: None, file }
}

impl Sight<'_> {
    /// A lab with no remote and nothing to do is waiting for nobody.
    pub fn is_overdue(&self, pick: &Pick, now: OffsetDateTime) -> bool {
        let hours = (now - self.view.last_wake(&self.control)).whole_hours();
        hours >= self.view.config.notify.overdue_hours.get().into()
            && (self.is_shared || pick.phase != Phase::Idle)
    }

    pub fn needs(&self, pick: &Pick, standings: &[(String, Standing)], now: OffsetDateTime) -> Vec<Need> {
        let (view, mut needs) = (&self.view, Vec::new());
        if self.is_overdue(pick, now) {
            let since = text::minute(view.last_wake(&self.control));
            let what = format!(
                "A wake is overdue: none has come since {since}. Check the schedule; GitHub turns it off after 60 quiet days."
            );
            needs.push(need("overdue", None, what, None));
        }
        for (slug, stop) in view.tally.open_errors(&view.files) {
            needs.push(need(
                "fault",
                slug,
                format!("{} is held up ({}): {}", slug.unwrap_or("The scout"), stop.cause, stop.why),
                None,
            ));
        }
        if pick.phase == Phase::Pause || pick.reason.starts_with("paused: ") {
            let what =
                format!("The budget has paused the lab: {}", pick.reason.trim_start_matches("paused: "));
            needs.push(need("paused", None, what, Some(config::PATH.into())));
        }
        needs.extend(standings.iter().filter_map(|(slug, standing)| self.of_problem(slug, standing)));
        for file in &view.audits().with_strays {
            let what = "An audit has a verdict on no artifact. Restore its \"Artifact\" line from git.";
            needs.push(need("audit", None, what.into(), Some(file.clone())));
        }
        for item in &view.audits().items {
            let what = item
                .missing_answer()
                .map(|lacks| format!("The audit of {} needs {lacks}. Run `unstuck audit`.", item.slug));
            needs.extend(what.map(|what| need("audit", Some(&item.slug), what, Some(item.file.clone()))));
        }
        needs.extend(self.results(now));
        let unsent = self.control.outbox.entries.iter().filter(|entry| entry.is_unsent()).count();
        let what = format!("Not sent yet: {}. The last wake's log says why.", text::count(unsent, "notice"));
        needs.extend((unsent > 0).then(|| need("unsent", None, what, None)));
        needs
    }

    fn of_problem(&self, slug: &str, standing: &Standing) -> Option<Need> {
        let files = &self.view.files;
        let blocked =
            |why: &str, file| need("blocked", Some(slug), format!("{slug} is blocked: {why}"), Some(file));
        match standing {
            Standing::Unreadable(flaw) => Some(blocked(&flaw.to_string(), flaw.path.clone())),
            Standing::Blocked(why) => {
                let cause = self.view.tally.account(slug).block.map(|block| block.cause).unwrap_or_default();
                let spec = Some(problem::path(slug, SPEC)).filter(|spec| files.exists(spec));
                let file = match cause.as_str() {
                    tally::UNREADABLE => why.split(':').next().unwrap_or_default().to_owned(),
                    "budget" | CAP => config::PATH.to_owned(),
                    _ => spec.unwrap_or(problem::path(slug, BRIEF)),
                };
                let last = Problem::load(files, slug).ok().and_then(|problem| {
                    ArtifactStore::read(files, &problem).history(problem.state.milestone).pop()
                });
                let critique =
                    last.filter(|last| !last.is_pass && file != config::PATH).map(|last| last.critique());
                Some(Need { critique, ..blocked(why, file) })
            }
            Standing::Resting(status) if *status != Status::Paused => None,
            _ => hunt::question(files, slug)
                .map(|what| need("question", Some(slug), what, Some(problem::path(slug, hunt::STATUS)))),
        }
    }

    /// The last week's reports, winners and candidates.
    fn results(&self, now: OffsetDateTime) -> Vec<Need> {
        let log = self.view.lab.repo.log(self.view.head).into_iter().flatten().flatten();
        let mut needs: Vec<Need> = Vec::new();
        for record in log
            .take(1_000)
            .take_while(|commit| now - commit.time < FRESH)
            .filter_map(|commit| commit.record())
        {
            let Some(slug) = record
                .problem
                .as_deref()
                .filter(|slug| !needs.iter().any(|need| need.problem.as_deref() == Some(slug)))
            else {
                continue;
            };
            let stands = || self.view.status(slug) == Some(Status::Published);
            let (what, file) = match record.tag.parse() {
                Ok(Tag::Published | Tag::Winner) if !stands() => continue,
                Ok(Tag::Published) => {
                    ("is published. Read it, and post its thread if you stand by it.", research::REPORT)
                }
                Ok(Tag::Winner) => ("has a winner to apply.", "runs"),
                Ok(Tag::Candidate) => ("has a new candidate.", hunt::CANDIDATES),
                _ => continue,
            };
            let file = Some(problem::path(slug, file)).filter(|file| self.view.files.exists(file));
            needs.extend(file.map(|file| need("result", Some(slug), format!("{slug} {what}"), Some(file))));
        }
        needs
    }
}
