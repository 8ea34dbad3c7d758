//! Every hunt that has a check: the engine scores first, and a score can be trusted.

use crate::support::crew::{Hunt, counting, idea, ideas, role};
use crate::support::{Lab, Model, has, lacks};

/// A hunt whose one ideator proposes `solution`, and whose critics confirm it.
fn confirming(brief: &str, check: &str, solution: &'static str) -> Hunt {
    let brief = format!("ideators: 1\ncheck: `sh sources/check.sh`\n{brief}");
    let hunt = Hunt::new(&brief, move |asked| match role(asked) {
        "ideas" => Some(ideas([idea("Use this number", solution)])),
        "reports" => Some(counting(asked, true)),
        _ => None,
    });
    hunt.lab.commit(&[("problems/h/sources/check.sh", check)]);
    hunt
}

#[test]
fn a_refuted_idea_keeps_its_score_and_its_critics_are_shown_the_run() {
    let hunt = Hunt::new("ideators: 1\ncheck: `echo MEASURED $(cat solution.txt)7`", |_| None);
    hunt.round();
    has(&hunt.read("LEDGER.md"), &["| refuted | 1 | 17 |"]);
    has(&hunt.asked("reports")[0].text, &["MEASURED 17"]);
}

#[test]
fn a_score_under_the_target_makes_no_candidate_although_the_check_exits_0() {
    for (solution, tag) in [("19", "[round]"), ("20", "[candidate]")] {
        let hunt = confirming("target: 20", "cat solution.txt", solution);
        has(&hunt.round(), &[tag]);
        assert_eq!(hunt.read("LEDGER.md").contains("falls short of 20"), solution == "19");
    }
}

#[test]
fn a_check_that_passes_by_chance_makes_no_candidate() {
    let hunt = confirming("", "[ $(od -An -N1 -tu1 /dev/urandom) -lt 32 ]", "1");
    has(&hunt.round(), &["[round]"]);
    has(&hunt.read("LEDGER.md"), &["It does not meet the criterion"]);
}

#[test]
fn a_noisy_score_is_given_with_its_spread_and_nan_is_called_out() {
    let hunt = confirming("", "od -An -N3 -tu4 /dev/urandom", "[1, NaN]");
    hunt.round();
    has(&hunt.read("LEDGER.md"), &["the median of 5 runs, from", "NaN or infinity"]);
}

#[test]
fn the_intake_refuses_a_check_that_cannot_start_and_writes_a_target() {
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.write("../score.py", "import no_such_module\n");
    let start = |check| {
        let goal = ["hunt", "Go faster", "--slug", "h", "--source", "../score.py"];
        lab.run(&[&goal[..], &["--check", check, "--target", "2.5"]].concat())
    };
    let refused = start("python3 sources/score.py");
    assert_ne!(refused.code, 0);
    has(&refused.err, &["cannot start", "no_such_module"]);
    lacks(&lab.git(&["ls-files"]), &["problems/h"]);
    start("cat solution.txt").ok();
    has(&lab.read("problems/h/problem.md"), &["target: 2.5"]);
}
