//! The table: from one commit's files, its tally and the time to the one thing that a wake does.

use time::OffsetDateTime;

use crate::error::Flaw;
use crate::lab::config::{self, Config};
use crate::lab::files::Files;
use crate::lab::money::Usd;
use crate::lab::problem::{self, Problem};
use crate::lab::record::Phase;
use crate::lab::state::Status;
use crate::lab::tally::{Tally, UNREADABLE};
use crate::modes::{self, Step};
use crate::text::count;

const MAX_STALLS: u32 = 3;

/// Where one problem stands.
pub enum Standing {
    Resting(Status),
    Blocked(String),
    /// Its files cannot be read, and the log does not say so yet.
    Unreadable(Flaw),
    Ready(Box<Step>),
}

pub fn standing(files: &dyn Files, tally: &Tally, slug: &str) -> Standing {
    if let Some(state) = problem::state(files, slug).ok().filter(|state| state.status.is_at_rest()) {
        return Standing::Resting(state.status);
    }
    let block = tally.problems.get(slug).and_then(|account| account.block.as_ref());
    let edited =
        block.map(|block| problem::changed(&block.inputs, &problem::inputs(files, slug))).unwrap_or_default();
    let was_unreadable = block.is_some_and(|block| block.cause == UNREADABLE);
    if let Some(block) = block.filter(|_| edited.is_empty() && !was_unreadable) {
        return Standing::Blocked(block.why.clone());
    }
    let step = Problem::load(files, slug).and_then(|mut problem| {
        let state = &mut problem.state;
        if state.status != Status::Blocked && (block.is_none() || was_unreadable) {
            return modes::next(files, problem, &[]);
        }
        if state.status == Status::Blocked {
            state.status = state.resume_as.take().unwrap_or(Status::InProgress);
        }
        state.attempt = 0;
        let step = modes::next(files, problem, &edited)?;
        Ok(Step {
            reason: format!("unblocked by a change to {}; {}", edited.join(", "), step.reason),
            ..step
        })
    });
    match step {
        Ok(step) => Standing::Ready(Box::new(step)),
        Err(flaw) if was_unreadable && !edited.iter().any(|path| path.starts_with(problem::FOLDER)) => {
            Standing::Blocked(flaw.to_string())
        }
        Err(flaw) => Standing::Unreadable(flaw),
    }
}

pub struct Situation<'a> {
    pub files: &'a dyn Files,
    pub config: &'a Config,
    pub tally: &'a Tally,
    pub now: OffsetDateTime,
    /// The one problem to consider, if the wake is limited to it.
    pub only: Option<&'a str>,
    pub uncommitted: &'a [String],
    pub is_free: &'a dyn Fn(Phase) -> bool,
}

#[derive(Debug, Clone)]
pub struct Pick {
    pub phase: Phase,
    pub problem: Option<String>,
    pub reason: String,
    /// Of a block or a pause.
    pub cause: Option<&'static str>,
    pub step: Option<Step>,
    pub cap: Usd,
    /// The problems that were passed over for their uncommitted edits.
    pub skipped: Vec<String>,
}

impl Pick {
    pub fn idle(reason: impl Into<String>) -> Self {
        Self {
            phase: Phase::Idle,
            problem: None,
            reason: reason.into(),
            cause: None,
            step: None,
            cap: Usd::ZERO,
            skipped: Vec::new(),
        }
    }

    fn block(slug: &str, cause: &'static str, reason: String, step: Option<&Step>) -> Self {
        Self {
            phase: Phase::Block,
            problem: Some(slug.to_owned()),
            cause: Some(cause),
            step: step.cloned(),
            ..Self::idle(reason)
        }
    }
}

pub fn pick(situation: &Situation) -> Pick {
    let Situation { files, tally, only, uncommitted, .. } = *situation;
    let mut slugs = problem::slugs(files);
    slugs.retain(|slug| only.is_none_or(|only| only == slug));
    slugs.sort_by_key(|slug| tally.problems.get(slug).map_or(0, |account| account.last_wake));
    let mut standings: Vec<(String, Standing)> =
        slugs.into_iter().map(|slug| (slug.clone(), standing(files, tally, &slug))).collect();

    let edited = uncommitted
        .iter()
        .filter_map(|path| path.strip_prefix(problem::FOLDER)?.strip_prefix('/')?.split_once('/'));
    let waits = |&(slug, file): &(&str, &str)| match standings.iter().find(|(known, _)| known == slug) {
        Some((_, standing)) => !matches!(standing, Standing::Resting(_)),
        None => file == problem::BRIEF && only.is_none() && !slug.starts_with(['_', '.']),
    };
    let mut skipped: Vec<String> = edited.filter(waits).map(|(slug, _)| slug.to_owned()).collect();
    skipped.dedup();
    standings.retain(|(slug, _)| !skipped.contains(slug));
    Pick { skipped: skipped.clone(), ..situation.first_row(&standings, &skipped) }
}

