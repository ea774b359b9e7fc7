//! The `submit_<role>` tool, with which a step ends.

use super::arguments;
use super::model::{Tool, trim_schema};
use crate::flow::{Agent, Check, Choice, Rejection, Stop};
use crate::job::Job;
use serde_json::{Value, json};
use std::cell::Cell;

const MOST_OBJECTIONS: usize = 3;

pub struct Submission<'s> {
    agent: &'s Agent,
    job: &'s Job,
    pub tool: Tool,
    objections: usize,
    asked_before: bool,
}

/// The schema of a step's result, with some of its choices.
fn schema_with(agent: &Agent, is_wanted: impl Fn(&&Choice) -> bool) -> Value {
    let mut schema = (agent.schema)();
    trim_schema(&mut schema);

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

/// Finds a word that is not among its field's choices.
fn unlisted_word(value: &Value, schema: &Value) -> Option<Rejection> {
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
            let choices = choices.join(", ");
            Some(Rejection::Schema(format!(
                "`{word}` is not one of: {choices}"
            )))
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
    fn echoed_description(&self, arguments: &Value) -> Option<Rejection> {
        let (name, _) = arguments.as_object()?.iter().find(|(name, value)| {
            value.is_string() && self.tool.schema["properties"][name]["description"] == **value
        })?;
        Some(Rejection::Schema(format!(
            "`{name}` only repeats its own description"
        )))
    }

    /// Checks a result, first against the schema and then as the step asks. It fails if a file
    /// cannot be read.
    fn check(
        &self,
        arguments: Value,
        messages_read: usize,
    ) -> anyhow::Result<Result<Value, Rejection>> {
        let arguments = arguments::coerce(arguments, &self.tool.schema);
        if let Some(rejection) = self.echoed_description(&arguments) {
            return Ok(Err(rejection));
        }
        let closed = schema_with(self.agent, |choice| choice.is_closed);
        if let Some(rejection) = unlisted_word(&arguments, &closed) {
            return Ok(Err(rejection));
        }

        let read_error = Cell::new(None);
        let read = |file: &str| match self.job.scope.text(file) {
            Ok(text) => text,
            Err(error) => {
                read_error.set(Some(error));
                None
            }
        };
        let check = Check {
            observed: &self.job.probes(),
            read: &read,
            asked_before: self.asked_before,
            messages_read,
        };

        let checked = (self.agent.check)(arguments, &check);
        match read_error.take() {
            Some(error) => Err(error),
            None => Ok(checked),
        }
    }

    /// The checked result, or the objection to send back. Too many objections end the step.
    pub fn judge(
        &mut self,
        arguments: Value,
        messages_read: usize,
    ) -> Result<Result<Value, String>, Stop> {
        let rejection = match self.check(arguments, messages_read)? {
            Ok(result) => return Ok(Ok(result)),
            Err(rejection) => rejection,
        };

        self.job.log(format!("Result sent back: {rejection}"));
        self.objections += 1;
        self.asked_before |= matches!(rejection, Rejection::Content(_));

        if self.objections > MOST_OBJECTIONS {
            return Err(Stop::Failed(format!(
                "The model gave no valid result in {} tries. {rejection} Retry, or set a stronger model for {}.",
                self.objections,
                self.agent.role.id()
            )));
        }
        Ok(Err(format!("Not accepted. {rejection}")))
    }
}
