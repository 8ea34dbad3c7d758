//! Published reports are checked against their sources again, without a model.

use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Act, Lab, Model, SPEC, has, lacks};

pub const DATA: &str = "Town,Leaks (litres)\nHarbour,247.1\nUpland,90.4\n";
pub const SOURCE: &str = "problems/p/sources/audit.csv";
const PAGE: &str = "<title>Audit</title><p>Harbour loses 247.1 litres a home.</p>";

pub fn claim(figure: &str, link: &str) -> String {
    format!("# Leaks\n\nHarbour loses {figure} litres a home ([audit]({link})).")
}

/// Takes the problem `slug` from its spec to a report, whose one claim cites `link`.
pub fn publish(lab: &Lab, model: &Model, slug: &str, link: &str) {
    let path = |name| format!("problems/{slug}/{name}");
    let brief = "# Where is water lost?\n\nWrite a memo.";
    lab.commit(&[(&path("problem.md"), brief), (&path("spec.md"), SPEC), (&path("sources/audit.csv"), DATA)]);
    for tag in ["[draft]", "[pass]", "[published]"] {
        model.script((tag != "[pass]").then(|| Act::Text(claim("247.1", link))));
        has(&lab.run(&["run", "--problem", slug]).ok().out, &[tag]);
    }
}

/// A lab that has published `p`, and has nothing else to do. `config` comes after `scout = false`.
pub fn published(model: &Model, link: &str, config: &str) -> Lab {
    let lab = Lab::new(model);
    lab.commit(&[("unstuck.toml", &format!("scout = false\n{config}"))]);
    publish(&lab, model, "p", link);
    lab
}

/// Wakes until idle at a date, and gives the subjects of the commits other than audits.
fn news(lab: &Lab, date: &str) -> String {
    let before = lab.git(&["rev-parse", "HEAD"]);
    lab.at(&format!("{date}T12:00")).run(&["run", "--phases", "9"]).ok();
    lab.git(&["log", "--format=%s", "--invert-grep", "--grep=^.audit", &format!("{before}..")])
}

/// A site with one page, which the test can replace, and an archive that has a copy once `/copy` is asked for.
struct Site {
    server: Server,
    page: Arc<Mutex<(u16, String, bool)>>,
}

impl Site {
    fn start() -> Self {
        let page = Arc::new(Mutex::new((200, PAGE.to_owned(), false)));
        let shared = Arc::clone(&page);
        let server = Server::start(move |request| {
            let (status, html, is_archived) = shared.lock().unwrap().clone();
            let copy = format!("http://{0}/copy/http://{0}/page", request.header("host"));
            match request.path.as_str() {
                "/page" => Response::new(status, "text/html", html),
                path if path.starts_with("/copy/") => Response::html(PAGE),
                path if path.starts_with("/wayback") && is_archived => {
                    Response::json(200, json!({ "archived_snapshots": { "closest": { "url": copy } } }))
                }
                _ => Response::status(404),
            }
        });
        Self { server, page }
    }

    fn lab(&self, model: &Model, config: &str) -> Lab {
        published(
            model,
            &self.server.url("/page"),
            &format!("{config}\n[search]\nwayback = '{}'", self.server.url("")),
        )
    }

    fn serve(&self, status: u16, html: &str) {
        *self.page.lock().unwrap() = (status, html.to_owned(), false);
    }

    fn visits(&self) -> usize {
        self.server.seen().iter().filter(|request| request.path == "/page").count()
    }
}

