//! JSON-RPC in lines, as both ACP and MCP speak it.

use agent_client_protocol_schema::v1::Error;
use crossbeam_channel::Sender;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read};

const LONGEST_LINE: u64 = 64 << 20;

/// Its parameters or result are decoded by whoever knows the method.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum RpcMessage {
    Request(RpcRequest),
    Notification {
        method: String,
        #[serde(default)]
        params: Value,
    },
    Failure {
        id: u64,
        error: Error,
    },
    Success {
        id: u64,
        #[serde(default)]
        result: Value,
    },
}

#[derive(Deserialize)]
pub struct RpcRequest {
    id: Value,
    pub method: String,
    #[serde(default)]
    params: Value,
}

impl RpcRequest {
    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&self.params)
            .map_err(|error| Error::invalid_params().data(error.to_string()))
    }

    pub fn reply(&self, outcome: Result<impl Serialize, Error>) -> Vec<u8> {
        encode(match outcome {
            Ok(result) => json!({"id": self.id, "result": result}),
            Err(error) => json!({"id": self.id, "error": error}),
        })
    }

    pub fn refuse(&self) -> Vec<u8> {
        self.reply(Err::<(), _>(Error::method_not_found()))
    }
}

pub fn request(id: u64, method: &str, params: impl Serialize) -> Vec<u8> {
    encode(json!({"id": id, "method": method, "params": params}))
}

pub fn notification(method: &str) -> Vec<u8> {
    encode(json!({"method": method}))
}

fn encode(mut message: Value) -> Vec<u8> {
    message["jsonrpc"] = "2.0".into();
    format!("{message}\n").into_bytes()
}

pub fn lines(source: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut reader = BufReader::new(source);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match (&mut reader)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
        {
            Ok(0) | Err(_) => None,
            Ok(_) => Some(line),
        }
    })
}

/// Agents print other things among their messages, which are passed over.
pub fn messages(source: impl Read) -> impl Iterator<Item = RpcMessage> {
    lines(source).filter_map(|line| serde_json::from_slice(&line).ok())
}

/// Sends each item to a channel, for as long as somebody receives.
pub fn forward<T>(items: impl Iterator<Item = T>, channel: &Sender<T>) {
    for item in items {
        if channel.send(item).is_err() {
            return;
        }
    }
}
