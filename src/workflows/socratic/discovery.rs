//! From the ticket to the last question: product questions, the sufficiency gate, the code, and grilling.

use super::roles::{self, CodebaseContext, Evaluated, Sufficiency, TaskContext};
use super::session::{CONTEXT, EVALUATION, QUESTIONS, RESIDUE, Session, Status, TARGETS, TICKET};
use crate::doc::patch::Patch;
use crate::doc::questions::{Id, Topic};
use crate::doc::render;
use crate::flow::{Cx, Flow, Interview, Question, Step, Transaction};
use crate::proof::citation;
use crate::view::{ActionKind, Offer, Place};

const CLARIFYING_ROUNDS: usize = 3;
const GRILL_QUESTIONS: usize = 12;

fn pose_all(
    commit: Transaction,
    file: &str,
    topic: Topic,
    first: usize,
    questions: &[String],
) -> Transaction {
    let question =
        |(text, number): (&String, usize)| Question::new(Id(topic, number), text, Place::default());
    questions
        .iter()
        .zip(first..)
        .map(question)
        .fold(commit, |commit, question| {
            commit.patch(file, question.pose())
        })
}

/// Drops the empty entries and the lone "None" with which models fill a list.
fn tidy(list: &mut Vec<String>) {
    list.retain(|entry| !matches!(crate::text::key(entry).as_str(), "" | "none"));
}

/// A section that the session has moved past counts as written, whatever it holds.
fn written(session: &Session, title: &str, past: Status) -> Option<Place> {
    session
        .filled(title)
        .or_else(|| (session.status > past).then(|| session.heading(title)))
}

pub fn product_questions(cx: &mut Cx, session: &Session) -> Flow<()> {
    cx.fill(
        "questions",
        written(session, QUESTIONS, Status::Questions),
        || {
            let file = session.file.clone();
            Step::new(&roles::TASK_CONTEXT, "Writing the product questions")
                .input("ticket", session.prose(TICKET))
                .check(|found: &mut TaskContext, _| {
                    tidy(&mut found.product_questions);
                    tidy(&mut found.investigation_targets);
                    Ok(())
                })
                .writes(move |found, _| {
                    let commit = Transaction::default()
                        .patch(
                            &file,
                            Patch::fill(QUESTIONS, render::numbered(&found.product_questions, 1)),
                        )
                        .patch(
                            &file,
                            Patch::fill(TARGETS, render::numbered(&found.investigation_targets, 1)),
                        );
                    pose_all(commit, &file, Topic::Product, 1, &found.product_questions)
                })
        },
    )?;
    if session.status > Status::Questions {
        return Ok(());
    }
    cx.ask(
        &session.file,
        &session.answers,
        &session.questions(Topic::Product),
    )
}

pub fn sufficiency(cx: &mut Cx, session: &Session) -> Flow<()> {
    let rounds = session.evaluation.rounds;
    let passed = session.evaluation.sufficient || session.status > Status::Clarification;
    if !passed {
        cx.ask(
            &session.file,
            &session.answers,
            &session.questions(Topic::Clarification),
        )?;
        cx.bounded(
            "evaluation/bound",
            rounds,
            CLARIFYING_ROUNDS,
            "rounds of clarification",
        )
        .inspect_err(|_| {
            let overruled = verdict(
                rounds + 1,
                "sufficient\nnote: The developer chose to go on with the gaps above.",
            );
            cx.offer(
                Offer::fixed(
                    ActionKind::Proceed,
                    "Proceed anyway, with these gaps",
                    Transaction::go().patch(&session.file, overruled),
                )
                .subject("evaluation"),
            );
        })?;
    }
    let round = if passed { rounds } else { rounds + 1 };
    cx.fill(
        &format!("evaluation/{round}"),
        passed.then(|| session.heading(EVALUATION)),
        || {
            let (file, asked) = (session.file.clone(), session.evaluation.questions.len());
            Step::new(
                &roles::TASK_EVALUATOR,
                "Checking that there is enough to plan from",
            )
            .input("ticket", session.prose(TICKET))
            .input("investigation_targets", session.prose(TARGETS))
            .input("answers", session.product_answers())
            .check(|evaluated: &mut Evaluated, _| {
                tidy(&mut evaluated.clarifying_questions);
                let stuck = evaluated.verdict == Sufficiency::Insufficient
                    && evaluated.clarifying_questions.is_empty();
                if stuck {
                    Err(
                        "An insufficient verdict needs at least one clarifying question."
                            .to_owned(),
                    )
                } else {
                    Ok(())
                }
            })
            .writes(move |evaluated, _| match evaluated.verdict {
                Sufficiency::Sufficient => Transaction::default().patch(
                    &file,
                    verdict(
                        round,
                        &format!("sufficient\nnote: {}", render::inline(&evaluated.note)),
                    ),
                ),
                Sufficiency::Insufficient => {
                    let questions = render::numbered(&evaluated.clarifying_questions, asked + 1);
                    let body = format!(
                        "insufficient\ngaps:\n{}\n\nclarifying-questions:\n{questions}",
                        render::bullets(&evaluated.gaps)
                    );
                    let commit = Transaction::default()
                        .patch(&file, verdict(round, &body))
                        .patch(&file, Status::Clarification.patch());
                    pose_all(
                        commit,
                        &file,
                        Topic::Clarification,
                        asked + 1,
                        &evaluated.clarifying_questions,
                    )
                }
            })
        },
    )
}

