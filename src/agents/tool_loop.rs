//! Our own agent loop: ask the model, run its calls, and go on until it submits a valid result.

use super::conversation::{Conversation, Turn};
use super::dispatcher::Dispatcher;
use super::model::{Call, Client, Ending, Message, Request, Trouble};
use super::{Job, arguments};
use crate::config::models::Model;
use crate::flow::{Agent, Stop};
use crate::text;
use serde_json::Value;

/// How often in a row a model may reply without a usable call.
const MOST_MISSES: usize = 4;
/// Code and JSON take fewer bytes a token than prose, so this errs towards trimming early.
const BYTES_PER_TOKEN: usize = 3;

struct Loop<'l> {
    agent: &'l Agent,
    job: &'l Job,
    client: Client<'l>,
    dispatcher: Dispatcher<'l>,
    misses: usize,
}

pub fn run(agent: &Agent, job: &Job, model: Model) -> Result<Value, Stop> {
    let client = Client::connect(model, agent.role, job)?;
    let dispatcher = Dispatcher::open(agent, job, client.window() * BYTES_PER_TOKEN / 8)?;
    Loop { agent, job, client, dispatcher, misses: 0 }.run()
}

impl Loop<'_> {
    fn run(mut self) -> Result<Value, Stop> {
        let mut turn = 0;
        loop {
            self.dispatcher.answer_calls()?;
            if let Some(result) = self.dispatcher.result() {
                return Ok(result);
            }
            self.dispatcher.check_turn(turn)?;
            self.dispatcher.hear()?;
            if self.dispatcher.conversation.ends_with_reply() {
                self.tell(format!(
                    "Go on with a tool call. Only `{}` hands in a result.",
                    self.dispatcher.submit_tool().name
                ))?;
            }
            self.ask_model()?;
            turn += 1;
        }
    }

    fn tell(&mut self, text: String) -> anyhow::Result<()> {
        self.dispatcher.conversation.add(Turn::User { id: None, text })
    }

    fn ask_model(&mut self) -> Result<(), Stop> {
        let mut tools = self.dispatcher.tools();
        if self.dispatcher.is_circling() {
            let submit = self.dispatcher.submit_tool().clone();
            self.tell(format!(
                "You have made that call three times. Do something else, or call `{}` with what you have.",
                submit.name
            ))?;
            // A writer has work to do before it can submit.
            tools.retain(|tool| tool.name == submit.name || self.agent.writer.is_some());
        }
        let fixed =
            self.agent.prompt.len() + tools.iter().map(|tool| tool.definition().to_string().len()).sum::<usize>();
        let room = (self.client.window() * BYTES_PER_TOKEN * 4 / 5).saturating_sub(fixed);
        let size = |conversation: &Conversation| conversation.messages().iter().map(Message::size).sum::<usize>();
        if size(&self.dispatcher.conversation) > room && self.dispatcher.conversation.trim_to(room * 3 / 5)? {
            self.job.say("Left older tool output out, to stay inside the context window.");
        }
        let too_long = |window: usize| {
            Stop::Failed(format!(
                "The step's input does not fit the model's context window (taken as {window} tokens). Shorten the documents, or use a model with a larger `context_tokens`."
            ))
        };
        if size(&self.dispatcher.conversation) + fixed > self.client.window() * BYTES_PER_TOKEN * 4 / 3 {
            return Err(too_long(self.client.window()));
        }
        let reply = match self.client.complete(&Request {
            system: self.agent.prompt.clone(),
            tools,
            messages: self.dispatcher.conversation.messages(),
        }) {
            Ok(reply) => reply,
            Err(Trouble::TooLong)
                if self.dispatcher.conversation.trim_to(size(&self.dispatcher.conversation) / 2)? =>
            {
                return Ok(());
            }
            Err(Trouble::TooLong) => return Err(too_long(self.client.window())),
            Err(Trouble::Stop(stop)) => return Err(stop),
        };
        if !reply.text.trim().is_empty() && !reply.text.trim_start().starts_with('{') {
            self.job.say(text::clip(reply.text.trim(), 2000));
        }
        let calls =
            if reply.calls.is_empty() { self.call_in_text(&reply.text).into_iter().collect() } else { reply.calls };
        match reply.ending {
            Ending::Refused => Err(Stop::Failed(format!(
                "The model refused. {} Reword the ticket or the answers, or use another model.",
                text::headline(&reply.text, 300)
            ))),
            // A call that was cut off may look whole, so nothing of such a reply is used.
            Ending::Cut => {
                self.miss("its replies are cut off at the output limit. Raise `max_output_tokens` for the provider, or use another model")?;
                Ok(self.tell(
                    "Your last reply was cut off at the output limit and has been discarded. Do less in one reply."
                        .to_owned(),
                )?)
            }
            Ending::Whole => {
                let empty = calls.is_empty();
                let text = if empty && reply.text.trim().is_empty() { "(nothing)".to_owned() } else { reply.text };
                self.dispatcher.record(text, calls, reply.native)?;
                if empty {
                    return self.miss("it replies without calling a tool. Retry, or use a model that can call tools");
                }
                self.misses = 0;
                Ok(())
            }
        }
    }

    fn miss(&mut self, why: &str) -> Result<(), Stop> {
        self.misses += 1;
        if self.misses == 2 && !why.contains("cut off") && self.client.constrain() {
            self.job.say("The server seems to drop tools, so replies are now held to a schema.");
        }
        if self.misses >= MOST_MISSES { Err(Stop::Failed(format!("The model gave no result: {why}."))) } else { Ok(()) }
    }

    /// Weak models write a call, or the bare result, as text.
    fn call_in_text(&self, text: &str) -> Option<Call> {
        let object = arguments::object_in(text)?;
        let name = ["tool", "name"].iter().find_map(|key| object[key].as_str());
        let arguments = ["arguments", "parameters"].iter().find_map(|key| object.get(key));
        let mut required =
            self.dispatcher.submit_tool().schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let (name, arguments) = match name.zip(arguments) {
            Some((name, arguments)) => (name.to_owned(), arguments.clone()),
            None if required.all(|field| object.get(field).is_some()) => {
                (self.dispatcher.submit_tool().name.clone(), object)
            }
            None => return None,
        };
        Some(Call {
            id: format!(
                "call_{}",
                &text::digest([text, &self.dispatcher.conversation.messages().len().to_string()])[..12]
            ),
            name,
            arguments,
        })
    }
}
