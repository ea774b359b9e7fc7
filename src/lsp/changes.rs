//! Applies an editor's changes to its buffer, for the server and for the relay alike.

use crate::text::Span;
use crate::text::position::{Encoding, Lines};
use lsp_types::{Position, Range, TextDocumentContentChangeEvent};

pub fn span(lines: &Lines, text: &str, range: Range, encoding: Encoding) -> Span {
    let offset =
        |position: Position| lines.offset(text, (position.line, position.character), encoding);
    offset(range.start.min(range.end))..offset(range.end.max(range.start))
}

pub fn apply(text: &mut String, changes: Vec<TextDocumentContentChangeEvent>, encoding: Encoding) {
    // The lines, and the first that has changed since. A replace-all comes from the bottom up, and needs them once.
    let mut known: Option<(Lines, u32)> = None;
    for change in changes {
        let Some(range) = change.range else {
            (*text, known) = (change.text, None);
            continue;
        };
        let above = known
            .take()
            .filter(|(_, changed)| range.end.max(range.start).line < *changed);
        let lines = above.map_or_else(|| Lines::new(text), |(lines, _)| lines);
        let span = span(&lines, text, range, encoding);
        let first = lines.line(span.start) as u32;
        text.replace_range(span, &change.text);
        known = Some((lines, first));
    }
}
