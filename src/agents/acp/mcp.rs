//! Serves a step's tools to an outside agent, over MCP.

use super::known::SERVER;
use super::session::Session;
use crate::agents::model::Call;
use crate::flow::Stop;
use serde_json::{Value, json};

impl Session<'_> {
    pub(super) fn serve_tools(&mut self, request: &Value) -> Result<Option<Value>, Stop> {
        let params = &request["params"];
        Ok(Some(match request["method"].as_str().unwrap_or("") {
            "initialize" => {
                json!({"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")}})
            }
            "ping" => json!({}),
            "tools/list" => {
                json!({"tools": self.dispatcher.tools().iter().map(|tool| json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema})).collect::<Vec<_>>()})
            }
            "tools/call" => {
                json!({"content": [{"type": "text", "text": self.call(params["name"].as_str().unwrap_or(""), &params["arguments"])?}]})
            }
            _ => return Ok(None),
        }))
    }

    fn call(&mut self, name: &str, arguments: &Value) -> Result<String, Stop> {
        if self.dispatcher.result().is_some() {
            return Ok("Not run: you have handed in your result. End your turn now.".to_owned());
        }
        self.log_words();
        self.count_call()?;
        self.dispatcher.record(
            String::new(),
            vec![Call { id: format!("call_{}", self.calls), name: name.to_owned(), arguments: arguments.clone() }],
            None,
        )?;
        self.dispatcher.answer_calls()?;
        let result = self.dispatcher.conversation.last_result().to_owned();
        // A turn cannot be interrupted, so the developer's words travel with a tool's result.
        let steering = if self.dispatcher.result().is_none() { self.dispatcher.hear()? } else { Vec::new() };
        Ok(std::iter::once(result).chain(steering).collect::<Vec<_>>().join("\n\n"))
    }
}
