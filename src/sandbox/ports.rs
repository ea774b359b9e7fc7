//! Lets a sandbox with no network reach granted ports of the host's loopback, and nothing else.
//!
//! Outside, each port gets a socket file. Inside, this program listens on the port and passes connections to that file.

use crate::platform::socket_name;
use anyhow::{Context, Result};
use interprocess::local_socket::traits::{ListenerExt, Stream as _};
use interprocess::local_socket::{ListenerOptions, Stream};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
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

/// Passes bytes both ways. A socket file cannot be half closed here, so each piece carries its length, and an empty one ends a direction.
fn join(tcp: TcpStream, local: Stream) {
    let _ = tcp.set_nodelay(true);
    std::thread::spawn(move || {
        std::thread::scope(|threads| {
            threads.spawn(|| -> std::io::Result<()> {
                let mut buffer = [0; 16_384];
                loop {
                    let length = (&tcp).read(&mut buffer).unwrap_or(0);
                    (&local)
                        .write_all(&[&(length as u16).to_be_bytes(), &buffer[..length]].concat())?;
                    if length == 0 {
                        return Ok(());
                    }
                }
            });
            let mut length = [0; 2];
            while (&local).read_exact(&mut length).is_ok() && length != [0; 2] {
                if std::io::copy(
                    &mut (&local).take(u16::from_be_bytes(length).into()),
                    &mut &tcp,
                )
                .is_err()
                {
                    break;
                }
            }
            let _ = tcp.shutdown(if length == [0; 2] {
                Shutdown::Write
            } else {
                Shutdown::Both
            });
        });
    });
}

impl Forwarding {
    pub fn start(ports: &[u16], serves: Option<u16>) -> Result<Self> {
        let forwarding = Self {
            folder: tempfile::tempdir()?,
            ended: Arc::default(),
            serves,
        };
        crate::platform::private_folder(forwarding.folder())?;
        for port in ports
            .iter()
            .copied()
            .collect::<std::collections::BTreeSet<u16>>()
        {
            let listener = ListenerOptions::new()
                .name(socket_name(&forwarding.folder().join(port.to_string()))?)
                .create_sync()?;
            let ended = Arc::clone(&forwarding.ended);
            std::thread::spawn(move || {
                for local in listener
                    .incoming()
                    .flatten()
                    .take_while(|_| !ended.load(Ordering::Relaxed))
                {
                    if let Ok(tcp) = TcpStream::connect(&loopback(port)[..]) {
                        join(tcp, local);
                    }
                }
            });
        }
        if let Some(port) = serves {
            let waiting = ListenerOptions::new()
                .name(socket_name(
                    &forwarding.folder().join(format!("{INBOUND}{port}")),
                )?)
                .create_sync()?;
            let (outside, ended) = (
                TcpListener::bind(loopback(port)[0])?,
                Arc::clone(&forwarding.ended),
            );
            // The sandbox calls us, and waits. We never connect to a path that it could have made.
            std::thread::spawn(move || {
                for (tcp, local) in outside
                    .incoming()
                    .flatten()
                    .zip(waiting.incoming().flatten())
                    .take_while(|_| !ended.load(Ordering::Relaxed))
                {
                    if (&local).write_all(&[1]).is_ok() {
                        join(tcp, local);
                    }
                }
            });
        }
        Ok(forwarding)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::Relaxed);
        // A connection wakes each listener, which then ends.
        let _ = self
            .serves
            .map(|port| TcpStream::connect(loopback(port)[0]));
        for socket in std::fs::read_dir(self.folder())
            .into_iter()
            .flatten()
            .flatten()
        {
            let _ = socket_name(&socket.path()).and_then(Stream::connect);
        }
    }
}

/// Runs inside the sandbox: listens on each granted port, runs the command, and returns its exit status.
pub fn serve_inside(command: &[String]) -> Result<i32> {
    for socket in std::fs::read_dir(SOCKETS)?.flatten() {
        let name = socket.file_name().to_string_lossy().into_owned();
        let port: u16 = name.trim_start_matches(INBOUND).parse()?;
        if name.starts_with(INBOUND) {
            std::thread::spawn(move || {
                while let Ok(local) = socket_name(&socket.path())
                    .and_then(Stream::connect)
                    .and_then(|local| (&local).read_exact(&mut [0]).map(|()| local))
                {
                    let _ = TcpStream::connect(&loopback(port)[..]).map(|tcp| join(tcp, local));
                }
            });
            continue;
        }
        for listener in loopback(port)
            .into_iter()
            .filter_map(|address| TcpListener::bind(address).ok())
        {
            let path = socket.path();
            std::thread::spawn(move || {
                for tcp in listener.incoming().flatten() {
                    if let Ok(local) = socket_name(&path).and_then(Stream::connect) {
                        join(tcp, local);
                    }
                }
            });
        }
    }
    let (program, arguments) = command.split_first().context("No command was given")?;
    Ok(std::process::Command::new(program)
        .args(arguments)
        .status()?
        .code()
        .unwrap_or(1))
}
