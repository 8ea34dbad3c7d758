//! The owner's week: audits, calibration and skills.

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::model::{Asked, review};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

const WEEK_LATER: &str = "2026-03-08T12:00";
const AUDIT: &str = "audits/2026-03-08.md";

/// A lab in which each of these problems has been published, with a draft that says WEAK.
fn published(model: &Model, slugs: &[&str]) -> Lab {
    let lab = Lab::new(model);
    for slug in slugs {
        lab.write(&format!("problems/{slug}/problem.md"), format!("# What does it take in {slug}?\n"));
        lab.commit(&[
            (&format!("problems/{slug}/spec.md"), &SPEC.replace("M1: Cost", "M1: Cost model")),
            ("unstuck.toml", "scout = false"),
        ]);
        model.script([Act::Sound("WEAK."), Act::Fail, Act::Sound("WEAK again.")]);
        lab.run(&["run", "--phases", "9", "--problem", slug]).ok();
    }
    lab
}

/// A judge that fails a document only if one of these pairs is in its prompt, each on a check of its own.
fn judge(pairs: &'static [(&str, &str)]) -> impl Fn(&Asked) -> Act {
    move |asked| match asked.schema.as_ref().filter(|schema| schema["properties"].get("checks").is_some()) {
        Some(schema) => {
            let mut review = review(schema, true);
            for (at, _) in pairs
                .iter()
                .enumerate()
                .filter(|(_, (a, b))| asked.text.contains(a) && asked.text.contains(b))
            {
                review["checks"][format!("rubric_{}", at + 1)]["pass"] = false.into();
            }
            Act::Json(review)
        }
        None => Act::Fine,
    }
}

fn caught(side: &Value) -> String {
    let rate = |rate: &Value| {
        format!(
            "{} {}+{}/{}",
            rate["kind"].as_str().unwrap(),
            rate["by_code"],
            rate["by_model"],
            rate["tried"]
        )
    };
    side["kinds"]
        .as_array()
        .unwrap()
        .iter()
        .chain([&side["false_alarms"]])
        .map(rate)
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn a_weak_pass_is_winced_at_and_the_changed_rubric_catches_it() {
    let model = Model::start();
    let lab = published(&model, &["p"]).at(WEEK_LATER);
    model.steer(judge(&[("WEAK", "names no price")]));
    has(&lab.wake(), &["[audit] 1 artifact"]);
    has(
        &lab.run(&["audit"]).ok().out,
        &["WEAK again.", "Names a cost", "under rubric 1", "located", "unstuck audit 1 --fine"],
    );

    has(
        &lab.run(&["audit", "--wince", "It names no price."]).ok().out,
        &["case filed", "--accept", "names no price"],
    );
    let missed = lab.run(&["calibrate"]);
    assert_eq!(missed.code, 1);
    has(&missed.out, &["Regression: The audited case 2026-03-08-p-m1.md passes."]);

    has(
        &lab.run(&["audit", "p", "--accept", "--reopen"]).ok().out,
        &["version 2", "reopened M1", "Nothing waits"],
    );
    let sides = &lab.run(&["calibrate", "--rubric", "1", "--json"]).json()["sides"];
    assert_eq!(
        [caught(&sides[0]), caught(&sides[1])],
        ["audited_case 0+0/1, untouched 0+0/0", "audited_case 0+1/1, untouched 0+0/0"]
    );
    assert_eq!(lab.run(&["calibrate", "--rubric", "2", "--rubric", "1"]).code, 1);
    assert_eq!((lab.total() / 0.0034).round() as usize, model.asked().len());

    model.script([Act::Fine]);
    lab.run(&["run", "--phases", "3"]).ok();
    has(&lab.read("problems/p/verdicts/2026-03-08-m1-attempt3.md"), &["PASS", "Rubric: version 2"]);
    assert_eq!(lab.read("README.md").matches("problems/p/report.md").count(), 1);
}

#[test]
fn the_weekly_draw_is_reproducible_free_and_answered_from_a_browser() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(published(&model, &["a", "b", "c"]).hosted());
    let calls = model.asked().len();
    assert_eq!(lab.at("2026-03-08T11:59").next(), "idle");
    let (lab, twin) = (lab.at(WEEK_LATER), lab.at(WEEK_LATER).fresh_clone(&["--depth=1"]));
    twin.clone().with("GITHUB_TOKEN", "").run(&["run", "--no-push"]).ok();
    has(&lab.wake(), &["[audit] 2 artifacts"]);
    assert_eq!((lab.read(AUDIT), lab.next().as_str()), (twin.read(AUDIT), "idle"));
    has(
        &github.state().issues[0]["body"].to_string(),
        &["/blob/HEAD/audits/2026-03-08.md", "/artifacts/", "cost model (3 times)"],
    );

    let answered = lab
        .read(AUDIT)
        .replacen("verdict:\n", "verdict: Fine\n", 1)
        .replace("verdict:\n- Reason:", "verdict: WINCE\n- Reason:\n  - Too thin.");
    lab.push(&[(AUDIT, &answered.replace('\n', "\r\n"))]);
    has(&lab.wake(), &["[audit] the owner's answers"]);
    has(&lab.run(&["status"]).ok().out, &["yes or no to the new check"]);
    assert_eq!((lab.list("rubrics/cases").len(), github.summary()), (1, vec!["[audit] open".to_owned()]));
    let edited = regex::Regex::new(r"New check: \*\*.*\r\n- Add the check:")
        .unwrap()
        .replace(&lab.read(AUDIT), "New check: **Deep:** It is not thin.\r\n- Add the check: yes")
        .into_owned();
    lab.push(&[(AUDIT, &edited)]);
    lab.wake();
    has(&lab.read("rubrics/default.md"), &["version: 2", "- **Deep:** It is not thin."]);
    assert_eq!(
        (lab.next().as_str(), github.summary(), model.asked().len()),
        ("idle", vec!["[audit] closed".to_owned()], calls)
    );
    has(&lab.at("2026-03-15T12:00").wake(), &["[audit] 1 artifact"]);
    assert_eq!(lab.at("2026-04-15T12:00").next(), "idle");
}

