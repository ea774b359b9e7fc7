//! What a run has merged into the user's checkout, with each file's bytes before and after, so that it can be taken back.

use super::merge::{Overtaken, Plan, Unsaved};
use super::versions::{Change, Merge, Versions};
use crate::doc::patch::Patch;
use crate::store::{Records, RunFolder, Scope, Stored, disk};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// How often a merge is worked out afresh because the user has saved a file in the same moment.
const TRIES: usize = 5;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    /// These are about to be written. Unless the next entry says so, only the files can tell which were.
    Merging {
        changes: Vec<Change>,
        new_folders: BTreeSet<PathBuf>,
    },
    /// All of them were written, and with that these sources are merged up to these trees or commits.
    Merged(BTreeMap<String, String>),
    Changed(Vec<Change>),
    Cleared,
}

impl Stored for Entry {
    /// Format 1 also noted the start of each command, which then ran in the checkout.
    fn migrate(_from: u64, records: &mut Vec<serde_json::Value>) {
        records.retain(|record| record.get("began").is_none());
    }
}

/// How a merge into the checkout has ended.
pub enum Landing {
    /// With the files that it has changed.
    Merged(Vec<PathBuf>),
    /// The user's edits overlap it in these files.
    Overlap(Vec<PathBuf>),
}

/// The user's editors, which may hold newer text than the disk.
pub trait Buffers {
    fn unsaved(&self) -> Result<Unsaved>;
    /// Returns once the patches are journalled.
    fn patch(&self, patches: Vec<(PathBuf, Patch)>) -> Result<()>;
}

pub struct ChangeLog {
    scope: Scope,
    pub versions: Versions,
    records: Records<Entry>,
    files: BTreeMap<PathBuf, Vec<Change>>,
    /// The folders that merges have made. Format 1 did not note them.
    new_folders: Option<BTreeSet<PathBuf>>,
    marks: BTreeMap<String, String>,
    unfinished: Option<Vec<Change>>,
}

impl ChangeLog {
    pub fn open(scope: &Scope, run: &RunFolder) -> Result<Self> {
        let mut log = Self::read(scope, run, Versions::lasting(run.changes()))?;
        log.recover()?;
        Ok(log)
    }

    /// Accounts for a merge that was cut short, and clears away what it had half made.
    fn recover(&mut self) -> Result<()> {
        let Some(written) = self.written_before_the_stop()? else {
            return Ok(());
        };
        for change in self.unfinished.iter().flatten() {
            disk::remove(&disk::scratch_for(&self.scope.top.join(&change.path)))?;
        }
        for folder in self.new_folders.iter().flatten().rev() {
            let _ = std::fs::remove_dir(self.scope.top.join(folder));
        }
        self.record(Entry::Changed(written))
    }

    /// For looking, which writes nothing that lasts.
    pub fn view(scope: &Scope, run: &RunFolder) -> Result<Self> {
        let mut log = Self::read(scope, run, Versions::passing(run.changes())?)?;
        let written = log.written_before_the_stop()?;
        log.suppose(written.unwrap_or_default());
        Ok(log)
    }

    fn read(scope: &Scope, run: &RunFolder, versions: Versions) -> Result<Self> {
        let (records, entries) = Records::open(run.changes().join("changes.jsonl"))?;
        let (files, new_folders, marks, unfinished) = Default::default();
        let mut log = Self {
            scope: scope.clone(),
            versions,
            records,
            files,
            new_folders,
            marks,
            unfinished,
        };
        entries.into_iter().for_each(|entry| log.take_in(entry));
        Ok(log)
    }

    /// Of a merge that was cut short, the changes that the checkout has.
    fn written_before_the_stop(&self) -> Result<Option<Vec<Change>>> {
        let Some(unfinished) = &self.unfinished else {
            return Ok(None);
        };
        let mut written = Vec::new();
        for change in unfinished {
            let now = self.versions.add_file(&self.scope.top.join(&change.path))?;
            if !matches!(self.versions.merge(change, &now)?, Merge::Clean(merged) if merged != now)
            {
                written.push(change.clone());
            }
        }
        Ok(Some(written))
    }

    fn take_in(&mut self, entry: Entry) {
        let unfinished = self.unfinished.take();
        match entry {
            Entry::Merging {
                changes,
                new_folders,
            } => {
                self.unfinished = Some(changes);
                self.new_folders.get_or_insert_default().extend(new_folders);
            }
            Entry::Merged(marks) => {
                self.suppose(unfinished.unwrap_or_default());
                self.marks.extend(marks);
            }
            Entry::Changed(changes) => self.suppose(changes),
            Entry::Cleared => (self.files, self.new_folders, self.marks) = Default::default(),
        }
    }

