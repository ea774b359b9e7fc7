//! `socratic/runs`: the state of runs, for lists, status bars and the command line.

use super::Server;
use super::actions::{action, menu};
use super::protocol::{DiagnosticInfo, RunInfo, RunsQuery};
use crate::engine::{ClientId, Engine, Run};
use crate::store::canonical;
use crate::text::position::Encoding;
use crate::view::Place;
use std::path::PathBuf;

/// A run's diagnostics, with what it is waiting for first.
pub fn describe_diagnostics(engine: &Engine, run: &Run) -> Vec<DiagnosticInfo> {
    let describe = |item: &crate::view::Diagnostic| {
        let position = engine.doc(&run.path(&item.place.file)).map(|doc| {
            doc.index()
                .position(doc.text(), item.place.span.start, Encoding::Utf32)
        });
        let (line, column) = position.unwrap_or_default();
        DiagnosticInfo {
            code: item.code,
            severity: item.severity,
            message: item.message.clone(),
            file: match item.place.file.starts_with(crate::flow::IN_WORKTREE) {
                true => run.path(&item.place.file).display().to_string(),
                false => item.place.file.clone(),
            },
            line: line + 1,
            column: column + 1,
            number: item.number,
        }
    };
    let mut items: Vec<DiagnosticInfo> = run.view.diagnostics.iter().map(describe).collect();
    items.sort_by_key(|item| {
        (
            !item.code.blocks(),
            item.severity != crate::view::Severity::Error,
        )
    });
    items
}

impl Server {
    pub(super) fn list_runs(&mut self, id: ClientId, query: RunsQuery) -> Vec<RunInfo> {
        let roots: Vec<PathBuf> = query.roots.iter().map(|root| canonical(root)).collect();
        self.clients
            .get_mut(&id)
            .into_iter()
            .for_each(|client| client.roots.extend(roots.iter().cloned()));
        for root in &roots {
            match &query.name {
                Some(name) => drop(self.engine.find(root, name)),
                None => self.engine.look_over(root),
            }
        }
        if query.name.is_none() || roots.is_empty() {
            self.engine.read_backlog(usize::MAX);
        }
        self.pass_on();
        self.compare_for(
            id,
            |run| query.name.as_ref().is_none_or(|name| *name == run.name),
            query.name.is_some(),
        );
        let (client, engine) = (&self.clients[&id], &self.engine);
        let wanted = |run: &&Run| {
            query.name.as_ref().is_none_or(|name| *name == run.name)
                && if roots.is_empty() {
                    client.looks_at(&run.scope.root)
                } else {
                    roots.contains(&run.scope.root)
                }
        };
        let describe =
            |run: &Run| {
                let read = |place: &Place| {
                    engine
                        .doc(&run.path(&place.file))
                        .filter(|_| query.name.is_some())
                        .map(|doc| doc.prose(place.span.clone()))
                };
                let decides = client.may_decide(engine, run);
                let file = run.view.files.first().cloned().unwrap_or_default();
                RunInfo {
                    name: run.name.clone(),
                    workflow: run.workflow.name.to_owned(),
                    status: run.view.status.clone(),
                    running: run.is_busy(),
                    finished: run.view.finished,
                    root: run.scope.root.clone(),
                    uri: client.uri(&run.path(&file)),
                    file,
                    pending: describe_diagnostics(engine, run),
                    committed: run.committed(),
                    usage: run.spent(),
                    steps: run.usage_by_step().clone(),
                    actions: menu(run.view.offers.iter().filter(|_| {
                        decides && (query.name.is_some() || !client.options.command_line)
                    }))
                    .into_iter()
                    .map(|offer| action(run, offer))
                    .collect(),
                    reading: run
                        .view
                        .reading
                        .iter()
                        .filter_map(read)
                        .collect::<Vec<_>>()
                        .join("\n\n"),
                    latest: run.view.latest.as_ref().and_then(read).unwrap_or_default(),
                }
            };
        let mut runs: Vec<RunInfo> = engine
            .runs()
            .map(|(_, run)| run)
            .filter(wanted)
            .map(describe)
            .collect();
        runs.sort_by(|a, b| (a.finished, &a.root, &a.name).cmp(&(b.finished, &b.root, &b.name)));
        runs
    }
}
