//! Requests to GitHub's REST API: paging, rate limits, and errors that say what to do.

use crate::config::Caller;
use crate::http::{self, block_on};
use crate::job::Cancel;
use anyhow::{Result, bail};
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, Instant, SystemTime};

const TRIES: u32 = 4;
const MOST_PAGES: usize = 100;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// GitHub asks for at least this where it names no time.
const SECONDARY_LIMIT_WAIT: Duration = Duration::from_secs(60);

/// GitHub has nothing at this path.
#[derive(Debug, thiserror::Error)]
#[error(
    "GitHub has no {0}, or the token may not see it. Check the number, the remote and the token's access."
)]
pub struct NotFound(String);

pub struct RestApi<'a> {
    http: reqwest::Client,
    url: String,
    token: String,
    cancel: &'a Cancel,
    notify: Notify<'a>,
}

/// Tells the user of a wait.
pub type Notify<'s> = &'s dyn Fn(&str);

/// How one try has ended, unless with an error that another would only repeat.
enum Tried<T> {
    Done(T),
    Again {
        cause: String,
        /// How long GitHub asks us to wait.
        wait: Option<Duration>,
    },
}

struct Page {
    body: Value,
    has_next: bool,
}

struct RestResponse {
    status: u16,
    headers: HeaderMap,
    /// None if it is not JSON.
    body: Option<Value>,
}

impl RestResponse {
    /// The wait that the headers ask for.
    fn wait(&self) -> Option<Duration> {
        http::retry_after(&self.headers).or_else(|| self.time_until_reset())
    }

    /// How long it is until a rate limit that is used up is renewed.
    fn time_until_reset(&self) -> Option<Duration> {
        if http::header(&self.headers, "x-ratelimit-remaining")? != "0" {
            return None;
        }
        let seconds = http::header(&self.headers, "x-ratelimit-reset")?
            .parse()
            .ok()?;
        Some(http::time_until(
            SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
        ))
    }

    fn has_next_page(&self) -> bool {
        http::header(&self.headers, "link").is_some_and(|link| link.contains("rel=\"next\""))
    }

    fn message(&self) -> String {
        let Some(body) = &self.body else {
            return String::new();
        };
        let message = body["message"].as_str().unwrap_or("");
        let detail = body["errors"][0]["message"].as_str().unwrap_or("");
        format!("{message} {detail}")
    }
}

impl<'a> RestApi<'a> {
    pub fn new(
        caller: &Caller,
        url: String,
        token: String,
        cancel: &'a Cancel,
        notify: Notify<'a>,
    ) -> Result<Self> {
        Ok(Self {
            http: http::client(&caller.env, &url)?,
            url,
            token,
            cancel,
            notify,
        })
    }

    /// Sends a POST if there is a body, and otherwise a GET.
    async fn send(&self, path: &str, body: Option<&Value>) -> reqwest::Result<RestResponse> {
        let url = format!("{}{path}", self.url);
        let request = match body {
            Some(body) => self.http.post(&url).json(body),
            None => self.http.get(&url),
        };

        let response = request
            .bearer_auth(&self.token)
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28")
            .timeout(Duration::from_secs(60))
            .send()
            .await?;
        Ok(RestResponse {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: serde_json::from_slice(&response.bytes().await?).ok(),
        })
    }

    fn attempt(&self, path: &str, body: Option<&Value>) -> Result<Tried<Page>> {
        let method = if body.is_some() { "POST" } else { "GET" };
        let resource = path.split_once('?').map_or(path, |(resource, _)| resource);
        let _span = tracing::info_span!("github", method, path = resource).entered();

        let began = Instant::now();
        let sent = block_on(self.send(path, body));
        let duration = began.elapsed();

        let Ok(response) = sent else {
            tracing::info!(status = "no answer", ?duration, "GitHub request");
            let cause = format!("{} did not answer", self.url);
            return Ok(Tried::Again { cause, wait: None });
        };
        tracing::info!(status = response.status, ?duration, "GitHub request");
        self.interpret(response, resource)
    }

