//! Asks git about a repository's commits, folders and settings.

use super::Git;
use crate::store::canonical;
use anyhow::{Context, Result};
use std::path::PathBuf;

/// Where git keeps a repository. The two folders differ only in a linked work tree.
pub(super) struct GitFolders {
    /// What belongs to this work tree alone.
    pub own: PathBuf,
    /// What all work trees share.
    pub shared: PathBuf,
}

impl Git<'_> {
    /// The hash function of the repository's object names.
    pub fn object_format(&self) -> String {
        self.text(&["rev-parse", "--show-object-format"])
            .unwrap_or_else(|_| "sha1".to_owned())
    }

    /// The branch that is checked out. It is empty on a detached HEAD.
    pub fn branch(&self) -> Result<String> {
        self.text(&["branch", "--show-current"])
    }

    /// The commit that a revision names. The revision may come from the user.
    pub fn commit_of(&self, revision: &str) -> Result<String> {
        let commit = format!("{revision}^{{commit}}");
        self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])
        .ok()
        .with_context(|| format!("`{revision}` names no commit of this repository"))
    }

    pub fn is_ancestor(&self, ancestor: &str, commit: &str) -> bool {
        self.succeeds(&["merge-base", "--is-ancestor", ancestor, commit])
    }

    pub(super) fn git_folders(&self) -> Option<GitFolders> {
        let listed = self
            .text(&[
                "rev-parse",
                "--path-format=absolute",
                "--git-dir",
                "--git-common-dir",
            ])
            .ok()?;
        let (own, shared) = listed.split_once('\n')?;
        Some(GitFolders {
            own: own.into(),
            shared: shared.into(),
        })
    }

    /// The git folder that all work trees of the repository share.
    pub fn shared_folder(&self) -> Option<PathBuf> {
        Some(self.git_folders()?.shared)
    }

    /// Where the user's own git looks for hooks.
    pub fn hooks_folder(&self) -> Option<PathBuf> {
        let listed = self
            .text(&["config", "--path", "--get-all", "core.hooksPath"])
            .unwrap_or_default();
        let mut values = listed.lines();
        // The last value wins, and here that is the one with which every call turns hooks off.
        let _our_override = values.next_back();

        match values.next_back() {
            Some(configured) => Some(canonical(&self.folder.join(configured))),
            None => Some(self.shared_folder()?.join("hooks")),
        }
    }
}
