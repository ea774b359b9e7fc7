//! A three-way merge into a folder in which somebody else may be working. All of it is worked out before any is written.

use super::versions::{Change, Merge, Version, Versions};
use crate::doc::patch::Patch;
use crate::platform;
use crate::store::disk;
use crate::text::diff;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The text of each file that has unsaved changes in an editor.
pub type Unsaved = BTreeMap<PathBuf, String>;

/// Tells whether a file has been saved since it was read.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    let found = std::fs::symlink_metadata(path)
        .ok()
        .filter(|found| !found.is_dir())?;
    Some((found.len(), platform::changed_at(&found)))
}

pub struct Plan<'p> {
    top: &'p Path,
    versions: &'p Versions,
    /// From each file as it is to what it becomes. One with an overlap gets conflict markers.
    pub changes: Vec<Change>,
    pub overlaps: Vec<PathBuf>,
    /// For the files with unsaved changes, which get the change in the editor and not on disk.
    pub buffers: Vec<(PathBuf, Patch)>,
    stamps: BTreeMap<PathBuf, Stamp>,
}

impl<'p> Plan<'p> {
    /// Several changes to one file are made in their order.
    pub fn new(
        top: &'p Path,
        versions: &'p Versions,
        wanted: &[Change],
        unsaved: &Unsaved,
    ) -> Result<Self> {
        let mut by_file: BTreeMap<&Path, Vec<&Change>> = BTreeMap::new();
        wanted
            .iter()
            .for_each(|change| by_file.entry(&change.path).or_default().push(change));
        let removed: BTreeSet<PathBuf> = by_file
            .iter()
            .filter(|(_, steps)| steps.last().is_some_and(|last| last.after.is_none()))
            .map(|(file, _)| top.join(file))
            .collect();

        let (changes, overlaps, buffers, stamps) = Default::default();
        let mut plan = Self {
            top,
            versions,
            changes,
            overlaps,
            buffers,
            stamps,
        };
        for (file, steps) in by_file {
            plan.add(file, &steps, &removed)?;
            if let Some(buffer) = unsaved.get(&top.join(file)) {
                plan.add_to_buffer(file, &steps, buffer.clone())?;
            }
        }
        plan.overlaps.dedup();
        Ok(plan)
    }

    fn add(&mut self, file: &Path, steps: &[&Change], removed: &BTreeSet<PathBuf>) -> Result<()> {
        let path = self.top.join(file);
        // What lies behind a link is somewhere else, and must be neither read nor written.
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|above| *above != self.top);
        let obstacle = folders.find(|above| disk::is_taken(above) && !disk::is_folder(above));
        let (seen, now) = match obstacle {
            Some(_) => (None, None),
            None => (stamp(&path), self.versions.add_file(&path)?),
        };

        let mut merged = now.clone();
        for step in steps {
            merged = match self.versions.merge(step, &merged)? {
                Merge::Clean(merged) => merged,
                Merge::Overlap(marked) => {
                    self.overlaps.push(file.to_owned());
                    marked
                }
            };
        }

        let stays = |entry: walkdir::DirEntry| {
            !entry.file_type().is_dir() && !removed.contains(entry.path())
        };
        let is_blocked = || match obstacle {
            Some(obstacle) => !removed.contains(obstacle),
            None => {
                disk::is_folder(&path)
                    && walkdir::WalkDir::new(&path)
                        .into_iter()
                        .flatten()
                        .any(stays)
            }
        };
        if merged.is_some() && is_blocked() {
            self.overlaps.push(file.to_owned());
        } else if merged != now {
            self.stamps.insert(file.to_owned(), seen);
            self.changes.push(Change {
                path: file.to_owned(),
                before: now,
                after: merged,
            });
        }
        Ok(())
    }

    fn add_to_buffer(&mut self, file: &Path, steps: &[&Change], mut buffer: String) -> Result<()> {
        let text = |version: &Option<Version>| -> Result<Option<String>> {
            let bytes = self.versions.text(version)?.filter(|_| version.is_some());
            Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
        };

        self.stamps.remove(file);
        for step in steps {
            let merged = text(&step.before)?
                .zip(text(&step.after)?)
                .and_then(|(old, new)| {
                    Some((
                        diff::merge_into_buffer(&old, &buffer, &new).ok()?,
                        Patch::Merge { old, new },
                    ))
                });
            let Some((merged, patch)) = merged.filter(|_| !crate::store::is_secret(file)) else {
                self.overlaps.push(file.to_owned());
                break;
            };
            buffer = merged;
            self.buffers.push((self.top.join(file), patch));
        }
        Ok(())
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

    /// Writes the files on disk. A folder that this empties goes too, if it `may_go`.
    pub fn write(&self, may_go: impl Fn(&Path) -> bool) -> Result<()> {
        let (removed, written): (Vec<&Change>, Vec<&Change>) = self
            .changes
            .iter()
            .partition(|change| change.after.is_none());

        for change in removed.into_iter().chain(written) {
            let Some(seen) = self.stamps.get(&change.path) else {
                continue;
            };
            let path = self.top.join(&change.path);
            let is_unchanged = || stamp(&path) == *seen;
            let is_done = match &change.after {
                Some(version @ Version(_, kind, mode)) => {
                    remove_empty_folders(&path);
                    disk::put_if(
                        &path,
                        disk::open(&self.versions.file(version))?,
                        *kind,
                        *mode,
                        is_unchanged,
                    )?
                }
                None if is_unchanged() => {
                    disk::remove(&path)?;
                    let folders = change
                        .path
                        .ancestors()
                        .skip(1)
                        .take_while(|above| *above != Path::new("") && may_go(above));
                    let _ = folders
                        .map(|folder| self.top.join(folder))
                        .try_for_each(std::fs::remove_dir);
                    true
                }
                None => false,
            };
            if !is_done {
                bail!(Overtaken(change.path.clone()));
            }
        }
        Ok(())
    }
}

/// Clears the way for a file that takes a folder's place.
fn remove_empty_folders(path: &Path) {
    if disk::is_folder(path) {
        let entries = walkdir::WalkDir::new(path)
            .contents_first(true)
            .into_iter()
            .flatten();
        entries.for_each(|entry| drop(std::fs::remove_dir(entry.path())));
    }
}

/// A file was saved between the plan and its writing, so the plan has to be made again.
#[derive(Debug)]
pub struct Overtaken(PathBuf);

impl std::fmt::Display for Overtaken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} keeps changing while the run's change is merged into it. Retry when it has settled.",
            self.0.display()
        )
    }
}
