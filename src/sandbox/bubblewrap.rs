//! A profile as arguments for bubblewrap.

use super::ports::Forwarding;
use super::{Access, Profile};
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;

pub const ISOLATION: [&str; 5] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];

pub fn arguments(profile: &Profile, forwarding: Option<&Forwarding>, command: Vec<String>) -> Result<Vec<OsString>> {
    let mut words: Vec<OsString> = ISOLATION.iter().map(OsString::from).collect();
    let mut add = |option: &str, paths: &[&Path]| {
        words.extend(std::iter::once(option.into()).chain(paths.iter().map(OsString::from)))
    };
    if profile.network {
        add("--share-net", &[]);
    }
    add("--proc", &[Path::new("/proc")]);
    add("--dev", &[Path::new("/dev")]);
    for empty in ["/tmp", "/var/tmp", "/run"]
        .into_iter()
        .chain(profile.variables.get("HOME").map(String::as_str).filter(|home| *home != "/"))
    {
        add("--tmpfs", &[Path::new(empty)]);
    }
    for (path, access) in &profile.paths {
        match access {
            Access::Read => add("--ro-bind-try", &[path, path]),
            Access::Write => add("--bind", &[path, path]),
            Access::Hidden => add("--tmpfs", &[path]),
            Access::Instead(other) => add("--bind", &[other, path]),
            Access::ReadInstead(other) => add("--ro-bind", &[other, path]),
        }
    }
    let mut inside = Vec::new();
    if let Some(forwarding) = forwarding {
        add("--ro-bind", &[forwarding.folder(), Path::new(super::ports::SOCKETS)]);
        add("--ro-bind", &[&crate::platform::program(), Path::new(super::ports::PROGRAM)]);
        inside = vec![super::ports::PROGRAM.to_owned(), "forward-ports".to_owned(), "--".to_owned()];
    }
    // An empty stand-in for the project must not look like a place to work in.
    if profile.paths.get(&profile.folder) == Some(&Access::Hidden) {
        add("--remount-ro", &[&profile.folder]);
    }
    add("--chdir", &[&profile.folder]);
    add("--", &[]);
    if !profile.reads_input {
        inside.extend(["/bin/sh", "-c", r#"exec "$@" </dev/null"#, "sh"].map(str::to_owned));
    }
    words.extend(inside.into_iter().chain(command).map(OsString::from));
    Ok(words)
}
