//! The one model of a finding: a claim, and the words that it attacks.

use super::{Diagnostic, DiagnosticCode, Place};
use crate::doc::Doc;
use crate::text::{self, Span};
use std::rc::Rc;

const MOST_MARKS: usize = 100;

/// A text in which a quote may stand.
#[derive(Clone)]
pub struct Source {
    pub file: String,
    pub doc: Rc<Doc>,
    /// The part that is under review. A match there wins over one elsewhere.
    pub subject: Span,
    /// Reviews repeat their quotes, so a match in one proves nothing. In order.
    pub skipped: Vec<Span>,
}

impl Source {
    pub fn whole(file: &str, doc: Rc<Doc>) -> Self {
        Self {
            file: file.to_owned(),
            subject: 0..doc.text().len(),
            doc,
            skipped: Vec::new(),
        }
    }

    fn find(&self, quote: &str) -> Option<Place> {
        let counts = |span: &Span| {
            let next = self.skipped.get(
                self.skipped
                    .partition_point(|skipped| skipped.end <= span.start),
            );
            next.is_none_or(|skipped| !skipped.contains(&span.start))
        };
        let in_subject = self.doc.find_quote(quote, |span| {
            self.subject.contains(&span.start) && counts(span)
        });
        Some(Place::new(
            &self.file,
            in_subject.or_else(|| self.doc.find_quote(quote, counts))?,
        ))
    }
}

/// Where a quote stands in the first source that has it.
pub fn locate(quote: &str, sources: &[Source]) -> Option<Place> {
    sources.iter().find_map(|source| source.find(quote))
}

/// What was known of a quote when its finding was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It was not found, or nobody looked.
    #[default]
    None,
    /// It stood in the text under review, which is the first source.
    Present,
    /// It stood in one of the other sources.
    Background,
    /// It is a line that the diff takes out, so no file has it.
    Removed,
}

pub struct Finding<'f> {
    pub number: usize,
    pub message: String,
    pub entry: Place,
    pub quotes: &'f [String],
    pub evidence: Evidence,
    /// Where an omission, which has nothing to quote, is shown.
    pub heading: Place,
    pub minor: bool,
}

impl Finding<'_> {
    /// One diagnostic for each quote.
    pub fn items(&self, sources: &[Source]) -> Vec<Diagnostic> {
        // Words that were deleted must not be taken for the same words somewhere else.
        let sources = &sources[..if self.evidence == Evidence::Present {
            sources.len().min(1)
        } else {
            sources.len()
        }];
        let found = |place: Place| {
            let item = Diagnostic {
                entry: Some(self.entry.clone()),
                ..Diagnostic::new(DiagnosticCode::Finding, place, self.message.clone())
            };
            if self.minor { item.minor() } else { item }
        };
        let missing = |code: DiagnosticCode, verdict: &str, quote: &str| {
            Diagnostic::new(
                code,
                self.entry.clone(),
                format!(
                    "{verdict}: “{}”. {}",
                    text::headline(quote, 120),
                    self.message
                ),
            )
        };
        let item = |quote: &String| match locate(quote, sources) {
            Some(place) => found(place),
            None if self.evidence == Evidence::Removed => found(self.heading.clone()),
            None if self.evidence != Evidence::None
                || sources.iter().any(|source| source.doc.lost_quote(quote)) =>
            {
                missing(
                    DiagnosticCode::Stale,
                    "The words that this is about are gone",
                    quote,
                )
            }
            None => missing(
                DiagnosticCode::Unverified,
                "Unverified, since this quote was not found",
                quote,
            ),
        };
        let items: Vec<Diagnostic> = if self.quotes.is_empty() {
            vec![found(self.heading.clone())]
        } else {
            self.quotes.iter().map(item).collect()
        };
        items
            .into_iter()
            .map(|item| item.numbered(self.number))
            .collect()
    }
}

/// The passages in double quotes, straight or curly. Curly ones may hold straight ones, as code does.
pub fn quotes(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut rest = text;
    // Each opening mark can cost a search of all the rest, and each quote a copy of the message.
    for _ in 0..MOST_MARKS {
        let Some((at, opener)) = rest
            .char_indices()
            .find(|(_, c)| matches!(c, '"' | '“' | '`'))
        else {
            break;
        };
        rest = &rest[at + opener.len_utf8()..];
        let closer = if opener == '“' { '”' } else { opener };
        let mut in_code = false;
        let outside_code = rest.find(|c: char| {
            in_code ^= c == '`' && opener != '`';
            c == closer && !in_code
        });
        let Some(end) = outside_code.or(rest.find(closer)) else {
            continue;
        };
        if opener != '`' && end > 0 {
            found.push(rest[..end].to_owned());
        }
        rest = &rest[end + closer.len_utf8()..];
    }
    found
}

/// A quote in marks from which [`quotes`] reads it back.
pub fn quoted(quote: &str) -> String {
    let quote = text::one_line(quote).replace(['“', '”'], "\"");
    let quote = if quote.matches('`').count() % 2 == 1 {
        quote.replace('`', "'")
    } else {
        quote
    };
    if quote.contains('"') {
        format!("“{quote}”")
    } else {
        format!("\"{quote}\"")
    }
}

/// A claim that cannot be taken for a quote.
pub fn unquoted(claim: &str) -> String {
    let claim = claim.replace('"', "'").replace('“', "‘").replace('”', "’");
    if claim.matches('`').count() % 2 == 1 {
        claim.replace('`', "'")
    } else {
        claim
    }
}
