//! Commands that a model wrote, and a spec's `check:` commands.

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Act, KEY, Lab, Model, SPEC, has, lacks};

const SCRIPT: &str =
    "awk -F, '{ sum += $2 } END { print \"Total pump cost:\", sum }' sources/own.csv data.csv";
const FOLDER: &str = "problems/p/artifacts/2026-03-01-m1-cost";

fn run(command: &str) -> Act {
    Act::Call("run", json!({ "command": command }))
}

#[test]
fn a_cited_script_is_committed_and_run_again_on_fresh_data() {
    let site = Server::start(|_| Response::new(200, "text/csv", "b,234\n"));
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("problems/p/sources/own.csv", "a,1000\n")]);
    model.script([
        Act::Call("fetch", json!({ "url": site.url("/data"), "save": "data.csv" })),
        Act::Call("write", json!({ "path": "sum.sh", "content": SCRIPT })),
        run("echo a,5000 > sources/own.csv; sh sum.sh"),
        Act::text("The total pump cost is $5,234 ([sum](sum.sh))."),
        Act::text("The total pump cost is $1,234 ([sum](sum.sh))."),
    ]);
    lab.wake();
    has(&model.asked()[3].last, &["exit 0", "Total pump cost: 5234"]);
    has(&model.asked()[4].last, &["$5,234 is not in"]);
    assert_eq!(lab.list(FOLDER), ["downloads.json", "sum.sh"]);
    has(&lab.read(&format!("{FOLDER}.md")), &["(2026-03-01-m1-cost/sum.sh)"]);

    let fetched = site.seen().len();
    has(&lab.wake(), &["[pass]"]);
    assert!(site.seen().len() > fetched);
    for script in ["echo Total pump cost: 1234", "exit 1"] {
        lab.commit(&[
            (&format!("{FOLDER}/sum.sh"), script),
            ("problems/p/state.md", "status: awaiting_review"),
        ]);
        has(&lab.wake(), &["[fail]"]);
    }
}

#[test]
fn a_command_sees_neither_the_lab_nor_a_key_and_is_stopped_in_time() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "sandbox.seconds = 1")]);
    let dir = lab.dir.display();
    let escape = Act::Call("write", json!({ "path": "../out.txt", "content": "x" }));
    model.script([
        run(&format!("env; cat {dir}/.git/HEAD; echo x > {dir}/new")),
        run("echo early; sleep 999 & sleep 999"),
        escape,
    ]);
    lab.wake();
    lacks(&model.asked()[1].last, &[KEY, "***", "refs/heads"]);
    has(&model.asked()[2].last, &["time limit", "early"]);
    has(&model.last().last, &["not a plain path"]);
}

#[test]
fn a_check_command_decides_and_one_that_cannot_start_is_an_error() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.wake();
    let with = |command: &str| {
        lab.commit(&[
            ("problems/p/spec.md", &format!("{SPEC}  - check: `{command}`\n")),
            ("problems/p/state.md", "status: awaiting_review"),
        ]);
    };
    with("no-such-program --all");
    lab.run(&["run"]).fails(3, &["no-such-program", "cannot start"]);
    assert_eq!((lab.next(), model.asked().len()), ("evaluate".into(), 1));
    with("echo all tests passed; grep -q TABLE artifact.md");
    has(&lab.wake(), &["[fail]"]);
    has(&lab.message(), &["exit 1"]);
    with("grep -q DRAFT artifact.md");
    has(&lab.wake(), &["[pass]"]);
}
