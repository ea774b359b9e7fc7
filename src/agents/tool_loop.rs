//! Our own agent loop: ask the model, run its calls, and go on until it submits a valid result.

use super::conversation::{Conversation, Turn};
use super::model::{Call, Client, Ending, Message, Request, Trouble};
use super::submission::Submission;
use super::tools::{self, Toolbox};
use super::{Job, arguments};
use crate::config::models::Model;
use crate::flow::{Agent, Stop};
use crate::store::disk;
use crate::text;
use serde_json::Value;

/// How often in a row a model may reply without a usable call, or make the same calls.
const MOST_MISSES: usize = 4;
const MOST_REPEATS: usize = 4;
/// Code and JSON take fewer bytes a token than prose, so this errs towards trimming early.
const BYTES_PER_TOKEN: usize = 3;

struct Loop<'l> {
    agent: &'l Agent,
    job: &'l Job,
    client: Client<'l>,
    toolbox: Toolbox<'l>,
    submission: Submission<'l>,
    conversation: Conversation,
    misses: usize,
    repeats: (Vec<(String, Value)>, usize),
}

/// Where a step's conversation is kept. A writer's outlives the step, since later rounds continue it.
pub fn conversation_path(agent: &Agent, job: &Job) -> std::path::PathBuf {
    job.folder.conversation(&match &agent.writer {
        Some(writer) => format!("{} {}", writer.conversation, writer.permit.serial()),
        None => format!("{} {}", job.path, job.digest),
    })
}

pub fn run(agent: &Agent, job: &Job, model: Model) -> Result<Value, Stop> {
    let conversation = Conversation::open(conversation_path(agent, job))?;
    job.say(format!("{} on {}", agent.role.id(), model.id()));
    let client = Client::connect(model, agent.role, job)?;
    let toolbox = Toolbox::new(agent, job, client.window() * BYTES_PER_TOKEN / 8);
    Loop {
        agent,
        job,
        client,
        toolbox,
        submission: Submission::new(agent, job),
        conversation,
        misses: 0,
        repeats: Default::default(),
    }
    .run()
}

/// Forgets a read-only step's conversation once its result is journalled, so that a redo starts afresh.
pub fn forget(folder: &crate::store::RunFolder, path: &str, digest: &str) {
    let _ = disk::remove(&folder.conversation(&format!("{path} {digest}")));
}

