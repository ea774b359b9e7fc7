//! Commits under the user's identity, with the repository's hooks run by the caller.

use super::Git;
use super::changes::{ChangeLog, content};
use crate::config::Env;
use crate::store::{Scope, disk};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// Runs a hook with its arguments, in the sandbox, against the index in a scratch folder that it may write.
pub type RunHook<'h> = &'h dyn Fn(&Path, &[&Path], &Path) -> Result<()>;

pub const INDEX: &str = "index";

/// Commits the files that a run has changed, and nothing of the user's. Returns the short id.
pub fn commit_changes(
    env: &Env,
    scope: &Scope,
    changes: &ChangeLog,
    message: &str,
    run_hook: RunHook,
) -> Result<String> {
    if !scope.is_repository() {
        bail!("This folder is not a git repository. Close without committing.");
    }
    let git = Git::new(env, &scope.top);
    let (mut paths, mut mixed, mut committed) = (Vec::new(), Vec::new(), false);
    for (path, before, after) in changes.versions()? {
        let inside = path.strip_prefix(&scope.top)?.to_owned();
        let head = git.bytes(&["cat-file", "--filters", &format!("HEAD:{}", inside.display())], b"").ok();
        let bytes = |content: &super::changes::Content| content.as_ref().map(|(bytes, _)| bytes.clone());
        let ignored = head.is_none() && !git.ignored([&inside]).is_empty();
        match () {
            () if ignored => {}
            () if head == bytes(&after) && head != bytes(&before) => committed = true,
            () if head != bytes(&before) || content(&path)? != after => mixed.push(scope.relative(&path)),
            () => paths.push(inside),
        }
    }
    if !mixed.is_empty() {
        bail!(
            "There are uncommitted edits of your own in {}. Commit by hand, then close without committing.",
            mixed.join(", ")
        );
    }
    if paths.is_empty() && !committed {
        bail!("The run has changed nothing that git tracks. Close without committing.");
    }
    if !paths.is_empty() {
        commit_paths(&git, &paths, message, run_hook)?;
    }
    git.text(&["rev-parse", "--short", "HEAD"])
}

/// Commits these paths on top of HEAD. What else the user has staged stays staged.
pub fn commit_paths(git: &Git, paths: &[PathBuf], message: &str, run_hook: RunHook) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let private = git.clone().with("GIT_INDEX_FILE", scratch.path().join(INDEX));
    let head = if git.commit_of("HEAD").is_ok() { "HEAD" } else { "--empty" };
    let fill_index = || private.change(&["read-tree", head], b"").and_then(|()| private.stage(paths));
    fill_index()?;
    let message_file = scratch.path().join("COMMIT_EDITMSG");
    disk::replace(&message_file, message.as_bytes())?;
    let hooks = git.hooks_folder().unwrap_or_default();
    let arguments: [(&str, &[&Path]); 3] = [
        ("pre-commit", &[]),
        ("prepare-commit-msg", &[&message_file, Path::new("message")]),
        ("commit-msg", &[&message_file]),
    ];
    for (name, arguments) in arguments {
        let hook = hooks.join(name);
        if std::fs::metadata(&hook)
            .is_ok_and(|file| crate::platform::file_kind(&file) == crate::platform::FileKind::Executable)
        {
            run_hook(&hook, arguments, scratch.path())?;
        }
    }
    // A hook could write both files, so neither is taken on trust. It may also have reformatted the paths.
    let message = content(&message_file)?.map(|(bytes, _)| bytes).unwrap_or_default();
    disk::remove(&scratch.path().join(INDEX))?;
    fill_index()?;
    private.change(&["commit", "--quiet", "--no-verify", "--file=-"], &message)?;
    git.stage(paths)
}
