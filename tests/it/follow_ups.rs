//! Work on a published report: `refresh`, `revise` and `ask`, and other problems that build on it.

use serde_json::json;

use crate::support::model::plan;
use crate::support::{Act, Lab, Model, SPEC, has, lacks};
use crate::watch::{DATA, SOURCE, claim, published};

const LINK: &str = "sources/audit.csv";
const REPORT: &str = "problems/p/report.md";
const SCRIPT: &str =
    "awk -F, 'NR > 1 { sum += $2 } END { print \"Total litres lost:\", sum }' sources/audit.csv";

fn tags_since(lab: &Lab, commit: &str) -> String {
    let subjects = lab.git(&["log", "--reverse", "--format=%s", &format!("{commit}..")]);
    subjects.lines().filter_map(|line| line.split(' ').next()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_refresh_redoes_only_the_affected_milestone_from_its_artifact_and_keeps_the_old_version() {
    let model = Model::start();
    let lab = Lab::new(&model);
    let spec = format!("{SPEC}\n### M2: Rest\n- **Done-criteria:**\n  - Says more\n");
    let brief = "# Where is water lost?\n\nWrite a memo.";
    lab.commit(&[("problems/p/problem.md", brief), ("problems/p/spec.md", &spec), (SOURCE, DATA)]);
    let total = |figure: &str, link: &str| {
        Act::Text(format!("# Leaks\n\nThe total is {figure} litres lost ([sum]({link}))."))
    };
    let (old, new) = ("artifacts/2026-03-01-m1-cost/sum.sh", "artifacts/2026-03-01-m1-cost-v2/sum.sh");
    model.script([
        Act::Call("write", json!({ "path": "sum.sh", "content": SCRIPT })),
        total("337.5", "sum.sh"),
    ]);
    lab.run(&["run", "--phases", "4"]).ok();
    model.script([total("337.5", old)]);
    has(&lab.wake(), &["[published]"]);
    let (commits, calls, first) = (lab.commits(), model.asked().len(), lab.read(REPORT));
    has(&lab.run(&["refresh"]).ok().out, &["p needs no refresh"]);
    assert_eq!((lab.commits(), model.asked().len()), (commits, calls));

    lab.commit(&[(SOURCE, &DATA.replace("247.1", "252.9"))]);
    let start = lab.git(&["rev-parse", "HEAD"]);
    let watched = lab.clone();
    let unchanged = first.clone();
    let still_as_it_was = Act::Meanwhile(Box::new(move || assert_eq!(watched.read(REPORT), unchanged)));
    model.script([
        total("343.3", "sum.sh"),
        Act::Fine,
        still_as_it_was,
        total("337.5", new),
        total("343.3", new),
    ]);
    has(
        &lab.run(&["refresh", "p"]).ok().out,
        &["sum.sh, which reads sources/audit.csv", "337.5 is now 343.3", "p is revised"],
    );
    assert_eq!(tags_since(&lab, &start), "[stale] Refresh [draft] [pass] [revised]");
    let asked = &model.asked()[calls..];
    has(
        &asked[0].text,
        &["The total is 337.5 litres lost ([sum](sum.sh))", "337.5 is now 343.3", "Total litres lost: 343.3"],
    );
    has(&asked[3].text, &[&format!("337.5 litres lost ([sum]({new}))")]);
    has(&asked[4].last, &["337.5"]);
    assert!(asked.iter().all(|asked| !asked.text.contains("Your task: M2")));

    has(&lab.message(), &["The finding still stands. A figure has moved."]);
    has(&lab.read(REPORT), &["343.3", "[What changed in version 2.](CHANGES.md)"]);
    has(&lab.read("problems/p/CHANGES.md"), &["## Version 2", "337.5 is now 343.3", "versions/1/report.md"]);
    assert_eq!(lab.read("problems/p/versions/1/report.md").replace("../../", ""), first);
    assert!(!lab.list("problems/p").iter().any(|name| name.starts_with("stale") || name == "revision.json"));
    lacks(&lab.run(&["verify", REPORT, "--no-model", "--strict"]).ok().out, &["warning"]);
    lab.run(&["site", "--out", "../site"]).ok();
    let page = |name: &str| lab.read(&format!("../site/problems/p/{name}.html"));
    has(&page("report"), &["Version 1</a>", "changes.html", "CHANGES.html"]);
    has(&page("versions/1/report"), &["It has been replaced", "badge supported"]);
    has(&page("versions/1/changes"), &["<del>337.5</del> <ins>343.3</ins>"]);
}

#[test]
fn a_stale_report_refreshes_itself_only_if_allowed_and_within_the_budget() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    let config = |budget: &str| format!("scout = false\nauto_refresh = true\n[budget]\nday_usd = {budget}");
    lab.commit(&[("unstuck.toml", &config("0.001")), (SOURCE, &DATA.replace("247.1", "252.9"))]);
    let (start, calls) = (lab.git(&["rev-parse", "HEAD"]), model.asked().len());
    lab.run(&["run", "--phases", "9"]).ok();
    assert_eq!((tags_since(&lab, &start).as_str(), model.asked().len()), ("[stale] [paused]", calls));
    lab.commit(&[("unstuck.toml", &config("25"))]);
    for tag in ["[draft]", "[pass]", "[revised]"] {
        model.script((tag != "[pass]").then(|| Act::Text(claim("252.9", LINK))));
        has(&lab.wake(), &[tag]);
    }
    assert_eq!(lab.next(), "idle");
}

#[test]
fn a_revision_adds_a_milestone_only_for_new_research() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    let start = lab.git(&["rev-parse", "HEAD"]);
    let wrong = json!({ "redo": [{ "milestone": 7, "instruction": "x" }], "add": [] });
    let upland = format!("\n\nUpland loses 90.4 litres ([audit]({LINK})).");
    model.script([Act::Json(wrong), Act::Json(json!({ "add": plan(1)["milestones"] })), Act::text(&upland)]);
    model.script([Act::Fine, Act::Fine, Act::Text(claim("247.1", LINK) + &upland)]);
    let revised = lab.run(&["revise", "p", "add Upland", "--json"]).json();
    assert_eq!((&revised["tag"], &revised["reports"][0]["revised"]), (&json!("revised"), &json!(true)));
    assert_eq!(tags_since(&lab, &start), "Revise [spec] [draft] [pass] [revised]");
    has(&lab.read("problems/p/spec.md"), &["### M1: Cost", "### M2: Step 1"]);
    has(&lab.read(REPORT), &["90.4"]);

    let (start, calls) = (lab.git(&["rev-parse", "HEAD"]), model.asked().len());
    model.script([
        Act::Json(json!({})),
        Act::text(&"Too long. ".repeat(40)),
        Act::Text(claim("247.1", LINK)),
    ]);
    lab.run(&["revise", "p", "cut it to 50 words"]).ok();
    assert_eq!(tags_since(&lab, &start), "Revise [spec] [revised]");
    has(&model.asked()[calls + 2].last, &["the brief allows about 50"]);
    has(
        &lab.read("problems/p/CHANGES.md"),
        &["## Version 3", "cut it to 50 words", "## Version 2", "add Upland"],
    );
}

