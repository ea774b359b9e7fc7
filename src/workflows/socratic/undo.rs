//! Looking at the implementer's work, taking it, and taking it back.

use super::session::{Session, Status};
use super::{build, rewind};
use crate::flow::{Cx, Effect, Flow, Halt, Reveal, Transaction};
use crate::text;
use crate::view::{ActionKind, Offer, Place};

const UNDO: &str = "undo";

/// The Diff and Undo actions, once there can be changes.
pub fn offer(cx: &mut Cx, gate: &Place) {
    if build::has_begun(cx) {
        cx.offer(
            Offer::fixed(
                ActionKind::Diff,
                "Show diff",
                Transaction::revealing(Reveal::Diff),
            )
            .lens(gate.clone()),
        );
        if !cx.is_busy() {
            let undo = Transaction::go().forget(UNDO).fact(UNDO, true);
            cx.offer(
                Offer::fixed(ActionKind::Undo, "Undo implementation", undo)
                    .about([build::round(cx).to_string()]),
            );
        }
    } else if let Some(text) = super::as_task::diff(cx) {
        let diff = Transaction::revealing(Reveal::Text {
            name: "changes.diff",
            text,
        });
        cx.offer(Offer::fixed(ActionKind::Diff, "Show diff", diff).lens(gate.clone()));
    }
}

pub fn if_asked(cx: &mut Cx, session: &Session) -> Flow<()> {
    if !cx.has(build::DONE) || session.status == Status::Closed {
        offer(cx, &cx.home());
    }
    cx.has_work_so_far(
        (build::has_begun(cx) || super::as_task::base(cx).is_some()) && !cx.has(build::DONE),
    );
    if cx.request::<bool>(UNDO, "request to undo").is_none() {
        return Ok(());
    }

    let rewind = rewind::rewind(session, rewind::Phase::Implementation);
    let undone = move |files: Vec<String>, now: &str| {
        let notice = match files.len() {
            0 => "The work is dropped. None of it had reached your files.".to_owned(),
            count => format!("Took back the changes to {}.", text::count(count, "file")),
        };
        rewind(now).forget(UNDO).notice(notice)
    };
    cx.at(build::WORKTREE, |cx| {
        cx.effect_then(
            "undo/files",
            "Undoing the implementation",
            Effect::Undo,
            undone,
        )
    })?;
    Err(Halt)
}
