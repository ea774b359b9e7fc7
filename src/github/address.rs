//! Which API a remote belongs to, and the token for that host and no other.

use crate::config::{Caller, GITHUB_TOKENS};
use anyhow::{Context, Result};

const PUBLIC: &str = "github.com";

/// The host and `owner/name` of an HTTPS, SSH or scp-style address.
pub fn parse(url: &str) -> Option<(String, String)> {
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = host.rsplit('@').next()?.split(':').next()?.to_lowercase();
    let name = path.trim_matches('/').trim_end_matches(".git");
    let plain = |part: &str| {
        !part.is_empty()
            && part != ".."
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    (name.split('/').count() == 2 && name.split('/').all(plain)).then(|| {
        (
            if host == "ssh.github.com" {
                PUBLIC.to_owned()
            } else {
                host
            },
            name.to_owned(),
        )
    })
}

fn configured<'c>(caller: &'c Caller, host: &str) -> Option<&'c str> {
    let url = caller
        .settings
        .github
        .api_url
        .as_deref()?
        .trim_end_matches('/');
    let own = reqwest::Url::parse(url).ok()?.host_str()?.to_owned();
    // A server on this machine is a proxy or a stand-in, and serves whichever host the remote names.
    (own == host
        || own.strip_prefix("api.") == Some(host)
        || ["127.0.0.1", "localhost"].contains(&own.as_str()))
    .then_some(url)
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
    let names = GITHUB_TOKENS[usize::from(host != PUBLIC)];
    let from_gh = || {
        let output = std::process::Command::new(caller.env.which("gh")?)
            .args(["auth", "token", "--hostname", host])
            .env_clear()
            .envs(&caller.env.0)
            .output()
            .ok()?;
        String::from_utf8(output.stdout)
            .ok()
            .filter(|_| output.status.success())
    };
    let token = names
        .iter()
        .find_map(|name| caller.env.get(name))
        .map(str::to_owned)
        .or_else(from_gh);
    token.map(|token| token.trim().to_owned()).with_context(|| {
        format!(
            "There is no token for {host}. Set {}, or run `gh auth login`, then retry",
            names[0]
        )
    })
}