#[test]
fn a_revision_that_fails_leaves_the_report_and_can_be_given_up_and_its_drafts_are_never_evidence() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    let (report, redo) =
        (lab.read(REPORT), json!({ "redo": [{ "milestone": 1, "instruction": "Count Bay." }] }));
    model.script([Act::Json(redo), Act::Sound("WRONG"), Act::Fail, Act::Sound("WRONG"), Act::Fail]);
    has(&lab.run(&["revise", "p", "add Bay"]).ok().out, &["p is blocked, and its report stays as it was"]);
    lab.run(&["ask", "p", "why?"]).fails(2, &["is being revised", "unstuck drop p"]);
    has(&lab.run(&["drop", "p"]).ok().out, &["p is published"]);
    assert_eq!((lab.read(REPORT), lab.next().as_str()), (report, "idle"));
    lacks(&lab.read("problems/p/problem.md"), &["Bay"]);

    // A draft that failed before the report was published is still there.
    let (calls, failed) = (model.asked().len(), "artifacts/2026-02-01-m1-cost-v2.md");
    assert_eq!(lab.list("problems/p/artifacts"), ["2026-03-01-m1-cost.md"]);
    lab.commit(&[(&format!("problems/p/{failed}"), "WRONG in every way")]);
    model.script([
        Act::Call("read", json!({ "path": failed })),
        Act::Call("read", json!({ "path": "artifacts" })),
    ]);
    model.script([
        Act::Text(format!("It is “WRONG in every way” ([draft](../{failed})).")),
        Act::Text(claim("247.1", LINK)),
    ]);
    lab.run(&["ask", "p", "why?"]).ok();
    let asked = &model.asked()[calls..];
    has(&asked[0].text, &["Harbour loses 247.1"]);
    lacks(&asked[2].text, &["WRONG"]);
    lacks(&asked[2].last, &["-v2"]);
    has(&asked[3].last, &["only the sources, the brief and passed artifacts can be cited"]);

    lab.run(&["add", "Next?", "--slug", "q", "--source", "problems/p"]).ok();
    let taken = lab.git(&["ls-files", "problems/q/sources"]).replace("problems/q/sources/", "");
    assert_eq!(
        taken,
        "answers/2026-03-01-why.md\nartifacts/2026-03-01-m1-cost.md\nreport.md\nsources/audit.csv"
    );
    lab.run(&["add", "More?", "--source", &format!("problems/p/{failed}")])
        .fails(2, &["has passed no review"]);
}

