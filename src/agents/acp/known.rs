//! The four agents whose own tools we know how to turn off, and how.

use super::login::Login;
use crate::agents::model::key_from_command;
use crate::config::models::Model;
use crate::config::{Caller, CommandLine, Effort, Env};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::path::Path;

/// The name under which an agent knows our tools.
pub const SERVER: &str = "socratic";
/// A test suite can take long, and agents give up on a tool much sooner by default.
const TOOL_SECONDS: u64 = 86_400;

/// The features that give Codex tools of its own.
const CODEX_FEATURES: [&str; 7] = [
    "shell_tool",
    "unified_exec",
    "multi_agent",
    "apps",
    "plugins",
    "view_image",
    "goals",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KnownAgent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

/// How to start an agent with no tools but ours.
#[derive(Default)]
pub struct Recipe {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// `_meta` of `session/new`.
    pub meta: Value,
    pub mode: Option<&'static str>,
}

/// Over ACP, Gemini matches a call by the bare name of the tool, and a listing by the prefixed one.
fn gemini_policy(tools: &[String]) -> String {
    let names: Vec<String> = tools
        .iter()
        .flat_map(|tool| [tool.clone(), format!("mcp_{SERVER}_{tool}")])
        .collect();
    let rule = |names: Value, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {names}\ndecision = \"{decision}\"\npriority = {priority}\n")
    };
    rule(json!("*"), "deny", 100) + &rule(json!(names), "allow", 200)
}

/// A program's or a package's name, without its folder, extension and version.
fn program_name(word: &str) -> &str {
    let stem = Path::new(word)
        .file_stem()
        .and_then(|stem| stem.to_str())
        .unwrap_or("");
    stem.split_once('@').map_or(stem, |(name, _)| name)
}

impl KnownAgent {
    pub fn of(command: &[String]) -> Option<Self> {
        // A package runner is followed by the package that it runs.
        let words = match command {
            [first, rest @ ..] if matches!(program_name(first), "npx" | "bunx") => rest,
            _ => command,
        };

        match program_name(words.iter().find(|word| !word.starts_with('-'))?) {
            "claude-agent-acp" => Some(Self::Claude),
            "codex-acp" => Some(Self::Codex),
            "gemini" | "gemini-cli" => Some(Self::Gemini),
            "opencode" | "opencode-ai" => Some(Self::OpenCode),
            _ => None,
        }
    }

    pub fn login(self, env: &Env) -> Login {
        let home = env.home().unwrap_or_default();
        let login = match self {
            Self::Claude => Login::of_claude(env, &home),
            Self::Codex => Login::of_codex(env, &home),
            Self::Gemini => Login::of_gemini(env, &home),
            Self::OpenCode => Login::of_opencode(env, &home),
        };
        login.with_files_of_variables(env)
    }

    pub fn how_to_log_in(self) -> &'static str {
        match self {
            Self::Claude => "Run `claude` in a terminal and log in",
            Self::Codex => "Run `codex login`",
            Self::Gemini => "Run `gemini` in a terminal and log in",
            Self::OpenCode => "Run `opencode auth login`",
        }
    }

    /// `scratch` is a folder that the agent can read.
    pub fn recipe(
        self,
        model: &Model,
        login: &Login,
        tools: &[String],
        scratch: &Path,
        caller: &Caller,
    ) -> Result<Recipe> {
        let name = Some(model.name.as_str()).filter(|name| !matches!(*name, "" | "default"));
        match self {
            Self::Claude => claude(name, model.effort, login, scratch, caller),
            Self::Codex => Ok(codex(name, model.effort, login, &caller.env)),
            Self::Gemini => gemini(name, tools, scratch),
            Self::OpenCode => Ok(opencode(name, &caller.env)),
        }
    }
}

/// Adds our settings to those that the user has given in the same variable.
fn merged_settings(variable: &'static str, ours: Value, env: &Env) -> (&'static str, String) {
    let theirs = env
        .get(variable)
        .and_then(|text| serde_json::from_str(text).ok());
    let mut settings: serde_json::Map<String, Value> = theirs.unwrap_or_default();
    settings.extend(ours.as_object().cloned().unwrap_or_default());
    (variable, Value::Object(settings).to_string())
}

