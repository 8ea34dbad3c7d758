//! Syncing and landing beside people and other runners.

use crate::support::http::{End, Server};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

fn meanwhile(lab: &Lab, path: &'static str, content: &'static str) -> Act {
    let owner = lab.fresh_clone(&[]);
    Act::Meanwhile(Box::new(move || owner.push(&[(path, content)])))
}

#[test]
fn a_checkout_that_is_behind_picks_after_syncing_and_keeps_its_own_commits() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.fresh_clone(&[]).wake();
    lab.commit(&[("notes.md", "mine")]);
    has(&lab.run(&["run"]).ok().out, &["[draft]"]);
    assert_eq!(
        lab.fresh_clone(&[]).git(&["log", "-3", "--format=%s"]),
        "[draft] p: M1 Step 1\nBy hand\n[spec] p: 1 milestone"
    );
    assert_eq!(lab.git(&["status", "--porcelain"]), "");
}

#[test]
fn unpushed_wakes_are_replayed_and_their_costs_add_up() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.commit(&[("problems/q/problem.md", "Q")]);
    let lab = lab.hosted();
    lab.run(&["run", "--no-push", "--problem", "p"]).ok();
    lab.fresh_clone(&[]).run(&["run", "--problem", "q"]).ok();
    lab.run(&["run", "--problem", "p"]).ok();
    assert_eq!(lab.fresh_clone(&[]).run(&["status", "--json"]).json()["spend"]["today_usd"], 0.0102);
}

#[test]
fn paid_work_lands_on_top_of_a_push_that_came_meanwhile() {
    let model = Model::start();
    let lab = Lab::planned(&model).hosted();
    lab.run(&["run", "--phases", "2"]).ok();
    model.script([meanwhile(&lab, "README.md", "# Renamed by the owner\n")]);
    lab.run(&["run"]).ok();
    has(&lab.fresh_clone(&[]).read("README.md"), &["# Renamed by the owner", "problems/p/report.md"]);
    assert_eq!(model.asked().len(), 4);
}

#[test]
fn a_persons_change_to_the_inputs_wins_and_the_cost_is_kept() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    model.script([meanwhile(&lab, "problems/p/spec.md", SPEC)]);
    lab.run(&["run"]).ok();
    let clone = lab.fresh_clone(&[]);
    assert_eq!((clone.read("problems/p/spec.md"), clone.trailer("Cost-USD")), (SPEC.into(), "0.0034".into()));
}

#[test]
fn a_conflict_or_a_rewritten_remote_costs_nothing() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    let (owner, stale) = (lab.fresh_clone(&[]), lab.fresh_clone(&[]));
    owner.push(&[("README.md", "theirs")]);
    lab.commit(&[("README.md", "ours")]);
    lab.run(&["run"]).fails(2, &["conflicts", "README.md", "git pull --rebase"]);
    assert_eq!(lab.read("README.md"), "ours");

    owner.git(&["reset", "--hard", "HEAD~2"]);
    owner.git(&["push", "--force"]);
    for _ in 0..2 {
        stale.run(&["run"]).fails(2, &["rewritten"]);
    }
    assert!(model.asked().is_empty());
}

#[test]
fn a_refused_push_keeps_the_work_for_the_next_run() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.git(&["config", "remote.origin.pushurl", &Server::closed().replace("://", "://user:SECRET-TOKEN@")]);
    lacks(&lab.run(&["run"]).fails(3, &["cannot push", "next run"]).err, &["SECRET-TOKEN"]);
    lab.run(&["run"]).fails(3, &["cannot push"]);
    assert_eq!(model.asked().len(), 1);
    lab.git(&["config", "--unset", "remote.origin.pushurl"]);
    lab.wake();
    has(&lab.fresh_clone(&[]).git(&["log", "--format=%s"]), &["[spec]", "[draft]"]);
}

#[test]
fn uncommitted_edits_are_neither_overwritten_nor_swept_in() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.write("problems/p/spec.md", "half an edit");
    has(&lab.run(&["run"]).ok().out, &["idle", "p has uncommitted edits"]);
    lab.run(&["say", "p", "hello"]).ok();
    assert_eq!((lab.read("problems/p/spec.md").as_str(), model.asked().len()), ("half an edit", 0));

    lab.write("problems/p/spec.md", SPEC);
    lab.write("README.md", "my edit");
    lab.write("staged.md", "staged");
    lab.git(&["add", "staged.md"]);
    has(&lab.run(&["run", "--phases", "3"]).ok().err, &["README.md has uncommitted edits"]);
    assert_eq!(
        (lab.read("README.md").as_str(), lab.git(&["status", "--porcelain"]).as_str()),
        ("my edit", " M README.md\nA  staged.md")
    );
    has(&lab.git(&["show", "HEAD:README.md"]), &["problems/p/report.md"]);
}

#[test]
fn a_lost_tally_is_rebuilt_from_the_log_even_in_a_shallow_clone() {
    let model = Model::start();
    let lab = Lab::planned(&model).hosted();
    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "4"]).ok();
    lab.push(&[(".unstuck/tally.json", "<<<<<<< broken")]);
    let clone = lab.fresh_clone(&["--depth=1"]);
    has(&clone.run(&["run"]).ok().out, &["[scout]"]);
    let status = clone.run(&["status", "--json"]).json();
    assert_eq!(
        (status["spend"]["total_usd"].as_f64(), status["problems"][1]["status"].as_str()),
        (Some(0.017), Some("blocked"))
    );
}

#[test]
fn a_second_wake_in_the_checkout_idles_and_a_signal_keeps_the_cost() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    model.script([Act::text("..."), Act::Broken(End::Stall)]);
    let mut child = lab
        .command(&["run"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while model.asked().len() < 2 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    has(&lab.run(&["run"]).ok().out, &["another wake"]);
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(
        lab.trailer("Cause") == "interrupted" && lab.trailer("Cost-USD").parse::<f64>().unwrap() >= 0.0034
    );
}

#[test]
fn an_unpushed_merge_is_never_flattened() {
    let lab = Lab::briefed(&Model::start()).hosted();
    lab.git(&["switch", "--create", "side"]);
    lab.commit(&[("side.md", "x")]);
    lab.git(&["switch", "main"]);
    lab.git(&["merge", "--no-ff", "--no-commit", "side"]);
    lab.commit(&[("notes.md", "only in the merge")]);
    lab.fresh_clone(&[]).push(&[("other.md", "x")]);
    lab.run(&["run"]).fails(2, &["merge", "git pull"]);
    assert_eq!(lab.read("notes.md"), "only in the merge");
}

#[test]
fn neither_a_revert_nor_a_wrong_clock_loses_spend() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.clone().with("UNSTUCK_NOW", "2027-06-01T00:00:00Z").wake();
    lab.wake();
    lab.git(&["revert", "--no-edit", "HEAD"]);
    let spend = &lab.run(&["status", "--json"]).json()["spend"];
    assert_eq!([&spend["today_usd"], &spend["total_usd"]], [0.0034, 0.0068]);
}

#[test]
fn an_ignored_file_is_not_overwritten_and_a_failed_thread_keeps_the_report() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[(".gitignore", "report.md"), ("problems/p/report.md", "mine")]);
    model.script([Act::Fine, Act::Fine, Act::Fine, Act::error(401, "revoked")]);
    has(&lab.run(&["run", "--phases", "3"]).ok().out, &["[published]", "The thread failed"]);
    assert_eq!(
        [lab.read("problems/p/report.md"), lab.read("problems/p/tweet.md")],
        ["mine", "It costs little.\n"]
    );
}
