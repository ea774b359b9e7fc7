//! Byte offsets to lines and columns, and back.

use super::Span;

/// Editors hide this at the start of a file, so columns start after it.
pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// The unit in which a column is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    fn width(self, c: char) -> usize {
        match self {
            Self::Utf8 => c.len_utf8(),
            Self::Utf16 => c.len_utf16(),
            Self::Utf32 => 1,
        }
    }

    /// The characters of a line that start before a column.
    pub fn chars_before(
        self,
        column: u32,
        line: impl Iterator<Item = char>,
    ) -> impl Iterator<Item = char> {
        let mut passed = 0;
        line.take_while(move |&c| {
            let starts_before = passed < column as usize;
            passed += self.width(c);
            starts_before
        })
    }
}

/// Where each line starts. Lines end at LF, CRLF or CR, as in LSP.
#[derive(Debug)]
pub struct Lines {
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let mut starts = vec![0];
        if text.starts_with(BYTE_ORDER_MARK) {
            starts = vec![BYTE_ORDER_MARK.len_utf8()];
        }

        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        starts.extend(ends.map(|at| at + 1));
        Self { starts }
    }

    /// The line of an offset, from 0.
    pub fn line(&self, offset: usize) -> usize {
        self.starts
            .partition_point(|&start| start <= offset)
            .saturating_sub(1)
    }

    /// A line without its ending. Past the last line, this is the end of the text.
    pub fn span(&self, text: &str, line: usize) -> Span {
        let start = self.starts.get(line).copied().unwrap_or(text.len());
        let end = self.starts.get(line + 1).copied().unwrap_or(text.len());
        start..start + text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    /// The line that holds an offset, without its ending.
    pub fn span_around(&self, text: &str, offset: usize) -> Span {
        self.span(text, self.line(offset))
    }

    /// The line and the column of an offset, both from 0.
    pub fn position(&self, text: &str, offset: usize, encoding: Encoding) -> (u32, u32) {
        let offset = text.floor_char_boundary(offset);
        let line = self.line(offset);
        let before = text.get(self.starts[line]..offset).unwrap_or("");
        let column: usize = before.chars().map(|c| encoding.width(c)).sum();
        (line as u32, column as u32)
    }

    /// A column past the end of its line means the end of that line.
    pub fn offset(&self, text: &str, (line, column): (u32, u32), encoding: Encoding) -> usize {
        let span = self.span(text, line as usize);
        let before = encoding.chars_before(column, text[span.clone()].chars());
        span.start + before.map(char::len_utf8).sum::<usize>()
    }
}
