//! `socratic daemon`.

use super::arguments::Daemon;
use super::terminal;
use crate::config::Folders;
use crate::daemon::{self, connect};
use crate::platform;
use anyhow::{Result, ensure};
use serde_json::json;

pub fn run(folders: &Folders, command: Daemon) -> Result<bool> {
    match command {
        Daemon::Launch => connect::launch()?,
        Daemon::Run { transient } => {
            tracing_subscriber::fmt()
                .with_writer(std::io::stderr)
                .with_max_level(tracing::Level::WARN)
                .init();
            if transient {
                platform::leave_session();
                // The client that started this reads one line.
                daemon::run(folders, true, |_| terminal::raw("listening\n"))
                    .inspect_err(|error| terminal::raw(&format!("failed: {error:#}\n")))?;
                return Ok(true);
            }
            // A daemon that an editor has started makes way for the service, unless it is working.
            if let Some((connection, welcome)) = connect::existing(folders) {
                ensure!(
                    welcome.transient && connection.stop(folders, true)?,
                    "A daemon is running already, as process {}. `socratic daemon stop` ends it.",
                    welcome.pid
                );
            }
            ensure!(
                daemon::run(folders, false, |socket| terminal::warn(&format!(
                    "Listening on {}",
                    socket.display()
                )))?,
                "Another daemon has just started."
            );
        }
        Daemon::Status { json } => {
            let running = connect::existing(folders).map(|(_, welcome)| welcome);
            let socket = daemon::address(folders).filter(|_| running.is_some());
            let version = running.as_ref().map(|daemon| {
                daemon
                    .build
                    .version
                    .iter()
                    .map(u64::to_string)
                    .collect::<Vec<_>>()
                    .join(".")
            });
            terminal::say(&match (&running, &socket) {
                _ if json => {
                    let daemon = running.as_ref();
                    json!({"running": daemon.is_some(), "pid": daemon.map(|it| it.pid), "socket": socket, "version": version, "busy": daemon.map(|it| it.busy), "clients": daemon.map(|it| it.clients)}).to_string()
                }
                (Some(daemon), Some(socket)) => {
                    format!(
                        "The daemon is {}, as process {} on {}, with {}.",
                        if daemon.busy { "working" } else { "idle" },
                        daemon.pid,
                        socket.display(),
                        crate::text::count(daemon.clients, "client")
                    )
                }
                _ => "The daemon is not running. Any command or editor starts it.".to_owned(),
            });
            return Ok(running.is_some());
        }
        Daemon::Stop => {
            let stopped = connect::existing(folders)
                .map(|(connection, _)| connection.stop(folders, false))
                .transpose()?;
            terminal::say(if stopped.is_some() {
                "The daemon has stopped."
            } else {
                "The daemon was not running."
            });
        }
    }
    Ok(true)
}
