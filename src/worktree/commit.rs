//! Makes a commit of a worktree's files, with the user's hooks run on it as git would run them.

use super::Worktree;
use super::copy::make_room;
use super::git_settings::without_credentials;
use super::hooks::{GitHooks, RunShell};
use crate::flow::{Checked, CommitRequest, Saved, Stop};
use crate::git::{commit, listed_paths, trees};
use crate::store::{disk, is_canonical};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

// The files through which the daemon and the hooks pass data to each other.
const MESSAGE: &str = ".git/COMMIT_EDITMSG";
const STAGED: &str = ".git/STAGED";
const PUSHED: &str = ".git/PUSHED";

/// What `git commit` sets for its hooks.
const COMMIT_VARIABLES: &str = "GIT_INDEX_FILE=.git/index GIT_EDITOR=:";

/// Formatters fail when they have changed a file, and one may undo another's work for ever.
const MOST_FORMATTING_ROUNDS: usize = 3;

enum HookVerdict<T> {
    /// With what was checked, as the hooks have left it.
    Accepted(T),
    Refused(String),
}

impl Worktree<'_> {
    pub fn has_hook(&self, name: &str) -> bool {
        GitHooks::of(self).has(name)
    }

    /// Afterwards the worktree holds what was committed or, after a refusal, what it held before.
    pub fn commit(&self, request: &CommitRequest, shell: RunShell) -> Result<Saved, Stop> {
        let hooks = GitHooks::of(self);
        let parent = request.parent.as_deref();
        let Checked { start, mut tree } = self.trees_to_commit(request)?;
        self.restore(&tree)?;

        let mut files = self.changed_files(&self.state.base, &tree)?;
        files.extend(request.files.iter().map(PathBuf::from));

        if !files.is_empty() && request.checked.is_none() && hooks.has("pre-commit") {
            match self.check_files(&hooks, shell, parent, &mut files, tree)? {
                HookVerdict::Accepted(formatted) => tree = formatted,
                HookVerdict::Refused(objection) => {
                    self.restore(&start)?;
                    return Ok(Saved::Refused(objection));
                }
            }
        }

        let mut message = request.message.clone().into_bytes();
        if !files.is_empty() && (hooks.has("prepare-commit-msg") || hooks.has("commit-msg")) {
            hooks.prepare(parent, &files)?;
            match self.check_message(&hooks, shell, &request.message)? {
                HookVerdict::Accepted(edited) => message = edited,
                HookVerdict::Refused(objection) => {
                    self.restore(&start)?;
                    let checked = Checked { start, tree };
                    return Ok(Saved::MessageRefused { objection, checked });
                }
            }
            self.restore(&tree)?;
        }

        let commit = commit::make(&self.checkout(), &self.top, parent, &files, &message)?;
        Ok(Saved::Made {
            commit,
            reformatted: (tree != start).then_some(tree),
        })
    }

    /// The tree before any hook has run, and the one to go on from. They differ if `pre-commit` has
    /// formatted the files in an earlier attempt.
    fn trees_to_commit(&self, request: &CommitRequest) -> Result<Checked> {
        if let Some(checked) = &request.checked {
            return Ok(checked.clone());
        }

        // A request that names files is for the checkout's, as the worktree was filled with them.
        let start = if request.files.is_empty() {
            self.snapshot()?.tree
        } else {
            self.state.base.clone()
        };
        Ok(Checked {
            tree: start.clone(),
            start,
        })
    }

    fn changed_files(&self, before: &str, after: &str) -> Result<BTreeSet<PathBuf>> {
        Ok(trees::changed_files(&self.trees().git, before, after)?
            .into_iter()
            .collect())
    }

    /// Runs `pre-commit` until it accepts or changes nothing more, and adds to `files` what it
    /// stages. Returns the tree with its changes to those files.
    fn check_files(
        &self,
        hooks: &GitHooks,
        shell: RunShell,
        parent: Option<&str>,
        files: &mut BTreeSet<PathBuf>,
        mut tree: String,
    ) -> Result<HookVerdict<String>, Stop> {
        let list_staged = format!("&& git diff --cached --name-only --no-renames -z >{STAGED}");
        let mut rounds = 0;
        loop {
            rounds += 1;
            hooks.prepare(parent, files)?;
            let objection = hooks.run(shell, "pre-commit", COMMIT_VARIABLES, &list_staged)?;
            let formatted = self.keep_formatting(&tree, files)?;

            let Some(objection) = objection else {
                return Ok(HookVerdict::Accepted(formatted));
            };
            if formatted == tree || rounds == MOST_FORMATTING_ROUNDS {
                return Ok(HookVerdict::Refused(objection));
            }
            tree = formatted;
        }
    }

    /// Keeps what a hook has changed since `tree` in `files` and in those that it has staged, which
    /// are added to `files`. Its other changes are dropped. Returns the new tree.
    fn keep_formatting(&self, tree: &str, files: &mut BTreeSet<PathBuf>) -> Result<String> {
        let after = self.snapshot()?.tree;
        let changed = self.changed_files(tree, &after)?;
        let staged = listed_paths(&self.read_hook_output(STAGED)?);
        files.extend(staged.into_iter().filter(|file| changed.contains(file)));

        let formatted = self
            .trees()
            .with_files_of(tree, &after, |file| files.contains(file))?;
        self.restore(&formatted)?;
        Ok(formatted)
    }

    /// Runs the hooks that see the message.
    fn check_message(
        &self,
        hooks: &GitHooks,
        shell: RunShell,
        message: &str,
    ) -> Result<HookVerdict<Vec<u8>>, Stop> {
        let file = make_room(&self.top, Path::new(MESSAGE))?;
        disk::keep(&file, format!("{}\n", message.trim_end()).as_bytes())?;

        let with_source = format!("{MESSAGE} message");
        for (name, arguments) in [
            ("prepare-commit-msg", with_source.as_str()),
            ("commit-msg", MESSAGE),
        ] {
            if let Some(objection) = hooks.run(shell, name, COMMIT_VARIABLES, arguments)? {
                return Ok(HookVerdict::Refused(objection));
            }
        }
        Ok(HookVerdict::Accepted(self.read_hook_output(MESSAGE)?))
    }

    /// Reads a file that a hook has left in its git folder.
    fn read_hook_output(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.top.join(file);
        ensure!(
            is_canonical(&path),
            "A hook has replaced {file} with a link."
        );
        Ok(disk::read(&path)?.unwrap_or_default())
    }

    /// Runs `pre-push` for the commit that the worktree holds. Returns its objection, if it has
    /// one.
    pub fn check_push(
        &self,
        branch: &str,
        commit: &str,
        shell: RunShell,
    ) -> Result<Option<String>, Stop> {
        let hooks = GitHooks::of(self);
        hooks.prepare(Some(commit), &BTreeSet::new())?;

        // Git gives zeros for a branch that the remote does not have.
        let git = self.checkout();
        let on_remote = git.commit_of(&format!("refs/remotes/origin/{branch}"));
        let on_remote = on_remote.unwrap_or_else(|_| "0".repeat(commit.len()));
        let update = format!("refs/heads/{branch} {commit} refs/heads/{branch} {on_remote}\n");
        disk::keep(&self.top.join(PUSHED), update.as_bytes())?;

        let url = without_credentials(&git.text(&["remote", "get-url", "--push", "origin"])?);
        let arguments = format!("origin {} <{PUSHED}", shell_words::quote(&url));
        // The upload of LFS objects needs the user's credentials, so the daemon does that itself.
        hooks.run(shell, "pre-push", "GIT_LFS_SKIP_PUSH=1", &arguments)
    }
}
