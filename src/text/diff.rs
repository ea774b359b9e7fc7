//! Differences between texts.

use super::Span;
use diffy::{DiffOptions, Line};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// How many bytes two texts share at the start and, after that, at the end.
pub fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    const BLOCK: usize = 256;
    let (a, b) = (old.as_bytes(), new.as_bytes());
    let mut head = BLOCK
        * a.chunks_exact(BLOCK)
            .zip(b.chunks_exact(BLOCK))
            .take_while(|(x, y)| x == y)
            .count();
    head += a[head..]
        .iter()
        .zip(&b[head..])
        .take_while(|(x, y)| x == y)
        .count();
    head = old.floor_char_boundary(head);
    let (a, b) = (&a[head..], &b[head..]);
    let mut tail = BLOCK
        * a.rchunks_exact(BLOCK)
            .zip(b.rchunks_exact(BLOCK))
            .take_while(|(x, y)| x == y)
            .count();
    tail += a[..a.len() - tail]
        .iter()
        .rev()
        .zip(b[..b.len() - tail].iter().rev())
        .take_while(|(x, y)| x == y)
        .count();
    (head, old.len() - old.ceil_char_boundary(old.len() - tail))
}

/// The small edits, in order, that turn `old` into `new`. They leave cursors and marks elsewhere alone.
pub fn edits(old: &str, new: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let mut at = 0;
    let patch = DiffOptions::new()
        .set_context_len(old.len())
        .create_patch(old, new);
    for line in patch.hunks().iter().flat_map(|hunk| hunk.lines()) {
        let (removed, added) = match *line {
            Line::Context(text) => {
                at += text.len();
                continue;
            }
            Line::Delete(text) => (text.len(), ""),
            Line::Insert(text) => (0, text),
        };
        match edits.last_mut().filter(|edit| edit.span.end == at) {
            Some(edit) => {
                edit.span.end += removed;
                edit.text.push_str(added);
            }
            None => edits.push(Edit {
                span: at..at + removed,
                text: added.to_owned(),
            }),
        }
        at += removed;
    }
    edits.into_iter().map(|edit| narrowed(old, edit)).collect()
}

fn narrowed(old: &str, edit: Edit) -> Edit {
    let (mut head, mut tail) = shared_ends(&old[edit.span.clone()], &edit.text);
    // No position can stand between CR and LF.
    let splits = |at: usize| old[..at].ends_with('\r') && old[at..].starts_with('\n');
    head -= usize::from(head > 0 && splits(edit.span.start + head));
    tail -= usize::from(tail > 0 && splits(edit.span.end - tail));
    Edit {
        span: edit.span.start + head..edit.span.end - tail,
        text: edit.text[head..edit.text.len() - tail].to_owned(),
    }
}

/// The hunks of a unified diff, without file names.
pub fn hunks(old: &str, new: &str, context: usize) -> String {
    let patch = DiffOptions::new()
        .set_context_len(context)
        .create_patch(old, new)
        .to_string();
    patch.split_inclusive('\n').skip(2).collect()
}

/// Starts the first line of a conflict.
pub const CONFLICT_MARKER: &str = "<<<<<<< ";

/// `now` with the change from `old` to `new`. Where they overlap, the error holds both between markers, `now` first.
pub fn merge(old: &[u8], now: &[u8], new: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
    diffy::MergeOptions::new()
        .set_conflict_style(diffy::ConflictStyle::Merge)
        .merge_bytes(old, now, new)
}

/// The same for an editor's text, which may lack the file's byte-order mark and line ends.
pub fn merge_into_buffer(old: &str, now: &str, new: &str) -> Result<String, String> {
    let plain = |text: &str| {
        text.trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .into_bytes()
    };
    let like_now = |merged: Vec<u8>| {
        let mark = if now.starts_with('\u{feff}') {
            "\u{feff}"
        } else {
            ""
        };
        let line_end = if now.contains("\r\n") { "\r\n" } else { "\n" };
        mark.to_owned() + &String::from_utf8_lossy(&merged).replace('\n', line_end)
    };

    match merge(old.as_bytes(), now.as_bytes(), new.as_bytes()) {
        Ok(merged) => Ok(String::from_utf8_lossy(&merged).into_owned()),
        Err(_) => merge(&plain(old), &plain(now), &plain(new))
            .map(like_now)
            .map_err(like_now),
    }
}

/// The lines of `new` that say something and stand nowhere in `old`.
pub fn added_lines<'n>(old: &str, new: &'n str) -> Vec<&'n str> {
    let known: std::collections::HashSet<&str> = old.lines().map(str::trim).collect();
    new.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !known.contains(line))
        .collect()
}
