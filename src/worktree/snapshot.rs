//! Byte-exact trees of a worktree. A run's change is the difference between two of them.

use super::Worktree;
use super::copy::copy_file;
use crate::git::Git;
use crate::store::{Secrets, canonical, disk, is_secret};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The files that write tools have written, one on a line.
const WRITTEN: &str = "written";

pub struct Snapshot {
    pub tree: String,
    /// The files whose changes are not in the tree, each with the reason.
    pub withheld: Vec<(PathBuf, &'static str)>,
}

impl Worktree<'_> {
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.end_trial()?;
        self.index_files()
    }

    pub(super) fn index_files(&self) -> Result<Snapshot> {
        // One step at a time works here, so a lock is what a killed daemon has left.
        disk::remove(&self.folder.join("snapshots/index.lock"))?;
        self.snapshot_with(&self.trees().git)
    }

    /// The same for somebody who looks in while a step is at work.
    pub(super) fn glance(&self) -> Result<Snapshot> {
        if let Some(tree) = self.set_aside()? {
            return Ok(Snapshot {
                tree,
                withheld: Vec::new(),
            });
        }
        let index = self.spare_index()?;
        self.snapshot_with(
            &self
                .trees()
                .git
                .with("GIT_INDEX_FILE", index.path().join("index")),
        )
    }

    /// A folder with a copy of the index.
    pub(super) fn spare_index(&self) -> Result<tempfile::TempDir> {
        let folder = tempfile::tempdir_in(&self.folder)
            .with_context(|| format!("Cannot write in {}", self.folder.display()))?;
        copy_file(
            &self.folder.join("snapshots/index"),
            &folder.path().join("index"),
            true,
        )?;
        Ok(folder)
    }

    /// The files that may have changed since the last snapshot.
    pub(super) fn touched(&self) -> Result<Vec<PathBuf>> {
        let (changed, new) = touched(&self.trees().git)?;
        Ok([changed, new].concat())
    }

    fn snapshot_with(&self, git: &Git) -> Result<Snapshot> {
        let (changed, new) = touched(git)?;
        let secrets = self.granted_secrets()?;

        let (mut taken, mut withheld) = (Vec::new(), Vec::new());
        for (file, is_new) in changed
            .into_iter()
            .map(|file| (file, false))
            .chain(new.into_iter().map(|file| (file, true)))
        {
            if is_new && self.is_the_users(&file) {
                continue;
            }
            match self.reason_to_withhold(git, &file, is_new, &secrets)? {
                Some(reason) if is_new || !self.is_as_indexed(git, &file) => {
                    withheld.push((file, reason))
                }
                _ => taken.push(file),
            }
        }

        git.stage(&taken)?;
        Ok(Snapshot {
            tree: git.text(&["write-tree"])?,
            withheld,
        })
    }

    /// Whether a file is one that the checkout ignores or keeps secret, whatever the ignore rules here have become.
    fn is_the_users(&self, file: &Path) -> bool {
        self.state.secrets.contains(file)
            || (file
                .ancestors()
                .any(|above| self.state.borrowed.contains(above))
                && disk::is_taken(&self.home.top.join(file)))
    }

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
        file: &Path,
        is_new: bool,
        secrets: &Secrets,
    ) -> Result<Option<&'static str>> {
        let path = self.top.join(file);
        if self.is_protected(file) {
            return Ok(Some(
                "it belongs to a submodule, a git hook or a run's documents",
            ));
        }
        if is_new && is_secret(file) {
            return Ok(Some("its name is that of a secret file"));
        }
        if secrets.is_empty() || !path.is_file() || canonical(&path) != path {
            return Ok(None);
        }

        let found = secrets.found_in(disk::open(&path)?)?;
        let had = |old: &mut dyn std::io::BufRead| secrets.found_in(old);
        let is_gained = !found.is_empty()
            && (is_new
                || !found.is_subset(&git.stream(
                    &["cat-file", "blob", &format!(":0:{}", file.display())],
                    b"",
                    had,
                )?));
        Ok(is_gained.then_some("it holds a secret that was granted"))
    }

    /// A file that was only touched looks changed until it is read.
    fn is_as_indexed(&self, git: &Git, file: &Path) -> bool {
        git.text(&[
            "diff",
            "--quiet",
            "--no-ext-diff",
            "--",
            &file.to_string_lossy(),
        ])
        .is_ok()
    }

    /// Makes the files those of a tree, and drops the changes that no snapshot takes.
    pub fn restore(&self, tree: &str) -> Result<()> {
        let withheld = self.snapshot()?.withheld;
        withheld
            .iter()
            .try_for_each(|(file, _)| self.remove_file(file))?;
        self.trees()
            .git
            .change(&["read-tree", "--reset", "-u", tree], b"")
    }

    /// Removes a file, and the folders that this empties. What lies behind a link is not the worktree's.
    pub(super) fn remove_file(&self, file: &Path) -> Result<()> {
        let path = self.top.join(file);
        if path
            .parent()
            .is_some_and(|folder| canonical(folder) == folder)
            && !disk::is_folder(&path)
        {
            disk::remove(&path)?;
            let is_below_root = |folder: &&Path| !self.home.subfolder().starts_with(folder);
            let _ = file
                .ancestors()
                .skip(1)
                .take_while(is_below_root)
                .try_for_each(|folder| std::fs::remove_dir(self.top.join(folder)));
        }
        Ok(())
    }

    pub fn note_written(&self, file: &Path) -> Result<()> {
        disk::append(
            &self.folder.join(WRITTEN),
            &crate::git::path_list([file]),
            false,
        )
    }

    /// The files that a write tool has written and that git ignores, so that no snapshot holds them.
    pub fn written_and_ignored(&self) -> Result<Vec<PathBuf>> {
        let mut written = crate::git::listed_paths(
            &disk::read_unbounded(&self.folder.join(WRITTEN))?.unwrap_or_default(),
        );
        written.sort();
        written.dedup();
        written.retain(|file| self.top.join(file).is_file());
        Ok(if written.is_empty() {
            written
        } else {
            self.trees().git.ignored(written)
        })
    }
}

/// The files that do not look as the index has them, and those that it lacks.
fn touched(git: &Git) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut new = git.untracked(&[])?;
    // A folder is another repository, in which git must not be made to run.
    new.retain(|path| !disk::is_folder(&git.folder.join(path)));
    Ok((git.paths(&["diff-files", "--name-only", "-z"])?, new))
}
