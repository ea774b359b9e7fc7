//! Each API's requests and replies.
//!
//! All five are spoken directly. Each wants its own reasoning back exactly as it sent it, in its
//! place among the calls, and a library's common message type loses that.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use super::failure::Failure;
use super::{Completion, Endpoint, ModelRequest};
use crate::config::Api;
use serde_json::Value;

pub async fn complete(endpoint: &Endpoint, request: &ModelRequest) -> Result<Completion, Failure> {
    match endpoint.model.api {
        Api::Anthropic => anthropic::complete(endpoint, request).await,
        Api::OpenaiResponses => responses::complete(endpoint, request).await,
        Api::Gemini => gemini::complete(endpoint, request).await,
        Api::Ollama => ollama::complete(endpoint, request).await,
        Api::Openai | Api::Acp | Api::Script => chat::complete(endpoint, request).await,
    }
}

// Look-alike servers leave fields out, or send null for them. These read such a field as empty.

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds a streamed piece to a field of an object.
fn append(object: &mut Value, field: &str, piece: &str) {
    let Some(object) = object.as_object_mut() else {
        return;
    };
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => {
            object.insert(field.to_owned(), piece.into());
        }
    }
}
