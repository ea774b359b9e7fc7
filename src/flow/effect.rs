//! Things that the daemon does itself. Their results are facts.

use super::{Branching, Commit, Cx, Flow, Forbidden, Need, Permit, Work};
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
        secrets: Offering,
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
    /// Gives the [`super::Checkout`] that worktrees would start from: `base`, or the user's current commit.
    Checkout {
        base: Option<String>,
    },
    /// Gives those of these pairs of a file and a name in which the commit lacks the file, or the file the name.
    Missing {
        commit: String,
        names: Vec<(String, String)>,
    },
    /// Gives what a worktree has [`super::Seen`] since it was filled, or since an earlier look.
    Look {
        since: Option<String>,
        forbidden: Forbidden,
    },
    RemoveWorktree,
    Branching(Permit, Branching),
    /// Fails unless an artifact with this surface could be driven.
    Surface(super::Surface),
    /// Gives the [`super::Remote`] on GitHub, if there is one, having checked the access to it.
    Remote,
    /// Gives these [`super::Issue`]s. An epic stands for its open sub-issues that nothing blocks.
    Issues(Vec<u64>),
    /// In the repository that the gate named.
    Publish(Permit, String, super::Publication),
    /// Merges one of the worktree's trees into the checkout. Gives how it has [`super::Landed`].
    Merge {
        tree: String,
    },
    /// The same for all the run's work so far, which includes this range of commits.
    Apply {
        committed: Option<[String; 2]>,
    },
    /// Takes back the run's changes, and drops the step's worktree. Gives the files.
    Undo,
    /// Gives what is [`super::Committable`] of the run's changes.
    Committable {
        include_edits: bool,
    },
    /// Hands over to the `on_close` command of the user's settings. Gives what went wrong, if anything.
    OnClose {
        handoff: String,
        file: String,
    },
}

/// When the failure of a command leads to the offer to grant a secret file that its worktree lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offering {
    Never,
    /// If its output names the file, or a variable that the file sets.
    IfNamed,
    /// That, and otherwise the project's dotenv file.
    Always,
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
