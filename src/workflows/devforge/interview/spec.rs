//! The spec, as its writer hands it in and as a document.

use crate::doc::render;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ends an answer or a choice that the user did not make themselves.
pub const AUTOMATIC: &str = "(auto)";

#[derive(Serialize, Deserialize, JsonSchema)]
struct KeyDecision {
    decision: String,
    choice: String,
    why: String,
    /// The number of the question that settled it, or 0 if nobody was asked.
    #[serde(default)]
    question: usize,
}

impl KeyDecision {
    fn table_row(&self, answered_by_user: &[usize]) -> String {
        let cell = |text: &str| render::inline(text).replace('|', "\\|");

        // The record of the interview says who chose, whatever the writer has put.
        let mut choice = cell(self.choice.trim_end_matches(AUTOMATIC));
        if !answered_by_user.contains(&self.question) {
            choice += &format!(" {AUTOMATIC}");
        }
        format!(
            "| {} | {choice} | {} |",
            cell(&self.decision),
            cell(&self.why)
        )
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    title: String,
    problem_statement: String,
    solution: String,
    /// "As a …, I want …, so that …"
    user_stories: Vec<String>,
    key_decisions: Vec<KeyDecision>,
    /// Facts about what exists today. Only here may technical things be named.
    #[serde(default)]
    grounding: Vec<String>,
    #[serde(default)]
    out_of_scope: Vec<String>,
    #[serde(default)]
    open_questions: Vec<String>,
}

impl Spec {
    /// `answered_by_user` holds the numbers of questions. Any other decision is marked automatic.
    pub fn render(&self, answered_by_user: &[usize]) -> String {
        self.render_with(answered_by_user, &self.grounding)
    }

    /// The text in which nothing technical may be named.
    pub fn without_grounding(&self) -> String {
        self.render_with(&[], &[])
    }

    fn render_with(&self, answered_by_user: &[usize], grounding: &[String]) -> String {
        let mut decisions = "| Decision | Choice | Why |\n|---|---|---|".to_owned();
        for decision in &self.key_decisions {
            decisions += "\n";
            decisions += &decision.table_row(answered_by_user);
        }

        let sections = [
            ("Problem statement", render::block(&self.problem_statement)),
            ("Solution", render::block(&self.solution)),
            ("User stories", render::bullets(&self.user_stories)),
            ("Key decisions", decisions),
            (
                "Grounding (facts, not decisions)",
                render::bullets(grounding),
            ),
            ("Out of scope", render::bullets(&self.out_of_scope)),
            ("Open questions", render::bullets(&self.open_questions)),
        ];
        render::document(&self.title, &sections)
    }
}
