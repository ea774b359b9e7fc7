//! What commands may have beyond the sandbox's defaults.

use crate::doc::label;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Network,
    /// A TCP port on the host's loopback, such as a local database's.
    Port(u16),
    Variable(String),
    /// A secret file of the checkout, or a folder of them, named from the root.
    File(String),
    /// One command line, where there is no sandbox.
    Command(String),
    /// Every simple command that starts with these words, where there is no sandbox.
    Prefix(String),
}

impl Grant {
    pub const FORMS: &str = "`network`, `port 5432`, `env NAME` or `file PATH`";

    /// Reads a grant as plans and settings spell it.
    pub fn parse(source: &str) -> Option<Self> {
        let source = label::code(source).trim_end_matches('.');
        let (kind, rest) = source.split_once([' ', ':']).unwrap_or((source, ""));
        let rest = rest.trim();

        let is_name =
            !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_relative_path = !rest.is_empty() && !rest.starts_with(['/', '~']);
        match kind.to_lowercase().as_str() {
            "network" if rest.is_empty() => Some(Self::Network),
            "port" | "localhost" | "127.0.0.1" => rest.parse().ok().map(Self::Port),
            "env" if is_name => Some(Self::Variable(rest.to_owned())),
            "file" if is_relative_path => Some(Self::File(rest.to_owned())),
            _ => None,
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network => write!(f, "network"),
            Self::Port(port) => write!(f, "port {port}"),
            Self::Variable(name) => write!(f, "env {name}"),
            Self::File(file) => write!(f, "file {file}"),
            Self::Command(command) => write!(f, "command {command}"),
            Self::Prefix(prefix) => write!(f, "commands that start with {prefix}"),
        }
    }
}
