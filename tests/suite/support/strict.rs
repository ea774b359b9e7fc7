//! What each real server refuses: a body that its vendor's SDK types do not allow, and what its docs rule out besides.

use super::http::Request;
use super::schema::conforms;
use super::wire::{SIGNED, THOUGHT, Wire, model_of};
use super::world::REPOSITORY;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const UNSIGNED: &str = "skip_thought_signature_validator";

type Verdict = Result<(), String>;

fn require(holds: bool, objection: &str) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(objection.to_owned())
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn fits_sdk(name: &str, body: &Value) -> Verdict {
    let file = format!("{REPOSITORY}/tests/vendors/node_modules/.schemas/{name}.json");
    let load = || {
        serde_json::from_slice(&std::fs::read(file).expect("tests/install makes the schemas"))
            .unwrap()
    };
    conforms(name, load, body)
}

pub fn check(wire: Wire, request: &Request) -> Verdict {
    match wire {
        Wire::Anthropic => anthropic(request),
        Wire::Chat => chat(request),
        Wire::Responses => responses(request),
        Wire::Gemini => gemini(request),
        Wire::Ollama => fits_sdk("Ollama", &request.body),
    }
}

fn without_cache_marks(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_cache_marks).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| *name != "cache_control");
            kept.map(|(name, field)| (name, without_cache_marks(field)))
                .collect()
        }
        other => other.clone(),
    }
}

/// Claude binds its thinking to the system prompt, the tools, the earlier messages and the earlier blocks of its reply.
pub fn signature(body: &Value, messages: &[Value], blocks: &[Value]) -> String {
    let prefix = json!([body["system"], body["tools"], messages, blocks]);
    socratic::text::digest([without_cache_marks(&prefix).to_string()])
}

