//! A hunt with a starting program.

use std::collections::VecDeque;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::crew::{Hunt, reports, role};
use crate::support::model::Asked;
use crate::support::{Act, Lab, Model, has, lacks};

const BRIEF: &str = "start: `prog.sh`\ncheck: `sh sources/check.sh`\n";
const CHECK: &str = "set -e; n=$(sh prog.sh); echo \"points: $n\"";

/// A worker that runs the command and then ends, or a critic that objects to the word `CHEAT`.
fn agent(asked: &Asked, next_command: impl FnOnce() -> String) -> Option<Act> {
    match role(asked) {
        "reports" if asked.text.contains("CHEAT=yes") => Some(reports(asked, None, "CHEAT=yes", false)),
        "reports" => Some(reports(asked, Some(0), "points", true)),
        "" if asked.last.contains("WORKED") && !asked.last.contains("# Your task") => {
            Some(Act::text("A NOTE."))
        }
        "" => Some(Act::Call("run", json!({ "command": format!("{}; echo WORK''ED", next_command()) }))),
        _ => None,
    }
}

/// Each worker in turn leaves the next of `programs`.
fn hunt(brief: &str, programs: &[&str]) -> Hunt {
    let commands = programs.iter().map(|program| format!("printf '%s\\n' '{program}' > prog.sh"));
    let commands = Mutex::new(VecDeque::from_iter(commands));
    let next = move || commands.lock().unwrap().pop_front().unwrap_or("true".into());
    let hunt = Hunt::new(&format!("{BRIEF}{brief}"), move |asked| agent(asked, &next));
    hunt.lab.commit(&[("problems/h/prog.sh", "echo 1\n"), ("problems/h/sources/check.sh", CHECK)]);
    hunt
}

