//! Evidence in the loop, with a model that approves of everything unless the script says otherwise.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::http::{Response, Server};
use crate::support::model::{REPORT, scouting};
use crate::support::pages::{analysis, pdf, saying};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

const NOTES: &str = "A pump costs $700. The town has 14 wells.";
pub const SOUND: &str = "A pump costs $700 ([notes](../sources/notes.md)).";
pub const WRONG: &str = "A pump costs $900 ([notes](../sources/notes.md)).";
const VERDICT: &str = "problems/p/verdicts/2026-03-01-m1-attempt0";

pub fn sourced(model: &Model) -> Lab {
    let lab = Lab::planned(model);
    lab.commit(&[("problems/p/sources/notes.md", NOTES)]);
    lab
}

pub fn awaiting(lab: &Lab, milestone: usize, draft: &str) {
    let state = format!("status: awaiting_review\ncurrent_milestone: {milestone}");
    lab.commit(&[
        (&format!("problems/p/artifacts/2026-03-01-m{milestone}-cost.md"), draft),
        ("problems/p/state.md", &state),
    ]);
}

pub fn receipt(lab: &Lab) -> Value {
    serde_json::from_str(&lab.read(&format!("{VERDICT}.json"))).unwrap()
}

#[test]
fn no_fault_reaches_pass_whatever_the_model_says() {
    let site = Server::start(|request| Response::status(if request.path == "/closed" { 403 } else { 404 }));
    let cases = [
        (WRONG.to_owned(), "$900 is not in"),
        (format!("{SOUND} It is cheap to run ({}).", site.url("/made-up")), "dead"),
        (
            format!("A pump costs $700 ([notes](../sources/notes.md), [more]({})).", site.url("/made-up")),
            "dead",
        ),
        (format!("{SOUND}\n\n## Sources\n\n- {}", site.url("/made-up")), "dead"),
        (format!("{SOUND} So 14 × $700 = $9,900."), "it comes to 9,800"),
        (format!("{SOUND} They say “a pump costs nothing” ([notes](../sources/notes.md))."), "is not in"),
        ("Pumps are cheap.\n\n[Notes](../sources/notes.md)".to_owned(), "cites nothing"),
        ("Find the cost of $900 ([me](2026-03-01-m1-cost.md)).".to_owned(), "only the sources"),
        (format!("{SOUND} A well costs $5,500."), "1 of 2 claims are uncited"),
        (format!("{SOUND} A well costs $5,500 ({}).", site.url("/closed")), "1 of 2 claims are unreadable"),
        (format!("{SOUND} We assume 30% fail and 40% leak."), "2 of 3 figures are estimates"),
    ];
    let model = Model::start();
    let lab = sourced(&model);
    for (draft, words) in cases {
        awaiting(&lab, 1, &draft);
        has(&lab.wake(), &["[fail]"]);
        let verdict = lab.read(&format!(
            "problems/p/verdicts/{}",
            lab.git(&["show", "--name-only", "--format=", "--", "*.md", ":!*state.md"])
                .rsplit('/')
                .next()
                .unwrap()
        ));
        has(verdict.split("## Critique").nth(1).unwrap(), &[words]);
    }
}

#[test]
fn an_unsupported_claim_fails_and_the_rubric_sets_the_caps() {
    let model = Model::start();
    let lab = sourced(&model);
    awaiting(&lab, 1, SOUND);
    model.script([Act::Deny]);
    has(&lab.wake(), &["[fail]"]);
    assert_eq!(
        (&receipt(&lab)["claims"][0]["status"], &receipt(&lab)["ok"]),
        (&json!("unsupported"), &json!(false))
    );
    lab.commit(&[("rubrics/default.md", "---\nmax_uncited: 50%\n---\n- Good")]);
    awaiting(&lab, 1, &format!("{SOUND} A well costs $5,500."));
    has(&lab.wake(), &["[pass]"]);
}