fn verdict(round: usize, body: &str) -> Patch {
    let again = if round > 1 {
        format!("Re-run {}: ", round - 1)
    } else {
        String::new()
    };
    Patch::fill(EVALUATION, format!("{again}verdict: {body}"))
}

pub fn codebase_context(cx: &mut Cx, session: &Session) -> Flow<()> {
    let has_wiki = cx.project.has_wiki;
    cx.fill(
        "context",
        written(session, CONTEXT, Status::Implementation),
        || {
            let (file, moves_on) = (session.file.clone(), session.status < Status::Option);
            Step::new(&roles::CODEBASE_CONTEXT, "Reading the code")
                .input("ticket", session.prose(TICKET))
                .input("answers", session.product_answers())
                .input("investigation_targets", session.prose(TARGETS))
                .hint(if has_wiki {
                    "This repository has a wiki/ folder."
                } else {
                    "This repository has no wiki/ folder."
                })
                .check(|found: &mut CodebaseContext, check| {
                    tidy(&mut found.open_questions);
                    citation::check(
                        [
                            &mut found.relevant_code,
                            &mut found.patterns,
                            &mut found.constraints,
                            &mut found.test_seams,
                            &mut found.resolved_targets,
                        ],
                        check,
                    )
                })
                .writes(move |found, _| {
                    let commit = Transaction::default()
                        .patch(&file, Patch::fill(CONTEXT, render_context(&found)))
                        .patch(
                            &file,
                            Patch::fill(RESIDUE, render_residue(&found.open_questions)),
                        );
                    let next = if found.open_questions.is_empty() {
                        Status::Option
                    } else {
                        Status::Grilling
                    };
                    if moves_on {
                        commit.patch(&file, next.patch())
                    } else {
                        commit
                    }
                })
        },
    )
}

fn render_context(found: &CodebaseContext) -> String {
    let parts = [
        ("Relevant existing code", &found.relevant_code),
        ("Established patterns", &found.patterns),
        ("Constraints", &found.constraints),
        ("Test seams", &found.test_seams),
        ("Resolved investigation targets", &found.resolved_targets),
    ];
    let part = |(label, body): (&str, &String)| match render::block(body) {
        body if body.is_empty() => format!("**{label}:** None."),
        body if body.contains('\n') || crate::doc::label::after_marker(&body).is_some() => {
            format!("**{label}:**\n{body}")
        }
        body => format!("**{label}:** {body}"),
    };
    parts.map(part).join("\n\n")
}

fn render_residue(questions: &[String]) -> String {
    let item = |(question, number): (&String, usize)| match question.split_once("Lean:") {
        Some((question, lean)) => {
            format!(
                "{number}. {}\n   - Lean: {}",
                render::inline(question),
                render::inline(lean)
            )
        }
        None => format!("{number}. {}", render::inline(question)),
    };
    render::or_none(questions.iter().zip(1..).map(item).collect())
}

pub fn grilling(cx: &mut Cx, session: &Session) -> Flow<()> {
    let residue = session.questions(Topic::Engineering);
    if session.status > Status::Grilling || residue.is_empty() {
        return Ok(());
    }
    let ending = Transaction::default().patch(&session.file, Status::Option.patch());
    let interview = Interview {
        path: "grilling",
        file: &session.file,
        answers: &session.answers,
        topic: Topic::Engineering,
        bound: GRILL_QUESTIONS,
        ending,
    };
    let step = || {
        Step::new(&roles::GRILL, "Choosing the next question")
            .input("ticket", session.prose(TICKET))
            .input("product_answers", session.product_answers())
            .input("codebase_context", session.prose(CONTEXT))
            .input("open_questions", session.prose(RESIDUE))
            .input(
                "engineering_answers",
                session.transcript(&[Topic::Engineering]),
            )
    };
    cx.interview(interview, step).inspect_err(|_| {
        // The skill keeps its current question to itself, so the open ones are all that there is to show.
        let ours = session
            .answers
            .entries
            .iter()
            .any(|entry| entry.id.0 == Topic::Engineering && entry.open.is_some());
        if !ours && !cx.is_busy() && !cx.has("context") {
            let _ = cx.ask(&session.file, &session.answers, &residue);
        }
    })
}