fn claude(
    model: Option<&str>,
    effort: Option<Effort>,
    login: &Login,
    scratch: &Path,
    caller: &Caller,
) -> Result<Recipe> {
    // The user's settings name their gateway and login. Their hooks would be commands that no gate
    // has shown.
    let mut settings = json!({"disableAllHooks": true});
    if let Some(line) = &login.key_command {
        let key = key_from_command(&CommandLine::Line(line.clone()), caller)
            .context("Claude Code's `apiKeyHelper`")?;
        let file = scratch.join("key");
        std::fs::write(&file, key)?;
        let printer = if cfg!(windows) { "type" } else { "cat" };
        settings["apiKeyHelper"] = format!("{printer} \"{}\"", file.display()).into();
    }

    let mut options = json!({
        "tools": [],
        "allowedTools": [format!("mcp__{SERVER}")],
        "strictMcpConfig": true,
        "settingSources": ["user"],
        "settings": settings,
    });
    if let Some(effort) = effort {
        options["effort"] = json!(effort.max(Effort::Low));
    }

    let mut variables = vec![
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
        ("MCP_TOOL_TIMEOUT", (TOOL_SECONDS * 1000).to_string()),
    ];
    if let Some(model) = model {
        variables.push(("ANTHROPIC_MODEL", model.to_owned()));
    }

    Ok(Recipe {
        variables,
        meta: json!({"claudeCode": {"options": options}}),
        mode: Some("default"),
        ..Recipe::default()
    })
}

fn codex(model: Option<&str>, effort: Option<Effort>, login: &Login, env: &Env) -> Recipe {
    let off: Value = CODEX_FEATURES
        .into_iter()
        .map(|feature| (feature, false))
        .collect();
    let mut settings = json!({"features": off, "web_search": "disabled"});
    if let Some(model) = model {
        settings["model"] = model.into();
    }
    if let Some(effort) = effort {
        settings["model_reasoning_effort"] = json!(effort);
    }

    let mut variables = vec![
        merged_settings("CODEX_CONFIG", settings, env),
        ("INITIAL_AGENT_MODE", "read-only".to_owned()),
        ("NO_BROWSER", "1".to_owned()),
    ];
    let has_key = ["CODEX_API_KEY", "OPENAI_API_KEY"]
        .iter()
        .any(|name| env.get(name).is_some());
    if has_key && !login.is_logged_in {
        variables.push((
            "DEFAULT_AUTH_REQUEST",
            json!({"methodId": "api-key"}).to_string(),
        ));
    }

    Recipe {
        variables,
        mode: Some("read-only"),
        ..Recipe::default()
    }
}

fn gemini(model: Option<&str>, tools: &[String], scratch: &Path) -> Result<Recipe> {
    let policy = scratch.join("policy.toml");
    std::fs::write(&policy, gemini_policy(tools))?;

    let policy = policy.display().to_string();
    let mut arguments = vec!["--policy", &policy, "--allowed-mcp-server-names", SERVER];
    if let Some(model) = model {
        arguments.extend(["--model", model]);
    }

    // Without the trust it drops our tools without a word. The folder that it trusts is an empty
    // one.
    let variables = vec![
        ("GEMINI_CLI_TRUST_WORKSPACE", "true".to_owned()),
        ("NO_BROWSER", "true".to_owned()),
    ];
    Ok(Recipe {
        arguments: arguments.into_iter().map(str::to_owned).collect(),
        variables,
        ..Recipe::default()
    })
}

fn opencode(model: Option<&str>, env: &Env) -> Recipe {
    let mut settings = json!({
        "permission": {"*": "deny", format!("{SERVER}_*"): "allow"},
        "agent": {"title": {"disable": true}},
        "snapshot": false,
        "share": "disabled",
        "experimental": {"mcp_timeout": TOOL_SECONDS * 1000},
    });
    if let Some(model) = model {
        settings["model"] = model.into();
    }

    let variables = vec![
        merged_settings("OPENCODE_CONFIG_CONTENT", settings, env),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".to_owned()),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1".to_owned()),
    ];
    Recipe {
        variables,
        ..Recipe::default()
    }
}
