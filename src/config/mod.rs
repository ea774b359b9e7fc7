//! Settings: the user's, the repository's, and the environment of the client that asks for a step.

mod address;
pub mod file_patterns;
pub mod models;
mod prices;
pub mod project;
pub mod services;
mod settings;
mod usual_test;

pub use address::Address;
pub use prices::Price;
pub use settings::{Api, CommandLine, Effort, Limits, Provider, Settings};

use anyhow::{Context, Result, anyhow};
use etcetera::BaseStrategy;
use regex::Regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The variables that hold a token for github.com, and for any other host.
pub const GITHUB_TOKENS: [[&str; 2]; 2] = [
    ["GH_TOKEN", "GITHUB_TOKEN"],
    ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
];

/// A variable in a header's value.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::text::pattern(r"\$\{(\w+)\}"));

/// A client's environment variables. They are held in memory only, and never printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    pub fn current() -> Self {
        Self(
            std::env::vars_os()
                .filter_map(|(name, value)| {
                    Some((name.into_string().ok()?, value.into_string().ok()?))
                })
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        // Windows spells PATH as `Path`, and means the same by both.
        let in_any_case = || {
            self.0
                .iter()
                .find(|(other, _)| other.eq_ignore_ascii_case(name))
                .map(|(_, value)| value)
        };
        let value = if cfg!(windows) {
            in_any_case()
        } else {
            self.0.get(name)
        };
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A variable that `user`, such as a model, cannot do without.
    pub fn require(&self, name: &str, user: &str) -> Result<&str> {
        self.get(name).with_context(|| {
            format!(
                "{name} is not set, and {user} needs it. Set it where you start the editor or the command, then retry"
            )
        })
    }

    /// The text with each `${NAME}` replaced by that variable's value.
    pub fn substitute(&self, text: &str, user: &str) -> Result<String> {
        let mut whole = text.to_owned();
        for found in VARIABLE.captures_iter(text) {
            whole = whole.replace(&found[0], self.require(&found[1], user)?);
        }
        Ok(whole)
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.get("HOME")
            .or(self.get("USERPROFILE"))
            .map(PathBuf::from)
    }

    /// A program on this environment's PATH. Relative entries would find a repository's files, and are skipped.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let folders =
            std::env::split_paths(self.get("PATH")?).filter(|folder| folder.is_absolute());
        which::which_in(program, std::env::join_paths(folders).ok(), "/").ok()
    }

    /// The arguments that run one line of POSIX shell.
    pub fn shell(&self, line: &str) -> Vec<String> {
        crate::platform::shell(line, || self.which("git"))
    }

    /// A path in the settings, in which `~` stands for the home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.to_owned(),
        }
    }
}

/// This user's folders.
#[derive(Clone, Debug)]
pub struct Folders {
    pub settings: PathBuf,
    pub state: PathBuf,
    pub runtime: Option<PathBuf>,
}

impl Folders {
    pub fn current() -> Result<Self> {
        let base = etcetera::choose_base_strategy().context("There is no home folder. Set HOME")?;
        let chosen = std::env::var_os("SOCRATIC_CONFIG")
            .filter(|path| !path.is_empty())
            .map(std::path::absolute)
            .transpose()?;
        Ok(Self {
            settings: chosen.unwrap_or_else(|| base.config_dir().join("socratic/config.toml")),
            state: base
                .state_dir()
                .unwrap_or_else(|| base.cache_dir())
                .join("socratic"),
            runtime: base.runtime_dir().map(|folder| folder.join("socratic")),
        })
    }
}

/// Whoever set a run going. Its steps use this environment and these settings.
#[derive(Clone)]
pub struct Caller {
    pub env: Env,
    pub settings: Settings,
    pub settings_path: PathBuf,
}

