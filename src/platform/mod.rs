//! Everything that differs between operating systems.

pub mod ports;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

use serde::{Deserialize, Serialize};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// This program's file, as it was at the first call. Once an upgrade has replaced it, Linux reports
/// it as deleted.
pub fn program() -> PathBuf {
    static PROGRAM: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "socratic".into()));
    PROGRAM.clone()
}

/// Makes a symbolic link at `path` that leads to `target`.
pub fn link_to(target: &Path, path: &Path) -> io::Result<()> {
    make_link(target.as_os_str().as_encoded_bytes(), path)
}

/// What a file is, as far as git and undo care.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}
