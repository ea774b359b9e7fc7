//! The user's `config.toml`.

use super::{Env, Price};
use crate::flow::{Grant, Tier};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Receives the handoff on standard input, and the session's path as its last argument.
    pub on_close: Option<CommandLine>,
    pub models: Models,
    pub roles: BTreeMap<String, String>,
    /// By role, by tier, or as `default`.
    pub effort: BTreeMap<String, Effort>,
    pub providers: BTreeMap<String, Provider>,
    pub prices: BTreeMap<String, Price>,
    pub limits: Limits,
    pub sandbox: Sandbox,
    /// Standing grants, by repository folder.
    pub grants: BTreeMap<PathBuf, Vec<String>>,
    pub github: Github,
    pub drivers: Drivers,
}

/// A program with its arguments, or one line that is split as a shell would split it.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a command, as one string or as a list of strings"
)]
pub enum CommandLine {
    Line(String),
    Words(Vec<String>),
}

impl CommandLine {
    /// The arguments that run it, with `more` added at the end.
    pub fn arguments(&self, env: &Env, more: &[&str]) -> Vec<String> {
        match self {
            Self::Line(line) => env.shell(format!("{line} {}", shell_words::join(more)).trim_end()),
            Self::Words(words) => words
                .iter()
                .map(String::as_str)
                .chain(more.iter().copied())
                .map(str::to_owned)
                .collect(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    pub default: Option<String>,
    pub judgment: Option<String>,
    pub standard: Option<String>,
    pub fast: Option<String>,
    pub max_tier: Option<Tier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Ollama,
    Acp,
    Script,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub api_key_command: Option<CommandLine>,
    /// Sent with every request. `${NAME}` in a value stands for that variable.
    pub headers: BTreeMap<String, String>,
    pub context_tokens: Option<u64>,
    pub max_output_tokens: Option<u32>,
    /// False for a server that cannot call tools: its replies are then held to a schema.
    pub tools: Option<bool>,
    /// For `script`: the file of replies.
    pub script: Option<PathBuf>,
    /// For `acp`: the agent, the variables that it needs, and the folders that hold its login.
    pub command: Vec<String>,
    pub pass_env: Vec<String>,
    pub login_folders: Vec<PathBuf>,
}

/// How hard a model reasons, from least to most. An API that lacks a level gets its nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub run_tokens: u64,
    pub parallel: usize,
    pub parallel_commands: usize,
    pub step_turns: usize,
    pub retries: usize,
    pub stall_seconds: f64,
    pub command_seconds: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            run_tokens: 5_000_000,
            parallel: 8,
            parallel_commands: 4,
            step_turns: 150,
            retries: 4,
            stall_seconds: 300.0,
            command_seconds: 900.0,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// More folders that commands may read, such as a toolchain in an unusual place.
    pub read: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Github {
    pub api_url: Option<String>,
}

/// The MCP servers through which an evaluator drives an artifact.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Drivers {
    pub web: Vec<String>,
    pub native: Vec<String>,
}

impl Settings {
    /// What the types alone do not rule out.
    pub(super) fn check(&self) -> Result<(), String> {
        let roles: Vec<String> = crate::workflows::roles().map(|role| role.id()).collect();
        let tiers = [
            "default",
            Tier::Fast.name(),
            Tier::Standard.name(),
            Tier::Judgment.name(),
        ];
        let efforts = self
            .effort
            .keys()
            .filter(|key| !tiers.contains(&key.as_str()));
        if let Some(unknown) = self
            .roles
            .keys()
            .chain(efforts)
            .find(|role| !roles.contains(role))
        {
            let same_name = roles
                .iter()
                .map(String::as_str)
                .find(|role| role.ends_with(&format!(".{unknown}")));
            let tiers = tiers
                .into_iter()
                .filter(|_| !self.roles.contains_key(unknown));
            let known = roles.iter().map(String::as_str).chain(tiers);
            let nearest = same_name
                .or(crate::text::nearest(unknown, known))
                .unwrap_or_default();
            return Err(format!(
                "there is no role `{unknown}`. Did you mean `{nearest}`?"
            ));
        }
        if let Some(grant) = self
            .grants
            .values()
            .flatten()
            .find(|grant| Grant::parse(grant).is_none())
        {
            return Err(format!(
                "`{grant}` is not a grant. A grant is {}.",
                Grant::FORMS
            ));
        }
        let folders = self
            .grants
            .keys()
            .map(std::path::Path::new)
            .chain(self.sandbox.read.iter().map(std::path::Path::new));
        if let Some(folder) = folders
            .into_iter()
            .find(|folder| !folder.is_absolute() && !folder.starts_with("~"))
        {
            return Err(format!(
                "`{}` must be a whole path, or start with `~/`.",
                folder.display()
            ));
        }
        if !self.prices.values().all(Price::is_valid) {
            return Err("a price must be a number, and not below 0.".to_owned());
        }
        let Limits {
            run_tokens,
            parallel,
            parallel_commands,
            step_turns,
            stall_seconds,
            command_seconds,
            ..
        } = self.limits;
        let counts = [
            ("run_tokens", run_tokens as usize),
            ("parallel", parallel),
            ("parallel_commands", parallel_commands),
            ("step_turns", step_turns),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, value)| *value == 0) {
            return Err(format!("`limits.{name}` must be at least 1."));
        }
        match [
            ("stall_seconds", stall_seconds),
            ("command_seconds", command_seconds),
        ]
        .iter()
        .find(|(_, value)| !(0.01..=86_400.0).contains(value))
        {
            Some((name, _)) => Err(format!("`limits.{name}` must be from 0.01 to 86400.")),
            None => Ok(()),
        }
    }
}
