//! Takes single changes back out of a text.

use crate::text::{Span, diff};

/// Lines that differ between two texts, counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Span,
    pub new: Span,
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn between(old: &str, new: &str) -> Vec<Hunk> {
    diff::changed_lines(old, new)
        .into_iter()
        .map(|lines| Hunk {
            old: lines.old,
            new: lines.new,
        })
        .collect()
}

impl Hunk {
    /// The new text without this hunk.
    pub fn taken_back(&self, old: &str, new: &str) -> String {
        let mut text = lines(new);
        text.splice(
            self.new.clone(),
            lines(old)[self.old.clone()].iter().copied(),
        );
        text.concat()
    }

    /// Its lines in the new text, as bytes.
    pub fn span_in(&self, new: &str) -> Span {
        let offset = |line: usize| new.split_inclusive('\n').take(line).map(str::len).sum();
        offset(self.new.start)..offset(self.new.end)
    }

    /// The hunk up to where it runs into one of these spans, of the old text and of the new. None
    /// if nothing is left.
    pub fn without(
        &self,
        [old_spans, new_spans]: [&[Span]; 2],
        [old, new]: [&str; 2],
    ) -> Option<Self> {
        let hunk = Self {
            old: lines_before(&self.old, old_spans, old),
            new: lines_before(&self.new, new_spans, new),
        };
        (!hunk.old.is_empty() || !hunk.new.is_empty()).then_some(hunk)
    }

    /// Whether it changes only comments and blank lines.
    pub fn is_inert(&self, old: &str, new: &str) -> bool {
        let is_inert = |lines: &[&str]| lines.iter().all(|line| is_comment_or_blank(line));
        is_inert(&lines(old)[self.old.clone()]) && is_inert(&lines(new)[self.new.clone()])
    }
}

fn is_comment_or_blank(line: &str) -> bool {
    let line = line.trim();
    let starts = ["//", "# ", "/*", "* ", "*/"];
    matches!(line, "" | "#" | "*") || starts.iter().any(|start| line.starts_with(start))
}

fn overlap(one: &Span, other: &Span) -> bool {
    one.start < other.end && other.start < one.end
}

/// A range of lines, up to the first that one of these ranges of bytes touches.
fn lines_before(lines: &Span, spans: &[Span], text: &str) -> Span {
    let line_at = |offset: usize| text[..offset].matches('\n').count();

    let mut end = lines.end;
    for span in spans {
        let touched = line_at(span.start)..line_at(span.end) + 1;
        if overlap(&touched, lines) {
            end = end.min(touched.start);
        }
    }
    lines.start..end.max(lines.start)
}

/// `latest` without the change from `old` to `new`. What was changed again since stays as it is.
pub fn take_back(old: &str, new: &str, latest: &str) -> String {
    let since = between(new, latest);
    let old_lines = lines(old);
    let mut text = lines(latest);

    for hunk in between(old, new).into_iter().rev() {
        if since.iter().any(|later| overlap(&later.old, &hunk.new)) {
            continue;
        }

        let above = since.iter().rfind(|later| later.old.end <= hunk.new.start);
        let start = above.map_or(hunk.new.start, |later| {
            later.new.end + hunk.new.start - later.old.end
        });
        text.splice(
            start..start + hunk.new.len(),
            old_lines[hunk.old].iter().copied(),
        );
    }
    text.concat()
}
