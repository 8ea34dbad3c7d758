//! An owner who rewrites history, switches branches and sets rules. Nothing of theirs is pushed against their will,
//! and no spend is forgotten or made up.

use crate::leases::crowded;
use crate::support::{Act, Lab, Model, has, lacks};

fn on_remote(lab: &Lab, args: &[&str]) -> String {
    lab.git(&[&["-C", lab.remote().to_str().unwrap()], args].concat())
}

fn files_on_remote(lab: &Lab) -> String {
    on_remote(lab, &["log", "--name-only", "--format=", "--branches"])
}

fn force_push_last_commit_away(owner: &Lab) {
    owner.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    owner.git(&["push", "--quiet", "--force"]);
}

#[test]
fn a_commit_that_was_force_pushed_away_never_comes_back() {
    for keeps_reflog in [true, false] {
        let model = Model::start();
        let owner = Lab::briefed(&model).hosted();
        owner.push(&[("leak.txt", "a password")]);
        let runner = owner.fresh_clone(&[&format!("--config=core.logAllRefUpdates={keeps_reflog}")]);
        force_push_last_commit_away(&owner);
        for n in 0..8 {
            runner.run(&["run"]).fails(2, &["rewritten", "git reset --hard origin/main"]);
            runner.git(&["reflog", "expire", "--expire=now", "--all"]);
            owner.push(&[("notes.md", &n.to_string())]);
        }
        assert!(model.asked().is_empty());
        runner.git(&["reset", "--quiet", "--hard", "origin/main"]);
        runner.run(&["run"]).ok();
        assert_eq!(owner.tags(), "[spec]");
        lacks(&files_on_remote(&owner), &["leak.txt"]);
    }
}

#[test]
fn a_rebased_copy_does_not_come_back_either_and_every_command_says_why() {
    let owner = Lab::briefed(&Model::start()).hosted();
    owner.push(&[("leak.txt", "a password")]);
    let runner = owner.fresh_clone(&[]);
    force_push_last_commit_away(&owner);
    owner.push(&[("notes.md", "new")]);
    has(&runner.run(&["status"]).ok().err, &["rewritten"]);
    has(&runner.run(&["doctor"]).out, &["rewritten"]);
    let said = runner.run(&["say", "p", "hello"]);
    has(&said.err, &["rewritten"]);
    lacks(&said.out, &["Push"]);

    runner.git(&["rebase", "--quiet", "origin/main"]);
    for _ in 0..2 {
        runner.run(&["run"]).fails(2, &["rewritten"]);
        runner.git(&["reflog", "expire", "--expire=now", "--all"]);
    }
    lacks(&files_on_remote(&owner), &["leak.txt"]);
}

#[test]
fn a_wake_that_was_force_pushed_away_stays_away_where_git_does_not_track_the_branch() {
    let owner = Lab::briefed(&Model::start()).hosted();
    let runner = owner.fresh_clone(&[]);
    runner.git(&["config", "remote.origin.fetch", "+refs/heads/other:refs/remotes/origin/other"]);
    runner.run(&["run"]).ok();
    on_remote(&owner, &["update-ref", "refs/heads/main", "main~"]);
    runner.run(&["run"]).fails(2, &["rewritten"]);
}

#[test]
fn an_amend_that_is_not_yet_force_pushed_is_neither_undone_nor_counted_twice() {
    let lab = Lab::briefed(&Model::start()).hosted();
    lab.push(&[("leak.txt", "a password"), ("notes.md", "mine")]);
    lab.git(&["rm", "--quiet", "leak.txt"]);
    lab.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    lab.run(&["run"]).fails(2, &["this checkout has rewritten", "git push --force"]);
    assert!(!lab.dir.join("leak.txt").exists());
    lab.git(&["push", "--quiet", "--force"]);
    lab.wake();

    // With no reflog the amend cannot be seen, and the commit is replayed.
    lab.git(&["commit", "--quiet", "--amend", "--message", &lab.message().replace("1 milestone", "a plan")]);
    lab.git(&["reflog", "expire", "--expire=now", "--all"]);
    lab.wake();
    assert_eq!((lab.tags().as_str(), lab.total()), ("[spec][draft]", 0.0068));
}

