//! The static site. `scripts/browser.sh` opens the same one in Chromium.

use crate::solve::{BROKEN, CHECK, FIX, crew};
use crate::support::crew::{Hunt, counting, idea, ideas, role};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

const HOSTILE: &str = "<script>document.title='owned'</script> <img src=x onerror=\"document.title='owned'\"> \
    [click](javascript:document.title='owned') ![pixel](http://pixel.invalid/pixel.png) \u{1b}[31m";
const DRAFT: &str = "# Cost\n\nA pump costs $1,200 a year ([prices](../sources/prices.md)). Two come to 2 × $1,200 = $2,400.\n\nFour are 2 × $2,400 = $4,800.\n\n\
    | Part | Cost |\n|---|--:|\n| Valve ([prices](../sources/prices.md)) | $85 |\n";
const REPORT: &str = "# Pumps are cheap\n\n## Finding\n\nOne pump is $1,200 a year.\n\n## Evidence\n\nSo say the prices.\n\n## Limits\n\nFew.\n\n## Next steps\n\nAsk.";

/// A lab with a report, a blocked problem, a broken one, a hunt and a solve run, and hostile text in each.
fn full() -> Hunt {
    let solver =
        crew(|worker, _| format!("{FIX}; echo '# <script>x</script> {}' >>add.sh", ["", "BEST"][worker]));
    let hunt = Hunt::new("", move |asked| match role(asked) {
        "ideas" => Some(ideas([idea("Shard the tests", ""), idea(HOSTILE, "")])),
        "cross" => Some(ideas([
            serde_json::json!({ "idea": "Do both", "test": "Time the two.", "parents": ["I0001", "I0002"] }),
        ])),
        "reports" => Some(counting(asked, !asked.text.contains("Do both"))),
        _ if asked.text.contains("<task>") => Some(solver(asked)),
        "same_as" => None,
        _ => Some(Act::Fine),
    });
    let lab = &hunt.lab;
    lab.run(&["hunt", "round", "h", "--rounds", "2"]).ok();
    let prices =
        "A pump costs $1,200 a year <script>document.title='owned'</script> to run.\n\nA valve costs $85.";
    lab.commit(&[
        ("problems/pumps/problem.md", "# What do pumps cost?\n\nEach year."),
        ("problems/pumps/spec.md", SPEC),
        ("problems/pumps/sources/prices.md", prices),
    ]);
    hunt.model.script([Act::text(DRAFT), Act::Fine, Act::Fine, Act::text(REPORT)]);
    lab.run(&["run", "--phases", "3"]).ok();
    lab.commit(&[
        ("problems/a b#c/problem.md", &format!("# {HOSTILE}\n\n{HOSTILE}")),
        ("problems/a b#c/spec.md", SPEC),
    ]);
    lab.commit(&[
        ("problems/a b#c/artifacts/2026-03-01-m1-x.md", HOSTILE),
        ("problems/a b#c/state.md", "status: awaiting_review\nmilestone: 1\nattempt: 2"),
    ]);
    lab.commit(&[
        (
            "problems/s/problem.md",
            "---\nmode: solve\ndir: app\ntest_cmd: sh check.sh\nworkers: 2\n---\n# Mend adding",
        ),
        ("app/add.sh", BROKEN),
        ("app/check.sh", CHECK),
    ]);
    lab.at("2026-03-03T09:00").run(&["run", "--phases", "9"]).ok();
    lab.commit(&[("problems/broken/problem.md", "# Broken"), ("problems/broken/state.md", "status: <b>")]);
    hunt
}

