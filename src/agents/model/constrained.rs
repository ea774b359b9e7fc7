//! For servers that drop or reject tools: the tools go in the prompt, and each reply is held to a schema.

use super::{Endpoint, Message, Request};
use crate::config::Api;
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
    let base = &endpoint.model.base_url;
    let request = match endpoint.model.api {
        Api::Ollama => endpoint.http.post(format!("{base}/api/show")).json(&json!({"model": endpoint.model.name})),
        Api::Openai if endpoint.model.provider_name == "llamacpp" => {
            endpoint.http.get(format!("{}/props", base.trim_end_matches("/v1")))
        }
        _ => return Abilities::default(),
    };
    let request = if endpoint.key.is_empty() { request } else { request.bearer_auth(&endpoint.key) };
    let said: Value =
        async { request.timeout(Duration::from_secs(5)).send().await?.json().await }.await.unwrap_or_default();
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
        window: trained
            .map(|length| OLLAMA_WINDOW.min(length as usize))
            .or(said["default_generation_settings"]["n_ctx"].as_u64().map(|length| length as usize)),
    }
}

/// The request without tools, and the schema of one call.
pub fn rewrite(request: &Request) -> (Request, Value) {
    let listed: Vec<String> = request
        .tools
        .iter()
        .map(|tool| format!("- {}: {} Arguments: {}", tool.name, tool.description, tool.schema))
        .collect();
    let system = format!(
        "{}\nEach of your replies is one JSON object, {{\"tool\": name, \"arguments\": {{…}}}}, and nothing else. The tools are:\n{}",
        request.system,
        listed.join("\n")
    );
    let message = |message: &Message| match message {
        Message::Reply { .. } => Message::Reply { text: message.in_words(), calls: Vec::new(), native: None },
        _ => Message::User(message.in_words()),
    };
    let call = |tool: &super::Tool| json!({"type": "object", "properties": {"tool": {"const": tool.name}, "arguments": tool.schema}, "required": ["tool", "arguments"], "additionalProperties": false});
    let schema = json!({"anyOf": request.tools.iter().map(call).collect::<Vec<_>>()});
    (Request { system, tools: Vec::new(), messages: request.messages.iter().map(message).collect() }, schema)
}
