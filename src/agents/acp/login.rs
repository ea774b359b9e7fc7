//! What a known agent needs of the user's in order to reach the server that they chose, under the
//! login that they chose.

use crate::config::{Env, read_text};
use regex::Regex;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// For each cloud: what switches Claude Code to it, how the names of its variables start, and where
/// its login is.
const CLAUDE_CLOUDS: &[(&str, &[&str], &str)] = &[
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_"], ".aws"),
    ("CLAUDE_CODE_USE_MANTLE", &["AWS_"], ".aws"),
    ("CLAUDE_CODE_USE_VERTEX", GOOGLE_CLOUD, GOOGLE_LOGIN),
    ("CLAUDE_CODE_USE_FOUNDRY", &["AZURE_"], ".azure"),
];
const GOOGLE_CLOUD: &[&str] = &["GOOGLE_", "GCLOUD_", "CLOUDSDK_", "CLOUD_ML_", "VERTEX_"];
const GOOGLE_LOGIN: &str = ".config/gcloud";

/// The providers whose key OpenCode finds in the environment, by their names there.
const OPENCODE_KEYS: &[(&str, &str)] = &[
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("google", "GEMINI_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("groq", "GROQ_API_KEY"),
];

/// How OpenCode's settings name a variable or a file.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| crate::text::pattern(r"\{(env|file):([^}]+)\}"));

#[derive(Default)]
pub struct Login {
    /// The names of the variables that it gets.
    pub variables: Vec<String>,
    /// Where it keeps its login, and renews it.
    pub folders: Vec<PathBuf>,
    /// What its settings name, such as a certificate.
    pub files: Vec<PathBuf>,
    /// A command that prints its key. It may need anything of the user's, so the daemon runs it
    /// outside the sandbox.
    pub key_command: Option<String>,
    /// Whether it has a login of its own, which a key in the environment must not replace.
    pub is_logged_in: bool,
}

fn text_of(file: &Path) -> String {
    read_text(file).ok().flatten().unwrap_or_default()
}

fn json_of(file: &Path) -> Value {
    serde_json::from_str(&text_of(file)).unwrap_or_default()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

impl Login {
    /// Adds the files that its variables name, such as a certificate.
    pub fn with_files_of_variables(mut self, env: &Env) -> Self {
        let values: Vec<&str> = self
            .variables
            .iter()
            .filter_map(|name| env.get(name))
            .collect();
        self.add_named_files(env, values);
        self
    }

    fn pass_starting_with(&mut self, env: &Env, starts: &[&str]) {
        let names = env
            .0
            .keys()
            .filter(|name| starts.iter().any(|start| name.starts_with(start)));
        self.variables.extend(names.cloned());
    }

    fn withhold(&mut self, names: &[&str]) {
        self.variables
            .retain(|name| !names.contains(&name.as_str()));
    }

    fn add_named_files<'w>(&mut self, env: &Env, words: impl IntoIterator<Item = &'w str>) {
        let paths = words.into_iter().map(|word| env.expand(Path::new(word)));
        self.files
            .extend(paths.filter(|path| path.is_absolute() && path.is_file()));
    }

    pub fn of_claude(env: &Env, home: &Path) -> Self {
        let moved = env.get("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let folder = moved.clone().unwrap_or(home.join(".claude"));
        let account_file = moved.as_deref().unwrap_or(home).join(".claude.json");
        let settings = json_of(&folder.join("settings.json"));
        let account = json_of(&account_file);

        let mut login = Self {
            key_command: settings["apiKeyHelper"]
                .as_str()
                .filter(|line| !line.trim().is_empty())
                .map(str::to_owned),
            is_logged_in: account["oauthAccount"].is_object()
                || json_of(&folder.join(".credentials.json"))["claudeAiOauth"].is_object()
                || env.get("CLAUDE_CODE_OAUTH_TOKEN").is_some(),
            folders: vec![folder, account_file],
            ..Self::default()
        };

        login.pass_starting_with(
            env,
            &[
                "ANTHROPIC_",
                "CLAUDE_CODE_",
                "CLAUDE_CONFIG_DIR",
                "API_TIMEOUT_MS",
            ],
        );
        login.add_named_files(env, strings(&settings["env"]));

        for (switch, starts, place) in CLAUDE_CLOUDS {
            if env.get(switch).is_some() || !settings["env"][switch].is_null() {
                login.pass_starting_with(env, starts);
                login.folders.push(home.join(place));
            }
        }

        // On a terminal, Claude Code asks once before it uses such a key, and keeps the answer by
        // the key's end.
        let key = env.get("ANTHROPIC_API_KEY").unwrap_or_default().trim();
        let is_approved = strings(&account["customApiKeyResponses"]["approved"])
            .iter()
            .any(|end| key.ends_with(end));
        if (login.is_logged_in || login.key_command.is_some()) && !is_approved {
            login.withhold(&["ANTHROPIC_API_KEY"]);
        }
        login
    }

    pub fn of_codex(env: &Env, home: &Path) -> Self {
        let folder = env
            .get("CODEX_HOME")
            .map_or(home.join(".codex"), PathBuf::from);
        let settings: Value =
            toml::from_str(&text_of(&folder.join("config.toml"))).unwrap_or_default();

        let uses_keyring = matches!(
            settings["cli_auth_credentials_store"].as_str(),
            Some("keyring" | "auto")
        );
        let is_logged_in = uses_keyring || json_of(&folder.join("auth.json"))["tokens"].is_object();
        let mut login = Self {
            is_logged_in,
            folders: vec![folder],
            ..Self::default()
        };
        login.pass_starting_with(env, &["OPENAI_", "CODEX_"]);
        if is_logged_in {
            login.withhold(&["OPENAI_API_KEY", "CODEX_API_KEY"]);
        }

        for provider in settings["model_providers"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.values())
        {
            let names = [&provider["env_key"], &provider["env_http_headers"]]
                .into_iter()
                .flat_map(strings);
            login.variables.extend(names.map(str::to_owned));
            login.add_named_files(env, strings(provider));
        }
        login
    }

    pub fn of_gemini(env: &Env, home: &Path) -> Self {
        let folder = env
            .get("GEMINI_CLI_HOME")
            .map_or(home, Path::new)
            .join(".gemini");
        let settings = json_of(&folder.join("settings.json"));
        let method = settings["security"]["auth"]["selectedType"]
            .as_str()
            .unwrap_or_default();

        let mut login = Self {
            is_logged_in: method == "oauth-personal",
            folders: vec![folder],
            ..Self::default()
        };
        login.pass_starting_with(env, &["GEMINI_", "GOOGLE_", "CODE_ASSIST_"]);
        if login.is_logged_in {
            login.withhold(&["GEMINI_API_KEY", "GOOGLE_API_KEY"]);
        }
        if method == "vertex-ai" || env.get("GOOGLE_GENAI_USE_VERTEXAI").is_some() {
            login.pass_starting_with(env, GOOGLE_CLOUD);
            login.folders.push(home.join(GOOGLE_LOGIN));
        }
        login
    }

    pub fn of_opencode(env: &Env, home: &Path) -> Self {
        let places = [
            ("XDG_CONFIG_HOME", ".config"),
            ("XDG_DATA_HOME", ".local/share"),
            ("XDG_STATE_HOME", ".local/state"),
        ];
        let [settings, data, state] = places.map(|(variable, usual)| {
            env.get(variable)
                .map_or(home.join(usual), PathBuf::from)
                .join("opencode")
        });

        let mut login = Self::default();
        login.pass_starting_with(env, &["OPENCODE_"]);
        login.pass_starting_with(env, &places.map(|(variable, _)| variable));

        let logins = json_of(&data.join("auth.json"));
        let lacking = OPENCODE_KEYS
            .iter()
            .filter(|(provider, _)| logins[provider].is_null());
        login
            .variables
            .extend(lacking.map(|(_, variable)| (*variable).to_owned()));
        login
            .variables
            .extend(["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"].map(str::to_owned));

        let usual =
            ["opencode.json", "opencode.jsonc", "config.json"].map(|name| settings.join(name));
        for file in usual
            .into_iter()
            .chain(env.get("OPENCODE_CONFIG").map(PathBuf::from))
        {
            for reference in REFERENCE.captures_iter(&text_of(&file)) {
                match &reference[1] {
                    "env" => login.variables.push(reference[2].to_owned()),
                    _ => login.add_named_files(env, [&reference[2]]),
                }
            }
        }
        login.folders = vec![settings, data, state];
        login
    }
}
