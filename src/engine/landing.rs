//! Carries out the effects that change the user's files: a merge of a run's work, and the same merge backwards.

use crate::flow::MergeOutcome;
use crate::git::changes::{ChangeLog, Landing};
use crate::job::{Job, JobEvent};
use crate::worktree::dependencies::install_commands;
use crate::worktree::pending::UnmergedWork;
use anyhow::{Result, bail};
use std::path::PathBuf;

/// Merges the step's worktree, up to one of its trees.
pub fn merge_worktree(job: &Job, tree: &str) -> Result<MergeOutcome> {
    let log = ChangeLog::open(&job.home, &job.folder)?;
    merge(job, job.worktree()?.pending(tree, &log)?, log)
}

/// Merges all that the run has made so far.
pub fn apply(job: &Job, committed: Option<[String; 2]>) -> Result<MergeOutcome> {
    let log = ChangeLog::open(&job.home, &job.folder)?;
    merge(job, job.run_changes(committed).pending(&log)?, log)
}

fn merge(job: &Job, pending: UnmergedWork, mut log: ChangeLog) -> Result<MergeOutcome> {
    let overlaps = match log.merge(&pending.changes, pending.marks, job)? {
        Landing::Merged(files) => {
            report_touched(job, &files);
            Vec::new()
        }
        Landing::Overlap(files) => job.names(&files),
    };
    Ok(MergeOutcome {
        overlaps,
        files: log.summary(),
        install: install_commands(&job.home, &log)?,
    })
}

/// Takes back what was merged, and drops the step's worktree if it has one. Returns the files.
pub fn undo(job: &Job) -> Result<Vec<String>> {
    let files = match ChangeLog::open(&job.home, &job.folder)?.undo(job)? {
        Landing::Merged(files) => files,
        Landing::Overlap(files) => bail!(
            "Later edits overlap the run's changes in {}, so nothing was undone. Take those edits back, or revert the files by hand, then retry.",
            job.names(&files).join(", ")
        ),
    };
    report_touched(job, &files);

    if job.worktree_name.is_some() {
        job.worktree()?.remove(&job.store)?;
    }
    Ok(job.names(&files))
}

fn report_touched(job: &Job, files: &[PathBuf]) {
    (job.report)(JobEvent::Touched(
        files.iter().map(|file| job.home.top.join(file)).collect(),
    ));
}
