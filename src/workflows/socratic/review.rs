//! The `## CRITIC_REVIEW` and `## Revision` blocks of a plan file.

use super::plan::{DEFERRED, OPTIONS, PLAN, RECOMMENDATION};
use crate::doc::patch::Patch;
use crate::doc::{Doc, Section, label, render};
use crate::text::{self, Span};
use crate::view::finding;

pub const HEADING: &str = "CRITIC_REVIEW";
pub const OPEN_NOTES: &str = "Open notes";
const RESPONSE: &str = "Developer response";

/// What is under review at a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Options,
    Plan,
    Diff,
}

impl Target {
    pub fn word(self) -> &'static str {
        ["option-choice", "plan", "diff"][self as usize]
    }

    pub fn noun(self) -> &'static str {
        ["options", "plan", "diff"][self as usize]
    }

    /// The sections of the plan file that it consists of, or is held against.
    pub fn subject(self) -> &'static [&'static str] {
        if self == Self::Options {
            &[OPTIONS, RECOMMENDATION, DEFERRED]
        } else {
            &[PLAN]
        }
    }

    /// The sections of a review, and the heading of its closing paragraph.
    pub fn sections(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Options => (
                &[
                    "Load-bearing assumptions",
                    "Shared blind spots across the options",
                    "Missed options",
                ],
                "Strongest alternative to the recommended option",
            ),
            Self::Plan => (
                &[
                    "Load-bearing assumptions",
                    "Untraceable scope",
                    "Missing changes",
                    "Silent assumptions the developer has not approved",
                ],
                "Strongest alternative shape for the plan",
            ),
            Self::Diff => (
                &[
                    "Diff omits plan material",
                    "Diff contains material not in the plan",
                    "Tests verify the wrong thing",
                ],
                "Strongest concern about the diff as a whole",
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    Accepted,
    Rebutted,
    Dismissed,
}

/// One bullet of a review.
pub struct Point<'d> {
    pub section: &'d str,
    pub span: Span,
    /// The bullet without the quote that we add to its end.
    pub claim: String,
    pub quotes: Vec<String>,
    pub path: Option<String>,
    pub response: Option<Response>,
    /// A `> reply:` beneath it that has not been submitted.
    pub reply: Option<Aside>,
}

pub struct Review<'d> {
    pub target: Option<Target>,
    /// The line that tells this block from the others.
    pub marker: &'d str,
    pub is_revision: bool,
    pub span: Span,
    pub points: Vec<Point<'d>>,
    /// What the developer answered to the review as a whole.
    pub answer: String,
}

/// A block quote that starts `> note:` or `> reply:`.
#[derive(Clone)]
pub struct Aside {
    pub span: Span,
    pub text: String,
}

pub fn asides(doc: &Doc, within: Span, kind: &str) -> Vec<Aside> {
    let mut asides: Vec<Aside> = Vec::new();
    if memchr::memchr(b'>', doc.text()[within.clone()].as_bytes()).is_none() {
        return asides;
    }
    let mut open = false;
    for line in doc.lines(within) {
        let Some(quoted) = line.text.trim_start().strip_prefix('>') else {
            open = false;
            continue;
        };
        match (label::value(quoted, kind), asides.last_mut()) {
            (Some(text), _) => {
                asides.push(Aside {
                    span: line.span,
                    text: text.to_owned(),
                });
                open = true;
            }
            (None, Some(aside)) if open => {
                aside.span.end = line.span.end;
                aside.text = text::one_line(&format!("{} {quoted}", aside.text));
            }
            _ => {}
        }
    }
    asides
}

pub fn is_record(section: &Section) -> bool {
    section.level() == 2
        && (section.key().starts_with("criticreview") || section.key().starts_with("revision"))
}

pub fn parse(plan: &Doc) -> Vec<Review<'_>> {
    plan.sections()
        .filter(is_record)
        .map(|section| Review::parse(plan, section))
        .collect()
}