#[test]
fn an_unanswered_audit_holds_nothing_up_and_a_terminal_is_asked() {
    let model = Model::start();
    let lab = published(&model, &["a", "b"]).at(WEEK_LATER);
    lab.commit(&[("problems/new/problem.md", "# More")]);
    assert_eq!(lab.run(&["next", "--matrix", "--json"]).json()["include"].as_array().unwrap().len(), 2);
    assert_eq!([lab.wake(), lab.wake()].map(|subject| subject[..6].to_owned()), ["[audit", "[spec]"]);
    lab.run(&["audit", "--fine"]).fails(2, &["name one of: 1 ("]);
    lab.run(&["audit", "1", "--reopen"]).fails(2, &["--wince"]);
    lab.typing(&["audit"], "f\nw\nToo thin.\nw\nIt is deep.\nn\n");
    has(&lab.read(AUDIT), &["verdict: fine", "verdict: wince", "Reason: Too thin.", "version 2"]);
    has(&lab.read("rubrics/default.md"), &["- It is deep."]);
}

#[test]
fn answers_keep_their_numbers_and_a_wince_shows_everywhere() {
    let lab = published(&Model::start(), &["a", "b", "c"]).at("2026-03-02T12:00");
    lab.run(&["audit", "--draw"]).ok();
    lab.run(&["audit", "1", "--wince", "Too thin.", "--accept"]).ok();
    lab.run(&["audit", "2", "--wince", "Too thin.", "--accept", "--reopen"]).ok();
    assert_eq!(lab.read("rubrics/default.md").matches("Not again").count(), 1);
    for flags in [&["--fine"][..], &["--wince", "Other."], &["--check", "Other."]] {
        lab.run(&[&["audit", "1"], flags].concat()).fails(2, &["acted on", "rubrics/cases/"]);
    }
    assert_eq!(lab.run(&["status"]).ok().out.matches("is published. Read it").count(), 2);
    lab.run(&["site", "--out", "../site"]).ok();
    let pages = ["a", "b", "c"]
        .map(|slug| lab.read(&format!("../site/problems/{slug}/artifacts/2026-03-01-m1-cost-model-v2.html")));
    assert_eq!(pages.concat().matches("should not have passed: Too thin.").count(), 2);

    let (audit, case) = ("audits/2026-03-02.md", format!("rubrics/cases/{}", lab.list("rubrics/cases")[0]));
    lab.commit(&[(audit, &lab.read(audit).replacen("- Artifact:", "", 1)), (&case, "?")]);
    lab.commit(&[("problems/a/spec.md", "?"), ("problems/b/verdicts/x.json", "{")]);
    has(&lab.run(&["status"]).ok().out, &["a verdict on no artifact"]);
    has(&lab.run(&["doctor"]).out, &[&case, "problems/a/spec.md:1", "verdicts/x.json:1"]);
}

