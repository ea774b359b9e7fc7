//! Steps on a worktree that several workflows take: opening it, committing in it, and removing it.

use super::approval::Permit;
use super::effect::{MakeCommit, OpenOnCheckout, RemoveWorktree};
use super::report::ImplementerReport;
use super::step::Step;
use super::worktree::{CommitRequest, Opened, Saved};
use super::{Cx, Flow};
use crate::journal::{Key, Transaction};

/// How often the implementer is asked for another commit message.
const REWORDINGS: usize = 2;

fn rewording(
    author: Step<ImplementerReport>,
    id: String,
    refused: &str,
    objection: &str,
) -> Step<ImplementerReport> {
    let request = format!(
        "Your work is accepted, but not this commit message:\n\n{}\n\n{objection}\n\nChange no file. \
         Submit again with a whole `commit_message` that the hook takes. It is used as it is.",
        refused.trim()
    );

    let step = author
        .label("Rewording the commit message")
        .messages(vec![(id, request)]);
    step.check(|report, _| {
        if report.commit_message.trim().is_empty() {
            return Err("Give `commit_message`.".to_owned());
        }
        Ok(())
    })
}

impl Cx<'_> {
    /// Opens the worktree on the checkout. `on_conflict` gets the files in which the user's edits
    /// overlap the work so far.
    pub fn open_on_checkout(
        &mut self,
        key: &Key<Opened>,
        permit: &Permit,
        on_conflict: impl FnOnce(&[String]) -> Transaction + 'static,
    ) -> Flow<Opened> {
        let open = OpenOnCheckout {
            permit: permit.clone(),
        };
        self.effect_then(
            key,
            "Copying your files to a worktree",
            open,
            |opened, _| {
                if opened.conflicts.is_empty() {
                    Transaction::default()
                } else {
                    on_conflict(&opened.conflicts)
                }
            },
        )
    }

    pub fn remove_worktree(&mut self, key: &Key<bool>, label: &str) -> Flow<()> {
        self.effect(key, label, RemoveWorktree)?;
        Ok(())
    }

    /// Commits in the worktree. While a hook refuses the message, `author` is asked for another,
    /// which replaces the one in `request`.
    pub fn commit(
        &mut self,
        key: &Key<Saved>,
        permit: &Permit,
        request: &mut CommitRequest,
        author: Option<&dyn Fn() -> Step<ImplementerReport>>,
    ) -> Flow<Saved> {
        let make_commit = |request: CommitRequest| MakeCommit {
            permit: permit.clone(),
            request,
        };
        let mut saved = self.effect(key, "Committing", make_commit(request.clone()))?;
        let Some(author) = author else {
            return Ok(saved);
        };

        for number in 1..=REWORDINGS {
            let Saved::MessageRefused { objection, checked } = &saved else {
                break;
            };
            let reworded = key.join("reworded").key::<ImplementerReport>(number);
            let report = self.agent(&reworded, || {
                rewording(author(), reworded.to_string(), &request.message, objection)
            })?;

            request.message = report.commit_message;
            let again = CommitRequest {
                checked: Some(checked.clone()),
                ..request.clone()
            };
            saved = self.effect(&reworded.key("save"), "Committing", make_commit(again))?;
        }
        Ok(saved)
    }
}
