//! One process of an outside agent: our requests to it, and its requests to us.

use super::known::{Known, SERVER};
use super::wire::Heard;
use crate::agents::Job;
use crate::agents::dispatcher::Dispatcher;
use crate::agents::jsonrpc;
use crate::config::models::Model;
use crate::flow::Stop;
use crate::sandbox::process::Tree;
use crate::text;
use crossbeam_channel::{Receiver, Sender};
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);
/// How long an agent that has handed in its result gets to end its turn and say what it used.
const WINDS_UP_WITHIN: Duration = Duration::from_secs(30);
/// An agent that streams for ever is never silent, and takes no turn.
const MOST_MESSAGES_A_TURN: usize = 100_000;
const AUTH_REQUIRED: i64 = -32000;

pub struct Session<'s> {
    job: &'s Job,
    model: &'s Model,
    pub dispatcher: Dispatcher<'s>,
    /// Whether the agent may write with tools of its own.
    writes_itself: bool,
    process: Option<Tree>,
    to_agent: Sender<Value>,
    heard: Receiver<Heard>,
    requests: u64,
    pub calls: usize,
    said: String,
    complaints: String,
    /// In US dollars, for the whole session, if the agent says.
    pub cost: Option<f64>,
}

impl<'s> Session<'s> {
    pub fn start(
        job: &'s Job,
        model: &'s Model,
        dispatcher: Dispatcher<'s>,
        mut command: Command,
        (hear, heard): (Sender<Heard>, Receiver<Heard>),
        writes_itself: bool,
    ) -> Result<Self, Stop> {
        let (to_agent, outgoing) = crossbeam_channel::unbounded();
        let (said, complaints) = Default::default();
        let mut session = Self {
            job,
            model,
            dispatcher,
            writes_itself,
            process: None,
            to_agent,
            heard,
            requests: 0,
            calls: 0,
            said,
            complaints,
            cost: None,
        };
        let mut process = Tree::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        if let (Some(mut input), Some(output), Some(errors)) =
            (process.0.stdin.take(), process.0.stdout.take(), process.0.stderr.take())
        {
            let complain = hear.clone();
            std::thread::spawn(move || {
                outgoing.iter().try_for_each(|message| input.write_all(&jsonrpc::encode(message)))
            });
            std::thread::spawn(move || {
                jsonrpc::lines(errors)
                    .all(|line| complain.send(Heard::Complaint(String::from_utf8_lossy(&line).into_owned())).is_ok())
            });
            std::thread::spawn(move || {
                jsonrpc::messages(output)
                    .map(Heard::Agent)
                    .chain([Heard::Exited])
                    .all(|message| hear.send(message).is_ok())
            });
        }
        session.process = Some(process);
        Ok(session)
    }

    /// Ends the agent's whole process tree.
    pub fn end(mut self) {
        self.process = None;
        self.log_words();
    }

    pub(super) fn log_words(&mut self) {
        let said = std::mem::take(&mut self.said);
        if !said.trim().is_empty() {
            self.job.say(text::clip(said.trim(), 2000));
        }
    }

    pub fn failure(&self, what: &str, remedy: &str) -> Stop {
        let last = if self.said.trim().is_empty() { &self.complaints } else { &self.said };
        let last = text::one_line(&console::strip_ansi_codes(
            &last[last.floor_char_boundary(last.len().saturating_sub(400))..],
        ));
        Stop::Failed(format!(
            "{} {what}.{} {remedy}, then retry.",
            self.model.provider_name,
            if last.is_empty() { last } else { format!(" Its last words: {last}") }
        ))
    }

    pub fn by_hand(&self) -> String {
        format!("Run `{}` in a terminal to see that it works", self.model.provider.command.join(" "))
    }

    fn refusal(&self, error: &Value) -> Stop {
        let said = text::headline(
            &format!(
                "{} {}",
                error["message"].as_str().unwrap_or(""),
                error.get("data").map(Value::to_string).unwrap_or_default()
            ),
            400,
        );
        if error["code"] == AUTH_REQUIRED
            || ["authenticat", "log in", "login", "api key", "401"]
                .iter()
                .any(|sign| said.to_lowercase().contains(sign))
        {
            let remedy = Known::of(&self.model.provider.command).map_or(
                "Log in to it, and name its `login_folders` or `pass_env` in the settings",
                Known::how_to_log_in,
            );
            return Stop::Failed(format!(
                "{} is not logged in ({said}). {remedy}, then retry.",
                self.model.provider_name
            ));
        }
        self.failure(&format!("reports an error: {said}"), &self.by_hand())
    }

