//! The engine's own record of tool calls, which is what counts as evidence, and how it survives a replay.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lab::agent::Tool;
use crate::meter::Journal;
use crate::model::ToolResult;
use crate::{chaos, progress};

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub tool: Tool,
    /// All that the model gave: a command, a query, an address, or a path and a file's content.
    pub input: String,
    /// What came from outside the model. `None` if the call failed, or a command was broken or did not finish.
    pub output: Option<String>,
}

impl ToolCall {
    pub(super) fn new(tool: Tool, arguments: &Value, output: Option<String>) -> Self {
        let given = arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        Self { tool, input: given.collect::<Vec<_>>().join("\n"), output }
    }
}

/// A tool call's result as the journal keeps it.
#[derive(Serialize, Deserialize)]
pub struct SavedResult {
    #[serde(flatten)]
    pub shown: ToolResult,
    #[serde(default, skip_serializing_if = "SavedEvidence::is_unrecorded")]
    pub evidence: SavedEvidence,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedEvidence {
    /// The agent keeps no call log, or the journal is from a version that saved only the rendered text.
    #[default]
    Unrecorded,
    Absent,
    Text(String),
}

impl SavedEvidence {
    fn is_unrecorded(&self) -> bool {
        *self == Self::Unrecorded
    }

    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            Self::Unrecorded | Self::Absent => None,
        }
    }
}

impl SavedResult {
    /// The result that the conversation goes on with, given this one, which comes from a call that has just run.
    ///
    /// If the journal has a result for the call, that one is used, so that the replies after it still replay. If it
    /// lacks evidence that is needed, this call's evidence is valid for it only if both were rendered alike. Otherwise
    /// the saved one is dropped, since a model must be judged on the output that it was shown.
    pub fn or_replayed(self, journal: &Journal, key: &str) -> Self {
        let mut has_dropped_one = false;
        while let Some(saved) = journal.replay::<Self>(key) {
            if self.evidence.is_unrecorded() || !saved.evidence.is_unrecorded() || saved.shown.is_error {
                return saved;
            }
            if saved.shown == self.shown {
                return self;
            }
            has_dropped_one = true;
        }
        if has_dropped_one {
            progress::step(
                "a tool call saved by an earlier version gives other output now; going on from the new output",
            );
        }
        journal.save(key, &self);
        chaos::point("tool-saved");
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use time::OffsetDateTime;

    use super::*;
    use crate::env::Env;
    use crate::meter::journal::{JournalHeader, Journals};

    /// What is shown and what counts in each later wake, after a first one saved `first`.
    fn replay(first: Value, outputs: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let start = |wake: &str| {
            let header =
                JournalHeader { subject: "p".into(), inputs: "x".into(), began: OffsetDateTime::UNIX_EPOCH };
            Journals(folder.path().into()).start(wake, header, false, &Env::default()).unwrap()
        };
        start("first").save("k", &first);
        let wake = |(number, output): (usize, &&str)| {
            let shown = ToolResult { id: "c".into(), content: format!("shown {output}"), is_error: false };
            let fresh = SavedResult { shown, evidence: SavedEvidence::Text(output.to_string()) };
            let used = fresh.or_replayed(&start(&number.to_string()), "k");
            format!(
                "{}, counts {}",
                used.shown.content,
                used.evidence.into_text().unwrap_or("nothing".into())
            )
        };
        outputs.iter().enumerate().map(wake).collect()
    }

    #[test]
    fn a_replayed_call_has_the_evidence_that_it_had_the_first_time() {
        let saved =
            |evidence| json!({ "id": "c", "content": "shown 1", "is_error": false, "evidence": evidence });
        assert_eq!(replay(saved(json!({ "text": "1" })), &["2"]), ["shown 1, counts 1"]);
        assert_eq!(replay(saved(json!("absent")), &["2"]), ["shown 1, counts nothing"]);
    }

    #[test]
    fn a_call_saved_as_text_alone_counts_for_what_it_gives_when_run_again() {
        let saved = |is_error| json!({ "id": "c", "content": "shown 1", "is_error": is_error });
        assert_eq!(replay(saved(false), &["1"]), ["shown 1, counts 1"]);
        assert_eq!(replay(saved(false), &["2", "3"]), ["shown 2, counts 2"; 2]);
        assert_eq!(replay(saved(true), &["2"]), ["shown 1, counts nothing"]);
    }
}