    fn interpret(&self, response: RestResponse, path: &str) -> Result<Tried<Page>> {
        let status = response.status;
        let wait = response.wait();
        let has_next = response.has_next_page();
        let said = crate::text::headline(&response.message().replace(&self.token, "[token]"), 300);

        // A secondary limit may have no header at all.
        let mentions_limit = wait.is_some() || said.to_lowercase().contains("rate limit");
        if status == 429 || (status == 403 && mentions_limit) {
            return Ok(Tried::Again {
                cause: "GitHub's rate limit is reached".to_owned(),
                wait: wait.or(Some(SECONDARY_LIMIT_WAIT)),
            });
        }

        match (status, response.body) {
            (200..=299, Some(body)) => Ok(Tried::Done(Page { body, has_next })),
            (200..=299 | 500.., _) => Ok(Tried::Again {
                cause: format!("GitHub answered HTTP {status}"),
                wait,
            }),
            (401, _) => bail!(
                "GitHub does not accept the token ({said}). Set a new one, or run `gh auth login`, then retry."
            ),
            (403, _) => bail!(
                "The token may not do this ({path}: {said}). It needs to read and write issues, pull requests and contents."
            ),
            (404 | 410, _) => Err(NotFound(path.to_owned()).into()),
            (301 | 307, _) => bail!(
                "The repository has moved ({path}). Update the remote with `git remote set-url`, then retry."
            ),
            _ => bail!("GitHub refused the request (HTTP {status} for {path}: {said})."),
        }
    }

    /// Goes on trying while the cause may pass.
    fn with_retries<T>(&self, mut attempt: impl FnMut() -> Result<Tried<T>>) -> Result<T> {
        let mut tries = 0;
        loop {
            tries += 1;
            let (cause, asked) = match attempt()? {
                Tried::Done(done) => return Ok(done),
                Tried::Again { cause, wait } => (cause, wait),
            };

            let wait = asked.unwrap_or(Duration::from_millis(250 << tries));
            if wait > LONGEST_WAIT {
                bail!("{cause}. Retry in {} minutes.", wait.as_secs().div_ceil(60));
            }
            if tries == TRIES {
                bail!("{cause}. Retry later.");
            }

            let seconds = wait.as_secs_f64().ceil();
            (self.notify)(&format!("{cause}. Trying again in {seconds} seconds."));
            let cancelled =
                block_on(async { tokio::time::timeout(wait, self.cancel.wait()).await });
            if cancelled.is_ok() {
                bail!("It was cancelled.");
            }
        }
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.with_retries(|| self.attempt(path, None))?.body)
    }

    /// Every item of a list. Pages are asked for by number: the
    /// address in a Link header is never followed, so the token stays on this host.
    pub fn all(&self, path: &str) -> Result<Vec<Value>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();

        for number in 1..=MOST_PAGES {
            let path = format!("{path}{separator}per_page=100&page={number}");
            let page = self.with_retries(|| self.attempt(&path, None))?;
            if let Value::Array(items) = page.body {
                all.extend(items);
            }
            if !page.has_next {
                return Ok(all);
            }
        }
        bail!("{path} has more than {MOST_PAGES} pages.")
    }

    /// Makes something unless the list at the same path has it already, as it will after a lost
    /// reply.
    pub fn create(
        &self,
        path: &str,
        query: &str,
        body: &Value,
        is_it: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        self.with_retries(|| {
            let listed = self.all(&format!("{path}{query}"))?;
            if let Some(existing) = listed.into_iter().find(&is_it) {
                return Ok(Tried::Done(existing));
            }

            Ok(match self.attempt(path, Some(body))? {
                Tried::Done(page) => Tried::Done(page.body),
                Tried::Again { cause, wait } => Tried::Again { cause, wait },
            })
        })
    }
}
