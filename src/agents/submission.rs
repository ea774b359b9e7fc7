//! The `submit_<role>` tool, with which a step ends.

use super::arguments;
use super::model::Tool;
use crate::flow::{Agent, Check, Choice, SCHEMA_OBJECTION, Stop};
use crate::job::Job;
use serde_json::{Value, json};

const MOST_OBJECTIONS: usize = 3;

pub struct Submission<'s> {
    agent: &'s Agent,
    job: &'s Job,
    pub tool: Tool,
    objections: usize,
    asked_before: bool,
}

/// Leaves out what a schema says that costs tokens and tells a model nothing.
fn trim(schema: &mut Value) {
    if let Some(fields) = schema.as_object_mut() {
        fields.retain(|name, value| {
            !matches!(name.as_str(), "default" | "format" | "minimum") && *value != ""
        });
    }
    schema.get_mut("items").into_iter().for_each(trim);
    schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|fields| fields.values_mut())
        .for_each(trim);
}

/// The schema of a step's result, with some of its choices.
fn schema_with(agent: &Agent, is_wanted: impl Fn(&&Choice) -> bool) -> Value {
    let mut schema = (agent.schema)();
    trim(&mut schema);

    for choice in agent.choices.iter().filter(is_wanted) {
        let place = format!(
            "/properties/{}",
            choice.field.replace('.', "/items/properties/")
        );
        schema
            .pointer_mut(&place)
            .expect("a choice names a field of the result")["enum"] = json!(choice.words);
    }
    schema
}

/// The objection to a word that is not among its field's choices.
fn unlisted_word(value: &Value, schema: &Value) -> Option<String> {
    match value {
        Value::Array(items) => items
            .iter()
            .find_map(|item| unlisted_word(item, &schema["items"])),
        Value::Object(fields) => fields
            .iter()
            .find_map(|(name, field)| unlisted_word(field, &schema["properties"][name])),
        Value::String(word) => {
            let choices = schema["enum"]
                .as_array()
                .filter(|choices| !choices.contains(value))?;
            let choices: Vec<&str> = choices.iter().filter_map(Value::as_str).collect();
            Some(format!(
                "{SCHEMA_OBJECTION}: `{word}` is not one of: {}.",
                choices.join(", ")
            ))
        }
        _ => None,
    }
}

impl<'s> Submission<'s> {
    pub fn new(agent: &'s Agent, job: &'s Job) -> Self {
        let tool = Tool {
            name: format!("submit_{}", agent.role.name),
            description: "Hands in your result, and ends your work.".to_owned(),
            schema: schema_with(agent, |_| true),
        };
        Self {
            agent,
            job,
            tool,
            objections: 0,
            asked_before: false,
        }
    }

    /// A weak model hands a field's description back as its value.
    fn echo(&self, arguments: &Value) -> Option<String> {
        let echoed = arguments.as_object()?.iter().find(|(name, value)| {
            value.is_string() && self.tool.schema["properties"][name]["description"] == **value
        })?;
        Some(format!(
            "{SCHEMA_OBJECTION}: `{}` only repeats its own description.",
            echoed.0
        ))
    }

    /// The checked result, or the objection to send back. Too many objections end the step.
    pub fn judge(&mut self, arguments: Value, heard: usize) -> Result<Result<Value, String>, Stop> {
        let observed = self
            .job
            .observed
            .lock()
            .map(|observed| observed.clone())
            .unwrap_or_default();
        let failure = std::cell::Cell::new(None);
        let read = |file: &str| {
            self.job
                .scope
                .text(file)
                .map_err(|error| failure.set(Some(error)))
                .unwrap_or(None)
        };
        let check = Check {
            observed: &observed,
            read: &read,
            asked_before: self.asked_before,
            heard,
        };
        let arguments = arguments::coerce(arguments, &self.tool.schema);
        let verdict = match self.echo(&arguments).or_else(|| {
            unlisted_word(
                &arguments,
                &schema_with(self.agent, |choice| choice.is_closed),
            )
        }) {
            Some(objection) => Err(objection),
            None => (self.agent.check)(arguments, &check),
        };
        failure.take().map_or(Ok(()), Err)?;
        let objection = match verdict {
            Ok(result) => return Ok(Ok(result)),
            Err(objection) => objection,
        };
        self.job.log(format!("Result sent back: {objection}"));
        self.objections += 1;
        self.asked_before |= !objection.starts_with(SCHEMA_OBJECTION);
        if self.objections > MOST_OBJECTIONS {
            return Err(Stop::Failed(format!(
                "The model gave no valid result in {} tries. {objection} Retry, or set a stronger model for {}.",
                self.objections,
                self.agent.role.id()
            )));
        }
        Ok(Err(format!("Not accepted. {objection}")))
    }
}