impl Situation<'_> {
    fn first_row(&self, standings: &[(String, Standing)], skipped: &[String]) -> Pick {
        let mut steps: Vec<&Step> = Vec::new();
        for (slug, standing) in standings {
            match standing {
                Standing::Unreadable(flaw) => return Pick::block(slug, UNREADABLE, flaw.to_string(), None),
                Standing::Ready(step) => steps.push(step),
                Standing::Resting(_) | Standing::Blocked(_) => {}
            }
        }
        if let Some(block) = steps.iter().find_map(|step| self.exhausted(step)) {
            return block;
        }
        let mut picks: Vec<Pick> = steps.into_iter().map(|step| self.funded(self.work(step))).collect();
        if !picks.is_empty() {
            return picks.swap_remove(picks.iter().position(|pick| pick.step.is_some()).unwrap_or(0));
        }
        let blocked =
            standings.iter().filter(|(_, standing)| matches!(standing, Standing::Blocked(_))).count();
        let quiet = if blocked == 0 {
            "nothing is active".to_owned()
        } else {
            format!("nothing is active ({blocked} blocked)")
        };
        match (self.only.and(standings.first()), self.tally.next_scout()) {
            _ if !skipped.is_empty() => {
                Pick::idle(format!("{} has uncommitted edits; commit them to go on", skipped.join(", ")))
            }
            (Some((slug, Standing::Resting(status))), _) => Pick::idle(format!("{slug} is {status}")),
            (Some((slug, Standing::Blocked(why))), _) => Pick::idle(format!("{slug} is blocked: {why}")),
            _ if !self.config.scout => Pick::idle(format!("{quiet}, and `scout = false`")),
            _ if self.config.max_blocked.is_some_and(|most| blocked >= most) => {
                Pick::idle(format!("{quiet}, and `max_blocked` is reached"))
            }
            (_, Some(due)) if self.now < due => Pick::idle(format!(
                "{quiet}, and the last search gave no brief; the scout waits until {} {:02}:{:02} UTC",
                due.date(),
                due.hour(),
                due.minute()
            )),
            _ => self.funded(Pick {
                phase: Phase::Scout,
                cap: self.config.budget.phase_cap(),
                ..Pick::idle(quiet)
            }),
        }
    }

    fn problem_left(&self, slug: &str) -> Option<Usd> {
        self.config.budget.problem_usd.map(|budget| budget - self.tally.account(slug).usd)
    }

    fn exhausted(&self, step: &Step) -> Option<Pick> {
        let slug = &step.problem.slug;
        let account = self.tally.account(slug);
        // A last sliver of the budget would pay for the start of a phase and never for its end.
        let is_spent =
            self.problem_left(slug).is_some_and(|left| left <= self.config.budget.phase_cap().share(10));
        let (cause, reason) = if is_spent && !(self.is_free)(step.phase) {
            (
                "budget",
                format!("It has spent {}; raise `problem_usd` in {} to go on.", account.usd, config::PATH),
            )
        } else if account.stalls >= MAX_STALLS {
            let wakes = count(account.stalls as usize, "paid wake");
            (
                "stalled",
                format!(
                    "{wakes} in a row made no progress; see `unstuck log --problem {slug}`, then change the spec, the agents or the config."
                ),
            )
        } else {
            return None;
        };
        Some(Pick::block(slug, cause, reason, Some(step)))
    }

    fn work(&self, step: &Step) -> Pick {
        let (slug, cap) = (&step.problem.slug, self.config.budget.phase_cap());
        let cap = self.problem_left(slug).map_or(cap, |left| left.min(cap));
        Pick {
            phase: step.phase,
            problem: Some(slug.clone()),
            step: Some(step.clone()),
            cap,
            ..Pick::idle(&step.reason)
        }
    }

    /// The pick if its cap can be reserved, else a pause, once for each cause.
    fn funded(&self, pick: Pick) -> Pick {
        let budget = &self.config.budget;
        let limits = [
            ("total_usd", budget.total_usd, self.tally.total_usd, "raise it"),
            (
                "day_usd",
                Some(budget.day_usd),
                self.tally.spent_on(self.now.date()),
                "wait for the next UTC day, or raise it",
            ),
            ("phase_usd", Some(pick.cap), Usd::ZERO, "raise it"),
        ];
        let short = limits.into_iter().find_map(|(key, limit, spent, fix)| {
            let limit = limit.filter(|limit| *limit == Usd::ZERO || spent + pick.cap > *limit)?;
            Some((
                key,
                format!(
                    "`{key}` is {limit}, {spent} is spent, and a phase reserves {}; {fix} in {}.",
                    pick.cap,
                    config::PATH
                ),
            ))
        });
        match short {
            None => pick,
            // Without money, so that a paid model further down the tier cannot be reached either.
            Some(_) if (self.is_free)(pick.phase) => Pick { cap: Usd::ZERO, ..pick },
            Some((key, reason)) if self.tally.halt.as_deref() == Some(key) => {
                Pick::idle(format!("paused: {reason}"))
            }
            Some((key, reason)) => Pick { phase: Phase::Pause, cause: Some(key), ..Pick::idle(reason) },
        }
    }
}

