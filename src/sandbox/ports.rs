//! Lets a sandbox with no network reach granted ports of the host's loopback, and nothing else.
//!
//! Outside, each port gets a socket file. Inside, this program listens on the port and passes
//! connections to that file.

use super::process::spawn_thread;
use crate::platform::socket_name;
use crate::store::disk;
use anyhow::{Context, Result};
use interprocess::local_socket::traits::{ListenerExt, Stream as _};
use interprocess::local_socket::{Listener, ListenerOptions, Stream};
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub const SOCKETS: &str = "/run/socratic/ports";
pub const PROGRAM: &str = "/run/socratic/program";

/// Starts the name of the socket for a port that the sandbox serves.
const INBOUND: &str = "in-";

pub struct Forwarding {
    folder: tempfile::TempDir,
    ended: Arc<AtomicBool>,
    serves: Option<u16>,
}

fn loopback(port: u16) -> [SocketAddr; 2] {
    [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ]
}

fn connect(socket: &Path) -> std::io::Result<Stream> {
    Stream::connect(socket_name(socket)?)
}

/// Passes bytes both ways. A socket file cannot be half closed here, so each piece carries its
/// length, and an empty one ends a direction.
fn join(tcp: TcpStream, local: Stream) {
    let _ = tcp.set_nodelay(true);
    spawn_thread(move || {
        std::thread::scope(|threads| {
            threads.spawn(|| send_pieces(&tcp, &local));
            let ended = match receive_pieces(&local, &tcp) {
                Ok(()) => Shutdown::Write,
                Err(_) => Shutdown::Both,
            };
            let _ = tcp.shutdown(ended);
        });
    });
}

fn send_pieces(mut from: &TcpStream, mut to: &Stream) -> std::io::Result<()> {
    let mut buffer = [0; 16_384];
    loop {
        let length = from.read(&mut buffer).unwrap_or(0);
        to.write_all(&[&(length as u16).to_be_bytes(), &buffer[..length]].concat())?;
        if length == 0 {
            return Ok(());
        }
    }
}

fn receive_pieces(mut from: &Stream, mut to: &TcpStream) -> std::io::Result<()> {
    loop {
        let mut length = [0; 2];
        from.read_exact(&mut length)?;
        match u16::from_be_bytes(length) {
            0 => return Ok(()),
            length => std::io::copy(&mut from.take(length.into()), &mut to)?,
        };
    }
}

impl Forwarding {
    pub fn start(ports: &[u16], serves: Option<u16>) -> Result<Self> {
        let forwarding = Self {
            folder: tempfile::tempdir()?,
            ended: Arc::default(),
            serves,
        };
        crate::platform::private_folder(forwarding.folder())?;

        for &port in BTreeSet::from_iter(ports) {
            forwarding.forward_to_host(port)?;
        }
        if let Some(port) = serves {
            forwarding.forward_to_sandbox(port)?;
        }
        Ok(forwarding)
    }

    fn listen(&self, name: &str) -> Result<Listener> {
        let path = self.folder().join(name);
        Ok(ListenerOptions::new()
            .name(socket_name(&path)?)
            .create_sync()?)
    }

    fn forward_to_host(&self, port: u16) -> Result<()> {
        let listener = self.listen(&port.to_string())?;
        let ended = Arc::clone(&self.ended);

        spawn_thread(move || {
            for local in listener.incoming().flatten() {
                if ended.load(Ordering::Relaxed) {
                    break;
                }
                if let Ok(tcp) = TcpStream::connect(&loopback(port)[..]) {
                    join(tcp, local);
                }
            }
        });
        Ok(())
    }

    /// The sandbox calls us, and waits for a byte. We never connect to a path that it could have
    /// made.
    fn forward_to_sandbox(&self, port: u16) -> Result<()> {
        let waiting = self.listen(&format!("{INBOUND}{port}"))?;
        let outside = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let ended = Arc::clone(&self.ended);

        spawn_thread(move || {
            let callers = outside.incoming().flatten();
            for (tcp, local) in callers.zip(waiting.incoming().flatten()) {
                if ended.load(Ordering::Relaxed) {
                    break;
                }
                if (&local).write_all(&[1]).is_ok() {
                    join(tcp, local);
                }
            }
        });
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::Relaxed);

        // A connection wakes each listener, which then ends.
        if let Some(port) = self.serves {
            let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, port));
        }
        for socket in disk::children(self.folder()) {
            let _ = connect(&socket);
        }
    }
}

/// Runs inside the sandbox: listens on each granted port, runs the command, and returns its exit
/// status.
pub fn serve_inside(command: &[String]) -> Result<i32> {
    for socket in std::fs::read_dir(SOCKETS)?.flatten() {
        let name = socket.file_name().to_string_lossy().into_owned();
        match name.strip_prefix(INBOUND) {
            Some(port) => answer_host(socket.path(), port.parse()?),
            None => listen_inside(&socket.path(), name.parse()?),
        }
    }

    let (program, arguments) = command.split_first().context("No command was given")?;
    let status = std::process::Command::new(program)
        .args(arguments)
        .status()?;
    Ok(status.code().unwrap_or(1))
}

/// Passes each of the host's connections to the port that the command serves.
fn answer_host(socket: PathBuf, port: u16) {
    spawn_thread(move || {
        while let Ok(mut local) = connect(&socket)
            && local.read_exact(&mut [0]).is_ok()
        {
            if let Ok(tcp) = TcpStream::connect(&loopback(port)[..]) {
                join(tcp, local);
            }
        }
    });
}

/// Passes each of the command's connections to a granted port to that port's socket.
fn listen_inside(socket: &Path, port: u16) {
    for address in loopback(port) {
        let Ok(listener) = TcpListener::bind(address) else {
            continue;
        };

        let socket = socket.to_owned();
        spawn_thread(move || {
            for tcp in listener.incoming().flatten() {
                if let Ok(local) = connect(&socket) {
                    join(tcp, local);
                }
            }
        });
    }
}
