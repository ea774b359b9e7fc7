//! Finds how the user's files have departed from those on which a verdict was reached.

use super::copy::copy_file;
use crate::config::Env;
use crate::git::Git;
use crate::git::trees::Trees;
use crate::store::{RunFolder, Scope, disk, holds_private_key, is_secret};
use crate::view::Basis;
use anyhow::Result;
use std::path::PathBuf;

/// The files that differ, from the root.
pub fn departures(env: &Env, home: &Scope, folder: &RunFolder, basis: &Basis) -> Result<Vec<String>> {
    let (git, changed) = match basis {
        Basis::Commit(commit) => {
            let git = Git::new(env, &home.top);
            (git.clone(), git.differing_from(commit)?)
        }
        Basis::Tree { site, tree } => changed_since(env, home, folder.site(site).join("snapshots"), tree)?,
    };

    // A worktree gets no other repository, and no secret.
    let is_copied = |file: &PathBuf| {
        let path = home.top.join(file);
        !disk::is_folder(&path)
            && !is_secret(file)
            && !disk::read_start(&path).is_ok_and(|start| holds_private_key(&start))
    };
    let new = git.untracked(&[])?.into_iter().filter(is_copied);
    let files = changed.into_iter().chain(new).filter(|file| !file.iter().any(|name| name == ".socratic"));
    Ok(files.map(|file| home.name_of(&file)).collect())
}

/// A second index of the snapshots remembers the checkout's times, so that only the first look reads every file.
fn changed_since<'e>(env: &'e Env, home: &Scope, snapshots: PathBuf, tree: &str) -> Result<(Git<'e>, Vec<PathBuf>)> {
    let (index, scratch) = (snapshots.join("checkout-index"), tempfile::tempdir_in(&snapshots)?);
    let (git, draft) = (Trees::new(env, &snapshots, &home.top).git, scratch.path().join("index"));
    copy_file(&index, &draft, true)?;

    let drafting = git.clone().with("GIT_INDEX_FILE", &draft);
    drafting.text(&["read-tree", "--reset", "-i", tree])?;
    drafting.text(&["update-index", "-q", "--refresh"])?;
    let changed = drafting.paths(&["diff-files", "--name-only", "-z"])?;

    std::fs::rename(&draft, &index)?;
    Ok((git.with("GIT_INDEX_FILE", index), changed))
}
