//! Many runners on one lab.

use std::sync::{Arc, Barrier};

use crate::support::{Act, Lab, Model, has};

const NAMES: [&str; 8] = ["lead", "zinc", "tin", "iron", "gold", "salt", "sand", "clay"];

/// A lab with so many problems that await a plan, and room to work on all at once.
pub fn crowded(model: &Model, problems: usize) -> Lab {
    let lab = Lab::new(model);
    (0..problems).for_each(|n| {
        lab.write(&format!("problems/p{n}/problem.md"), format!("# What about {}?\n", NAMES[n]))
    });
    lab.commit(&[("unstuck.toml", "scout = false\nmax_active = 8\n[budget]\nphase_usd = 1")]);
    lab
}

fn runners(lab: Lab, shares_checkout: bool) -> Vec<Lab> {
    let lab = if shares_checkout { lab } else { lab.hosted() };
    (0..8).map(|_| if shares_checkout { lab.clone() } else { lab.fresh_clone(&["--depth=1"]) }).collect()
}

#[test]
fn eight_processes_on_one_problem_pay_for_one_phase() {
    for shares_checkout in [false, true] {
        let (model, losers_done) = (Model::start(), Arc::new(Barrier::new(2)));
        let runners = runners(crowded(&model, 1), shares_checkout);
        let gate = Arc::clone(&losers_done);
        model.script([Act::Meanwhile(Box::new(move || _ = gate.wait()))]);
        let mut children: Vec<_> = runners.iter().map(|runner| runner.start(&["run"])).collect();
        while children.iter_mut().filter_map(|child| child.try_wait().unwrap()).count() < 7 {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        losers_done.wait();
        let said: Vec<String> = children.into_iter().map(|child| Lab::ended(child).ok().out).collect();
        assert_eq!(said.iter().filter(|out| out.contains("another wake is at work (plan p0)")).count(), 7);
        assert_eq!((model.asked().len(), runners[0].total()), (1, 0.0034));
    }
}

#[test]
fn eight_processes_on_eight_problems_take_one_each() {
    for shares_checkout in [false, true] {
        let (model, all_at_work) = (Model::start(), Barrier::new(8));
        model.steer(move |_| {
            all_at_work.wait();
            Act::Fine
        });
        let runners = runners(crowded(&model, 8), shares_checkout);
        Lab::together(&runners, &["run"]).iter().for_each(|ran| has(&ran.out, &["[spec]"]));
        let status = runners[0].run(&["status", "--json"]).json();
        assert!(
            status["problems"].as_array().unwrap().iter().all(|problem| problem["status"] == "in_progress")
        );
        assert_eq!(
            (model.asked().len(), runners[0].total(), &status["claims"]),
            (8, 0.0272, &serde_json::json!([]))
        );
    }
}

#[test]
fn a_vanished_runner_holds_its_problem_for_under_an_hour_and_then_counts_in_full() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.fresh_clone(&[]).kill_at("reply-saved", 1);
    has(&lab.at("12:44").run(&["run"]).ok().out, &["idle", "another wake"]);
    has(&lab.at("12:44").run(&["status"]).ok().out, &["$5.00 is reserved"]);
    let later = lab.at("12:45").fresh_clone(&["--depth=1"]);
    assert_eq!(later.next(), "settle");
    has(&later.wake(), &["[error] p"]);
    assert_eq!((later.trailer("Cost-USD").as_str(), model.asked().len()), ("5.0000", 1));
    has(&later.wake(), &["[spec]"]);
}

#[test]
fn a_wake_that_lost_its_lease_cannot_land_and_is_not_counted_twice() {
    for is_hosted in [true, false] {
        let model = Model::start();
        let lab = if is_hosted { Lab::briefed(&model).hosted() } else { Lab::briefed(&model) };
        let rival = if is_hosted { lab.fresh_clone(&[]) } else { lab.clone() }.at("13:00");
        model.script([Act::Meanwhile(Box::new(move || _ = rival.wake()))]);
        lab.run(&["run"]).fails(3, &["lost its lease"]);
        has(&lab.at("13:00").run(&["run"]).ok().out, &["[spec]"]);
        assert_eq!((model.asked().len(), lab.total()), (1, 5.0));
    }
}

#[test]
fn the_cost_of_a_wake_that_was_killed_while_not_pushing_reaches_the_remote() {
    let model = Model::start();
    let lab = Lab::briefed(&model).hosted();
    lab.clone().with("FAILPOINTS", "reply-saved=return").run(&["run", "--no-push"]);
    lab.wake();
    assert_eq!((lab.tags().as_str(), model.asked().len(), lab.total()), ("[spec]", 1, 0.0034));
}

#[test]
fn a_problem_that_keeps_failing_for_nothing_starves_no_other() {
    let model = Model::start();
    let lab = crowded(&model, 3).hosted();
    model
        .steer(|asked| if asked.text.contains("about tin") { Act::Fine } else { Act::error(404, "retired") });
    let codes = [(); 6].map(|()| lab.fresh_clone(&["--depth=1"]).run(&["run"]).code);
    assert_eq!((codes, lab.tags().as_str()), ([3, 3, 0, 3, 3, 0], "[error][spec][draft]"));
}

#[test]
fn status_says_when_a_wake_is_overdue_and_an_idle_wake_counts_as_one() {
    let model = Model::start();
    let lab = crowded(&model, 0).hosted();
    let is_overdue = |time| lab.at(time).run(&["status", "--json"]).json()["overdue"] == true;
    lab.fresh_clone(&[]).run(&["run"]).ok();
    assert_eq!([is_overdue("14:59"), is_overdue("15:00")], [false, true]);
    has(&lab.at("15:00").run(&["status"]).ok().out, &["overdue", "since 2026-03-01 12:00 UTC", "60"]);
    lab.at("14:00").fresh_clone(&[]).run(&["run"]).ok();
    assert_eq!((is_overdue("15:00"), lab.tags().as_str()), (false, ""));
}
