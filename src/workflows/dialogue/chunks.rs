//! Cuts a large document into chunks that are verbatim and cover it, and wraps each in an envelope.

use crate::doc::{Doc, render};
use crate::text;
use serde::{Deserialize, Serialize};

/// A document is chunked if it has this many sections and [`FEWEST_LINES`] lines.
pub const FEWEST_SECTIONS: usize = 3;
pub const FEWEST_LINES: usize = 500;
const DEEPEST_HEADING: u8 = 4;

// With these two bounds, the envelopes together grow in step with the document.
const MOST_CHUNKS: usize = 16;
const EXCERPT_LENGTH: usize = 500;

/// The name under which a diff stands among the documents.
pub const DIFF: &str = "the diff";

/// A document's name, and its text or a part of it.
pub type NamedText = (String, String);

/// What one critic and one dev argue over: everything, or one chunk.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReviewUnit {
    pub id: String,
    pub title: String,
    pub parts: Vec<NamedText>,
}

impl ReviewUnit {
    /// Its text, with the name of each document above that document's part.
    pub fn labelled(&self) -> String {
        let parts: Vec<String> = self
            .parts
            .iter()
            .map(|(name, text)| format!("=== {name} ===\n{}", text.trim_end()))
            .collect();
        parts.join("\n\n")
    }

    pub fn has_quote(&self, quote: &str) -> bool {
        self.parts
            .iter()
            .any(|(_, part)| text::quote::contains(part, quote))
    }

    /// Its text, between excerpts of the chunks before and after it.
    pub fn envelope(&self, all: &[Self]) -> String {
        let position = all.iter().position(|unit| unit.id == self.id).unwrap_or(0);
        let excerpts = |units: &[Self]| match units {
            [] => "None.".to_owned(),
            units => render::fence("text", &outline(units)),
        };

        format!(
            "## Chunk: {}\n\n\
             ### Already in place (do not flag as missing)\n{}\n\n\
             ### Coming later (not your concern)\n{}\n\n\
             ### Your scope — review this\n{}\n",
            self.id,
            excerpts(&all[..position]),
            excerpts(&all[position + 1..]),
            render::fence("text", &self.labelled())
        )
    }

    /// Its first lines, and its later headings.
    fn excerpt(&self) -> String {
        let lines = self.parts.iter().flat_map(|(_, text)| text.lines());
        let mut kept = Vec::new();
        let mut length = 0;

        for line in lines.filter(|line| !line.trim().is_empty()) {
            let is_heading = line.starts_with('#') || line.starts_with("diff --git");
            let limit = if is_heading {
                2 * EXCERPT_LENGTH
            } else {
                EXCERPT_LENGTH
            };
            if length + line.len() <= limit {
                kept.push(line);
                length += line.len() + 1;
            } else {
                // Once a line is left out, only headings follow.
                length = length.max(EXCERPT_LENGTH);
            }
        }
        kept.join("\n")
    }
}

/// An excerpt of each unit, under its id.
pub fn outline(units: &[ReviewUnit]) -> String {
    let excerpts: Vec<String> = units
        .iter()
        .map(|unit| format!("[{}]\n{}", unit.id, unit.excerpt()))
        .collect();
    excerpts.join("\n\n")
}

/// One unit for everything, or chunks if any of the documents is large.
pub fn cut(documents: Vec<NamedText>) -> Vec<ReviewUnit> {
    if documents
        .iter()
        .all(|(name, source)| cuts(name, source).is_none())
    {
        return vec![ReviewUnit {
            id: "whole".to_owned(),
            title: String::new(),
            parts: documents,
        }];
    }

    let pieces: Vec<DocumentPiece> = documents
        .iter()
        .flat_map(|(name, source)| pieces(name, source))
        .collect();

    let mut units = Vec::new();
    for group in pieces.chunks(pieces.len().div_ceil(MOST_CHUNKS)) {
        let title = group[0].title.clone();
        let id = unique_id(&title, &units);
        let parts = group.iter().map(|piece| piece.part.clone()).collect();
        units.push(ReviewUnit { id, title, parts });
    }
    units
}

fn unique_id(title: &str, earlier: &[ReviewUnit]) -> String {
    let slug = slug::slugify(text::headline(title, 40));
    let number = earlier.len() + 1;

    if slug.is_empty() {
        number.to_string()
    } else if earlier.iter().any(|unit| unit.id == slug) {
        format!("{slug}-{number}")
    } else {
        slug
    }
}

/// One section of a large document, or the whole of a small one.
struct DocumentPiece {
    title: String,
    part: NamedText,
}

fn pieces(name: &str, source: &str) -> Vec<DocumentPiece> {
    let piece = |title: &str, text: &str| DocumentPiece {
        title: title.to_owned(),
        part: (name.to_owned(), text.to_owned()),
    };
    let Some(starts) = cuts(name, source) else {
        return vec![piece(name, source)];
    };

    // What stands before the first section goes with it.
    let mut from = 0;
    let mut pieces = Vec::new();
    for (index, start) in starts.iter().enumerate() {
        let to = starts
            .get(index + 1)
            .map_or(source.len(), |next| next.offset);
        pieces.push(piece(&start.title, &source[from..to]));
        from = to;
    }
    pieces
}

struct SectionStart {
    offset: usize,
    title: String,
}

/// The natural sections of a document that is large enough to be cut.
fn cuts(name: &str, source: &str) -> Option<Vec<SectionStart>> {
    if source.lines().count() < FEWEST_LINES {
        return None;
    }

    let has_enough = |starts: &Vec<SectionStart>| starts.len() >= FEWEST_SECTIONS;
    if name == DIFF {
        return Some(diff_files(source)).filter(has_enough);
    }
    let doc = Doc::new(source);
    (1..=DEEPEST_HEADING)
        .map(|level| headings_down_to(&doc, level))
        .find(has_enough)
}

fn diff_files(diff: &str) -> Vec<SectionStart> {
    let mut starts = Vec::new();
    for (offset, header) in diff.match_indices("diff --git a/") {
        if offset == 0 || diff[..offset].ends_with('\n') {
            let path = diff[offset + header.len()..]
                .split(' ')
                .next()
                .unwrap_or("");
            starts.push(SectionStart {
                offset,
                title: path.to_owned(),
            });
        }
    }
    starts
}

fn headings_down_to(doc: &Doc, level: u8) -> Vec<SectionStart> {
    // A lone top-level heading is the document's title, and no section of it.
    let has_title = doc
        .sections()
        .filter(|section| section.level() == 1)
        .count()
        == 1;

    doc.sections()
        .filter(|section| section.level() <= level)
        .skip(usize::from(has_title))
        .map(|section| SectionStart {
            offset: section.span().start,
            title: section.title().to_owned(),
        })
        .collect()
}
