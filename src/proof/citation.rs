//! `path:line` claims, looked up in the repository.

use crate::text::Span;

const DOMAINS: [&str; 6] = ["com", "org", "net", "io", "local", "internal"];

#[derive(Debug, PartialEq)]
pub struct Citation<'t> {
    pub span: Span,
    pub path: &'t str,
    pub line: usize,
}

/// The `path:line` references of a text. Addresses such as `example.com:443` stand after `//`, and
/// are left out.
pub fn citations(text: &str) -> Vec<Citation<'_>> {
    text.match_indices(':')
        .filter_map(|(colon, _)| citation_at(text, colon))
        .collect()
}

fn citation_at(text: &str, colon: usize) -> Option<Citation<'_>> {
    let after = colon + 1;
    let end = after + text[after..].bytes().take_while(u8::is_ascii_digit).count();
    let line = text[after..end].parse().ok()?;

    let in_path = |c: char| c.is_alphanumeric() || "_-./@+".contains(c);
    let start = text[..colon].trim_end_matches(in_path).len();
    let path = &text[start..colon];
    is_file(path).then_some(Citation {
        span: start..end,
        path,
        line,
    })
}

/// Tells a file from a host or a version, which a colon and a number may also follow.
fn is_file(path: &str) -> bool {
    let Some((_, extension)) = path.rsplit_once('.') else {
        return false;
    };
    let is_address = DOMAINS.contains(&extension) || path.starts_with("//") || path.contains('@');
    extension.starts_with(char::is_alphabetic) && !is_address
}

impl Citation<'_> {
    pub fn holds(&self, read: &dyn Fn(&str) -> Option<String>) -> bool {
        read(self.path).is_some_and(|source| (1..=source.lines().count()).contains(&self.line))
    }
}
