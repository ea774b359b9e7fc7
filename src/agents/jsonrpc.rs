//! JSON-RPC in lines, as both ACP and MCP speak it.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read};

const LONGEST_LINE: u64 = 64 << 20;

pub fn lines(source: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut reader = BufReader::new(source);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0).then_some(line)
    })
}

/// Agents print other things among their messages, which are passed over.
pub fn messages(source: impl Read) -> impl Iterator<Item = Value> {
    lines(source).filter_map(|line| serde_json::from_slice(&line).ok()).filter(Value::is_object)
}

pub fn encode(mut message: Value) -> Vec<u8> {
    message["jsonrpc"] = json!("2.0");
    format!("{message}\n").into_bytes()
}

pub fn reply(request: &Value, result: Option<Value>) -> Value {
    match result {
        Some(result) => json!({"id": request["id"], "result": result}),
        None => json!({"id": request["id"], "error": {"code": -32601, "message": "Method not found"}}),
    }
}
