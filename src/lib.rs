//! `unstuck`: a git-native state machine that works on hard problems with language models.
//!
//! A front end builds a command from [`ops`] and passes it to [`ops::apply`]. ARCHITECTURE.md has the map of the
//! modules. The Rust API is not a promise: it may change in any release.

mod agent;
mod cache;
mod candidate;
pub mod cause;
mod chaos;
mod chart;
mod check;
pub mod cli;
mod document;
pub mod env;
pub mod error;
mod evidence;
pub mod export;
#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod generated;
mod git;
mod http;
pub mod lab;
mod mcp;
mod meter;
mod model;
mod modes;
mod notify;
pub mod ops;
mod progress;
mod prompt;
mod sandbox;
pub mod site;
mod text;
mod wake;
mod web;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
