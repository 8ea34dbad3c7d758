//! The request formats, one file each. All are pure: JSON in, JSON out.

mod chat;
mod messages;
mod quirks;
mod responses;

pub use quirks::Quirks;
use serde_json::{Map, Value};

use super::routes::Server;
use super::talk::{Reply, Request};
use crate::lab::config::{ModelName, Wire};

pub trait Format {
    /// Below the server's base address.
    fn path(&self, server: &Server) -> &'static str;

    fn headers(&self, server: &Server, _: &Quirks) -> Vec<(&'static str, String)> {
        server.key.iter().map(|key| ("authorization", format!("Bearer {key}"))).collect()
    }

    fn body(&self, model: &ModelName, request: &Request, quirks: &Quirks) -> Value;

    /// Folds one event of a stream into the shape of a whole answer, and tells whether the answer is complete.
    fn absorb(&self, answer: &mut Value, event: &Value) -> bool;

    fn reply(&self, answer: &Value) -> Reply;
}

pub fn format(wire: Wire) -> &'static dyn Format {
    match wire {
        Wire::Messages => &messages::Messages,
        Wire::Responses => &responses::Responses,
        Wire::Chat => &chat::Chat,
    }
}

/// Keywords that providers reject in a strict schema. The engine checks the bounds that matter itself.
const BOUNDS: [&str; 9] =
    ["minItems", "maxItems", "minLength", "maxLength", "pattern", "minimum", "maximum", "format", "default"];

pub fn portable(schema: &Value) -> Value {
    let Some(object) = schema.as_object() else { return schema.clone() };
    let entry = |(key, value): (&String, &Value)| {
        let value = match (key.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), portable(field))).collect()
            }
            ("anyOf", Value::Array(options)) => options.iter().map(portable).collect(),
            ("items", _) => portable(value),
            _ => value.clone(),
        };
        (key.clone(), value)
    };
    object.iter().filter(|(key, _)| !BOUNDS.contains(&key.as_str())).map(entry).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A field to write to. A server's JSON may be of any shape, and indexing the wrong one would panic.
fn slot<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Map::new().into();
    }
    &mut value[key]
}

/// Likewise an element. An index past the end adds one element, not the gap.
fn element(value: &mut Value, index: usize) -> &mut Value {
    let mut items = match value.take() {
        Value::Array(items) => items,
        _ => Vec::new(),
    };
    let index = index.min(items.len());
    items.resize(items.len().max(index + 1), Value::Null);
    *value = items.into();
    &mut value[index]
}

fn append(target: &mut Value, piece: &str) {
    match target {
        Value::String(text) => text.push_str(piece),
        _ => *target = piece.into(),
    }
}

/// A tool call's arguments, which come as a string of JSON.
fn arguments(value: &Value) -> Value {
    match value.as_str().map(str::trim) {
        Some("") => Map::new().into(),
        Some(text) => serde_json::from_str(text).unwrap_or_else(|_| value.clone()),
        None => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn bounds_go_but_a_field_named_like_one_stays() {
        let schema = json!({"type": "object", "properties": {"format": {"type": "array", "maxItems": 2, "items": {"maxLength": 9}}}});
        assert_eq!(
            portable(&schema),
            json!({"type": "object", "properties": {"format": {"type": "array", "items": {}}}})
        );
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let word = "(type|index|delta|message|choices|tool_calls|function|content|content_block|usage|response|item|\
            message_start|message_delta|content_block_start|content_block_delta|content_block_stop|response.completed)";
        let leaf =
            prop_oneof![Just(Value::Null), any::<u64>().prop_map(Value::from), word.prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 6, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((word, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn events_of_the_wrong_shape_give_no_panic_and_no_hits(events in prop::collection::vec(any_json(), 0..6)) {
            for format in [Wire::Messages, Wire::Responses, Wire::Chat].map(format) {
                let mut answer = Value::Null;
                events.iter().for_each(|event| _ = format.absorb(&mut answer, event));
                prop_assert!(format.reply(&answer).found.is_empty());
            }
        }
    }
}
