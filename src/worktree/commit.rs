//! Makes a commit of a worktree's files, with the user's hooks run on it as `git commit` would run them.
//!
//! A hook runs code of the repository, which an agent may have written, so it is confined like any command.

use super::Worktree;
use super::copy::{Extras, copy_file, make_room, mirror};
use crate::flow::{CommitRequest, Saved, Stop};
use crate::git::{commit, listed_paths};
use crate::platform::{self, FileKind};
use crate::sandbox::process::Finished;
use crate::store::{canonical, disk};
use crate::text;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MESSAGE: &str = ".git/COMMIT_EDITMSG";
const STAGED: &str = ".git/STAGED";
const PUSHED: &str = ".git/PUSHED";
/// Formatters fail when they have changed a file, and one may undo another's work for ever.
const FORMATTING_ROUNDS: usize = 3;

/// Runs a line of the shell in the worktree.
pub type Run<'r> = &'r dyn Fn(&str) -> Result<Finished, Stop>;

/// The user's hooks, as a worktree has them.
struct Hooks {
    /// From the top level.
    folder: PathBuf,
    original: PathBuf,
    /// The way from where commands start to the top level.
    up: String,
}

impl Hooks {
    fn has(&self, name: &str) -> bool {
        std::fs::metadata(self.original.join(name))
            .is_ok_and(|file| platform::file_kind(&file) == FileKind::Executable)
    }

    /// Returns the hook's objection, if it has one. `after` is the rest of its command line.
    fn run(&self, run: Run, name: &str, before: &str, after: &str) -> Result<Option<String>, Stop> {
        if !self.has(name) {
            return Ok(None);
        }
        let hook = Path::new(".").join(&self.folder).join(name);
        let enter = if self.up.is_empty() {
            String::new()
        } else {
            format!("cd {} && ", self.up)
        };
        let finished = run(format!(
            "{enter}{before} {} {after}",
            shell_words::quote(&hook.to_string_lossy())
        )
        .trim())?;
        Ok((finished.exit != Some(0)).then(|| {
            format!(
                "The {name} hook refused:\n{}",
                text::clip(finished.output.trim(), 4000)
            )
        }))
    }
}

