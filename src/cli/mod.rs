//! The command line: one more client of the daemon.

pub mod arguments;
mod check;
mod daemon_client;
mod decide;
mod doctor;
mod dry_run;
mod interaction;
mod manual;
mod present;
mod service;
mod setup;
mod start;
mod status;
mod terminal;
mod tour;
pub mod workflows;

use crate::config::Folders;
use crate::view::{ActionKind, Flags};
use anyhow::Result;
use arguments::{Arguments, Command, Response, Target};
use clap::{CommandFactory, Parser};
use daemon_client::DaemonClient;
use decide::Choice;
use std::process::ExitCode;
use workflows::WorkflowCommand;

pub fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            terminal::warn(&format!("socratic: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Returns whether all is well.
fn run(command: Command) -> Result<bool> {
    let daemon = || DaemonClient::open(&Folders::current()?, &std::env::current_dir()?);
    let here = |name: String| Target {
        name,
        detach: false,
    };
    let decide = |target: Target, choice: Choice| decide::decide(&mut daemon()?, &target, choice);
    match command {
        Command::Workflow(WorkflowCommand::Start(command)) => {
            start::workflow(&mut daemon()?, command)
        }
        Command::Workflow(WorkflowCommand::DryRun { plan, json }) => {
            dry_run::list_tasks(&plan, json)
        }
        Command::Resume {
            target,
            task: Some(task),
            budget,
            ..
        } => decide(
            target,
            Choice::of(ActionKind::Retry).subject(task).flags(Flags {
                budget,
                ..Flags::default()
            }),
        ),
        Command::Cancel {
            name,
            task: Some(task),
        } => decide::briefly(
            &mut daemon()?,
            &name,
            Choice::of(ActionKind::Cancel).subject(task),
        ),
        Command::Confirm {
            target,
            edit: Some(number),
            ..
        } => decide(target, Choice::of(ActionKind::Apply).subject(number)),
        Command::Start {
            ticket,
            file,
            issue,
            yes,
            naming,
        } => {
            let mut daemon = daemon()?;
            let ticket = match (issue, file) {
                (Some(issue), _) => start::issue_as_ticket(&daemon, &issue)?,
                (None, Some(file)) => terminal::read_file(&file)?,
                (None, None) => terminal::text_or_stdin(ticket.unwrap_or_default())?,
            };
            start::session(&mut daemon, &ticket, yes, naming)
        }
        Command::Resume { target, budget, .. } => decide::resume(&mut daemon()?, &target, budget),
        Command::Answer {
            target,
            text,
            question,
            accept,
            all,
        } => {
            let kind = if all {
                ActionKind::AcceptAll
            } else if accept {
                ActionKind::Accept
            } else {
                ActionKind::Answer
            };
            decide::answer(
                &mut daemon()?,
                &target,
                kind,
                question,
                text.map(terminal::text_or_stdin).transpose()?,
            )
        }
        Command::Approve {
            target,
            option,
            note,
        } => decide(
            target,
            Choice::of(ActionKind::Approve).subject(option).text(note),
        ),
        Command::Revise { target, text } => {
            decide(target, Choice::of(ActionKind::Revise).text(text))
        }
        Command::Critic { target, base } => decide(
            target,
            Choice::of(ActionKind::Critic).flags(Flags {
                base,
                ..Flags::default()
            }),
        ),
        Command::Finding {
            name,
            number,
            response,
            text,
        } => {
            let kind = match response {
                Response::Accept => ActionKind::AcceptFinding,
                Response::Dismiss => ActionKind::DismissFinding,
                Response::Rebut => ActionKind::RebutFinding,
            };
            decide::briefly(
                &mut daemon()?,
                &name,
                Choice::of(kind).subject(number).text(text),
            )
        }
        Command::Confirm {
            target,
            refuse: true,
            ..
        } => decide(target, Choice::of(ActionKind::Deny)),
        Command::Confirm {
            target,
            yes,
            network,
            allow,
            prefix,
            worktree,
            ..
        } => {
            let ways = [
                (allow, (ActionKind::Allow, 0)),
                (prefix, (ActionKind::Allow, 1)),
                (worktree, (ActionKind::Confirm, 1)),
            ];
            let way = ways
                .into_iter()
                .find_map(|(is_chosen, way)| is_chosen.then_some(way));
            decide::confirm(
                &mut daemon()?,
                &target,
                yes,
                way,
                Flags {
                    network,
                    ..Flags::default()
                },
            )
        }
        Command::Say { name, text, task } => decide::briefly(
            &mut daemon()?,
            &name,
            Choice::of(ActionKind::Say)
                .subject(task.unwrap_or_default())
                .text(Some(text)),
        ),
        Command::Redo { target, phase } => {
            decide(target, Choice::of(ActionKind::Redo).subject(phase))
        }
        Command::Keep { name } => decide(here(name), Choice::of(ActionKind::Keep)),
        Command::Close {
            name,
            critic,
            base,
            commit,
            message,
            include_edits,
        } => decide::close(
            &mut daemon()?,
            &name,
            critic,
            message,
            Flags {
                base,
                commit,
                include_edits,
                ..Flags::default()
            },
        ),
        Command::Abandon { name } => {
            decide::and_wait(&mut daemon()?, &name, Choice::of(ActionKind::Abandon))
        }
        Command::Cancel { name, .. } => decide::and_wait(
            &mut daemon()?,
            &name,
            Choice::of(ActionKind::Cancel).subject(""),
        ),
        Command::Verify { target, untested } => decide(
            target,
            Choice::of(ActionKind::Verify).subject(if untested { "untested" } else { "" }),
        ),
        Command::Apply { name } => {
            decide::and_wait(&mut daemon()?, &name, Choice::of(ActionKind::Merge))
        }
        Command::Undo { name } => {
            decide::and_wait(&mut daemon()?, &name, Choice::of(ActionKind::Undo))
        }
        Command::Status { name, json } => status::status(&mut daemon()?, name.as_deref(), json),
        Command::Questions { name } => status::questions(&mut daemon()?, &name),
        Command::Log { name, follow } => status::log(&mut daemon()?, &name, follow),
        Command::Diff { name } => status::diff(&mut daemon()?, &name),
        Command::Check { paths, format } => check::check(&Folders::current()?, &paths, format),
        Command::Lsp { .. } => crate::daemon::relay::run(Folders::current()?).map(|()| true),
        Command::Daemon(command) => service::run(&Folders::current()?, command),
        Command::Setup { editor, yes } => setup::run(editor, yes),
        Command::Doctor { live, tests } => {
            doctor::run(&Folders::current()?, doctor::Extras { live, tests })
        }
        Command::Tour { live, editor, into } => tour::run(Folders::current()?, live, editor, into),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "socratic", &mut script);
            terminal::raw(&String::from_utf8_lossy(&script));
            Ok(true)
        }
        Command::Man => manual::page()
            .map(|page| terminal::raw(&page))
            .map(|()| true),
        Command::Mcp { socket } => crate::agents::acp::relay(&socket).map(|()| true),
        Command::ForwardPorts { command } => {
            std::process::exit(crate::sandbox::ports::serve_inside(&command)?)
        }
    }
}
