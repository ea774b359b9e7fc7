//! A profile as a Seatbelt policy. A later rule wins over an earlier one for the same operation.
//!
//! The rules were held against those of Codex and of Anthropic's sandbox runtime. `docs/safety.md`
//! says where they differ.

use super::{Access, Profile};
use crate::store::canonical;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

const PROCESSES: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm iokit-get-properties)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow user-preference-read (preference-domain "kCFPreferencesAnyApplication"))
(allow system-socket (socket-domain AF_UNIX) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
"#;

const SYSTEM_FILES: &str = r#"(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev") (literal "/dev/autofs_nowait") (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/iOSSupport") (subpath "/System/Volumes/Preboot") (subpath "/Library") (subpath "/Applications") (subpath "/private/var/db") (subpath "/private/var/select"))
(allow file-read* file-write* file-ioctl (regex #"^/dev/(null|zero|u?random|dtracehelper|ptmx|stdin|stdout|stderr)$") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"#;

/// Some tools name `/tmp`, and `mktemp` and `xcrun` ask the system for a folder, whatever TMPDIR
/// says.
const TEMPORARY_FILES: &str = r#"(allow file-read* file-write* (subpath "/private/tmp") (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\."))
(allow file-read* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db$"))
(deny file-read* file-write* (regex #"^/private/tmp/(socratic-|com\.apple\.launchd\.|ssh-|tmux-|\.tmp)"))
"#;

/// `kern.procargs2` must not be among them, since it gives the environment of the user's other
/// processes.
const SYSCTL_PREFIXES: &[&str] = &[
    "hw.",
    "machdep.",
    "kern.argmax",
    "kern.boottime",
    "kern.hostname",
    "kern.max",
    "kern.ngroups",
    "kern.os",
    "kern.proc.pid.",
    "kern.proc.pgrp.",
    "kern.secure_kernel",
    "kern.tcsm_",
    "kern.usrstack64",
    "kern.version",
    "kern.ipc.somaxconn",
    "kern.iossupportversion",
    "net.routetable.",
    "security.mac.lockdown_mode_state",
    "sysctl.",
    "vm.loadavg",
];

const SYSTEM_SERVICES: &[&str] = &[
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.system.notification_center",
    "com.apple.bsd.dirhelper",
    "com.apple.PowerManagement.control",
    "com.apple.cfprefsd.daemon",
    "com.apple.cfprefsd.agent",
    "com.apple.fonts",
    "com.apple.FontObjectsServer",
];

/// Name lookup and the checking of certificates.
const NETWORK_SERVICES: &[&str] = &[
    "com.apple.SystemConfiguration.configd",
    "com.apple.SystemConfiguration.DNSConfiguration",
    "com.apple.networkd",
    "com.apple.trustd.agent",
    "com.apple.ocspd",
    "com.apple.SecurityServer",
];

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
"#;

const KEYCHAIN: &str = r#"(allow mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc"))
(allow user-preference-read (preference-domain "com.apple.security"))
(allow file-read* file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)"))
"#;

/// A server that a test starts listens on every address unless it is told otherwise.
const SERVING: &str = "(allow network-bind network-inbound (local ip \"*:*\"))\n";

fn quoted(path: &Path) -> String {
    let real = canonical(path).display().to_string();
    let escaped = real.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{escaped}\"")
}

fn allow_named(operation: &str, filter: &str, names: &[&str]) -> String {
    let filters: Vec<String> = names
        .iter()
        .map(|name| format!("({filter} \"{name}\")"))
        .collect();
    format!("(allow {operation} {})\n", filters.join(" "))
}

/// The folder itself cannot be removed or renamed, so that no link can take its place.
fn writable(folder: &Path) -> String {
    let path = quoted(folder);
    let mut rules = format!("(allow file-read* file-write* (subpath {path}))\n");
    if !folder.is_file() {
        rules += &format!("(deny file-write-unlink (literal {path}))\n");
        rules +=
            &format!("(allow network-bind network-inbound (local unix-socket (subpath {path})))\n");
        rules += &format!("(allow network-outbound (remote unix-socket (subpath {path})))\n");
    }
    rules
}

fn hidden(path: &Path) -> String {
    format!("(deny file-read* file-write* (subpath {}))\n", quoted(path))
}

fn readable(path: &Path) -> String {
    format!(
        "(allow file-read* (subpath {0}))\n(deny file-write* (subpath {0}))\n",
        quoted(path)
    )
}

/// A deeper path overrides the one above it, so the rules go from the top down, by the paths' real
/// names.
fn files(profile: &Profile, own_folders: &[PathBuf]) -> String {
    let mut rules: Vec<(PathBuf, String)> = Vec::new();
    let mut add =
        |path: &Path, rule: fn(&Path) -> String| rules.push((canonical(path), rule(path)));

    for path in &profile.withheld {
        add(path, hidden);
    }
    for folder in own_folders {
        add(folder, writable);
    }
    for (path, access) in &profile.paths {
        match access {
            Access::Read => add(path, readable),
            Access::Write => add(path, writable),
            Access::Hidden => add(path, hidden),
            Access::Instead(other) => add(other, writable),
            Access::ReadInstead(other) => {
                add(path, hidden);
                if !other.starts_with("/dev") {
                    add(other, readable);
                }
            }
            // Only bubblewrap has these.
            Access::Overlay { .. } => {}
        }
    }

    rules.sort_by(|a, b| a.0.cmp(&b.0));
    rules.into_iter().map(|(_, rule)| rule).collect()
}

/// There is only one loopback. So that tests can reach the servers that they start, all of it is
/// open, except the ports on which something listens already. If those are not known, only granted
/// ones are open.
fn loopback(profile: &Profile, listening: Option<&BTreeSet<u16>>) -> String {
    let rule = |verdict: &str, port: &dyn std::fmt::Display| {
        format!("({verdict} network-outbound (remote ip \"localhost:{port}\"))\n")
    };

    let mut rules = String::new();
    if let Some(listening) = listening {
        rules += &rule("allow", &"*");
        rules.extend(listening.iter().map(|port| rule("deny", port)));
    }
    rules.extend(profile.ports.iter().map(|port| rule("allow", port)));
    rules
}

/// `own_folders` are the command's stand-ins for the home folder and the temporary one.
pub fn policy(
    profile: &Profile,
    own_folders: &[PathBuf],
    listening: Option<&BTreeSet<u16>>,
) -> String {
    let mut policy = [PROCESSES, SYSTEM_FILES, TEMPORARY_FILES, SERVING].concat();
    policy += &allow_named("sysctl-read", "sysctl-name-prefix", SYSCTL_PREFIXES);
    policy += &allow_named("mach-lookup", "global-name", SYSTEM_SERVICES);
    policy += &files(profile, own_folders);

    for socket in &profile.sockets {
        policy += &format!(
            "(allow network-outbound (remote unix-socket (literal {})))\n",
            quoted(socket)
        );
    }
    if profile.has_login
        && let Some(home) = profile.variables.get("HOME")
    {
        policy += KEYCHAIN;
        policy += &format!(
            "(allow file-read* file-write* (subpath {}))\n",
            quoted(&Path::new(home).join("Library/Keychains"))
        );
    }

    if profile.network {
        policy + NETWORK + &allow_named("mach-lookup", "global-name", NETWORK_SERVICES)
    } else {
        policy + &loopback(profile, listening)
    }
}

/// The arguments for a trial in which every fixed rule has to be understood.
pub(super) fn trial_arguments() -> Vec<String> {
    let mut profile = Profile {
        network: true,
        has_login: true,
        ..Profile::default()
    };
    profile
        .paths
        .extend(["/bin", "/usr", "/etc"].map(|folder| (folder.into(), Access::Read)));
    profile.set("HOME", "/var/empty");
    vec!["-p".to_owned(), policy(&profile, &[], None)]
}
