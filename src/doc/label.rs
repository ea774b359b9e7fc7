//! Lines of the form `label: value`, however they are decorated.

use crate::text;

/// What follows a list marker, if the line starts with one.
pub fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let rest = match digits {
        0 => line.strip_prefix(['-', '*', '+', '•'])?,
        1..=4 => line[digits..].strip_prefix(['.', ')'])?,
        _ => return None,
    };
    (rest.starts_with(char::is_whitespace) || (digits > 0 && rest.starts_with(char::is_uppercase)))
        .then(|| rest.trim_start())
}

/// Splits `- **Some label:** value` into `somelabel` and the value, which is the end of the line.
pub fn split(line: &str) -> Option<(String, &str)> {
    const LONGEST_LABEL: usize = 48;
    let line = after_marker(line).unwrap_or(line.trim_start());
    let spaced_hyphen = |at: usize| {
        line[..at].ends_with(char::is_whitespace) && line[at + 1..].starts_with(char::is_whitespace)
    };
    let (at, separator) = line
        .char_indices()
        .take(LONGEST_LABEL)
        .find(|&(at, c)| matches!(c, ':' | '：' | '—' | '–') || (c == '-' && spaced_hyphen(at)))?;
    let (label, mut value) = (&line[..at], &line[at + separator.len_utf8()..]);
    for mark in ["**", "__", "*", "`"] {
        if label.starts_with(mark) && label.matches(mark).count() == 1 {
            value = value.strip_prefix(mark).unwrap_or(value);
            break;
        }
    }
    Some((text::key(label), value.trim_start()))
}

/// The value of a line that has this label.
pub fn value<'l>(line: &'l str, label: &str) -> Option<&'l str> {
    split(line)
        .filter(|(found, _)| found == label)
        .map(|(_, value)| value)
}

/// The number after the first occurrence of `word`, as in "Option 2" or "option #2".
pub fn number_after(word: &str, text: &str) -> Option<usize> {
    let lower = text[..text.floor_char_boundary(400)].to_lowercase();
    lower.split(word).skip(1).find_map(|rest| {
        let rest =
            rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '*' | ':'));
        rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]
            .parse()
            .ok()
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
