//! `unstuck`: a git-native state machine that works on hard problems with language models.
//!
//! Modules import only those further down the list in ARCHITECTURE.md.

mod agent;
mod chaos;
mod check;
mod cli;
mod document;
mod env;
mod error;
mod evidence;
#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod generated;
mod git;
mod http;
mod lab;
mod meter;
mod model;
mod modes;
mod notify;
mod progress;
mod prompt;
mod sandbox;
mod site;
mod text;
mod wake;
mod web;

fn main() -> std::process::ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == document::child::ARGUMENT) {
        return document::child::main();
    }
    let _points = chaos::arm();
    git::configure_libgit2();
    cli::main()
}

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
