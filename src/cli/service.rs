//! `socratic daemon`.

use super::arguments::DaemonCommand;
use super::terminal;
use crate::config::Folders;
use crate::daemon::{self, connect};
use crate::lsp::protocol::Welcome;
use crate::{platform, text};
use anyhow::{Result, ensure};
use serde_json::json;

pub fn run(folders: &Folders, command: DaemonCommand) -> Result<bool> {
    match command {
        DaemonCommand::Launch => connect::launch()?,
        DaemonCommand::Run { transient: true } => run_for_a_client(folders)?,
        DaemonCommand::Run { transient: false } => run_as_a_service(folders)?,
        DaemonCommand::Status { json } => return Ok(status(folders, json)),
        DaemonCommand::Stop => stop(folders)?,
    }
    Ok(true)
}

/// The client that has started this reads one line, which says whether it is listening.
fn run_for_a_client(folders: &Folders) -> Result<()> {
    daemon::log::init(folders, false);
    platform::leave_session();

    daemon::run(folders, true, |_| terminal::raw("listening\n"))
        .inspect_err(|error| terminal::raw(&format!("failed: {error:#}\n")))?;
    Ok(())
}

fn run_as_a_service(folders: &Folders) -> Result<()> {
    daemon::log::init(folders, true);

    // A daemon that an editor has started makes way for the service, unless it is working.
    if let Some((connection, welcome)) = connect::existing(folders) {
        ensure!(
            welcome.transient && connection.stop(folders, true)?,
            "A daemon is running already, as process {}. `socratic daemon stop` ends it.",
            welcome.pid
        );
    }

    let has_run = daemon::run(folders, false, |socket| {
        terminal::warn(&format!("Listening on {}", socket.display()));
    })?;
    ensure!(has_run, "Another daemon has just started.");
    Ok(())
}

/// Returns whether the daemon is running.
fn status(folders: &Folders, as_json: bool) -> bool {
    let welcome = connect::existing(folders).map(|(_, welcome)| welcome);
    let running = welcome.as_ref();
    let socket = running.and_then(|_| daemon::address(folders));

    if as_json {
        let status = json!({
            "running": running.is_some(),
            "pid": running.map(|daemon| daemon.pid),
            "socket": socket,
            "version": running.map(version),
            "busy": running.map(|daemon| daemon.busy),
            "clients": running.map(|daemon| daemon.clients),
        });
        terminal::print_line(&status.to_string());
    } else if let (Some(daemon), Some(socket)) = (running, socket) {
        terminal::print_line(&format!(
            "The daemon is {}, as process {} on {}, with {}.",
            if daemon.busy { "working" } else { "idle" },
            daemon.pid,
            socket.display(),
            text::count(daemon.clients, "client")
        ));
    } else {
        terminal::print_line("The daemon is not running. Any command or editor starts it.");
    }
    running.is_some()
}

fn version(daemon: &Welcome) -> String {
    let parts: Vec<String> = daemon.build.version.iter().map(u64::to_string).collect();
    parts.join(".")
}

fn stop(folders: &Folders) -> Result<()> {
    match connect::existing(folders) {
        Some((connection, _)) => {
            connection.stop(folders, false)?;
            terminal::print_line("The daemon has stopped.");
        }
        None => terminal::print_line("The daemon was not running."),
    }
    Ok(())
}
