//! `-v`, `UNSTUCK_LOG` and warnings.

use std::io::{BufRead, BufReader};

use crate::support::{Act, KEY, Lab, Model, has, lacks};

#[test]
fn the_log_has_spans_on_request_and_never_a_secret() {
    let model = Model::start();
    let lab = Lab::planned(&model).hosted();
    lacks(&lab.run(&["run"]).ok().err, &["DEBUG"]);

    model.script([Act::Call("read", serde_json::json!({ "path": "problem.md" }))]);
    let ran = lab.run(&["-v", "run", "--json"]).ok();
    has(&ran.err, &["tool{name=read}", "tokens_in=", "tokens_out=", "cost_usd=0.0034", "retries=0"]);
    has(&ran.err, &["wake:", "phase{", "model_call{", "git{command=\"push", "time.busy"]);
    assert_eq!(ran.json()["tag"], "pass");

    let lab = lab.with("UNSTUCK_LOG", "unstuck::git=debug");
    let only_git = lab.run(&["next"]).ok().err;
    has(&only_git, &["git{command=\"fetch"]);
    lacks(&only_git, &["schedule"]);

    model.script([Act::error(401, &format!("bad key {KEY}"))]);
    let everything = lab.with("UNSTUCK_LOG", "trace").run(&["run"]).fails(3, &["bad key ***"]).err;
    lacks(&everything, &[KEY]);
}

#[test]
fn a_filter_that_cannot_be_read_is_named() {
    Lab::empty()
        .with("UNSTUCK_LOG", "unstuck=loud")
        .run(&["status"])
        .fails(2, &["UNSTUCK_LOG", "unstuck=loud"]);
}

#[test]
fn a_lasting_warning_is_given_once_in_a_command_and_again_at_each_interval() {
    const WARNING: &str = "warning: PREFERENCES.md has uncommitted edits";
    let lab = Lab::planned(&Model::start());
    lab.write("PREFERENCES.md", "Changed");
    assert_eq!(lab.run(&["run", "--phases", "2"]).ok().err.matches(WARNING).count(), 1);

    let mut service = lab.start(&["run", "--problem", "p", "--every", "1s"]);
    let stderr = BufReader::new(service.stderr.take().unwrap());
    let (found, seen) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for _ in stderr.lines().map_while(Result::ok).filter(|line| line.starts_with(WARNING)) {
            _ = found.send(());
        }
    });
    let warnings = [(); 2].map(|()| seen.recv_timeout(std::time::Duration::from_secs(60)).is_ok());
    service.kill().unwrap();
    service.wait().unwrap();
    assert_eq!(warnings, [true, true]);
}
