//! A git that changes something outlives a daemon that is killed. It must run to its end, and run alone.
//!
//! So it talks to files, since a broken pipe would end it halfway, and it holds a lock on the file that it prints to.

use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(60);

struct Daemon {
    folder: PathBuf,
    /// The output files of the commands that earlier daemons have left running.
    inherited: Vec<PathBuf>,
    waits_until: OnceLock<Instant>,
}

static DAEMON: OnceLock<Daemon> = OnceLock::new();

fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Makes this process the daemon that keeps such files in `folder`.
pub fn take_over(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let left = std::fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path());
    let (inherited, ended): (Vec<PathBuf>, Vec<PathBuf>) = left.partition(|path| is_held(path));
    ended
        .iter()
        .for_each(|path| drop(std::fs::remove_file(path)));
    DAEMON.get_or_init(|| Daemon {
        folder: folder.to_owned(),
        inherited,
        waits_until: OnceLock::new(),
    });
    Ok(())
}

/// A file that holds a command's input, and one for its output.
pub(super) fn files(input: &[u8]) -> Result<(File, NamedTempFile)> {
    let folder = DAEMON
        .get()
        .map_or_else(std::env::temp_dir, |daemon| daemon.folder.clone());
    let make = || -> std::io::Result<_> {
        let (mut given, said) = (
            tempfile::tempfile_in(&folder)?,
            NamedTempFile::new_in(&folder)?,
        );
        given.write_all(input).and_then(|()| given.rewind())?;
        crate::platform::lock_for_child(said.as_file()).map(|()| (given, said))
    };
    make().with_context(|| format!("Cannot write in {}", folder.display()))
}

/// Waits for what earlier daemons have left running. `waiting` is called first if there is any.
pub fn await_inherited(waiting: impl FnOnce(), is_cancelled: impl Fn() -> bool) -> Result<()> {
    let Some(daemon) = DAEMON.get() else {
        return Ok(());
    };
    let is_running = || daemon.inherited.iter().any(|path| is_held(path));
    let has_time =
        || Instant::now() < *daemon.waits_until.get_or_init(|| Instant::now() + PATIENCE);
    if is_running() && has_time() {
        waiting();
        while is_running() && has_time() && !is_cancelled() {
            std::thread::sleep(Duration::from_millis(10));
        }
        ensure!(
            !is_running(),
            "A git command of the last daemon is still running. End it first: a retry does not wait."
        );
    }
    Ok(())
}
