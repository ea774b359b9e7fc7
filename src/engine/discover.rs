//! Finding runs: the folders that hold documents, and the documents in them.

use super::{Engine, Output, RunKey};
use crate::flow::Workflow;
use std::path::{Path, PathBuf};

const MANIFESTS: &[&str] = &[
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "socratic.toml",
];
const MOST_FOLDERS: usize = 50_000;
const MOST_WATCHED: usize = 1000;

#[derive(Default)]
pub struct Survey {
    /// The folders that have a `.socratic/`.
    pub roots: Vec<PathBuf>,
    /// The folders in which one is likely to appear: packages, and the first two levels.
    pub likely: Vec<PathBuf>,
}

/// Walks a workspace's folders, skipping what git ignores.
pub fn survey(workspace: &Path) -> Survey {
    let mut walker = ignore::WalkBuilder::new(workspace);
    walker
        .require_git(false)
        .max_depth(Some(8))
        .filter_entry(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_dir())
                && entry.file_name() != "node_modules"
        });
    let mut survey = Survey::default();
    for entry in walker.build().flatten().take(MOST_FOLDERS) {
        if entry.path().join(".socratic").is_dir() {
            survey.roots.push(entry.into_path());
        } else if survey.likely.len() < MOST_WATCHED
            && (entry.depth() <= 2
                || MANIFESTS
                    .iter()
                    .any(|manifest| entry.path().join(manifest).exists()))
        {
            survey.likely.push(entry.into_path());
        }
    }
    survey
}

impl Engine {
    fn folders(&self) -> impl Iterator<Item = (&'static Workflow, &'static str)> + use<> {
        self.workflows.iter().flat_map(|workflow| {
            workflow
                .folders
                .iter()
                .map(move |folder| (*workflow, *folder))
        })
    }

