//! The options, and gate 1.

use super::plan::{self, DEFERRED, OPTIONS, PLAN, RECOMMENDATION};
use super::review::Target;
use super::roles::{self, Ideation};
use super::session::{CHOICE, CONTEXT, Session, Status, TICKET};
use super::{critique, revision};
use crate::doc::patch::Patch;
use crate::doc::questions::Topic;
use crate::doc::{label, render};
use crate::flow::{Check, Cx, Flow, Role, Step, Transaction};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Input, MarkKind, Offer, Place};
use crate::workflows::dialectic;

/// A step that knows all that has been learnt about the ticket.
pub fn informed<
    T: schemars::JsonSchema + serde::de::DeserializeOwned + serde::Serialize + 'static,
>(
    session: &Session,
    role: &'static Role,
    label: &str,
) -> Step<T> {
    Step::new(role, label)
        .input("ticket", session.prose(TICKET))
        .input("product_answers", session.product_answers())
        .input("codebase_context", session.prose(CONTEXT))
        .input(
            "engineering_answers",
            session.transcript(&[Topic::Engineering]),
        )
}

pub fn plan_heading(session: &Session, title: &str) -> Option<Place> {
    session
        .plan
        .section(title)
        .filter(|section| section.is_filled())
        .map(|section| Place::new(&session.plan_file, section.line()))
}

fn check_options(ideation: &mut Ideation, _: &Check) -> Result<(), String> {
    if !(1..=5).contains(&ideation.options.len()) {
        return Err("Give two or three options.".to_owned());
    }
    if !(1..=ideation.options.len()).contains(&ideation.recommended) {
        return Err(format!(
            "`recommended` must be from 1 to {}.",
            ideation.options.len()
        ));
    }
    Ok(())
}

pub fn second_opinion(session: &Session) -> dialectic::Request {
    let focus = format!(
        "{}\n\n{}\n\n{}",
        session.name,
        session.prose(TICKET),
        session.transcript(&[Topic::Product, Topic::Clarification, Topic::Engineering])
    );
    dialectic::Request {
        ticket: focus,
        ..dialectic::Request::default()
    }
}

pub fn choose_option(cx: &mut Cx, session: &Session) -> Flow<()> {
    let chosen = session.filled(CHOICE).or(plan_heading(session, PLAN));
    let heading = plan_heading(session, OPTIONS);
    cx.fill("options", heading.clone().or(chosen.clone()), || {
        let (name, file, plan_file) = (
            session.name.clone(),
            session.file.clone(),
            session.plan_file.clone(),
        );
        informed(session, &roles::IDEATION, "Working out the options")
            .check(check_options)
            .writes(move |ideation, _| {
                let sections = plan::render_options(&ideation);
                let commit = revision::remember(Transaction::default(), Target::Options, &sections)
                    .patch(
                        &plan_file,
                        Patch::Create {
                            text: format!("# Plan: {name}\n"),
                        },
                    );
                let commit = sections.into_iter().fold(commit, |commit, (title, body)| {
                    commit.patch(&plan_file, Patch::fill(title, body))
                });
                commit
                    .patch(&file, Status::Option.patch())
                    .notice(format!("The options are in {plan_file}."))
            })
    })?;
    let (None, Some(heading)) = (chosen, heading) else {
        return Ok(());
    };
    let options = plan::options(&session.plan);
    if options.is_empty() {
        return cx.stop(
            DiagnosticCode::Format,
            heading,
            "No option was found. Give each a heading such as `### Option 1 — Title`.",
        );
    }
    if let Some(repeated) = options.iter().enumerate().find_map(|(at, option)| {
        options[..at]
            .iter()
            .any(|other| other.number == option.number)
            .then_some(option)
    }) {
        return cx.stop(
            DiagnosticCode::Format,
            Place::new(&session.plan_file, repeated.section.line()),
            format!("There are two options {}. Renumber one.", repeated.number),
        );
    }
    let queued = critique::show(cx, session, Target::Options);
    revision::if_asked(
        cx,
        session,
        Target::Options,
        &queued,
        || informed(session, &roles::IDEATION, "Revising the options"),
        check_options,
        |ideation| {
            (
                plan::render_options(ideation).to_vec(),
                ideation.note_replies.clone(),
                Transaction::default(),
            )
        },
    )?;
    let recommended = plan::recommended(&session.plan);
    let mut message = "Choose an option".to_owned();
    for option in &options {
        let name = format!("Option {} — {}", option.number, option.title);
        let suffix = if recommended == Some(option.number) {
            " (recommended)"
        } else {
            ""
        };
        message += &format!("\n{}. {}{suffix}", option.number, option.title);
        let (file, place) = (
            session.file.clone(),
            Place::new(&session.plan_file, option.section.line()),
        );
        let approve = move |input: &Input| {
            let choice = if input.text.is_empty() {
                format!("{name}.")
            } else {
                format!("{name}. Modification: {}", text::one_line(&input.text))
            };
            Ok(Transaction::go()
                .patch(&file, Patch::fill(CHOICE, render::inline(&choice)))
                .notice(format!("Chosen: {choice}")))
        };
        let offer = Offer::new(
            ActionKind::Approve,
            format!("Approve option {}: {}{suffix}", option.number, option.title),
            approve,
        );
        cx.offer(
            offer
                .subject(option.number)
                .about([option.title, &option.section.prose()])
                .asks("A modification, if you want one", true)
                .lens(place.clone()),
        );
        let why = if suffix.is_empty() {
            "Not the recommended option.".to_owned()
        } else {
            format!(
                "**Recommended.** {}",
                session.plan.section_prose(RECOMMENDATION)
            )
        };
        cx.mark(
            place,
            MarkKind::Hover(format!(
                "{why}\n\nApproving it has the full plan written. Nothing is built until you confirm that plan."
            )),
        );
    }
    super::critic::offer(cx, session, Target::Options, &heading);
    let compared: Vec<String> = options
        .iter()
        .map(|option| format!("{}: {}", option.title, option.section.prose()))
        .collect();
    if compared.len() > 1 {
        dialectic::offer(
            cx,
            dialectic::Request {
                mode: dialectic::Mode::Tradeoff,
                options: compared,
                ..second_opinion(session)
            },
        );
    }
    message += &revision::offer(cx, session, Target::Options, &queued, &heading);
    cx.view.reading = [OPTIONS, RECOMMENDATION, DEFERRED]
        .iter()
        .filter_map(|title| session.plan.section(title))
        .map(|section| Place::new(&session.plan_file, section.span()))
        .collect();
    cx.gate(heading, message)
}

/// The user's choice with the text of the option that it names.
pub fn chosen_option(session: &Session) -> String {
    let choice = session.prose(CHOICE);
    let number = label::number_after("option", &choice);
    let option = plan::options(&session.plan)
        .into_iter()
        .find(|option| Some(option.number) == number);
    option.map_or(choice.clone(), |option| {
        format!("{choice}\n\n{}", option.section.prose())
    })
}
