//! LSP's ranges: converting them, and applying an editor's changes to its buffer. The server and
//! the relay share this.

use crate::text::Span;
use crate::text::position::{BYTE_ORDER_MARK, Encoding, Lines};
use ls_types::{Position, Range, TextDocumentContentChangeEvent};
use ropey::Rope;

/// The start and the end of a range, also of one that a client has given backwards.
fn ordered(range: Range) -> [Position; 2] {
    [range.start.min(range.end), range.start.max(range.end)]
}

pub fn span(lines: &Lines, text: &str, range: Range, encoding: Encoding) -> Span {
    let [start, end] =
        ordered(range).map(|at| lines.offset(text, (at.line, at.character), encoding));
    start..end
}

pub fn range(lines: &Lines, text: &str, span: &Span, encoding: Encoding) -> Range {
    let position = |offset| {
        let (line, character) = lines.position(text, offset, encoding);
        Position { line, character }
    };
    Range::new(position(span.start), position(span.end))
}

pub fn apply(buffer: &mut Rope, changes: &[TextDocumentContentChangeEvent], encoding: Encoding) {
    for change in changes {
        let Some(range) = change.range else {
            *buffer = Rope::from_str(&change.text);
            continue;
        };

        let [start, end] = ordered(range).map(|at| char_index(buffer, at, encoding));
        buffer.remove(start..end);
        buffer.insert(start, &change.text);
    }
}

/// Reads a position as [`Lines::offset`] does: past the end of a line or of the text, it means
/// that end.
fn char_index(buffer: &Rope, position: Position, encoding: Encoding) -> usize {
    let Ok(mut line_start) = buffer.try_line_to_char(position.line as usize) else {
        return buffer.len_chars();
    };
    if position.line == 0 && buffer.get_char(0) == Some(BYTE_ORDER_MARK) {
        line_start += 1;
    }

    let line = buffer
        .chars_at(line_start)
        .take_while(|c| !matches!(c, '\r' | '\n'));
    line_start + encoding.chars_before(position.character, line).count()
}
