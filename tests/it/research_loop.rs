//! The loop, phase by phase.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::model::{REPORT, plan, scouting};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

#[test]
fn each_wake_runs_in_a_fresh_clone_and_lands_one_commit() {
    let model = Model::start();
    let lab = Lab::new(&model).hosted();
    let problem = "problems/lead-paint-still-sold";
    let wake = |acts: Vec<Act>, tag: &str| {
        model.script(acts);
        let before = lab.fresh_clone(&[]).commits();
        has(&lab.fresh_clone(&["--depth=1"]).wake(), &[tag]);
        assert_eq!(lab.fresh_clone(&[]).commits(), before + 1);
    };
    wake(vec![], "[scout] lead-paint-still-sold: Why is lead paint still sold?");
    wake(vec![], "[spec]");
    wake(vec![], "[draft]");
    wake(vec![Act::Fail], "[fail]");
    wake(vec![], "[draft]");
    wake(vec![Act::Fail], "[blocked]");

    let owner = lab.fresh_clone(&[]);
    owner.push(&[("notes.md", "Nothing to do with it.")]);
    assert_eq!(owner.next(), "scout");
    owner.push(&[(&format!("{problem}/spec.md"), SPEC)]);
    wake(vec![], "[draft]");
    wake(vec![], "[pass] lead-paint-still-sold: M1 Cost");
    wake(vec![], "[published]");
    wake(
        vec![Act::Json(scouting("Why do vaccines freeze in transit?", "Soil loss"))],
        "[scout] vaccines-freeze-transit",
    );

    let end = lab.fresh_clone(&[]);
    assert_eq!(
        end.list(&format!("{problem}/artifacts")),
        ["2026-03-01-m1-cost-v3.md", "2026-03-01-m1-step-1-v2.md", "2026-03-01-m1-step-1.md"]
    );
    for (attempt, word) in ["FAIL", "FAIL", "PASS"].iter().enumerate() {
        assert!(
            end.read(&format!("{problem}/verdicts/2026-03-01-m1-attempt{attempt}.md"))
                .starts_with(&format!("# Verdict: {word}\n"))
        );
    }
    has(
        &end.read("README.md"),
        &[&format!(
            "| 2026-03-01 | [Why is lead paint still sold?]({problem}/report.md) | It costs little. |"
        )],
    );
    has(
        &end.read(&format!("{problem}/report.md")),
        &["## Finding", "(problem.md)", "(artifacts/2026-03-01-m1-cost-v3.md)"],
    );
    has(&end.read("REJECTED.md"), &["**Ship noise**: Solved.", "**Soil loss**"]);
    assert_eq!(model.asked().len(), 13);
    assert_eq!(end.run(&["status", "--json"]).json()["spend"]["total_usd"], 0.0442);
}

#[test]
fn research_takes_a_question_from_nothing_to_a_report() {
    let model = Model::start();
    let lab = Lab::empty().using(&model);
    lab.write("../docs/notes.md", "It costs 7 dollars.");
    let args = ["research", "What does it cost?", "--source", "../docs"];
    let ran = lab.run(&args).ok();
    has(&ran.out, &["[spec] cost:", "[draft]", "[pass]", "[published]", "## Finding"]);
    has(&ran.err, &["generate cost [0:0", "$0.0034", "cost is published"]);
    assert_eq!(lab.read("problems/cost/sources/notes.md"), "It costs 7 dollars.");
    assert_eq!(lab.read("problems/cost/tweet.md"), "It costs little.\n\n---\n\nBut we are not sure.\n");

    let again = lab.run(&[&args[..], &["--json"]].concat()).json();
    assert_eq!((&again["status"], lab.commits(), model.asked().len()), (&json!("published"), 6, 7));
}

#[test]
fn each_agent_gets_what_its_role_needs_and_no_more() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.commit(&[
        ("agents/generator.md", "OWN PROMPT"),
        (
            ".claude/skills/costing/SKILL.md",
            "---\nname: costing\ndescription: SKILL SUMMARY\n---\nSKILL BODY",
        ),
    ]);
    let mut plan = plan(2);
    plan["milestones"][1]["skill"] = "costing".into();
    model.script([
        Act::Json(plan),
        Act::Sound("FIRST DRAFT"),
        Act::Fail,
        Act::Call("search", json!({ "query": "PRIVATE" })),
        Act::Sound("SECOND DRAFT"),
    ]);
    lab.run(&["run", "--phases", "6"]).ok();

    let [planner, first, _, retry, _, judge, second] = &model.asked()[..] else {
        panic!("{:#?}", model.asked())
    };
    has(&planner.text, &["What does it cost?", "SKILL SUMMARY", "cannot", "Web search is not available"]);
    assert_eq!(first.tools, ["search", "fetch", "read", "write", "run", "check"]);
    has(&first.system, &["OWN PROMPT"]);
    lacks(&format!("{}{}", planner.text, first.text), &["SKILL BODY"]);
    has(&retry.text, &["What does it cost?", "### M2", "FIRST DRAFT", "MEND THIS"]);
    has(&judge.text, &["SECOND DRAFT", "Names it", "Honest about limits"]);
    lacks(&judge.body.to_string(), &["FIRST DRAFT", "MEND THIS", "PRIVATE", "OWN PROMPT"]);
    has(&second.text, &["SECOND DRAFT", "SKILL BODY"]);
    lacks(&second.text, &["FIRST DRAFT", "MEND THIS"]);
}

