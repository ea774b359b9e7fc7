//! The checkout's ignored files and folders, which a worktree needs and must never write to.
//!
//! A small one is copied. A large one is seen through an overlay where the sandbox has those, and is otherwise copied
//! once and passed from one worktree to the next.

use super::copy::{Extras, are_alike, make_folder, make_room, mirror};
use super::listing::{Listing, OLD_WORKTREES, is_package_folder};
use super::{Host, Worktree};
use crate::sandbox::Sandbox;
use crate::store::{Store, canonical, disk, is_secret};
use crate::{platform, text};
use anyhow::Result;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// Up to this size a folder is copied, so that a build can remove and rename it as it likes.
const SMALL_COUNT: usize = 1000;
const SMALL_SIZE: u64 = 32 << 20;
/// No overlay can hold a single file, so a sandbox shows one above this size read-only.
const LARGEST_COPIED_FILE: u64 = 1 << 30;

/// A folder that is too large to copy for each worktree.
pub(super) struct Large {
    pub original: PathBuf,
    /// What must not be seen of it.
    pub hidden: Vec<PathBuf>,
}

/// Returns whether an ignored folder is small, and the secrets and git folders in it.
fn survey(top: &Path, folder: &Path) -> (bool, Vec<PathBuf>) {
    let (mut count, mut size, mut hidden, mut has_packages) = (0, 0, Vec::new(), false);
    let mut entries = WalkDir::new(folder).into_iter();

    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        let inside = path.strip_prefix(top).unwrap_or(path);
        let is_ours = [".git", ".socratic", OLD_WORKTREES]
            .iter()
            .any(|name| inside.ends_with(name));
        if is_ours
            || (!is_folder
                && (is_secret(inside)
                    || path
                        .parent()
                        .is_some_and(|above| above.ends_with("secrets"))))
        {
            hidden.push(path.to_owned());
        } else if is_folder && is_package_folder(path) {
            has_packages = true;
            hidden.extend(disk::children(path).filter(|file| {
                is_secret(Path::new(file.file_name().unwrap_or_default())) && file.is_file()
            }));
        } else {
            count += 1;
            if count <= SMALL_COUNT {
                size += entry.metadata().map_or(0, |found| found.len());
            }
            continue;
        }
        if is_folder {
            entries.skip_current_dir();
        }
    }
    (
        !has_packages && count <= SMALL_COUNT && size <= SMALL_SIZE,
        hidden,
    )
}

/// The folder of the interpreter that made a virtual environment.
fn interpreter_of(environment: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
    Some(
        settings
            .lines()
            .find_map(|line| line.strip_prefix("home")?.trim_start().strip_prefix('='))?
            .trim()
            .into(),
    )
}

/// When something was last built in a folder. A build adds or replaces files in its first few levels.
fn last_built(folder: &Path) -> Option<SystemTime> {
    let folders = WalkDir::new(folder)
        .max_depth(3)
        .into_iter()
        .filter_entry(|entry| entry.file_type().is_dir());
    folders
        .flatten()
        .filter_map(|entry| entry.metadata().ok()?.modified().ok())
        .max()
}

