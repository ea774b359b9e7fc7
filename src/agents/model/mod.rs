//! One request to a model, whoever serves it, with its retries.

mod constrained;
mod http;
mod ollama;
mod remote;
mod script;

use super::Job;
use super::tools::Tool;
use crate::config::models::Model;
use crate::config::{Api, Caller};
use crate::flow::{Role, Stop, Usage};
use crate::text;
use anyhow::{Context, Result, bail};
use backon::BackoffBuilder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::Duration;

pub use http::{block_on, client as http_client, retry_after};

/// The longest Retry-After that is waited for. Past it, the user is told when to retry.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone)]
pub enum Message {
    User(String),
    /// `native` holds what only its provider understands, such as signed reasoning.
    Reply {
        text: String,
        calls: Vec<Call>,
        native: Option<Value>,
    },
    Results(Vec<(Call, String)>),
}

impl Message {
    /// The message in words, for whoever cannot be sent tool calls.
    pub fn in_words(&self) -> String {
        match self {
            Self::User(text) => text.clone(),
            Self::Reply { text, calls, .. } if calls.is_empty() => text.clone(),
            Self::Reply { calls, .. } => calls
                .iter()
                .map(|call| serde_json::json!({"tool": call.name, "arguments": call.arguments}).to_string())
                .collect::<Vec<_>>()
                .join("\n"),
            Self::Results(results) => results
                .iter()
                .map(|(call, text)| format!("Result of {}:\n{text}", call.name))
                .collect::<Vec<_>>()
                .join("\n\n"),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::User(text) => text.len(),
            Self::Reply { text, calls, .. } => {
                text.len() + calls.iter().map(|call| call.arguments.to_string().len() + 60).sum::<usize>()
            }
            Self::Results(results) => results.iter().map(|(_, text)| text.len() + 60).sum(),
        }
    }
}

pub struct Request {
    pub system: String,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// At the limit of output tokens.
    Cut,
    Refused,
}

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub native: Option<Value>,
    pub ending: Ending,
    pub usage: Usage,
}

/// Why one attempt failed.
enum Failure {
    Status {
        code: u16,
        body: String,
        wait: Option<Duration>,
    },
    Unreachable(String),
    /// The stream was cut, stalled, or made no sense.
    Broken(String),
    Fatal(String),
}

pub enum Trouble {
    /// The request does not fit the context window.
    TooLong,
    Stop(Stop),
}

/// A model and the means to reach it.
pub struct Endpoint {
    pub model: Model,
    key: String,
    stall: Duration,
    window: usize,
    http: reqwest::Client,
}

pub struct Client<'c> {
    endpoint: Endpoint,
    role: &'static Role,
    job: &'c Job,
    constrained: bool,
}

fn key(model: &Model, caller: &Caller) -> Result<String> {
    if let Some(command) = &model.provider.api_key_command {
        let words = command.arguments(&[]);
        let (program, arguments) = words.split_first().context("`api_key_command` is empty")?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(&caller.env.0)
            .current_dir(caller.env.home().unwrap_or("/".into()))
            .stdin(std::process::Stdio::null())
            .kill_on_drop(true);
        let output = block_on(async { tokio::time::timeout(Duration::from_secs(60), command.output()).await })
            .context("`api_key_command` took more than a minute")?
            .context("`api_key_command` cannot start")?;
        let key = String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or("").trim().to_owned();
        if !output.status.success() || key.is_empty() {
            bail!("`api_key_command` of {} gave no key. Run it in a terminal to see why.", model.provider_name);
        }
        return Ok(key);
    }
    let Some(variable) = &model.provider.api_key_env else { return Ok(String::new()) };
    if !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        bail!("`api_key_env` of {} must be the name of a variable, not the key itself.", model.provider_name);
    }
    let missing = || {
        format!(
            "{variable} is not set, and {} needs it. Set it where you start the editor or the command, then retry",
            model.id()
        )
    };
    Ok(caller.env.get(variable).with_context(missing)?.trim().to_owned())
}

impl Endpoint {
    pub fn new(model: Model, caller: &Caller) -> Result<Self> {
        let usual = if model.hosted { 200_000 } else { 32_768 };
        Ok(Self {
            key: key(&model, caller)?,
            stall: Duration::from_secs_f64(caller.settings.limits.stall_seconds),
            window: model.provider.context_tokens.unwrap_or(usual) as usize,
            http: http::client(&caller.env, &model.base_url)?,
            model,
        })
    }

