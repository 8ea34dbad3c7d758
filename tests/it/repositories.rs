//! The kinds of clone and the git settings that people really have. Each works, or says what it is.

use std::sync::{Arc, Barrier};

use crate::leases::crowded;
use crate::support::http::{Response, Server};
use crate::support::{Act, Lab, Model, has, lacks};

#[test]
fn a_partial_clone_respects_the_lease_of_another_runner() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let model = Model::start();
        let lab = crowded(&model, 1).hosted();
        lab.git(&["-C", lab.remote().to_str().unwrap(), "config", "uploadpack.allowFilter", "true"]);
        let (partial, looked) = (lab.fresh_clone(&[filter]), Arc::new(Barrier::new(2)));
        let gate = Arc::clone(&looked);
        model.script([Act::Meanwhile(Box::new(move || _ = gate.wait()))]);
        let holder = lab.start(&["run"]);
        model.wait_for(1);
        let rival = partial.run(&["run"]);
        looked.wait();
        Lab::ended(holder).ok();
        has(&rival.ok().out, &["idle"]);

        partial.run(&["run", "--phases", "3"]).ok();
        assert_eq!((lab.tags().as_str(), model.asked().len()), ("[spec][draft][pass][published]", 7));
        assert_eq!(partial.total(), 0.0238);
    }
}

#[test]
fn a_split_index_a_sparse_checkout_and_a_linked_work_tree_work() {
    let setups: [&[&str]; 4] = [
        &["update-index", "--split-index"],
        &["sparse-checkout", "set", "agents"],
        &["sparse-checkout", "set", "--sparse-index", "agents"],
        &["worktree", "add", "--quiet", "--force", "../linked", "main"],
    ];
    for setup in setups {
        let mut lab = Lab::briefed(&Model::start()).hosted();
        lab.git(setup);
        if setup[0] == "worktree" {
            lab.dir = lab.dir.with_file_name("linked");
        }
        lab.run(&["say", "p", "hello"]).ok();
        has(&lab.wake(), &["[spec]"]);
        has(&lab.wake(), &["[draft]"]);
    }
}

#[test]
fn a_format_that_cannot_be_read_is_named_with_its_remedy() {
    let formats = [
        ("--object-format=sha256", ["SHA-256", "git fast-export"]),
        ("--ref-format=reftable", ["reftable", "git refs migrate"]),
    ];
    for (format, words) in formats {
        let lab = Lab::empty();
        // An older git cannot make such a repository.
        if lab.program("git").args(["init", "--quiet", format]).output().unwrap().status.success() {
            for command in ["init", "run", "status"] {
                lab.run(&[command]).fails(2, &words);
            }
        }
    }
}

#[test]
fn a_lab_of_another_user_opens_where_git_trusts_it() {
    let lab = Lab::briefed(&Model::start());
    // Only root can give a folder away.
    if std::os::unix::fs::chown(&lab.dir, Some(4242), None).is_err() {
        return;
    }
    lab.run(&["run"]).fails(2, &["another user", "safe.directory"]);
    let all_below = lab.dir.with_file_name("*");
    lab.git(&["config", "--global", "safe.directory", all_below.to_str().unwrap()]);
    let does_git_trust_it = lab.program("git").arg("status").output().unwrap().status.success();
    assert_eq!(lab.run(&["run"]).code == 0, does_git_trust_it);
}

#[test]
fn init_inside_another_repository_says_so() {
    let outer = Lab::empty();
    outer.git(&["init", "--quiet"]);
    has(&outer.run(&["init", "tools/lab"]).ok().err, &["nested repository", ".gitignore"]);
    outer.write(".gitignore", "ignored/\n");
    assert_eq!(outer.run(&["init", "ignored"]).ok().err, "");
}

#[test]
fn files_are_stored_as_git_would_store_them_and_keep_their_form() {
    let lab = Lab::new(&Model::start());
    lab.commit(&[(".gitattributes", "*.csv text\n*.md text eol=crlf\n")]);
    lab.write("../costs.csv", "item,cost\r\npump,7\r\n");
    lab.run(&["add", "What does it cost?", "--slug", "p", "--source", "../costs.csv"]).ok();
    assert_eq!(lab.git(&["show", "HEAD:problems/p/sources/costs.csv"]), "item,cost\npump,7");
    has(&lab.wake(), &["[spec]"]);
    has(&lab.wake(), &["[draft]"]);
    has(&lab.read("problems/p/spec.md"), &["\r\n"]);

    let lab = Lab::briefed(&Model::start());
    let utf_16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let brief = utf_16("\u{feff}# Что это стоит?\r\n");
    lab.write("problems/p/problem.md", &brief);
    lab.commit(&[]);
    lab.run(&["say", "p", "hello"]).ok();
    let saved = std::fs::read(lab.dir.join("problems/p/problem.md")).unwrap();
    assert!(saved.starts_with(&brief) && saved.ends_with(&utf_16("hello\r\n")), "{saved:?}");
}

#[test]
fn an_lfs_pointer_is_resolved_or_else_named_before_any_spend() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    let id = "ab".repeat(32);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 19\n");
    lab.commit(&[("problems/p/sources/a.txt", &pointer), ("unstuck.toml", "scout = false")]);
    for command in ["doctor", "run"] {
        has(&lab.run(&[command]).out, &["sources/a.txt", "Git LFS pointer", "git lfs pull"]);
    }
    assert!(model.asked().is_empty());

    lab.write(&format!(".git/lfs/objects/ab/ab/{id}"), "It costs 7 dollars.");
    model.script([Act::Call("read", serde_json::json!({ "path": "sources/a.txt" }))]);
    has(&lab.wake(), &["[draft]"]);
    has(&model.last().last, &["It costs 7 dollars."]);
}

#[test]
fn a_disk_that_takes_no_more_still_gives_a_notice() {
    for is_hosted in [true, false] {
        let (model, hook) = (Model::start(), Server::start(|_| Response::status(200)));
        let lab = Lab::briefed(&model).with("UNSTUCK_WEBHOOK_URL", &hook.url("/"));
        let lab = if is_hosted { lab.hosted() } else { lab };
        // With no room for a file to grow, every write fails as it would on a full disk.
        let script = r#"trap "" XFSZ; ulimit -f 0; exec "$0" run"#;
        let mut shell = lab.program("sh");
        shell.envs(lab.vars.clone()).args(["-c", script, env!("CARGO_BIN_EXE_unstuck")]);
        let ran = shell.output().unwrap();
        assert_eq!((ran.status.code(), hook.seen().len(), model.asked().len()), (Some(3), 1, 0), "{ran:?}");
        has(&hook.seen()[0].body, &["[error]"]);
        has(&lab.wake(), &["[spec]"]);
    }
}

#[test]
fn a_question_stays_whole_and_stays_text() {
    let lab = Lab::new(&Model::start());
    let add = |question: &str| lab.run(&["add", question, "--json"]).json();
    let question = "Why is Vec<String> slower than Box<str>?";
    add(question);
    has(&lab.message(), &[question]);

    let questions = ["为什么中国的房价在过去二十年里一直上涨？", "为什么中国的房价在过去二十年里没有下跌？"];
    assert_ne!(add(questions[0])["slug"], add(questions[1])["slug"]);

    add("What closes GH-2?");
    lacks(&lab.message(), &["GH-2"]);
    has(&lab.run(&["status", "--json"]).out, &[question, questions[0], questions[1], "What closes GH-2?"]);
}
