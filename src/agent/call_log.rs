//! The engine's own record of a tool call, which is what counts as evidence.

use serde_json::Value;

use super::command::is_broken;
use crate::lab::agent::Tool;
use crate::lab::problem::SOURCES;
use crate::model::ToolResult;
use crate::text::re;

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub tool: Tool,
    /// All that the model gave: a command, a query, an address, or a path and a file's content.
    pub input: String,
    /// What came from outside the model. `None` if the call failed, or a command was broken or did not finish.
    pub output: Option<String>,
}

impl ToolCall {
    /// From the result as the model saw it, so that a replayed call has the output that it had the first time.
    pub(super) fn new(tool: Tool, arguments: &Value, result: &ToolResult) -> Self {
        let given = arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let marked = re!(r#"(?s)<data source="([^"]*)">\n(.*?)\n?</data>"#).captures_iter(&result.content);
        // The brief says what is hoped for, not what is so.
        let parts: Vec<&str> = marked
            .filter(|found| tool != Tool::Read || found[1].contains(&format!("{SOURCES}/")))
            .filter_map(|found| Some(found.get(2)?.as_str()))
            .collect();
        let has_ended =
            tool != Tool::Run || re!(r"^exit (?:\d\d?|1[01]\d|12[0-5])\n").is_match(&result.content);
        let output = (!result.is_error && has_ended && !parts.is_empty()).then(|| parts.join("\n"));
        let output = output.filter(|output| tool != Tool::Run || !is_broken(output));
        Self { tool, input: given.collect::<Vec<_>>().join("\n"), output }
    }
}
