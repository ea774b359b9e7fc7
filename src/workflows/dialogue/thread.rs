//! The entries of a thread. It is only ever appended to.

use super::roles::{Arbitration, Critique, DIMENSIONS, Defence, Gate};
use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::view::finding;

pub fn entry(id: &str, now: &str, speaker: &str, body: &str) -> Patch {
    Patch::entry(
        id,
        &format!("{} — {speaker}", now[..now.len().min(16)].replace('T', " ")),
        body,
    )
}

pub fn from_developer(now: &str, words: &str) -> Patch {
    entry(
        &format!("developer {now}"),
        now,
        "Dev",
        &format!("**From the developer:**\n{words}"),
    )
}

/// The thread so far, with whatever the user has typed into it.
pub fn earlier(thread: &Doc) -> String {
    crate::text::clip(&thread.prose(0..thread.text().len()), 60_000).into_owned()
}

/// `first` is the number of the pass's first finding.
pub fn critic(critique: &Critique, first: usize) -> String {
    let mut parts = vec![render::block(&critique.remarks)];
    for dimension in DIMENSIONS {
        let bullets = critique
            .findings
            .iter()
            .zip(first..)
            .filter(|(found, _)| found.dimension == *dimension)
            .map(|(found, number)| {
                let quote = if found.at.quote.is_empty() {
                    String::new()
                } else {
                    format!(" {}", finding::quoted(&found.at.quote))
                };
                format!(
                    "- {}",
                    render::inline(&format!(
                        "({number}) {}{quote}: {} Fix: {}",
                        render::code(&found.at.document),
                        finding::unquoted(&found.problem),
                        finding::unquoted(&found.fix)
                    ))
                )
            });
        parts.extend(
            Some(bullets.collect::<Vec<_>>())
                .filter(|bullets| !bullets.is_empty())
                .map(|bullets| format!("**{dimension}**\n{}", bullets.join("\n"))),
        );
    }
    parts.push(format!(
        "**Scores:**\n{}",
        render::bullets(
            critique
                .scores
                .iter()
                .map(|score| format!("{}: {}/5 — {}", score.document, score.score, score.reason))
        )
    ));
    parts.push(format!(
        "**Gate:** {}",
        if critique.approves() {
            "APPROVED"
        } else {
            "NEEDS_WORK"
        }
    ));
    parts.join("\n\n").trim_start().to_owned()
}

pub fn dev(defence: &Defence) -> String {
    render::bullets(defence.responses.iter().map(|response| {
        format!(
            "({}) {}: {}",
            response.finding,
            if response.accept {
                "Accepted"
            } else {
                "Disputed"
            },
            response.reply
        )
    }))
}

pub fn arbitrator(arbitration: &Arbitration) -> String {
    format!(
        "**Planner Resolution:**\n{}",
        render::bullets(
            arbitration
                .resolutions
                .iter()
                .map(|it| format!("Finding {}: {} — {}", it.finding, it.call, it.reason))
        )
    )
}

pub fn lead(gate: &Gate, failed: &[String]) -> String {
    let checks = render::bullets(
        gate.checks
            .iter()
            .map(|check| format!("{}: {} — {}", check.check, check.verdict, check.line)),
    );
    let decision = if gate.holds() || !failed.is_empty() {
        format!(
            "HOLD\n\n**If HOLD:**\n{}",
            render::bullets(gate.reasons(failed))
        )
    } else {
        "SHIP".to_owned()
    };
    format!("**Gate Checks:**\n{checks}\n\n**Decision:** {decision}")
}
