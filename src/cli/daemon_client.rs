//! The command line's LSP session with the daemon.

use super::terminal;
use crate::config::Folders;
use crate::daemon::connect::{Connection, Half, connect};
use crate::engine::discover;
use crate::lsp::protocol::{self, Action, Done, News, Options, RunInfo, RunsQuery};
use crate::store::Scope;
use crate::text;
use crate::view::{ActionKind, DiagnosticCode};
use anyhow::{Context, Result, anyhow, bail};
use crossbeam_channel::{Receiver, Sender};
use lsp_server::{Message, Notification, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io::{BufWriter, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

const GONE: &str = "The daemon has stopped. Nothing that was finished is lost: `socratic resume` goes on from there.";

/// Where Ctrl-C goes while a run is being followed.
static INTERRUPTS: Mutex<Option<Sender<()>>> = Mutex::new(None);

pub struct DaemonClient {
    pub scope: Scope,
    pub folders: Folders,
    writer: BufWriter<Half>,
    messages: Receiver<Message>,
    /// Notifications that came while a reply was awaited.
    news: VecDeque<Notification>,
    requests: i32,
}

impl DaemonClient {
    pub fn open(folders: &Folders, folder: &Path) -> Result<Self> {
        let Connection { mut reader, writer } = connect(folders)?;
        let (sender, messages) = crossbeam_channel::unbounded();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut reader).ok()?)
                .try_for_each(|message| sender.send(message).map_err(drop))
        });
        let mut daemon = Self {
            scope: Scope::around(folder),
            folders: folders.clone(),
            writer,
            messages,
            news: VecDeque::new(),
            requests: 0,
        };
        let options = Options {
            rich: true,
            command_line: true,
            ..Options::default()
        };
        daemon.call::<Value>(
            "initialize",
            json!({"capabilities": {}, "initializationOptions": options}),
        )?;
        Ok(daemon)
    }

    fn call<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T> {
        self.requests += 1;
        Message::from(Request::new(
            self.requests.into(),
            method.to_owned(),
            params,
        ))
        .write(&mut self.writer)
        .ok()
        .context(GONE)?;
        loop {
            match self.messages.recv().ok().context(GONE)? {
                Message::Response(response) => return protocol::result_of(response),
                Message::Notification(notification) => self.news.push_back(notification),
                Message::Request(_) => {}
            }
        }
    }

    pub fn command(&mut self, command: &str, argument: impl Serialize) -> Result<Done> {
        self.call(
            "workspace/executeCommand",
            json!({"command": command, "arguments": [argument]}),
        )
    }

    pub fn act(&mut self, action: &Action) -> Result<Done> {
        let done = self.command(protocol::ACT, action)?;
        done.notice.iter().for_each(|notice| terminal::warn(notice));
        Ok(done)
    }

    fn query(&mut self, roots: Vec<PathBuf>, name: Option<&str>) -> Result<Vec<RunInfo>> {
        let mut listed: Value = self.call(
            protocol::RUNS,
            RunsQuery {
                roots,
                name: name.map(str::to_owned),
            },
        )?;
        Ok(serde_json::from_value(listed["runs"].take())?)
    }

    /// This folder's root, and those below it in a monorepo.
    fn roots(&self) -> Vec<PathBuf> {
        let below = self
            .scope
            .is_repository()
            .then(|| discover::survey(&self.scope.root).roots);
        below
            .into_iter()
            .flatten()
            .filter(|root| *root != self.scope.root)
            .chain([self.scope.root.clone()])
            .collect()
    }

    pub fn runs(&mut self) -> Result<Vec<RunInfo>> {
        self.query(self.roots(), None)
    }

    pub fn run(&mut self, name: &str) -> Result<RunInfo> {
        let mut found = self.query(vec![self.scope.root.clone()], Some(name))?;
        if found.is_empty() {
            found = self.query(self.roots(), Some(name))?;
        }
        if found.len() > 1 {
            bail!(
                "`{name}` is a run in each of {}. Change to the folder that you mean.",
                found
                    .iter()
                    .map(|run| self.scope.relative(&run.root))
                    .collect::<Vec<_>>()
                    .join(", ")
            );
        }
        found.pop().map_or_else(|| Err(self.unknown(name)), Ok)
    }

    fn unknown(&mut self, name: &str) -> anyhow::Error {
        let runs = self.runs().unwrap_or_default();
        match text::nearest(name, runs.iter().map(|run| run.name.as_str())) {
            Some(nearest) => {
                anyhow!(
                    "There is no run named `{name}`. Did you mean `{nearest}`? `socratic status` lists them."
                )
            }
            None => anyhow!(
                "There is no run named `{name}`, nor any other in {}. `socratic start` begins one.",
                self.scope.root.display()
            ),
        }
    }

    /// Waits until the run needs the user or ends. Each of its activities goes to `hear`. Ctrl-C cancels its steps if `cancels`.
    pub fn watch(
        &mut self,
        root: &Path,
        name: &str,
        cancels: bool,
        mut show: impl FnMut(&RunInfo),
        mut hear: impl FnMut(&str, News),
    ) -> Result<RunInfo> {
        let (sender, interrupts) = crossbeam_channel::unbounded();
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTS
                .lock()
                .ok()
                .and_then(|mut taker| taker.take()?.send(()).ok())
                .is_none()
            {
                let _ = console::Term::stderr().show_cursor();
                std::process::exit(130);
            }
        });
        let set_taker =
            |taker: Option<Sender<()>>| INTERRUPTS.lock().map(|mut slot| *slot = taker).ok();
        set_taker(cancels.then(|| sender.clone()));
        let mut changed = true;
        loop {
            let run = if std::mem::take(&mut changed) {
                Some(
                    self.query(vec![root.to_owned()], Some(name))?
                        .pop()
                        .context("The run's files are gone.")?,
                )
            } else {
                None
            };
            for notification in std::mem::take(&mut self.news) {
                changed |= notification.method == protocol::RUNS_CHANGED;
                let news = serde_json::from_value::<News>(notification.params)
                    .ok()
                    .filter(|news| news.run == name && news.root == root);
                news.into_iter()
                    .for_each(|news| hear(&notification.method, news));
            }
            match run {
                Some(run) if !run.running => {
                    set_taker(None);
                    return Ok(run);
                }
                Some(run) => show(&run),
                None => {}
            }
            if !changed {
                crossbeam_channel::select! {
                    recv(self.messages) -> message => if let Message::Notification(notification) = message.ok().context(GONE)? { self.news.push_back(notification) },
                    recv(interrupts) -> _ => {
                        let cancel = self.query(vec![root.to_owned()], Some(name))?.pop().and_then(|run| run.actions(ActionKind::Cancel).find(|action| action.subject.is_empty()).cloned());
                        let _ = cancel.map(|cancel| self.act(&cancel));
                    }
                }
            }
        }
    }

    /// Shows progress on standard error until the run needs the user or ends.
    pub fn follow(&mut self, root: &Path, name: &str) -> Result<RunInfo> {
        let spinner = indicatif::ProgressBar::new_spinner().with_style(
            indicatif::ProgressStyle::with_template("{spinner} {prefix} {wide_msg:.dim}")?,
        );
        let live = std::io::stderr().is_terminal();
        if live {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        let mut last = String::new();
        let show = |run: &RunInfo| {
            let doing = run
                .pending
                .iter()
                .find(|item| item.code == DiagnosticCode::Running)
                .map(|item| text::visible(&item.message).into_owned())
                .unwrap_or_default();
            if std::mem::replace(&mut last, doing.clone()) != doing && !doing.is_empty() {
                spinner.set_message("");
                if live {
                    spinner.set_prefix(doing.replace("; ", "\n  "))
                } else {
                    terminal::warn(&doing)
                }
            }
        };
        let hear = |method: &str, news: News| match method {
            protocol::NOTICE => spinner.suspend(|| terminal::warn(&news.text)),
            _ => spinner.set_message(news.text.lines().next().unwrap_or("").to_owned()),
        };
        let run = self.watch(root, name, true, show, hear);
        spinner.finish_and_clear();
        run
    }
}
