//! Reads a tool's arguments as the model meant them, where its slip leaves no doubt.

use serde_json::Value;

/// Fits a value to a schema: JSON inside a string, a list for a text, a number in quotes, a word in another case.
pub fn coerce(value: Value, schema: &Value) -> Value {
    match (schema["type"].as_str(), value) {
        (Some("object" | "array" | "integer" | "boolean"), Value::String(text)) => {
            match serde_json::from_str::<Value>(&text) {
                Ok(parsed) if !parsed.is_string() => coerce(parsed, schema),
                _ if schema["type"] == "array" => Value::Array(if text.trim().is_empty() {
                    Vec::new()
                } else {
                    vec![Value::String(text)]
                }),
                _ => Value::String(text),
            }
        }
        (Some("object"), Value::Object(fields)) => {
            let fitted = fields
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| {
                    let value = coerce(value, &schema["properties"][&name]);
                    (name, value)
                });
            Value::Object(fitted.collect())
        }
        (Some("array"), Value::Array(items)) => items
            .into_iter()
            .map(|item| coerce(item, &schema["items"]))
            .collect(),
        (Some("string"), Value::Array(items)) if items.iter().all(Value::is_string) => {
            Value::String(
                items
                    .iter()
                    .filter_map(Value::as_str)
                    .map(|item| format!("- {item}"))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        }
        (Some("string"), Value::String(text)) => {
            meant_choice(&text, schema).unwrap_or(&text).into()
        }
        (_, value) => value,
    }
}

/// The choice that a text is, in whatever spelling.
fn meant_choice<'s>(text: &str, schema: &'s Value) -> Option<&'s str> {
    let mut choices = schema["enum"].as_array()?.iter().filter_map(Value::as_str);
    choices.find(|choice| crate::text::key(choice) == crate::text::key(text))
}

/// The JSON object in a reply that should have been a tool call.
pub fn object_in(text: &str) -> Option<Value> {
    let start = text.find('{')?;
    serde_json::Deserializer::from_str(&text[start..])
        .into_iter::<Value>()
        .next()?
        .ok()
}
