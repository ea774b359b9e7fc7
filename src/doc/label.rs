//! Lines of the form `label: value`, however they are decorated.

use crate::text;

/// What follows a list marker, if the line starts with one.
pub fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let digits = leading_digits(line).len();
    let rest = match digits {
        0 => line.strip_prefix(['-', '*', '+', '•'])?,
        1..=4 => line[digits..].strip_prefix(['.', ')'])?,
        _ => return None,
    };

    // People leave out the space after a number, as in "1.Add it". A decimal is no marker.
    let starts_item = rest.starts_with(char::is_whitespace)
        || (digits > 0 && rest.starts_with(char::is_uppercase));
    starts_item.then(|| rest.trim_start())
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

/// Splits `- **Some label:** value` into `somelabel` and the value, which is the end of the line.
pub fn split(line: &str) -> Option<(String, &str)> {
    let line = after_marker(line).unwrap_or(line.trim_start());
    let (label, mut value) = split_at_separator(line)?;

    // Emphasis that opens before the label may close after the separator.
    let is_open = |mark: &&str| label.starts_with(mark) && label.matches(mark).count() == 1;
    if let Some(mark) = ["**", "__", "*", "`"].into_iter().find(is_open) {
        value = value.strip_prefix(mark).unwrap_or(value);
    }
    Some((text::key(label), value.trim_start()))
}

/// Splits at the first colon, dash, or hyphen between spaces.
fn split_at_separator(line: &str) -> Option<(&str, &str)> {
    const LONGEST_LABEL: usize = 48;

    let is_separator = |&(at, c): &(usize, char)| match c {
        ':' | '：' | '—' | '–' => true,
        '-' => {
            line[..at].ends_with(char::is_whitespace)
                && line[at + 1..].starts_with(char::is_whitespace)
        }
        _ => false,
    };
    let (at, separator) = line.char_indices().take(LONGEST_LABEL).find(is_separator)?;
    Some((&line[..at], &line[at + separator.len_utf8()..]))
}

/// The value of a line that has this label.
pub fn value<'l>(line: &'l str, label: &str) -> Option<&'l str> {
    let (found, value) = split(line)?;
    (found == label).then_some(value)
}

/// The first number that follows `word` near the start of a text, as in "Option 2" or "option #2".
pub fn number_after(word: &str, text: &str) -> Option<usize> {
    const SEARCHED_BYTES: usize = 400;

    let start = text[..text.floor_char_boundary(SEARCHED_BYTES)].to_lowercase();
    start.split(word).skip(1).find_map(|rest| {
        let rest =
            rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '*' | ':'));
        leading_digits(rest).parse().ok()
    })
}

/// The content of a leading code span, or else the whole text.
pub fn code(text: &str) -> &str {
    let text = text.trim();
    let (mark, rest) = text.split_at(text.bytes().take_while(|byte| *byte == b'`').count());
    match rest.find(mark) {
        Some(end) if !mark.is_empty() => rest[..end].trim(),
        _ => text,
    }
}
