//! Versions of files, kept in a folder under their digests. Only a merge of text holds one in
//! memory.

use crate::platform::{self, FileKind};
use crate::store::disk::{self, Durability};
use crate::text::diff;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

/// The content of a file or a link at one time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredVersion", into = "StoredVersion")]
pub struct Version {
    pub digest: String,
    pub kind: FileKind,
    /// The permission bits, where they are known.
    pub mode: Option<u32>,
}

/// A [`Version`] is stored as an array, in which format 1 has no mode.
#[derive(Serialize, Deserialize)]
struct StoredVersion(String, FileKind, #[serde(default)] Option<u32>);

impl From<StoredVersion> for Version {
    fn from(StoredVersion(digest, kind, mode): StoredVersion) -> Self {
        Self { digest, kind, mode }
    }
}

impl From<Version> for StoredVersion {
    fn from(version: Version) -> Self {
        Self(version.digest, version.kind, version.mode)
    }
}

/// Permission bits are restored, but a difference in them is no change.
impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest && self.kind == other.kind
    }
}

impl Version {
    fn is_link(&self) -> bool {
        self.kind == FileKind::Link
    }

    /// Whether two versions differ at most in their permissions.
    fn has_content_of(&self, other: &Self) -> bool {
        self.digest == other.digest && self.is_link() == other.is_link()
    }
}

/// A change to one file. A side without a version means that the file does not exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionChange {
    /// From the top level.
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl VersionChange {
    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }
}

/// What a file becomes when a change is merged into it.
pub enum Merge {
    Clean(Option<Version>),
    /// Has both sides between conflict markers or, where that cannot be, the side that still
    /// exists.
    Overlap(Option<Version>),
}

pub struct Versions {
    folder: PathBuf,
    /// Takes the new versions, if they are not to last.
    scratch: Option<tempfile::TempDir>,
}

impl Versions {
    /// The versions in `folder`. What is added lasts, through a power cut too.
    pub fn durable(folder: PathBuf) -> Self {
        Self {
            folder,
            scratch: None,
        }
    }

    /// The versions in `folder`. What is added is removed when this is dropped.
    pub fn temporary(folder: PathBuf) -> Result<Self> {
        // The system's temporary folder may be held in memory, and versions can be large.
        let parent = folder
            .ancestors()
            .skip(1)
            .find(|above| above.is_dir())
            .unwrap_or(&folder);
        let scratch = tempfile::tempdir_in(parent)
            .with_context(|| format!("Cannot write in {}", parent.display()))?;
        Ok(Self {
            folder,
            scratch: Some(scratch),
        })
    }

    /// Where new versions go.
    pub fn folder(&self) -> &Path {
        match &self.scratch {
            Some(scratch) => scratch.path(),
            None => &self.folder,
        }
    }

    /// A temporary folder on the same disk as the versions.
    pub(super) fn temporary_folder(&self) -> Result<tempfile::TempDir> {
        std::fs::create_dir_all(self.folder())?;
        Ok(tempfile::tempdir_in(self.folder())?)
    }

    /// The file that holds a version's bytes, or a link's target.
    pub fn file(&self, version: &Version) -> PathBuf {
        let added = self.folder().join(&version.digest);
        if added.exists() {
            added
        } else {
            self.folder.join(&version.digest)
        }
    }

    pub fn add(&self, source: impl Read, kind: FileKind, mode: Option<u32>) -> Result<Version> {
        let durability = match self.scratch {
            Some(_) => Durability::Unsynced,
            None => Durability::Synced,
        };
        let digest = disk::keep_by_digest(self.folder(), source, durability)?;
        Ok(Version { digest, kind, mode })
    }

    /// Keeps what is at a path now, if that is a file or a link.
    pub fn add_file(&self, path: &Path) -> Result<Option<Version>> {
        let version = match std::fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_symlink() => {
                let target = std::fs::read_link(path)?;
                self.add(target.as_os_str().as_encoded_bytes(), FileKind::Link, None)?
            }
            Ok(metadata) if metadata.is_file() => {
                let kind = platform::file_kind(&metadata);
                self.add(disk::open(path)?, kind, platform::mode(&metadata))?
            }
            _ => return Ok(None),
        };
        Ok(Some(version))
    }

    /// The bytes of a version, unless it is a link, binary or too large to merge. A file that does
    /// not exist counts as empty.
    pub fn text(&self, version: &Option<Version>) -> Result<Option<Vec<u8>>> {
        let Some(version) = version else {
            return Ok(Some(Vec::new()));
        };
        let file = self.file(version);
        if version.is_link() || disk::is_too_large(&file) {
            return Ok(None);
        }

        let bytes = disk::read(&file)?.context("A kept copy is missing")?;
        let is_binary = bytes.contains(&0);
        Ok(if is_binary { None } else { Some(bytes) })
    }

    /// `now` with a change made to it.
    pub fn merge(&self, change: &VersionChange, now: &Option<Version>) -> Result<Merge> {
        let VersionChange { before, after, .. } = change;
        let (Some(current), Some(new)) = (now, after) else {
            if now == before || now == after {
                return Ok(Merge::Clean(after.clone()));
            }
            // One side has removed the file, and the other has changed it.
            return Ok(Merge::Overlap(now.as_ref().or(after.as_ref()).cloned()));
        };

        // The file keeps its own kind and mode, unless the change is about those.
        let change_keeps_kind = before.as_ref().is_some_and(|old| old.kind == new.kind);
        let (kind, mode) = if change_keeps_kind || new.kind == current.kind {
            (current.kind, current.mode)
        } else {
            (new.kind, new.mode.or(current.mode))
        };

        let is_unedited = before
            .as_ref()
            .is_some_and(|old| current.has_content_of(old));
        if is_unedited || current.has_content_of(new) {
            let digest = new.digest.clone();
            return Ok(Merge::Clean(Some(Version { digest, kind, mode })));
        }

        let (Some(old_text), Some(current_text), Some(new_text)) =
            (self.text(before)?, self.text(now)?, self.text(after)?)
        else {
            return Ok(Merge::Overlap(now.clone()));
        };
        let keep = |text: Vec<u8>| self.add(&text[..], kind, mode).map(Some);
        match diff::merge(&old_text, &current_text, &new_text) {
            Ok(merged) if before.is_some() => Ok(Merge::Clean(keep(merged)?)),
            // A file that both sides have added is an overlap, even if its lines merge.
            Ok(text) | Err(text) => Ok(Merge::Overlap(keep(text)?)),
        }
    }

    /// `now` with a change taken back. Later edits stay, unless one of them overlaps the change.
    pub fn without(
        &self,
        change: &VersionChange,
        now: &Option<Version>,
    ) -> Result<Option<Version>> {
        match self.merge(&change.reversed(), now)? {
            Merge::Clean(earlier) => Ok(earlier),
            Merge::Overlap(_) => Ok(change.before.clone()),
        }
    }
}
