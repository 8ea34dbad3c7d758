//! Runs a small chat model on the CPU, optionally under a JSON Schema.
//!
//! Text goes through `chat` and `vocab` to the `decoder`, and `reply` picks tokens from its logits.
//! The same job gives the same reply, whatever ran before it and however many threads there are.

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
