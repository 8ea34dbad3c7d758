//! Runs a small chat model on the CPU, optionally under a JSON Schema.
//!
//! Text goes through `chat` and `vocab` to the `decoder`, and `reply` picks tokens from its logits.
//! The same job gives the same reply, whatever ran before it and however many threads there are.
//!
//! A release build has no link-time optimisation, so the compiler can be relied on to inline only what is
//! marked `#[inline]`. Parts of `zip`, `step_by`, `as_flattened`, `array::map` and `array::from_fn` are
//! not, and one call to them can double the time of a short loop. Such loops therefore count with an index.

#![allow(clippy::needless_range_loop, reason = "hot loops count with an index, as explained above")]

mod attention;
mod block;
mod chat;
mod config;
mod decoder;
mod engine;
mod job;
mod kernel;
mod math;
mod matrix;
mod repeats;
mod reply;
mod tensors;
#[cfg(test)]
mod tests;
#[cfg(test)]
pub mod tiny;
mod vocab;

pub use engine::Engine;
pub use job::{Job, Message, TooLong};
