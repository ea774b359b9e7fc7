//! A running step's link to the engine.

use crate::config::Caller;
use crate::flow::{Grant, Stop, Usage};
use crate::git::changes::ChangeLog;
use crate::sandbox::Profile;
use crate::store::{RunFolder, Scope, Store};
use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Clone, Default)]
pub struct Cancel(tokio::sync::watch::Sender<bool>);

impl Cancel {
    pub fn set(&self) {
        self.0.send_replace(true);
    }

    pub fn is_set(&self) -> bool {
        *self.0.borrow()
    }

    pub fn check(&self) -> Result<(), Stop> {
        if self.is_set() { Err(Stop::Held("It was cancelled.".to_owned())) } else { Ok(()) }
    }

    pub async fn wait(&self) {
        let _ = self.0.subscribe().wait_for(|set| *set).await;
    }
}

/// What the user is doing in their editors.
#[derive(Default)]
pub struct Editors {
    pub unsaved: Vec<PathBuf>,
    pub saved: Vec<(PathBuf, Instant)>,
}

impl Editors {
    pub fn saved_since(&self, path: &std::path::Path, moment: Instant) -> bool {
        self.saved.iter().any(|(saved, at)| saved == path && *at >= moment)
    }
}

pub enum Event {
    Activity(String),
    Spent(Usage),
    /// A fact to add below a path. The step waits until it is journalled.
    Observed {
        path: String,
        value: Value,
        done: Sender<Result<(), String>>,
    },
    /// The step has changed these files.
    Touched(Vec<PathBuf>),
    Editors(Sender<Editors>),
    Finished(Result<Value, Stop>),
}

pub struct Job {
    pub path: String,
    pub digest: String,
    pub caller: Arc<Caller>,
    /// Where the step works: the user's work tree, which is `home`, or the worktree `site`.
    pub scope: Scope,
    pub home: Scope,
    pub site: Option<String>,
    pub observed: Mutex<Vec<crate::flow::Probed>>,
    pub store: Store,
    pub folder: RunFolder,
    pub cancel: Cancel,
    /// The step's messages, which grow while it runs.
    pub messages: Arc<Mutex<Vec<(String, String)>>>,
    /// The tokens that the whole run has used, and may use.
    pub spent: Arc<AtomicU64>,
    pub budget: u64,
    pub report: Box<dyn Fn(Event) + Send + Sync>,
}

impl Job {
    pub fn say(&self, activity: impl AsRef<str>) {
        (self.report)(Event::Activity(self.caller.redact(activity.as_ref())));
    }

    pub fn messages(&self) -> Vec<(String, String)> {
        self.messages.lock().map(|messages| messages.clone()).unwrap_or_default()
    }

    pub fn spend(&self, usage: Usage) {
        self.spent.fetch_add(usage.tokens(), Ordering::Relaxed);
        (self.report)(Event::Spent(usage));
    }

    pub fn check_budget(&self) -> Result<(), Stop> {
        let spent = self.spent.load(Ordering::Relaxed);
        if spent >= self.budget {
            Err(Stop::Budget { spent, allowance: self.caller.settings.limits.run_tokens })
        } else {
            Ok(())
        }
    }

    fn ask<T>(&self, event: impl FnOnce(Sender<T>) -> Event) -> Result<T> {
        let (reply, answer) = crossbeam_channel::bounded(1);
        (self.report)(event(reply));
        answer.recv().ok().context("The daemon is stopping")
    }

    pub fn editors(&self) -> Result<Editors> {
        self.ask(Event::Editors)
    }

    pub fn observe(&self, path: &str, value: Value) -> Result<()> {
        self.ask(|done| Event::Observed { path: path.to_owned(), value, done })?.map_err(anyhow::Error::msg)
    }

    /// Holds the step rather than touch a file that has unsaved changes in an editor.
    pub fn spare_unsaved(&self, touches: impl Fn(&PathBuf) -> bool) -> Result<(), Stop> {
        let unsaved: Vec<String> =
            self.editors()?.unsaved.iter().filter(|path| touches(path)).map(|path| self.scope.relative(path)).collect();
        if unsaved.is_empty() {
            return Ok(());
        }
        Err(Stop::Held(format!(
            "It would change {}, which has unsaved changes in an editor. Save or revert that, then resume.",
            unsaved.join(", ")
        )))
    }

    /// Where this work tree's snapshots are kept.
    pub fn scratch(&self) -> PathBuf {
        self.site.as_ref().map_or_else(|| self.store.scratch(&self.scope.top), |site| self.folder.site(site))
    }

    /// The sandbox profile of a command with these grants, which leaves files with unsaved changes alone.
    pub fn profile(&self, grants: &[Grant]) -> Result<Profile> {
        let mut profile = Profile::for_commands(&self.caller, &self.scope, &self.home, &self.store, grants);
        self.editors()?.unsaved.iter().for_each(|path| profile.protect(&self.scope, path));
        Ok(profile)
    }

    /// What the project's code has put out, fit for a model or a document.
    pub fn without_secrets(&self, output: &str) -> Result<String> {
        let secrets = self.scope.secret_values()?;
        Ok(secrets.iter().fold(self.caller.redact(output), |output, value| output.replace(value, "[secret]")))
    }

    /// The run's record of changes, with a command that died with the daemon accounted for.
    pub fn changes(&self) -> Result<ChangeLog<'_>> {
        let folder = self.site.as_ref().map_or(self.folder.changes(), |site| self.folder.site(site).join("changes"));
        let mut changes = ChangeLog::open(&self.caller.env, &self.scope, folder, &self.scratch())?;
        changes.recover()?;
        Ok(changes)
    }
}
