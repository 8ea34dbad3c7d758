//! The manual's table. Each row is an example lab, and its phase is what the real scheduler decides for it.

use super::rules::imagined_lease;
use super::tests::{NOW, after, asked, lab};
use super::*;
use crate::lab::files::memory::MemoryFiles;
use crate::lab::tag::Tag;
use crate::lab::tally::Tally;
use crate::modes::Trigger;

#[test]
fn the_table_is_up_to_date() {
    let (working, fresh) = (lab("status: in_progress"), Tally::default());
    let plain = |files: &MemoryFiles| asked(files, &fresh, &[], decide);
    let after = |wakes: &[_]| asked(&working, &after(&working, wakes), &[], decide);
    let brief = |text: &str| MemoryFiles::default().with("problems/a/problem.md", text);
    let held = |state| {
        asked(&working, &fresh, &[ObservedLease { lease: imagined_lease(&plain(&working)), state }], decide)
    };
    let hunt = brief("---\nmode: hunt\n---\n# A\n\n## Success criterion\n\nUnder a minute.")
        .with("problems/a/sources/a.csv", "1");
    let solve = |next: &str| {
        let state = format!("status: in_progress\nnext_phase: {next}");
        let files = brief("---\nmode: solve\ndir: app\ntest_cmd: true\n---\n# A").with("app/a.sh", "");
        plain(&files.with("problems/a/state.md", &state))
    };
    let passed =
        lab("status: published").with("problems/a/verdicts/2026-01-01-m1-attempt0.md", "VERDICT: PASS");
    let mut week_old = Tally::default();
    week_old.apply(
        &crate::lab::record::Record::sample(Tag::new("pass"), Some("a"), 0.0),
        NOW - time::Duration::WEEK,
        &passed,
    );
    let requested =
        |kind: &str| lab("status: published").with(&format!("problems/a/requests/{kind}.md"), "Why?");
    let due_watch =
        asked(&passed, &fresh, &[], |now| decide(&SchedulerInput { watching: Watching::First, ..*now }));
    let stalled = super::tests::after(&requested("ask"), &[(Tag::ERROR, Some("a"), 0.1, "reply"); 3]);
    let declined = asked(&requested("ask"), &stalled, &[], decide);
    let rows = [
        ("A wake never came back, and its phase cannot be resumed", held(LeaseState::Expired)),
        ("A published problem is due for a [check against its sources](published.md#the-watch)", due_watch),
        ("A problem's files cannot be read", plain(&lab("status: nonsense"))),
        (
            "A [hunt](hunt.md) was told to stop",
            plain(&hunt.clone().with("problems/a/state.md", "status: stopped")),
        ),
        (
            "Three paid wakes in a row made no progress, or `problem_usd` is spent",
            after(&[(Tag::ERROR, Some("a"), 0.1, "reply"); 3]),
        ),
        ("The same, for a request about a published report", declined),
        ("An [audit](owner.md#audit) is due, or has new answers", asked(&passed, &week_old, &[], decide)),
        ("Other wakes hold leases on all the work that could run", held(LeaseState::Running)),
        (
            "The next phase costs money, and its cap does not fit in the budget",
            after(&[(Tag::new("draft"), Some("a"), 25.0, "")]),
        ),
        ("A problem has no spec", plain(&brief("A"))),
        ("`in_progress`", plain(&working)),
        ("`awaiting_review`", plain(&lab("status: awaiting_review\nmilestone: 1"))),
        ("`complete`", plain(&lab("status: complete"))),
        ("A [question](published.md#ask) about a published report waits", plain(&requested("ask"))),
        ("A [revision](published.md#revise) has been asked for", plain(&requested("revise"))),
        (
            "A hunt is autonomous, or a round is asked for",
            asked(&hunt, &fresh, &[], |now| {
                decide(&SchedulerInput { trigger: Trigger::manual(NOW), ..*now })
            }),
        ),
        ("A [solve](solve.md) problem is new", solve("intel")),
        ("A solve problem has its manifest", solve("work")),
        ("A solve problem has solutions that passed the gate", solve("tournament")),
        ("Nothing is active", plain(&MemoryFiles::default())),
    ];
    let row = |(when, decision): (&str, Decision)| {
        let tags: Vec<String> = decision.phase().tags.iter().map(|tag| format!("`[{tag}]`")).collect();
        format!("| {when} | `{}` | {} |\n", decision.phase(), tags.join(", "))
    };
    crate::generated::check(
        "research.md",
        &format!("| When | Phase | Tag |\n|---|---|---|\n{}", rows.map(row).concat()),
    );
}
