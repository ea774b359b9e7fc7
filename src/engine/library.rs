//! The documents that runs read and editors hold, loaded when first asked for.

use super::document::Document;
use crate::doc::Doc;
use crate::flow::Files;
use crate::store::{Scope, disk};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The largest document that a run takes up.
const LARGEST_DOCUMENT: usize = 8 << 20;
const RELEASED: usize = 16;

#[derive(Default)]
pub struct Entry {
    pub document: Document,
    /// Why the file cannot be read, or must not be written.
    pub unreadable: Option<String>,
    /// Why the last write failed.
    pub unwritable: Option<String>,
    /// The keys of the runs whose last evaluation read it.
    pub readers: BTreeSet<usize>,
}

impl Entry {
    /// Reads the disk again. Returns whether anything has changed.
    pub fn refresh(&mut self, path: &Path) -> bool {
        self.read_with(path, Document::read)
    }

    pub fn read_with(&mut self, path: &Path, take: fn(&mut Document, Option<&str>) -> bool) -> bool {
        let (text, fault) = match disk::read(path) {
            Ok(None) => (None, None),
            Ok(Some(bytes)) if bytes.len() > LARGEST_DOCUMENT => (
                Some(String::from_utf8_lossy(&bytes[..4096]).into_owned()),
                Some("The file is larger than 8 MB. Move old reviews out of it.".to_owned()),
            ),
            Ok(Some(bytes)) => match String::from_utf8(bytes) {
                Ok(text) => (Some(text), None),
                Err(error) => (
                    Some(encoding_rs::UTF_8.decode(error.as_bytes()).0.into_owned()),
                    Some("The file is not UTF-8. Save it as UTF-8.".to_owned()),
                ),
            },
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        let was = std::mem::replace(&mut self.unreadable, fault);
        take(&mut self.document, text.as_deref()) | (was != self.unreadable)
    }
}

#[derive(Default)]
pub struct Library {
    pub entries: HashMap<PathBuf, Entry>,
    /// The last few that were let go. Neovim reloads a file by closing it and opening what it has read.
    released: VecDeque<(PathBuf, Entry)>,
}

impl Library {
    pub fn load(&mut self, path: &Path) -> &mut Entry {
        self.entries.entry(path.to_owned()).or_insert_with(|| {
            let known =
                self.released.iter().position(|(other, _)| other == path).and_then(|at| self.released.remove(at));
            let mut entry = known.map(|(_, entry)| entry).unwrap_or_default();
            entry.refresh(path);
            entry
        })
    }

    /// Lets go of a document that nothing uses.
    pub fn release(&mut self, path: &Path) {
        if self
            .entries
            .get(path)
            .is_some_and(|entry| entry.readers.is_empty() && !entry.document.is_open() && !entry.document.has_waiting())
        {
            self.released.extend(self.entries.remove_entry(path));
            self.released.drain(..self.released.len().saturating_sub(RELEASED));
        }
    }
}

/// Where each file that a run names really is. Looking that up takes system calls, which a keystroke must not make.
pub type Locations = HashMap<String, Option<PathBuf>>;

pub fn locate(locations: &mut Locations, scope: &Scope, file: &str) -> Option<PathBuf> {
    if !locations.contains_key(file) {
        locations.insert(file.to_owned(), scope.resolve(file).ok().filter(|path| !Scope::is_secret(path)));
    }
    locations[file].clone()
}

/// The files of one evaluation. It notes which were read.
pub struct Shelf<'s> {
    pub scope: &'s Scope,
    pub library: RefCell<&'s mut Library>,
    pub locations: RefCell<&'s mut Locations>,
    pub read: RefCell<BTreeSet<PathBuf>>,
}

impl Files for Shelf<'_> {
    fn get(&self, file: &str) -> Option<Rc<Doc>> {
        let path = locate(&mut self.locations.borrow_mut(), self.scope, file)?;
        let doc = self.library.borrow_mut().load(&path).document.current();
        self.read.borrow_mut().insert(path);
        doc
    }

    fn dispute(&self, file: &str) -> Option<String> {
        let path = locate(&mut self.locations.borrow_mut(), self.scope, file)?;
        self.library.borrow().entries.get(&path)?.document.dispute()
    }
}