#[test]
fn giving_up_a_revision_takes_back_its_milestone_and_its_unreviewed_draft() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    let before = lab.git(&["rev-parse", "HEAD"]);
    lab.commit(&[("problems/p/requests/revise.md", "add Bay"), ("problems/p/requests/.gitkeep", "")]);
    model.script([Act::Json(json!({ "add": plan(1)["milestones"] }))]);
    has(&lab.run(&["run", "--phases", "2", "--problem", "p"]).ok().out, &["[draft] p: M2"]);
    lab.run(&["drop", "p"]).ok();
    let changed = lab.git(&["diff", "--name-only", &before, "--", "problems"]);
    assert_eq!(changed, "problems/p/requests/.gitkeep\nproblems/p/state.md");
    has(&lab.run(&["refresh", "p"]).ok().out, &["p needs no refresh"]);
}

#[test]
fn a_question_that_is_reworded_while_it_is_answered_is_kept() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    lab.commit(&[("problems/p/requests/ask.md", "why?")]);
    let other = lab.clone();
    let reword = move || other.commit(&[("problems/p/requests/ask.md", "how?")]);
    model.script([Act::Text(claim("247.1", LINK)), Act::Meanwhile(Box::new(reword))]);
    lab.run(&["run", "--problem", "p"]);
    assert_eq!(
        (lab.read("problems/p/requests/ask.md").as_str(), lab.trailer("Cause").as_str()),
        ("how?", "superseded")
    );
}

#[test]
fn a_misnamed_request_is_reported_until_it_is_renamed() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    lab.commit(&[("problems/p/requests/question.md", "Why?"), ("problems/p/requests/.gitkeep", "")]);
    let status = lab.run(&["status"]).ok().out;
    has(&status, &["p has a request that is not read", "problems/p/requests/question.md"]);
    lacks(&status, &[".gitkeep", "M2", "M3"]);

    let others = ["ask.md", "Revised-figures.csv", "ask-folder/a.md"]
        .map(|name| format!("problems/p/requests/{name}"));
    lab.commit(&[(&others[0], "\n"), (&others[1], "a,b"), (&others[2], "Why?")]);
    assert_eq!(lab.run(&["status"]).ok().out.matches("not read").count(), 4);
    others.iter().for_each(|path| _ = lab.git(&["rm", "--quiet", path]));

    lab.git(&["mv", "problems/p/requests/question.md", "problems/p/requests/Ask why.md"]);
    lab.commit(&[]);
    lacks(&lab.run(&["status"]).ok().out, &["not read"]);
    has(&lab.run(&["next"]).ok().out, &["answer"]);
}

