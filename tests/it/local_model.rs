//! The path for small models: the in-process runtime on random weights, and the engine's help on a script.

#[path = "../../src/model/local/runtime/tiny.rs"]
mod tiny;

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Act, Lab, Model, has};

const NOTES: &str =
    "# Notes\n\nA new pump costs 700 dollars. The old pump costs more to run than to replace.";

#[test]
fn even_random_weights_give_a_spec_that_parses() {
    let lab = Lab::briefed(&Model::start());
    let folder = lab.dir.join("../tiny");
    std::fs::create_dir(&folder).unwrap();
    tiny::write(&folder);
    let lab = lab.with("UNSTUCK_MODEL", &format!("local/{}", folder.display()));
    lab.commit(&[("agents/planner.md", "Plan."), ("unstuck.toml", "budget.day_usd = 0")]);
    has(&lab.run(&["run"]).ok().err, &["small model", "ANTHROPIC_API_KEY"]);
    assert_eq!((lab.trailer("Cost-USD"), lab.next()), ("0.0000".into(), "generate".into()));
    assert_eq!(lab.wake().split(' ').next(), Some("[blocked]"), "it has no sources");
}

#[test]
fn a_small_model_gets_passages_and_no_tools_and_the_report_says_who_wrote_it() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[
        ("unstuck.toml", "models.small = \"anthropic/claude-sonnet-5-6\""),
        ("problems/p/sources/notes.md", NOTES),
    ]);
    let draft = |answer: &str| {
        Act::Json(
            json!({ "quotes": ["A new pump costs 700 dollars."], "answer": answer, "limits": "One source." }),
        )
    };
    let summary = Act::Json(json!({ "finding": "It costs 700 dollars.", "next_steps": ["Buy it."] }));
    model.script([
        Act::Fine,
        draft("It costs 900 dollars."),
        draft("It costs 700 dollars."),
        Act::Fine,
        Act::Fine,
        summary,
    ]);
    has(&lab.run(&["run", "--phases", "3"]).ok().out, &["[published]"]);

    assert!(model.asked().iter().all(|asked| asked.tools.is_empty()));
    has(&model.asked()[1].text, &["The old pump costs more"]);
    has(&model.asked()[2].last, &["900"]);
    has(&model.asked()[4].text, &["Names a cost", "Honest about limits"]);
    has(
        &lab.read("problems/p/report.md"),
        &[
            "“A new pump costs 700 dollars.” ([Notes](sources/notes.md))",
            "Written by a small model",
            "ANTHROPIC_API_KEY",
        ],
    );
}

#[test]
fn an_unattended_run_does_not_fall_back_on_the_built_in_model() {
    let lab = Lab::empty();
    lab.run(&["init"]).ok();
    lab.run(&["run", "--every", "1h"]).fails(2, &["ANTHROPIC_API_KEY", "UNSTUCK_MODEL=local"]);
    lab.clone()
        .with("CI", "true")
        .with("ANTHROPIC_API_KEY", "")
        .run(&["run"])
        .fails(2, &["ANTHROPIC_API_KEY"]);
    assert_eq!(lab.commits(), 1);
}

#[test]
fn a_small_scout_names_leads_and_the_engine_reads_for_it() {
    let site = Server::start(|request| match request.path.starts_with("/w/api.php") {
        true => Response::json(200, json!({ "query": { "search": [{ "title": "Paint" }] } })),
        false => Response::html("Lead paint is still sold in many countries."),
    });
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.commit(&[(
        "unstuck.toml",
        &format!("models.small = 'anthropic/claude-sonnet-5-6'\nsearch.wikipedia = '{}'", site.url("")),
    )]);
    model.script([Act::Json(json!({ "queries": ["lead paint"] }))]);
    has(&lab.wake(), &["[scout] lead-paint-still-sold"]);
    has(&model.last().text, &["still sold in many countries", "/wiki/Paint"]);
}
