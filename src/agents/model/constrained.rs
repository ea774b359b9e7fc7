//! For servers that drop or reject tools: the tools go in the prompt, and each reply is held to a schema.

use super::{Endpoint, Message, Reply, Request};
use crate::agents::model::Tool;
use crate::config::Api;
use crate::config::services::Vendor;
use reqwest::Method;
use serde_json::{Value, json};
use std::time::Duration;

/// Memory grows with the window, so Ollama gets no more than this unless the settings ask.
const OLLAMA_WINDOW: usize = 32_768;

#[derive(Default)]
pub struct Abilities {
    pub tools: Option<bool>,
    pub window: Option<usize>,
}

/// Asks a local server what it can do. One that does not say is taken at its API's word.
pub async fn probe(endpoint: &Endpoint) -> Abilities {
    let (model, address) = (&endpoint.model, &endpoint.address);
    let request = match model.api {
        Api::Ollama => endpoint
            .request(Method::POST, address.join("api/show"))
            .json(&json!({"model": model.name})),
        Api::Openai if model.is_from(Vendor::LlamaCpp) => {
            endpoint.request(Method::GET, address.join("../props"))
        }
        _ => return Abilities::default(),
    };
    let said: Value = async {
        request
            .timeout(Duration::from_secs(5))
            .send()
            .await?
            .json()
            .await
    }
    .await
    .unwrap_or_default();
    let trained = said["model_info"]
        .as_object()
        .into_iter()
        .flatten()
        .find(|(name, _)| name.ends_with(".context_length"))
        .and_then(|(_, length)| length.as_u64());
    Abilities {
        tools: said["capabilities"]
            .as_array()
            .map(|all| all.contains(&json!("tools")))
            .or(said["chat_template_caps"]["supports_tools"].as_bool()),
        window: trained.map(|length| OLLAMA_WINDOW.min(length as usize)).or(
            said["default_generation_settings"]["n_ctx"]
                .as_u64()
                .map(|length| length as usize),
        ),
    }
}

/// The request with the schema of one call in place of its tools.
pub fn rewrite(request: &Request) -> Request {
    let listed: Vec<String> = request
        .tools
        .iter()
        .map(|tool| {
            format!(
                "- {}: {} Arguments: {}",
                tool.name, tool.description, tool.schema
            )
        })
        .collect();
    let system = format!(
        "{}\nEach of your replies is one JSON object, {{\"tool\": name, \"arguments\": {{…}}}}, and nothing else. The tools are:\n{}",
        request.system,
        listed.join("\n")
    );
    let message = |message: &Message| match message {
        Message::Reply(_) => Message::Reply(Reply {
            text: message.in_words(),
            ..Reply::default()
        }),
        _ => Message::User(message.in_words()),
    };
    let call = |tool: &Tool| json!({"type": "object", "properties": {"tool": {"const": tool.name}, "arguments": tool.schema}, "required": ["tool", "arguments"], "additionalProperties": false});
    let schema = json!({"anyOf": request.tools.iter().map(call).collect::<Vec<_>>()});
    let messages = request.messages.iter().map(message).collect();
    Request {
        system,
        tools: Vec::new(),
        messages,
        schema: Some(schema),
        cache_key: request.cache_key.clone(),
    }
}
