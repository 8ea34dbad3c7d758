//! The published report: its checks, its references, its pictures, and its exports.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::http::{Response, Server};
use crate::support::model::{Asked, review};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

const DATA: &str = "Town,Leaks (%),Theft (%)\nHarbour,27.44,3.12\nUpland,12.81,6.53\n";
const TABLE: &str = "| Town | Leaks (%) | Theft (%) |\n|-|-|-|\n| Harbour | 27.4 | 3.1 |\n| Upland | 12.8 | 6.5 |\n\n\
    Source: [the audit](../sources/audit.csv)\n";
const CHART: &str = "\n![Leaks are the larger loss](chart.svg \"bar; unit: % of supply\")\n";
const FOLDER: &str = "problems/p/artifacts/2026-03-01-m1-cost";

/// A lab whose one artifact has passed. Its brief asks for a memo.
pub fn ready(model: &Model, artifact: &str) -> Lab {
    let lab = Lab::new(model);
    lab.commit(&[
        ("problems/p/problem.md", "# Where is water lost?\n\nWrite a one-page memo."),
        ("problems/p/spec.md", SPEC),
        ("problems/p/sources/audit.csv", DATA),
    ]);
    model.script([Act::text(artifact)]);
    has(&[lab.wake(), lab.wake()][1], &["[pass]"]);
    lab
}

fn memo(rest: &str) -> String {
    format!("# Leaks matter most\n\nBoth towns lose more to leaks than to theft.\n\n{rest}")
}

/// The publisher answers with these in turn, and the judge fails a text that says REVERSED.
fn publisher(model: &Model, replies: Vec<String>) {
    let replies = std::sync::Mutex::new(replies.into_iter());
    model.steer(move |asked: &Asked| match &asked.schema {
        None => Act::Text(replies.lock().unwrap().next().unwrap()),
        Some(schema) if asked.text.contains("written from that work") => {
            Act::Json(review(schema, !asked.last.contains("REVERSED")))
        }
        Some(_) => Act::Fine,
    });
}

pub fn published(model: &Model) -> Lab {
    let lab = ready(model, &format!("# Losses\n\n{TABLE}"));
    publisher(model, vec![memo(&format!("{TABLE}{CHART}\nLeaks in Harbour are 27.4%.\n"))]);
    has(&lab.wake(), &["[published]"]);
    lab
}

#[test]
fn a_report_has_a_chart_references_and_a_receipt_and_passes_verify() {
    let lab = published(&Model::start());
    let report = lab.read("problems/p/report.md");
    has(
        &report,
        &[
            "](charts/chart-1.svg",
            "## References",
            "audit.csv>). Row 2, column 2;",
            "Read on 2026-03-01.",
            "3 of 3.](report.json)",
        ],
    );
    has(
        &lab.read("problems/p/charts/chart-1.svg"),
        &["Leaks (%): Harbour 27.4; Upland 12.8", "Source: the audit"],
    );
    let receipt: Value = serde_json::from_str(&lab.read("problems/p/report.json")).unwrap();
    let repeat = receipt["claims"].as_array().unwrap().last().unwrap();
    assert_eq!(
        (&repeat["status"], &repeat["figures"][0]["excerpt"]["figure"]),
        (&json!("supported"), &json!("27.44"))
    );
    let verified = lab.run(&["verify", "problems/p/report.md", "--no-model", "--strict"]).ok().out;
    has(&verified, &["The rulings are from when it was published."]);
    lacks(&verified, &["warning"]);
}

#[test]
fn swapped_figures_and_a_reversed_finding_go_back_and_block_if_they_stay() {
    let model = Model::start();
    let lab = ready(&model, &format!("# Losses\n\n{TABLE}"));
    let swapped = TABLE.replace("27.4", "X").replace("12.8", "27.4").replace('X', "12.8");
    let uncited = swapped.split("Source").next().unwrap();
    publisher(&model, vec![memo(&swapped), memo(uncited), memo("REVERSED."), memo(TABLE)]);
    let ran = lab.run(&["run"]).ok();
    has(&ran.out, &["[blocked] p: the report did not pass"]);
    assert_eq!(ran.err.matches("sent back").count(), 2);
    has(&lab.read("problems/p/report-rejected.md"), &["Same conclusion: SEEN MEND THIS", "REVERSED"]);
    assert!(!lab.list("problems/p").contains(&"report.md".to_owned()));

    lab.run(&["unblock", "p"]).ok();
    has(&lab.wake(), &["[published]"]);
    assert!(!lab.list("problems/p").contains(&"report-rejected.md".to_owned()));
}