#[test]
fn a_sound_analysis_passes_and_the_report_ends_with_what_was_checked() {
    let (model, (_site, text)) = (Model::start(), analysis());
    let lab = Lab::planned(&model);
    awaiting(&lab, 1, &text);
    has(&lab.wake(), &["[pass]"]);
    assert!(model.asked().iter().all(|asked| asked.text.len() < 25_000));
    model.script([Act::text(
        "# T\n## Finding\nIt costs about $16M.\n## Evidence\nx\n## Limits\nx\n## Next steps\nx",
    )]);
    lab.wake();
    let report = lab.read("problems/p/report.md");
    has(
        report.split("## References").nth(1).unwrap(),
        &["Working paper: ", "Claims checked against their sources"],
    );
    lab.run(&["verify", "problems/p/report.md", "--no-model"]).ok();
}

#[test]
fn the_generator_mends_its_draft_a_bounded_number_of_times() {
    let model = Model::start();
    let lab = sourced(&model);
    model.script([WRONG, SOUND].map(Act::text));
    lab.wake();
    has(&model.asked()[1].last, &["Line 1", "$900 is not in", "A pump costs $700", "To mend it"]);
    has(&lab.read("problems/p/artifacts/2026-03-01-m1-cost.md"), &["$700"]);

    let lab = sourced(&model);
    model.script([WRONG; 3].map(Act::text));
    lab.wake();
    has(&lab.message(), &["[draft]", "sent back and corrected 2 times", "still has 1 fault"]);

    let lab = sourced(&model);
    model.script([Act::text(WRONG), Act::error(401, "revoked")]);
    has(&lab.wake(), &["[draft]"]);
}

#[test]
fn our_own_network_being_down_is_an_error_and_costs_nothing() {
    let model = Model::start();
    let lab = sourced(&model);
    awaiting(&lab, 1, &format!("{SOUND} A well costs $5,500 ({}/page).", Server::closed()));
    lab.run(&["run"]).fails(3, &["network"]);
    assert_eq!((lab.next(), model.asked().len()), ("evaluate".into(), 0));
}

#[test]
fn a_figure_is_inherited_from_a_passed_artifact_and_never_from_a_failed_draft() {
    let model = Model::start();
    let lab = sourced(&model);
    lab.commit(&[("problems/p/spec.md", &format!("{SPEC}### M2: Cost\n- Criteria: x"))]);
    awaiting(&lab, 1, "A pump costs $900 and the town has 14 wells ([notes](../sources/notes.md)).");
    has(&lab.wake(), &["[fail]"]);
    awaiting(&lab, 1, SOUND);
    has(&lab.wake(), &["[pass]"]);
    awaiting(&lab, 2, "A pump costs $900.");
    has(&lab.wake(), &["[fail]"]);
    awaiting(&lab, 2, "A pump costs $700.");
    has(&lab.wake(), &["[pass]"]);
}

#[test]
fn the_owner_can_overrule_one_finding_or_the_whole_verdict() {
    let model = Model::start();
    let lab = sourced(&model);
    lab.run(&["accept", "p", "--reason", "x"]).fails(2, &["no failed verdict"]);
    let draft = format!("{WRONG} The town has 15 wells ([notes](../sources/notes.md)).");
    awaiting(&lab, 1, &draft);
    lab.wake();
    lab.run(&["accept", "p", "--claim", "7", "--reason", "x"]).fails(2, &["claim 7", "1, 2"]);
    has(
        &lab.run(&["accept", "p", "--claim", "1", "--reason", "I phoned them"]).ok().out,
        &["Still stands", "claim 2"],
    );
    assert_eq!(
        [&receipt(&lab)["claims"][0]["status"], &receipt(&lab)["claims"][0]["reason"]],
        ["accepted", "I phoned them"]
    );
    assert_eq!(lab.next(), "generate");

    awaiting(&lab, 1, &draft.replace("15", "14"));
    has(&lab.wake(), &["[pass]"]);

    let lab = sourced(&model);
    awaiting(&lab, 1, &draft);
    lab.wake();
    lab.run(&["accept", "p", "--reason", "The notes are old"]).ok();
    has(&lab.read(&format!("{VERDICT}.md")), &["# Verdict: PASS", "The notes are old"]);
    assert_eq!((lab.next(), lab.trailer("Wake")), ("publish".into(), String::new()));
}

