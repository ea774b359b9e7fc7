//! The verdict at the last gate: whether it still holds, checking again, and the hunks that no test holds.

use super::report::Built;
use super::session::Session;
use super::{as_task, build, plan};
use crate::flow::{
    Cx, Effect, Expected, Flow, Halt, Transaction, Untested, WorktreeDiff, name_tests,
};
use crate::text::count;
use crate::view::{ActionKind, Basis, Diagnostic, DiagnosticCode, Offer, Place};

/// Holds whether the search for untested hunks is wanted too, and below it the steps.
const VERIFY: &str = "verify";
pub const UNTESTED: &str = "untested";

/// Asks for the checks to run again.
pub fn request(commit: Transaction, finds_untested: bool) -> Transaction {
    drop_request(commit)
        .forget(super::closing::CLOSE)
        .fact(VERIFY, finds_untested)
}

pub fn drop_request(commit: Transaction) -> Transaction {
    commit.forget(VERIFY)
}

pub fn basis(tree: String) -> Basis {
    Basis::Tree {
        worktree_name: build::WORKTREE.to_owned(),
        tree,
    }
}

/// Halts while the checks are running again.
pub fn renew_if_asked(cx: &mut Cx, session: &Session) -> Flow<()> {
    let Some(finds_untested) = cx.request::<bool>(VERIFY, "request to run the checks again") else {
        return Ok(());
    };
    let _ = cx.at(build::WORKTREE, |cx| renew(cx, session, finds_untested));
    if cx.is_busy() { Err(Halt) } else { Ok(()) }
}

fn renew(cx: &mut Cx, session: &Session, finds_untested: bool) -> Flow<()> {
    let (permit, mut built) = cx
        .standing_permit()
        .zip(cx.fact::<Built>(build::DONE))
        .ok_or(Halt)?;
    cx.effect::<bool>(
        "verify/saved",
        "Looking for unsaved files",
        Effect::RequireSaved,
    )?;
    cx.open_on_checkout("verify/open", &permit, |_| Transaction::default())?;
    cx.set_up(VERIFY, &permit)?;

    let before: Vec<_> = built
        .verified
        .commands
        .iter()
        .map(|(before, _)| before.clone())
        .collect();
    let approved = crate::doc::Doc::new(format!(
        "## {}\n{}",
        plan::PLAN,
        permit.brief().part(plan::PLAN)
    ));
    let claims = cx.claims(&plan::behaviors(&approved), &[as_task::PROOF, build::PROOF]);
    let expected = Expected {
        before: &before,
        claims: claims.clone(),
        plan: &build::wishes(cx, &permit),
    };
    let verified = cx.verify(VERIFY, &permit, expected)?;

    let after: Vec<_> = verified
        .commands
        .iter()
        .map(|(_, after)| after.clone())
        .collect();
    let search = Effect::FindUntested(
        permit.clone(),
        Box::new(cx.proving(&permit, claims, &after)),
    );
    built.untested = match finds_untested && verified.cannot_tell.is_none() {
        true => Some(cx.effect("verify/untested", "Taking each hunk back in turn", search)?),
        false => None,
    };

    // What the checks themselves have written is not the user's, and must not wait to be merged.
    let seen: WorktreeDiff = cx.effect("verify/reset", "Tidying the worktree", Effect::Reset)?;
    built.basis = Some(basis(seen.tree));
    built.verified = crate::flow::Verified {
        changes: built.verified.changes,
        ..verified
    };
    build::finish(cx, session, "verify/notes", built, Transaction::default())
}

/// Why the verdict no longer holds, if it does not.
pub fn staleness(cx: &mut Cx, built: &Built, is_closing: bool) -> Option<String> {
    Some(match cx.departures_from(built.basis.as_ref()?) {
        Some([]) => return None,
        Some(files) => format!(
            "Your files have changed since the checks ran: {}.",
            name_tests(files)
        ),
        // Closing removes the worktree, and may have been cut short.
        None if is_closing => return None,
        None => "Your files could not be compared with those that were checked.".to_owned(),
    })
}

pub fn offer(cx: &mut Cx, gate: &Place, is_stale: bool) {
    if cx
        .standing_permit()
        .is_none_or(|permit| permit.brief().commands.verifying().next().is_none())
    {
        return;
    }
    let again = Offer::fixed(
        ActionKind::Verify,
        "Run the checks again",
        request(Transaction::go(), false),
    );
    cx.offer(if is_stale {
        again.lens(gate.clone())
    } else {
        again
    });
    cx.offer(
        Offer::fixed(
            ActionKind::Verify,
            "Find changes that no test holds",
            request(Transaction::go(), true),
        )
        .subject(UNTESTED),
    );
}

/// Underlines each hunk where it now stands, and returns a sentence on them all.
pub fn show_untested(cx: &mut Cx, untested: &Untested) -> String {
    for hunk in &untested.unheld {
        let Some(doc) = cx.doc(&hunk.file) else {
            continue;
        };
        let last = doc.index().line(doc.text().len());
        let (line, words) = (
            doc.index().span(doc.text(), hunk.line.min(last)),
            hunk.text.trim(),
        );
        let nearest = doc
            .text()
            .match_indices(words)
            .map(|(at, _)| at)
            .min_by_key(|at| at.abs_diff(line.start));

        let (span, message) = match nearest {
            _ if words.is_empty() => (
                line,
                "No test fails if the lines that were removed here are put back.",
            ),
            Some(at) => (
                at..at + words.len(),
                "No test fails if this change is taken back.",
            ),
            None => continue,
        };
        cx.show(Diagnostic::new(
            DiagnosticCode::Drift,
            Place::new(&hunk.file, span),
            message,
        ));
    }

    let places: Vec<String> = untested
        .unheld
        .iter()
        .map(|hunk| format!("{}:{}", hunk.file, hunk.line + 1))
        .collect();
    let mut sentence = match places.len() {
        0 => format!(
            "Of {} taken back in turn, a test missed each.",
            count(untested.tried, "hunk")
        ),
        unheld => format!(
            "No test holds {unheld} of {}: {}.",
            count(untested.tried, "hunk"),
            name_tests(&places)
        ),
    };
    if untested.untried > 0 {
        sentence += &format!(
            " There was no time for {} more (limits.command_seconds).",
            untested.untried
        );
    }
    sentence
}