/// Has the publisher send `wrong` and then `right`, and gives what it was told in between.
fn sent_back(lab: &Lab, model: &Model, wrong: &str, right: &str) -> String {
    let before = model.asked().len();
    model.script([Act::Text(memo(wrong)), Act::Text(memo(right))]);
    has(&lab.wake(), &["[published]"]);
    lab.run(&["verify", "problems/p/report.md", "--no-model"]).ok();
    model.asked()[before + 1].last.clone()
}

#[test]
fn a_table_under_the_heading_of_the_sources_is_checked() {
    let model = Model::start();
    let lab = ready(&model, &format!("# Losses\n\n{TABLE}"));
    let swapped = TABLE.replace("27.4", "X").replace("12.8", "27.4").replace('X', "12.8");
    has(&sent_back(&lab, &model, &format!("## Sources\n\n{swapped}"), TABLE), &["Harbour"]);
}

#[test]
fn a_figure_whose_page_has_changed_gone_or_closed_is_published_only_as_it_is_known() {
    let cases = [
        (200, "A pump costs $950 a year.", "changed or gone", TABLE),
        (404, "A pump costs $950 a year.", "changed or gone", TABLE),
        (403, "A pump costs $27.4 a year ([prices](URL)).", "cannot read", "A pump is $950 ([prices](URL))."),
    ];
    for (status, wrong, fault, right) in cases {
        let has_passed = Arc::new(AtomicBool::new(false));
        let is_later = has_passed.clone();
        let site = Server::start(move |_| match is_later.load(Ordering::SeqCst) {
            true => Response::new(status, "text/html", "<p>A pump costs $1,950 a year."),
            false => Response::new(200, "text/html", "<title>Prices</title><p>A pump costs $950 a year."),
        });
        let (model, url) = (Model::start(), site.url("/p"));
        let lab = ready(&model, &format!("A pump costs $950 a year ([prices]({url})).\n\n{TABLE}"));
        has_passed.store(true, Ordering::SeqCst);
        has(&sent_back(&lab, &model, &wrong.replace("URL", &url), &right.replace("URL", &url)), &[fault]);
        assert_eq!(lab.read("problems/p/report.md").contains("[Prices]"), status == 403);
    }
}

#[test]
fn the_fact_checker_reads_a_repeated_result_against_its_sum() {
    let model = Model::start();
    let lab =
        ready(&model, &format!("# Losses\n\n{TABLE}\nHarbour leaks more by 27.4 − 12.8 = 14.6 points."));
    let before = model.asked().len();
    model.script([Act::Text(memo("Upland leaks 14.6 points more than Harbour."))]);
    lab.wake();
    has(&model.asked()[before + 1].text, &["Upland leaks 14.6", "Harbour leaks more by"]);
    has(&lab.read("problems/p/report.md"), &["1 of 1."]);
}

#[test]
fn an_edit_brings_a_warning_and_a_cell_that_is_not_cited_is_not_shown() {
    let model = Model::start();
    let lab = ready(&model, &format!("# Losses\n\n{TABLE}"));
    lab.commit(&[(
        "problems/p/sources/audit.csv",
        "Town,Contact,Leaks (%),Theft (%)\nHarbour,Secret One,27.44,3.12\nUpland,Secret Two,12.81,6.53\n",
    )]);
    publisher(&model, vec![memo(TABLE)]);
    lab.wake();
    let pages = || {
        lab.run(&["site", "--out", "../site"]).ok();
        lab.run(&["export", "p", "--out", "../report.html"]).ok();
        ["../site/problems/p/report.html", "../report.html"].map(|path| lab.read(path))
    };
    for page in pages() {
        has(&page, &["<mark>27.44</mark>", "<sup class=\"reference\">[1]</sup>"]);
        lacks(&page, &["Secret", "was edited"]);
    }
    lab.commit(&[("problems/p/report.md", &lab.read("problems/p/report.md").replace("27.4", "72.4"))]);
    pages().iter().for_each(|page| has(page, &["was edited after it was checked"]));
}

