//! A request to a model and its reply, whatever the wire format.

use crate::agents::tools::Tool;
use crate::flow::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone)]
pub enum Message {
    User(String),
    /// `native` holds what only its provider understands, such as signed reasoning.
    Reply {
        text: String,
        calls: Vec<Call>,
        native: Option<Value>,
    },
    Results(Vec<(Call, String)>),
}

impl Message {
    /// The message in words, for whoever cannot be sent tool calls.
    pub fn in_words(&self) -> String {
        match self {
            Self::User(text) => text.clone(),
            Self::Reply { text, calls, .. } if calls.is_empty() => text.clone(),
            Self::Reply { calls, .. } => calls
                .iter()
                .map(|call| serde_json::json!({"tool": call.name, "arguments": call.arguments}).to_string())
                .collect::<Vec<_>>()
                .join("\n"),
            Self::Results(results) => results
                .iter()
                .map(|(call, text)| format!("Result of {}:\n{text}", call.name))
                .collect::<Vec<_>>()
                .join("\n\n"),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::User(text) => text.len(),
            Self::Reply { text, calls, .. } => {
                text.len() + calls.iter().map(|call| call.arguments.to_string().len() + 60).sum::<usize>()
            }
            Self::Results(results) => results.iter().map(|(_, text)| text.len() + 60).sum(),
        }
    }
}

pub struct Request {
    pub system: String,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// At the limit of output tokens.
    Cut,
    Refused,
}

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub native: Option<Value>,
    pub ending: Ending,
    pub usage: Usage,
}
