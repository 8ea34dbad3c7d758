//! The record of what each phase did.

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Act, KEY, Lab, Model, has, lacks};

#[test]
fn a_trail_tells_what_was_done_and_holds_no_page_and_no_secret() {
    let site = Server::start(|_| Response::html("<p>In the harbour district a pump costs $1,200.</p>"));
    let (model, url) = (Model::start(), site.url("/pumps"));
    let lab = Lab::planned(&model);
    let draft = |price: &str| Act::Text(format!("A pump costs {price} ([shop]({url}))."));
    model.script([
        Act::Call("search", json!({ "query": "<b>pump price" })),
        Act::Call("fetch", json!({ "url": url })),
        Act::Call("run", json!({ "command": format!("echo {KEY}; exit 3") })),
        draft("$1,300"),
        draft("$1,200"),
    ]);
    lab.wake();
    let out = lab.run(&["trail", "p"]).ok().out;
    let expected = [
        "[draft] M1 Cost",
        "generator: 5 calls",
        "search <b>pump price",
        &url,
        "exit 3 → exit 3",
        "sent back",
        "$1,300",
        "fact-checker: 1 call",
    ];
    has(&out, &expected);
    lacks(&lab.git(&["show", "HEAD", "--", ".unstuck"]), &["harbour district", KEY]);

    let trails = lab.run(&["trail", "p", "--json"]).json();
    let steps = trails["phases"][0]["steps"].as_array().unwrap();
    let cost: f64 = steps.iter().map(|step| step["cost_usd"].as_f64().unwrap()).sum();
    assert!((cost - lab.total()).abs() < 1e-9, "{trails}");
    let transcript = std::fs::read_to_string(trails["transcripts"][0].as_str().unwrap()).unwrap();
    has(&transcript, &["careful research analyst", "harbour district", "A pump costs $1,300"]);
    lacks(&transcript, &[KEY]);

    lab.git(&["mv", "problems/p", "problems/q"]);
    lab.commit(&[]);
    model.script([(); 3].map(|()| Act::Json(json!({ "checks": {} }))));
    assert_eq!(lab.run(&["run"]).code, 3);
    has(&lab.run(&["trail", "q"]).ok().out, &["[draft]", "[error]", "these checks have no answer"]);
    lacks(&lab.run(&["trail", "q", "-n", "1"]).ok().out, &["[draft]"]);
    lab.run(&["site", "--out", "../site"]).ok();
    has(&lab.read("../site/problems/q/trail.html"), &["&lt;b&gt;pump price", "→ exit 3"]);
    has(&lab.read("../site/problems/q/index.html"), &["trail.html#"]);
}
