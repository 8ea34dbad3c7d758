//! Tests as a part of a solution: proving them, running them on rivals, and what may be shipped.

use serde_json::{Value, json};

use crate::solve::{crew, faults, verdict, watched};
use crate::support::model::Asked;
use crate::support::{Act, Lab, Model, Ran, has, lacks};

const TESTS: &str = "python3 -m unittest";
/// It is wrong for a negative number, which its tests do not try.
const SIZE: &str = "def size(n):\n    return f'{n // 1000} kB'\n";
const RIGHT: &str = "sed -i 's|n // 1000|int(n / 1000)|' size.py";
/// It mends only the task's example.
const PARTIAL: &str = "sed -i 's|n // 1000|n // 1000 + (n < 0)|' size.py";
const TASK: &str = "size(-1500) should be -1 kB";

fn project(model: &Model) -> Lab {
    let lab = Lab::empty().using(model).with("PATH", "/usr/bin:/bin");
    lab.write("size.py", SIZE);
    let test = "import unittest\nfrom size import size\n\n\nclass Size(unittest.TestCase):\n    def test_two(self):\n        \
        self.assertEqual(size(2000), '2 kB')\n";
    lab.write("test_size.py", test);
    lab
}

/// A command that adds a test to the owner's file.
fn add_test(number: i32, expected: &str) -> String {
    format!(
        "printf \"\\n    def test_new(self):\\n        self.assertEqual(size({number}), '{expected}')\\n\" >>test_size.py"
    )
}

/// The workers run these commands, and the judge sees no difference.
fn workers(commands: &[String]) -> impl Fn(&Asked) -> Act + use<> {
    let commands = commands.to_vec();
    let crew = crew(move |worker, _| commands[worker].clone());
    move |asked| if asked.text.contains("# The second solution") { verdict("tie") } else { crew(asked) }
}

fn solve(lab: &Lab, task: &str, workers: usize, flags: &[&str]) -> Ran {
    let usual = [
        "solve",
        task,
        "--test-cmd",
        TESTS,
        "--intel",
        "0",
        "--reruns",
        "0",
        "--workers",
        &workers.to_string(),
    ];
    lab.run(&[&usual, flags].concat())
}

fn json(ran: &Ran) -> Value {
    serde_json::from_str(&ran.out).unwrap()
}

#[test]
fn a_proven_test_ships_and_shows_up_a_wrong_fix_that_the_gate_passed() {
    let (model, asked) = watched(workers(&[
        format!("{PARTIAL}; {}", add_test(-1500, "-1 kB")),
        format!(
            "{RIGHT}; {}",
            add_test(-2000, "-2 kB")
                .replace("self.assertEqual(", "self.assertEqual(size(-1), '0 kB'); self.assertEqual(")
        ),
        format!("{RIGHT}; {}", add_test(3000, "3 kB")),
    ]));
    let lab = project(&model);
    let ran = solve(&lab, TASK, 3, &["--apply"]).ok();
    has(
        &ran.out,
        &[
            "1  worker 2",
            "unproven",
            "It passes the tests of worker 1. Its tests fail on worker 1.",
            "REVIEWED",
        ],
    );
    has(&lab.read("test_size.py"), &["size(-2000)"]);
    assert_eq!(lab.list("runs/2026-03-01-001/WINNER"), ["size.py", "winner.patch"]);
    let reviews = asked("It fails test set 2");
    assert_eq!((reviews.len(), &reviews[0].tools[..2]), (1, &["read".to_owned(), "run".to_owned()][..]));
    has(&reviews[0].text, &["+        self.assertEqual(size(-1)", "'-1 kB' != '-2 kB'"]);
    let board = lab.read("runs/2026-03-01-001/leaderboard.md");
    has(
        &board,
        &[
            "The winner is worker 2",
            "The tests of worker 2 printed:",
            "The first is worker 1, and the second is worker 2. In all, it is a tie. R",
        ],
    );
}

