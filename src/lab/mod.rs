//! The lab's files as types that parse and render. Nothing here does I/O.

pub mod agent;
pub mod brief;
pub mod cadence;
pub mod changes;
pub mod config;
pub mod control;
pub mod defaults;
pub mod expiry;
pub mod fields;
pub mod files;
pub mod inbox;
pub mod money;
pub mod notice;
pub mod origin;
pub mod pool;
pub mod problem;
pub mod readme;
pub mod record;
pub mod reply;
pub mod request;
pub mod rubric;
pub mod skill;
pub mod slug;
pub mod state;
pub mod tag;
pub mod takeover;
pub mod tally;
pub mod trail;
pub mod watch;
pub mod watch_days;
mod words;
pub mod workflow;

pub(crate) use words::vocabulary;
