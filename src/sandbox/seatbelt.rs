//! A profile as a Seatbelt policy. Seatbelt cannot put one folder in another's place, so caches move by variable.

use super::{Access, Profile};
use crate::store::canonical;
use std::path::Path;

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-read* (literal "/") (subpath "/System") (subpath "/Library") (subpath "/Applications") (subpath "/private/var/db") (subpath "/private/var/select") (subpath "/dev"))
(allow file-write* file-ioctl (literal "/dev/null") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

fn subpath(path: &Path) -> String {
    format!("(subpath \"{}\")", canonical(path).to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

pub fn arguments(profile: &Profile, command: Vec<String>) -> Vec<String> {
    let mut policy = BASE.to_owned();
    // A later rule wins, and the paths are sorted from the top down.
    for (path, access) in &profile.paths {
        policy += &match access {
            Access::Read => format!("(allow file-read* {0})\n(deny file-write* {0})\n", subpath(path)),
            Access::Write => format!(
                "(allow file-read* file-write* {})\n(deny file-write-unlink {})\n",
                subpath(path),
                subpath(path).replace("subpath", "literal")
            ),
            Access::Hidden | Access::ReadInstead(_) => format!("(deny file-read* file-write* {})\n", subpath(path)),
            Access::Instead(_) | Access::Overlay { .. } => String::new(),
        };
    }
    for access in profile.paths.values() {
        if let Access::Instead(other) = access {
            policy += &format!("(allow file-read* file-write* {})\n", subpath(other));
        }
    }
    policy += if profile.network { NETWORK } else { "" };
    policy.extend(
        profile.serves.map(|port| format!("(allow network-bind network-inbound (local ip \"localhost:{port}\"))\n")),
    );
    policy.extend(
        profile.ports.iter().map(|port| format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n")),
    );
    ["/usr/bin/sandbox-exec".to_owned(), "-p".to_owned(), policy].into_iter().chain(command).collect()
}

pub fn variables(profile: &Profile) -> Vec<(String, String)> {
    let moved = [
        (".cargo", "CARGO_HOME"),
        (".npm", "npm_config_cache"),
        (".cache", "XDG_CACHE_HOME"),
        (".cache", "TMPDIR"),
        ("go/pkg/mod", "GOMODCACHE"),
        (".gradle", "GRADLE_USER_HOME"),
    ];
    let layers = || {
        profile.paths.values().filter_map(|access| if let Access::Instead(layer) = access { Some(layer) } else { None })
    };
    moved
        .iter()
        .filter_map(|(name, variable)| {
            Some(((*variable).to_owned(), layers().find(|layer| layer.ends_with(name))?.to_string_lossy().into_owned()))
        })
        .collect()
}
