//! The command line: one more client of the daemon.

pub mod arguments;
mod check;
mod converse;
mod decide;
mod doctor;
mod link;
mod look;
mod manual;
mod present;
mod service;
mod setup;
mod start;
mod terminal;
mod tour;
mod workflows;

use crate::config::Folders;
use crate::view::{Flags, Kind};
use crate::workflows::dialectic::Mode;
use anyhow::Result;
use arguments::{Arguments, Command, Response, Target};
use clap::{CommandFactory, Parser};
use decide::Choice;
use link::Link;
use std::process::ExitCode;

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
    let link = || Link::open(&Folders::current()?, &std::env::current_dir()?);
    let here = |name: String| Target {
        name,
        detach: false,
    };
    let decide = |target: Target, choice: Choice| decide::decide(&mut link()?, &target, choice);
    match command {
        Command::Start {
            issue: Some(issue),
            yes,
            naming,
            ..
        } => start::from_issue(&mut link()?, &issue, yes, naming),
        Command::Review {
            documents,
            diff,
            naming,
        } => workflows::review(&mut link()?, &documents, diff, naming),
        Command::Design { topic, out, naming } => {
            workflows::design(&mut link()?, &topic, out, naming)
        }
        Command::Dialectic(flags) => workflows::dialectic(&mut link()?, flags, Mode::Review, false),
        Command::RedTeam(flags) => workflows::dialectic(&mut link()?, flags, Mode::Review, true),
        Command::Brainstorm(flags) => {
            workflows::dialectic(&mut link()?, flags, Mode::Ideate, false)
        }
        Command::Tradeoff(flags) => {
            workflows::dialectic(&mut link()?, flags, Mode::Tradeoff, false)
        }
        Command::Premortem(flags) => {
            workflows::dialectic(&mut link()?, flags, Mode::Premortem, false)
        }
        Command::Run {
            plan,
            dry_run: true,
            json,
            ..
        } => workflows::dry_run(plan, json),
        Command::Run { plan, naming, .. } => workflows::run(&mut link()?, &plan, naming),
        Command::Interview { idea, naming } => workflows::interview(&mut link()?, idea, naming),
        Command::Planning { spec, naming } => workflows::planning(&mut link()?, &spec, naming),
        Command::Building(flags) => workflows::building(&mut link()?, flags),
        Command::Resume {
            target,
            task: Some(task),
            budget,
            ..
        } => decide(
            target,
            Choice::of(Kind::Retry).subject(task).flags(Flags {
                budget,
                ..Flags::default()
            }),
        ),
        Command::Cancel {
            name,
            task: Some(task),
        } => decide::briefly(&mut link()?, &name, Choice::of(Kind::Cancel).subject(task)),
        Command::Confirm {
            target,
            edit: Some(number),
            ..
        } => decide(target, Choice::of(Kind::Apply).subject(number)),
        Command::Start {
            ticket,
            file,
            yes,
            naming,
            ..
        } => start::session(&mut link()?, &terminal::input(ticket, file)?, yes, naming),
        Command::Resume { target, budget, .. } => decide::resume(&mut link()?, &target, budget),
        Command::Answer {
            target,
            text,
            question,
            accept,
            all,
        } => {
            let kind = if all {
                Kind::AcceptAll
            } else if accept {
                Kind::Accept
            } else {
                Kind::Answer
            };
            decide::answer(
                &mut link()?,
                &target,
                kind,
                question,
                text.map(|text| terminal::input(Some(text), None))
                    .transpose()?,
            )
        }
        Command::Approve {
            target,
            option,
            note,
        } => decide(target, Choice::of(Kind::Approve).subject(option).text(note)),
        Command::Revise { target, text } => decide(target, Choice::of(Kind::Revise).text(text)),
        Command::Critic { target, base } => decide(
            target,
            Choice::of(Kind::Critic).flags(Flags {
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
                Response::Accept => Kind::AcceptFinding,
                Response::Dismiss => Kind::DismissFinding,
                Response::Rebut => Kind::RebutFinding,
            };
            decide::briefly(
                &mut link()?,
                &name,
                Choice::of(kind).subject(number).text(text),
            )
        }
        Command::Confirm {
            target,
            refuse: true,
            ..
        } => decide(target, Choice::of(Kind::Deny)),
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
                (allow, (Kind::Allow, 0)),
                (prefix, (Kind::Allow, 1)),
                (worktree, (Kind::Confirm, 1)),
            ];
            let way = ways
                .into_iter()
                .find_map(|(is_chosen, way)| is_chosen.then_some(way));
            decide::confirm(
                &mut link()?,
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
            &mut link()?,
            &name,
            Choice::of(Kind::Say)
                .subject(task.unwrap_or_default())
                .text(Some(text)),
        ),
        Command::Redo { target, phase } => decide(target, Choice::of(Kind::Redo).subject(phase)),
        Command::Keep { name } => decide(here(name), Choice::of(Kind::Keep)),
        Command::Close {
            name,
            critic,
            base,
            commit,
            message,
            include_edits,
        } => decide::close(
            &mut link()?,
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
            decide::and_wait(&mut link()?, &name, Choice::of(Kind::Abandon))
        }
        Command::Cancel { name, .. } => {
            decide::and_wait(&mut link()?, &name, Choice::of(Kind::Cancel).subject(""))
        }
        Command::Verify { target, untested } => decide(
            target,
            Choice::of(Kind::Verify).subject(if untested { "untested" } else { "" }),
        ),
        Command::Apply { name } => decide::and_wait(&mut link()?, &name, Choice::of(Kind::Merge)),
        Command::Undo { name } => decide::and_wait(&mut link()?, &name, Choice::of(Kind::Undo)),
        Command::Status { name, json } => look::status(&mut link()?, name.as_deref(), json),
        Command::Questions { name } => look::questions(&mut link()?, &name),
        Command::Log { name, follow } => look::log(&mut link()?, &name, follow),
        Command::Diff { name } => look::diff(&mut link()?, &name),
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
