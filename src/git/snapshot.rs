//! Byte-exact snapshots of a work tree, in a git folder of our own. The user's index, stash and objects stay untouched.

use super::{Git, path_list};
use crate::config::Env;
use crate::platform::{self, FileKind};
use crate::store::{Scope, disk};
use anyhow::{Context, Result};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub struct Snapshots<'e> {
    theirs: Git<'e>,
    ours: Git<'e>,
    scope: Scope,
    folder: PathBuf,
}

pub struct Difference {
    pub path: PathBuf,
    pub before: Option<(Vec<u8>, FileKind)>,
    pub after: Option<(Vec<u8>, FileKind)>,
}

impl<'e> Snapshots<'e> {
    pub fn new(env: &'e Env, scope: &Scope, scratch: &Path) -> Self {
        let folder = scratch.join("snapshots");
        let theirs = Git::new(env, &scope.top);
        let ours = theirs.clone().with("GIT_DIR", &folder).with("GIT_WORK_TREE", &scope.top);
        Self { theirs: if scope.is_repository() { theirs } else { ours.clone() }, ours, scope: scope.clone(), folder }
    }

    fn prepare(&self) -> Result<()> {
        let attributes = self.folder.join("info/attributes");
        if attributes.exists() {
            // Only one writer works in a tree, so a lock is what a killed daemon has left.
            return disk::remove(&self.folder.join("index.lock"));
        }
        std::fs::create_dir_all(&self.folder)?;
        let format = self.theirs.text(&["rev-parse", "--show-object-format"]).unwrap_or_else(|_| "sha1".to_owned());
        self.ours.change(&["init", "--quiet", "--template=", &format!("--object-format={format}")], b"")?;
        self.ours.change(&["config", "core.compression", "1"], b"")?;
        if let Some(shared) = self.theirs.folders().pop().filter(|_| self.scope.is_repository()) {
            // What the repository holds already need not be stored again.
            disk::replace(
                &self.folder.join("objects/info/alternates"),
                shared.join("objects").as_os_str().as_encoded_bytes(),
            )?;
        }
        disk::replace(&attributes, b"* -text -filter -ident -working-tree-encoding\n")
    }

    /// Returns the id of a tree that holds every file that git does not ignore.
    pub fn take(&self) -> Result<String> {
        self.prepare()?;
        // The user's git may have pruned an object that our index still names.
        self.write_tree().or_else(|_| disk::remove(&self.folder.join("index")).and_then(|()| self.write_tree()))
    }

    /// The same for a tree that differs from a commit in these paths only, without reading the others.
    pub fn take_from(&self, commit: &str, changed: &[PathBuf]) -> Result<String> {
        self.prepare()?;
        self.ours.change(&["read-tree", commit], b"")?;
        self.ours.stage(changed)?;
        self.ours.text(&["write-tree"])
    }

    fn write_tree(&self) -> Result<String> {
        let known: BTreeSet<PathBuf> = self.ours.paths(&["ls-files", "-z"])?.into_iter().collect();
        let mut all: BTreeSet<PathBuf> = self.theirs.untracked(&["--cached"])?.into_iter().collect();
        all.extend(known.iter().cloned());
        let mut direct: HashMap<&Path, bool> = HashMap::new();
        // Folders are other repositories, in which git must not be made to run.
        let (files, gone): (Vec<&PathBuf>, Vec<&PathBuf>) = all.iter().partition(|path| {
            let parent = path.parent().unwrap_or(Path::new(""));
            let folder = self.scope.top.join(parent);
            *direct.entry(parent).or_insert_with(|| {
                platform::canonical(&folder).is_ok_and(|real| real == folder)
                    && !parent.iter().any(|name| name == ".socratic")
            }) && std::fs::symlink_metadata(self.scope.top.join(path))
                .is_ok_and(|file| (file.is_file() || file.is_symlink()) && file.len() <= disk::LARGEST_FILE)
        });
        let gone: Vec<&PathBuf> = gone.into_iter().filter(|path| known.contains(*path)).collect();
        if !gone.is_empty() {
            self.ours.change(&["update-index", "--force-remove", "-z", "--stdin"], &path_list(gone))?;
        }
        self.ours.stage(files)?;
        self.ours.text(&["write-tree"])
    }

    pub fn between(&self, before: &str, after: &str) -> Result<Vec<Difference>> {
        if before == after {
            return Ok(Vec::new());
        }
        let listed = self.ours.bytes(&["diff-tree", "-r", "-z", "--no-renames", before, after], b"")?;
        let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();
        let entries: Vec<(Vec<&str>, PathBuf)> = fields
            .chunks_exact(2)
            .map(|entry| {
                (
                    std::str::from_utf8(entry[0]).unwrap_or("").trim_start_matches(':').split(' ').collect(),
                    platform::path_from_bytes(entry[1]),
                )
            })
            .collect();
        let wanted: String =
            entries.iter().flat_map(|(words, _)| words.iter().skip(2).take(2)).map(|id| format!("{id}\n")).collect();
        let batch = self.ours.bytes(&["cat-file", "--batch"], wanted.as_bytes())?;
        let mut rest = &batch[..];
        let mut next = |mode: &str| -> Result<Option<(Vec<u8>, FileKind)>> {
            let (header, body) = rest.split_at(memchr::memchr(b'\n', rest).context("git printed too little")? + 1);
            rest = body;
            if mode == "000000" {
                return Ok(None);
            }
            let size: usize = String::from_utf8_lossy(header)
                .trim()
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse().ok())
                .context("A snapshot has lost a file")?;
            rest = &body[size + 1..];
            let kind = match mode {
                "120000" => FileKind::Link,
                "100755" => FileKind::Executable,
                _ => FileKind::Plain,
            };
            Ok(Some((body[..size].to_vec(), kind)))
        };
        entries
            .into_iter()
            .map(|(words, path)| Ok(Difference { before: next(words[0])?, after: next(words[1])?, path }))
            .collect()
    }
}
