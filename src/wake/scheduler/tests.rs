use time::macros::datetime;

use super::rules::{MAX_DEATHS, imagined_lease};
use super::*;
use crate::cause::Cause;
use crate::lab::config::Config;
use crate::lab::control::{self, Lease};
use crate::lab::files::memory::MemoryFiles;
use crate::lab::money::Usd;
use crate::lab::record::Record;
use crate::lab::record::Spend;
use crate::lab::tag::Tag;
use crate::lab::tally::Tally;
use crate::modes::Trigger;
use crate::modes::review::audit;
use std::collections::BTreeMap;
use time::OffsetDateTime;

pub const NOW: OffsetDateTime = datetime!(2026-03-01 12:00 UTC);
const SPEC: &str = "### M1: a\n- Criteria: x\n### M3: b\n- Criteria: y";
const DRAFT: &str = "problems/a/artifacts/2026-01-01-m1-a.md";

pub fn lab(state: &str) -> MemoryFiles {
    let files = MemoryFiles::default().with("problems/a/problem.md", "A").with("problems/a/spec.md", SPEC);
    files.with(DRAFT, "text").with("problems/a/state.md", state)
}

fn decided(files: &MemoryFiles, tally: &Tally) -> Decision {
    asked(files, tally, &[], decide)
}

fn attempt(decision: &Decision) -> usize {
    match &decision.action {
        Action::Paid(work) if let Task::Step(step) = &work.task => step.problem.state.attempt,
        _ => 0,
    }
}

pub fn asked<T>(
    files: &MemoryFiles,
    tally: &Tally,
    leases: &[ObservedLease],
    ask: fn(&SchedulerInput) -> T,
) -> T {
    let config = Config::load(files).unwrap();
    ask(&SchedulerInput {
        leases,
        deferred: &BTreeMap::new(),
        files,
        statuses: &tally.statuses(files),
        config: &config,
        tally,
        trigger: Trigger::scheduled(NOW),
        only: None,
        job: None,
        audits: Some(&audit::items(files)),
        watches: &Default::default(),
        watching: Watching::Last,
        uncommitted: &[],
        price: &|_| Price::Paid,
    })
}

pub fn after(files: &MemoryFiles, wakes: &[(Tag, Option<&str>, f64, &str)]) -> Tally {
    let mut tally = Tally::default();
    for (tag, slug, usd, cause) in wakes {
        let phase = if *tag == Tag::PAUSED { "pause" } else { "generate" }.into();
        tally.apply(
            &Record { phase, cause: Some(Cause::from_word(cause)), ..Record::sample(*tag, *slug, *usd) },
            NOW,
            files,
        );
    }
    tally
}

#[test]
fn each_status_has_its_row() {
    let rows = [
        ("status: no_spec", "generate"),
        ("status: in_progress\nmilestone: 2", "generate"),
        ("status: awaiting_review\nmilestone: 1", "evaluate"),
        ("status: awaiting_review\nmilestone: 3", "generate"),
        ("status: complete", "publish"),
        ("status: in_progress\nmilestone: 9", "block"),
        ("status: nonsense", "block"),
        ("status: published", "scout"),
        ("status: paused", "scout"),
        ("status: stopped", "scout"),
        ("status: dropped", "scout"),
    ];
    for (state, phase) in rows {
        assert_eq!(decided(&lab(state), &Tally::default()).phase().name, phase, "{state}");
    }
}

#[test]
fn only_a_change_to_its_inputs_resumes_a_blocked_problem() {
    let files = lab("status: blocked\nmilestone: 1\nattempt: 2");
    let tally = after(&files, &[(Tag::BLOCKED, Some("a"), 0.0, "failed")]);
    let edits = [
        ("README.md", "x", "scout"),
        ("problems/a/verdicts/v.md", "x", "scout"),
        ("problems/a/problem.md", "B", "generate"),
        ("problems/a/spec.md", "### M1: c\n- Criteria: z", "generate"),
        ("problems/a/state.md", "status: in_progress\nattempt: 2", "generate"),
        ("rubrics/default.md", "- x", "generate"),
        ("agents/generator.md", "x", "generate"),
        ("unstuck.toml", "format = 1", "generate"),
        (DRAFT, "mended", "evaluate"),
    ];
    for (path, text, phase) in edits {
        let decision = decided(&files.clone().with(path, text), &tally);
        assert_eq!((decision.phase().name, attempt(&decision)), (phase, 0), "{path}");
    }
}

