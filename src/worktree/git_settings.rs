//! The user's git settings that commands may see.

use crate::git::Git;
use crate::store::disk;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// How the keys start that are passed on. Any other setting may hold a token, or name a program.
const PASSED_ON: &[&str] = &[
    "user.name",
    "user.email",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.whitespace",
    "core.commentchar",
    "init.defaultbranch",
    "filter.lfs.",
    "hooks.allownonascii",
    "secrets.",
];

/// The keys that have a name in the middle and are passed on, by their start and their endings.
const PASSED_ON_BY_ENDING: &[(&str, &[&str])] = &[
    ("remote.", &[".url", ".fetch"]),
    ("branch.", &[".remote", ".merge"]),
    ("submodule.", &[".url", ".active"]),
];

fn is_passed_on(key: &str) -> bool {
    let has_ending = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
    PASSED_ON.iter().any(|start| key.starts_with(start))
        || PASSED_ON_BY_ENDING
            .iter()
            .any(|(start, endings)| key.starts_with(start) && has_ending(endings))
}

/// The settings of a repository that commands may see, as the text of a configuration file.
pub fn passed_on(git: &Git) -> Result<String> {
    let mut config = String::new();
    for setting in git.text(&["config", "--list", "-z"])?.split('\0') {
        if let Some((key, value)) = setting.split_once('\n')
            && is_passed_on(key)
            && let Some((section, name)) = key.rsplit_once('.')
        {
            let header = match section.split_once('.') {
                Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
                None => section.to_owned(),
            };
            config += &format!("[{header}]\n{name} = {}\n", quoted(value));
        }
    }
    Ok(config)
}

/// A value as a configuration file quotes it, without any credentials.
fn quoted(value: &str) -> String {
    let escaped = without_credentials(value)
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}

/// A URL without its user, password and query. Any other text stays as it is.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let rest = rest
        .split_once(['?', '#'])
        .map_or(rest, |(before_query, _)| before_query);
    let host_and_path = rest.rsplit_once('@').map_or(rest, |(_login, after)| after);
    format!("{scheme}://{host_and_path}")
}

/// The ignore rules that stand outside the work tree: the user's, and those in the git folder.
pub fn private_ignore_rules(git: &Git, git_folder: &Path) -> Result<Vec<u8>> {
    let files = [
        global_ignore_file(git),
        Some(git_folder.join("info/exclude")),
    ];

    let mut rules = Vec::new();
    for file in files.iter().flatten() {
        rules.extend(disk::read_if_readable(file)?.unwrap_or_default());
        rules.push(b'\n');
    }
    Ok(rules)
}

fn global_ignore_file(git: &Git) -> Option<PathBuf> {
    if let Ok(configured) = git.text(&["config", "--path", "core.excludesFile"]) {
        return Some(git.folder.join(configured));
    }
    let settings = match git.env.get("XDG_CONFIG_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => git.env.home()?.join(".config"),
    };
    Some(settings.join("git/ignore"))
}
