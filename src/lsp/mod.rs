//! The language server: one loop that serves every editor and the command line from one engine.

mod actions;
pub mod changes;
mod client;
mod commands;
mod diagnostics;
mod dispatch;
mod navigation;
mod progress;
pub mod protocol;
mod runs;
mod starters;
mod verdicts;
mod watcher;

pub use runs::describe_diagnostics;

use crate::engine::{self, ClientId, Engine, Output, RunKey, StepEvent};
use crate::flow::Workflow;
use crate::store::Store;
use client::Client;
use crossbeam_channel::{Receiver, Sender};
use lsp_server::Message;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// An editor's save is several events, between which the file is empty or missing.
const DISK_SETTLES: Duration = Duration::from_millis(4);
/// How many found files are read between two looks at the queue.
const BACKLOG_BATCH: usize = 4;
/// How long cancelled steps get to end before a daemon that was told to stop exits.
const STOP_GRACE: Duration = Duration::from_secs(5);

enum Event {
    Connected(ClientId, Sender<Message>),
    Message(ClientId, Message),
    Disconnected(ClientId),
    Step(StepEvent),
    /// With no paths, the watcher has lost events.
    Disk(Vec<PathBuf>),
    Surveyed(engine::discover::Survey),
    Compared(RunKey, engine::Compared),
}

/// Lets clients in, from any thread.
#[derive(Clone)]
pub struct Acceptor {
    events: Sender<Event>,
    count: Arc<AtomicU64>,
}

/// One client's way to the server. Dropping it disconnects the client.
pub struct Inlet {
    events: Sender<Event>,
    id: ClientId,
}

impl Acceptor {
    pub fn connect(&self) -> (Inlet, Receiver<Message>) {
        let (id, (outbox, messages)) = (
            self.count.fetch_add(1, Ordering::Relaxed),
            crossbeam_channel::unbounded(),
        );
        let _ = self.events.send(Event::Connected(id, outbox));
        (
            Inlet {
                events: self.events.clone(),
                id,
            },
            messages,
        )
    }
}

impl Inlet {
    pub fn send(&self, message: Message) {
        let _ = self.events.send(Event::Message(self.id, message));
    }
}

impl Drop for Inlet {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Disconnected(self.id));
    }
}

struct Server {
    engine: Engine,
    clients: BTreeMap<ClientId, Client>,
    events: Sender<Event>,
    watcher: watcher::Watcher,
    comparisons: verdicts::Comparisons,
    /// Paths that the watcher has named, and when to look at them.
    unsettled: Option<(Instant, BTreeSet<PathBuf>)>,
    stop_by: Option<Instant>,
    linger: Option<Duration>,
}

/// Returns the door, and the function that serves. That ends when it is told to, or after `linger` with no client and no step.
pub fn server(
    workflows: &'static [&'static Workflow],
    store: Store,
    linger: Option<Duration>,
) -> (Acceptor, impl FnOnce() + Send) {
    let (events, queue) = crossbeam_channel::unbounded();
    let acceptor = Acceptor {
        events: events.clone(),
        count: Arc::default(),
    };
    let serve = move || {
        let reports = events.clone();
        let engine = Engine::new(workflows, store, move |report| {
            drop(reports.send(Event::Step(report)))
        });
        let watcher = watcher::Watcher::start(events.clone());
        let (clients, comparisons) = Default::default();
        Server {
            engine,
            clients,
            events,
            watcher,
            comparisons,
            unsettled: None,
            stop_by: None,
            linger,
        }
        .serve(&queue);
    };
    (acceptor, serve)
}

impl Server {
    fn serve(mut self, queue: &Receiver<Event>) {
        let mut idle_since = None;
        loop {
            let idle = self.clients.is_empty()
                && !self.engine.is_busy()
                && self.engine.next_editor_deadline().is_none();
            idle_since = idle.then(|| idle_since.unwrap_or_else(Instant::now));
            let exit_at = self.stop_by.or(idle_since
                .zip(self.linger)
                .map(|(since, linger)| since + linger));
            let due = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
            if due(exit_at) || (self.stop_by.is_some() && !self.engine.is_busy()) {
                return;
            }
            if due(self.engine.next_editor_deadline()) {
                self.engine.expire_editor_waits();
            } else if let Some((_, paths)) = self.unsettled.take_if(|(at, _)| due(Some(*at))) {
                paths.iter().for_each(|path| self.engine.look_again(path));
            } else {
                let backlog = self.engine.has_backlog().then(Instant::now);
                let deadline = [
                    exit_at,
                    self.engine.next_editor_deadline(),
                    self.unsettled.as_ref().map(|(at, _)| *at),
                    backlog,
                ]
                .into_iter()
                .flatten()
                .min();
                match deadline.map_or_else(
                    || queue.recv().ok(),
                    |deadline| queue.recv_deadline(deadline).ok(),
                ) {
                    Some(event) => self.handle(event),
                    None => self.engine.read_backlog(BACKLOG_BATCH),
                }
            }
            self.pass_on();
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Connected(id, outbox) => drop(self.clients.insert(id, Client::new(id, outbox))),
            Event::Message(id, message) => self.dispatch(id, message),
            Event::Disconnected(id) => self.disconnect(id),
            Event::Step(report) => self.engine.on_step_event(report),
            Event::Disk(paths) if paths.is_empty() => self.engine.look_everywhere(),
            Event::Disk(paths) => self
                .unsettled
                .get_or_insert_with(|| (Instant::now() + DISK_SETTLES, BTreeSet::new()))
                .1
                .extend(paths),
            Event::Compared(key, compared) => self.compared(key, compared),
            Event::Surveyed(survey) => {
                survey.roots.iter().for_each(|root| self.engine.scan(root));
                survey
                    .likely
                    .into_iter()
                    .for_each(|folder| self.watcher.watch(folder));
            }
        }
    }

    fn disconnect(&mut self, id: ClientId) {
        if let Some(client) = self.clients.remove(&id) {
            client
                .open
                .keys()
                .for_each(|path| self.engine.closed(id, path));
        }
        self.pass_on();
        self.release_roots();
    }

    fn release_roots(&mut self) {
        self.engine
            .retain_roots(|root| self.clients.values().any(|client| client.looks_at(root)));
    }

    /// Settles the engine, and tells each client what concerns it.
    fn pass_on(&mut self) {
        let (mut changed, mut files): (BTreeSet<RunKey>, BTreeSet<PathBuf>) = Default::default();
        let mut later = Vec::new();
        for output in self.engine.settle() {
            match output {
                Output::Changed(key) | Output::Removed(key) => drop(changed.insert(key)),
                Output::Reread(path) => drop(files.insert(path)),
                Output::Watch(folder) => self.watcher.watch(folder),
                Output::Edit {
                    client,
                    path,
                    version,
                    before,
                    edits,
                } => self
                    .clients
                    .get_mut(&client)
                    .into_iter()
                    .for_each(|client| client.edit(&path, version, &before, &edits)),
                other => later.push(other),
            }
        }
        self.compare_new_verdicts(&changed);
        for client in self
            .clients
            .values_mut()
            .filter(|client| client.is_initialized())
        {
            client.publish(&self.engine, &changed, files.clone());
            later
                .iter()
                .for_each(|output| client.tell(&self.engine, output));
            client.show_progress(&self.engine, &changed);
            client.pass_on_notices(&self.engine);
        }
    }
}
