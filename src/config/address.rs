//! A model server's address, as users type and paste it.

use super::Api;
use reqwest::Url;
use std::net::IpAddr;

/// Consoles show the address of one operation, and users paste all of it.
const OPERATIONS: [&str; 4] = ["/chat/completions", "/responses", "/messages", "/api/chat"];

/// A URL that may have a query, such as Azure's `api-version`. The query can also hold a key, so it
/// is never shown.
#[derive(Clone, Debug)]
pub struct Address(Url);

impl Address {
    pub fn parse(typed: &str, api: Api) -> Option<Self> {
        let typed = typed.trim().trim_end_matches('/');
        let whole = if typed.contains("://") {
            typed.to_owned()
        } else if api == Api::Ollama && !typed.contains(':') {
            format!("http://{typed}:11434")
        } else {
            format!("http://{typed}")
        };

        let url = Url::parse(&whole).ok()?;
        matches!(url.scheme(), "http" | "https").then_some(Self(url))
    }

    /// Completes the path as each vendor's own client does.
    pub fn completed(mut self, api: Api, is_azure: bool) -> Self {
        let path = self.0.path().trim_end_matches('/');
        let pasted = OPERATIONS
            .iter()
            .find_map(|operation| path.strip_suffix(operation));
        let path = pasted.unwrap_or(path);

        let whole = match api {
            Api::Anthropic if !path.ends_with("/v1") && !path.contains("/locations/") => {
                format!("{path}/v1")
            }
            Api::Gemini if !path.contains("/v1") => format!("{path}/v1beta"),
            Api::Openai | Api::OpenaiResponses if path.is_empty() && pasted.is_none() => {
                if is_azure { "/openai/v1" } else { "/v1" }.to_owned()
            }
            Api::Ollama => path.trim_end_matches("/v1").to_owned(),
            _ => path.to_owned(),
        };
        self.0.set_path(&whole);
        self
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Whether it leads beyond the user's own machine and network, as far as its name tells.
    pub fn is_public(&self) -> bool {
        let host = self.host().trim_matches(['[', ']']);
        let is_private = host.parse::<IpAddr>().is_ok()
            || !host.contains('.')
            || [".local", ".lan", ".localhost", ".home.arpa", ".ts.net"]
                .iter()
                .any(|ending| host.ends_with(ending));
        self.0.scheme() == "https" && !is_private
    }

    /// The address of something below it, with the query kept. `..` goes up.
    pub fn join(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}{}",
            self.0.origin().ascii_serialization(),
            self.0.path().trim_end_matches('/')
        )
    }
}
