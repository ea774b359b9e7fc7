//! The socratic-dev loop: ask, read, ask again, propose, plan, and only then build.

mod as_task;
mod build;
mod closing;
mod committing;
mod critic;
mod critique;
mod discovery;
mod options;
mod plan;
mod planning;
mod report;
mod review;
mod revision;
mod rewind;
mod roles;
mod session;
mod start;
mod undo;
mod verdict;

use crate::flow::{Cx, Effect, Flow, Preflight, Transaction, Workflow};
use serde::{Deserialize, Serialize};
use session::{Session, Status};

pub const WORKFLOW: Workflow = Workflow {
    name: "socratic",
    folders: &[".socratic"],
    roles: roles::ALL,
    starts: start::STARTS,
    recognise,
    begin,
    run,
};

/// What starts a session.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub ticket: String,
    /// The user has seen the pre-flight warnings already.
    pub acknowledged: bool,
}

fn recognise(file: &str, text: &str) -> Option<String> {
    let stem = file.strip_prefix(".socratic/")?.strip_suffix(".md")?;
    let has = |title| {
        text.lines().any(|line| {
            line.strip_prefix("## ")
                .is_some_and(|rest| rest.trim() == title)
        })
    };
    match super::title(text).unwrap_or_default().0.as_str() {
        "session" => Some(stem.to_owned()),
        "plan" => stem.strip_suffix("-plan").map(str::to_owned),
        _ => [session::TICKET, session::STATUS, session::QUESTIONS]
            .into_iter()
            .all(has)
            .then(|| stem.to_owned()),
    }
}

fn begin(name: &str, request: &serde_json::Value, _now: &str) -> Result<Transaction, String> {
    const LONGEST_TICKET: usize = 200_000;
    let start: Start = super::parse_request(request)?;
    if start.ticket.trim().is_empty() {
        return Err(
            "The ticket is empty. Say in a sentence or more what should change.".to_owned(),
        );
    }
    if start.ticket.len() > LONGEST_TICKET {
        return Err("The ticket is longer than 200 kB. Keep the long parts in files of the repository, and name them."
            .to_owned());
    }
    Ok(super::opening(
        (),
        &session::file(name),
        session::template(name, &start.ticket),
    )
    .patch(
        ".gitignore",
        crate::doc::patch::Patch::Line {
            line: ".socratic/".to_owned(),
        },
    )
    .fact("start/acknowledged", start.acknowledged))
}

fn run(cx: &mut Cx) -> Flow<()> {
    let session = Session::load(cx)?;
    undo::if_asked(cx, &session)?;
    if session.status == Status::Closed {
        closing::show_handoff(cx, &session);
        return Ok(());
    }
    rewind::offer(cx, &session);
    if !build::is_done(cx, &session) {
        preflight(cx, &session)?;
        discovery::product_questions(cx, &session)?;
        discovery::sufficiency(cx, &session)?;
        discovery::codebase_context(cx, &session)?;
        discovery::grilling(cx, &session)?;
        options::choose_option(cx, &session)?;
        let permit = planning::confirm_plan(cx, &session)?;
        as_task::implement_if_chosen(cx, &session, &permit)?;
        build::implement(cx, &session, &permit)?;
    }
    closing::close(cx, &session)
}

/// The skill does its own pre-flight, so only a session that was started here has one.
fn preflight(cx: &mut Cx, session: &Session) -> Flow<()> {
    let Some(acknowledged) = cx.fact::<bool>("start/acknowledged") else {
        return Ok(());
    };
    let found: Preflight = cx.effect(
        "start/preflight",
        "Checking the repository",
        Effect::Preflight,
    )?;
    if acknowledged || found.warnings.is_empty() || session.status > Status::Questions {
        return Ok(());
    }
    cx.acknowledge("start/proceed", cx.home(), &found.warnings.join("\n"))
        .inspect_err(|_| {
            let again = Transaction::go().forget("start/preflight");
            cx.view.offers.insert(
                0,
                crate::view::Offer::fixed(
                    crate::view::ActionKind::Retry,
                    "Retry the checks",
                    again,
                )
                .subject("start/preflight"),
            );
        })
}
