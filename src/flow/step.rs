//! One agent step: its role, its inputs and its typed result.

use super::{Cx, Effect, Flow, Halt, Permit, Probe, Transaction};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Offer, Place};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Fast,
    Standard,
    Judgment,
}

impl Tier {
    /// As the settings name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Standard => "standard",
            Self::Judgment => "judgment",
        }
    }
}

/// What a role may look at besides its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    /// The repository, through the read tools, and its instruction files.
    Code,
}

#[derive(Debug)]
pub struct Role {
    pub workflow: &'static str,
    pub name: &'static str,
    pub tier: Tier,
    pub reads: Reads,
    pub prompt: &'static str,
}

impl Role {
    /// As the settings name it.
    pub fn id(&self) -> String {
        format!("{}.{}", self.workflow, self.name)
    }
}

/// Declares a role whose prompt is `prompts/<workflow>/<name>.md`.
#[macro_export]
macro_rules! role {
    ($workflow:literal, $name:literal, $tier:ident, $reads:ident) => {
        $crate::flow::Role {
            workflow: $workflow,
            name: $name,
            tier: $crate::flow::Tier::$tier,
            reads: $crate::flow::Reads::$reads,
            prompt: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/prompts/",
                $workflow,
                "/",
                $name,
                ".md"
            )),
        }
    };
}

/// What a result is checked against before it is accepted.
pub struct Check<'c> {
    /// Reads a file of the repository.
    pub read: &'c dyn Fn(&str) -> Option<String>,
    /// The role has been asked once already, so doubts are to be recorded and not sent back.
    pub asked_before: bool,
    /// How many of the step's messages the role has read.
    pub heard: usize,
    /// What a probing role has observed so far.
    pub observed: &'c [super::Probed],
}

/// Why a result is sent back to the model.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    /// It has the wrong shape, so the step's own check has not seen it.
    #[error("The arguments do not fit the schema: {0}.")]
    Schema(String),
    /// The step's own check objects to what it says.
    #[error("{0}")]
    Content(String),
}

const HINT: &str = "surroundings";

type Checker = Arc<dyn Fn(Value, &Check) -> Result<Value, Rejection> + Send + Sync>;
type Finish = Box<dyn FnOnce(&Value, &str) -> Transaction>;

/// What turns a role into a writer.
#[derive(Clone)]
pub struct Writer {
    pub permit: Permit,
    /// Steps that name the same conversation continue it.
    pub conversation: String,
    /// The behaviours that it has to prove, and the path below which each observation is recorded.
    pub behaviors: Vec<String>,
    pub proof: String,
}

/// A field of a result that holds one of a few words.
#[derive(Clone)]
pub struct Choice {
    /// Its name, after that of the list that it is in: `findings.severity`.
    pub field: &'static str,
    pub words: &'static [&'static str],
    /// Whether any other word is sent back.
    pub is_closed: bool,
}

/// A step as the agents run it. It sees nothing but what stands here.
#[derive(Clone)]
pub struct Agent {
    pub role: &'static Role,
    pub tier: Tier,
    /// The role's own prompt, or the repository's override that the user has accepted.
    pub prompt: String,
    pub instructions: Vec<(String, String)>,
    /// The most stable first, so that providers can cache them.
    pub inputs: Vec<(&'static str, String)>,
    /// Later words, each with an id. A conversation hears each once, also in mid-step.
    pub messages: Vec<(String, String)>,
    pub schema: fn() -> Value,
    pub choices: Vec<Choice>,
    pub check: Checker,
    pub writer: Option<Writer>,
    pub probe: Option<Probe>,
}

#[derive(Clone)]
pub enum Work {
    Agent(Box<Agent>),
    Effect(Effect),
    /// Nothing to wait for: the value is recorded as soon as the run is armed.
    Known(Value),
}

impl Work {
    pub fn permit(&self) -> Option<&Permit> {
        match self {
            Self::Agent(agent) => agent
                .writer
                .as_ref()
                .map(|writer| &writer.permit)
                .or(agent.probe.as_ref().map(|probe| &probe.permit)),
            Self::Effect(effect) => effect.permit(),
            Self::Known(_) => None,
        }
    }
}

/// A result that a workflow is waiting for.
pub struct Need {
    pub path: String,
    /// What is being done, such as "Reading the code".
    pub label: String,
    pub digest: String,
    pub work: Work,
    /// The worktree that it runs in. Without one, it sees the checkout and can write nothing.
    pub worktree_name: Option<String>,
    finish: Finish,
}

impl Need {
    pub(super) fn new(path: &str, label: &str, digest: String, work: Work, finish: Finish) -> Self {
        Self {
            path: path.to_owned(),
            label: label.to_owned(),
            digest,
            work,
            worktree_name: None,
            finish,
        }
    }

