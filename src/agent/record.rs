//! What of a conversation goes into the trail, and what into the transcript.

use serde_json::Value;

use super::output::{ToolError, ToolOutput};
use crate::evidence::findings;
use crate::lab::config::{Config, ModelName};
use crate::meter::{Rates, StepRecorder};
use crate::model::{Reply, Turn};
use crate::prompt;
use crate::sandbox::describe_exit;

const SUBJECT_CHARS: usize = 240;
const REASON_CHARS: usize = 900;

/// The argument that says what a tool call is about.
pub fn subject_of(arguments: &Value) -> &str {
    ["query", "url", "path", "command"].iter().find_map(|name| arguments[name].as_str()).unwrap_or_default()
}

pub fn tool_call(step: StepRecorder, name: &str, arguments: &Value, output: &Result<ToolOutput, ToolError>) {
    let result = match output {
        Ok(ToolOutput::Command(ran)) => describe_exit(ran),
        Ok(ToolOutput::DraftFindings(findings)) => findings.lines().next().unwrap_or_default().to_owned(),
        Ok(_) => String::new(),
        Err(why) => format!("Failed: {}", why.lines().next().unwrap_or_default()),
    };
    step.event(name, subject_of(arguments), SUBJECT_CHARS, &result);
}

pub fn read_for_model(step: StepRecorder, query: &str, links: &[&str]) {
    step.event("search", query, SUBJECT_CHARS, "");
    links.iter().for_each(|link| step.event("read", link, SUBJECT_CHARS, ""));
}

/// A finding quotes its source, and a trail holds no page's text.
pub fn sent_back(step: StepRecorder, objection: &str) {
    let reason = findings::without_source_text(&prompt::without_marks(objection));
    step.event("sent back", &reason, REASON_CHARS, "");
}

pub fn remark(step: StepRecorder, remark: &str) {
    step.event("remark", remark, REASON_CHARS, "");
}

/// The turns of a request that the transcript lacks. Replies are in it already.
pub fn request(step: StepRecorder, turns: &[Turn]) {
    for turn in turns {
        match turn {
            Turn::User(text) => step.transcribe("User", text),
            Turn::Results(results) => {
                results.iter().for_each(|result| step.transcribe("Tool result", &result.content));
            }
            Turn::Assistant(_) => {}
        }
    }
}

pub fn reply(step: StepRecorder, reply: &Reply, config: &Config) {
    let cost =
        ModelName::try_from(reply.model.clone()).map(|name| Rates::of(&name, config).cost(&reply.usage));
    step.call(&reply.usage, cost.unwrap_or_default());
    let calls: String =
        reply.calls.iter().map(|call| format!("\n{} {}", call.name, call.arguments)).collect();
    step.transcribe(&reply.model, &format!("{}{calls}", reply.text));
}
