//! `socratic lsp`: passes an editor's messages to the daemon and back, and outlives the daemon's restart.

use super::connect::{Connection, Half, connect};
use super::memory::Memory;
use crate::config::Folders;
use crate::lsp::protocol;
use crate::text::position::Encoding;
use anyhow::{Context, Result};
use lsp_server::{ErrorCode, Message, Notification, RequestId, Response};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::{BufRead, BufWriter, Read};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// A daemon that dies this often this fast is not started again until the editor speaks.
const MOST_RESTARTS: (usize, Duration) = (5, Duration::from_secs(10));

/// What the editor has heard from a daemon, and has to be taken back when that one dies.
#[derive(Default)]
struct Loose {
    requests: BTreeSet<RequestId>,
    diagnosed: BTreeSet<String>,
    progress: BTreeSet<String>,
}

struct Link {
    writer: Option<BufWriter<Half>>,
    memory: Memory,
    restarts: Vec<Instant>,
}

struct Relay {
    folders: Folders,
    link: Mutex<Link>,
    loose: Mutex<Loose>,
    /// The encoding that the first daemon chose.
    encoding: std::sync::OnceLock<Encoding>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn to_editor(message: impl Into<Message>) {
    if message.into().write(&mut BufWriter::with_capacity(64 << 10, std::io::stdout().lock())).is_err() {
        std::process::exit(0);
    }
}

impl Relay {
    fn attach(self: &Arc<Self>, link: &mut Link) -> Result<()> {
        let Connection { mut reader, mut writer } = connect(&self.folders)?;
        let relay = Arc::clone(self);
        std::thread::spawn(move || {
            let mut stop = None;
            while let Ok(Some(message)) = Message::read(&mut reader) {
                match message {
                    Message::Notification(notification) if notification.method == protocol::STOPPING => {
                        stop = serde_json::from_value(notification.params).ok()
                    }
                    message => relay.pass_down(message),
                }
            }
            relay.recover(stop);
        });
        // If this fails the daemon has died again, which the thread above sees too.
        let _ = link.memory.replay().iter().try_for_each(|message| message.write(&mut writer));
        link.writer = Some(writer);
        Ok(())
    }

    fn pass_down(&self, message: Message) {
        let mut loose = lock(&self.loose);
        let mut track = |set: fn(&mut Loose) -> &mut BTreeSet<String>, key: &Value, open: bool| {
            let key = key.as_str().unwrap_or("").to_owned();
            if open {
                set(&mut loose).insert(key)
            } else {
                set(&mut loose).remove(&key)
            };
        };
        match &message {
            Message::Notification(Notification { method, params }) if method == "textDocument/publishDiagnostics" => {
                track(|loose| &mut loose.diagnosed, &params["uri"], !params["diagnostics"][0].is_null())
            }
            Message::Notification(Notification { method, params }) if method == "$/progress" => {
                track(|loose| &mut loose.progress, &params["token"], params["value"]["kind"] != "end")
            }
            Message::Response(response) if !loose.requests.remove(&response.id) => return,
            Message::Response(Response { response_result: Ok(result), .. }) => {
                match result["capabilities"]["positionEncoding"].as_str() {
                    Some("utf-8") => drop(self.encoding.set(Encoding::Utf8)),
                    Some("utf-32") => drop(self.encoding.set(Encoding::Utf32)),
                    _ => {}
                }
            }
            _ => {}
        }
        drop(loose);
        to_editor(message);
    }

    fn recover(self: &Arc<Self>, stop: Option<protocol::Stop>) {
        let mut link = lock(&self.link);
        link.writer = None;
        let loose = std::mem::take(&mut *lock(&self.loose));
        for id in loose.requests {
            to_editor(Response::new_err(
                id,
                ErrorCode::ContentModified as i32,
                "The daemon stopped before it replied. Try again.".to_owned(),
            ));
        }
        for uri in loose.diagnosed {
            to_editor(Notification::new(
                "textDocument/publishDiagnostics".to_owned(),
                json!({"uri": uri, "diagnostics": []}),
            ));
        }
        for token in loose.progress {
            to_editor(Notification::new("$/progress".to_owned(), json!({"token": token, "value": {"kind": "end"}})));
        }
        link.restarts.retain(|at| at.elapsed() < MOST_RESTARTS.1);
        // This program may be the older one, so the successor gets its chance to start first.
        if stop.as_ref().is_some_and(|stop| stop.if_idle) {
            super::connect::await_successor(&self.folders);
        }
        if stop.is_none_or(|stop| stop.if_idle) && link.restarts.len() < MOST_RESTARTS.0 {
            link.restarts.push(Instant::now());
            let _ = self.attach(&mut link).inspect_err(|error| eprintln!("socratic: {error:#}"));
        }
    }

    fn pass_up(self: &Arc<Self>, message: Message) {
        let mut link = lock(&self.link);
        if let Message::Request(request) = &message
            && request.method == "shutdown"
        {
            return to_editor(Response::new_ok(request.id.clone(), ()));
        }
        let attached = if link.writer.is_none() && !matches!(message, Message::Response(_)) {
            self.attach(&mut link)
        } else {
            Ok(())
        };
        match (&message, attached) {
            (Message::Request(request), Err(error)) => {
                return to_editor(Response::new_err(
                    request.id.clone(),
                    ErrorCode::InternalError as i32,
                    format!("{error:#}"),
                ));
            }
            (Message::Request(request), Ok(())) => drop(lock(&self.loose).requests.insert(request.id.clone())),
            _ => {}
        }
        let _ = link.writer.as_mut().map(|writer| message.write(writer));
        link.memory.encoding = self.encoding.get().copied();
        match message {
            Message::Request(request) if request.method == "initialize" => {
                link.memory.initialize = Some(request.params)
            }
            Message::Notification(notification) => drop(link.memory.note(notification)),
            _ => {}
        }
    }
}

/// Neovim sends a buffer's bytes as they are, and one that is not UTF-8 must not cost every other its server.
fn read(input: &mut impl BufRead) -> Result<Option<Message>> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        if input.read_line(&mut header)? == 0 {
            return Ok(None);
        }
    }
    let length =
        header.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = Vec::new();
    input.take(length.context("A message from the editor has no Content-Length")?).read_to_end(&mut body)?;
    let body = String::from_utf8_lossy(&body);
    Ok(Some(serde_json::from_str(&body).or_else(|_| serde_json::from_str(&without_lone_surrogates(&body)))?))
}

/// JavaScript writes half an emoji as an escape that is no character. The stand-in has the same length in UTF-16.
fn without_lone_surrogates(json: &str) -> String {
    let escapes = regex::Regex::new(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.")
        .expect("the pattern is a constant, and tested");
    let mend = |found: &regex::Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
    escapes.replace_all(json, mend).into_owned()
}

pub fn run(folders: Folders) -> Result<()> {
    let link = Link { writer: None, memory: Memory::default(), restarts: Vec::new() };
    let relay =
        Arc::new(Relay { folders, link: Mutex::new(link), loose: Mutex::default(), encoding: Default::default() });
    let mut input = std::io::stdin().lock();
    while let Some(message) = read(&mut input)? {
        if matches!(&message, Message::Notification(notification) if notification.method == "exit") {
            break;
        }
        relay.pass_up(message);
    }
    Ok(())
}
