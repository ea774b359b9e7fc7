//! The last gate: the critic on the diff, amendments, and the handoff.

use super::confirmation::tell_implementer;
use super::critique::{self, Queued};
use super::keys::{self, CommitOptions};
use super::session::{HANDOFF, NOTES, Session, Status, WHAT_WAS_BUILT};
use super::target::Target;
use super::{committing, critic, undo, verdict, work};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::effect::RunOnClose;
use crate::flow::{Cx, Flow, Halt, Transaction};
use crate::text::{self, count};
use crate::view::{ActionKind, Basis, Input, Offer, Place};

pub fn show_handoff(cx: &mut Cx, session: &Session) {
    let sections = HANDOFF
        .iter()
        .filter_map(|title| session.doc.section(title));
    cx.view.reading = sections
        .map(|section| Place::new(&session.file, section.span()))
        .collect();
}

pub fn close(cx: &mut Cx, session: &Session) -> Flow<()> {
    if let Some(commits) = cx.request(&keys::CLOSE, "request to close") {
        // If closing stops, the gate is shown beside the reason.
        let _ = finish(cx, session, commits);
        if cx.is_busy() {
            return Err(Halt::Waiting);
        }
    }

    verdict::renew_if_asked(cx, session)?;
    gate(cx, session)
}

fn gate(cx: &mut Cx, session: &Session) -> Flow<()> {
    let heading = session.heading(NOTES);
    let queued = critique::show(cx, session, Target::Diff);

    let built = cx.fact(&keys::BUILT);
    let staleness = built
        .as_ref()
        .and_then(|built| verdict::staleness(cx, built));
    let verdict = match &built {
        Some(built) => verdict::show(cx, session, built, staleness.as_deref()),
        None => "The session file says that the work is done. It was not built or tested here."
            .to_owned(),
    };
    let message = format!("Close the session, or run the critic on the diff first.\n{verdict}");
    show_handoff(cx, session);

    undo::offer(cx, &heading);
    critic::offer(cx, session, Target::Diff, &heading);

    // A decision holds only for the handoff and the verdict that the user has seen.
    let seen = [text::digest([session.handoff()]), message.clone()];
    offer_to_close(cx, session, staleness.as_deref(), &seen, &heading);
    cx.offer(amend_offer(cx, session, &queued).about(&seen));
    if built.is_some() {
        verdict::offer(cx, &heading, staleness.is_some());
    }
    cx.gate(heading, message)
}

fn offer_to_close(
    cx: &mut Cx,
    session: &Session,
    staleness: Option<&str>,
    seen: &[String],
    gate: &Place,
) {
    // The handoff must not pass a stale verdict on as a current one.
    let mut caveat = Transaction::go();
    if let Some(reason) = staleness
        && !session.prose(WHAT_WAS_BUILT).contains(reason)
    {
        let line = format!(
            "- Not checked on the final files. {}",
            render::inline(reason)
        );
        caveat = caveat.patch(&session.file, Patch::fill(WHAT_WAS_BUILT, line));
    }

    let close_offer = |title: &str, always_commits: bool| {
        let caveat = caveat.clone();
        let close = move |input: &Input| {
            Ok(request_closing(
                caveat.clone(),
                input,
                always_commits || input.flags.commit,
            ))
        };
        Offer::new(ActionKind::Close, title, close).about(seen)
    };
    cx.offer(close_offer("Close session", false).lens(gate.clone()));
    if work::has_begun(cx) {
        cx.offer(close_offer("Commit the work, and close the session", true).subject("commit"));
    }
}

/// Asks for the session to be closed, and drops what is left of an earlier attempt.
fn request_closing(transaction: Transaction, input: &Input, commits: bool) -> Transaction {
    let options = CommitOptions {
        message: input.text.clone(),
        include_edits: input.flags.include_edits,
    };
    transaction
        .forget(&keys::VERIFY)
        .forget(&keys::COMMIT)
        .forget(&keys::WORKTREE_REMOVED)
        .lift(&keys::CLOSE)
        .fact(&keys::CLOSE, commits)
        .fact(&keys::COMMIT_OPTIONS, options)
}

/// Sends the implementer the accepted findings, the user's words, and a hook's refusal to commit.
fn amend_offer(cx: &Cx, session: &Session, queued: &[Queued]) -> Offer {
    let mut reopen = work::reopen(cx, session).forget(&keys::CLOSE);
    if let Some(refusal) = committing::refusal(cx) {
        reopen = reopen.push(
            &keys::MESSAGES,
            format!("Your work could not be committed. {refusal}"),
        );
    }
    let reopen = critique::take(reopen, queued);

    let file = session.file.clone();
    let fixes: Vec<String> = queued.iter().map(describe_fix).collect();
    let amend = move |input: &Input| {
        if fixes.is_empty() && input.text.is_empty() {
            let refusal = "Say what should change, with `socratic revise` or the `socratic.answer` \
                           command, or accept a finding first.";
            return Err(refusal.to_owned());
        }

        let mut transaction = reopen.clone();
        for words in fixes.iter().chain([&input.text]) {
            transaction = tell_implementer(transaction, &file, words, input);
        }
        Ok(transaction)
    };

    let title = match queued.len() {
        0 => "Request changes to the work".to_owned(),
        accepted => format!(
            "Request changes: fix {}",
            count(accepted, "accepted finding")
        ),
    };
    Offer::new(ActionKind::Revise, title, amend)
        .asks("What should the implementer change?", !queued.is_empty())
}

fn describe_fix(finding: &Queued) -> String {
    let mut request = format!("Fix this finding: {}", finding.text);
    if !finding.passage.is_empty() {
        request += &format!(" (at: {})", finding.passage);
    }
    request
}

/// Commits if that is wanted, removes the worktree, and hands over.
fn finish(cx: &mut Cx, session: &Session, commits: bool) -> Flow<()> {
    let handoff = session.handoff();
    let mut notice = "The session is closed.".to_owned();
    if commits {
        notice += &format!(" {}", committing::commit(cx, session, &handoff)?);
    }

    if has_worktree(cx) {
        cx.in_worktree(work::WORKTREE, |cx| {
            cx.remove_worktree(&keys::WORKTREE_REMOVED, "Removing the worktree")
        })?;
    }

    let file = session.file.clone();
    let hand_over = RunOnClose {
        handoff,
        file: file.clone(),
    };
    let write = move |failure: Option<String>, _: &str| {
        Transaction::default()
            .forget(&keys::CLOSE)
            .withdraw_approval()
            .patch(&file, Status::Closed.patch())
            .notice(format!("{notice} {}", failure.unwrap_or_default()).trim_end())
    };
    cx.effect_then(&keys::HANDED_OVER, "Handing over", hand_over, write)?;
    Ok(())
}

/// A plan that was built as a task has one only if its checks have been run again.
fn has_worktree(cx: &Cx) -> bool {
    let basis = || cx.fact(&keys::BUILT)?.basis;
    work::has_begun(cx) || matches!(basis(), Some(Basis::Tree { .. }))
}
