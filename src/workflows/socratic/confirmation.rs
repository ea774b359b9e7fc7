//! The `## Plan confirmed` section: the daemon's records, and the user's annotations among them.

use super::keys;
use super::session::{CONFIRMED, Session};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::Transaction;
use crate::view::Input;

const CONFIRMED_ON: &str = "Confirmed by the developer on ";
const TOLD_ON: &str = "- Told the implementer on ";

/// Records that the user has confirmed the plan.
pub fn patch(input: &Input) -> Patch {
    Patch::fill(CONFIRMED, format!("{CONFIRMED_ON}{}.", input.date()))
}

/// Passes the user's words to the implementer, and records them. They extend the approval.
pub fn tell_implementer(
    transaction: Transaction,
    file: &str,
    words: &str,
    input: &Input,
) -> Transaction {
    if words.is_empty() {
        return transaction;
    }

    let line = format!("{TOLD_ON}{}: {}", input.date(), render::inline(words));
    transaction
        .saying(&keys::MESSAGES, words)
        .patch(file, Patch::fill(CONFIRMED, line))
}

/// The lines of the section that are not the daemon's own records.
pub fn annotations(session: &Session) -> String {
    let prose = session.prose(CONFIRMED);
    let lines: Vec<&str> = prose
        .lines()
        .filter(|line| !line.is_empty() && !is_record(line))
        .collect();
    lines.join("\n")
}

fn is_record(line: &str) -> bool {
    match line.strip_prefix(CONFIRMED_ON) {
        // Words after the date are the user's, so the line is then an annotation.
        Some(rest) => rest.trim_end().len() <= "2000-01-01.".len(),
        None => line.starts_with(TOLD_ON),
    }
}
