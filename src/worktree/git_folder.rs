//! The `.git` that commands and hooks see. It borrows the user's objects, and has none of their
//! credentials.
//!
//! The daemon runs git on it only while making it. After that, a command may have put anything
//! there.

use super::copy::{CopyTime, copy_file, make_room};
use super::listing::Repository;
use super::{Worktree, git_settings};
use crate::git::trees::make_git_folder;
use crate::git::{GENERATED_FILES, Git};
use crate::platform;
use crate::store::disk;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const IDENTITY_VARIABLES: [&str; 4] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];

impl<'w> Worktree<'w> {
    /// Makes the `.git` of `original` afresh at `place`, with `head` in its index, and returns git
    /// in it.
    pub(super) fn fresh_git_folder(
        &self,
        original: &Git,
        place: &Path,
        head: Option<&str>,
    ) -> Result<Git<'w>> {
        let folder = make_room(&self.top, &place.join(".git"))?;
        let git = Git::explicit(self.env, &folder, &self.top.join(place));
        if !original.folder.join(".git").exists() {
            make_git_folder(&folder, "sha1", "")?;
            return Ok(git);
        }

        let original_folder = original.shared_folder().unwrap_or_default();
        make_git_folder(
            &folder,
            &original.object_format(),
            &git_settings::passed_on(original)?,
        )?;
        copy_rules(original, &original_folder, &folder)?;
        borrow_objects(
            &folder,
            &self.link_objects(&original_folder.join("objects"))?,
        )?;
        copy_refs(original, &folder, head)?;

        if let Some(head) = head {
            git.change(&["read-tree", head], b"")?;
        }
        Ok(git)
    }

    /// The path by which the worktree knows one of the user's object folders. On Linux, the sandbox
    /// shows the worktree over the real path.
    pub(super) fn objects_path(&self, number: usize) -> PathBuf {
        if cfg!(target_os = "linux") {
            self.folder.join(format!("objects-{number}"))
        } else {
            self.state.objects[number].clone()
        }
    }

    /// Makes [`Self::objects_path`] lead to an object folder outside the sandbox too, and returns
    /// it.
    fn link_objects(&self, objects: &Path) -> Result<PathBuf> {
        let number = self.state.objects.iter().position(|known| known == objects);
        let path = self.objects_path(number.context("The repository has moved")?);

        if path != objects {
            disk::remove(&path)?;
            platform::link_to(objects, &path)?;
        }
        Ok(path)
    }
}

/// Lets a git folder read the objects in another's object folder.
pub fn borrow_objects(git_folder: &Path, objects: &Path) -> Result<()> {
    disk::keep(
        &git_folder.join("objects/info/alternates"),
        objects.as_os_str().as_encoded_bytes(),
    )
}

/// Copies the ignore rules, the attributes and the bounds of a shallow clone between git folders.
fn copy_rules(original: &Git, from: &Path, to: &Path) -> Result<()> {
    let mut ignored = git_settings::private_ignore_rules(original, from)?;
    for pattern in GENERATED_FILES {
        ignored.extend(format!("{pattern}\n").bytes());
    }
    disk::keep(&to.join("info/exclude"), &ignored)?;

    for file in ["shallow", "info/attributes"] {
        copy_file(&from.join(file), &to.join(file), CopyTime::Original)?;
    }
    Ok(())
}

/// Copies the branches and tags into a git folder, and points the current branch at `head`.
fn copy_refs(original: &Git, folder: &Path, head: Option<&str>) -> Result<()> {
    // The stash stays behind, since it may hold untracked files.
    let format = "--format=%(objectname) %(refname)";
    let refs = original.bytes(
        &[
            "for-each-ref",
            format,
            "refs/heads",
            "refs/tags",
            "refs/remotes",
        ],
        b"",
    )?;
    disk::keep(&folder.join("packed-refs"), &refs)?;

    let branch = original.branch()?;
    let branch = if branch.is_empty() {
        "socratic"
    } else {
        &branch
    };
    disk::keep(
        &folder.join("HEAD"),
        format!("ref: refs/heads/{branch}\n").as_bytes(),
    )?;
    if let Some(head) = head {
        disk::keep(
            &folder.join("refs/heads").join(branch),
            format!("{head}\n").as_bytes(),
        )?;
    }
    Ok(())
}

/// Tells a fresh `.git` which files a sparse checkout leaves out: those that are `missing`, though
/// the user's git does not count them as `differing`.
pub fn mark_sparse_files(
    git: &Git,
    repository: &Repository,
    differing: &[PathBuf],
    missing: &BTreeSet<PathBuf>,
) -> Result<()> {
    if missing.is_empty() {
        return Ok(());
    }
    let differing: BTreeSet<&PathBuf> = differing.iter().collect();
    let is_sparse = |file: &&PathBuf| {
        missing.contains(&repository.place.join(file)) && !differing.contains(file)
    };
    git.update_index(
        &["--skip-worktree"],
        repository.tracked.iter().filter(is_sparse),
    )
}

/// Commits the user's uncommitted work in a fresh `.git`, so that `git clean`, `stash` and `reset`
/// touch only the agent's own. `differing` are the tracked files that the user has changed.
pub fn commit_uncommitted_work(
    git: &Git,
    repository: &Repository,
    differing: &[PathBuf],
) -> Result<()> {
    let is_clean = differing.is_empty() && repository.untracked.is_empty();
    if repository.commit.is_some() || is_clean {
        return Ok(());
    }

    git.stage(differing.iter().chain(&repository.untracked))?;
    let tree = git.text(&["write-tree", "--missing-ok"])?;

    let mut arguments = vec!["commit-tree", &tree, "-m", "Uncommitted work"];
    if let Some(head) = &repository.head {
        arguments.extend(["-p", head]);
    }
    let mut committer = git.clone();
    for variable in IDENTITY_VARIABLES {
        committer = committer.with(variable, "socratic");
    }
    let commit = committer.text(&arguments)?;
    git.change(&["update-ref", "HEAD", &commit], b"")
}
