//! The headings, fences and comments of a document. Parsing never fails.

use super::{Doc, ListItem};
use crate::text::{self, Span};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::borrow::Cow;

pub(super) struct Heading {
    level: u8,
    key: String,
    line: Span,
    title: Span,
    /// Where the next heading of this level or a higher one starts.
    end: usize,
}

#[derive(Default)]
pub(super) struct Outline {
    pub headings: Vec<Heading>,
    pub fences: Vec<Span>,
    pub comments: Vec<Span>,
    pub unclosed: Option<(Span, String)>,
}

/// Some keyboards type a no-break space after `#`. Two spaces have its length.
pub(super) fn as_parsed(text: &str) -> Cow<'_, str> {
    if text.contains("#\u{a0}") {
        text.replace("#\u{a0}", "#  ").into()
    } else {
        text.into()
    }
}

impl Outline {
    pub fn new(text: &str) -> Self {
        let mut outline = Self::default();
        let skipped = text.len() - text.trim_start_matches('\u{feff}').len();
        let has_front_matter = text[skipped..].starts_with("---");
        let options = if has_front_matter {
            Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        } else {
            Options::empty()
        };
        let mut depth = 0;
        for (event, span) in
            Parser::new_ext(&as_parsed(text)[skipped..], options).into_offset_iter()
        {
            let span = span.start + skipped..span.end + skipped;
            match event {
                Event::Start(Tag::List(_) | Tag::BlockQuote(_)) => depth += 1,
                Event::End(TagEnd::List(_) | TagEnd::BlockQuote(_)) => depth -= 1,
                // An underlined paragraph is nearly always a rule typed too close, so only `#` makes a section.
                Event::Start(Tag::Heading { level, .. })
                    if depth == 0 && text[span.clone()].starts_with('#') =>
                {
                    outline.add_heading(text, level as u8, span);
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    outline.add_fence(text, span, depth == 0)
                }
                Event::Start(Tag::HtmlBlock) => outline.add_html(text, span, depth == 0),
                Event::InlineHtml(_) => outline.add_comments(text, span),
                _ => {}
            }
        }
        outline
    }

    fn add_heading(&mut self, text: &str, level: u8, span: Span) {
        let line = text[span.clone()].trim_end();
        let rest = line.trim_start_matches('#').trim_start();
        let title = rest
            .split("<!--")
            .next()
            .unwrap_or(rest)
            .trim_end_matches([' ', '\t', '#']);
        let start = span.start + line.len() - rest.len();
        for open in self
            .headings
            .iter_mut()
            .rev()
            .filter(|open| open.end == text.len())
        {
            if open.level >= level {
                open.end = span.start;
            }
            if open.level <= level {
                break;
            }
        }
        self.headings.push(Heading {
            level,
            key: text::key(title).replace("behaviour", "behavior"),
            line: span.start..span.start + line.len(),
            title: start..start + title.len(),
            end: text.len(),
        });
    }

    fn add_fence(&mut self, text: &str, span: Span, top_level: bool) {
        let block = text[span.clone()].trim_end();
        let mark: String = block
            .chars()
            .take_while(|c| block.starts_with(*c))
            .collect();
        if top_level && runs_on(text, &span) {
            self.unclosed = Some((span.start..span.start + mark.len(), mark));
        }
        self.fences.push(span);
    }

    fn add_html(&mut self, text: &str, span: Span, top_level: bool) {
        // These blocks do not end at a blank line.
        const ENDINGS: [(&str, &str); 8] = [
            ("<!--", "-->"),
            ("<script", "</script>"),
            ("<pre", "</pre>"),
            ("<style", "</style>"),
            ("<textarea", "</textarea>"),
            ("<?", "?>"),
            ("<![cdata[", "]]>"),
            ("<!", ">"),
        ];
        let block = if top_level && runs_on(text, &span) {
            text[span.clone()].to_ascii_lowercase()
        } else {
            String::new()
        };
        if let Some((opener, closer)) = ENDINGS
            .iter()
            .find(|(opener, _)| block.trim_start().starts_with(opener))
        {
            let start = span.end - block.trim_start().len();
            self.unclosed = Some((start..start + opener.len(), (*closer).to_owned()));
        }
        self.add_comments(text, span);
    }

    fn add_comments(&mut self, text: &str, span: Span) {
        let mut at = span.start;
        while let Some(start) = text[at..span.end].find("<!--").map(|found| at + found) {
            match text[start + 2..span.end].find("-->") {
                Some(length) => at = start + 2 + length + 3,
                None => at = span.end,
            }
            self.comments.push(start..at);
        }
    }
}

/// Whether a block would swallow a section that is added after it.
fn runs_on(text: &str, block: &Span) -> bool {
    let is_heading = |event: Event| matches!(event, Event::Start(Tag::Heading { .. }));
    text[block.end..].trim().is_empty()
        && !Parser::new(&format!("{}\n\n# x\n", &text[block.start..])).any(is_heading)
}

/// A heading and everything under it.
#[derive(Clone, Copy)]
pub struct Section<'d> {
    doc: &'d Doc,
    index: usize,
}

impl<'d> Section<'d> {
    pub(super) fn new(doc: &'d Doc, index: usize) -> Self {
        Self { doc, index }
    }

    fn heading(&self) -> &'d Heading {
        &self.doc.outline().headings[self.index]
    }

    pub fn doc(&self) -> &'d Doc {
        self.doc
    }

    pub fn level(&self) -> u8 {
        self.heading().level
    }

    pub fn title(&self) -> &'d str {
        &self.doc.text[self.heading().title.clone()]
    }

    /// The title as [`text::key`] compares it.
    pub fn key(&self) -> &'d str {
        &self.heading().key
    }

    /// The heading's line.
    pub fn line(&self) -> Span {
        self.heading().line.clone()
    }

    /// Everything after the heading's line, subsections included.
    pub fn body(&self) -> Span {
        let heading = self.heading();
        let rest = &self.doc.text[heading.line.end..heading.end];
        rest.find('\n')
            .map_or(heading.end, |at| heading.line.end + at + 1)..heading.end
    }

    /// The body up to the first subsection.
    pub fn lead(&self) -> Span {
        let body = self.body();
        body.start
            ..self
                .descendants()
                .next()
                .map_or(body.end, |child| child.line().start)
    }

    /// The heading and the body.
    pub fn span(&self) -> Span {
        self.heading().line.start..self.heading().end
    }

    pub fn descendants(&self) -> impl Iterator<Item = Section<'d>> + use<'d> {
        let (doc, end) = (self.doc, self.heading().end);
        (self.index + 1..doc.outline().headings.len())
            .map(move |index| Section::new(doc, index))
            .take_while(move |section| section.line().start < end)
    }

    pub fn child(&self, title: &str) -> Option<Section<'d>> {
        let wanted = text::key(title);
        self.descendants().find(|section| section.key() == wanted)
    }

    pub fn prose(&self) -> String {
        self.doc.prose(self.body())
    }

    /// Whether anything but placeholders stands here.
    pub fn is_filled(&self) -> bool {
        self.doc
            .lines(self.body())
            .any(|line| !line.text.is_empty())
            || !self.prose().is_empty()
    }

    /// The list items, without one that only says "None".
    pub fn items(&self) -> Vec<ListItem> {
        let mut items = self.doc.items(self.body());
        items.retain(|item| {
            item.span.len() > 12
                || !matches!(
                    text::key(&self.doc.text[item.span.clone()]).as_str(),
                    "none" | ""
                )
        });
        items
    }
}
