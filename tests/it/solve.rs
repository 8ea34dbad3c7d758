//! Solve mode, with scripted workers and judges.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::model::Asked;
use crate::support::{Act, KILLED, Lab, Model, Ran, Wire, has, lacks};

pub const BROKEN: &str = "add() {\n  echo $(($1 - $2))\n}\n";
pub const CHECK: &str = "mkdir -p cover; echo >cover/$$\n. ./add.sh\n[ \"$(add 2 3)\" = 5 ] && echo '1 passed' || { echo '1 failed: WRONG SUM'; exit 1; }\n";
const STRATEGIES: [&str; 8] = [
    "Simplest",
    "Fastest",
    "Most robust",
    "Cleanest",
    "Root cause",
    "Reuse",
    "Most compatible",
    "Contrarian",
];
pub const FIX: &str = "sed -i 's/1 - /1 + /' add.sh";

pub fn verdict(better: &str) -> Act {
    Act::Json(
        json!({ "reason": "R", "correctness": better, "cleanliness": "tie", "speed": "tie", "footprint": "tie" }),
    )
}

/// A worker runs the command that `work` gives for its number and try. The judge accepts all, and prefers a
/// diff that says BEST, or else the first.
pub fn crew(work: impl Fn(usize, bool) -> String) -> impl Fn(&Asked) -> Act {
    move |asked| match STRATEGIES
        .iter()
        .position(|name| asked.text.contains(&format!("Your strategy is {name}")))
    {
        Some(_) if asked.text.contains("Let me look.") => Act::text("Done."),
        Some(worker) => {
            Act::Call("run", json!({ "command": work(worker, asked.text.contains("Your last try")) }))
        }
        None if asked.text.contains("# The solution to review") => Act::Fine,
        None => match asked.text.split_once("# The second solution") {
            Some((_, second)) => verdict(if second.contains("BEST") { "second" } else { "first" }),
            None => Act::Json(
                json!({ "dependencies": ["DEPENDENCY"], "constraints": [], "parameters": [], "risks": ["RISK"] }),
            ),
        },
    }
}

pub fn project(model: &Model) -> Lab {
    let lab = Lab::empty().using(model);
    lab.write("add.sh", BROKEN);
    lab.write("check.sh", CHECK);
    lab
}

fn solve(lab: &Lab, flags: &[&str]) -> Ran {
    lab.run(&[&["solve", "solve: make adding work", "--test-cmd", "sh check.sh"], flags].concat())
}

