//! Labs that the first release's own binary was killed in. `scripts/first-release.sh` builds it and runs this.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::solve::{BROKEN, CHECK, FIX, crew};
use crate::support::crew::Hunt;
use crate::support::http::End;
use crate::support::{Act, Lab, Model, SPEC, has};

/// The old binary, with the variables of the lab.
fn old(lab: &Lab, args: &[&str]) -> std::process::Command {
    let mut command = lab.program(&std::env::var("UNSTUCK_FIRST_RELEASE").unwrap());
    command.envs(lab.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(args).stdout(Stdio::null());
    command
}

/// A lab with a remote that the old binary has made, with these files.
fn old_lab(model: &Model, files: &[(&str, &str)]) -> Lab {
    let lab = Lab::empty().using(model);
    assert!(old(&lab, &["init"]).status().unwrap().success());
    lab.commit(&[files, &[("unstuck.toml", "scout = false")]].concat());
    lab.hosted()
}

/// Kills the old binary once the model has had so many requests. It must have left a lease and a journal.
fn kill_old(lab: &Lab, model: &Model, args: &[&str], requests: usize) {
    let mut child = old(lab, args).spawn().unwrap();
    model.wait_for(requests);
    std::thread::sleep(std::time::Duration::from_millis(500));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(lab.run(&["status", "--json"]).json()["claims"].as_array().unwrap().len(), 1);
    assert_eq!(lab.list(".git/unstuck/journal").len(), 1);
}

/// No lease is left, and the calls of the old binary are among those that the log counts.
fn assert_settled(lab: &Lab, model: &Model) {
    assert!(lab.run(&["status", "--json"]).json()["claims"].as_array().unwrap().is_empty());
    assert!(lab.total() >= 0.0034 * (model.asked().len() - 1) as f64 - 1e-9, "{}", lab.total());
}

#[test]
#[ignore = "needs the first release's binary"]
fn research_carries_on() {
    let model = Model::start();
    let lab =
        old_lab(&model, &[("problems/p/problem.md", "# What do pumps cost?"), ("problems/p/spec.md", SPEC)]);
    model.script([Act::Call("read", serde_json::json!({ "path": "problem.md" })), Act::Broken(End::Stall)]);
    kill_old(&lab, &model, &["run"], 2);
    has(&lab.run(&["run", "--phases", "9"]).ok().out, &["[published]"]);
    assert_settled(&lab, &model);
}

#[test]
#[ignore = "needs the first release's binary"]
fn a_hunt_carries_on() {
    let calls = Arc::new(AtomicUsize::new(0));
    let hunt = Hunt::new("ideators: 1", move |_| {
        (calls.fetch_add(1, Ordering::Relaxed) == 1).then_some(Act::Broken(End::Stall))
    });
    let [brief, data] = ["problem.md", "sources/data.csv"].map(|name| hunt.read(name));
    let lab =
        old_lab(&hunt.model, &[("problems/h/problem.md", &brief), ("problems/h/sources/data.csv", &data)]);
    kill_old(&lab, &hunt.model, &["hunt", "round", "h"], 2);
    has(&lab.run(&["hunt", "round", "h"]).ok().out, &["round 1"]);
    assert_settled(&lab, &hunt.model);
}

#[test]
#[ignore = "needs the first release's binary"]
fn solve_carries_on() {
    let model = Model::start();
    model.steer(crew(|_, _| FIX.to_owned()));
    let brief =
        "---\nmode: solve\ndir: app\ntest_cmd: sh check.sh\nworkers: 1\nintel: 0\n---\nMake adding work.";
    let lab =
        old_lab(&model, &[("problems/s/problem.md", brief), ("app/add.sh", BROKEN), ("app/check.sh", CHECK)]);
    model.script([Act::Call("run", serde_json::json!({ "command": FIX })), Act::Broken(End::Stall)]);
    kill_old(&lab, &model, &["run", "--phases", "9"], 2);
    has(&lab.run(&["run", "--phases", "9"]).ok().out, &["[winner]"]);
    assert_settled(&lab, &model);
}
