//! Progress for a person who is watching, as `tracing` spans and events. A front end decides how they look.
//!
//! Warnings and notes need no helper: they are `tracing::warn!` and `tracing::info!`.

use tracing::Span;

/// The target of all that is emitted here.
pub const TARGET: &str = "unstuck::progress";

/// A stretch of work that a person waits for. It lasts until the span is dropped.
pub fn activity(label: &str) -> Span {
    tracing::trace_span!(target: TARGET, "activity", label)
}

/// What the running activity is doing now.
pub fn step(text: impl AsRef<str>) {
    tracing::debug!(target: TARGET, step = text.as_ref());
}

/// The running activity's spend so far, ready to show.
pub fn spent(text: &str) {
    tracing::trace!(target: TARGET, spent = text);
}

#[cfg(feature = "local")]
pub fn download(file: &str, done: u64, total: u64) {
    tracing::trace!(target: TARGET, download = file, done, total);
}
