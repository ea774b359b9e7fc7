//! What the checkout holds, sorted by how each part gets into a worktree.

use super::parallel::both;
use crate::git::{Git, TrackedFile};
use crate::store::{disk, holds_private_key, is_secret};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Where format 1 kept worktrees.
pub const OLD_WORKTREES: &str = ".claude/worktree";

const PACKAGE_FOLDERS: [&str; 8] = [
    "node_modules",
    "site-packages",
    "vendor",
    "Pods",
    ".tox",
    ".nox",
    ".pnpm-store",
    ".yarn",
];
/// A folder of any name holds packages or a cache if it has one of these.
const PACKAGE_MARKERS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];

/// A file of this size or more is not read to see whether it is a private key.
const TOO_LARGE_FOR_A_KEY: u64 = 20_000;

/// The repository, or one inside it.
pub struct Repository<'r> {
    pub git: Git<'r>,
    /// From the top level.
    pub place: PathBuf,
    /// The commit that the worktree is to hold, or none for the files as they stand.
    pub commit: Option<String>,
    /// That commit, or else the one that is checked out.
    pub head: Option<String>,
    /// The git folder that its work trees share.
    pub git_folder: Option<PathBuf>,
    /// From `place`.
    pub tracked: Vec<PathBuf>,
    /// From `place`. There are none if the worktree is to hold a commit.
    pub untracked: Vec<PathBuf>,
}

impl Repository<'_> {
    /// The tracked files that the checkout does not have as `head` has them.
    pub fn differing(&self) -> Result<Vec<PathBuf>> {
        match &self.head {
            Some(head) => self.git.differing_from(head),
            None => Ok(self.tracked.clone()),
        }
    }
}

/// What git reports of one repository. The paths are from its own top level.
struct RepositoryScan {
    tracked: Vec<TrackedFile>,
    untracked: Untracked,
    ignored: Vec<PathBuf>,
    head: Option<String>,
    git_folder: Option<PathBuf>,
}

impl RepositoryScan {
    /// Asks git four things at once.
    fn of(git: &Git, commit: Option<&str>) -> Result<Self> {
        let list_ignored = || git.untracked(&["--ignored", "--directory"]);
        let locate = || {
            let head = commit
                .map(str::to_owned)
                .or_else(|| git.commit_of("HEAD").ok());
            let is_repository = git.folder.join(".git").exists();
            (
                head,
                if is_repository {
                    git.shared_folder()
                } else {
                    None
                },
            )
        };

        let ((untracked, ignored), (tracked, location)) = both(
            || both(|| Untracked::of(git), list_ignored),
            || both(|| git.tracked(commit), locate),
        );
        let (head, git_folder) = location;
        Ok(Self {
            tracked: tracked?,
            untracked: untracked?,
            ignored: outermost_ignored(&git.folder, ignored?),
            head,
            git_folder,
        })
    }
}

struct Untracked {
    /// Every untracked file, and every other repository.
    files: Vec<PathBuf>,
    /// The outermost untracked folders.
    folders: Vec<PathBuf>,
}

impl Untracked {
    /// Most checkouts have no untracked folder, and take only one walk.
    fn of(git: &Git) -> Result<Self> {
        // Without `--killed`, a folder that has taken a tracked file's place would not be listed.
        let outermost = BTreeSet::from_iter(git.untracked(&["--directory", "--killed"])?);
        let (folders, mut files): (Vec<_>, Vec<_>) = outermost
            .into_iter()
            .partition(|path| disk::is_folder(&git.folder.join(path)));

        if !folders.is_empty() {
            files = git.untracked(&[])?;
        }
        Ok(Self { files, folders })
    }
}

/// A submodule, or an untracked repository.
struct InnerRepository {
    /// From the top level of the repository around it.
    path: PathBuf,
    /// The commit that the worktree is to hold of it, or none for its files as they stand.
    pinned: Option<String>,
}

/// Its paths are from the top level.
#[derive(Default)]
pub struct Listing<'l> {
    /// The outermost comes first.
    pub repositories: Vec<Repository<'l>>,
    /// The folders that may have no file in them: untracked ones, and submodules that are not
    /// checked out.
    pub folders: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
    pub secrets: BTreeSet<PathBuf>,
}

impl<'l> Listing<'l> {
    /// Lists the checkout as it stands, or for a worktree that is to hold a commit. `state_folder`
    /// is left out, since it may lie in the checkout.
    pub fn of(git: Git<'l>, commit: Option<&str>, state_folder: &Path) -> Result<Self> {
        let top = git.folder.clone();
        let is_left_out = |file: &Path| {
            let path = top.join(file);
            file.iter()
                .any(|name| name == ".socratic" || name == "__pycache__")
                || file.starts_with(OLD_WORKTREES)
                || path.starts_with(state_folder)
                || state_folder.starts_with(&path)
        };

        let mut listing = Self::default();
        listing.add_repository(&git, Path::new(""), commit, &is_left_out)?;
        Ok(listing)
    }

    /// The git folder of the outermost repository, if the checkout is one.
    pub fn git_folder(&self) -> Option<&Path> {
        self.repositories.first()?.git_folder.as_deref()
    }

