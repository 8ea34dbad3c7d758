//! What the owner is told, and when.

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
