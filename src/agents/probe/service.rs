//! An artifact that keeps running: the daemon starts it, waits until it answers, and stops it.

use crate::flow::{Probe, Surface};
use crate::http::{self, block_on};
use crate::job::Job;
use crate::sandbox::process::Tree;
use crate::sandbox::{Profile, Sandbox, Supports};
use crate::text;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::process::Stdio;
use std::time::{Duration, Instant};

const STARTS_WITHIN: Duration = Duration::from_secs(90);
const LONGEST_BODY: usize = 1 << 20;

pub struct Service {
    pub port: u16,
    _process: Tree,
    _supports: Supports,
}

fn send(job: &Job, port: u16, arguments: &Value) -> Result<String> {
    let url = format!(
        "http://127.0.0.1:{port}/{}",
        arguments["path"]
            .as_str()
            .unwrap_or("")
            .trim_start_matches('/')
    );
    let request = http::client(&job.caller.env, &url)?.request(
        arguments["method"]
            .as_str()
            .unwrap_or("GET")
            .to_uppercase()
            .parse()?,
        &url,
    );
    let headers = arguments["headers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|header| header.as_str()?.split_once(':'));
    let request = headers.fold(request, |request, (name, value)| {
        request.header(name.trim(), value.trim())
    });
    block_on(async {
        let mut response = request
            .body(arguments["body"].as_str().unwrap_or("").to_owned())
            .timeout(Duration::from_secs(30))
            .send()
            .await?;
        let headers = response
            .headers()
            .iter()
            .filter(|(name, _)| !["date", "server"].contains(&name.as_str()));
        let head: String = headers
            .map(|(name, value)| format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes())))
            .collect();
        let mut body = Vec::new();
        while let Some(piece) = response
            .chunk()
            .await?
            .filter(|_| body.len() < LONGEST_BODY)
        {
            body.extend(piece);
        }
        Ok(format!(
            "HTTP {}\n{head}\n{}",
            response.status().as_u16(),
            String::from_utf8_lossy(&body)
        ))
    })
}

impl Service {
    /// The artifact finds its port in `$PORT`.
    pub fn start(job: &Job, probe: &Probe, profile: &Profile) -> Result<Self> {
        let port = std::net::TcpListener::bind("127.0.0.1:0")?
            .local_addr()?
            .port();
        let mut profile = Profile {
            serves: Some(port),
            ..profile.clone()
        };
        profile
            .variables
            .insert("PORT".to_owned(), port.to_string());
        let (mut command, supports) = Sandbox::probe(&job.caller.env)
            .command(&profile, job.caller.env.shell(&probe.entry))?;
        let log = tempfile::NamedTempFile::new()?;
        job.log(format!("$ {}", probe.entry));
        let mut process = Tree::spawn(
            command
                .stdin(Stdio::piped())
                .stdout(log.as_file().try_clone()?)
                .stderr(log.as_file().try_clone()?),
        )?;
        let began = Instant::now();
        while probe.surface != Surface::Native
            && send(job, port, &json!({"method": "HEAD"})).is_err()
        {
            if process.0.try_wait()?.is_some()
                || began.elapsed() > STARTS_WITHIN
                || job.cancel.is_set()
            {
                bail!(
                    "The artifact did not come up on $PORT. It printed: {}",
                    text::clip(
                        &String::from_utf8_lossy(
                            &crate::store::disk::read(log.path())?.unwrap_or_default()
                        ),
                        1500
                    )
                );
            }
            std::thread::sleep(Duration::from_millis(30));
        }
        Ok(Self {
            port,
            _process: process,
            _supports: supports,
        })
    }

    pub fn request(&self, job: &Job, arguments: &Value) -> String {
        send(job, self.port, arguments)
            .unwrap_or_else(|error| format!("The request failed: {error:#}"))
    }
}
