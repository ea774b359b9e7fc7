//! Ollama's own chat API. It is spoken directly, since only there can the context size be set.

use super::remote::LONGEST_REPLY;
use super::{Call, Ending, Endpoint, Failure, Message, Reply, Request, failure};
use crate::http;
use serde_json::{Value, json};

fn body(endpoint: &Endpoint, request: &Request, schema: Option<&Value>) -> Value {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in &request.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Reply { text, calls, .. } => {
                let call = |call: &Call| json!({"function": {"name": call.name, "arguments": call.arguments.as_object().cloned().unwrap_or_default()}});
                messages.push(json!({"role": "assistant", "content": text, "tool_calls": calls.iter().map(call).collect::<Vec<_>>()}));
            }
            Message::Results(results) => messages.extend(
                results.iter().map(|(call, text)| json!({"role": "tool", "tool_name": call.name, "content": text})),
            ),
        }
    }
    // Left to its default, Ollama drops the start of a long prompt without a word.
    let options = json!({"num_ctx": endpoint.window, "num_predict": endpoint.model.provider.max_output_tokens.unwrap_or(endpoint.window as u32 / 4)});
    let mut body = json!({"model": endpoint.model.name, "stream": true, "options": options, "messages": messages});
    match schema {
        Some(schema) => body["format"] = schema.clone(),
        None => body["tools"] = request.tools.iter().map(|tool| tool.definition()).collect(),
    }
    body
}

pub(super) async fn reply(endpoint: &Endpoint, request: &Request, schema: Option<&Value>) -> Result<Reply, Failure> {
    let mut post =
        endpoint.http.post(format!("{}/api/chat", endpoint.model.base_url)).json(&body(endpoint, request, schema));
    if !endpoint.key.is_empty() {
        post = post.bearer_auth(&endpoint.key);
    }
    let mut response =
        failure::alive(endpoint.stall, post.send()).await?.map_err(|error| failure::of_request(&error))?;
    if !response.status().is_success() {
        let (code, wait) = (response.status().as_u16(), http::retry_after(response.headers()));
        return Err(Failure::Status {
            code,
            wait,
            body: failure::alive(endpoint.stall, response.text()).await?.unwrap_or_default(),
        });
    }
    let (mut reply, mut unread, mut total) = (Reply::default(), Vec::new(), 0);
    while let Some(piece) = failure::alive(endpoint.stall, response.chunk())
        .await?
        .map_err(|error| failure::of_request(&error))?
        .filter(|_| total < LONGEST_REPLY)
    {
        total += piece.len();
        unread.extend(piece);
        let mut frames = serde_json::Deserializer::from_slice(&unread).into_iter::<Value>();
        while let Some(Ok(frame)) = frames.next() {
            if take(&mut reply, &frame, request.messages.len())? {
                return Ok(reply);
            }
        }
        let read = frames.byte_offset();
        unread.drain(..read);
    }
    Err(Failure::Broken("the stream ended before the reply did".to_owned()))
}

/// Adds a frame to the reply. Returns whether it was the last.
fn take(reply: &mut Reply, frame: &Value, turn: usize) -> Result<bool, Failure> {
    if let Some(error) = frame["error"].as_str() {
        return Err(Failure::Broken(error.to_owned()));
    }
    reply.text += frame["message"]["content"].as_str().unwrap_or("");
    for call in frame["message"]["tool_calls"].as_array().into_iter().flatten() {
        let name = call["function"]["name"].as_str().unwrap_or("").to_owned();
        reply.calls.push(Call {
            id: format!("call_{turn}_{}", reply.calls.len()),
            name,
            arguments: call["function"]["arguments"].clone(),
        });
    }
    reply.usage.input = frame["prompt_eval_count"].as_u64().unwrap_or(0);
    reply.usage.output = frame["eval_count"].as_u64().unwrap_or(0);
    if frame["done_reason"] == "length" {
        reply.ending = Ending::Cut;
    }
    Ok(frame["done"] == true)
}
