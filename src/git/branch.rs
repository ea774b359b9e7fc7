//! The user's branches: what work can start from, and moving them forward. Each operation can be repeated after a crash.

use super::{Git, preflight};
use crate::config::Env;
use crate::flow::Checkout;
use crate::store::{Scope, is_secret};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

/// What git leaves in its folder while an operation waits for the user.
const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// Fails unless a commit can be made now.
pub fn check_ready(git: &Git) -> Result<()> {
    git.text(&["var", "GIT_COMMITTER_IDENT"]).ok().context("git does not know who you are. Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`, then retry")?;

    let own = git.folders().into_iter().next().unwrap_or_default();
    if let Some((_, operation)) = UNFINISHED.iter().find(|(name, _)| own.join(name).exists()) {
        bail!("A {operation} is under way. Finish or abort it, then retry.");
    }
    Ok(())
}

/// The secret files that `.worktreeinclude` asks for, from the root.
fn included_secrets(git: &Git, scope: &Scope) -> Result<Vec<String>> {
    if !scope.top.join(".worktreeinclude").is_file() {
        return Ok(Vec::new());
    }
    let named = git.paths(&[
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-from=.worktreeinclude",
    ])?;
    let is_wanted = |file: &&PathBuf| {
        is_secret(file)
            && !file
                .iter()
                .any(|name| name == "node_modules" || name == ".claude")
    };
    Ok(named
        .iter()
        .filter(is_wanted)
        .map(|file| scope.name_of(file))
        .collect())
}

/// Checks, before anything is spent, that the repository can take worktrees and commits.
pub fn inspect(env: &Env, scope: &Scope, base: Option<&str>) -> Result<Checkout> {
    ensure!(
        scope.is_repository(),
        "Worktrees need a git repository. Run `git init && git add -A && git commit`, then retry."
    );
    let git = Git::new(env, &scope.top);
    let commit = match base {
        Some(base) => git
            .commit_of(base)
            .or_else(|_| git.commit_of(&format!("origin/{base}")))?,
        None => git.commit_of("HEAD").ok().context(
            "Worktrees need a commit to start from. Run `git add -A && git commit`, then retry",
        )?,
    };
    check_ready(&git)?;
    for folder in git.folders().iter().chain([&scope.top]) {
        let by_hand = format!(
            "git worktree add -b socratic/TASK ../TASK {commit}, and later git merge socratic/TASK"
        );
        tempfile::tempfile_in(folder).with_context(|| {
            format!(
                "{} cannot be written from here. Where it can, run for each task: {by_hand}",
                folder.display()
            )
        })?;
    }

    let uncommitted = !preflight::uncommitted(&git, scope)?.is_empty();
    let branch = base.map_or_else(|| git.branch(), |base| Ok(base.to_owned()))?;
    let remote = if git
        .text(&["config", "--get", "remote.upstream.url"])
        .is_ok()
    {
        "upstream"
    } else {
        "origin"
    };
    let is_on_a_remote = git
        .commit_of(&format!("refs/remotes/{remote}/{branch}"))
        .is_ok();
    let unpushed = git
        .text(&[
            "rev-list",
            "--count",
            "--max-count=1000",
            &commit,
            "--not",
            "--remotes=origin",
            "--remotes=upstream",
        ])?
        .parse()?;
    Ok(Checkout {
        commit,
        branch,
        uncommitted,
        is_on_a_remote,
        unpushed,
        included: included_secrets(&git, scope)?,
    })
}

pub fn advance(git: &Git, branch: &str, to: &str) -> Result<()> {
    let old = git
        .commit_of(&format!("refs/heads/{branch}"))
        .unwrap_or_default();
    ensure!(
        old.is_empty() || git.text(&["merge-base", "--is-ancestor", &old, to]).is_ok(),
        "The branch {branch} holds other work. Rename it, then retry."
    );
    git.change(
        &["update-ref", &format!("refs/heads/{branch}"), to, &old],
        b"",
    )
}

/// Returns the files that it changed.
pub fn fast_forward(
    git: &Git,
    theirs: &str,
    ours: &str,
    to: &str,
    is_unsaved: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    ensure!(git.branch()? == theirs, "you have switched branches");
    let changed: Vec<PathBuf> = git
        .paths(&[
            "diff",
            "--name-only",
            "-z",
            "--no-renames",
            "HEAD",
            to,
            "--",
        ])?
        .into_iter()
        .map(|path| git.folder.join(path))
        .collect();
    ensure!(
        !changed.iter().any(|path| is_unsaved(path)),
        "a file that it changes has unsaved changes in an editor"
    );
    git.change(
        &[
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            to,
        ],
        b"",
    )?;
    git.change(&["update-ref", "-d", &format!("refs/heads/{ours}")], b"")
        .map(|()| changed)
}