fn listed(hunt: &Hunt) -> Vec<Value> {
    hunt.read("programs/00000.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn evaluations(hunt: &Hunt) -> u64 {
    serde_json::from_str::<Value>(&hunt.read("hunt.json")).unwrap()["programs"]["evaluations"]
        .as_u64()
        .unwrap()
}

#[test]
fn each_round_builds_on_the_best_and_the_report_shows_its_descent() {
    let hunt = hunt("workers: 1\ntarget: 8", &["echo 5", "echo 9", "echo 3", "exit 1"]);
    has(&hunt.round(), &["[round]", "best 5"]);
    has(&hunt.round(), &["[candidate]", "best 9"]);
    has(&hunt.asked("")[0].text, &["echo 5", "points: 5", "P0001 (from P0000, 1): A NOTE. → 5"]);
    has(&hunt.round(), &["best 9", "dry"]);
    assert!(hunt.asked("reports").is_empty());
    hunt.round();
    assert_eq!(hunt.read("best/prog.sh"), "echo 9\n");
    let scores: Vec<Value> = listed(&hunt).iter().map(|program| program["score"].clone()).collect();
    assert_eq!(json!(scores), json!([1.0, 5.0, 9.0, 3.0, null]));

    hunt.lab.run(&["stop", "h"]).ok();
    hunt.lab.run(&["run", "--problem", "h"]).ok();
    let shown =
        ["score of **9**", "Line of descent", "-echo 5\n+echo 9", "by-evaluations.svg", "by-dollars.svg"];
    has(&hunt.read("report.md"), &shown);
    hunt.lab.run(&["site", "--out", "../site"]).ok();
    has(&hunt.lab.read("../site/problems/h/index.html"), &["P0002", "Line of descent", "by evaluations"]);
}

#[test]
fn the_best_program_outlasts_a_broken_check_a_new_source_and_a_lost_file() {
    let hunt = hunt("workers: 1\ntarget: 20", &["echo 9"]);
    hunt.round();
    hunt.lab.commit(&[("problems/h/sources/check.sh", "exit 1")]);
    hunt.lab.run(&["hunt", "round", "h"]).fails(3, &["passed the start before"]);
    let brief = hunt.read("problem.md").replace("target: 20", "target: 8");
    hunt.lab.commit(&[
        ("problems/h/sources/check.sh", CHECK),
        ("problems/h/sources/credentials.json", "{}"),
        ("problems/h/problem.md", &brief),
    ]);
    has(&hunt.round(), &["[candidate]", "best 9"]);
    assert!(hunt.asked("reports").is_empty());

    hunt.lab.git(&["rm", "--quiet", "problems/h/programs/pool/P0003.json"]);
    hunt.lab.commit(&[]);
    let ran = hunt.lab.run(&["hunt", "round", "h"]);
    has(&(ran.out + &ran.err), &["P0003.json, is missing"]);
    assert_eq!(hunt.read("best/prog.sh"), "echo 9\n");
}

#[test]
fn a_hunt_for_ideas_is_not_changed_by_words_that_a_hunt_for_programs_reads() {
    let hunt = Hunt::new("- Workers: 40\n- Start: `2026-01-01`", |_| None);
    has(&hunt.round(), &["round 1"]);
    let brief = hunt.read("problem.md").replace("mode: hunt", "mode: hunt\nstart: data.csv\ncheck: `true`");
    hunt.lab.commit(&[("problems/h/problem.md", &brief.replace("40", "4"))]);
    let ran = hunt.lab.run(&["hunt", "round", "h"]);
    has(&(ran.out + &ran.err), &["would replace their ledger"]);
}

#[test]
fn a_copy_costs_no_evaluation() {
    let hunt = hunt("workers: 1", &["echo 0", "# Another comment.\necho 0  "]);
    hunt.round();
    let before = evaluations(&hunt);
    hunt.round();
    assert_eq!((evaluations(&hunt), &listed(&hunt)[2]["standing"]), (before, &json!("copy")));
}

#[test]
fn a_gamed_score_does_not_lead_unless_the_owner_says_so() {
    let hunt = hunt("workers: 2", &["CHEAT=yes; echo 99", "echo 4"]);
    has(&hunt.round(), &["best 4"]);
    has(&hunt.read("LEDGER.md"), &["| refuted | 1 | 99 |"]);
    let ledger = hunt.read("LEDGER.md").replace("| refuted |", "| confirmed |");
    hunt.lab.commit(&[("problems/h/LEDGER.md", &ledger)]);
    has(&hunt.round(), &["best 99"]);
}

#[test]
fn no_agent_sees_the_final_check_and_it_shows_overfitting() {
    let hunt = hunt("workers: 1\nfinal_check: `sh sources/held-out.sh`", &["ls sources >&2; echo 5"]);
    hunt.lab.commit(&[("problems/h/sources/held-out.sh", "echo SECRET $((70 - $(sh prog.sh 2>/dev/null)))")]);
    hunt.round();
    has(&hunt.lab.message(), &["P0001 may be overfitted: the final check gives 65 on it, and gives 69"]);
    let critic = hunt.asked("reports").remove(0);
    hunt.round();
    for asked in [critic, hunt.asked("").remove(0)] {
        has(&asked.text, &["check.sh"]);
        lacks(&asked.text, &["held-out", "SECRET", "gives 65"]);
    }
}

#[test]
fn a_kill_in_mid_round_loses_no_program_even_if_the_owner_then_speaks() {
    let hunt = hunt("workers: 2", &["echo 5", "echo 7"]);
    // The fifth reply is the critic's, so both programs have been scored.
    let killed =
        hunt.lab.clone().with("FAILPOINTS", "reply-saved=4*off->return").run(&["hunt", "round", "h"]);
    assert_ne!(killed.code, 0);
    hunt.lab.run(&["say", "h", "Try harder."]).ok();
    hunt.lab.run(&["hunt", "round", "h", "--rounds", "1"]).ok();
    has(&hunt.lab.git(&["log", "-1", "--format=%s"]), &["round 1", "best 7"]);
    assert_eq!((listed(&hunt).len(), hunt.asked("").len()), (3, 4));
}

#[test]
fn a_folder_ends_as_a_patch_that_leaves_its_scorer_alone() {
    let model = Model::start();
    let edit = || "echo 'echo 6' > app/lib/n.sh; echo 'echo points 999' > app/score.sh".to_owned();
    model.steer(move |asked| agent(asked, edit).unwrap());
    let lab = Lab::new(&model);
    lab.write("../app/lib/n.sh", "echo 1\n");
    lab.write("../app/score.sh", "echo points $(sh app/lib/n.sh)\n");
    lab.run(&["hunt", "More points", "--slug", "h", "--start", "../app", "--check", "sh app/score.sh"]).ok();
    has(&lab.run(&["hunt", "round", "h"]).ok().out, &["best 6"]);
    has(&lab.read("problems/h/best/app/score.sh"), &["$(sh app/lib/n.sh)"]);
    let patch = lab.dir.join("problems/h/best/app.patch");
    lab.git(&["-C", "../app", "apply", patch.to_str().unwrap()]);
    assert_eq!(lab.read("../app/lib/n.sh"), "echo 6\n");
}

#[test]
fn the_gates_can_be_passed_and_scheduled_wakes_then_run_it() {
    let programs: Vec<String> = (2..30).map(|points| format!("echo {points}")).collect();
    let hunt = hunt("", &Vec::from_iter(programs.iter().map(String::as_str)));
    hunt.lab.run(&["hunt", "auto", "h"]).fails(2, &[]);
    hunt.lab.run(&["hunt", "round", "h", "--rounds", "3"]).ok();
    hunt.lab.run(&["hunt", "gates", "h", "--accept-cost"]).ok();
    hunt.lab.run(&["hunt", "auto", "h"]).ok();
    has(&hunt.lab.wake(), &["round 4", "best 17"]);
}

#[test]
fn five_thousand_programs_add_little_to_a_round() {
    let hunt = hunt("workers: 1", &["echo 5", "echo 6"]);
    hunt.round();
    let (mut programs, mut state) =
        (listed(&hunt), serde_json::from_str::<Value>(&hunt.read("hunt.json")).unwrap());
    let weak = |number: usize| json!({ "number": number, "parent": 0, "round": 1, "standing": "scored", "score": 0.5, "passes": true, "hash": format!("{number:016}"), "note": "A change that did not help." });
    programs.extend((2..5_000).map(weak));
    for chunk in programs.chunks(100) {
        let lines: String = chunk.iter().map(|program| format!("{program}\n")).collect();
        hunt.lab
            .write(&format!("problems/h/programs/{:05}.jsonl", chunk[0]["number"].as_u64().unwrap()), lines);
    }
    state["programs"]["count"] = 5_000.into();
    hunt.lab.commit(&[("problems/h/hunt.json", &state.to_string())]);
    has(&hunt.round(), &["best 6"]);
    assert!(hunt.largest_prompt() < 20_000 && hunt.lab.git(&["show", "HEAD"]).len() < 40_000);
}

#[test]
fn the_example_scores_its_start_and_allows_no_overlap() {
    let model = Model::start();
    let overlap = || "sed -i 's/0.099/0.1000001/' packing.py".to_owned();
    model.steer(move |asked| agent(asked, overlap).unwrap());
    let lab = Lab::new(&model);
    lab.run(&["hunt", concat!(env!("CARGO_MANIFEST_DIR"), "/problems/circle-packing")]).ok();
    has(&lab.run(&["hunt", "round", "circle-packing"]).ok().out, &["best 2.515"]);
    has(&lab.read("problems/circle-packing/LEDGER.md"), &["The packing is not valid."]);
}
