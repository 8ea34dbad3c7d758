//! A lab that was run by hand with a coding agent.

use crate::support::{Lab, Model, has, lacks};

const STATE: &str = "\u{feff}# State: lead\r\n\r\n- **Status:** In_Progress\r\n- **current_milestone:** 2\r\nattempt: 1\r\nOwner: me\r\n\r\n\
    ## Next action\r\nRedo M2.\r\n## Run log\r\n- 2025-12-02 M2 failed\r\n";
const SPEC: &str = "# Spec: lead\n## Milestones\n### M1: Size\n- **Task:** Size it\n- **Skill:** none — freeform\n- **Done-criteria:**\n  - A number\n\
    ### M2: Cost\n- **Task:** Cost it\n- **Skill:** none — freeform\n- **Done-criteria:**\n  - A cost\n";

fn by_hand(model: &Model) -> Lab {
    let lab = Lab::empty().using(model);
    lab.git(&["init", "--initial-branch=trunk"]);
    lab.commit(&[
        ("README.md", "# My lab\n\n| Problem | Published | Report |\n|---|---|---|\n| Old one | 2025-11-01 | [r](old.md) |\n\nThanks.\n"),
        (".claude/agents/evaluator.md", "---\nname: evaluator\n---\nEDIT THE FILES.\n## Rubric\n1. **Own check** — holds\n## Output\n- a summary"),
        (".claude/agents/scout.md", "EDIT THE FILES.\n## Preferences\nOnly metals."),
        ("problems/_template/problem.md", ""),
        ("problems/lead/problem.md", "Lead in paint"),
        ("problems/lead/state.md", STATE),
        ("problems/lead/spec.md", SPEC),
        ("problems/lead/artifacts/2025-12-01-m1-size.md", "OLD SIZE"),
        ("problems/lead/verdicts/2025-12-01-m1-attempt0.md", "# Review\nVERDICT: PASS"),
        ("problems/lead/artifacts/2025-12-02-m2-cost.md", "OLD COST"),
        ("problems/lead/verdicts/2025-12-02-m2-attempt0.md", "**VERDICT: FAIL**\nOLD CRITIQUE"),
        ("problems/stuck/problem.md", "Stuck"),
        ("problems/stuck/spec.md", SPEC),
        ("problems/stuck/state.md", "status: blocked\ncurrent_milestone: 1\nattempt: 2"),
    ]);
    lab
}

#[test]
fn it_opens_as_it_is_and_carries_on() {
    let model = Model::start();
    let lab = by_hand(&model);
    assert_eq!(
        [lab.wake(), lab.wake(), lab.wake()],
        ["[draft] lead: M2 Cost", "[pass] lead: M2 Cost", "[published] lead: Lead in paint"]
    );
    has(&model.asked()[0].text, &["OLD SIZE", "OLD COST", "OLD CRITIQUE"]);
    lacks(&model.asked()[1].system, &["EDIT THE FILES"]);
    has(
        &lab.read("problems/lead/state.md"),
        &["- **Status:** published\r\n", "Owner: me", "Redo M2.", "2025-12-02 M2 failed"],
    );
    has(
        &lab.read("README.md"),
        &["[r](old.md) |\n| [Lead in paint](problems/lead/report.md) | 2026-03-01 | [report]", "Thanks."],
    );
    assert_eq!(lab.next(), "scout");
}

#[test]
fn init_takes_over_the_rubric_and_preferences_and_unblocks_nothing() {
    let model = Model::start();
    let lab = by_hand(&model);
    has(
        &lab.run(&["init"]).ok().out,
        &[
            "Took over: rubrics/default.md",
            "Took over: PREFERENCES.md",
            "Left alone: README.md",
            "Left alone: .claude/agents/scout.md",
        ],
    );
    has(&lab.read("PREFERENCES.md"), &["Only metals."]);
    lab.run(&["run", "--phases", "3"]).ok();
    has(&model.asked()[1].text, &["Own check"]);
    assert_eq!(lab.next(), "scout");
    lab.commit(&[("rubrics/default.md", "- Easier")]);
    assert_eq!(lab.next(), "generate");
}

#[test]
fn a_fix_to_a_block_is_seen_before_any_wake_has_landed() {
    let lab = by_hand(&Model::start());
    let next = || lab.run(&["next", "--problem", "stuck", "--json"]).json()["phase"].clone();
    assert_eq!(next(), "idle");
    lab.commit(&[("problems/stuck/problem.md", "Stuck, but narrower")]);
    assert_eq!(next(), "generate");
}

#[test]
fn a_block_set_by_hand_outlasts_a_late_init_and_ends_with_a_new_rubric() {
    let model = Model::start();
    let lab = by_hand(&model);
    let next = |slug| lab.run(&["next", "--problem", slug, "--json"]).json()["phase"].clone();
    lab.wake();
    lab.run(&["init"]).ok();
    lab.commit(&[("problems/lead/state.md", "status: blocked\ncurrent_milestone: 2")]);
    assert_eq!([next("stuck"), next("lead")], ["idle", "idle"]);
    lab.commit(&[("rubrics/default.md", "- Easier")]);
    assert_eq!([next("stuck"), next("lead")], ["generate", "generate"]);
}
