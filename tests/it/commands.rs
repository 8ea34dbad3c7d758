//! The commands that call no model.

use serde_json::json;

use crate::support::{Lab, Model, has};

#[test]
fn init_needs_no_identity_keeps_existing_files_and_can_be_repeated() {
    let lab = Lab::empty();
    lab.write("new/PREFERENCES.md", "mine");
    has(&lab.run(&["init", "new"]).ok().out, &["Left alone: PREFERENCES.md"]);
    has(&lab.run(&["-C", "new/agents", "init"]).ok().out, &["a lab already"]);
    assert_eq!(lab.git(&["-C", "new", "status", "--porcelain"]), "?? PREFERENCES.md");
    assert_eq!(lab.git(&["-C", "new", "log", "--format=%s"]), "Set up the lab");
    has(
        &lab.read("new/.github/workflows/unstuck.yml"),
        &["* * * *\"", "workflow_dispatch", "concurrency", "permissions: {}"],
    );
}

#[test]
fn add_takes_text_a_file_or_a_problems_folder() {
    let lab = Lab::new(&Model::start());
    lab.write("../brief.md", b"\xef\xbb\xbf---\r\nMode: Research\r\n---\r\n# From a file\r\n");
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/problems/town-water-losses");
    for (given, slug) in [
        ("Почему CI/CD медленный?", "pochemu-ci-cd-medlennyi"),
        ("../brief.md", "file"),
        (example, "town-water-losses"),
    ] {
        assert_eq!(lab.run(&["add", given, "--json"]).json()["slug"], slug);
    }
    assert_eq!((lab.list("problems/town-water-losses/sources").len(), lab.commits()), (3, 4));
    assert_eq!(
        lab.run(&["next", "--json"]).json(),
        json!({ "phase": "plan", "problem": "file", "reason": "it has no spec" })
    );
}

#[test]
fn a_persons_word_is_committed_and_resume_goes_on_where_it_stopped() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.wake();
    for (word, status) in [("pause", "paused"), ("stop", "stopped"), ("drop", "dropped")] {
        lab.run(&[word, "p"]).ok();
        let problem = &lab.run(&["status", "--json"]).json()["problems"][0];
        assert_eq!([&problem["slug"], &problem["mode"], &problem["status"]], ["p", "research", status]);
        assert_eq!((lab.next(), lab.trailer("Wake")), ("scout".into(), String::new()));
    }
    lab.run(&["unblock", "p"]).fails(2, &["p is dropped", "resume"]);
    lab.run(&["resume", "problems/p/"]).ok();
    assert_eq!(lab.next(), "evaluate");

    lab.run(&["say", "p", "Count\n\nWake: 1\nin euros"]).ok();
    assert_eq!(lab.trailer("Wake"), "");
    lab.run(&["run", "--phases", "2"]).ok();
    has(&model.asked()[2].text, &["in euros"]);
}

#[test]
fn log_filters_and_adds_up() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.wake();
    let lab = lab.with("UNSTUCK_NOW", "2026-03-09T12:00:00Z");
    lab.wake();
    let log = |args: &[&str]| lab.run(&[&["log", "--json"], args].concat()).json();
    let tags = |args| {
        log(args)["commits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|commit| commit["tag"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(tags(&["--problem", "p"]), [json!("draft"), json!("spec"), json!(null)]);
    assert_eq!(tags(&["--tag", "[spec]"]), ["spec"]);
    assert_eq!(log(&[])["cost_usd"], 0.0068);
    for since in ["2026-03-02", "3d"] {
        assert_eq!(log(&["--since", since])["cost_usd"], 0.0034);
    }
    has(&lab.run(&["log"]).ok().out, &["2026-03-09 12:00  $0.0034  [draft] p: M1 Step 1", "4 commits"]);
}

#[test]
fn completions_need_no_lab() {
    has(&Lab::empty().run(&["completions", "bash"]).ok().out, &["unblock", "--no-push"]);
}

#[test]
fn a_problem_whose_name_starts_those_of_others_has_its_own_edits() {
    let lab = Lab::new(&Model::start());
    for slug in ["lead", "lead-paint", "lead-pipes"] {
        lab.run(&["add", &format!("Why {slug}?"), "--slug", slug]).ok();
    }
    has(&lab.run(&["next", "--problem", "lead"]).ok().out, &["plan lead"]);
    std::fs::remove_dir_all(lab.dir.join("problems/lead")).unwrap();
    has(&lab.run(&["next", "--problem", "lead"]).ok().out, &["lead has uncommitted edits"]);
}
