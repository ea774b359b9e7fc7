//! Closing with a commit: it is made and hooked in the worktree, and the user's branch is then moved to it.

use super::build;
use super::report::{Built, HANDOFF};
use super::session::Session;
use crate::flow::{
    Branching, CommitRequest, Committable, Cx, Effect, Flow, Permit, Saved, Transaction, Verified,
};
use crate::text;
use crate::view::DiagnosticCode;
use serde::{Deserialize, Serialize};

/// Holds the id of the commit, and below it the steps that lead there.
pub const COMMIT: &str = "close/commit";
pub const WISHES: &str = "close/commit/wishes";

#[derive(Default, Serialize, Deserialize)]
pub struct Wishes {
    /// The user's own, or empty.
    pub message: String,
    pub include_edits: bool,
}

/// What a hook has said against the last attempt to commit.
pub fn refusal(cx: &Cx) -> Option<String> {
    match cx.fact(&format!("{COMMIT}/save"))? {
        Saved::Refused(objection) => Some(objection),
        _ => None,
    }
}

/// Returns a sentence on what became of the changes.
pub fn commit(cx: &mut Cx, session: &Session, handoff: &str) -> Flow<String> {
    let committed = |id: String| format!("Committed as {id}.");
    if let Some(id) = cx.fact(COMMIT) {
        return Ok(committed(id));
    } else if !build::has_begun(cx) && super::as_task::diff(cx).is_some() {
        return Ok("Its work was committed when it was merged.".to_owned());
    }

    let wishes: Wishes = cx.fact(WISHES).unwrap_or_default();
    let inspect = Effect::Committable {
        include_edits: wishes.include_edits,
    };
    let to: Committable = cx.effect(
        &format!("{COMMIT}/files"),
        "Checking what there is to commit",
        inspect,
    )?;
    let (Some(permit), Some(built)) = (cx.standing_permit(), cx.fact::<Built>(build::DONE)) else {
        return cx.stop(
            DiagnosticCode::Failed,
            cx.home(),
            "The work was not built here. Commit by hand, then close without committing.",
        );
    };
    if to.files.is_empty() {
        return Ok("You have committed its changes already.".to_owned());
    }
    ask_about_branch(cx, &to)?;

    let summary = session.prose(HANDOFF[0]);
    let subject = text::headline(
        summary
            .split("\n\n")
            .flat_map(|paragraph| paragraph.split(". "))
            .next()
            .unwrap_or(&session.name)
            .trim_end_matches('.'),
        70,
    );
    let message = match wishes.message.as_str() {
        "" => built.report.message(&subject, &body(handoff)),
        own => own.to_owned(),
    };
    let wanted = CommitRequest {
        parent: to.parent.clone(),
        files: to.files.clone(),
        message,
        checked: None,
    };

    cx.at(build::WORKTREE, |cx| {
        let (commit, reformatted) = make(cx, &permit, &built, wanted, wishes.message.is_empty())?;
        let deliver = Branching::Deliver {
            to,
            commit,
            reformatted,
        };
        cx.branching(COMMIT, "Moving your branch to the commit", &permit, deliver)
            .map(committed)
    })
}

/// The handoff without its empty sections. Git would take a heading for a comment.
fn body(handoff: &str) -> String {
    let sections = handoff.trim_start_matches("## ").split("\n\n## ");
    sections
        .filter(|section| !section.ends_with("\nNone."))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn ask_about_branch(cx: &mut Cx, to: &Committable) -> Flow<()> {
    let Some(began_on) = cx
        .fact::<String>(build::BRANCH)
        .filter(|branch| *branch != to.branch)
    else {
        return Ok(());
    };
    let name = |branch: &str| {
        if branch.is_empty() {
            "a detached HEAD".to_owned()
        } else {
            branch.to_owned()
        }
    };
    let question = format!(
        "The work began on {}, and you are now on {}. Proceed to commit there, or switch back and close again.",
        name(&began_on),
        name(&to.branch)
    );
    cx.acknowledge(&format!("{COMMIT}/elsewhere"), cx.home(), &question)
}

/// Returns the commit, and the tree if a hook has reformatted it.
fn make(
    cx: &mut Cx,
    permit: &Permit,
    built: &Built,
    mut wanted: CommitRequest,
    may_reword: bool,
) -> Flow<(String, Option<String>)> {
    cx.open_on_checkout(&format!("{COMMIT}/open"), permit, |_| {
        Transaction::default()
    })?;
    let behaviors = || {
        built
            .verified
            .proofs
            .iter()
            .map(|proof| proof.behavior.clone())
            .collect()
    };
    let author = || build::implementer(permit).writer(build::writer(permit, behaviors()));

    let (objection, remedy) = match cx.commit(
        &format!("{COMMIT}/save"),
        permit,
        &mut wanted,
        may_reword.then_some(&author),
    )? {
        Saved::Made {
            commit,
            reformatted: None,
        } => return Ok((commit, None)),
        Saved::Made {
            commit,
            reformatted,
        } => {
            let before: Vec<_> = built
                .verified
                .commands
                .iter()
                .map(|(_, ran)| ran.clone())
                .collect();
            let after = cx.run_checks(
                &format!("{COMMIT}/checks"),
                permit,
                "on what the hook has reformatted",
                &before,
            )?;
            let Some(fault) = Verified::worsened(before.iter().zip(&after)) else {
                return Ok((commit, reformatted));
            };
            let objection = format!(
                "A hook has changed the files, and after that {}\n{}",
                fault.summary,
                text::clip(&fault.detail, 1500)
            );
            (objection, "Request changes, or close without committing.")
        }
        Saved::Refused(objection) => (
            objection,
            "Request changes, and the implementer is shown this. Or mend it yourself, and close with `--commit --include-edits`.",
        ),
        Saved::MessageRefused { objection, .. } => {
            (objection, "Close again with a `--message` of your own.")
        }
    };
    cx.stop(
        DiagnosticCode::Failed,
        cx.home(),
        format!("Nothing was committed. {remedy} {objection}"),
    )
}
