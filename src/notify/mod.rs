//! Telling the owner: webhooks, issues on GitHub, and the heartbeat.

mod address;
mod github;
mod notifier;
mod webhook;

pub use notifier::Notifier;
pub use webhook::Heartbeat;
