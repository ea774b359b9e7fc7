//! The commands that only look.

use super::daemon_client::DaemonClient;
use super::{present, terminal};
use crate::config::Env;
use crate::lsp::protocol::RunInfo;
use crate::store::{Scope, Store, canonical};
use crate::text;
use crate::view::DiagnosticCode;
use crate::worktree::pending::RunChanges;
use anyhow::Result;
use serde_json::json;
use std::io::{IsTerminal, Read, Seek, SeekFrom};

fn store(daemon: &DaemonClient) -> Store {
    Store {
        folder: canonical(&daemon.folders.state),
    }
}

pub fn status(daemon: &mut DaemonClient, name: Option<&str>, json: bool) -> Result<bool> {
    let mut runs = name
        .map_or_else(
            || Ok(None),
            |name| daemon.run(name).map(|run| Some(vec![run])),
        )?
        .map_or_else(|| daemon.runs(), Ok)?;
    for run in runs.iter_mut().filter(|run| run.root != daemon.scope.root) {
        let files = run
            .pending
            .iter_mut()
            .map(|item| &mut item.file)
            .chain([&mut run.file]);
        files.for_each(|file| *file = daemon.scope.relative(&run.root.join(&*file)));
    }
    if json {
        let describe = |run: &RunInfo| json!({"name": run.name, "workflow": run.workflow, "status": run.status, "running": run.running, "finished": run.finished, "file": run.file, "pending": run.pending, "usage": run.usage, "steps": run.steps});
        terminal::raw(&format!(
            "{:#}\n",
            json!({"runs": runs.iter().map(describe).collect::<Vec<_>>()})
        ));
    } else if let (Some(_), [run]) = (name, &runs[..]) {
        present::whole(run, &run.reading);
        if !run.steps.is_empty() {
            terminal::say("Spent:");
            run.steps
                .iter()
                .for_each(|(step, usage)| terminal::say(&format!("  {step}: {usage}")));
        }
    } else {
        table(&runs);
    }
    Ok(true)
}

fn table(runs: &[RunInfo]) {
    if runs.is_empty() {
        return terminal::say("There are no runs here. `socratic start \"TICKET\"` begins one.");
    }
    let width = |of: fn(&RunInfo) -> &str| {
        runs.iter()
            .map(|run| of(run).chars().count())
            .max()
            .unwrap_or(0)
    };
    let (names, statuses) = (width(|run| &run.name), width(|run| &run.status));
    let row = |run: &RunInfo| {
        let waiting = run.waiting().map_or(String::new(), |item| {
            format!(
                "{}: {}",
                item.code.name(),
                text::headline(item.message.lines().next().unwrap_or(""), 70)
            )
        });
        format!("{:names$}  {:statuses$}  {waiting}", run.name, run.status)
            .trim_end()
            .to_owned()
    };
    terminal::say(&runs.iter().map(row).collect::<Vec<_>>().join("\n"));
}

pub fn questions(daemon: &mut DaemonClient, name: &str) -> Result<bool> {
    let run = daemon.run(name)?;
    let open: Vec<String> = run
        .pending
        .iter()
        .filter(|item| item.code == DiagnosticCode::Question)
        .map(|item| format!("{}. {}", item.number.unwrap_or(0), item.message))
        .collect();
    if open.is_empty() {
        terminal::warn("No question is open.")
    } else {
        terminal::say(&open.join("\n"))
    }
    Ok(true)
}

pub fn log(daemon: &mut DaemonClient, name: &str, follow: bool) -> Result<bool> {
    let run = daemon.run(name)?;
    let path = store(daemon).run(&run.root, name).log();
    let printed = std::cell::Cell::new(0);
    let print_new = || {
        let (Ok(mut log), mut new) = (std::fs::File::open(&path), Vec::new()) else {
            return;
        };
        // A log that has shrunk is the next one.
        let from = log
            .metadata()
            .ok()
            .filter(|found| found.len() >= printed.get())
            .map_or(0, |_| printed.get());
        let _ = log
            .seek(SeekFrom::Start(from))
            .and_then(|_| log.read_to_end(&mut new));
        printed.set(from + new.len() as u64);
        terminal::raw(&String::from_utf8_lossy(&new));
    };
    if follow {
        daemon.watch(&run.root, name, false, |_| print_new(), |_, _| print_new())?;
    }
    print_new();
    if printed.get() == 0 {
        terminal::warn("Nothing has been run for this session on this machine.");
    }
    Ok(true)
}

pub fn diff(daemon: &mut DaemonClient, name: &str) -> Result<bool> {
    let (run, env) = (daemon.run(name)?, Env::current());
    // `git apply` takes paths from the top level.
    let mut home = Scope::of(&run.root);
    home.root.clone_from(&home.top);
    let all = RunChanges {
        env: &env,
        home: &home,
        folder: &store(daemon).run(&run.root, name),
        committed: run.committed,
    };

    let mut is_empty = true;
    all.compare(|part| {
        is_empty &= part.is_empty();
        // A pipe gets the exact bytes, so that `git apply` takes them.
        if !std::io::stdout().is_terminal() {
            return part
                .write_exact(&mut std::io::stdout().lock())
                .or_else(ignore_a_closed_pipe);
        }
        part.read(&home, &mut |line| {
            let line = console::style(text::visible(line));
            let styled = match line.to_string().bytes().next() {
                Some(b'+') => line.green(),
                Some(b'-') => line.red(),
                _ => line,
            };
            terminal::raw(&format!("{styled}\n"));
        })
    })?;

    if is_empty {
        terminal::warn("The run has changed no file.");
    }
    Ok(true)
}

fn ignore_a_closed_pipe(error: anyhow::Error) -> Result<()> {
    let is_closed = error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
    if is_closed { Ok(()) } else { Err(error) }
}
