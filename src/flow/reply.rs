//! The line on which the user types a rebuttal, in an editor that cannot ask for text.

use crate::doc::Doc;
use crate::doc::patch::Patch;
use crate::journal::{Reveal, Transaction};
use crate::text::{self, Span};
use crate::view::Place;
use std::collections::BTreeMap;

const NUMBERED: &str = "> reply to finding ";
const BELOW_ENTRY: &str = "> reply:";

/// Where the reply to one finding is typed, and what has been typed there.
pub struct ReplyLine {
    pub file: String,
    pub syntax: ReplySyntax,
    pub typed: Option<TypedReply>,
}

pub enum ReplySyntax {
    /// `> reply to finding 3:`, at the end of a document that is only appended to.
    Numbered(usize),
    /// `> reply:`, below the finding's entry, which has this text.
    BelowEntry(String),
}

/// A reply that stands in a document, and has not been submitted.
#[derive(Clone)]
pub struct TypedReply {
    pub span: Span,
    /// The text at `span`, with its marker.
    pub source: String,
    /// Empty while nothing follows the marker.
    pub words: String,
}

impl ReplyLine {
    pub(super) fn place(&self) -> Option<Place> {
        let typed = self.typed.as_ref()?;
        Some(Place::new(&self.file, typed.span.clone()))
    }

    pub(super) fn reason(&self) -> Option<&str> {
        let words = self.typed.as_ref()?.words.as_str();
        (!words.is_empty()).then_some(words)
    }

    /// Whether a client with an input box is to ask for the reason. A reply below the entry is
    /// certain to be about this finding, while a number may be left from an earlier review.
    pub(super) fn needs_prompt(&self) -> bool {
        match self.syntax {
            ReplySyntax::Numbered(_) => true,
            ReplySyntax::BelowEntry(_) => self.reason().is_none(),
        }
    }

    /// Adds the line if it is not there, and takes the user to it.
    pub(super) fn open(&self) -> Transaction {
        let marker = self.marker();
        let key = marker.clone();
        let body = format!("{marker} ");
        let (patch, after, noun) = match &self.syntax {
            ReplySyntax::Numbered(_) => (
                Patch::Append {
                    section: None,
                    key,
                    body,
                },
                String::new(),
                "reason",
            ),
            ReplySyntax::BelowEntry(entry) => (
                Patch::After {
                    anchor: entry.clone(),
                    key,
                    body,
                },
                entry.clone(),
                "rebuttal",
            ),
        };

        let notice = format!("Type your {noun} after `{marker}`, then choose Rebut finding again.");
        let reveal = Reveal::Line {
            file: self.file.clone(),
            after,
            marker,
        };
        Transaction::revealing(reveal)
            .patch(&self.file, patch)
            .notice(notice)
    }

    /// What becomes of a typed reply once there is a ruling. `is_recorded` says that the ruling
    /// has taken up its words.
    pub(super) fn close(&self, is_recorded: bool) -> Option<Patch> {
        let typed = self.typed.as_ref()?;
        match self.syntax {
            // A later review numbers its findings afresh, so the marker must not outlast a ruling.
            ReplySyntax::Numbered(number) => Some(Patch::Replace {
                old: self.marker(),
                new: format!("> replied to finding {number}:"),
            }),
            ReplySyntax::BelowEntry(_) if is_recorded => Some(Patch::Remove {
                passage: typed.source.clone(),
            }),
            ReplySyntax::BelowEntry(_) => None,
        }
    }

    fn marker(&self) -> String {
        match self.syntax {
            ReplySyntax::Numbered(number) => format!("{NUMBERED}{number}:"),
            ReplySyntax::BelowEntry(_) => BELOW_ENTRY.to_owned(),
        }
    }
}

/// The replies in a document, by the number of their finding.
pub(super) type NumberedReplies = BTreeMap<usize, TypedReply>;

pub(super) fn numbered_replies(doc: &Doc) -> NumberedReplies {
    let markers = doc.text().match_indices(NUMBERED);
    markers
        .filter_map(|(at, _)| numbered_reply(doc, at))
        .collect()
}

/// Reads the reply whose marker is at `at`. It runs up to a blank line or the next reply.
fn numbered_reply(doc: &Doc, at: usize) -> Option<(usize, TypedReply)> {
    let (number, rest) = doc.text()[at + NUMBERED.len()..].split_once(':')?;
    let number = number.parse().ok()?;

    let mut lines = rest.lines();
    let mut paragraph = vec![lines.next().unwrap_or("")];
    paragraph
        .extend(lines.take_while(|line| !line.trim().is_empty() && !line.starts_with(NUMBERED)));

    let span = doc.index().span(doc.text(), doc.index().line(at));
    let reply = TypedReply {
        source: doc.text()[span.clone()].to_owned(),
        span,
        words: text::one_line(&paragraph.join(" ")),
    };
    Some((number, reply))
}
