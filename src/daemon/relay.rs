//! `socratic lsp`: passes an editor's messages to the daemon and back, and outlives the daemon's restart.

use super::connect::{Connection, Half, connect};
use super::framing;
use super::memory::Memory;
use crate::config::Folders;
use crate::lsp::protocol;
use crate::text::position::Encoding;
use anyhow::Result;
use lsp_server::{ErrorCode, Message, Notification, RequestId, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use std::collections::BTreeSet;
use std::io::BufWriter;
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

/// Diagnostics are most of what passes, so they are only skimmed.
#[derive(Deserialize)]
struct Published {
    params: Diagnosed,
}

#[derive(Deserialize)]
struct Diagnosed {
    uri: String,
    diagnostics: Vec<IgnoredAny>,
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
    mutex
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn note(open: &mut BTreeSet<String>, key: &str, is_open: bool) {
    if is_open {
        open.insert(key.to_owned())
    } else {
        open.remove(key)
    };
}

fn to_editor(message: impl Into<Message>) {
    if message.into().write(&mut std::io::stdout().lock()).is_err() {
        std::process::exit(0);
    }
}

fn bytes_to_editor(body: &[u8]) {
    if framing::write(&mut std::io::stdout().lock(), body).is_err() {
        std::process::exit(0);
    }
}

impl Relay {
    fn attach(self: &Arc<Self>, link: &mut Link) -> Result<()> {
        let Connection {
            mut reader,
            mut writer,
        } = connect(&self.folders)?;
        let relay = Arc::clone(self);
        std::thread::spawn(move || {
            let mut stop = None;
            while let Ok(Some(body)) = framing::read(&mut reader) {
                if let Ok(Published { params }) = serde_json::from_slice(&body) {
                    note(
                        &mut lock(&relay.loose).diagnosed,
                        &params.uri,
                        !params.diagnostics.is_empty(),
                    );
                    bytes_to_editor(&body);
                    continue;
                }
                match framing::parse(&body) {
                    Ok(Message::Notification(notification))
                        if notification.method == protocol::STOPPING =>
                    {
                        stop = serde_json::from_value(notification.params).ok()
                    }
                    Ok(message) if relay.is_for_editor(&message) => bytes_to_editor(&body),
                    _ => {}
                }
            }
            relay.recover(stop);
        });
        // If this fails the daemon has died again, which the thread above sees too.
        let _ = link
            .memory
            .replay()
            .iter()
            .try_for_each(|message| message.write(&mut writer));
        link.writer = Some(writer);
        Ok(())
    }

    /// Notes what a message leaves open or closes.
    fn is_for_editor(&self, message: &Message) -> bool {
        let mut loose = lock(&self.loose);
        match message {
            Message::Notification(Notification { method, params }) if method == "$/progress" => {
                note(
                    &mut loose.progress,
                    params["token"].as_str().unwrap_or(""),
                    params["value"]["kind"] != "end",
                )
            }
            Message::Response(response) if !loose.requests.remove(&response.id) => return false,
            Message::Response(Response {
                response_result: Ok(result),
                ..
            }) => match result["capabilities"]["positionEncoding"].as_str() {
                Some("utf-8") => drop(self.encoding.set(Encoding::Utf8)),
                Some("utf-32") => drop(self.encoding.set(Encoding::Utf32)),
                _ => {}
            },
            _ => {}
        }
        true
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
            to_editor(Notification::new(
                "$/progress".to_owned(),
                json!({"token": token, "value": {"kind": "end"}}),
            ));
        }
        link.restarts.retain(|at| at.elapsed() < MOST_RESTARTS.1);
        // This program may be the older one, so the successor gets its chance to start first.
        if stop.as_ref().is_some_and(|stop| stop.if_idle) {
            super::connect::await_successor(&self.folders);
        }
        if stop.is_none_or(|stop| stop.if_idle) && link.restarts.len() < MOST_RESTARTS.0 {
            link.restarts.push(Instant::now());
            let _ = self
                .attach(&mut link)
                .inspect_err(|error| eprintln!("socratic: {error:#}"));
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
            (Message::Request(request), Ok(())) => {
                _ = lock(&self.loose).requests.insert(request.id.clone())
            }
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

pub fn run(folders: Folders) -> Result<()> {
    let link = Link {
        writer: None,
        memory: Memory::default(),
        restarts: Vec::new(),
    };
    let relay = Arc::new(Relay {
        folders,
        link: Mutex::new(link),
        loose: Mutex::default(),
        encoding: Default::default(),
    });
    let mut input = std::io::stdin().lock();
    while let Some(body) = framing::read(&mut input)? {
        let message = framing::parse(&body)?;
        if matches!(&message, Message::Notification(notification) if notification.method == "exit")
        {
            break;
        }
        relay.pass_up(message);
    }
    Ok(())
}
