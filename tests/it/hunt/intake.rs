//! Starting a hunt.

use crate::support::crew::{Hunt, counting, role};
use crate::support::{Lab, Model, has, lacks};

#[test]
fn a_goal_that_nothing_can_check_never_starts_in_silence() {
    let model = Model::start();
    let lab = Lab::empty().using(&model);
    lab.run(&["hunt", "cut our CI time in half"])
        .fails(2, &["nothing available can check", "proxy", "--hypotheses-only"]);
    assert!(lab.list("").is_empty());
    lab.run(&["hunt", "goal", "--evidence", "search"]).fails(2, &["no search service"]);
    lab.run(&["hunt", "goal", "--check", "no-such-program"]).fails(2, &["no-such-program", "cannot start"]);
    lab.run(&["add", "goal", "--mode", "hunt"]).ok();
    lab.run(&["hunt", "round", "goal"]).fails(2, &["problems/goal/problem.md:1", "hypotheses only: yes"]);
    assert_eq!(lab.run(&["hunt"]).code, 2);
    assert!(model.asked().is_empty());
}

#[test]
fn flags_fill_the_brief_and_what_is_left_is_marked_assumed() {
    let lab = Lab::empty();
    lab.write("../score.sh", "echo `echo 7`");
    let flags = [
        "--slug",
        "ci",
        "--check",
        "echo `sh sources/score.sh`",
        "--source",
        "../score.sh",
        "--constraint",
        "Бюджет $0",
    ];
    has(
        &lab.run(&[&["hunt", "Сократить время CI вдвое"], &flags[..]].concat()).ok().out,
        &["exit 0: 7", "Assumed: ", "hunt round ci"],
    );
    let brief = lab.read("problems/ci/problem.md");
    has(
        &brief,
        &[
            "mode: hunt",
            "check exits 0. (assumed)",
            "- Бюджет $0",
            "rounds a day: 24 (assumed)",
            "in all: 100 (assumed)",
            "hours: 24 (assumed)",
        ],
    );
}

#[test]
fn a_protected_branch_is_found_before_the_brief_is_written() {
    let lab = Lab::new(&Model::start()).hosted();
    Lab::hook(&lab.remote(), "pre-receive", "false");
    lab.run(&["hunt", "goal", "--hypotheses-only"]).fails(3, &["refuses"]);
    assert!(lab.list("problems").is_empty());
}

#[test]
fn at_a_terminal_it_asks_for_what_is_missing() {
    let lab = Lab::empty();
    lab.typing(
        &["hunt", "Halve it", "--slug", "halve-it"],
        "Under 20 minutes\n\np\nNo new machines\n6\n\n\n",
    );
    let brief = lab.read("problems/halve-it/problem.md");
    has(
        &brief,
        &[
            "would reach the goal: Under 20 minutes\n",
            "- calculation",
            "- No new machines\n",
            "rounds a day: 6\n",
            "100 (assumed)",
        ],
    );
}

#[test]
fn hypotheses_only_is_stated_in_every_report_and_gives_no_candidate() {
    let hunt = Hunt::new("", |asked| (role(asked) == "reports").then(|| counting(asked, true)));
    hunt.lab
        .run(&["hunt", "Guess", "--hypotheses-only", "--source", "problems/h/sources", "--rounds", "1"])
        .ok();
    for file in ["CANDIDATES.md", "STATUS.md", "ideas/I0001.md"] {
        has(&hunt.lab.read(&format!("problems/guess/{file}")), &["Hypotheses only"]);
    }
    has(&hunt.lab.message(), &["[round]", "Hypotheses only", "4 confirmed"]);
    lacks(&hunt.lab.read("problems/guess/LEDGER.md"), &["candidate"]);
}