    /// Sends a request, and serves the agent until it replies.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, Stop> {
        self.requests += 1;
        let _ = self.to_agent.send(json!({"id": self.requests, "method": method, "params": params}));
        let stall = Duration::from_secs_f64(self.job.caller.settings.limits.stall_seconds);
        let (mut deadline, mut turn, mut messages) = (Instant::now() + stall, self.calls, 0);
        while Instant::now() < deadline {
            self.job.cancel.check()?;
            let winding_up = self.dispatcher.result().is_some();
            match self.heard.recv_timeout(TICK) {
                Ok(Heard::Agent(mut message)) if message["id"] == self.requests && message["method"].is_null() => {
                    return if message["error"].is_null() {
                        Ok(message["result"].take())
                    } else {
                        Err(self.refusal(&message["error"]))
                    };
                }
                Ok(Heard::Agent(message)) => self.hear_agent(&message)?,
                Ok(Heard::Tools(message, _)) if message["id"].is_null() => {}
                Ok(Heard::Tools(message, stream)) => {
                    _ = (&*stream).write_all(&jsonrpc::encode(jsonrpc::reply(&message, self.serve_tools(&message)?)))
                }
                Ok(Heard::Complaint(line)) => {
                    self.complaints = format!(
                        "{}{line}",
                        &self.complaints
                            [self.complaints.floor_char_boundary(self.complaints.len().saturating_sub(1000))..]
                    );
                    continue;
                }
                Ok(Heard::Exited) => {
                    // Its complaint comes by another pipe, and may be a moment behind.
                    let late = std::iter::from_fn(|| self.heard.recv_timeout(TICK * 4).ok()).take(200);
                    self.complaints.extend(
                        late.filter_map(|heard| if let Heard::Complaint(line) = heard { Some(line) } else { None }),
                    );
                    return Err(self.failure("has exited without a result", &self.by_hand()));
                }
                Err(_) => continue,
            }
            messages = if std::mem::replace(&mut turn, self.calls) == self.calls { messages + 1 } else { 0 };
            if messages > MOST_MESSAGES_A_TURN {
                return Err(
                    self.failure("goes on talking without calling a tool, and was stopped", "Use another model")
                );
            }
            if !winding_up {
                deadline = Instant::now()
                    + if self.dispatcher.result().is_some() { WINDS_UP_WITHIN.min(stall) } else { stall };
            }
        }
        Err(self.failure(
            &format!("has been silent for {} seconds, and was stopped", stall.as_secs_f64()),
            "Check its connection, or raise limits.stall_seconds",
        ))
    }

    fn hear_agent(&mut self, message: &Value) -> Result<(), Stop> {
        let update = &message["params"]["update"];
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") if self.said.len() < 1 << 20 => {
                self.said += update["content"]["text"].as_str().unwrap_or("")
            }
            Some("usage_update") if update["cost"]["currency"] == "USD" => {
                self.cost = update["cost"]["amount"].as_f64().filter(|cost| *cost > 0.0)
            }
            // Calls of our tools are logged and counted where they run.
            Some("tool_call") if !is_ours(update) => {
                self.log_words();
                self.job.say(text::headline(update["title"].as_str().unwrap_or("A tool of its own"), 200));
                self.count_call()?;
            }
            _ => {}
        }
        if message["method"].is_string() && !message["id"].is_null() {
            let result = (message["method"] == "session/request_permission")
                .then(|| self.permit(&message["params"]))
                .transpose()?;
            let _ = self.to_agent.send(jsonrpc::reply(message, result));
        }
        Ok(())
    }

    pub(super) fn count_call(&mut self) -> Result<(), Stop> {
        self.calls += 1;
        self.dispatcher.check_turn(self.calls - 1)
    }

    fn permit(&self, request: &Value) -> Result<Value, Stop> {
        let call = &request["toolCall"];
        let allowed = self.writes_itself || is_ours(call) || request["_meta"]["is_mcp_tool_approval"] == true;
        let named: Vec<_> = call["locations"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|place| self.job.scope.resolve(place["path"].as_str()?).ok())
            .collect();
        if allowed && call["kind"] != "read" {
            self.job.spare_unsaved(|path| named.contains(path))?;
        } else if !allowed {
            self.job.say(format!(
                "Refused: {}",
                text::headline(call["title"].as_str().unwrap_or("a tool of its own"), 200)
            ));
        }
        let wanted = if allowed { "allow_once" } else { "reject_once" };
        let option = request["options"].as_array().into_iter().flatten().find(|option| option["kind"] == wanted);
        Ok(
            json!({"outcome": option.map_or(json!({"outcome": "cancelled"}), |option| json!({"outcome": "selected", "optionId": option["optionId"]}))}),
        )
    }
}

/// Each agent spells the server's name into a title in a way of its own. A command line can hold it too, but not first.
fn is_ours(call: &Value) -> bool {
    let title = call["title"].as_str().unwrap_or("");
    let rest = title.trim_start_matches("mcp").trim_start_matches(['_', '.']).strip_prefix(SERVER);
    rest.is_some_and(|rest| {
        rest.starts_with(['_', '.']) && rest.chars().all(|c| c.is_ascii_lowercase() || "_.".contains(c))
    }) || (title.ends_with(&format!("({SERVER} MCP Server)")) && call["kind"] != "execute")
}
