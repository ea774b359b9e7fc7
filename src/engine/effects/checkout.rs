//! Effects on the user's files and branch: a merge of a run's work, the same merge backwards, and
//! a commit.

use crate::flow::effect::{
    ApplyWork, DeliverCommit, FastForward, FindCommittable, FindDepartures, MergeTree, Perform,
    RequireSaved, Undo,
};
use crate::flow::{Committable, MergeOutcome, Stop};
use crate::git::changes::{ChangeLog, CheckoutMerge};
use crate::git::trees::differences;
use crate::git::{Git, branch, commit};
use crate::job::{Job, JobEvent};
use crate::text;
use crate::worktree::departures;
use crate::worktree::dependencies::install_commands;
use crate::worktree::pending::UnmergedWork;
use anyhow::Result;
use std::path::PathBuf;

/// Holds the step while a change that was merged into a buffer is not on disk yet.
pub(super) fn require_saved(job: &Job, log: &ChangeLog) -> Result<(), Stop> {
    let files = log.summary();
    job.require_saved(|path| files.contains_key(&job.home.relative(path)))
}

fn merge(job: &Job, pending: UnmergedWork, mut log: ChangeLog) -> Result<MergeOutcome> {
    let overlaps = match log.merge(&pending.changes, pending.marks, job)? {
        CheckoutMerge::Merged(files) => {
            report_touched(job, &files);
            Vec::new()
        }
        CheckoutMerge::Overlap(files) => job.names(&files),
    };

    Ok(MergeOutcome {
        overlaps,
        files: log.summary(),
        install: install_commands(&job.home, &log)?,
    })
}

fn merge_tree(job: &Job, tree: &str) -> Result<MergeOutcome> {
    let log = ChangeLog::open(&job.home, &job.folder)?;
    merge(job, job.worktree()?.pending(tree, &log)?, log)
}

fn report_touched(job: &Job, files: &[PathBuf]) {
    let paths = files.iter().map(|file| job.home.top.join(file));
    (job.report)(JobEvent::Touched(paths.collect()));
}

impl Perform<MergeTree> for Job {
    fn perform(&self, effect: &MergeTree) -> Result<MergeOutcome, Stop> {
        Ok(merge_tree(self, &effect.tree)?)
    }
}

impl Perform<ApplyWork> for Job {
    fn perform(&self, effect: &ApplyWork) -> Result<MergeOutcome, Stop> {
        let log = ChangeLog::open(&self.home, &self.folder)?;
        let pending = self.run_changes(effect.committed.clone()).pending(&log)?;
        Ok(merge(self, pending, log)?)
    }
}

impl Perform<Undo> for Job {
    fn perform(&self, _: &Undo) -> Result<Vec<String>, Stop> {
        let files = match ChangeLog::open(&self.home, &self.folder)?.undo(self)? {
            CheckoutMerge::Merged(files) => files,
            CheckoutMerge::Overlap(files) => {
                return Err(Stop::Failed(format!(
                    "Later edits overlap the run's changes in {}, so nothing was undone. Take those \
                     edits back, or revert the files by hand, then retry.",
                    self.names(&files).join(", ")
                )));
            }
        };
        report_touched(self, &files);

        if self.worktree_name.is_some() {
            self.worktree()?.remove(&self.store)?;
        }
        Ok(self.names(&files))
    }
}

impl Perform<RequireSaved> for Job {
    fn perform(&self, _: &RequireSaved) -> Result<bool, Stop> {
        require_saved(self, &ChangeLog::view(&self.home, &self.folder)?)?;
        Ok(true)
    }
}

impl Perform<FindDepartures> for Job {
    fn perform(&self, effect: &FindDepartures) -> Result<Vec<String>, Stop> {
        match self.perform(&RequireSaved) {
            Ok(_) => Ok(departures(
                &self.caller.env,
                &self.home,
                &self.folder,
                &effect.basis,
            )?),
            Err(Stop::Held(_)) => Ok(Vec::new()),
            Err(stop) => Err(stop),
        }
    }
}

impl Perform<FindCommittable> for Job {
    fn perform(&self, effect: &FindCommittable) -> Result<Committable, Stop> {
        let log = ChangeLog::view(&self.home, &self.folder)?;
        require_saved(self, &log)?;
        Ok(commit::committable(
            &self.caller.env,
            &self.home,
            &log,
            effect.include_edits,
        )?)
    }
}

impl Perform<FastForward> for Job {
    fn perform(&self, effect: &FastForward) -> Result<Option<String>, Stop> {
        let FastForward {
            theirs, ours, to, ..
        } = effect;
        let git = Git::new(&self.caller.env, &self.home.top);
        let unsaved = self.editors()?.unsaved;

        match branch::fast_forward(&git, theirs, ours, to, &|path| unsaved.contains_key(path)) {
            Ok(changed) => {
                (self.report)(JobEvent::Touched(changed));
                Ok(None)
            }
            Err(refusal) => Ok(Some(text::headline(&format!("{refusal:#}"), 300))),
        }
    }
}

impl Perform<DeliverCommit> for Job {
    fn perform(&self, effect: &DeliverCommit) -> Result<String, Stop> {
        let DeliverCommit {
            to,
            commit,
            reformatted,
            ..
        } = effect;
        let git = Git::new(&self.caller.env, &self.home.top);
        commit::check_unmoved(&git, to, commit)?;

        if let Some(tree) = reformatted {
            let merged = merge_tree(self, tree)?;
            if !merged.overlaps.is_empty() {
                let overlap = merged.overlap();
                return Err(Stop::Failed(format!(
                    "A hook has reformatted the commit. {overlap} Close with a commit again."
                )));
            }
        }

        // A hook may have changed more files than the run did.
        let mut files: Vec<PathBuf> = to.files.iter().map(PathBuf::from).collect();
        if let Some(parent) = &to.parent {
            files.extend(
                differences(&git, parent, commit)?
                    .into_iter()
                    .map(|file| file.path),
            );
        }
        commit::deliver(&git, to, commit, &files)?;

        Ok(git.text(&["rev-parse", "--short", commit])?)
    }
}
