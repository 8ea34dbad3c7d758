use time::macros::datetime;

use super::*;
use crate::lab::files::memory::MemoryFiles;
use crate::lab::record::{Record, Tag};

pub const NOW: OffsetDateTime = datetime!(2026-03-01 12:00 UTC);
const SPEC: &str = "### M1: a\n- Criteria: x\n### M3: b\n- Criteria: y";
const DRAFT: &str = "problems/a/artifacts/2026-01-01-m1-a.md";

pub fn lab(state: &str) -> MemoryFiles {
    let files = MemoryFiles::default().with("problems/a/problem.md", "A").with("problems/a/spec.md", SPEC);
    files.with(DRAFT, "text").with("problems/a/state.md", state)
}

fn picked(files: &MemoryFiles, tally: &Tally) -> Pick {
    asked(files, tally, &[], pick)
}

pub fn asked<T>(files: &MemoryFiles, tally: &Tally, claims: &[Held], ask: fn(&Situation) -> T) -> T {
    let config = Config::load(files).unwrap();
    ask(&Situation {
        claims,
        deferred: &BTreeMap::new(),
        files,
        statuses: &tally.statuses(files),
        config: &config,
        tally,
        moment: Trigger { now: NOW, is_asked: false },
        only: None,
        errand: None,
        audited: Some(&audit::items(files)),
        uncommitted: &[],
        price: &|_| Price::Paid,
    })
}

pub fn after(files: &MemoryFiles, wakes: &[(Tag, Option<&str>, f64, &str)]) -> Tally {
    let mut tally = Tally::default();
    for (tag, slug, usd, cause) in wakes {
        let phase = if *tag == Tag::Paused { "pause" } else { "generate" }.into();
        tally.apply(
            &Record { phase, cause: Some(cause.to_string()), ..Record::sample(*tag, *slug, *usd) },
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
    let phase = |files: &MemoryFiles, wakes: &[_]| picked(files, &after(files, wakes)).phase;
    let spent = (Tag::Draft, Some("a"), 20.5, "");
    assert_eq!(phase(&files, &[spent]), Phase::Pause);
    assert_eq!(phase(&files, &[spent, (Tag::Paused, None, 0.0, "day_usd")]), Phase::Idle);
    assert_eq!(phase(&files.clone().with("unstuck.toml", "budget.day_usd = 0"), &[]), Phase::Pause);
    assert_eq!(phase(&files.clone().with("unstuck.toml", "budget.problem_usd = 20"), &[spent]), Phase::Block);
    assert_eq!(phase(&files, &[(Tag::Error, Some("a"), 0.1, "reply"); 2]), Phase::Generate);
    assert_eq!(phase(&files, &[(Tag::Error, Some("a"), 0.1, "reply"); 3]), Phase::Block);
}

fn held(subject: &str, fate: Fate) -> Held {
    let claim = Lease { subject: subject.into(), ..Lease::pretend(&Pick::idle("")) };
    Held { claim: Lease { reserved: Usd::whole(5), ..claim }, fate }
}

fn died(dollars: u64) -> Fate {
    Fate::Died { spend: Spend { cost_usd: Usd::whole(dollars), ..Spend::default() }, got_further: false }
}

#[test]
fn a_claim_holds_its_problem_a_slot_and_its_money() {
    let files = lab("status: in_progress").with("problems/b/problem.md", "B");
    let cases = [
        ("", held("a", Fate::Running), (Phase::Idle, None)),
        ("max_active = 2", held("a", Fate::Running), (Phase::Plan, Some("b"))),
        (
            "max_active = 2\n[budget]\nday_usd = 9\nphase_usd = 5",
            held("a", Fate::Running),
            (Phase::Idle, None),
        ),
        ("", held("b", Fate::Vanished), (Phase::Settle, Some("b"))),
        ("", held("b", died(1)), (Phase::Plan, Some("b"))),
        ("", held("gone", died(1)), (Phase::Settle, Some("gone"))),
        ("", held(control::SCOUT, died(1)), (Phase::Settle, None)),
        ("budget.day_usd = 0", held("b", died(1)), (Phase::Settle, Some("b"))),
    ];
    for (config, claim, wanted) in cases {
        let pick = asked(&files.clone().with("unstuck.toml", config), &Tally::default(), &[claim], pick);
        assert_eq!((pick.phase, pick.problem.as_deref()), wanted, "{config}: {}", pick.reason);
    }
}

#[test]
fn a_wake_that_keeps_dying_at_the_same_place_is_settled() {
    let mut dead = held("a", died(0));
    dead.claim.deaths = MAX_DEATHS - 1;
    assert_eq!(asked(&lab("status: in_progress"), &Tally::default(), &[dead], pick).phase, Phase::Settle);
}

#[test]
fn the_matrix_has_one_job_for_each_problem_that_a_slot_and_the_budget_allow() {
    let files = ["a", "b", "c", "d"]
        .iter()
        .fold(MemoryFiles::default(), |files, slug| files.with(&format!("problems/{slug}/problem.md"), "Q"));
    let jobs = |config, claims: &[Held]| {
        let picks = asked(&files.clone().with("unstuck.toml", config), &Tally::default(), claims, matrix);
        picks.into_iter().filter_map(|pick| pick.problem).collect::<String>()
    };
    assert_eq!(jobs("", &[]), "a");
    assert_eq!(jobs("max_active = 9", &[]), "abcd");
    assert_eq!(jobs("max_active = 3", &[held("a", Fate::Running)]), "bc");
    assert_eq!(jobs("max_active = 2", &[held("d", Fate::Vanished)]), "da");
    assert_eq!(jobs("max_active = 9\n[budget]\nday_usd = 10\nphase_usd = 5", &[]), "ab");
}
