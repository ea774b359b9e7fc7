//! The roles of the dialogue and their results. A field's comment is what the model reads about it.

use crate::flow::Role;
use crate::role;
use crate::view::finding::Evidence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const PLANNER: Role = role!("dialogue", "planner", Judgment, Code);
pub const CRITIC: Role = role!("dialogue", "critic", Judgment, Code);
pub const DEV: Role = role!("dialogue", "dev", Judgment, Code);
pub const ARBITRATOR: Role = role!("dialogue", "arbitrator", Judgment, Code);
pub const AGGREGATOR: Role = role!("dialogue", "aggregator", Standard, Code);
pub const LEAD: Role = role!("dialogue", "lead", Judgment, Code);
pub const REVISER: Role = role!("dialogue", "reviser", Standard, Code);

pub const ALL: &[&Role] = &[
    &PLANNER,
    &CRITIC,
    &DEV,
    &ARBITRATOR,
    &AGGREGATOR,
    &LEAD,
    &REVISER,
];

pub const DIMENSIONS: &[&str] = &[
    "Accuracy",
    "Missing dependencies",
    "Contradictions",
    "Scope creep",
    "Missing critical items",
    "Vagueness",
    "Over-engineering",
];
const CHECKS: &[&str] = &[
    "Right problem",
    "Right angle",
    "Project fit",
    "Integration",
    "Testability",
    "Scope",
    "Conflicts",
];
pub const CALLS: &[&str] = &["OVERRULE CRITIC", "UPHOLD CRITIC", "THIRD PATH"];
const PASS_MARK: usize = 4;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub heading: String,
    /// Markdown, without headings.
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Design {
    pub title: String,
    pub sections: Vec<Part>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Passage {
    /// The file's path.
    pub document: String,
    /// Its exact words, as one short passage. Empty only for an omission.
    #[serde(default)]
    pub quote: String,
    #[serde(default)]
    #[schemars(skip)]
    pub evidence: Evidence,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Objection {
    #[schemars(extend("enum" = DIMENSIONS))]
    pub dimension: String,
    #[serde(flatten)]
    pub at: Passage,
    pub problem: String,
    pub fix: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Score {
    pub document: String,
    /// From 1 to 5.
    pub score: usize,
    pub reason: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Critique {
    /// On a later pass: what the dev's replies have settled, and what not.
    #[serde(default)]
    pub remarks: String,
    pub findings: Vec<Objection>,
    /// One for each document.
    pub scores: Vec<Score>,
}

impl Critique {
    pub fn lowest(&self) -> usize {
        self.scores
            .iter()
            .map(|score| score.score)
            .min()
            .unwrap_or(0)
    }

    /// The gate is computed. Nothing that the critic writes can pass it.
    pub fn approves(&self) -> bool {
        self.lowest() >= PASS_MARK
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Response {
    /// The finding's number.
    pub finding: usize,
    /// True if the document should change.
    pub accept: bool,
    /// What exactly will change, or why nothing should.
    pub reply: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Defence {
    pub responses: Vec<Response>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    pub finding: usize,
    #[schemars(extend("enum" = CALLS))]
    pub call: String,
    /// For a third path, also what the document should say.
    pub reason: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Arbitration {
    pub resolutions: Vec<Resolution>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CrossIssue {
    pub problem: String,
    /// The passage in each chunk that is involved.
    pub passages: Vec<Passage>,
    /// What the document should say. Empty if only its author can settle this.
    #[serde(default)]
    pub resolution: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Aggregation {
    pub issues: Vec<CrossIssue>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GateCheck {
    #[schemars(extend("enum" = CHECKS))]
    pub check: String,
    #[schemars(extend("enum" = ["PASS", "HOLD"]))]
    pub verdict: String,
    /// One line on why.
    pub line: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// All seven.
    pub checks: Vec<GateCheck>,
    /// For each HOLD, what would lift it.
    #[serde(default)]
    pub blockers: Vec<String>,
    /// For a chunked document, the ids of the chunks that a HOLD concerns.
    #[serde(default)]
    pub chunks: Vec<String>,
}

impl Gate {
    pub fn check(&self) -> Result<(), String> {
        CHECKS
            .iter()
            .find(|wanted| !self.checks.iter().any(|check| check.check == **wanted))
            .map_or(Ok(()), |missing| {
                Err(format!("The check `{missing}` is missing."))
            })
    }

    pub fn holds(&self) -> bool {
        self.checks.iter().any(|check| check.verdict == "HOLD")
    }

    /// What stands in the way, given the chunks that have failed the aggregated gate.
    pub fn reasons(&self, failed: &[String]) -> Vec<String> {
        let holds = self
            .checks
            .iter()
            .filter(|check| check.verdict == "HOLD" && self.blockers.is_empty())
            .map(|check| check.line.clone());
        self.blockers
            .iter()
            .cloned()
            .chain(holds)
            .chain(
                failed
                    .iter()
                    .map(|chunk| format!("The chunk {chunk} needs another review.")),
            )
            .collect()
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// The number of the agreed change that this carries out.
    pub change: usize,
    pub document: String,
    /// A passage that stands in the file exactly once, copied exactly.
    pub old: String,
    pub new: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    pub edits: Vec<Edit>,
    /// Each agreed change that you could not make, and why.
    #[serde(default)]
    pub not_applied: Vec<String>,
}
