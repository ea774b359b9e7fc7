//! The checkout's ignored files and folders, which a worktree needs and must never write to.
//!
//! A small one is copied. A large one is seen through an overlay where the sandbox has those, and
//! is otherwise copied too.

use super::copy::{ExtraFiles, make_folder, make_room, mirror};
use super::large_folders::{FolderScan, LargeFolder};
use super::listing::{Listing, is_package_folder};
use super::{Host, Worktree};
use crate::sandbox::Sandbox;
use crate::store::{canonical, disk};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// No overlay can hold a single file, so a sandbox shows one above this size read-only.
const LARGEST_COPIED_FILE: u64 = 1 << 30;

impl Worktree<'_> {
    /// Adds the ignored files and package caches that are not here yet.
    pub(super) fn borrow(
        &mut self,
        host: Host,
        listing: &Listing,
        has_overlays: bool,
    ) -> Result<()> {
        let sandbox = Sandbox::probe(self.env);
        let can_mount = matches!(sandbox, Sandbox::Bubblewrap(_));

        let mut large = self.caches(host.store);
        for ignored in &listing.ignored {
            if let Some(folder) = self.borrow_if_small(ignored, can_mount)? {
                large.push(folder);
            }
        }
        large.retain(|folder| !self.state.layers.contains(&folder.original));

        for folder in large {
            if has_overlays {
                self.add_layer(&folder)?;
            } else if let Ok(inside) = folder.original.strip_prefix(&self.home.top) {
                self.copy_large_folder(inside, &folder, host.store)?;
            } else if sandbox.works() {
                self.copy_cache(&folder, listing, host.store)?;
            }
        }

        if !can_mount {
            self.relocate()?;
        }
        self.add_granted_files()
    }

    /// Notes an ignored path, and copies it if it is small. Returns the large folder that it is or
    /// leads to, if that has still to be borrowed.
    fn borrow_if_small(&mut self, ignored: &Path, can_mount: bool) -> Result<Option<LargeFolder>> {
        // The state is JSON, which cannot hold such a name.
        if ignored.to_str().is_none() {
            return Ok(None);
        }
        let original = self.home.top.join(ignored);
        let scan = FolderScan::of(&self.home.top, &original);
        self.note_borrowed(ignored, &scan);

        let copy = self.top.join(ignored);
        if self.state.layers.contains(&original) {
            make_folder(&self.top, ignored)?;
            return Ok(None);
        }
        if disk::is_taken(&copy) && !disk::is_empty_folder(&copy) {
            return Ok(None);
        }
        if scan.is_large {
            return Ok(Some(LargeFolder {
                original,
                hidden: scan.hidden,
            }));
        }

        let is_huge = original
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.len() > LARGEST_COPIED_FILE);
        if is_huge && can_mount {
            self.state.read_only.insert(ignored.to_owned());
        } else {
            make_room(&self.top, ignored)?;
            mirror(&original, &copy, &scan.hidden, ExtraFiles::Remove)?;
        }
        Ok(self.linked_package_folder(&original))
    }

    fn note_borrowed(&mut self, ignored: &Path, scan: &FolderScan) {
        self.state.borrowed.insert(ignored.to_owned());
        if let Some(interpreter) = interpreter_of(&self.home.top.join(ignored)) {
            self.state.read_only.insert(interpreter);
        }

        for path in &scan.hidden {
            // A submodule's `.git` is a file, but none that a grant could ask for.
            if path.is_file()
                && !path.ends_with(".git")
                && let Ok(file) = path.strip_prefix(&self.home.top)
            {
                self.state.secrets.insert(file.to_owned());
            }
        }
    }

    /// The package folder outside the checkout that a path leads to, as `.venv` and `target` often
    /// do.
    fn linked_package_folder(&self, path: &Path) -> Option<LargeFolder> {
        let target = canonical(path);
        if target.starts_with(&self.home.top) || !is_package_folder(&target) {
            return None;
        }
        Some(LargeFolder {
            original: target,
            hidden: Vec::new(),
        })
    }
}

/// The folder of the interpreter that made a virtual environment.
fn interpreter_of(environment: &Path) -> Option<PathBuf> {
    let settings = std::fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
    let home = settings
        .lines()
        .find_map(|line| line.strip_prefix("home")?.trim_start().strip_prefix('='))?;
    Some(home.trim().into())
}
