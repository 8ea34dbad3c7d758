//! A conversation in no provider's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lab::config::ModelName;
use crate::meter::Usage;

/// The tool through which an agent with other tools hands in a typed reply.
pub const SUBMIT: &str = "submit";

#[derive(Debug, Clone, Default, Serialize)]
pub struct Request {
    pub system: String,
    pub turns: Vec<Turn>,
    pub tools: Vec<ToolSpec>,
    /// The schema of the reply's text, for an agent without tools.
    pub schema: Option<Value>,
    pub max_tokens: u64,
    /// Whether to offer the provider's own web search.
    pub hosted_search: bool,
    /// The domains that this search must leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied_domains: Vec<String>,
    /// Sent only in the one format whose servers mostly take it.
    pub temperature: Option<f64>,
    /// Whether other agents' requests open with the same first turn, so that it is worth caching by itself.
    pub shares_opening: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Clone, Serialize)]
pub enum Turn {
    User(String),
    Assistant(Box<Reply>),
    Results(Vec<ToolResult>),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub stop: Stop,
    pub usage: Usage,
    /// The titles, addresses and excerpts that a hosted search found.
    pub found: Vec<[String; 3]>,
    /// The reply as it came, and the model that gave it. That model must get it back unchanged, thinking too.
    pub raw: Value,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// A string here is one that did not parse as JSON.
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: String,
    pub content: String,
    pub is_error: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    #[default]
    Done,
    /// It ran out of room, so the reply is not whole.
    Length,
    /// The provider wants the turn sent back to go on.
    Paused,
    /// With the reason, if the provider gave one.
    Refused(String),
    /// The provider ended it for this reason, and it must not be used.
    Void(String),
}

/// A count of tokens from a count of bytes, on the high side.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(3) as u64
}

impl Call {
    /// The arguments in a form that a provider takes back, even if the model's were broken.
    pub fn object(&self) -> Value {
        Some(self.arguments.clone()).filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
    }
}

impl Reply {
    /// Whether `raw` can go back to `model` as it is.
    pub fn is_verbatim_for(&self, model: &ModelName) -> bool {
        self.model == model.to_string() && self.calls.iter().all(|call| call.arguments.is_object())
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.calls.iter().map(|call| call.arguments.to_string().len()).sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty() && self.found.is_empty()
    }
}

impl Request {
    pub fn prompt_tokens(&self) -> u64 {
        let turn = |turn: &Turn| match turn {
            Turn::User(text) => text.len(),
            Turn::Assistant(reply) => reply.bytes().max(reply.usage.output.min(1 << 20) as usize * 3),
            Turn::Results(results) => results.iter().map(|result| result.content.len()).sum(),
        };
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len());
        let schema = self.schema.iter().map(|schema| schema.to_string().len());
        estimate_tokens(
            self.system.len() + self.turns.iter().map(turn).chain(tools).chain(schema).sum::<usize>(),
        )
    }
}

/// The schema of an object with one required field each, so that a reply cannot skip or repeat one.
pub fn object_of(fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    let fields: serde_json::Map<String, Value> = fields.into_iter().collect();
    let required = Value::from_iter(fields.keys().cloned());
    serde_json::json!({ "type": "object", "properties": fields, "required": required, "additionalProperties": false })
}

/// The schema of an object whose only field, `name`, is an [`object_of`] these fields.
pub fn nested_object(name: &str, fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    object_of([(name.to_owned(), object_of(fields))])
}

/// The JSON objects in a text, outermost only, whatever prose or fence stands around them.
pub fn json_objects(text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                objects.push(object);
                rest = &rest[start + values.byte_offset()..];
            }
            // Cut short: what it holds are parts, and no reply.
            Some(Err(error)) if error.is_eof() => break,
            _ => rest = &rest[start + 1..],
        }
    }
    objects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_found_among_prose_and_a_cut_one_is_not() {
        assert_eq!(
            json_objects(r#"Sure {thing}! Here it is: {"pass": true} Hope that helps."#),
            [json!({"pass": true})]
        );
        assert_eq!(json_objects("```json\n{\"a\": {\"b\": \"}\"}}\n```"), [json!({"a": {"b": "}"}})]);
        assert!(json_objects(r#"{"checks": {"one": {"pass": true}, "two": {"pa"#).is_empty());
    }
}
