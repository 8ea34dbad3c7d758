//! `doctor`, and what `status` opens with.

use crate::support::http::{Response, Server};
use crate::support::{Act, Lab, Model, has};

#[test]
fn a_sound_lab_passes_for_nothing_and_a_live_check_is_counted() {
    let (model, hook) = (Model::start(), Server::start(|_| Response::status(200)));
    let lab = Lab::briefed(&model).hosted().with("UNSTUCK_WEBHOOK_URL", &hook.url("/"));
    let refs = lab.git(&["ls-remote"]);
    has(
        &lab.run(&["doctor"]).ok().out,
        &["knows the name", "origin/main takes", "it has a schedule", "set here: a webhook"],
    );
    assert_eq!((model.asked().len(), hook.seen().len(), lab.git(&["ls-remote"])), (0, 0, refs));
    model.script([Act::text("ready")]);
    has(&lab.run(&["doctor", "--live"]).ok().out, &["claude-sonnet-5-6 answers"]);
    assert_eq!((lab.total(), hook.seen().len()), (0.0034, 1));
}

#[test]
fn each_failure_comes_with_its_fix() {
    let (model, search) = (Model::start(), Server::start(|_| Response::status(500)));
    let lab = Lab::briefed(&model).hosted();
    let config = format!("search.wikipedia = '{}'\n[providers.mine]\nkey_env = 'MINE'", search.url(""));
    lab.commit(&[
        ("unstuck.toml", &config),
        ("problems/p/state.md", "status: dnoe"),
        ("agents/judge.md", "---\nmodel: storng\n---\nx"),
    ]);
    Lab::hook(&lab.remote(), "pre-receive", "false");
    let fails = |lab: &Lab| {
        let ran = lab.run(&["doctor", "--json"]);
        let checks = serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["checks"]
            .as_array()
            .unwrap()
            .clone();
        assert_eq!(ran.code, 1);
        let failed = checks.iter().filter(|check| check["status"] == "fail");
        failed
            .map(|check| {
                format!("{} {} {}\n", check["name"], check["detail"], check["fix"].as_str().unwrap())
            })
            .collect::<String>()
    };
    let found = fails(
        &lab.clone()
            .with("UNSTUCK_MODEL", "anthropic/claude-sonet-5-6")
            .with("UNSTUCK_WEBHOOK_URL", "nonsense"),
    );
    has(
        &found,
        &[
            "agents/judge.md:2",
            "state.md:1",
            "protection",
            "did you mean `claude-sonnet",
            "Wikipedia failed",
            "does not pass MINE",
            "\"notices\"",
        ],
    );
    lab.commit(&[("unstuck.toml", "scuot = 1")]);
    lab.git(&["config", "remote.origin.pushurl", &Server::closed()]);
    has(
        &fails(&lab.with("ANTHROPIC_API_KEY", "a-wrong-key")),
        &["did you mean `scout`", "put a valid key in ANTHROPIC_API_KEY", "cannot push"],
    );
}

#[test]
fn status_opens_with_the_critique_and_the_file_to_edit() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    assert!(lab.run(&["status"]).ok().out.starts_with("Nothing needs you."));
    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "4"]).ok();
    let out = lab.run(&["status"]).ok().out;
    has(
        out.split("PROBLEM").next().unwrap(),
        &["Needs you:\n- p is blocked", "    MEND THIS", "Edit: problems/p/spec.md"],
    );
}
