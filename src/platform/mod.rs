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

/// This program's file, as it was at the first call: once an upgrade has replaced it, Linux reports it as deleted.
pub fn program() -> std::path::PathBuf {
    static PROGRAM: std::sync::LazyLock<std::path::PathBuf> =
        std::sync::LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "socratic".into()));
    PROGRAM.clone()
}

/// What a file is, as far as git and undo care.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}
