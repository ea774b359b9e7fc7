//! Things that the daemon does itself. Their results are facts.

use super::{Commit, Cx, Flow, Need, Permit, Work};
use crate::proof::{Observation, TestRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Effect {
    /// Gives a [`Preflight`].
    Preflight,
    /// Runs a command that the gate showed. Gives a [`Ran`].
    Command {
        permit: Permit,
        command: String,
    },
    /// Runs a behaviour's test as it was run before. Gives an [`Observation`].
    Retest {
        permit: Permit,
        like: Observation,
    },
    /// Gives the run's [`Changes`], with the digests of these tests.
    Survey {
        tests: Vec<TestRef>,
    },
    /// Gives the run's diff as text, or the work tree's against `base`.
    Diff {
        base: Option<String>,
    },
    /// Gives the [`Checkout`] that worktrees would start from: `base`, or the user's current commit.
    Checkout {
        base: Option<String>,
    },
    /// Gives those of these pairs of a file and a name in which the commit lacks the file, or the file the name.
    Missing {
        commit: String,
        names: Vec<(String, String)>,
    },
    /// Gives what a worktree has [`Seen`] since its `base`, or since an earlier look.
    Look {
        base: String,
        since: Option<String>,
    },
    Branching(Permit, Branching),
    /// Fails unless an artifact with this surface could be driven.
    Surface(super::Surface),
    /// Gives the [`super::Remote`] on GitHub, if there is one, having checked the access to it.
    Remote,
    /// Gives these [`super::Issue`]s. An epic stands for its open sub-issues that nothing blocks.
    Issues(Vec<u64>),
    /// In the repository that the gate named.
    Publish(Permit, String, super::Publication),
    /// Takes back the run's changes. Gives the files.
    Undo,
    /// Commits the run's changes. Gives the commit's id.
    Commit {
        message: String,
    },
    /// Hands over to the `on_close` command of the user's settings. Gives what went wrong, if anything.
    OnClose {
        handoff: String,
        file: String,
    },
}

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
    /// Makes the step's worktree, on a branch of its name.
    Open { base: String, existing: Existing },
    /// Makes all the worktree's changes one commit on `base`. Gives it, or why a hook refused.
    Save { base: String, message: String },
    /// Moves the changes of `commit` onto another base, uncommitted. Gives the files in conflict.
    Rebase { commit: String, onto: String },
    /// Moves a branch of ours forward.
    Advance { branch: String, to: String },
    /// Removes the worktree and its branch if they are clean and `merged` holds them, or in any case without that. Gives whether it did.
    Remove { merged: Option<String> },
    /// Moves the user's branch to ours and drops ours, if git can without touching their edits. Gives why not.
    FastForward { theirs: String, ours: String, to: String },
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    pub diff: String,
    pub tree: String,
    /// Files that were written, and that no commit would hold.
    pub ignored: Vec<String>,
}

impl Effect {
    pub fn permit(&self) -> Option<&Permit> {
        match self {
            Self::Command { permit, .. }
            | Self::Retest { permit, .. }
            | Self::Branching(permit, _)
            | Self::Publish(permit, ..) => Some(permit),
            _ => None,
        }
    }

    /// Whether doing it twice could do harm. The intent is then journalled first.
    pub fn is_unrepeatable(&self) -> bool {
        matches!(self, Self::OnClose { .. })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preflight {
    pub warnings: Vec<String>,
    pub sandboxed: bool,
    /// The roles that run on an outside agent whose own tools cannot be turned off.
    pub unfamiliar: Vec<String>,
}

impl Preflight {
    /// What a gate must say about how this writer would run.
    pub fn cautions(&self, writer: &super::Role) -> Option<String> {
        let caution = match self.sandboxed {
            false => {
                "There is no working sandbox here. The commands above run with all your rights, and any other is asked first."
            }
            true if self.unfamiliar.contains(&writer.id()) => {
                "The implementer is an outside agent with tools of its own. Its commands share its network, its login and its key."
            }
            true => return None,
        };
        Some(caution.to_owned())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    /// None after a time-out or a signal.
    pub exit: Option<i32>,
    pub output: String,
    /// The tests that the whole output names as failed.
    pub failures: Vec<String>,
    /// It passed, or there are no tests to fail yet.
    pub green: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// The files that the run has changed, each with a digest of what it left there.
    pub files: BTreeMap<String, String>,
    /// The digest of each test that was asked for, if it exists.
    pub tests: Vec<Option<String>>,
}

impl Cx<'_> {
    pub fn effect<T: DeserializeOwned + 'static>(&mut self, path: &str, label: &str, effect: Effect) -> Flow<T> {
        self.effect_then(path, label, effect, |_: T, _| Commit::default())
    }

    /// An effect whose result writes something.
    pub fn effect_then<T: DeserializeOwned>(
        &mut self,
        path: &str,
        label: &str,
        effect: Effect,
        then: impl FnOnce(T, &str) -> Commit + 'static,
    ) -> Flow<T> {
        if let Some(result) = self.fact(path) {
            return Ok(result);
        }
        let finish =
            |value: &Value, now: &str| T::deserialize(value).map(|result| then(result, now)).unwrap_or_default();
        self.need(Need::new(path, label, String::new(), Work::Effect(effect), Box::new(finish)))
    }
}
