//! A stand-in for a model: replies that are read from a file. Everything around it is real.

use super::{Call, Completion, Failure, Message, Request};
use crate::config::models::Model;
use crate::flow::Role;
use crate::job::Job;
use serde::Deserialize;
use serde_json::Value;

/// The replies of one conversation. The first scene that fits is played.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scene {
    role: String,
    /// Words that the step's first message must hold.
    #[serde(default)]
    when: String,
    /// The last one repeats.
    turns: Vec<Vec<ScriptedCall>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    tool: String,
    arguments: Value,
}

pub(super) fn complete(
    model: &Model,
    job: &Job,
    role: &Role,
    request: &Request,
) -> Result<Completion, Failure> {
    let fatal = |cause: String| {
        Failure::Fatal(format!(
            "The script of {} cannot be played: {cause}.",
            model.provider_name
        ))
    };
    let file = model
        .provider
        .script
        .as_ref()
        .ok_or_else(|| fatal("`script` names no file".to_owned()))?;
    let path = job
        .caller
        .settings_path
        .with_file_name("")
        .join(job.caller.env.expand(file));
    let bytes =
        std::fs::read(&path).map_err(|error| fatal(format!("{}: {error}", path.display())))?;
    let scenes: Vec<Scene> =
        serde_json::from_slice(&bytes).map_err(|error| fatal(error.to_string()))?;
    let fits = |scene: &&Scene| {
        scene.role == role.id()
            && matches!(request.messages.first(), Some(Message::User(opening)) if opening.contains(&scene.when))
    };
    let turn = request
        .messages
        .iter()
        .filter(|message| matches!(message, Message::Reply(_)))
        .count();
    let calls = scenes
        .iter()
        .find(fits)
        .and_then(|scene| scene.turns.get(turn).or(scene.turns.last()))
        .ok_or_else(|| fatal(format!("it has no reply for {}", role.id())))?;
    let call = |(index, call): (usize, &ScriptedCall)| Call {
        id: format!("call_{turn}_{index}"),
        name: call.tool.clone(),
        arguments: call.arguments.clone(),
    };
    Ok(Completion {
        calls: calls.iter().enumerate().map(call).collect(),
        ..Completion::default()
    })
}
