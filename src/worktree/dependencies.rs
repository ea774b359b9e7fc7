//! What was installed in a worktree stays there, so a change to the dependencies leaves the checkout without them.

use crate::git::changes::ChangeLog;
use crate::git::versions::{Change, Version};
use crate::store::Scope;
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

/// Each manifest, the parts of it that name dependencies, and how they are installed without a lock file.
const MANIFESTS: [(&str, &[&str], &str); 4] = [
    (
        "package.json",
        &["/dependencies", "/devDependencies", "/optionalDependencies"],
        "npm install",
    ),
    (
        "pyproject.toml",
        &[
            "/project/dependencies",
            "/project/optional-dependencies",
            "/dependency-groups",
            "/tool/poetry/dependencies",
            "/tool/poetry/group",
        ],
        "pip install -e .",
    ),
    ("Gemfile", &[], "bundle install"),
    (
        "composer.json",
        &["/require", "/require-dev"],
        "composer install",
    ),
];

/// Each lock file with its manifest and its command. Cargo, Go, Maven and Gradle fetch what they lack by themselves.
const LOCK_FILES: [(&str, &str, &str); 9] = [
    ("pnpm-lock.yaml", "package.json", "pnpm install"),
    ("yarn.lock", "package.json", "yarn install"),
    ("bun.lock", "package.json", "bun install"),
    ("package-lock.json", "package.json", "npm install"),
    ("uv.lock", "pyproject.toml", "uv sync"),
    ("poetry.lock", "pyproject.toml", "poetry install"),
    ("Pipfile.lock", "Pipfile", "pipenv sync"),
    ("Gemfile.lock", "Gemfile", "bundle install"),
    ("composer.lock", "composer.json", "composer install"),
];

fn changes_parts(log: &ChangeLog, change: &Change, parts: &[&str]) -> Result<bool> {
    let read = |version: &Option<Version>| -> Result<Value> {
        let bytes = log.versions.text(version)?.unwrap_or_default();
        Ok(serde_json::from_slice(&bytes)
            .ok()
            .or_else(|| toml::from_slice(&bytes).ok())
            .unwrap_or_default())
    };
    let (before, after) = (read(&change.before)?, read(&change.after)?);
    Ok(parts.is_empty()
        || parts
            .iter()
            .any(|part| before.pointer(part) != after.pointer(part)))
}

/// The commands that bring the checkout's dependencies in step with the run's changes, to be run from the root.
pub fn install_commands(home: &Scope, log: &ChangeLog) -> Result<Vec<String>> {
    let mut commands = BTreeSet::new();
    let mut add = |folder: &Path, command: &str| {
        commands.insert(match home.name_of(folder) {
            folder if folder.is_empty() => command.to_owned(),
            folder => format!("cd {} && {command}", shell_words::quote(&folder)),
        });
    };

    for change in log
        .changes()?
        .iter()
        .filter(|change| change.after.is_some())
    {
        let name = change
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let folder = change.path.parent().unwrap_or(Path::new(""));
        if let Some((.., command)) = LOCK_FILES
            .iter()
            .find(|(lock, ..)| *lock == name && change.before.is_some())
        {
            add(folder, command);
        } else if name.starts_with("requirements") && name.ends_with(".txt") {
            add(
                folder,
                &format!("pip install -r {}", shell_words::quote(&name)),
            );
        } else if let Some((_, parts, usual)) =
            MANIFESTS.iter().find(|(manifest, ..)| *manifest == name)
            && changes_parts(log, change, parts)?
        {
            // A workspace has one lock file, above its packages.
            let locked = |above| {
                let is_there = |(lock, manifest, _): &&(&str, &str, &str)| {
                    *manifest == name && home.top.join(above).join(lock).exists()
                };
                LOCK_FILES
                    .iter()
                    .find(is_there)
                    .map(|(.., command)| (above, *command))
            };
            let (folder, command) = folder
                .ancestors()
                .find_map(locked)
                .unwrap_or((folder, usual));
            add(folder, command);
        }
    }
    Ok(commands.into_iter().collect())
}
