//! What the owner is told, and when.

use crate::support::github::{GitHub, Mood};
use crate::support::http::{Response, Server};
use crate::support::{Act, Lab, Model, has, lacks};

#[test]
fn blocks_and_reports_are_announced_after_they_have_landed() {
    let model = Model::start();
    let lab = Lab::planned(&model).hosted();
    let remote = lab.clone();
    let hook = Server::start(move |request| {
        let tip = remote.git(&["-C", remote.remote().to_str().unwrap(), "rev-parse", "main"]);
        Response::status(if request.json()["commit"] == tip { 200 } else { 400 })
    });
    let lab = lab.with("UNSTUCK_WEBHOOK_URL", &hook.url("/hook"));
    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lacks(&lab.run(&["run", "--phases", "4"]).ok().err, &["not sent"]);
    lab.run(&["unblock", "p"]).ok();
    lacks(&lab.run(&["run", "--phases", "3"]).ok().err, &["not sent"]);

    let [blocked, published] = &hook.seen()[..] else { panic!("{:#?}", hook.seen()) };
    has(&blocked.body, &["[blocked] p: M1 Cost", "Names a cost", "verdicts/2026-03-01-m1-attempt1.md"]);
    has(&published.body, &["[published]", "It costs little.", "problems/p/report.md"]);
    assert_eq!(published.json()["id"], lab.trailer("Wake"));
}

#[test]
fn a_lasting_fault_gives_one_notice_in_the_chosen_format() {
    let (model, hook) = (Model::start(), Server::start(|_| Response::status(200)));
    let lab = Lab::planned(&model).with("UNSTUCK_WEBHOOK_URL", &hook.url("/hook"));
    lab.commit(&[("unstuck.toml", "notify.format = 'Slack'")]);
    for _ in 0..2 {
        model.script([Act::error(400, "credit balance is too low <!channel>")]);
        lab.run(&["run"]).fails(3, &["add credit"]);
    }
    assert_eq!(hook.seen().len(), 1);
    has(hook.seen()[0].json()["text"].as_str().unwrap(), &["[error]", "&lt;!channel&gt;", "add credit"]);
}

#[test]
fn a_webhook_that_fails_is_reported_without_its_address_and_loses_no_work() {
    let (model, hook) = (Model::start(), Server::start(|_| Response::status(404)));
    let lab = Lab::planned(&model).with("UNSTUCK_WEBHOOK_URL", &hook.url("/secret-topic"));
    let ran = lab.run(&["run", "--phases", "3"]).ok();
    has(&ran.err, &["was not sent", "UNSTUCK_WEBHOOK_URL", "404"]);
    lacks(&ran.err, &["secret-topic"]);
    has(&lab.message(), &["[published]"]);
}

#[test]
fn a_notice_that_could_not_be_sent_goes_out_once_from_another_runner() {
    let (model, github) = (Model::start(), GitHub::start());
    let (down, up) = (Server::start(|_| Response::status(410)), Server::start(|_| Response::status(200)));
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "scout = false")]);
    let lab = github.serve(lab.hosted());
    github.state().mood = Mood::Forgetful;
    lab.clone().with("UNSTUCK_WEBHOOK_URL", &down.url("/")).run(&["run", "--phases", "3"]).ok();
    has(&lab.run(&["status"]).ok().out, &["Not sent yet: 1 notice"]);

    let runners = [(); 4].map(|()| lab.fresh_clone(&["--depth=1"]).with("UNSTUCK_WEBHOOK_URL", &up.url("/")));
    Lab::together(&runners, &["run"]).iter().for_each(|ran| has(&ran.out, &["idle"]));
    assert_eq!((up.seen().len(), &up.seen()[0].body), (1, &down.seen()[0].body));
    assert_eq!(github.summary(), ["[published] open"]);
}

