//! One run: its journal, its last evaluation, and the steps that are under way.

use super::document_cache::{self, DocumentCache, Locations, RunFiles};
use crate::config::Caller;
use crate::flow::{self, Journal, Need, Project, Record, RunState, Snapshot, Usage, Workflow};
use crate::job::Cancel;
use crate::store::{Records, RunFolder, Scope, Store};
use crate::text;
use crate::view::{Diagnostic, DiagnosticCode, Place, View};
use anyhow::Result;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

/// The user's leave for a run's needs to start. It exists in memory only.
pub struct Armed {
    /// Or why the caller's settings cannot be used.
    pub caller: Result<Arc<Caller>, String>,
    /// What has been started since, so that a result that changes nothing cannot be bought again and again.
    pub started: BTreeSet<(String, String)>,
    /// The run has reached a question or a gate, which only another decision may pass.
    pub gated: bool,
}

pub struct Running {
    pub need: Need,
    pub cancel: Cancel,
    pub messages: Arc<Mutex<Vec<(String, String)>>>,
}

pub struct Run {
    pub name: String,
    pub scope: Scope,
    pub workflow: &'static Workflow,
    pub folder: RunFolder,
    pub view: View,
    pub(super) journal: Journal,
    /// Or why the journal cannot be read.
    records: Result<Records<Record>, String>,
    /// Records that count already, and could not be written. No later one may overtake them.
    unwritten: Vec<Record>,
    pub(super) needs: Vec<Need>,
    pub(super) armed: Option<Armed>,
    pub(super) running: BTreeMap<String, Running>,
    pub(super) spent: Arc<AtomicU64>,
    pub(super) locations: Locations,
    pub(super) reads: BTreeSet<PathBuf>,
    /// A change of status that follows is the run's own doing.
    pub(super) just_committed: bool,
    pub(super) compared: Option<super::Compared>,
}

impl Run {
    pub(super) fn open(
        name: &str,
        scope: &Scope,
        workflow: &'static Workflow,
        store: &Store,
    ) -> Self {
        let folder = store.run(&scope.root, name);
        let mut journal = Journal::default();
        let records = Records::open(folder.journal())
            .map_err(|error| format!("{error:#}"))
            .map(|(records, read)| {
                read.into_iter().for_each(|record| journal.apply(record));
                records
            });
        let spent = Arc::new(AtomicU64::new(journal.spent().tokens()));
        let (view, needs, running, locations, reads) = Default::default();
        Self {
            name: name.to_owned(),
            scope: scope.clone(),
            workflow,
            folder,
            view,
            journal,
            records,
            unwritten: Vec::new(),
            needs,
            armed: None,
            running,
            spent,
            locations,
            reads,
            just_committed: false,
            compared: None,
        }
    }

    pub(super) fn lacks_journal(&self) -> bool {
        self.records.is_err()
    }

    /// Steps are running, or about to.
    pub fn is_busy(&self) -> bool {
        self.armed.is_some() || !self.running.is_empty()
    }

    pub fn spent(&self) -> Usage {
        self.journal.spent()
    }

    pub fn committed(&self) -> Option<[String; 2]> {
        serde_json::from_value(self.journal.facts.get(Journal::COMMITTED)?.value.clone()).ok()
    }

    pub fn usage_by_step(&self) -> &BTreeMap<String, Usage> {
        &self.journal.usage
    }

    /// Where a file that the view names really is.
    pub fn path(&self, file: &str) -> PathBuf {
        self.locations
            .get(file)
            .cloned()
            .flatten()
            .unwrap_or_else(|| self.scope.root.join(file))
    }

    /// Whether a file that the view names is the one at `path`.
    pub fn is_at(&self, file: &str, path: &Path) -> bool {
        self.locations
            .get(file)
            .is_some_and(|located| located.as_deref() == Some(path))
    }

    /// How the view names the file at `path`.
    pub fn name_of(&self, path: &Path) -> Option<&str> {
        self.locations
            .iter()
            .find(|(_, located)| located.as_deref() == Some(path))
            .map(|(file, _)| file.as_str())
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.view.files.iter().any(|file| self.is_at(file, path))
    }

    pub(super) fn locate(&mut self, file: &str) -> Option<PathBuf> {
        document_cache::locate(&mut self.locations, &self.scope, &self.folder, file)
    }

    /// Writes a record to the journal, and only then lets it count.
    pub(super) fn record(&mut self, record: Record) -> Result<()> {
        let records = self
            .records
            .as_mut()
            .map_err(|fault| anyhow::anyhow!("{fault}"))?;
        while let Some(earlier) = self.unwritten.first() {
            records.append_unsynced(earlier)?;
            self.unwritten.remove(0);
        }
        if matches!(record, Record::Transaction(_) | Record::Stopped { .. }) {
            records.append(&record)?
        } else {
            records.append_unsynced(&record)?
        }
        self.journal.apply(record);
        Ok(())
    }

