//! Reads the listening TCP ports from the system's table of sockets.

use std::collections::BTreeSet;

/// Linux gives a socket's address second and its state fourth, both in hexadecimal.
pub fn in_proc(table: &str) -> BTreeSet<u16> {
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, "0A", ..] => u16::from_str_radix(address.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    table.lines().filter_map(port).collect()
}

/// macOS puts a dot before the port.
pub fn in_netstat(table: &str) -> BTreeSet<u16> {
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, address, _, "LISTEN", ..] => address.rsplit('.').next()?.parse().ok(),
        _ => None,
    };
    table.lines().filter_map(port).collect()
}