#[test]
fn an_answer_is_checked_against_the_sources_of_today_and_printed() {
    let model = Model::start();
    let lab = published(&model, LINK, "watch = false");
    has(&lab.run(&["say", "p", "Why Harbour?"]).ok().out, &["unstuck ask p", "unstuck revise p"]);
    lab.commit(&[(SOURCE, &DATA.replace("247.1", "252.9"))]);
    model.script([
        Act::text("Harbour loses 247.1 litres a home."),
        Act::Text(claim("247.1", LINK)),
        Act::Text(claim("252.9", LINK)),
    ]);
    let out = lab.run(&["ask", "p", "How much does Harbour lose?"]).ok().out;
    has(
        &out,
        &[
            "[answer] p: How much does Harbour lose?",
            "Harbour loses 252.9 litres a home ([audit](../sources/audit.csv))",
        ],
    );
    lacks(&out, &["247.1"]);
    assert_eq!((lab.next().as_str(), lab.list("problems/p/answers").len()), ("idle", 2));
    has(&lab.read("problems/p/state.md"), &["status: published"]);
    lab.run(&["site", "--out", "../site"]).ok();
    has(&lab.read("../site/problems/p/index.html"), &["How much does Harbour lose?"]);

    model.script([Act::text("The sources do not say.")]);
    has(lab.run(&["ask", "p", "And Bay?", "--json"]).json()["answer"].as_str().unwrap(), &["do not say"]);
    model.script([(); 3].map(|()| Act::Text(claim("999.9", LINK))));
    let ran = lab.run(&["ask", "p", "Really?"]);
    assert_eq!(
        (ran.code, lab.trailer("Cause").as_str(), lab.list("problems/p/answers").len()),
        (1, "unanswered", 4)
    );
    lab.run(&["ask", "p", " "]).fails(2, &["empty"]);
    Lab::planned(&model).run(&["ask", "p", "why?"]).fails(2, &["no published report", "unstuck say p"]);
}

#[test]
fn a_question_outlasts_a_kill_and_an_empty_budget_and_is_paid_for_once() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    let calls = model.asked().len();
    lab.commit(&[("unstuck.toml", "scout = false\n[budget]\nday_usd = 0.001")]);
    has(&lab.run(&["ask", "p", "why?"]).ok().err, &["the next wake that can will answer it"]);
    lab.commit(&[("unstuck.toml", "scout = false")]);
    model.script([Act::Text(claim("247.1", LINK))]);
    lab.kill_at("reply-saved", 2);
    has(&lab.run(&["ask", "p", "why?"]).ok().out, &["Harbour loses 247.1"]);
    assert_eq!(
        (model.asked().len(), lab.git(&["log", "--format=%s", "--grep=^Ask"]).as_str()),
        (calls + 3, "Ask p: why?")
    );

    lab.commit(&[("unstuck.toml", "scout = false\n[budget]\nproblem_usd = 0.001")]);
    assert_eq!(lab.run(&["revise", "p", "write it in French"]).code, 1);
    lacks(&lab.read("problems/p/problem.md"), &["French"]);
    let ran = lab.run(&["ask", "p", "and how?"]);
    has(&ran.out, &["[declined] p: its budget is spent", "and how?"]);
    assert_eq!(
        (ran.code, lab.run(&["status", "--json"]).json()["problems"][0]["status"].as_str()),
        (1, Some("published"))
    );
}

#[test]
fn another_problem_finds_a_published_fact_and_cites_its_original_source() {
    let model = Model::start();
    let lab = published(&model, LINK, "");
    lab.commit(&[
        ("problems/q/problem.md", "# What do leaks cost?\n\nWrite a memo."),
        ("problems/q/spec.md", SPEC),
    ]);
    let (calls, original) = (model.asked().len(), "../../p/sources/audit.csv");
    let search = || Act::Call("search", json!({ "query": "Harbour litres" }));
    model.script([
        search(),
        Act::Call("read", json!({ "path": original })),
        Act::Text(claim("247.1", "../../p/report.md")),
        Act::Text(claim("247.1", original)),
    ]);
    lab.run(&["run", "--phases", "2"]).ok();
    let asked = &model.asked()[calls..];
    has(&asked[1].last, &["Harbour loses 247.1 litres a home", original]);
    has(&asked[2].last, &["Upland"]);
    has(&asked[3].last, &["only the sources, the brief and passed artifacts can be cited"]);
    model.script([Act::Text(claim("247.1", original))]);
    has(&lab.wake(), &["[published] q"]);
    has(&lab.read("problems/q/report.md"), &["[audit](../p/sources/audit.csv)"]);

    lab.commit(&[(SOURCE, &DATA.replace("247.1", "252.9"))]);
    has(&lab.wake(), &["[stale] p"]);
    has(&lab.at("2026-04-02T12:00").wake(), &["[stale] q"]);
    lab.commit(&[("problems/r/problem.md", "# More?"), ("problems/r/spec.md", SPEC)]);
    let calls = model.asked().len();
    model.script([search()]);
    lab.run(&["run", "--problem", "r"]).ok();
    lacks(&model.asked()[calls + 1].last, &["247.1"]);
}
