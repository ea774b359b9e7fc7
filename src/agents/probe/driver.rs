//! The MCP server that drives a browser or a desktop program. It runs in a sandbox that reaches the artifact alone.

use crate::agents::jsonrpc;
use crate::agents::{Job, tools::Tool};
use crate::config::Caller;
use crate::flow::Surface;
use crate::sandbox::process::Tree;
use crate::sandbox::{Profile, Sandbox, Supports};
use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

const ANSWERS_WITHIN: Duration = Duration::from_secs(120);

/// The driver's command, for the surfaces that need one.
pub fn command(surface: Surface, caller: &Caller) -> Result<Option<Vec<String>>> {
    let (drivers, path) = (&caller.settings.drivers, caller.settings_path.display());
    let mut words = match surface {
        Surface::Web if drivers.web.is_empty() => {
            let browser = ["chromium", "chromium-browser", "google-chrome"]
                .iter()
                .find_map(|name| caller.env.which(name))
                .context("A web artifact needs Chromium on the PATH. Install it, then retry")?;
            // Chromium's own sandbox cannot start inside ours.
            [
                "playwright-mcp",
                "--headless",
                "--isolated",
                "--no-sandbox",
                "--output-dir",
                "/tmp",
                "--executable-path",
                &browser.to_string_lossy(),
            ]
            .map(str::to_owned)
            .to_vec()
        }
        Surface::Web => drivers.web.clone(),
        Surface::Native if drivers.native.is_empty() => bail!(
            "A native artifact needs an MCP server that can drive it. Give its command as `native` under [drivers] in {path}, then retry."
        ),
        Surface::Native => drivers.native.clone(),
        _ => return Ok(None),
    };
    let remedy = if surface == Surface::Web {
        "Run `npm install -g @playwright/mcp`, or name another as `web`"
    } else {
        "Correct `native`"
    };
    let program = caller
        .env
        .which(&words[0])
        .with_context(|| format!("The driver `{}` is not on the PATH. {remedy} under [drivers] in {path}", words[0]))?;
    words[0] = program.display().to_string();
    Ok(Some(words))
}

pub struct Driver {
    process: Tree,
    messages: Receiver<Value>,
    requests: u64,
    _supports: Supports,
}

impl Driver {
    pub fn start(job: &Job, words: Vec<String>, artifact: &Profile, port: Option<u16>) -> Result<Self> {
        let mut profile =
            Profile { reads_input: true, network: false, ports: port.into_iter().collect(), ..artifact.clone() };
        profile.show_command(&job.caller.env, &words);
        let (mut command, supports) = Sandbox::probe(&job.caller.env).command(&profile, words)?;
        let mut process = Tree::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let ((sender, messages), output) =
            (crossbeam_channel::bounded(64), process.0.stdout.take().context("The driver has no output")?);
        std::thread::spawn(move || jsonrpc::messages(output).all(|message| sender.send(message).is_ok()));
        let mut driver = Self { process, messages, requests: 0, _supports: supports };
        driver.request(job, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "socratic", "version": env!("CARGO_PKG_VERSION")}}))?;
        driver.send(json!({"method": "notifications/initialized"}));
        Ok(driver)
    }

    fn send(&mut self, message: Value) {
        let _ = self.process.0.stdin.as_mut().map(|input| input.write_all(&jsonrpc::encode(message)));
    }

    fn request(&mut self, job: &Job, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params}));
        let began = Instant::now();
        while began.elapsed() < ANSWERS_WITHIN && !job.cancel.is_set() {
            match self.messages.recv_timeout(Duration::from_millis(50)) {
                Ok(message) if message["method"].is_string() && !message["id"].is_null() => {
                    self.send(jsonrpc::reply(&message, None))
                }
                Ok(message) if message["id"] == self.requests => return Ok(message),
                Err(RecvTimeoutError::Disconnected) => break,
                _ => {}
            }
        }
        bail!("The driver has stopped or does not answer. Run its command in a terminal to see why, then retry.")
    }

    /// Its tools, which say where the artifact is.
    pub fn tools(&mut self, job: &Job, port: Option<u16>) -> Result<Vec<Tool>> {
        let listed = self.request(job, "tools/list", json!({}))?;
        let tool = |tool: &Value| {
            let (name, mut schema) = (tool["name"].as_str()?.to_owned(), tool["inputSchema"].clone());
            schema.as_object_mut()?.remove("$schema");
            let address = port
                .filter(|_| schema["properties"]["url"].is_object())
                .map_or(String::new(), |port| format!(" The artifact is at http://127.0.0.1:{port}/."));
            Some(Tool { name, description: format!("{}{address}", tool["description"].as_str().unwrap_or("")), schema })
        };
        Ok(listed["result"]["tools"].as_array().into_iter().flatten().filter_map(tool).collect())
    }

    pub fn call(&mut self, job: &Job, tool: &str, arguments: &Value) -> Result<String> {
        let reply = self.request(job, "tools/call", json!({"name": tool, "arguments": arguments}))?;
        let texts = reply["result"]["content"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|part| part["text"].as_str().unwrap_or("[An image, which is not passed on.]"));
        Ok(texts.chain(reply["error"]["message"].as_str()).collect::<Vec<_>>().join("\n"))
    }
}
