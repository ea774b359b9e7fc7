//! The epic and its sub-issues, as a planner gives them and as the files that the user edits.

use super::technical_terms;
use crate::doc::{Doc, render};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Scenario {
    pub given: String,
    pub when: String,
    pub then: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SubIssue {
    pub title: String,
    pub user_story: String,
    pub proposed_behavior: String,
    pub acceptance_criteria: Vec<Scenario>,
    #[serde(default)]
    pub out_of_scope: Vec<String>,
    /// The positions, from 1, of the earlier issues that must be delivered first.
    #[serde(default)]
    pub depends_on: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Epic {
    pub title: String,
    pub goal: String,
    pub proposed_solution: String,
    #[serde(default)]
    pub key_decisions: Vec<String>,
    /// A line for each phase: what users can do once it is delivered.
    #[serde(default)]
    pub phased_delivery: Vec<String>,
    #[serde(default)]
    pub out_of_scope: Vec<String>,
    pub issues: Vec<SubIssue>,
}

impl Epic {
    pub fn check(&self) -> Result<(), String> {
        if !(1..=8).contains(&self.issues.len()) {
            return Err(
                "Give at most 8 issues: 3 to 8 for an epic, and 1 or 2 for a small change."
                    .to_owned(),
            );
        }
        let faulty = self.issues.iter().zip(1..).find(|(issue, number)| {
            issue.acceptance_criteria.is_empty()
                || issue
                    .depends_on
                    .iter()
                    .any(|other| !(1..*number).contains(other))
        });
        faulty.map_or(Ok(()), |(_, number)| {
            Err(format!(
                "Issue {number} needs acceptance criteria, and may depend only on issues before it."
            ))
        })
    }

    /// Each draft's number and text. The epic is 0, and one or two issues have none.
    pub fn drafts(&self, contested: &[String]) -> Vec<(usize, String)> {
        let contested = (!contested.is_empty()).then(|| {
            (
                "Contested (human arbitration needed)",
                render::bullets(contested),
            )
        });
        let epic = [
            ("Goal", render::block(&self.goal)),
            ("Proposed solution", render::block(&self.proposed_solution)),
            ("Key decisions", render::bullets(&self.key_decisions)),
            ("Phased delivery", render::bullets(&self.phased_delivery)),
            ("Out of scope", render::bullets(&self.out_of_scope)),
        ];
        let mut drafts =
            Vec::from_iter((self.issues.len() > 2).then(|| (0, &self.title, epic.to_vec())));
        for (issue, number) in self.issues.iter().zip(1..) {
            let scenario = |it: &Scenario| {
                format!(
                    "- **Given** {}\n  **When** {}\n  **Then** {}",
                    render::inline(&it.given),
                    render::inline(&it.when),
                    render::inline(&it.then)
                )
            };
            let sections = vec![
                ("User story", render::block(&issue.user_story)),
                ("Proposed behavior", render::block(&issue.proposed_behavior)),
                (
                    "Acceptance criteria",
                    render::or_none(issue.acceptance_criteria.iter().map(scenario).collect()),
                ),
                ("Out of scope", render::bullets(&issue.out_of_scope)),
                (
                    "Dependencies",
                    render::bullets(
                        issue
                            .depends_on
                            .iter()
                            .map(|other| format!("Draft {other}")),
                    ),
                ),
            ];
            drafts.push((number, &issue.title, sections));
        }
        drafts[0].2.extend(contested);
        drafts
            .into_iter()
            .map(|(number, title, sections)| (number, render::document(title, &sections)))
            .collect()
    }
}

/// A draft as it will be filed: without comments or technical details, and mentioning nobody.
pub struct Draft {
    pub number: usize,
    pub title: String,
    pub body: String,
    pub depends_on: Vec<usize>,
}

impl Draft {
    pub fn parse(number: usize, doc: &Doc) -> Option<Self> {
        let title = doc
            .sections()
            .next()
            .filter(|title| title.level() == 1 && !title.title().is_empty())?;
        let depends_on = doc
            .section_prose("Dependencies")
            .lines()
            .filter_map(|line| crate::doc::label::number_after("draft", line))
            .collect();
        Some(Self {
            number,
            title: technical_terms::strip(title.title()),
            body: render::without_mentions(&technical_terms::strip(&title.prose())),
            depends_on,
        })
    }
}
