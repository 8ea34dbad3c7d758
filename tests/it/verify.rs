//! `unstuck verify`, with no lab.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::http::{End, Response, Server};
use crate::support::pages::{analysis, pdf, saying};
use crate::support::{Act, Lab, Model, has};

pub fn verify(lab: &Lab, text: &str, options: &[&str]) -> Value {
    lab.write("doc.md", text);
    let ran = lab.run(&[&["verify", "doc.md", "--json"], options].concat());
    let receipt: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(ran.code, i32::from(receipt["ok"] != true), "{ran:#?}");
    receipt
}

pub fn all<'a>(receipt: &'a Value, list: &str, field: &str) -> Vec<&'a Value> {
    receipt[list].as_array().unwrap().iter().map(|entry| &entry[field]).collect()
}

#[test]
fn a_sound_analysis_has_no_fault_and_one_unreadable_claim() {
    let (site, text) = analysis();
    let receipt = verify(&Lab::empty(), &text, &["--no-model"]);
    let open: Vec<_> = receipt["claims"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|claim| claim["status"] != "located")
        .map(|claim| (&claim["status"], &claim["missing"]))
        .collect();
    assert_eq!(open, [(&json!("unreadable"), &json!(["$22,000", "$31,000"]))]);
    assert!(
        all(&receipt, "sums", "ok").iter().all(|ok| **ok == true) && all(&receipt, "sums", "ok").len() > 40
    );
    assert_eq!(
        site.seen().len(),
        all(&receipt, "sources", "url").len() + 1,
        "each source once, and robots.txt"
    );
}

#[test]
fn each_fault_planted_in_it_is_found_on_its_line() {
    let (_site, sound) = analysis();
    let faults = [
        ("61,400 homes", "64,100 homes", "missing"),
        ("fell by 27%", "fell by 19%", "missing"),
        ("twelve playgrounds", "thirteen playgrounds", "missing"),
        ("September 15", "September 16", "missing"),
        ("about 4,800", "about 5,800", "missing"),
        ("\"cannot succeed", "\"can succeed", "missing"),
        ("| 37% |", "| 47% |", "missing"),
        ("/prices.csv", "/prices-2026.csv", "dead"),
        ("= $8,877,500.", "= $8,787,500.", "wrong sum"),
        ("| $7,479 |", "| $7,979 |", "wrong sum"),
        ("| $2,916,200 |", "| $2,961,200 |", "wrong sum"),
        ("| $228,000 |", "| $282,000 |", "wrong sum"),
        ("**$522,000**", "**$532,000**", "wrong sum"),
    ];
    let lab = Lab::empty();
    lab.write(
        "doc.md",
        faults.iter().fold(sound.clone(), |text, (right, wrong, _)| text.replacen(right, wrong, 1)),
    );
    let ran = lab.run(&["verify", "doc.md", "--no-model"]);
    assert_eq!(ran.code, 1);
    for (right, _, label) in faults {
        let line = sound.lines().position(|line| line.contains(right)).unwrap() + 1;
        has(&ran.out, &[&format!("doc.md:{line}: error: {label}: ")]);
    }
    has(&ran.out, &["  source: ", "dropped 27 percent", "it comes to 8,877,500"]);
}

