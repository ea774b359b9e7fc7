//! Which API a remote belongs to, and the token for that host and no other.

use crate::config::{Caller, ENTERPRISE_TOKENS, GITHUB_TOKENS};
use anyhow::{Context, Result};

const PUBLIC: &str = "github.com";

/// The host and `owner/name` of an HTTPS, SSH or scp-style address.
pub fn parse(url: &str) -> Option<(String, String)> {
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };

    let mut host = host.rsplit('@').next()?.split(':').next()?.to_lowercase();
    if host == "ssh.github.com" {
        host = PUBLIC.to_owned();
    }

    let full_name = path.trim_matches('/').trim_end_matches(".git");
    let (owner, name) = full_name.split_once('/')?;
    (is_plain(owner) && is_plain(name)).then(|| (host, full_name.to_owned()))
}

/// Whether a name can stand in a request's path, and lead nowhere else.
fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !name.is_empty() && name != ".." && name.chars().all(is_allowed)
}

/// The `api_url` of the settings, if it serves this host.
fn configured<'c>(caller: &'c Caller, host: &str) -> Option<&'c str> {
    let url = caller.settings.github.api_url.as_deref()?;
    let url = url.trim_end_matches('/');
    let parsed = reqwest::Url::parse(url).ok()?;
    let api_host = parsed.host_str()?;

    // A server on this machine is a proxy or a stand-in, and serves whichever host the remote
    // names.
    let is_local = matches!(api_host, "127.0.0.1" | "localhost");
    let is_of_host = api_host == host || api_host.strip_prefix("api.") == Some(host);
    (is_local || is_of_host).then_some(url)
}

/// A repository chooses its remotes, so a host counts as GitHub only if the user has said so.
pub fn api_url(caller: &Caller, host: &str) -> Option<String> {
    match configured(caller, host) {
        Some(url) => Some(url.to_owned()),
        None if host == PUBLIC => Some("https://api.github.com".to_owned()),
        None => (caller.env.get("GH_HOST") == Some(host)).then(|| format!("https://{host}/api/v3")),
    }
}

pub fn token(caller: &Caller, host: &str) -> Result<String> {
    let [usual, other] = if host == PUBLIC {
        GITHUB_TOKENS
    } else {
        ENTERPRISE_TOKENS
    };

    let token = match caller.env.get(usual).or(caller.env.get(other)) {
        Some(token) => token.to_owned(),
        None => token_from_gh(caller, host).with_context(|| {
            format!("There is no token for {host}. Set {usual}, or run `gh auth login`, then retry")
        })?,
    };
    Ok(token.trim().to_owned())
}

fn token_from_gh(caller: &Caller, host: &str) -> Option<String> {
    let output = std::process::Command::new(caller.env.which("gh")?)
        .args(["auth", "token", "--hostname", host])
        .env_clear()
        .envs(&caller.env.0)
        .output()
        .ok()?;

    if !output.status.success() {
        return None;
    }
    String::from_utf8(output.stdout).ok()
}
