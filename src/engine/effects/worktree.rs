//! Effects on a step's worktree, and on the run's own branch.

use super::checkout::require_saved;
use crate::flow::effect::{
    AdvanceBranch, CheckPush, MakeCommit, OpenOnCheckout, OpenOnCommit, Perform, Rebase,
    RemoveWorktree,
};
use crate::flow::{Existing, Opened, Permit, Saved, Stop};
use crate::git::changes::ChangeLog;
use crate::git::{Git, branch};
use crate::job::Job;
use crate::job::commands::{self, Origin};
use crate::text;
use crate::worktree::Worktree;
use anyhow::Result;

/// How many commits an implementer sees of the log, to write its message like them.
const SUBJECTS: usize = 12;

/// Gives a worktree that has just been filled its granted files, and describes it.
fn finish_opening(
    job: &Job,
    permit: &Permit,
    worktree: &mut Worktree,
    head: &str,
) -> Result<Opened> {
    worktree.grant(&commands::grants(job, permit))?;
    let mut opened = Opened {
        withheld: worktree.withheld_settings(),
        ..Opened::default()
    };
    if !job.home.is_repository() {
        return Ok(opened);
    }

    // A repository may have no commit yet.
    let git = Git::new(&job.caller.env, &job.home.top);
    let count = format!("--max-count={SUBJECTS}");
    let log = git.text(&[
        "log",
        &count,
        "--no-merges",
        "--no-show-signature",
        "--format=%s",
        head,
        "--",
    ]);
    opened.subjects = log
        .unwrap_or_default()
        .lines()
        .map(|subject| text::headline(subject, 200))
        .collect();
    opened.branch = git.text(&["branch", "--show-current"]).unwrap_or_default();
    Ok(opened)
}

impl Perform<OpenOnCheckout> for Job {
    fn perform(&self, effect: &OpenOnCheckout) -> Result<Opened, Stop> {
        let mut worktree = self.worktree()?;
        let log = ChangeLog::open(&self.home, &self.folder)?;
        require_saved(self, &log)?;

        let conflicts = self.names(&worktree.open_on_checkout(self.host(), &log)?);
        Ok(Opened {
            conflicts,
            ..finish_opening(self, &effect.permit, &mut worktree, "HEAD")?
        })
    }
}

impl Perform<OpenOnCommit> for Job {
    fn perform(&self, effect: &OpenOnCommit) -> Result<Opened, Stop> {
        let OpenOnCommit {
            permit,
            base,
            existing,
        } = effect;
        let mut worktree = self.worktree()?;
        worktree.open_on_commit(self.host(), base, permit.serial(), *existing)?;
        Ok(finish_opening(self, permit, &mut worktree, base)?)
    }
}

impl Perform<RemoveWorktree> for Job {
    fn perform(&self, _: &RemoveWorktree) -> Result<bool, Stop> {
        self.worktree()?.remove(&self.store)?;
        Ok(true)
    }
}

impl Perform<MakeCommit> for Job {
    fn perform(&self, effect: &MakeCommit) -> Result<Saved, Stop> {
        let run_hook = |line: &str| commands::run(self, &effect.permit, line, Origin::Model, &[]);
        self.worktree()?.commit(&effect.request, &run_hook)
    }
}

impl Perform<Rebase> for Job {
    fn perform(&self, effect: &Rebase) -> Result<Vec<String>, Stop> {
        let conflicts = self
            .worktree()?
            .rebase(self.host(), &effect.commit, &effect.onto)?;
        Ok(self.names(&conflicts))
    }
}

impl Perform<AdvanceBranch> for Job {
    fn perform(&self, effect: &AdvanceBranch) -> Result<bool, Stop> {
        branch::advance(
            &Git::new(&self.caller.env, &self.home.top),
            &effect.branch,
            &effect.to,
        )?;
        Ok(true)
    }
}

impl Perform<CheckPush> for Job {
    fn perform(&self, effect: &CheckPush) -> Result<bool, Stop> {
        let CheckPush {
            permit,
            branch,
            commit,
        } = effect;
        let mut worktree = self.worktree()?;
        if !worktree.has_hook("pre-push") {
            return Ok(true);
        }

        // The hook is the project's code, so it runs in the sandbox on a worktree of its own.
        worktree.open_on_commit(self.host(), commit, permit.serial(), Existing::Replace)?;
        worktree.grant(&commands::grants(self, permit))?;
        if let Some(setup) = &permit.brief().commands.setup {
            commands::run(self, permit, setup, Origin::Gate, &[])?;
        }

        let run_hook = |line: &str| commands::run(self, permit, line, Origin::Model, &[]);
        let objection = worktree.check_push(branch, commit, &run_hook)?;
        worktree.remove(&self.store)?;

        match objection {
            Some(objection) => Err(Stop::Failed(format!(
                "Nothing was pushed; the work is on the branch {branch}. {objection}"
            ))),
            None => Ok(true),
        }
    }
}
