//! Reads settings files, and words the parser's errors for the person who wrote the file.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use std::path::Path;

/// How alike two keys must be for one to be suggested for the other.
const LEAST_LIKENESS: f64 = 0.7;

/// The text of a settings file that may be missing.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = crate::store::disk::read(path)? else {
        return Ok(None);
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    anyhow::ensure!(
        !malformed,
        "{} is not UTF-8. Save it as UTF-8.",
        path.display()
    );
    Ok(Some(text.into_owned()))
}

/// Reads a TOML file that may be missing.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_text(path)? else {
        return Ok(None);
    };
    let error = match toml::from_str(&text) {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error,
    };

    let offset = error.span().map_or(0, |span| span.start);
    let index = text[..text.floor_char_boundary(offset)]
        .matches('\n')
        .count();
    let line = text.lines().nth(index).unwrap_or("");

    // The line itself is not quoted: it may hold a key that was pasted in the wrong place.
    let fault =
        explain_unknown_key(error.message()).unwrap_or_else(|| explain(error.message(), line));
    Err(anyhow!("{}:{}: {fault}", path.display(), index + 1))
}

/// The parser names an unknown key and then the known ones, each between backticks.
fn explain_unknown_key(message: &str) -> Option<String> {
    let mut names = message
        .strip_prefix("unknown ")?
        .split('`')
        .skip(1)
        .step_by(2);
    let unknown = names.next()?;
    let known: Vec<&str> = names.collect();
    if known.is_empty() {
        return None;
    }

    let guess = match crate::text::nearest(unknown, known.iter().copied()) {
        Some(nearest) if strsim::jaro(unknown, nearest) > LEAST_LIKENESS => {
            format!(" Did you mean `{nearest}`?")
        }
        _ => String::new(),
    };
    let choices = known.join(", ");
    Some(format!(
        "`{unknown}` is not known here.{guess} The choices are {choices}."
    ))
}

/// The parser's message, or the usual cause where the line shows one.
fn explain(message: &str, line: &str) -> String {
    if line.contains(['“', '”', '‘', '’']) {
        return "This line has curly quotes. Type straight ones.".to_owned();
    }
    if line.contains('\u{a0}') {
        return "This line has a no-break space. Type an ordinary one.".to_owned();
    }

    // The parser quotes an invalid value, which may be a key in the wrong place.
    let expected = match message.split_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid ") => expected,
        _ => return message.to_owned(),
    };

    let key = line.split('=').next().unwrap_or("").trim();
    match expected {
        "a string" if key.contains('.') => format!("A key with a dot needs quotes: \"{key}\"."),
        "usize" | "u64" | "u32" => {
            format!("`{key}` must be a whole number, without quotes or a sign.")
        }
        "a sequence" => format!("`{key}` must be a list, such as [\"one\", \"two\"]."),
        _ if expected == "a map" || expected.starts_with("struct ") => {
            format!("`{key}` must be a [table].")
        }
        _ => format!("`{key}` must be {expected}."),
    }
}
