//! Worktrees and their branches. Each operation can be repeated after a crash.

use super::commit::{RunHook, commit_paths};
use super::snapshot::Snapshots;
use super::{Git, compare, preflight};
use crate::config::Env;
use crate::flow::{Checkout, Existing, WORKTREES};
use crate::store::{Scope, disk};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Git lists the worktrees as it adds or removes one, and stumbles over another that is half made.
static REGISTER: Mutex<()> = Mutex::new(());

fn branch_of(site: &str) -> String {
    format!("socratic/{site}")
}

/// Checks, before anything is spent, that the repository can take worktrees and commits.
pub fn inspect(env: &Env, scope: &Scope, base: Option<&str>) -> Result<Checkout> {
    ensure!(
        scope.is_repository(),
        "Worktrees need a git repository. Run `git init && git add -A && git commit`, then retry."
    );
    let git = Git::new(env, &scope.top);
    let commit = match base {
        Some(base) => git.commit_of(base).or_else(|_| git.commit_of(&format!("origin/{base}")))?,
        None => git
            .commit_of("HEAD")
            .ok()
            .context("Worktrees need a commit to start from. Run `git add -A && git commit`, then retry")?,
    };
    git.text(&["var", "GIT_COMMITTER_IDENT"]).ok().context("git does not know who you are. Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`, then retry")?;
    let folders = git.folders();
    ensure!(
        !folders
            .iter()
            .any(|folder| ["MERGE_HEAD", "rebase-merge", "rebase-apply"].iter().any(|name| folder.join(name).exists())),
        "A merge or rebase is under way. Finish or abort it, then retry."
    );
    for folder in folders.iter().chain([&scope.top]) {
        let by_hand =
            format!("git worktree add -b {} {WORKTREES}/TASK {commit}, and later git merge {0}", branch_of("TASK"));
        tempfile::tempfile_in(folder).with_context(|| {
            format!("{} cannot be written from here. Where it can, run for each task: {by_hand}", folder.display())
        })?;
    }
    let uncommitted = !preflight::uncommitted(&git, scope)?.is_empty();
    let branch = base.map_or_else(|| git.text(&["branch", "--show-current"]), |base| Ok(base.to_owned()))?;
    let remote = if git.text(&["config", "--get", "remote.upstream.url"]).is_ok() { "upstream" } else { "origin" };
    let is_on_a_remote = git.commit_of(&format!("refs/remotes/{remote}/{branch}")).is_ok();
    let unpushed = git
        .text(&["rev-list", "--count", "--max-count=1000", &commit, "--not", "--remotes=origin", "--remotes=upstream"])?
        .parse()?;
    Ok(Checkout { commit, branch, uncommitted, is_on_a_remote, unpushed })
}

/// The worktree's diff since its base or since an earlier look, and a name for how it stands now.
pub fn look(env: &Env, scope: &Scope, scratch: &Path, base: &str, since: Option<&str>) -> Result<(String, String)> {
    let (git, snapshots) = (Git::new(env, &scope.top), Snapshots::new(env, scope, scratch));
    let tree = snapshots.take_from(base, &changed_paths(&git, base)?)?;
    let differences = snapshots.between(since.unwrap_or(base), &tree)?;
    Ok((
        differences
            .iter()
            .map(|file| {
                compare::file_diff(&scope.relative(&scope.top.join(&file.path)), &file.before, &file.after, true)
            })
            .collect(),
        tree,
    ))
}

fn changed_paths(git: &Git, base: &str) -> Result<Vec<PathBuf>> {
    let mut paths = git.paths(&["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all", base, "--"])?;
    paths.extend(git.untracked(&[])?);
    paths.retain(|path| !git.folder.join(path).is_dir() || git.folder.join(path).is_symlink());
    Ok(paths)
}

pub struct Worktree<'w> {
    /// In the user's checkout, and in the worktree.
    home: Git<'w>,
    git: Git<'w>,
    branch: String,
    /// Private state. That it exists proves the worktree and the branch to be this run's.
    claim: PathBuf,
}

impl<'w> Worktree<'w> {
    pub fn new(env: &'w Env, home: &Scope, site: &str, claim: PathBuf) -> Self {
        Self {
            home: Git::new(env, &home.top),
            git: Git::new(env, &home.at(Some(site), &[]).top),
            branch: branch_of(site),
            claim,
        }
    }

    fn reset(&self, commit: &str) -> Result<()> {
        self.git.change(&["reset", "--quiet", "--hard", commit], b"")
    }

    fn discard(&self) -> Result<()> {
        let _turn = REGISTER.lock();
        let path = self.git.folder.to_string_lossy();
        let _ = self.home.change(&["worktree", "remove", "--force", "--force", &path], b"");
        disk::remove(&self.git.folder)?;
        self.home.change(&["update-ref", "-d", &format!("refs/heads/{}", self.branch)], b"")
    }