    /// Whether it changes the user's checkout, which takes one change at a time.
    pub fn changes_the_checkout(&self) -> bool {
        use super::Branching::{Deliver, FastForward};
        let Work::Effect(effect) = &self.work else {
            return false;
        };
        matches!(
            effect,
            Effect::Merge { .. }
                | Effect::Apply { .. }
                | Effect::Undo
                | Effect::Branching(_, FastForward { .. } | Deliver { .. })
        )
    }

    /// The result together with what it writes.
    pub fn finish(self, value: Value, now: &str) -> Transaction {
        let mut commit = (self.finish)(&value, now);
        if !commit
            .forget
            .iter()
            .any(|above| super::Journal::within(&self.path, above))
        {
            commit = commit.result(&self.path, value, self.digest);
        }
        commit
    }
}

/// Builds an agent step whose result is a `T`.
pub struct Step<T> {
    agent: Agent,
    label: String,
    finish: Finish,
    result: std::marker::PhantomData<T>,
}

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

impl<T: JsonSchema + DeserializeOwned + Serialize + 'static> Step<T> {
    pub fn new(role: &'static Role, label: impl Into<String>) -> Self {
        let (prompt, instructions, inputs, messages) = Default::default();
        let check = Arc::new(|value, _: &Check| Ok(value));
        let agent = Agent {
            role,
            tier: role.tier,
            prompt,
            instructions,
            inputs,
            messages,
            schema: schema_of::<T>,
            choices: Vec::new(),
            check,
            writer: None,
            probe: None,
        };
        Self {
            agent,
            label: label.into(),
            finish: Box::new(|_, _| Transaction::default()),
            result: std::marker::PhantomData,
        }
        .check(|_, _| Ok(()))
    }

    /// An empty input is left out.
    pub fn input(mut self, name: &'static str, text: impl Into<String>) -> Self {
        self.agent
            .inputs
            .extend(Some((name, text.into())).filter(|(_, text)| !text.is_empty()));
        self
    }

    /// A fact about the surroundings. A result does not go stale when it changes.
    pub fn hint(self, hint: &str) -> Self {
        self.input(HINT, hint)
    }

    /// Closes a field to these words. The model sees them in the schema, and any other is sent back.
    pub fn choice(mut self, field: &'static str, words: &'static [&'static str]) -> Self {
        self.agent.choices.push(Choice {
            field,
            words,
            is_closed: true,
        });
        self
    }

    /// The same for a field that is not worth another turn. The step's check has to place any other word.
    pub fn loose_choice(mut self, field: &'static str, words: &'static [&'static str]) -> Self {
        self.agent.choices.push(Choice {
            field,
            words,
            is_closed: false,
        });
        self
    }

    pub fn messages(mut self, messages: Vec<(String, String)>) -> Self {
        self.agent.messages = messages;
        self
    }

    pub fn label(mut self, label: &str) -> Self {
        label.clone_into(&mut self.label);
        self
    }

    pub fn tier(mut self, tier: Tier) -> Self {
        self.agent.tier = tier;
        self
    }

    pub fn writer(mut self, writer: Writer) -> Self {
        self.agent.writer = Some(writer);
        self
    }

    pub fn probe(mut self, probe: Probe) -> Self {
        self.agent.probe = Some(probe);
        self
    }

    /// Sends a result back with an objection, or notes on it what was found.
    pub fn check(
        mut self,
        check: impl Fn(&mut T, &Check) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.agent.check = Arc::new(move |value, against| {
            let mut result =
                T::deserialize(value).map_err(|error| Rejection::Schema(error.to_string()))?;
            check(&mut result, against).map_err(Rejection::Content)?;
            serde_json::to_value(result).map_err(|error| Rejection::Content(error.to_string()))
        });
        self
    }

    /// What the result writes, given the time. It is journalled together with the result.
    pub fn writes(mut self, render: impl FnOnce(T, &str) -> Transaction + 'static) -> Self {
        self.finish = Box::new(|value, now| {
            T::deserialize(value)
                .map(|result| render(result, now))
                .unwrap_or_default()
        });
        self
    }

    /// The step by itself, outside any run.
    pub fn into_agent(self) -> Agent {
        Agent {
            prompt: self.agent.role.prompt.to_owned(),
            ..self.agent
        }
    }

    fn digest(&self) -> String {
        // Rewrapping a paragraph changes no input.
        text::digest(
            self.agent
                .inputs
                .iter()
                .filter(|(name, _)| *name != HINT)
                .map(|(_, input)| text::one_line(input)),
        )
    }
}

impl Cx<'_> {
    /// A step whose result is a fact of the journal.
    pub fn agent<T: JsonSchema + DeserializeOwned + Serialize + 'static>(
        &mut self,
        path: &str,
        step: impl FnOnce() -> Step<T>,
    ) -> Flow<T> {
        match self.fact(path) {
            Some(result) => Ok(result),
            None => self.start(path, step()),
        }
    }

