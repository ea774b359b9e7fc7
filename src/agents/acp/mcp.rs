//! Serves a step's tools to an outside agent, over MCP.

use super::known::SERVER;
use super::session::Session;
use crate::agents::jsonrpc::Request;
use crate::agents::model::Tool;
use crate::agents::model::{Call, Reply};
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

impl Session<'_> {
    /// Returns the reply.
    pub(super) fn serve_tools(&mut self, request: &Request) -> Result<Vec<u8>, Stop> {
        Ok(match request.method.as_str() {
            "initialize" => request.reply(request.params().map(welcome)),
            "ping" => request.reply(Ok(EmptyObject {})),
            "tools/list" => {
                let tools = self.dispatcher.tools().into_iter().map(describe).collect();
                request.reply(Ok(ListToolsResult::with_all_items(tools)))
            }
            "tools/call" => request.reply(match request.params() {
                Ok(call) => Ok(CallToolResult::success(vec![ContentBlock::text(
                    self.call(call)?,
                )])),
                Err(error) => Err(error),
            }),
            _ => request.refuse(),
        })
    }

    fn call(&mut self, call: CallToolRequestParams) -> Result<String, Stop> {
        if self.dispatcher.result().is_some() {
            return Ok("Not run: you have handed in your result. End your turn now.".to_owned());
        }
        self.log_words();
        self.count_call()?;

        let (name, arguments) = (
            call.name.into_owned(),
            call.arguments.unwrap_or_default().into(),
        );
        self.dispatcher.record(Reply {
            calls: vec![Call {
                id: String::new(),
                name,
                arguments,
            }],
            ..Reply::default()
        })?;
        self.dispatcher.answer_calls()?;
        let result = self.dispatcher.conversation.last_result().to_owned();

        // A turn cannot be interrupted, so the developer's words travel with a tool's result.
        let steering = if self.dispatcher.result().is_none() {
            self.dispatcher.hear()?
        } else {
            Vec::new()
        };
        Ok(std::iter::once(result)
            .chain(steering)
            .collect::<Vec<_>>()
            .join("\n\n"))
    }
}
