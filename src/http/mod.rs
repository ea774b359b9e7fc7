//! The runtime and the HTTP clients, made when the first step needs them.

use crate::config::Env;
use anyhow::{Context, Result};
use reqwest::header::HeaderMap;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, SystemTime};

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("the system lets us start a thread")
});

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// A client for one address, which uses the caller's proxy and not the daemon's. It follows no redirect, which could carry a key elsewhere.
pub fn client(env: &Env, url: &str) -> Result<reqwest::Client> {
    static CLIENTS: LazyLock<Mutex<HashMap<String, reqwest::Client>>> =
        LazyLock::new(Mutex::default);
    let variable = |name: &str| env.get(&name.to_lowercase()).or(env.get(name));
    let secure = url.starts_with("https://");
    let local = ["://127.", "://localhost", "://[::1]"]
        .iter()
        .any(|start| url.contains(start));
    let proxy = variable(if secure { "HTTPS_PROXY" } else { "HTTP_PROXY" })
        .or(variable("ALL_PROXY"))
        .filter(|_| !local);
    let identity = format!("{secure} {proxy:?} {:?}", variable("NO_PROXY"));
    let mut clients = CLIENTS
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(client) = clients.get(&identity) {
        return Ok(client.clone());
    }
    let mut builder = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
        .user_agent(concat!("socratic/", env!("CARGO_PKG_VERSION")));
    if let Some(proxy) = proxy {
        let exceptions = variable("NO_PROXY").and_then(reqwest::NoProxy::from_string);
        builder = builder.proxy(
            reqwest::Proxy::all(proxy)
                .ok()
                .context("The proxy variable holds no valid address")?
                .no_proxy(exceptions),
        );
    }
    if !secure && proxy.is_none() {
        // Loading the system's certificates takes longer than a local request.
        builder = builder.tls_certs_only([]);
    }
    let client = builder.build().context("Cannot set up HTTP")?;
    clients.insert(identity, client.clone());
    Ok(client)
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds =
        |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until = |text: &str| {
        Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    header("retry-after-ms")
        .and_then(|text| seconds(text, 0.001))
        .or_else(|| {
            header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
        })
}