#[test]
fn a_test_that_fits_only_its_author_wins_nothing_and_one_that_fails_on_its_author_is_left_out() {
    let model = Model::start();
    let helper = "printf '\\ndef _thousands(n):\\n    return int(n / 1000)\\n' >>size.py; echo 'from size import _thousands' >test_mine.py";
    model.steer(workers(&[format!("{RIGHT}; {helper}"), format!("{RIGHT}; {}", add_test(-1500, "-9 kB"))]));
    let result = solve(&project(&model), TASK, 2, &["--json"]).json();
    assert_eq!((faults(&result), result["winner"].as_str()), (vec!["stable"; 2], Some("worker 2 (fastest)")));
    assert_eq!(
        (&result["entries"][1]["own_tests"], &result["entries"][1]["files"]),
        (&json!("failing"), &json!(["size.py"]))
    );
    has(&result["notes"].to_string(), &["does not count: they rely on the name `_thousands`"]);
}

#[test]
fn the_judge_runs_a_lone_entry_and_may_reject_it_and_one_that_it_accepts_is_called_unproven() {
    let model = Model::start();
    let lab = project(&model);
    let comment =
        || [Act::Call("run", json!({ "command": "echo '# Mended' >>size.py" })), Act::text("Done.")];
    model.script(comment().into_iter().chain([
        Act::Call(
            "run",
            json!({ "command": "tail -n 1 size.py; python3 -c 'import size; print(size.size(-1500))'" }),
        ),
        Act::Json(json!({ "reason": "It is only a comment.", "verdict": "reject", "wrong_tests": [] })),
    ]));
    let ran = solve(&lab, TASK, 1, &["--apply"]);
    assert_eq!((ran.code, lab.read("size.py").as_str()), (1, SIZE));
    has(&model.last().last, &["# Mended\n-2 kB"]);
    has(
        &ran.out,
        &[
            "The judge accepted no solution",
            "Rejected by the judge: worker 1 (simplest): It is only a comment.",
        ],
    );

    model.script(comment().into_iter().chain([(); 3].map(|()| Act::text("No idea."))));
    assert_eq!(solve(&lab, TASK, 1, &[]).code, 1);
    model.script(comment());
    let result = solve(&lab, TASK, 1, &["--json"]).json();
    assert_eq!(result["proven"], false);
    has(result["why"].as_str().unwrap(), &["It is unproven"]);
}

#[test]
fn in_a_lab_a_rejection_blocks_and_the_site_says_why_a_winner_won() {
    let model = Model::start();
    let crew = workers(&[format!("{RIGHT}; seq 3200 >table.txt; {}", add_test(-1500, "-1 kB"))]);
    model.steer(move |asked| {
        match asked.text.contains("# The solution to review") && !asked.text.contains("Again") {
            true => Act::Json(json!({ "reason": "Not <b>this</b>.", "verdict": "reject" })),
            false => crew(asked),
        }
    });
    let lab = project(&model);
    lab.run(&["init"]).ok();
    let brief = format!("---\nmode: solve\ndir: .\ntest_cmd: {TESTS}\nworkers: 1\nintel: 0\n---\n# {TASK}\n");
    lab.commit(&[("problems/s/problem.md", &brief)]);
    has(&[(); 3].map(|()| lab.wake())[2], &["[blocked]", "the judge accepted no solution"]);
    lab.commit(&[("problems/s/problem.md", &format!("{brief}\nAgain.\n"))]);
    has(&[(); 3].map(|()| lab.wake())[2], &["[winner]"]);
    lab.run(&["site", "--out", "../site"]).ok();
    let page = lab.read("../site/problems/s/index.html");
    has(&page, &["Only the first 3000 of its 32", "Open the whole patch"]);
    has(&lab.read("../site/problems/s/runs/2026-03-01-002/worker-1-try-1.txt"), &["\n+3200\n"]);
    has(&page, &["which had no rival", "fail without the change and pass with it", "Not &lt;b&gt;this"]);
}

