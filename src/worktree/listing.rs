//! What the checkout holds, sorted by how each part gets into a worktree.

use super::both;
use crate::git::{Entry, Git};
use crate::store::{disk, holds_private_key, is_secret};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Where format 1 kept worktrees.
pub const OLD_WORKTREES: &str = ".claude/worktree";

/// The repository, or one inside it.
pub struct Repository<'r> {
    pub git: Git<'r>,
    /// From the top level.
    pub place: PathBuf,
    /// The commit that the worktree is to hold, or none for the files as they stand.
    pub commit: Option<String>,
    /// That commit, or else the one that is checked out.
    pub head: Option<String>,
    /// Its git folder, the one that its work trees share.
    pub shared: Option<PathBuf>,
    /// From `place`.
    pub tracked: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
}

impl Repository<'_> {
    /// The tracked files that the checkout does not have as `head` has them.
    pub fn differing(&self) -> Result<Vec<PathBuf>> {
        self.head.as_ref().map_or(Ok(self.tracked.clone()), |head| {
            self.git.differing_from(head)
        })
    }
}

/// Its paths are from the top level.
#[derive(Default)]
pub struct Listing<'l> {
    pub repositories: Vec<Repository<'l>>,
    /// Those that would not be made for the files in them: empty ones, and submodules that are not checked out.
    pub folders: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
    pub secrets: BTreeSet<PathBuf>,
}

/// Whether a folder holds installed packages or a tool's cache. Names such as `cacert.pem` are no secrets there.
pub fn is_package_folder(folder: &Path) -> bool {
    let names = [
        "node_modules",
        "site-packages",
        "vendor",
        "Pods",
        ".tox",
        ".nox",
        ".pnpm-store",
        ".yarn",
    ];
    names.iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"]
            .iter()
            .any(|sign| folder.join(sign).exists())
}

fn is_secret_file(top: &Path, file: &Path) -> bool {
    let path = top.join(file);
    let is_small = |found: std::fs::Metadata| found.is_file() && found.len() < 20_000;
    let has_key = || {
        path.metadata().is_ok_and(is_small)
            && disk::read_start(&path).is_ok_and(|start| holds_private_key(&start))
    };
    (is_secret(file) && !path.is_dir()) || has_key()
}

/// The untracked files, and the outermost untracked folders. Most checkouts have no such folder, and take one walk.
fn list_untracked(git: &Git) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    // Without `--killed`, a folder that has taken a tracked file's place would not be listed.
    let outermost: BTreeSet<PathBuf> = git
        .untracked(&["--directory", "--killed"])?
        .into_iter()
        .collect();
    let (folders, files): (Vec<_>, Vec<_>) = outermost
        .into_iter()
        .partition(|path| disk::is_folder(&git.folder.join(path)));
    if folders.is_empty() {
        Ok((files, folders))
    } else {
        Ok((git.untracked(&[])?, folders))
    }
}

impl<'l> Listing<'l> {
    /// `private` is the state folder, which may lie in the checkout.
    pub fn of(git: Git<'l>, commit: Option<&str>, private: &Path) -> Result<Self> {
        let (mut listing, top) = (Self::default(), git.folder.clone());
        listing.add(git, PathBuf::new(), commit.map(str::to_owned), &|path| {
            let is_litter = path
                .iter()
                .any(|name| name == ".socratic" || name == "__pycache__");
            let is_ours =
                top.join(path).starts_with(private) || private.starts_with(top.join(path));
            is_litter || is_ours || path.starts_with(OLD_WORKTREES)
        })?;
        Ok(listing)
    }

    /// That of the outermost repository, if the checkout is one.
    pub fn git_folder(&self) -> Option<&Path> {
        self.repositories.first()?.shared.as_deref()
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = |one: &'_ Repository| -> Vec<PathBuf> {
            one.tracked
                .iter()
                .chain(&one.untracked)
                .map(|file| one.place.join(file))
                .collect()
        };
        self.repositories.iter().flat_map(files)
    }

    fn add(
        &mut self,
        git: Git<'l>,
        place: PathBuf,
        commit: Option<String>,
        is_left_out: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        let is_repository = git.folder.join(".git").exists();
        let ((others, ignored), (entries, (head, shared))) = both(
            || {
                both(
                    || list_untracked(&git),
                    || git.untracked(&["--ignored", "--directory"]),
                )
            },
            || {
                let head = || commit.clone().or_else(|| git.commit_of("HEAD").ok());
                both(
                    || git.entries(commit.as_deref()),
                    || (head(), git.folders().pop().filter(|_| is_repository)),
                )
            },
        );
        let (entries, (others, folders), ignored) = (entries?, others?, ignored?);

        let is_wanted = |path: &PathBuf| !is_left_out(&place.join(path));
        let (submodules, tracked): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|entry| entry.is_submodule);
        let tracked: Vec<PathBuf> = tracked.into_iter().map(|entry| entry.path).collect();

        let mut inner: Vec<(PathBuf, Option<String>)> = Vec::new();
        let mut untracked = Vec::new();
        for path in others.into_iter().filter(is_wanted) {
            if is_secret_file(&git.folder, &path) {
                self.secrets.insert(place.join(path));
            } else if commit.is_none() && disk::is_folder(&git.folder.join(&path)) {
                inner.push((path.components().collect(), None));
            } else if commit.is_none() {
                untracked.push(path);
            }
        }
        for path in outermost_ignored(&git.folder, ignored)
            .into_iter()
            .filter(is_wanted)
        {
            if is_secret_file(&git.folder, &path) {
                self.secrets.insert(place.join(path));
            } else {
                self.ignored.push(place.join(path));
            }
        }
        self.folders.extend(
            folders
                .into_iter()
                .filter(|path| commit.is_none() && is_wanted(path))
                .map(|path| place.join(path))
                .filter(|path| !self.ignored.iter().any(|ignored| path.starts_with(ignored))),
        );
        inner.extend(
            submodules
                .into_iter()
                .map(|entry| (entry.path, commit.as_ref().map(|_| entry.id))),
        );

        self.repositories.push(Repository {
            git: git.clone(),
            place: place.clone(),
            commit,
            head,
            shared,
            tracked,
            untracked,
        });
        for (path, pinned) in inner {
            let git = git.inside(&path);
            if !git.folder.join(".git").exists() {
                self.folders.push(place.join(path));
                continue;
            }
            // The user may not have fetched the commit that is pinned.
            let commit = pinned.and_then(|pinned| {
                git.commit_of(&pinned)
                    .or_else(|_| git.commit_of("HEAD"))
                    .ok()
            });
            self.add(git, place.join(path), commit, is_left_out)?;
        }
        Ok(())
    }
}

/// Git also lists a folder that only happens to hold nothing but ignored files, and then those. A package folder that
/// ignores itself, as a virtual environment does, counts as one.
pub fn outermost_ignored(top: &Path, listed: Vec<PathBuf>) -> Vec<PathBuf> {
    let listed: BTreeSet<PathBuf> = listed
        .iter()
        .map(|path| path.components().collect())
        .collect();
    let mut chosen: Vec<PathBuf> = Vec::new();
    let mut paths = listed.into_iter().peekable();

    while let Some(path) = paths.next() {
        let is_opened_up = paths.peek().is_some_and(|next| next.starts_with(&path));
        let is_covered = chosen.last().is_some_and(|last| path.starts_with(last));
        if !is_covered
            && path != Path::new(".")
            && (!is_opened_up || is_package_folder(&top.join(&path)))
        {
            chosen.push(path);
        }
    }
    chosen
}
