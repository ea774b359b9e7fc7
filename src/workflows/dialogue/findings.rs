//! A review's points as diagnostics, and what the developer can do with them.

use super::debate::Point;
use super::roles;
use super::thread;
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{Cx, Ruling, Transaction};
use crate::text;
use crate::view::finding::Finding;
use crate::view::{ActionKind, Offer, Place};

/// Underlines each open point on the reviewed text.
pub fn show(cx: &mut Cx, thread: &str, points: &[Point]) {
    for (point, number) in points.iter().zip(1..).filter(|(point, _)| !point.overruled) {
        if cx
            .ruling(&point.id)
            .is_some_and(|ruling| ruling != Ruling::Accepted)
        {
            offer_amendment(cx, point, number);
        }
        if cx.has(&format!("applied/{}", point.id)) {
            continue;
        }
        let marked = cx.doc(&point.entry.0).and_then(|doc| {
            Some(
                doc.index().span(
                    doc.text(),
                    doc.index()
                        .line(doc.text().find(&format!("<!-- {} -->", point.entry.1))?)
                        .saturating_sub(1),
                ),
            )
        });
        let entry = marked.map_or(cx.home(), |span| Place::new(&point.entry.0, span));
        for (index, passage) in point.passages.iter().enumerate() {
            let (sources, heading): (Vec<_>, Vec<_>) =
                cx.source(&passage.document).into_iter().unzip();
            let quotes =
                Vec::from_iter(Some(passage.quote.clone()).filter(|quote| !quote.is_empty()));
            let (word, remedy) = point
                .agreed
                .as_ref()
                .map_or(("Fix", &point.fix), |agreed| ("Agreed", agreed));
            let message = format!("{}: {} {word}: {remedy}", point.label, point.problem);
            let finding = Finding {
                number,
                message,
                entry: entry.clone(),
                quotes: &quotes,
                evidence: passage.evidence,
                heading: heading.into_iter().next().unwrap_or(entry.clone()),
                minor: point.minor,
            };
            let (file, headline, offers) = (
                thread.to_owned(),
                text::headline(&point.problem, 100),
                cx.view.offers.len(),
            );
            cx.raise(&point.id, finding, &sources, move |ruling, input| {
                let words = match ruling {
                    Ruling::Rebutted(reason) => format!("Rebutted: {headline} {reason}"),
                    other => format!("{other:?}: {headline}"),
                };
                Transaction {
                    arm: *ruling == Ruling::Accepted,
                    ..Transaction::default()
                }
                .patch(
                    &file,
                    thread::from_developer(&input.now, &render::block(&words)),
                )
            });
            // A point with several passages has one set of offers, which stands at each of them.
            if index > 0 {
                for repeated in cx.view.offers.split_off(offers) {
                    cx.view
                        .offers
                        .iter_mut()
                        .filter(|offer| {
                            offer.kind == repeated.kind && offer.subject == repeated.subject
                        })
                        .for_each(|offer| offer.places.extend(repeated.places.clone()));
                }
            }
        }
    }
}

/// The developer has overruled the critic, so the project's own prompt can say so from now on.
fn offer_amendment(cx: &mut Cx, point: &Point, number: usize) {
    let (path, headline) = (
        format!("amended/{}", point.id),
        text::headline(&point.problem, 160),
    );
    if cx.has(&path) {
        return;
    }
    let why = if let Some(Ruling::Rebutted(reason)) = cx.ruling(&point.id) {
        format!(" The reason: {reason}")
    } else {
        String::new()
    };
    let folder = cx
        .project
        .prompts_folder
        .as_deref()
        .unwrap_or("socratic-prompts");
    let file = format!("{folder}/dialogue/critic.md");
    let line = render::inline(&format!(
        "In this project, do not raise points like this one, which the developer has overruled: {headline}{why}"
    ));
    let mut commit = Transaction::default()
        .fact(&path, true)
        .patch(
            &file,
            Patch::Create {
                text: roles::CRITIC.prompt.to_owned(),
            },
        )
        .patch(
            &file,
            Patch::Append {
                section: None,
                key: line.clone(),
                body: line,
            },
        );
    if cx.project.prompts_folder.is_none() {
        commit = commit.patch(
            "socratic.toml",
            Patch::Line {
                line: format!("prompts = \"{folder}\""),
            },
        );
    }
    let title = format!(
        "Amend the critic's prompt: do not raise “{}”",
        text::headline(&headline, 50)
    );
    cx.offer(
        Offer::fixed(
            ActionKind::Fix,
            title,
            commit.notice(format!("Added to {file}.")),
        )
        .subject(number),
    );
}
