//! Has verdicts compared with the user's files in the background, so that an editor shows when one has gone stale.

use super::{Event, Server};
use crate::engine::{ClientId, Compared, Run, RunKey};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Default)]
pub struct Comparisons {
    /// The runs whose verdict has had its first look.
    known: BTreeSet<RunKey>,
    /// Those that are being compared, and whether a file was saved meanwhile.
    under_way: BTreeMap<RunKey, bool>,
}

impl Server {
    fn compare_later(&mut self, key: RunKey) {
        if let Some(is_outdated) = self.comparisons.under_way.get_mut(&key) {
            *is_outdated = true;
            return;
        }
        let Some(run) = self.engine.run(key) else {
            return;
        };
        let editor = self
            .clients
            .values()
            .find(|it| !it.options.command_line && it.looks_at(&run.scope.root));
        let trusted = editor.filter(|editor| !editor.options.display_only);
        let Some(compare) =
            trusted.and_then(|editor| self.engine.comparison(key, &editor.requester.env))
        else {
            return;
        };

        self.comparisons.known.insert(key);
        self.comparisons.under_way.insert(key, false);
        let events = self.events.clone();
        std::thread::spawn(move || drop(events.send(Event::Compared(key, compare()))));
    }

    pub(super) fn compared(&mut self, key: RunKey, compared: Compared) {
        self.engine.note_comparison(compared);
        if self.comparisons.under_way.remove(&key) == Some(true) {
            self.compare_later(key);
        }
    }

    pub(super) fn compare_new_verdicts(&mut self, changed: &BTreeSet<RunKey>) {
        for key in changed {
            if self
                .engine
                .run(*key)
                .is_none_or(|run| run.view.basis.is_none())
            {
                self.comparisons.known.remove(key);
            } else if !self.comparisons.known.contains(key) {
                self.compare_later(*key);
            }
        }
    }

    /// Brings verdicts up to date before a client reads them. An editor's list of all runs does not wait for that.
    pub(super) fn compare_for(
        &mut self,
        id: ClientId,
        is_wanted: impl Fn(&Run) -> bool,
        is_one: bool,
    ) {
        let client = &self.clients[&id];
        if client.options.display_only || !(is_one || client.options.command_line) {
            return;
        }
        let is_due = |run: &Run| {
            run.view.basis.is_some() && is_wanted(run) && client.looks_at(&run.scope.root)
        };
        let due: Vec<RunKey> = self
            .engine
            .runs()
            .filter(|(_, run)| is_due(run))
            .map(|(key, _)| key)
            .collect();

        due.into_iter()
            .for_each(|key| self.engine.compare_now(key, &client.requester.env));
        self.pass_on();
    }

    /// The user has saved a file.
    pub(super) fn compare_around(&mut self, path: &Path) {
        let near = self
            .engine
            .runs()
            .filter(|(_, run)| run.view.basis.is_some() && path.starts_with(&run.scope.top));
        near.map(|(key, _)| key)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|key| self.compare_later(key));
    }
}
