//! Patches: intentions that are resolved against the text as it is at the last moment.
//!
//! Applying one twice changes nothing more, and bytes outside it stay as they were.

use super::questions::{self, Answers, Id};
use super::{Doc, Section};
use crate::text::{self, Span, diff};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Patch {
    /// The whole text of a document that is missing or empty.
    Create { text: String },
    /// The whole text of a file that is ours alone, such as an envelope.
    Generate { text: String },
    /// Adds to the end of a section, or of the document, unless `key` stands there already.
    Append {
        section: Option<String>,
        key: String,
        body: String,
    },
    /// Adds a paragraph after the one in which `anchor` ends, unless `key` follows it already.
    After {
        anchor: String,
        key: String,
        body: String,
    },
    /// Adds to a subsection, which it makes if need be, of the section that holds `marker`.
    Respond {
        marker: String,
        subsection: String,
        line: String,
    },
    /// Replaces the first line of a section that says anything.
    SetLine { section: String, line: String },
    /// Takes a section's body from `old` to `new`, keeping what was typed in it since.
    Rewrite {
        section: String,
        old: String,
        new: String,
    },
    /// Removes a passage, if it still stands as it did.
    Remove { passage: String },
    /// Replaces a passage, if it still stands as it did.
    Replace { old: String, new: String },
    /// Turns an open question into `entry`. `draft` is the typed text that the entry has taken up.
    Answer {
        id: Id,
        draft: String,
        entry: String,
    },
    /// Adds a line to a file that is not Markdown.
    Line { line: String },
    /// Merges the change from `old` to `new` into a file of any kind.
    Merge { old: String, new: String },
}

impl Patch {
    /// Fills a section, or adds to what somebody has put there meanwhile.
    pub fn fill(section: &str, body: impl Into<String>) -> Self {
        let body = body.into();
        Self::Append {
            section: Some(section.to_owned()),
            key: body.lines().next().unwrap_or("").to_owned(),
            body,
        }
    }

