//! Money: across runners, across days, and when nothing comes of it.

use serde_json::json;

use crate::leases::crowded;
use crate::support::github::GitHub;
use crate::support::{Act, Lab, Model, has};

#[test]
fn what_one_runner_has_reserved_no_other_can_spend() {
    let model = Model::start();
    let lab = crowded(&model, 2);
    lab.commit(&[("unstuck.toml", "max_active = 2\n[budget]\nday_usd = 1.5\nphase_usd = 1")]);
    let lab = lab.hosted();
    lab.fresh_clone(&[]).kill_at("claimed", 1);
    has(&lab.run(&["run"]).ok().out, &["idle", "other wakes have reserved $1.00"]);
    lab.at("13:00").run(&["run", "--phases", "9"]).ok();
    assert_eq!((lab.tags().as_str(), model.asked().len()), ("[error][paused]", 0));
}

#[test]
fn a_spent_budget_pauses_once_and_work_resumes_the_next_day() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = Lab::briefed(&model);
    lab.commit(&[("unstuck.toml", "[budget]\nday_usd = 1\nphase_usd = 1")]);
    let lab = github.serve(lab.hosted());
    lab.wake();
    let runners = [(); 4].map(|()| lab.fresh_clone(&["--depth=1"]));
    Lab::together(&runners, &["run"]);
    lab.git(&["pull", "--quiet"]);
    lab.push(&[("problems/q/problem.md", "")]);
    lab.run(&["run", "--phases", "9"]).ok();
    assert_eq!(lab.tags(), "[spec][paused][blocked]");
    has(&lab.at("2026-03-02T00:01").wake(), &["[draft]"]);
    assert_eq!(github.summary(), ["[paused] closed", "[blocked] open"]);
}

#[test]
fn a_free_model_runs_without_a_budget_and_reserves_nothing() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.commit(&[(
        "unstuck.toml",
        "budget.day_usd = 0\n[prices.'anthropic/claude-sonnet-5-6']\ninput = 0\noutput = 0",
    )]);
    let lab = lab.hosted();
    lab.fresh_clone(&[]).kill_at("claimed", 1);
    lab.at("13:00").run(&["run", "--phases", "2"]).ok();
    assert_eq!((lab.tags().as_str(), lab.total()), ("[error][spec]", 0.0));
}

#[test]
fn a_phase_that_hits_its_cap_is_paid_for_once_and_goes_on_when_the_cap_is_raised() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    let config = |cap| format!("scout = false\nbudget.phase_usd = {cap}");
    lab.commit(&[("unstuck.toml", &config(0.025))]);
    let lab = lab.hosted();
    model.steer(|_| Act::Call("read", json!({ "path": "problem.md" })));
    lab.run(&["run"]).fails(3, &["cap", "phase_usd"]);
    let (calls, spent) = (model.asked().len(), lab.total());
    lab.run(&["run", "--phases", "9"]).ok();
    assert!(calls > 1 && spent <= 0.025);
    assert_eq!((lab.tags().as_str(), model.asked().len(), lab.total()), ("[error][blocked]", calls, spent));

    model.steer(|_| Act::Fine);
    lab.commit(&[("unstuck.toml", &config(1.0))]);
    has(&lab.wake(), &["[draft]"]);
    assert_eq!(model.asked().len(), calls + 1);
}

#[test]
fn without_its_journal_such_a_phase_is_blocked_after_three_tries() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "scout = false\nbudget.phase_usd = 0.025")]);
    let lab = lab.hosted();
    model.steer(|_| Act::Call("read", json!({ "path": "problem.md" })));
    (0..5).for_each(|_| _ = lab.fresh_clone(&["--depth=1"]).run(&["run"]));
    assert_eq!(lab.tags(), "[error][error][error][blocked]");
}
