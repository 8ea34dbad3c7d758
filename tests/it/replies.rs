//! Running the lab from its issues.

use crate::support::github::{GitHub, Mood};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};
use crate::watch::{DATA, SOURCE, claim, publish};

const CONFIG: &str = "scout = false\nreplies = true";

/// A lab with a remote, whose problem `p` is blocked, as issue 1 says.
fn blocked(model: &Model, github: &GitHub, config: &str) -> Lab {
    let lab = github.serve(Lab::planned(model));
    lab.commit(&[("unstuck.toml", config)]);
    let lab = lab.hosted();
    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "4"]).ok();
    assert_eq!(github.summary(), ["[blocked] open"]);
    lab
}

fn requests(lab: &Lab) -> String {
    lab.git(&[
        "-C",
        lab.remote().to_str().unwrap(),
        "log",
        "--reverse",
        "--format=%s",
        "--grep=^Requested-by: owner",
    ])
}

#[test]
fn a_writers_reply_is_obeyed_and_answered_and_nothing_else_is() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = blocked(&model, &github, CONFIG);
    let notice = github.state().issues[0]["body"].as_str().unwrap().to_owned();
    has(&notice, &["You can reply with", "`/unblock`"]);
    {
        let mut state = github.state();
        (0..70).for_each(|_| _ = state.comment(1, "stranger", "/say STRANGE"));
        state.comment(1, "owner", "> /say STRANGE\n\n```\n/drop\n```\nNo.");
        state.comment(1, "owner", "/drop")["updated_at"] = "2030-01-02T00:00:00Z".into();
        state.comment(1, "owner", "/frobnicate");
        state.comment(1, "owner", "/ask why?");
        state.comment(9, "owner", "/drop p");
        state.comment(1, "stranger", "Ok /pause");
        state.comment(1, "owner", "Ok /pause");
        state.comment(1, "owner", "/say use @someone's *data*\n\n> STRANGE");
    }
    has(&lab.run(&["run"]).ok().out, &["[draft]"]);
    assert_eq!(requests(&lab), "Tell p: use @ someone's *data*");
    has(&model.last().text, &["use @someone's"]);
    lacks(&model.last().text, &["STRANGE"]);
    let commit = lab.git(&["rev-parse", "HEAD^"]);
    lab.run(&["run"]).ok();
    let answers = github.state().answers();
    assert_eq!(answers.len(), 5);
    has(&answers[0], &["An edited comment is not obeyed"]);
    has(&answers[1], &["/frobnicate was not understood"]);
    has(&answers[2], &["Nothing was done: p has no published report", "/say"]);
    has(&answers[3], &["/pause was not taken as a command"]);
    has(&answers[4], &["The remark is in the brief", &format!("/commit/{commit}")]);
}

#[test]
fn a_lab_from_the_last_release_obeys_no_comment_even_after_an_upgrade() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = blocked(&model, &github, "scout = false");
    github.state().comment(1, "owner", "/drop");
    lab.run(&["init", "--upgrade"]).ok();
    lab.run(&["run"]).ok();
    assert_eq!((requests(&lab).as_str(), github.state().answers().len()), ("", 0));
    lacks(github.state().issues[0]["body"].as_str().unwrap(), &["reply"]);

    // Nor one that was written while replies were turned off again.
    let wake_with = |config, date: &str| {
        lab.commit(&[("unstuck.toml", config)]);
        lab.at(&format!("{date}T00:00")).run(&["run"]).ok();
    };
    wake_with("scout = false\nreplies = false", "2030-01-02");
    wake_with(CONFIG, "2030-01-03");
    let late = serde_json::json!("2030-01-04T00:00:00Z");
    {
        let mut state = github.state();
        let comment = state.comment(1, "owner", "/drop");
        (comment["created_at"], comment["updated_at"]) = (late.clone(), late);
    }
    wake_with("scout = false", "2030-01-05");
    wake_with(CONFIG, "2030-01-06");
    assert_eq!(requests(&lab), "");
}

#[test]
fn a_comment_applies_and_is_answered_once_under_kills_and_races() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = blocked(&model, &github, CONFIG);
    github.state().comment(1, "owner", "/pause\n/say one");
    lab.kill_at("comment-applied", 1);
    Lab::together(&[0; 3].map(|_| lab.fresh_clone(&["--depth=1"])), &["run"]);
    lab.run(&["run"]).ok();
    assert_eq!((requests(&lab).as_str(), github.state().answers().len()), ("Pause p\nTell p: one", 1));

    github.state().comment(1, "owner", "/say two");
    lab.kill_at("answers-sent", 1);
    lab.run(&["run"]).ok();
    assert_eq!((requests(&lab).matches("two").count(), github.state().answers().len()), (1, 2));
}