#[cfg(test)]
mod tests {
    use time::macros::datetime;

    use super::*;
    use crate::lab::files::memory::Memory;
    use crate::lab::record::{Record, Tag};

    const NOW: OffsetDateTime = datetime!(2026-03-01 12:00 UTC);
    const SPEC: &str = "### M1: a\n- Criteria: x\n### M3: b\n- Criteria: y";
    const DRAFT: &str = "problems/a/artifacts/2026-01-01-m1-a.md";

    fn lab(state: &str) -> Memory {
        let files = Memory::default().with("problems/a/problem.md", "A").with("problems/a/spec.md", SPEC);
        files.with(DRAFT, "text").with("problems/a/state.md", state)
    }

    fn picked(files: &Memory, tally: &Tally) -> Pick {
        let config = Config::load(files).unwrap();
        pick(&Situation {
            files,
            config: &config,
            tally,
            now: NOW,
            only: None,
            uncommitted: &[],
            is_free: &|_| false,
        })
    }

    fn after(files: &Memory, wakes: &[(Tag, Option<&str>, f64, &str)]) -> Tally {
        let mut tally = Tally::default();
        for (tag, slug, usd, cause) in wakes {
            tally.apply(
                &Record { cause: Some(cause.to_string()), ..Record::sample(*tag, *slug, *usd) },
                NOW,
                files,
            );
        }
        tally
    }

    #[test]
    fn each_status_has_its_row() {
        let rows = [
            ("status: no_spec", Phase::Generate),
            ("status: in_progress\nmilestone: 2", Phase::Generate),
            ("status: awaiting_review\nmilestone: 1", Phase::Evaluate),
            ("status: awaiting_review\nmilestone: 3", Phase::Generate),
            ("status: complete", Phase::Publish),
            ("status: in_progress\nmilestone: 9", Phase::Block),
            ("status: nonsense", Phase::Block),
            ("status: published", Phase::Scout),
            ("status: paused", Phase::Scout),
            ("status: stopped", Phase::Scout),
            ("status: dropped", Phase::Scout),
        ];
        for (state, phase) in rows {
            assert_eq!(picked(&lab(state), &Tally::default()).phase, phase, "{state}");
        }
    }

    #[test]
    fn only_a_change_to_its_inputs_resumes_a_blocked_problem() {
        let files = lab("status: blocked\nmilestone: 1\nattempt: 2");
        let tally = after(&files, &[(Tag::Blocked, Some("a"), 0.0, "failed")]);
        let edits = [
            ("README.md", "x", Phase::Scout),
            ("problems/a/verdicts/v.md", "x", Phase::Scout),
            ("problems/a/problem.md", "B", Phase::Generate),
            ("problems/a/spec.md", "### M1: c\n- Criteria: z", Phase::Generate),
            ("problems/a/state.md", "status: in_progress\nattempt: 2", Phase::Generate),
            ("rubrics/default.md", "- x", Phase::Generate),
            ("agents/generator.md", "x", Phase::Generate),
            ("unstuck.toml", "format = 1", Phase::Generate),
            (DRAFT, "mended", Phase::Evaluate),
        ];
        for (path, text, phase) in edits {
            let pick = picked(&files.clone().with(path, text), &tally);
            assert_eq!(
                (pick.phase, pick.step.map_or(0, |step| step.problem.state.attempt)),
                (phase, 0),
                "{path}"
            );
        }
    }

    #[test]
    fn the_problem_run_least_recently_goes_first() {
        let files = lab("status: in_progress").with("problems/b/problem.md", "B");
        let first = |wakes| picked(&files, &after(&files, wakes)).problem.unwrap();
        assert_eq!(first(&[(Tag::Error, Some("a"), 0.0, "key")]), "b");
        assert_eq!(first(&[(Tag::Spec, Some("a"), 0.0, ""), (Tag::Spec, Some("b"), 0.0, "")]), "a");
    }

    #[test]
    fn money_pauses_once_and_stalls_block() {
        let files = lab("status: in_progress");
        let phase = |files: &Memory, wakes: &[_]| picked(files, &after(files, wakes)).phase;
        let spent = (Tag::Draft, Some("a"), 20.5, "");
        assert_eq!(phase(&files, &[spent]), Phase::Pause);
        assert_eq!(phase(&files, &[spent, (Tag::Paused, None, 0.0, "day_usd")]), Phase::Idle);
        assert_eq!(phase(&files.clone().with("unstuck.toml", "budget.day_usd = 0"), &[]), Phase::Pause);
        assert_eq!(
            phase(&files.clone().with("unstuck.toml", "budget.problem_usd = 20"), &[spent]),
            Phase::Block
        );
        assert_eq!(phase(&files, &[(Tag::Error, Some("a"), 0.1, "reply"); 2]), Phase::Generate);
        assert_eq!(phase(&files, &[(Tag::Error, Some("a"), 0.1, "reply"); 3]), Phase::Block);
    }
}
