//! How often a right fix wins, on real bugs with scripted fixes and a judge that tosses a coin.
//! `scripts/real-bugs.sh` downloads the packages and runs this. docs/benchmarks.md has the method.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use crate::solve::{crew, verdict};
use crate::support::{Lab, Model};

/// The numbers of right and of wrong fixes that compete.
const FIELDS: [(usize, usize); 3] = [(2, 2), (1, 3), (1, 1)];

#[derive(Deserialize)]
struct Bug {
    test_cmd: String,
    test_file: String,
    task: String,
    fixes: Vec<Fix>,
}

#[derive(Deserialize)]
struct Fix {
    is_right: bool,
    tests: String,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    path: String,
    old: String,
    new: String,
}

/// The command with which a worker makes a fix and adds its tests.
fn command(bug: &Bug, fix: &Fix) -> String {
    let mut program = format!("open({}, 'a').write({})\n", json!(bug.test_file), json!(fix.tests));
    for Edit { path, old, new } in &fix.edits {
        let (path, old, new) = (json!(path), json!(old), json!(new));
        program +=
            &format!("text = open({path}).read().replace({old}, {new}); open({path}, 'w').write(text)\n");
    }
    format!("/usr/bin/python3 - <<'END'\n{program}END")
}

fn a_right_fix_wins(bug: &Bug, folder: &Path, (right, wrong): (usize, usize), seed: u64) -> bool {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = |is_right, amount| {
        random.choose_multiple(bug.fixes.iter().filter(|fix| fix.is_right == is_right), amount)
    };
    let mut field = [draw(true, right), draw(false, wrong)].concat();
    random.shuffle(&mut field);
    let commands: Vec<String> = field.iter().map(|fix| command(bug, fix)).collect();

    let (model, crew) = (Model::start(), crew(move |worker, _| commands[worker].clone()));
    let coin = std::sync::Mutex::new(random);
    model.steer(move |asked| match asked.text.contains("# The second solution") {
        true => verdict(if coin.lock().unwrap().bool() { "first" } else { "second" }),
        false => crew(asked),
    });
    let mut lab = Lab::empty().using(&model);
    lab.dir = folder.to_owned();
    let workers = field.len().to_string();
    let result = lab
        .run(&[
            "solve",
            &bug.task,
            "--test-cmd",
            &bug.test_cmd,
            "--workers",
            &workers,
            "--intel",
            "0",
            "--reruns",
            "0",
            "--json",
        ])
        .json();
    std::fs::remove_dir_all(folder.join("runs")).unwrap();
    let entries = result["entries"].as_array().unwrap();
    assert!(entries.iter().all(|entry| entry["stable"] == true), "{result:#}");
    field[entries.iter().position(|entry| entry["rank"] == 1).unwrap()].is_right
}

#[test]
#[ignore = "needs the packages"]
fn how_often_a_right_fix_wins() {
    let packages = PathBuf::from(std::env::var("PACKAGES").expect("PACKAGES names the folder of packages"));
    let trials: u64 = std::env::var("TRIALS").map_or(10, |trials| trials.parse().unwrap());
    let mut cases: Vec<PathBuf> =
        std::fs::read_dir("tests/fixtures/bugs").unwrap().map(|it| it.unwrap().path()).collect();
    cases.sort();
    let mut totals = [0; FIELDS.len()];
    println!("Right wins in {trials} trials, with (right, wrong) fixes: {FIELDS:?}");
    for (case, number) in cases.iter().zip(0..) {
        let bug: Bug = toml::from_str(&std::fs::read_to_string(case).unwrap()).unwrap();
        let folder = packages.join(case.file_stem().unwrap());
        let seeds = || (0..trials).map(|trial| 1_000 * number + trial);
        let wins =
            FIELDS.map(|field| seeds().filter(|seed| a_right_fix_wins(&bug, &folder, field, *seed)).count());
        println!("{}: {wins:?}", folder.file_name().unwrap().display());
        totals.iter_mut().zip(wins).for_each(|(total, wins)| *total += wins);
    }
    println!("In all, of {} each: {totals:?}", trials * cases.len() as u64);
}
