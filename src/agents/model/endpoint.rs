//! A model and the means to reach it.

use super::remote;
use crate::config::Caller;
use crate::config::models::Model;
use crate::http::{self, block_on};
use crate::text;
use anyhow::{Context, Result, bail};
use serde_json::Value;
use std::time::Duration;

pub struct Endpoint {
    pub model: Model,
    pub(super) key: String,
    pub(super) stall: Duration,
    pub(super) window: usize,
    pub(super) http: reqwest::Client,
}

fn key(model: &Model, caller: &Caller) -> Result<String> {
    if let Some(command) = &model.provider.api_key_command {
        let words = command.arguments(&[]);
        let (program, arguments) = words.split_first().context("`api_key_command` is empty")?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(&caller.env.0)
            .current_dir(caller.env.home().unwrap_or("/".into()))
            .stdin(std::process::Stdio::null())
            .kill_on_drop(true);
        let output = block_on(async { tokio::time::timeout(Duration::from_secs(60), command.output()).await })
            .context("`api_key_command` took more than a minute")?
            .context("`api_key_command` cannot start")?;
        let key = String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or("").trim().to_owned();
        if !output.status.success() || key.is_empty() {
            bail!("`api_key_command` of {} gave no key. Run it in a terminal to see why.", model.provider_name);
        }
        return Ok(key);
    }
    let Some(variable) = &model.provider.api_key_env else { return Ok(String::new()) };
    if !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        bail!("`api_key_env` of {} must be the name of a variable, not the key itself.", model.provider_name);
    }
    let missing = || {
        format!(
            "{variable} is not set, and {} needs it. Set it where you start the editor or the command, then retry",
            model.id()
        )
    };
    Ok(caller.env.get(variable).with_context(missing)?.trim().to_owned())
}

impl Endpoint {
    pub fn new(model: Model, caller: &Caller) -> Result<Self> {
        let usual = if model.hosted { 200_000 } else { 32_768 };
        Ok(Self {
            key: key(&model, caller)?,
            stall: Duration::from_secs_f64(caller.settings.limits.stall_seconds),
            window: model.provider.context_tokens.unwrap_or(usual) as usize,
            http: http::client(&caller.env, &model.base_url)?,
            model,
        })
    }

    /// The models that the provider offers.
    pub fn offered(&self) -> Result<Vec<String>> {
        block_on(async {
            tokio::time::timeout(Duration::from_secs(10), remote::models(self))
                .await
                .context("No answer in 10 seconds")?
        })
        .map_err(|error| anyhow::anyhow!("{}", self.hide_key(&format!("{error:#}"))))
    }

    pub(super) fn hide_key(&self, text: &str) -> String {
        if self.key.len() < 4 { text.to_owned() } else { text.replace(&self.key, "[key]") }
    }

    /// What a provider's error says, without its JSON.
    pub(super) fn explain(&self, body: &str) -> String {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = ["/error/message", "/0/error/message", "/error", "/message"]
            .iter()
            .find_map(|pointer| json.pointer(pointer)?.as_str());
        text::headline(&self.hide_key(said.unwrap_or(body)), 400)
    }

    pub(super) fn unknown_model(&self, said: &str) -> String {
        let Model { provider_name, name, base_url, .. } = &self.model;
        match self.offered() {
            Ok(mut offered) if !offered.is_empty() => {
                offered.sort_by_key(|other| strsim::levenshtein(name, other));
                let more = if offered.len() > 20 { format!(" and {} more", offered.len() - 20) } else { String::new() };
                offered.truncate(20);
                format!(
                    "{provider_name} has no model `{name}`. It offers {}{more}. Name one under [models] in the settings.",
                    offered.join(", ")
                )
            }
            _ => format!(
                "{base_url} does not know `{name}` or this API ({said}). Check the model's name and `base_url`."
            ),
        }
    }
}
