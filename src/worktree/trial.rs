//! What running tests needs of a worktree: other code in it for a while, and the reports that a command has left.

use super::Worktree;
use crate::git::changes::ChangeLog;
use crate::git::merge::{Plan, Unsaved};
use crate::git::versions::{Change, Versions};
use crate::store::disk;
use anyhow::Result;
use globset::GlobSet;
use std::path::PathBuf;
use std::time::SystemTime;

/// While this file exists, the worktree's own files are the tree that it names.
const SET_ASIDE: &str = "set-aside";

impl Worktree<'_> {
    pub fn is_on_the_checkout(&self) -> bool {
        self.state.commit.is_none()
    }

    /// What this worktree's writer has changed up to a tree, with what earlier rounds have merged into the checkout.
    pub fn all_work(&self, tree: &str, mut log: ChangeLog) -> Result<(Vec<Change>, Versions)> {
        if !self.is_on_the_checkout() {
            return Ok((
                self.trees().changes(self.base(), tree, &log.versions)?,
                log.versions,
            ));
        }
        log.suppose(self.pending(tree, &log)?.changes);
        Ok((log.changes()?, log.versions))
    }

    /// Runs `work` with these changes made, and then returns to `tree`. After a kill, the next step does that.
    pub fn trying<T>(
        &self,
        tree: &str,
        changes: &[Change],
        versions: &Versions,
        work: impl FnOnce() -> T,
    ) -> Result<T> {
        disk::replace(&self.folder.join(SET_ASIDE), tree.as_bytes())?;
        Plan::new(&self.top, versions, changes, &Unsaved::new())?.write(|_| true)?;
        let result = work();
        self.end_trial().map(|()| result)
    }

    pub(super) fn set_aside(&self) -> Result<Option<String>> {
        let file = self.folder.join(SET_ASIDE);
        let tree = if file.exists() {
            disk::read(&file)?
        } else {
            None
        };
        Ok(tree.map(|tree| String::from_utf8_lossy(&tree).into_owned()))
    }

    pub fn end_trial(&self) -> Result<()> {
        let Some(tree) = self.set_aside()? else {
            return Ok(());
        };
        if self.is_ready() {
            self.index_files()?;
            self.trees()
                .git
                .change(&["read-tree", "--reset", "-u", &tree], b"")?;
        }
        disk::remove(&self.folder.join(SET_ASIDE))
    }

    /// The wanted files that were written since a time, each by its name from the root and with its real place.
    pub fn written_since(&self, time: SystemTime, wanted: &GlobSet) -> Vec<(String, PathBuf)> {
        let layers = self.state.layers.iter().filter_map(|layer| {
            Some((
                layer.strip_prefix(&self.home.top).ok()?.to_owned(),
                self.upper(layer),
            ))
        });
        let mut found = Vec::new();

        for (place, folder) in layers
            .chain([(PathBuf::new(), self.top.clone())])
            .filter(|_| !wanted.is_empty())
        {
            let walk = walkdir::WalkDir::new(&folder)
                .sort_by_file_name()
                .into_iter();
            let is_searched = |entry: &walkdir::DirEntry| {
                entry.file_name() != ".git" && entry.file_name() != "node_modules"
            };
            for entry in walk
                .filter_entry(is_searched)
                .flatten()
                .filter(|entry| entry.file_type().is_file())
            {
                let name = self.home.name_of(
                    &place.join(entry.path().strip_prefix(&folder).unwrap_or(entry.path())),
                );
                let is_fresh = || {
                    entry
                        .metadata()
                        .ok()
                        .and_then(|found| found.modified().ok())
                        >= Some(time)
                };
                if wanted.is_match(&name) && is_fresh() {
                    found.push((name, entry.into_path()));
                }
            }
        }
        found
    }
}
