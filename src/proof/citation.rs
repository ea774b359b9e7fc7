//! `path:line` claims, looked up in the repository.

use crate::flow::Check;
use crate::text::Span;

#[derive(Debug, PartialEq)]
pub struct Citation<'t> {
    pub span: Span,
    pub path: &'t str,
    pub line: usize,
}

/// The `path:line` references of a text. Addresses such as `example.com:443` stand after `//`, and are left out.
pub fn citations(text: &str) -> Vec<Citation<'_>> {
    let in_path = |c: char| c.is_alphanumeric() || "_-./@+".contains(c);
    let citation = |(colon, _): (usize, &str)| {
        let digits = text[colon + 1..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count();
        let line = text[colon + 1..colon + 1 + digits].parse().ok()?;
        let start = text[..colon].trim_end_matches(in_path).len();
        let path = &text[start..colon];
        let extension = path.rsplit_once('.').map(|(_, extension)| extension);
        let is_file = extension.is_some_and(|extension| {
            extension.starts_with(char::is_alphabetic)
                && !["com", "org", "net", "io", "local", "internal"].contains(&extension)
        });
        (is_file && !path.starts_with("//") && !path.contains('@')).then_some(Citation {
            span: start..colon + 1 + digits,
            path,
            line,
        })
    };
    text.match_indices(':').filter_map(citation).collect()
}

impl Citation<'_> {
    pub fn holds(&self, check: &Check) -> bool {
        (check.read)(self.path)
            .is_some_and(|source| (1..=source.lines().count()).contains(&self.line))
    }
}

/// Sends false citations back once. After that they are marked where they stand.
pub fn check<'t>(
    texts: impl IntoIterator<Item = &'t mut String>,
    check: &Check,
) -> Result<(), String> {
    let mut missing = Vec::new();
    for text in texts {
        let spans: Vec<Span> = citations(text)
            .into_iter()
            .filter(|citation| !citation.holds(check))
            .map(|citation| citation.span)
            .collect();
        for span in spans.into_iter().rev() {
            missing.push(text[span.clone()].to_owned());
            let end = span.end + text[span.end..].len()
                - text[span.end..]
                    .trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | '`'))
                    .len();
            text.insert_str(end, " (unverified)");
        }
    }
    if missing.is_empty() || check.asked_before {
        return Ok(());
    }
    Err(format!(
        "These places do not exist: {}. Correct or remove them; paths start at the project folder.",
        missing.join(", ")
    ))
}
