//! Serves a step's tools to an outside agent, over MCP.

use super::known::SERVER;
use super::process::AgentProcess;
use crate::agents::jsonrpc::RpcRequest;
use crate::agents::model::{Call, Reply, Tool};
use crate::flow::Stop;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, EmptyObject, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, ServerCapabilities,
    ToolsCapability,
};

fn welcome(client: InitializeRequestParams) -> InitializeResult {
    let mut capabilities = ServerCapabilities::default();
    capabilities.tools = Some(ToolsCapability::default());
    InitializeResult::new(capabilities)
        .with_protocol_version(client.protocol_version)
        .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
}

fn describe(tool: Tool) -> rmcp::model::Tool {
    rmcp::model::Tool::new(
        tool.name,
        tool.description,
        tool.schema.as_object().cloned().unwrap_or_default(),
    )
}

impl AgentProcess<'_> {
    /// Answers a request of the agent's MCP client.
    pub(super) fn serve_tools(&mut self, request: &RpcRequest) -> Result<Vec<u8>, Stop> {
        Ok(match request.method.as_str() {
            "initialize" => request.reply(request.params().map(welcome)),
            "ping" => request.reply(Ok(EmptyObject {})),
            "tools/list" => {
                let tools = self.dispatcher.tools().into_iter().map(describe).collect();
                request.reply(Ok(ListToolsResult::with_all_items(tools)))
            }
            "tools/call" => match request.params() {
                Ok(call) => {
                    let output = ContentBlock::text(self.call(call)?);
                    request.reply(Ok(CallToolResult::success(vec![output])))
                }
                Err(error) => request.reply(Err::<(), _>(error)),
            },
            _ => request.refuse(),
        })
    }

    fn call(&mut self, call: CallToolRequestParams) -> Result<String, Stop> {
        if self.dispatcher.result().is_some() {
            return Ok("Not run: you have handed in your result. End your turn now.".to_owned());
        }
        self.log_reply();
        self.count_call()?;

        let call = Call::without_id(&call.name, call.arguments.unwrap_or_default().into());
        self.dispatcher.record(Reply {
            calls: vec![call],
            ..Reply::default()
        })?;
        self.dispatcher.answer_calls()?;
        let mut parts = vec![self.dispatcher.conversation.last_result().to_owned()];

        // A turn cannot be interrupted, so the developer's words travel with a tool's result.
        if self.dispatcher.result().is_none() {
            parts.extend(self.dispatcher.add_new_messages()?);
        }
        Ok(parts.join("\n\n"))
    }
}
