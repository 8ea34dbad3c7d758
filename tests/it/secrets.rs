//! Where a key, a token or a webhook's address must never be, even when a server echoes it.

use serde_json::json;

use crate::support::github::{GitHub, Mood, TOKEN};
use crate::support::http::{Response, Server};
use crate::support::{Act, KEY, Lab, Model, has, lacks};

const OWN_KEY: &str = "an-oddly-named-key";
const TOPIC: &str = "/services/T000/a-secret-topic";
const SECRETS: [&str; 4] = [KEY, TOKEN, OWN_KEY, TOPIC];

#[test]
fn no_secret_reaches_a_prompt_a_hook_a_commit_the_journal_a_log_or_a_notice() {
    let (model, github, hook) = (Model::start(), GitHub::start(), Server::start(|_| Response::status(200)));
    let echo = SECRETS.join(" ");
    let page = Server::start(move |_| Response::html(format!("<p>Your headers were {}", SECRETS.join(" "))));
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "[providers.mine]\nkey_env = 'MINE'")]);
    lab.git(&["remote", "add", "other", "https://Done-criteria@127.0.0.1/x.git"]);
    let summary = lab.dir.join(".git/summary");
    let lab = github.serve(lab.hosted()).with("MINE", OWN_KEY).with("UNSTUCK_WEBHOOK_URL", &hook.url(TOPIC));
    let lab = lab.with("GITHUB_STEP_SUMMARY", summary.to_str().unwrap());
    Lab::hook(&lab.dir.join(".git"), "pre-push", "env >>.git/environment");
    github.state().mood = Mood::Forgetful;

    let fetch = Act::Call("fetch", json!({ "url": page.url("/"), "find": echo }));
    model.script([fetch, Act::error(401, &format!("bad key {echo}"))]);
    let failed = lab.run(&["run"]).fails(3, &["bad key ***"]);
    let journal = lab.read(&format!(".git/unstuck/journal/{}", lab.list(".git/unstuck/journal")[0]));
    model.script([Act::text(&format!("It is {echo}.")), Act::Sound("Done.")]);
    let drafted = lab.run(&["run"]).ok();

    let saved = journal.split("\"bytes\":\"").nth(1).unwrap().split('"').next().unwrap();
    let saved = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, saved).unwrap();
    let places = [
        format!("{failed:?} {drafted:?} {journal} {}", String::from_utf8(saved).unwrap()),
        model.asked().iter().map(|asked| asked.body.to_string()).collect(),
        lab.git(&["log", "--all", "--patch"]),
        hook.seen().iter().map(|request| request.body.clone()).collect(),
        json!(github.state().issues).to_string(),
        lab.read(".git/summary").replace('\\', ""),
    ];
    for place in &places {
        has(place, &["***"]);
        lacks(place, &SECRETS);
    }
    has(&places[1], &["Done-criteria"]);
    // The forge's token is there for the credential helper.
    lacks(&lab.read(".git/environment"), &[KEY, OWN_KEY, TOPIC]);
}
