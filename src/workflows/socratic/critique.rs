//! The critic's findings, and what the developer does with them.

use super::review::{self, Point, Response, Review, Target};
use super::session::{Session, Status};
use crate::doc::patch::Patch;
use crate::flow::{Cx, Reveal, Transaction, finding_responses};
use crate::text;
use crate::view::finding::{Evidence, Finding, Source};
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Input, Offer, Place};
use std::collections::BTreeMap;

pub const EVIDENCE: &str = "evidence";
const TAKEN: &str = "taken";

/// An accepted finding or an open note, waiting for the next request for changes.
#[derive(Clone)]
pub struct Queued {
    pub key: String,
    pub text: String,
    pub passage: String,
}

/// Notes that these have been sent.
pub fn take(commit: Transaction, queued: &[Queued]) -> Transaction {
    queued.iter().fold(commit, |commit, queued| {
        commit.fact(&format!("{TAKEN}/{}", queued.key), true)
    })
}

/// The reviews so far belong to a gate that has been passed.
pub fn retire(commit: Transaction) -> Transaction {
    commit.forget(EVIDENCE).forget("critic")
}

fn sources(session: &Session, target: Target) -> [Source; 2] {
    let spans = || {
        target
            .subject()
            .iter()
            .filter_map(|title| session.plan.section(title))
            .map(|section| section.span())
    };
    let subject = spans().map(|span| span.start).min().unwrap_or(0)
        ..spans().map(|span| span.end).max().unwrap_or(0);
    let skipped = session
        .plan
        .sections()
        .filter(review::is_record)
        .map(|section| section.span())
        .collect();
    [
        Source {
            file: session.plan_file.clone(),
            doc: session.plan.clone(),
            subject,
            skipped,
        },
        Source::whole(&session.file, session.doc.clone()),
    ]
}

/// Shows the open findings of a gate, runs the critic if it was asked for, and returns what is queued.
pub fn show(cx: &mut Cx, session: &Session, target: Target) -> Vec<Queued> {
    let mut reviews = review::parse(&session.plan);
    reviews.retain(|review| review.target == Some(target));
    let _ = super::critic::run_if_asked(cx, session, target, &reviews);
    let documents = sources(session, target);
    let heading = session
        .plan
        .section(target.subject()[0])
        .map_or(cx.home(), |section| {
            Place::new(&session.plan_file, section.line())
        });
    let mut queued = Vec::new();
    let mut number = 0;
    'reviews: for review in &reviews {
        let id = text::digest([review.marker]);
        let evidence: Option<BTreeMap<String, Evidence>> = cx.fact(&format!("{EVIDENCE}/{id}"));
        // Gate 2 can come back after it was passed. What was said before then stays closed.
        if target == Target::Plan
            && session.status > Status::Plan
            && evidence.is_none()
            && !review.is_revision
        {
            continue;
        }
        for (index, point) in review.points.iter().enumerate() {
            number += 1;
            if cx.has_too_many_findings(number, Place::new(&session.plan_file, point.span.clone()))
            {
                break 'reviews;
            }
            let key = format!("{id}-{index}");
            let waits = point.response == Some(Response::Accepted)
                || (review.is_revision && point.response.is_none());
            if (point.response.is_some() && !waits) || (waits && cx.has(&format!("{TAKEN}/{key}")))
            {
                continue;
            }
            let mut message = format!(
                "{}: {}",
                if review.is_revision {
                    "Your note is still open"
                } else {
                    point.section
                },
                point.claim
            );
            if waits {
                queued.push(Queued {
                    key,
                    text: point.claim.clone(),
                    passage: point.quotes.first().cloned().unwrap_or_default(),
                });
                message += "\nIt goes with your next request for changes.";
            } else if !review.answer.is_empty() {
                message += &format!(
                    "\nYour response to this review: {}",
                    text::headline(&review.answer, 300)
                );
            }
            let known = point
                .quotes
                .first()
                .and_then(|quote| evidence.as_ref()?.get(&text::key(quote)).copied());
            let finding = Finding {
                number,
                message,
                entry: Place::new(&session.plan_file, point.span.clone()),
                quotes: &point.quotes,
                evidence: if review.is_revision {
                    Evidence::Present
                } else {
                    known.unwrap_or_default()
                },
                heading: heading.clone(),
                minor: waits,
            };
            let items = place(cx, &finding, point, &documents);
            offer_responses(cx, session, review, index, &finding, &items);
            cx.view.diagnostics.extend(items);
        }
    }
    if let Some(latest) = reviews.last() {
        cx.view.latest = Some(Place::new(&session.plan_file, latest.span.clone()));
    }
    queued
}

