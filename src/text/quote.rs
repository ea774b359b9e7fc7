//! Finds quoted words in a text. Wrapping, case, emphasis and quote marks may differ, but no word.

use super::Span;
use super::diff::shared_ends;
use std::collections::HashMap;

/// Typing inside a quote leaves an anchor for each keystroke, so their number needs a bound.
const MOST_ANCHORS: usize = 4096;

/// Whether a character is one of the marks around words, which take no part in a comparison.
fn is_mark(c: char) -> bool {
    matches!(
        c,
        '*' | '_' | '`' | '\\' | '"' | '\'' | '‘' | '’' | '“' | '”' | '«' | '»'
    )
}

/// A text reduced to what is compared, with the source offset of each byte.
struct Folded {
    text: String,
    offsets: Vec<u32>,
}

impl Folded {
    fn new(source: &str, within: Span) -> Self {
        let mut text = String::with_capacity(within.len());
        let mut offsets = Vec::with_capacity(within.len());

        for (at, c) in source[within.clone()].char_indices() {
            match c {
                'a'..='z' => text.push(c),
                _ if is_mark(c) => continue,
                _ if c.is_whitespace() && text.ends_with(' ') => continue,
                _ if c.is_whitespace() => text.push(' '),
                '—' | '–' | '‑' => text.push('-'),
                _ => text.extend(c.to_lowercase()),
            }
            offsets.resize(text.len(), (within.start + at) as u32);
        }
        Self { text, offsets }
    }

    /// The spans of `source` at which a folded needle stands as whole words. They may overlap.
    fn find(&self, source: &str, needle: &str) -> Vec<Span> {
        let mut found = Vec::new();
        if needle.is_empty() {
            return found;
        }

        let mut from = 0;
        while let Some(distance) =
            memchr::memmem::find(&self.text.as_bytes()[from..], needle.as_bytes())
        {
            let at = from + distance;
            let start = self.offsets[at] as usize;
            let last = self.offsets[at + needle.len() - 1] as usize;
            let end = source.ceil_char_boundary(last + 1);
            if !is_inside_word(source, start) && !is_inside_word(source, end) {
                found.push(start..end);
            }
            from = at + 1;
        }
        found
    }
}

fn is_inside_word(text: &str, at: usize) -> bool {
    let is_word_byte = |at: usize| {
        text.as_bytes()
            .get(at)
            .is_some_and(u8::is_ascii_alphanumeric)
    };
    at > 0 && is_word_byte(at - 1) && is_word_byte(at)
}

/// A quote without the marks and closing punctuation that writers add or drop at its ends.
fn trimmed(quote: &str) -> &str {
    let is_optional = |c: char| is_mark(c) || c.is_whitespace() || c == '…';
    quote
        .trim_start_matches(is_optional)
        .trim_end_matches(|c| is_optional(c) || matches!(c, '.' | ',' | ';'))
}

/// Whether `text` holds the quote.
pub fn contains(text: &str, quote: &str) -> bool {
    Index::default().find(text, quote).next().is_some()
}

/// The places of one quote.
struct Anchor {
    /// The quote, trimmed and folded.
    needle: String,
    spans: Vec<Span>,
    /// The most places that it has had in any version of the text.
    most_spans: usize,
}

/// The part of a text that an edit has replaced. It starts at the same offset in both versions.
struct EditedRange {
    start: usize,
    old_end: usize,
    new_end: usize,
}

impl EditedRange {
    fn between(old: &str, new: &str) -> Self {
        let (head, tail) = shared_ends(old, new);
        Self {
            start: head,
            old_end: old.len() - tail,
            new_end: new.len() - tail,
        }
    }

    /// The range in the new text, with more than `reach` compared characters on either side.
    fn surroundings(&self, new: &str, reach: usize) -> Span {
        let is_compared = |(_, c): &(usize, char)| !is_mark(*c) && !c.is_whitespace();
        let mut before = new[..self.start].char_indices().rev().filter(is_compared);
        let mut after = new[self.new_end..].char_indices().filter(is_compared);

        let start = before.nth(reach).map_or(0, |(at, _)| at);
        let end = after
            .nth(reach)
            .map_or(new.len(), |(at, _)| self.new_end + at);
        start..end
    }
}

impl Anchor {
    /// Moves the places after an edit, and searches again for those that touch it.
    fn follow(&mut self, edit: &EditedRange, new: &str, surroundings: &Folded) {
        self.spans
            .retain(|span| span.end < edit.start || span.start > edit.old_end);
        let shifted = |offset: usize| offset - edit.old_end + edit.new_end;
        for span in &mut self.spans {
            if span.start > edit.old_end {
                *span = shifted(span.start)..shifted(span.end);
            }
        }

        for span in surroundings.find(new, &self.needle) {
            if span.end >= edit.start && span.start <= edit.new_end {
                self.spans.push(span);
            }
        }
        self.spans.sort_by_key(|span| span.start);
        self.most_spans = self.most_spans.max(self.spans.len());
    }
}

/// Every place of every quote asked for so far. An edit shifts them, and only its surroundings are
/// searched again.
#[derive(Default)]
pub struct Index {
    anchors: HashMap<String, Anchor>,
    /// The whole text, once a new quote has needed it.
    folded: Option<Folded>,
}

impl Index {
    pub fn find<'i>(
        &'i mut self,
        text: &'i str,
        quote: &'i str,
    ) -> impl Iterator<Item = Span> + use<'i> {
        let words = trimmed(quote);
        if !self.anchors.contains_key(quote) {
            let needle = Folded::new(words, 0..words.len()).text;
            let folded = self
                .folded
                .get_or_insert_with(|| Folded::new(text, 0..text.len()));
            let spans = folded.find(text, &needle);
            let anchor = Anchor {
                needle,
                most_spans: spans.len(),
                spans,
            };
            self.anchors.insert(quote.to_owned(), anchor);
        }

        // What was trimmed off the quote belongs to a place if the text has it there too.
        let (before, after) = quote.split_once(words).unwrap_or_default();
        self.anchors[quote]
            .spans
            .iter()
            .cloned()
            .map(move |mut span| {
                if text[..span.start].ends_with(before) {
                    span.start -= before.len();
                }
                if text[span.end..].starts_with(after) {
                    span.end += after.len();
                }
                span
            })
    }

    /// Whether an edit has taken away a place where the quote stood.
    pub fn lost(&self, quote: &str) -> bool {
        self.anchors
            .get(quote)
            .is_some_and(|anchor| anchor.spans.len() < anchor.most_spans)
    }

    /// Brings the places in `old` up to date for `new`.
    pub fn follow(&mut self, old: &str, new: &str) {
        self.folded = None;
        if self.anchors.len() > MOST_ANCHORS {
            self.anchors.clear();
        }
        let lengths = self
            .anchors
            .values()
            .map(|anchor| anchor.needle.chars().count());
        let Some(longest) = lengths.max() else {
            return;
        };

        let edit = EditedRange::between(old, new);
        let surroundings = Folded::new(new, edit.surroundings(new, longest));
        for anchor in self.anchors.values_mut() {
            anchor.follow(&edit, new, &surroundings);
        }
    }
}