#[test]
fn dead_unreadable_and_missing_are_never_confused() {
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&[b' '; 11 << 20]).unwrap();
    let bomb = bomb.finish().unwrap();
    let site = Server::start(move |request| match request.path.as_str() {
        "/page" => Response::html("<p>Lead was found in 27% of samples."),
        "/json" => Response::json(200, json!({ "rows": [{ "metal": "lead", "share_pct": 27 }] })),
        "/pdf" => Response::new(200, "application/pdf", pdf(&[&saying("Lead was found in 27% of samples.")])),
        "/other" => Response::html("<p>A paper on the migration of eels."),
        "/410" => Response::status(410),
        "/403" => Response::status(403),
        "/500" => Response::status(500),
        "/check" => Response::html("<title>Just a moment...</title><p>Checking your browser."),
        "/abstract" => Response::html("<h2>Abstract</h2><p>We tested samples for lead."),
        "/loop" => Response::status(302).header("location", "/loop"),
        "/stall" => Response::html("<p>").ending(End::Stall),
        "/bomb" => Response::new(200, "text/html", bomb.clone()).header("content-encoding", "gzip"),
        "/crash" => Response::new(200, "application/pdf", pdf(&[&saying("Some text."), "/X Do"])),
        "/scan" => Response::new(200, "application/pdf", pdf(&[""])),
        _ => Response::status(404),
    });
    let lab = Lab::empty().with("UNSTUCK_WEB_ALLOW", "127.0.0.1");
    lab.write("unstuck.toml", "web.timeout_seconds = 3");
    lab.write("../secret.txt", "Lead was found in 27% of samples.");
    lab.write("my notes.txt", "Lead was found in 27% of samples.");
    std::os::unix::fs::symlink("../secret.txt", lab.dir.join("link.txt")).unwrap();
    let cases = [
        ("located", "/page /json /pdf my%20notes.txt"),
        ("missing", "/other"),
        ("dead", "/404 /410 nothing.txt"),
        (
            "unreadable",
            "/403 /500 /check /abstract /loop /stall /bomb /crash /scan ../secret.txt link.txt file:///etc/hostname https://example.org/",
        ),
    ];
    let cases: Vec<(&str, &str)> =
        cases.iter().flat_map(|(status, links)| links.split(' ').map(|link| (link, *status))).collect();
    let claim = |link: &str| {
        format!(
            "Lead was found in 27% of samples ([s]({})).\n\n",
            if link.starts_with('/') { site.url(link) } else { link.into() }
        )
    };
    let receipt =
        verify(&lab, &cases.iter().map(|(link, _)| claim(link)).collect::<String>(), &["--no-model"]);
    let found: Vec<(&str, &str)> = cases
        .iter()
        .zip(all(&receipt, "claims", "status"))
        .map(|((link, _), status)| (*link, status.as_str().unwrap()))
        .collect();
    assert_eq!(found, cases);
    assert_eq!(
        (&receipt["claims"][4]["missing"], &receipt["claims"][4]["line"]),
        (&json!(["27%"]), &json!(9))
    );
    assert_eq!(receipt["claims"][3]["passages"], json!(["Lead was found in 27% of samples."]));
    assert_eq!(receipt["sources"][3]["sha256"].as_str().map(str::len), Some(64));
}

#[test]
fn an_archived_or_open_copy_stands_in_and_is_marked() {
    let site = Server::start(|request| {
        let copy = format!("http://{}/copy", request.header("host"));
        match request.path.as_str() {
            "/copy" => Response::html("Lead was found in 27% of samples."),
            "/10.1000/x" => Response::status(403),
            "/works/doi:10.1000/x" => Response::json(200, json!({ "best_oa_location": { "pdf_url": copy } })),
            path if path.starts_with("/wayback/available?url=") && path.ends_with("old") => Response::json(
                200,
                json!({ "archived_snapshots": { "closest": { "url": copy, "status": "200" } } }),
            ),
            _ => Response::status(404),
        }
    });
    let (lab, base) = (Lab::empty(), site.url(""));
    lab.write("unstuck.toml", format!("[search]\nwayback = '{base}'\ndoi = '{base}'\nopenalex = '{base}'"));
    let receipt = verify(
        &lab,
        &format!(
            "Lead is in 27% ({base}/old). Lead is in 27% (doi:10.1000/x). Lead is in 27% ({base}/never)."
        ),
        &["--no-model"],
    );
    assert_eq!(all(&receipt, "claims", "status"), ["located", "located", "dead"]);
    assert_eq!(
        all(&receipt, "sources", "via"),
        [&json!(site.url("/copy")), &json!(site.url("/copy")), &json!(null)]
    );
}

