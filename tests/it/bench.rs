//! Benchmarks. Each prints ratios from one run: `cargo test --release bench -- --ignored --nocapture --test-threads 1`

use std::time::{Duration, Instant};

use crate::claims::crowded;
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