#[test]
fn tests_are_updated_when_the_task_asks_and_otherwise_the_flag_is_named() {
    let model = Model::start();
    let update = "sed -i s/kB/KB/ size.py test_size.py";
    model.steer(workers(&[
        update.into(),
        "sed -i s/kB/KB/ size.py; sed -i 's/self.assert.*/pass/' test_size.py".into(),
    ]));
    let lab = project(&model);
    let unasked = solve(&lab, "Print KB", 1, &[]);
    assert_eq!(unasked.code, 1);
    has(&unasked.out, &["`--protect '!test_size.py'` would allow that"]);
    solve(&lab, "Print KB", 1, &["--protect", "!test_size.py"]).ok();

    let ran = solve(&lab, "Print KB, and update the tests", 2, &["--apply"]).ok();
    has(
        &ran.out,
        &[
            "changes existing tests or configuration: test_size.py",
            "worker 2 (fastest): it weakens the tests",
        ],
    );
    has(&lab.read("test_size.py"), &["'2 KB'"]);
}

#[test]
fn a_manifest_ships_whole_when_the_task_asks_and_never_weakens_the_gate() {
    let model = Model::start();
    let declare = |text: &str| format!("{RIGHT}; printf '{text}\\n' >>pyproject.toml");
    model.steer(workers(&[
        declare("dependencies = [\"dateutil\"]"),
        declare("[tool.pytest.ini_options]\\naddopts = \"-k none\""),
        declare("dependencies = [\"dateutil @ http://127.0.0.1:9/d.whl\"]"),
    ]));
    let lab = project(&model);
    lab.write("pyproject.toml", "[project]\nname = 'size'\n");
    has(faults(&json(&solve(&lab, "Use dateutil", 1, &["--json"])))[0], &["`--protect '!pyproject.toml'`"]);
    let result =
        solve(&lab, "Use dateutil and declare it in pyproject.toml", 3, &["--json", "--apply"]).json();
    has(
        &faults(&result).join("\n"),
        &["stable\n", "could weaken the gate", "an address that the task does not give"],
    );
    has(&lab.read("pyproject.toml"), &["dependencies = [\"dateutil\"]"]);
}

#[test]
fn a_skipped_test_has_not_passed() {
    let model = Model::start();
    model.steer(workers(&[
        "sed -i 's/    return.*/    import unittest; raise unittest.SkipTest/' size.py".into()
    ]));
    let lab = project(&model);
    lab.write("size.py", SIZE.replace("1000", "10"));
    has(faults(&json(&solve(&lab, TASK, 1, &["--json"])))[0], &["a skipped test has not passed"]);
}

#[test]
fn a_suite_that_cannot_run_is_shown_with_its_cause_and_nothing_is_spent() {
    let model = Model::start();
    let lab = project(&model);
    lab.write("test_more.py", "import not_installed\n");
    solve(&lab, TASK, 1, &[])
        .fails(2, &["`not_installed` is not installed", "ModuleNotFoundError", "--expect-failure"]);
    has(
        &solve(&lab, TASK, 1, &["--expect-failure", "--dry-run"]).ok().out,
        &["The tests fail as they are", "FAILED (errors=1)"],
    );
    lab.write("test_more.py", "import socket\nsocket.socket()\n");
    lab.write("unstuck.toml", "sandbox.namespaces = false");
    solve(&lab, TASK, 1, &[]).fails(2, &["a test needs a socket", "allow namespaces"]);
    assert!(model.asked().is_empty());
}

#[test]
fn a_new_file_that_git_ignores_ships_if_the_code_needs_it_and_one_that_is_not_text_is_a_fault() {
    let model = Model::start();
    let lab = project(&model);
    lab.write(".gitignore", "*.json\n");
    let needing = |name: &str| {
        Act::Call(
            "run",
            json!({ "command": format!("{RIGHT}; echo \"UNITS = '{name}'\" >>size.py; printf '\\0' >units.bin") }),
        )
    };
    model.script([
        Act::Call("write", json!({ "path": "units.json", "content": "[]" })),
        needing("units.json"),
        Act::text("Done."),
    ]);
    assert_eq!(
        solve(&lab, TASK, 1, &["--json"]).json()["entries"][0]["files"],
        json!(["size.py", "units.json"])
    );
    model.script([needing("units.bin"), Act::text("Done.")]);
    has(faults(&json(&solve(&lab, TASK, 1, &["--json"])))[0], &["units.bin, which a patch cannot carry"]);
}

