//! The four real coding agents, pointed at the loopback model.

use super::model::{Asked, Call, Reply, scripted};
use super::world::REPOSITORY;
use super::{Value, World, json};

pub const KEY: &str = "dummy-agent-key-0123456789";

/// The names of the tools that a request offers.
pub fn offered(asked: &Asked) -> Vec<String> {
    let names = |tool: &Value| -> Vec<String> {
        let name = |tool: &Value| {
            tool["name"]
                .as_str()
                .or(tool["function"]["name"].as_str())
                .or(tool["type"].as_str())
                .unwrap_or("")
                .to_owned()
        };
        match (
            tool["functionDeclarations"].as_array(),
            tool["tools"].as_array(),
        ) {
            (Some(all), _) => all.iter().map(name).collect(),
            (_, Some(inner)) => inner
                .iter()
                .map(|each| format!("{}/{}", name(tool), name(each)))
                .collect(),
            _ => vec![name(tool)],
        }
    };
    asked.http.body["tools"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(names)
        .collect()
}

/// A reply with our tools under the names that the agent has given them. Once the result is in, the model says goodbye.
pub fn through_agent(asked: &Asked, reply: Option<Reply>) -> Reply {
    let offered = offered(asked);
    let rename = |(tool, arguments): Call| {
        (
            offered
                .iter()
                .find(|name| name.contains("socratic") && name.ends_with(&tool))
                .cloned()
                .unwrap_or(tool),
            arguments,
        )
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
    let turns = (0..4).filter_map(|turn| {
        if let Reply::Calls(calls) = scripted(&Asked {
            turn,
            ..asked.clone()
        })? {
            Some(calls)
        } else {
            None
        }
    });
    turns
        .flatten()
        .nth(asked.turn)
        .map(|call| Reply::Calls(vec![call]))
}

impl World {
    /// Installs nothing: it puts the agents on the PATH, and gives one a dummy login for the loopback model.
    pub fn log_in(&mut self, agent: &str) {
        let url = self.model.url.clone();
        self.set(
            "PATH",
            &format!(
                "{REPOSITORY}/tests/agents/node_modules/.bin:{}",
                self.env["PATH"]
            ),
        );
        match agent {
            "claude" => [
                ("ANTHROPIC_BASE_URL", url.as_str()),
                ("ANTHROPIC_API_KEY", KEY),
            ]
            .into_iter()
            .for_each(|(name, value)| self.set(name, value)),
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
                let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}});
                self.write("../home/.gemini/settings.json", &settings.to_string());
                [
                    ("GOOGLE_GEMINI_BASE_URL", url.as_str()),
                    ("GEMINI_API_KEY", KEY),
                ]
                .into_iter()
                .for_each(|(name, value)| self.set(name, value));
            }
            _ => {
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY}, "models": {"m": {}}});
                self.write("../home/.config/opencode/opencode.json", &json!({"$schema": "https://opencode.ai/config.json", "model": "local/m", "provider": {"local": provider}}).to_string());
                self.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
            }
        }
        // Whatever else an agent calls goes to the loopback server too, and gets a 404.
        [("HTTPS_PROXY", url.as_str()), ("NO_PROXY", "127.0.0.1")]
            .into_iter()
            .for_each(|(name, value)| self.set(name, value));
    }
}
