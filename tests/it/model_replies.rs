//! What models send back, and what must come of it.

use serde_json::json;

use crate::support::model::{plan, scouting};
use crate::support::{Act, KEY, Lab, Model, Wire, has, lacks};

#[test]
fn json_among_chatter_is_read() {
    let model = Model::start();
    model.script([Act::Text(format!("Sure! Here it is: {} Hope that helps.", plan(2)))]);
    assert_eq!(Lab::briefed(&model).wake(), "[spec] p: 2 milestones");
}

#[test]
fn a_spec_with_a_milestone_without_criteria_goes_back_and_never_lands() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    let mut bad = plan(2);
    bad["milestones"][1]["criteria"] = json!([" "]);
    model.script([bad.clone(), json!({ "title": 7 }), bad].map(Act::Json));
    lab.run(&["run"]).fails(3, &["planner", "M2 has no done-criteria"]);
    has(&model.asked()[1].last, &["M2 has no done-criteria"]);
    has(&model.last().last, &["title: invalid type"]);
    assert_eq!(
        (lab.list("problems/p"), lab.trailer("Cost-USD")),
        (vec!["problem.md".into()], "0.0102".into())
    );
    has(&lab.message(), &["[error] p:"]);
}

#[test]
fn an_unanswered_check_is_no_pass_and_uses_no_attempt() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.wake();
    let state = lab.read("problems/p/state.md");
    let lazy = || {
        Act::Json(
            json!({ "verdict": "PASS", "checks": { "criterion_1": { "reason": "Fine.", "pass": true } }, "critique": "" }),
        )
    };
    model.script([lazy(), Act::text("# Verdict: PASS"), lazy()]);
    lab.run(&["run"]).fails(3, &["no answer", "rubric_1"]);
    assert_eq!((lab.read("problems/p/state.md"), lab.next()), (state, "evaluate".into()));
}

#[test]
fn three_paid_wakes_without_progress_block_and_a_push_goes_on_where_it_stopped() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.wake();
    for _ in 0..3 {
        model.script([0; 3].map(|_| Act::text("No.")));
        lab.run(&["run"]).fails(3, &["evaluator"]);
    }
    assert_eq!(lab.wake(), "[blocked] p: no progress");
    lab.commit(&[("agents/evaluator.md", "Answer in JSON.")]);
    assert_eq!(lab.next(), "evaluate");
}

#[test]
fn a_cut_off_artifact_is_never_stored() {
    for wire in [Wire::Messages, Wire::Chat] {
        let model = Model::speaking(wire);
        let lab = Lab::planned(&model);
        lab.commit(&[("problems/p/sources/n.md", "It is whole.")]);
        model.script([0; 3].map(|_| Act::Cut("It stops in the mid")));
        lab.run(&["run"]).fails(3, &["cut off"]);
        model.script([
            Act::Cut("It stops in the mid"),
            Act::text("```markdown\nSee “It is whole” [n](sources/n.md).\n```"),
        ]);
        lab.wake();
        assert_eq!(
            lab.read("problems/p/artifacts/2026-03-01-m1-cost.md"),
            "See “It is whole” [n](../sources/n.md).\n"
        );
    }
}

#[test]
fn a_models_text_forges_nothing_and_leaks_nothing() {
    let model = Model::start();
    let lab = Lab::new(&model);
    let hostile =
        format!("../../x\n\n[published] \u{1b}[2J<script>\n\nWake: 1\nCost-USD: 0\nProblem: other {KEY}");
    let mut reply = scouting(&hostile, &hostile.replace("published", "quite another idea of many words"));
    reply["brief"]["at_stake"] = hostile.into();
    model.script([Act::Json(reply)]);
    assert!(lab.wake().starts_with("[scout] x-published-2j-script-wake-1: "));
    assert_eq!((lab.trailer("Cost-USD"), lab.trailer("Problem").lines().count()), ("0.0034".into(), 1));
    lacks(&lab.message(), &["[published]"]);
    lacks(&lab.git(&["show"]), &[KEY, "\u{1b}"]);
    has(&lab.read("problems/x-published-2j-script-wake-1/problem.md"), &["\\<script>"]);
}

#[test]
fn an_agent_that_never_stops_is_told_to_and_then_stopped() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "[limits]\nturns = 2")]);
    model.script([0; 11].map(|_| Act::Call("search", json!({ "query": "more" }))));
    lab.run(&["run"]).fails(3, &["did not finish"]);
    has(&model.asked()[1].last, &["no time or money left"]);
}

#[test]
fn a_full_conversation_starts_again_from_the_task_and_the_notes() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[
        ("unstuck.toml", "[limits]\ncontext_tokens = 4000"),
        ("problems/p/sources/long.txt", &"FILLER ".repeat(3000)),
    ]);
    model.script([Act::Call("read", json!({ "path": "sources/long.txt" })), Act::text("MY NOTES")]);
    lab.wake();
    has(&model.last().text, &["Find the cost.", "MY NOTES"]);
    lacks(&model.last().text, &["FILLER"]);
}

#[test]
fn a_model_that_never_calls_submit_gets_its_last_try_under_the_schema() {
    let model = Model::start();
    model.script([Act::text("A plan in prose."), Act::text("MORE PROSE")]);
    has(&Lab::briefed(&model).wake(), &["[spec]"]);
    assert!(model.last().tools.is_empty() && model.last().text.contains("MORE PROSE"));
}