#[test]
fn posts_that_overstate_are_never_kept_and_an_artifact_can_be_the_report() {
    let model = Model::start();
    let lab = ready(&model, &memo(&format!("{TABLE}{CHART}")));
    model.steer(|asked| match &asked.schema {
        None => Act::text("KEEP artifacts/2026-03-01-m1-cost.md"),
        Some(schema) if asked.text.contains("written from that work") => {
            Act::Json(review(schema, !asked.last.contains("REVERSED")))
        }
        Some(_) => Act::Json(json!({ "posts": ["REVERSED: theft matters most."] })),
    });
    lab.wake();
    assert_eq!(lab.read("problems/p/tweet.md"), "Both towns lose more to leaks than to theft.\n");
    has(&lab.read("problems/p/report.md"), &["# Leaks matter most", "](charts/chart-1.svg"]);
}

#[test]
fn a_long_report_is_written_and_checked_section_by_section() {
    let model = Model::start();
    let lab = ready(&model, &format!("# Losses\n\n{TABLE}"));
    lab.commit(&[("problems/p/problem.md", "# Where is water lost?\n\nWrite 5,000 words.")]);
    let section = |heading| json!({ "heading": heading, "covers": "It.", "words": 900 });
    model.script([
        Act::Json(json!({ "title": "Leaks matter most", "sections": [section("Answer"), section("Towns")] })),
        Act::text("Leaks are the larger loss."),
        Act::Fine,
        Act::text("## Towns\n\nHarbour loses 99.9%."),
        Act::text(TABLE),
    ]);
    let ran = lab.run(&["run"]).ok();
    assert_eq!(ran.err.matches("sent back").count(), 1);
    has(
        &lab.read("problems/p/report.md"),
        &["# Leaks matter most\n\n## Answer\n\nLeaks are the larger loss.\n\n## Towns\n\n| Town"],
    );
}

#[test]
fn a_reference_has_the_pages_title_author_and_date() {
    let page = "<title>Pump prices</title><meta name=author content='Water Board'><meta name=date content=2025-04-02T10:00>\
        <p>A pump costs $950 a year.";
    let (model, site) = (Model::start(), Server::start(move |_| Response::new(200, "text/html", page)));
    let claim = format!("A pump costs $950 a year ([prices]({})).", site.url("/p"));
    let lab = ready(&model, &claim);
    publisher(&model, vec![format!("# Pumpen\n\nDas ist nicht die Frage, und der Preis ist fest. {claim}")]);
    lab.wake();
    has(
        &lab.read("problems/p/report.md"),
        &["## Quellen", "1. Water Board, 2025-04-02. [Pump prices]", "/p>. Gelesen am 2026-03-01."],
    );
    lacks(&lab.run(&["verify", "problems/p/report.md", "--no-model"]).ok().out, &["warning"]);
}

#[test]
fn an_image_is_kept_only_as_a_cited_script_makes_it_and_is_made_again_at_evaluation() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("problems/p/sources/n.csv", "a,1000\nb,234\n")]);
    let script = "awk -F, '{ sum += $2 } END { print \"Total pump cost:\", sum }' sources/n.csv; \
        echo \"<svg xmlns='http://www.w3.org/2000/svg'><text>$(wc -l <sources/n.csv) rows</text></svg>\" >plot.svg";
    let draft =
        |images: &str| Act::Text(format!("The total pump cost is $1,234 ([sum](sum.sh)).\n\n{images}"));
    model.script([
        Act::Call("write", json!({ "path": "sum.sh", "content": script })),
        Act::Call("run", json!({ "command": "sh sum.sh; cp plot.svg forged.svg; echo '<svg/>' >plot.svg" })),
        draft("![a](forged.svg) ![b](http://127.0.0.1:9/b.png) ![c](chart.svg \"bar; unit: x\")\n\n```mermaid\npie\n```"),
        draft("![Rows](plot.svg)"),
    ]);
    lab.wake();
    has(
        &model.asked()[3].last,
        &[
            "b.png cannot be kept",
            "no script that the document cites writes it",
            "no table above it",
            "A chart in code",
        ],
    );
    has(&lab.read(&format!("{FOLDER}/plot.svg")), &["2 rows"]);
    lab.commit(&[("problems/p/sources/n.csv", "a,1000\nb,234\nc,0\n")]);
    has(&lab.wake(), &["[pass]"]);
    has(&lab.read(&format!("{FOLDER}/plot.svg")), &["3 rows"]);
}

