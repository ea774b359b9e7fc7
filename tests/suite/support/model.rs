//! A loopback model. It plays what a test has queued for a role, and otherwise the tour's script.

use super::http::{self, Request, respond, respond_json};
pub use super::wire::{CACHED, INPUT, OUTPUT, SIGNED, THOUGHT, Wire};
use crossbeam_channel::{Receiver, Sender};
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

pub type Call = (String, Value);

#[derive(Clone, Debug)]
pub enum Reply {
    Calls(Vec<Call>),
    Text(String),
    Saying(String, Vec<Call>),
    /// Calls that reach the limit of output tokens.
    AtLimit(Vec<Call>),
    Refusal,
    /// A status, a Retry-After and a message.
    Status(u16, Option<&'static str>, String),
    /// A status and a body. With 200, that is an error in the middle of a stream.
    Error(u16, Value),
    /// The start of a reply, and then the connection closes.
    Cut,
    /// The start of a reply, and then nothing.
    Stall,
}

pub fn call(tool: &str, arguments: Value) -> Call {
    (tool.to_owned(), arguments)
}

pub fn calls(calls: impl IntoIterator<Item = Call>) -> Reply {
    Reply::Calls(calls.into_iter().collect())
}

pub fn submit(role: &str, result: Value) -> Reply {
    calls([call(&format!("submit_{role}"), result)])
}

#[derive(Clone, Debug)]
pub struct Asked {
    pub role: String,
    /// How many replies the conversation has had.
    pub turn: usize,
    /// Every string in the request, so that tests need not know the wire format.
    pub words: String,
    pub http: Request,
    #[allow(dead_code, reason = "only the benchmarks read it")]
    pub at: std::time::Instant,
}

fn gather(value: &Value, words: &mut String) {
    match value {
        Value::String(text) => *words += &format!("{text}\n"),
        Value::Array(items) => items.iter().for_each(|item| gather(item, words)),
        Value::Object(fields) => fields.values().for_each(|field| gather(field, words)),
        _ => {}
    }
}

impl Asked {
    fn new(http: Request) -> Self {
        let (mut words, at) = (String::new(), std::time::Instant::now());
        gather(&http.body, &mut words);
        let role = words
            .rsplit_once("submit_")
            .map_or("", |(_, rest)| {
                rest.split(|c: char| !c.is_ascii_lowercase() && c != '_')
                    .next()
                    .unwrap()
            })
            .to_owned();
        let history = ["messages", "contents", "input"]
            .iter()
            .find_map(|list| http.body[list].as_array())
            .cloned()
            .unwrap_or_default();
        let ours: Vec<bool> = history
            .iter()
            .map(|entry| {
                entry["role"] == "assistant"
                    || entry["role"] == "model"
                    || entry["type"] == "function_call"
            })
            .collect();
        Self {
            role,
            turn: ours.chunk_by(|a, b| a == b).filter(|run| run[0]).count(),
            words,
            http,
            at,
        }
    }

    /// The text of an input, such as `ticket`.
    pub fn input(&self, name: &str) -> &str {
        self.words
            .split_once(&format!("<{name}>\n"))
            .and_then(|(_, rest)| rest.split_once(&format!("\n</{name}>")))
            .map_or("", |(text, _)| text)
    }
}

type Rule = Arc<dyn Fn(&Asked) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    queued: HashMap<String, VecDeque<Reply>>,
    rules: Vec<Rule>,
    asked: Vec<Asked>,
    pages: HashMap<String, Value>,
    refusals: Vec<String>,
    /// Of every request, for a completion or not.
    paths: Vec<String>,
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// Keeps requests waiting until it is dropped.
pub struct Hold {
    arrived: Receiver<()>,
    _release: Sender<()>,
}

impl Hold {
    #[track_caller]
    pub fn reached(&self) {
        self.arrived
            .recv_timeout(super::PATIENCE)
            .expect("the held request never came");
    }

