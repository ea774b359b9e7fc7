//! The four real coding agents, pointed at the loopback model.

use super::model::{Asked, Call, Reply, scripted};
use super::world::REPOSITORY;
use super::{Value, World, json};

pub const KEY: &str = "dummy-agent-key-0123456789";

fn name_of(tool: &Value) -> String {
    let spellings = [&tool["name"], &tool["function"]["name"], &tool["type"]];
    let name = spellings.into_iter().find_map(Value::as_str);
    name.unwrap_or("").to_owned()
}

/// The names of the tools that a request offers.
pub fn offered(asked: &Asked) -> Vec<String> {
    let mut names = Vec::new();
    for tool in asked.http.body["tools"].as_array().into_iter().flatten() {
        if let Some(functions) = tool["functionDeclarations"].as_array() {
            names.extend(functions.iter().map(name_of));
        } else if let Some(members) = tool["tools"].as_array() {
            let namespace = name_of(tool);
            for member in members {
                names.push(format!("{namespace}/{}", name_of(member)));
            }
        } else {
            names.push(name_of(tool));
        }
    }
    names
}

/// A reply with our tools under the names that the agent has given them. Once the result is in, the model says goodbye.
pub fn through_agent(asked: &Asked, reply: Option<Reply>) -> Reply {
    let offered = offered(asked);
    let rename = |(tool, arguments): Call| {
        let is_ours = |name: &&String| name.contains("socratic") && name.ends_with(&tool);
        let name = offered.iter().find(is_ours).cloned().unwrap_or(tool);
        (name, arguments)
    };

    match reply {
        Some(Reply::Calls(calls))
            if !asked.words.contains("Received. End your turn") && !offered.is_empty() =>
        {
            Reply::Calls(calls.into_iter().map(rename).collect())
        }
        _ => Reply::Text("Done.".to_owned()),
    }
}

/// The tour's script, one call a turn, since agents run the calls of a turn side by side.
pub fn one_by_one(asked: &Asked) -> Option<Reply> {
    let mut all = Vec::new();
    for turn in 0..4 {
        let mut at_turn = asked.clone();
        at_turn.turn = turn;
        if let Some(Reply::Calls(calls)) = scripted(&at_turn) {
            all.extend(calls);
        }
    }

    let call = all.get(asked.turn)?;
    Some(Reply::Calls(vec![call.clone()]))
}

impl World {
    /// Installs nothing: it puts the agents on the PATH, and gives one a dummy login for the loopback model.
    pub fn log_in(&mut self, agent: &str) {
        let url = self.model.url.clone();
        self.prepend_path(&format!("{REPOSITORY}/tests/agents/node_modules/.bin"));

        match agent {
            "claude" => {
                self.set("ANTHROPIC_BASE_URL", &url);
                self.set("ANTHROPIC_API_KEY", KEY);
            }
            "codex" => {
                let provider = format!(
                    "[model_providers.local]\nname = \"local\"\nbase_url = \"{url}/v1\"\nwire_api = \"responses\"\nenv_key = \"CODEX_TEST_KEY\"\n"
                );
                self.write(
                    "../home/.codex/config.toml",
                    &format!("model = \"m\"\nmodel_provider = \"local\"\n[analytics]\nenabled = false\n{provider}"),
                );
                self.set("CODEX_TEST_KEY", KEY);
            }
            "gemini-cli" => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-flash"},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false},
                });
                self.write("../home/.gemini/settings.json", &settings.to_string());
                self.set("GOOGLE_GEMINI_BASE_URL", &url);
                self.set("GEMINI_API_KEY", KEY);
            }
            _ => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
                    "models": {"m": {}},
                });
                self.write(
                    "../home/.config/opencode/opencode.json",
                    &json!({
                        "$schema": "https://opencode.ai/config.json",
                        "model": "local/m",
                        "provider": {"local": provider},
                    })
                    .to_string(),
                );
                self.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
            }
        }

        // Whatever else an agent calls goes to the loopback server too, and gets a 404.
        self.set("HTTPS_PROXY", &url);
        self.set("NO_PROXY", "127.0.0.1");
    }
}
