//! Sources in each format, from a file and from the web, and the places that a receipt gives in them.

use serde_json::{Value, json};

use crate::support::http::{Response, Server};
use crate::support::pages::{pdf, saying};
use crate::support::{Act, Lab, Model, has, lacks};
use crate::verify::{all, verify};

/// Each holds the wells that Ashford (120, 135) and Birchley (80, 64) tested in 2023 and 2024.
const OFFICE_FILES: [&str; 5] = ["wells.xlsx", "wells.xls", "wells.ods", "wells.docx", "wells.pptx"];
const WELLS: &str = "Town\t2023\t2024\nAshford\t120\t135\nBirchley\t80\t64\n";

fn fixture(name: &str) -> Option<Vec<u8>> {
    std::fs::read(format!("{}/tests/fixtures/documents/{name}", env!("CARGO_MANIFEST_DIR"))).ok()
}

fn place_of<'a>(claim: &'a Value, figure: &str) -> &'a Value {
    let figures = claim["figures"].as_array().unwrap();
    &figures.iter().find(|found| found["text"] == figure).unwrap()["at"]
}

#[test]
fn a_cell_is_found_and_its_neighbour_is_not_in_every_office_format_by_file_and_by_fetch() {
    // No media type and no ending helps here, so the bytes must tell.
    let site = Server::start(|request| match fixture(request.path.trim_start_matches("/get?name=")) {
        Some(bytes) => Response::new(200, "application/octet-stream", bytes),
        None => Response::status(404),
    });
    let lab = Lab::empty();
    for name in OFFICE_FILES {
        lab.write(name, fixture(name).unwrap());
        for link in [name.to_owned(), site.url(&format!("/get?name={name}"))] {
            let claim = |wells| format!("Birchley tested {wells} wells in 2024 ([data]({link})).\n\n");
            let receipt = verify(&lab, &(claim(64) + &claim(135)), &["--no-model"]);
            assert_eq!(all(&receipt, "claims", "status"), ["located", "missing"], "{link}: {receipt:#}");
            assert_eq!(receipt["claims"][0]["doubt"], Value::Null, "{link}");
            has(receipt["claims"][1]["cause"].as_str().unwrap(), &["Ashford", "has 64"]);
            if name.contains(".xls") || name.ends_with(".ods") {
                assert_eq!(place_of(&receipt["claims"][0], "64"), "Wells!C6", "{link}");
            }
        }
    }
}

#[test]
fn a_table_that_is_turned_round_holds_and_one_with_two_rows_swapped_fails() {
    let lab = Lab::empty();
    lab.write("wells.tsv", WELLS);
    let table = |heads: &str| {
        format!(
            "| Year | {heads} |\n|---|---|---|\n| 2023 | 120 | 80 |\n| 2024 | 135 | 64 |\n\nSource: [data](wells.tsv)\n"
        )
    };
    let receipt = verify(&lab, &table("Ashford | Birchley"), &["--no-model", "--strict"]);
    assert_eq!(receipt["ok"], true, "{receipt:#}");
    assert_eq!(place_of(&receipt["claims"][1], "64"), "row 3, column 3");
    let receipt = verify(&lab, &table("Birchley | Ashford"), &["--no-model"]);
    assert_eq!(all(&receipt, "claims", "status")[..2], ["missing", "missing"]);
}

#[test]
fn a_pin_that_has_moved_is_a_warning_and_under_strict_an_error() {
    let lab = Lab::empty();
    lab.write("wells.tsv", WELLS);
    let pinned = |cell: &str| format!("The latest count was 64 ([data](wells.tsv#cell={cell})).\n");
    assert_eq!(verify(&lab, &pinned("3,3"), &["--no-model", "--strict"])["ok"], true);

    let receipt = verify(&lab, &pinned("2,3"), &["--no-model"]);
    assert_eq!((&receipt["ok"], &receipt["claims"][0]["status"]), (&json!(true), &json!("located")));
    has(receipt["claims"][0]["doubt"].as_str().unwrap(), &["#cell=2,3", "row 3, column 3"]);
    has(&lab.run(&["verify", "doc.md", "--no-model"]).ok().out, &["doc.md:1: warning: doubtful"]);
    let strict = lab.run(&["verify", "doc.md", "--no-model", "--strict"]);
    assert_eq!(strict.code, 1);
    has(&strict.out, &["doc.md:1: error: doubtful"]);
}

