//! Watches single folders, on a thread of its own. An event only means "look again".

use super::Event;
use crossbeam_channel::Sender;
use notify::event::ModifyKind;
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub struct Watcher {
    wanted: Sender<PathBuf>,
    watched: Arc<Mutex<HashSet<PathBuf>>>,
}

impl Watcher {
    pub fn start(events: Sender<Event>) -> Self {
        let (wanted, folders) = crossbeam_channel::unbounded::<PathBuf>();
        let watched: Arc<Mutex<HashSet<PathBuf>>> = Arc::default();
        let (known, live, changes) = (Arc::clone(&watched), Arc::clone(&watched), events.clone());
        let on_step_event = move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            // A folder that is removed or renamed takes its watch with it.
            if let (
                EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)),
                Ok(mut watched),
            ) = (event.kind, live.lock())
            {
                for gone in event
                    .paths
                    .iter()
                    .filter(|path| watched.contains(*path))
                    .collect::<Vec<_>>()
                {
                    watched.retain(|folder| !folder.starts_with(gone));
                }
            }
            let _ = changes.send(Event::Disk(if event.need_rescan() {
                Vec::new()
            } else {
                event.paths
            }));
        };
        std::thread::spawn(move || {
            let Ok(mut watcher) = RecommendedWatcher::new(
                on_step_event,
                notify::Config::default().with_event_kinds(EventKindMask::CORE),
            )
            .inspect_err(|error| tracing::warn!("cannot watch files: {error}")) else {
                return;
            };
            for folder in folders {
                if !known
                    .lock()
                    .is_ok_and(|mut watched| watched.insert(folder.clone()))
                {
                    continue;
                }
                match watcher.watch(&folder, RecursiveMode::NonRecursive) {
                    // Whatever happened before the watch began would be missed.
                    Ok(()) => {
                        drop(
                            events.send(Event::Disk(vec![if folder.join(".socratic").is_dir() {
                                folder.join(".socratic")
                            } else {
                                folder
                            }])),
                        )
                    }
                    Err(_) => drop(known.lock().map(|mut watched| watched.remove(&folder))),
                }
            }
        });
        Self { wanted, watched }
    }

    pub fn watch(&self, folder: PathBuf) {
        if !self
            .watched
            .lock()
            .is_ok_and(|watched| watched.contains(&folder))
        {
            let _ = self.wanted.send(folder);
        }
    }
}
