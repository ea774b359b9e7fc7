//! Exactly what a run has changed: each write, and each command's effect, with the bytes before and after.
//!
//! What the user does between two of them is never in it, so it is neither shown, called drift nor undone.

use super::compare;
use super::snapshot::Snapshots;
use crate::config::Env;
use crate::platform::{self, FileKind};
use crate::store::{Records, Scope, disk};
use crate::text;
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A file's bytes and kind, or nothing where there is no file.
pub type Content = Option<(Vec<u8>, FileKind)>;

/// File times are coarser than the clock.
const CLOCK_SLACK: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Version(String, FileKind);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Change {
    /// From the top level.
    path: PathBuf,
    before: Option<Version>,
    after: Option<Version>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Began { tree: String, at: SystemTime },
    Changed(Vec<Change>),
    Cleared,
}

pub struct ChangeLog<'e> {
    scope: Scope,
    folder: PathBuf,
    snapshots: Snapshots<'e>,
    records: Records<Entry>,
    files: BTreeMap<PathBuf, Vec<Change>>,
    /// A command that has begun and not been accounted for.
    open: Option<(String, SystemTime)>,
}

pub fn content(path: &Path) -> Result<Content> {
    let Ok(metadata) = std::fs::symlink_metadata(path) else { return Ok(None) };
    Ok(match platform::file_kind(&metadata) {
        _ if metadata.is_dir() => None,
        FileKind::Link => Some((std::fs::read_link(path)?.into_os_string().into_encoded_bytes(), FileKind::Link)),
        kind => disk::read(path)?.map(|bytes| (bytes, kind)),
    })
}

impl<'e> ChangeLog<'e> {
    /// Only reads.
    pub fn open(env: &'e Env, scope: &Scope, folder: PathBuf, scratch: &Path) -> Result<Self> {
        let (records, entries) = Records::open(folder.join("changes.jsonl"))?;
        let mut log = Self {
            scope: scope.clone(),
            folder,
            snapshots: Snapshots::new(env, scope, scratch),
            records,
            files: BTreeMap::new(),
            open: None,
        };
        entries.into_iter().for_each(|entry| log.apply(entry));
        Ok(log)
    }

    fn apply(&mut self, entry: Entry) {
        self.open = None;
        match entry {
            Entry::Began { tree, at } => self.open = Some((tree, at)),
            Entry::Cleared => self.files.clear(),
            Entry::Changed(changes) => {
                for change in changes {
                    let history = self.files.entry(change.path.clone()).or_default();
                    match history.last_mut() {
                        Some(last) if last.after == change.before => last.after = change.after,
                        _ => history.push(change),
                    }
                    history.retain(|change| change.before != change.after);
                }
                self.files.retain(|_, history| !history.is_empty());
            }
        }
    }

    fn record(&mut self, entry: Entry) -> Result<()> {
        self.records.append(&entry)?;
        self.apply(entry);
        Ok(())
    }

    fn keep(&self, content: &Content) -> Result<Option<Version>> {
        let Some((bytes, kind)) = content else { return Ok(None) };
        let name = text::digest([bytes]);
        if !self.folder.join(&name).exists() {
            disk::replace(&self.folder.join(&name), bytes)?;
        }
        Ok(Some(Version(name, *kind)))
    }

    fn load(&self, version: &Option<Version>) -> Result<Content> {
        version
            .as_ref()
            .map(|Version(name, kind)| {
                Ok((disk::read(&self.folder.join(name))?.context("A kept copy is missing")?, *kind))
            })
            .transpose()
    }

