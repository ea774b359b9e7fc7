//! Reads the listening TCP ports from the system's table of sockets.

use std::collections::BTreeSet;

/// The state of a listening socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

/// Reads `/proc/net/tcp`, which gives an address as `HOST:PORT` in hexadecimal.
pub fn in_proc(table: &str) -> BTreeSet<u16> {
    let port = |line| match columns(line)[..] {
        [_number, local, _remote, LISTENING, ..] => {
            let (_host, port) = local.rsplit_once(':')?;
            u16::from_str_radix(port, 16).ok()
        }
        _ => None,
    };
    table.lines().filter_map(port).collect()
}

/// Reads the output of macOS's `netstat`, which gives an address as `HOST.PORT`.
pub fn in_netstat(table: &str) -> BTreeSet<u16> {
    let port = |line| match columns(line)[..] {
        [_protocol, _received, _sent, local, _remote, "LISTEN", ..] => {
            let (_host, port) = local.rsplit_once('.')?;
            port.parse().ok()
        }
        _ => None,
    };
    table.lines().filter_map(port).collect()
}

fn columns(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
