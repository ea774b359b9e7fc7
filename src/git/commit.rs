//! The user's side of a commit: whether one can be made, making it under their identity, and moving their branch to it.

use super::Git;
use super::changes::ChangeLog;
use super::versions::Version;
use crate::config::Env;
use crate::flow::Committable;
use crate::store::Scope;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Whether a version of a file is what a commit has for it, as it stands or after git's conversions.
fn is_committed(
    git: &Git,
    log: &ChangeLog,
    path: &Path,
    version: &Option<Version>,
    blob: Option<&String>,
) -> Result<bool> {
    let (Some(version), Some(blob)) = (version, blob) else {
        return Ok(version.is_none() && blob.is_none());
    };
    let file = log.versions.file(version).display().to_string();
    let converted = format!("--path={}", path.display());
    Ok(
        git.text(&["hash-object", &converted, "--", &file])? == *blob
            || git.text(&["hash-object", "--no-filters", "--", &file])? == *blob,
    )
}

/// The run's files that are to be committed. Unless `include_edits`, they must hold nothing of the user's.
pub fn committable(
    env: &Env,
    scope: &Scope,
    log: &ChangeLog,
    include_edits: bool,
) -> Result<Committable> {
    ensure!(
        scope.is_repository(),
        "This folder is not a git repository. Close without committing."
    );
    let git = Git::new(env, &scope.top);
    super::branch::check_ready(&git)?;

    let parent = git.commit_of("HEAD").ok();
    let entries = parent
        .as_ref()
        .map_or(Ok(Vec::new()), |parent| git.entries(Some(parent)))?;
    let blobs: BTreeMap<PathBuf, String> = entries
        .into_iter()
        .map(|entry| (entry.path, entry.id))
        .collect();
    let mut changes = log.changes()?;
    let ignored = git.ignored(changes.iter().map(|change| &change.path));
    changes.retain(|change| blobs.contains_key(&change.path) || !ignored.contains(&change.path));
    ensure!(
        !changes.is_empty(),
        "The run has changed nothing that git tracks. Close without committing."
    );

    let (mut files, mut mixed) = (Vec::new(), Vec::new());
    for change in changes {
        let is_committed =
            |version| is_committed(&git, log, &change.path, version, blobs.get(&change.path));
        let now = log.versions.add_file(&scope.top.join(&change.path))?;
        if is_committed(&change.before)? && now == change.after {
            files.push(change.path);
        } else if !is_committed(&change.after)? && !is_committed(&now)? {
            mixed.push(scope.name_of(&change.path));
            files.push(change.path);
        }
    }
    if !mixed.is_empty() && !include_edits {
        bail!(
            "There are uncommitted edits of your own in {}. Add `--include-edits` to commit them too, or close without committing.",
            mixed.join(", ")
        );
    }

    let files = files
        .iter()
        .map(|file| file.to_string_lossy().into_owned())
        .collect();
    Ok(Committable {
        parent,
        branch: git.branch()?,
        files,
    })
}

/// Commits these files of a worktree on top of `parent`, with the user's filters, identity and signature. No ref moves.
pub fn make(
    home: &Git,
    worktree: &Path,
    parent: Option<&str>,
    files: &[PathBuf],
    message: &[u8],
) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let git = home
        .in_work_tree(worktree)?
        .with("GIT_INDEX_FILE", scratch.path().join("index"));
    git.change(&["read-tree", parent.unwrap_or("--empty")], b"")?;
    git.stage(files)?;
    let tree = git.text(&["write-tree"])?;
    if let Some(parent) = parent
        && home.text(&["rev-parse", &format!("{parent}^{{tree}}")])? == tree
    {
        return Ok(parent.to_owned());
    }

    let mut arguments = vec!["commit-tree", &tree];
    arguments.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
    if home
        .text(&["config", "--type=bool", "commit.gpgSign"])
        .is_ok_and(|signs| signs == "true")
    {
        arguments.push("-S");
    }
    let commit = home.bytes(&arguments, &home.bytes(&["stripspace"], message)?)?;
    Ok(String::from_utf8_lossy(&commit).trim().to_owned())
}

/// Moves the user's branch from its parent to a commit. What else they have staged stays staged.
pub fn deliver(git: &Git, to: &Committable, commit: &str, files: &[PathBuf]) -> Result<()> {
    if git.commit_of("HEAD").ok().as_deref() != Some(commit) {
        let subject = git.text(&[
            "log",
            "-1",
            "--no-show-signature",
            "--format=commit: %s",
            commit,
        ])?;
        git.change(
            &[
                "update-ref",
                "-m",
                &subject,
                "HEAD",
                commit,
                to.parent.as_deref().unwrap_or(""),
            ],
            b"",
        )?;
    }
    git.change(
        &[
            "reset",
            "--quiet",
            commit,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ],
        &super::path_list(files),
    )
}

/// Fails if the checkout has moved on since the commit was planned.
pub fn check_unmoved(git: &Git, to: &Committable, commit: &str) -> Result<()> {
    super::branch::check_ready(git)?;
    let head = git.commit_of("HEAD").ok();
    ensure!(
        git.branch()? == to.branch && (head == to.parent || head.as_deref() == Some(commit)),
        "Your branch has moved while the commit was being made. Close with a commit again."
    );
    Ok(())
}
