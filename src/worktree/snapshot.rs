//! Byte-exact trees of a worktree. A run's change is the difference between two of them.

use super::Worktree;
use super::copy::{CopyTime, copy_file};
use crate::git::{Git, listed_paths, path_list};
use crate::store::disk::{self, Durability};
use crate::store::{Secrets, is_canonical, is_secret};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// Lists the files that write tools have written.
const WRITTEN: &str = "written";

// Why a change is left out of a snapshot.
const IS_PROTECTED: &str = "it belongs to a submodule, a git hook or a run's documents";
const HAS_SECRET_NAME: &str = "its name is that of a secret file";
const HOLDS_SECRET: &str = "it holds a secret that was granted";

pub struct TreeSnapshot {
    pub tree: String,
    /// The files whose changes are not in the tree, each with the reason.
    pub withheld: Vec<(PathBuf, &'static str)>,
}

/// A temporary copy of the snapshots' index.
pub(super) struct IndexCopy {
    pub file: PathBuf,
    _folder: tempfile::TempDir,
}

/// A file that does not look as the index has it.
struct TouchedFile {
    path: PathBuf,
    /// Whether the index lacks it.
    is_new: bool,
}

impl Worktree<'_> {
    /// Records the files as they stand. Only the step that works here may do that.
    pub fn snapshot(&self) -> Result<TreeSnapshot> {
        self.end_trial()?;
        self.index_files()
    }

    pub(super) fn index_files(&self) -> Result<TreeSnapshot> {
        self.unlock_index()?;
        self.snapshot_with(&self.trees().git)
    }

    /// The tree that a snapshot would have. This is safe while a step is at work here.
    pub(super) fn current_tree(&self) -> Result<String> {
        if let Some(tree) = self.tree_before_trial()? {
            return Ok(tree);
        }
        let index = self.copy_index()?;
        Ok(self
            .snapshot_with(&self.trees().git.with_index(&index.file))?
            .tree)
    }

    pub(super) fn index(&self) -> PathBuf {
        self.snapshots().join("index")
    }

    /// One step at a time works here, so any lock is what a killed daemon has left.
    pub(super) fn unlock_index(&self) -> Result<()> {
        disk::remove(&self.snapshots().join("index.lock"))
    }

    pub(super) fn copy_index(&self) -> Result<IndexCopy> {
        let folder = tempfile::tempdir_in(&self.folder)
            .with_context(|| format!("Cannot write in {}", self.folder.display()))?;
        let file = folder.path().join("index");
        copy_file(&self.index(), &file, CopyTime::Original)?;
        Ok(IndexCopy {
            file,
            _folder: folder,
        })
    }

    /// The files of the last snapshot.
    pub(super) fn indexed_files(&self) -> Result<Vec<PathBuf>> {
        self.trees().git.paths(&["ls-files", "-z"])
    }

    /// The files that may have changed since the last snapshot.
    pub(super) fn touched(&self) -> Result<Vec<PathBuf>> {
        Ok(touched_files(&self.trees().git)?
            .into_iter()
            .map(|file| file.path)
            .collect())
    }

    fn snapshot_with(&self, git: &Git) -> Result<TreeSnapshot> {
        let touched = touched_files(git)?;
        let secrets = self.granted_secrets()?;

        let mut taken = Vec::new();
        let mut withheld = Vec::new();
        for file in touched {
            if file.is_new && self.is_borrowed_or_secret(&file.path) {
                continue;
            }
            match self.reason_to_withhold(git, &file, &secrets)? {
                Some(reason) if has_new_content(git, &file) => withheld.push((file.path, reason)),
                _ => taken.push(file.path),
            }
        }

        git.stage(&taken)?;
        Ok(TreeSnapshot {
            tree: git.text(&["write-tree"])?,
            withheld,
        })
    }

    /// Whether a file is one that the checkout ignores or keeps secret, whatever the ignore rules
    /// here have become.
    fn is_borrowed_or_secret(&self, file: &Path) -> bool {
        if self.state.secrets.contains(file) {
            return true;
        }
        file.ancestors()
            .any(|above| self.state.borrowed.contains(above))
            && disk::is_taken(&self.home.top.join(file))
    }

