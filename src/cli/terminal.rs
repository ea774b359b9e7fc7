//! Printing and asking. Text from models and files cannot steer the terminal.

use crate::text;
use anyhow::{Context, Result, ensure};
use console::style;
use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::path::Path;

const LONGEST_INPUT: usize = 4 << 20;

/// Whether there is somebody to ask.
pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal()
        && std::io::stderr().is_terminal()
        && std::io::stdout().is_terminal()
}

/// Prints as it is. A reader that has gone, such as `head`, is no fault.
pub fn raw(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

pub fn say(text: &str) {
    raw(&format!("{}\n", text::visible(text)));
}

pub fn print_json(value: &serde_json::Value) {
    raw(&format!("{value:#}\n"));
}

pub fn warn(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::visible(text));
}

/// Wraps at the terminal's width, under an indent. Without a terminal, lines stay whole.
pub fn wrap(text: &str, indent: &str) -> String {
    let width = console::Term::stdout()
        .size_checked()
        .map_or(usize::MAX, |(_, columns)| {
            usize::from(columns).clamp(40, 110)
        });
    let mut lines = Vec::new();
    for line in text::visible(text).lines() {
        let (mut current, mut used) = (indent.to_owned(), indent.len());
        for word in line.split_inclusive(' ') {
            let wide = console::measure_text_width(word);
            if used + wide > width && !current.trim().is_empty() {
                lines.push(
                    std::mem::replace(&mut current, indent.to_owned())
                        .trim_end()
                        .to_owned(),
                );
                used = indent.len();
            }
            current += word;
            used += wide;
        }
        lines.push(current.trim_end().to_owned());
    }
    lines.join("\n")
}

/// Prints Markdown, with its headings in bold.
pub fn document(markdown: &str) {
    for line in wrap(markdown, "").lines() {
        raw(&format!(
            "{}\n",
            if line.starts_with('#') {
                style(line).bold()
            } else {
                style(line)
            }
        ));
    }
}

pub fn agree(question: &str) -> Result<bool> {
    Ok(dialoguer::Confirm::new()
        .with_prompt(question)
        .default(false)
        .wait_for_newline(true)
        .interact()?)
}

pub fn ask(prompt: &str) -> Result<String> {
    Ok(dialoguer::Input::<String>::new()
        .with_prompt(text::visible(prompt))
        .allow_empty(true)
        .report(true)
        .interact_text()?
        .trim()
        .to_owned())
}

/// The argument itself, or standard input for `-`.
pub fn text_or_stdin(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    decode(&read_bounded(std::io::stdin())?, "The input")
}

pub fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let bytes = File::open(path)
        .and_then(read_bounded)
        .with_context(|| format!("Cannot read {name}"))?;
    decode(&bytes, &name)
}

fn read_bounded(reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(LONGEST_INPUT as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn decode(bytes: &[u8], name: &str) -> Result<String> {
    ensure!(
        bytes.len() < LONGEST_INPUT,
        "{name} is longer than 4 MB. Split it, or keep the long parts in other files."
    );

    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !is_malformed && !text.contains('\0'),
        "{name} is not UTF-8 text. Save it as UTF-8."
    );
    Ok(text.into_owned())
}