#[test]
fn an_empty_commit_is_replayed_too() {
    let lab = Lab::briefed(&Model::start()).hosted();
    lab.git(&["commit", "--quiet", "--allow-empty", "--message", "A marker"]);
    lab.fresh_clone(&[]).push(&[("other.md", "theirs")]);
    lab.run(&["run"]).ok();
    has(&on_remote(&lab, &["log", "--format=%s", "main"]), &["A marker"]);
}

#[test]
fn a_force_push_in_mid_phase_stands_and_the_work_lands_at_its_real_cost() {
    for is_reworded in [true, false] {
        let model = Model::start();
        let owner = Lab::briefed(&model).hosted();
        owner.push(&[("leak.txt", "a password")]);
        let (runner, person) = (owner.fresh_clone(&[]), owner.clone());
        model.script([Act::Meanwhile(Box::new(move || {
            if is_reworded {
                person.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
                person.git(&["push", "--quiet", "--force"]);
            } else {
                force_push_last_commit_away(&person);
            }
        }))]);
        has(&runner.run(&["run"]).ok().err, &["rewritten", "lands on the remote alone"]);
        assert_eq!(files_on_remote(&owner).contains("leak.txt"), is_reworded);
        let later = owner.fresh_clone(&[]).at("15:00");
        later.wake();
        assert_eq!((owner.tags().as_str(), later.total()), ("[spec][draft]", 0.0068));
    }
}

#[test]
fn a_branch_that_is_started_in_mid_phase_stays_local() {
    for is_hosted in [true, false] {
        let model = Model::start();
        let lab = if is_hosted { Lab::briefed(&model).hosted() } else { Lab::briefed(&model) };
        let person = lab.clone();
        model.script([Act::Meanwhile(Box::new(move || {
            person.git(&["switch", "--quiet", "--create", "private"]);
            person.commit(&[("diary.md", "mine")]);
        }))]);
        lab.run(&["run"]);
        assert_eq!((lab.message().as_str(), lab.git(&["status", "--porcelain"]).as_str()), ("By hand", ""));
        if is_hosted {
            assert_eq!(lab.tags(), "[spec]");
            lacks(&files_on_remote(&lab), &["diary.md"]);
        }
        lab.git(&["switch", "--quiet", "main"]);
        lab.run(&["run"]).ok();
        assert_eq!(lab.git(&["log", "--format=%s", "--grep=^\\[spec"]), "[spec] p: 1 milestone");
        assert_eq!(model.asked().len(), if is_hosted { 2 } else { 1 });
    }
}

#[test]
fn a_branch_that_follows_main_is_not_pushed_to_it() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.git(&["switch", "--quiet", "--create", "private", "origin/main"]);
    lab.commit(&[("diary.md", "mine")]);
    lab.run(&["run"]).fails(2, &["`private` follows origin/main", "--no-push"]);
    lab.run(&["say", "p", "hello"]).ok();
    has(&lab.run(&["run", "--no-push"]).ok().out, &["[spec]"]);
    lacks(&files_on_remote(&lab), &["diary.md", "spec.md"]);
}

#[test]
fn spend_outlasts_a_squash_dropped_commits_and_a_renamed_folder() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    let spend = |lab: &Lab| {
        let status = lab.run(&["status", "--json"]).json();
        [&status["spend"]["total_usd"], &status["spend"]["today_usd"], &status["problems"][0]["cost_usd"]]
            .map(|usd| usd.as_f64().unwrap())
    };
    lab.run(&["run", "--phases", "2"]).ok();
    lab.git(&["reset", "--soft", "HEAD~2"]);
    lab.commit(&[]);
    lab.git(&["push", "--quiet", "--force"]);
    assert_eq!([spend(&lab), spend(&lab.fresh_clone(&["--depth=1"]))], [[0.0068; 3]; 2]);

    lab.git(&["mv", "problems/p", "problems/renamed"]);
    let edited =
        ["problems/renamed/problem.md", "problems/renamed/spec.md"].map(|path| (path, lab.read(path) + "\n"));
    lab.push(&edited.each_ref().map(|(path, text)| (*path, text.as_str())));
    assert_eq!(spend(&lab), [0.0068; 3]);

    has(&lab.wake(), &["[pass] renamed"]);
    force_push_last_commit_away(&lab);
    lab.wake();
    assert_eq!(spend(&lab), [0.0136; 3]);
}

