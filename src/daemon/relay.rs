//! `socratic lsp`: passes an editor's messages to the daemon and back, and outlives the daemon's restart.

use super::connect::{Connection, SharedStream, await_successor, connect};
use super::replay::Replay;
use crate::config::Folders;
use crate::lsp::capabilities::choose_encoding;
use crate::lsp::framing;
use crate::lsp::protocol::{self, StopParams};
use crate::text::position::Encoding;
use anyhow::Result;
use lsp_server::{ErrorCode, Message, Notification, RequestId, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use std::collections::BTreeSet;
use std::io::{BufRead, BufWriter, Write};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// A daemon that dies this often within the window is not started again until the editor speaks.
const MOST_RESTARTS: usize = 5;
const RESTART_WINDOW: Duration = Duration::from_secs(10);

/// What a daemon has left open with the editor, and the relay has to close if that daemon dies.
#[derive(Default)]
struct Outstanding {
    requests: BTreeSet<RequestId>,
    diagnosed_uris: BTreeSet<String>,
    progress_tokens: BTreeSet<String>,
}

impl Outstanding {
    fn close(self) {
        for id in self.requests {
            let message = "The daemon stopped before it replied. Try again.".to_owned();
            send_to_editor(Response::new_err(
                id,
                ErrorCode::ContentModified as i32,
                message,
            ));
        }
        for uri in self.diagnosed_uris {
            let params = json!({"uri": uri, "diagnostics": []});
            send_to_editor(Notification::new(
                "textDocument/publishDiagnostics".to_owned(),
                params,
            ));
        }
        for token in self.progress_tokens {
            let params = json!({"token": token, "value": {"kind": "end"}});
            send_to_editor(Notification::new("$/progress".to_owned(), params));
        }
    }
}

/// Diagnostics are most of what passes, so they are only skimmed.
#[derive(Deserialize)]
struct SkimmedDiagnostics {
    params: SkimmedParams,
}

#[derive(Deserialize)]
struct SkimmedParams {
    uri: String,
    diagnostics: Vec<IgnoredAny>,
}

/// The way to the daemon.
#[derive(Default)]
struct Upstream {
    writer: Option<BufWriter<SharedStream>>,
    replay: Replay,
    restarts: Vec<Instant>,
}

struct Relay {
    folders: Folders,
    upstream: Mutex<Upstream>,
    outstanding: Mutex<Outstanding>,
    /// The encoding that the first daemon chose.
    encoding: OnceLock<Encoding>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn track(open: &mut BTreeSet<String>, key: &str, is_open: bool) {
    if is_open {
        open.insert(key.to_owned());
    } else {
        open.remove(key);
    }
}

fn send_to_editor(message: impl Into<Message>) {
    if message.into().write(&mut std::io::stdout().lock()).is_err() {
        std::process::exit(0);
    }
}

fn forward_to_editor(body: &[u8]) {
    let mut output = std::io::stdout().lock();
    if output.write_all(&framing::frame(body)).is_err() || output.flush().is_err() {
        std::process::exit(0);
    }
}

/// Neovim sends a buffer's bytes as they are, and one that is not UTF-8 must not end the session.
fn parse(body: &[u8]) -> serde_json::Result<Message> {
    let body = String::from_utf8_lossy(body);
    serde_json::from_str(&body).or_else(|_| serde_json::from_str(&without_lone_surrogates(&body)))
}

/// JavaScript writes half an emoji as an escape that is no character. The replacement has the same
/// length in UTF-16.
fn without_lone_surrogates(json: &str) -> String {
    let escapes = crate::text::pattern(r"(?i)\\ud[89ab]..\\ud[c-f]..|(?<lone>\\ud[89a-f]..)|\\.");
    let replace = |found: &regex::Captures| match found.name("lone") {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => found[0].to_owned(),
    };
    escapes.replace_all(json, replace).into_owned()
}

impl Relay {
    /// Connects to a daemon, and tells it what the editor has told earlier ones.
    fn attach(self: &Arc<Self>, upstream: &mut Upstream) -> Result<()> {
        let Connection { reader, mut writer } = connect(&self.folders)?;
        let relay = Arc::clone(self);
        std::thread::spawn(move || relay.recover(relay.read_daemon(reader)));

        for message in upstream.replay.messages() {
            // If this fails the daemon has died again, which the thread above sees too.
            if message.write(&mut writer).is_err() {
                break;
            }
        }
        upstream.writer = Some(writer);
        Ok(())
    }

    /// Forwards a daemon's messages until it is gone. Returns why it stopped, unless it crashed.
    fn read_daemon(&self, mut reader: impl BufRead) -> Option<StopParams> {
        let mut stop = None;
        while let Ok(Some(body)) = framing::read(&mut reader) {
            if let Ok(SkimmedDiagnostics { params }) = serde_json::from_slice(&body) {
                let has_any = !params.diagnostics.is_empty();
                track(
                    &mut lock(&self.outstanding).diagnosed_uris,
                    &params.uri,
                    has_any,
                );
                forward_to_editor(&body);
                continue;
            }

            match parse(&body) {
                Ok(Message::Notification(it)) if it.method == protocol::STOPPING => {
                    stop = serde_json::from_value(it.params).ok();
                }
                Ok(message) if self.note_from_daemon(&message) => forward_to_editor(&body),
                _ => {}
            }
        }
        stop
    }

    /// Notes what a message opens or closes. Returns false for the response to a replayed request,
    /// which the editor must not see.
    fn note_from_daemon(&self, message: &Message) -> bool {
        let mut outstanding = lock(&self.outstanding);
        match message {
            Message::Notification(Notification { method, params }) if method == "$/progress" => {
                let token = params["token"].as_str().unwrap_or("");
                track(
                    &mut outstanding.progress_tokens,
                    token,
                    params["value"]["kind"] != "end",
                );
                true
            }
            Message::Response(response) => {
                if let Ok(result) = &response.response_result
                    && let Some(name) = result["capabilities"]["positionEncoding"].as_str()
                {
                    let _ = self
                        .encoding
                        .set(choose_encoding(&[name.to_owned().into()]));
                }
                outstanding.requests.remove(&response.id)
            }
            _ => true,
        }
    }

    /// Cleans up after a daemon, and finds the next unless the user has stopped it.
    fn recover(self: &Arc<Self>, stop: Option<StopParams>) {
        let mut upstream = lock(&self.upstream);
        upstream.writer = None;
        let outstanding = std::mem::take(&mut *lock(&self.outstanding));
        outstanding.close();

        match stop {
            // This program may be the older one, so the successor gets its chance to start first.
            Some(stop) if stop.if_idle => await_successor(&self.folders),
            Some(_) => return,
            None => {}
        }

        upstream.restarts.retain(|at| at.elapsed() < RESTART_WINDOW);
        if upstream.restarts.len() < MOST_RESTARTS {
            upstream.restarts.push(Instant::now());
            if let Err(error) = self.attach(&mut upstream) {
                eprintln!("socratic: {error:#}");
            }
        }
    }

    fn send_to_daemon(self: &Arc<Self>, message: Message) {
        let mut upstream = lock(&self.upstream);
        let needs_daemon = upstream.writer.is_none() && !matches!(message, Message::Response(_));
        let attached = if needs_daemon {
            self.attach(&mut upstream)
        } else {
            Ok(())
        };

        if let Message::Request(request) = &message {
            let id = request.id.clone();
            if let Err(error) = attached {
                let code = ErrorCode::InternalError as i32;
                return send_to_editor(Response::new_err(id, code, format!("{error:#}")));
            }
            lock(&self.outstanding).requests.insert(id);
        }

        if let Some(writer) = &mut upstream.writer {
            let _ = message.write(writer);
        }
        let encoding = self.encoding.get().copied().unwrap_or_default();
        upstream.replay.record(message, encoding);
    }
}

pub fn run(folders: Folders) -> Result<()> {
    let relay = Arc::new(Relay {
        folders,
        upstream: Mutex::default(),
        outstanding: Mutex::default(),
        encoding: OnceLock::new(),
    });

    let mut input = std::io::stdin().lock();
    while let Some(body) = framing::read(&mut input)? {
        match parse(&body)? {
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Request(request) if request.method == "shutdown" => {
                send_to_editor(Response::new_ok(request.id, ()));
            }
            message => relay.send_to_daemon(message),
        }
    }
    Ok(())
}
