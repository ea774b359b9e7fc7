//! The four agents whose own tools we know how to turn off, and how.

use serde_json::{Value, json};
use std::path::Path;

/// The name under which an agent knows our tools.
pub const SERVER: &str = "socratic";
/// A test suite can take long, and agents give up on a tool much sooner by default.
const TOOL_SECONDS: u64 = 86_400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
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
    let names: Vec<String> = tools.iter().flat_map(|tool| [tool.clone(), format!("mcp_{SERVER}_{tool}")]).collect();
    let rule = |names: Value, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {names}\ndecision = \"{decision}\"\npriority = {priority}\n")
    };
    rule(json!("*"), "deny", 100) + &rule(json!(names), "allow", 200)
}

impl Known {
    pub fn of(command: &[String]) -> Option<Self> {
        let names = [
            ("claude-agent-acp", Self::Claude),
            ("codex-acp", Self::Codex),
            ("gemini", Self::Gemini),
            ("gemini-cli", Self::Gemini),
            ("opencode", Self::OpenCode),
            ("opencode-ai", Self::OpenCode),
        ];
        let program = |word: &String| {
            Path::new(word).file_stem().map(|name| name.to_string_lossy().split('@').next().unwrap_or("").to_owned())
        };
        let runner = command.first().and_then(program).is_some_and(|first| ["npx", "bunx"].contains(&first.as_str()));
        let name = program(command.iter().skip(usize::from(runner)).find(|word| !word.starts_with('-'))?)?;
        names.into_iter().find(|(known, _)| *known == name).map(|(_, agent)| agent)
    }

    /// The variables that are the agent's own, by how their names start.
    pub fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["ANTHROPIC_", "CLAUDE_CODE_", "CLAUDE_CONFIG_DIR"],
            Self::Codex => &["OPENAI_", "CODEX_"],
            Self::Gemini => &["GEMINI_", "GOOGLE_"],
            Self::OpenCode => {
                &["OPENCODE_", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"]
            }
        }
    }

    /// Where in HOME it keeps its login, and the variable that moves the first of these.
    pub fn login(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Claude => (&[".claude", ".claude.json"], "CLAUDE_CONFIG_DIR"),
            Self::Codex => (&[".codex"], "CODEX_HOME"),
            Self::Gemini => (&[".gemini"], ""),
            Self::OpenCode => (&[".local/share/opencode", ".local/state/opencode", ".config/opencode"], ""),
        }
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
        model: Option<&str>,
        tools: &[String],
        scratch: &Path,
        has: impl Fn(&str) -> bool,
    ) -> std::io::Result<Recipe> {
        let mut recipe = Recipe::default();
        match self {
            Self::Claude => {
                let options = json!({"tools": [], "settingSources": [], "allowedTools": [format!("mcp__{SERVER}")], "strictMcpConfig": true});
                (recipe.meta, recipe.mode) = (json!({"claudeCode": {"options": options}}), Some("default"));
                recipe.variables = vec![
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
                    ("MCP_TOOL_TIMEOUT", (TOOL_SECONDS * 1000).to_string()),
                ];
                recipe.variables.extend(model.map(|model| ("ANTHROPIC_MODEL", model.to_owned())));
            }
            Self::Codex => {
                let off: serde_json::Map<String, Value> =
                    ["shell_tool", "unified_exec", "multi_agent", "apps", "plugins", "view_image", "goals"]
                        .into_iter()
                        .map(|feature| (feature.to_owned(), json!(false)))
                        .collect();
                let mut config = json!({"features": off, "web_search": "disabled"});
                model.into_iter().for_each(|model| config["model"] = json!(model));
                recipe.variables = vec![
                    ("CODEX_CONFIG", config.to_string()),
                    ("INITIAL_AGENT_MODE", "read-only".to_owned()),
                    ("NO_BROWSER", "1".to_owned()),
                ];
                recipe.variables.extend(
                    (has("CODEX_API_KEY") || has("OPENAI_API_KEY"))
                        .then(|| ("DEFAULT_AUTH_REQUEST", json!({"methodId": "api-key"}).to_string())),
                );
                recipe.mode = Some("read-only");
            }
            Self::Gemini => {
                let policy = scratch.join("policy.toml");
                std::fs::write(&policy, gemini_policy(tools))?;
                recipe.arguments = vec![
                    "--policy".to_owned(),
                    policy.display().to_string(),
                    "--allowed-mcp-server-names".to_owned(),
                    SERVER.to_owned(),
                ];
                recipe.arguments.extend(model.into_iter().flat_map(|model| ["--model".to_owned(), model.to_owned()]));
                // Otherwise it drops our tools without a word. The folder that it trusts is an empty one.
                recipe.variables =
                    vec![("GEMINI_CLI_TRUST_WORKSPACE", "true".to_owned()), ("NO_BROWSER", "true".to_owned())];
            }
            Self::OpenCode => {
                let mut config = json!({"permission": {"*": "deny", format!("{SERVER}_*"): "allow"}, "agent": {"title": {"disable": true}}, "snapshot": false, "share": "disabled", "experimental": {"mcp_timeout": TOOL_SECONDS * 1000}});
                model.into_iter().for_each(|model| config["model"] = json!(model));
                recipe.variables = vec![
                    ("OPENCODE_CONFIG_CONTENT", config.to_string()),
                    ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".to_owned()),
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1".to_owned()),
                ];
            }
        }
        Ok(recipe)
    }
}
