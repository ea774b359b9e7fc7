//! Runs a step on the user's own coding agent, over ACP. It gets our tools, and hands in its result, over MCP.

mod known;
mod launch;
mod login;
mod mcp;
mod session;
mod wire;

pub use wire::relay;

use super::dispatcher::Dispatcher;
use super::model::Message;
use crate::config::models::{self, Model};
use crate::config::{Api, Caller};
use crate::flow::{Agent, Stop, Usage};
use crate::job::Job;
use crate::store::Scope;
use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as METHODS, Implementation, InitializeRequest, McpServer, McpServerStdio,
    NewSessionRequest, NewSessionResponse, PromptRequest, PromptResponse, SetSessionModeRequest,
    StopReason,
};
use known::{Known, SERVER};
use serde::de::IgnoredAny;
use serde_json::Value;
use session::Session;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

/// How often an agent that ends its turn without a result is asked for it.
const MOST_PROMPTS: usize = 3;
/// How much of a conversation a new process is told.
const LONGEST_HISTORY: usize = 200_000;

/// Whether the agent can be started, for `doctor`.
pub fn check(model: &Model, caller: &Caller) -> anyhow::Result<String> {
    launch::program(model, caller).map(|(program, _)| {
        format!(
            "{} is {}. Its login is checked when a step starts.",
            model.id(),
            program.display()
        )
    })
}

/// The roles that the settings give to an agent whose own tools stay on.
pub fn unfamiliar_roles(caller: &Caller) -> Vec<String> {
    let unfamiliar =
        |model: Model| model.api == Api::Acp && Known::of(&model.provider.command).is_none();
    crate::workflows::roles()
        .filter(|role| models::for_role(caller, &role.id(), role.tier).is_ok_and(unfamiliar))
        .map(|role| role.id())
        .collect()
}

fn fingerprint(scope: &Scope) -> BTreeSet<(PathBuf, u64, SystemTime)> {
    let files = scope
        .walker(&scope.top)
        .build()
        .flatten()
        .filter_map(|entry| {
            Some((
                entry.metadata().ok().filter(|file| !file.is_dir())?,
                entry.into_path(),
            ))
        });
    files
        .map(|(file, path)| (path, file.len(), crate::platform::changed_at(&file)))
        .collect()
}

pub fn run(agent: &Agent, job: &Job, model: &Model) -> Result<Value, Stop> {
    let mut dispatcher = Dispatcher::open(agent, job, usize::MAX)?;
    dispatcher.answer_calls()?;
    if let Some(result) = dispatcher.result() {
        return Ok(result);
    }
    dispatcher.check_turn(0)?;
    dispatcher.hear()?;
    let scratch = tempfile::Builder::new()
        .prefix("socratic-step-")
        .tempdir()
        .map_err(anyhow::Error::from)?;
    let channel = crossbeam_channel::bounded(64);
    let socket = wire::ToolSocket::open(scratch.path(), channel.0.clone())?;
    let tools: Vec<String> = dispatcher
        .tools()
        .into_iter()
        .map(|tool| tool.name)
        .collect();
    let launch = launch::prepare(
        job,
        model,
        agent.writer.is_some(),
        &tools,
        scratch.path(),
        &socket.path,
    )?;
    let (before, began) = (
        agent.writer.is_none().then(|| fingerprint(&job.scope)),
        Instant::now(),
    );
    let writes_itself = agent.writer.is_some() && Known::of(&model.provider.command).is_none();
    let mut session = Session::start(
        job,
        model,
        dispatcher,
        launch.command,
        channel,
        writes_itself,
    )?;

    let arguments = vec!["mcp".to_owned(), socket.path.display().to_string()];
    let server =
        McpServer::Stdio(McpServerStdio::new(SERVER, crate::platform::program()).args(arguments));
    let opening = NewSessionRequest::new(&launch.folder)
        .mcp_servers(vec![server])
        .meta(launch.recipe.meta.as_object().cloned());
    let result = converse(&mut session, agent, job, model, opening, launch.recipe.mode);
    session.end();
    let (after, editors) = (
        before.as_ref().map(|_| fingerprint(&job.scope)),
        job.editors()?,
    );
    let changed = before
        .iter()
        .zip(&after)
        .flat_map(|(before, after)| before.symmetric_difference(after))
        .filter(|(path, ..)| !editors.saved_since(path, began));
    let changed = text_list(changed.map(|(path, ..)| job.scope.relative(path)).collect());
    match launch.confined {
        _ if changed.is_empty() => {}
        true => job.log(format!(
            "Meanwhile {changed} changed. The agent could not write there."
        )),
        false => {
            return Err(Stop::Failed(format!(
                "{changed} changed while {} had a read-only role and no sandbox. If that was not you, revert it. Then retry.",
                model.provider_name
            )));
        }
    }
    result
}

