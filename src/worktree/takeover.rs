//! Takes over the work in a worktree of format 1, which was one of git's own inside the checkout.

use super::Worktree;
use super::copy::{Extras, make_room, mirror};
use super::listing::OLD_WORKTREES;
use crate::git::Git;
use crate::store::{disk, is_secret};
use anyhow::Result;
use std::path::PathBuf;

/// The file by which format 1 claimed a worktree and its branch for a run.
pub const MARK: &str = "claimed";

impl Worktree<'_> {
    pub(super) fn name(&self) -> String {
        self.folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    fn in_checkout(&self) -> Option<PathBuf> {
        self.folder
            .join(MARK)
            .exists()
            .then(|| self.home.top.join(OLD_WORKTREES).join(self.name()))
    }

    pub(super) fn take_over(&mut self, commit: &str) -> Result<()> {
        let Some(old) = self.in_checkout().filter(|old| old.join(".git").exists()) else {
            return Ok(());
        };
        let git = Git::new(self.env, &old);
        let mut ignored =
            super::listing::outermost_ignored(&old, git.untracked(&["--ignored", "--directory"])?);
        // An empty folder was only a place to mount the checkout's.
        ignored.retain(|path| {
            !is_secret(path)
                && old
                    .join(path)
                    .read_dir()
                    .map_or(true, |mut entries| entries.next().is_some())
        });

        for path in [git.differing_from(commit)?, git.untracked(&[])?, ignored].concat() {
            self.state.layers.remove(&self.home.top.join(&path));
            mirror(
                &old.join(&path),
                &make_room(&self.top, &path)?,
                &[],
                Extras::Remove,
            )?;
        }
        Ok(())
    }

    pub(super) fn remove_from_checkout(&self) -> Result<()> {
        let Some(old) = self.in_checkout() else {
            return Ok(());
        };
        let git = self.checkout();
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
        git.change(
            &[
                "update-ref",
                "-d",
                &format!("refs/heads/socratic/{}", self.name()),
            ],
            b"",
        )?;

        let all = self.home.top.join(OLD_WORKTREES);
        if disk::children(&all).all(|left| left.ends_with(".gitignore")) {
            disk::remove(&all)?;
            let _ = all.parent().map(std::fs::remove_dir);
        }
        disk::remove(&self.folder.join(MARK))
    }
}
