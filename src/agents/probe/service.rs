//! An artifact that keeps running: the daemon starts it, waits until it answers, and stops it.

use crate::agents::model::ToolArguments;
use crate::flow::{Probe, Surface};
use crate::http::{self, block_on};
use crate::job::Job;
use crate::sandbox::process::Tree;
use crate::sandbox::{Profile, Sandbox, Supports};
use crate::store::disk;
use crate::text;
use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use std::process::Stdio;
use std::time::{Duration, Instant};

const STARTS_WITHIN: Duration = Duration::from_secs(90);
const ANSWERS_WITHIN: Duration = Duration::from_secs(30);
const LONGEST_BODY: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct HttpRequest {
    /// Such as /items?id=1
    #[serde(default)]
    #[schemars(!default)]
    path: String,
    #[serde(default = "usual_method")]
    method: String,
    /// Each as Name: value
    #[serde(default)]
    headers: Vec<String>,
    #[serde(default)]
    body: String,
}

fn usual_method() -> String {
    "GET".to_owned()
}

impl ToolArguments for HttpRequest {
    const NAME: &str = "http";
    const DESCRIPTION: &str = "Sends a request to the running service.";
}

impl HttpRequest {
    /// Returns the response as text.
    fn send(&self, job: &Job, port: u16) -> Result<String> {
        let path = self.path.trim_start_matches('/');
        let url = format!("http://127.0.0.1:{port}/{path}");
        let method = self.method.to_uppercase().parse()?;

        let mut request = http::client(&job.caller.env, &url)?.request(method, &url);
        for header in &self.headers {
            if let Some((name, value)) = header.split_once(':') {
                request = request.header(name.trim(), value.trim());
            }
        }

        let request = request.body(self.body.clone()).timeout(ANSWERS_WITHIN);
        block_on(async { describe(request.send().await?).await })
    }
}

async fn describe(mut response: reqwest::Response) -> Result<String> {
    let mut head = format!("HTTP {}\n", response.status().as_u16());
    for (name, value) in response.headers() {
        if name != "date" && name != "server" {
            head += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
        }
    }

    let mut body = Vec::new();
    while let Some(piece) = response.chunk().await?
        && body.len() < LONGEST_BODY
    {
        body.extend(piece);
    }
    Ok(format!("{head}\n{}", String::from_utf8_lossy(&body)))
}

pub struct RunningArtifact {
    pub port: u16,
    process: Tree,
    _supports: Supports,
}

impl RunningArtifact {
    /// The artifact finds its port in `$PORT`.
    pub fn start(job: &Job, probe: &Probe, profile: &Profile) -> Result<Self> {
        let port = std::net::TcpListener::bind("127.0.0.1:0")?
            .local_addr()?
            .port();
        let mut profile = profile.clone();
        profile.serves = Some(port);
        profile.set("PORT", port.to_string());

        let env = &job.caller.env;
        let sandbox = Sandbox::probe(env);
        let (mut command, supports) = sandbox.command(&profile, env.shell(&probe.entry))?;
        let log = tempfile::NamedTempFile::new()?;
        command
            .stdin(Stdio::piped())
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?);

        job.log(format!("$ {}", probe.entry));
        let mut artifact = Self {
            port,
            process: Tree::spawn(&mut command)?,
            _supports: supports,
        };
        let is_up = probe.surface == Surface::Native || artifact.comes_up(job)?;
        tracing::info!(sandbox = sandbox.name(), port, is_up, "artifact started");

        if !is_up {
            let printed = disk::read(log.path())?.unwrap_or_default();
            bail!(
                "The artifact did not come up on $PORT. It printed: {}",
                text::clip(&String::from_utf8_lossy(&printed), 1500)
            );
        }
        Ok(artifact)
    }

    /// Waits until it answers a request, ends or runs out of time.
    fn comes_up(&mut self, job: &Job) -> Result<bool> {
        let ping = HttpRequest {
            path: String::new(),
            method: "HEAD".to_owned(),
            headers: Vec::new(),
            body: String::new(),
        };

        let began = Instant::now();
        while ping.send(job, self.port).is_err() {
            let has_ended = self.process.0.try_wait()?.is_some();
            if has_ended || began.elapsed() > STARTS_WITHIN || job.cancel.is_set() {
                return Ok(false);
            }
            std::thread::sleep(Duration::from_millis(30));
        }
        Ok(true)
    }

    pub fn request(&self, job: &Job, request: &HttpRequest) -> String {
        request
            .send(job, self.port)
            .unwrap_or_else(|error| format!("The request failed: {error:#}"))
    }
}
