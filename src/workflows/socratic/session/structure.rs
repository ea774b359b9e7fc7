//! Refusing a document that could be read in two ways.

use crate::doc::patch::Patch;
use crate::doc::{Doc, label};
use crate::flow::{Cx, Flow, Transaction};
use crate::text::{self, Span};
use crate::view::{ActionKind, DiagnosticCode, Offer, Place};
use crate::workflows::socratic::plan;
use memchr::memmem;

struct Malformed {
    span: Span,
    message: String,
}

impl Malformed {
    fn at(span: Span, message: impl Into<String>) -> Option<Self> {
        Some(Self {
            span,
            message: message.into(),
        })
    }
}

/// Stops at the first fault. Each of the `unique` sections may be there only once.
pub(super) fn check(cx: &mut Cx, file: &str, doc: &Doc, unique: &[&str]) -> Flow<()> {
    if let Some(line) = find_unspaced_heading(doc) {
        return stop_at_unspaced_heading(cx, file, doc, line);
    }

    let fault = find_unclosed_block(doc)
        .or_else(|| find_merge_conflict(doc))
        .or_else(|| find_unnumbered_option(doc))
        .or_else(|| find_wrong_section(doc, unique));
    match fault {
        Some(fault) => cx.stop(
            DiagnosticCode::Format,
            Place::new(file, fault.span),
            fault.message,
        ),
        None => Ok(()),
    }
}

/// Whether a span lies outside every fence and comment.
fn is_prose(doc: &Doc, span: Span) -> bool {
    doc.lines(span).next().is_some()
}

/// The line of a heading such as `##Ticket`.
fn find_unspaced_heading(doc: &Doc) -> Option<Span> {
    let text = doc.text();
    for newline in memmem::find_iter(text.as_bytes(), b"\n##") {
        let start = newline + 1;
        let is_unspaced = text[start..]
            .trim_start_matches('#')
            .starts_with(char::is_alphabetic);
        if is_unspaced && is_prose(doc, start..start + "##".len()) {
            return Some(doc.index().span(text, doc.index().line(start)));
        }
    }
    None
}

fn stop_at_unspaced_heading(cx: &mut Cx, file: &str, doc: &Doc, line: Span) -> Flow<()> {
    let heading = &doc.text()[line.clone()];
    let title = heading.trim_start_matches('#');
    let hashes = &heading[..heading.len() - title.len()];
    let spaced = Patch::Replace {
        old: heading.to_owned(),
        new: format!("{hashes} {title}"),
    };

    let place = Place::new(file, line);
    let fix = Transaction::default().patch(file, spaced);
    cx.offer(
        Offer::fixed(ActionKind::Fix, "Add the space", fix)
            .about([heading])
            .at(place.clone()),
    );

    let message = "This is no heading until a space follows the `#` signs. Add one.";
    cx.stop(DiagnosticCode::Format, place, message)
}

fn find_unclosed_block(doc: &Doc) -> Option<Malformed> {
    let (span, closer) = doc.unclosed()?;
    Malformed::at(
        span,
        format!("This is never closed, so it hides the rest of the file. End it with {closer}."),
    )
}

fn find_merge_conflict(doc: &Doc) -> Option<Malformed> {
    let start = memmem::find(doc.text().as_bytes(), b"\n<<<<<<< ")? + 1;
    let marker = start..start + "<<<<<<<".len();
    if !is_prose(doc, marker.clone()) {
        return None;
    }
    Malformed::at(
        marker,
        "The file has a merge conflict. Keep one side, and remove the markers.",
    )
}

fn find_unnumbered_option(doc: &Doc) -> Option<Malformed> {
    let is_misnamed = |title: &str| {
        title.starts_with(|c: char| c.is_ascii_digit())
            || (title.starts_with("Option ") && label::number_after("option", title).is_none())
    };
    let option = doc
        .section(plan::OPTIONS)?
        .descendants()
        .find(|section| section.level() == 3 && is_misnamed(section.title()))?;
    Malformed::at(
        option.line(),
        "An option needs a number. Write it as `### Option 2 — title`.",
    )
}

/// A section that is repeated, or that only an early version of the skill wrote.
fn find_wrong_section(doc: &Doc, unique: &[&str]) -> Option<Malformed> {
    let unique: Vec<String> = unique.iter().map(|title| text::key(title)).collect();

    let mut seen = Vec::new();
    for section in doc.sections().filter(|section| section.level() == 2) {
        let key = section.key();
        if matches!(key, "engineeringquestions" | "planselected") || plan::is_option_heading(key) {
            return Malformed::at(
                section.line(),
                "This file comes from an early version of the socratic-dev skill, in which \
                 `plan-pending` meant \"choose an option\". Finish it with that version, or start \
                 a new session from its ticket.",
            );
        }

        if seen.contains(&key) {
            let title = section.title();
            return Malformed::at(
                section.line(),
                format!("There is a `## {title}` above already. Merge the two, or remove one."),
            );
        }
        if unique.iter().any(|title| title == key) {
            seen.push(key);
        }
    }
    None
}