#[test]
fn the_owner_is_told_what_the_brief_asks_for_in_vain() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    let mut plan = crate::support::model::plan(1);
    plan["cannot_do"] = json!(["Nobody can be interviewed."]);
    model.script([Act::Json(plan)]);
    let ran = lab.run(&["run"]).ok();
    assert_eq!((ran.out.clone() + &ran.err).matches("Nobody can be interviewed.").count(), 1);
    has(
        &(lab.message() + &lab.read("problems/p/spec.md")),
        &["Not all of the brief can be done", "## What cannot be done"],
    );
    assert_eq!(lab.next(), "generate");
}

#[test]
fn a_source_opens_at_its_cell_if_the_owner_lets_it_be_copied_and_else_in_the_repository() {
    let lab = published(&Model::start()).with("GITHUB_REPOSITORY", "a/b");
    let page = || {
        lab.run(&["site", "--out", "../site"]).ok();
        lab.read("../site/problems/p/report.html").replace("&#x2f;", "/")
    };
    has(
        &page(),
        &[
            "<mark>27.44</mark>",
            "<span class=\"head\">Leaks (%)",
            "data:image/svg+xml",
            "/problems/p/sources/audit.csv?plain=1#L2",
        ],
    );
    lacks(&lab.read("../site/.unstuck-site"), &["audit.csv"]);
    lab.commit(&[("unstuck.toml", "publish.copy_sources = true")]);
    has(&page(), &["./sources/audit.csv.html#L2C2"]);
    has(&lab.read("../site/problems/p/sources/audit.csv.html"), &["<td id=\"L2C2\">27.44</td>"]);

    // Without a receipt of its own, only the rows that the artifact has word for word count as checked.
    let marks = || page().matches("<button class=\"badge supported").count();
    assert_eq!(marks(), 3);
    lab.git(&["rm", "--quiet", "problems/p/report.json"]);
    lab.commit(&[]);
    assert_eq!(marks(), 2);
}

#[test]
fn a_report_whose_artifact_the_owner_winced_at_has_a_warning_and_no_posts() {
    let lab = published(&Model::start());
    lab.run(&["audit", "--draw"]).ok();
    lab.typing(&["audit"], "w\nThe audit is out of date\nn\nq\n");
    lab.run(&["site", "--out", "../site"]).ok();
    lab.run(&["export", "p", "--out", "../report.html"]).ok();
    for path in ["../site/problems/p/report.html", "../site/problems/p/index.html", "../report.html"] {
        has(&lab.read(path), &["rests on: The audit is out of date"]);
        lacks(&lab.read(path), &["class=\"copy\""]);
    }
}

#[test]
fn a_report_is_exported_as_one_page_and_as_a_word_file_and_a_pdf_needs_a_program() {
    let lab = published(&Model::start());
    lab.run(&["export", "p", "--out", "../out/r.html"]).ok();
    let page = lab.read("../out/r.html");
    has(&page, &["popovertarget=\"claim-", "<mark>27.44</mark>", "data:image/svg+xml", "<style>"]);
    lacks(&page, &["<link", "<script defer", "href=\".", "It costs little"]);

    lab.run(&["export", "p", "--out", "../r.docx"]).ok();
    let mut package = zip::ZipArchive::new(std::fs::File::open(lab.dir.join("../r.docx")).unwrap()).unwrap();
    let mut all = String::new();
    for at in 0..package.len() {
        let mut part = String::new();
        package.by_index(at).unwrap().read_to_string(&mut part).unwrap();
        roxmltree::Document::parse(&part).unwrap();
        all += &part;
    }
    has(&all, &["<w:tbl>", ">27.4<", "descr=\"Leaks are the larger loss", "<svg", ">[1]<", ">References<"]);
    lacks(&all, &["prefers-color-scheme"]);

    lab.run(&["export", "p", "--out", "r.txt"]).fails(2, &[".html, .docx or .pdf"]);
    let programs = lab.dir.join("../programs");
    std::fs::create_dir(&programs).unwrap();
    std::os::unix::fs::symlink("/usr/bin/git", programs.join("git")).unwrap();
    lab.clone()
        .with("PATH", programs.to_str().unwrap())
        .run(&["export", "p", "--out", "r.pdf"])
        .fails(2, &["install Chromium"]);
    lab.commit(&[("problems/q/problem.md", "# Q")]);
    lab.run(&["export", "q", "--out", "r.html"]).fails(2, &["no report yet"]);
}
