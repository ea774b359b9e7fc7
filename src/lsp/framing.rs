//! LSP's frames as bytes: a header that gives the length, then the body.

use anyhow::{Context, Result};
use std::io::{BufRead, Read};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const END_OF_HEADER: &str = "\r\n\r\n";

fn content_length(header: &str) -> Result<u64> {
    header
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok())
        .context("A message has no Content-Length")
}

/// Reads one frame's body. Returns None at the end of the input.
pub fn read(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let mut header = String::new();
    while !header.ends_with(END_OF_HEADER) {
        if input.read_line(&mut header)? == 0 {
            return Ok(None);
        }
    }

    let length = content_length(&header)?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok((body.len() as u64 == length).then_some(body))
}

/// [`read`] for an asynchronous input.
pub async fn read_async(input: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Vec<u8>>> {
    let mut header = String::new();
    while !header.ends_with(END_OF_HEADER) {
        if input.read_line(&mut header).await? == 0 {
            return Ok(None);
        }
    }

    let length = content_length(&header)?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).await?;
    Ok((body.len() as u64 == length).then_some(body))
}

/// Puts a body in a frame. The frame ends in a line break, so that line-buffered standard output
/// writes it in one call and the editor wakes once.
pub fn frame(body: &[u8]) -> Vec<u8> {
    let header = format!("Content-Length: {}{END_OF_HEADER}", body.len() + 1);
    [header.as_bytes(), body, b"\n"].concat()
}
