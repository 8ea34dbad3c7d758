//! The JSON Schema of a reply's type, in the strict form that providers ask for.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

/// Every object is closed and all its fields are required; an optional one is nullable instead.
pub fn schema_for<T: JsonSchema>() -> Value {
    generate::<T>(true)
}

/// For a tool's arguments, where optional ones may be left out.
pub fn arguments_for<T: JsonSchema>() -> Value {
    generate::<T>(false)
}

fn generate<T: JsonSchema>(require_all: bool) -> Value {
    let close = move |schema: &mut schemars::Schema| {
        schema.remove("title");
        schema.remove("default");
        let fields = schema.get("properties").and_then(Value::as_object);
        if let Some(names) = fields.map(|fields| fields.keys().cloned().collect::<Value>()) {
            schema.insert("additionalProperties".into(), false.into());
            if require_all {
                schema.insert("required".into(), names);
            }
        }
    };
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.with_transform(RecursiveTransform(close)).into_generator().into_root_schema_for::<T>().to_value()
}
