//! Routes each message, in the order in which it came.

use super::client::Awaited;
use super::protocol::{self, Build, Hello, Welcome};
use super::{Event, STOP_GRACE, Server};
use crate::engine::{ClientId, Requester, discover};
use crate::store::{Scope, canonical};
use anyhow::{Context, Result};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{DidChangeTextDocumentParams, DidOpenTextDocumentParams, MessageType, Url};
use serde::Deserialize;
use serde_json::{Value, from_value, json};
use std::time::Instant;

fn uri_in(value: &Value) -> Option<Url> {
    Url::deserialize(&value["uri"]).ok()
}

fn capabilities(encoding: &str) -> Value {
    json!({
        "positionEncoding": encoding,
        "textDocumentSync": {"openClose": true, "change": 2, "save": {"includeText": false}},
        "codeActionProvider": true,
        "codeLensProvider": {"resolveProvider": false},
        "hoverProvider": true,
        "definitionProvider": true,
        "documentSymbolProvider": {"label": "Socratic"},
        "workspaceSymbolProvider": true,
        "inlayHintProvider": true,
        "executeCommandProvider": {"commands": [protocol::START, protocol::ANSWER, protocol::NEXT, protocol::ACT]},
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    })
}

impl Server {
    pub(super) fn dispatch(&mut self, id: ClientId, message: Message) {
        // A fault in one handler must not take down the steps and editors of everybody else.
        let guarded =
            |server: &mut Self, work: &mut dyn FnMut(&mut Self) -> Result<Option<Value>>| {
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(server)))
                    .unwrap_or_else(|_| Err(anyhow::anyhow!(crate::engine::OWN_FAULT)))
            };
        match message {
            Message::Request(Request {
                id: request,
                method,
                mut params,
            }) => {
                let result = guarded(self, &mut |server| {
                    server.answer(id, &method, params.take())
                });
                let Some(client) = self.clients.get(&id) else {
                    return;
                };
                client.send(match result {
                    Ok(Some(value)) => Response {
                        id: request,
                        response_result: Ok(value),
                    },
                    Ok(None) if !client.is_initialized() => Response::new_err(
                        request,
                        ErrorCode::ServerNotInitialized as i32,
                        "Send initialize first.".to_owned(),
                    ),
                    Ok(None) => Response::new_err(
                        request,
                        ErrorCode::MethodNotFound as i32,
                        format!("There is no method {method}."),
                    ),
                    Err(error) => {
                        if method == "workspace/executeCommand" && !client.options.rich {
                            client.show_message(MessageType::ERROR, &format!("{error:#}"));
                        }
                        let code = if error.is::<serde_json::Error>() {
                            ErrorCode::InvalidParams
                        } else {
                            ErrorCode::RequestFailed
                        };
                        Response::new_err(request, code as i32, format!("{error:#}"))
                    }
                });
            }
            Message::Notification(Notification { method, mut params }) => {
                if let Err(error) = guarded(self, &mut |server| {
                    server
                        .on_notification(id, &method, params.take())
                        .map(|()| None)
                }) {
                    tracing::warn!("{method}: {error:#}");
                }
            }
            Message::Response(response) => {
                let Some(client) = self.clients.get_mut(&id) else {
                    return;
                };
                match client.awaited.remove(&response.id) {
                    Some(Awaited::Edit(path)) => self.engine.answered(id, &path),
                    Some(Awaited::Progress(run, token)) if response.response_result.is_ok() => {
                        client.begin_progress(&self.engine, run, &token)
                    }
                    _ => {}
                }
            }
        }
    }

    /// None for a method that is not served.
    fn answer(&mut self, id: ClientId, method: &str, params: Value) -> Result<Option<Value>> {
        let others = self.clients.len().saturating_sub(1);
        let (client, engine) = (
            self.clients.get_mut(&id).context("The client is gone")?,
            &self.engine,
        );
        Ok(Some(match method {
            protocol::HELLO => {
                let hello: Hello = from_value(params)?;
                client.requester = Requester {
                    env: hello.env,
                    settings: hello.settings,
                };
                json!(Welcome {
                    build: Build::current().clone(),
                    pid: std::process::id(),
                    busy: engine.is_busy(),
                    transient: self.linger.is_some(),
                    clients: others
                })
            }
            protocol::STOP => json!(self.stop(from_value(params).unwrap_or_default())),
            "initialize" => {
                let encoding = client.initialize(&params);
                let listed = params["workspaceFolders"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(uri_in);
                let folders: Vec<Url> = listed.collect();
                let root = Url::deserialize(&params["rootUri"])
                    .ok()
                    .filter(|_| folders.is_empty());
                client.folders = folders
                    .into_iter()
                    .chain(root)
                    .filter_map(|uri| uri.to_file_path().ok())
                    .map(|folder| (canonical(&folder), folder))
                    .collect();
                json!({"capabilities": capabilities(encoding), "serverInfo": {"name": "socratic", "version": env!("CARGO_PKG_VERSION")}})
            }
            _ if !client.is_initialized() => return Ok(None),
            "shutdown" => Value::Null,
            "textDocument/codeAction" => client.code_actions(engine, &params)?,
            "textDocument/codeLens" => client.code_lenses(engine, &from_value(params)?),
            "textDocument/hover" => client.hover(engine, &from_value(params)?),
            "textDocument/definition" => client.definition(engine, &from_value(params)?),
            "textDocument/documentSymbol" => client.document_symbols(engine, &from_value(params)?),
            "textDocument/inlayHint" => client.inlay_hints(engine, &from_value(params)?),
            "workspace/symbol" => {
                self.catch_up();
                self.clients[&id]
                    .workspace_symbols(&self.engine, params["query"].as_str().unwrap_or(""))
            }
            "workspace/executeCommand" => json!(self.execute(id, from_value(params)?)?),
            protocol::STARTS => super::starters::describe(engine),
            protocol::RUNS => {
                json!({"runs": self.list_runs(id, from_value::<Option<_>>(params)?.unwrap_or_default())})
            }
            _ => return Ok(None),
        }))
    }

    /// Reads every file that has been found.
    pub(super) fn catch_up(&mut self) {
        self.engine.read_backlog(usize::MAX);
        self.pass_on();
    }

    fn stop(&mut self, stop: protocol::Stop) -> bool {
        if stop.if_idle && self.engine.is_busy() {
            return false;
        }
        self.clients
            .values()
            .for_each(|client| client.notify(protocol::STOPPING, &stop));
        self.engine.cancel_all();
        self.stop_by = Some(Instant::now() + STOP_GRACE);
        true
    }

    fn on_notification(&mut self, id: ClientId, method: &str, params: Value) -> Result<()> {
        let Some(client) = self
            .clients
            .get_mut(&id)
            .filter(|client| client.is_initialized())
        else {
            return Ok(());
        };
        let uri = uri_in(&params["textDocument"]);
        match method {
            "initialized" => self.look_at_folders(id),
            "exit" => self.disconnect(id),
            "textDocument/didOpen" => {
                let document = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                let Some(path) = client.remember(&document.uri) else {
                    return Ok(());
                };
                client.published.due.insert(path.clone());
                client.focus = Some(path.clone());
                self.engine
                    .opened(id, &path, document.text, document.version, client.can.edits);
            }
            "textDocument/didChange" => {
                let change: DidChangeTextDocumentParams = from_value(params)?;
                let Some(path) = client.path(&change.text_document.uri) else {
                    return Ok(());
                };
                let Some(mut text) = self
                    .engine
                    .document(&path)
                    .and_then(|document| document.buffer(id))
                    .map(|buffer| buffer.text.clone())
                else {
                    return Ok(());
                };
                super::changes::apply(&mut text, change.content_changes, client.encoding());
                client.published.due.insert(path.clone());
                self.engine
                    .changed(id, &path, text, change.text_document.version);
                client.focus = Some(path);
            }
            "textDocument/didSave" => {
                let Some(path) = uri.and_then(|uri| client.path(&uri)) else {
                    return Ok(());
                };
                self.engine.saved(id, &path);
                client.published.due.insert(path.clone());
                self.compare_around(&path);
            }
            "textDocument/didClose" => {
                let Some(path) = uri.and_then(|uri| client.forget(&uri)) else {
                    return Ok(());
                };
                self.engine.closed(id, &path);
                client.published.due.insert(path);
            }
            "workspace/didChangeWorkspaceFolders" => {
                let folders = |list: &str| -> Vec<_> {
                    params["event"][list]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(|folder| uri_in(folder)?.to_file_path().ok())
                        .collect()
                };
                client
                    .folders
                    .retain(|(_, spelt)| !folders("removed").contains(spelt));
                client.folders.extend(
                    folders("added")
                        .into_iter()
                        .map(|folder| (canonical(&folder), folder)),
                );
                client.roots.clear();
                self.look_at_folders(id);
                self.release_roots();
            }
            "window/workDoneProgress/cancel" => self.cancel_progress(id, &params["token"])?,
            _ => {}
        }
        Ok(())
    }

    /// Shows a client the runs that are known already, and looks for more in its workspace.
    fn look_at_folders(&mut self, id: ClientId) {
        let Some(client) = self.clients.get_mut(&id) else {
            return;
        };
        for (folder, _) in client.folders.clone() {
            // An editor that was opened in a subfolder belongs to the project above it.
            let root = Scope::around(&folder).root;
            self.engine.scan(&root);
            client.roots.insert(root);
            let events = self.events.clone();
            std::thread::spawn(move || {
                drop(events.send(Event::Surveyed(discover::survey(&folder))))
            });
        }
        let known = self.engine.runs().map(|(key, _)| key).collect();
        client.publish(&self.engine, &known, Default::default());
        client.show_progress(&self.engine, &known);
    }
}