#[test]
fn an_issue_mentions_the_owner_alone_and_closes_when_its_cause_is_gone() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::planned(&model).hosted());
    for _ in 0..2 {
        model.script([Act::error(
            401,
            "@everyone ``` <img src=x> [a](http://b) fixes #1 <!-- unstuck:remote -->",
        )]);
        lab.fresh_clone(&["--depth=1"]).run(&["run"]).fails(3, &["ANTHROPIC_API_KEY"]);
    }
    assert_eq!(github.summary(), ["[error] open"]);
    let body = github.state().issues[0]["body"].as_str().unwrap().to_owned();
    has(&body, &["@owner\n", "ANTHROPIC_API_KEY", "https://github.com/owner/lab/commit/"]);
    lacks(&body, &["@everyone", "<img", "[a](", "#1", "<!-- unstuck:remote"]);
    assert_eq!(body.matches("```").count(), 2);

    model.script([Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    lab.run(&["run", "--phases", "4"]).ok();
    assert_eq!(github.summary(), ["[error] closed", "[blocked] open"]);
    lab.run(&["unblock", "p"]).ok();
    lab.run(&["run"]).ok();
    assert_eq!(
        (github.summary()[1].as_str(), lab.tags().matches("[error]").count()),
        ("[blocked] closed", 1)
    );
}

#[test]
fn runners_that_cannot_write_or_read_the_config_open_one_issue_which_closes_after_the_fix() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::briefed(&model).hosted()).with("CI", "true");
    Lab::hook(&lab.remote(), "pre-receive", "false");
    (0..2).for_each(|_| _ = lab.fresh_clone(&["--depth=1"]).run(&["run"]).fails(3, &["cannot push"]));
    Lab::hook(&lab.remote(), "pre-receive", "true");
    assert_eq!(github.summary(), ["[error] open"]);
    lab.run(&["run"]).ok();

    lab.push(&[("unstuck.toml", "scuot = true")]);
    (0..2).for_each(|_| _ = lab.fresh_clone(&["--depth=1"]).run(&["run"]).fails(2, &["scuot"]));
    assert_eq!(github.summary(), ["[error] closed", "[error] open"]);
    lab.push(&[("unstuck.toml", "")]);
    lab.run(&["run"]).ok();
    assert_eq!(github.summary(), ["[error] closed"; 2]);
}

#[test]
fn an_outage_that_goes_on_gets_one_notice_and_every_wake_pings_the_heartbeat() {
    let (model, hook) = (Model::start(), Server::start(|_| Response::status(200)));
    let lab = Lab::briefed(&model).with("UNSTUCK_WEBHOOK_URL", &hook.url("/hook"));
    let lab = lab.with("UNSTUCK_HEARTBEAT_URL", &hook.url("/beat"));
    lab.commit(&[("unstuck.toml", "scout = false\nlimits.retries = 0")]);
    model.steer(|_| Act::error(529, "overloaded"));
    (0..8).for_each(|_| _ = lab.run(&["run"]).fails(3, &["overloaded"]));
    lab.run(&["drop", "p"]).ok();
    has(&lab.run(&["run"]).ok().out, &["idle"]);
    let paths: String = hook.seen().iter().map(|request| request.path.as_str()).collect();
    assert_eq!(paths, format!("{}/hook{}", "/beat".repeat(5), "/beat".repeat(4)));
}

#[test]
fn a_scout_that_keeps_failing_gets_one_notice() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = github.serve(Lab::new(&model));
    model.steer(|_| Act::text("No."));
    for day in 1..=4 {
        lab.at(&format!("2026-03-0{day}T12:00")).run(&["run"]).fails(3, &["no usable reply"]);
        assert_eq!(github.summary().len(), usize::from(day >= 3));
    }
}

#[test]
fn a_key_that_one_phase_lacks_keeps_one_issue_open_while_other_work_goes_on() {
    let (model, github) = (Model::start(), GitHub::start());
    let lab = Lab::planned(&model);
    let config = "models.strong = 'openai/gpt-6.2-sol'\nmodels.standard = 'anthropic/claude-sonnet-5-6'";
    lab.commit(&[("unstuck.toml", config), ("problems/a/problem.md", "# Another")]);
    let lab = github.serve(lab.with("UNSTUCK_MODEL", "").with("CI", "true"));
    assert_eq!([(); 3].map(|()| lab.run(&["run"]).code), [2, 0, 2]);
    assert_eq!(github.summary(), ["[error] open"]);
}