#[test]
fn a_host_gets_two_requests_at_a_time() {
    let (now, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&most);
    let site = Server::start(move |_| {
        seen.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(150));
        now.fetch_sub(1, Ordering::SeqCst);
        Response::html("Some words.")
    });
    verify(
        &Lab::empty(),
        &(0..8).map(|n| format!("- {}\n", site.url(&format!("/{n}")))).collect::<String>(),
        &["--no-model"],
    );
    assert_eq!(most.load(Ordering::SeqCst), 2);
}

#[test]
fn the_fact_checker_must_quote_and_cannot_overrule_code() {
    let model = Model::start();
    let lab = Lab::empty().using(&model);
    lab.write("s.txt", "Lead was found in 27% of samples. Prices did not rise.");
    let text = "Lead is in 27% of samples [s](s.txt). Prices rose a lot [s](s.txt). Lead is banned there [s](s.txt). Lead is in 19% of samples [s](s.txt).";
    let ruling = |quote: &str, pass| json!({ "quote": quote, "reason": "RULED", "pass": pass });
    let rulings = json!({ "claims": {
        "claim_1": ruling("lead was found in 27% of samples", true),
        "claim_2": ruling("", false),
        "claim_3": ruling("Lead is banned everywhere.", true),
        "claim_4": ruling("Lead was found in 27% of samples.", true),
    }});
    model.script([Act::Json(rulings.clone()), Act::Json(rulings)]);
    let receipt = verify(&lab, text, &[]);
    assert_eq!(all(&receipt, "claims", "status"), ["supported", "unsupported", "located", "missing"]);
    has(&model.last().last, &["claim_3"]);
    assert_eq!(receipt["cost_usd"], 0.0068);
}

#[test]
fn a_file_that_cannot_be_checked_says_why() {
    let lab = Lab::empty();
    lab.write("picture.md", b"\x89PNG\0\0\0\0");
    lab.run(&["verify", "nothing.md"]).fails(2, &["nothing.md"]);
    lab.run(&["verify", "picture.md"]).fails(2, &["picture.md:1", "not a text file"]);
    assert_eq!(verify(&lab, "", &[])["claims"], json!([]));
}

#[test]
fn citations_that_multiply_past_the_limit_are_refused_and_fewer_all_count() {
    let lab = Lab::empty();
    let links =
        |count: usize, name: &str| String::from_iter((0..count).map(|n| format!("[s]({name}{n}.md) ")));
    (0..60).for_each(|n| lab.write(&format!("s{n}.md"), format!("The town lost {} ML.", 1000 + n)));
    lab.write("d.md", format!("{}:\n\n- The town lost 1059 ML.", links(60, "s")));
    lab.run(&["verify", "d.md", "--no-model"]).ok();
    for document in [
        format!("{}:\n\n{}", links(50, &"a".repeat(4_000)), "- 5%\n".repeat(2_000)),
        format!("{}\n\n[^1]: {}", "It is 5%[^1].\n\n".repeat(1_000), links(500, "s")),
        format!("|{}|\n|-|\n{}", links(100, &"a".repeat(4_000)), "|5%|\n".repeat(1_000)),
    ] {
        lab.write("d.md", document);
        lab.run(&["verify", "d.md", "--no-model"]).fails(2, &["200000 citations"]);
    }
}