impl Worktree<'_> {
    fn hooks(&self) -> Hooks {
        let original = self.checkout().hooks_folder().unwrap_or_default();
        let inside = original
            .strip_prefix(&self.home.top)
            .ok()
            .filter(|inside| !inside.starts_with(".git"));
        let folder = inside.unwrap_or(Path::new(".git/hooks")).to_owned();
        Hooks {
            folder,
            original,
            up: "../".repeat(self.home.subfolder().iter().count()),
        }
    }

    pub fn has_hook(&self, name: &str) -> bool {
        self.hooks().has(name)
    }

    /// Gives hooks a git folder with `files` staged on `parent`, and themselves as the user has them.
    fn prepare_hooks(
        &self,
        hooks: &Hooks,
        parent: Option<&str>,
        files: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        let git = self.fresh_git_folder(&self.checkout(), Path::new(""), parent)?;
        git.stage(&files.iter().cloned().collect::<Vec<_>>())?;
        if hooks.folder == Path::new("") {
            return Ok(());
        }

        let copy = make_room(&self.top, &hooks.folder)?;
        mirror(&hooks.original, &copy, &[], Extras::Remove)?;
        // A link to a script of the repository has to lead into the worktree, and any other leads nowhere there.
        for link in disk::children(&hooks.original).filter(|hook| hook.is_symlink()) {
            let (script, hook) = (
                canonical(&link),
                copy.join(link.file_name().unwrap_or_default()),
            );
            disk::remove(&hook)?;
            match script.strip_prefix(&self.home.top) {
                Ok(inside) => {
                    let target = Path::new(&"../".repeat(hooks.folder.iter().count())).join(inside);
                    platform::make_link(target.as_os_str().as_encoded_bytes(), &hook)?;
                }
                Err(_) => _ = copy_file(&script, &hook, true)?,
            }
        }
        Ok(())
    }

    /// What a hook has left in its git folder.
    fn read_back(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.top.join(file);
        anyhow::ensure!(
            canonical(&path) == path,
            "A hook has replaced {file} with a link."
        );
        Ok(disk::read(&path)?.unwrap_or_default())
    }

    fn changed_files(&self, before: &str, after: &str) -> Result<BTreeSet<PathBuf>> {
        Ok(self
            .trees()
            .differences(before, after)?
            .into_iter()
            .map(|file| file.path)
            .collect())
    }

    /// Runs `pre-commit`, and adds to `files` what it stages. Returns the tree with its changes to those, or its objection.
    fn check_files(
        &self,
        hooks: &Hooks,
        run: Run,
        parent: Option<&str>,
        files: &mut BTreeSet<PathBuf>,
        mut tree: String,
    ) -> Result<Result<String, String>, Stop> {
        let mut rounds = 0;
        loop {
            rounds += 1;
            self.prepare_hooks(hooks, parent, files)?;
            let list_staged = format!("&& git diff --cached --name-only --no-renames -z >{STAGED}");
            let objection = hooks.run(
                run,
                "pre-commit",
                "GIT_INDEX_FILE=.git/index GIT_EDITOR=:",
                &list_staged,
            )?;

            let after = self.snapshot()?.tree;
            let (changed, staged) = (
                self.changed_files(&tree, &after)?,
                listed_paths(&self.read_back(STAGED)?),
            );
            files.extend(staged.into_iter().filter(|file| changed.contains(file)));
            let formatted = self
                .trees()
                .with_files_of(&tree, &after, |file| files.contains(file))?;
            self.restore(&formatted)?;

            match objection {
                None => return Ok(Ok(formatted)),
                Some(objection) if formatted == tree || rounds == FORMATTING_ROUNDS => {
                    return Ok(Err(objection));
                }
                Some(_) => tree = formatted,
            }
        }
    }

    /// Runs the hooks that see the message. Returns it as they have left it, or their objection.
    fn check_message(
        &self,
        hooks: &Hooks,
        run: Run,
        message: &str,
    ) -> Result<Result<Vec<u8>, String>, Stop> {
        disk::keep(
            &make_room(&self.top, Path::new(MESSAGE))?,
            format!("{}\n", message.trim_end()).as_bytes(),
        )?;
        for (name, arguments) in [
            ("prepare-commit-msg", format!("{MESSAGE} message")),
            ("commit-msg", MESSAGE.to_owned()),
        ] {
            if let Some(objection) = hooks.run(
                run,
                name,
                "GIT_INDEX_FILE=.git/index GIT_EDITOR=:",
                &arguments,
            )? {
                return Ok(Err(objection));
            }
        }
        Ok(Ok(self.read_back(MESSAGE)?))
    }

    /// Afterwards the worktree holds what was committed or, after a refusal, what it held before.
    pub fn commit(&self, wanted: &CommitRequest, run: Run) -> Result<Saved, Stop> {
        let (hooks, parent) = (self.hooks(), wanted.parent.as_deref());
        let start = if wanted.files.is_empty() {
            self.snapshot()?.tree
        } else {
            self.state.base.clone()
        };
        let start = wanted
            .checked
            .as_ref()
            .map_or(start, |checked| checked.start.clone());
        let mut tree = wanted
            .checked
            .as_ref()
            .map_or(start.clone(), |checked| checked.tree.clone());
        self.restore(&tree)?;
        let mut files = self.changed_files(&self.state.base, &tree)?;
        files.extend(wanted.files.iter().map(PathBuf::from));

        let mut message = wanted.message.clone().into_bytes();
        if !files.is_empty() && wanted.checked.is_none() && hooks.has("pre-commit") {
            tree = match self.check_files(&hooks, run, parent, &mut files, tree)? {
                Ok(tree) => tree,
                Err(objection) => {
                    return Ok(self.restore(&start).map(|()| Saved::Refused(objection))?);
                }
            };
        }
        if !files.is_empty() && (hooks.has("prepare-commit-msg") || hooks.has("commit-msg")) {
            self.prepare_hooks(&hooks, parent, &files)?;
            match self.check_message(&hooks, run, &wanted.message)? {
                Ok(accepted) => message = accepted,
                Err(objection) => {
                    self.restore(&start)?;
                    return Ok(Saved::MessageRefused {
                        objection,
                        checked: crate::flow::Checked { start, tree },
                    });
                }
            }
            self.restore(&tree)?;
        }

        let commit = commit::make(
            &self.checkout(),
            &self.top,
            parent,
            &files.into_iter().collect::<Vec<_>>(),
            &message,
        )?;
        Ok(Saved::Made {
            commit,
            reformatted: (tree != start).then_some(tree),
        })
    }

    /// Runs `pre-push` for the commit that the worktree holds. Returns its objection, if it has one.
    pub fn check_push(&self, branch: &str, commit: &str, run: Run) -> Result<Option<String>, Stop> {
        let hooks = self.hooks();
        self.prepare_hooks(&hooks, Some(commit), &BTreeSet::new())?;

        let git = self.checkout();
        let theirs = git
            .commit_of(&format!("refs/remotes/origin/{branch}"))
            .unwrap_or("0".repeat(commit.len()));
        disk::keep(
            &self.top.join(PUSHED),
            format!("refs/heads/{branch} {commit} refs/heads/{branch} {theirs}\n").as_bytes(),
        )?;
        let address = super::git_folder::without_credentials(
            &git.text(&["remote", "get-url", "--push", "origin"])?,
        );
        // The upload of LFS objects needs the user's credentials, so the daemon does that itself.
        hooks.run(
            run,
            "pre-push",
            "GIT_LFS_SKIP_PUSH=1",
            &format!("origin {} <{PUSHED}", shell_words::quote(&address)),
        )
    }
}
