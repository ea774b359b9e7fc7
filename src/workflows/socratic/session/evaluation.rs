//! The `## Task evaluation` section: whether there is enough to plan from, round by round.

use super::titles::EVALUATION;
use crate::doc::patch::Patch;
use crate::doc::{Doc, label};
use crate::text::{self, Span};

#[derive(Default)]
pub struct TaskEvaluation {
    pub rounds: usize,
    /// The last round's verdict.
    pub is_sufficient: bool,
    /// The clarifying questions of all rounds.
    pub questions: Vec<Span>,
}

impl TaskEvaluation {
    pub(super) fn parse(doc: &Doc) -> Self {
        let mut evaluation = Self::default();
        let Some(section) = doc.section(EVALUATION) else {
            return evaluation;
        };
        let body = section.body();

        // A list of questions runs from its label to the next verdict or list of gaps.
        let mut lists = Vec::new();
        let mut list_start = None;
        for line in doc.lines(body.clone()) {
            let key = text::key(line.text);
            let verdict = read_verdict(line.text, &key);

            if verdict.is_some() || key == "gaps" {
                if let Some(start) = list_start.take() {
                    lists.push(start..line.span.start);
                }
            } else if key == "clarifyingquestions" {
                list_start = Some(line.span.end);
            }

            if let Some(is_sufficient) = verdict {
                evaluation.rounds += 1;
                evaluation.is_sufficient = is_sufficient;
            }
        }
        if let Some(start) = list_start {
            lists.push(start..body.end);
        }

        let items = lists.into_iter().flat_map(|list| doc.items(list));
        evaluation.questions = items.map(|item| item.own).collect();
        evaluation
    }

    /// Adds a round. `body` starts with its verdict.
    pub fn patch(round: usize, body: &str) -> Patch {
        let rerun = if round > 1 {
            format!("Re-run {}: ", round - 1)
        } else {
            String::new()
        };
        Patch::fill(EVALUATION, format!("{rerun}verdict: {body}"))
    }
}

/// Whether a line's verdict is "sufficient", if it gives one. `key` is the line's [`text::key`].
fn read_verdict(line: &str, key: &str) -> Option<bool> {
    let after_round = key
        .trim_start_matches("rerun")
        .trim_start_matches("round")
        .trim_start_matches(|c: char| c.is_ascii_digit());

    // A list item needs the label, since a gap can start with "Insufficient" too.
    let verdict = match after_round.strip_prefix("verdict") {
        Some(verdict) => verdict,
        None if label::after_marker(line).is_none() => after_round,
        None => return None,
    };

    if verdict.starts_with("sufficient") {
        Some(true)
    } else if verdict.starts_with("insufficient") {
        Some(false)
    } else {
        None
    }
}
