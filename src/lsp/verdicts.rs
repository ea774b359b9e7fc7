//! Compares verdicts with the user's files in the background, so that an editor shows when one has
//! gone stale.

use super::{Event, Server};
use crate::engine::{ClientId, Compared, Run, RunKey};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Default)]
pub(super) struct Comparisons {
    /// The runs whose current verdict has been compared at least once.
    started: BTreeSet<RunKey>,
    running: BTreeSet<RunKey>,
    /// The runs in `running` that need another comparison, because a file was saved meanwhile.
    to_repeat: BTreeSet<RunKey>,
}

fn has_verdict(run: &Run) -> bool {
    run.view.basis.is_some()
}

impl Server {
    fn compare_in_background(&mut self, key: RunKey) {
        if self.comparisons.running.contains(&key) {
            self.comparisons.to_repeat.insert(key);
            return;
        }
        let Some(run) = self.engine.run(key) else {
            return;
        };

        // A comparison runs git, so it needs the environment of an editor that trusts the project.
        let mut clients = self.clients.values();
        let editor = clients.find(|it| !it.options.command_line && it.looks_at(&run.scope.root));
        let Some(editor) = editor.filter(|editor| !editor.options.display_only) else {
            return;
        };
        let Some(compare) = self.engine.comparison(key, &editor.requester.env) else {
            return;
        };

        self.comparisons.started.insert(key);
        self.comparisons.running.insert(key);
        let events = self.events.clone();
        std::thread::spawn(move || {
            let _ = events.send(Event::Compared(key, compare()));
        });
    }

    pub(super) fn on_compared(&mut self, key: RunKey, compared: Compared) {
        self.engine.note_comparison(compared);
        self.comparisons.running.remove(&key);
        if self.comparisons.to_repeat.remove(&key) {
            self.compare_in_background(key);
        }
    }

    pub(super) fn compare_new_verdicts(&mut self, changed: &BTreeSet<RunKey>) {
        for &key in changed {
            if !self.engine.run(key).is_some_and(has_verdict) {
                self.comparisons.started.remove(&key);
            } else if !self.comparisons.started.contains(&key) {
                self.compare_in_background(key);
            }
        }
    }

    pub(super) fn compare_after_save(&mut self, saved: &Path) {
        let affected: Vec<RunKey> = self
            .engine
            .runs()
            .filter(|(_, run)| has_verdict(run) && saved.starts_with(&run.scope.top))
            .map(|(key, _)| key)
            .collect();
        for key in affected {
            self.compare_in_background(key);
        }
    }

    /// Brings the verdict of the named run, or else of every run, up to date before a client
    /// reads it. An editor's list of all runs does not wait for that.
    pub(super) fn compare_before_reading(&mut self, id: ClientId, name: Option<&str>) {
        let client = &self.clients[&id];
        let is_editors_list = name.is_none() && !client.options.command_line;
        if client.options.display_only || is_editors_list {
            return;
        }

        let wanted: Vec<RunKey> = client
            .visible_runs(&self.engine)
            .filter(|(_, run)| has_verdict(run) && name.is_none_or(|name| name == run.name))
            .map(|(key, _)| key)
            .collect();
        for key in wanted {
            self.engine.compare_now(key, &client.requester.env);
        }
        self.update_clients();
    }
}