impl Caller {
    pub fn load(env: Env, settings_path: &Path) -> Result<Self> {
        let settings: Settings = read_toml(settings_path)?.unwrap_or_default();
        settings
            .check()
            .map_err(|fault| anyhow!("{}: {fault}", settings_path.display()))?;
        Ok(Self {
            env,
            settings,
            settings_path: settings_path.to_owned(),
        })
    }

    /// The variables that hold keys. No grant passes one of them to a command.
    pub fn key_variables(&self) -> Vec<&str> {
        let named = self
            .settings
            .providers
            .values()
            .filter_map(|provider| provider.api_key_env.as_deref());
        let headers = self
            .settings
            .providers
            .values()
            .flat_map(|provider| provider.headers.values());
        let in_headers = headers
            .flat_map(|value| VARIABLE.captures_iter(value))
            .filter_map(|found| found.get(1));
        let named = named
            .chain(in_headers.map(|name| name.as_str()))
            .chain(["ANTHROPIC_CUSTOM_HEADERS"]);
        named
            .chain(services::key_variables())
            .chain(GITHUB_TOKENS.into_iter().flatten())
            .collect()
    }

    /// The text without any key that this environment holds.
    pub fn redact(&self, text: &str) -> String {
        let keys = self
            .key_variables()
            .into_iter()
            .filter_map(|name| self.env.get(name))
            .map(str::trim)
            .filter(|key| key.len() >= 8);
        keys.fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }
}

/// The parser's message, with the usual cause where the line shows one.
fn explain(message: &str, line: &str) -> String {
    let key = line.split('=').next().unwrap_or("").trim();
    match message
        .split_once(", expected ")
        .filter(|_| message.starts_with("invalid "))
    {
        _ if line.contains(['“', '”', '‘', '’']) => {
            "This line has curly quotes. Type straight ones.".to_owned()
        }
        _ if line.contains('\u{a0}') => {
            "This line has a no-break space. Type an ordinary one.".to_owned()
        }
        Some((_, "a string")) if key.contains('.') => {
            format!("A key with a dot needs quotes: \"{key}\".")
        }
        Some((_, "usize" | "u64" | "u32")) => {
            format!("`{key}` must be a whole number, without quotes or a sign.")
        }
        Some((_, "a sequence")) => format!("`{key}` must be a list, such as [\"one\", \"two\"]."),
        // The parser quotes the value, which may be a key in the wrong place.
        Some((_, expected)) if expected.starts_with("struct ") || expected == "a map" => {
            format!("`{key}` must be a [table].")
        }
        Some((_, expected)) => format!("`{key}` must be {expected}."),
        _ => message.to_owned(),
    }
}

/// The text of a settings file that may be missing.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = crate::store::disk::read(path)? else {
        return Ok(None);
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    anyhow::ensure!(
        !malformed,
        "{} is not UTF-8. Save it as UTF-8.",
        path.display()
    );
    Ok(Some(text.into_owned()))
}

/// Reads a TOML file that may be missing. An unknown key's error names the nearest known one.
fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_text(path)? else {
        return Ok(None);
    };
    toml::from_str(&text).map(Some).map_err(|error| {
        // The line itself is not quoted: it may hold a key that was pasted in the wrong place.
        let line = error.span().map_or(1, |span| {
            text[..text.floor_char_boundary(span.start)]
                .matches('\n')
                .count()
                + 1
        });
        let names: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let fault = match names
            .split_first()
            .filter(|_| error.message().starts_with("unknown "))
        {
            Some((unknown, known)) if !known.is_empty() => {
                let nearest = crate::text::nearest(unknown, known.iter().copied())
                    .filter(|nearest| strsim::jaro(unknown, nearest) > 0.7);
                let guess = nearest.map_or(String::new(), |nearest| {
                    format!(" Did you mean `{nearest}`?")
                });
                format!(
                    "`{unknown}` is not known here.{guess} The choices are {}.",
                    known.join(", ")
                )
            }
            _ => explain(error.message(), text.lines().nth(line - 1).unwrap_or("")),
        };
        anyhow!("{}:{line}: {fault}", path.display())
    })
}
