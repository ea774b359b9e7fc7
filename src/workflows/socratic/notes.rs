//! The user's `> note:` lines on the options or the plan: reading them, and offering to add and send them.

use super::keys::Revising;
use super::review;
use super::session::Session;
use super::target::Target;
use crate::doc::patch::Patch;
use crate::doc::{Doc, label, render};
use crate::flow::{Cx, Reveal, Transaction};
use crate::text::{self, Span, count};
use crate::view::{ActionKind, Input, Offer, Place};
use std::rc::Rc;

const MARKER: &str = "> note:";

/// How many bytes before a new note serve to find its place again.
const ANCHOR_LENGTH: usize = 160;

pub struct Note {
    pub text: String,
    /// What it is about. Empty for a note on the whole.
    pub passage: String,
}

/// The title and the body of each of the target's sections.
pub fn bodies(session: &Session, target: Target) -> impl Iterator<Item = (&'static str, Span)> {
    let titles = target.subject().iter();
    titles.filter_map(|title| Some((*title, session.plan.section(title)?.body())))
}

pub fn typed(session: &Session, target: Target) -> Vec<Note> {
    let mut notes = Vec::new();
    for (_, body) in bodies(session, target) {
        for aside in review::asides(&session.plan, body, "note") {
            if !aside.text.is_empty() {
                let passage = last_passage(&session.plan.text()[..aside.span.start]);
                notes.push(Note {
                    text: aside.text,
                    passage,
                });
            }
        }
    }
    notes
}

/// The last paragraph, list item or heading of a text. Block quotes do not count.
fn last_passage(text: &str) -> String {
    let is_gap = |line: &str| line.is_empty() || line.starts_with('>');
    let upwards = text
        .lines()
        .rev()
        .map(str::trim)
        .skip_while(|line| is_gap(line));

    let mut lines = Vec::new();
    for line in upwards.take_while(|line| !is_gap(line)) {
        if line.starts_with('#') {
            if lines.is_empty() {
                lines.push(line.trim_start_matches('#'));
            }
            break;
        }
        if let Some(item) = label::after_marker(line) {
            lines.push(item);
            break;
        }
        lines.push(line);
    }

    lines.reverse();
    text::one_line(&lines.join(" "))
}

/// A section's body without its notes.
pub fn strip(body: &str) -> String {
    let doc = Doc::new(body.replace("\r\n", "\n"));
    let mut text = doc.text().to_owned();

    for aside in review::asides(&doc, 0..text.len(), "note")
        .into_iter()
        .rev()
    {
        let start = text[..aside.span.start].trim_end().len();
        text.replace_range(start..aside.span.end, "");
    }
    text.trim().to_owned()
}

/// Adds a note below the user's selection, or else below the gate's heading.
struct NoteInserter {
    file: String,
    plan: Rc<Doc>,
    /// Where notes can stand.
    bodies: Vec<Span>,
    heading_end: usize,
}

impl NoteInserter {
    fn insert(&self, input: &Input) -> Transaction {
        let anchor = self.anchor(input.at.as_ref());
        let body = format!("{MARKER} {}", render::inline(&input.text));
        let note = Patch::After {
            anchor: anchor.clone(),
            key: body.trim_end().to_owned(),
            body,
        };
        if !input.text.is_empty() {
            return Transaction::default().patch(&self.file, note);
        }

        let line = Reveal::Line {
            file: self.file.clone(),
            after: anchor,
            marker: MARKER.to_owned(),
        };
        Transaction::revealing(line).patch(&self.file, note).notice(
            "Type after `> note:`. Add as many notes as you like, then choose Request changes.",
        )
    }

    /// The text that leads up to the end of the line below which the note goes.
    fn anchor(&self, selection: Option<&Place>) -> String {
        let text = self.plan.text();
        let is_in_a_body = |at: &&Place| {
            at.file == self.file && self.bodies.iter().any(|body| body.contains(&at.span.start))
        };
        let offset = match selection.filter(is_in_a_body) {
            None => self.heading_end,
            Some(at) if at.span.is_empty() => at.span.end,
            // A selection of whole lines ends at the start of the next one.
            Some(at) => text.floor_char_boundary(at.span.end - 1),
        };

        let line = self.plan.index().span(text, self.plan.index().line(offset));
        let end = text[..line.end].trim_end().len();
        let start = text.floor_char_boundary(end.saturating_sub(ANCHOR_LENGTH));
        text[start..end].to_owned()
    }
}

/// Offers to add notes, and to send them with the `queued` findings. Returns a line for the gate's
/// message if any are waiting.
pub fn offer(
    cx: &mut Cx,
    session: &Session,
    target: Target,
    queued: usize,
    gate: &Place,
) -> String {
    let waiting = typed(session, target).len() + queued;
    let inserter = Rc::new(NoteInserter {
        file: session.plan_file.clone(),
        plan: Rc::clone(&session.plan),
        bodies: bodies(session, target).map(|(_, body)| body).collect(),
        heading_end: gate.span.end,
    });

    cx.offer(send_offer(session, target, waiting, Rc::clone(&inserter)).lens(gate.clone()));
    cx.offer(add_offer(session, inserter));

    if waiting == 0 {
        return String::new();
    }
    format!(
        "\n{} not sent yet: choose Request changes.",
        count(waiting, "note")
    )
}

fn send_offer(
    session: &Session,
    target: Target,
    waiting: usize,
    inserter: Rc<NoteInserter>,
) -> Offer {
    let send = move |input: &Input| {
        // With nothing to send, it leads to a line to type on.
        if waiting == 0 && input.text.is_empty() {
            return Ok(inserter.insert(input));
        }
        Ok(Transaction::go().fact(&Revising(target).request(), &input.text))
    };

    let title = if waiting == 0 {
        format!("Request changes to the {}", target.noun())
    } else {
        format!("Request changes: send {}", count(waiting, "note"))
    };
    let records = session.plan.sections().filter(review::is_record).count();
    Offer::new(ActionKind::Revise, title, send)
        .about([target.word(), &records.to_string()])
        .asks("What should change?", waiting > 0)
}

fn add_offer(session: &Session, inserter: Rc<NoteInserter>) -> Offer {
    let bodies = inserter.bodies.clone();
    let add = move |input: &Input| Ok(inserter.insert(input));

    let mut offer =
        Offer::new(ActionKind::Note, "Add a note on these lines", add).asks("Your note", false);
    for body in bodies {
        offer = offer.at(session.in_plan(body));
    }
    offer
}