impl Loop<'_> {
    fn run(mut self) -> Result<Value, Stop> {
        if self.conversation.is_empty() {
            self.tell(super::opening(self.agent))?;
        }
        let bound = self.job.caller.settings.limits.step_turns;
        for turn in 0.. {
            self.answer_calls()?;
            if let Some(result) = self.conversation.submitted(&self.job.path) {
                return Ok(result.clone());
            }
            self.job.cancel.check()?;
            if turn == bound {
                break;
            }
            self.job.check_budget()?;
            for (id, text) in self.job.messages() {
                if !self.conversation.has_heard(&id) {
                    self.conversation.add(Turn::User { id: Some(id), text })?;
                }
            }
            if self.conversation.ends_with_reply() {
                self.tell(format!("Go on with a tool call. Only `{}` hands in a result.", self.submission.tool.name))?;
            }
            self.ask_model()?;
        }
        Err(Stop::Held(format!(
            "It has taken {bound} turns without finishing (limits.step_turns). Look at the log; Resume allows as many more."
        )))
    }

    fn tell(&mut self, text: String) -> anyhow::Result<()> {
        self.conversation.add(Turn::User { id: None, text })
    }

    fn ask_model(&mut self) -> Result<(), Stop> {
        let mut tools = self.toolbox.tools();
        tools.push(self.submission.tool.clone());
        let fixed =
            self.agent.prompt.len() + tools.iter().map(|tool| tool.definition().to_string().len()).sum::<usize>();
        let room = (self.client.window() * BYTES_PER_TOKEN * 4 / 5).saturating_sub(fixed);
        let size = |conversation: &Conversation| conversation.messages().iter().map(Message::size).sum::<usize>();
        if size(&self.conversation) > room && self.conversation.trim_to(room * 3 / 5)? {
            self.job.say("Left older tool output out, to stay inside the context window.");
        }
        let too_long = |window: usize| {
            Stop::Failed(format!(
                "The step's input does not fit the model's context window (taken as {window} tokens). Shorten the documents, or use a model with a larger `context_tokens`."
            ))
        };
        if size(&self.conversation) + fixed > self.client.window() * BYTES_PER_TOKEN * 4 / 3 {
            return Err(too_long(self.client.window()));
        }
        let reply = match self.client.complete(&Request {
            system: self.agent.prompt.clone(),
            tools,
            messages: self.conversation.messages(),
        }) {
            Ok(reply) => reply,
            Err(Trouble::TooLong) if self.conversation.trim_to(size(&self.conversation) / 2)? => return Ok(()),
            Err(Trouble::TooLong) => return Err(too_long(self.client.window())),
            Err(Trouble::Stop(stop)) => return Err(stop),
        };
        if !reply.text.trim().is_empty() {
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
                let (empty, repeated) = (calls.is_empty(), self.count_repeats(&calls));
                let text = if empty && reply.text.trim().is_empty() { "(nothing)".to_owned() } else { reply.text };
                self.conversation.add(Turn::Reply { text, calls, native: reply.native })?;
                if repeated >= MOST_REPEATS {
                    return Err(Stop::Failed(
                        "The model keeps making the same call. Retry, or use a stronger model.".to_owned(),
                    ));
                }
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

    fn count_repeats(&mut self, calls: &[Call]) -> usize {
        let calls: Vec<(String, Value)> = calls
            .iter()
            .filter(|call| call.name != self.submission.tool.name)
            .map(|call| (call.name.clone(), call.arguments.clone()))
            .collect();
        let count = if !calls.is_empty() && calls == self.repeats.0 { self.repeats.1 + 1 } else { 0 };
        self.repeats = (calls, count);
        count
    }

    /// Weak models write a call, or the bare result, as text.
    fn call_in_text(&self, text: &str) -> Option<Call> {
        let object = arguments::object_in(text)?;
        let name = ["tool", "name"].iter().find_map(|key| object[key].as_str());
        let arguments = ["arguments", "parameters"].iter().find_map(|key| object.get(key));
        let mut required =
            self.submission.tool.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let (name, arguments) = match name.zip(arguments) {
            Some((name, arguments)) => (name.to_owned(), arguments.clone()),
            None if required.all(|field| object.get(field).is_some()) => (self.submission.tool.name.clone(), object),
            None => return None,
        };
        Some(Call {
            id: format!("call_{}", &text::digest([text, &self.conversation.messages().len().to_string()])[..12]),
            name,
            arguments,
        })
    }

    /// Runs the calls in order. Reads that stand together run side by side.
    fn answer_calls(&mut self) -> Result<(), Stop> {
        while let Some(call) = self.conversation.unanswered().first().cloned() {
            self.job.cancel.check()?;
            let reads: Vec<Call> = self
                .conversation
                .unanswered()
                .iter()
                .take_while(|call| tools::only_reads(&call.name))
                .take(16)
                .cloned()
                .collect();
            let results = if self.conversation.submitted(&self.job.path).is_some() {
                vec![Turn::Result("Not run: you had handed in your result.".to_owned())]
            } else if call.name == self.submission.tool.name {
                vec![match self.submission.judge(call.arguments, self.conversation.heard())? {
                    Ok(value) => Turn::Submitted { path: self.job.path.clone(), value },
                    Err(objection) => Turn::Result(objection),
                }]
            } else if !reads.is_empty() {
                self.toolbox.call_all(&reads)?.into_iter().map(Turn::Result).collect()
            } else {
                vec![Turn::Result(self.change(&call)?)]
            };
            results.into_iter().try_for_each(|turn| self.conversation.add(turn))?;
        }
        Ok(())
    }

    fn change(&mut self, call: &Call) -> Result<String, Stop> {
        if self.conversation.was_interrupted() && !self.toolbox.can_repeat(call) {
            return Ok(
                "This call was interrupted, and may have run in part or in full. Look before you repeat it.".to_owned()
            );
        }
        self.conversation.add(Turn::Started(true))?;
        let result = self.toolbox.call(call);
        // A call that waits for the user is made again when they have acted.
        if result.is_err() && !self.job.cancel.is_set() {
            self.conversation.add(Turn::Started(false))?;
        }
        result
    }
}
