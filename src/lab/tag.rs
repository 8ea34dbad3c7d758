//! The `[tag]` that opens a wake's commit, and what the owner is told about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::cause::Cause;

/// What a notice is about, which decides when its issue is closed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// It ends when a wake gets past the error.
    Error,
    /// It ends when the problem is no longer blocked.
    Blocked,
    /// It ends when the problem or the lab goes on.
    Paused,
    /// It ends when the owner has answered.
    Audit,
    /// A problem is finished. It ends if the problem is reopened.
    Result,
    /// A routine line for the webhook. It opens no issue.
    Digest,
    /// Work that goes on has something to show or to ask. It ends when the work is stopped.
    #[default]
    #[serde(other)]
    News,
}

/// A result that `status` and the site ask the owner to read.
#[derive(Debug, Clone, Copy)]
pub struct ToRead {
    /// The sentence, after the problem's name.
    pub what: &'static str,
    /// A path in the problem's folder.
    pub file: &'static str,
}

/// The engine's tags are here. A mode makes its own as constants. Two tags are equal if their names are.
#[derive(Debug, Clone, Copy)]
pub struct Tag {
    pub name: &'static str,
    /// The notice that a commit with this tag and that cause gets, if any.
    pub notice: fn(Option<&Cause>) -> Option<NoticeKind>,
    pub to_read: Option<ToRead>,
}

impl Tag {
    pub const BLOCKED: Self = Self::new("blocked").with_notice(|_| Some(NoticeKind::Blocked));
    pub const PAUSED: Self = Self::new("paused").with_notice(|_| Some(NoticeKind::Paused));
    pub const ERROR: Self =
        Self::new("error").with_notice(|cause| cause?.needs_person().then_some(NoticeKind::Error));
    pub const AUDIT: Self =
        Self::new("audit").with_notice(|cause| cause.is_none().then_some(NoticeKind::Audit));
    /// A published report no longer agrees with its sources.
    pub const STALE: Self = Self::new("stale").with_notice(|_| Some(NoticeKind::Result));
    /// A published report has a new version. One with a cause was only mended by code, which is no news.
    pub const REVISED: Self = Self::new("revised")
        .with_notice(|cause| cause.is_none().then_some(NoticeKind::Result))
        .with_result("is revised. Read what changed.", "CHANGES.md");
    /// A request about a published problem was given up.
    pub const DECLINED: Self = Self::new("declined").with_notice(|_| Some(NoticeKind::Result));
    pub const DOCTOR: Self = Self::new("doctor");

    /// A tag of which the owner is not told.
    pub const fn new(name: &'static str) -> Self {
        Self { name, notice: |_| None, to_read: None }
    }

    pub const fn with_notice(self, notice: fn(Option<&Cause>) -> Option<NoticeKind>) -> Self {
        Self { notice, ..self }
    }

    pub const fn with_result(self, what: &'static str, file: &'static str) -> Self {
        Self { to_read: Some(ToRead { what, file }), ..self }
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