    /// The models that the provider offers.
    pub fn offered(&self) -> Result<Vec<String>> {
        block_on(async {
            tokio::time::timeout(Duration::from_secs(10), remote::models(self))
                .await
                .context("No answer in 10 seconds")?
        })
        .map_err(|error| anyhow::anyhow!("{}", self.hide_key(&format!("{error:#}"))))
    }

    fn hide_key(&self, text: &str) -> String {
        if self.key.len() < 4 { text.to_owned() } else { text.replace(&self.key, "[key]") }
    }

    /// What a provider's error says, without its JSON.
    fn explain(&self, body: &str) -> String {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = ["/error/message", "/0/error/message", "/error", "/message"]
            .iter()
            .find_map(|pointer| json.pointer(pointer)?.as_str());
        text::headline(&self.hide_key(said.unwrap_or(body)), 400)
    }

    fn unknown_model(&self, said: &str) -> String {
        let Model { provider_name, name, base_url, .. } = &self.model;
        match self.offered() {
            Ok(mut offered) if !offered.is_empty() => {
                offered.sort_by_key(|other| strsim::levenshtein(name, other));
                let more = if offered.len() > 20 { format!(" and {} more", offered.len() - 20) } else { String::new() };
                offered.truncate(20);
                format!(
                    "{provider_name} has no model `{name}`. It offers {}{more}. Name one under [models] in the settings.",
                    offered.join(", ")
                )
            }
            _ => format!(
                "{base_url} does not know `{name}` or this API ({said}). Check the model's name and `base_url`."
            ),
        }
    }
}

impl<'c> Client<'c> {
    pub fn connect(model: Model, role: &'static Role, job: &'c Job) -> Result<Self> {
        let mut endpoint = Endpoint::new(model, &job.caller)?;
        let abilities = block_on(constrained::probe(&endpoint));
        if endpoint.model.provider.context_tokens.is_none() {
            endpoint.window = abilities.window.unwrap_or(endpoint.window);
        }
        let constrained = !endpoint.model.provider.tools.or(abilities.tools).unwrap_or(true);
        if constrained {
            job.say("The model cannot call tools, so its replies are held to a schema.");
        }
        Ok(Self { endpoint, role, job, constrained })
    }

    /// The context window, in tokens.
    pub fn window(&self) -> usize {
        self.endpoint.window
    }

    /// Stops sending tools, and holds replies to a schema instead. Returns whether that is a change.
    pub fn constrain(&mut self) -> bool {
        let possible = !self.constrained && !self.endpoint.model.hosted && self.endpoint.model.provider.tools.is_none();
        self.constrained |= possible;
        possible
    }

    async fn attempt(&self, request: &Request) -> Result<Reply, Failure> {
        let rewritten = self.constrained.then(|| constrained::rewrite(request));
        let (request, schema) = rewritten.as_ref().map_or((request, None), |(request, schema)| (request, Some(schema)));
        match self.endpoint.model.api {
            Api::Script => script::reply(&self.endpoint.model, self.job, self.role, request).await,
            Api::Ollama => ollama::reply(&self.endpoint, request, schema).await,
            _ => remote::reply(&self.endpoint, self.role, request, schema).await,
        }
    }

    /// Runs a future unless the step is cancelled first.
    fn unless_cancelled<T>(&self, future: impl Future<Output = T>) -> Result<T, Trouble> {
        block_on(async {
            tokio::select! {
                result = future => Ok(result),
                () = self.job.cancel.wait() => Err(Trouble::Stop(Stop::Held("It was cancelled.".to_owned()))),
            }
        })
    }

