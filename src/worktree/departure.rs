//! Finds how the user's files have departed from those on which a verdict was reached.

use super::copy::copy_file;
use crate::config::Env;
use crate::git::trees::Trees;
use crate::git::{Git, preflight};
use crate::store::{RunFolder, Scope, disk, holds_private_key, is_secret};
use crate::view::Basis;
use anyhow::Result;
use std::path::PathBuf;

/// The files that differ, from the root.
pub fn departures(
    env: &Env,
    home: &Scope,
    folder: &RunFolder,
    basis: &Basis,
) -> Result<Vec<String>> {
    let files: Vec<PathBuf> = match basis {
        Basis::Commit(commit) => {
            let git = Git::new(env, &home.top);
            let is_theirs =
                |file: &PathBuf| !preflight::is_ours(&git, home, &file.to_string_lossy());
            let changed = git
                .differing_from(commit)?
                .into_iter()
                .chain(new_files(&git, home)?);
            changed.filter(is_theirs).collect()
        }
        Basis::Tree {
            worktree_name,
            tree,
        } => {
            let (git, changed) = changed_since(
                env,
                home,
                folder.worktree(worktree_name).join("snapshots"),
                tree,
            )?;
            [changed, new_files(&git, home)?].concat()
        }
    };

    let is_a_document = |file: &&PathBuf| file.iter().any(|name| name == ".socratic");
    Ok(files
        .iter()
        .filter(|file| !is_a_document(file))
        .map(|file| home.name_of(file))
        .collect())
}

/// Those that a worktree would get, which are no other repository and no secret.
fn new_files(git: &Git, home: &Scope) -> Result<Vec<PathBuf>> {
    let is_copied = |file: &PathBuf| {
        let path = home.top.join(file);
        !disk::is_folder(&path)
            && !is_secret(file)
            && !disk::read_start(&path).is_ok_and(|start| holds_private_key(&start))
    };
    Ok(git.untracked(&[])?.into_iter().filter(is_copied).collect())
}

/// A second index of the snapshots remembers the checkout's times, so that only the first look reads every file.
fn changed_since<'e>(
    env: &'e Env,
    home: &Scope,
    snapshots: PathBuf,
    tree: &str,
) -> Result<(Git<'e>, Vec<PathBuf>)> {
    let (index, scratch) = (
        snapshots.join("checkout-index"),
        tempfile::tempdir_in(&snapshots)?,
    );
    let (git, draft) = (
        Trees::new(env, &snapshots, &home.top).git,
        scratch.path().join("index"),
    );
    copy_file(&index, &draft, true)?;

    let drafting = git.clone().with("GIT_INDEX_FILE", &draft);
    drafting.text(&["read-tree", "--reset", "-i", tree])?;
    drafting.text(&["update-index", "-q", "--refresh"])?;
    let changed = drafting.paths(&["diff-files", "--name-only", "-z"])?;

    std::fs::rename(&draft, &index)?;
    Ok((git.with("GIT_INDEX_FILE", index), changed))
}