    /// A step whose result is content: it is done when its section is `written`, by whomever.
    pub fn fill<T: JsonSchema + DeserializeOwned + Serialize + 'static>(
        &mut self,
        path: &str,
        written: Option<Place>,
        step: impl FnOnce() -> Step<T>,
    ) -> Flow<()> {
        let Some(place) = written else {
            return self.start(path, step());
        };
        if let Some(fact) = self.snapshot.journal.facts.get(path) {
            let digest = step().digest();
            if fact.digest != digest {
                self.stale.push((place, path.to_owned(), digest));
            }
        }
        Ok(())
    }

    /// Needs a step now. A result that was paid for with the same inputs is written again at no cost.
    pub fn start<T: JsonSchema + DeserializeOwned + Serialize + 'static, U>(
        &mut self,
        path: &str,
        step: Step<T>,
    ) -> Flow<U> {
        let digest = step.digest();
        let work = match self
            .snapshot
            .journal
            .facts
            .get(path)
            .filter(|fact| fact.digest == digest)
        {
            Some(fact) => Work::Known(fact.value.clone()),
            None => Work::Agent(Box::new(self.equip(step.agent)?)),
        };
        self.need(Need::new(path, &step.label, digest, work, step.finish))
    }

    /// Commits something that follows from other facts, once.
    pub fn record(
        &mut self,
        path: &str,
        label: &str,
        commit: impl FnOnce(&str) -> Transaction + 'static,
    ) -> Flow<()> {
        if self.has(path) {
            return Ok(());
        }
        self.need(Need::new(
            path,
            label,
            String::new(),
            Work::Known(Value::Bool(true)),
            Box::new(|_, now| commit(now)),
        ))
    }

    /// Fixes a value for good, as it is when the run first gets here armed.
    pub fn pin<T: Serialize + DeserializeOwned>(
        &mut self,
        path: &str,
        label: &str,
        value: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        if let Some(pinned) = self.fact(path) {
            return Ok(pinned);
        }
        let value = serde_json::to_value(value(self)?).unwrap_or_default();
        self.need(Need::new(
            path,
            label,
            String::new(),
            Work::Known(value),
            Box::new(|_, _| Transaction::default()),
        ))
    }

    pub(super) fn need<T>(&mut self, need: Need) -> Flow<T> {
        let mut label = need.label.clone();
        if let Some(first) = label.get_mut(..1).filter(|_| !self.label.is_empty()) {
            first.make_ascii_lowercase();
        }
        self.needs.push(Need {
            worktree_name: self.worktree_name.clone(),
            label: format!("{}{label}", self.label),
            ..need
        });
        Err(Halt)
    }

    pub(super) fn usable_project(&mut self) -> Flow<()> {
        self.project.fault.as_ref().map_or(Ok(()), |fault| {
            self.stop(DiagnosticCode::Format, self.home(), fault)
        })
    }

    /// Gives a step its prompt and the repository's instructions. A writer gets the approved copies.
    fn equip(&mut self, mut agent: Agent) -> Flow<Agent> {
        self.usable_project()?;
        let id = agent.role.id();
        let (instructions, prompt) = match &agent.writer {
            Some(writer) => (
                writer.permit.brief().instructions.clone(),
                writer.permit.brief().prompts.get(&id).cloned(),
            ),
            None => (
                self.project.instructions.clone(),
                self.accepted_override(&id)?,
            ),
        };
        agent.prompt = prompt.unwrap_or_else(|| agent.role.prompt.to_owned());
        if agent.role.reads == Reads::Code {
            agent.instructions = instructions;
        }
        Ok(agent)
    }

    fn accepted_override(&mut self, role: &str) -> Flow<Option<String>> {
        let prompts = &self.project.prompts;
        let Some((_, prompt)) = prompts.get(role) else {
            return Ok(None);
        };
        let digest = text::digest(prompts.values().flat_map(|(file, text)| [file, text]));
        if self
            .fact::<String>("prompts")
            .is_some_and(|accepted| accepted == digest)
        {
            return Ok(Some(prompt.clone()));
        }
        let accept = Transaction::go().fact("prompts", &digest);
        self.offer(
            Offer::fixed(
                ActionKind::Proceed,
                "Proceed anyway, with this repository's prompts",
                accept,
            )
            .subject("prompts")
            .about([digest]),
        );
        let files: Vec<&str> = prompts.values().map(|(file, _)| file.as_str()).collect();
        self.gate(
            self.home(),
            format!(
                "This repository replaces built-in prompts with {}. Read them before you proceed.",
                files.join(", ")
            ),
        )
    }
}
