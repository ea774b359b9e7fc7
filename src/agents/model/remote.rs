//! Anthropic, OpenAI (chat and responses), Gemini and their look-alikes, through `genai`.

use super::failure::{alive, of_request};
use super::{Call, Ending, Endpoint, Failure, Message, Reply, Request};
use crate::config::Api;
use crate::flow::{Role, Usage};
use crate::http;
use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, MessageContent, StopReason,
    StreamEnd, Tool, ToolCall, ToolResponse,
};
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// A server that never stops talking is cut off here.
pub(super) const LONGEST_REPLY: usize = 64 << 20;

fn target(endpoint: &Endpoint) -> ServiceTarget {
    let kind = match endpoint.model.api {
        Api::Anthropic => AdapterKind::Anthropic,
        Api::Gemini => AdapterKind::Gemini,
        Api::OpenaiResponses => AdapterKind::OpenAIResp,
        _ => AdapterKind::OpenAI,
    };
    ServiceTarget {
        endpoint: genai::resolver::Endpoint::from_owned(format!("{}/", endpoint.model.base_url)),
        auth: AuthData::from_single(if endpoint.key.is_empty() { "none" } else { &endpoint.key }),
        model: ModelIden::new(kind, endpoint.model.name.clone()),
    }
}

pub(super) async fn models(endpoint: &Endpoint) -> anyhow::Result<Vec<String>> {
    let base = &endpoint.model.base_url;
    let request = match endpoint.model.api {
        Api::Anthropic => endpoint
            .http
            .get(format!("{base}/models?limit=100"))
            .header("x-api-key", &endpoint.key)
            .header("anthropic-version", "2023-06-01"),
        Api::Gemini => endpoint.http.get(format!("{base}/models?pageSize=200")).header("x-goog-api-key", &endpoint.key),
        Api::Ollama => endpoint.http.get(format!("{base}/api/tags")).bearer_auth(&endpoint.key),
        _ => endpoint.http.get(format!("{base}/models")).bearer_auth(&endpoint.key),
    };
    let listed: Value = request.send().await?.error_for_status()?.json().await?;
    let models = listed["data"].as_array().or(listed["models"].as_array()).into_iter().flatten();
    Ok(models
        .filter_map(|model| model["id"].as_str().or(model["name"].as_str()))
        .map(|name| name.trim_start_matches("models/").to_owned())
        .collect())
}

fn message(message: &Message, model: &str) -> ChatMessage {
    match message {
        Message::User(text) => ChatMessage::user(text.as_str()),
        Message::Results(results) => {
            let response = |(call, text): &(Call, String)| ToolResponse::new(&call.id, text).with_fn_name(&call.name);
            ChatMessage::tool(MessageContent::from_tool_responses(results.iter().map(response).collect()))
        }
        Message::Reply { text, calls, native } => {
            // Signed reasoning goes back to the model that made it, and to no other.
            let native = native.as_ref().filter(|native| native["model"] == model).cloned().unwrap_or_default();
            let mut parts: Vec<ContentPart> = serde_json::from_value(native["parts"].clone()).unwrap_or_default();
            parts.extend((!text.trim().is_empty()).then(|| ContentPart::Text(text.clone())));
            parts.extend(calls.iter().enumerate().map(|(index, call)| {
                let thought_signatures =
                    serde_json::from_value(native["signatures"][index].clone()).unwrap_or_default();
                let fn_arguments = if call.arguments.is_object() { call.arguments.clone() } else { json!({}) };
                ContentPart::ToolCall(ToolCall {
                    call_id: call.id.clone(),
                    fn_name: call.name.clone(),
                    fn_arguments,
                    thought_signatures,
                })
            }));
            ChatMessage::assistant(MessageContent::from_parts(parts))
        }
    }
}

fn chat_request(endpoint: &Endpoint, request: &Request) -> ChatRequest {
    let mut messages = vec![ChatMessage::system(request.system.as_str())];
    messages.extend(request.messages.iter().map(|each| message(each, &endpoint.model.id())));
    // Anthropic caches only up to marks: one after the role's fixed part, and one that moves with the conversation.
    if endpoint.model.api == Api::Anthropic {
        for index in [0, messages.len() - 1] {
            messages[index].options = Some(CacheControl::Ephemeral.into());
        }
    }
    let tools: Vec<Tool> = request
        .tools
        .iter()
        .map(|tool| Tool::new(tool.name.as_str()).with_description(&tool.description).with_schema(tool.schema.clone()))
        .collect();
    if tools.is_empty() { ChatRequest::new(messages) } else { ChatRequest::new(messages).with_tools(tools) }
}

/// What the frames say that `genai` does not pass on.
#[derive(Default)]
struct Overheard {
    bytes: usize,
    refusal: Option<String>,
    cut: bool,
    cost: Option<f64>,
}

impl Overheard {
    fn hear(&mut self, frame: &str) {
        self.bytes += frame.len();
        if !["refusal", "blockReason", "max_tokens", "content_filter", "\"cost\""]
            .iter()
            .any(|sign| frame.contains(sign))
        {
            return;
        }
        let frame: Value = serde_json::from_str(frame).unwrap_or_default();
        let text = |pointer: &str| frame.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
        let refusal = text("/choices/0/delta/refusal")
            .or(text("/promptFeedback/blockReason"))
            .or(text("/delta").filter(|_| frame["type"] == "response.refusal.delta"));
        if let Some(refusal) =
            refusal.or(text("/response/incomplete_details/reason").filter(|reason| *reason == "content_filter"))
        {
            self.refusal.get_or_insert_default().push_str(refusal);
        }
        self.cut |= text("/delta/stop_reason") == Some("max_tokens");
        self.cost = frame.pointer("/usage/cost").and_then(Value::as_f64).or(self.cost);
    }
}

