//! The MCP server that drives a browser or a desktop program. It runs in a sandbox that reaches the
//! artifact alone.

use crate::agents::jsonrpc::{self, RpcMessage};
use crate::agents::model::Tool;
use crate::config::Caller;
use crate::flow::Surface;
use crate::job::Job;
use crate::sandbox::process::{Tree, spawn_thread};
use crate::sandbox::{Profile, Sandbox, Supports};
use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, EmptyObject, Implementation,
    InitializeRequestParams, ListToolsResult, ProtocolVersion,
};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

const ANSWERS_WITHIN: Duration = Duration::from_secs(120);

/// The driver's command, for the surfaces that need one.
pub fn command(surface: Surface, caller: &Caller) -> Result<Option<Vec<String>>> {
    let drivers = &caller.settings.drivers;
    let path = caller.settings_path.display();
    let mut words = match surface {
        Surface::Web if drivers.web.is_empty() => playwright(caller)?,
        Surface::Web => drivers.web.clone(),
        Surface::Native if drivers.native.is_empty() => bail!(
            "A native artifact needs an MCP server that can drive it. Give its command as `native` under [drivers] in {path}, then retry."
        ),
        Surface::Native => drivers.native.clone(),
        _ => return Ok(None),
    };

    let name = &words[0];
    let Some(program) = caller.env.which(name) else {
        let remedy = match surface {
            Surface::Web => "Run `npm install -g @playwright/mcp`, or name another as `web`",
            _ => "Correct `native`",
        };
        bail!("The driver `{name}` is not on the PATH. {remedy} under [drivers] in {path}");
    };
    words[0] = program.display().to_string();
    Ok(Some(words))
}

/// The driver for the web, unless the settings name another.
fn playwright(caller: &Caller) -> Result<Vec<String>> {
    let browser = ["chromium", "chromium-browser", "google-chrome"]
        .iter()
        .find_map(|name| caller.env.which(name))
        .context("A web artifact needs Chromium on the PATH. Install it, then retry")?;

    let words = [
        "playwright-mcp",
        "--headless",
        "--isolated",
        // Chromium's own sandbox cannot start inside ours.
        "--no-sandbox",
        "--output-dir",
        "/tmp",
        "--executable-path",
        &browser.to_string_lossy(),
    ];
    Ok(words.map(str::to_owned).to_vec())
}

pub struct Driver {
    process: Tree,
    messages: Receiver<RpcMessage>,
    requests: u64,
    _supports: Supports,
}

impl Driver {
    pub fn start(
        job: &Job,
        words: Vec<String>,
        artifact: &Profile,
        port: Option<u16>,
    ) -> Result<Self> {
        let mut profile = Profile {
            reads_input: true,
            network: false,
            ports: port.into_iter().collect(),
            ..artifact.clone()
        };
        profile.show_command(&job.caller.env, &words);

        let sandbox = Sandbox::probe(&job.caller.env);
        let (mut command, supports) = sandbox.command(&profile, words)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = Tree::spawn(&mut command)?;
        tracing::info!(sandbox = sandbox.name(), "driver started");

        let output = process
            .0
            .stdout
            .take()
            .context("The driver has no output")?;
        let (sender, messages) = crossbeam_channel::bounded(64);
        spawn_thread(move || jsonrpc::forward(jsonrpc::messages(output), &sender));

        let mut driver = Self {
            process,
            messages,
            requests: 0,
            _supports: supports,
        };
        driver.initialize(job)?;
        Ok(driver)
    }

    fn initialize(&mut self, job: &Job) -> Result<()> {
        let client = Implementation::new("socratic", env!("CARGO_PKG_VERSION"));
        let greeting = InitializeRequestParams::new(ClientCapabilities::default(), client)
            .with_protocol_version(ProtocolVersion::V_2025_06_18);

        self.request::<IgnoredAny>(job, "initialize", greeting)?
            .map_err(anyhow::Error::msg)?;
        self.send(&jsonrpc::notification("notifications/initialized"));
        Ok(())
    }

    /// A driver that has gone is noticed when its answer is awaited.
    fn send(&mut self, message: &[u8]) {
        if let Some(input) = &mut self.process.0.stdin {
            let _ = input.write_all(message);
        }
    }

    /// Returns the driver's result, or its objection.
    fn request<T: DeserializeOwned>(
        &mut self,
        job: &Job,
        method: &str,
        params: impl Serialize,
    ) -> Result<Result<T, String>> {
        self.requests += 1;
        self.send(&jsonrpc::request(self.requests, method, params));

        let began = Instant::now();
        while began.elapsed() < ANSWERS_WITHIN && !job.cancel.is_set() {
            match self.messages.recv_timeout(Duration::from_millis(50)) {
                Ok(RpcMessage::Request(request)) => self.send(&request.refuse()),
                Ok(RpcMessage::Success { id, result }) if id == self.requests => {
                    return Ok(T::deserialize(&result)
                        .map_err(|_| format!("The driver's answer is not quite MCP: {result}")));
                }
                Ok(RpcMessage::Failure { id, error }) if id == self.requests => {
                    return Ok(Err(error.message));
                }
                Err(RecvTimeoutError::Disconnected) => break,
                _ => {}
            }
        }
        bail!(
            "The driver has stopped or does not answer. Run its command in a terminal to see why, then retry."
        )
    }

    /// Its tools, which say where the artifact is.
    pub fn tools(&mut self, job: &Job, port: Option<u16>) -> Result<Vec<Tool>> {
        let listed: ListToolsResult = self
            .request(job, "tools/list", EmptyObject {})?
            .map_err(anyhow::Error::msg)?;

        let tool = |tool: rmcp::model::Tool| {
            let mut schema = (*tool.input_schema).clone();
            schema.remove("$schema");
            let schema = Value::Object(schema);

            let mut description = tool.description.unwrap_or_default().into_owned();
            if let Some(port) = port
                && schema["properties"]["url"].is_object()
            {
                description += &format!(" The artifact is at http://127.0.0.1:{port}/.");
            }
            Tool {
                name: tool.name.into_owned(),
                description,
                schema,
            }
        };
        Ok(listed.tools.into_iter().map(tool).collect())
    }

    pub fn call(&mut self, job: &Job, tool: &str, arguments: &Value) -> Result<String> {
        let call = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let result: CallToolResult = match self.request(job, "tools/call", call)? {
            Ok(result) => result,
            Err(objection) => return Ok(objection),
        };

        let texts = result.content.iter().map(|part| {
            part.as_text()
                .map_or("[An image, which is not passed on.]", |part| &part.text)
        });
        Ok(texts.collect::<Vec<_>>().join("\n"))
    }
}
