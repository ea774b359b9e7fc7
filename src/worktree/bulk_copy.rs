//! Copies the checkout's files into a worktree on all cores, while git indexes what has been
//! copied.

use super::Worktree;
use super::copy::{CopyTime, are_alike, copy_file};
use super::parallel::{lock, on_each_core};
use crate::git::path_list;
use crate::store::disk;
use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// How many files a thread copies before it hands them to git and takes more.
const BATCH: usize = 256;

/// The listed files that the checkout lacks.
pub(super) type MissingFiles = BTreeSet<PathBuf>;

/// Whether a worktree is filled from nothing, or over the files that it has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filling {
    First,
    Again,
}

impl Worktree<'_> {
    /// Copies files and puts them in the snapshots' index. The missing ones are sent to `on_copied`
    /// as soon as the last file is there, which is before git has finished.
    pub(super) fn copy_and_index(
        &self,
        files: &[PathBuf],
        filling: Filling,
        on_copied: Sender<MissingFiles>,
    ) -> Result<()> {
        // A git that outlives a killed daemon ends with its input, and locks only this copy.
        let draft = self.copy_index()?;
        let git = self.trees().git.with_index(&draft.file);

        let mut missing = MissingFiles::new();
        let copy = |to_git: &mut (dyn Write + Send)| {
            missing = self.copy_in_batches(files, filling, to_git)?;
            let _ = on_copied.send(missing.clone());
            Ok(())
        };
        git.pipe(
            &["update-index", "--add", "--replace", "-z", "--stdin"],
            copy,
            |_| Ok(()),
        )?;
        if filling == Filling::Again {
            git.update_index(&["--force-remove"], &missing)?;
        }

        // Git writes no index if there are no files.
        if draft.file.exists() {
            let index = self.index();
            fs::rename(&draft.file, &index)
                .with_context(|| format!("Cannot write {}", index.display()))?;
        }
        Ok(())
    }

    /// Copies files on all cores, and names each copied one to git.
    fn copy_in_batches(
        &self,
        files: &[PathBuf],
        filling: Filling,
        to_git: &mut (dyn Write + Send),
    ) -> Result<MissingFiles> {
        let batches = Mutex::new(files.chunks(BATCH));
        let next_batch = || lock(&batches).next();
        let to_git = Mutex::new(to_git);

        let results = on_each_core(|| -> Result<Vec<PathBuf>> {
            let mut missing = Vec::new();
            while let Some(batch) = next_batch() {
                let mut copied = Vec::new();
                for file in batch {
                    if self.copy_from_checkout(file, filling)? {
                        copied.push(file);
                    } else {
                        missing.push(file.clone());
                    }
                }
                let list = path_list(copied);
                lock(&to_git).write_all(&list)?;
            }
            Ok(missing)
        });

        let mut missing = MissingFiles::new();
        for result in results {
            missing.extend(result?);
        }
        Ok(missing)
    }

    /// Returns whether the checkout has the file.
    fn copy_from_checkout(&self, file: &Path, filling: Filling) -> Result<bool> {
        let from = self.home.top.join(file);
        let to = self.top.join(file);
        if filling == Filling::First {
            return copy_file(&from, &to, CopyTime::Original);
        }

        if let Ok(copy) = fs::symlink_metadata(&to) {
            if fs::symlink_metadata(&from).is_ok_and(|original| are_alike(&original, &copy)) {
                return Ok(true);
            }
            disk::remove(&to)?;
        }
        // A build here may be newer than the file that now replaces its source, and must not count
        // as current.
        copy_file(&from, &to, CopyTime::Now)
    }
}
