//! Watches single folders, on a thread of its own. An event only means "look again".

use super::Event;
use crossbeam_channel::{Receiver, Sender};
use notify::event::ModifyKind;
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The folders that have a watch.
#[derive(Clone, Default)]
struct Watched(Arc<Mutex<HashSet<PathBuf>>>);

impl Watched {
    fn lock(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Watcher {
    requests: Sender<PathBuf>,
    watched: Watched,
}

impl Watcher {
    pub fn start(events: Sender<Event>) -> Self {
        let (requests, folders) = crossbeam_channel::unbounded();
        let watched = Watched::default();

        let shared = watched.clone();
        std::thread::spawn(move || {
            if let Err(error) = watch_folders(folders, &shared, &events) {
                tracing::warn!("cannot watch files: {error}");
            }
        });
        Self { requests, watched }
    }

    pub fn watch(&self, folder: PathBuf) {
        if !self.watched.lock().contains(&folder) {
            let _ = self.requests.send(folder);
        }
    }
}

/// Adds a watch for each folder that is requested, until the server ends.
fn watch_folders(
    folders: Receiver<PathBuf>,
    watched: &Watched,
    events: &Sender<Event>,
) -> notify::Result<()> {
    let handler = {
        let watched = watched.clone();
        let events = events.clone();
        move |change: notify::Result<notify::Event>| {
            if let Ok(change) = change {
                on_change(change, &watched, &events);
            }
        }
    };
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(handler, config)?;

    for folder in folders {
        let is_new = watched.lock().insert(folder.clone());
        if !is_new {
            continue;
        }
        if watcher.watch(&folder, RecursiveMode::NonRecursive).is_err() {
            watched.lock().remove(&folder);
            continue;
        }

        // Whatever happened before the watch began would be missed.
        let documents = folder.join(".socratic");
        let changed = if documents.is_dir() {
            documents
        } else {
            folder
        };
        let _ = events.send(Event::PathsChanged(vec![changed]));
    }
    Ok(())
}

fn on_change(change: notify::Event, watched: &Watched, events: &Sender<Event>) {
    // A folder that is removed or renamed takes its watch with it, and those below it.
    if let EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) = change.kind {
        let mut watched = watched.lock();
        for gone in &change.paths {
            if watched.contains(gone) {
                watched.retain(|folder| !folder.starts_with(gone));
            }
        }
    }

    let event = if change.need_rescan() || change.paths.is_empty() {
        Event::Rescan
    } else {
        Event::PathsChanged(change.paths)
    };
    let _ = events.send(event);
}
