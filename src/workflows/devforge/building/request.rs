//! What a building run is started with.

use crate::flow::Surface;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildRequest {
    /// Numbers on GitHub, or files.
    pub issues: Vec<String>,
    /// The user approves at the start, and not at the contract.
    pub no_gate: bool,
    pub max_rounds: Option<usize>,
    pub base: Option<String>,
    pub surface: Option<Surface>,
}
