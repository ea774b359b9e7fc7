//! `workspace/executeCommand`: starting a run, finding the one that is meant, and taking an offer.

use super::actions::action;
use super::client::Client;
use super::progress::waiting_on;
use super::protocol::{self, Action, Done, RunName, StartParams};
use super::{Server, starters};
use crate::engine::{self, ClientId, Decision, Engine, Run, RunKey, catch_panic};
use crate::store::{Scope, canonical};
use crate::view::{ActionKind, Input, Place};
use crate::workflows;
use anyhow::{Context, Result, bail, ensure};
use ls_types::{ExecuteCommandParams, Location, MessageType, ProgressToken, Uri};
use serde_json::{Value, from_value, to_value};
use std::path::PathBuf;

const RUN_IS_GONE: &str = "That run no longer exists.";
const NONE_IS_WAITING: &str = "No run is waiting for you.";

/// The offer that plain words go to: an answer, else steering, else a request for changes.
fn action_for_words(run: &Run) -> Option<Action> {
    let kinds = [ActionKind::Answer, ActionKind::Say, ActionKind::Revise];
    let offer = kinds
        .into_iter()
        .find_map(|kind| run.view.offers.iter().find(|offer| offer.kind == kind))?;
    Some(action(run, offer))
}

impl Server {
    pub(super) fn execute_command(
        &mut self,
        id: ClientId,
        params: ExecuteCommandParams,
    ) -> Result<Done> {
        tracing::info!(command = params.command, "executing");
        let argument = params.arguments.into_iter().next().unwrap_or_default();
        let result = catch_panic(|| self.execute(id, &params.command, argument))
            .unwrap_or_else(|fault| Err(fault.into()));

        // Plain editors do not show why a command has failed.
        let client = &self.clients[&id];
        if let Err(error) = &result
            && !client.options.rich
        {
            client.show_message(MessageType::ERROR, &format!("{error:#}"));
        }
        result
    }

    fn execute(&mut self, id: ClientId, command: &str, argument: Value) -> Result<Done> {
        if self.clients[&id].options.display_only && command != protocol::NEXT {
            bail!("This workspace is not trusted, so runs are only displayed.");
        }

        match (command, argument) {
            (protocol::ACT, argument) => self.act(id, from_value(argument)?),
            (protocol::START, Value::String(ticket)) => {
                let start = StartParams {
                    ticket,
                    ..StartParams::default()
                };
                self.start(id, start)
            }
            (protocol::START, argument @ Value::Object(_)) => self.start(id, from_value(argument)?),
            (protocol::ANSWER, Value::String(words)) => self.answer(id, words),
            (protocol::NEXT, argument) => self.next(id, from_value(argument).ok()),
            (protocol::START | protocol::ANSWER, _) => {
                bail!("{command} takes its text as one string, in double quotes.")
            }
            _ => bail!("There is no command {command}."),
        }
    }

    fn start(&mut self, id: ClientId, start: StartParams) -> Result<Done> {
        let root = self.clients[&id].root_for_new_run(start.uri.as_ref())?;
        let start = starters::resolve(&self.engine, &root, start)?;
        self.start_in(id, root, start)
    }

    fn start_in(&mut self, id: ClientId, root: PathBuf, start: StartParams) -> Result<Done> {
        let (client, engine) = self.client_and_engine(id);
        client.roots.insert(root.clone());

        let workflow = start.workflow.as_deref().unwrap_or("socratic");
        let key = engine.begin(
            &root,
            workflow,
            start.name.as_deref().filter(|name| !name.is_empty()),
            &workflows::suggest_name(&start.ticket, workflow),
            &to_value(&start)?,
            &client.requester,
        )?;
        engine.scan(&root);

        self.update_clients();
        self.go_to_run(id, key)
    }

    fn go_to_run(&self, id: ClientId, key: RunKey) -> Result<Done> {
        let run = self.engine.run(key).context(RUN_IS_GONE)?;
        self.clients[&id].go_to_run(&self.engine, run);
        Ok(Done {
            run: run.name.clone(),
            root: run.scope.root.clone(),
            ..Done::default()
        })
    }

    /// Goes to the named run, else to that of the current file, else to the newest that waits.
    fn next(&mut self, id: ClientId, name: Option<RunName>) -> Result<Done> {
        if let Some(name) = name {
            let key = self.engine.find(&canonical(&name.root), &name.run);
            return self.go_to_run(id, key.context(RUN_IS_GONE)?);
        }

        self.catch_up();
        let client = &self.clients[&id];
        let runs = client.visible_runs(&self.engine);
        let waiting = runs.filter(|(_, run)| waiting_on(run).is_some());
        let (key, _) = client
            .run_in_focus(&self.engine)
            .or_else(|| waiting.last())
            .context(NONE_IS_WAITING)?;
        self.go_to_run(id, key)
    }

    fn answer(&mut self, id: ClientId, words: String) -> Result<Done> {
        self.catch_up();
        let run = self.clients[&id].run_for_words(&self.engine)?;

        let mut action = action_for_words(run).context("This run is not waiting for words.")?;
        action.text = Some(words);
        self.act(id, action)
    }

