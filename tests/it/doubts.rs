//! Doubts and rulings in the loop, and the writer's own `check`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::evidence::{SOUND, WRONG, awaiting, receipt, sourced};
use crate::support::{Act, Lab, Model, has, lacks};
use crate::verify::{all, verify};

const NOTES: &str = "The pumps were bought last spring. Each of them is rated for 4,860 hours.";
/// Code cannot tell whether this rounding is fair.
const ROUGH: &str = "Each pump is rated for 5,000 hours ([notes](../sources/notes.md)).";

fn ruling(quote: &str) -> Act {
    Act::Json(json!({ "claims": { "claim_1": { "quote": quote, "reason": "RULED", "pass": true } } }))
}

fn in_doubt(model: &Model) -> Lab {
    let lab = Lab::planned(model);
    lab.commit(&[("problems/p/sources/notes.md", NOTES)]);
    awaiting(&lab, 1, ROUGH);
    lab
}

#[test]
fn a_doubt_is_settled_by_quoting_its_place() {
    let model = Model::start();
    let lab = in_doubt(&model);
    model.script([ruling("Each of them is rated for 4,860 hours.")]);
    has(&lab.wake(), &["[pass]"]);
    has(&model.asked()[0].text, &["in doubt", "line 1 has 4,860"]);
    let claim = &receipt(&lab)["claims"][0];
    assert_eq!((&claim["status"], &claim["doubt"]), (&json!("supported"), &Value::Null));
}

#[test]
fn a_doubt_that_is_passed_on_other_words_stays_and_counts_toward_its_cap() {
    let model = Model::start();
    let lab = in_doubt(&model);
    model
        .script([ruling("The pumps were bought last spring."), ruling("The pumps were bought last spring.")]);
    has(&lab.wake(), &["[fail]"]);
    has(&lab.message(), &["1 of 1 claim", "doubtful"]);
    assert_eq!(receipt(&lab)["claims"][0]["status"], "located");

    let site = tempfile::tempdir().unwrap();
    lab.run(&["site", "--out", site.path().to_str().unwrap()]).ok();
    let pages = ignore::Walk::new(site.path())
        .flatten()
        .filter_map(|entry| std::fs::read_to_string(entry.path()).ok());
    let draft: String = pages.filter(|page| page.contains("rated for 5,000")).collect();
    has(&draft, &["doubtful"]);
    lacks(&draft, &[">located<", ">supported<"]);
}

#[test]
fn the_writer_can_check_a_draft_as_often_as_it_likes_and_no_model_is_asked() {
    let model = Model::start();
    let lab = sourced(&model);
    let check = |text: &str| Act::Call("check", json!({ "text": text }));
    model.script([check(WRONG), check(WRONG), check(WRONG), check(SOUND), Act::text(SOUND)]);
    has(&lab.wake(), &["[draft]"]);
    has(&model.asked()[3].last, &["1 error", "$900 is not in", "line 1 has $700"]);
    has(&model.asked()[4].last, &["No errors"]);
    lacks(&lab.message(), &["sent back"]);
}

#[test]
fn a_ruling_is_paid_for_once_while_its_claim_and_its_passage_stay() {
    let model = Model::start();
    let lab = sourced(&model);
    let rulings = || model.asked().iter().filter(|asked| asked.text.contains("source=\"passages\"")).count();
    model.script([Act::text(SOUND)]);
    lab.wake();
    has(&lab.wake(), &["[pass]"]);
    assert_eq!((rulings(), &receipt(&lab)["claims"][0]["status"]), (1, &json!("supported")));

    lab.commit(&[
        ("problems/p/sources/notes.md", "A pump costs $700 no longer."),
        ("problems/p/state.md", "status: awaiting_review"),
    ]);
    lab.wake();
    assert_eq!(rulings(), 2);
}

#[test]
fn rulings_run_side_by_side() {
    let model = Model::start();
    let (arrived, met) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&met);
    // Each of three requests waits for the other two, which a caller that goes one by one never sends.
    model.steer(move |_| {
        arrived.fetch_add(1, Ordering::SeqCst);
        let have_all_come = |_| {
            std::thread::sleep(Duration::from_millis(10));
            arrived.load(Ordering::SeqCst) == 3
        };
        met.fetch_add((0..1_000).any(have_all_come).into(), Ordering::SeqCst);
        Act::Fine
    });
    let lab = Lab::empty().using(&model);
    let facts: Vec<String> = (101..=124).map(|depth| format!("A well is {depth} metres deep")).collect();
    lab.write("s.txt", facts.join(".\n\n"));
    let receipt = verify(&lab, &(facts.join(" [s](s.txt).\n\n") + " [s](s.txt)."), &[]);
    assert_eq!(all(&receipt, "claims", "status"), ["supported"; 24]);
    assert_eq!(seen.load(Ordering::SeqCst), 3);
}
