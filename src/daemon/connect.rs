//! A client's side of the socket: finding the daemon, or starting it.

use crate::config::{Env, Folders};
use crate::lsp::protocol::{self, Build, Hello, Stop, Welcome};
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

const LONGEST_LOG: u64 = 1 << 20;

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

/// One direction of a socket.
pub struct Half(Arc<Stream>);

impl Read for Half {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for Half {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub struct Connection {
    pub reader: BufReader<Half>,
    pub writer: BufWriter<Half>,
}

impl Connection {
    pub fn new(stream: Stream) -> Self {
        let stream = Arc::new(stream);
        Self {
            reader: BufReader::with_capacity(64 << 10, Half(Arc::clone(&stream))),
            writer: BufWriter::with_capacity(64 << 10, Half(stream)),
        }
    }

    /// One request before the LSP session begins.
    fn call<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T> {
        Message::from(Request::new(
            method.to_owned().into(),
            method.to_owned(),
            params,
        ))
        .write(&mut self.writer)?;
        loop {
            if let Message::Response(response) =
                Message::read(&mut self.reader)?.context("The daemon has gone")?
            {
                return protocol::result_of(response);
            }
        }
    }

    /// Returns whether the daemon has stopped.
    pub fn stop(mut self, folders: &Folders, if_idle: bool) -> Result<bool> {
        let stopping = self.call(protocol::STOP, Stop { if_idle }).unwrap_or(true);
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
    address
        .parent()
        .filter(|folder| folder.is_dir())
        .map_or(Ok(()), platform::private_folder)
        .ok()?;
    let mut connection =
        Connection::new(Stream::connect(platform::socket_name(&address).ok()?).ok()?);
    let hello = Hello {
        env: Env::current(),
        settings: folders.settings.clone(),
    };
    let welcome = connection.call(protocol::HELLO, hello).ok()?;
    Some((connection, welcome))
}

pub fn await_successor(folders: &Folders) {
    let deadline = Instant::now() + Duration::from_secs(10);
    while existing(folders).is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Connects, starting the daemon if there is none, and replacing it if it is older and idle.
pub fn connect(folders: &Folders) -> Result<Connection> {
    let deadline = Instant::now() + Duration::from_secs(15);
    let (mut may_replace, mut pause) = (true, Duration::from_millis(1));
    while Instant::now() < deadline {
        match existing(folders) {
            Some((connection, welcome))
                if may_replace
                    && welcome.transient
                    && !welcome.busy
                    && welcome.build < *Build::current() =>
            {
                may_replace = false;
                connection.stop(folders, true)?;
            }
            Some((connection, _)) => return Ok(connection),
            None if start(folders)? => {}
            // Another client's daemon has won the election, or the last one is still leaving.
            None => {
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(200));
            }
        }
    }
    bail!(
        "The daemon does not answer. See {}.",
        folders.state.join("daemon.log").display()
    )
}

/// Starts a daemon through a process that exits, since editors kill their server's descendants. Returns whether it listens.
fn start(folders: &Folders) -> Result<bool> {
    if super::lock_file(folders)?.try_lock().is_err() {
        return Ok(false);
    }
    let path = folders.state.join("daemon.log");
    let is_long = std::fs::metadata(&path).is_ok_and(|log| log.len() > LONGEST_LOG);
    let log = std::fs::File::options()
        .create(true)
        .write(true)
        .append(!is_long)
        .truncate(is_long)
        .open(&path)?;
    let mut launcher = Command::new(platform::program())
        .args(["daemon", "launch"])
        .current_dir(folders.state.ancestors().last().unwrap_or(&folders.state))
        .env_clear()
        .envs(
            DAEMON_VARIABLES
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        )
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(log)
        .spawn()
        .with_context(|| format!("Cannot start {}", platform::program().display()))?;
    let mut said = String::new();
    BufReader::new(launcher.stdout.take().context("The daemon has no output")?)
        .read_line(&mut said)?;
    launcher.wait()?;
    match said.trim().strip_prefix("failed: ") {
        Some(cause) => bail!("The daemon cannot start. {cause}"),
        None => Ok(!said.is_empty()),
    }
}

/// The process in between: it starts the daemon and exits.
pub fn launch() -> Result<()> {
    Command::new(platform::program())
        .args(["daemon", "run", "--transient"])
        .spawn()?;
    Ok(())
}
