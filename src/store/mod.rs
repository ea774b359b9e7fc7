//! Files: the private state outside the repository, and the bounds of the repository itself.

pub mod disk;
pub mod faults;
mod migration;
mod prune;
mod records;
mod scope;
mod secrets;

pub use records::{Records, Stored};
pub use scope::{Scope, canonical};
pub use secrets::{Secrets, holds_private_key, is_secret, variable_names};

use crate::text;
use std::path::{Path, PathBuf};

/// The state folder.
#[derive(Clone, Debug)]
pub struct Store {
    pub folder: PathBuf,
}

fn folder_name(path: &Path) -> String {
    let name = slug::slugify(path.file_name().unwrap_or_default().to_string_lossy());
    format!(
        "{}-{}",
        &name[..name.len().min(40)],
        &text::digest([path.as_os_str().as_encoded_bytes()])[..16]
    )
}

impl Store {
    pub fn run(&self, root: &Path, name: &str) -> RunFolder {
        RunFolder(
            self.folder
                .join("runs")
                .join(folder_name(root))
                .join(folder_name(Path::new(name))),
        )
    }

    /// What can be made again for a checkout: the sandbox's package caches, and spare copies of ignored folders.
    pub fn scratch(&self, top: &Path) -> PathBuf {
        self.folder.join("scratch").join(folder_name(top))
    }
}

/// The private state of one run.
#[derive(Clone, Debug)]
pub struct RunFolder(pub PathBuf);

impl RunFolder {
    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.jsonl")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("run.log")
    }

    pub fn conversation(&self, key: &str) -> PathBuf {
        self.0
            .join("conversations")
            .join(format!("{}.jsonl", text::digest([key])))
    }

    pub fn changes(&self) -> PathBuf {
        self.0.join("changes")
    }

    /// The records of test runs, and the code at which single tests were run.
    pub fn proof(&self) -> PathBuf {
        self.0.join("proof")
    }

    pub fn sites(&self) -> PathBuf {
        self.0.join("sites")
    }

    /// One of the run's worktrees, with all that is kept about it.
    pub fn worktree(&self, worktree_name: &str) -> PathBuf {
        self.sites().join(worktree_name)
    }

    /// The bytes that the daemon's last write to a document replaced.
    pub fn replaced(&self, document: &Path) -> PathBuf {
        self.0
            .join("replaced")
            .join(document.file_name().unwrap_or_default())
    }

    /// A file that is written for the user to look at.
    pub fn shown(&self, name: &str) -> PathBuf {
        self.0.join("shown").join(name)
    }
}
