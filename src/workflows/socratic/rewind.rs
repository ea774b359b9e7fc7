//! Going back to an earlier phase, and giving up. What is taken out is kept in a history file.

use super::plan::{OPTIONS, PLAN};
use super::report::HANDOFF;
use super::review::{self, Target};
use super::session::{
    CHOICE, CONFIRMED, CONTEXT, EVALUATION, NOTES, PLACEHOLDER, QUESTIONS, RESIDUE, Session,
    Status, TARGETS,
};
use crate::doc::patch::Patch;
use crate::doc::questions::{self, Answers, Topic};
use crate::doc::{Doc, render};
use crate::flow::{Cx, Transaction};
use crate::view::{ActionKind, Input, Offer, Place};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    Questions,
    Evaluation,
    Context,
    Grilling,
    Options,
    Plan,
    Implementation,
}

struct Extent {
    phase: Phase,
    /// Also the path of its facts.
    name: &'static str,
    sections: &'static [&'static str],
    topic: Option<Topic>,
    status: Status,
}

const PHASES: [Extent; 7] = [
    Extent {
        phase: Phase::Questions,
        name: "questions",
        sections: &[QUESTIONS, TARGETS],
        topic: Some(Topic::Product),
        status: Status::Questions,
    },
    Extent {
        phase: Phase::Evaluation,
        name: "evaluation",
        sections: &[EVALUATION],
        topic: Some(Topic::Clarification),
        status: Status::Questions,
    },
    Extent {
        phase: Phase::Context,
        name: "context",
        sections: &[CONTEXT, RESIDUE],
        topic: None,
        status: Status::Questions,
    },
    Extent {
        phase: Phase::Grilling,
        name: "grilling",
        sections: &[],
        topic: Some(Topic::Engineering),
        status: Status::Grilling,
    },
    Extent {
        phase: Phase::Options,
        name: "options",
        sections: &[CHOICE],
        topic: None,
        status: Status::Option,
    },
    Extent {
        phase: Phase::Plan,
        name: "plan",
        sections: &[],
        topic: None,
        status: Status::Option,
    },
    Extent {
        phase: Phase::Implementation,
        name: "build",
        sections: &[CONFIRMED, NOTES],
        topic: Some(Topic::Implementation),
        status: Status::Plan,
    },
];

/// Takes out a phase and all that follow it, given the time.
pub fn rewind(session: &Session, from: Phase) -> impl Fn(&str) -> Transaction + use<> {
    let (name, file, doc) = (
        session.name.clone(),
        session.file.clone(),
        session.doc.clone(),
    );
    let (plan_file, plan) = (session.plan_file.clone(), session.plan.clone());
    move |now| {
        let later = &PHASES[from as usize..];
        let mut commit = later.iter().fold(Transaction::default(), |commit, extent| {
            commit.forget(extent.name)
        });
        let mut history = Vec::new();
        let mut take = |commit: Transaction, file: &str, passage: &str| {
            history.push(passage.trim().to_owned());
            commit.patch(
                file,
                Patch::Remove {
                    passage: passage.to_owned(),
                },
            )
        };
        for entry in Answers::parse(&doc)
            .entries
            .iter()
            .filter(|entry| later.iter().any(|extent| extent.topic == Some(entry.id.0)))
        {
            commit = entry.spans.iter().fold(commit, |commit, span| {
                take(commit, &file, doc.text()[span.clone()].trim_end())
            });
        }
        for section in HANDOFF
            .iter()
            .filter_map(|title| doc.section(title))
            .filter(|section| section.level() == 2)
        {
            commit = take(commit, &file, &doc.text()[section.span()]);
        }
        for span in plan_parts(&plan, from) {
            commit = take(commit, &plan_file, &plan.text()[span]);
        }
        for section in later
            .iter()
            .flat_map(|extent| extent.sections)
            .filter_map(|title| doc.section(title))
            .filter(|section| section.is_filled())
        {
            history.push(doc.text()[section.span()].trim().to_owned());
            commit = commit.patch(
                &file,
                Patch::Rewrite {
                    section: section.title().to_owned(),
                    old: doc.text()[section.body()].to_owned(),
                    new: PLACEHOLDER.to_owned(),
                },
            );
        }
        let key = format!("## Taken out at {now}");
        let kept = Patch::Append {
            section: None,
            body: format!(
                "{key}\n{}",
                render::fence("markdown", &history.join("\n\n"))
            ),
            key,
        };
        let archive = [
            Patch::Create {
                text: format!("# History: {name}\n"),
            },
            kept,
        ];
        commit.patches.splice(
            ..0,
            archive.map(|patch| (format!(".socratic/history/{name}.md"), patch)),
        );
        commit
            .forget("critic")
            .forget("close")
            .withdraw_approval()
            .patch(&file, later[0].status.patch())
    }
}