#[test]
fn many_files_share_one_reading_of_a_page_and_github_gets_annotations() {
    let site = Server::start(|_| Response::html("<p>Lead was found in 27% of samples.</p>"));
    let lab = Lab::empty();
    let says = |share: &str| {
        format!("# Lead\n\nLead was found in {share} of samples ([study]({})).", site.url("/page"))
    };
    lab.write("docs/a.md", says("27%"));
    lab.write("docs/deep/b, c.MD", says("72%"));
    lab.write("docs/.drafts/d.md", says("99%"));
    lab.write("docs/e.txt", says("99%"));
    lab.write("README.md", says("27%"));
    let args = ["verify", "--no-model", "docs", "README.md", "docs/a.md"];
    let ran = lab.clone().with("GITHUB_ACTIONS", "true").run(&args);
    assert_eq!((ran.code, site.seen().iter().filter(|request| request.path == "/page").count()), (1, 1));
    has(
        &ran.out,
        &[
            "::error file=docs/deep/b%2C c.MD,line=3,title=missing::72%25",
            "3 claims in 3 files; 1 file failed",
        ],
    );
    assert!(!lab.run(&args).out.contains("::"));

    lab.write("docs/deep/b, c.MD", [0, 159, 146, 150, 0, 0, 1]);
    let ran = lab.run(&[&args[..], &["--json"]].concat());
    let json: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.code, &json["ok"], &json["files"][0]["file"]), (2, &json!(false), &json!("docs/a.md")));
    has(&json["unreadable"].to_string(), &["b, c.MD"]);
}

#[test]
fn files_in_different_folders_share_a_source_and_a_wrong_path_stops_none_of_them() {
    let lab = Lab::empty();
    lab.write("data/wells.csv", "town,wells\nAshford,135\n");
    lab.write("a.md", "Ashford has 135 wells ([data](data/wells.csv)).");
    lab.write("docs/b.md", "Ashford has 153 wells ([data](../data/wells.csv)).");
    let ran =
        lab.clone().with("GITHUB_ACTIONS", "true").run(&["verify", "--no-model", "gone.md", "a.md", "docs"]);
    assert_eq!(ran.code, 2);
    has(
        &ran.out,
        &["::error::cannot read gone.md", "::error file=docs/b.md,line=1", "3 files; 2 files failed"],
    );
    let on_github =
        lab.clone().with("GITHUB_ACTIONS", "true").with("GITHUB_WORKSPACE", lab.dir.to_str().unwrap());
    has(&on_github.run(&["-C", "docs", "verify", "--no-model", "b.md"]).out, &[" file=docs/b.md,"]);
    let json: Value =
        serde_json::from_str(&lab.run(&["verify", "--no-model", "--json", "a.md", "docs"]).out).unwrap();
    let links = [0, 1].map(|file| &json["files"][file]["sources"][0]["url"]);
    assert_eq!(links, ["data/wells.csv", "../data/wells.csv"]);
}

#[test]
fn the_action_and_the_pre_commit_hook_fail_on_a_wrong_figure_only() {
    let lab = Lab::empty();
    lab.write("wells.csv", "town,wells\nAshford,135\n");
    lab.write("-right.md", "Ashford has 135 wells ([data](wells.csv)).");
    lab.write("docs/wrong.md", "Ashford has 153 wells ([data](../wells.csv)).");
    let bin = lab.dir.join(".unstuck/bin");
    std::fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_unstuck"), bin.join("unstuck")).unwrap();
    let action: Value = serde_saphyr::from_str(include_str!("../../action.yml")).unwrap();
    let step = |paths: &str| {
        let mut shell = lab.program("bash");
        shell.args(["-eo", "pipefail", "-c", action["runs"]["steps"][1]["run"].as_str().unwrap()]);
        shell.env("HOME", &lab.dir).envs([("PATHS", paths), ("STRICT", "--strict")]);
        shell.output().unwrap().status.code().unwrap()
    };
    assert_eq!(["-right.md\n", "-right.md\n docs"].map(step), [0, 1]);

    let hooks: Value = serde_saphyr::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    let entry: Vec<&str> = hooks[0]["entry"].as_str().unwrap().split(' ').skip(1).collect();
    let hook = |file| lab.run(&[&entry[..], &[file]].concat()).code;
    assert_eq!(["./-right.md", "docs/wrong.md"].map(hook), [0, 1]);
}
