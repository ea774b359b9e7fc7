//! What workflows do with worktrees and commits, and what comes back.

use super::{Cx, Effect, Flow, ImplementerReport, Permit, Step, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How often the implementer is asked for another commit message.
const REWORDINGS: usize = 2;

/// What becomes of a worktree that this run has made under an earlier approval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Refuse,
    Keep,
    Replace,
}

/// Work on worktrees and branches. Doing any of it twice ends as doing it once.
#[derive(Clone, Debug)]
pub enum Branching {
    /// Makes the step's worktree hold the checkout as it stands, and the work that is not merged there. Gives [`Opened`].
    OpenOnCheckout,
    /// Makes the step's worktree hold a commit. Gives [`Opened`].
    Open { base: String, existing: Existing },
    /// Gives [`Saved`].
    Save(CommitRequest),
    /// Moves the changes of `commit` onto another base, uncommitted. Gives the files in conflict.
    Rebase { commit: String, onto: String },
    /// Moves a branch of ours forward.
    Advance { branch: String, to: String },
    /// Moves the user's branch to ours and drops ours, if git can without touching their edits. Gives why not.
    FastForward {
        theirs: String,
        ours: String,
        to: String,
    },
    /// Moves the user's branch to a commit of the checkout's files, and merges the tree that hooks have reformatted.
    Deliver {
        to: Committable,
        commit: String,
        reformatted: Option<String>,
    },
    /// Fails if the `pre-push` hook refuses.
    CheckPush { branch: String, commit: String },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkout {
    pub commit: String,
    /// Empty on a detached HEAD.
    pub branch: String,
    pub uncommitted: bool,
    /// A remote has a branch of that name, so a pull request can be based on it.
    pub is_on_a_remote: bool,
    /// How many of its commits no remote has.
    pub unpushed: usize,
    /// The secret files that `.worktreeinclude` asks for.
    #[serde(default)]
    pub included: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opened {
    /// The files in which the user's edits and the work so far stand between conflict markers.
    pub conflicts: Vec<String>,
    /// The dotenv files that the worktree lacks.
    pub withheld: Vec<String>,
    /// The subjects of the latest commits.
    pub subjects: Vec<String>,
    /// The user's branch.
    pub branch: String,
}

/// What must not stand in the lines that a change adds.
#[derive(Clone, Debug, Default)]
pub struct Forbidden {
    /// In any file, and not only in those that the daemon has put markers in.
    pub conflict_markers: bool,
    pub words: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorktreeDiff {
    /// For a reader, so it may be shortened. The other fields come from all of it.
    pub diff: String,
    pub tree: String,
    pub files: Vec<String>,
    /// The first added line that is forbidden.
    pub objection: Option<String>,
    /// Files that were written, and that git ignores.
    pub ignored: Vec<String>,
    /// Files whose changes are not passed on, each with the reason.
    #[serde(default)]
    pub withheld: Vec<(String, String)>,
}

impl WorktreeDiff {
    /// A sentence for each change that does not leave the worktree.
    pub fn left_behind(&self) -> Vec<String> {
        let ignored = self
            .ignored
            .iter()
            .map(|file| (file.as_str(), "git ignores it"));
        let withheld = self
            .withheld
            .iter()
            .map(|(file, reason)| (file.as_str(), reason.as_str()));
        ignored
            .chain(withheld)
            .map(|(file, reason)| format!("The change to {file} was left out, since {reason}."))
            .collect()
    }
}

/// How a merge into the checkout has ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MergeOutcome {
    /// The files in which the user's edits overlap it. If there are any, nothing was merged.
    pub overlaps: Vec<String>,
    /// All that the run has changed in the checkout, as [`super::Changes`] has it.
    pub files: BTreeMap<String, String>,
    /// The commands that give the checkout the dependencies which the run has changed.
    pub install: Vec<String>,
}

/// What a commit of the run's changes to the checkout would be made of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Committable {
    pub parent: Option<String>,
    pub branch: String,
    /// From the top level. There are none if the user has committed them already.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct CommitRequest {
    pub parent: Option<String>,
    /// The files to commit as the worktree was filled with them. With none, it is the worktree's own changes.
    pub files: Vec<String>,
    pub message: String,
    pub checked: Option<Checked>,
}

/// The trees before and after a `pre-commit` hook that has passed, so that only the message is tried again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub start: String,
    pub tree: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Saved {
    /// The commit is the parent itself if nothing has changed. `reformatted` is the tree, if a hook has changed it.
    Made {
        commit: String,
        reformatted: Option<String>,
    },
    Refused(String),
    MessageRefused {
        objection: String,
        checked: Checked,
    },
}

impl Cx<'_> {
    pub fn branching<T: serde::de::DeserializeOwned + 'static>(
        &mut self,
        path: &str,
        label: &str,
        permit: &Permit,
        operation: Branching,
    ) -> Flow<T> {
        self.effect(path, label, Effect::Branching(permit.clone(), operation))
    }

    pub fn remove_worktree(&mut self, path: &str, label: &str) -> Flow<()> {
        self.effect::<bool>(path, label, Effect::RemoveWorktree)
            .map(drop)
    }

    /// Commits in the worktree. While a hook refuses the message, `author` is asked for another, which `wanted` keeps.
    pub fn commit(
        &mut self,
        path: &str,
        permit: &Permit,
        wanted: &mut CommitRequest,
        author: Option<&dyn Fn() -> Step<ImplementerReport>>,
    ) -> Flow<Saved> {
        let mut saved =
            self.branching(path, "Committing", permit, Branching::Save(wanted.clone()))?;

        for number in 1..=REWORDINGS {
            let (Saved::MessageRefused { objection, checked }, Some(author)) = (&saved, author)
            else {
                break;
            };
            let path = format!("{path}/reworded/{number}");
            let request = format!(
                "Your work is accepted, but not this commit message:\n\n{}\n\n{objection}\n\nChange no file. Submit again with a whole `commit_message` that the hook takes. It is used as it is.",
                wanted.message.trim()
            );
            let report: ImplementerReport = self.agent(&path, || {
                author()
                    .label("Rewording the commit message")
                    .messages(vec![(path.clone(), request)])
                    .check(|report, _| {
                        if report.commit_message.trim().is_empty() {
                            Err("Give `commit_message`.".to_owned())
                        } else {
                            Ok(())
                        }
                    })
            })?;

            wanted.message = report.commit_message;
            let again = CommitRequest {
                checked: Some(checked.clone()),
                ..wanted.clone()
            };
            saved = self.branching(
                &format!("{path}/save"),
                "Committing",
                permit,
                Branching::Save(again),
            )?;
        }
        Ok(saved)
    }

    /// Opens the worktree on the checkout. `on_conflict` gets the files in which the user's edits overlap the work so far.
    pub fn open_on_checkout(
        &mut self,
        path: &str,
        permit: &Permit,
        on_conflict: impl FnOnce(&[String]) -> Transaction + 'static,
    ) -> Flow<Opened> {
        let effect = Effect::Branching(permit.clone(), Branching::OpenOnCheckout);
        self.effect_then(
            path,
            "Copying your files to a worktree",
            effect,
            |opened: Opened, _| match &opened.conflicts[..] {
                [] => Transaction::default(),
                files => on_conflict(files),
            },
        )
    }
}
