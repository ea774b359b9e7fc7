//! Takes over the work in a worktree of format 1, which was one of git's own inside the checkout.

use super::Worktree;
use super::copy::{ExtraFiles, make_room, mirror};
use super::listing::{OLD_WORKTREES, outermost_ignored};
use crate::git::Git;
use crate::store::{disk, is_secret};
use anyhow::Result;
use std::path::PathBuf;

/// The file by which format 1 claimed a worktree and its branch for a run.
pub const CLAIM_FILE: &str = "claimed";

impl Worktree<'_> {
    /// Where format 1 kept this worktree, if it has claimed one.
    fn old_worktree(&self) -> Option<PathBuf> {
        let is_claimed = self.folder.join(CLAIM_FILE).exists();
        is_claimed.then(|| self.home.top.join(OLD_WORKTREES).join(self.name()))
    }

    /// Copies all that the old worktree has changed since a commit, ignored files included.
    pub(super) fn take_over_old_worktree(&mut self, commit: &str) -> Result<()> {
        let Some(old) = self.old_worktree().filter(|old| old.join(".git").exists()) else {
            return Ok(());
        };
        let git = Git::new(self.env, &old);

        let mut ignored = outermost_ignored(&old, git.untracked(&["--ignored", "--directory"])?);
        // An empty folder was only a place to mount the checkout's.
        ignored.retain(|path| !is_secret(path) && !disk::is_empty_folder(&old.join(path)));

        for path in [git.differing_from(commit)?, git.untracked(&[])?, ignored].concat() {
            self.state.layers.remove(&self.home.top.join(&path));
            let copy = make_room(&self.top, &path)?;
            mirror(&old.join(&path), &copy, &[], ExtraFiles::Remove)?;
        }
        Ok(())
    }

    /// Removes the old worktree and its branch and, after the last, the folders that held them.
    pub(super) fn remove_old_worktree(&self) -> Result<()> {
        let Some(old) = self.old_worktree() else {
            return Ok(());
        };
        let git = self.checkout();

        // This fails if git no longer knows the worktree, and then only the folder is left.
        let _ = git.change(
            &[
                "worktree",
                "remove",
                "--force",
                "--force",
                &old.to_string_lossy(),
            ],
            b"",
        );
        disk::remove(&old)?;
        let branch = format!("refs/heads/socratic/{}", self.name());
        git.change(&["update-ref", "-d", &branch], b"")?;

        let all = self.home.top.join(OLD_WORKTREES);
        if disk::children(&all).all(|left| left.ends_with(".gitignore")) {
            disk::remove(&all)?;
            disk::remove_empty_parents(&self.home.top, OLD_WORKTREES.as_ref(), |_| true);
        }
        disk::remove(&self.folder.join(CLAIM_FILE))
    }
}
