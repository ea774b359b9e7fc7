//! Answers a conversation's tool calls, whoever makes them: our own loop or an outside agent.

use super::conversation::{Conversation, Turn};
use super::model::{Call, Reply, Tool};
use super::submission::Submission;
use super::tools::{self, Toolbox};
use crate::flow::{Agent, Stop};
use crate::job::Job;
use crate::store::{RunFolder, disk};
use anyhow::Result;
use serde_json::Value;

/// How often in a row a model may make the same calls.
const MOST_REPEATS: usize = 4;

pub struct Dispatcher<'d> {
    job: &'d Job,
    role: String,
    toolbox: Toolbox<'d>,
    submission: Submission<'d>,
    pub conversation: Conversation,
    repeats: (Vec<(String, Value)>, usize),
}

/// Forgets a read-only step's conversation once its result is journalled, so that a redo starts afresh.
pub fn forget(folder: &RunFolder, path: &str, digest: &str) {
    let _ = disk::remove(&folder.conversation(&format!("{path} {digest}")));
}

impl<'d> Dispatcher<'d> {
    /// Opens the step's conversation. A writer's outlives the step, since later rounds continue it.
    pub fn open(agent: &'d Agent, job: &'d Job, longest_output: usize) -> Result<Self> {
        let mut conversation = Conversation::open(job.folder.conversation(&match &agent.writer {
            Some(writer) => format!("{} {}", writer.conversation, writer.permit.serial()),
            None => format!("{} {}", job.path, job.digest),
        }))?;
        if conversation.is_empty() {
            conversation.add(Turn::User {
                id: None,
                text: super::opening(agent),
            })?;
        }
        Ok(Self {
            job,
            role: agent.role.id(),
            toolbox: Toolbox::new(agent, job, longest_output)?,
            submission: Submission::new(agent, job),
            conversation,
            repeats: Default::default(),
        })
    }

    pub fn submit_tool(&self) -> &Tool {
        &self.submission.tool
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.toolbox
            .tools()
            .into_iter()
            .chain([self.submission.tool.clone()])
            .collect()
    }

    /// Whether the model is going round in a circle, and should be offered nothing but the way out.
    pub fn is_circling(&self) -> bool {
        self.repeats.1 + 2 >= MOST_REPEATS
    }

    pub fn result(&self) -> Option<Value> {
        self.conversation.submitted(&self.job.path).cloned()
    }

    /// Adds the step's messages that the conversation has not heard, and returns them.
    pub fn hear(&mut self) -> Result<Vec<String>> {
        let mut unheard = self.job.messages();
        unheard.retain(|(id, _)| !self.conversation.has_heard(id));
        unheard
            .into_iter()
            .map(|(id, text)| {
                self.conversation
                    .add(Turn::User {
                        id: Some(id),
                        text: text.clone(),
                    })
                    .map(|()| text)
            })
            .collect()
    }

    /// Records what the model has said, before any of its calls is run.
    pub fn record(&mut self, reply: Reply) -> Result<(), Stop> {
        let made = reply
            .calls
            .iter()
            .filter(|call| call.name != self.submission.tool.name);
        let made: Vec<(String, Value)> = made
            .map(|call| (call.name.clone(), call.arguments.clone()))
            .collect();
        let repeats = if !made.is_empty() && made == self.repeats.0 {
            self.repeats.1 + 1
        } else {
            0
        };
        self.repeats = (made, repeats);
        self.conversation.add(Turn::Reply(reply))?;
        if repeats >= MOST_REPEATS {
            // A retry that went on from here would repeat it again.
            forget(&self.job.folder, &self.job.path, &self.job.digest);
            let call = crate::text::headline(
                &format!("{} {}", self.repeats.0[0].0, self.repeats.0[0].1),
                100,
            );
            return Err(Stop::Failed(format!(
                "The model keeps making the same call ({call}). Retry, or set a stronger model for {}.",
                self.role
            )));
        }
        Ok(())
    }

    /// Stops a step that may take no further turn.
    pub fn check_turn(&self, turn: usize) -> Result<(), Stop> {
        self.job.cancel.check()?;
        let bound = self.job.caller.settings.limits.step_turns;
        if turn >= bound {
            return Err(Stop::Held(format!(
                "It has taken {bound} turns without finishing (limits.step_turns). Look at the log; Resume allows as many more."
            )));
        }
        self.job.check_budget()
    }

    /// Runs the calls in order. Reads that stand together run side by side.
    pub fn answer_calls(&mut self) -> Result<(), Stop> {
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
                vec![Turn::Result(
                    "Not run: you had handed in your result.".to_owned(),
                )]
            } else if call.name == self.submission.tool.name {
                let heard = self
                    .job
                    .messages()
                    .iter()
                    .filter(|(id, _)| self.conversation.has_heard(id))
                    .count();
                vec![match self.submission.judge(call.arguments, heard)? {
                    Ok(value) => Turn::Submitted {
                        path: self.job.path.clone(),
                        value,
                    },
                    Err(objection) => Turn::Result(objection),
                }]
            } else {
                self.run_tools(&call, &reads)?
                    .into_iter()
                    .map(Turn::Result)
                    .collect()
            };
            results
                .into_iter()
                .try_for_each(|turn| self.conversation.add(turn))?;
        }
        Ok(())
    }

    /// A call that fails stops the step, so that the user can mend the cause. If it fails again after that, the call
    /// itself may be the cause, so the model is told and can do otherwise.
    fn run_tools(&mut self, call: &Call, reads: &[Call]) -> Result<Vec<String>, Stop> {
        let has_failed = self.conversation.has_failed();
        let results = if reads.is_empty() || has_failed {
            self.change(call).map(|result| vec![result])
        } else {
            self.toolbox.call_all(reads)
        };

        match results {
            Err(Stop::Failed(cause)) if has_failed => {
                Ok(vec![format!("Error: {}", self.job.caller.redact(&cause))])
            }
            Err(Stop::Failed(cause)) if !self.job.cancel.is_set() => {
                self.conversation.add(Turn::Failed)?;
                Err(Stop::Failed(cause))
            }
            results => results,
        }
    }

    fn change(&mut self, call: &Call) -> Result<String, Stop> {
        if self.conversation.was_interrupted() && !self.toolbox.can_repeat(call)? {
            return Ok(
                "This call was interrupted, and may have run in part or in full. Look before you repeat it.".to_owned()
            );
        }
        self.conversation.add(Turn::Started(true))?;
        let result = self.toolbox.call(call);
        // A call that waits for the user is made again when they have acted. One that has failed may have done its work.
        let is_waiting = result
            .as_ref()
            .is_err_and(|stop| !matches!(stop, Stop::Failed(_)));
        if is_waiting && !self.job.cancel.is_set() {
            self.conversation.add(Turn::Started(false))?;
        }
        result
    }
}
