//! Each provider's streamed reply, frame by frame, as its documentation gives it.

use super::model::Reply;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

/// Every reply reports these.
pub const INPUT: u64 = 100;
pub const CACHED: u64 = 40;
pub const OUTPUT: u64 = 10;

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

impl Wire {
    pub fn of(path: &str) -> Option<Self> {
        let path = path.split('?').next()?;
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            (":streamGenerateContent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, wire)| wire)
    }

    pub fn error(self, status: u16, message: &str) -> Value {
        match self {
            Self::Anthropic => json!({"type": "error", "error": {"type": "api_error", "message": message}}),
            Self::Gemini => json!({"error": {"code": status, "message": message, "status": "FAILED"}}),
            Self::Ollama => json!({"error": message}),
            _ => json!({"error": {"message": message, "type": "error", "param": null, "code": null}}),
        }
    }

    pub fn frames(self, reply: &Reply, serial: usize) -> Vec<String> {
        let (text, calls) = match reply {
            Reply::Calls(calls) | Reply::AtLimit(calls) => ("", &calls[..]),
            Reply::Text(text) => (text.as_str(), &[][..]),
            Reply::Saying(text, calls) => (text.as_str(), &calls[..]),
            _ => ("I cannot help with that.", &[][..]),
        };
        let ending = |whole: &'static str, limit, refused| match reply {
            Reply::AtLimit(_) => limit,
            Reply::Refusal => refused,
            _ => whole,
        };
        let calls = calls
            .iter()
            .enumerate()
            .map(|(index, (name, arguments))| (index, format!("call_{serial}_{index}"), name, arguments));
        let mut frames = Vec::new();
        match self {
            Self::Chat => {
                let chunk = |delta: Value, finish: Value| json!({"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
                frames.push(chunk(
                    json!({"role": "assistant", ending("content", "content", "refusal"): text}),
                    Value::Null,
                ));
                for (index, id, name, arguments) in calls.clone() {
                    frames.push(chunk(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}]}), Value::Null));
                    frames.extend(halves(&arguments.to_string()).map(|half| {
                        chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}), Value::Null)
                    }));
                }
                frames.push(chunk(
                    json!({}),
                    json!(ending(if calls.count() > 0 { "tool_calls" } else { "stop" }, "length", "stop")),
                ));
                frames.push(json!({"id": "c", "choices": [], "usage": {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT, "prompt_tokens_details": {"cached_tokens": CACHED}}}));
            }
            Self::Responses => {
                let response = |status: &str, output: &[Value]| {
                    let usage = json!({"input_tokens": INPUT, "input_tokens_details": {"cached_tokens": CACHED}, "output_tokens": OUTPUT, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": INPUT + OUTPUT});
                    let details = (status == "incomplete").then(|| json!({"reason": "max_output_tokens"}));
                    json!({"id": format!("resp_{serial}"), "object": "response", "created_at": 1, "model": "m", "status": status, "output": output, "usage": usage, "incomplete_details": details})
                };
                frames.push(json!({"type": "response.created", "response": response("in_progress", &[])}));
                let mut output = Vec::new();
                if !text.is_empty() {
                    let kind = ending("output_text", "output_text", "refusal");
                    let item = |content: Value| json!({"type": "message", "id": format!("msg_{serial}"), "role": "assistant", "status": "completed", "content": content});
                    frames.push(
                        json!({"type": "response.output_item.added", "output_index": 0, "item": item(json!([]))}),
                    );
                    frames.push(json!({"type": format!("response.{kind}.delta"), "item_id": format!("msg_{serial}"), "output_index": 0, "content_index": 0, "delta": text}));
                    output.push(item(
                        json!([{"type": kind, ending("text", "text", "refusal"): text, "annotations": []}]),
                    ));
                    frames.push(json!({"type": "response.output_item.done", "output_index": 0, "item": output[0]}));
                }
                for (_, id, name, arguments) in calls {
                    // A tool that a client has put in a namespace is called as `namespace/tool` here.
                    let (namespace, name) =
                        name.split_once('/').map_or((None, name.as_str()), |(namespace, name)| (Some(namespace), name));
                    let item = |arguments: &str| json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "namespace": namespace, "arguments": arguments, "status": "completed"});
                    let index = output.len();
                    frames.push(json!({"type": "response.output_item.added", "output_index": index, "item": item("")}));
                    frames.extend(halves(&arguments.to_string()).map(|half| json!({"type": "response.function_call_arguments.delta", "item_id": format!("fc_{id}"), "output_index": index, "delta": half})));
                    output.push(item(&arguments.to_string()));
                    frames.push(
                        json!({"type": "response.output_item.done", "output_index": index, "item": output[index]}),
                    );
                }
                let status = ending("completed", "incomplete", "completed");
                frames.push(json!({"type": format!("response.{status}"), "response": response(status, &output)}));
            }
            Self::Anthropic => {
                let usage = json!({"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "cache_creation_input_tokens": 0, "output_tokens": 1});
                frames.push(json!({"type": "message_start", "message": {"id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": "m", "content": [], "stop_reason": null, "usage": usage}}));
                let mut blocks =
                    Vec::from_iter((!text.is_empty()).then(|| {
                        (json!({"type": "text", "text": ""}), vec![json!({"type": "text_delta", "text": text})])
                    }));
                for (_, id, name, arguments) in calls.clone() {
                    let arguments = arguments.to_string();
                    // At the limit the arguments stop short.
                    let pieces =
                        halves(&arguments).into_iter().take(if matches!(reply, Reply::AtLimit(_)) { 1 } else { 2 });
                    blocks.push((
                        json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                        pieces.map(|half| json!({"type": "input_json_delta", "partial_json": half})).collect(),
                    ));
                }
                for (index, (block, deltas)) in blocks.into_iter().enumerate() {
                    frames.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
                    frames.extend(
                        deltas
                            .into_iter()
                            .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
                    );
                    frames.push(json!({"type": "content_block_stop", "index": index}));
                }
                let reason = ending(if calls.count() > 0 { "tool_use" } else { "end_turn" }, "max_tokens", "refusal");
                frames.push(json!({"type": "message_delta", "delta": {"stop_reason": reason, "stop_sequence": null}, "usage": {"output_tokens": OUTPUT}}));
                frames.push(json!({"type": "message_stop"}));
            }
            Self::Gemini => {
                let mut parts: Vec<Value> = calls
                    .map(|(_, _, name, arguments)| json!({"functionCall": {"name": name, "args": arguments}}))
                    .collect();
                parts.first_mut().into_iter().for_each(|first| first["thoughtSignature"] = json!("c2lnbmVk"));
                parts.extend((!text.is_empty()).then(|| json!({"text": text})));
                frames.push(json!({"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}]}));
                let usage = json!({"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": OUTPUT, "totalTokenCount": INPUT + OUTPUT});
                frames.push(json!({"candidates": [{"index": 0, "content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": ending("STOP", "MAX_TOKENS", "SAFETY")}], "usageMetadata": usage}));
            }
            Self::Ollama => {
                let calls: Vec<Value> = calls
                    .map(|(_, _, name, arguments)| json!({"function": {"name": name, "arguments": arguments}}))
                    .collect();
                frames.push(json!({"model": "m", "message": {"role": "assistant", "content": text, "tool_calls": calls}, "done": false}));
                frames.push(json!({"model": "m", "message": {"role": "assistant", "content": ""}, "done": true, "done_reason": ending("stop", "length", "stop"), "prompt_eval_count": INPUT, "eval_count": OUTPUT}));
            }
        }
        let encode = |frame: &Value| match (self, frame["type"].as_str()) {
            (Self::Ollama, _) => format!("{frame}\n"),
            (_, Some(event)) => format!("event: {event}\ndata: {frame}\n\n"),
            _ => format!("data: {frame}\n\n"),
        };
        frames.iter().map(encode).chain((self == Self::Chat).then(|| "data: [DONE]\n\n".to_owned())).collect()
    }
}
