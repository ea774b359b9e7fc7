//! What the user should know about the repository before a session starts.

use super::Git;
use crate::config::Env;
use crate::store::{Scope, disk, is_secret};
use crate::text::{count, headline};
use anyhow::Result;
use std::path::Path;

const NO_REPOSITORY: &str = "This folder is not a git repository, so git cannot take back what is \
                             changed here. Run `git init` first, or proceed.";
const DETACHED: &str = "HEAD is detached, so a commit of this work would be on no branch. Switch \
                        to a branch first, or proceed.";
const NO_COMMITS: &str = "The repository has no commits yet, so there is nothing to compare the \
                          work with. Commit first, or proceed.";

/// The most changed files that a warning names.
const MOST_NAMED: usize = 20;

pub fn warnings(env: &Env, scope: &Scope) -> Result<Vec<String>> {
    if !scope.is_repository() {
        return Ok(vec![NO_REPOSITORY.to_owned()]);
    }
    let git = Git::new(env, &scope.top);
    let status = GitStatus::read(&git)?;
    let mut warnings = Vec::new();

    match status.branch_header("head") {
        Some("(detached)") => warnings.push(DETACHED.to_owned()),
        Some(branch @ ("main" | "master")) => warnings.push(format!(
            "You are on {branch}, and the change would be made there. Switch to a feature branch \
             first, or proceed."
        )),
        _ => {}
    }
    if status.branch_header("oid") == Some("(initial)") {
        warnings.push(NO_COMMITS.to_owned());
    }

    let changed = status.user_changes(&git, scope);
    if !changed.is_empty() {
        let names = headline(&changed[..changed.len().min(MOST_NAMED)].join(", "), 100);
        warnings.push(format!(
            "There are uncommitted changes in {} ({names}). Agents will read them as part of the \
             code. Commit or stash them first, or proceed.",
            count(changed.len(), "file")
        ));
    }

    if let Some(behind @ 1..) = status.commits_behind() {
        let upstream = status.branch_header("upstream").unwrap_or("its upstream");
        warnings.push(format!(
            "The branch is {} behind {upstream}, so agents would read old code. Pull first, or \
             proceed.",
            count(behind, "commit")
        ));
    }
    Ok(warnings)
}

/// The files in which the user has uncommitted changes, named from the top level.
pub fn uncommitted(git: &Git, scope: &Scope) -> Result<Vec<String>> {
    Ok(GitStatus::read(git)?.user_changes(git, scope))
}

/// What `git status` prints in version 2 of its porcelain format.
struct GitStatus(String);

impl GitStatus {
    fn read(git: &Git) -> Result<Self> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "--branch",
            "--no-renames",
            "--ignore-submodules=dirty",
            "-z",
        ];
        git.text(&arguments).map(Self)
    }

    fn records(&self) -> impl Iterator<Item = &str> {
        self.0.split('\0')
    }

    fn branch_header(&self, name: &str) -> Option<&str> {
        let value = self
            .records()
            .find_map(|record| record.strip_prefix("# branch.")?.strip_prefix(name))?;
        Some(value.trim())
    }

    fn commits_behind(&self) -> Option<usize> {
        let (_ahead, behind) = self.branch_header("ab")?.split_once(" -")?;
        behind.parse().ok()
    }

    fn user_changes(&self, git: &Git, scope: &Scope) -> Vec<String> {
        self.records()
            .filter_map(changed_path)
            .filter(|path| !is_written_by_us(git, scope, path))
            .map(str::to_owned)
            .collect()
    }
}

/// The path in a record of a changed, unmerged or untracked file.
fn changed_path(record: &str) -> Option<&str> {
    // The path is the last of these fields, and the only one that may hold spaces.
    const CHANGED_FIELDS: usize = 8;
    const UNMERGED_FIELDS: usize = 10;

    match record.split_once(' ')? {
        // No agent sees an untracked secret file, and nobody should be told to commit one.
        ("?", path) if !is_secret(Path::new(path)) => Some(path),
        ("1", fields) => fields.splitn(CHANGED_FIELDS, ' ').last(),
        ("u", fields) => fields.splitn(UNMERGED_FIELDS, ' ').last(),
        _ => None,
    }
}

/// Whether a changed file is one of our own, or a `.gitignore` that has gained only our line.
pub fn is_written_by_us(git: &Git, scope: &Scope, path: &str) -> bool {
    if !path.ends_with(".gitignore") {
        return path
            .split('/')
            .any(|name| name == ".socratic" || name.starts_with(disk::SCRATCH_PREFIX));
    }

    let committed = git
        .text(&["cat-file", "blob", &format!("HEAD:{path}")])
        .unwrap_or_default();
    let now = std::fs::read_to_string(scope.top.join(path));
    now.is_ok_and(|now| user_rules(&now).eq(user_rules(&committed)))
}

fn user_rules(gitignore: &str) -> impl Iterator<Item = &str> {
    gitignore
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && *line != ".socratic/")
}