#[test]
fn the_problem_run_least_recently_goes_first() {
    let files = lab("status: in_progress").with("problems/b/problem.md", "B");
    let first = |wakes| decided(&files, &after(&files, wakes)).problem().unwrap().to_owned();
    assert_eq!(first(&[(Tag::ERROR, Some("a"), 0.0, "key")]), "b");
    assert_eq!(first(&[(Tag::new("spec"), Some("a"), 0.0, ""), (Tag::new("spec"), Some("b"), 0.0, "")]), "a");
}

#[test]
fn money_pauses_once_and_stalls_block() {
    let files = lab("status: in_progress");
    let phase = |files: &MemoryFiles, wakes: &[_]| decided(files, &after(files, wakes)).phase().name;
    let spent = (Tag::new("draft"), Some("a"), 20.5, "");
    assert_eq!(phase(&files, &[spent]), "pause");
    assert_eq!(phase(&files, &[spent, (Tag::PAUSED, None, 0.0, "day_usd")]), "idle");
    assert_eq!(phase(&files.clone().with("unstuck.toml", "budget.day_usd = 0"), &[]), "pause");
    assert_eq!(phase(&files.clone().with("unstuck.toml", "budget.problem_usd = 20"), &[spent]), "block");
    assert_eq!(phase(&files, &[(Tag::ERROR, Some("a"), 0.1, "reply"); 2]), "generate");
    assert_eq!(phase(&files, &[(Tag::ERROR, Some("a"), 0.1, "reply"); 3]), "block");
}

fn held(subject: &str, state: LeaseState) -> ObservedLease {
    let lease = Lease { subject: subject.into(), ..imagined_lease(&Decision::idle("")) };
    ObservedLease { lease: Lease { reserved: Usd::whole(5), ..lease }, state }
}

fn died(dollars: u64) -> LeaseState {
    LeaseState::Crashed {
        spend: Spend { cost_usd: Usd::whole(dollars), ..Spend::default() },
        got_further: false,
    }
}

#[test]
fn a_lease_holds_its_problem_a_slot_and_its_money() {
    let files = lab("status: in_progress").with("problems/b/problem.md", "B");
    let cases = [
        ("", held("a", LeaseState::Running), ("idle", None)),
        ("max_active = 2", held("a", LeaseState::Running), ("plan", Some("b"))),
        (
            "max_active = 2\n[budget]\nday_usd = 9\nphase_usd = 5",
            held("a", LeaseState::Running),
            ("idle", None),
        ),
        ("", held("b", LeaseState::Expired), ("settle", Some("b"))),
        ("", held("b", died(1)), ("plan", Some("b"))),
        ("", held("gone", died(1)), ("settle", Some("gone"))),
        ("", held(control::SCOUT, died(1)), ("settle", None)),
        ("budget.day_usd = 0", held("b", died(1)), ("settle", Some("b"))),
    ];
    for (config, lease, wanted) in cases {
        let decision =
            asked(&files.clone().with("unstuck.toml", config), &Tally::default(), &[lease], decide);
        assert_eq!((decision.phase().name, decision.problem()), wanted, "{config}: {}", decision.reason);
    }
}

#[test]
fn a_wake_that_keeps_dying_at_the_same_place_is_settled() {
    let mut dead = held("a", died(0));
    dead.lease.deaths = MAX_DEATHS - 1;
    assert_eq!(asked(&lab("status: in_progress"), &Tally::default(), &[dead], decide).phase().name, "settle");
}

#[test]
fn the_matrix_has_one_job_for_each_problem_that_a_slot_and_the_budget_allow() {
    let files = ["a", "b", "c", "d"]
        .iter()
        .fold(MemoryFiles::default(), |files, slug| files.with(&format!("problems/{slug}/problem.md"), "Q"));
    let jobs = |config, leases: &[ObservedLease]| {
        let picks =
            asked(&files.clone().with("unstuck.toml", config), &Tally::default(), leases, decide_in_parallel);
        picks.into_iter().filter_map(|decision| decision.problem().map(str::to_owned)).collect::<String>()
    };
    assert_eq!(jobs("", &[]), "a");
    assert_eq!(jobs("max_active = 9", &[]), "abcd");
    assert_eq!(jobs("max_active = 3", &[held("a", LeaseState::Running)]), "bc");
    assert_eq!(jobs("max_active = 2", &[held("d", LeaseState::Expired)]), "da");
    assert_eq!(jobs("max_active = 9\n[budget]\nday_usd = 10\nphase_usd = 5", &[]), "ab");
}