    /// Cancels the steps of the run whose progress bar the user has cancelled.
    pub(super) fn cancel_progress(&mut self, id: ClientId, token: &ProgressToken) -> Result<()> {
        let client = &self.clients[&id];
        if client.options.display_only {
            return Ok(());
        }
        let key = client.run_in_progress(token);
        let Some(run) = key.and_then(|key| self.engine.run(key)) else {
            return Ok(());
        };

        let mut offers = run.view.offers.iter();
        let cancel_all = offers.find(|it| it.kind == ActionKind::Cancel && it.subject.is_empty());
        if let Some(offer) = cancel_all {
            self.act(id, action(run, offer))?;
        }
        Ok(())
    }

    fn act(&mut self, id: ClientId, action: Action) -> Result<Done> {
        let mut done = Done {
            run: action.run.clone(),
            root: canonical(&action.root),
            ..Done::default()
        };
        let key = self
            .engine
            .find(&done.root, &done.run)
            .with_context(|| format!("There is no run named `{}` any more.", done.run))?;
        if action.kind == ActionKind::Close {
            self.compare_before_reading(id, Some(&done.run));
        }

        let (client, engine) = self.client_and_engine(id);
        let run = engine.run(key).context(RUN_IS_GONE)?;
        let decision = client.decision(engine, run, action)?;
        let transaction = engine.decide(key, &decision, &client.requester)?;
        if let Some(notice) = &transaction.notice
            && !client.options.rich
        {
            client.show_message(MessageType::INFO, notice);
        }
        self.update_clients();

        if let Some(request) = transaction.spawn {
            return self.start_in(id, done.root, from_value(request)?);
        }
        done.notice = transaction.notice;
        if let Some(reveal) = transaction.reveal {
            let run = self.engine.run(key).context(RUN_IS_GONE)?;
            self.clients[&id].reveal(&self.engine, run, reveal, &mut done)?;
        }
        Ok(done)
    }
}

impl Client {
    /// The folder whose `.socratic/` gets a new run. `uri` is any file or folder of the project.
    fn root_for_new_run(&self, uri: Option<&Uri>) -> Result<PathBuf> {
        let is_in_workspace =
            |path: &PathBuf| self.folders.is_empty() || self.folder_of(path).is_some();
        let path = uri
            .and_then(|uri| self.path(uri))
            .or_else(|| self.focus.clone().filter(is_in_workspace))
            .or_else(|| Some(self.folders.first()?.canonical.clone()))
            .context("Open a folder or a file first, so that the session has a project.")?;

        let folder = path.ancestors().find(|folder| folder.is_dir());
        let scope = Scope::around(folder.unwrap_or(&path));
        let is_project = scope.is_repository() || scope.root.join(".socratic").is_dir();
        match self.folder_of(&path) {
            Some(workspace) if !is_project => Ok(workspace.canonical.clone()),
            _ => Ok(scope.root),
        }
    }

    /// The unfinished run that owns the file that the user is in.
    fn run_in_focus<'e>(&self, engine: &'e Engine) -> Option<(RunKey, &'e Run)> {
        let path = self.focus.as_ref()?;
        engine
            .readers(path)
            .find(|(_, run)| run.owns(path) && !run.view.finished)
    }

    /// The run in focus, or else the only one that takes words.
    fn run_for_words<'e>(&self, engine: &'e Engine) -> Result<&'e Run> {
        if let Some((_, run)) = self.run_in_focus(engine) {
            return Ok(run);
        }

        let runs = self.visible_runs(engine).map(|(_, run)| run);
        let candidates: Vec<&Run> = runs.filter(|run| action_for_words(run).is_some()).collect();
        match candidates[..] {
            [] => bail!(NONE_IS_WAITING),
            [run] => Ok(run),
            _ => {
                let names: Vec<&str> = candidates.iter().map(|run| run.name.as_str()).collect();
                bail!(
                    "Open the file of the run that you mean: {}.",
                    names.join(", ")
                )
            }
        }
    }

    /// An action as the engine takes it. It is refused if the user chose it on old text.
    fn decision(&self, engine: &Engine, run: &Run, action: Action) -> Result<Decision> {
        let rests_on_text = !action.kind.only_shows() && action.kind != ActionKind::Cancel;
        ensure!(
            !(rests_on_text && self.is_behind(engine, run)),
            "This editor shows an old version of the run's files. Reload them, and choose again."
        );

        let input = Input {
            text: action.text.unwrap_or_default().trim().to_owned(),
            flags: action.flags.unwrap_or_default(),
            at: action.at.and_then(|at| self.place(engine, run, &at)),
            now: engine::now(),
        };
        Ok(Decision {
            kind: action.kind,
            subject: action.subject,
            digest: action.digest,
            input,
        })
    }

    fn place(&self, engine: &Engine, run: &Run, location: &Location) -> Option<Place> {
        let path = self.path(&location.uri)?;
        let doc = engine.doc(&path)?;
        let span = self.span(&doc, location.range);
        Some(Place::new(run.name_of(&path)?, span))
    }
}
