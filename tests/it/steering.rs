//! A remark during a phase, and a plan that waits for review.

use crate::support::{Act, Lab, Model, has, lacks};

const REMARK: &str = "Count only the old pumps";

fn say_meanwhile(lab: &Lab, pushes: bool) -> Act {
    let lab = lab.clone();
    Act::Meanwhile(Box::new(move || {
        lab.run(&["say", "p", REMARK]).ok();
        if pushes {
            lab.git(&["push", "--quiet"]);
        }
    }))
}

#[test]
fn a_remark_reaches_the_running_writer_from_this_checkout_or_another_and_the_work_lands() {
    for is_remote in [false, true] {
        let model = Model::start();
        let owner = Lab::planned(&model).hosted();
        let runner = if is_remote { owner.fresh_clone(&["--depth=1"]) } else { owner.clone() };
        model.script([say_meanwhile(&owner, is_remote), Act::Sound("OLD PUMPS ONLY.")]);
        has(&runner.run(&["run"]).ok().out, &["[draft]"]);
        let [first, second] = &model.asked()[..] else { panic!("{:#?}", model.asked()) };
        lacks(&first.text, &[REMARK]);
        has(&second.last, &[REMARK, "whole reply again"]);
        has(&second.text, &["DRAFT I."]);
        has(&runner.read("problems/p/artifacts/2026-03-01-m1-cost.md"), &["OLD PUMPS ONLY."]);
        has(&runner.read("problems/p/problem.md"), &[REMARK]);
        has(&runner.run(&["trail", "p"]).ok().out, &["remark", REMARK]);
        assert_eq!(runner.tags(), "[draft]");
    }
}

#[test]
fn a_remark_that_comes_after_the_report_was_accepted_still_reaches_its_publisher() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.run(&["run", "--phases", "2"]).ok();
    model.script([Act::Fine, Act::Fine, say_meanwhile(&lab, false)]);
    has(&lab.run(&["run"]).ok().out, &["[published]"]);
    let last_report =
        model.asked().into_iter().rfind(|asked| asked.text.contains("Write the report")).unwrap();
    has(&last_report.text, &[REMARK, "the report to revise"]);
}

#[test]
fn a_plan_waits_for_review_only_if_that_was_asked_for() {
    let model = Model::start();
    let lab = Lab::new(&model);
    let research = ["research", "What does it cost?", "--slug", "p"];
    let ran = lab.run(&[&research[..], &["--review-plan"]].concat()).ok();
    has(&ran.out, &["[spec]", "problems/p/spec.md", "unstuck resume p"]);
    has(&lab.run(&["status"]).ok().out, &["p has a plan for you to review"]);
    lab.run(&["run", "--problem", "p"]).ok();
    assert_eq!(model.asked().len(), 1);
    lab.run(&["resume", "p"]).ok();
    has(&lab.run(&research).ok().out, &["[draft]", "[published]"]);

    lab.write("../brief.md", "---\nreview_plan: perhaps\n---\n# Why?");
    lab.run(&["add", "../brief.md"]).fails(2, &["brief.md", "`perhaps` cannot be `review_plan`"]);
}
