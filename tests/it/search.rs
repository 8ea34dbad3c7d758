//! `search` and its services, as an agent meets them.

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Lab, Model, has, lacks};
use crate::tools::results;

/// One server for every service. Each answers only a request that is in its own form.
fn services() -> Server {
    Server::start(|request| {
        let page = |name: &str| format!("http://{}/{name}", request.header("host"));
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        Response::json(
            200,
            match path {
                "/w/api.php" if query.contains("list=search") && query.contains("srsearch=lead+paint") => {
                    json!({ "query": { "search": [{ "title": "Lead paint", "snippet": "<span>WIKI</span> text" }] } })
                }
                "/works" if query.contains("search=lead+paint") => {
                    json!({ "results": [{ "title": "Paper", "doi": page("doi"), "abstract_inverted_index": { "abstract": [1], "SCHOLARLY": [0] } }] })
                }
                "/search"
                    if request.header("x-tavily-access-mode") == "keyless"
                        && request.json()["query"] == "lead paint" =>
                {
                    json!({ "results": [{ "title": "A", "url": page("a"), "content": "TAVILY" }, { "title": "B", "url": "https://example.org", "content": "BARRED" }] })
                }
                "/res/v1/web/search" if request.header("x-subscription-token") == "brave-key" => {
                    json!({ "web": { "results": [{ "title": "A", "url": page("a"), "description": "BRAVE" }] } })
                }
                "/search" if query.contains("format=json") => {
                    json!({ "results": [{ "title": "A", "url": page("a"), "content": "SEARXNG" }] })
                }
                _ => return Response::status(400),
            },
        )
    })
}

fn config(url: &str) -> String {
    format!("[search]\nwikipedia = '{url}'\nopenalex = '{url}'\ntavily = '{url}'\nbrave = '{url}'\n")
}

#[test]
fn search_covers_sources_wikipedia_scholarship_and_one_web_service() {
    let server = services();
    let searxng = format!("searxng = '{}'", server.url(""));
    for (key, extra, web) in [("", "", "TAVILY"), ("brave-key", "", "BRAVE"), ("", &searxng, "SEARXNG")] {
        let model = Model::start();
        let lab = Lab::planned(&model).with("BRAVE_API_KEY", key);
        lab.commit(&[
            ("unstuck.toml", &(config(&server.url("")) + extra)),
            ("problems/p/sources/a.html", "<p>Painted with <b>lead</b>."),
        ]);
        let (got, _) = results(&model, &lab, "search", &[json!({ "query": "lead paint" })]);
        has(
            &got[0],
            &[
                "<data source=\"../sources/a.html\">",
                "Painted with lead.",
                "/wiki/Lead_paint",
                "WIKI text",
                "SCHOLARLY abstract",
                web,
            ],
        );
        lacks(&got[0], &["BARRED", "failed"]);
    }
}

#[test]
fn without_a_network_it_says_so_once_and_uses_local_sources() {
    for config in [config(&Server::closed()), String::from("# The allow list shuts every service out.")] {
        let model = Model::start();
        let lab = Lab::planned(&model);
        lab.commit(&[("unstuck.toml", &config), ("problems/p/sources/a.txt", "Lead is heavy.")]);
        let (got, err) =
            results(&model, &lab, "search", &[json!({ "query": "lead" }), json!({ "query": "heavy" })]);
        got.iter().for_each(|got| has(got, &["Lead is heavy.", "not available"]));
        assert_eq!(err.matches("working from local sources").count(), 1, "{err}");
    }
}

#[test]
fn an_address_given_as_a_source_is_searched_and_a_folder_stands_for_its_pages() {
    let site = Server::start(|request| match request.path.as_str() {
        "/docs/" => Response::html(
            "<a href=pumps.html>Pumps</a> <a href=other.html>Other</a> <a href=/pumps>Pumps elsewhere</a>",
        ),
        "/docs/pumps.html" => Response::html("A pump costs 700 dollars."),
        _ => Response::status(404),
    });
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.run(&["add", "What does it cost?", "--source", &site.url("/docs/")]).ok();
    let (got, _) = results(&model, &lab, "search", &[json!({ "query": "pump" })]);
    has(&got[0], &["A pump costs 700 dollars.", &site.url("/docs/pumps.html")]);
    assert_eq!(site.seen().len(), 3);
}

#[test]
fn a_papers_open_copy_is_offered_and_fetch_falls_back_on_it() {
    let server = Server::start(|request| {
        let page = |name: &str| format!("http://{}/{name}", request.header("host"));
        let paper = json!({
            "title": "Paper",
            "doi": page("10.1000/paper"),
            "best_oa_location": { "pdf_url": page("copy") },
            "open_access": { "oa_url": page("copy") },
        });
        match request.path.split('?').next().unwrap() {
            "/works" => Response::json(200, json!({ "results": [paper] })),
            path if path.starts_with("/works/") => Response::json(200, paper),
            "/copy" => Response::html("The full text."),
            "/10.1000/paper" => Response::status(403),
            _ => Response::status(404),
        }
    });
    let (model, url) = (Model::start(), server.url(""));
    let labs = [(); 2].map(|()| Lab::planned(&model));
    let config = format!("{}doi = '{url}'\nwayback = ''", config(&url));
    labs.iter().for_each(|lab| lab.commit(&[("unstuck.toml", &config)]));
    let (got, _) = results(&model, &labs[0], "search", &[json!({ "query": "paper" })]);
    has(&got[0], &[&format!("full text: {url}/copy")]);
    let (got, _) = results(&model, &labs[1], "fetch", &[json!({ "url": "https://doi.org/10.1000/paper" })]);
    has(&got[0], &["The full text."]);
}

#[test]
fn wikipedia_gets_the_labs_address_as_a_contact_or_else_doctor_asks_for_one() {
    let (server, model) = (services(), Model::start());
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", &config(&server.url("")))]);
    has(&lab.run(&["doctor"]).out, &["10 requests a minute", "`contact` under [web]"]);
    let (lab, before) = (lab.with("GITHUB_REPOSITORY", "owner/lab"), server.seen().len());
    lacks(&lab.run(&["doctor"]).out, &["10 requests a minute"]);
    results(&model, &lab, "search", &[json!({ "query": "lead paint" })]);
    for request in &server.seen()[before..] {
        let has_contact = request.header("user-agent").contains("https://github.com/owner/lab");
        assert_eq!(has_contact, request.path.starts_with("/w"), "{request:?}");
    }
}

#[test]
fn a_denied_site_is_neither_shown_nor_fetched() {
    let (server, model) = (services(), Model::start());
    let lab = Lab::planned(&model).with("UNSTUCK_WEB_ALLOW", "127.0.0.1,example.org");
    lab.commit(&[("unstuck.toml", &format!("web.deny = ['example.org']\n{}", config(&server.url(""))))]);
    let (got, _) = results(&model, &lab, "search", &[json!({ "query": "lead paint" })]);
    has(&got[0], &["TAVILY"]);
    lacks(&got[0], &["BARRED"]);

    let (lab, before) = (Lab::planned(&model), server.seen().len());
    lab.commit(&[("unstuck.toml", "web.deny = '127.0.0.1'")]);
    let (got, _) = results(&model, &lab, "fetch", &[json!({ "url": server.url("/a") })]);
    has(&got[0], &["`deny` under [web]"]);
    assert_eq!(server.seen().len(), before);
}
