//! A step that drives a running artifact from outside, and whose every call is recorded.

use super::approval::Permit;
use crate::journal::ListKey;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Surface {
    Cli,
    Library,
    Service,
    Web,
    Native,
}

impl Surface {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cli => "cli",
            Self::Library => "library",
            Self::Service => "service",
            Self::Web => "web",
            Self::Native => "native",
        }
    }
}

#[derive(Clone)]
pub struct Probe {
    pub permit: Permit,
    pub surface: Surface,
    /// The command that starts the artifact.
    pub entry: String,
    /// What a call can be for. Each call names one.
    pub subjects: Vec<String>,
    /// Files that the artifact, and so the evaluator, cannot read.
    pub hidden: Vec<String>,
    /// Where the calls are recorded.
    pub observations: ListKey<Probed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probed {
    pub subject: String,
    pub action: String,
    pub outcome: String,
    pub was_running: bool,
}
