//! Lets a git command that changes something outlive a killed daemon, and makes the next daemon
//! wait for it.
//!
//! Such a command reads from and prints to files, since a broken pipe would end it halfway. It
//! holds a lock on its output file for as long as it runs.

use crate::platform;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The folder in which daemons keep the output files of their commands.
struct LockFolder {
    path: PathBuf,
    /// The output files of the commands that earlier daemons have left running.
    inherited: Vec<PathBuf>,
    /// When steps stop waiting for those. The first step that waits sets it.
    deadline: OnceLock<Instant>,
}

/// Only the daemon sets this.
static LOCK_FOLDER: OnceLock<LockFolder> = OnceLock::new();

impl LockFolder {
    fn has_running_orphan(&self) -> bool {
        self.inherited.iter().any(|path| is_locked(path))
    }

    fn should_wait(&self) -> bool {
        self.has_running_orphan()
            && Instant::now() < *self.deadline.get_or_init(|| Instant::now() + LONGEST_WAIT)
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Makes this process keep its commands' files in `folder`, and notes the commands that are still
/// running there.
pub fn take_over(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;

    let mut inherited = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        let path = entry.path();
        if is_locked(&path) {
            inherited.push(path);
        } else {
            let _ = fs::remove_file(path);
        }
    }

    LOCK_FOLDER.get_or_init(|| LockFolder {
        path: folder.to_owned(),
        inherited,
        deadline: OnceLock::new(),
    });
    Ok(())
}

/// A file that holds a command's input, and a locked one for its output.
pub(super) fn stream_files(input: &[u8]) -> Result<(File, NamedTempFile)> {
    let folder = match LOCK_FOLDER.get() {
        Some(folder) => folder.path.clone(),
        None => std::env::temp_dir(),
    };
    make_stream_files(&folder, input)
        .with_context(|| format!("Cannot write in {}", folder.display()))
}

fn make_stream_files(folder: &Path, input: &[u8]) -> io::Result<(File, NamedTempFile)> {
    let mut stdin = tempfile::tempfile_in(folder)?;
    stdin.write_all(input)?;
    stdin.rewind()?;

    let output = NamedTempFile::new_in(folder)?;
    platform::lock_for_child(output.as_file())?;
    Ok((stdin, output))
}

/// Waits for the commands that earlier daemons have left running. `on_wait` is called first if
/// there are any.
pub fn await_inherited(on_wait: impl FnOnce(), is_cancelled: impl Fn() -> bool) -> Result<()> {
    let Some(folder) = LOCK_FOLDER.get().filter(|folder| folder.should_wait()) else {
        return Ok(());
    };

    on_wait();
    while folder.should_wait() && !is_cancelled() {
        std::thread::sleep(POLL_INTERVAL);
    }
    ensure!(
        !folder.has_running_orphan(),
        "A git command of the last daemon is still running. End it first: a retry does not wait."
    );
    Ok(())
}
