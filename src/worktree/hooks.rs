//! The user's git hooks, as a worktree has them.
//!
//! A hook runs code of the repository, which an agent may have written, so it is confined like any
//! command.

use super::Worktree;
use super::copy::{CopyTime, ExtraFiles, copy_file, make_room, mirror};
use crate::flow::Stop;
use crate::platform::{self, FileKind};
use crate::sandbox::process::Finished;
use crate::store::{canonical, disk};
use crate::text;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const LONGEST_OBJECTION: usize = 4000;

/// Runs a line of the shell in the worktree.
pub type RunShell<'r> = &'r dyn Fn(&str) -> Result<Finished, Stop>;

pub(super) struct GitHooks<'h> {
    worktree: &'h Worktree<'h>,
    /// The user's folder of hooks.
    original: PathBuf,
    /// Where the worktree has them, from its top level.
    folder: PathBuf,
}

impl<'h> GitHooks<'h> {
    pub fn of(worktree: &'h Worktree<'h>) -> Self {
        let original = worktree.checkout().hooks_folder().unwrap_or_default();
        let folder = match original.strip_prefix(&worktree.home.top) {
            Ok(inside) if !inside.starts_with(".git") => inside.to_owned(),
            _ => PathBuf::from(".git/hooks"),
        };
        Self {
            worktree,
            original,
            folder,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        let hook = std::fs::metadata(self.original.join(name));
        hook.is_ok_and(|metadata| platform::file_kind(&metadata) == FileKind::Executable)
    }

    /// Gives the worktree a fresh git folder with `files` staged on `parent`, and the hooks as the
    /// user has them.
    pub fn prepare(&self, parent: Option<&str>, files: &BTreeSet<PathBuf>) -> Result<()> {
        let worktree = self.worktree;
        let git = worktree.fresh_git_folder(&worktree.checkout(), Path::new(""), parent)?;
        git.stage(files)?;

        // Copying hooks that stand at the top level would replace the whole worktree.
        if self.folder == Path::new("") {
            return Ok(());
        }
        let copy = make_room(&worktree.top, &self.folder)?;
        mirror(&self.original, &copy, &[], ExtraFiles::Remove)?;
        for link in disk::children(&self.original).filter(|hook| hook.is_symlink()) {
            let hook = copy.join(link.file_name().unwrap_or_default());
            self.replace_link(&hook, &canonical(&link))?;
        }
        Ok(())
    }

    /// A link to a script of the repository has to lead into the worktree. Any other script cannot
    /// be reached from the sandbox, so it is copied.
    fn replace_link(&self, hook: &Path, script: &Path) -> Result<()> {
        disk::remove(hook)?;
        if let Ok(inside) = script.strip_prefix(&self.worktree.home.top) {
            let to_top = PathBuf::from("../".repeat(self.folder.iter().count()));
            platform::link_to(&to_top.join(inside), hook)?;
        } else {
            copy_file(script, hook, CopyTime::Original)?;
        }
        Ok(())
    }

    /// Runs a hook at the top level, if the user has it. On its line of the shell, `variables`
    /// stand before it and `rest` after it. Returns its objection, if it has one.
    pub fn run(
        &self,
        shell: RunShell,
        name: &str,
        variables: &str,
        rest: &str,
    ) -> Result<Option<String>, Stop> {
        if !self.has(name) {
            return Ok(None);
        }

        let hook = Path::new(".").join(&self.folder).join(name);
        let mut line = format!(
            "{variables} {} {rest}",
            shell_words::quote(&hook.to_string_lossy())
        );
        let to_top = self.worktree.home.way_to_top();
        if !to_top.is_empty() {
            line = format!("cd {to_top} && {line}");
        }

        let finished = shell(&line)?;
        if finished.exit == Some(0) {
            return Ok(None);
        }
        let output = text::clip(finished.output.trim(), LONGEST_OBJECTION);
        Ok(Some(format!("The {name} hook refused:\n{output}")))
    }
}
