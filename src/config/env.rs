//! The environment of the client that asks for a step.

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A variable in a header's value.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::text::pattern(r"\$\{(\w+)\}"));

/// A client's environment variables. They are held in memory only, and never printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    pub fn current() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                variables.insert(name, value);
            }
        }
        Self(variables)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let value = if cfg!(windows) {
            // Windows spells PATH as `Path`, and means the same by both.
            let (_, value) = self
                .0
                .iter()
                .find(|(other, _)| other.eq_ignore_ascii_case(name))?;
            value
        } else {
            self.0.get(name)?
        };
        (!value.is_empty()).then_some(value)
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
        for name in variables_in(text) {
            whole = whole.replace(&format!("${{{name}}}"), self.require(name, user)?);
        }
        Ok(whole)
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.get("HOME")
            .or(self.get("USERPROFILE"))
            .map(PathBuf::from)
    }

    /// A program on this environment's PATH. Relative entries would find a repository's files, and
    /// are skipped.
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

/// The names of the variables that [`Env::substitute`] would replace in a text.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    VARIABLE.captures_iter(text).map(|found| {
        let (_, [name]) = found.extract();
        name
    })
}