    /// For what must show even if the journal cannot be written.
    pub(super) fn note(&mut self, record: Record) {
        if let Err(error) = self.record(record.clone()) {
            tracing::warn!("{error:#}");
            self.unwritten.push(record.clone());
            self.journal.apply(record);
        }
    }

    pub(super) fn log(&self, step: &str, words: &str) {
        let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S");
        let step = if step.is_empty() {
            String::new()
        } else {
            format!("[{step}] ")
        };
        self.folder.add_to_log(&format!(
            "{time} {step}{}\n",
            text::visible(words.trim_end()).replace('\n', "\n    ")
        ));
    }

    pub(super) fn view_of_own_fault(&self) -> View {
        let files: Vec<String> = self
            .reads
            .iter()
            .filter_map(|path| self.name_of(path))
            .map(str::to_owned)
            .collect();
        let main = files
            .iter()
            .find(|file| file.ends_with(&format!("/{}.md", self.name)))
            .or(files.first());
        let home = Place::new(main.map_or("", String::as_str), 0..0);
        View {
            diagnostics: vec![Diagnostic::new(
                DiagnosticCode::Failed,
                home.clone(),
                super::OWN_FAULT,
            )],
            files,
            home,
            ..View::default()
        }
    }

    /// Runs the workflow over what is known now. Returns whether any of the run's documents exists.
    pub(super) fn evaluate(&mut self, documents: &mut DocumentCache, project: &Project) -> bool {
        let live = RunState {
            armed: self.armed.is_some(),
            parallel: self
                .armed
                .as_ref()
                .and_then(|armed| Some(armed.caller.as_ref().ok()?.settings.limits.parallel)),
            running: self
                .running
                .iter()
                .map(|(path, step)| (path.clone(), step.need.label.clone()))
                .collect(),
            compared: self
                .compared
                .as_ref()
                .map(|last| (last.basis.clone(), last.changed.clone())),
        };
        let files = RunFiles {
            scope: &self.scope,
            run: &self.folder,
            documents: RefCell::new(documents),
            locations: RefCell::new(&mut self.locations),
            read: RefCell::default(),
        };
        let snapshot = Snapshot {
            name: &self.name,
            files: &files,
            journal: &self.journal,
            project,
            live: &live,
        };
        // No text may take the daemon away from every other run and editor.
        let evaluation = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            flow::evaluate(self.workflow, snapshot)
        }));
        self.reads = files.read.take();
        (self.view, self.needs) = evaluation.map_or_else(
            |_| (self.view_of_own_fault(), Vec::new()),
            |done| (done.view, done.needs),
        );
        let mut exists = false;
        let mut faults: Vec<Diagnostic> = self
            .records
            .as_ref()
            .err()
            .map(|fault| Diagnostic::new(DiagnosticCode::Failed, self.view.home.clone(), fault))
            .into_iter()
            .collect();
        let failed = self
            .reads
            .iter()
            .filter_map(|path| documents.entries.get(path))
            .filter(|entry| entry.has_failed);
        faults.extend(
            failed.flat_map(|entry| &entry.unreadable).map(|fault| {
                Diagnostic::new(DiagnosticCode::Failed, self.view.home.clone(), fault)
            }),
        );
        for file in self.view.files.clone() {
            let Some(entry) = self
                .locate(&file)
                .and_then(|path| documents.entries.get_mut(&path))
            else {
                continue;
            };
            let doc = entry.document.current();
            // A plan that a run only works on does not keep the run alive.
            exists |= doc.is_some()
                && self
                    .workflow
                    .folders
                    .iter()
                    .any(|folder| file.starts_with(folder));
            let first_line = Place::new(
                &file,
                doc.map_or(0..0, |doc| doc.index().span(doc.text(), 0)),
            );
            faults.extend(
                entry
                    .unreadable
                    .iter()
                    .filter(|_| !entry.has_failed)
                    .map(|fault| {
                        Diagnostic::new(DiagnosticCode::Format, first_line.clone(), fault)
                    }),
            );
            let unwritten = |fault: &String| {
                Diagnostic::new(
                    DiagnosticCode::Failed,
                    self.view.home.clone(),
                    format!("{fault}. Nothing is lost: it is written as soon as that is mended."),
                )
            };
            self.view
                .diagnostics
                .extend(entry.unwritable.iter().map(unwritten));
        }
        let mut read = self
            .reads
            .iter()
            .filter_map(|path| documents.entries.get(path));
        if read.any(|entry| entry.document.has_fault()) {
            let home = self.view.home.clone();
            faults.push(Diagnostic::new(
                DiagnosticCode::Failed,
                home,
                super::OWN_FAULT,
            ));
        }
        if !faults.is_empty() {
            (self.view.diagnostics, self.view.offers, self.needs) =
                (faults, Vec::new(), Vec::new());
        }
        exists
    }
}
