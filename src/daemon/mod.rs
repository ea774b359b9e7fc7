//! One daemon a user: its election, its socket, and the ways in.

pub mod connect;
mod framing;
mod memory;
pub mod relay;

use crate::config::Folders;
use crate::lsp::{self, Acceptor};
use crate::store::{Store, disk};
use crate::{platform, text, workflows};
use anyhow::{Context, Result};
use interprocess::local_socket::traits::ListenerExt;
use interprocess::local_socket::{ListenerOptions, Stream};
use lsp_server::Message;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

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

/// Waits until no daemon holds the lock.
pub fn await_exit(folders: &Folders) -> Result<()> {
    let (lock, deadline) = (
        lock_file(folders)?,
        std::time::Instant::now() + Duration::from_secs(8),
    );
    // A relay may start the next daemon before the lock is seen free.
    let ours = std::fs::metadata(address_file(folders))
        .and_then(|file| file.modified())
        .ok();
    while lock.try_lock().is_err()
        && std::fs::metadata(address_file(folders))
            .and_then(|file| file.modified())
            .ok()
            == ours
    {
        anyhow::ensure!(
            std::time::Instant::now() < deadline,
            "The daemon has not stopped."
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// Serves until told to stop or, if `transient`, until idle. Returns false at once if another daemon holds the lock.
pub fn run(
    folders: &Folders,
    transient: bool,
    listening: impl FnOnce(&std::path::Path),
) -> Result<bool> {
    let lock = lock_file(folders)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(false),
        locked => locked.context("Cannot lock the state folder")?,
    }
    lsp::protocol::Build::current();
    let state = crate::store::canonical(&folders.state);
    let name = &text::digest([state.as_os_str().as_encoded_bytes()])[..12];
    let socket = platform::socket_path(folders.runtime.iter().chain([&state]).cloned(), name)?;
    let _ = std::fs::remove_file(&socket);
    let listener = ListenerOptions::new()
        .name(platform::socket_name(&socket)?)
        .create_sync()
        .with_context(|| format!("Cannot listen on {}", socket.display()))?;
    disk::keep(
        &address_file(folders),
        socket.as_os_str().as_encoded_bytes(),
    )?;
    crate::git::orphan_lock::take_over(&state.join("git"))?;
    let store = Store { folder: state };
    let (acceptor, serve) = lsp::server(workflows::ALL, store.clone(), transient.then_some(LINGER));
    std::thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|stream| admit(&acceptor, stream))
    });
    listening(&socket);
    serve();
    // On the way out nothing is running, and nobody waits for a first diagnostic.
    store.prune();
    let _ = std::fs::remove_file(&socket);
    // The last replies are still on their way to the sockets.
    std::thread::sleep(Duration::from_millis(20));
    Ok(true)
}

fn admit(acceptor: &Acceptor, stream: Stream) {
    let (inlet, messages) = acceptor.connect();
    let connect::Connection {
        mut reader,
        mut writer,
    } = connect::Connection::new(stream);
    std::thread::spawn(move || {
        messages
            .iter()
            .try_for_each(|message| message.write(&mut writer))
    });
    std::thread::spawn(move || {
        while let Ok(Some(message)) = Message::read(&mut reader) {
            inlet.send(message);
        }
    });
}
