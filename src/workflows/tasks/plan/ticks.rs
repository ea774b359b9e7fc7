//! How a plan says that a task is done.

use super::lines::{self, PlanLine};
use crate::text::{self, Span};

pub const DONE_MARK: &str = "✅";

/// The mark counts at either end of a heading, or before a word such as "done". Elsewhere it is
/// part of the title.
fn is_marked_done(heading: &str) -> bool {
    let Some((before, after)) = heading.rsplit_once(DONE_MARK) else {
        return false;
    };
    before.is_empty() || ["", "done", "complete", "completed"].contains(&text::key(after).as_str())
}

/// An item goes by its own checkbox. A section is done if it is marked so, or all its boxes are ticked.
pub fn is_done(task: &[PlanLine]) -> bool {
    let Some(first) = task.first() else {
        return false;
    };
    if let Some(checkbox) = first.checkbox {
        return checkbox.is_ticked;
    }

    let mut checkboxes = task.iter().filter_map(|line| line.checkbox).peekable();
    is_marked_done(first.text)
        || (checkboxes.peek().is_some() && checkboxes.all(|checkbox| checkbox.is_ticked))
}

/// A task's text with all its boxes ticked, or with none. One without boxes gets a mark on its heading.
pub fn ticked(task: &str, done: bool) -> String {
    let mut text = task.replacen(&format!(" {DONE_MARK}"), "", 1);
    let lines = lines::read(&text).lines;
    let heading_end = lines.first().map_or(0, |line| line.span.end);
    let items: Vec<Span> = lines
        .iter()
        .filter(|line| line.checkbox.is_some())
        .map(|line| line.span.clone())
        .collect();

    // From the last, so that no span moves before it is used.
    for item in items.iter().rev() {
        let open = item.start + text[item.clone()].find('[').unwrap_or(0);
        let close = item.start + text[item.clone()].find(']').unwrap_or(0);
        text.replace_range(open + 1..close, if done { "x" } else { " " });
    }

    if done && items.is_empty() {
        text.insert_str(heading_end, &format!(" {DONE_MARK}"));
    }
    text
}