fn anthropic(request: &Request) -> Verdict {
    let body = &request.body;
    let messages = list(&request.body["messages"]);

    let is_vertex = request.path.ends_with("RawPredict");
    fits_sdk(if is_vertex { "Vertex" } else { "Anthropic" }, body)?;
    require(
        request.headers.contains_key("anthropic-version"),
        "anthropic-version: header is required",
    )?;
    require(
        request.text.matches("\"cache_control\":").count() <= 4,
        "A maximum of 4 blocks with cache_control",
    )?;
    require(
        messages.last().is_some_and(|last| last["role"] == "user"),
        "The conversation must end with a user message",
    )?;

    let mut seen = BTreeSet::new();
    for (index, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        require(!blocks.is_empty(), "messages must have non-empty content")?;

        for (position, block) in blocks.iter().enumerate() {
            let text = |field: &str| block[field].as_str().unwrap_or("");
            match text("type") {
                "text" => require(
                    !text("text").trim().is_empty(),
                    "text content blocks must contain non-whitespace text",
                )?,
                "thinking" => require(
                    text("signature") == signature(body, &messages[..index], &blocks[..position]),
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
                )?,
                "tool_use" => {
                    let is_plain = text("id")
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                    require(
                        is_plain && !text("id").is_empty() && seen.insert(text("id")),
                        "tool_use ids must be plain and unique",
                    )?;
                    require(
                        block["input"].is_object(),
                        "tool_use.input: Input should be a valid dictionary",
                    )?;

                    let results = messages
                        .get(index + 1)
                        .map_or(&[][..], |next| list(&next["content"]));
                    require(
                        results
                            .iter()
                            .any(|result| result["tool_use_id"] == block["id"]),
                        "tool_use without tool_result",
                    )?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn chat(request: &Request) -> Verdict {
    let model = model_of(request);
    let messages = list(&request.body["messages"]);
    let thinks_as = |maker: &str| model.contains("thinker") && model.contains(maker);

    // DeepSeek and Google publish no types. They take OpenAI's, with one field of their own.
    let mut plain = request.body.clone();
    let plain_messages = plain["messages"].as_array_mut().unwrap();
    for message in plain_messages.iter_mut().filter_map(Value::as_object_mut) {
        message.retain(|name, _| name != "reasoning_content" || !model.contains("deepseek"));
        let calls = message
            .get_mut("tool_calls")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for call in calls.filter(|_| model.contains("gemini")) {
            call.as_object_mut().unwrap().remove("extra_content");
        }
    }

    let sdk = ["Groq", "OpenRouter"]
        .into_iter()
        .find(|name| request.path.contains(&name.to_lowercase()));
    fits_sdk(sdk.unwrap_or("Chat"), &plain)?;
    require(
        !model.starts_with("gpt-5") || plain["max_tokens"].is_null(),
        "Unsupported parameter: 'max_tokens'",
    )?;

    for (index, message) in messages.iter().enumerate() {
        if message["role"] != "assistant" {
            continue;
        }

        let calls = list(&message["tool_calls"]);
        for (position, call) in calls.iter().enumerate() {
            let result = messages.get(index + 1 + position).unwrap_or(&Value::Null);
            let id = call["id"].as_str().unwrap_or("");
            require(
                !id.is_empty() && result["tool_call_id"] == id,
                "Each tool_call_id needs a tool message",
            )?;
            let arguments =
                serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap());
            require(
                arguments.is_ok_and(|arguments| arguments.is_object()),
                "arguments must be a JSON object",
            )?;
        }

        if thinks_as("deepseek") {
            require(
                message["reasoning_content"].is_string(),
                "The `reasoning_content` must be passed back to the API.",
            )?;
        }
        if let Some(first) = calls.first().filter(|_| thinks_as("gemini")) {
            let signature = &first["extra_content"]["google"]["thought_signature"];
            require(
                signature == SIGNED || signature == UNSIGNED,
                "Function call is missing a thought_signature",
            )?;
        }

        for detail in list(&message["reasoning_details"]) {
            let is_whole = detail["text"] == THOUGHT
                && detail["signature"] == signature(&request.body, &messages[..index], &[]);
            require(is_whole, "Invalid `signature` in `thinking` block")?;
        }
    }
    Ok(())
}

fn responses(request: &Request) -> Verdict {
    let body = &request.body;
    let input = list(&request.body["input"]);

    fits_sdk("Responses", body)?;
    require(
        body["reasoning"]["summary"].is_null(),
        "Your organization must be verified to generate reasoning summaries.",
    )?;

    for (index, item) in input.iter().enumerate() {
        if item["type"] == "reasoning" {
            require(
                item["encrypted_content"] == SIGNED,
                "Items are not persisted when `store` is set to false.",
            )?;
            let is_followed = input
                .get(index + 1)
                .is_some_and(|next| next["id"].is_string());
            require(
                is_followed,
                "Item of type 'reasoning' was provided without its required following item.",
            )?;
        }
        if item["type"] == "function_call" {
            let is_output = |later: &Value| {
                later["type"] == "function_call_output" && later["call_id"] == item["call_id"]
            };
            require(
                input[index..].iter().any(is_output),
                "No tool output found for function call.",
            )?;

            let mut reply = input[..index]
                .iter()
                .rev()
                .take_while(|earlier| earlier["id"].is_string());
            let has_reasoning =
                item["id"].is_null() || reply.any(|earlier| earlier["type"] == "reasoning");
            require(
                has_reasoning || !model_of(request).contains("thinker"),
                "Item was provided without its required 'reasoning' item.",
            )?;
        }
    }
    Ok(())
}

fn gemini(request: &Request) -> Verdict {
    let contents = list(&request.body["contents"]);

    fits_sdk("Gemini", &request.body)?;
    require(
        request.path.contains("alt=sse"),
        "Only server-sent events are served here",
    )?;

    for (index, content) in contents.iter().enumerate() {
        require(
            !list(&content["parts"]).is_empty(),
            "contents.parts must not be empty",
        )?;

        let calls: Vec<&Value> = list(&content["parts"])
            .iter()
            .filter(|part| part["functionCall"].is_object())
            .collect();
        let Some(first) = calls.first() else { continue };

        let signature = &first["thoughtSignature"];
        require(
            signature == SIGNED || signature == UNSIGNED,
            "Function call is missing a thought_signature",
        )?;

        let results = contents
            .get(index + 1)
            .map_or(&[][..], |next| list(&next["parts"]));
        require(
            results.len() == calls.len(),
            "The number of function response parts must equal that of the calls",
        )?;
    }
    Ok(())
}
