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

    /// The hunk up to where it runs into one of these spans, of the old text and of the new. None if nothing is left.
    pub fn without(&self, spans: [&[Span]; 2], texts: [&str; 2]) -> Option<Self> {
        let shortened = |lines: &Span, side: usize| {
            let line_at = |offset: usize| texts[side][..offset].matches('\n').count();
            let covered = spans[side]
                .iter()
                .map(|span| line_at(span.start)..line_at(span.end) + 1);
            let first = covered
                .filter(|other| other.start < lines.end && lines.start < other.end)
                .map(|it| it.start)
                .min();
            lines.start..first.map_or(lines.end, |first| first.max(lines.start))
        };
        let hunk = Self {
            old: shortened(&self.old, 0),
            new: shortened(&self.new, 1),
        };
        (!hunk.old.is_empty() || !hunk.new.is_empty()).then_some(hunk)
    }

    /// Whether it changes only comments and blank lines.
    pub fn is_inert(&self, old: &str, new: &str) -> bool {
        let is_inert = |line: &&str| {
            let line = line.trim();
            ["", "#", "*"].contains(&line)
                || ["//", "# ", "/*", "* ", "*/"]
                    .iter()
                    .any(|start| line.starts_with(start))
        };
        lines(old)[self.old.clone()]
            .iter()
            .chain(&lines(new)[self.new.clone()])
            .all(is_inert)
    }
}

/// `latest` without the change from `old` to `new`. What was changed again since stays as it is.
pub fn take_back(old: &str, new: &str, latest: &str) -> String {
    let (since, old_lines, mut text) = (between(new, latest), lines(old), lines(latest));

    for hunk in between(old, new).into_iter().rev() {
        if since
            .iter()
            .any(|later| later.old.start < hunk.new.end && hunk.new.start < later.old.end)
        {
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
