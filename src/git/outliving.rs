//! A git that changes something outlives a daemon that is killed. It must run to its end, and run alone.
//!
//! So it talks to files, since a broken pipe would end it halfway, and it holds a lock on the file that it prints to.

use anyhow::{Result, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(60);

static FOLDER: OnceLock<PathBuf> = OnceLock::new();
/// The output files of the commands that earlier daemons have left.
static INHERITED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Makes this process the daemon that keeps such files in `folder`.
pub fn take_over(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(FOLDER.get_or_init(|| folder.to_owned()))?;
    let left: Vec<PathBuf> = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    INHERITED.lock().into_iter().for_each(|mut inherited| inherited.clone_from(&left));
    Ok(())
}

pub(super) fn output_file() -> std::io::Result<NamedTempFile> {
    let file = NamedTempFile::new_in(FOLDER.get().cloned().unwrap_or_else(std::env::temp_dir))?;
    file.as_file().lock_shared()?;
    Ok(file)
}

/// Waits for what earlier daemons have left running, and calls `waiting` first if there is any.
pub fn await_inherited(waiting: impl FnOnce()) -> Result<()> {
    let Ok(mut inherited) = INHERITED.lock() else { return Ok(()) };
    let is_held = |path: &PathBuf| File::open(path).is_ok_and(|file| file.try_lock().is_err());
    let (files, deadline) = (std::mem::take(&mut *inherited), Instant::now() + PATIENCE);
    if files.iter().any(is_held) {
        waiting();
    }
    while files.iter().any(is_held) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    let has_ended = !files.iter().any(is_held);
    files.iter().for_each(|path| drop(std::fs::remove_file(path)));
    ensure!(
        has_ended,
        "A git command that the last daemon started is still running. Let it finish or end it, then retry."
    );
    Ok(())
}