#[test]
fn publishing_adds_no_figure_or_link() {
    let model = Model::start();
    let lab = sourced(&model);
    awaiting(&lab, 1, SOUND);
    lab.wake();
    let report = |finding: &str| {
        Act::Text(
            REPORT.replace("It costs little.\n", finding).replace("../problem.md", "../sources/notes.md"),
        )
    };
    model.script([
        report("It costs $950.\n"),
        report("See http://127.0.0.1:9/new.\n"),
        report("It saves 40%.\n"),
    ]);
    has(&lab.run(&["run"]).ok().out, &["[blocked]", "40%"]);
    lab.run(&["unblock", "p"]).ok();
    let posts = |post: &str| Act::Json(json!({ "posts": [post] }));
    model.script([
        report("It costs $700.\n"),
        Act::Fine,
        Act::Fine,
        posts("Only $70!"),
        posts("Only $700!<br>"),
    ]);
    lab.wake();
    assert_eq!(lab.read("problems/p/tweet.md"), "Only $700!\n");
}

#[test]
fn the_scouts_brief_is_checked() {
    let site = Server::start(|request| {
        if request.path == "/page" {
            Response::html("Lead harms 800 million children.")
        } else {
            Response::status(404)
        }
    });
    let model = Model::start();
    let lab = Lab::new(&model);
    let pitch = |at_stake: &str, path: &str| {
        let mut reply = scouting("Why is lead still used?", "Eels");
        (reply["brief"]["at_stake"], reply["brief"]["sources"]) = (at_stake.into(), json!([site.url(path)]));
        Act::Json(reply)
    };
    model.script([
        pitch("Lead harms 900 million children.", "/page"),
        pitch("Lead harms many.", "/made-up"),
        pitch("Lead harms 800 million children.", "/page"),
    ]);
    lab.wake();
    has(&model.asked()[1].last, &["900 million is not in"]);
    has(&model.last().last, &["dead"]);
    has(&lab.read("problems/lead-still-used/problem.md"), &["800 million"]);
}

#[test]
fn verify_tells_later_which_sources_have_changed() {
    let page = Arc::new(Mutex::new("The town has 14 wells."));
    let served = Arc::clone(&page);
    let site = Server::start(move |_| Response::html(*served.lock().unwrap()));
    let model = Model::start();
    let lab = sourced(&model);
    awaiting(&lab, 1, &format!("{SOUND} The town has 14 wells ({}).", site.url("/wells")));
    has(&lab.wake(), &["[pass]"]);
    *page.lock().unwrap() = "The town has 14 wells, all dry.";
    let out =
        lab.run(&["-C", "problems/p/artifacts", "verify", "2026-03-01-m1-cost.md", "--no-model"]).ok().out;
    has(&out, &[&format!("changed: {}", site.url("/wells"))]);
    lacks(&out, &["notes.md"]);
}

#[test]
fn a_pdf_among_the_sources_is_searched_and_a_bad_one_is_named() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.write("problems/p/sources/good.pdf", pdf(&[&saying("A pump costs 1,200 dollars.")]));
    lab.write("problems/p/sources/bad.pdf", pdf(&["/X Do"]));
    lab.commit(&[]);
    model.script([Act::Call("search", json!({ "query": "pumps" }))]);
    has(&lab.run(&["run"]).ok().err, &["bad.pdf is left out"]);
    has(&model.last().last, &["A pump costs 1,200 dollars."]);
}
