//! What the user should know about the repository before a session starts.

use super::Git;
use crate::config::Env;
use crate::store::Scope;
use crate::text::count;
use anyhow::Result;

pub fn warnings(env: &Env, scope: &Scope) -> Result<Vec<String>> {
    if !scope.is_repository() {
        return Ok(vec!["This folder is not a git repository, so git cannot take back what is changed here. Run `git init` first, or proceed.".to_owned()]);
    }
    let git = Git::new(env, &scope.top);
    let status = status(&git)?;
    let header = |name: &str| {
        status
            .split('\0')
            .find_map(|line| line.strip_prefix("# branch.")?.strip_prefix(name))
            .map(str::trim)
    };
    let mut warnings = Vec::new();
    match header("head") {
        Some("(detached)") => warnings.push(
            "HEAD is detached, so a commit of this work would be on no branch. Switch to a branch first, or proceed."
                .to_owned(),
        ),
        Some(branch @ ("main" | "master")) => warnings.push(format!(
            "You are on {branch}, and the change would be made there. Switch to a feature branch first, or proceed."
        )),
        _ => {}
    }
    if header("oid") == Some("(initial)") {
        warnings.push("The repository has no commits yet, so there is nothing to compare the work with. Commit first, or proceed.".to_owned());
    }
    let changed = changes_in(&status, &git, scope);
    if !changed.is_empty() {
        let some = crate::text::headline(&changed[..changed.len().min(20)].join(", "), 100);
        warnings.push(format!("There are uncommitted changes in {} ({some}). Agents will read them as part of the code. Commit or stash them first, or proceed.", count(changed.len(), "file")));
    }
    if let Some(behind) = header("ab")
        .and_then(|counts| counts.split_once(" -")?.1.parse().ok())
        .filter(|behind| *behind > 0)
    {
        let upstream = header("upstream").unwrap_or("its upstream");
        warnings.push(format!(
            "The branch is {} behind {upstream}, so agents would read old code. Pull first, or proceed.",
            count(behind, "commit")
        ));
    }
    Ok(warnings)
}

fn status(git: &Git) -> Result<String> {
    git.text(&[
        "status",
        "--porcelain=v2",
        "--branch",
        "--no-renames",
        "--ignore-submodules=dirty",
        "-z",
    ])
}

fn changes_in(status: &str, git: &Git, scope: &Scope) -> Vec<String> {
    // No agent sees an untracked secret file, and nobody should be told to commit one.
    let is_seen = |entry: &&str| {
        !entry
            .strip_prefix("? ")
            .is_some_and(|file| crate::store::is_secret(file.as_ref()))
    };
    status
        .split('\0')
        .filter(is_seen)
        .filter_map(changed_path)
        .filter(|path| !is_ours(git, scope, path))
        .map(str::to_owned)
        .collect()
}

pub fn uncommitted(git: &Git, scope: &Scope) -> Result<Vec<String>> {
    Ok(changes_in(&status(git)?, git, scope))
}

fn changed_path(entry: &str) -> Option<&str> {
    let fields = match entry.bytes().next()? {
        b'?' => 2,
        b'1' => 9,
        b'u' => 11,
        _ => return None,
    };
    entry.splitn(fields, ' ').last()
}

/// Our own documents, and a `.gitignore` that has gained nothing but our lines.
pub fn is_ours(git: &Git, scope: &Scope, path: &str) -> bool {
    if !path.ends_with(".gitignore") {
        return path.split('/').any(|folder| {
            folder == ".socratic" || folder.starts_with(crate::store::disk::SCRATCH_PREFIX)
        });
    }
    let theirs = |text: &str| {
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && *line != ".socratic/")
            .collect::<Vec<_>>()
            .join("\n")
    };
    let committed = git
        .text(&["cat-file", "blob", &format!("HEAD:{path}")])
        .unwrap_or_default();
    std::fs::read_to_string(scope.top.join(path))
        .is_ok_and(|now| theirs(&now) == theirs(&committed))
}