#[test]
fn the_history_of_a_subfolder_holds_neither_the_rest_of_the_repository_nor_a_file_of_secrets() {
    let look = "git stash -q && git stash pop -q && git status --short; git show HEAD~:./old.py; git cat-file --batch-all-objects --batch";
    let (model, asked) = watched(workers(&[format!("{RIGHT}; {look}")]));
    let mut lab = project(&model);
    lab.git(&["init", "--quiet"]);
    lab.commit(&[
        ("deploy.yml", "SECRET 1"),
        ("app/.env", "SECRET 2"),
        ("app/secrets.py", "SECRET 3"),
        ("app/old.py", "EARLIER"),
    ]);
    lab.git(&["mv", "size.py", "test_size.py", "app"]);
    lab.git(&["rm", "--quiet", "app/secrets.py", "app/old.py"]);
    lab.commit(&[]);
    lab.dir.push("app");
    solve(&lab, TASK, 1, &[]).ok();
    let seen = asked("Let me look").remove(0).last;
    has(&seen, &["M size.py\nEARLIER"]);
    lacks(&seen, &["SECRET"]);
}

#[test]
fn a_worker_gets_plain_text_and_its_writes_keep_line_endings() {
    let model = Model::start();
    let lab = project(&model);
    lab.write("size.py", SIZE.replace('\n', "\r\n"));
    lab.write("tests/__init__.py", "");
    model.script([
        Act::Call("write", json!({ "path": "size.py", "content": SIZE.replace("n // 1000", "int(n / 1000)") })),
        Act::Call("run", json!({ "command": format!(r"printf '\33[1;31mred\33[0m'; {}", add_test(-1500, "-1 kB").replace("test_size.py", "test_new.py").replace("printf \"", "cp test_size.py test_new.py; printf \"")) })),
        Act::text("Done."),
    ]);
    solve(&lab, TASK, 1, &["--out", "../fixed.py"]).ok();
    assert_eq!(lab.read("../fixed.py"), "def size(n):\r\n    return f'{int(n / 1000)} kB'\r\n");
    let worker = &model.asked()[2];
    has(&worker.text, &["Files of tests: test_size.py, tests/__init__.py", "\nred\n"]);
    lacks(&worker.system, &["whole document"]);
}

#[test]
fn a_copy_has_the_branchs_history_and_generated_files_and_none_of_the_owners_secrets() {
    let look = "git log --format=%s; git describe --tags; git status --short; cat _version.py local_settings.py data.csv; \
        cat .git/config; git cat-file --batch-all-objects --batch; git commit -qam mine --allow-empty";
    for namespaces in [true, false] {
        let (model, asked) = watched(workers(&[format!("{RIGHT}; {look}")]));
        let lab = project(&model);
        lab.git(&["init", "--quiet"]);
        let config = format!("sandbox.namespaces = {namespaces}");
        lab.commit(&[(".gitignore", "_version.py\nlocal_settings.py\n*.csv\n"), ("unstuck.toml", &config)]);
        lab.git(&["tag", "v1.2"]);
        lab.git(&["remote", "add", "origin", "http://me:SECRET@127.0.0.1/a"]);
        lab.write("size.py", "SECRET");
        lab.git(&["stash"]);
        [("_version.py", "GENERATED"), ("local_settings.py", "SECRET"), ("data.csv", "SECRET")]
            .iter()
            .for_each(|(path, text)| lab.write(path, text));
        let result = solve(&lab, TASK, 1, &["--json"]).json();
        let seen = asked("Let me look").remove(0).last;
        has(&seen, &["exit 0", "By hand\nv1.2\n M size.py\nGENERATED"]);
        lacks(&seen, &["SECRET"]);
        assert_eq!((&result["entries"][0]["files"], lab.commits()), (&json!(["size.py"]), 1));
    }
}
