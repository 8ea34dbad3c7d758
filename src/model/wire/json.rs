//! Reading and building a server's JSON, which may be of any shape, without a panic.

use serde_json::{Map, Value};

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A field to write to. A server's JSON may be of any shape, and indexing the wrong one would panic.
pub fn slot<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Map::new().into();
    }
    &mut value[key]
}

/// Likewise an element. An index past the end adds one element, not the gap.
pub fn element(value: &mut Value, index: usize) -> &mut Value {
    let mut items = match value.take() {
        Value::Array(items) => items,
        _ => Vec::new(),
    };
    let index = index.min(items.len());
    items.resize(items.len().max(index + 1), Value::Null);
    *value = items.into();
    &mut value[index]
}

pub fn append(target: &mut Value, piece: &str) {
    match target {
        Value::String(text) => text.push_str(piece),
        _ => *target = piece.into(),
    }
}

/// A tool call's arguments, which come as a string of JSON.
pub fn arguments(value: &Value) -> Value {
    match value.as_str().map(str::trim) {
        Some("") => Map::new().into(),
        Some(text) => serde_json::from_str(text).unwrap_or_else(|_| value.clone()),
        None => value.clone(),
    }
}

/// The text of a message's content, which is a string, one part or a list of parts. Thinking is left out.
pub fn content_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(content_text).collect(),
        Value::Object(_) => match content["type"].as_str() {
            None | Some("text" | "output_text") if content["thought"] != true => string(&content["text"]),
            _ => String::new(),
        },
        _ => String::new(),
    }
}