#[test]
fn a_push_that_moves_a_figure_gives_one_commit_and_one_notice_without_a_model() {
    let (model, hook) = (Model::start(), Server::start(|_| Response::status(200)));
    let lab =
        published(&model, "sources/audit.csv", "").hosted().with("UNSTUCK_WEBHOOK_URL", &hook.url("/hook"));
    let (calls, report) = (model.asked().len(), lab.read("problems/p/report.md"));
    lab.push(&[(SOURCE, &DATA.replace("90.4", "91.0"))]);
    assert_eq!(
        (lab.next().as_str(), news(&lab, "2026-03-01").as_str(), lab.next().as_str()),
        ("watch", "", "idle")
    );

    lab.push(&[(SOURCE, &DATA.replace("247.1", "252.9"))]);
    let runner = lab.fresh_clone(&["--depth=1"]);
    has(&runner.wake(), &["[stale] p: 1 claim of the report no longer holds"]);
    let told =
        ["247.1 is now 252.9", "sources/audit.csv", "Harbour loses 247.1 litres a home", "unstuck refresh p"];
    has(&runner.message(), &told);
    lab.git(&["pull", "--quiet"]);
    assert_eq!((news(&lab, "2026-03-02"), news(&lab, "2026-05-01")), (String::new(), String::new()));
    let notices: Vec<_> = hook.seen().into_iter().filter(|notice| notice.body.contains("[stale]")).collect();
    assert_eq!((notices.len(), model.asked().len(), lab.read("problems/p/report.md")), (1, calls, report));
    has(&notices[0].body, &told);

    has(&lab.run(&["status"]).ok().out, &["p is stale", "problems/p/stale.md"]);
    lab.run(&["site", "--out", "../site"]).ok();
    let page = lab.read("../site/problems/p/report.html");
    has(&page, &["This report is out of date", "247.1 is now 252.9", "badge stale", "stale.html"]);
    lacks(&page, &["Posts"]);
    has(&lab.run(&["export", "p", "--out", "../p.html"]).ok().err, &["out of date"]);

    lab.push(&[(SOURCE, DATA)]);
    has(&news(&lab, "2026-05-01"), &["holds again"]);
    lacks(&lab.run(&["status"]).ok().out, &["is stale"]);
}

#[test]
fn a_page_is_checked_monthly_and_only_a_changed_fact_is_news() {
    let (model, site) = (Model::start(), Site::start());
    let lab = site.lab(&model, "");
    let (calls, visits) = (model.asked().len(), site.visits());
    site.serve(200, &format!("{PAGE}<p>Buy a pump for 99 euros.</p>"));
    assert_eq!((news(&lab, "2026-03-30").as_str(), site.visits()), ("", visits));
    assert_eq!(lab.at("2026-04-01T12:00").next(), "watch");
    assert_eq!((news(&lab, "2026-04-01").as_str(), site.visits()), ("", visits + 1));
    assert_eq!((news(&lab, "2026-04-20").as_str(), site.visits()), ("", visits + 1));

    // Down for a day, in each of three ways.
    let outages =
        [("05", 503, PAGE), ("07", 404, ""), ("09", 200, "<title>Audit</title><p>We are moving house.</p>")];
    for (month, status, html) in outages {
        site.serve(status, html);
        assert_eq!(news(&lab, &format!("2026-{month}-10")), "", "{status}");
        site.serve(200, PAGE);
        let visits = site.visits();
        assert_eq!((news(&lab, &format!("2026-{month}-12")).as_str(), site.visits()), ("", visits + 1));
    }
    site.serve(200, &PAGE.replace("247.1", "252.9"));
    has(&news(&lab, "2026-11-01"), &["[stale]"]);
    has(&lab.read("problems/p/stale.md"), &["247.1 is now 252.9", "/page"]);
    site.serve(200, &PAGE.replace("247.1", "260.0"));
    assert_eq!((news(&lab, "2026-12-15").as_str(), model.asked().len()), ("", calls));
}

#[test]
fn a_dead_link_gets_its_archived_copy_or_is_news_at_the_second_look() {
    let (model, site) = (Model::start(), Site::start());
    let (archived, lost) = (site.lab(&model, ""), site.lab(&model, ""));
    site.serve(404, "");
    assert_eq!(news(&lost, "2026-04-01"), "");
    has(&news(&lost, "2026-04-03"), &["[stale]"]);
    has(&lost.read("problems/p/stale.md"), &["The source is gone: HTTP 404"]);

    site.page.lock().unwrap().2 = true;
    has(&news(&archived, "2026-04-01"), &["[revised] p: an archived copy stands in for 1 dead link"]);
    has(
        &archived.read("problems/p/report.md"),
        &[&format!("[audit]({})", site.server.url(&format!("/copy/{}", site.server.url("/page"))))],
    );
    assert_eq!(news(&archived, "2026-05-05"), "");
    archived.run(&["site", "--out", "../site"]).ok();
    let page = archived.read("../site/problems/p/report.html");
    has(&page, &["badge supported"]);
    lacks(&page, &["edited after"]);

    // The page is still watched, and speaks for the copy when it is back.
    site.serve(200, &PAGE.replace("247.1", "252.9"));
    has(&news(&archived, "2026-06-20"), &["1 claim of the report no longer holds"]);
}

