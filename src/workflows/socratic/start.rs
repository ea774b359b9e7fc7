//! How a session is started. The command line's `start` is written by hand, for its pre-flight.

use crate::flow::start::{
    Cursor, EditorCommand, EditorInput, Parameter, Start, StartAction, StartRequest, TextPrompt,
    ValueKind,
};
use std::path::Path;

pub const STARTS: &[Start] = &[Start {
    command: "start",
    help: "Start a session from a ticket",
    parameters: &[Parameter::positional("ticket", "TICKET", ValueKind::Text)],
    request: |arguments| StartRequest::about(arguments.text("ticket").unwrap_or_default()),
    editor: Some(EditorCommand {
        title: "Start session",
        input: EditorInput::Text {
            prompt: TextPrompt {
                label: "Ticket",
                question: "What should change? A sentence or a pasted ticket will do.",
                placeholder: None,
            },
        },
        choice: None,
    }),
    actions: &[
        StartAction {
            title: "Start session from this TODO",
            order: 10,
            request: from_todo,
        },
        StartAction {
            title: "Start session from the selection",
            order: 10,
            request: from_selection,
        },
        StartAction {
            title: "Start session from this ticket",
            order: 20,
            request: from_ticket,
        },
    ],
}];

/// Longer markers come before those that they end with.
const COMMENT_MARKERS: &[&str] = &["///", "//", "#", "--", "/*", "*", ";;", ";", "<!--", "%"];

fn from_todo(cursor: &Cursor) -> Option<StartRequest> {
    Some(with_source(&todo_text(cursor.rest)?, cursor))
}

fn from_selection(cursor: &Cursor) -> Option<StartRequest> {
    let selection = cursor.selection?;

    if todo_text(cursor.rest).is_some() {
        None
    } else if cursor.is_prose {
        Some(StartRequest::about(selection))
    } else {
        Some(with_source(selection, cursor))
    }
}

fn from_ticket(cursor: &Cursor) -> Option<StartRequest> {
    let path = cursor.path;
    let is_named_so = has_ticket_name(path) || path.parent().is_some_and(has_ticket_name);
    let is_template = path.iter().any(|part| part == ".github");

    let is_ticket = cursor.is_prose && is_named_so && !is_template;
    (is_ticket && !cursor.text.trim().is_empty()).then(|| StartRequest::about(cursor.text))
}

fn has_ticket_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    name.starts_with("ticket") || name.starts_with("issue")
}

fn with_source(ticket: &str, cursor: &Cursor) -> StartRequest {
    let line = cursor.line + 1;
    StartRequest::about(format!("{ticket}\n\nFrom {}:{line}.", cursor.file()))
}

/// The words of a TODO comment that starts on the first line of `text`, if it has several.
fn todo_text(text: &str) -> Option<String> {
    let mut lines = text.lines();
    let first = lines.next()?;
    let (before, mut after) = first.split_once("TODO").or(first.split_once("FIXME"))?;
    let marker = COMMENT_MARKERS
        .iter()
        .find(|marker| before.trim_end().ends_with(**marker))?;

    // Leave out the owner in `TODO(name)`.
    if after.starts_with('(') {
        (_, after) = after.split_once(')')?;
    }
    let mut comment = after.trim_start_matches([':', '-', ' ']).to_owned();

    // Only a comment that has its line to itself goes on below.
    if before.trim() == *marker {
        for line in lines {
            match line.trim_start().strip_prefix(marker) {
                Some(more) if more.starts_with(' ') && !more.contains("TODO") => comment += more,
                _ => break,
            }
        }
    }

    let comment = crate::text::one_line(&comment);
    let words = comment
        .trim_end_matches("*/")
        .trim_end_matches("-->")
        .trim();
    words.contains(' ').then(|| words.to_owned())
}
