//! Merges a phase's outputs for the report and for the next phase. Code does it, so no point can get lost.

use super::phases::{Audit, Hearing, Judgment, Point, Response};
use super::{Mode, Request};
use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::flow::{Cx, Ruling, Transaction};
use crate::text;
use crate::view::Place;
use crate::view::finding::{self, Evidence, Finding};

pub fn numbered<'p>(points: impl Iterator<Item = (usize, &'p Point)>) -> String {
    render::bullets(points.map(|(number, point)| {
        let option = if point.option > 0 {
            format!("Option {}, ", point.option)
        } else {
            String::new()
        };
        let unverified = if point.at.evidence == Evidence::None {
            " (unverified)"
        } else {
            ""
        };
        let quote = if point.at.quote.is_empty() {
            String::new()
        } else {
            let file = point.at.path.as_ref().map_or(String::new(), |file| {
                format!(" from {}", render::code(file))
            });
            format!(
                " Quote{file}{unverified}: {}",
                finding::quoted(&point.at.quote)
            )
        };
        format!(
            "({number}) **{option}{}:** {} — {}{quote}",
            point.rating, point.title, point.detail
        )
    }))
}

pub fn points(points: &[Point]) -> String {
    numbered((1..).zip(points))
}

/// Each number's verdicts side by side.
pub fn responses(by_agent: &[Vec<Response>]) -> String {
    let mut all: Vec<&Response> = by_agent.iter().flatten().collect();
    all.sort_by_key(|response| response.number);
    render::bullets(
        all.chunk_by(|a, b| a.number == b.number)
            .map(|said| format!("On ({}): {}", said[0].number, verdicts(said))),
    )
}

fn verdicts(said: &[&Response]) -> String {
    let disagree = if said
        .iter()
        .any(|response| response.verdict != said[0].verdict)
    {
        "They differ. "
    } else {
        ""
    };
    format!(
        "{disagree}{}",
        said.iter()
            .map(|response| format!("**{}** {}", response.verdict, response.reason))
            .collect::<Vec<_>>()
            .join(" / ")
    )
}

fn rulings(judgments: &[Judgment], number: usize) -> Vec<&Response> {
    judgments
        .iter()
        .filter_map(|judgment| {
            judgment
                .rulings
                .iter()
                .find(|ruling| ruling.number == number)
        })
        .collect()
}

