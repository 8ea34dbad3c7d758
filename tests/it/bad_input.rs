//! Each slip gets one message with the place, the cause and the next step, and changes nothing.

use crate::support::{Lab, Model, SPEC, has};

#[test]
fn a_bad_brief_slug_or_source_adds_nothing() {
    let lab = Lab::briefed(&Model::start());
    lab.write("../empty.md", " \n");
    lab.write("../picture.png", b"\x89PNG\0\0\0\0");
    let cases: [(&[&str], &[&str]); 9] = [
        (&["add", "  "], &["brief is empty"]),
        (&["add", "../empty.md"], &["empty.md:1", "brief is empty"]),
        (&["add", "notes/typo.md"], &["cannot read notes/typo.md"]),
        (&["add", "x", "--slug", "P"], &["taken", "--slug"]),
        (&["add", "x", "--slug", "../out"], &["`../out` cannot be a slug"]),
        (&["add", "x", "--source", "missing"], &["missing"]),
        (&["add", "x", "--source", "../picture.png"], &["picture.png", "not text"]),
        (&["pause", "../q"], &["no committed problem", "p"]),
        (&["log", "--since", "soon"], &["soon", "7d"]),
    ];
    for (args, words) in cases {
        lab.run(args).fails(2, words);
    }
    assert_eq!((lab.commits(), lab.git(&["status", "--porcelain"])), (2, String::new()));
}

#[test]
fn a_folder_that_is_no_lab_is_left_as_it_is() {
    let lab = Lab::empty();
    lab.run(&["research", ""]).fails(2, &["brief is empty"]);
    lab.run(&["-C", "nowhere", "status"]).fails(2, &["nowhere"]);
    has(&lab.run(&["run", "--json"]).fails(2, &["not in a lab", "unstuck init"]).out, &["{\"error\":"]);
    assert!(lab.list("").is_empty());
    lab.git(&["init"]);
    lab.commit(&[("main.c", "")]);
    lab.run(&["status"]).fails(2, &["not in a lab"]);
}

#[test]
fn a_broken_config_agent_rubric_or_variable_stops_before_any_call() {
    let model = Model::start();
    let files = [
        ("unstuck.toml", "format = 1\n[budget\n", "unstuck.toml:2"),
        ("unstuck.toml", "scuot = false", "did you mean `scout`?"),
        ("unstuck.toml", "format = 2", "upgrade"),
        ("agents/generator.md", "---\nmodel: stronk\n---\nx", "agents/generator.md:2"),
        (
            "agents/generator.md",
            "---\nname: g\nmodel strong\n---\nx",
            "generator.md:3: the front matter is not YAML",
        ),
        ("rubrics/default.md", "Be good.", "rubrics/default.md:1"),
    ];
    for (path, content, words) in files {
        let lab = Lab::planned(&model);
        lab.commit(&[(path, content)]);
        lab.run(&["run"]).fails(2, &[words]);
        assert_eq!(lab.commits(), 4);
    }
    let lab = Lab::planned(&model);
    for name in [
        "UNSTUCK_MODEL",
        "UNSTUCK_NOW",
        "UNSTUCK_WEBHOOK_URL",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        "UNSTUCK_WEB_ALLOW",
    ] {
        lab.clone().with(name, "not right?").run(&["run"]).fails(2, &[name]);
    }
    lab.clone().with("UNSTUCK_MODEL", "antropic/x").run(&["run"]).fails(2, &["did you mean `anthropic`?"]);
    assert_eq!((lab.commits(), model.asked().len()), (3, 0));
}

#[test]
fn a_detached_head_can_be_read_but_not_written() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.git(&["checkout", "--detach"]);
    for args in [&["run"][..], &["add", "x"], &["pause", "p"]] {
        lab.run(args).fails(2, &["detached", "git switch"]);
    }
    assert_eq!((lab.next(), model.asked().len()), ("plan".into(), 0));
}

#[test]
fn an_unreadable_file_blocks_its_problem_alone_once_for_each_content() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("problems/p/state.md", "# State\n\nstatus: in progres\n"), ("problems/q/problem.md", "Q")]);
    has(&lab.wake(), &["[blocked] p:"]);
    has(&lab.message(), &["problems/p/state.md:3", "did you mean `in_progress`?"]);
    assert_eq!(lab.read("problems/p/state.md"), "# State\n\nstatus: in progres\n");
    lab.commit(&[("unstuck.toml", "scout = false")]);
    has(&lab.wake(), &["[spec] q:"]);

    lab.commit(&[
        ("problems/p/state.md", "status: in_progress\nattempt: 1"),
        ("problems/p/spec.md", "\n### M1: no criteria"),
    ]);
    lab.wake();
    has(&lab.run(&["status"]).ok().out, &["p is blocked: problems/p/spec.md:2"]);
    lab.commit(&[("problems/p/spec.md", SPEC)]);
    let problem = &lab.run(&["status", "--json"]).json()["problems"][0];
    assert_eq!((problem["status"].as_str(), problem["attempt"].as_u64()), (Some("in_progress"), Some(1)));
}

#[test]
fn research_does_not_take_over_a_project_that_is_pushed_somewhere() {
    let lab = Lab::empty();
    lab.git(&["init", "--initial-branch=main"]);
    lab.commit(&[("main.c", "")]);
    let lab = lab.hosted();
    lab.run(&["research", "Why?"]).fails(2, &["--lab", "unstuck init"]);
    has(&lab.run(&["research", "--json"]).fails(2, &["required"]).out, &["{\"error\":"]);
    assert_eq!(lab.list(""), [".git", "main.c"]);
}
