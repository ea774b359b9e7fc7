//! Versions of files, kept in a folder under their digests. Only a merge of text holds one in memory.

use crate::platform::{self, FileKind};
use crate::store::disk;
use crate::text::diff;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

/// A file's digest, its kind, and its permission bits where they are known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version(pub String, pub FileKind, #[serde(default)] pub Option<u32>);

/// Permission bits are restored, but a difference in them is no change.
impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        (&self.0, self.1) == (&other.0, other.1)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// From the top level.
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }
}

pub enum Merge {
    Clean(Option<Version>),
    /// With both sides between conflict markers or, where that cannot be, the side that still exists.
    Overlap(Option<Version>),
}

pub struct Versions {
    folder: PathBuf,
    /// Takes the new versions of somebody who only looks.
    scratch: Option<tempfile::TempDir>,
}

impl Versions {
    /// What is added lasts, through a power cut too.
    pub fn lasting(folder: PathBuf) -> Self {
        Self {
            folder,
            scratch: None,
        }
    }

    /// Reads the versions in `folder`. What is added goes when this is dropped.
    pub fn passing(folder: PathBuf) -> Result<Self> {
        // The system's folder for such files may be held in memory.
        let place = folder
            .ancestors()
            .skip(1)
            .find(|above| above.is_dir())
            .unwrap_or(&folder);
        let scratch = tempfile::tempdir_in(place)
            .with_context(|| format!("Cannot write in {}", place.display()))?;
        Ok(Self {
            folder,
            scratch: Some(scratch),
        })
    }

    /// Where new versions go.
    pub fn folder(&self) -> &Path {
        self.scratch
            .as_ref()
            .map_or(&self.folder, |scratch| scratch.path())
    }

    /// The file that holds a version's bytes, or a link's target.
    pub fn file(&self, version: &Version) -> PathBuf {
        let added = self.folder().join(&version.0);
        if added.exists() {
            added
        } else {
            self.folder.join(&version.0)
        }
    }

    pub fn add(&self, source: impl Read, kind: FileKind, mode: Option<u32>) -> Result<Version> {
        Ok(Version(
            disk::keep_by_digest(self.folder(), source, self.scratch.is_none())?,
            kind,
            mode,
        ))
    }

    /// Keeps what is at a path now, if that is a file or a link.
    pub fn add_file(&self, path: &Path) -> Result<Option<Version>> {
        match std::fs::symlink_metadata(path) {
            Ok(found) if found.is_symlink() => {
                let target = std::fs::read_link(path)?;
                self.add(target.as_os_str().as_encoded_bytes(), FileKind::Link, None)
                    .map(Some)
            }
            Ok(found) if found.is_file() => self
                .add(
                    disk::open(path)?,
                    platform::file_kind(&found),
                    platform::mode(&found),
                )
                .map(Some),
            _ => Ok(None),
        }
    }

    /// The bytes of a version, unless it is a link, binary or too large to merge.
    pub fn text(&self, version: &Option<Version>) -> Result<Option<Vec<u8>>> {
        let Some(version) = version else {
            return Ok(Some(Vec::new()));
        };
        if version.1 == FileKind::Link || disk::is_too_large(&self.file(version)) {
            return Ok(None);
        }
        let bytes = disk::read(&self.file(version))?.context("A kept copy is missing")?;
        Ok((!bytes.contains(&0)).then_some(bytes))
    }

    /// `now` with a change made to it.
    pub fn merge(
        &self,
        Change { before, after, .. }: &Change,
        now: &Option<Version>,
    ) -> Result<Merge> {
        let (Some(Version(name, kind, mode)), Some(new)) = (now, after) else {
            return Ok(match now {
                _ if now == before || now == after => Merge::Clean(after.clone()),
                Some(_) => Merge::Overlap(now.clone()),
                None => Merge::Overlap(after.clone()),
            });
        };

        // The file keeps its own kind and mode, unless the change is about those.
        let is_same_kind = before.as_ref().is_some_and(|old| old.1 == new.1);
        let (new_kind, new_mode) = match is_same_kind || new.1 == *kind {
            true => (*kind, *mode),
            false => (new.1, new.2.or(*mode)),
        };
        let has = |other: &Version| {
            other.0 == *name && (other.1 == FileKind::Link) == (*kind == FileKind::Link)
        };
        if has(new) || before.as_ref().is_some_and(has) {
            return Ok(Merge::Clean(Some(Version(
                new.0.clone(),
                new_kind,
                new_mode,
            ))));
        }

        let (Some(old), Some(current), Some(new)) =
            (self.text(before)?, self.text(now)?, self.text(after)?)
        else {
            return Ok(Merge::Overlap(now.clone()));
        };
        Ok(match diff::merge(&old, &current, &new) {
            Ok(merged) if before.is_some() => {
                Merge::Clean(Some(self.add(&merged[..], new_kind, new_mode)?))
            }
            Ok(marked) | Err(marked) => {
                Merge::Overlap(Some(self.add(&marked[..], new_kind, new_mode)?))
            }
        })
    }
}
