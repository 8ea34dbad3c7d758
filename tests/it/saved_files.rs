//! Files as editors, terminals and spreadsheets save them.

use serde_json::json;

use crate::support::{Lab, Model, has};

type Saver = fn(&str) -> Vec<u8>;

const SAVERS: [(&str, Saver); 9] = [
    ("clean", |text| text.into()),
    ("CRLF and a BOM", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
    ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("Windows-1252 with smart quotes", |text| {
        encoding_rs::WINDOWS_1252.encode(&text.replace('\'', "’")).0.into()
    }),
    ("other case", |text| {
        text.replace("status", "Status").replace("day_usd", "DAY_USD").replace("Done-", "DONE-").into()
    }),
    ("tabs", |text| text.replace("  - ", "\t- ").replace(" = ", "\t=\t").into()),
    ("other markers and levels", |text| {
        text.replace("\n- ", "\n* ").replace("  - ", "  1. ").replace("### ", "## ").into()
    }),
    ("no-break spaces after markers", |text| text.replace("\n- ", "\n-\u{a0}").into()),
    ("colour codes", |text| {
        text.lines().map(|line| format!("\u{1b}[32m{line}\u{1b}[0m\n")).collect::<String>().into()
    }),
];

const FILES: [(&str, &str); 8] = [
    ("unstuck.toml", "[budget]\nday_usd = 12.5\n"),
    ("agents/evaluator.md", "---\ntools: read\n---\nJudge the café.\n"),
    ("rubrics/default.md", "---\nversion: 3\n---\n\n- **Clear:** It's clear.\n- **Café:** It is short.\n"),
    ("problems/кафе 1/problem.md", "# What is the café's cost?\n"),
    ("problems/кафе 1/state.md", "status: awaiting_review\nmilestone: 1\n"),
    ("problems/кафе 1/spec.md", "### M1: Cost\n- **Done-criteria:**\n  - Names the café\n  - Gives a cost\n"),
    ("problems/кафе 1/sources/цены 1.csv", "item,cost\nCafé pump,1.2E+03\nValve,8.55e+01\n"),
    (
        "problems/кафе 1/artifacts/m1.md",
        "# Cost\n\n- The café's pump is $1,200 ([a](../sources/%D1%86%D0%B5%D0%BD%D1%8B%201.csv)).\n\
         - A valve is $85.5 ([a](../sources/%D1%86%D0%B5%D0%BD%D1%8B%201.csv)).\n",
    ),
];

#[test]
fn every_way_of_saving_gives_the_same_verdict() {
    let model = Model::start();
    for (way, save) in SAVERS {
        let lab = Lab::new(&model);
        FILES.iter().for_each(|(path, text)| lab.write(path, save(text)));
        lab.commit(&[]);
        has(&lab.wake(), &["[pass]"]);
        let verdict: serde_json::Value =
            serde_json::from_str(&lab.read("problems/кафе 1/verdicts/2026-03-01-m1-attempt0.json")).unwrap();
        let all = |list: &str, key: &str| {
            Vec::from_iter(verdict[list].as_array().unwrap().iter().map(|item| item[key].clone()))
        };
        let (tools, budget) =
            (model.last().tools, &lab.run(&["status", "--json"]).json()["spend"]["day_budget_usd"]);
        assert_eq!(
            json!([all("checks", "name"), all("claims", "status"), verdict["rubric_version"], tools, budget]),
            json!([
                ["Names the café", "Gives a cost", "Clear", "Café"],
                ["supported", "supported"],
                "3",
                ["read", "submit"],
                12.5
            ]),
            "{way}"
        );
    }
}

#[test]
fn utf16_without_a_byte_order_mark_is_refused_with_a_fix() {
    let lab = Lab::new(&Model::start());
    lab.write("unstuck.toml", Vec::from_iter("scout = false\n".encode_utf16().flat_map(u16::to_le_bytes)));
    lab.commit(&[]);
    lab.run(&["status"]).fails(2, &["unstuck.toml:1", "save it as UTF-8"]);
}

#[test]
fn what_cannot_be_read_is_named() {
    let lab = Lab::new(&Model::start());
    lab.commit(&[("skills/empty/SKILL.md", "")]);
    has(&lab.run(&["skills"]).ok().out, &["skills/empty/SKILL.md:1: the skill has no text"]);
    for (config, cause) in [("scout\u{a0}= false".into(), "no-break space"), (" ".repeat(3 << 20), "2 MiB")] {
        lab.commit(&[("unstuck.toml", &config)]);
        lab.run(&["status"]).fails(2, &["unstuck.toml:1", cause]);
    }
}
