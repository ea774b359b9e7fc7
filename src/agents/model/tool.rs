//! A tool, as a model is told of it.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl Tool {
    /// In the form that OpenAI and Ollama take.
    pub fn definition(&self) -> Value {
        json!({
            "type": "function",
            "function": {"name": self.name, "description": self.description, "parameters": self.schema},
        })
    }
}

/// The arguments of one tool. The doc comments of their fields are sent to the model.
pub trait ToolArguments: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;

    fn tool() -> Tool {
        let mut schema = crate::flow::schema_of::<Self>();
        trim_schema(&mut schema);
        Tool {
            name: Self::NAME.to_owned(),
            description: Self::DESCRIPTION.to_owned(),
            schema,
        }
    }
}

/// Leaves out what a schema says that costs tokens and tells a model nothing.
pub fn trim_schema(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    keywords.retain(|name, value| {
        !matches!(name.as_str(), "default" | "format" | "minimum") && *value != ""
    });

    if let Some(items) = keywords.get_mut("items") {
        trim_schema(items);
    }
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        for property in properties.values_mut() {
            trim_schema(property);
        }
    }
}
