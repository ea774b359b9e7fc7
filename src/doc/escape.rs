//! Escapes the Markdown by which a text could change the structure of the document around it.

use super::outline::as_parsed;
use crate::text::diff::CONFLICT_MARKER;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// Escaping one construct can uncover another that it hid, so it is repeated up to this often.
const MOST_PASSES: usize = 6;

/// Parsed after a text, to find a fence that would swallow what follows it.
const GAP: &str = "\n\n";
const NEXT_SECTION: &str = "# end\n";

/// The text with every construct escaped that [`unsafe_offsets`] finds.
pub(super) fn escape(mut text: String) -> String {
    for _ in 0..MOST_PASSES {
        let offsets = unsafe_offsets(&text);
        if offsets.is_empty() {
            return text;
        }
        text = escape_at(&text, &offsets);
    }
    escape_all_punctuation(&text)
}

/// Puts a backslash at each offset, except that a simple heading becomes bold text.
fn escape_at(text: &str, offsets: &[usize]) -> String {
    let mut escaped = String::with_capacity(text.len() + offsets.len());
    let mut copied = 0;

    for &at in offsets {
        // This lies in a heading that has just become bold, and is left to the next pass.
        if at < copied {
            continue;
        }

        escaped.push_str(&text[copied..at]);
        let line = text[at..].lines().next().unwrap_or("");
        if let Some(title) = simple_title(line) {
            escaped.extend(["**", title, "**"]);
            copied = at + line.len();
        } else {
            escaped.push('\\');
            copied = at;
        }
    }
    escaped + &text[copied..]
}

/// The title of a heading, if it can stand between `**` with no further escaping.
fn simple_title(line: &str) -> Option<&str> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim();
    let is_simple = title.starts_with(char::is_alphanumeric) && !title.contains(['<', '!', '*']);
    is_simple.then_some(title)
}

fn escape_all_punctuation(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Where a text starts a heading, an unclosed fence, a quote, HTML, an image, a link definition or
/// an unsafe link, in order.
fn unsafe_offsets(text: &str) -> Vec<usize> {
    let parsed = format!("{}{GAP}{NEXT_SECTION}", as_parsed(text));
    let parser = Parser::new(&parsed).into_offset_iter();
    let definitions = parser.reference_definitions().iter();
    let mut offsets: Vec<usize> = definitions
        .map(|(_, definition)| definition.span.start)
        .collect();

    let mut end_of_code = 0;
    for (event, span) in parser.filter(|(_, span)| span.start < text.len()) {
        let source = parsed[span.clone()].trim_end();
        let first = |marks: &[char]| span.start + source.find(marks).unwrap_or(0);
        let swallows_next_section = span.end > text.len() + GAP.len();

        match event {
            Event::Start(Tag::Heading { .. }) => offsets.push(span.start + heading_mark(source)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if swallows_next_section => {
                offsets.push(first(&['`', '~']));
            }
            Event::Start(Tag::CodeBlock(_)) => end_of_code = span.end,
            Event::Text(_)
                if span.start >= end_of_code && looks_like_a_mistake(&parsed, span.start) =>
            {
                offsets.push(span.start);
            }
            Event::Start(Tag::BlockQuote(_)) => offsets.push(first(&['>'])),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => offsets.push(first(&['<'])),
            Event::Start(Tag::Image { .. }) => offsets.push(span.start),
            Event::Start(Tag::Link { dest_url, .. }) if has_unsafe_scheme(&dest_url) => {
                offsets.push(span.start)
            }
            _ => {}
        }
    }

    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// Where the mark that makes a heading stands in it: its underline, or else its first `#`.
fn heading_mark(heading: &str) -> usize {
    match heading.rsplit_once('\n') {
        Some((above, underline)) => above.len() + 1 + underline.find(['-', '=']).unwrap_or(0),
        None => 0,
    }
}

/// Whether a line starts here that a session would report, as a heading that lacks its space or as
/// a merge conflict.
fn looks_like_a_mistake(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let starts_line = before.is_empty() || before.ends_with('\n');
    starts_line && (after.starts_with("##") || after.starts_with(CONFLICT_MARKER))
}

/// An editor runs what a `command:` link names, so only links to the web and to files may stay.
fn has_unsafe_scheme(url: &str) -> bool {
    let start = url.split_once(['/', '#']).map_or(url, |(start, _)| start);
    start.contains(':') && !matches!(start, "http:" | "https:")
}