    /// Watches a root's document folders, and queues the files in them.
    pub fn scan(&mut self, root: &Path) {
        let folders: std::collections::BTreeSet<&str> =
            self.folders().map(|(_, folder)| folder).collect();
        for folder in folders {
            let folder = root.join(folder);
            // The nearest folder that exists tells when the next one appears.
            let existing = folder
                .ancestors()
                .take_while(|above| above.starts_with(root))
                .filter(|above| above.is_dir());
            self.outputs
                .extend(existing.map(|above| Output::Watch(above.to_owned())));
            let files = std::fs::read_dir(&folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            self.backlog.extend(files.filter(|path| {
                path.extension().is_some_and(|extension| extension == "md")
                    && self
                        .documents
                        .entries
                        .get(path)
                        .is_none_or(|entry| entry.readers.is_empty())
            }));
        }
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Takes up some of the files that a scan has found. A few at a time keeps the editor's requests quick.
    pub fn read_backlog(&mut self, count: usize) {
        for path in self
            .backlog
            .drain(..count.min(self.backlog.len()))
            .collect::<Vec<_>>()
        {
            let new = self.next_key;
            self.guard_document(&path, |engine| engine.recognise(&path));
            (new..self.next_key).for_each(|key| self.file_away(key));
        }
    }

    /// Most runs of a workspace have ended long ago. Their state is kept, and their text is not.
    fn file_away(&mut self, key: RunKey) {
        self.to_evaluate.remove(&key);
        self.evaluate(key);
        let has_ended = |run: &&super::Run| run.view.finished && run.view.diagnostics.is_empty();
        for path in self
            .runs
            .get(&key)
            .filter(has_ended)
            .into_iter()
            .flat_map(|run| &run.reads)
        {
            self.documents
                .entries
                .get_mut(path)
                .into_iter()
                .for_each(super::document_cache::Entry::sleep);
        }
    }

    /// The run of that name, read afresh.
    pub fn find(&mut self, root: &Path, name: &str) -> Option<RunKey> {
        let known = |engine: &Self| engine.roots.get(root)?.runs.get(name).copied();
        if known(self).is_none() && !name.contains(['/', '\\']) {
            self.folders().for_each(|(_, folder)| {
                self.recognise(&root.join(folder).join(format!("{name}.md")))
            });
        }
        if known(self).is_none() {
            self.scan(root);
            self.read_backlog(usize::MAX);
        }
        let key = known(self)?;
        self.refresh(key);
        self.runs.contains_key(&key).then_some(key)
    }

    /// Reads a run's files from disk again, since the watcher may lag behind.
    pub fn refresh(&mut self, key: RunKey) {
        let Some(run) = self.runs.get_mut(&key) else {
            return;
        };
        let (root, reads) = (run.scope.root.clone(), run.reads.clone());
        if run.lacks_journal() {
            *run = super::Run::open(&run.name, &run.scope, run.workflow, &self.store);
            run.reads.clone_from(&reads);
            self.queue_patches(key, 0);
            self.to_evaluate.insert(key);
        }
        self.reload_project(&root);
        for path in &reads {
            self.reread(path);
            self.documents.load(path).document.current();
        }
        if self.to_evaluate.remove(&key) {
            self.advance(key);
        }
    }

    /// Makes a run of a file, if it belongs to one.
    pub(super) fn recognise(&mut self, path: &Path) {
        let Some(parent) = path
            .parent()
            .filter(|_| path.extension().is_some_and(|extension| extension == "md"))
        else {
            return;
        };
        for (workflow, folder) in self
            .folders()
            .filter(|(_, folder)| parent.ends_with(folder))
        {
            let Some(root) = parent
                .ancestors()
                .nth(Path::new(folder).components().count())
            else {
                continue;
            };
            let file = format!(
                "{folder}/{}",
                path.file_name().unwrap_or_default().to_string_lossy()
            );
            if self.readers(path).any(|(_, run)| run.owns(path)) || path.is_symlink() {
                return;
            }
            // A run that was started here is known whatever has become of its title.
            let started_here = || {
                let name = path.file_stem()?.to_str()?;
                self.store
                    .run(root, name)
                    .origin()
                    .is_some_and(|origin| origin == path)
                    .then(|| name.to_owned())
            };
            let doc = self.documents.load(path).document.current();
            match doc.and_then(|doc| (workflow.recognise)(&file, doc.text()).or_else(started_here))
            {
                Some(name) => {
                    let key = self.open_run(root, &name, workflow);
                    self.to_evaluate.insert(key);
                }
                None => self.documents.release(path),
            }
        }
    }

    pub(super) fn reread(&mut self, path: &Path) {
        let Some(entry) = self.documents.entries.get_mut(path) else {
            return;
        };
        if entry.refresh(path) || entry.unwritable.is_some() {
            self.outputs.extend(
                entry
                    .document
                    .is_open()
                    .then(|| Output::Reread(path.to_owned())),
            );
            self.touch(path);
        }
    }

    /// Something has happened to a path. What happened is found out by looking.
    pub fn look_again(&mut self, path: &Path) {
        self.reread(path);
        self.recognise(path);
        if ["socratic.toml", "AGENTS.md", "CLAUDE.md", ".git"]
            .iter()
            .any(|name| path.ends_with(name))
        {
            path.parent()
                .into_iter()
                .for_each(|root| self.reload_project(root));
        }
        let on_the_way = |(_, folder): (_, &'static str)| {
            Path::new(folder)
                .ancestors()
                .find(|part| !part.as_os_str().is_empty() && path.ends_with(part))
        };
        if let Some(part) = self.folders().find_map(on_the_way) {
            let inside: Vec<PathBuf> = self
                .documents
                .entries
                .keys()
                .filter(|known| known.starts_with(path))
                .cloned()
                .collect();
            inside.iter().for_each(|known| self.reread(known));
            path.ancestors()
                .nth(part.components().count())
                .into_iter()
                .for_each(|root| self.scan(root));
        }
    }

    /// Reads all of a root's documents again.
    pub fn look_over(&mut self, root: &Path) {
        let known: Vec<PathBuf> = self
            .documents
            .entries
            .keys()
            .filter(|path| path.starts_with(root))
            .cloned()
            .collect();
        known.iter().for_each(|path| self.reread(path));
        self.reload_project(root);
        self.scan(root);
    }

    /// After the watcher has lost events.
    pub fn look_everywhere(&mut self) {
        self.roots
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .for_each(|root| self.look_over(root));
    }
}
