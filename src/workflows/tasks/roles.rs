//! The roles of the task runner and their results. A field's comment is what the model reads about it.

use crate::flow::Role;
use crate::proof::quotation::Quotation;
use crate::role;
use crate::view::finding::Evidence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const PLANNER: Role = role!("tasks", "task_planner", Judgment, Code);
pub const IMPLEMENTER: Role = role!("tasks", "implementer", Standard, Code);
pub const ADVISOR: Role = role!("tasks", "advisor", Judgment, Code);
pub const SPEC_REVIEWER: Role = role!("tasks", "spec_reviewer", Judgment, Code);
pub const QUALITY_REVIEWER: Role = role!("tasks", "quality_reviewer", Judgment, Code);
pub const RESOLVER: Role = role!("tasks", "resolver", Judgment, Code);

pub const ALL: &[&Role] = &[
    &PLANNER,
    &IMPLEMENTER,
    &ADVISOR,
    &SPEC_REVIEWER,
    &QUALITY_REVIEWER,
    &RESOLVER,
];

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Piece {
    pub title: String,
    /// All that an implementer who sees no other task needs to know.
    pub description: String,
    /// The positions, from 1, of the earlier tasks whose code it needs.
    #[serde(default)]
    pub depends_on: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Split {
    pub tasks: Vec<Piece>,
}

impl Split {
    pub fn check(&mut self, most: usize) -> Result<(), String> {
        if !(1..=most).contains(&self.tasks.len()) {
            return Err(format!("Give from 1 to {most} tasks."));
        }
        let forward = self.tasks.iter().zip(1..).find(|(task, number)| {
            task.depends_on
                .iter()
                .any(|other| !(1..*number).contains(other))
        });
        forward.map_or(Ok(()), |(_, number)| {
            Err(format!("Task {number} may depend only on tasks before it."))
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The answer, with the facts and `path:line` places that it rests on.
    pub answer: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub category: String,
    #[schemars(extend("enum" = ["Blocking", "Warning", "Info"]))]
    pub severity: String,
    /// What is wrong, and what would mend it.
    pub claim: String,
    #[serde(flatten)]
    pub at: Quotation,
    #[serde(default)]
    #[schemars(skip)]
    pub line: Option<usize>,
}

impl Remark {
    pub fn blocks(&self) -> bool {
        self.severity == "Blocking"
    }

    pub fn describe(&self) -> String {
        let place = self.at.path.as_ref().map_or(String::new(), |path| {
            format!(
                " ({path}{})",
                self.line.map_or(String::new(), |line| format!(":{line}"))
            )
        });
        format!(
            "{}, {}{}: {}{place}",
            self.category,
            self.severity,
            if self.at.evidence == Evidence::None {
                ", unverified"
            } else {
                ""
            },
            self.claim
        )
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// Empty if there is nothing to mend.
    pub findings: Vec<Remark>,
}
