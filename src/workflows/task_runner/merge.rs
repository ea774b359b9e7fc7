//! An accepted task's way onto the run's branch: its commit, its turn, the move onto the tip, and
//! the tests there.

use super::context::TaskScope;
use super::keys::RoundKeys;
use super::roles;
use crate::flow::effect::{AdvanceBranch, DiffWorktree, Rebase};
use crate::flow::{
    Assignment, CommitRequest, Cx, Flow, ImplementerReport, Key, QueueTurn, Saved, Step,
    Transaction, Verified,
};
use crate::text;

const MOVED: &str =
    "Other tasks have been merged meanwhile, and your work has been moved on top of them.";

/// Why a task does not go on to its next stage.
pub enum Setback {
    /// With the words for the implementer.
    Fix(String),
    Park(String),
}

/// A commit, or why there is none.
type CommitOrSetback = Result<String, Setback>;

pub struct TaskMerge<'m> {
    pub context: &'m TaskScope<'m>,
    pub keys: &'m RoundKeys,
    pub assignment: &'m Assignment,
    /// The implementer, for when a hook wants another commit message.
    pub author: &'m dyn Fn() -> Step<ImplementerReport>,
    /// The commit that the worktree stands on. A move onto the tip outlasts a setback.
    pub base: &'m mut String,
    pub message: String,
}

impl TaskMerge<'_> {
    /// Waits for its turn, and moves the run's branch if the tests pass on the merge. Gives the
    /// commit, or none if the task has changed nothing.
    pub fn run(&mut self, cx: &mut Cx) -> Flow<Result<Option<String>, Setback>> {
        let TaskScope { runner, task, .. } = self.context;
        let commit = match self.commit(cx, &self.keys.commit())? {
            Ok(commit) if commit == *self.base => return Ok(Ok(None)),
            Ok(commit) => commit,
            Err(setback) => return Ok(Err(setback)),
        };

        let turn = QueueTurn {
            queue: &runner.keys.merging(),
            name: &task.id,
        };
        let tip = runner.tip(cx);
        let onto = cx.take_turn(
            &turn,
            &self.keys.turn(),
            "taking its turn to merge",
            &self.keys.onto(),
            tip,
        )?;

        match self.test_on(cx, commit, onto)? {
            Ok(commit) => {
                let advance = AdvanceBranch {
                    permit: runner.permit.clone(),
                    branch: runner.branch(),
                    to: commit.clone(),
                };
                cx.effect(&self.keys.advanced(), "merging", advance)?;
                Ok(Ok(Some(commit)))
            }
            Err(setback) => {
                let next = cx.end_turn(&turn);
                cx.record(&self.keys.sent_back(), "going back", |_| next)?;
                Ok(Err(setback))
            }
        }
    }

    fn commit(&mut self, cx: &mut Cx, key: &Key<Saved>) -> Flow<CommitOrSetback> {
        let mut request = CommitRequest {
            parent: Some(self.base.clone()),
            message: self.message.clone(),
            ..CommitRequest::default()
        };
        let saved = cx.commit(key, self.context.permit(), &mut request, Some(self.author))?;
        self.message = request.message;

        Ok(match saved {
            Saved::Made { commit, .. } => Ok(commit),
            Saved::Refused(objection) => Err(Setback::Fix(objection)),
            Saved::MessageRefused { objection, .. } => Err(Setback::Park(format!(
                "no commit message was accepted. {}",
                text::headline(&objection, 400)
            ))),
        })
    }

    /// Moves the commit onto the tip if that has moved, and runs the checks on the result.
    fn test_on(&mut self, cx: &mut Cx, commit: String, tip: String) -> Flow<CommitOrSetback> {
        let has_moved = tip != *self.base;
        let moved = if has_moved {
            self.rebase(cx, commit, tip)?
        } else {
            Ok(commit)
        };
        let Ok(commit) = moved else { return Ok(moved) };

        let before = &self.assignment.before;
        let after = cx.run_checks(
            &self.keys.merge_checks(),
            self.context.permit(),
            "on the merge",
            before,
        )?;
        let Some(fault) = Verified::worsened(before.iter().zip(&after)) else {
            return Ok(Ok(commit));
        };

        Ok(Err(Setback::Fix(if has_moved {
            format!(
                "{MOVED} There, {} Make both work.\n{}",
                fault.summary, fault.detail
            )
        } else {
            format!(
                "On the files as they were committed, {}\n{}",
                fault.summary, fault.detail
            )
        })))
    }

    fn rebase(&mut self, cx: &mut Cx, commit: String, onto: String) -> Flow<CommitOrSetback> {
        let rebase = Rebase {
            permit: self.context.permit().clone(),
            commit,
            onto: onto.clone(),
        };
        let moved = Transaction::default().fact(&self.context.keys.rebased(), &onto);
        let conflicts = cx.effect_then(
            &self.keys.conflicts(),
            "moving onto the new base",
            rebase,
            |_, _| moved,
        )?;
        *self.base = onto;

        if let Some(obstacle) = self.resolve(cx, &conflicts)? {
            let files = conflicts.join(", ");
            return Ok(Err(Setback::Fix(format!(
                "{MOVED} Resolve the conflicts in {files}. {obstacle}"
            ))));
        }
        self.commit(cx, &self.keys.rebased_commit())
    }

    /// Returns what the resolver has said, if conflicts remain.
    fn resolve(&self, cx: &mut Cx, conflicts: &[String]) -> Flow<Option<String>> {
        if conflicts.is_empty() {
            return Ok(None);
        }

        let key = self.keys.resolver();
        let report = cx.agent(&key, || {
            self.context
                .step(&roles::RESOLVER, "resolving a conflict")
                .input("files_in_conflict", conflicts.join("\n"))
                .briefed(self.context.permit(), &[], &self.assignment.before)
                .writer(self.context.writer(key.to_string(), &[]))
        })?;
        if !report.claims_done() {
            return Ok(Some(report.question));
        }

        let take_diff = DiffWorktree {
            since: None,
            forbidden: self.assignment.forbidden(),
        };
        let diff = cx.effect(&self.keys.resolved_diff(), "taking the diff", take_diff)?;
        Ok(diff.objection.is_some().then_some(report.question))
    }
}
