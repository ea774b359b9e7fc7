//! Things that the daemon does itself. Their results are facts.

use super::{Branching, Cx, Flow, Forbidden, Need, Permit, Transaction, Work};
use crate::proof::Claim;
use crate::proof::shift::Shift;
use crate::view::Basis;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Effect {
    /// Gives a [`Preflight`].
    Preflight,
    /// Runs a command that the gate showed. Gives a [`CommandRun`].
    Command {
        permit: Permit,
        command: String,
        moment: CheckPhase,
    },
    /// Gives a [`crate::proof::Proof`] of each behaviour.
    Prove(Permit, Box<ProofRequest>),
    /// Gives what is [`Untested`].
    FindUntested(Permit, Box<ProofRequest>),
    /// Gives the run's [`Changes`].
    Survey,
    /// Gives the user's files that differ from a verdict's, or none while an editor has yet to save one of the run's.
    Departures(Basis),
    /// Holds while an editor has yet to save one of the run's files.
    RequireSaved,
    /// Drops all that has changed in the worktree since it was filled. Gives what it has [`super::WorktreeDiff`] then.
    Reset,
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
    /// Gives what a worktree has [`super::WorktreeDiff`] since it was filled, or since an earlier look.
    Look {
        since: Option<String>,
        forbidden: Forbidden,
    },
    RemoveWorktree,
    Branching(Permit, Branching),
    /// Gives those of these programs that are not on the PATH.
    Uninstalled(Vec<String>),
    /// Fails unless an artifact with this surface could be driven.
    Surface(super::Surface),
    /// Gives the [`super::Remote`] on GitHub, if there is one, having checked the access to it.
    Remote,
    /// Gives these [`super::Issue`]s. An epic stands for its open sub-issues that nothing blocks.
    Issues(Vec<super::IssueRef>),
    /// In the repository that the gate named.
    Publish(Permit, String, super::Publication),
    /// Merges one of the worktree's trees into the checkout. Gives how it has [`super::MergeOutcome`].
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

/// When in the work a command runs.
#[derive(Clone, Debug)]
pub enum CheckPhase {
    Setup,
    Build,
    Before(SecretOffer),
    /// With how it ran before.
    After(Box<CommandRun>),
}

#[derive(Clone, Debug)]
pub struct ProofRequest {
    pub claims: Vec<Claim>,
    /// The test command's run on the final tree.
    pub suite: CommandRun,
    /// The commits in which part of the work has reached the checkout.
    pub committed: Option<[String; 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Untested {
    pub unheld: Vec<UntestedHunk>,
    /// How many hunks were taken back, and for how many there was no time.
    pub tried: usize,
    pub untried: usize,
}

/// A hunk that no test misses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UntestedHunk {
    pub file: String,
    /// From 0.
    pub line: usize,
    pub text: String,
}

/// When the failure of a command leads to the offer to grant a secret file that its worktree lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecretOffer {
    /// If its output names the file, or a variable that the file sets.
    IfNamed,
    /// That, and otherwise the project's dotenv file.
    Always,
}

impl Effect {
    pub fn permit(&self) -> Option<&Permit> {
        match self {
            Self::Command { permit, .. }
            | Self::Prove(permit, _)
            | Self::FindUntested(permit, _)
            | Self::Branching(permit, _)
            | Self::Publish(permit, ..) => Some(permit),
            _ => None,
        }
    }

    /// Whether it runs the project's commands, of which only so many run at once.
    pub fn runs_commands(&self) -> bool {
        matches!(
            self,
            Self::Command { .. } | Self::Prove(..) | Self::FindUntested(..)
        )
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
pub struct CommandRun {
    pub command: String,
    /// None after a time-out or a signal.
    pub exit: Option<i32>,
    pub output: String,
    /// The tests whose records say that they failed.
    pub failures: Vec<String>,
    /// It passed, or there are no tests to fail yet.
    pub green: bool,
    /// None if it gave no record of its tests.
    #[serde(default)]
    pub tests: Option<TestCount>,
    /// Since the run before the change.
    #[serde(default)]
    pub shift: Shift,
}

impl CommandRun {
    pub fn could_not_start(&self) -> bool {
        !self.green
            && self
                .tests
                .as_ref()
                .map_or(self.failures.is_empty(), |tests| tests.ran == 0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestCount {
    /// The name of the file that holds the records.
    pub records: String,
    /// How many tests passed or failed.
    pub ran: usize,
    /// The exit status, which is 0 if only recorded tests failed and the runner could be told so.
    pub exit: Option<i32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// The files that the run has changed, each with a digest of what it left there.
    pub files: BTreeMap<String, String>,
}

impl Cx<'_> {
    pub fn effect<T: DeserializeOwned + 'static>(
        &mut self,
        path: &str,
        label: &str,
        effect: Effect,
    ) -> Flow<T> {
        self.effect_then(path, label, effect, |_: T, _| Transaction::default())
    }

    /// An effect whose result writes something.
    pub fn effect_then<T: DeserializeOwned>(
        &mut self,
        path: &str,
        label: &str,
        effect: Effect,
        then: impl FnOnce(T, &str) -> Transaction + 'static,
    ) -> Flow<T> {
        if let Some(result) = self.fact(path) {
            return Ok(result);
        }
        let finish = |value: &Value, now: &str| {
            T::deserialize(value)
                .map(|result| then(result, now))
                .unwrap_or_default()
        };
        self.need(Need::new(
            path,
            label,
            String::new(),
            Work::Effect(effect),
            Box::new(finish),
        ))
    }
}