fn text_list(files: BTreeSet<String>) -> String {
    crate::text::headline(
        &files.into_iter().take(50).collect::<Vec<_>>().join(", "),
        300,
    )
}

/// The role's prompt and inputs, and what an earlier process of the same conversation has done.
fn first_prompt(agent: &Agent, dispatcher: &mut Dispatcher) -> anyhow::Result<String> {
    let conversation = &mut dispatcher.conversation;
    if conversation.size() > LONGEST_HISTORY {
        conversation.trim_to(LONGEST_HISTORY)?;
    }
    if conversation.size() > LONGEST_HISTORY {
        conversation.trim_last_to(LONGEST_HISTORY)?;
    }

    let messages: Vec<String> = dispatcher
        .conversation
        .messages()
        .iter()
        .map(Message::in_words)
        .collect();
    let history = if messages.len() > 1 {
        format!(
            "\n\n<so_far>\n{}\n</so_far>\nGo on from there.",
            messages[1..].join("\n\n")
        )
    } else {
        String::new()
    };
    Ok(format!(
        "{}\nYour tools come from the `{SERVER}` MCP server, and may carry its name as a prefix. Reach the repository through them.\n\n{}{history}",
        agent.prompt, messages[0]
    ))
}

fn converse(
    session: &mut Session,
    agent: &Agent,
    job: &Job,
    model: &Model,
    opening: NewSessionRequest,
    mode: Option<&str>,
) -> Result<Value, Stop> {
    let client = Implementation::new("socratic", env!("CARGO_PKG_VERSION"));
    session.request::<IgnoredAny>(
        METHODS.initialize,
        InitializeRequest::new(ProtocolVersion::V1).client_info(client),
    )?;
    let id = session
        .request::<NewSessionResponse>(METHODS.session_new, opening)?
        .session_id;
    if let Some(mode) = mode {
        session.request::<IgnoredAny>(
            METHODS.session_set_mode,
            SetSessionModeRequest::new(id.clone(), mode.to_owned()),
        )?;
    }

    let mut prompt = first_prompt(agent, &mut session.dispatcher)?;
    let mut paid = 0.0;
    for _ in 0..MOST_PROMPTS {
        let calls = session.calls;
        let request = PromptRequest::new(id.clone(), vec![prompt.into()]);
        let ended = session.request::<PromptResponse>(METHODS.session_prompt, request);

        let mut usage = usage(ended.as_ref().ok(), session, session.calls - calls);
        usage.cost = model.price.map(|price| price.of(&usage)).or(session
            .cost
            .map(|cost| cost - std::mem::replace(&mut paid, cost)));
        job.spend(usage);
        if let Some(result) = session.dispatcher.result() {
            return Ok(result);
        }
        if ended?.stop_reason == StopReason::Refusal {
            return Err(session.failure("has refused", "Reword the ticket or the answers"));
        }
        job.check_budget()?;
        prompt = format!(
            "You have handed in no result. Other tools are refused here: go on with those of `{SERVER}`, and end by calling its `{}`.",
            session.dispatcher.submit_tool().name
        );
    }
    Err(session.failure(
        "ends its turns without a result",
        &format!("{} and can use MCP servers", session.by_hand()),
    ))
}

/// What the agent says that a turn used, or else an estimate, so that the budget still binds.
fn usage(ended: Option<&PromptResponse>, session: &Session, calls: usize) -> Usage {
    let mut usage = Usage {
        requests: calls as u64 + 1,
        ..Usage::default()
    };
    if let Some(said) = ended.and_then(|ended| ended.usage.as_ref()) {
        usage.cached = said.cached_read_tokens.unwrap_or(0);
        usage.cache_written = said.cached_write_tokens.unwrap_or(0);
        usage.input = said.input_tokens + usage.cached + usage.cache_written;
        usage.output = said.output_tokens;
    }

    // Gemini reports it in a field of its own.
    if let Some(quota) = ended.and_then(|ended| ended.meta.as_ref()?.get("quota")) {
        let tokens = |name: &str| quota["token_count"][name].as_u64().unwrap_or(0);
        usage.input = usage.input.max(tokens("input_tokens"));
        usage.output = usage.output.max(tokens("output_tokens"));
    }
    if usage.input == 0 {
        usage.input = session.dispatcher.conversation.size() as u64 * usage.requests / 4;
    }
    usage
}
