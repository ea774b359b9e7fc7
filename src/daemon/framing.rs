//! LSP's frames as bytes, which the relay passes on without writing them anew.

use anyhow::{Context, Result};
use lsp_server::Message;
use std::io::{BufRead, Read, Write};

pub fn read(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        if input.read_line(&mut header)? == 0 {
            return Ok(None);
        }
    }
    let length = header
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let (length, mut body) = (
        length.context("A message has no Content-Length")?,
        Vec::new(),
    );
    Ok((input.take(length).read_to_end(&mut body)? as u64 == length).then_some(body))
}

/// The JSON ends in a line break, so standard output takes the frame in one call and the editor wakes once.
pub fn write(output: &mut impl Write, body: &[u8]) -> std::io::Result<()> {
    let header = format!("Content-Length: {}\r\n\r\n", body.len() + 1);
    output.write_all(&[header.as_bytes(), body, b"\n"].concat())?;
    output.flush()
}

/// Neovim sends a buffer's bytes as they are, and one that is not UTF-8 must not cost every other its server.
pub fn parse(body: &[u8]) -> serde_json::Result<Message> {
    let body = String::from_utf8_lossy(body);
    serde_json::from_str(&body).or_else(|_| serde_json::from_str(&without_lone_surrogates(&body)))
}

/// JavaScript writes half an emoji as an escape that is no character. The stand-in has the same length in UTF-16.
fn without_lone_surrogates(json: &str) -> String {
    let escapes = crate::text::pattern(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.");
    let mend = |found: &regex::Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
    escapes.replace_all(json, mend).into_owned()
}
