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

/// `files` are those that the text names.
pub fn behaviors(text: &str, files: &[&str]) -> Vec<String> {
    let (mut listed, mut depth): (Vec<String>, Option<Option<usize>>) = (Vec::new(), None);

    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (indent, item) = (
            line.len() - line.trim_start().len(),
            label::after_marker(line.trim_start()),
        );
        if let Some(found) = HEADING.captures(line) {
            listed.extend(
                found
                    .get(1)
                    .map(|rest| rest.as_str().trim().to_owned())
                    .filter(|rest| !rest.is_empty()),
            );
            depth = Some(None);
            continue;
        }
        match (depth, item, listed.last_mut()) {
            (Some(Some(first)), _, Some(last)) if indent > first => {
                *last += &format!(" {}", line.trim())
            }
            (Some(first), Some(item), _) if first.is_none_or(|first| first == indent) => {
                let unticked = ["[ ]", "[x]", "[X]"]
                    .iter()
                    .find_map(|tick| item.strip_prefix(tick));
                listed.push(text::one_line(unticked.unwrap_or(item)));
                depth = Some(Some(indent));
            }
            _ => depth = None,
        }
    }

    match () {
        () if !files.is_empty()
            && files.iter().all(|file| sides::is_documentation(file))
            && listed.is_empty() =>
        {
            Vec::new()
        }
        () if listed.is_empty() => vec![UNLISTED.to_owned()],
        () => listed
            .into_iter()
            .filter(|criterion| !NOT_A_BEHAVIOR.is_match(criterion))
            .collect(),
    }
}
