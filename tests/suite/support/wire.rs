//! Each provider's streamed reply, frame by frame, as its documentation gives it.
//!
//! A model with `thinker` in its name reasons before it answers, and signs that as its maker does.

use super::http::Request;
use super::model::Reply;
use super::strict;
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
pub const WRITTEN: u64 = 20;
pub const OUTPUT: u64 = 10;

pub const THOUGHT: &str = "Let me think.";
pub const SIGNED: &str = "c2lnbmVk";

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2))
        .into()
}

/// The model's name, wherever the API has it.
pub fn model_of(request: &Request) -> &str {
    request.body["model"].as_str().unwrap_or(&request.path)
}

impl Wire {
    pub fn of(path: &str) -> Option<Self> {
        let path = path.split('?').next()?;
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            (":streamRawPredict", Self::Anthropic),
            (":streamGenerateContent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ];

        endings
            .into_iter()
            .find(|(ending, _)| path.ends_with(ending))
            .map(|(_, wire)| wire)
    }

    pub fn error(self, status: u16, message: &str) -> Value {
        match self {
            Self::Anthropic => {
                json!({"type": "error", "error": {"type": "api_error", "message": message}})
            }
            Self::Gemini => {
                json!({"error": {"code": status, "message": message, "status": "FAILED"}})
            }
            Self::Ollama => json!({"error": message}),
            _ => {
                json!({"error": {"message": message, "type": "error", "param": null, "code": null}})
            }
        }
    }

    pub fn encode(self, frame: &Value) -> String {
        match (self, frame["type"].as_str()) {
            (Self::Ollama, _) => format!("{frame}\n"),
            (_, Some(event)) => format!("event: {event}\ndata: {frame}\n\n"),
            _ => format!("data: {frame}\n\n"),
        }
    }

    pub fn frames(self, reply: &Reply, serial: usize, request: &Request) -> Vec<String> {
        let (text, calls) = match reply {
            Reply::Calls(calls) | Reply::AtLimit(calls) => ("", &calls[..]),
            Reply::Text(text) => (text.as_str(), &[][..]),
            Reply::Saying(text, calls) => (text.as_str(), &calls[..]),
            _ => ("I cannot help with that.", &[][..]),
        };

        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            (format!("call_{serial}_{index}"), &**name, arguments)
        });
        let turn = Turn {
            reply,
            serial,
            request,
            text,
            calls: calls.collect(),
            thinks: model_of(request).contains("thinker"),
        };

        let frames = match self {
            Self::Chat => turn.chat(),
            Self::Responses => turn.responses(),
            Self::Anthropic => turn.anthropic(),
            Self::Gemini => turn.gemini(),
            Self::Ollama => turn.ollama(),
        };
        let mut encoded: Vec<String> = frames.iter().map(|frame| self.encode(frame)).collect();
        if self == Self::Chat {
            encoded.push("data: [DONE]\n\n".to_owned());
        }
        encoded
    }
}

struct Turn<'t> {
    reply: &'t Reply,
    serial: usize,
    request: &'t Request,
    text: &'t str,
    /// Each with its id, its tool and its arguments.
    calls: Vec<(String, &'t str, &'t Value)>,
    thinks: bool,
}

