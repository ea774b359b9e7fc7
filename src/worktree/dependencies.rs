//! Finds the commands that install a run's new dependencies. What was installed in a worktree stays
//! there, so the checkout lacks them.

use crate::git::changes::ChangeLog;
use crate::git::versions::{Version, VersionChange, Versions};
use crate::store::Scope;
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

struct Manifest {
    name: &'static str,
    /// JSON pointers to the parts that name dependencies. Without any, every change counts.
    parts: &'static [&'static str],
    /// Installs them where there is no lock file.
    command: &'static str,
    /// Each lock file that it may have, with the command that installs from that.
    lock_files: &'static [(&'static str, &'static str)],
}

/// Cargo, Go, Maven and Gradle are not here, since they fetch what they lack by themselves.
const MANIFESTS: [Manifest; 4] = [
    Manifest {
        name: "package.json",
        parts: &["/dependencies", "/devDependencies", "/optionalDependencies"],
        command: "npm install",
        lock_files: &[
            ("pnpm-lock.yaml", "pnpm install"),
            ("yarn.lock", "yarn install"),
            ("bun.lock", "bun install"),
            ("package-lock.json", "npm install"),
        ],
    },
    Manifest {
        name: "pyproject.toml",
        parts: &[
            "/project/dependencies",
            "/project/optional-dependencies",
            "/dependency-groups",
            "/tool/poetry/dependencies",
            "/tool/poetry/group",
        ],
        command: "pip install -e .",
        lock_files: &[("uv.lock", "uv sync"), ("poetry.lock", "poetry install")],
    },
    Manifest {
        name: "Gemfile",
        parts: &[],
        command: "bundle install",
        lock_files: &[("Gemfile.lock", "bundle install")],
    },
    Manifest {
        name: "composer.json",
        parts: &["/require", "/require-dev"],
        command: "composer install",
        lock_files: &[("composer.lock", "composer install")],
    },
];

/// The lock files whose manifests are not read.
const OTHER_LOCK_FILES: [(&str, &str); 1] = [("Pipfile.lock", "pipenv sync")];

impl Manifest {
    fn has_new_dependencies(&self, versions: &Versions, change: &VersionChange) -> Result<bool> {
        if self.parts.is_empty() {
            return Ok(true);
        }
        let before = parse(versions, &change.before)?;
        let after = parse(versions, &change.after)?;
        Ok(self
            .parts
            .iter()
            .any(|part| before.pointer(part) != after.pointer(part)))
    }

    /// The command for this manifest in a folder. A workspace has one lock file, above its
    /// packages.
    fn install_command(&self, home: &Scope, folder: &Path) -> String {
        for above in folder.ancestors() {
            for (lock_file, command) in self.lock_files {
                if home.top.join(above).join(lock_file).exists() {
                    return in_folder(home, above, command);
                }
            }
        }
        in_folder(home, folder, self.command)
    }
}

/// A manifest in JSON or TOML. Anything else reads as null.
fn parse(versions: &Versions, version: &Option<Version>) -> Result<Value> {
    let bytes = versions.text(version)?.unwrap_or_default();
    let json = serde_json::from_slice(&bytes);
    Ok(json
        .or_else(|_| toml::from_slice(&bytes))
        .unwrap_or_default())
}

/// The commands that bring the checkout's dependencies in step with the run's changes, to be run
/// from the root.
pub fn install_commands(home: &Scope, log: &ChangeLog) -> Result<Vec<String>> {
    let mut commands = BTreeSet::new();
    for change in log.changes()? {
        if let Some(command) = install_command(home, &log.versions, &change)? {
            commands.insert(command);
        }
    }
    Ok(commands.into_iter().collect())
}

fn install_command(
    home: &Scope,
    versions: &Versions,
    change: &VersionChange,
) -> Result<Option<String>> {
    if change.after.is_none() {
        return Ok(None);
    }
    let name = change
        .path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let folder = change.path.parent().unwrap_or(Path::new(""));

    // A new lock file only records what is installed already.
    if change.before.is_some()
        && let Some(command) = command_for_lock_file(&name)
    {
        return Ok(Some(in_folder(home, folder, command)));
    }
    if name.starts_with("requirements") && name.ends_with(".txt") {
        let command = format!("pip install -r {}", shell_words::quote(&name));
        return Ok(Some(in_folder(home, folder, &command)));
    }
    if let Some(manifest) = MANIFESTS.iter().find(|manifest| manifest.name == name)
        && manifest.has_new_dependencies(versions, change)?
    {
        return Ok(Some(manifest.install_command(home, folder)));
    }
    Ok(None)
}

fn command_for_lock_file(name: &str) -> Option<&'static str> {
    let of_manifests = MANIFESTS.iter().flat_map(|manifest| manifest.lock_files);
    let (_, command) = of_manifests
        .chain(&OTHER_LOCK_FILES)
        .find(|(lock_file, _)| *lock_file == name)?;
    Some(command)
}

/// A line of the shell that runs a command in a folder, which is named from the top level.
fn in_folder(home: &Scope, folder: &Path, command: &str) -> String {
    let folder = home.name_of(folder);
    if folder.is_empty() {
        return command.to_owned();
    }
    format!("cd {} && {command}", shell_words::quote(&folder))
}