#[test]
fn the_scout_never_proposes_what_the_lab_knows() {
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.commit(&[
        ("PREFERENCES.md", "ONLY OCEANS"),
        ("REJECTED.md", "- Ghost fishing nets: covered"),
        ("problems/old/problem.md", "# Why do reefs bleach?"),
        ("problems/old/state.md", "status: dropped"),
    ]);
    model.script(
        ["Why reefs bleach", "Ghost nets in fishing", "Reef bleaching"]
            .map(|title| Act::Json(scouting(title, "Krill"))),
    );
    assert_eq!(lab.wake(), "[scout] found nothing");
    has(&model.asked()[0].text, &["ONLY OCEANS", "Ghost fishing nets", "Why do reefs bleach?"]);
    assert_eq!((lab.list("problems"), lab.next()), (vec!["old".into()], "idle".into()));
    assert_eq!(lab.with("UNSTUCK_NOW", "2026-03-01T14:00:00Z").next(), "scout");
}

#[test]
fn a_brief_goes_ahead_of_scouting_and_an_idle_wake_does_nothing() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    assert_eq!(lab.next(), "plan");
    lab.commit(&[("unstuck.toml", "scout = false"), ("problems/p/state.md", "status: paused")]);
    let before = lab.commits();
    has(&lab.run(&["run"]).ok().out, &["idle", "scout = false"]);
    assert_eq!((lab.commits(), model.asked().len()), (before, 0));
}

#[test]
fn an_artifact_mended_by_hand_is_judged_and_is_the_one_that_counts() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "4"]).ok();
    lab.commit(&[(
        "problems/p/artifacts/2026-03-01-m1-cost.md",
        "MENDED BY HAND.\n\n“What does it cost” ([brief](../problem.md))",
    )]);
    has(&lab.wake(), &["[pass]"]);
    has(&model.last().text, &["MENDED BY HAND"]);
    lab.wake();
    has(&model.asked()[5].text, &["MENDED BY HAND"]);
}

#[test]
fn code_holds_posts_to_the_limit_and_asks_for_the_reports_sections() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "[publish]\npost_limit = 40")]);
    let long = || Act::Json(json!({ "posts": ["The first sentence fits. The second one does so too."] }));
    model.script([
        Act::Fine,
        Act::Fine,
        Act::text("Just words."),
        Act::text(REPORT),
        Act::Fine,
        long(),
        long(),
    ]);
    lab.run(&["run", "--phases", "3"]).ok();
    has(&model.asked()[3].last, &["finding, evidence, limit, next step"]);
    has(&model.asked()[6].last, &["post 1 has 52"]);
    assert_eq!(
        lab.read("problems/p/tweet.md"),
        "The first sentence fits.\n\n---\n\nThe second one does so too.\n"
    );
}

#[test]
fn a_spent_budget_pauses_once_and_the_next_day_goes_on() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "[budget]\nday_usd = 1\nphase_usd = 1")]);
    lab.wake();
    has(&lab.wake(), &["[paused]"]);
    assert_eq!((lab.next(), model.asked().len()), ("idle".into(), 1));
    has(&lab.with("UNSTUCK_NOW", "2026-03-02T00:00:00Z").wake(), &["[pass]"]);
}

#[test]
fn every_keeps_waking_through_a_fault_until_it_is_told_to_stop() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "scout = false")]);
    model.script([Act::error(401, "not yet")]);
    let mut child =
        lab.command(&["run", "--every", "1s"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let said: String = lines.take(12).take_while(|line| !line.starts_with("idle")).collect();
    assert!(Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(0));
    has(&said, &["[error]", "[draft]", "[pass]", "[published]"]);
}

#[test]
fn the_scout_is_shown_what_the_owner_dropped_winced_at_and_asked_about() {
    let model = Model::start();
    let lab = crate::watch::published(&model, "sources/audit.csv", "");
    model.script([Act::Text(crate::watch::claim("247.1", "sources/audit.csv"))]);
    lab.run(&["ask", "p", "Why Harbour?"]).ok();
    lab.run(&["audit", "--draw", "--wince", "It has no chart", "--no-check"]).ok();
    lab.run(&["add", "Are bees in decline?", "--slug", "q"]).ok();
    lab.run(&["drop", "q", "--reason", "too well known"]).ok();
    lab.commit(&[("unstuck.toml", "scout = true")]);
    let calls = model.asked().len();
    lab.run(&["run"]).ok();
    let shown = [
        "Dropped “Are bees in decline?”",
        "too well known",
        "It has no chart",
        "Why Harbour?",
        "“Where is water lost?”: Cost",
    ];
    has(&model.asked()[calls].text, &shown);
}