#[test]
fn a_comment_waits_out_a_rate_limit_which_the_status_shows() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = blocked(&model, &github, CONFIG);
    github.state().comment(1, "owner", "/drop too narrow");
    github.state().mood = Mood::RateLimited;
    has(&lab.run(&["run"]).ok().err, &["the rate limit is reached"]);
    has(&lab.run(&["status"]).ok().out, &["Replies on issues wait"]);
    github.state().mood = Mood::Fine;
    lab.run(&["run"]).ok();
    assert_eq!(requests(&lab), "Drop p: too narrow");
    lacks(&lab.run(&["status"]).ok().out, &["Replies"]);
}

#[test]
fn a_labelled_issue_becomes_a_problem_and_is_told_its_finding() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::new(&model));
    lab.commit(&[("unstuck.toml", CONFIG)]);
    let lab = lab.hosted();
    github.state().open_labelled("stranger", "STRANGE?", "");
    github.state().open_labelled("owner", "What do pumps cost?", "---\nmode: solve\n---\nIn 2023.");
    github.state().comment(2, "owner", "/say Be brief.");
    lab.run(&["run", "--phases", "9"]).ok();
    lab.run(&["run"]).ok();
    assert_eq!(lab.list("problems"), ["pumps-cost"]);
    has(&lab.read("problems/pumps-cost/problem.md"), &["# What do pumps cost?", "In 2023.", "Be brief."]);
    let answers = github.state().answers();
    assert_eq!(answers.len(), 3);
    has(&answers[2], &["It costs little.", "/blob/HEAD/problems/pumps-cost/report.md", "`/ask a question`"]);
}

#[test]
fn a_report_can_be_asked_about_refreshed_and_audited() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::new(&model));
    lab.commit(&[("unstuck.toml", &format!("{CONFIG}\nwatch = false"))]);
    let lab = lab.hosted();
    publish(&lab, &model, "p", "sources/audit.csv");
    github.state().comment(1, "owner", "/ask Where is it worst?");
    model.script([Act::Text(claim("247.1", "sources/audit.csv"))]);
    has(&lab.run(&["run"]).ok().out, &["[answer]"]);
    has(&github.state().answers()[1], &["Harbour loses 247.1 litres", "problems/p/answers/"]);

    lab.run(&["audit", "--draw"]).ok();
    github.state().comment(1, "owner", "/wince It has no chart");
    github.state().comment(1, "owner", "/no-check 1");
    lab.run(&["run"]).ok();
    has(&github.state().answers()[2], &["The proposed check is", "`/check 1`"]);
    has(&lab.run(&["audit"]).ok().out, &["Nothing waits for an audit"]);

    lab.commit(&[(SOURCE, &DATA.replace("247.1", "252.9")), ("problems/p/spec.md", SPEC)]);
    github.state().comment(1, "owner", "/refresh");
    lab.run(&["run"]).ok();
    has(&requests(&lab), &["Refresh p"]);
    has(github.state().answers().last().unwrap(), &["being refreshed"]);
}

#[test]
fn a_reply_counts_on_an_issue_whose_runner_died_just_after_opening_it() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::planned(&model));
    lab.commit(&[("unstuck.toml", CONFIG)]);
    let lab = lab.hosted();
    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "3"]).ok();
    lab.kill_at("notices-sent", 1);
    github.state().comment(1, "owner", "/drop");
    lab.run(&["run", "--replies-only"]).ok();
    assert_eq!(requests(&lab), "Drop p");
}

#[test]
fn neither_an_example_nor_another_problems_name_changes_the_issues_problem() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = blocked(&model, &github, CONFIG);
    lacks(github.state().issues[0]["body"].as_str().unwrap(), &["unstuck unblock"]);
    lab.push(&[("problems/q/problem.md", "# Q")]);
    for reply in ["/drop why", "/drop q", "/pause p too dear"] {
        github.state().comment(1, "owner", reply);
    }
    lab.run(&["run", "--replies-only"]).ok();
    assert_eq!(requests(&lab), "Pause p: too dear");
    has(&github.state().answers()[0], &["your own words"]);
    has(&github.state().answers()[1], &["this issue is about p"]);
}

#[test]
fn a_comment_waits_if_a_person_switches_branches_while_the_issues_are_read() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = blocked(&model, &github, CONFIG);
    // The stranger's issue is noted with a push, just before the comment is read.
    github.state().open_labelled("stranger", "STRANGE?", "");
    github.state().comment(1, "owner", "/say one");
    Lab::hook(&lab.dir.join(".git"), "pre-push", "git switch --quiet --create mine; true");
    lab.run(&["run", "--replies-only"]).ok();
    assert_eq!(lab.git(&["rev-parse", "mine"]), lab.git(&["rev-parse", "main"]));
    lab.git(&["switch", "--quiet", "main"]);
    lab.run(&["run", "--replies-only"]).ok();
    assert_eq!((requests(&lab).as_str(), github.state().answers().len()), ("Tell p: one", 1));
}
