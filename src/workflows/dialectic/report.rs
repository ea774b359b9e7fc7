//! Merges a phase's outputs, for the report and for the next phase.
//!
//! Code does the merging and not a model, so that no point can get lost.

use super::modes::Mode;
use super::request::{DialecticRequest, PhaseSizes};
use super::results::{
    Audit, Judgment, NO_OPTION, OpeningPoint, PointVerdict, majority, rulings_on,
};
use crate::doc::render;
use crate::flow::quotation::Quotation;
use crate::text;
use crate::view::finding::{self, Evidence};
use std::collections::{BTreeMap, BTreeSet};

/// The report as it stands before any agent has run.
pub fn header(name: &str, request: &DialecticRequest) -> String {
    let mode = request.mode.method().name;
    let PhaseSizes {
        opening,
        opposition,
        judgment,
    } = request.phase_sizes();
    let lens = render::inline(if request.lens.is_empty() {
        "none"
    } else {
        &request.lens
    });

    let mut subject = render::block(&request.ticket);
    for file in request.files.iter().chain(request.selected_file()) {
        subject += &format!("\n- {}", render::code(file));
    }

    format!(
        "# Dialectic: {name}\n\n\
         Mode: {mode}. Agents: {opening}-{opposition}-{judgment}. Lens: {lens}.\n\n\
         ## Subject\n{subject}\n"
    )
}

pub fn points(points: &[OpeningPoint]) -> String {
    numbered_points((1..).zip(points))
}

pub fn numbered_points<'p>(points: impl Iterator<Item = (usize, &'p OpeningPoint)>) -> String {
    render::bullets(points.map(|(number, point)| point_line(number, point)))
}

fn point_line(number: usize, point: &OpeningPoint) -> String {
    let OpeningPoint {
        rating,
        title,
        detail,
        ..
    } = point;
    let option = match point.option {
        NO_OPTION => String::new(),
        option => format!("Option {option}, "),
    };
    format!(
        "({number}) **{option}{rating}:** {title} — {detail}{}",
        quote_suffix(&point.at)
    )
}

fn quote_suffix(quotation: &Quotation) -> String {
    if quotation.quote.is_empty() {
        return String::new();
    }

    let mut label = "Quote".to_owned();
    if let Some(file) = &quotation.path {
        label += &format!(" from {}", render::code(file));
    }
    if quotation.evidence == Evidence::None {
        label += " (unverified)";
    }
    format!(" {label}: {}", finding::quoted(&quotation.quote))
}

/// A line for each point, with all the responses to it.
pub fn responses(responses: &[PointVerdict]) -> String {
    let mut by_point: BTreeMap<usize, Vec<&PointVerdict>> = BTreeMap::new();
    for response in responses {
        by_point.entry(response.number).or_default().push(response);
    }

    render::bullets(
        by_point
            .iter()
            .map(|(number, verdicts)| format!("On ({number}): {}", side_by_side(verdicts))),
    )
}

fn side_by_side(verdicts: &[&PointVerdict]) -> String {
    let each: Vec<String> = verdicts
        .iter()
        .map(|given| format!("**{}** {}", given.verdict, given.reason))
        .collect();

    let distinct: BTreeSet<&String> = verdicts.iter().map(|given| &given.verdict).collect();
    let warning = if distinct.len() > 1 {
        "They differ. "
    } else {
        ""
    };
    format!("{warning}{}", each.join(" / "))
}

/// A point or, in a tradeoff, an option, with what the judges have ruled on it.
struct JudgedItem<'j> {
    number: usize,
    title: String,
    rulings: Vec<&'j PointVerdict>,
}

fn judged_items<'j>(
    request: &DialecticRequest,
    points: &[OpeningPoint],
    judgments: &'j [Judgment],
) -> Vec<JudgedItem<'j>> {
    let titles: Vec<String> = match request.mode {
        Mode::Tradeoff => request
            .options
            .iter()
            .map(|option| text::headline(option, 80))
            .collect(),
        _ => points
            .iter()
            .map(|point| point.bare_title().to_owned())
            .collect(),
    };

    let item = |(title, number)| JudgedItem {
        number,
        title,
        rulings: rulings_on(judgments, number),
    };
    titles.into_iter().zip(1..).map(item).collect()
}

/// What was judged, under the verdict that most judges gave it, and then their closing remarks.
pub fn summary(
    request: &DialecticRequest,
    points: &[OpeningPoint],
    judgments: &[Judgment],
) -> String {
    if points.is_empty() {
        return "Nobody found anything to raise.".to_owned();
    }
    let words = request.mode.method().judgment.words;
    let items = judged_items(request, points, judgments);

    let mut parts = Vec::new();
    for &word in words {
        let lines = items
            .iter()
            .filter(|item| majority(words, &item.rulings) == Some(word))
            .map(|item| {
                format!(
                    "({}) {}: {}",
                    item.number,
                    item.title,
                    side_by_side(&item.rulings)
                )
            });
        parts.push(format!("### {word}\n{}", render::bullets(lines)));
    }

    let duplicates: Vec<String> = items
        .iter()
        .filter_map(|item| duplicate_line(item, judgments))
        .collect();
    if !duplicates.is_empty() {
        parts.push(format!("### Duplicates\n{}", render::bullets(duplicates)));
    }

    for remark in judgments.iter().flat_map(|judgment| &judgment.closing) {
        parts.push(format!(
            "### {}\n{}",
            remark.heading,
            render::block(&remark.text)
        ));
    }
    parts.join("\n\n")
}

/// The line for an item that has no ruling, because it is the same as one that has.
fn duplicate_line(item: &JudgedItem, judgments: &[Judgment]) -> Option<String> {
    if !item.rulings.is_empty() {
        return None;
    }

    let duplicate = judgments
        .iter()
        .flat_map(|judgment| &judgment.duplicates)
        .find(|duplicate| {
            duplicate.number == item.number && !rulings_on(judgments, duplicate.of).is_empty()
        })?;
    Some(format!(
        "({}) {}: the same as ({}).",
        item.number, item.title, duplicate.of
    ))
}

pub fn audit(audit: &Audit) -> String {
    let parts = [
        format!("**VERDICT: {}**", audit.verdict),
        format!("### ERRORS\n{}", render::bullets(&audit.errors)),
        format!("### BLIND SPOTS\n{}", render::bullets(&audit.blind_spots)),
        format!("### WEAKEST POINT\n{}", render::block(&audit.weakest_point)),
        format!(
            "### COUNTER-ARGUMENT\n{}",
            render::block(&audit.counter_argument)
        ),
    ];
    parts.join("\n\n")
}
