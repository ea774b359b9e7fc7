//! Publishes diagnostics, also for files that are not open, and knows which to clear.

use super::client::Client;
use super::protocol;
use crate::engine::document::BufferState;
use crate::engine::{Engine, RunKey};
use crate::text;
use crate::view::{DiagnosticCode, Severity};
use lsp_types::{
    Diagnostic as LspDiagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString,
    Position, PublishDiagnosticsParams, Range,
};
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Published {
    by_file: HashMap<PathBuf, Vec<LspDiagnostic>>,
    by_run: HashMap<RunKey, BTreeSet<PathBuf>>,
    /// Files that the client has just opened or changed. It is waiting to hear of them, news or not.
    pub due: BTreeSet<PathBuf>,
}

fn diagnostic(
    code: DiagnosticCode,
    severity: Severity,
    range: Range,
    message: &str,
) -> LspDiagnostic {
    let severity = match severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Information => DiagnosticSeverity::INFORMATION,
    };
    let (code, source) = (
        Some(NumberOrString::String(code.name().to_owned())),
        Some("socratic".to_owned()),
    );
    LspDiagnostic {
        range,
        severity: Some(severity),
        code,
        source,
        message: text::visible(message).into_owned(),
        ..LspDiagnostic::default()
    }
}

impl Client {
    fn diagnostics(&self, engine: &Engine, path: &Path) -> Vec<LspDiagnostic> {
        let behind = match self.buffer_state(engine, path) {
            BufferState::Current => None,
            BufferState::ChangedOnDisk => Some(
                "This file has changed on disk. Reload it: no decision is offered on old text."
                    .to_owned(),
            ),
            BufferState::ChangedElsewhere if engine.readers(path).next().is_none() => None,
            BufferState::ChangedElsewhere => {
                let difference = engine
                    .document(path)
                    .and_then(|document| document.dispute())
                    .unwrap_or_default();
                Some(format!(
                    "Another editor has newer, unsaved text for this file. Save it there, and reload it here.\n{}",
                    text::clip(&difference, 1500)
                ))
            }
        };
        if let Some(message) = behind {
            return vec![diagnostic(
                DiagnosticCode::Stale,
                Severity::Warning,
                Range::new(Position::new(0, 0), Position::new(0, 1)),
                message.trim_end(),
            )];
        }
        let Some(doc) = engine.doc(path) else {
            return Vec::new();
        };
        let mut diagnostics = Vec::new();
        for (_, run) in engine
            .readers(path)
            .filter(|(_, run)| self.looks_at(&run.scope.root))
        {
            let Some(file) = run.name_of(path) else {
                continue;
            };
            for item in run
                .view
                .diagnostics
                .iter()
                .filter(|item| item.place.file == file)
            {
                let message = if item.code == DiagnosticCode::Drift {
                    "The changed file"
                } else {
                    "The entry"
                };
                let related = item.entry.as_ref().map(|entry| {
                    vec![DiagnosticRelatedInformation {
                        location: self.location(engine, run, entry),
                        message: message.to_owned(),
                    }]
                });
                diagnostics.push(LspDiagnostic {
                    related_information: related,
                    ..diagnostic(
                        item.code,
                        item.severity,
                        self.range(&doc, &item.place.span),
                        &item.message,
                    )
                });
            }
        }
        diagnostics
    }

    pub(super) fn publish(
        &mut self,
        engine: &Engine,
        runs: &BTreeSet<RunKey>,
        mut files: BTreeSet<PathBuf>,
    ) {
        if self.options.command_line {
            return;
        }
        for key in runs {
            files.extend(self.published.by_run.remove(key).into_iter().flatten());
            if let Some(run) = engine
                .run(*key)
                .filter(|run| self.looks_at(&run.scope.root))
            {
                let named: BTreeSet<&String> = run
                    .view
                    .diagnostics
                    .iter()
                    .map(|item| &item.place.file)
                    .chain(&run.view.files)
                    .collect();
                let paths: BTreeSet<PathBuf> =
                    named.into_iter().map(|file| run.path(file)).collect();
                files.extend(paths.iter().cloned());
                self.published.by_run.insert(*key, paths);
            }
        }
        let due = std::mem::take(&mut self.published.due);
        for path in due.iter().chain(files.difference(&due)) {
            let diagnostics = self.diagnostics(engine, path);
            let awaited = due.contains(path) && engine.readers(path).next().is_some();
            if !awaited
                && self
                    .published
                    .by_file
                    .get(path)
                    .map_or(diagnostics.is_empty(), |published| {
                        *published == diagnostics
                    })
            {
                continue;
            }
            let version = engine
                .document(path)
                .and_then(|document| document.buffer(self.id))
                .map(|buffer| buffer.version);
            let params = PublishDiagnosticsParams {
                uri: self.uri(path),
                diagnostics,
                version,
            };
            self.notify("textDocument/publishDiagnostics", &params);
            if params.diagnostics.is_empty() {
                self.published.by_file.remove(path)
            } else {
                self.published
                    .by_file
                    .insert(path.clone(), params.diagnostics)
            };
        }
        let outdated: Vec<_> = files
            .union(&due)
            .filter(|path| self.buffer_state(engine, path) == BufferState::ChangedOnDisk)
            .map(|path| self.uri(path))
            .collect();
        if self.options.rich && !outdated.is_empty() {
            self.notify(protocol::FILES_CHANGED, json!({"uris": outdated}));
        }
    }
}
