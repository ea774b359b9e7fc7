//! The session's Status line.

use super::titles::STATUS;
use crate::doc::patch::Patch;
use crate::doc::{Doc, label};
use crate::flow::{Cx, Flow, Transaction};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Offer, Place};

/// How many edits away from a status a word can be, and still be taken for a typo of it.
const TYPO_DISTANCE: usize = 2;

/// In the order in which a session goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Questions,
    Clarification,
    Grilling,
    Option,
    Plan,
    Implementation,
    Done,
    Closed,
}

impl Status {
    const ALL: [Self; 8] = [
        Self::Questions,
        Self::Clarification,
        Self::Grilling,
        Self::Option,
        Self::Plan,
        Self::Implementation,
        Self::Done,
        Self::Closed,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Questions => "questions-pending",
            Self::Clarification => "clarification-pending",
            Self::Grilling => "grilling-pending",
            Self::Option => "option-pending",
            Self::Plan => "plan-pending",
            Self::Implementation => "implementation-pending",
            Self::Done => "done-pending-close",
            Self::Closed => "closed",
        }
    }

    pub fn patch(self) -> Patch {
        Patch::SetLine {
            section: STATUS.to_owned(),
            line: self.word().to_owned(),
        }
    }

    /// Reads the status, and makes its line the place where the run's state shows.
    pub(super) fn read(cx: &mut Cx, file: &str, doc: &Doc) -> Flow<Self> {
        cx.view.status_is_written = true;

        let first_line = doc
            .section(STATUS)
            .and_then(|section| doc.lines(section.lead()).find(|line| !line.text.is_empty()));
        let Some(line) = first_line else {
            return stop_at_missing_status(cx, file, doc);
        };
        cx.view.home = Place::new(file, line.span);

        let written = text::key(label::value(line.text, "status").unwrap_or(line.text));
        let is_written = |status: &Self| written.starts_with(&text::key(status.word()));
        let Some(status) = Self::ALL.into_iter().find(is_written) else {
            return stop_at_unknown_status(cx, file, line.text, &written);
        };
        cx.status(status.word());
        Ok(status)
    }
}

fn all_words() -> String {
    Status::ALL.map(Status::word).join(", ")
}

fn stop_at_missing_status(cx: &mut Cx, file: &str, doc: &Doc) -> Flow<Status> {
    let place = match doc
        .sections()
        .find(|section| section.key().starts_with("status"))
    {
        Some(heading) => Place::new(file, heading.line()),
        None => cx.home(),
    };
    let message = format!(
        "The session has no status. On a line of its own under `## Status`, put one of: {}.",
        all_words()
    );
    cx.stop(DiagnosticCode::Format, place, message)
}

fn stop_at_unknown_status(cx: &mut Cx, file: &str, line: &str, key: &str) -> Flow<Status> {
    let typed = text::headline(line, 40);

    let is_near = |status: &Status| {
        strsim::damerau_levenshtein(key, &text::key(status.word())) <= TYPO_DISTANCE
    };
    if let Some(meant) = Status::ALL.into_iter().find(is_near) {
        let title = format!("Change the status to {}", meant.word());
        let fix = Transaction::default().patch(file, meant.patch());
        cx.offer(Offer::fixed(ActionKind::Fix, title, fix).about([&typed]));
    }

    let message = format!("`{typed}` is not a status. Use one of: {}.", all_words());
    cx.stop(DiagnosticCode::Format, cx.home(), message)
}
