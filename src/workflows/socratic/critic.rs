//! The critic at each gate: asking for it, checking its quotes, and writing its review. It never blocks.

use super::closing;
use super::critique::EVIDENCE;
use super::plan::PLAN;
use super::review::{self, Review, Target};
use super::roles::{self, Critique, Objection};
use super::session::{CONFIRMED, CONTEXT, Session, TICKET};
use crate::doc::questions::Topic;
use crate::doc::render;
use crate::flow::{Check, Cx, Effect, Flow, Step, Transaction};
use crate::proof::quotation::Grounds;
use crate::text;
use crate::view::finding::Evidence;
use crate::view::{ActionKind, Input, Offer, Place};
use std::collections::BTreeMap;

pub fn offer(cx: &mut Cx, session: &Session, target: Target, gate: &Place) {
    let path = format!("critic/{}", target.word());
    if cx.has(&path) {
        return;
    }
    let reviews = session.plan.sections().filter(review::is_record).count();
    let ask = move |input: &Input| Ok(Transaction::go().fact(&path, &input.flags.base));
    cx.offer(
        Offer::new(
            ActionKind::Critic,
            format!("Run critic on the {}", target.noun()),
            ask,
        )
        .about([target.word(), &reviews.to_string()])
        .lens(gate.clone()),
    );
}

fn assignment(target: Target) -> &'static str {
    match target {
        Target::Options => include_str!("../../../prompts/socratic/critic.option-choice.md"),
        Target::Plan => include_str!("../../../prompts/socratic/critic.plan.md"),
        Target::Diff => include_str!("../../../prompts/socratic/critic.diff.md"),
    }
}

pub fn run_if_asked(
    cx: &mut Cx,
    session: &Session,
    target: Target,
    earlier: &[Review],
) -> Flow<()> {
    let path = format!("critic/{}", target.word());
    let Some(base) = cx.request::<Option<String>>(&path, "request for the critic") else {
        return Ok(());
    };
    let diff: String = if target == Target::Diff {
        cx.effect(
            &format!("{path}/diff"),
            "Taking the diff",
            Effect::Diff {
                base: base.clone().or(super::as_task::base(cx)),
            },
        )?
    } else {
        String::new()
    };
    let subject = target
        .subject()
        .iter()
        .map(|title| format!("## {title}\n{}", session.plan.section_prose(title)))
        .collect::<Vec<_>>()
        .join("\n\n");
    let headlines = earlier
        .iter()
        .filter(|review| !review.is_revision)
        .flat_map(|review| &review.points)
        .map(|point| format!("- {}", text::headline(&point.claim, 100)));
    let own = session
        .plan
        .sections()
        .filter(|section| section.level() == 2 && !review::is_record(section));
    let documents = vec![
        own.map(|section| &session.plan.text()[section.span()])
            .collect(),
        session.doc.text().to_owned(),
    ];
    let grounds = Grounds {
        documents,
        diff: diff.clone(),
    };
    let (plan_file, asked) = (session.plan_file.clone(), path.clone());
    let step = Step::new(&roles::CRITIC, format!("Reviewing the {}", target.noun()))
        .input("ticket", session.prose(TICKET))
        .input(
            "answers",
            session.transcript(&[
                Topic::Product,
                Topic::Clarification,
                Topic::Engineering,
                Topic::Implementation,
            ]),
        )
        .input("codebase_context", session.prose(CONTEXT))
        .input(
            "chosen_option",
            if target == Target::Options {
                String::new()
            } else {
                super::options::chosen_option(session)
            },
        )
        .input(
            if target.subject() == [PLAN] {
                "plan"
            } else {
                "options"
            },
            subject,
        )
        .input(
            "confirmation_and_amendments",
            if target == Target::Diff {
                session.prose(CONFIRMED)
            } else {
                String::new()
            },
        )
        .input(
            "implementer_report",
            if target == Target::Diff {
                closing::handoff(session)
            } else {
                String::new()
            },
        )
        .input(
            "diff",
            if target == Target::Diff && diff.is_empty() {
                "The diff is empty.".to_owned()
            } else {
                diff
            },
        )
        .input("already_flagged", headlines.collect::<Vec<_>>().join("\n"))
        .input("assignment", assignment(target))
        .loose_choice("findings.section", target.sections().0)
        .check(move |critique: &mut Critique, check| verify(critique, target, &grounds, check))
        .writes(move |critique, now| {
            let base = if target == Target::Diff {
                format!(
                    "base: {}\n",
                    render::inline(base.as_deref().unwrap_or("working tree"))
                )
            } else {
                String::new()
            };
            let evidence: BTreeMap<String, Evidence> = critique
                .findings
                .iter()
                .map(|finding| (text::key(&finding.at.quote), finding.at.evidence))
                .collect();
            Transaction::default()
                .forget(&asked)
                .fact(
                    &format!("{EVIDENCE}/{}", text::digest([format!("timestamp: {now}")])),
                    evidence,
                )
                .patch(
                    &plan_file,
                    review::append(
                        review::HEADING,
                        target,
                        now,
                        &format!("{base}\n{}", render_review(&critique, target)),
                    ),
                )
                .notice(format!(
                    "The critic has {}.",
                    text::count(critique.findings.len(), "finding")
                ))
        });
    cx.start(&format!("{path}/review"), step)
}

fn verify(
    critique: &mut Critique,
    target: Target,
    grounds: &Grounds,
    check: &Check,
) -> Result<(), String> {
    let (sections, _) = target.sections();
    let mut missing = Vec::new();
    for Objection { section, at, .. } in &mut critique.findings {
        let wanted = text::key(section);
        let listed = sections
            .iter()
            .copied()
            .find(|listed| !wanted.is_empty() && text::key(listed).contains(&wanted));
        *section = listed
            .or(text::nearest(section, sections.iter().copied()))
            .unwrap_or_default()
            .to_owned();
        missing.extend(grounds.verify(at, check).err());
    }
    Grounds::object(missing, check)
}

fn render_review(critique: &Critique, target: Target) -> String {
    let (sections, closing) = target.sections();
    let mut parts = Vec::new();
    for section in sections {
        let bullets: Vec<String> = critique
            .findings
            .iter()
            .filter(|finding| finding.section == *section)
            .map(|finding| {
                review::bullet(
                    &finding.claim,
                    &finding.at.quote,
                    finding.at.path.as_deref(),
                )
            })
            .collect();
        if !bullets.is_empty() {
            parts.push(format!("### {section}\n{}", bullets.join("\n")));
        }
    }
    parts.extend(
        critique
            .strongest
            .iter()
            .filter(|text| !text.trim().is_empty())
            .map(|text| format!("### {closing}\n{}", render::block(text))),
    );
    if parts.is_empty() {
        "No falsification found.".to_owned()
    } else {
        parts.join("\n\n")
    }
}
