//! Requests to GitHub's REST API: paging, rate limits, and errors that say what to do.

use crate::config::Caller;
use crate::http::{self, block_on, retry_after};
use crate::job::Cancel;
use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use std::time::{Duration, SystemTime};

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
pub struct Missing(String);

pub struct Api<'a> {
    http: reqwest::Client,
    url: String,
    token: String,
    cancel: &'a Cancel,
    /// Tells the user of a wait.
    say: Say<'a>,
}

pub type Say<'s> = &'s dyn Fn(&str);

/// A reply, and whether it has another page; or why the request is worth making again, and after how long.
type Attempt = Result<(Value, bool), (String, Option<Duration>)>;

impl<'a> Api<'a> {
    pub fn new(
        caller: &Caller,
        url: String,
        token: String,
        cancel: &'a Cancel,
        say: Say<'a>,
    ) -> Result<Self> {
        Ok(Self {
            http: http::client(&caller.env, &url)?,
            url,
            token,
            cancel,
            say,
        })
    }

    async fn attempt(&self, path: &str, body: Option<&Value>) -> Result<Attempt> {
        let url = format!("{}{path}", self.url);
        let request = body.map_or_else(
            || self.http.get(&url),
            |body| self.http.post(&url).json(body),
        );
        let request = request
            .bearer_auth(&self.token)
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28")
            .timeout(Duration::from_secs(60));
        let answered = async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok::<_, reqwest::Error>((status, headers, response.bytes().await?))
        };
        let Ok((status, headers, bytes)) = answered.await else {
            return Ok(Err((format!("{} did not answer", self.url), None)));
        };
        let (header, value) = (
            |name: &str| headers.get(name).and_then(|value| value.to_str().ok()),
            serde_json::from_slice::<Value>(&bytes),
        );
        let said = crate::text::headline(
            &value
                .as_ref()
                .map_or(String::new(), |value| {
                    format!(
                        "{} {}",
                        value["message"].as_str().unwrap_or(""),
                        value["errors"][0]["message"].as_str().unwrap_or("")
                    )
                })
                .replace(&self.token, "[token]"),
            300,
        );
        let reset = || {
            Some(
                (SystemTime::UNIX_EPOCH
                    + Duration::from_secs(header("x-ratelimit-reset")?.parse().ok()?))
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
            )
        };
        let limited = retry_after(&headers)
            .or_else(|| reset().filter(|_| header("x-ratelimit-remaining") == Some("0")));
        let path = path.split('?').next().unwrap_or(path);
        match (status, value) {
            (200..=299, Ok(value)) => Ok(Ok((
                value,
                header("link").is_some_and(|link| link.contains("rel=\"next\"")),
            ))),
            // A secondary limit may have no header at all.
            (403 | 429, _)
                if limited.is_some()
                    || status == 429
                    || said.to_lowercase().contains("rate limit") =>
            {
                Ok(Err((
                    "GitHub's rate limit is reached".to_owned(),
                    limited.or(Some(SECONDARY_LIMIT_WAIT)),
                )))
            }
            (200..=299 | 500.., _) => Ok(Err((format!("GitHub answered HTTP {status}"), limited))),
            (401, _) => {
                bail!(
                    "GitHub does not accept the token ({said}). Set a new one, or run `gh auth login`, then retry."
                )
            }
            (403, _) => bail!(
                "The token may not do this ({path}: {said}). It needs to read and write issues, pull requests and contents."
            ),
            (404 | 410, _) => Err(Missing(path.to_owned()).into()),
            (301 | 307, _) => {
                bail!(
                    "The repository has moved ({path}). Update the remote with `git remote set-url`, then retry."
                )
            }
            _ => bail!("GitHub refused the request (HTTP {status} for {path}: {said})."),
        }
    }

    /// Goes on trying while the cause may pass.
    fn persist<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Result<T, (String, Option<Duration>)>>,
    ) -> Result<T> {
        let mut tries = 0;
        loop {
            tries += 1;
            let (cause, asked) = match attempt()? {
                Ok(done) => return Ok(done),
                Err(failure) => failure,
            };
            let wait = asked.unwrap_or(Duration::from_millis(250 << tries));
            if wait > LONGEST_WAIT || tries == TRIES {
                bail!(
                    "{cause}. Retry {}.",
                    if wait > LONGEST_WAIT {
                        format!("in {} minutes", wait.as_secs().div_ceil(60))
                    } else {
                        "later".to_owned()
                    }
                );
            }
            (self.say)(&format!(
                "{cause}. Trying again in {} seconds.",
                wait.as_secs_f64().ceil()
            ));
            block_on(async { tokio::time::timeout(wait, self.cancel.wait()).await })
                .map_or(Ok(()), |()| Err(anyhow!("It was cancelled.")))?;
        }
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.persist(|| block_on(self.attempt(path, None)))?.0)
    }

    /// Pages are asked for by number. The address in a Link header is never followed, so the token stays on this host.
    pub fn all(&self, path: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let path = format!(
                "{path}{}per_page=100&page={page}",
                if path.contains('?') { '&' } else { '?' }
            );
            let (items, more) = self.persist(|| block_on(self.attempt(&path, None)))?;
            all.extend(items.as_array().cloned().unwrap_or_default());
            if !more {
                return Ok(all);
            }
        }
        bail!("{path} has more than {MOST_PAGES} pages.")
    }

    /// Makes something unless the list at the same path has it already, as it will after a lost reply.
    pub fn create(
        &self,
        path: &str,
        query: &str,
        body: &Value,
        is_it: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        self.persist(|| {
            match self
                .all(&format!("{path}{query}"))?
                .into_iter()
                .find(&is_it)
            {
                Some(existing) => Ok(Ok(existing)),
                None => Ok(block_on(self.attempt(path, Some(body)))?.map(|(made, _)| made)),
            }
        })
    }
}
