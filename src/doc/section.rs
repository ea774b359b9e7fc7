//! One section of a document.

use super::Doc;
use super::list::ListItem;
use super::outline::Heading;
use crate::text::{self, Span};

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
        let start = rest
            .find('\n')
            .map_or(heading.end, |at| heading.line.end + at + 1);
        start..heading.end
    }

    /// The body up to the first subsection.
    pub fn lead(&self) -> Span {
        let body = self.body();
        match self.descendants().next() {
            Some(child) => body.start..child.line().start,
            None => body,
        }
    }

    /// The heading and the body.
    pub fn span(&self) -> Span {
        self.heading().line.start..self.heading().end
    }

    pub fn descendants(&self) -> impl Iterator<Item = Section<'d>> + use<'d> {
        let doc = self.doc;
        let end = self.heading().end;
        (self.index + 1..doc.outline().headings.len())
            .map(move |index| Section::new(doc, index))
            .take_while(move |section| section.line().start < end)
    }

    /// The first subsection with this title, at any depth.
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
        const LONGEST_EMPTY_ITEM: usize = 12;

        let says_nothing = |item: &str| {
            item.len() <= LONGEST_EMPTY_ITEM && matches!(text::key(item).as_str(), "none" | "")
        };
        let mut items = self.doc.items(self.body());
        items.retain(|item| !says_nothing(&self.doc.text[item.span.clone()]));
        items
    }
}
