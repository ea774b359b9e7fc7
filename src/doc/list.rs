//! Finds list items as people type them, which is more loosely than Markdown asks.

use super::{DocLine, label};
use crate::text::Span;

const TAB_WIDTH: usize = 4;

/// A top-level list item.
pub struct ListItem {
    /// From after the marker to the end of the item, nested lists included.
    pub span: Span,
    /// The part before any nested list.
    pub own: Span,
}

/// The last item, while further lines may still belong to it.
struct OpenItem {
    /// How far its marker is indented.
    indent: usize,
    has_nested_list: bool,
}

pub(super) fn items<'d>(lines: impl Iterator<Item = DocLine<'d>>) -> Vec<ListItem> {
    let mut items: Vec<ListItem> = Vec::new();
    let mut open: Option<OpenItem> = None;
    let mut follows_blank_line = false;

    for line in lines {
        let content = line.text.trim_start();
        if content.is_empty() {
            follows_blank_line = true;
            continue;
        }
        let indent = indentation(line.text);
        let after_marker = label::after_marker(content);

        // One stray space before a marker does not nest a list.
        if let Some(rest) = after_marker
            && open.as_ref().is_none_or(|open| indent <= open.indent + 1)
        {
            let span = line.span.end - rest.len()..line.span.end;
            items.push(ListItem {
                own: span.clone(),
                span,
            });
            open = Some(OpenItem {
                indent,
                has_nested_list: false,
            });
        } else if let (Some(open), Some(item)) = (&mut open, items.last_mut())
            && !content.starts_with(['>', '#'])
            && (!follows_blank_line || indent > open.indent)
        {
            open.has_nested_list |= after_marker.is_some();
            item.span.end = line.span.end;
            if !open.has_nested_list {
                item.own.end = line.span.end;
            }
        } else {
            open = None;
        }
        follows_blank_line = false;
    }
    items
}

fn indentation(line: &str) -> usize {
    let spaces = line.chars().take_while(|c| c.is_whitespace());
    spaces.map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum()
}