impl Turn<'_> {
    /// Picks the word with which a format says how the reply ends.
    fn ending(
        &self,
        whole: &'static str,
        at_limit: &'static str,
        refused: &'static str,
    ) -> &'static str {
        match self.reply {
            Reply::AtLimit(_) => at_limit,
            Reply::Refusal => refused,
            _ => whole,
        }
    }

    fn thinks_as(&self, maker: &str) -> bool {
        self.thinks && model_of(self.request).contains(maker)
    }

    fn chat_reasoning(&self) -> Vec<Value> {
        let mut deltas = Vec::new();

        if self.thinks_as("deepseek") {
            deltas.extend(
                halves(THOUGHT).map(|half| json!({"content": null, "reasoning_content": half})),
            );
        } else if self.thinks_as("gpt-oss") {
            deltas.extend(halves(THOUGHT).map(|half| json!({"reasoning": half})));
        } else if self.thinks_as("anthropic/") {
            let detail = |field: &str, piece: &str| {
                json!([
                    {
                        "type": "reasoning.text",
                        field: piece,
                        "format": "anthropic-claude-v1",
                        "index": 0,
                    },
                ])
            };
            deltas.extend(
                halves(THOUGHT).map(
                    |half| json!({"reasoning": half, "reasoning_details": detail("text", half)}),
                ),
            );
            let messages = self.request.body["messages"].as_array().unwrap();
            let signature = strict::signature(&self.request.body, messages, &[]);
            deltas.push(json!({"reasoning_details": detail("signature", &signature)}));
        }
        deltas
    }

    fn chat_calls(&self) -> Vec<Value> {
        let mut deltas = Vec::new();
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            if self.thinks_as("gemini") {
                let mut call = json!({
                    "id": id,
                    "type": "function",
                    "function": {"name": name, "arguments": arguments.to_string()},
                });
                if index == 0 {
                    call["extra_content"] = json!({"google": {"thought_signature": SIGNED}});
                }
                deltas.push(json!({"tool_calls": [call]}));
                continue;
            }

            deltas.push(json!({
                "tool_calls": [
                    {
                        "index": index,
                        "id": id,
                        "type": "function",
                        "function": {"name": name, "arguments": ""},
                    },
                ],
            }));
            let piece =
                |half| json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]});
            deltas.extend(halves(&arguments.to_string()).map(piece));
        }
        deltas
    }

    fn chat(&self) -> Vec<Value> {
        let mut deltas = self.chat_reasoning();
        deltas.push(
            json!({"role": "assistant", self.ending("content", "content", "refusal"): self.text}),
        );

        deltas.extend(self.chat_calls());

        let chunk = |delta: Value, finish: Option<&str>| {
            json!({
                "id": "c",
                "object": "chat.completion.chunk",
                "created": 1,
                "model": "m",
                "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            })
        };
        let whole = if self.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        };
        let finish = self.ending(whole, "length", "stop");
        let usage = json!({
            "prompt_tokens": INPUT,
            "completion_tokens": OUTPUT,
            "total_tokens": INPUT + OUTPUT,
            "prompt_tokens_details": {"cached_tokens": CACHED},
        });

        let end = [
            chunk(json!({}), Some(finish)),
            json!({"id": "c", "choices": [], "usage": usage}),
        ];
        deltas
            .into_iter()
            .map(|delta| chunk(delta, None))
            .chain(end)
            .collect()
    }

    /// Each item as it starts, its deltas, and the item as it ends.
    fn response_items(&self) -> Vec<(Value, Vec<Value>, Value)> {
        let serial = self.serial;
        let mut items = Vec::new();
        if self.thinks {
            let item = json!({
                "type": "reasoning",
                "id": format!("rs_{serial}"),
                "summary": [],
                "encrypted_content": SIGNED,
            });
            items.push((item.clone(), Vec::new(), item));
        }

        if !self.text.is_empty() {
            let id = format!("msg_{serial}");
            let kind = self.ending("output_text", "output_text", "refusal");
            let phase = if self.calls.is_empty() {
                "final_answer"
            } else {
                "commentary"
            };
            let item = |content: Value| {
                json!({
                    "type": "message",
                    "id": id,
                    "role": "assistant",
                    "status": "completed",
                    "phase": phase,
                    "content": content,
                })
            };
            let part = match kind {
                "refusal" => json!({"type": kind, "refusal": self.text}),
                _ => json!({"type": kind, "text": self.text, "annotations": []}),
            };
            let delta = json!({
                "type": format!("response.{kind}.delta"),
                "item_id": id,
                "content_index": 0,
                "delta": self.text,
            });
            items.push((item(json!([])), vec![delta], item(json!([part]))));
        }

        for (id, name, arguments) in &self.calls {
            let item = |arguments: &str| {
                let mut item = json!({
                    "type": "function_call",
                    "id": format!("fc_{id}"),
                    "call_id": id,
                    "name": name,
                    "arguments": arguments,
                    "status": "completed",
                });
                // A tool that a client has put in a namespace is called as `namespace/tool` here.
                if let Some((namespace, name)) = name.split_once('/') {
                    (item["namespace"], item["name"]) = (namespace.into(), name.into());
                }
                item
            };
            let delta = |half| {
                json!({
                    "type": "response.function_call_arguments.delta",
                    "item_id": format!("fc_{id}"),
                    "delta": half,
                })
            };
            items.push((
                item(""),
                halves(&arguments.to_string()).map(delta).into(),
                item(&arguments.to_string()),
            ));
        }
        items
    }

    fn responses(&self) -> Vec<Value> {
        let serial = self.serial;
        let response = |status: &str, output: &[Value]| {
            let usage = json!({
                "input_tokens": INPUT,
                "input_tokens_details": {"cached_tokens": CACHED, "cache_write_tokens": WRITTEN},
                "output_tokens": OUTPUT,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": INPUT + OUTPUT,
            });
            let details = (status == "incomplete").then(|| json!({"reason": "max_output_tokens"}));
            json!({
                "id": format!("resp_{serial}"),
                "object": "response",
                "created_at": 1,
                "model": "m",
                "status": status,
                "error": null,
                "output": output,
                "usage": usage,
                "incomplete_details": details,
            })
        };

        let mut frames =
            vec![json!({"type": "response.created", "response": response("in_progress", &[])})];
        let mut output = Vec::new();
        for (index, (start, deltas, end)) in self.response_items().into_iter().enumerate() {
            let added = json!({"type": "response.output_item.added", "item": start});
            let done = json!({"type": "response.output_item.done", "item": end});
            for mut frame in [vec![added], deltas, vec![done]].concat() {
                frame["output_index"] = index.into();
                frames.push(frame);
            }
            output.push(end);
        }

        let status = self.ending("completed", "incomplete", "completed");
        frames.push(
            json!({"type": format!("response.{status}"), "response": response(status, &output)}),
        );
        frames
    }

    fn anthropic_blocks(&self) -> Vec<Value> {
        let said = (!self.text.is_empty()).then(|| json!({"type": "text", "text": self.text}));
        let calls = self.calls.iter().map(|(id, name, arguments)| {
            json!({
                "type": "tool_use",
                "id": id,
                "name": name,
                "input": arguments,
            })
        });

        let mut blocks: Vec<Value> = Vec::new();
        for block in said.into_iter().chain(calls) {
            if self.thinks {
                let signature = strict::signature(
                    &self.request.body,
                    self.request.body["messages"].as_array().unwrap(),
                    &blocks,
                );
                blocks
                    .push(json!({"type": "thinking", "thinking": THOUGHT, "signature": signature}));
            }
            blocks.push(block);
        }
        blocks
    }

    fn anthropic(&self) -> Vec<Value> {
        let usage = json!({
            "input_tokens": INPUT - CACHED - WRITTEN,
            "cache_read_input_tokens": CACHED,
            "cache_creation_input_tokens": WRITTEN,
            "output_tokens": 1,
        });
        let message = json!({
            "id": format!("msg_{}", self.serial),
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [],
            "stop_reason": null,
            "usage": usage,
        });
        let mut frames = vec![json!({"type": "message_start", "message": message})];

        for (index, mut block) in self.anthropic_blocks().into_iter().enumerate() {
            let mut deltas = Vec::new();
            for field in ["text", "thinking", "signature"] {
                if block[field].is_string() {
                    deltas.push(json!({"type": format!("{field}_delta"), field: block[field]}));
                    block[field] = "".into();
                }
            }

            if let Some(input) = block.get_mut("input") {
                let input = std::mem::replace(input, json!({})).to_string();
                // At the limit the arguments stop short.
                let is_at_limit = matches!(self.reply, Reply::AtLimit(_));
                let sent = if is_at_limit { 1 } else { 2 };
                for half in &halves(&input)[..sent] {
                    deltas.push(json!({"type": "input_json_delta", "partial_json": half}));
                }
            }

            frames.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            frames.extend(deltas.into_iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            frames.push(json!({"type": "content_block_stop", "index": index}));
        }

        let whole = if self.calls.is_empty() {
            "end_turn"
        } else {
            "tool_use"
        };
        let reason = self.ending(whole, "max_tokens", "refusal");
        frames.push(json!({
            "type": "message_delta",
            "delta": {"stop_reason": reason, "stop_sequence": null},
            "usage": {"output_tokens": OUTPUT},
        }));
        frames.push(json!({"type": "message_stop"}));
        frames
    }

    fn gemini(&self) -> Vec<Value> {
        let mut parts: Vec<Value> = self
            .calls
            .iter()
            .map(|(_, name, arguments)| json!({"functionCall": {"name": name, "args": arguments}}))
            .collect();
        if let Some(first) = parts.first_mut() {
            first["thoughtSignature"] = SIGNED.into();
        }
        if !self.text.is_empty() {
            parts.push(json!({"text": self.text}));
        }

        let usage = json!({
            "promptTokenCount": INPUT,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT - 4,
            "thoughtsTokenCount": 4,
            "totalTokenCount": INPUT + OUTPUT,
        });
        let reason = self.ending("STOP", "MAX_TOKENS", "SAFETY");
        vec![
            json!({"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}]}),
            json!({
                "candidates": [
                    {
                        "index": 0,
                        "content": {"role": "model", "parts": [{"text": ""}]},
                        "finishReason": reason,
                    },
                ],
                "usageMetadata": usage,
            }),
        ]
    }

    fn ollama(&self) -> Vec<Value> {
        let calls: Vec<Value> = self
            .calls
            .iter()
            .map(|(_, name, arguments)| json!({"function": {"name": name, "arguments": arguments}}))
            .collect();
        let mut message = json!({"role": "assistant", "content": self.text, "tool_calls": calls});
        if self.thinks {
            message["thinking"] = THOUGHT.into();
        }

        let reason = self.ending("stop", "length", "stop");
        vec![
            json!({"model": "m", "message": message, "done": false}),
            json!({
                "model": "m",
                "message": {"role": "assistant", "content": ""},
                "done": true,
                "done_reason": reason,
                "prompt_eval_count": INPUT,
                "eval_count": OUTPUT,
            }),
        ]
    }
}
