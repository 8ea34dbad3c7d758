//! Why work failed, was blocked or was paused.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Code matches on the variant. Commits, the tally, notices and JSON hold its word, which never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The command line, the config or one of the lab's files is wrong.
    Usage,
    /// An error that nobody classified, such as a full disk.
    Machine,
    /// The git remote cannot be reached, or refuses a push.
    Remote,
    /// Another runner took over this wake's lease.
    #[serde(rename = "claim")]
    LeaseLost,
    /// Other runners kept moving the branch or the control ref.
    Race,
    /// The control ref cannot be read.
    Control,
    Interrupted,
    /// The phase ran past `phase_minutes`.
    Deadline,
    /// The commit landed, but the work tree could not be updated.
    Worktree,
    Network,
    /// The sandbox, or a command that the owner gave, cannot run.
    Check,

    /// The provider is down or overloaded.
    Provider,
    /// The request does not fit in the model's context. A smaller one may.
    TooLarge,
    Key,
    Credit,
    /// The model does not exist, or cannot be started.
    Model,
    /// The provider does not understand the request.
    Request,
    Refusal,
    /// The model answered, but no reply could be used.
    #[serde(rename = "reply")]
    UnusableReply,

    /// The phase reached the most that one phase may spend.
    #[serde(rename = "cap")]
    PhaseCap,
    /// A person changed the phase's inputs while it ran.
    Superseded,
    /// The phase's files could not be put in a commit.
    Unwritable,
    /// A hook or a rule turned the phase's commit down, though it accepts others.
    #[serde(rename = "rejected")]
    PushRefused,
    /// A wake died, and a later one recorded its cost.
    #[serde(rename = "lost")]
    WakeLost,

    /// The problem has spent its `problem_usd`.
    #[serde(rename = "budget")]
    ProblemBudget,
    /// Several paid wakes in a row made no progress.
    Stalled,
    /// A file of the problem cannot be read. Only the tally records this block, since the broken file may be
    /// `state.md`.
    Unreadable,
    /// A person wrote `status: blocked`.
    #[serde(rename = "adopted")]
    BlockedByHand,

    #[serde(rename = "total_usd")]
    TotalBudget,
    #[serde(rename = "day_usd")]
    DayBudget,
    #[serde(rename = "phase_usd")]
    PhaseBudget,

    /// An `[audit]` commit that acts on the owner's answers, and draws nothing.
    #[serde(rename = "answers")]
    AuditAnswers,

    /// A mode's own cause, or a word that a later version wrote.
    #[serde(untagged)]
    Other(Cow<'static, str>),
}

impl Cause {
    /// For a mode's constant. The word must not be one of those above.
    pub const fn named(word: &'static str) -> Self {
        Self::Other(Cow::Borrowed(word))
    }

    pub fn from_word(word: &str) -> Self {
        serde_json::from_value(word.into()).unwrap_or_else(|_| Self::Other(word.to_owned().into()))
    }

    /// Whether an error with this cause stays until a person acts.
    pub fn needs_person(&self) -> bool {
        matches!(self, Self::Check | Self::Key | Self::Credit | Self::Model | Self::Request | Self::PhaseCap)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_released_word_reads_back_and_an_unknown_one_is_kept() {
        let released = "usage machine remote claim race interrupted deadline worktree network check provider \
            too-large key credit model request refusal reply cap superseded unwritable lost budget stalled \
            unreadable adopted total_usd day_usd phase_usd answers";
        for word in released.split_whitespace() {
            let cause = Cause::from_word(word);
            assert!(!matches!(cause, Cause::Other(_)), "{word}");
            assert_eq!(cause.to_string(), word);
        }
        assert_eq!(Cause::from_word("later"), Cause::named("later"));
        assert_eq!(Cause::named("later").to_string(), "later");
    }
}
