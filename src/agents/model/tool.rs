//! A tool, as a model is told of it.

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl Tool {
    /// Each argument is a name, a type and a description. A name that ends in `?` is optional.
    pub fn new(name: &str, description: &str, arguments: &[(&str, &str, &str)]) -> Self {
        let property = |(name, kind, about): &(&str, &str, &str)| {
            let mut schema = if *kind == "array" {
                json!({"type": kind, "items": {"type": "string"}})
            } else {
                json!({"type": kind})
            };
            if !about.is_empty() {
                schema["description"] = json!(about);
            }
            (name.trim_end_matches('?').to_owned(), schema)
        };
        let required: Vec<&str> = arguments
            .iter()
            .map(|(name, ..)| *name)
            .filter(|name| !name.ends_with('?'))
            .collect();
        let properties: serde_json::Map<String, Value> = arguments.iter().map(property).collect();
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            schema: json!({"type": "object", "properties": properties, "required": required}),
        }
    }

    /// In the form that OpenAI and Ollama take.
    pub fn definition(&self) -> Value {
        json!({"type": "function", "function": {"name": self.name, "description": self.description, "parameters": self.schema}})
    }
}