    /// Counts changes as made, without recording them.
    pub fn suppose(&mut self, changes: Vec<Change>) {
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

    fn record(&mut self, entry: Entry) -> Result<()> {
        self.records.append(&entry)?;
        self.take_in(entry);
        Ok(())
    }

    /// The tree or commit up to which a source has been merged.
    pub fn mark(&self, source: &str) -> Option<&str> {
        self.marks.get(source).map(String::as_str)
    }

    /// Merges changes into the checkout, all of them or none. Doing it again after a kill finishes it.
    pub fn merge(
        &mut self,
        wanted: &[Change],
        marks: BTreeMap<String, String>,
        buffers: &dyn Buffers,
    ) -> Result<Landing> {
        let top = self.scope.top.clone();
        // A folder that has permissions of its own stays, since `undo` could not give them back.
        let permissions = |folder: &Path| Some(std::fs::metadata(folder).ok()?.permissions());
        let usual = permissions(self.versions.folder());
        let is_ordinary = |folder: &Path| permissions(&top.join(folder)) == usual;

        self.trying(|log| {
            let plan = Plan::new(&top, &log.versions, wanted, &buffers.unsaved()?)?;
            if !plan.overlaps.is_empty() {
                return Ok(Landing::Overlap(plan.overlaps));
            }

            let intent = Entry::Merging {
                changes: plan.changes.clone(),
                new_folders: plan.new_folders(),
            };
            log.records.append(&intent)?;
            let written = plan
                .write(|folder| is_ordinary(folder) && !log.scope.subfolder().starts_with(folder));
            let Plan {
                changes,
                buffers: patches,
                ..
            } = plan;
            log.take_in(intent);
            written?;

            buffers.patch(patches)?;
            log.record(Entry::Merged(marks.clone()))?;
            Ok(Landing::Merged(
                changes.into_iter().map(|change| change.path).collect(),
            ))
        })
    }

    /// Takes back the run's changes and keeps everybody else's.
    pub fn undo(&mut self, buffers: &dyn Buffers) -> Result<Landing> {
        let backwards: Vec<Change> = self
            .files
            .values()
            .flatten()
            .rev()
            .map(Change::reversed)
            .collect();
        let files: Vec<PathBuf> = self.files.keys().cloned().collect();

        self.trying(|log| {
            let plan = Plan::new(
                &log.scope.top,
                &log.versions,
                &backwards,
                &buffers.unsaved()?,
            )?;
            if !plan.overlaps.is_empty() {
                return Ok(Landing::Overlap(plan.overlaps));
            }

            let is_ours = |folder: &Path| {
                log.new_folders
                    .as_ref()
                    .is_none_or(|made| made.contains(folder))
            };
            plan.write(|folder| is_ours(folder) && !log.scope.subfolder().starts_with(folder))?;
            buffers.patch(plan.buffers)?;
            log.record(Entry::Cleared)?;
            Ok(Landing::Merged(files.clone()))
        })
    }

    fn trying(&mut self, attempt: impl Fn(&mut Self) -> Result<Landing>) -> Result<Landing> {
        for _ in 1..TRIES {
            match attempt(self) {
                Err(error) if error.is::<Overtaken>() => self.recover()?,
                ended => return ended,
            }
        }
        attempt(self)
    }

    /// Each changed file, from the root, with a digest of what the run left in it.
    pub fn summary(&self) -> BTreeMap<String, String> {
        let digest = |history: &[Change]| {
            let left = history.last().and_then(|last| last.after.as_ref());
            left.map_or(String::new(), |version| {
                format!("{} {:?}", version.0, version.1)
            })
        };
        self.files
            .iter()
            .map(|(path, history)| (self.scope.name_of(path), digest(history)))
            .collect()
    }

    /// Each file without and with the run's changes. Both sides have what the user did between two of them.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let whole = |(path, history): (&PathBuf, &Vec<Change>)| {
            let after = history[history.len() - 1].after.clone();
            let mut before = after.clone();
            for change in history.iter().rev() {
                before = match self.versions.merge(&change.reversed(), &before)? {
                    Merge::Clean(earlier) => earlier,
                    Merge::Overlap(_) => change.before.clone(),
                };
            }
            Ok(Change {
                path: path.clone(),
                before,
                after,
            })
        };
        self.files.iter().map(whole).collect()
    }
}
