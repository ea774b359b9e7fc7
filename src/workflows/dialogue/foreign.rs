//! A thread that the original skill has written, or that came with a clone. It is shown, and decides nothing.

use super::roles::DIMENSIONS;
use super::{ATTEMPT, Attempt, FOLDER, Request};
use crate::doc::{Doc, DocLine, Section, label};
use crate::flow::{Cx, Flow, Transaction};
use crate::text;
use crate::view::finding::{self, Evidence, Finding};
use crate::view::{ActionKind, Offer, Place};

fn field(entry: &Section, name: &str) -> Option<String> {
    entry
        .doc()
        .lines(entry.body())
        .filter_map(|line| label::value(line.text, name))
        .last()
        .map(text::key)
}

/// A thread names a document from the root, from `docs/planning/`, or from its own folder.
fn locate(cx: &Cx, name: &str) -> Option<String> {
    [
        name.to_owned(),
        format!("docs/planning/{name}"),
        format!("{FOLDER}/{name}"),
    ]
    .into_iter()
    .find(|file| cx.doc(file).is_some())
}

pub fn show(cx: &mut Cx, file: &str, thread: &Doc) -> Flow<()> {
    let entries = |speaker: &'static str| {
        thread
            .sections()
            .filter(move |entry| entry.level() == 2 && entry.key().ends_with(speaker))
    };
    let last_critic = entries("critic").last();
    let lead = entries("lead")
        .last()
        .filter(|lead| last_critic.is_none_or(|critic| critic.span().start < lead.span().start));
    // As in our own threads, any HOLD is HOLD.
    let holds = |lead: &Section| {
        thread.lines(lead.body()).any(|line| {
            label::split(line.text).is_some_and(|(label, value)| {
                label != "ifhold" && value.trim_start_matches('*').starts_with("HOLD")
            })
        })
    };
    let status = lead.map_or("reviewing", |lead| {
        if holds(&lead) || field(&lead, "decision").is_none() {
            "hold"
        } else {
            "ship"
        }
    });
    cx.status(status);
    if status == "ship" && entries("reviser").last().is_some() {
        return Ok(());
    }
    let lead_in = thread.sections().next().map_or(0..0, |title| title.lead());
    let documents: Vec<String> = thread
        .lines(lead_in)
        .filter_map(|line| locate(cx, label::code(label::value(line.text, "document")?)))
        .collect();
    let mut number = 0;
    'entries: for critic in entries("critic").filter(|critic| {
        status != "ship" || Some(critic.span()) == last_critic.map(|last| last.span())
    }) {
        let approved = field(&critic, "gate").is_some_and(|gate| gate.starts_with("approved"));
        let is_label = |line: &DocLine| {
            line.text.starts_with(['*', '#']) && label::after_marker(line.text).is_none()
        };
        let labels: Vec<DocLine> = thread.lines(critic.body()).filter(is_label).collect();
        for item in critic.items() {
            let above =
                labels[..labels.partition_point(|line| line.span.end < item.span.start)].last();
            let above = above.map(|line| text::key(line.text)).unwrap_or_default();
            let Some(dimension) = DIMENSIONS
                .iter()
                .find(|dimension| text::key(dimension) == above)
            else {
                continue;
            };
            let (words, entry) = (thread.words(item.span.clone()), Place::new(file, item.span));
            let named = words
                .split('`')
                .nth(1)
                .and_then(|name| locate(cx, name))
                .or(documents.first().cloned());
            let (sources, heading): (Vec<_>, Vec<_>) =
                named.and_then(|name| cx.source(&name)).into_iter().unzip();
            number += 1;
            if cx.has_too_many_findings(number, entry.clone()) {
                break 'entries;
            }
            let (quotes, heading) = (
                finding::quotes(words.split(" Fix:").next().unwrap_or("")),
                heading.into_iter().next().unwrap_or(entry.clone()),
            );
            let finding = Finding {
                number,
                message: format!("{dimension}: {words}"),
                entry,
                quotes: &quotes,
                evidence: Evidence::None,
                heading,
                minor: approved,
            };
            cx.raise(&text::digest([&words]), finding, &sources, |_, _| {
                Transaction::default()
            });
        }
    }
    if status == "ship" {
        return Ok(());
    }
    if !documents.is_empty() {
        let again = Transaction::go()
            .fact(
                crate::flow::REQUEST,
                Request {
                    documents,
                    ..Request::default()
                },
            )
            .fact(
                ATTEMPT,
                Attempt {
                    number: 1,
                    ..Attempt::default()
                },
            );
        cx.offer(Offer::fixed(
            ActionKind::Retry,
            "Retry: run the review again",
            again,
        ));
    }
    match lead {
        Some(lead) => cx.gate(
            Place::new(file, lead.line()),
            format!(
                "HOLD.{}",
                lead.prose()
                    .split_once("If HOLD:")
                    .map_or("", |(_, rest)| rest.trim_start_matches('*'))
            ),
        ),
        None => cx.stop(
            crate::view::DiagnosticCode::Paused,
            cx.home(),
            "This review has not reached its final gate.",
        ),
    }
}