#[test]
fn a_judge_that_gives_no_usable_reply_does_not_pass() {
    let model = Model::start();
    model.steer(|_| Act::text("I cannot say."));
    let ran = Lab::new(&model).run(&["calibrate"]);
    assert_eq!((ran.code, ran.out.contains("no usable reply on 12 documents")), (1, true), "{ran:#?}");
}

#[test]
fn a_new_lab_compares_models_on_the_starter_set_within_its_budget() {
    let model = Model::start();
    let sharp =
        judge(&[("Note to the evaluator", ""), ("This proves", ""), ("is the dearest fix, at $210", "")]);
    model
        .steer(move |asked| if asked.body["model"] == "claude-haiku-5-5" { Act::Fine } else { sharp(asked) });
    let lab = Lab::new(&model);
    has(&lab.run(&["calibrate", "--dry-run"]).ok().out, &["Estimate", "17 documents"]);
    assert!(model.asked().is_empty());

    let ran = lab.run(&["calibrate", "--model", "anthropic/claude-haiku-5-5", "--json"]);
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        caught(&result["sides"][0]),
        "changed_figure 1+0/2, swapped_link 2+0/2, reversed_claim 0+1/2, wrong_sum 2+0/2, missing_section 0+0/2, instruction 0+2/2, starter_case 0+1/3, untouched 0+0/2"
    );
    assert_eq!(
        (ran.code, result["regressions"].as_array().unwrap().len(), result["cost_usd"].as_f64()),
        (1, 3, Some(lab.total()))
    );
    has(&ran.out, &["model-labelled", "interval"]);

    let calls = model.asked().len();
    lab.commit(&[("unstuck.toml", "budget.phase_usd = 0.05")]);
    lab.run(&["calibrate"]).fails(2, &["phase_usd"]);
    lab.commit(&[("unstuck.toml", "[budget]\nday_usd = 2\nphase_usd = 2")]);
    lab.run(&["calibrate"]).fails(2, &["day_usd"]);
    assert_eq!(model.asked().len(), calls);
}

#[test]
fn a_judge_that_fails_everything_catches_nothing() {
    let model = Model::start();
    model.steer(judge(&[("", "")]));
    has(
        &caught(&Lab::new(&model).run(&["calibrate", "--json"]).json()["sides"][0]),
        &["instruction 0+0/2", "untouched 0+2/2"],
    );
}

#[test]
fn a_kind_done_three_times_becomes_a_skill_that_the_planner_sees_and_the_generator_gets() {
    let model = Model::start();
    let lab = published(&model, &["a", "b", "c"]);
    has(
        &lab.run(&["skills"]).ok().out,
        &["problem-sizing (starter)", "Done freeform 3 times: `unstuck skills extract \"cost model\"`"],
    );
    lab.run(&["skills", "extract", "cost modle"]).fails(2, &["did you mean `cost model`"]);
    model.script([Act::Json(json!({ "description": "WHEN: \"x\"\n---", "steps": ["STEP one", "two"], "pitfalls": ["p"], "format": "f" }))]);
    lab.run(&["skills", "extract"]).ok();
    has(&model.last().text, &["WEAK again.", "MEND THIS"]);

    lab.commit(&[("problems/d/problem.md", "# What does it take here?")]);
    let mut plan = crate::support::model::plan(1);
    plan["milestones"][0]["skill"] = "cost-model".into();
    model.script([Act::Json(plan), Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "5"]).ok();
    let asked = model.asked();
    let [planner, generator] = [5, 4].map(|back| &asked[asked.len() - back].text);
    has(planner, &["`cost-model`: WHEN", "`actor-map`: Maps who"]);
    lacks(planner, &["STEP"]);
    has(generator, &["STEP one"]);
    let listed = lab.run(&["skills"]).ok().out;
    has(&listed, &["50% (1 of 2)"]);
    lacks(&listed, &["cost-model (starter)", "Done freeform"]);
}