    /// Whether a file belongs to a submodule, a git hook or a run's documents.
    pub fn is_protected(&self, file: &Path) -> bool {
        file.iter()
            .any(|name| name.eq_ignore_ascii_case(".socratic"))
            || file
                .ancestors()
                .any(|above| self.state.protected.contains(above))
    }

    fn reason_to_withhold(
        &self,
        git: &Git,
        file: &TouchedFile,
        secrets: &Secrets,
    ) -> Result<Option<&'static str>> {
        if self.is_protected(&file.path) {
            Ok(Some(IS_PROTECTED))
        } else if file.is_new && is_secret(&file.path) {
            Ok(Some(HAS_SECRET_NAME))
        } else if self.has_gained_a_secret(git, file, secrets)? {
            Ok(Some(HOLDS_SECRET))
        } else {
            Ok(None)
        }
    }

    /// Whether a file holds a secret that its indexed version does not.
    fn has_gained_a_secret(
        &self,
        git: &Git,
        file: &TouchedFile,
        secrets: &Secrets,
    ) -> Result<bool> {
        let path = self.top.join(&file.path);
        if secrets.is_empty() || !path.is_file() || !is_canonical(&path) {
            return Ok(false);
        }

        let found = secrets.found_in(disk::open(&path)?)?;
        if found.is_empty() {
            return Ok(false);
        }
        if file.is_new {
            return Ok(true);
        }

        let indexed = format!(":0:{}", file.path.display());
        let found_before = git.stream(&["cat-file", "blob", &indexed], b"", |old| {
            secrets.found_in(old)
        })?;
        Ok(!found.is_subset(&found_before))
    }

    /// Makes the files those of a tree, and drops the changes that no snapshot takes.
    pub fn restore(&self, tree: &str) -> Result<()> {
        for (file, _reason) in self.snapshot()?.withheld {
            self.remove_file(&file)?;
        }
        self.check_out(tree)
    }

    /// Makes the index and its files those of a tree.
    pub(super) fn check_out(&self, tree: &str) -> Result<()> {
        self.trees()
            .git
            .change(&["read-tree", "--reset", "-u", tree], b"")
    }

    /// Removes a file, and the folders that this empties. What lies behind a link is not the
    /// worktree's, and stays.
    pub(super) fn remove_file(&self, file: &Path) -> Result<()> {
        let path = self.top.join(file);
        if path.parent().is_some_and(is_canonical) && !disk::is_folder(&path) {
            disk::remove(&path)?;
            disk::remove_empty_parents(&self.top, file, |folder| !self.home.holds_root(folder));
        }
        Ok(())
    }

    /// Notes that a write tool has written a file.
    pub fn note_written(&self, file: &Path) -> Result<()> {
        disk::append(
            &self.folder.join(WRITTEN),
            &path_list([file]),
            Durability::Unsynced,
        )
    }

    /// The files that a write tool has written and that git ignores, so that no snapshot holds
    /// them.
    pub fn written_and_ignored(&self) -> Result<Vec<PathBuf>> {
        let list = disk::read_unbounded(&self.folder.join(WRITTEN))?.unwrap_or_default();
        let mut written = listed_paths(&list);
        written.sort();
        written.dedup();
        written.retain(|file| self.top.join(file).is_file());

        if written.is_empty() {
            return Ok(written);
        }
        Ok(self.trees().git.ignored(written))
    }
}

fn touched_files(git: &Git) -> Result<Vec<TouchedFile>> {
    let mut new = git.untracked(&[])?;
    // A folder is another repository, in which git must not be made to run.
    new.retain(|path| !disk::is_folder(&git.folder.join(path)));
    let changed = git.paths(&["diff-files", "--name-only", "-z"])?;

    let changed = changed.into_iter().map(|path| TouchedFile {
        path,
        is_new: false,
    });
    let new = new
        .into_iter()
        .map(|path| TouchedFile { path, is_new: true });
    Ok(changed.chain(new).collect())
}

/// A file whose time alone has changed looks touched until git reads it.
fn has_new_content(git: &Git, file: &TouchedFile) -> bool {
    let path = file.path.to_string_lossy();
    file.is_new
        || git
            .text(&["diff", "--quiet", "--no-ext-diff", "--", &path])
            .is_err()
}
