//! `workspace/executeCommand`: starting a run, taking an offer, and showing what comes of it.

use super::Server;
use super::actions::action;
use super::progress::waiting_on;
use super::protocol::{self, Action, Done, FileChange, Start};
use crate::engine::{self, ClientId, Decision, RunKey};
use crate::flow::Reveal;
use crate::git::changes::ChangeLog;
use crate::git::compare::Excerpt;
use crate::git::versions::Version;
use crate::store::{Scope, canonical, disk};
use crate::view::{ActionKind, Input, Place};
use crate::workflows;
use crate::worktree::pending::RunChanges;
use anyhow::{Context, Result, bail};
use lsp_types::{ExecuteCommandParams, Location, MessageType, Range};
use serde_json::{Value, from_value, json};
use std::path::{Path, PathBuf};

/// How much of a diff an editor gets.
const LONGEST_SHOWN: usize = 8 << 20;

/// Both sides of each file that the run has changed, for an editor with a diff view of its own.
fn file_changes(all: &RunChanges, client: &super::client::Client) -> Result<Vec<FileChange>> {
    let (changes, versions) = all.to_the_checkout(ChangeLog::view(all.home, all.folder)?)?;
    let mut room = LONGEST_SHOWN as u64;
    let mut text = |version: Option<Version>| -> Result<Option<String>> {
        let Some(file) = version.map(|version| versions.file(&version)) else {
            return Ok(None);
        };
        let Some(left) = room.checked_sub(file.metadata()?.len()) else {
            return Ok(Some(
                "This is too large to show. `socratic diff` prints it.".to_owned(),
            ));
        };
        room = left;
        Ok(disk::read(&file)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    };

    let mut files = Vec::new();
    for change in changes {
        let (file, uri) = (
            all.home.name_of(&change.path),
            client.uri(&all.home.top.join(&change.path)),
        );
        files.push(FileChange {
            file,
            uri,
            before: text(change.before)?,
            after: text(change.after)?,
        });
    }
    Ok(files)
}

impl Server {
    pub(super) fn execute(&mut self, id: ClientId, params: ExecuteCommandParams) -> Result<Done> {
        let argument = params.arguments.into_iter().next().unwrap_or_default();
        if self.clients[&id].options.display_only && params.command != protocol::NEXT {
            bail!("This workspace is not trusted, so runs are only displayed.");
        }
        match (params.command.as_str(), argument) {
            (protocol::ACT, argument) => self.act(id, from_value(argument)?),
            (protocol::START, Value::String(ticket)) => self.start(
                id,
                Start {
                    ticket,
                    ..Start::default()
                },
            ),
            (protocol::START, argument @ Value::Object(_)) => self.start(id, from_value(argument)?),
            (protocol::ANSWER, Value::String(text)) => self.answer_in_words(id, text),
            (protocol::NEXT, argument) => self.next(id, &argument),
            (command @ (protocol::START | protocol::ANSWER), _) => {
                bail!("{command} takes its text as one string, in double quotes.")
            }
            (command, _) => bail!("There is no command {command}."),
        }
    }

    fn root_for(&self, id: ClientId, start: &Start) -> Result<PathBuf> {
        let client = &self.clients[&id];
        let in_workspace = |path: &PathBuf| {
            client.folders.is_empty()
                || client
                    .folders
                    .iter()
                    .any(|(folder, _)| path.starts_with(folder))
        };
        let near = start
            .uri
            .as_ref()
            .and_then(|uri| client.path(uri))
            .or(client.focus.clone().filter(in_workspace))
            .or(client.folders.first().map(|(folder, _)| folder.clone()));
        let near =
            near.context("Open a folder or a file first, so that the session has a project.")?;
        let scope = Scope::around(
            near.ancestors()
                .find(|folder| folder.is_dir())
                .unwrap_or(&near),
        );
        let settled = scope.is_repository() || scope.root.join(".socratic").is_dir();
        Ok(client
            .folders
            .iter()
            .map(|(folder, _)| folder)
            .find(|folder| !settled && near.starts_with(folder))
            .cloned()
            .unwrap_or(scope.root))
    }

    fn start(&mut self, id: ClientId, start: Start) -> Result<Done> {
        let root = self.root_for(id, &start)?;
        let start = super::starters::resolve(&self.engine, &root, start)?;
        self.start_in(id, root, start)
    }

    fn start_in(&mut self, id: ClientId, root: PathBuf, start: Start) -> Result<Done> {
        let client = self.clients.get_mut(&id).context("The client is gone")?;
        client.roots.insert(root.clone());
        let workflow = start.workflow.as_deref().unwrap_or("socratic");
        let suggestion = workflows::suggest_name(&start.ticket, workflow);
        let key = self.engine.begin(
            &root,
            workflow,
            start.name.as_deref().filter(|name| !name.is_empty()),
            &suggestion,
            &json!(start),
            &client.requester,
        )?;
        self.engine.scan(&root);
        self.pass_on();
        self.go_to(id, key, None)
    }

    /// Shows a place, or else what the run is waiting for.
    fn go_to(&mut self, id: ClientId, key: RunKey, place: Option<Place>) -> Result<Done> {
        let (run, client) = self
            .engine
            .run(key)
            .zip(self.clients.get_mut(&id))
            .context("That run no longer exists.")?;
        let place = place
            .or(waiting_on(run).map(|item| item.place.clone()))
            .unwrap_or(run.view.home.clone());
        let mut location = client.location(&self.engine, run, &place);
        location.range.end = location.range.start;
        if !client.options.command_line {
            client.show_document(&location);
        }
        Ok(Done {
            run: run.name.clone(),
            root: run.scope.root.clone(),
            ..Done::default()
        })
    }

    /// The run of the file that the user is in, or else the only one that `fits`.
    fn run_in_focus(
        &mut self,
        id: ClientId,
        fits: impl Fn(&engine::Run) -> bool,
    ) -> Result<RunKey> {
        self.catch_up();
        let client = &self.clients[&id];
        let focused = client
            .focus
            .iter()
            .flat_map(|path| self.engine.readers(path).filter(|(_, run)| run.owns(path)))
            .find(|(_, run)| !run.view.finished);
        let fitting: Vec<_> = self
            .engine
            .runs()
            .filter(|(_, run)| client.looks_at(&run.scope.root) && fits(run))
            .collect();
        match (focused, &fitting[..]) {
            (Some((key, _)), _) | (None, &[(key, _)]) => Ok(key),
            (None, []) => bail!("No run is waiting for you."),
            (None, several) => bail!(
                "Open the file of the run that you mean: {}.",
                several
                    .iter()
                    .map(|(_, run)| run.name.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        }
    }

    fn next(&mut self, id: ClientId, argument: &Value) -> Result<Done> {
        let key = match argument["root"].as_str().zip(argument["run"].as_str()) {
            Some((root, name)) => self
                .engine
                .find(&canonical(Path::new(root)), name)
                .context("That run no longer exists.")?,
            None => self
                .run_in_focus(id, |run| waiting_on(run).is_some())
                .or_else(|error| {
                    let client = &self.clients[&id];
                    self.engine
                        .runs()
                        .filter(|(_, run)| {
                            client.looks_at(&run.scope.root) && waiting_on(run).is_some()
                        })
                        .map(|(key, _)| key)
                        .last()
                        .ok_or(error)
                })?,
        };
        self.go_to(id, key, None)
    }

    /// Words without an action: an answer if one is wanted, else steering, else a request for changes.
    fn answer_in_words(&mut self, id: ClientId, text: String) -> Result<Done> {
        let wanting = |run: &engine::Run| {
            [ActionKind::Answer, ActionKind::Say, ActionKind::Revise]
                .iter()
                .find_map(|kind| {
                    Some(action(
                        run,
                        run.view.offers.iter().find(|offer| offer.kind == *kind)?,
                    ))
                })
        };
        let key = self.run_in_focus(id, |run| wanting(run).is_some())?;
        let action = self
            .engine
            .run(key)
            .and_then(wanting)
            .context("This run is not waiting for words.")?;
        self.act(
            id,
            Action {
                text: Some(text),
                ..action
            },
        )
    }

    pub(super) fn cancel_progress(&mut self, id: ClientId, token: &Value) -> Result<()> {
        let client = &self.clients[&id];
        let key = client
            .progress
            .iter()
            .find(|(_, shown)| {
                shown
                    .token
                    .as_ref()
                    .is_some_and(|(shown, _)| token == shown)
            })
            .filter(|_| !client.options.display_only);
        let cancel = key
            .and_then(|(key, _)| self.engine.run(*key))
            .and_then(|run| {
                Some(action(
                    run,
                    run.view.offers.iter().find(|offer| {
                        offer.kind == ActionKind::Cancel && offer.subject.is_empty()
                    })?,
                ))
            });
        cancel.map_or(Ok(()), |cancel| self.act(id, cancel).map(drop))
    }

    fn act(&mut self, id: ClientId, action: Action) -> Result<Done> {
        let root = canonical(&action.root);
        let key = self
            .engine
            .find(&root, &action.run)
            .with_context(|| format!("There is no run named `{}` any more.", action.run))?;
        if action.kind == ActionKind::Close {
            self.compare_for(id, |run| run.name == action.run, true);
        }
        let (run, client) = self
            .engine
            .run(key)
            .zip(self.clients.get(&id))
            .context("That run no longer exists.")?;
        if client.is_behind(&self.engine, run)
            && !action.kind.only_shows()
            && action.kind != ActionKind::Cancel
        {
            bail!(
                "This editor shows an old version of the run's files. Reload them, and choose again."
            );
        }
        let at = action.at.as_ref().and_then(|at| {
            let path = client.path(&at.uri)?;
            Some(Place::new(
                run.name_of(&path)?,
                client.span(&*self.engine.doc(&path)?, at.range),
            ))
        });
        let input = Input {
            text: action.text.unwrap_or_default().trim().to_owned(),
            flags: action.flags.unwrap_or_default(),
            at,
            now: engine::now(),
        };
        let commit = self.engine.decide(
            key,
            &Decision {
                kind: action.kind,
                subject: action.subject,
                digest: action.digest,
                input,
            },
            &client.requester,
        )?;
        if let Some(notice) = commit.notice.as_ref().filter(|_| !client.options.rich) {
            client.show_message(MessageType::INFO, notice);
        }
        self.pass_on();
        if let Some(request) = commit.spawn {
            return self.start_in(id, root, from_value(request)?);
        }
        let mut done = Done {
            run: action.run,
            root,
            notice: commit.notice,
            ..Done::default()
        };
        commit
            .reveal
            .map_or(Ok(()), |reveal| self.reveal(id, key, reveal, &mut done))?;
        Ok(done)
    }

    fn reveal(&mut self, id: ClientId, key: RunKey, reveal: Reveal, done: &mut Done) -> Result<()> {
        let (run, client) = self
            .engine
            .run(key)
            .zip(self.clients.get_mut(&id))
            .context("That run no longer exists.")?;
        let (path, text) = match reveal {
            Reveal::Line {
                file,
                after,
                marker,
            } => {
                let doc = self
                    .engine
                    .doc(&run.path(&file))
                    .context("The file is gone.")?;
                let from = doc.text().find(&after).unwrap_or(0);
                let end = doc
                    .index()
                    .span(
                        doc.text(),
                        doc.index()
                            .line(from + doc.text()[from..].find(&marker).unwrap_or(0)),
                    )
                    .end;
                return self
                    .go_to(id, key, Some(Place::new(&file, end..end)))
                    .map(drop);
            }
            Reveal::Text { name, text } => (run.folder.shown(name), Some(text)),
            Reveal::Log => (
                run.folder.log(),
                (!run.folder.log().exists()).then(String::new),
            ),
            Reveal::Diff => {
                let (env, home) = (&client.requester.env, &run.scope);
                let all = RunChanges {
                    env,
                    home,
                    folder: &run.folder,
                    committed: run.committed(),
                };
                if client.options.native_diff {
                    done.changes = file_changes(&all, client)?;
                }
                if !done.changes.is_empty() {
                    return Ok(());
                }

                let mut excerpt = Excerpt::new(LONGEST_SHOWN);
                all.compare(|part| part.read(home, &mut |line| excerpt.add(line)))?;
                let text = excerpt.finish();
                if text.is_empty() {
                    done.notice = Some("The run has changed no file.".to_owned());
                    if !client.options.rich {
                        client.show_message(MessageType::INFO, "The run has changed no file.");
                    }
                    return Ok(());
                }
                (run.folder.shown("changes.diff"), Some(text))
            }
        };
        if client.options.command_line {
            done.text = text;
            return Ok(());
        }
        // An editor that never reloads would go on showing an earlier text under the same name.
        let path = match &text {
            Some(text) if !text.is_empty() => path
                .with_file_name(&crate::text::digest([text])[..8])
                .join(path.file_name().unwrap_or_default()),
            _ => path,
        };
        text.map_or(Ok(()), |text| disk::keep(&path, text.as_bytes()))?;
        client.show_document(&Location {
            uri: client.uri(&path),
            range: Range::default(),
        });
        Ok(())
    }
}
