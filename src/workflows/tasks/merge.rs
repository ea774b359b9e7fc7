//! An accepted task's way onto the run's branch: its commit, its turn, the move onto the tip, and the tests there.

use super::roles;
use super::work::TaskAttempt;
use crate::flow::{
    Assignment, Branching, CommitRequest, Cx, Effect, Flow, Halt, ImplementerReport, Saved,
    Supervisor, Transaction, Verified, WorktreeDiff,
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

type Checked<T> = Flow<Result<T, Setback>>;

impl TaskAttempt<'_> {
    fn save(
        &self,
        cx: &mut Cx,
        path: &str,
        assignment: &Assignment,
        message: &mut String,
    ) -> Checked<String> {
        let mut wanted = CommitRequest {
            parent: Some(self.base.clone()),
            message: message.clone(),
            ..CommitRequest::default()
        };
        let author = || self.step().writer(assignment.writer.clone());
        let saved = cx.commit(path, self.runner.permit, &mut wanted, Some(&author))?;
        *message = wanted.message;

        Ok(match saved {
            Saved::Made { commit, .. } => Ok(commit),
            Saved::Refused(objection) => Err(Setback::Fix(objection)),
            Saved::MessageRefused { objection, .. } => Err(Setback::Park(format!(
                "no commit message was accepted. {}",
                text::headline(&objection, 400)
            ))),
        })
    }

    /// Waits for its turn, and moves the run's branch if the tests pass on the merge. Gives the commit, if there is one.
    pub fn merge(
        &mut self,
        cx: &mut Cx,
        assignment: &Assignment,
        report: &ImplementerReport,
    ) -> Checked<Option<String>> {
        let path = &assignment.path;
        let mut message = report.message(&text::headline(&self.task.title, 72), &report.built);
        let commit = match self.save(cx, &format!("{path}/save"), assignment, &mut message)? {
            Ok(commit) if commit != self.base => commit,
            unchanged_or_refused => return Ok(unchanged_or_refused.map(|_| None)),
        };

        let (queue, onto) = (self.runner.queue(), format!("{path}/onto"));
        let Some(onto) = cx.fact::<String>(&onto) else {
            let claim = Transaction::default()
                .fact(&queue, &self.task.id)
                .fact(&onto, self.runner.tip(cx));
            if !cx.has(&queue) {
                cx.record(&format!("{path}/turn"), "taking its turn to merge", |_| {
                    claim
                })?;
            }
            return Err(Halt);
        };

        let tested = self.integrate(cx, assignment, &mut message, commit, onto)?;
        match &tested {
            Ok(commit) => {
                let advance = Branching::Advance {
                    branch: self.runner.branch(),
                    to: commit.clone(),
                };
                cx.branching::<bool>(
                    &format!("{path}/advance"),
                    "merging",
                    self.runner.permit,
                    advance,
                )?;
            }
            Err(_) => cx.record(&format!("{path}/sent-back"), "going back", move |_| {
                Transaction::default().forget(&queue)
            })?,
        }
        Ok(tested.map(Some))
    }

    fn integrate(
        &mut self,
        cx: &mut Cx,
        assignment: &Assignment,
        message: &mut String,
        mut commit: String,
        onto: String,
    ) -> Checked<String> {
        let (path, has_moved) = (&assignment.path, onto != self.base);
        if has_moved {
            let rebase = Effect::Branching(
                self.runner.permit.clone(),
                Branching::Rebase {
                    commit,
                    onto: onto.clone(),
                },
            );
            let moved = Transaction::default().fact(
                &format!("{}/rebased", self.runner.task_path(self.task)),
                &onto,
            );
            let conflicts = cx.effect_then(
                &format!("{path}/rebase"),
                "moving onto the new base",
                rebase,
                |_: Vec<String>, _| moved,
            )?;
            self.base = onto;

            if let Some(obstacle) = self.resolve(cx, assignment, &conflicts)? {
                return Ok(Err(Setback::Fix(format!(
                    "{MOVED} Resolve the conflicts in {}. {obstacle}",
                    conflicts.join(", ")
                ))));
            }
            commit = match self.save(cx, &format!("{path}/save-merged"), assignment, message)? {
                Ok(commit) => commit,
                refused => return Ok(refused),
            };
        }

        let after = cx.run_checks(
            &format!("{path}/merged"),
            self.runner.permit,
            "on the merge",
            &self.before,
        )?;
        Ok(
            Verified::worsened(self.before.iter().zip(&after)).map_or(Ok(commit), |fault| {
                Err(Setback::Fix(match has_moved {
                    true => format!(
                        "{MOVED} There, {} Make both work.\n{}",
                        fault.summary, fault.detail
                    ),
                    false => format!(
                        "On the files as they were committed, {}\n{}",
                        fault.summary, fault.detail
                    ),
                }))
            }),
        )
    }

    /// Returns what the resolver has said, if conflicts remain.
    fn resolve(
        &self,
        cx: &mut Cx,
        assignment: &Assignment,
        conflicts: &[String],
    ) -> Flow<Option<String>> {
        if conflicts.is_empty() {
            return Ok(None);
        }
        let path = format!("{}/resolver", assignment.path);
        let resolved: ImplementerReport = cx.agent(&path, || {
            self.step_of(&roles::RESOLVER, "resolving a conflict")
                .input("files_in_conflict", conflicts.join("\n"))
                .briefed(self.runner.permit, &[], &self.before)
                .writer(self.writer(path.clone(), &[]))
        })?;

        let look = Effect::Look {
            since: None,
            forbidden: assignment.forbidden(),
        };
        let is_resolved = resolved.claims_done()
            && cx
                .effect::<WorktreeDiff>(
                    &format!("{}/resolved", assignment.path),
                    "taking the diff",
                    look,
                )?
                .objection
                .is_none();
        Ok((!is_resolved).then_some(resolved.question))
    }
}