fn place(cx: &Cx, finding: &Finding, point: &Point, documents: &[Source]) -> Vec<Diagnostic> {
    let Some(path) = &point.path else {
        return finding.items(documents);
    };
    match cx.doc(path) {
        Some(doc) => finding.items(&[Source::whole(path, doc)]),
        None if finding.evidence != Evidence::None => finding.items(&[]),
        None => vec![
            Diagnostic::new(
                DiagnosticCode::Unverified,
                finding.entry.clone(),
                format!(
                    "Unverified, since there is no file {path}. {}",
                    finding.message
                ),
            )
            .numbered(finding.number),
        ],
    }
}

fn offer_responses(
    cx: &mut Cx,
    session: &Session,
    review: &Review,
    index: usize,
    finding: &Finding,
    items: &[Diagnostic],
) {
    let point = &review.points[index];
    let mut places: Vec<Place> = items
        .iter()
        .map(|item| item.place.clone())
        .chain([finding.entry.clone()])
        .collect();
    places.extend(
        point
            .reply
            .iter()
            .map(|reply| Place::new(&session.plan_file, reply.span.clone())),
    );
    let raw = |span: &text::Span| session.plan.text()[span.clone()].to_owned();
    let reply = point
        .reply
        .as_ref()
        .map(|reply| (reply.text.clone(), raw(&reply.span)));
    let typed = reply.as_ref().is_some_and(|(text, _)| !text.is_empty());
    let target = std::rc::Rc::new((
        session.plan_file.clone(),
        review.marker.to_owned(),
        point.claim.clone(),
        raw(&point.span),
        reply,
    ));
    let digest = text::digest([review.marker, &point.claim]);
    let headline = text::headline(&point.claim, 50);
    for (kind, verb) in finding_responses(finding.minor) {
        let response = match kind {
            ActionKind::AcceptFinding => Response::Accepted,
            ActionKind::RebutFinding => Response::Rebutted,
            _ => Response::Dismissed,
        };
        let target = target.clone();
        let respond = move |input: &Input| {
            let (file, marker, claim, entry, reply) = &*target;
            let record = |words: &str| {
                Transaction::default().patch(file, Review::respond(marker, index, response, words))
            };
            Ok(match reply {
                _ if response != Response::Rebutted => record(&text::headline(claim, 80)),
                _ if !input.text.is_empty() => record(&input.text),
                Some((words, passage)) if !words.is_empty() => record(words).patch(
                    file,
                    Patch::Remove {
                        passage: passage.clone(),
                    },
                ),
                _ => Transaction::revealing(Reveal::Line {
                    file: file.clone(),
                    after: entry.clone(),
                    marker: "> reply:".to_owned(),
                })
                .patch(
                    file,
                    Patch::After {
                        anchor: entry.clone(),
                        key: "> reply:".to_owned(),
                        body: "> reply: ".to_owned(),
                    },
                )
                .notice("Type your rebuttal after `> reply:`, then choose Rebut finding again."),
            })
        };
        let mut offer = Offer::new(
            kind,
            format!("{verb} finding {}: {headline}", finding.number),
            respond,
        )
        .subject(finding.number);
        (offer.digest, offer.places) = (digest.clone(), places.clone());
        cx.offer(if kind == ActionKind::RebutFinding && !typed {
            offer.asks("Why is this finding wrong?", false)
        } else {
            offer
        });
    }
}
