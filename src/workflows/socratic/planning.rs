//! The full plan, and gate 2.

use super::options::{chosen_option, informed, plan_heading, second_opinion};
use super::plan::{self, BEHAVIORS, DEFERRED, PLAN};
use super::review::Target;
use super::roles::{self, Planned};
use super::session::{CONFIRMED, CONTEXT, Session, Status, TICKET};
use super::{build, critique, revision};
use crate::doc::patch::Patch;
use crate::doc::questions::Topic;
use crate::doc::{Doc, label};
use crate::flow::{Brief, Check, Commands, Cx, Flow, Grant, Permit, Preflight, Step, Transaction};
use crate::text::{self, count};
use crate::view::{Diagnostic, DiagnosticCode, Input, Place};
use crate::workflows::dialectic;
use std::collections::BTreeMap;

const CITED: &str = "plan/cited";

fn check_plan(planned: &mut Planned, check: &Check) -> Result<(), String> {
    if planned.plan.trim().is_empty() {
        return Err("`plan` is empty.".to_owned());
    }
    if let Some(grant) = planned
        .grants
        .iter()
        .find(|grant| Grant::parse(grant).is_none())
    {
        return Err(format!(
            "`{grant}` is not a grant. A grant is {}.",
            Grant::FORMS
        ));
    }
    if planned
        .checks
        .iter()
        .chain([&planned.test_command])
        .any(|command| command.trim().contains('\n'))
    {
        return Err(
            "`test_command` and each of `checks` must be one line. Join commands with `&&`."
                .to_owned(),
        );
    }
    planned.cited = planned
        .files
        .iter()
        .filter_map(|file| {
            Some((
                file.clone(),
                Doc::new((check.read)(file)?).digest().to_owned(),
            ))
        })
        .collect();
    crate::proof::citation::check([&mut planned.plan, &mut planned.seams], check)
}

/// `base` with the planner's test command, unless it is `fixed`, and the planner's grants.
fn planned_commands(planned: &Planned, base: &Commands, fixed: bool) -> Commands {
    let proposed = Some(planned.test_command.trim().to_owned())
        .filter(|command| !command.is_empty() && (!fixed || base.test.is_none()));
    let named = planned
        .checks
        .iter()
        .map(|check| check.trim().to_owned())
        .filter(|check| !check.is_empty());
    Commands {
        checks: if base.checks.is_empty() {
            named.collect()
        } else {
            base.checks.clone()
        },
        test: proposed.or(base.test.clone()),
        grants: planned
            .grants
            .iter()
            .filter_map(|grant| Grant::parse(grant))
            .collect(),
        ..base.clone()
    }
}

fn planner(cx: &Cx, session: &Session, label: &str) -> Step<Planned> {
    let step = informed(session, &roles::PLANNER, label)
        .input("chosen_option", chosen_option(session))
        .input("deferred", session.plan.section_prose(DEFERRED));
    match (&cx.project.commands.test, &cx.project.usual_test) {
        (Some(command), _) => step.hint(&format!("The repository's test command is: {command}")),
        (None, Some(command)) => step.hint(&format!(
            "Going by its files and what is installed, the tests run with: {command}"
        )),
        (None, None) => step,
    }
}