#[test]
fn a_source_that_stays_unreadable_is_shown_and_changes_nothing_that_is_known() {
    let (model, site) = (Model::start(), Site::start());
    let (holding, stale) = (site.lab(&model, ""), site.lab(&model, ""));
    site.serve(200, &PAGE.replace("247.1", "252.9"));
    has(&news(&stale, "2026-04-01"), &["[stale]"]);
    site.serve(403, "");
    for date in ["2026-05-05", "2026-05-08", "2026-06-10"] {
        lacks(&holding.run(&["status"]).ok().out, &["not been readable"]);
        assert_eq!(news(&holding, date) + &news(&stale, date), "");
    }
    has(&holding.run(&["status"]).ok().out, &["/page has not been readable for weeks"]);
}

#[test]
fn the_config_and_the_brief_say_how_often_and_a_mistake_is_named() {
    let (model, site) = (Model::start(), Site::start());
    let lab = site.lab(&model, "watch = false");
    site.serve(200, &PAGE.replace("247.1", "252.9"));
    assert_eq!(news(&lab, "2026-06-01"), "");
    let brief = lab.read("problems/p/problem.md");
    lab.commit(&[(
        "problems/p/problem.md",
        &format!("---\nwatch: 1 week\nauto_refresh: maybe\n---\n{brief}"),
    )]);
    assert_eq!(news(&lab, "2026-06-01"), "");
    has(
        &lab.run(&["status"]).ok().out,
        &["p could not be checked", "problem.md", "`maybe` cannot be `auto_refresh`"],
    );
    lab.commit(&[("problems/p/problem.md", &format!("---\nwatch: 1 week\n---\n{brief}"))]);
    has(&news(&lab, "2026-06-03"), &["[stale]"]);
    lab.commit(&[("unstuck.toml", "watch = 'often'")]);
    lab.run(&["run"]).fails(2, &["unstuck.toml", "`often` cannot be `watch`", "7d"]);
}

#[test]
fn many_older_reports_neither_flood_the_owner_nor_hold_up_new_work() {
    let (model, site) = (Model::start(), Site::start());
    let lab = site.lab(&model, "");
    let files = lab.git(&["ls-files", "problems/p"]);
    for (number, path) in (0..40).flat_map(|number| files.lines().map(move |path| (number, path))) {
        lab.write(&path.replace("/p/", &format!("/old-{number}/")), lab.read(path));
    }
    lab.commit(&[("problems/new/problem.md", "# What does it cost?\n")]);
    let visits = site.visits();
    assert_eq!(lab.next(), "plan");
    has(&lab.wake(), &["[spec] new"]);
    has(&lab.wake(), &["[draft] new"]);
    assert_eq!(site.visits(), visits + 5);

    site.serve(200, &PAGE.replace("247.1", "252.9"));
    let tags = [13, 14, 15, 16, 17, 18]
        .map(|hour| lab.at(&format!("{hour}:00")).run(&["run", "--json"]).json()["tag"].clone());
    assert_eq!(json!(tags), json!(["stale", "stale", "stale", "pass", "published", null]));
}

#[test]
fn a_report_of_the_first_release_goes_stale_and_is_refreshed() {
    let model = Model::start();
    let lab = crate::install::format_1_lab(&model);
    lab.run(&["drop", "open"]).ok();
    let source = lab.git(&["ls-files", "problems/pumps/sources"]);
    has(&lab.run(&["refresh"]).ok().out, &["pumps needs no refresh"]);
    lab.commit(&[(&source, &lab.read(&source).replace("1,200", "1,350"))]);
    has(&lab.wake(), &["[stale] pumps"]);
    has(&lab.message(), &["$1,200 is now $1,350"]);
    has(&lab.run(&["refresh", "pumps"]).ok().out, &["[revised] pumps"]);
    has(&lab.read("problems/pumps/versions/1/report.md"), &["1,200"]);
}
