//! The tools that a step may call. Those that change anything exist only where there is a permit.

mod read;
mod write;

use super::arguments;
use super::model::{Call, Tool};
use super::probe::Prober;
use crate::flow::{Agent, Reads, Stop, Writer};
use crate::job::Job;
use crate::text;
use serde_json::Value;

pub use read::{glob, grep};

const LONGEST_OUTPUT: usize = 24_000;

/// Why a call gave no output: something to tell the model, or a reason to stop the step.
enum Refusal {
    Model(String),
    Stop(Stop),
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Model(message)
    }
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::Stop(error.into())
    }
}

pub fn only_reads(tool: &str) -> bool {
    matches!(tool, "read" | "grep" | "glob")
}

pub struct Toolbox<'t> {
    job: &'t Job,
    reads: bool,
    writer: Option<&'t Writer>,
    prober: Option<Prober<'t>>,
    longest_output: usize,
}

fn field<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or("")
}

impl<'t> Toolbox<'t> {
    pub fn new(agent: &'t Agent, job: &'t Job, longest_output: usize) -> anyhow::Result<Self> {
        let prober = agent
            .probe
            .as_ref()
            .map(|probe| Prober::start(job, probe))
            .transpose()?;
        Ok(Self {
            job,
            reads: agent.role.reads == Reads::Code,
            writer: agent.writer.as_ref(),
            prober,
            longest_output: longest_output.clamp(1000, LONGEST_OUTPUT),
        })
    }

    pub fn tools(&self) -> Vec<Tool> {
        let reading = self.reads.then(read::tools).into_iter().flatten();
        reading
            .chain(self.writer.into_iter().flat_map(write::tools))
            .chain(self.prober.iter().flat_map(|prober| prober.tools.clone()))
            .collect()
    }

    /// Whether making a call again, after it may have run, ends the same as making it once.
    pub fn can_repeat(&self, call: &Call) -> anyhow::Result<bool> {
        let is_not_made = |text: String| !text.contains(field(&call.arguments, "new"));
        Ok(match call.name.as_str() {
            "edit" => self
                .job
                .scope
                .text(field(&call.arguments, "path"))?
                .is_some_and(is_not_made),
            name => name != "shell",
        })
    }

    pub fn call_all(&self, calls: &[Call]) -> Result<Vec<String>, Stop> {
        std::thread::scope(|threads| {
            let running: Vec<_> = calls
                .iter()
                .map(|call| threads.spawn(|| self.call(call)))
                .collect();
            running
                .into_iter()
                .map(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        })
    }

    /// What the model is told.
    pub fn call(&self, call: &Call) -> Result<String, Stop> {
        match self.dispatch(call) {
            Ok(output) => Ok(text::clip(
                &self.job.hide_in_code(&output)?,
                self.longest_output + 200,
            )
            .into_owned()),
            Err(Refusal::Stop(stop)) => Err(stop),
            Err(Refusal::Model(message)) => {
                self.job.log(format!(
                    "{} refused: {message}",
                    text::headline(&call.name, 40)
                ));
                Ok(format!("Error: {message}"))
            }
        }
    }

    fn dispatch(&self, call: &Call) -> Result<String, Refusal> {
        let tools = self.tools();
        let Some(tool) = tools.iter().find(|tool| tool.name == call.name) else {
            let rights = if self.writer.is_some() {
                ""
            } else {
                " This role cannot change or run anything."
            };
            return Err(format!(
                "There is no tool `{}` here.{rights}",
                text::headline(&call.name, 40)
            )
            .into());
        };
        let arguments = arguments::coerce(call.arguments.clone(), &tool.schema);
        if let Some(prober) = &self.prober {
            return Ok(prober.call(&call.name, arguments)?);
        }
        for name in tool.schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            let fits = if tool.schema["properties"][name]["type"] == "integer" {
                arguments[name].is_u64()
            } else {
                call.arguments[name].is_string()
                    || (arguments[name].is_string() && call.arguments.is_string())
            };
            if !fits {
                return Err(format!(
                    "`{}` needs the argument `{name}`, of type {}.",
                    tool.name, tool.schema["properties"][name]["type"]
                )
                .into());
            }
        }
        if let Some(subject) = ["pattern", "path"]
            .iter()
            .find_map(|name| arguments[name].as_str())
        {
            self.job
                .log(format!("{} {}", call.name, text::headline(subject, 200)));
        }
        let scope = &self.job.scope;
        match (call.name.as_str(), self.writer) {
            ("read", _) => read::read(scope, &arguments, self.longest_output),
            ("grep", _) => Ok(grep(
                scope,
                field(&arguments, "pattern"),
                field(&arguments, "path"),
                field(&arguments, "glob"),
            )?),
            ("glob", _) => Ok(glob(scope, field(&arguments, "pattern"))?),
            (name, Some(writer)) => write::call(self.job, writer, name, &arguments),
            (name, None) => Err(format!("`{name}` needs an approval.").into()),
        }
    }
}
