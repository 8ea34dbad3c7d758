//! The part of JSON Schema that every provider takes.

use serde_json::Value;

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

#[cfg(test)]
mod tests {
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
}
