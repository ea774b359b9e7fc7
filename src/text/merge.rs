//! Three-way merges of text, as git makes them.

use git2::{MergeFileInput, MergeFileOptions};

/// Starts the first line of a conflict.
pub const CONFLICT_MARKER: &str = "<<<<<<< ";

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The merged text, or else the text with each conflict between markers.
type MergeResult<T> = Result<T, T>;

/// `now` with the change from `old` to `new`. A conflict shows the side of `now` first.
pub fn merge(old: &[u8], now: &[u8], new: &[u8]) -> MergeResult<Vec<u8>> {
    if now == old {
        return Ok(new.to_vec());
    }
    if new == old || new == now {
        return Ok(now.to_vec());
    }
    // libgit2 gives an empty side a marker without a label, which we would not recognise.
    if now.is_empty() || new.is_empty() {
        return Err(whole_conflict(now, new));
    }

    match git_merge(&escape_nul(old), &escape_nul(now), &escape_nul(new)) {
        Ok(merged) if merged.is_automergeable() => Ok(unescape_nul(merged.content())),
        Ok(marked) if !marked.content().is_empty() => Err(unescape_nul(marked.content())),
        // The texts are too large for libgit2.
        _ => Err(whole_conflict(now, new)),
    }
}

/// Like [`merge`], for strings.
pub fn merge_text(old: &str, now: &str, new: &str) -> MergeResult<String> {
    // A merge moves whole lines, so it keeps UTF-8 valid.
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    merge(old.as_bytes(), now.as_bytes(), new.as_bytes())
        .map(text)
        .map_err(text)
}

/// Merges a change to a file into an editor's text, whose byte-order mark and line ends may not be
/// the file's.
pub fn merge_into_buffer(old: &str, buffer: &str, new: &str) -> MergeResult<String> {
    if let Ok(merged) = merge_text(old, buffer, new) {
        return Ok(merged);
    }

    let normalised = |text: &str| {
        text.trim_start_matches(BYTE_ORDER_MARK)
            .replace("\r\n", "\n")
    };
    let mark = if buffer.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK
    } else {
        ""
    };
    let line_end = if buffer.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let like_buffer = |merged: String| format!("{mark}{}", merged.replace('\n', line_end));

    merge_text(&normalised(old), &normalised(buffer), &normalised(new))
        .map(like_buffer)
        .map_err(like_buffer)
}

fn git_merge(old: &[u8], now: &[u8], new: &[u8]) -> Result<git2::MergeFileResult, git2::Error> {
    let [old, now, new] = [old, now, new].map(|content| {
        let mut input = MergeFileInput::new();
        input.content(content);
        input
    });
    let mut options = MergeFileOptions::new();
    options.our_label("ours")?.their_label("theirs")?;
    git2::merge_file(&old, &now, &new, Some(&mut options))
}

/// One conflict that holds all of both texts.
fn whole_conflict(now: &[u8], new: &[u8]) -> Vec<u8> {
    let mut marked = format!("{CONFLICT_MARKER}ours\n").into_bytes();
    for (side, marker) in [(now, "=======\n"), (new, ">>>>>>> theirs\n")] {
        marked.extend(side);
        if !marked.ends_with(b"\n") {
            marked.push(b'\n');
        }
        marked.extend(marker.as_bytes());
    }
    marked
}

/// Starts a pair of bytes that stands for NUL, or for this byte itself.
const ESCAPE: u8 = 1;
const ESCAPED_NUL: u8 = b'0';

/// libgit2 refuses to merge a text with a NUL, which a document or a buffer may hold.
fn escape_nul(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            0 => escaped.extend([ESCAPE, ESCAPED_NUL]),
            ESCAPE => escaped.extend([ESCAPE, ESCAPE]),
            _ => escaped.push(byte),
        }
    }
    escaped
}

fn unescape_nul(escaped: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(escaped.len());
    let mut bytes = escaped.iter().copied();
    while let Some(byte) = bytes.next() {
        text.push(match byte {
            ESCAPE if bytes.next() == Some(ESCAPED_NUL) => 0,
            _ => byte,
        });
    }
    text
}
