//! A three-way merge into a folder in which somebody else may be working. All of it is planned
//! before any is written.

use super::versions::{Merge, Version, VersionChange, Versions};
use crate::doc::patch::Patch;
use crate::platform;
use crate::store::{disk, is_secret};
use crate::text::diff;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// The text of each file that has unsaved changes in an editor.
pub type Unsaved = BTreeMap<PathBuf, String>;

/// A file was saved between the plan and its writing, so the plan has to be made again.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} keeps changing while the run's change is merged into it. Retry when it has settled.",
    .0.display()
)]
pub struct SavedMeanwhile(PathBuf);

/// Tells whether a file has been saved since it was read.
#[derive(PartialEq)]
struct FileStamp {
    length: u64,
    changed_at: SystemTime,
}

impl FileStamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = std::fs::symlink_metadata(path).ok()?;
        if metadata.is_dir() {
            return None;
        }
        Some(Self {
            length: metadata.len(),
            changed_at: platform::changed_at(&metadata),
        })
    }
}

pub struct MergePlan<'p> {
    top: &'p Path,
    versions: &'p Versions,
    /// From each file as it is to what it becomes. One with an overlap gets conflict markers.
    pub changes: Vec<VersionChange>,
    pub overlaps: Vec<PathBuf>,
    /// The changes to files with unsaved text, which go to the editor and not to disk.
    pub buffers: Vec<(PathBuf, Patch)>,
    /// The files to write on disk, as they were when the plan read them.
    stamps: BTreeMap<PathBuf, Option<FileStamp>>,
}

impl<'p> MergePlan<'p> {
    /// Several changes to one file are made in their order.
    pub fn new(
        top: &'p Path,
        versions: &'p Versions,
        wanted: &[VersionChange],
        unsaved: &Unsaved,
    ) -> Result<Self> {
        let mut by_file: BTreeMap<&Path, Vec<&VersionChange>> = BTreeMap::new();
        for change in wanted {
            by_file.entry(&change.path).or_default().push(change);
        }
        let removed: BTreeSet<PathBuf> = by_file
            .iter()
            .filter(|(_, changes)| changes.last().is_some_and(|last| last.after.is_none()))
            .map(|(file, _)| top.join(file))
            .collect();

        let mut plan = Self {
            top,
            versions,
            changes: Vec::new(),
            overlaps: Vec::new(),
            buffers: Vec::new(),
            stamps: BTreeMap::new(),
        };
        for (file, changes) in by_file {
            plan.add_file(file, &changes, &removed)?;
            if let Some(buffer) = unsaved.get(&top.join(file)) {
                plan.add_buffer(file, &changes, buffer.clone())?;
            }
        }
        plan.overlaps.dedup();
        Ok(plan)
    }

    /// Plans the changes to one file on disk. `removed` has the paths that the whole plan removes.
    fn add_file(
        &mut self,
        file: &Path,
        changes: &[&VersionChange],
        removed: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        let path = self.top.join(file);
        // What lies behind a link is somewhere else, and must be neither read nor written.
        let obstacle = disk::folders_between(self.top, &path)
            .find(|above| disk::is_taken(above) && !disk::is_folder(above));
        let (stamp, now) = match obstacle {
            Some(_) => (None, None),
            None => (FileStamp::of(&path), self.versions.add_file(&path)?),
        };

        let mut merged = now.clone();
        for change in changes {
            merged = match self.versions.merge(change, &merged)? {
                Merge::Clean(merged) => merged,
                Merge::Overlap(marked) => {
                    self.overlaps.push(file.to_owned());
                    marked
                }
            };
        }

        let is_blocked = || match obstacle {
            Some(obstacle) => !removed.contains(obstacle),
            None => disk::is_folder(&path) && keeps_a_file(&path, removed),
        };
        if merged.is_some() && is_blocked() {
            self.overlaps.push(file.to_owned());
        } else if merged != now {
            self.stamps.insert(file.to_owned(), stamp);
            self.changes.push(VersionChange {
                path: file.to_owned(),
                before: now,
                after: merged,
            });
        }
        Ok(())
    }

    /// Sends the changes to one file to its unsaved buffer instead of the disk.
    fn add_buffer(
        &mut self,
        file: &Path,
        changes: &[&VersionChange],
        mut buffer: String,
    ) -> Result<()> {
        self.stamps.remove(file);

        for change in changes {
            // A patch is journalled with its text, so a secret file gets none.
            if let (Some(old), Some(new)) = (self.utf8(&change.before)?, self.utf8(&change.after)?)
                && !is_secret(file)
                && let Ok(merged) = diff::merge_into_buffer(&old, &buffer, &new)
            {
                buffer = merged;
                self.buffers
                    .push((self.top.join(file), Patch::Merge { old, new }));
            } else {
                self.overlaps.push(file.to_owned());
                break;
            }
        }
        Ok(())
    }

    /// The text of a version, if the file exists and a buffer could hold it.
    fn utf8(&self, version: &Option<Version>) -> Result<Option<String>> {
        if version.is_none() {
            return Ok(None);
        }
        let bytes = self.versions.text(version)?;
        Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// The folders that have to be made for new files.
    pub fn new_folders(&self) -> BTreeSet<PathBuf> {
        let added = self.changes.iter().filter(|change| change.before.is_none());
        let folders = added.flat_map(|change| change.path.ancestors().skip(1));
        folders
            .filter(|folder| !disk::is_folder(&self.top.join(folder)))
            .map(Path::to_owned)
            .collect()
    }

    /// Writes the files on disk. A folder that this empties is removed too, if `may_remove` agrees.
    pub fn write(&self, may_remove: impl Fn(&Path) -> bool) -> Result<()> {
        // Removals come first, since a file may take a folder's place, or a folder a file's.
        let (removals, writes): (Vec<_>, Vec<_>) = self
            .changes
            .iter()
            .partition(|change| change.after.is_none());

        for change in removals.into_iter().chain(writes) {
            let Some(stamp) = self.stamps.get(&change.path) else {
                continue;
            };
            let path = self.top.join(&change.path);
            let is_unchanged = || FileStamp::of(&path) == *stamp;

            match &change.after {
                Some(version) => {
                    remove_empty_folders(&path);
                    let source = disk::open(&self.versions.file(version))?;
                    if !disk::put_if(&path, source, version.kind, version.mode, is_unchanged)? {
                        bail!(SavedMeanwhile(change.path.clone()));
                    }
                }
                None => {
                    if !is_unchanged() {
                        bail!(SavedMeanwhile(change.path.clone()));
                    }
                    disk::remove(&path)?;
                    disk::remove_empty_parents(self.top, &change.path, &may_remove);
                }
            }
        }
        Ok(())
    }
}

/// Whether a folder still holds a file once the `removed` ones are gone.
fn keeps_a_file(folder: &Path, removed: &BTreeSet<PathBuf>) -> bool {
    let mut entries = WalkDir::new(folder).into_iter().flatten();
    entries.any(|entry| !entry.file_type().is_dir() && !removed.contains(entry.path()))
}

/// Clears the way for a file that takes a folder's place.
fn remove_empty_folders(path: &Path) {
    if !disk::is_folder(path) {
        return;
    }
    for entry in WalkDir::new(path)
        .contents_first(true)
        .into_iter()
        .flatten()
    {
        let _ = std::fs::remove_dir(entry.path());
    }
}