    pub fn open(&self, base: &str, approval: u64, existing: Existing) -> Result<()> {
        let (folder, ready, mark) = (&self.git.folder, self.claim.join("ready"), format!("{base} {approval}"));
        let made = disk::read(&ready)?.filter(|_| existing != Existing::Replace);
        if let Some(made) = made.as_ref().filter(|_| folder.exists()) {
            ensure!(
                existing == Existing::Keep || *made == mark.as_bytes(),
                "The worktree holds work on an earlier plan. Take what you want of it, run `git worktree remove --force {}`, then retry.",
                shell_words::quote(&folder.to_string_lossy())
            );
            return Ok(());
        }
        // The user has removed the worktree, and its branch may still hold the work.
        let kept = self.home.commit_of(&self.branch).ok().filter(|_| made.is_some() && existing == Existing::Keep);
        let base = kept.as_deref().unwrap_or(base);
        if self.claim.exists() {
            disk::remove(&ready)?;
            self.discard()?;
        } else if folder.exists() || self.home.commit_of(&self.branch).is_ok() {
            bail!(
                "{} or the branch {} is left from an earlier run, and may hold work. Remove it, or start again under another name.",
                folder.display(),
                self.branch
            );
        }
        ensure!(
            crate::store::canonical(folder) == *folder,
            "{WORKTREES} is behind a link. Replace the link with a folder."
        );
        disk::keep(&self.claim.join("claimed"), b"")?;
        {
            let _turn = REGISTER.lock();
            disk::keep(&folder.with_file_name(".gitignore"), b"*\n")?;
            let folder = folder.to_string_lossy();
            self.home
                .change(&["worktree", "add", "--quiet", "--no-checkout", "-b", &self.branch, &folder, base], b"")?;
        }
        self.reset(base)?;
        if self.home.folder.join(".worktreeinclude").is_file() {
            let named =
                self.home.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"])?;
            let is_wanted = |file: &PathBuf| !file.starts_with(WORKTREES) && self.home.folder.join(file).is_file();
            for file in self.home.ignored(named).into_iter().filter(is_wanted) {
                folder.join(&file).parent().into_iter().try_for_each(std::fs::create_dir_all)?;
                std::fs::copy(self.home.folder.join(&file), folder.join(&file))
                    .with_context(|| format!("Cannot copy {}", file.display()))?;
            }
        }
        disk::replace(&ready, mark.as_bytes())
    }

    /// Returns the commit, which is `base` itself if nothing has changed.
    pub fn save(&self, base: &str, message: &str, run_hook: RunHook) -> Result<String> {
        self.git.change(&["update-ref", "HEAD", base], b"")?;
        let paths = changed_paths(&self.git, base)?;
        if !paths.is_empty() {
            commit_paths(&self.git, &paths, message, run_hook)?;
        }
        self.git.commit_of("HEAD")
    }

    pub fn rebase(&self, commit: &str, onto: &str) -> Result<Vec<PathBuf>> {
        // A pick that was cut short has left the commit's new files untracked, and only this takes them up.
        self.reset(commit)?;
        self.reset(onto)?;
        let picked = self.git.change(&["cherry-pick", "--no-commit", commit], b"");
        let conflicts = self.git.paths(&["diff", "--name-only", "-z", "--diff-filter=U"])?;
        if conflicts.is_empty() { picked.map(|()| Vec::new()) } else { Ok(conflicts) }
    }

    /// Returns whether it is gone. Work that `merged` does not hold stays.
    pub fn remove(&self, merged: Option<&str>) -> Result<bool> {
        if let Some(merged) = merged.filter(|_| self.git.folder.join(".git").exists()) {
            // A removal that was cut short has taken files away, and added none.
            let added = changed_paths(&self.git, "HEAD")?.iter().any(|path| self.git.folder.join(path).exists());
            if added || self.home.text(&["merge-base", "--is-ancestor", &self.branch, merged]).is_err() {
                return Ok(false);
            }
        }
        self.discard()?;
        let _turn = REGISTER.lock();
        let all = self.git.folder.with_file_name("");
        if std::fs::read_dir(&all).is_ok_and(|entries| entries.flatten().all(|entry| entry.file_name() == ".gitignore"))
        {
            disk::remove(&all)?;
            let _ = all.parent().map(std::fs::remove_dir);
        }
        disk::remove(&self.claim).map(|()| true)
    }
}

pub fn advance(git: &Git, branch: &str, to: &str) -> Result<()> {
    let old = git.commit_of(&format!("refs/heads/{branch}")).unwrap_or_default();
    ensure!(
        old.is_empty() || git.text(&["merge-base", "--is-ancestor", &old, to]).is_ok(),
        "The branch {branch} holds other work. Rename it, then retry."
    );
    git.change(&["update-ref", &format!("refs/heads/{branch}"), to, &old], b"")
}

/// Returns the files that it changed.
pub fn fast_forward(
    git: &Git,
    theirs: &str,
    ours: &str,
    to: &str,
    is_unsaved: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    ensure!(git.text(&["branch", "--show-current"])? == theirs, "you have switched branches");
    let changed: Vec<PathBuf> = git
        .paths(&["diff", "--name-only", "-z", "--no-renames", "HEAD", to, "--"])?
        .into_iter()
        .map(|path| git.folder.join(path))
        .collect();
    ensure!(!changed.iter().any(|path| is_unsaved(path)), "a file that it changes has unsaved changes in an editor");
    git.change(&["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to], b"")?;
    git.change(&["update-ref", "-d", &format!("refs/heads/{ours}")], b"").map(|()| changed)
}
