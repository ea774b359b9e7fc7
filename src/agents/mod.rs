//! Runs one step: a conversation with a model, through tools that hold it to its role.

pub mod acp;
pub mod arguments;
mod conversation;
mod dispatcher;
mod jsonrpc;
pub mod live_check;
pub mod model;
pub mod probe;
mod submission;
mod tool_loop;
pub mod tools;

pub use dispatcher::forget;

use crate::config::Api;
use crate::config::models::{self, Model};
use crate::flow::{Agent, Stop};
use crate::job::Job;
use serde_json::Value;

pub fn run(agent: &Agent, job: &Job) -> Result<Value, Stop> {
    run_on(
        models::for_role(&job.caller, &agent.role.id(), agent.tier)?,
        agent,
        job,
    )
}

fn run_on(model: Model, agent: &Agent, job: &Job) -> Result<Value, Stop> {
    job.log(format!("{} on {}", agent.role.id(), model.id()));
    if model.api == Api::Acp {
        acp::run(agent, job, &model)
    } else {
        tool_loop::run(agent, job, model)
    }
}

/// The first message of a step: each input between tags of its name.
fn opening(agent: &Agent) -> String {
    let tagged = |name: &str, text: &str| {
        format!(
            "<{name}>\n{}\n</{name}>",
            text.trim()
                .replace(&format!("</{name}>"), &format!("<\\/{name}>"))
        )
    };
    let instructions = agent
        .instructions
        .iter()
        .map(|(file, text)| tagged("repository_instructions", &format!("From {file}:\n{text}")));
    instructions
        .chain(agent.inputs.iter().map(|(name, text)| tagged(name, text)))
        .collect::<Vec<_>>()
        .join("\n\n")
}
