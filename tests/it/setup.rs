//! `[sandbox] setup` and `read`, in research, `verify`, a hunt and solve.

use serde_json::json;

use crate::solve::{FIX, crew, project};
use crate::support::http::{Response, Server};
use crate::support::{Act, KEY, Lab, Model, SPEC, has, lacks};

/// A command that saves what the server has as `tools/rate.py`.
pub fn download(registry: &Server) -> String {
    let fetch =
        format!(r#"import urllib.request as r; r.urlretrieve("{}", "tools/rate.py")"#, registry.url("/rate"));
    format!("mkdir tools && /usr/bin/python3 -c '{fetch}' ")
}

fn registry() -> Server {
    Server::start(|_| Response::new(200, "text/plain", "RATE = 617\n"))
}

fn run(command: &str) -> Act {
    Act::Call("run", json!({ "command": command }))
}

#[test]
fn setup_runs_once_with_the_network_and_no_keys_and_its_result_can_only_be_read() {
    for namespaces in [true, false] {
        let (model, registry) = (Model::start(), registry());
        let lab = Lab::planned(&model);
        lab.write("../data/factor", "2");
        lab.write("../.npmrc", "fund=false\n//127.0.0.1/:_authToken=PRIVATE");
        let setup = format!(
            "{}; cat /proc/*/environ ~/.npmrc >tools/seen 2>&1; env >>tools/seen",
            download(&registry)
        );
        let config = format!("[sandbox]\nnamespaces = {namespaces}\nread = '../data'\nsetup = '''{setup}'''");
        lab.commit(&[("unstuck.toml", &config), ("requirements.txt", "a")]);
        let factor = lab.dir.join("../data/factor").canonicalize().unwrap();
        let script = format!(
            "from tools.rate import RATE\nprint('Total pump cost:', RATE * int(open({factor:?}).read()))"
        );
        model.script([
            Act::Call("write", json!({ "path": "sum.py", "content": script })),
            run(&format!(
                "python3 sum.py; cat tools/seen; echo x >>tools/rate.py || echo KEPT; rm tools; {}",
                download(&registry)
            )),
            Act::text("The total pump cost is $1,234 ([sum](sum.py))."),
        ]);
        lab.wake();
        let seen = &model.asked()[2].last;
        has(seen, &["exit 1", "Total pump cost: 1234", "KEPT", "fund=false"]);
        lacks(seen, &[KEY, "***", "ANTHROPIC", "PRIVATE"]);
        has(&lab.wake(), &["[pass]"]);
        assert_eq!(registry.seen().len(), 1);

        lab.commit(&[("requirements.txt", "b")]);
        has(&lab.run(&["doctor"]).out, &["`setup` has run"]);
        assert_eq!(registry.seen().len(), 2);
    }
}

#[test]
fn verify_runs_setup_and_opens_folders_only_when_asked() {
    let (model, registry) = (Model::start(), registry());
    let lab = Lab::new(&model);
    lab.write("../data/factor", "2");
    let factor = lab.dir.join("../data/factor").canonicalize().unwrap();
    let script = format!(
        "from tools.rate import RATE\nprint('Total pump cost:', RATE * int(open({factor:?}).read()))"
    );
    lab.commit(&[
        ("unstuck.toml", &format!("[sandbox]\nread = ['../data']\nsetup = '''{}'''", download(&registry))),
        ("notes.md", "The total pump cost is $1,234 ([sum](notes/sum.py)).\n"),
        ("notes/sum.py", &script),
        ("notes/downloads.json", "{}"),
    ]);
    let unasked = lab.run(&["verify", "notes.md", "--no-model"]);
    assert_eq!((unasked.code, registry.seen().len()), (1, 0));
    has(&unasked.err, &["pass `--setup`"]);
    lab.run(&["verify", "notes.md", "--no-model", "--setup"]).ok();
    has(&lab.run(&["verify", "notes.md", "--no-model"]).out, &["data/factor"]);
    assert_eq!(registry.seen().len(), 1);
}

#[test]
fn a_setup_that_fails_is_shown_and_no_model_is_called() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.commit(&[
        ("problems/p/spec.md", SPEC),
        ("unstuck.toml", "sandbox.setup = 'echo No such package; exit 7'"),
    ]);
    lab.run(&["run"]).fails(3, &["`setup` under [sandbox] fails (exit 7)", "No such package"]);
    has(&lab.message(), &["[error]", "No such package"]);
    has(&lab.run(&["doctor"]).out, &["fails (exit 7)"]);
    lab.commit(&[("unstuck.toml", "sandbox.read = 'nowhere'")]);
    lab.run(&["run"]).fails(3, &["nowhere does not exist"]);
    assert!(model.asked().is_empty());
}

#[test]
fn the_planner_is_told_what_the_labs_virtual_environment_has() {
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.commit(&[(".gitignore", ".venv"), ("problems/p/problem.md", "# What does it cost?\n")]);
    assert!(
        lab.program("python3").args(["-m", "venv", "--without-pip", ".venv"]).status().unwrap().success()
    );
    let packages = format!(".venv/lib/{}/site-packages", lab.list(".venv/lib")[0]);
    lab.write(&format!("{packages}/pumps-1.5.dist-info/METADATA"), "Name: pumps\nVersion: 1.5\n");
    lab.wake();
    has(&model.last().text, &["packages: pumps 1.5"]);
}

#[test]
fn a_hunts_check_and_solves_tests_get_what_setup_made() {
    let (model, registry) = (Model::start(), registry());
    let config = format!("sandbox.setup = '''{}'''", download(&registry));
    let hunting = Lab::new(&model);
    hunting.commit(&[("unstuck.toml", &config)]);
    let hunt = ["hunt", "Find a rate", "--criterion", "It is high", "--check", "cat tools/rate.py"];
    let started = hunting.run(&hunt).ok();
    has(&format!("{}{}", started.out, started.err), &["RATE = 617"]);

    model.steer(crew(|_, _| FIX.into()));
    let solving = project(&model);
    solving.write("unstuck.toml", &config);
    let tests = "grep -q RATE tools/rate.py && sh check.sh";
    let result = solving.run(&["solve", "Mend add", "--test-cmd", tests, "--workers", "1", "--json"]).json();
    assert_eq!(result["entries"][0]["files"], json!(["add.sh"]));
}

#[test]
fn doctor_says_what_is_lost_without_namespaces() {
    let lab = Lab::new(&Model::start());
    lab.commit(&[("unstuck.toml", "sandbox.namespaces = false")]);
    has(&lab.run(&["doctor"]).out, &["no loopback, Unix sockets", "remove `namespaces = false`"]);
}
