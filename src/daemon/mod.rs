//! One daemon a user: its election, its socket, and the ways in.

pub mod connect;
pub mod log;
pub mod relay;
mod replay;

use crate::config::Folders;
use crate::lsp::{self, Acceptor};
use crate::store::{Store, disk};
use crate::{platform, text, workflows};
use anyhow::{Context, Result};
use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::traits::tokio::Listener as _;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const EXIT_TIMEOUT: Duration = Duration::from_secs(8);
/// How long a daemon that a client started stays with no client and no step.
const LINGER: Duration = Duration::from_secs(5);

fn lock_file(folders: &Folders) -> Result<File> {
    platform::private_folder(&folders.state)
        .with_context(|| format!("Cannot use {} for private state", folders.state.display()))?;
    let path = folders.state.join("daemon.lock");
    File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(&path)
        .with_context(|| format!("Cannot open {}", path.display()))
}

/// The elected daemon records its socket here, since logins can disagree on the runtime folder.
fn address_file(folders: &Folders) -> PathBuf {
    folders.state.join("daemon.address")
}

pub fn address(folders: &Folders) -> Option<PathBuf> {
    std::fs::read(address_file(folders))
        .ok()
        .map(|bytes| platform::path_from_bytes(&bytes))
}

/// Waits until the running daemon has given up the lock.
pub fn await_exit(folders: &Folders) -> Result<()> {
    let lock = lock_file(folders)?;
    let deadline = Instant::now() + EXIT_TIMEOUT;

    // A relay may start the next daemon before the lock is seen free.
    let elected_at = || address_file(folders).metadata().ok()?.modified().ok();
    let election = elected_at();
    while lock.try_lock().is_err() && elected_at() == election {
        anyhow::ensure!(Instant::now() < deadline, "The daemon has not stopped.");
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// Serves until told to stop or, if `transient`, until idle. Returns false at once if another
/// daemon holds the lock.
pub fn run(folders: &Folders, transient: bool, listening: impl FnOnce(&Path)) -> Result<bool> {
    let lock = lock_file(folders)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(false),
        locked => locked.context("Cannot lock the state folder")?,
    }
    // Read now, before an upgrade can replace the program's file.
    lsp::protocol::Build::current();

    let state = crate::store::canonical(&folders.state);
    let name = &text::digest([state.as_os_str().as_encoded_bytes()])[..12];
    let socket = platform::socket_path(folders.runtime.iter().chain([&state]).cloned(), name)?;
    let store = Store { folder: state };
    let (acceptor, serve) = lsp::server(workflows::ALL, store.clone(), transient.then_some(LINGER));

    listen(&socket, acceptor)?;
    disk::keep(
        &address_file(folders),
        socket.as_os_str().as_encoded_bytes(),
    )?;
    crate::git::orphan_lock::take_over(&store.folder.join("git"))?;
    listening(&socket);

    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(version, pid = std::process::id(), "daemon started");
    serve();
    tracing::info!("daemon stopped");

    // On the way out nothing is running, and nobody waits for a first diagnostic.
    store.prune();
    let _ = std::fs::remove_file(&socket);
    // The last replies are still on their way to the sockets.
    std::thread::sleep(Duration::from_millis(20));
    Ok(true)
}

/// Accepts and serves every connection on one thread.
fn listen(socket: &Path, acceptor: Acceptor) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;

    let _ = std::fs::remove_file(socket);
    let options = ListenerOptions::new().name(platform::socket_name(socket)?);
    let listener = runtime
        .block_on(async { options.create_tokio() })
        .with_context(|| format!("Cannot listen on {}", socket.display()))?;

    let accept = async move {
        loop {
            if let Ok(stream) = listener.accept().await {
                tokio::spawn(acceptor.clone().serve(stream));
            } else {
                // With no file descriptor left, the connections need time to end.
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
    };
    std::thread::spawn(move || runtime.block_on(accept));
    Ok(())
}