    pub fn complete(&mut self, request: &Request) -> Result<Reply, Trouble> {
        let retries = self.job.caller.settings.limits.retries;
        let mut delays = backon::ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(Duration::from_secs(30))
            .with_max_times(retries)
            .with_jitter()
            .build();
        loop {
            let failure = match self.unless_cancelled(self.attempt(request))? {
                Ok(mut reply) => {
                    self.account(request, &mut reply);
                    return Ok(reply);
                }
                Err(failure) => failure,
            };
            let Some((cause, asked)) = self.diagnose(failure)? else { continue };
            let failed = |message: String| Trouble::Stop(Stop::Failed(message));
            let delay = match (asked, delays.next()) {
                (Some(wait), _) if wait > LONGEST_WAIT => {
                    return Err(failed(format!(
                        "{cause} It asks for a wait of {} seconds. Retry after that.",
                        wait.as_secs()
                    )));
                }
                (_, None) => {
                    return Err(failed(format!(
                        "{cause} That was try {} of {0}. Retry when the provider is available.",
                        retries + 1
                    )));
                }
                (asked, Some(delay)) => asked.unwrap_or(delay),
            };
            self.job.say(format!("{cause} Trying again in {:.1} seconds.", delay.as_secs_f64()));
            self.unless_cancelled(async { tokio::time::sleep(delay).await })?;
        }
    }

    /// The cause of a failure that is worth another try, with the wait that the server asks for. None means try at once.
    fn diagnose(&mut self, failure: Failure) -> Result<Option<(String, Option<Duration>)>, Trouble> {
        let fatal = |message: String| Err(Trouble::Stop(Stop::Failed(message)));
        let name = self.endpoint.model.provider_name.clone();
        let (code, said, wait) = match failure {
            Failure::Fatal(message) => return fatal(self.endpoint.hide_key(&message)),
            Failure::Unreachable(cause) => {
                return Ok(Some((
                    format!(
                        "{} cannot be reached ({cause}). Check that it is running, and `base_url`.",
                        self.endpoint.model.base_url
                    ),
                    None,
                )));
            }
            Failure::Broken(cause) => {
                return Ok(Some((
                    format!(
                        "The reply from {name} broke off: {}.",
                        self.endpoint.explain(&cause).trim_end_matches('.')
                    ),
                    None,
                )));
            }
            Failure::Status { code, body, wait } => (code, self.endpoint.explain(&body), wait),
        };
        let says = |words: &[&str]| words.iter().any(|word| said.to_lowercase().contains(word));
        let key_place = self
            .endpoint
            .model
            .provider
            .api_key_env
            .clone()
            .unwrap_or_else(|| format!("`api_key_env` or `api_key_command` under [providers.{name}]"));
        match code {
            401 | 403 => {
                fatal(format!("{name} did not accept the key (HTTP {code}: {said}). Check {key_place}, then retry."))
            }
            400 if says(&["api key not valid"]) => {
                fatal(format!("{name} did not accept the key ({said}). Check {key_place}, then retry."))
            }
            400 | 413 | 422
                if code == 413
                    || says(&[
                        "context length",
                        "context window",
                        "context size",
                        "too long",
                        "maximum number of tokens",
                    ]) =>
            {
                Err(Trouble::TooLong)
            }
            400 | 422 | 500 | 501 if says(&["tool", "jinja"]) && self.constrain() => {
                self.job.say(format!("The server rejects tools ({said}), so replies are now held to a schema."));
                Ok(None)
            }
            404 => fatal(self.endpoint.unknown_model(&said)),
            400 if says(&["model"]) && says(&["not exist", "not found", "invalid model", "unknown model"]) => {
                fatal(self.endpoint.unknown_model(&said))
            }
            429 if says(&["billing details"]) && wait.is_none() && self.endpoint.model.api != Api::Gemini => {
                fatal(format!("{name} has no quota left ({said}). Add credit, then retry."))
            }
            408 | 409 | 429 | 500.. => {
                Ok(Some((format!("{name} answered HTTP {code}: {}.", said.trim_end_matches('.')), wait)))
            }
            _ => fatal(format!(
                "{name} refused the request (HTTP {code}: {said}). Check the provider's entry in the settings."
            )),
        }
    }

    /// A server that reports no usage must not escape the budget, so its usage is estimated.
    fn account(&self, request: &Request, reply: &mut Reply) {
        let usage = &mut reply.usage;
        usage.requests = 1;
        if usage.tokens() == 0 {
            usage.input =
                ((request.system.len() + request.messages.iter().map(Message::size).sum::<usize>()) / 4) as u64;
            usage.output = (Message::Reply { text: reply.text.clone(), calls: reply.calls.clone(), native: None }
                .size()
                / 4) as u64;
        }
        usage.cost = self.endpoint.model.price.map(|price| price.of(usage)).or(usage.cost);
        self.job.spend(*usage);
    }
}
