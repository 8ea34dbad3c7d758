//! The gates, the limits of an autonomous hunt, and stopping one.

use serde_json::json;

use crate::support::crew::{BRIEF, Hunt, keys, role};
use crate::support::github::GitHub;
use crate::support::{Act, has, lacks};

/// A hunt whose deduper knows the planted paraphrase, after two rounds.
fn proven(brief: &str) -> Hunt {
    let hunt = Hunt::new(brief, |asked| {
        let is_planted = role(asked) == "same_as" && asked.text.contains("Hire more hands");
        is_planted.then(|| Act::Json(json!({ "same_as": { keys(asked).pop().unwrap(): "I0004" } })))
    });
    hunt.lab.run(&["hunt", "round", "h", "--rounds", "2"]).ok();
    hunt
}

fn passes(hunt: &Hunt, slug: &str) -> Vec<bool> {
    let gates = hunt.lab.run(&["hunt", "gates", slug, "--json"]).json();
    gates["gates"].as_array().unwrap().iter().map(|gate| gate["pass"] == true).collect()
}

#[test]
fn auto_is_refused_until_the_gates_pass_and_critics_that_echo_each_other_collapse() {
    let blind = Hunt::new("", |_| None);
    blind.lab.run(&["hunt", "round", "h", "--rounds", "2"]).ok();
    blind.lab.run(&["hunt", "auto", "h", "--accept-cost"]).fails(2, &["do not pass: dedup"]);
    lacks(&blind.read("LEDGER.md"), &["Hire more hands"]);

    let hunt = proven("");
    assert_eq!(passes(&hunt, "h"), [false, true, true, true]);
    hunt.lab.run(&["hunt", "auto", "h"]).fails(2, &["cost"]);
    has(
        &hunt.lab.run(&["hunt", "auto", "h", "--accept-cost"]).ok().out,
        &["nothing is known to wake it", "--every 1h", "message may"],
    );
    has(&hunt.lab.wake(), &["[round] h: round 3"]);
    hunt.round();
    let [asked, _] = &hunt.asked("reports")[..] else { panic!("not one critic") };
    has(&asked.text, &["sceptic", "pre-mortem", "contradiction by data"]);
}

#[test]
fn gates_carry_over_to_a_hunt_with_the_same_models_and_agents() {
    let hunt = proven("");
    hunt.lab.run(&["hunt", "gates", "h", "--accept-cost"]).ok();
    hunt.lab.commit(&[("problems/g/problem.md", BRIEF)]);
    assert_eq!(passes(&hunt, "g"), [true; 4]);
    hunt.lab
        .clone()
        .with("UNSTUCK_MODEL", "anthropic/claude-opus-5-6")
        .run(&["hunt", "auto", "g"])
        .fails(2, &["on demand"]);
    has(&hunt.lab.run(&["hunt", "auto", "g"]).ok().out, &["carry over from h"]);
    has(&hunt.lab.wake(), &["[round] g: round 1"]);
    hunt.lab.commit(&[("agents/critic.md", "Be kind.")]);
    assert_eq!(passes(&hunt, "h"), [false; 4]);
}

#[test]
fn it_pauses_at_each_limit_finalising_nothing_and_any_word_resumes_it() {
    let (hunt, github) = (proven("rounds a day: 3\nrounds in all: 5"), GitHub::start());
    hunt.lab.run(&["hunt", "auto", "h", "--accept-cost"]).ok();
    let lab = github.serve(hunt.lab.clone());
    let wakes = |time: &str| {
        let ran = lab.at(time).run(&["run", "--phases", "9", "--json"]).json();
        let tags: Vec<&str> =
            ran["wakes"].as_array().unwrap().iter().filter_map(|wake| wake["tag"].as_str()).collect();
        format!("{} {}", tags.join(" "), lab.trailer("Cause"))
    };
    assert_eq!(wakes("13:00"), "round paused daily_limit");
    assert_eq!(wakes("2026-03-02T00:10"), "round round paused total_limit");
    assert_eq!(wakes("2026-03-03T00:10"), " total_limit");
    lab.run(&["say", "h", "go on"]).ok();
    has(&lab.at("2026-03-03T01:00").wake(), &["round 6"]);
    assert_eq!(wakes("2026-03-04T01:00"), "paused silence");
    assert_eq!(github.summary(), ["[paused] closed", "[paused] closed", "[paused] open"]);
    assert!(!lab.dir.join("problems/h/report.md").exists());
    lab.run(&["resume", "h"]).ok();
    assert_eq!(wakes("2026-03-04T02:00"), "round round round paused daily_limit");
}

#[test]
fn stop_in_any_form_ends_it_with_one_report_over_the_whole_ledger() {
    for word in [&["stop", "h"][..], &["say", "h", "Stop."], &["say", "h", "стоп"]] {
        let hunt = Hunt::new("hypotheses only: yes", |_| None);
        hunt.lab.run(&["hunt", "round", "h", "--rounds", "2"]).ok();
        let calls = hunt.model.asked().len();
        has(&hunt.lab.run(word).ok().out, &["final report"]);
        has(&hunt.lab.wake(), &["[stopped] h"]);
        has(
            &hunt.read("report.md"),
            &["after 2 rounds: 8 refuted", "I0001", "I0008", "Hypotheses only", "Assumed"],
        );
        has(&hunt.lab.run(&["hunt", "round", "h"]).ok().out, &["idle: h is stopped"]);
        assert_eq!(hunt.model.asked().len(), calls);
        has(&hunt.lab.run(&["hunt", "resume", "h"]).ok().out, &["round 3"]);
    }
}
