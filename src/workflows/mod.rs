//! The methods, a folder each: documents, roles and one function.

pub mod devforge;
pub mod dialectic;
pub mod dialogue;
pub mod socratic;
pub mod tasks;

use crate::doc::patch::Patch;
use crate::flow::{Cx, Flow, REQUEST, Role, Transaction, Workflow};
use crate::view::DiagnosticCode;
use serde::de::DeserializeOwned;

pub const ALL: &[&Workflow] = &[
    &socratic::WORKFLOW,
    &dialogue::WORKFLOW,
    &dialectic::WORKFLOW,
    &tasks::WORKFLOW,
    &devforge::INTERVIEW,
    &devforge::PLANNING,
    &devforge::BUILDING,
];

pub fn roles() -> impl Iterator<Item = &'static Role> {
    ALL.iter().flat_map(|workflow| workflow.roles).copied()
}

/// A name for a run, from the first telling words of its subject, or else from its workflow.
pub fn suggest_name(subject: &str, workflow: &str) -> String {
    const FILLER: &[&str] = &[
        "a", "an", "the", "to", "of", "for", "in", "on", "and", "that", "be", "is", "it", "we",
        "should", "todo", "fixme", "plan", "or", "more", "with", "when", "from", "as", "at", "by",
        "if", "are", "can", "must", "this", "md",
    ];
    let slug = slug::slugify(crate::text::headline(
        subject.trim().lines().next().unwrap_or(""),
        200,
    ));
    let words: Vec<&str> = slug
        .split('-')
        .filter(|word| {
            (1..=14).contains(&word.len()) && !FILLER.contains(word) && word.parse::<u64>().is_err()
        })
        .take(4)
        .collect();
    if words.is_empty() {
        workflow.replace(socratic::WORKFLOW.name, "session")
    } else {
        words.join("-")
    }
}

pub fn check_name(name: &str) -> Result<(), String> {
    let slug = !name.is_empty()
        && name.len() <= 64
        && name.split(['-', '_']).all(|word| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        });
    if !slug {
        return Err(format!(
            "`{name}` is not a usable name. Use up to 64 lower-case letters, digits and hyphens, such as `{}`.",
            suggest_name(name, "run")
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
    let line = text
        .trim_start_matches('\u{feff}')
        .lines()
        .take(60)
        .find_map(|line| {
            line.trim_start()
                .strip_prefix('#')
                .filter(|rest| rest.starts_with(char::is_whitespace))
        })?;
    crate::doc::label::split(line)
}

/// The run that a file is the main document of, if it is in `folder` and its title starts with `label`.
fn titled(file: &str, text: &str, folder: &str, label: &str) -> Option<String> {
    let stem = file
        .strip_prefix(folder)?
        .strip_prefix('/')?
        .strip_suffix(".md")?;
    (title(text)?.0 == label).then(|| stem.to_owned())
}

fn parse_request<T: DeserializeOwned>(request: &serde_json::Value) -> Result<T, String> {
    T::deserialize(request).map_err(|error| format!("That request cannot be understood: {error}."))
}

/// Starts a run with its request and its main document.
fn opening(request: impl serde::Serialize, file: &str, text: String) -> Transaction {
    let commit = Transaction::go()
        .fact(REQUEST, request)
        .patch(file, Patch::Create { text });
    // A folder that ignores itself needs no line in a file of the user's.
    match file
        .strip_prefix(".socratic/")
        .and_then(|inside| inside.split_once('/'))
    {
        Some((folder, _)) => commit.patch(
            &format!(".socratic/{folder}/.gitignore"),
            Patch::Line {
                line: "*".to_owned(),
            },
        ),
        None => commit,
    }
}

/// What a run was started with. A document that came from elsewhere has no request here, and is only read.
fn request<T: DeserializeOwned>(cx: &mut Cx) -> Option<T> {
    cx.status("recorded");
    cx.fact(REQUEST)
}

/// The text of a file that the user has named.
fn named_text(cx: &mut Cx, file: &str) -> Flow<String> {
    match cx.doc(file).filter(|doc| !doc.text().trim().is_empty()) {
        Some(doc) => Ok(doc.text().trim_start_matches('\u{feff}').replace("\r\n", "\n")),
        None => cx.stop(
            DiagnosticCode::Failed,
            cx.home(),
            format!("{file} is missing, empty, a secret or outside the repository. Mend that, then resume."),
        ),
    }
}

/// Sends back a result that leaves out one of the numbered points that it was to answer.
fn each_answered(
    mut wanted: impl Iterator<Item = usize>,
    is_answered: impl Fn(usize) -> bool,
) -> Result<(), String> {
    let missing = wanted.find(|number| !is_answered(*number));
    missing.map_or(Ok(()), |number| {
        Err(format!(
            "Number {number} has no answer. Every one needs one."
        ))
    })
}
