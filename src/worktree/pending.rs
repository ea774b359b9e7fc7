//! The work of a run that has not reached the checkout's files: for `diff` to show, and for `apply` to merge.

use super::Worktree;
use crate::config::Env;
use crate::git::Git;
use crate::git::changes::ChangeLog;
use crate::git::compare::{self, Comparison};
use crate::git::versions::{Change, Versions};
use crate::platform;
use crate::store::{RunFolder, Scope, disk};
use anyhow::Result;
use std::collections::BTreeMap;

/// The name under which the change log notes how far the run's commits are merged.
const COMMITS: &str = "commits";

#[derive(Default)]
pub struct Pending {
    pub changes: Vec<Change>,
    /// How far each source is merged once they are.
    pub marks: BTreeMap<String, String>,
}

impl Worktree<'_> {
    /// How the change log knows this worktree, until it is filled again.
    fn source_name(&self) -> String {
        format!("{} {}", self.name(), self.state.filled_at.unwrap_or(0))
    }

    /// The tree up to which this worktree's work is in the checkout.
    pub(super) fn merged_up_to<'l>(&'l self, log: &'l ChangeLog) -> &'l str {
        log.mark(&self.source_name()).unwrap_or(&self.state.base)
    }

    /// The work up to a tree of this worktree that is not in the checkout.
    pub fn pending(&self, tree: &str, log: &ChangeLog) -> Result<Pending> {
        let mut changes = self
            .trees()
            .changes(self.merged_up_to(log), tree, &log.versions)?;
        // A tree does not hold the permissions that a new file was given.
        for change in changes.iter_mut().filter(|change| change.before.is_none()) {
            let mode = self
                .top
                .join(&change.path)
                .symlink_metadata()
                .ok()
                .and_then(|found| platform::mode(&found));
            change.after.iter_mut().for_each(|version| version.2 = mode);
        }
        Ok(Pending {
            changes,
            marks: [(self.source_name(), tree.to_owned())].into(),
        })
    }

    /// The files that differ from the checkout's by this worktree's work, from the root, each with a name for its content.
    pub fn summary(&self, log: &ChangeLog) -> Result<BTreeMap<String, String>> {
        let files = self
            .trees()
            .differences(self.merged_up_to(log), &self.snapshot()?.tree)?;
        Ok(files
            .into_iter()
            .map(|file| (self.home.name_of(&file.path), format!("{:?}", file.after)))
            .collect())
    }
}

/// All that a run has changed, wherever it stands.
pub struct RunChanges<'r> {
    pub env: &'r Env,
    pub home: &'r Scope,
    pub folder: &'r RunFolder,
    /// The commit that its tasks started from, and the last that they have made.
    pub committed: Option<[String; 2]>,
}

impl<'r> RunChanges<'r> {
    fn worktrees(&self) -> Result<Vec<Worktree<'r>>> {
        let mut folders: Vec<_> = disk::children(&self.folder.sites()).collect();
        folders.sort();
        let mut all = folders
            .into_iter()
            .map(|folder| Worktree::at(self.env, self.home, folder))
            .collect::<Result<Vec<_>>>()?;
        all.retain(|worktree| worktree.is_ready() && !worktree.state.is_disposable);
        Ok(all)
    }

    fn unmerged_commits(&self, log: &ChangeLog) -> Option<[String; 2]> {
        let [from, to] = self.committed.clone()?;
        Some([log.mark(COMMITS).map_or(from, str::to_owned), to]).filter(|[from, to]| from != to)
    }

    /// The work so far: commits that the user's branch lacks, and then what each worktree holds.
    pub fn pending(&self, log: &ChangeLog) -> Result<Pending> {
        let (git, mut all) = (Git::new(self.env, &self.home.top), Pending::default());
        let is_undelivered = |[_, to]: &[String; 2]| {
            git.text(&["merge-base", "--is-ancestor", to, "HEAD"])
                .is_err()
        };
        if let Some([from, to]) = self.unmerged_commits(log).filter(is_undelivered) {
            all.changes = compare::between_commits(&git, &from, &to, &log.versions)?;
            all.marks.insert(COMMITS.to_owned(), to);
        }

        for worktree in self.worktrees()? {
            let pending = worktree.pending(&worktree.snapshot()?.tree, log)?;
            all.changes.extend(pending.changes);
            all.marks.extend(pending.marks);
        }
        Ok(all)
    }

    /// The changes to the checkout's files, those that are still in a session's worktree included.
    pub fn to_the_checkout(&self, mut log: ChangeLog) -> Result<(Vec<Change>, Versions)> {
        for worktree in self
            .worktrees()?
            .iter()
            .filter(|worktree| worktree.state.commit.is_none())
        {
            let pending = worktree.pending(&worktree.glance()?.tree, &log)?;
            log.suppose(pending.changes);
        }
        Ok((log.changes()?, log.versions))
    }

    /// Gives each part of the diff to `show`: the run's commits, what each task has made since, and the rest.
    pub fn compare(&self, mut show: impl FnMut(Comparison) -> Result<()>) -> Result<()> {
        let (git, log) = (
            Git::new(self.env, &self.home.top),
            ChangeLog::view(self.home, self.folder)?,
        );
        // Git prunes commits whose branch the user has deleted.
        if let Some([from, to]) = self
            .unmerged_commits(&log)
            .filter(|[_, to]| git.commit_of(to).is_ok())
        {
            show(Comparison::new(git, &from, &to))?;
        }
        for worktree in self
            .worktrees()?
            .iter()
            .filter(|worktree| worktree.state.commit.is_some())
        {
            show(Comparison::new(
                worktree.trees().git,
                worktree.merged_up_to(&log),
                &worktree.glance()?.tree,
            ))?;
        }

        let (changes, versions) = self.to_the_checkout(log)?;
        if changes.is_empty() {
            Ok(())
        } else {
            show(Comparison::of_changes(
                self.env, self.home, &versions, &changes,
            )?)
        }
    }
}
