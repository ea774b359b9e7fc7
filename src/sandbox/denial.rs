//! Recognises a command that failed only because the sandbox kept something from it.

use crate::flow::Grant;
use crate::platform;
use regex::Regex;
use std::sync::LazyLock;

const NO_NETWORK: &[&str] = &[
    "could not resolve host",
    "couldn't resolve host",
    "temporary failure in name resolution",
    "name or service not known",
    "failed to lookup address",
    "network is unreachable",
    "eai_again",
    "enetunreach",
    "getaddrinfo enotfound",
    "dial tcp: lookup",
    "failed to download",
    "enotcached",
    "err_pnpm_no_offline",
    "network connectivity is disabled",
    "because the network was disabled",
];

static LOCAL_PORT: LazyLock<Regex> = LazyLock::new(|| {
    crate::text::pattern(
        r#"(?i)(?:localhost|127\.0\.0\.1|::1\]?)(?:["')]*:|[^\n]{0,30}?port[ =]|', )(\d{2,5})"#,
    )
});

/// The grant that a failed command's output calls for.
pub fn wanted(output: &str) -> Option<Grant> {
    let lower = output.to_lowercase();
    if NO_NETWORK.iter().any(|sign| lower.contains(sign)) {
        return Some(Grant::Network);
    }

    // A refused connection to a port on which the host has nothing either is an ordinary failure.
    // Seatbelt does not permit the connection, where bubblewrap has nothing to accept it.
    let signs = ["refused", "failed to connect", "not permitted", "eperm"];
    if !signs.iter().any(|sign| lower.contains(sign)) {
        return None;
    }

    let listening = platform::listening_ports()?;
    let mut ports = LOCAL_PORT
        .captures_iter(output)
        .filter_map(|found| found[1].parse().ok());
    ports.find(|port| listening.contains(port)).map(Grant::Port)
}

/// Whether a command may run unconfined under a grant. A prefix covers only a command that chains
/// and expands nothing.
pub fn covers(grant: &Grant, command: &str) -> bool {
    match grant {
        Grant::Command(allowed) => allowed == command,
        Grant::Prefix(prefix) => {
            let is_simple =
                !command.contains([';', '&', '|', '`', '$', '<', '>', '(', ')', '\n', '\r']);
            is_simple
                && command
                    .strip_prefix(prefix.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        }
        _ => false,
    }
}
