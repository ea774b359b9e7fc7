//! What is under review at each of the three gates.

use super::plan::{DEFERRED, OPTIONS, PLAN, RECOMMENDATION};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Options,
    Plan,
    Diff,
}

impl Target {
    /// How a review's `target:` line names it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Options => "option-choice",
            Self::Plan => "plan",
            Self::Diff => "diff",
        }
    }

    /// How a message names it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Options => "options",
            Self::Plan => "plan",
            Self::Diff => "diff",
        }
    }

    /// The sections of the plan file that it consists of, or is held against.
    pub fn subject(self) -> &'static [&'static str] {
        match self {
            Self::Options => &[OPTIONS, RECOMMENDATION, DEFERRED],
            Self::Plan | Self::Diff => &[PLAN],
        }
    }
}
