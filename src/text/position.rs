//! Byte offsets to lines and columns, and back.

use super::Span;

/// The unit in which a column is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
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
}

/// Where each line starts. Lines end at LF, CRLF or CR, as in LSP.
#[derive(Debug)]
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        // Editors hide a byte-order mark, so columns start after it.
        let first = if text.starts_with('\u{feff}') { 3 } else { 0 };
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        Self(
            std::iter::once(first)
                .chain(ends.map(|at| at + 1))
                .collect(),
        )
    }

    /// The line of an offset, from 0.
    pub fn line(&self, offset: usize) -> usize {
        self.0
            .partition_point(|&start| start <= offset)
            .saturating_sub(1)
    }

    /// A line without its ending; past the last line, the end of the text.
    pub fn span(&self, text: &str, line: usize) -> Span {
        let start = self.0.get(line).copied().unwrap_or(text.len());
        let end = self.0.get(line + 1).copied().unwrap_or(text.len());
        start..start + text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    pub fn position(&self, text: &str, offset: usize, encoding: Encoding) -> (u32, u32) {
        let offset = text.floor_char_boundary(offset);
        let line = self.line(offset);
        let before = text.get(self.0[line]..offset).unwrap_or("");
        (
            line as u32,
            before.chars().map(|c| encoding.width(c)).sum::<usize>() as u32,
        )
    }

    /// A column past the end of its line means the end of that line.
    pub fn offset(&self, text: &str, (line, column): (u32, u32), encoding: Encoding) -> usize {
        let span = self.span(text, line as usize);
        let mut passed = 0;
        for (at, c) in text[span.clone()].char_indices() {
            if passed >= column as usize {
                return span.start + at;
            }
            passed += encoding.width(c);
        }
        span.end
    }
}