/// The parts of the plan file that go with a phase and those after it.
fn plan_parts(plan: &Doc, from: Phase) -> Vec<crate::text::Span> {
    let targets = [
        (Phase::Options, Target::Options),
        (Phase::Plan, Target::Plan),
        (Phase::Implementation, Target::Diff),
    ];
    let gone = |target: Target| {
        targets
            .iter()
            .any(|(phase, other)| *phase >= from && *other == target)
    };
    let sections = [Target::Options, Target::Plan]
        .into_iter()
        .filter(|target| gone(*target))
        .flat_map(Target::subject)
        .filter_map(|title| plan.section(title));
    let reviews = review::parse(plan)
        .into_iter()
        .filter(|review| review.target.is_some_and(gone))
        .map(|review| review.span);
    sections
        .map(|section| section.span())
        .chain(reviews)
        .collect()
}

/// Offers Redo on the heading of each phase that has a result, and Abandon on the title and the status.
pub fn offer(cx: &mut Cx, session: &Session) {
    for extent in &PHASES[..Phase::Implementation as usize] {
        let in_plan = |title| {
            session
                .plan
                .section(title)
                .map(|section| Place::new(&session.plan_file, section.line()))
        };
        let heading = match extent.phase {
            Phase::Grilling => session
                .answers
                .answered(Topic::Engineering)
                .next()
                .and(session.filled(questions::SECTION)),
            Phase::Options => in_plan(OPTIONS),
            Phase::Plan => in_plan(PLAN),
            _ => session.filled(extent.sections[0]),
        };
        let Some(heading) = heading else { continue };
        let rewind = rewind(session, extent.phase);
        let begun = super::build::has_begun(cx);
        let redo = move |input: &Input| {
            match begun {
            true => {
                Err("The implementer has begun. Undo the implementation first, or keep it and request changes."
                    .to_owned())
            }
            false => Ok(Transaction { arm: true, ..rewind(&input.now) }.cancelling("")),
        }
        };
        cx.offer(
            Offer::new(
                ActionKind::Redo,
                format!("Redo from the {}", extent.name),
                redo,
            )
            .subject(extent.name)
            .about([session.status.word()])
            .at(heading),
        );
    }
    let file = session.file.clone();
    let left = match (cx.has(super::build::DONE), super::build::has_begun(cx)) {
        (true, _) => " The implementer's changes are still in your files.",
        (false, true) => " The implementer's work so far is kept, for you to apply or undo.",
        (false, false) => "",
    };
    let abandon = move |input: &Input| {
        let note = format!("Abandoned by the developer on {}.{left}", input.date());
        Ok(Transaction::default()
            .cancelling("")
            .withdraw_approval()
            .patch(&file, Patch::fill(NOTES, &note))
            .patch(&file, Status::Closed.patch())
            .notice(note))
    };
    cx.offer(
        Offer::new(ActionKind::Abandon, "Abandon session", abandon)
            .at(cx.home())
            .at(session.heading("")),
    );
}
