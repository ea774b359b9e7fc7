//! What running tests needs of a worktree: other code in it for a while, and the reports that a
//! command has left.

use super::Worktree;
use crate::git::versions::{VersionChange, Versions};
use crate::store::disk;
use anyhow::Result;
use globset::GlobSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

/// This file exists during a trial, and names the tree to return to.
const TREE_BEFORE_TRIAL: &str = "set-aside";

impl Worktree<'_> {
    /// Runs `work` with these changes made, and then returns to `tree`. After a kill, the next step
    /// does that.
    pub fn with_changes<T>(
        &self,
        tree: &str,
        changes: &[VersionChange],
        versions: &Versions,
        work: impl FnOnce() -> T,
    ) -> Result<T> {
        disk::replace(&self.folder.join(TREE_BEFORE_TRIAL), tree.as_bytes())?;
        self.merge_into_files(changes, versions)?;

        let result = work();
        self.end_trial()?;
        Ok(result)
    }

    /// The worktree's own tree, if a trial has other code in it.
    pub(super) fn tree_before_trial(&self) -> Result<Option<String>> {
        let file = self.folder.join(TREE_BEFORE_TRIAL);
        if !file.exists() {
            return Ok(None);
        }
        Ok(disk::read(&file)?.map(|tree| String::from_utf8_lossy(&tree).into_owned()))
    }

    /// Puts the worktree's own files back, if a trial has replaced them.
    pub fn end_trial(&self) -> Result<()> {
        let Some(tree) = self.tree_before_trial()? else {
            return Ok(());
        };

        if self.is_ready() {
            // Git removes only the added files that its index knows.
            self.index_files()?;
            self.check_out(&tree)?;
        }
        disk::remove(&self.folder.join(TREE_BEFORE_TRIAL))
    }

    /// The wanted files that were written since a time, each with its name from the root and its
    /// real path.
    pub fn written_since(&self, time: SystemTime, wanted: &GlobSet) -> Vec<(String, PathBuf)> {
        let mut found = Vec::new();
        if wanted.is_empty() {
            return found;
        }

        for (place, folder) in self.writable_folders() {
            for entry in files_below(&folder) {
                let inside = entry.path().strip_prefix(&folder).unwrap_or(entry.path());
                let name = self.home.name_of(&place.join(inside));
                if wanted.is_match(&name) && modified(&entry) >= Some(time) {
                    found.push((name, entry.into_path()));
                }
            }
        }
        found
    }

    /// Each place of the project that commands write to, with the folder that gets those writes.
    fn writable_folders(&self) -> Vec<(&Path, PathBuf)> {
        let mut folders = Vec::new();
        for layer in &self.state.layers {
            if let Ok(place) = layer.strip_prefix(&self.home.top) {
                folders.push((place, self.upper(layer)));
            }
        }
        folders.push((Path::new(""), self.top.clone()));
        folders
    }
}

/// The files below a folder, in order, without git's and those of installed packages.
fn files_below(folder: &Path) -> impl Iterator<Item = DirEntry> {
    WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
        .flatten()
        .filter(|entry| entry.file_type().is_file())
}

fn modified(entry: &DirEntry) -> Option<SystemTime> {
    entry.metadata().ok()?.modified().ok()
}