impl<'d> Review<'d> {
    fn parse(plan: &'d Doc, section: Section<'d>) -> Self {
        let field = |name: &str| {
            plan.lines(section.lead())
                .find_map(|line| Some((line.text, label::value(line.text, name)?)))
        };
        let target = field("target")
            .or(field("reviewtarget"))
            .map(|(_, target)| text::key(target));
        let mut review = Self {
            target: [Target::Options, Target::Plan, Target::Diff]
                .into_iter()
                .find(|known| {
                    target
                        .as_ref()
                        .is_some_and(|target| target.starts_with(&known.word()[..4]))
                }),
            marker: field("timestamp").map_or(&plan.text()[section.span()], |(line, _)| line),
            is_revision: section.key().starts_with("revision"),
            span: section.span(),
            points: Vec::new(),
            answer: String::new(),
        };
        let (responses, lists): (Vec<Section>, Vec<Section>) = section
            .descendants()
            .partition(|part| part.key().starts_with("developerresponse"));
        for list in lists.iter().filter(|list| {
            if review.is_revision {
                list.title() == OPEN_NOTES
            } else {
                !list.key().starts_with("strongest")
            }
        }) {
            let first = review.points.len();
            review.points.extend(
                list.items()
                    .into_iter()
                    .map(|item| Point::parse(plan, list.title(), item.span)),
            );
            for reply in asides(plan, list.body(), "reply") {
                if let Some(point) = review.points[first..]
                    .iter_mut()
                    .rfind(|point| point.span.start < reply.span.start)
                {
                    point.reply = Some(reply);
                }
            }
        }
        for line in responses
            .iter()
            .flat_map(|response| plan.lines(response.body()))
        {
            let label = label::split(line.text)
                .map(|(label, _)| label)
                .unwrap_or_default();
            let said = [
                (Response::Accepted, "acceptedpoint"),
                (Response::Rebutted, "rebuttedpoint"),
                (Response::Dismissed, "dismissedpoint"),
            ];
            match said.into_iter().find_map(|(response, start)| {
                Some((response, label.strip_prefix(start)?.parse::<usize>().ok()?))
            }) {
                Some((response, number)) => review
                    .points
                    .get_mut(number.wrapping_sub(1))
                    .into_iter()
                    .for_each(|point| point.response = Some(response)),
                None => review.answer = text::one_line(&format!("{} {}", review.answer, line.text)),
            }
        }
        review
    }

    /// Records the developer's response to the point at `index`.
    pub fn respond(marker: &str, index: usize, response: Response, words: &str) -> Patch {
        let line = format!(
            "- {response:?} (point {}): {}",
            index + 1,
            render::inline(words)
        );
        Patch::Respond {
            marker: marker.to_owned(),
            subsection: RESPONSE.to_owned(),
            line,
        }
    }
}

impl<'d> Point<'d> {
    fn parse(plan: &Doc, section: &'d str, span: Span) -> Self {
        let mut claim = plan.words(span.clone());
        let quotes = finding::quotes(&claim);
        let mut path = None;
        if let Some(at) = claim
            .find(" — quote: ")
            .or(claim.find(" — quote from `"))
            .or(claim.rfind(" — in `"))
        {
            path = claim[at..]
                .split_once(" `")
                .filter(|(label, _)| label.ends_with(" from") || label.ends_with(" in"))
                .and_then(|(_, rest)| rest.split('`').next())
                .map(str::to_owned);
            claim.truncate(at);
        }
        Self {
            section,
            span,
            claim,
            quotes,
            path,
            response: None,
            reply: None,
        }
    }
}

/// A bullet that [`parse`] reads back.
pub fn bullet(claim: &str, quote: &str, path: Option<&str>) -> String {
    let path = path.map(|path| render::code(&path.replace('`', "")));
    let ending = match (quote.trim().is_empty(), path) {
        (true, None) => String::new(),
        (true, Some(path)) => format!(" — in {path}"),
        (false, None) => format!(" — quote: {}", finding::quoted(quote)),
        (false, Some(path)) => format!(" — quote from {path}: {}", finding::quoted(quote)),
    };
    format!(
        "- {}",
        render::inline(&format!(
            "{}{ending}",
            finding::unquoted(claim)
                .replace(" — quote", ", quote")
                .replace(" — in `", ", in `")
        ))
    )
}

/// Appends a block to the plan file. Its timestamp tells it from every other.
pub fn append(heading: &str, target: Target, now: &str, body: &str) -> Patch {
    let key = format!("timestamp: {now}");
    Patch::Append {
        section: None,
        body: format!("## {heading}\ntarget: {}\n{key}\n{body}", target.word()),
        key,
    }
}
