//! A plan's lines, without its fences and comments.

use crate::doc::label;
use crate::text::Span;

#[derive(Clone, Copy)]
pub struct Checkbox {
    pub is_ticked: bool,
    pub indent: usize,
}

pub struct PlanLine<'t> {
    pub span: Span,
    /// The level of its heading, or 0 if it is none.
    pub level: usize,
    pub checkbox: Option<Checkbox>,
    /// What follows the marks of a heading or a checkbox.
    pub text: &'t str,
}

pub struct PlanLines<'t> {
    pub lines: Vec<PlanLine<'t>>,
    /// The line that opens a fence or a comment which is never closed.
    pub unclosed: Option<Span>,
}

/// The run of backticks or tildes with which a line opens or closes a fence.
fn fence_mark(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(['`', '~']);
    let mark = &text[..text.len() - rest.len()];
    (mark.len() >= 3 && !rest.contains('`')).then_some(mark)
}

fn heading_level(text: &str) -> usize {
    let rest = text.trim_start_matches('#');
    let level = text.len() - rest.len();

    // `##Stage 1` is a heading as people type it, and `#12` is not.
    if level > 1 || rest.starts_with(char::is_whitespace) {
        level
    } else {
        0
    }
}

/// Whether an item's checkbox is ticked, and the text after it.
fn split_checkbox(text: &str) -> Option<(bool, &str)> {
    let item = label::after_marker(text).or(text.strip_prefix('-'))?;
    let (mark, rest) = item.strip_prefix('[')?.split_once(']')?;
    let is_ticked = match mark.trim() {
        "x" | "X" | "✓" | "✔" => true,
        "" | "-" | "~" => false,
        _ => return None,
    };

    // Kiro marks an optional task with a star.
    Some((is_ticked, rest.strip_prefix("* ").unwrap_or(rest)))
}

impl<'t> PlanLine<'t> {
    fn new(span: Span, text: &'t str, indent: usize) -> Self {
        let level = heading_level(text);
        let (checkbox, rest) = match split_checkbox(text) {
            Some((is_ticked, rest)) => (Some(Checkbox { is_ticked, indent }), rest),
            None => (None, &text[level..]),
        };
        Self {
            span,
            level,
            checkbox,
            text: rest.trim(),
        }
    }
}

/// Plans nest fences of one length, which Markdown does not allow. So a fence with a language
/// opens, and a bare one closes.
pub fn read(source: &str) -> PlanLines<'_> {
    let mut lines = Vec::new();
    let mut fences: Vec<&str> = Vec::new();
    let mut in_comment = false;
    let mut opener = 0..0;
    let mut offset = 0;

    for raw in source.split_inclusive('\n') {
        let span = offset..offset + raw.trim_end().len();
        let text = raw.trim_start_matches('\u{feff}').trim();
        offset += raw.len();
        if fences.is_empty() && !in_comment {
            opener = span.clone();
        }

        if let Some(mark) = fence_mark(text) {
            match fences.last() {
                Some(open) if !mark.starts_with(open) => {}
                Some(_) if mark == text => {
                    fences.pop();
                }
                _ => fences.push(mark),
            }
        } else if !fences.is_empty() {
            continue;
        } else if in_comment || text.starts_with("<!--") {
            in_comment = !text.contains("-->");
        } else {
            lines.push(PlanLine::new(
                span,
                text,
                raw.len() - raw.trim_start().len(),
            ));
        }
    }

    PlanLines {
        lines,
        unclosed: (in_comment || !fences.is_empty()).then_some(opener),
    }
}