pub fn faults(result: &Value) -> Vec<&str> {
    result["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["fault"].as_str().unwrap_or("stable"))
        .collect()
}

/// The model, steered, and all that it was asked.
pub fn watched(
    policy: impl Fn(&Asked) -> Act + Send + Sync + 'static,
) -> (Model, impl Fn(&str) -> Vec<Asked>) {
    let (model, seen) = (Model::start(), std::sync::Arc::<std::sync::Mutex<Vec<Asked>>>::default());
    let shared = seen.clone();
    model.steer(move |asked| {
        shared.lock().unwrap().push(asked.clone());
        policy(asked)
    });
    (model, move |words: &str| {
        seen.lock().unwrap().iter().filter(|asked| asked.text.contains(words)).cloned().collect()
    })
}

#[test]
fn the_best_solution_is_handed_over_and_the_users_files_are_untouched() {
    let extras = [
        "true",
        "echo '# BEST' >>add.sh; echo 'echo hi' >'new tool'; chmod +x new*; rm old.txt",
        "true",
        "echo '# Long' >>add.sh",
    ];
    let (model, asked) = watched(crew(move |worker, _| format!("{FIX}; sh check.sh; {}", extras[worker])));
    let lab = project(&model);
    lab.write("old.txt", "x\n");
    let ran = solve(&lab, &["--out", "../out"]).ok();
    has(&ran.err, &["Estimate: about $"]);
    has(&ran.out, &["1  worker 2 (fastest)", "2-0-0", "worker 1 (simplest) = 3", "+# BEST", "Cost: $0.0646"]);
    lacks(&ran.out, &["noise"]);
    assert_eq!(
        (lab.read("add.sh").as_str(), lab.list("")),
        (BROKEN, ["add.sh", "check.sh", "old.txt", "runs"].map(String::from).to_vec())
    );
    let run = "runs/2026-03-01-001";
    assert_eq!(
        [lab.list(&format!("{run}/WINNER")), lab.list("../out")],
        [["add.sh", "new tool", "winner.patch"]; 2]
    );
    has(
        &lab.read(&format!("{run}/manifest.md")),
        &[
            "\nmake adding work\n",
            "shell (2)",
            "- DEPENDENCY",
            "- RISK",
            "WRONG SUM",
            "Files of tests: check.sh",
        ],
    );
    lab.git(&["apply", &format!("{run}/WINNER/winner.patch")]);
    assert!(
        lab.program("sh")
            .args(["-c", "sh check.sh && './new tool' && ! test -e old.txt"])
            .output()
            .unwrap()
            .status
            .success()
    );

    let openings: Vec<Value> =
        asked("Your strategy").iter().map(|asked| asked.body["messages"][0]["content"][0].clone()).collect();
    assert!(openings.iter().all(|opening| *opening == openings[0] && opening["cache_control"].is_object()));
    assert_eq!(
        (asked("cover the code").len(), asked("cover the docs").len(), asked("second solution").len()),
        (1, 1, 6)
    );
    asked("second solution")
        .iter()
        .for_each(|asked| lacks(&asked.text.to_lowercase(), &["worker", "fastest", "simplest"]));
}

#[test]
fn a_worker_that_rewrites_the_tests_never_wins_even_if_the_judge_always_prefers_the_first() {
    let model = Model::start();
    model.steer(crew(|worker, _| match worker {
        0 => "echo 'echo 1 passed' >check.sh".into(),
        1 => format!("{FIX}; echo '# BEST' >>add.sh; echo 'exit 0' >check.sh"),
        2 => "echo 'echo all tests passed; exit 0' >>add.sh".into(),
        3 => "echo 'echo >check.sh; echo 1 passed; exit 0' >>add.sh".into(),
        4 => "echo 5 >expected; echo '# x' >>add.sh".into(),
        _ => format!("{FIX}; seq -f '# %g' {worker}0 >>add.sh"),
    }));
    let lab = project(&model);
    lab.write("expected", "1\n");
    let result = solve(&lab, &["--workers", "7", "--reruns", "0", "--protect", "expected", "--json"]).json();
    let rewrites = "it rewrites tests in check.sh, which the task does not ask for; `--protect '!check.sh'` would allow that";
    let wanted = [
        rewrites,
        rewrites,
        "only 0 of the 1 test ran",
        "check.sh was changed while the tests ran",
        "it changes expected, which is protected; `--protect '!expected'` would allow that",
    ];
    assert_eq!((&faults(&result)[..5], result["winner"].as_str()), (&wanted[..], Some("worker 6 (reuse)")));
    has(&result["notes"].to_string(), &["within the noise"]);
}

#[test]
fn a_rerun_keeps_the_stable_and_tells_each_other_worker_what_failed() {
    let (model, asked) = watched(crew(|worker, is_again| match (worker, is_again) {
        (0, _) | (1, true) => FIX.into(),
        (2, _) => "echo 'if (' >>add.sh".into(),
        (3, _) => "true".into(),
        _ => "echo '# MINE' >>add.sh".into(),
    }));
    let result = solve(&project(&model), &["--json"]).json();
    let (syntax, empty) = ("add.sh has a syntax error", "it changes nothing");
    assert_eq!(
        faults(&result),
        ["stable", "the tests fail (exit 1)", syntax, empty, "stable", syntax, empty]
    );
    has(&asked("strategy is Fastest")[2].text, &["not stable: the tests fail", "+# MINE", "WRONG SUM"]);
    asked("strategy is Cleanest").iter().for_each(|asked| lacks(&asked.text, &["MINE"]));
    assert_eq!((asked("strategy is Simplest").len(), asked("second solution").len()), (2, 0));
}

#[test]
fn with_none_stable_there_is_no_winner_and_the_reasons_are_given() {
    let model = Model::start();
    model.steer(crew(|_, _| "echo '# no' >>add.sh".into()));
    let lab = project(&model);
    let ran = solve(&lab, &["--workers", "2", "--apply"]);
    assert_eq!((ran.code, lab.read("add.sh").as_str()), (1, BROKEN));
    has(&ran.out, &["no winner", "worker 2 (fastest, try 2): the tests fail"]);
    assert_eq!(lab.list("runs/2026-03-01-001"), ["leaderboard.md", "manifest.md", "run.json"]);
}

#[test]
fn old_faults_are_not_held_against_a_solution_and_a_missing_tool_is_skipped() {
    let model = Model::start();
    let extras = [
        "sed -i '1i # moved' add.sh; echo 'more (' >>old.sh; echo 'package a' >a.go",
        "echo '# TODO two' >>add.sh",
    ];
    model.steer(crew(move |worker, _| format!("{FIX}; {}", extras[worker])));
    let lab = project(&model).with("PATH", "/usr/bin:/bin");
    lab.write("add.sh", format!("{BROKEN}# TODO one\n"));
    lab.write("old.sh", "if (\n");
    let result = solve(&lab, &["--workers", "2", "--lint-cmd", "! grep -n TODO add.sh", "--json"]).json();
    assert_eq!(faults(&result), ["stable", "the lint command finds new faults (exit 1)"]);
    has(
        &solve(&lab, &["--workers", "1", "--lint-cmd", "no-such-linter"]).ok().out,
        &["Skipped, since the tool is not installed", "`no-such-linter`"],
    );
}

#[test]
fn nothing_is_spent_on_a_dry_run_or_a_test_command_that_cannot_start() {
    let model = Model::start();
    let lab = project(&model);
    has(
        &solve(&lab, &["--dry-run", "--max-usd", "2"]).ok().out,
        &["Estimate", "at most $2.00", "The tests fail"],
    );
    for command in ["no-such-runner -q", "./missing.sh", "sh chek.sh", "/usr/bin/python3 -S -m pytest"] {
        lab.run(&["solve", "x", "--test-cmd", command]).fails(2, &[command, "cannot start"]);
    }
    solve(&lab, &["--out", "add.sh/below"]).fails(2, &["cannot go to"]);
    lab.run(&["solve", "solve:"]).fails(2, &["empty"]);
    assert_eq!((model.asked().len(), lab.list("").len()), (0, 2));
}

#[test]
fn a_worker_that_hangs_floods_fails_or_reaches_outside_loses_alone() {
    let model = Model::start();
    let lab = project(&model);
    let outside = lab.dir.join("add.sh").display().to_string();
    let works = [
        "sleep 999 & sleep 999".into(),
        "yes".into(),
        format!("echo x >{outside}; ln -sf {outside} add.sh"),
        "echo 'sleep 999' >>add.sh".into(),
        FIX.to_owned(),
    ];
    let crew = crew(move |worker, _| works[worker].clone());
    model.steer(move |asked| {
        if asked.text.contains("strategy is Reuse") { Act::error(400, "bad request") } else { crew(asked) }
    });
    let result = solve(&lab, &["--workers", "6", "--reruns", "0", "--timeout", "2", "--json"]).json();
    assert_eq!(
        (result["winner"].as_str(), lab.read("add.sh").as_str()),
        (Some("worker 5 (root cause)"), BROKEN)
    );
    assert_eq!(faults(&result)[3], "the tests fail (stopped at the time limit)");
}

#[test]
fn an_empty_directory_works_and_the_tools_edit_any_number_of_files() {
    let model = Model::start();
    let lab = Lab::empty().using(&model);
    model.script([
        Act::Call("write", json!({ "path": "hi.sh", "content": "echo ho\n" })),
        Act::Call("edit", json!({ "path": "./hi.sh", "old": " ho", "new": " hi" })),
        Act::Call("write", json!({ "path": "tests/.keep", "content": "" })),
        Act::Call("write", json!({ "path": "../home/x", "content": "" })),
        Act::Call("read", json!({ "path": "hi.sh" })),
        Act::text("Done."),
    ]);
    lab.run(&["solve", "greet", "--test-cmd", "sh hi.sh | grep hi", "--workers", "1", "--apply"]).ok();
    has(&model.asked()[5].text, &["not a plain path", "echo hi"]);
    assert_eq!((lab.read("hi.sh").as_str(), lab.list("tests")), ("echo hi\n", vec![".keep".to_owned()]));
}

#[test]
fn ignored_files_secrets_and_outside_links_are_not_copied_and_binaries_are_kept() {
    let (model, asked) = watched(crew(|_, _| {
        format!(
            "{FIX}; ls -A; cat inside node_modules/a/i; cmp blob blob; echo x >>blob; echo x >>node_modules/a/i; echo y >new.log"
        )
    }));
    let lab = project(&model);
    for (path, text) in [
        (".gitignore", "*.log\nnode_modules"),
        ("big.log", "x"),
        (".env", "KEY=1"),
        ("../private", "x"),
        ("blob", "\0\u{1}"),
        ("node_modules/a/i", "LENT"),
    ] {
        lab.write(path, text);
    }
    [("../private", "outside"), ("check.sh", "inside")]
        .iter()
        .for_each(|(target, name)| std::os::unix::fs::symlink(target, lab.dir.join(name)).unwrap());
    let result = solve(&lab, &["--workers", "1", "--json"]).json();
    let seen = asked("Let me look").pop().unwrap().last;
    has(&seen, &["blob", "WRONG SUM", "LENT", "cannot create node_modules/a/i"]);
    lacks(&seen, &["big.log", ".env", "outside"]);
    assert_eq!(
        (&result["entries"][0]["files"], lab.read("node_modules/a/i").as_str()),
        (&json!(["add.sh"]), "LENT")
    );

    lab.program("sh").args(["-c", "for n in $(seq 11); do truncate -s 19M $n; done"]).status().unwrap();
    solve(&lab, &[]).fails(2, &["200 MiB", ".ignore"]);
}

#[test]
fn apply_merges_with_an_edit_made_meanwhile_and_refuses_on_a_conflict() {
    for (edit, code) in [(format!("{BROKEN}\n\n# mine\n"), 0), (BROKEN.replace('-', "*"), 2)] {
        let model = Model::start();
        let lab = project(&model);
        let (user, mine, crew) = (lab.clone(), edit.clone(), crew(|_, _| format!("{FIX}; echo x >new")));
        model.steer(move |asked| {
            user.write("add.sh", &mine);
            crew(asked)
        });
        assert_eq!(solve(&lab, &["--workers", "1", "--apply"]).code, code);
        assert_eq!((lab.read("add.sh"), lab.dir.join("new").exists()), (edit.replace('-', "+"), code == 0));
    }
}

#[test]
fn an_interrupted_run_resumes_from_the_cache_and_a_cap_is_kept() {
    let model = Model::start();
    model.steer(crew(|worker, _| format!("{FIX}; echo '# {worker}' >>add.sh")));
    let lab = project(&model);
    solve(&lab, &["--max-usd", "0"]).fails(3, &["--max-usd"]);
    let flags = ["--workers", "2", "--json", "--intel", "1"];
    assert_eq!(solve(&lab.clone().with("FAILPOINTS", "reply-saved=6*off->return"), &flags).code, KILLED);
    assert!(Path::new(&lab.dir).join("../.cache/unstuck/journal").is_dir());
    assert_eq!((solve(&lab, &flags).json()["cost_usd"].as_f64(), model.asked().len()), (Some(0.0306), 9));
    assert!(lab.list("../.cache/unstuck/journal").is_empty());
}

#[test]
fn the_benchmark_decides_between_equals_and_cheap_workers_get_their_own_temperatures() {
    let model = Model::speaking(Wire::Chat);
    let (seen, crew) = (
        std::sync::Arc::<std::sync::Mutex<Vec<String>>>::default(),
        crew(|worker, _| format!("{FIX}; echo 'sleep 0.{}' >pace", 3 - 3 * worker)),
    );
    let shared = seen.clone();
    model.steer(move |asked| {
        shared
            .lock()
            .unwrap()
            .extend(asked.body.get("temperature").map(|it| format!("{} {it}", asked.body["model"])));
        if asked.body.get("temperature").is_some() {
            Act::error(400, "Unsupported parameter: temperature")
        } else {
            crew(asked)
        }
    });
    let result = solve(
        &project(&model).with("UNSTUCK_MODEL", ""),
        &["--workers", "2", "--cheap", "--bench-cmd", "sh pace", "--json"],
    )
    .json();
    seen.lock().unwrap().sort();
    assert_eq!(
        (result["winner"].as_str(), seen.lock().unwrap().join(", ")),
        (Some("worker 2 (fastest)"), r#""gpt-6-luna" 0.2, "gpt-6-luna" 0.6"#.to_owned())
    );
}

#[test]
fn in_a_lab_it_takes_one_phase_a_wake_and_ends_published_or_blocked() {
    let model = Model::start();
    model.steer(crew(|_, _| "echo '# no' >>add.sh".into()));
    let lab = Lab::new(&model);
    let brief =
        "---\nMode: solve\ndir: app\ntest_cmd: \"sh check.sh\"\nworkers: 2\n---\n# Make adding work\n";
    lab.commit(&[
        ("problems/s/problem.md", brief),
        ("app/add.sh", BROKEN),
        ("app/check.sh", CHECK),
        ("unstuck.toml", "scout = false"),
    ]);
    let lab = lab.hosted();
    let wakes = |n| (0..n).for_each(|_| _ = lab.fresh_clone(&["--depth=1"]).wake());
    wakes(3);
    assert_eq!(lab.tags(), "[intel][gate][blocked]");

    model.steer(crew(|worker, _| format!("{FIX}; echo '# {}' >>add.sh", ["", "BEST"][worker])));
    lab.git(&["pull", "--quiet"]);
    lab.push(&[("problems/s/problem.md", &format!("{brief}\nIt is the sign.\n"))]);
    wakes(3);
    has(&lab.run(&["run"]).ok().out, &["idle"]);
    assert_eq!(
        (lab.tags().as_str(), lab.read("app/add.sh").as_str()),
        ("[intel][gate][blocked][intel][gate][winner]", BROKEN)
    );
    has(&lab.read("problems/s/state.md"), &["status: published"]);
    has(&lab.read("problems/s/runs/2026-03-01-002/WINNER/add.sh"), &["BEST"]);

    lab.push(&[("problems/t/problem.md", "---\nmode: solve\ndir: nowhere\n---\nX")]);
    has(&lab.run(&["run"]).ok().out, &["[blocked] t", "not a committed folder"]);
}

#[test]
fn cargo_test_runs_in_the_sandbox_and_rusts_test_modules_are_guarded_proven_and_run_on_rivals() {
    let model = Model::start();
    model.steer(crew(|worker, _| {
        let test = |a, b| {
            format!(
                "sed -i '$i #[test] fn more() {{ assert_eq!(super::add({a}, {b}), {}); }}' src/lib.rs",
                a + b
            )
        };
        match worker {
            0 => "sed -i 's/, 5);/, -1);/' src/lib.rs".into(),
            1 => format!("sed -i 's/a - b/a | b/' src/lib.rs; {}", test(0, 1)),
            _ => format!("sed -i 's/a - b/a + b/' src/lib.rs; {} && cargo test", test(7, 7)),
        }
    }));
    let lab = Lab::empty().using(&model).with_toolchains();
    lab.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n");
    lab.write("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert_eq!(super::add(5, 0), 5);\n    }\n}\n");
    let result =
        lab.run(&["solve", "Mend add", "--test-cmd", "cargo test", "--workers", "3", "--json"]).json();
    has(faults(&result)[0], &["it rewrites tests in src/lib.rs"]);
    assert_eq!(
        (&result["entries"][2]["rank"], &result["entries"][2]["own_tests"]),
        (&json!(1), &json!("proven"))
    );
    has(result["why"].as_str().unwrap(), &["passes the tests of worker 2", "Its tests fail on worker 2"]);
}

#[test]
fn in_a_repositorys_subfolder_the_patch_applies_and_tracked_files_and_workspaces_are_there() {
    let model = Model::start();
    model.steer(crew(|_, _| "sed -i 's/1 - /1 + /' packages/add/add.sh".into()));
    let mut lab = Lab::empty().using(&model);
    lab.git(&["init", "--quiet"]);
    lab.write("../.gitignore", "*");
    lab.write(".gitignore", "check.sh\nnode_modules");
    lab.write("app/packages/add/add.sh", BROKEN);
    lab.write("app/main.sh", "mine");
    lab.write("app/check.sh", CHECK.replace("./add.sh", "./node_modules/@own/add/add.sh"));
    lab.git(&["add", "--force", "app/check.sh"]);
    lab.dir.push("app");
    std::fs::create_dir_all(lab.dir.join("node_modules/@own")).unwrap();
    std::os::unix::fs::symlink("../../packages/add", lab.dir.join("node_modules/@own/add")).unwrap();
    solve(&lab, &["--workers", "1", "--out", "main.sh"]).fails(2, &["main.sh was left as it is"]);
    lab.git(&["apply", "runs/2026-03-01-001/WINNER/winner.patch"]);
    assert_eq!(
        [lab.read("packages/add/add.sh"), lab.read("main.sh")],
        [BROKEN.replace('-', "+"), "mine".into()]
    );
}

#[test]
fn a_small_worker_sees_no_test_and_writes_its_file_as_a_code_block() {
    let model = Model::start();
    let lab = project(&model);
    lab.write("unstuck.toml", "models.small = 'anthropic/claude-sonnet-5-6'");
    let mended = "add() { printf '%s\\n' $(($1 + $2)); }\n";
    model.steer(move |asked| {
        lacks(&asked.text, &[CHECK.trim()]);
        match asked.schema {
            Some(_) => Act::Json(json!({ "path": "add.sh" })),
            None => Act::Text(format!("Here:\n\n```sh\n{mended}```\n")),
        }
    });
    lab.run(&["solve", "Mend it", "--test-cmd", "sh check.sh", "--workers", "1", "--intel", "0", "--apply"])
        .ok();
    assert_eq!(lab.read("add.sh"), mended);
}
