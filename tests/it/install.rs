//! Getting the binary, and moving a lab from one version to the next.

use std::path::Path;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::support::http::{Response, Server};
use crate::support::{Lab, Model, Ran, has, lacks};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const WORKFLOW: &str = ".github/workflows/unstuck.yml";

fn script(lab: &Lab, name: &str, args: &[&str]) -> Ran {
    // In place of the compiler, which shows that it was asked.
    let line = format!("cargo() {{ echo \"cargo $*\"; }}; export -f cargo; {ROOT}/scripts/{name} \"$@\"");
    let output = lab.program("bash").args(["-c", &line, "-"]).args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[test]
fn a_release_is_installed_only_with_its_checksum_and_a_missing_one_is_built() {
    let lab = Lab::empty();
    lab.write("built/unstuck", "BINARY");
    script(&lab, "pack.sh", &["built/unstuck", "packed"]).ok();
    let packed = lab.dir.join("packed");
    let server = Server::start(move |request| {
        let (release, name) = request.path[1..].split_once('/').unwrap();
        match (release, name.ends_with(".sha256")) {
            ("none", _) | ("unsummed", true) => Response::status(404),
            ("spoilt", false) => Response::new(200, "application/gzip", "other bytes"),
            _ => Response::new(200, "application/gzip", std::fs::read(packed.join(name)).unwrap()),
        }
    });
    let install = |release: &str| script(&lab, "install.sh", &[&server.url(release), "root"]);
    for release in ["/spoilt", "/unsummed"] {
        let ran = install(release);
        assert_eq!((ran.code, ran.err.contains("checksum"), lab.list("root").len()), (3, true, 0), "{ran:?}");
    }
    has(&install("/none").ok().out, &["cargo install --locked --root root --path"]);
    install("/v1").ok();
    assert_eq!(lab.read("root/bin/unstuck"), "BINARY");
}

#[test]
fn a_binary_from_cargo_install_writes_its_source_into_the_workflow() {
    let lab = Lab::empty();
    let commit = "01234567";
    let list = format!("unstuck v0.1.0 (https://example.org/a/unstuck?tag=v1#{commit}):");
    lab.write("../root/bin/cargo", format!("#!/bin/sh\n[ \"$1 $2\" = 'install --list' ] && echo '{list}'"));
    assert!(lab.program("chmod").args(["+x", "../root/bin/cargo"]).status().unwrap().success());
    let root = lab.dir.join("../root").display().to_string();
    let path = format!("{root}/bin:{}", std::env::var("PATH").unwrap());
    assert!(
        lab.program("cp").args([env!("CARGO_BIN_EXE_unstuck"), "../root/bin/"]).status().unwrap().success()
    );
    assert!(
        lab.program(lab.dir.join("../root/bin/unstuck").to_str().unwrap())
            .arg("init")
            .envs([("CARGO_HOME", &root), ("PATH", &path)])
            .output()
            .unwrap()
            .status
            .success()
    );
    has(
        &lab.read(".github/workflows/unstuck.yml"),
        &["UNSTUCK_SOURCE || 'https://example.org/a/unstuck'", &format!("UNSTUCK_REV || '{commit}'")],
    );
}

/// Gives the lab these files as the defaults that an earlier release wrote.
fn made_by_older_release(lab: &Lab, defaults: &[(&str, &str)]) {
    let record = ".unstuck/defaults.json";
    let mut hashes: serde_json::Value = serde_json::from_str(&lab.read(record)).unwrap();
    for (path, text) in defaults {
        hashes[path] =
            String::from_iter(Sha256::digest(text).iter().map(|byte| format!("{byte:02x}"))).into();
    }
    lab.write(record, hashes.to_string());
    lab.commit(defaults);
}

#[test]
fn doctor_names_the_files_of_an_older_release_and_an_upgrade_keeps_the_edits() {
    let lab = Lab::new(&Model::start());
    let [planner, scout, critic] = ["agents/planner.md", "agents/scout.md", "agents/critic.md"];
    let new = [planner, scout, WORKFLOW].map(|path| lab.read(path));
    let source = Regex::new(r"(UNSTUCK_(?:SOURCE|REV) \|\|) '[^']*'").unwrap();
    let old_workflow =
        source.replace_all(&new[2], "$1 ''").replace("timeout-minutes: 65", "timeout-minutes: 64");
    let old_scout = format!("{}\nAn old rule.\n", new[1]);
    let old = [(planner, "Old.\n"), (scout, &old_scout), (critic, "Old.\n"), (WORKFLOW, &old_workflow)];
    lacks(&lab.run(&["doctor"]).out, &["moved on"]);
    made_by_older_release(&lab, &old);
    let edited = |text: &str| text.replacen("---\n", "---\n# My remark.\n", 1);
    lab.commit(&[(scout, &edited(&old_scout)), (critic, "Mine.\n")]);

    has(&lab.run(&["init", "--every", "6h"]).ok().out, &["From an older release", planner]);
    assert_eq!(lab.read(planner), "Old.\n");
    let outdated = [planner, WORKFLOW].map(|path| format!("{path} has moved on\n"));
    has(
        &lab.run(&["doctor"]).out,
        &[&outdated[0], &outdated[1], "scout.md has moved on, and you have edited"],
    );

    let workflow = lab.read(WORKFLOW);
    lab.commit(&[(WORKFLOW, &workflow.replace("timeout-minutes: 64", "timeout-minutes: 9"))]);
    lab.run(&["init", "--upgrade"]).fails(2, &["nothing was upgraded"]);
    assert_eq!(lab.read(planner), "Old.\n");
    lab.commit(&[(WORKFLOW, &workflow)]);

    has(&lab.run(&["init", "--upgrade"]).ok().err, &["agents/critic.md cannot be merged"]);
    assert_eq!([planner, scout, critic].map(|path| lab.read(path)), [&new[0], &edited(&new[1]), "Mine.\n"]);
    has(&lab.read(WORKFLOW), &["timeout-minutes: 65", "23 */6 * * *"]);
    assert_eq!(lab.run(&["init", "--json"]).json()["outdated"], serde_json::json!([critic]));
}

#[test]
fn init_takes_a_cadence_and_tells_its_cost_and_githubs_terms() {
    let lab = Lab::empty();
    has(&lab.run(&["init"]).ok().out, &["every hour", "720 minutes", "GitHub's terms", "UNSTUCK_RUNNER"]);
    assert_eq!(lab.run(&["init", "--every", "1d", "--json"]).json()["idle_minutes"], 30);
    has(&lab.read(WORKFLOW), &[r#"cron: "23 5 * * *""#]);
    assert_eq!(lab.run(&["init", "--every", "45m"]).code, 2);
}

#[test]
fn a_lab_of_a_newer_format_is_refused_untouched() {
    let lab = Lab::planned(&Model::start());
    lab.commit(&[("unstuck.toml", "format = 2\nsomething_new = true")]);
    let before = lab.git(&["for-each-ref"]);
    let commands = [
        "run",
        "next",
        "status",
        "init",
        "add x",
        "research x",
        "hunt x --hypotheses-only",
        "say p x",
        "pause p",
        "drop p",
        "audit --draw",
        "calibrate",
        "skills",
        "site --workflow",
        "log",
    ];
    for command in commands {
        lab.run(&command.split(' ').collect::<Vec<_>>()).fails(2, &["format", "upgrade"]);
    }
    assert_eq!((lab.git(&["for-each-ref"]), lab.git(&["status", "--porcelain"])), (before, String::new()));
}

/// The fixture stands for labs that exist. It is never written again: a new format gets a new one.
pub fn format_1_lab(model: &Model) -> Lab {
    let lab = Lab::empty().using(model).at("2026-03-03T10:00");
    lab.git(&["init", "--quiet", "--initial-branch=main"]);
    let stream = std::fs::File::open(Path::new(ROOT).join("tests/fixtures/format-1.fast-export")).unwrap();
    assert!(lab.program("git").args(["fast-import", "--quiet"]).stdin(stream).status().unwrap().success());
    lab.git(&["reset", "--quiet", "--hard"]);
    lab
}

#[test]
fn a_lab_of_format_1_opens_whole_and_goes_on() {
    let model = Model::start();
    let lab = format_1_lab(&model);
    let ran = lab.run(&["status", "--json"]);
    assert_eq!(ran.err, "");
    let status = ran.json();
    let row = |problem: &serde_json::Value| {
        ["slug", "mode", "status"].map(|key| problem[key].as_str().unwrap()).join(" ")
    };
    assert_eq!(
        status["problems"].as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        [
            "h hunt in_progress",
            "open research awaiting_review",
            "pumps research published",
            "s solve published"
        ]
    );
    assert_eq!(status["spend"]["total_usd"], lab.run(&["log", "--json"]).json()["cost_usd"]);
    assert_eq!(status["spend"]["total_usd"], 0.1326);
    lab.run(&["site", "--out", "../site"]).ok();
    let page = |path: &str| lab.read(&format!("../site/problems/{path}"));
    has(&page("pumps/report.html"), &["<mark>$1,200</mark>"]);
    has(&page("h/index.html"), &["2 candidates, 1 refuted"]);
    has(&page("s/index.html"), &["Won by worker 2"]);
    has(&lab.run(&["calibrate", "--dry-run"]).ok().out, &["1 document"]);
    has(&lab.wake(), &["[pass] open"]);
    has(&lab.wake(), &["[published] open"]);
}
