//! The documents that runs read and editors hold, loaded when first asked for.

use super::document::Document;
use crate::doc::Doc;
use crate::flow::{Files, IN_WORKTREE};
use crate::store::{RunFolder, Scope, disk, is_secret};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The largest document that a run takes up.
const LARGEST_DOCUMENT: u64 = 8 << 20;
const RELEASED: usize = 16;

#[derive(Default)]
pub struct Entry {
    pub document: Document,
    /// Why the file cannot be read, or must not be written.
    pub unreadable: Option<String>,
    /// Storage failed the last read, so the text is the one that was known before.
    pub has_failed: bool,
    /// Why the last write failed.
    pub unwritable: Option<String>,
    /// The keys of the runs whose last evaluation read it.
    pub readers: BTreeSet<usize>,
    /// The hash of a text that has been let go until somebody asks for it.
    asleep: Option<blake3::Hash>,
}

impl Entry {
    /// Reads the disk again. Returns whether anything has changed.
    pub fn refresh(&mut self, path: &Path) -> bool {
        if self.asleep.is_some()
            && self.asleep
                == disk::read(path)
                    .ok()
                    .flatten()
                    .map(|bytes| blake3::hash(&bytes))
        {
            return false;
        }
        self.asleep.take().is_some() | self.read_with(path, Document::read)
    }

    /// Lets go of the text, if only one run reads it and it is as the disk has it.
    pub fn sleep(&mut self) {
        let is_quiet =
            self.readers.len() == 1 && !self.document.is_open() && !self.document.has_waiting();
        if let Some(text) = self
            .document
            .disk()
            .filter(|_| is_quiet && self.unreadable.is_none())
        {
            (self.asleep, self.document) =
                (Some(blake3::hash(text.as_bytes())), Document::default());
        }
    }

    pub fn read_with(
        &mut self,
        path: &Path,
        take: fn(&mut Document, Option<&str>) -> bool,
    ) -> bool {
        let is_too_large = path
            .metadata()
            .is_ok_and(|found| found.len() > LARGEST_DOCUMENT);
        let read = if is_too_large {
            disk::read_start(path).map(Some)
        } else {
            disk::read(path)
        };
        self.has_failed = read.as_ref().is_err_and(disk::is_failure);
        let (text, fault) = match read {
            Ok(None) => (None, None),
            Ok(Some(start)) if is_too_large => (
                Some(String::from_utf8_lossy(&start).into_owned()),
                Some("The file is larger than 8 MB. Move old reviews out of it.".to_owned()),
            ),
            Ok(Some(bytes)) => match String::from_utf8(bytes) {
                Ok(text) => (Some(text), None),
                Err(error) => (
                    Some(encoding_rs::UTF_8.decode(error.as_bytes()).0.into_owned()),
                    Some("The file is not UTF-8. Save it as UTF-8.".to_owned()),
                ),
            },
            Err(error) => (
                self.document
                    .disk()
                    .or(path.is_file().then_some(""))
                    .map(str::to_owned),
                Some(format!("{error:#}")),
            ),
        };
        let was = std::mem::replace(&mut self.unreadable, fault);
        take(&mut self.document, text.as_deref()) | (was != self.unreadable)
    }
}

#[derive(Default)]
pub struct DocumentCache {
    pub entries: HashMap<PathBuf, Entry>,
    /// The last few that were let go. Neovim reloads a file by closing it and opening what it has read.
    released: VecDeque<(PathBuf, Entry)>,
}

impl DocumentCache {
    pub fn load(&mut self, path: &Path) -> &mut Entry {
        let entry = self.entries.entry(path.to_owned()).or_insert_with(|| {
            let known = self
                .released
                .iter()
                .position(|(other, _)| other == path)
                .and_then(|at| self.released.remove(at));
            let mut entry = known.map(|(_, entry)| entry).unwrap_or_default();
            entry.refresh(path);
            entry
        });
        if entry.asleep.take().is_some() {
            entry.refresh(path);
        }
        entry
    }

    /// Lets go of a document that nothing uses.
    pub fn release(&mut self, path: &Path) {
        if self.entries.get(path).is_some_and(|entry| {
            entry.readers.is_empty() && !entry.document.is_open() && !entry.document.has_waiting()
        }) {
            self.released.extend(self.entries.remove_entry(path));
            self.released
                .drain(..self.released.len().saturating_sub(RELEASED));
        }
    }
}

/// Where each file that a run names really is. Looking that up takes system calls, which a keystroke must not make.
pub type Locations = HashMap<String, Option<PathBuf>>;

pub fn locate(
    locations: &mut Locations,
    scope: &Scope,
    run: &RunFolder,
    file: &str,
) -> Option<PathBuf> {
    if !locations.contains_key(file) {
        let path = match file
            .strip_prefix(IN_WORKTREE)
            .and_then(|rest| rest.split_once('/'))
        {
            Some((worktree_name, file)) => scope
                .at(crate::worktree::tree_in(&run.worktree(worktree_name)), &[])
                .resolve(file),
            None => scope.resolve(file),
        };
        locations.insert(file.to_owned(), path.ok().filter(|path| !is_secret(path)));
    }
    locations[file].clone()
}

/// The files of one evaluation. It notes which were read.
pub struct RunFiles<'s> {
    pub scope: &'s Scope,
    pub run: &'s RunFolder,
    pub documents: RefCell<&'s mut DocumentCache>,
    pub locations: RefCell<&'s mut Locations>,
    pub read: RefCell<BTreeSet<PathBuf>>,
}

impl Files for RunFiles<'_> {
    fn get(&self, file: &str) -> Option<Rc<Doc>> {
        let path = locate(&mut self.locations.borrow_mut(), self.scope, self.run, file)?;
        let doc = self.documents.borrow_mut().load(&path).document.current();
        self.read.borrow_mut().insert(path);
        doc
    }

    fn dispute(&self, file: &str) -> Option<String> {
        let path = locate(&mut self.locations.borrow_mut(), self.scope, self.run, file)?;
        self.documents
            .borrow()
            .entries
            .get(&path)?
            .document
            .dispute()
    }
}
