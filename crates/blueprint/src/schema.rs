//! The JSON Schema, for editors. The reader, with its rules across fields, decides.

use crate::Blueprint;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

pub fn json_schema() -> Value {
    let generator = SchemaSettings::draft07().with_transform(RecursiveTransform(as_yaml_is_typed)).into_generator();
    let mut schema = generator.into_root_schema_for::<Blueprint>().to_value();
    schema["title"] = crate::FILE_NAME.into();
    schema["properties"]["mcp"]["anyOf"][0]["type"] = json!(["array", "string", "number", "boolean"]);
    schema["definitions"]["Setting"]["properties"]["key"]["pattern"] = "^[a-z][a-z0-9_]{0,63}$".into();
    schema["definitions"]["Setting"]["properties"]["label"]["maxLength"] = 80.into();
    schema["definitions"]["Need"]["properties"]["name"]["pattern"] = "^(?!CALDERA_)[A-Z][A-Z0-9_]{0,63}$".into();
    schema
}

/// As the reader does, takes `1.0` or `true` for text as it is spelled, and an empty field for an absent one.
fn as_yaml_is_typed(schema: &mut Schema) {
    let is_text = |kind: &Value| kind == "string" || *kind == json!(["string", "null"]);
    if schema.get("type").is_some_and(is_text) && schema.get("enum").is_none() {
        schema.insert("type".into(), json!(["string", "number", "boolean"]));
    }
    schema.remove("format");
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, field) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        if let Some(inner) = field.as_object_mut().filter(|_| !required.contains(&name.as_str().into())) {
            inner.remove("default");
            let description = inner.remove("description");
            *field = json!({ "anyOf": [field, { "type": "null" }] });
            description.into_iter().for_each(|description| field["description"] = description);
        }
    }
}
