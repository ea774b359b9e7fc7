//! What a writer is told about its checks, and what it reports.

use super::{Check, CommandRun, Permit, Step};
use crate::doc::render;
use crate::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Progress {
    Done,
    DoneWithConcerns,
    NeedsContext,
    Blocked,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ImplementerReport {
    pub status: Progress,
    /// One or two sentences on all that now works, earlier rounds included.
    #[serde(default)]
    pub built: String,
    /// For NEEDS_CONTEXT or BLOCKED: what you found, what you need decided, and what you recommend.
    #[serde(default, deserialize_with = "or_empty")]
    pub question: String,
    #[serde(default)]
    pub concerns: Vec<String>,
    /// Choices that the plan left to you and that a later reader should know of.
    #[serde(default)]
    pub decisions: Vec<String>,
    #[serde(default)]
    pub debt: Vec<String>,
    /// What whoever deploys or operates this must do differently.
    #[serde(default)]
    pub runbook: Vec<String>,
    /// For all the work, earlier rounds included, in the style of `recent_commits` and the repository's rules. The subject is enough.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(with = "String")]
    pub commit_message: String,
    /// How many of the step's messages the writer had read.
    #[serde(default)]
    #[schemars(skip)]
    pub heard: usize,
}

fn or_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl ImplementerReport {
    pub fn claims_done(&self) -> bool {
        matches!(self.status, Progress::Done | Progress::DoneWithConcerns)
    }

    /// The message of the work's commit. The implementer's own comes first, and gets `body` if it is only a subject.
    pub fn message(&self, subject: &str, body: &str) -> String {
        match self.commit_message.trim() {
            "" => format!("{subject}\n\n{body}\n"),
            whole if whole.contains('\n') => format!("{whole}\n"),
            subject => format!("{subject}\n\n{body}\n"),
        }
    }

    fn check(&mut self, check: &Check) -> Result<(), String> {
        self.heard = check.heard;
        if self.status == Progress::DoneWithConcerns && self.concerns.is_empty() {
            return Err("DONE_WITH_CONCERNS needs at least one entry in `concerns`.".to_owned());
        }
        match (
            self.claims_done(),
            self.built.trim().is_empty(),
            self.question.trim().is_empty(),
        ) {
            (true, true, _) => Err("Say in `built` what now works.".to_owned()),
            (false, _, true) => Err("Say in `question` what you need.".to_owned()),
            _ => Ok(()),
        }
    }
}

impl Step<ImplementerReport> {
    /// Tells a writer what it has to prove and how it will be checked.
    pub fn briefed(self, permit: &Permit, behaviors: &[String], before: &[CommandRun]) -> Self {
        let standing = |ran: &CommandRun| match (ran.green, ran.failures.is_empty()) {
            (true, _) => format!("`{}` passes now.", ran.command),
            (false, true) => format!(
                "`{}` fails already, before any change of yours.",
                ran.command
            ),
            (false, false) => format!(
                "`{}` fails already on these, which are not yours to fix: {}",
                ran.command,
                text::clip(&ran.failures.join(", "), 2000)
            ),
        };
        let mut lines: Vec<String> = before.iter().map(standing).collect();
        let grants: Vec<String> = permit.grants().iter().map(ToString::to_string).collect();
        lines.push(format!(
            "Grants: {}.",
            if grants.is_empty() {
                "none".to_owned()
            } else {
                grants.join(", ")
            }
        ));
        self.input("behaviors_to_prove", render::numbered(behaviors, 1))
            .input("checks", lines.join("\n"))
            .check(ImplementerReport::check)
    }
}
