//! Tells which ignored folders are too large to copy for each worktree. Without overlays, such a
//! folder is copied once, and the copy is passed from one worktree to the next.

use super::Worktree;
use super::copy::{ExtraFiles, make_room, mirror};
use super::listing::{OLD_WORKTREES, is_package_folder};
use crate::store::{Store, disk, is_canonical, is_secret};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Within these limits a folder is copied, so that a build can remove and rename it as it likes.
const MOST_ENTRIES_OF_SMALL: usize = 1000;
const MOST_BYTES_OF_SMALL: u64 = 32 << 20;

/// A folder that is too large to copy for each worktree.
pub(super) struct LargeFolder {
    pub original: PathBuf,
    /// The paths in it that commands must not see.
    pub hidden: Vec<PathBuf>,
}

/// What a walk through an ignored folder has found.
#[derive(Default)]
pub(super) struct FolderScan {
    pub is_large: bool,
    /// The secrets, git folders and files of our own in it.
    pub hidden: Vec<PathBuf>,
}

impl FolderScan {
    /// Scans a folder below `top`. A file or a link counts as small.
    pub fn of(top: &Path, folder: &Path) -> Self {
        let mut scan = Self::default();
        if !disk::is_folder(folder) {
            return scan;
        }

        let mut count = 0;
        let mut bytes = 0;
        let mut entries = WalkDir::new(folder).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path();
            let is_folder = entry.file_type().is_dir();

            if must_be_hidden(top, path, is_folder) {
                scan.hidden.push(path.to_owned());
                if is_folder {
                    entries.skip_current_dir();
                }
            } else if is_folder && is_package_folder(path) {
                // Only a file directly in it can be the user's. The rest came with the packages.
                scan.is_large = true;
                scan.hidden.extend(
                    disk::children(path).filter(|file| has_secret_name(file) && file.is_file()),
                );
                entries.skip_current_dir();
            } else if !scan.is_large {
                count += 1;
                bytes += entry.metadata().map_or(0, |metadata| metadata.len());
                scan.is_large = count > MOST_ENTRIES_OF_SMALL || bytes > MOST_BYTES_OF_SMALL;
            }
        }
        scan
    }
}

fn must_be_hidden(top: &Path, path: &Path, is_folder: bool) -> bool {
    let inside = path.strip_prefix(top).unwrap_or(path);
    if [".git", ".socratic", OLD_WORKTREES]
        .iter()
        .any(|name| inside.ends_with(name))
    {
        return true;
    }
    let is_in_secrets_folder = || {
        path.parent()
            .is_some_and(|parent| parent.ends_with("secrets"))
    };
    !is_folder && (is_secret(inside) || is_in_secrets_folder())
}

fn has_secret_name(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| is_secret(Path::new(name)))
}

impl Worktree<'_> {
    /// Where the unused copies of one of the checkout's folders are kept.
    fn reusable_copies(&self, inside: &Path, store: &Store) -> PathBuf {
        store
            .scratch(&self.home.top)
            .join("spares")
            .join(&disk::path_digest(inside)[..16])
    }

    /// Copies a large folder of the checkout, starting from an earlier copy if there is one.
    pub(super) fn copy_large_folder(
        &self,
        inside: &Path,
        folder: &LargeFolder,
        store: &Store,
    ) -> Result<()> {
        let copy = make_room(&self.top, inside)?;
        for earlier in disk::children(&self.reusable_copies(inside, store)) {
            // Of two worktrees that want the same copy, only one can move it.
            if fs::rename(earlier, &copy).is_ok() {
                break;
            }
        }
        mirror(&folder.original, &copy, &folder.hidden, ExtraFiles::Remove)
    }

    /// Moves its copies of large folders to where the next worktree finds them.
    pub(super) fn keep_copies_for_reuse(&self, store: &Store) {
        for inside in &self.state.borrowed {
            let copy = self.top.join(inside);
            // An empty folder is only the place of an overlay.
            if !is_canonical(&copy)
                || disk::is_empty_folder(&copy)
                || !FolderScan::of(&self.top, &copy).is_large
            {
                continue;
            }

            let copies = self.reusable_copies(inside, store);
            if fs::create_dir_all(&copies).is_ok() {
                let _ = fs::rename(&copy, copies.join(disk::path_digest(&self.folder)));
            }
        }
    }
}