    /// Adds a block to the end of a document. `id` goes into a comment, and tells it from every other.
    pub fn entry(id: &str, heading: &str, body: &str) -> Self {
        let key = format!("<!-- {id} -->");
        Self::Append {
            section: None,
            body: format!("## {heading}\n{key}\n\n{body}"),
            key,
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let doc = Doc::new(text);
        let Some((span, new)) = self.resolve(&doc) else {
            return text.to_owned();
        };
        if matches!(self, Self::Merge { .. }) {
            return new;
        }
        let crlf = text
            .split_once('\n')
            .is_some_and(|(first, _)| first.ends_with('\r'));
        let new = if crlf {
            new.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            new
        };
        [&text[..span.start], &new, &text[span.end..]].concat()
    }

    fn resolve(&self, doc: &Doc) -> Option<(Span, String)> {
        let text = doc.text();
        match self {
            Self::Create { text: whole } => text
                .trim()
                .is_empty()
                .then(|| (0..text.len(), whole.clone())),
            Self::Generate { text: whole } => Some((0..text.len(), whole.clone())),
            Self::Append {
                section: None,
                key,
                body,
            } => (!holds(text, key)).then(|| append(doc, 0..text.len(), body)),
            Self::Append {
                section: Some(title),
                key,
                body,
            } => match doc.section(title) {
                Some(section) if holds(&text[section.body()], key) => None,
                Some(section) => Some(append_to(section, body)),
                None => Some(add_section(doc, title, body)),
            },
            Self::After { anchor, key, body } => {
                let end = find_passage(text, anchor)?.end;
                let line_end = end + text[end..].find(['\r', '\n']).unwrap_or(text.len() - end);
                (!text[line_end..].trim_start().starts_with(key))
                    .then(|| (line_end..line_end, format!("\n\n{body}\n")))
            }
            Self::Respond {
                marker,
                subsection,
                line,
            } => {
                let at = text.find(marker)?;
                let section = doc
                    .sections()
                    .filter(|section| section.level() == 2)
                    .find(|section| section.span().contains(&at))?;
                match section.child(subsection) {
                    Some(child) if holds(&text[child.body()], line) => None,
                    Some(child) => Some(append_to(child, line)),
                    None => Some(append(
                        doc,
                        section.span(),
                        &format!("### {subsection}\n{line}"),
                    )),
                }
            }
            Self::SetLine { section, line } => match doc.section(section) {
                Some(found) => Some(
                    match doc.lines(found.lead()).find(|line| !line.text.is_empty()) {
                        Some(first) => (first.span, line.clone()),
                        None => append_to(found, line),
                    },
                ),
                None => Some(add_section(doc, section, line)),
            },
            Self::Rewrite { section, old, new } => match doc.section(section) {
                Some(found) => rewrite(found, old, new),
                None => Some(add_section(doc, section, new)),
            },
            Self::Remove { passage } => {
                find_passage(text, passage).map(|span| (span, String::new()))
            }
            Self::Replace { old, new }
                if new.contains(old) && find_passage(text, new).is_some() =>
            {
                None
            }
            Self::Replace { old, new } => find_passage(text, old).map(|span| (span, new.clone())),
            Self::Answer { id, draft, entry } => answer(doc, *id, draft, entry),
            Self::Merge { old, new } => match diff::merge_into_buffer(old, text, new) {
                Ok(merged) => Some((0..text.len(), merged)),
                // The user has typed on these lines in the last moment, so both sides stay.
                Err(marked) => {
                    (!text.contains(diff::CONFLICT_MARKER)).then_some((0..text.len(), marked))
                }
            },
            Self::Line { line } => {
                let bare = |line: &str| {
                    line.trim()
                        .trim_start_matches('\u{feff}')
                        .trim_matches('/')
                        .to_owned()
                };
                let separator = if text.is_empty() || text.ends_with('\n') {
                    ""
                } else {
                    "\n"
                };
                let present = text.lines().any(|other| bare(other) == bare(line));
                (!present).then(|| (text.len()..text.len(), format!("{separator}{line}\n")))
            }
        }
    }
}

/// Formatters rewrap and trim lines, so white space does not count.
fn holds(text: &str, key: &str) -> bool {
    text.contains(key) || text::one_line(text).contains(&text::one_line(key))
}

/// The passage with either kind of line end.
pub fn find_passage(text: &str, passage: &str) -> Option<Span> {
    let lf = passage.replace("\r\n", "\n");
    [passage, &lf, &lf.replace('\n', "\r\n")]
        .into_iter()
        .find_map(|form| text.find(form).map(|at| at..at + form.len()))
}

fn add_section(doc: &Doc, title: &str, body: &str) -> (Span, String) {
    append(doc, 0..doc.text().len(), &format!("## {title}\n{body}"))
}

fn append_to(section: Section, body: &str) -> (Span, String) {
    let doc = section.doc();
    let content = doc.text()[section.body()].trim();
    let placeholder = [
        "<!-- to be filled",
        "<!-- product answers",
        "<!-- the residue",
    ]
    .iter()
    .any(|start| content.starts_with(start));
    if placeholder && !section.is_filled() && !content.contains('\n') {
        let start = section.body().start + doc.text()[section.body()].find("<!--").unwrap_or(0);
        return (start..start + content.len(), body.to_owned());
    }
    append(doc, section.span(), body)
}

/// Inserts after the last line of `span` that is not blank.
fn append(doc: &Doc, span: Span, body: &str) -> (Span, String) {
    let text = doc.text();
    let content = text[span.clone()].trim_end();
    let end = span.start + content.len();
    let at = end
        + text[end..span.end]
            .find(['\r', '\n'])
            .unwrap_or(span.end - end);
    let last = content.rsplit('\n').next().unwrap_or("");
    let joins = !body.starts_with('#')
        && (last.starts_with('#') || (last.starts_with("- ") && body.starts_with("- ")));
    let before = match () {
        () if at == 0 => "",
        () if joins || content.is_empty() => "\n",
        () => "\n\n",
    };
    let crowded =
        at == text.len() || (span.end < text.len() && text[at..span.end].matches('\n').count() < 2);
    let closer = doc
        .unclosed()
        .filter(|(open, _)| open.end <= at)
        .map_or(String::new(), |(_, closer)| format!("\n{closer}"));
    (
        at..at,
        format!("{closer}{before}{body}{}", if crowded { "\n" } else { "" }),
    )
}

fn rewrite(section: Section, old: &str, new: &str) -> Option<(Span, String)> {
    let body = &section.doc().text()[section.body()];
    let current = body.trim().replace("\r\n", "\n");
    let (old, new) = (old.trim().replace("\r\n", "\n"), new.trim());
    if !section.is_filled() {
        return (current != new).then(|| append_to(section, new));
    }
    let line_end = |text: &str| format!("{text}\n");
    let merged = match diff::merge_text(&line_end(&old), &line_end(&current), &line_end(new)) {
        _ if current == old => new.to_owned(),
        // The change is there, and whatever else differs was typed after it.
        _ if diff::added_lines(&current, new).is_empty()
            && diff::added_lines(new, &old)
                .iter()
                .all(|line| !current.contains(line)) =>
        {
            return None;
        }
        Ok(merged) => merged,
        Err(_) => {
            let typed = diff::added_lines(&format!("{old}\n{new}"), &current);
            let notes = typed.iter().map(|line| {
                format!(
                    "\n\n> note: {}",
                    line.trim_start_matches("> note:").trim_start()
                )
            });
            format!("{new}{}", notes.collect::<String>())
        }
    };
    let start = section.body().start + body.len() - body.trim_start().len();
    Some((start..start + body.trim().len(), merged.trim().to_owned()))
}

fn answer(doc: &Doc, id: Id, taken: &str, entry: &str) -> Option<(Span, String)> {
    let answers = Answers::parse(doc);
    let existing = answers.get(id);
    if existing.is_some_and(|existing| existing.answer.is_some()) {
        return None;
    }
    let Some(open) = existing.and_then(|existing| existing.open.as_ref()) else {
        return Some(match doc.section(questions::SECTION) {
            Some(section) => append_to(section, entry),
            None => add_section(doc, questions::SECTION, entry),
        });
    };
    let mut entry = entry.to_owned();
    let block = &doc.text()[open.block.clone()];
    if (!open.draft.is_empty() && open.draft != taken) || block.contains("<!--") {
        let typed = block
            .split_once(questions::ANSWER_LINE)
            .map_or(open.draft.as_str(), |(_, typed)| typed.trim());
        entry += &format!(
            "\n\n<!-- typed, not submitted: {} -->",
            typed.replace("-->", "-- >")
        );
    }
    // Close up with the entry above, so that the answers form one list.
    let above = doc.text()[..open.block.start].trim_end();
    if above
        .rsplit('\n')
        .next()
        .is_some_and(|line| line.starts_with("- "))
    {
        return Some((above.len()..open.block.end, format!("\n{entry}")));
    }
    Some((open.block.clone(), entry))
}