#[test]
fn a_page_or_a_file_is_reached_as_a_browser_or_github_would_reach_it() {
    let site = Server::start(|request| match request.path.as_str() {
        "/meta" => Response::html("<meta http-equiv=refresh content='0; url=/page'>"),
        "/header" => Response::html("Wait.").header("refresh", "0; url=/page"),
        "/cookie" if !request.header("cookie").contains("seen=1") => {
            Response::status(302).header("set-cookie", "seen=1").header("location", "/cookie")
        }
        "/page" | "/cookie" => Response::html("<p>Lead was found in 27% of samples."),
        _ => Response::status(404),
    });
    let lab = Lab::empty();
    lab.git(&["init", "--quiet"]);
    for name in ["data/my notes.txt", "data/README.md", "data/cafe\u{301}.txt"] {
        lab.write(name, "Lead was found in 27% of samples.");
    }
    let pages = ["/meta", "/header", "/cookie"].map(|path| site.url(path));
    let files =
        ["/data/my%20notes.txt", "<data/my notes.txt>", "data/", "data/café.txt?raw=1"].map(String::from);
    for link in pages.into_iter().chain(files) {
        let receipt =
            verify(&lab, &format!("Lead was found in 27% of samples ([s]({link}))."), &["--no-model"]);
        assert_eq!(all(&receipt, "claims", "status"), ["located"], "{link}: {receipt:#}");
    }
}

#[test]
fn a_file_that_is_left_out_is_named_to_the_user_and_to_the_planner() {
    let model = Model::start();
    let lab = Lab::new(&model);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("wells.xlsx"), fixture("wells.xlsx").unwrap()).unwrap();
    std::fs::write(folder.path().join("cut.xlsx"), &fixture("wells.xlsx").unwrap()[..2_000]).unwrap();
    std::fs::write(folder.path().join("map.png"), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").unwrap();
    let added = lab.run(&["add", "How many wells?", "--source", folder.path().to_str().unwrap()]).ok();
    has(&added.err, &["map.png is left out"]);
    has(&lab.run(&["run"]).ok().err, &["cut.xlsx is left out"]);
    has(&model.last().text, &["wells.xlsx", "map.png", "cut.xlsx"]);
}

#[test]
fn an_agent_reads_a_table_with_its_head_once_and_a_big_one_does_not_crowd_a_search() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    let rows: String = (1..=3_000).map(|number| format!("pump {number},{}\n", number * 7)).collect();
    lab.commit(&[
        ("problems/p/sources/pumps.csv", &format!("Item,Pump hours\n{rows}")),
        (
            "problems/p/sources/notes.md",
            "The council met in May and, among much else, heard that a pump is worn.",
        ),
    ]);
    model.script([
        Act::Call("read", json!({ "path": "sources/pumps.csv" })),
        Act::Call("search", json!({ "query": "pump hours" })),
    ]);
    lab.wake();
    let (read, searched) = (&model.asked()[1].last, &model.asked()[2].last);
    assert_eq!(read.matches("Pump hours").count(), 1, "{read}");
    has(read, &["pump 12", "84"]);
    lacks(read, &["pump 2999"]);
    has(searched, &["a pump is worn", "pumps.csv"]);
}

#[test]
fn a_pdf_whose_text_is_garbage_is_unreadable_and_fails_no_figure() {
    let lab = Lab::empty();
    let shifted = "7KH UHSRUW VKRZV WKDW VSHQGLQJ JUHZ WKURXJK WKH ZKROH SHULRG VWXGLHG";
    lab.write("audit.pdf", pdf(&[&saying(shifted)]));
    let receipt = verify(&lab, "Spending grew by 27% ([audit](audit.pdf)).\n", &["--no-model"]);
    assert_eq!(all(&receipt, "claims", "status"), ["unreadable"], "{receipt:#}");
    has(receipt["sources"][0]["why"].as_str().unwrap(), &["fonts"]);
}
