//! A client's side of the socket: finding the daemon, or starting it.

use crate::config::{Env, Folders};
use crate::lsp::protocol::{self, Build, Hello, StopParams, Welcome};
use crate::platform;
use anyhow::{Context, Result, bail};
use interprocess::local_socket::Stream;
use interprocess::local_socket::traits::Stream as _;
use lsp_server::{Message, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

const BUFFER_BYTES: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const SUCCESSOR_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// All that the daemon's own environment holds. Keys come with each client, and stay in memory.
const DAEMON_VARIABLES: &[&str] = &[
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "TMPDIR",
    "TZ",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "RUST_BACKTRACE",
    "SystemRoot",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
];

/// A socket that one thread reads while another writes.
pub struct SharedStream(Arc<Stream>);

impl Read for SharedStream {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for SharedStream {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub struct Connection {
    pub reader: BufReader<SharedStream>,
    pub writer: BufWriter<SharedStream>,
}

impl Connection {
    fn new(stream: Stream) -> Self {
        let stream = Arc::new(stream);
        Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, SharedStream(Arc::clone(&stream))),
            writer: BufWriter::with_capacity(BUFFER_BYTES, SharedStream(stream)),
        }
    }

    /// One request before the LSP session begins.
    fn call<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T> {
        let request = Request::new(method.to_owned().into(), method.to_owned(), params);
        Message::from(request).write(&mut self.writer)?;

        loop {
            let message = Message::read(&mut self.reader)?.context("The daemon has gone")?;
            if let Message::Response(response) = message {
                return protocol::result_of(response);
            }
        }
    }

    /// Returns whether the daemon has stopped.
    pub fn stop(mut self, folders: &Folders, if_idle: bool) -> Result<bool> {
        let stopping = self
            .call(protocol::STOP, StopParams { if_idle })
            .unwrap_or(true);
        if stopping {
            super::await_exit(folders)?;
        }
        Ok(stopping)
    }
}

/// The daemon that is running, if one is.
pub fn existing(folders: &Folders) -> Option<(Connection, Welcome)> {
    let address = super::address(folders)?;
    // The environment holds keys, so it goes only to a socket in a folder that is ours.
    if let Some(folder) = address.parent().filter(|folder| folder.is_dir()) {
        platform::private_folder(folder).ok()?;
    }

    let stream = Stream::connect(platform::socket_name(&address).ok()?).ok()?;
    let mut connection = Connection::new(stream);
    let hello = Hello {
        env: Env::current(),
        settings: folders.settings.clone(),
    };
    let welcome = connection.call(protocol::HELLO, hello).ok()?;
    Some((connection, welcome))
}

/// Waits for the daemon that a newer client is starting.
pub fn await_successor(folders: &Folders) {
    let deadline = Instant::now() + SUCCESSOR_TIMEOUT;
    while existing(folders).is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn is_replaceable(daemon: &Welcome) -> bool {
    daemon.transient && !daemon.busy && daemon.build < *Build::current()
}

/// Connects, starting the daemon if there is none, and replacing it if it is older and idle.
pub fn connect(folders: &Folders) -> Result<Connection> {
    let deadline = Instant::now() + CONNECT_TIMEOUT;
    let mut may_replace = true;
    let mut pause = Duration::from_millis(1);

    while Instant::now() < deadline {
        if let Some((connection, welcome)) = existing(folders) {
            if !(may_replace && is_replaceable(&welcome)) {
                return Ok(connection);
            }
            may_replace = false;
            connection.stop(folders, true)?;
        } else if !start(folders)? {
            // Another client's daemon has won the election, or the last one is still leaving.
            std::thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
    bail!(
        "The daemon does not answer. See {}.",
        super::log::path(folders).display()
    )
}

/// Starts a daemon through a process that exits, since editors kill their server's descendants.
/// Returns whether it listens.
fn start(folders: &Folders) -> Result<bool> {
    if super::lock_file(folders)?.try_lock().is_err() {
        return Ok(false);
    }

    let variables = DAEMON_VARIABLES
        .iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut launcher = Command::new(platform::program())
        .args(["daemon", "launch"])
        .current_dir(folders.state.ancestors().last().unwrap_or(&folders.state))
        .env_clear()
        .envs(variables)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(super::log::open(&super::log::path(folders))?)
        .spawn()
        .with_context(|| format!("Cannot start {}", platform::program().display()))?;

    // The daemon writes one line, or none if it has lost the election.
    let output = launcher.stdout.take().context("The daemon has no output")?;
    let mut line = String::new();
    BufReader::new(output).read_line(&mut line)?;
    launcher.wait()?;

    match line.trim().strip_prefix("failed: ") {
        Some(cause) => bail!("The daemon cannot start. {cause}"),
        None => Ok(!line.is_empty()),
    }
}

/// The process in between: it starts the daemon and exits.
pub fn launch() -> Result<()> {
    Command::new(platform::program())
        .args(["daemon", "run", "--transient"])
        .spawn()?;
    Ok(())
}