    pub fn inner_repositories(&self) -> impl Iterator<Item = &Repository<'l>> {
        self.repositories
            .iter()
            .filter(|repository| repository.place != Path::new(""))
    }

    /// The files to copy.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.repositories.iter().flat_map(|repository| {
            let files = repository.tracked.iter().chain(&repository.untracked);
            files.map(|file| repository.place.join(file))
        })
    }

    /// Adds a repository, and then those inside it.
    fn add_repository(
        &mut self,
        git: &Git<'l>,
        place: &Path,
        commit: Option<&str>,
        is_left_out: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        let scan = RepositoryScan::of(git, commit)?;
        let is_wanted = |path: &PathBuf| !is_left_out(&place.join(path));

        let mut others = self.take_secrets(
            git,
            place,
            scan.untracked.files.into_iter().filter(is_wanted),
        );
        let ignored = self.take_secrets(git, place, scan.ignored.into_iter().filter(is_wanted));
        self.ignored
            .extend(ignored.iter().map(|path| place.join(path)));
        if commit.is_some() {
            others.clear();
        } else {
            self.add_folders(place, scan.untracked.folders.into_iter().filter(is_wanted));
        }

        let mut inner = Vec::new();
        let untracked = take_untracked_repositories(git, others, &mut inner);
        let tracked = take_submodules(scan.tracked, commit, &mut inner);
        self.repositories.push(Repository {
            git: git.clone(),
            place: place.to_owned(),
            commit: commit.map(str::to_owned),
            head: scan.head,
            git_folder: scan.git_folder,
            tracked,
            untracked,
        });
        for repository in inner {
            self.add_inner_repository(git, place, repository, is_left_out)?;
        }
        Ok(())
    }

    fn add_inner_repository(
        &mut self,
        outer: &Git<'l>,
        outer_place: &Path,
        inner: InnerRepository,
        is_left_out: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        let git = outer.inside(&inner.path);
        let place = outer_place.join(&inner.path);
        if !git.folder.join(".git").exists() {
            self.folders.push(place);
            return Ok(());
        }

        // The user may not have fetched the commit that is pinned.
        let commit = inner.pinned.and_then(|pinned| {
            git.commit_of(&pinned)
                .or_else(|_| git.commit_of("HEAD"))
                .ok()
        });
        self.add_repository(&git, &place, commit.as_deref(), is_left_out)
    }

    /// Notes the secret files among some paths of the repository at `place`, and returns the rest.
    fn take_secrets(
        &mut self,
        git: &Git,
        place: &Path,
        paths: impl Iterator<Item = PathBuf>,
    ) -> Vec<PathBuf> {
        let (secret, rest): (Vec<_>, Vec<_>) =
            paths.partition(|path| is_secret_file(&git.folder, path));
        self.secrets
            .extend(secret.iter().map(|path| place.join(path)));
        rest
    }

    /// Adds those of a repository's untracked folders that are not ignored.
    fn add_folders(&mut self, place: &Path, folders: impl Iterator<Item = PathBuf>) {
        for folder in folders {
            let folder = place.join(folder);
            if !self
                .ignored
                .iter()
                .any(|ignored| folder.starts_with(ignored))
            {
                self.folders.push(folder);
            }
        }
    }
}

/// Moves the repositories among some untracked paths to `inner`, and returns the files.
fn take_untracked_repositories(
    git: &Git,
    paths: Vec<PathBuf>,
    inner: &mut Vec<InnerRepository>,
) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        // Git lists a repository as a folder, with a final slash.
        if disk::is_folder(&git.folder.join(&path)) {
            inner.push(InnerRepository {
                path: path.components().collect(),
                pinned: None,
            });
        } else {
            files.push(path);
        }
    }
    files
}

/// Moves the submodules of a commit, or else of the index, to `inner`, and returns the files.
fn take_submodules(
    tracked: Vec<TrackedFile>,
    commit: Option<&str>,
    inner: &mut Vec<InnerRepository>,
) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for file in tracked {
        if file.is_submodule {
            let pinned = commit.is_some().then_some(file.id);
            inner.push(InnerRepository {
                path: file.path,
                pinned,
            });
        } else {
            files.push(file.path);
        }
    }
    files
}

/// Whether a folder holds installed packages or a tool's cache. Names such as `cacert.pem` are no
/// secrets there.
pub fn is_package_folder(folder: &Path) -> bool {
    PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name))
        || PACKAGE_MARKERS
            .iter()
            .any(|marker| folder.join(marker).exists())
}

fn is_secret_file(top: &Path, file: &Path) -> bool {
    let path = top.join(file);
    if is_secret(file) && !path.is_dir() {
        return true;
    }
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() < TOO_LARGE_FOR_A_KEY)
        && disk::read_start(&path).is_ok_and(|start| holds_private_key(&start))
}

/// The outermost of the ignored paths that git has listed.
///
/// Git also lists a folder that merely holds nothing but ignored files, and then those files. Such
/// a folder is dropped, unless it holds packages: a virtual environment ignores itself in this way.
pub fn outermost_ignored(top: &Path, listed: Vec<PathBuf>) -> Vec<PathBuf> {
    let sorted: BTreeSet<PathBuf> = listed
        .iter()
        .map(|path| path.components().collect())
        .collect();
    let mut paths = sorted.into_iter().peekable();

    let mut outermost: Vec<PathBuf> = Vec::new();
    while let Some(path) = paths.next() {
        let is_covered = outermost.last().is_some_and(|last| path.starts_with(last));
        if is_covered || path == Path::new(".") {
            continue;
        }

        let has_listed_content = paths.peek().is_some_and(|next| next.starts_with(&path));
        if !has_listed_content || is_package_folder(&top.join(&path)) {
            outermost.push(path);
        }
    }
    outermost
}
