//! The methods, a folder each: documents, roles and one function.

pub mod socratic;

use crate::flow::{Role, Workflow};

pub const ALL: &[&Workflow] = &[&socratic::WORKFLOW];

pub fn roles() -> impl Iterator<Item = &'static Role> {
    ALL.iter().flat_map(|workflow| workflow.roles).copied()
}

/// A name for a run, from the first telling words of its subject.
pub fn suggest_name(subject: &str) -> String {
    const FILLER: &[&str] = &[
        "a", "an", "the", "to", "of", "for", "in", "on", "and", "that", "be", "is", "it", "we", "should", "todo",
        "fixme", "plan", "or", "more", "with", "when", "from", "as", "at", "by", "if", "are", "can", "must", "this",
    ];
    let slug = slug::slugify(crate::text::headline(subject.trim().lines().next().unwrap_or(""), 200));
    let words: Vec<&str> = slug
        .split('-')
        .filter(|word| (1..=14).contains(&word.len()) && !FILLER.contains(word) && word.parse::<u64>().is_err())
        .take(4)
        .collect();
    if words.is_empty() { "session".to_owned() } else { words.join("-") }
}

pub fn check_name(name: &str) -> Result<(), String> {
    let slug = !name.is_empty()
        && name.len() <= 64
        && name
            .split(['-', '_'])
            .all(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit()));
    if !slug {
        return Err(format!(
            "`{name}` is not a usable name. Use up to 64 lower-case letters, digits and hyphens, such as `{}`.",
            suggest_name(name)
        ));
    }
    match name.strip_suffix("-plan") {
        Some(stem) => Err(format!(
            "A name cannot end in `-plan`, since `{name}.md` would be the plan of `{stem}`. Choose another."
        )),
        None => Ok(()),
    }
}

/// The title of a document, as the first line that starts with `# ` gives it. This does not parse the document.
pub fn title(text: &str) -> Option<(String, &str)> {
    let line =
        text.trim_start_matches('\u{feff}').lines().take(60).find_map(|line| {
            line.trim_start().strip_prefix('#').filter(|rest| rest.starts_with(char::is_whitespace))
        })?;
    crate::doc::label::split(line)
}
