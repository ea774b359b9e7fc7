//! Finds quoted words in a text, forgiving wrapping, case, emphasis and quote marks but not other words.

use super::Span;
use super::diff::shared_ends;
use std::collections::HashMap;

/// Marks around words. They take no part in a comparison.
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
        let mut folded = Self {
            text: String::with_capacity(within.len()),
            offsets: Vec::with_capacity(within.len()),
        };
        for (at, c) in source[within.clone()].char_indices() {
            match c {
                'a'..='z' => folded.text.push(c),
                _ if is_mark(c) => continue,
                _ if c.is_whitespace() && folded.text.ends_with(' ') => continue,
                _ if c.is_whitespace() => folded.text.push(' '),
                '—' | '–' | '‑' => folded.text.push('-'),
                _ => folded.text.extend(c.to_lowercase()),
            }
            folded
                .offsets
                .resize(folded.text.len(), (within.start + at) as u32);
        }
        folded
    }

    fn find(&self, source: &str, needle: &str) -> Vec<Span> {
        let mut found = Vec::new();
        let mut from = 0;
        while let Some(at) = memchr::memmem::find(&self.text.as_bytes()[from..], needle.as_bytes())
            .filter(|_| !needle.is_empty())
        {
            let last = self.offsets[from + at + needle.len() - 1] as usize;
            let span = self.offsets[from + at] as usize..source.ceil_char_boundary(last + 1);
            let inside_word = |at: usize| {
                let wordy = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
                at > 0 && wordy(source.as_bytes().get(at - 1)) && wordy(source.as_bytes().get(at))
            };
            if !inside_word(span.start) && !inside_word(span.end) {
                found.push(span);
            }
            from += at + 1;
        }
        found
    }
}

/// A quote without the marks and closing punctuation that writers add or drop at its ends.
fn core(quote: &str) -> &str {
    let loose = |c: char| is_mark(c) || c.is_whitespace() || c == '…';
    quote
        .trim_start_matches(loose)
        .trim_end_matches(|c| loose(c) || matches!(c, '.' | ',' | ';'))
}

fn needle(quote: &str) -> String {
    let core = core(quote);
    Folded::new(core, 0..core.len()).text
}

/// Whether `text` holds the quote.
pub fn contains(text: &str, quote: &str) -> bool {
    Index::default().find(text, quote).next().is_some()
}

struct Anchor {
    needle: String,
    spans: Vec<Span>,
    most: usize,
}

/// Every place of every quote asked for so far. An edit shifts them, and only its surroundings are searched again.
#[derive(Default)]
pub struct Index {
    anchors: HashMap<String, Anchor>,
    folded: Option<Folded>,
}

impl Index {
    pub fn find<'i>(
        &'i mut self,
        text: &'i str,
        quote: &'i str,
    ) -> impl Iterator<Item = Span> + use<'i> {
        if !self.anchors.contains_key(quote) {
            let needle = needle(quote);
            let spans = self
                .folded
                .get_or_insert_with(|| Folded::new(text, 0..text.len()))
                .find(text, &needle);
            self.anchors.insert(
                quote.to_owned(),
                Anchor {
                    needle,
                    most: spans.len(),
                    spans,
                },
            );
        }
        let (before, after) = quote.split_once(core(quote)).unwrap_or_default();
        let widen = move |span: &Span| {
            let start = span.start
                - if text[..span.start].ends_with(before) {
                    before.len()
                } else {
                    0
                };
            start
                ..span.end
                    + if text[span.end..].starts_with(after) {
                        after.len()
                    } else {
                        0
                    }
        };
        self.anchors[quote].spans.iter().map(widen)
    }

    /// Whether an edit has taken away a place where the quote stood.
    pub fn lost(&self, quote: &str) -> bool {
        self.anchors
            .get(quote)
            .is_some_and(|anchor| anchor.spans.len() < anchor.most)
    }

    pub fn follow(&mut self, old: &str, new: &str) {
        // Typing inside a quote leaves an entry for each keystroke.
        const MOST_ANCHORS: usize = 4096;
        self.folded = None;
        if self.anchors.len() > MOST_ANCHORS {
            self.anchors.clear();
        }
        let Some(longest) = self
            .anchors
            .values()
            .map(|anchor| anchor.needle.chars().count())
            .max()
        else {
            return;
        };
        let (head, tail) = shared_ends(old, new);
        let (old_end, new_end) = (old.len() - tail, new.len() - tail);
        let counts = |(_, c): &(usize, char)| !is_mark(*c) && !c.is_whitespace();
        let start = new[..head]
            .char_indices()
            .rev()
            .filter(counts)
            .nth(longest)
            .map_or(0, |(at, _)| at);
        let end = new[new_end..]
            .char_indices()
            .filter(counts)
            .nth(longest)
            .map_or(new.len(), |(at, _)| new_end + at);
        let around = Folded::new(new, start..end);
        for anchor in self.anchors.values_mut() {
            anchor
                .spans
                .retain(|span| span.end < head || span.start > old_end);
            for span in anchor.spans.iter_mut().filter(|span| span.start > old_end) {
                *span = span.start - old_end + new_end..span.end - old_end + new_end;
            }
            let touched = |span: &Span| span.end >= head && span.start <= new_end;
            anchor
                .spans
                .extend(around.find(new, &anchor.needle).into_iter().filter(touched));
            anchor.spans.sort_by_key(|span| span.start);
            anchor.most = anchor.most.max(anchor.spans.len());
        }
    }
}
