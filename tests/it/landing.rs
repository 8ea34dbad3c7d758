//! Syncing and landing beside people and other runners.

use crate::support::http::{Response, Server};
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
    assert_eq!(model.asked().len(), 6);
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
fn a_remote_that_cannot_be_pushed_to_costs_nothing_and_its_token_stays_hidden() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.git(&["config", "remote.origin.pushurl", &Server::closed().replace("://", "://user:SECRET-TOKEN@")]);
    lacks(&lab.run(&["run"]).fails(3, &["cannot push", "next run"]).err, &["SECRET-TOKEN"]);
    assert!(model.asked().is_empty());
    lab.git(&["config", "--unset", "remote.origin.pushurl"]);
    lab.wake();
    assert_eq!(lab.tags(), "[spec]");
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
fn a_protected_branch_is_found_before_anything_is_spent() {
    for hook in [("pre-receive", "! grep -q refs/heads/main"), ("update", r#"[ "$1" != refs/heads/main ]"#)] {
        let (model, webhook) = (Model::start(), Server::start(|_| Response::status(200)));
        let lab = Lab::briefed(&model).hosted().with("UNSTUCK_WEBHOOK_URL", &webhook.url("/"));
        Lab::hook(&lab.remote(), hook.0, hook.1);
        for _ in 0..2 {
            lab.fresh_clone(&[]).run(&["run"]).fails(3, &["refuses this runner's pushes", "protection"]);
        }
        assert_eq!((model.asked().len(), webhook.seen().len()), (0, 1));
        Lab::hook(&lab.remote(), hook.0, "true");
        lab.wake();
        assert_eq!(lab.git(&["ls-remote", "origin", "refs/unstuck/*"]).lines().count(), 1);
    }
}

#[test]
fn work_whose_landing_is_refused_lands_later_for_nothing() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    let remote = lab.remote();
    model.script([Act::Meanwhile(Box::new(move || Lab::hook(&remote, "pre-receive", "false")))]);
    lab.run(&["run"]).fails(3, &["cannot push", "next run lands it"]);
    Lab::hook(&lab.remote(), "pre-receive", "true");
    lab.wake();
    assert_eq!((lab.tags().as_str(), model.asked().len(), lab.total()), ("[spec]", 1, 0.0034));
}

#[test]
fn a_push_whose_answer_is_lost_lands_once() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    Lab::hook(
        &lab.remote(),
        "reference-transaction",
        r#"[ "$1" != committed ] || { echo >>lost; kill -9 $PPID; }"#,
    );
    lab.wake();
    assert_eq!(std::fs::read(lab.remote().join("lost")).unwrap().len(), 2);
    assert_eq!((lab.tags().as_str(), model.asked().len(), lab.total()), ("[spec]", 1, 0.0034));
}

#[test]
fn a_kill_between_the_ref_and_the_work_tree_is_repaired_around_a_persons_edit() {
    for (is_hosted, is_note_lost) in [(true, false), (true, true), (false, false)] {
        let model = Model::start();
        let lab = Lab::planned(&model);
        let lab = if is_hosted { lab.hosted() } else { lab };
        lab.run(&["run", "--phases", "2"]).ok();
        lab.kill_at("branch-moved", 1);
        lab.write("README.md", "my edit");
        lab.write("problems/p/report.md", "# It co");
        lab.write(".git/index.lock", "");
        if is_note_lost {
            std::fs::remove_file(lab.dir.join(".git/unstuck/moving")).unwrap();
        }
        has(&lab.run(&["run"]).ok().out, &["[scout]"]);
        assert_eq!((lab.git(&["status", "--porcelain"]).as_str(), lab.total()), (" M README.md", 0.0238));
        assert_eq!(lab.read("README.md"), "my edit");
    }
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
    model.script([Act::Fine, Act::Fine, Act::Fine, Act::Fine, Act::error(401, "revoked")]);
    has(&lab.run(&["run", "--phases", "3"]).ok().out, &["[published]", "The thread failed"]);
    assert_eq!(
        [lab.read("problems/p/report.md"), lab.read("problems/p/tweet.md")],
        ["mine", "It costs little.\n"]
    );
}

#[test]
fn a_staged_revert_is_left_alone_and_a_pushed_one_loses_no_spend_in_a_shallow_clone() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.run(&["run", "--phases", "2"]).ok();
    lab.git(&["revert", "--no-commit", "HEAD"]);
    let staged = lab.git(&["status", "--porcelain"]);
    lab.run(&["status"]).ok();
    assert!(!staged.is_empty() && lab.git(&["status", "--porcelain"]) == staged);
    lab.push(&[]);
    assert_eq!(lab.fresh_clone(&["--depth=1"]).total(), 0.0068);
    lab.fresh_clone(&["--depth=1"]).run(&["run"]).ok();
    assert_eq!(lab.total(), 0.0102);
}

#[test]
fn a_pause_in_mid_phase_keeps_the_work_for_the_resume() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    model.script([meanwhile(&lab, "problems/p/state.md", "status: paused\nresume_as: no_spec")]);
    lab.run(&["run"]).ok();
    lab.run(&["resume", "p"]).ok();
    lab.run(&["run"]).ok();
    assert_eq!((lab.tags().as_str(), model.asked().len()), ("[error][spec]", 1));
}

#[test]
fn a_lab_that_never_fetches_is_packed_all_the_same() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    for name in ["a", "b"] {
        lab.commit(&[(name, name)]);
        lab.git(&["repack", "--quiet"]);
    }
    lab.git(&["config", "gc.autoPackLimit", "1"]);
    lab.git(&["config", "gc.autoDetach", "false"]);
    let old_packs = lab.list(".git/objects/pack");
    has(&lab.wake(), &["[spec] p"]);
    assert!(lab.list(".git/objects/pack").iter().all(|pack| !old_packs.contains(pack)));
}
