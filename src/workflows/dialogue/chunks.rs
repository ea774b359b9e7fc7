//! Cuts a large document into chunks that are verbatim and cover it, and wraps each in an envelope.

use super::{FOLDER, thread_file};
use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::flow::Transaction;
use crate::text::{self, count};
use serde::{Deserialize, Serialize};

const FEWEST_SECTIONS: usize = 3;
const FEWEST_LINES: usize = 500;
/// With this bound and the next, the envelopes together grow in step with the document.
const MOST_CHUNKS: usize = 16;
const EXCERPT: usize = 500;
pub const DIFF: &str = "the diff";

/// What one critic and one dev argue over: everything, or one chunk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unit {
    pub id: String,
    pub title: String,
    /// Each document's name, and its text or a part of it.
    pub parts: Vec<(String, String)>,
}

impl Unit {
    pub fn labelled(&self) -> String {
        self.parts
            .iter()
            .map(|(name, text)| format!("=== {name} ===\n{}", text.trim_end()))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// Its first lines, and its later headings.
    fn excerpt(&self) -> String {
        let mut length = 0;
        let lines = self
            .parts
            .iter()
            .flat_map(|(_, text)| text.lines())
            .filter(|line| !line.trim().is_empty())
            .filter(|line| {
                let fits = length + line.len()
                    <= if line.starts_with('#') || line.starts_with("diff --git") {
                        2 * EXCERPT
                    } else {
                        EXCERPT
                    };
                length += if fits {
                    line.len() + 1
                } else {
                    EXCERPT.saturating_sub(length)
                };
                fits
            });
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn envelope(&self, all: &[Unit]) -> String {
        let at = all.iter().position(|unit| unit.id == self.id).unwrap_or(0);
        let excerpts = |units: &[Unit]| {
            if units.is_empty() {
                "None.".to_owned()
            } else {
                render::fence("text", &outline(units))
            }
        };
        format!(
            "## Chunk: {}\n\n### Already in place (do not flag as missing)\n{}\n\n### Coming later (not your concern)\n{}\n\n### Your scope — review this\n{}\n",
            self.id,
            excerpts(&all[..at]),
            excerpts(&all[at + 1..]),
            render::fence("text", &self.labelled())
        )
    }
}

pub fn outline(units: &[Unit]) -> String {
    units
        .iter()
        .map(|unit| format!("[{}]\n{}", unit.id, unit.excerpt()))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Where each natural section starts, with its title: a diff's files, or the highest level that has enough headings.
fn sections(name: &str, source: &str) -> Vec<(usize, String)> {
    if name == DIFF {
        let starts = source
            .match_indices("diff --git a/")
            .filter(|(at, _)| *at == 0 || source[..*at].ends_with('\n'));
        return starts
            .map(|(at, start)| {
                (
                    at,
                    source[at + start.len()..]
                        .split(' ')
                        .next()
                        .unwrap_or("")
                        .to_owned(),
                )
            })
            .collect();
    }
    let doc = Doc::new(source);
    let at_level = |level| {
        doc.sections()
            .filter(|section| section.level() <= level)
            .skip(usize::from(
                level > 1
                    && doc
                        .sections()
                        .filter(|section| section.level() == 1)
                        .count()
                        == 1,
            ))
            .map(|section| (section.span().start, section.title().to_owned()))
            .collect::<Vec<_>>()
    };
    (1..=4)
        .map(at_level)
        .find(|found| found.len() >= FEWEST_SECTIONS)
        .unwrap_or_default()
}

fn is_large(name: &str, source: &str) -> bool {
    source.lines().count() >= FEWEST_LINES && sections(name, source).len() >= FEWEST_SECTIONS
}

pub fn cut(mut documents: Vec<(String, String)>, diff: Option<String>) -> Vec<Unit> {
    documents.extend(diff.map(|diff| (DIFF.to_owned(), diff)));
    if !documents
        .iter()
        .any(|(name, source)| is_large(name, source))
    {
        return vec![Unit {
            id: "whole".to_owned(),
            title: String::new(),
            parts: documents,
        }];
    }
    let mut pieces: Vec<(String, (String, String))> = Vec::new();
    for (name, source) in &documents {
        let starts = if is_large(name, source) {
            sections(name, source)
        } else {
            vec![(0, name.clone())]
        };
        for (index, (start, title)) in starts.iter().enumerate() {
            // What stands before the first section goes with it.
            let span = if index == 0 { 0 } else { *start }
                ..starts
                    .get(index + 1)
                    .map_or(source.len(), |(next, _)| *next);
            pieces.push((title.clone(), (name.clone(), source[span].to_owned())));
        }
    }
    let mut units: Vec<Unit> = Vec::new();
    for group in pieces.chunks(pieces.len().div_ceil(MOST_CHUNKS)) {
        let slug = slug::slugify(text::headline(&group[0].0, 40));
        let id = if slug.is_empty() || units.iter().any(|unit| unit.id == slug) {
            format!("{slug}-{}", units.len() + 1)
                .trim_start_matches('-')
                .to_owned()
        } else {
            slug
        };
        units.push(Unit {
            id,
            title: group[0].0.clone(),
            parts: group.iter().map(|(_, part)| part.clone()).collect(),
        });
    }
    units
}

pub fn file(name: &str, part: &str) -> String {
    format!("{FOLDER}/{name}/{part}.md")
}

/// Says which pipeline was chosen and why, and writes the manifest and the envelopes.
pub fn announce(name: &str, id: &str, units: &[Unit]) -> Transaction {
    let lines: usize = units
        .iter()
        .flat_map(|unit| &unit.parts)
        .map(|(_, text)| text.lines().count())
        .sum();
    let choice = match units.len() {
        1 => format!(
            "Pipeline: standard, since nothing here has both {FEWEST_LINES} lines and {FEWEST_SECTIONS} sections ({} in all).",
            count(lines, "line")
        ),
        chunks => format!(
            "Pipeline: chunked, since there are {lines} lines in natural sections. {chunks} chunks are reviewed side by side, by up to {} agents.",
            2 * chunks
        ),
    };
    let key = format!("<!-- {id} -->");
    let commit = Transaction::default()
        .patch(
            &thread_file(name),
            Patch::Append {
                section: None,
                body: format!("{key}\n{choice}"),
                key,
            },
        )
        .notice(choice);
    if units.len() == 1 {
        return commit;
    }
    let envelope = |unit: &Unit| file(name, &format!("chunks/{}-envelope", unit.id));
    let row = |(unit, order): (&Unit, usize)| {
        format!(
            "| {order} | {} | {} | {} |\n",
            unit.id,
            envelope(unit),
            render::inline(&unit.title).replace('|', "\\|")
        )
    };
    let manifest = format!(
        "# Chunk Manifest: {name}\n\n| Order | Chunk ID | Envelope path | Description |\n|---|---|---|---|\n{}",
        units.iter().zip(1..).map(row).collect::<String>()
    );
    let commit = commit.patch(
        &file(name, "chunks/manifest"),
        Patch::Generate { text: manifest },
    );
    units.iter().fold(commit, |commit, unit| {
        commit.patch(
            &envelope(unit),
            Patch::Generate {
                text: unit.envelope(units),
            },
        )
    })
}