impl Worktree<'_> {
    /// Ending an overlay writes out its whole file system, so this is best asked before any file is copied.
    pub(super) fn has_overlays(&self, host: Host) -> bool {
        let caches = self
            .caches(host.store)
            .into_iter()
            .map(|cache| cache.original);
        Sandbox::probe(self.env).can_overlay(
            caches.chain([self.home.top.clone()]).collect(),
            &self.folder.join("layers"),
        )
    }

    /// Adds the ignored files and package caches that are not here yet.
    pub(super) fn borrow(
        &mut self,
        host: Host,
        listing: &Listing,
        has_overlays: bool,
    ) -> Result<()> {
        let sandbox = Sandbox::probe(self.env);
        let mut large = self.caches(host.store);
        for ignored in &listing.ignored {
            large.extend(self.borrow_if_small(ignored, &sandbox)?);
        }
        large.retain(|folder| !self.state.layers.contains(&folder.original));

        for folder in large {
            match folder.original.strip_prefix(&self.home.top) {
                _ if has_overlays => self.add_layer(&folder)?,
                Ok(inside) => self.copy_large(inside, &folder, host.store)?,
                Err(_) if sandbox.works() => self.copy_cache(&folder, listing, host.store)?,
                Err(_) => {}
            }
        }

        if !matches!(sandbox, Sandbox::Bubblewrap(_)) {
            self.relocate()?;
        }
        self.add_granted_files()
    }

    fn borrow_if_small(&mut self, ignored: &Path, sandbox: &Sandbox) -> Result<Option<Large>> {
        let original = self.home.top.join(ignored);
        if ignored.to_str().is_none() {
            return Ok(None);
        }
        self.state.borrowed.insert(ignored.to_owned());
        self.state.shown.extend(interpreter_of(&original));

        let (is_small, hidden) = if disk::is_folder(&original) {
            survey(&self.home.top, &original)
        } else {
            (true, Vec::new())
        };
        let secrets = hidden
            .iter()
            .filter(|path| path.is_file() && !path.ends_with(".git"));
        self.state.secrets.extend(
            secrets.filter_map(|path| Some(path.strip_prefix(&self.home.top).ok()?.to_owned())),
        );
        let is_here = disk::is_taken(&self.top.join(ignored))
            && self
                .top
                .join(ignored)
                .read_dir()
                .map_or(true, |mut entries| entries.next().is_some());
        if self.state.layers.contains(&original) {
            return make_folder(&self.top, ignored).map(|()| None);
        } else if is_here {
            return Ok(None);
        }

        let is_huge = original
            .symlink_metadata()
            .is_ok_and(|found| found.len() > LARGEST_COPIED_FILE);
        if !is_small {
            return Ok(Some(Large { original, hidden }));
        } else if is_huge && matches!(sandbox, Sandbox::Bubblewrap(_)) {
            self.state.shown.insert(ignored.to_owned());
        } else {
            mirror(
                &original,
                &make_room(&self.top, ignored)?,
                &hidden,
                Extras::Remove,
            )?;
        }

        // `.venv` and `target` are often links to a folder elsewhere.
        let target = canonical(&original);
        let leads_to_packages = !target.starts_with(&self.home.top) && is_package_folder(&target);
        Ok(leads_to_packages.then_some(Large {
            original: target,
            hidden: Vec::new(),
        }))
    }

    /// Where the writes to a layered folder go.
    pub(super) fn upper(&self, original: &Path) -> PathBuf {
        self.folder
            .join("layers")
            .join(&text::digest([original.as_os_str().as_encoded_bytes()])[..16])
    }

    fn add_layer(&mut self, Large { original, hidden }: &Large) -> Result<()> {
        let upper = self.upper(original);
        disk::remove(&upper)?;
        fs::create_dir_all(&upper)?;
        for inside in hidden
            .iter()
            .filter_map(|path| path.strip_prefix(original).ok())
        {
            platform::make_whiteout(&make_room(&upper, inside)?)?;
        }

        if let Ok(inside) = original.strip_prefix(&self.home.top) {
            make_folder(&self.top, inside)?;
        }
        self.state.layers.insert(original.clone());
        Ok(())
    }

    /// The layered folder of the checkout that a path of it lies in.
    pub fn layer_of(&self, file: &Path) -> Option<&Path> {
        self.state
            .layers
            .iter()
            .map(PathBuf::as_path)
            .find(|layer| {
                layer.starts_with(&self.home.top) && self.home.top.join(file).starts_with(layer)
            })
    }

    fn spares(&self, inside: &Path, store: &Store) -> PathBuf {
        store
            .scratch(&self.home.top)
            .join("spares")
            .join(&text::digest([inside.as_os_str().as_encoded_bytes()])[..16])
    }

    fn copy_large(
        &self,
        inside: &Path,
        Large { original, hidden }: &Large,
        store: &Store,
    ) -> Result<()> {
        let copy = make_room(&self.top, inside)?;
        // Of two worktrees that want the same spare, only one can move it.
        let _ = disk::children(&self.spares(inside, store))
            .any(|spare| fs::rename(spare, &copy).is_ok());
        mirror(original, &copy, hidden, Extras::Remove)
    }

    pub(super) fn keep_spares(&self, store: &Store) {
        for inside in &self.state.borrowed {
            let (copy, spares) = (self.top.join(inside), self.spares(inside, store));
            if canonical(&copy) == copy
                && copy
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_some())
                && !survey(&self.top, &copy).0
            {
                let name = text::digest([self.folder.as_os_str().as_encoded_bytes()]);
                let _ =
                    fs::create_dir_all(&spares).and_then(|()| fs::rename(&copy, spares.join(name)));
            }
        }
    }

    /// An overlay cannot be removed from inside the sandbox, only emptied. This turns each that a command has emptied
    /// into a plain folder, and returns those.
    pub fn release_emptied_layers(&mut self) -> Result<Vec<PathBuf>> {
        let is_emptied = |original: &&PathBuf| {
            let upper = self.upper(original);
            let is_removed = |entry: PathBuf| {
                let over = upper.join(entry.file_name().unwrap_or_default());
                over.symlink_metadata()
                    .is_ok_and(|found| platform::is_whiteout(&found))
            };
            disk::children(original).all(is_removed) && disk::children(&upper).all(is_removed)
        };
        let in_checkout = self
            .state
            .layers
            .iter()
            .filter(|original| original.starts_with(&self.home.top));
        let emptied: Vec<PathBuf> = in_checkout.filter(is_emptied).cloned().collect();

        if !emptied.is_empty() {
            self.state
                .layers
                .retain(|original| !emptied.contains(original));
            self.save()?;
        }
        Ok(emptied)
    }

    /// The user's own builds show through an overlay, and by their times would pass for builds of the worktree's code.
    /// So each file that is not the checkout's is made newer than they are.
    pub(super) fn outdate_their_builds(&self) -> Result<()> {
        let is_built = |layer: &&PathBuf| {
            let is_installed = layer.ends_with("node_modules") || layer.join("pyvenv.cfg").exists();
            !is_installed && !super::caches::is_cache(self.env, layer)
        };
        let filled_at = self
            .state
            .filled_at
            .map(|since| SystemTime::UNIX_EPOCH + std::time::Duration::from_nanos(since));
        let built = self
            .state
            .layers
            .iter()
            .filter(is_built)
            .filter_map(|layer| last_built(layer))
            .max();
        if built <= filled_at {
            return Ok(());
        }

        let mut files: BTreeSet<PathBuf> = self
            .trees()
            .git
            .paths(&["ls-files", "-z"])?
            .into_iter()
            .collect();
        files.extend(self.touched()?);
        for file in files {
            let (path, theirs) = (
                self.top.join(&file),
                self.home.top.join(&file).symlink_metadata(),
            );
            let is_overtaken = |ours: fs::Metadata| {
                ours.modified().ok() <= built
                    && !theirs.is_ok_and(|theirs| are_alike(&theirs, &ours))
            };
            if path.symlink_metadata().is_ok_and(is_overtaken) && canonical(&path) == path {
                platform::set_modified(&path, SystemTime::now())?;
            }
        }
        Ok(())
    }
}