    pub fn is_reached(&self) -> bool {
        !self.arrived.is_empty()
    }
}

pub fn scripted(asked: &Asked) -> Option<Reply> {
    let scenes: Vec<Value> =
        serde_json::from_str(include_str!("../../../src/cli/tour/script.json")).unwrap();
    let fits = |scene: &&Value| {
        scene["role"] == format!("socratic.{}", asked.role)
            && asked.words.contains(scene["when"].as_str().unwrap_or(""))
    };
    let turns = scenes.iter().find(fits)?["turns"].as_array()?;
    Some(calls(
        turns
            .get(asked.turn)
            .or(turns.last())?
            .as_array()?
            .iter()
            .map(|each| call(each["tool"].as_str().unwrap(), each["arguments"].clone())),
    ))
}

fn answer(state: &Mutex<State>, request: Request, stream: &mut TcpStream) {
    state.lock().unwrap().paths.push(request.path.clone());
    let Some(wire) = Wire::of(&request.path) else {
        let page = state
            .lock()
            .unwrap()
            .pages
            .iter()
            .find(|(ending, _)| request.path.split('?').next().unwrap().ends_with(*ending))
            .map(|(_, page)| page.clone());
        return respond_json(
            stream,
            if page.is_some() { 200 } else { 404 },
            "",
            &page.unwrap_or(json!({})),
        );
    };
    // Coding agents answer to their own makers.
    let is_ours = request
        .headers
        .get("user-agent")
        .is_some_and(|name| name == concat!("socratic/", env!("CARGO_PKG_VERSION")));
    if is_ours && let Err(objection) = super::strict::check(wire, &request) {
        eprintln!("refused: {objection}");
        state.lock().unwrap().refusals.push(objection.clone());
        return respond_json(stream, 400, "", &wire.error(400, &objection));
    }

    let asked = Asked::new(request);
    let (rules, serial) = {
        let mut state = state.lock().unwrap();
        state.asked.push(asked.clone());
        (state.rules.clone(), state.asked.len())
    };
    let ruled = rules.iter().rev().find_map(|rule| rule(&asked));
    let reply = ruled
        .or_else(|| {
            state
                .lock()
                .unwrap()
                .queued
                .get_mut(&asked.role)?
                .pop_front()
        })
        .or_else(|| super::cast::usual(&asked))
        .or_else(|| scripted(&asked));
    let kind = if wire == Wire::Ollama {
        "content-type: application/x-ndjson\r\n"
    } else {
        "content-type: text/event-stream\r\n"
    };
    match reply.unwrap_or_else(|| {
        Reply::Status(
            400,
            None,
            format!("the test has no reply for `{}`", asked.role),
        )
    }) {
        Reply::Status(status, wait, message) => respond_json(
            stream,
            status,
            &wait.map_or(String::new(), |wait| format!("retry-after: {wait}\r\n")),
            &wire.error(status, &message),
        ),
        Reply::Error(200, error) => {
            let frames = wire.frames(&Reply::Text("Let me see".to_owned()), serial, &asked.http);
            respond(
                stream,
                200,
                kind,
                &(frames[0].clone() + &wire.encode(&error)),
            );
        }
        Reply::Error(status, error) => respond_json(stream, status, "", &error),
        reply @ (Reply::Cut | Reply::Stall) => {
            let frames = wire.frames(&Reply::Text("Let me see".to_owned()), serial, &asked.http);
            respond(
                stream,
                200,
                kind,
                &frames[..frames.len().div_ceil(4)].concat(),
            );
            if matches!(reply, Reply::Stall) {
                let _ = stream.read(&mut [0]);
            }
        }
        reply => respond(
            stream,
            200,
            kind,
            &wire.frames(&reply, serial, &asked.http).concat(),
        ),
    }
}

impl Model {
    pub fn start() -> Self {
        let state: Arc<Mutex<State>> = Arc::default();
        let shared = Arc::clone(&state);
        Self {
            url: http::serve(move |request, stream| answer(&shared, request, stream)),
            state,
        }
    }

    /// The next replies to a role.
    pub fn queue(&self, role: &str, replies: impl IntoIterator<Item = Reply>) {
        self.state
            .lock()
            .unwrap()
            .queued
            .entry(role.to_owned())
            .or_default()
            .extend(replies);
    }

    /// Rules come before queued replies, and the latest rule first.
    pub fn rule(&self, rule: impl Fn(&Asked) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().unwrap().rules.push(Arc::new(rule));
    }

    /// What a request for anything but a completion gets.
    pub fn page(&self, ending: &str, page: Value) {
        self.state
            .lock()
            .unwrap()
            .pages
            .insert(ending.to_owned(), page);
    }

    pub fn hold(&self, fits: impl Fn(&Asked) -> bool + Send + Sync + 'static) -> Hold {
        let ((arrive, arrived), (release, released)) = (
            crossbeam_channel::unbounded(),
            crossbeam_channel::unbounded::<()>(),
        );
        self.rule(move |asked| {
            if fits(asked) && arrive.send(()).is_ok() {
                let _ = released.recv();
            }
            None
        });
        Hold {
            arrived,
            _release: release,
        }
    }

    pub fn hold_role(&self, role: &'static str) -> Hold {
        self.hold(move |asked| asked.role == role)
    }

    pub fn all(&self) -> Vec<Asked> {
        self.state.lock().unwrap().asked.clone()
    }

    /// What it has objected to in requests, as the real server would have.
    pub fn refusals(&self) -> Vec<String> {
        self.state.lock().unwrap().refusals.clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.state.lock().unwrap().paths.clone()
    }

    pub fn asked(&self, role: &str) -> Vec<Asked> {
        self.all()
            .into_iter()
            .filter(|asked| asked.role == role)
            .collect()
    }

    #[track_caller]
    pub fn last(&self, role: &str) -> Asked {
        self.asked(role)
            .pop()
            .unwrap_or_else(|| panic!("{role} was never asked"))
    }
}