    /// Writes one file, having recorded what it held.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let before = content(path)?;
        let kind = before.as_ref().map_or(FileKind::Plain, |(_, kind)| *kind);
        let change = Change {
            path: path.strip_prefix(&self.scope.top)?.to_owned(),
            before: self.keep(&before)?,
            after: self.keep(&Some((bytes.to_vec(), kind)))?,
        };
        self.record(Entry::Changed(vec![change.clone()]))?;
        disk::put(path, bytes, kind).inspect_err(|_| {
            drop(self.record(Entry::Changed(vec![Change {
                before: change.after,
                after: change.before,
                path: change.path,
            }])))
        })
    }

    /// Call before a command.
    pub fn begin(&mut self) -> Result<()> {
        let tree = self.snapshots.take()?;
        self.record(Entry::Began { tree, at: SystemTime::now() })?;
        self.beat();
        Ok(())
    }

    /// Call while a command runs. After a crash this says until when the changes were the command's.
    pub fn beat(&self) {
        let _ = std::fs::write(self.folder.join("alive"), b".");
    }

    /// Call after a command. Returns the files that it changed, which leaves out those that are `theirs`.
    pub fn end(&mut self, theirs: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let Some((tree, began)) = self.open.clone() else { return Ok(Vec::new()) };
        let mut changes = Vec::new();
        for difference in self.snapshots.between(&tree, &self.snapshots.take()?)? {
            let path = self.scope.top.join(&difference.path);
            let metadata = std::fs::symlink_metadata(&path).ok().filter(|metadata| !metadata.is_dir());
            // A file that was there all along, and only came into view or left it, must not be removed or replaced by an undo.
            let uncovered = difference.before.is_none()
                && metadata.as_ref().is_some_and(|file| platform::changed_at(file) + CLOCK_SLACK < began);
            let outgrown = difference.after.is_none() && metadata.is_some();
            if !uncovered && !outgrown && !theirs(&path) {
                changes.push(Change {
                    before: self.keep(&difference.before)?,
                    after: self.keep(&difference.after)?,
                    path: difference.path,
                });
            }
        }
        let paths = changes.iter().map(|change| self.scope.top.join(&change.path)).collect();
        self.record(Entry::Changed(changes))?;
        Ok(paths)
    }

    /// Accounts for a command that died with the daemon.
    pub fn recover(&mut self) -> Result<()> {
        let died = std::fs::metadata(self.folder.join("alive"))
            .and_then(|file| file.modified())
            .unwrap_or(SystemTime::UNIX_EPOCH);
        self.end(&|path| {
            std::fs::symlink_metadata(path).is_ok_and(|file| platform::changed_at(&file) > died + CLOCK_SLACK)
        })
        .map(drop)
    }

    /// Each changed file, from the root, with a digest of what the run left in it.
    pub fn summary(&self) -> BTreeMap<String, String> {
        let digest = |history: &[Change]| {
            history
                .last()
                .and_then(|last| last.after.as_ref())
                .map_or(String::new(), |Version(name, kind)| format!("{name} {kind:?}"))
        };
        self.files
            .iter()
            .map(|(path, history)| (self.scope.relative(&self.scope.top.join(path)), digest(history)))
            .collect()
    }

    /// `now` without the run's changes, or nothing if other edits are in the way.
    fn unwind(&self, history: &[Change], mut now: Content) -> Result<Option<Content>> {
        for change in history.iter().rev() {
            let (before, after) = (self.load(&change.before)?, self.load(&change.after)?);
            now = match (before, after, now) {
                (before, after, now) if now == after || now == before => before,
                (Some((before, kind)), Some((after, _)), Some((now, _))) => {
                    match diffy::merge_bytes(&after, &now, &before) {
                        Ok(merged) => Some((merged, kind)),
                        Err(_) => return Ok(None),
                    }
                }
                _ => return Ok(None),
            };
        }
        Ok(Some(now))
    }

    /// Each file without and with the run's changes.
    pub fn versions(&self) -> Result<Vec<(PathBuf, Content, Content)>> {
        let versions = |(path, history): (&PathBuf, &Vec<Change>)| {
            let after = self.load(&history[history.len() - 1].after)?;
            let before = self.unwind(history, after.clone())?.map_or_else(|| self.load(&history[0].before), Ok)?;
            Ok((self.scope.top.join(path), before, after))
        };
        self.files.iter().map(versions).collect()
    }

    pub fn diff(&self, hide_secrets: bool) -> Result<String> {
        Ok(self
            .versions()?
            .iter()
            .map(|(path, before, after)| compare::file_diff(&self.scope.relative(path), before, after, hide_secrets))
            .collect())
    }

    /// Takes back the run's changes and keeps everybody else's. On a conflict it changes nothing.
    pub fn undo(&mut self) -> Result<Vec<PathBuf>> {
        let (mut restored, mut conflicts) = (Vec::new(), Vec::new());
        for (path, history) in &self.files {
            let path = self.scope.top.join(path);
            // A link that the run has put where a folder was goes first, and what was below it is missing until then.
            let behind_link = path.parent().filter(|parent| crate::store::canonical(parent) != *parent);
            let link_is_ours = behind_link.is_some_and(|parent| {
                parent.ancestors().any(|above| {
                    above.is_symlink()
                        && above.strip_prefix(&self.scope.top).is_ok_and(|above| self.files.contains_key(above))
                })
            });
            match self.unwind(history, if behind_link.is_some() { None } else { content(&path)? })? {
                Some(content) if behind_link.is_none() || link_is_ours => restored.push((path, content)),
                _ => conflicts.push(self.scope.relative(&path)),
            }
        }
        if !conflicts.is_empty() {
            bail!(
                "Later edits overlap the run's changes in {}, so nothing was undone. Take those edits back, or revert the files by hand, then retry.",
                conflicts.join(", ")
            );
        }
        restored.sort_by_key(|(_, content)| content.is_some());
        for (path, content) in &restored {
            match content {
                Some((bytes, kind)) => disk::put(path, bytes, *kind)?,
                None if path.is_dir() && !path.is_symlink() => {}
                None => {
                    disk::remove(path)?;
                    let _ = path
                        .ancestors()
                        .skip(1)
                        .take_while(|folder| !self.scope.root.starts_with(folder))
                        .try_for_each(std::fs::remove_dir);
                }
            }
        }
        self.record(Entry::Cleared)?;
        Ok(restored.into_iter().map(|(path, _)| path).collect())
    }
}