/// The verdict that most judges give, and on a tie the weightier.
fn standing(words: &[&'static str], said: &[&Response]) -> Option<&'static str> {
    words
        .iter()
        .rev()
        .copied()
        .filter(|_| !said.is_empty())
        .max_by_key(|word| said.iter().filter(|ruling| ruling.verdict == *word).count())
}

pub fn summary(request: &Request, points: &[Point], judgments: &[Judgment]) -> String {
    let words = request.mode.method().phases[2].words;
    let titles: Vec<String> = match request.mode {
        Mode::Tradeoff => request
            .options
            .iter()
            .map(|option| text::headline(option, 80))
            .collect(),
        _ => points
            .iter()
            .map(|point| point.title.trim_end_matches('.').to_owned())
            .collect(),
    };
    let mut parts = Vec::new();
    for word in words {
        let under = titles
            .iter()
            .zip(1..)
            .map(|(title, number)| (title, number, rulings(judgments, number)))
            .filter(|(.., said)| standing(words, said) == Some(word));
        parts.push(format!(
            "### {word}\n{}",
            render::bullets(
                under.map(|(title, number, said)| format!(
                    "({number}) {title}: {}",
                    verdicts(&said)
                ))
            )
        ));
    }
    let original = |number| {
        judgments
            .iter()
            .flat_map(|judgment| &judgment.duplicates)
            .find(|duplicate| {
                duplicate.number == number && !rulings(judgments, duplicate.of).is_empty()
            })
    };
    let duplicates: Vec<String> = titles
        .iter()
        .zip(1..)
        .filter(|(_, number)| rulings(judgments, *number).is_empty())
        .filter_map(|(title, number)| {
            Some(format!(
                "({number}) {title}: the same as ({}).",
                original(number)?.of
            ))
        })
        .collect();
    parts.extend(
        (!duplicates.is_empty())
            .then(|| format!("### Duplicates\n{}", render::bullets(duplicates))),
    );
    parts.extend(
        judgments
            .iter()
            .flat_map(|judgment| &judgment.closing)
            .map(|remark| format!("### {}\n{}", remark.heading, render::block(&remark.text))),
    );
    if points.is_empty() {
        "Nobody found anything to raise.".to_owned()
    } else {
        parts.join("\n\n")
    }
}

pub fn audit(audit: &Audit) -> String {
    let (errors, blind_spots) = (
        render::bullets(&audit.errors),
        render::bullets(&audit.blind_spots),
    );
    let (weakest, counter) = (
        render::block(&audit.weakest_point),
        render::block(&audit.counter_argument),
    );
    format!(
        "**VERDICT: {}**\n\n### ERRORS\n{errors}\n\n### BLIND SPOTS\n{blind_spots}\n\n### WEAKEST POINT\n{weakest}\n\n### COUNTER-ARGUMENT\n{counter}",
        audit.verdict
    )
}

/// Underlines what the judges have upheld, on the words that it quotes.
pub fn show(
    cx: &mut Cx,
    hearing: &Hearing,
    report: &Doc,
    points: &[Point],
    responses: &[Vec<Response>],
    judgments: &[Judgment],
) {
    let (words, home) = (hearing.request.mode.method().phases[2].words, cx.home());
    let from = report
        .text()
        .find(&format!("<!-- {}/1 -->", hearing.path))
        .unwrap_or(0);
    for (point, number) in points
        .iter()
        .zip(1..)
        .filter(|_| matches!(hearing.request.mode, Mode::Review | Mode::Premortem))
    {
        // A test that passes has refuted its finding, whatever a judge makes of it.
        if hearing.request.test_first
            && responses
                .iter()
                .flatten()
                .any(|response| response.number == number && response.verdict == "REBUT")
        {
            continue;
        }
        let Some(verdict) =
            standing(words, &rulings(judgments, number)).filter(|verdict| *verdict != words[2])
        else {
            continue;
        };
        let line = report.text()[from..]
            .find(&format!("\n- ({number}) "))
            .map(|at| {
                report
                    .index()
                    .span(report.text(), report.index().line(from + at + 1))
            });
        let entry = line.map_or(home.clone(), |span| Place::new(&home.file, span));
        let (sources, _): (Vec<_>, Vec<_>) = cx
            .source(point.at.path.as_ref().unwrap_or(&home.file))
            .into_iter()
            .unzip();
        // The report repeats every quote, so it can vouch only for one that was found in the focus.
        let sources = if point.at.path.is_none() && point.at.evidence == Evidence::None {
            Vec::new()
        } else {
            sources
        };
        let quotes = Vec::from_iter(Some(point.at.quote.clone()).filter(|quote| !quote.is_empty()));
        let message = format!(
            "{verdict} ({}): {}. {}",
            point.rating,
            point.title.trim_end_matches('.'),
            point.detail
        );
        let finding = Finding {
            number,
            message,
            heading: entry.clone(),
            entry,
            quotes: &quotes,
            evidence: point.at.evidence,
            minor: verdict != words[0],
        };
        let (file, title) = (home.file.clone(), point.title.clone());
        cx.raise(
            &format!("{}/{number}", hearing.path),
            finding,
            &sources,
            move |ruling, _| {
                let said = if let Ruling::Rebutted(reason) = ruling {
                    format!("Rebutted: {reason}")
                } else {
                    format!("{ruling:?}.")
                };
                Transaction::default().patch(
                    &file,
                    Patch::fill(
                        "Developer response",
                        format!(
                            "- {}",
                            render::inline(&format!("({number}) {title}: {said}"))
                        ),
                    ),
                )
            },
        );
    }
}
