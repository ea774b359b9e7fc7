//! The behaviours that a task has to prove, read from its own text.

use crate::doc::label;
use crate::proof::sides;
use crate::text::{self, pattern};
use regex::Regex;
use std::sync::LazyLock;

/// For a task that lists no criteria.
const UNLISTED: &str = "The main thing that the task's text says will be true";

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^[-*#_\s]*(?:(?:acceptance|success|exit|completion)(?: criteria)?|criteria|done when|definition of done|(?:testable )?behaviou?rs)[*_\s]*(?::[*_\s]*(.*))?$",
    )
});

/// What the daemon checks anyway, or no test can.
static NOT_A_BEHAVIOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(?:(?:all|the|existing|new|unit) )*(?:tests?|suite|lint\w*|clippy|ci|build|`[^`]*(?:test|lint|clippy|build|check)[^`]*`) (?:still |all )?(?:pass|succeed|is green|are green|is clean)|\b(?:readme|changelog|documentation|docs)\b|\bis documented",
    )
});

/// Where the reader of a task's text stands.
#[derive(Clone, Copy)]
enum Position {
    Elsewhere,
    AfterHeading,
    /// With the indent of the list's items.
    InList(usize),
}

fn without_checkbox(item: &str) -> &str {
    ["[ ]", "[x]", "[X]"]
        .iter()
        .find_map(|checkbox| item.strip_prefix(checkbox))
        .unwrap_or(item)
}

/// The items below each heading such as "Acceptance criteria".
fn listed_criteria(text: &str) -> Vec<String> {
    let mut criteria: Vec<String> = Vec::new();
    let mut position = Position::Elsewhere;

    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if let Some(heading) = HEADING.captures(line) {
            let same_line = heading.get(1).map_or("", |rest| rest.as_str().trim());
            if !same_line.is_empty() {
                criteria.push(same_line.to_owned());
            }
            position = Position::AfterHeading;
            continue;
        }

        let indent = line.len() - line.trim_start().len();
        let is_in_the_list = match (position, criteria.last_mut()) {
            (Position::InList(items), Some(last)) if indent > items => {
                *last += &format!(" {}", line.trim());
                continue;
            }
            (Position::InList(items), _) => indent == items,
            (Position::AfterHeading, _) => true,
            (Position::Elsewhere, _) => false,
        };

        position = Position::Elsewhere;
        if is_in_the_list && let Some(item) = label::after_marker(line.trim_start()) {
            criteria.push(text::one_line(without_checkbox(item)));
            position = Position::InList(indent);
        }
    }
    criteria
}

/// `files` are those that the text names.
pub fn behaviors(text: &str, files: &[&str]) -> Vec<String> {
    let mut criteria = listed_criteria(text);
    if criteria.is_empty() {
        let is_only_documentation =
            !files.is_empty() && files.iter().all(|file| sides::is_documentation(file));
        return if is_only_documentation {
            Vec::new()
        } else {
            vec![UNLISTED.to_owned()]
        };
    }

    criteria.retain(|criterion| !NOT_A_BEHAVIOR.is_match(criterion));
    criteria
}
