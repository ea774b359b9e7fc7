//! Turns anybody's text into Markdown that cannot open a section, a fence, a note or a comment.

use crate::text;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const SENTINEL: &str = "\n\n# end\n";

/// Paragraphs, lists, emphasis and closed code blocks stay as they are. Everything else is escaped.
pub fn block(source: &str) -> String {
    let mut text = text::visible(source.replace("\r\n", "\n").trim()).into_owned();
    // Escaping one construct can uncover another that it hid.
    for _ in 0..6 {
        let mut offsets = structure(&text);
        if offsets.is_empty() {
            return text;
        }
        offsets.sort_unstable();
        offsets.dedup();
        let mut escaped = String::with_capacity(text.len() + offsets.len());
        let mut from = 0;
        for at in offsets {
            escaped.push_str(&text[from..at]);
            let line = text[at..].lines().next().unwrap_or("");
            let title = line.trim_start_matches('#').trim();
            if line.starts_with('#')
                && title.starts_with(char::is_alphanumeric)
                && !title.contains(['<', '!', '*'])
            {
                escaped.push_str(&format!("**{title}**"));
                from = at + line.len();
            } else {
                escaped.push('\\');
                from = at;
            }
        }
        text = escaped + &text[from..];
    }
    text.chars()
        .flat_map(|c| {
            c.is_ascii_punctuation()
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

/// Where `text` starts something that it must not.
fn structure(text: &str) -> Vec<usize> {
    let probe = format!("{}{SENTINEL}", super::outline::as_parsed(text));
    let parser = Parser::new(&probe).into_offset_iter();
    let mut offsets: Vec<usize> = parser
        .reference_definitions()
        .iter()
        .map(|(_, definition)| definition.span.start)
        .collect();
    let mut code_ends = 0;
    for (event, span) in parser.filter(|(_, span)| span.start < text.len()) {
        let source = probe[span.clone()].trim_end();
        let first = |mark: &[char]| span.start + source.find(mark).unwrap_or(0);
        offsets.push(match event {
            Event::Start(Tag::Heading { .. }) => match source.rsplit_once('\n') {
                Some((above, underline)) => {
                    span.start + above.len() + 1 + underline.find(['-', '=']).unwrap_or(0)
                }
                None => span.start,
            },
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if span.end > text.len() + 2 => {
                first(&['`', '~'])
            }
            Event::Start(Tag::CodeBlock(_)) => {
                code_ends = span.end;
                continue;
            }
            // A session takes these for a heading that lacks its space, and for a merge conflict.
            Event::Text(_)
                if span.start >= code_ends
                    && (span.start == 0 || probe[..span.start].ends_with('\n'))
                    && ["##", "<<<<<<< "]
                        .iter()
                        .any(|mark| probe[span.start..].starts_with(mark)) =>
            {
                span.start
            }
            Event::Start(Tag::BlockQuote(_)) => first(&['>']),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => first(&['<']),
            Event::Start(Tag::Image { .. }) => span.start,
            // An editor runs what a `command:` link names.
            Event::Start(Tag::Link { dest_url, .. })
                if dest_url.split(['/', '#']).next().is_some_and(|scheme| {
                    scheme.contains(':') && !["http:", "https:"].contains(&scheme)
                }) =>
            {
                span.start
            }
            _ => continue,
        });
    }
    offsets
}

/// One line, to follow a label or a list marker.
pub fn inline(source: &str) -> String {
    block(&text::one_line(source))
}

/// A list item, whose text may have several paragraphs.
pub fn item(source: &str) -> String {
    let lines: Vec<String> = block(source)
        .lines()
        .map(|line| format!("  {line}").trim_end().to_owned())
        .collect();
    format!("- {}", lines.join("\n").trim_start())
}

pub fn bullets<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    or_none(
        items
            .into_iter()
            .map(|item| format!("- {}", inline(item.as_ref())))
            .collect(),
    )
}

/// A numbered list that starts at `first`.
pub fn numbered(items: &[String], first: usize) -> String {
    or_none(
        items
            .iter()
            .zip(first..)
            .map(|(item, number)| format!("{number}. {}", inline(item)))
            .collect(),
    )
}

pub fn or_none(lines: Vec<String>) -> String {
    if lines.is_empty() {
        "None.".to_owned()
    } else {
        lines.join("\n")
    }
}

fn backticks(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|c| c != '`')
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(least),
    )
}

/// A code span that holds `source` exactly, apart from line breaks.
pub fn code(source: &str) -> String {
    let source = text::visible(source.trim()).replace('\n', " ");
    let mark = backticks(&source, 1);
    let padding = if mark.len() > 1 { " " } else { "" };
    format!("{mark}{padding}{source}{padding}{mark}")
}

pub fn fence(language: &str, source: &str) -> String {
    let mark = backticks(source, 3);
    format!(
        "{mark}{language}\n{}\n{mark}",
        text::visible(source.replace("\r\n", "\n").trim_end())
    )
}

/// A title and sections whose bodies have been rendered already.
pub fn document(title: &str, sections: &[(&str, String)]) -> String {
    sections
        .iter()
        .fold(format!("# {}\n", inline(title)), |text, (heading, body)| {
            format!("{text}\n## {heading}\n{body}\n")
        })
}

/// For GitHub, where `@name` notifies somebody and `fixes #1` closes an issue.
pub fn without_mentions(markdown: &str) -> String {
    static LIVE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        text::pattern(r"(?i)`[^`]*`|\B@[\w/-]+|\b(?:clos|fix|resolv)[a-z]*:? [\w/-]*#[0-9]+")
    });
    LIVE.replace_all(markdown, |found: &regex::Captures| {
        if found[0].starts_with('`') {
            found[0].to_owned()
        } else {
            code(&found[0])
        }
    })
    .into_owned()
}
