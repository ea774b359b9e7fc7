//! Plain text: positions, differences, quotations and digests.

pub mod diff;
mod merge;
pub mod position;
pub mod quote;

use std::borrow::Cow;
use std::fmt::Write;

/// A range of bytes in a text.
pub type Span = std::ops::Range<usize>;

/// A 128-bit digest of a sequence of strings.
#[derive(Default)]
pub struct Digest(blake3::Hasher);

impl Digest {
    pub fn add(&mut self, part: &[u8]) {
        self.0
            .update(&(part.len() as u64).to_le_bytes())
            .update(part);
    }

    pub fn add_stream(&mut self, length: u64, part: impl std::io::Read) -> std::io::Result<()> {
        self.0
            .update(&length.to_le_bytes())
            .update_reader(part)
            .map(drop)
    }

    /// In hexadecimal.
    pub fn finish(self) -> String {
        self.0.finalize().to_hex()[..32].to_owned()
    }
}

pub fn digest<S: AsRef<[u8]>>(parts: impl IntoIterator<Item = S>) -> String {
    let mut digest = Digest::default();
    parts.into_iter().for_each(|part| digest.add(part.as_ref()));
    digest.finish()
}

/// Spells out the characters that a reader cannot see, or that steer a terminal.
pub fn visible(text: &str) -> Cow<'_, str> {
    let plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    if text.bytes().fold(true, |all, byte| all & plain(byte)) || !text.chars().any(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) {
            let _ = write!(shown, "⟨U+{:04X}⟩", c as u32);
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// Joiners and the emoji selector are left alone: Persian, Indic scripts and emoji need them.
fn is_invisible(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{ad}' | '\u{180e}' | '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}' | '\u{e0000}'..='\u{e0fff}')
}

/// The text with every run of white space reduced to one space.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// One line of at most `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let line = one_line(text);
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!(
            "{}…",
            line[..end]
                .rsplit_once(' ')
                .map_or(&line[..end], |(head, _)| head)
        ),
        None => line,
    }
}

/// At most about `limit` bytes: the start and the end, where tools put what matters.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit * 2 / 3);
    Cow::Owned(format!(
        "{}\n[… {} bytes left out …]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    ))
}

/// Only the letters and digits, in lower case: how headings and labels are compared.
pub fn key(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Whether two texts differ only as an editor's buffer differs from the file that it loaded.
pub fn same_text(a: &str, b: &str) -> bool {
    fn lines(text: &str) -> std::str::Lines<'_> {
        text.trim_start_matches('\u{feff}')
            .trim_end_matches(['\r', '\n'])
            .lines()
    }
    a == b || lines(a).eq(lines(b))
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    candidates
        .into_iter()
        .min_by_key(|candidate| strsim::damerau_levenshtein(word, candidate))
}

pub fn pattern(constant: &str) -> regex::Regex {
    regex::Regex::new(constant).expect("the patterns are constants, and tested")
}
