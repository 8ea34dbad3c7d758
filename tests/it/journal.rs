//! A phase that is cut short, and the wake after it.

use serde_json::json;

use crate::support::http::{End, Response, Server};
use crate::support::{Act, Lab, Model, has};

fn journal(lab: &Lab) -> String {
    let [name] = &lab.list(".git/unstuck/journal")[..] else { panic!("not one journal") };
    format!(".git/unstuck/journal/{name}")
}

fn reading() -> Act {
    Act::Call("read", json!({ "path": "problem.md" }))
}

#[test]
fn killed_after_nine_of_ten_calls_the_next_wake_pays_for_one() {
    let (model, page) =
        (Model::start(), Server::start(|request| Response::html(format!("<p>{}", request.path))));
    let lab = Lab::planned(&model).hosted();
    model.script((0..9).map(|n| Act::Call("fetch", json!({ "url": page.url(&format!("/{n}")) }))));
    lab.kill_at("tool-saved", 9);
    let fetched = page.seen().len();

    // Another machine, after midnight, with nothing but the folder that the workflow carries.
    let next = lab.at("2026-03-02T00:30").fresh_clone(&["--depth=1"]);
    next.write(&journal(&lab), lab.read(&journal(&lab)));
    has(&next.wake(), &["[draft]"]);
    assert_eq!(
        (model.asked().len(), page.seen().len(), next.trailer("Cost-USD").as_str()),
        (10, fetched, "0.0340")
    );
    assert!(next.list(".git/unstuck/journal").is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_replay_rebuilds_the_workspace_and_shows_the_saved_output() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    let run = |command| Act::Call("run", json!({ "command": command }));
    model.script([run("echo kept >note; echo $$"), reading(), run("cat note")]);
    lab.kill_at("reply-saved", 2);
    lab.wake();
    assert_eq!(model.asked().len(), 4);
    has(&model.last().last, &["kept"]);
}

#[test]
fn a_torn_last_record_is_dropped_and_changed_inputs_drop_them_all() {
    for (is_torn, paid_again) in [(true, 1), (false, 2)] {
        let model = Model::start();
        let lab = Lab::planned(&model);
        model.script([reading(), Act::Fine]);
        lab.kill_at("reply-saved", 2);
        if is_torn {
            let whole = lab.read(&journal(&lab));
            lab.write(&journal(&lab), &whole[..whole.len() - 9]);
        } else {
            lab.commit(&[("problems/p/sources/new.md", "News.")]);
            model.script([reading()]);
        }
        has(&lab.wake(), &["[draft]"]);
        assert_eq!(
            (model.asked().len(), (lab.total() / 0.0034).round()),
            (2 + paid_again, 2.0 + paid_again as f64)
        );
    }
}

#[test]
fn a_reply_that_was_arriving_at_the_kill_still_counts() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.kill_at("reply-arriving", 1);
    lab.wake();
    assert!((0.0068..0.03).contains(&lab.total()), "{}", lab.total());
}

#[test]
fn a_signal_records_the_cost_frees_the_claim_and_keeps_the_work() {
    for signal in [libc::SIGTERM, libc::SIGINT] {
        let model = Model::start();
        let lab = Lab::planned(&model).hosted();
        model.script([reading(), Act::Broken(End::Stall)]);
        let child = lab.start(&["run"]);
        model.wait_for(2);
        // SAFETY: the process is our own child, and has not been waited for.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        Lab::ended(child).fails(3, &["interrupted"]);
        let recorded = lab.total();
        assert!(recorded >= 0.0034 && lab.fresh_clone(&[]).next() == "generate");
        lab.wake();
        assert_eq!((model.asked().len(), lab.trailer("Cost-USD").as_str()), (3, "0.0034"));
    }
}

#[test]
fn a_fault_keeps_the_replies_before_it_unless_they_were_the_fault() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    model.script([reading(), Act::error(401, "revoked")]);
    lab.run(&["run"]).fails(3, &["revoked"]);
    lab.wake();
    assert_eq!((model.asked().len(), lab.total()), (3, 0.0068));

    model.script([Act::text("no"), Act::text("no"), Act::text("no")]);
    lab.run(&["run"]).fails(3, &["no usable reply"]);
    has(&lab.wake(), &["[pass]"]);
}

#[test]
fn the_cost_of_a_dead_wake_is_recorded_even_if_its_problem_is_dropped() {
    let model = Model::start();
    let lab = Lab::briefed(&model);
    lab.kill_at("landing", 1);
    lab.run(&["drop", "p"]).ok();
    has(&lab.wake(), &["[error] p"]);
    assert_eq!((lab.total(), model.asked().len()), (0.0034, 1));
}

#[test]
fn a_phase_that_gets_further_each_time_is_neither_stalled_nor_counted_twice() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "limits.retries = 0\nbudget.problem_usd = 0.032")]);
    for _ in 0..4 {
        model.script([reading(), Act::error(503, "down")]);
        lab.run(&["run"]).fails(3, &["down"]);
    }
    has(&lab.wake(), &["[draft]"]);
    assert_eq!((lab.total(), lab.trailer("Resumed").as_str()), (0.017, "yes"));
}
