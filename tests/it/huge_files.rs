//! A benchmark on files that repeat one shape up to the size limit, and on files far past it.

use std::time::Instant;

use crate::support::{Lab, Model, SPEC};

const LIMIT: usize = 2_000_000;

/// Each part between `¦` gets an equal share of the file, and `@` counts upwards.
const SHAPES: [&str; 24] = [
    "[",
    "(",
    "`",
    "9",
    "*a ",
    "> ",
    "<b>",
    "1 + ",
    "x\n",
    "http://",
    "- a\n",
    " - a\n   - b\n",
    "1,234 ",
    "2 + 2 = 4. ",
    "\"a b c d e\" ",
    "It is @0 kg (estimate).\n\n",
    "It cost $@ in 2020.\n\n",
    "[a](s.md) 5% ",
    "[a](s@.md) ",
    "[a](s@.md): ¦\n- 5% of it",
    "It is 5% [1].\n\n¦[1] [a](s@.md)\n\n",
    "|a¦\n¦|-¦\n¦|1",
    "|-|-|\n¦|x|@|\n",
    "### M@: a\n- Done-criteria: x\nb\nb\nb\nb\nb\nb\nb\nb\n",
];

fn filled(shape: &str, bytes: usize) -> String {
    let (parts, mut text) = (shape.split('¦').count(), String::new());
    for (part, done) in shape.split('¦').zip(1..) {
        // A lone line break only ends the line.
        let mut pieces =
            (2..).take(if part == "\n" { 1 } else { bytes }).map(|n| part.replace('@', &n.to_string()));
        while let Some(piece) = pieces.next().filter(|_| text.len() < bytes * done / parts) {
            text.push_str(&piece);
        }
    }
    text
}

/// Seconds for `verify` of the text, and for `status` with it in a brief, a state and a spec.
fn times(lab: &Lab, text: &str) -> [f64; 2] {
    let heads = [("a/problem.md", "# Q\n"), ("b/state.md", "status: in_progress\n"), ("c/spec.md", SPEC)];
    for (path, head) in heads {
        lab.write(&format!("problems/{path}"), format!("{head}{text}"));
    }
    lab.commit(&[("d.md", text), ("s.md", "It cost 5%."), ("problems/c/problem.md", "Q")]);
    [&["verify", "d.md", "--no-model"][..], &["status"]].map(|args| {
        let started = Instant::now();
        assert!((0..=2).contains(&lab.run(args).code), "{args:?}");
        started.elapsed().as_secs_f64()
    })
}

#[test]
#[ignore = "a benchmark"]
fn bench_time_against_the_size_of_a_file() {
    let lab = Lab::new(&Model::start());
    println!("\nSeconds for 2 MB, and the ratio to a quarter of it:");
    for shape in SHAPES {
        let [small, large] = [LIMIT / 4, LIMIT].map(|bytes| times(&lab, &filled(shape, bytes)));
        let [verify, status] = [0, 1].map(|at| format!("{:.1} {:.1}×", large[at], large[at] / small[at]));
        println!("verify {verify}, status {status}: {shape:?}");
    }
    println!("Seconds to refuse 100 MB: {:.2?}", times(&lab, &"word ".repeat(10 * LIMIT)));
}