#[test]
fn a_problem_whose_commit_is_refused_is_blocked_and_the_rest_go_on() {
    let model = Model::start();
    let lab = crowded(&model, 2).hosted();
    let picky = r#"while read -r old new ref; do
        [ "$ref" = refs/heads/main ] && git diff --name-only "$old" "$new" | grep -q problems/p0 &&
            echo "fatal: found a secret" && exit 1
    done; exit 0"#;
    Lab::hook(&lab.remote(), "pre-receive", picky);
    lab.run(&["run", "--phases", "9"]).ok();
    assert_eq!((lab.tags().as_str(), lab.total()), ("[blocked][spec][draft][pass][published]", 0.0272));
    has(&lab.run(&["status"]).ok().out, &["p0 is blocked", "found a secret"]);

    Lab::hook(&lab.remote(), "pre-receive", "true");
    lab.run(&["unblock", "p0"]).ok();
    has(&lab.run(&["run"]).ok().out, &["[spec] p0"]);
    assert_eq!((model.asked().len(), lab.total()), (8, 0.0272));
}

#[test]
fn a_rule_that_the_token_may_bypass_is_no_refusal() {
    let lab = Lab::briefed(&Model::start()).hosted();
    let notice = "echo 'Bypassed rule violations for refs/heads/main: cannot update this protected ref.'";
    Lab::hook(&lab.remote(), "pre-receive", notice);
    lab.wake();
    assert_eq!(lab.tags(), "[spec]");
}

#[test]
fn a_signed_commit_is_never_pushed_unsigned() {
    let lab = Lab::briefed(&Model::start()).hosted();
    // Git asks no more of a signing program than this, so the test needs neither GnuPG nor a key.
    let signer = r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'";
    Lab::hook(&lab.dir.join(".git"), "signer", signer);
    lab.git(&["config", "gpg.program", lab.dir.join(".git/hooks/signer").to_str().unwrap()]);
    lab.git(&["config", "user.name", "Owner"]);
    lab.git(&["config", "user.email", "owner@localhost"]);
    lab.commit(&[("notes.md", "mine")]);
    lab.git(&["commit", "--quiet", "--amend", "--no-edit", "--gpg-sign"]);
    lab.fresh_clone(&[]).push(&[("other.md", "theirs")]);
    lab.run(&["run"]).fails(2, &["would drop its signature", "git rebase --gpg-sign"]);
    lacks(&files_on_remote(&lab), &["notes.md"]);

    lab.git(&["config", "commit.gpgsign", "true"]);
    lab.run(&["say", "p", "hello"]).ok();
    lab.run(&["run"]).ok();
    for (commit, subject) in [("main", "[spec]"), ("main~", "p"), ("main~2", "By hand")] {
        has(&on_remote(&lab, &["cat-file", "commit", commit]), &["gpgsig", subject]);
    }

    Lab::hook(&lab.dir.join(".git"), "signer", "false");
    lab.run(&["say", "p", "again"]).fails(2, &["cannot sign your commit"]);
    has(&lab.run(&["run"]).ok().err, &["cannot be signed"]);
}

#[test]
fn a_renamed_remote_branch_is_named_and_not_put_back() {
    let lab = Lab::briefed(&Model::start()).hosted();
    on_remote(&lab, &["branch", "--move", "main", "trunk"]);
    let follow = "git branch -m main trunk && git fetch origin && git branch -u origin/trunk";
    for _ in 0..2 {
        lab.run(&["run"]).fails(3, &["no branch `main`", follow]);
    }
    assert!(lab.program("sh").args(["-c", follow]).output().unwrap().status.success());
    lab.wake();
    assert_eq!(
        on_remote(&lab, &["branch", "--format=%(refname:short) %(subject)"]),
        "trunk [spec] p: 1 milestone"
    );
}