pub fn confirm_plan(cx: &mut Cx, session: &Session) -> Flow<Permit> {
    let heading = plan_heading(session, PLAN);
    let (file, plan_file, base) = (
        session.file.clone(),
        session.plan_file.clone(),
        cx.project.commands.clone(),
    );
    let name = session.name.clone();
    let first = planner(cx, session, "Writing the plan")
        .check(check_plan)
        .writes(move |planned, _| {
            let body = plan::render_plan(&planned, &planned_commands(&planned, &base, true));
            revision::remember(
                Transaction::default(),
                Target::Plan,
                &[(PLAN, body.clone())],
            )
            .fact(CITED, &planned.cited)
            .patch(
                &plan_file,
                Patch::Create {
                    text: format!("# Plan: {name}\n"),
                },
            )
            .patch(&plan_file, Patch::fill(PLAN, body))
            .patch(&file, Status::Plan.patch())
        });
    cx.fill("plan", heading.clone(), || first)?;
    let heading = heading.unwrap_or_default();
    let commands = cx.commands(
        &session.plan_file,
        session
            .plan
            .section(PLAN)
            .and_then(|selected| selected.child(Commands::SECTION)),
    )?;
    let brief = Brief::new(cx.project, commands.clone())
        .with("Ticket", session.prose(TICKET))
        .with(
            "Answers",
            session.transcript(&[Topic::Product, Topic::Clarification, Topic::Engineering]),
        )
        .with("Codebase context", session.prose(CONTEXT))
        .with("Selected option", chosen_option(session))
        .with(PLAN, session.plan.section_prose(PLAN))
        .with("Annotations", build::annotations(session));
    let file = session.file.clone();
    let confirmed = move |input: &Input| {
        let commit = Transaction::default()
            .patch(&file, Patch::fill(CONFIRMED, build::confirmation(input)))
            .patch(&file, Status::Implementation.patch());
        build::tell(critique::retire(commit), &file, &input.text, input)
    };
    let ways = [
        ("", "Confirm plan, and let the implementer write"),
        (
            super::as_task::WAY,
            "Confirm plan, and build it as a task, with two reviews and a commit",
        ),
    ];
    cx.approve(
        brief,
        heading.clone(),
        &ways[..if build::has_begun(cx) { 1 } else { 2 }],
        confirmed,
        |cx| {
            let queued = critique::show(cx, session, Target::Plan);
            let (revising, current) = (planner(cx, session, "Revising the plan"), commands.clone());
            revision::if_asked(
                cx,
                session,
                Target::Plan,
                &queued,
                || revising,
                check_plan,
                move |planned| {
                    let body =
                        plan::render_plan(planned, &planned_commands(planned, &current, false));
                    (
                        vec![(PLAN, body)],
                        planned.note_replies.clone(),
                        Transaction::default().fact(CITED, &planned.cited),
                    )
                },
            )?;
            super::critic::offer(cx, session, Target::Plan, &heading);
            dialectic::offer(
                cx,
                dialectic::Request {
                    mode: dialectic::Mode::Premortem,
                    passage: Some((session.plan_file.clone(), PLAN.to_owned())),
                    ..second_opinion(session)
                },
            );
            let waiting = revision::offer(cx, session, Target::Plan, &queued, &heading);
            cx.view.reading = session
                .plan
                .section(PLAN)
                .map(|section| Place::new(&session.plan_file, section.span()))
                .into_iter()
                .collect();
            Ok(gate_message(cx, session, &commands) + &waiting)
        },
    )
}

fn gate_message(cx: &mut Cx, session: &Session, commands: &Commands) -> String {
    let mut lines = vec![
        "Confirm the plan to let the implementer edit files and run commands, in a copy of your project.".to_owned(),
    ];
    if session.status >= Status::Implementation && !build::has_begun(cx) {
        lines.push(
            "The session file calls this plan confirmed, but only a confirmation on this machine counts.".to_owned(),
        );
    }
    let selected = session.plan.section(PLAN);
    if selected
        .and_then(|selected| selected.child(BEHAVIORS))
        .is_none_or(|list| {
            !session.plan.lines(list.body()).any(|line| {
                label::after_marker(line.text).is_some_and(|item| text::key(item) != "none")
            })
        })
    {
        lines.push(
            "This plan has no testable behaviour, so no test will be seen to fail first."
                .to_owned(),
        );
    }
    lines.extend(commands.lines());
    let extras: Vec<&str> = cx
        .project
        .instructions
        .iter()
        .map(|(file, _)| file)
        .chain(cx.project.prompts.values().map(|(file, _)| file))
        .map(String::as_str)
        .collect();
    if !extras.is_empty() {
        lines.push(format!("The approval also covers {}.", extras.join(", ")));
    }
    lines.extend(
        cx.fact::<Preflight>("start/preflight")
            .into_iter()
            .flat_map(|found| found.cautions(&roles::IMPLEMENTER)),
    );
    let moved = show_moved_code(cx, session);
    if !moved.is_empty() {
        lines.push(format!(
            "{} changed since the plan was written: {}.",
            count(moved.len(), "file"),
            moved.join(", ")
        ));
    }
    lines.join("\n")
}

/// The files that the plan names and that have changed under it.
fn show_moved_code(cx: &mut Cx, session: &Session) -> Vec<String> {
    let cited: BTreeMap<String, String> = cx
        .fact(CITED)
        .filter(|_| !build::has_begun(cx))
        .unwrap_or_default();
    if cited.is_empty() {
        return Vec::new();
    }
    let mut moved = plan::files(&session.plan);
    moved.retain(|(file, _)| {
        cited
            .get(file)
            .is_some_and(|digest| cx.doc(file).is_none_or(|doc| doc.digest() != digest))
    });
    for (file, span) in &moved {
        cx.show(Diagnostic::new(
            DiagnosticCode::Stale,
            Place::new(&session.plan_file, span.clone()),
            format!(
                "{file} has changed since the plan was written. Check that the plan still fits it."
            ),
        ));
    }
    moved.into_iter().map(|(file, _)| file).collect()
}
