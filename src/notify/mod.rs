//! Telling the owner: webhooks, issues on GitHub, and the heartbeat.

mod address;
mod comments;
mod github;
mod notifier;
mod webhook;

pub use comments::{Comment, LabelledIssue, MAX_LISTED, User};
pub use github::Issues;
pub use notifier::Notifier;
pub use webhook::Heartbeat;
