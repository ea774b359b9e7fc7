//! One process of an outside agent: our requests to it, and its requests to us.

use super::known::{Known, SERVER};
use super::wire::Heard;
use crate::agents::dispatcher::Dispatcher;
use crate::agents::jsonrpc::{self, Message};
use crate::config::models::Model;
use crate::flow::Stop;
use crate::job::Job;
use crate::sandbox::process::Tree;
use crate::text;
use agent_client_protocol_schema::v1::{
    CLIENT_METHOD_NAMES as METHODS, ContentBlock, Error, ErrorCode, Meta, PermissionOption,
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionUpdate, ToolCallUpdate, ToolKind,
};
use crossbeam_channel::{Receiver, Sender};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);
/// How long an agent that has handed in its result gets to end its turn and say what it used.
const WINDS_UP_WITHIN: Duration = Duration::from_secs(30);
/// An agent that streams for ever is never silent, and takes no turn.
const MOST_MESSAGES_A_TURN: usize = 100_000;

// A process has one session, so these two leave out its id, as some agents do.

#[derive(Deserialize)]
struct Notice {
    update: SessionUpdate,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionRequest {
    tool_call: ToolCallUpdate,
    options: Vec<PermissionOption>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

pub struct Session<'s> {
    job: &'s Job,
    model: &'s Model,
    pub dispatcher: Dispatcher<'s>,
    /// Whether the agent may write with tools of its own.
    writes_itself: bool,
    process: Option<Tree>,
    to_agent: Sender<Vec<u8>>,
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
        let (to_agent, outgoing) = crossbeam_channel::unbounded::<Vec<u8>>();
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
        let mut process = Tree::spawn(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped()),
        )?;
        if let (Some(mut input), Some(output), Some(errors)) = (
            process.0.stdin.take(),
            process.0.stdout.take(),
            process.0.stderr.take(),
        ) {
            let complain = hear.clone();
            std::thread::spawn(move || {
                outgoing
                    .iter()
                    .try_for_each(|message| input.write_all(&message))
            });
            std::thread::spawn(move || {
                jsonrpc::lines(errors).all(|line| {
                    complain
                        .send(Heard::Complaint(
                            String::from_utf8_lossy(&line).into_owned(),
                        ))
                        .is_ok()
                })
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
            self.job.log(text::clip(said.trim(), 2000));
        }
    }

    pub fn failure(&self, what: &str, remedy: &str) -> Stop {
        let last = if self.said.trim().is_empty() {
            &self.complaints
        } else {
            &self.said
        };
        let last = text::one_line(&console::strip_ansi_codes(
            &last[last.floor_char_boundary(last.len().saturating_sub(400))..],
        ));
        Stop::Failed(format!(
            "{} {what}.{} {remedy}, then retry.",
            self.model.provider_name,
            if last.is_empty() {
                last
            } else {
                format!(" Its last words: {last}")
            }
        ))
    }

    pub fn by_hand(&self) -> String {
        format!(
            "Run `{}` in a terminal to see that it works",
            self.model.provider.command.join(" ")
        )
    }

    fn refusal(&self, error: &Error) -> Stop {
        let details = error
            .data
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let said = text::headline(
            &self
                .job
                .caller
                .redact(&format!("{} {details}", error.message)),
            400,
        );
        if error.code == ErrorCode::AuthRequired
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
    pub fn request<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Stop> {
        self.requests += 1;
        let _ = self
            .to_agent
            .send(jsonrpc::request(self.requests, method, params));
        let stall = Duration::from_secs_f64(self.job.caller.settings.limits.stall_seconds);
        let (mut deadline, mut turn, mut messages) = (Instant::now() + stall, self.calls, 0);
        while Instant::now() < deadline {
            self.job.cancel.check()?;
            let winding_up = self.dispatcher.result().is_some();
            match self.heard.recv_timeout(TICK) {
                Ok(Heard::Agent(Message::Success { id, result })) if id == self.requests => {
                    return serde_json::from_value(result).map_err(|error| {
                        self.failure(
                            &format!("answers `{method}` against the protocol ({error})"),
                            "Update it",
                        )
                    });
                }
                Ok(Heard::Agent(Message::Failure { id, error })) if id == self.requests => {
                    return Err(self.refusal(&error));
                }
                Ok(Heard::Agent(message)) => self.serve_agent(message)?,
                Ok(Heard::Tools(Message::Request(request), stream)) => {
                    let _ = (&*stream).write_all(&self.serve_tools(&request)?);
                }
                Ok(Heard::Tools(..)) => {}
                Ok(Heard::Complaint(line)) => {
                    self.complaints = format!(
                        "{}{line}",
                        &self.complaints[self
                            .complaints
                            .floor_char_boundary(self.complaints.len().saturating_sub(1000))..]
                    );
                    continue;
                }
                Ok(Heard::Exited) => {
                    // Its complaint comes by another pipe, and may be a moment behind.
                    let late =
                        std::iter::from_fn(|| self.heard.recv_timeout(TICK * 4).ok()).take(200);
                    self.complaints.extend(late.filter_map(|heard| {
                        if let Heard::Complaint(line) = heard {
                            Some(line)
                        } else {
                            None
                        }
                    }));
                    return Err(self.failure("has exited without a result", &self.by_hand()));
                }
                Err(_) => continue,
            }
            messages = if std::mem::replace(&mut turn, self.calls) == self.calls {
                messages + 1
            } else {
                0
            };
            if messages > MOST_MESSAGES_A_TURN {
                return Err(self.failure(
                    "goes on talking without calling a tool, and was stopped",
                    "Use another model",
                ));
            }
            if !winding_up {
                deadline = Instant::now()
                    + if self.dispatcher.result().is_some() {
                        WINDS_UP_WITHIN.min(stall)
                    } else {
                        stall
                    };
            }
        }
        Err(self.failure(
            &format!(
                "has been silent for {} seconds, and was stopped",
                stall.as_secs_f64()
            ),
            "Check its connection, or raise limits.stall_seconds",
        ))
    }

    fn serve_agent(&mut self, message: Message) -> Result<(), Stop> {
        match message {
            Message::Notification { method, params } if method == METHODS.session_update => {
                // An update of a kind that is newer than we are says nothing that we need.
                serde_json::from_value(params)
                    .map_or(Ok(()), |Notice { update }| self.on_update(update))?;
            }
            Message::Request(request) if request.method == METHODS.session_request_permission => {
                let outcome = match request.params() {
                    Ok(asked) => Ok(self.permit(&asked)?),
                    Err(error) => Err(error),
                };
                let _ = self.to_agent.send(request.reply(outcome));
            }
            Message::Request(request) => _ = self.to_agent.send(request.refuse()),
            _ => {}
        }
        Ok(())
    }

    fn on_update(&mut self, update: SessionUpdate) -> Result<(), Stop> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) if self.said.len() < 1 << 20 => {
                if let ContentBlock::Text(words) = chunk.content {
                    self.said += &words.text;
                }
            }
            SessionUpdate::UsageUpdate(usage) => {
                if let Some(cost) = usage
                    .cost
                    .filter(|cost| cost.currency == "USD" && cost.amount > 0.0)
                {
                    self.cost = Some(cost.amount);
                }
            }
            // Calls of our tools are logged and counted where they run.
            SessionUpdate::ToolCall(call) if !is_ours(&call.title, Some(call.kind)) => {
                self.log_words();
                self.job.log(text::headline(&call.title, 200));
                self.count_call()?;
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn count_call(&mut self) -> Result<(), Stop> {
        self.calls += 1;
        self.dispatcher.check_turn(self.calls - 1)
    }

    fn permit(&self, request: &PermissionRequest) -> Result<RequestPermissionResponse, Stop> {
        let call = &request.tool_call.fields;
        let title = call.title.as_deref().unwrap_or("a tool of its own");
        let is_for_mcp = request
            .meta
            .as_ref()
            .and_then(|meta| meta.get("is_mcp_tool_approval"))
            == Some(&true.into());
        let is_allowed = self.writes_itself || is_ours(title, call.kind) || is_for_mcp;

        if !is_allowed {
            self.job
                .log(format!("Refused: {}", text::headline(title, 200)));
        } else if call.kind != Some(ToolKind::Read) {
            let places = call.locations.iter().flatten();
            let named: Vec<_> = places
                .filter_map(|place| self.job.scope.resolve(place.path.to_str()?).ok())
                .collect();
            self.job.require_saved(|path| named.contains(path))?;
        }

        let wanted = if is_allowed {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        let outcome = match request.options.iter().find(|option| option.kind == wanted) {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        };
        Ok(RequestPermissionResponse::new(outcome))
    }
}

/// Each agent spells the server's name into a title in a way of its own. A command line can hold it too, but not first.
fn is_ours(title: &str, kind: Option<ToolKind>) -> bool {
    let rest = title
        .trim_start_matches("mcp")
        .trim_start_matches(['_', '.'])
        .strip_prefix(SERVER);
    rest.is_some_and(|rest| {
        rest.starts_with(['_', '.'])
            && rest
                .chars()
                .all(|c| c.is_ascii_lowercase() || "_.".contains(c))
    }) || (title.ends_with(&format!("({SERVER} MCP Server)")) && kind != Some(ToolKind::Execute))
}
