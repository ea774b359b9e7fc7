//! Overlays, through which commands see a large folder and write only to a layer above it.

use super::copy::{are_alike, make_folder, make_room};
use super::known_caches::KnownCache;
use super::large_folders::LargeFolder;
use super::{Host, LAYERS, Worktree};
use crate::platform;
use crate::sandbox::Sandbox;
use crate::store::{disk, is_canonical};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use walkdir::WalkDir;

impl Worktree<'_> {
    /// Whether the sandbox can make overlays. Ending one writes out its whole file system, so this
    /// is best asked before any file is copied.
    pub(super) fn has_overlays(&self, host: Host) -> bool {
        let caches = self
            .caches(host.store)
            .into_iter()
            .map(|cache| cache.original);
        let folders = caches.chain([self.home.top.clone()]).collect();
        Sandbox::probe(self.env).can_overlay(folders, &self.folder.join(LAYERS))
    }

    /// Where the writes to a layered folder go.
    pub(super) fn upper(&self, original: &Path) -> PathBuf {
        self.folder
            .join(LAYERS)
            .join(&disk::path_digest(original)[..16])
    }

    pub(super) fn add_layer(
        &mut self,
        LargeFolder { original, hidden }: &LargeFolder,
    ) -> Result<()> {
        let upper = self.upper(original);
        disk::remove(&upper)?;
        std::fs::create_dir_all(&upper)?;
        for path in hidden {
            if let Ok(inside) = path.strip_prefix(original) {
                platform::make_whiteout(&make_room(&upper, inside)?)?;
            }
        }

        if let Ok(inside) = original.strip_prefix(&self.home.top) {
            make_folder(&self.top, inside)?;
        }
        self.state.layers.insert(original.clone());
        Ok(())
    }

    /// The layered folders that are in the checkout, by their absolute paths.
    pub(super) fn layers_in_checkout(&self) -> impl Iterator<Item = &Path> {
        let layers = self.state.layers.iter().map(PathBuf::as_path);
        layers.filter(|layer| layer.starts_with(&self.home.top))
    }

    /// The layered folder that a file of the checkout lies in.
    pub fn layer_of(&self, file: &Path) -> Option<&Path> {
        let path = self.home.top.join(file);
        self.layers_in_checkout()
            .find(|layer| path.starts_with(layer))
    }

    /// An overlay cannot be removed from inside the sandbox, only emptied. This turns each that a
    /// command has emptied into a plain folder, and returns those.
    pub fn release_emptied_layers(&mut self) -> Result<Vec<PathBuf>> {
        let emptied = self
            .layers_in_checkout()
            .filter(|layer| self.is_emptied(layer));
        let emptied: Vec<PathBuf> = emptied.map(Path::to_owned).collect();

        if !emptied.is_empty() {
            self.state.layers.retain(|layer| !emptied.contains(layer));
            self.save()?;
        }
        Ok(emptied)
    }

    fn is_emptied(&self, original: &Path) -> bool {
        let upper = self.upper(original);
        let is_removed = |entry: PathBuf| {
            let in_upper = upper.join(entry.file_name().unwrap_or_default());
            in_upper
                .symlink_metadata()
                .is_ok_and(|metadata| platform::is_whiteout(&metadata))
        };
        disk::children(original)
            .chain(disk::children(&upper))
            .all(is_removed)
    }

    /// The user's own builds show through an overlay, and by their times would pass for builds of
    /// the worktree's code. So each file that is not the checkout's is made newer than they are.
    pub(super) fn outdate_user_builds(&self) -> Result<()> {
        let build_folders = self
            .state
            .layers
            .iter()
            .filter(|layer| self.may_hold_builds(layer));
        let Some(built_at) = build_folders.filter_map(|layer| last_built(layer)).max() else {
            return Ok(());
        };
        if let Some(filled_at) = self.state.filled_at
            && built_at <= SystemTime::UNIX_EPOCH + Duration::from_nanos(filled_at)
        {
            return Ok(());
        }

        let mut files = BTreeSet::from_iter(self.indexed_files()?);
        files.extend(self.touched()?);
        for file in files {
            if self.needs_newer_time(&file, built_at) {
                platform::set_modified(&self.top.join(file), SystemTime::now())?;
            }
        }
        Ok(())
    }

    fn may_hold_builds(&self, layer: &Path) -> bool {
        let is_installed = layer.ends_with("node_modules") || layer.join("pyvenv.cfg").exists();
        !is_installed && KnownCache::at(self.env, layer).is_none_or(|cache| cache.holds_builds)
    }

    /// Whether a file differs from the checkout's, and is no newer than a build of that.
    fn needs_newer_time(&self, file: &Path, built_at: SystemTime) -> bool {
        let path = self.top.join(file);
        let Ok(copy) = path.symlink_metadata() else {
            return false;
        };
        if copy.modified().is_ok_and(|modified| modified > built_at) {
            return false;
        }

        let original = self.home.top.join(file).symlink_metadata();
        let is_unchanged = original.is_ok_and(|original| are_alike(&original, &copy));
        !is_unchanged && is_canonical(&path)
    }
}

/// When something was last built in a folder. A build adds or replaces files in its first few
/// levels.
fn last_built(folder: &Path) -> Option<SystemTime> {
    let walk = WalkDir::new(folder).max_depth(3).into_iter();
    let folders = walk
        .filter_entry(|entry| entry.file_type().is_dir())
        .flatten();
    folders
        .filter_map(|entry| entry.metadata().ok()?.modified().ok())
        .max()
}
