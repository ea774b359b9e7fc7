//! One request to a model, whoever serves it, with its retries.

mod constrained;
mod endpoint;
mod failure;
mod message;
mod ollama;
mod remote;
mod script;

use super::Job;
use super::tools::Tool;
use crate::config::Api;
use crate::config::models::Model;
use crate::flow::{Role, Stop};
use crate::http::block_on;
use anyhow::Result;
use backon::BackoffBuilder;
use failure::Failure;
use std::time::Duration;

pub use endpoint::Endpoint;
pub use message::{Call, Ending, Message, Reply, Request};

/// The longest Retry-After that is waited for. Past it, the user is told when to retry.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub enum Trouble {
    /// The request does not fit the context window.
    TooLong,
    Stop(Stop),
}

pub struct Client<'c> {
    endpoint: Endpoint,
    role: &'static Role,
    job: &'c Job,
    constrained: bool,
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
