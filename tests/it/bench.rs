//! Benchmarks. Each prints ratios from one run: `cargo test --release bench -- --ignored --nocapture --test-threads 1`

use std::time::{Duration, Instant};

use crate::leases::crowded;
use crate::solve::{FIX, crew, project};
use crate::support::crew::Hunt;
use crate::support::{Act, Lab, Model};

#[test]
#[ignore = "a benchmark"]
fn eight_runners_against_one() {
    // The first phase of each problem, where all eight contend at once, and then all of each problem's life.
    for (phases, calls) in [(1, 8), (4, 40)] {
        let [one, eight] = [1, 8].map(|processes| {
            let model = Model::start();
            model.steer(|_| {
                std::thread::sleep(Duration::from_secs(2));
                Act::Fine
            });
            let lab = crowded(&model, 8).hosted();
            let runners: Vec<Lab> = (0..processes).map(|_| lab.fresh_clone(&["--depth=1"])).collect();
            let (each, started) = ((8 * phases / processes).to_string(), Instant::now());
            Lab::together(&runners, &["run", "--phases", &each]);
            assert_eq!(model.asked().len(), calls);
            started.elapsed().as_secs_f64()
        });
        println!(
            "{phases} phases a problem: one process {one:.1} s, eight {eight:.1} s, {:.1} times faster",
            one / eight
        );
    }
}

#[test]
#[ignore = "a benchmark"]
fn a_round_against_its_longest_chain_of_calls() {
    let timed = |latency: u64, ideas: usize| {
        let hunt = Hunt::new("", move |_| {
            std::thread::sleep(Duration::from_secs(latency));
            None
        });
        hunt.bury(ideas);
        let started = Instant::now();
        hunt.round();
        (started.elapsed().as_secs_f64(), hunt.largest_prompt() as f64)
    };
    // An ideator, the deduper, and a critic's two turns.
    println!("a round takes {:.2} times its chain of 4 calls of 2 s", timed(2, 20).0 / 8.0);
    let (few, many) = (timed(0, 200), timed(0, 2000));
    println!(
        "with an instant model, 200 ideas take {:.2} s and 2,000 take {:.2} s; the largest prompt grows {:.2} times",
        few.0,
        many.0,
        many.1 / few.1
    );
}

#[test]
#[ignore = "a benchmark"]
fn eight_workers_against_one() {
    // Eight that differ need a round of judging, which one does not. Eight that agree show the workers alone.
    let [one, agreeing, differing] = [("1", 0), ("8", 0), ("8", 1)].map(|(workers, spread)| {
        let (model, crew) =
            (Model::start(), crew(move |worker, _| format!("{FIX}; echo '# {}' >>add.sh", worker * spread)));
        model.steer(move |asked| {
            std::thread::sleep(Duration::from_secs(2));
            crew(asked)
        });
        let (lab, started) = (project(&model), Instant::now());
        lab.run(&["solve", "Mend it", "--test-cmd", "sh check.sh", "--workers", workers]).ok();
        started.elapsed().as_secs_f64()
    });
    println!(
        "one worker {one:.1} s; eight take {:.2} times that, and {:.2} times with 56 judgements",
        agreeing / one,
        differing / one
    );
}