#[test]
fn every_mode_is_shown_each_claim_opens_its_passage_and_text_stays_text() {
    let lab = full().lab.at("2026-03-03T10:00");
    lab.run(&["site", "--out", "../site"]).ok();
    let page = |path: &str| lab.read(&format!("../site/{path}"));
    has(
        &page("index.html"),
        &[
            "pixel” is blocked",
            "“Broken” is blocked",
            "“What do pumps cost?” is published",
            "1 of 1 milestones",
            "PASS and FAIL over time",
            "Spend over time",
        ],
    );
    has(
        &page("problems/pumps/index.html"),
        &["Brief", "The spec", "Timeline", "report.html", "class=\"copy\""],
    );
    let artifact = page("problems/pumps/artifacts/2026-03-01-m1-cost.html");
    has(
        &artifact,
        &[
            "</span>). <button class=\"badge supported\"",
            "<mark>$1,200</mark>",
            "<mark>$85</mark>",
            "badge derived",
            "Rubric: version 1",
        ],
    );
    has(
        &page("problems/pumps/report.html"),
        &["a year. <button class=\"badge supported\"", "<mark>$1,200</mark>"],
    );
    has(
        &page("problems/h/index.html"),
        &["Candidates", "Graveyard", "from <a href=\"#I0002\">I0002</a> <a href=\"#I0001\">"],
    );
    has(&page("problems/s/index.html"), &["Leaderboard", "worker 2 (fastest)", "class=\"added\""]);

    let link = regex::Regex::new(r##"(?:href|src)="([^"#]+)""##).unwrap();
    for path in page(".unstuck-site").lines().filter(|path| path.ends_with(".html")) {
        let html = page(path).replace("&#x2f;", "/");
        lacks(&html, &["<script>", "<img", "href=\"javascript", "\u{1b}", "<b>"]);
        for target in link.captures_iter(&html).map(|found| found[1].replace("%20", " ").replace("%23", "#"))
        {
            assert!(
                target.starts_with("http")
                    || lab.dir.join("../site").join(path).with_file_name(&target).is_file(),
                "{path}: {target}"
            );
        }
    }
    lab.git(&["rm", "-rq", "problems/s"]);
    lab.commit(&[]);
    lab.run(&["site", "--out", "../site"]).ok();
    assert_eq!(lab.list("../site/problems"), ["a b#c", "broken", "h", "pumps"]);
    lab.run(&["site", "--out", "problems"]).fails(2, &["other files"]);
}

#[test]
fn an_empty_lab_and_a_broken_problem_give_a_sensible_site_status_and_audit() {
    let lab = Lab::new(&Model::start());
    for (files, said) in [
        (&[][..], "No problems yet"),
        (&[("problems/x/problem.md", "\0"), ("problems/x/spec.md", "?")], " is blocked: "),
    ] {
        files.iter().for_each(|file| lab.commit(&[*file]));
        lab.run(&["site", "--out", "../site"]).ok();
        has(&lab.read("../site/index.html"), &[said, "Nothing has been spent"]);
        has(&lab.run(&["status"]).ok().out, &[said]);
        has(&lab.run(&["audit", "--draw"]).ok().out, &["Nothing waits for an audit"]);
    }
    lab.run(&["site", "--workflow"]).ok();
    has(&lab.git(&["show", "HEAD:.github/workflows/pages.yml"]), &["deploy-pages"]);
}

#[test]
#[ignore = "writes a site for the browser's checks"]
fn for_the_browser() {
    let site = std::env::var("SITE").expect("SITE names the folder");
    full().lab.at("2026-03-03T10:00").run(&["site", "--out", &site]).ok();
    let lab = crate::report::published(&Model::start());
    lab.run(&["site", "--out", &format!("{site}/memo")]).ok();
    lab.run(&["export", "p", "--out", &format!("{site}/exported.html")]).ok();
}

#[test]
fn the_front_page_tells_the_week_and_keeps_an_older_report_with_its_finding() {
    let model = Model::start();
    let lab = crate::watch::published(&model, "sources/audit.csv", "");
    lab.commit(&[("problems/q/problem.md", "# What else?"), ("problems/q/spec.md", SPEC)]);
    let later = lab.at("2026-03-09T12:00");
    later.run(&["run", "--phases", "1"]).ok();
    later.run(&["run", "--problem", "q"]).ok();
    later.run(&["site", "--out", "../site"]).ok();
    let page = lab.read("../site/index.html");
    let cost: f64 = lab.trailer("Cost-USD").parse().unwrap();
    has(
        &page,
        &[
            &format!("${cost:.4} in the last seven days"),
            "2026-03-01</time>",
            "Harbour loses 247.1",
            "with the judge",
        ],
    );
    has(&page, &["m1-cost.html\">The audit of “Where is water lost?” needs", "class=\"scale"]);
    lacks(&page, &["awaiting review"]);
}
