//! The last gate: drift, the critic on the diff, amendments, and the handoff.

use super::plan::{self, BEHAVIORS, FILES, PLAN};
use super::report::{Built, HANDOFF};
use super::review::Target;
use super::session::{NOTES, Session, Status};
use super::{build, committing, critique, verdict};
use crate::doc::patch::Patch;
use crate::flow::{Cx, Effect, Flow, Halt, Transaction};
use crate::proof::Verdict;
use crate::text::{self, count};
use crate::view::{ActionKind, Basis, Diagnostic, DiagnosticCode, Input, Offer, Place};

pub const CLOSE: &str = "close";

pub fn handoff(session: &Session) -> String {
    let section = |title: &&str| {
        Some(format!(
            "## {title}\n{}",
            session.doc.section(title)?.prose()
        ))
    };
    HANDOFF
        .iter()
        .filter_map(section)
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn show_handoff(cx: &mut Cx, session: &Session) {
    cx.view.reading = HANDOFF
        .iter()
        .filter_map(|title| session.doc.section(title))
        .map(|section| Place::new(&session.file, section.span()))
        .collect();
}

pub fn close(cx: &mut Cx, session: &Session) -> Flow<()> {
    if let Some(commit) = cx.request::<bool>(CLOSE, "request to close") {
        let _ = finish(cx, session, commit);
        if cx.is_busy() {
            return Err(Halt);
        }
    }
    verdict::renew_if_asked(cx, session)?;

    let gate = session.heading(NOTES);
    let queued = critique::show(cx, session, Target::Diff);
    let mut message = "Close the session, or run the critic on the diff first.".to_owned();
    let built = cx.fact::<Built>(build::DONE);
    let is_closing = cx.has(CLOSE);
    let stale = built
        .as_ref()
        .and_then(|built| verdict::staleness(cx, built, is_closing));
    match &built {
        Some(built) => message += &show_verdict(cx, session, built, stale.as_deref()),
        None => {
            message +=
                "\nThe session file says that the work is done. It was not built or tested here."
        }
    }
    show_handoff(cx, session);
    super::undo::offer(cx, &gate);
    super::critic::offer(cx, session, Target::Diff, &gate);
    let about = [text::digest([handoff(session)]), message.clone()];
    let (file, was_stale) = (
        session.file.clone(),
        stale
            .clone()
            .filter(|stale| !session.prose(HANDOFF[0]).contains(stale)),
    );
    let close = move |input: &Input, commits: bool| {
        let caveat = was_stale.iter().map(|stale| {
            format!(
                "- Not checked on the final files. {}",
                crate::doc::render::inline(stale)
            )
        });
        let noted = caveat.fold(verdict::drop_request(Transaction::go()), |commit, line| {
            commit.patch(&file, Patch::fill(HANDOFF[0], line))
        });
        let wishes = committing::Wishes {
            message: input.text.clone(),
            include_edits: input.flags.include_edits,
        };
        Ok(noted
            .forget(committing::COMMIT)
            .forget("close/removed")
            .lift(CLOSE)
            .fact(CLOSE, commits)
            .fact(committing::WISHES, wishes))
    };
    let and_commit = close.clone();
    let plain = Offer::new(ActionKind::Close, "Close session", move |input| {
        close(input, input.flags.commit)
    });
    cx.offer(plain.about(&about).lens(gate.clone()));
    if build::has_begun(cx) {
        let offer = Offer::new(
            ActionKind::Close,
            "Commit the work, and close the session",
            move |input| and_commit(input, true),
        );
        cx.offer(offer.subject("commit").about(&about));
    }
    let reopen = committing::refusal(cx).into_iter().fold(
        build::reopen(cx, session).forget(CLOSE),
        |commit, refusal| {
            commit.push(
                build::SAID,
                format!("Your work could not be committed. {refusal}"),
            )
        },
    );
    let (reopen, file, waiting) = (
        critique::take(reopen, &queued),
        session.file.clone(),
        queued.len(),
    );
    let amend = move |input: &Input| {
        let fixes = queued.iter().map(|finding| {
            format!(
                "Fix this finding: {}{}",
                finding.text,
                if finding.passage.is_empty() {
                    String::new()
                } else {
                    format!(" (at: {})", finding.passage)
                }
            )
        });
        let words: Vec<String> = fixes
            .chain(Some(input.text.clone()).filter(|text| !text.is_empty()))
            .collect();
        if words.is_empty() {
            return Err("Say what should change, with `socratic revise` or the `socratic.answer` command, or accept a finding first.".to_owned());
        }
        Ok(words.iter().fold(reopen.clone(), |commit, words| {
            build::tell(commit, &file, words, input)
        }))
    };
    let title = if waiting == 0 {
        "Request changes to the work".to_owned()
    } else {
        format!(
            "Request changes: fix {}",
            count(waiting, "accepted finding")
        )
    };
    cx.offer(
        Offer::new(ActionKind::Revise, title, amend)
            .about(&about)
            .asks("What should the implementer change?", waiting > 0),
    );
    if built.is_some() {
        verdict::offer(cx, &gate, stale.is_some());
    }
    cx.gate(gate, message)
}

/// Returns the verdict's lines of the gate's message.
fn show_verdict(cx: &mut Cx, session: &Session, built: &Built, stale: Option<&str>) -> String {
    let blemishes = built.blemishes();
    let mut lines = vec![String::new()];
    if let Some(stale) = stale {
        let remedy = format!(
            "{stale} Run the checks again, with `socratic verify {}`.",
            session.name
        );
        cx.show(Diagnostic::new(
            DiagnosticCode::Stale,
            session.heading(NOTES),
            remedy,
        ));
    }

    lines.push(match (stale, blemishes.is_empty()) {
        (Some(_), _) => format!(
            "Not a clean success, since the verdict is stale. It was: {}",
            built.summary()
        ),
        (None, false) => format!("Not a clean success: {}", built.summary()),
        (None, true) => format!("Clean: {}", built.summary()),
    });
    lines.extend(blemishes.iter().map(|blemish| format!("- {blemish}")));
    lines.extend(built.verified.notes());
    lines.extend(
        built
            .untested
            .iter()
            .map(|untested| verdict::show_untested(cx, untested)),
    );
    lines.extend(built.advice.clone());

    show_drift(cx, session, built);
    lines.join("\n")
}

fn finish(cx: &mut Cx, session: &Session, commit: bool) -> Flow<()> {
    let handoff = handoff(session);
    let mut notice = "The session is closed.".to_owned();
    if commit {
        notice += &format!(" {}", committing::commit(cx, session, &handoff)?);
    }
    if build::has_begun(cx)
        || cx
            .fact::<Built>(build::DONE)
            .is_some_and(|built| matches!(built.basis, Some(Basis::Tree { .. })))
    {
        cx.at(build::WORKTREE, |cx| {
            cx.remove_worktree("close/removed", "Removing the worktree")
        })?;
    }

    let file = session.file.clone();
    cx.effect_then(
        "close/handoff",
        "Handing over",
        Effect::OnClose {
            handoff,
            file: file.clone(),
        },
        move |trouble: Option<String>, _| {
            Transaction::default()
                .forget(CLOSE)
                .withdraw_approval()
                .patch(&file, Status::Closed.patch())
                .notice(format!("{notice} {}", trouble.unwrap_or_default()).trim_end())
        },
    )?;
    Err(Halt)
}

fn show_drift(cx: &mut Cx, session: &Session, built: &Built) {
    let heading = |title: &str| {
        let section = session
            .plan
            .section(PLAN)
            .map(|selected| selected.child(title).unwrap_or(selected));
        section.map_or(session.heading(NOTES), |section| {
            Place::new(&session.plan_file, section.line())
        })
    };
    for proof in built
        .verified
        .proofs
        .iter()
        .filter(|proof| proof.verdict != Verdict::Proved)
    {
        let line = plan::line_of(&session.plan, &proof.behavior)
            .map(|span| Place::new(&session.plan_file, span));
        cx.show(Diagnostic::new(
            DiagnosticCode::Drift,
            line.unwrap_or_else(|| heading(BEHAVIORS)),
            format!(
                "Not proved, {}: {}",
                proof.verdict.describe(),
                proof.behavior
            ),
        ));
    }
    for file in &built.unplanned {
        let item = Diagnostic::new(
            DiagnosticCode::Drift,
            heading(FILES),
            format!("{file} was changed, and the plan does not name it."),
        );
        cx.show(Diagnostic {
            entry: Some(Place::new(file, 0..0)),
            ..item
        });
    }
    for loss in built.verified.losses() {
        cx.show(Diagnostic::new(
            DiagnosticCode::Drift,
            heading(BEHAVIORS),
            loss,
        ));
    }
    for run in built
        .verified
        .proved()
        .filter_map(|proof| proof.runs.first())
    {
        build::show_test(cx, session, "✓ failed, then passed", run);
    }
}