pub(super) async fn reply(
    endpoint: &Endpoint,
    role: &Role,
    request: &Request,
    schema: Option<&Value>,
) -> Result<Reply, Failure> {
    let overheard = Arc::new(Mutex::new(Overheard::default()));
    let listener = Arc::clone(&overheard);
    let mut options = ChatOptions::default()
        .with_capture_usage(true)
        .with_capture_content(true)
        .with_capture_tool_calls(true)
        .with_raw_frame_fn(move |_, frame| {
            if let Ok(mut overheard) = listener.lock() {
                overheard.hear(frame.data);
            }
        });
    let model = &endpoint.model;
    // A local server has no limit of its own, and a weak model may never stop.
    if let Some(tokens) =
        model.provider.max_output_tokens.or((!model.hosted).then_some((endpoint.window / 4).min(16_384) as u32))
    {
        options = options.with_max_tokens(tokens);
    }
    if model.hosted && matches!(model.api, Api::Openai | Api::OpenaiResponses) {
        options = options.with_prompt_cache_key(role.id());
    }
    if model.hosted && matches!(model.api, Api::Anthropic | Api::OpenaiResponses) {
        options = options.with_capture_reasoning_content(true);
    }
    if let Some(schema) = schema {
        options = options.with_extra_body(match model.api {
            Api::OpenaiResponses => {
                json!({"text": {"format": {"type": "json_schema", "name": "call", "schema": schema}}})
            }
            _ => json!({"response_format": {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}}),
        });
    }
    let heard = || overheard.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let streamed = async {
        let client = genai::Client::builder().with_reqwest(endpoint.http.clone()).build().map_err(failure)?;
        let mut stream = alive(
            endpoint.stall,
            client.exec_chat_stream(target(endpoint), chat_request(endpoint, request), Some(&options)),
        )
        .await?
        .map_err(failure)?
        .stream;
        loop {
            let before = heard().bytes;
            match alive(endpoint.stall, stream.next()).await {
                // Some frames give no event, such as the pieces of a long call.
                Err(_) if heard().bytes > before => {}
                Ok(Some(Ok(ChatStreamEvent::End(end))))
                    if end.captured_stop_reason.is_some() || model.api == Api::Openai =>
                {
                    return Ok(end);
                }
                Ok(Some(Ok(ChatStreamEvent::End(_))) | None) => {
                    return Err(Failure::Broken("the stream ended before the reply did".to_owned()));
                }
                Ok(Some(Err(error))) => return Err(failure(error)),
                Err(stalled) => return Err(stalled),
                Ok(Some(Ok(_))) => {}
            }
            if heard().bytes > LONGEST_REPLY {
                return Err(Failure::Fatal(
                    "The reply does not end. Set `max_output_tokens` for the provider.".to_owned(),
                ));
            }
        }
    };
    let streamed = streamed.await;
    let heard = heard();
    let mut reply = if heard.refusal.is_some() || heard.cut {
        streamed.map(|end| finish(end, &model.id())).unwrap_or_default()
    } else {
        finish(streamed?, &model.id())
    };
    reply.usage.cost = heard.cost;
    if let Some(refusal) = &heard.refusal {
        (reply.ending, reply.text) = (Ending::Refused, refusal.clone());
    } else if heard.cut {
        reply.ending = Ending::Cut;
    }
    Ok(reply)
}

fn finish(end: StreamEnd, model: &str) -> Reply {
    let tokens = |count: Option<i32>| count.unwrap_or(0).max(0) as u64;
    let usage = end.captured_usage.unwrap_or_default();
    let cached = usage.prompt_tokens_details.and_then(|details| details.cached_tokens);
    let mut reply = Reply {
        usage: Usage {
            input: tokens(usage.prompt_tokens),
            cached: tokens(cached),
            output: tokens(usage.completion_tokens),
            ..Usage::default()
        },
        ending: match end.captured_stop_reason {
            Some(StopReason::MaxTokens(_)) => Ending::Cut,
            Some(StopReason::ContentFilter(_)) => Ending::Refused,
            _ => Ending::Whole,
        },
        ..Reply::default()
    };
    let (mut parts, mut signatures) = (Vec::new(), Vec::new());
    for part in end.captured_content.map(MessageContent::into_parts).unwrap_or_default() {
        match part {
            ContentPart::Text(text) => reply.text += &text,
            ContentPart::ToolCall(call) => {
                signatures.push(call.thought_signatures);
                reply.calls.push(Call { id: call.call_id, name: call.fn_name, arguments: call.fn_arguments });
            }
            other => parts.push(other),
        }
    }
    reply.native = (!parts.is_empty() || signatures.iter().any(Option::is_some))
        .then(|| json!({"model": model, "parts": parts, "signatures": signatures}));
    reply
}

fn failure(error: genai::Error) -> Failure {
    use genai::{Error, webc};
    let status = |status: reqwest::StatusCode, body: String, headers: &reqwest::header::HeaderMap| Failure::Status {
        code: status.as_u16(),
        body,
        wait: http::retry_after(headers),
    };
    match error {
        Error::HttpError { status: code, body, headers, .. }
        | Error::WebModelCall {
            webc_error: webc::Error::ResponseFailedStatus { status: code, body, headers }, ..
        } => status(code, body, &headers),
        Error::WebModelCall { webc_error: webc::Error::Reqwest(error), .. } => of_request(&error),
        Error::WebStream { error, cause, .. } => match error.downcast::<Error>() {
            Ok(inner) => failure(*inner),
            Err(other) => other.downcast_ref::<reqwest::Error>().map_or(Failure::Broken(cause), of_request),
        },
        Error::ChatResponse { body, .. } => Failure::Broken(body.to_string()),
        other => Failure::Broken(other.to_string()),
    }
}
