//! The tool `read`. It stays inside the repository, and skips ignored and secret files.

use super::ToolError;
use super::search::{MOST_FILES, listing};
use crate::agents::model::ToolArguments;
use crate::store::{Scope, disk, is_secret};
use crate::text;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// First line
    #[serde(default)]
    offset: usize,
    /// Number of lines
    #[serde(default)]
    limit: usize,
}

impl ToolArguments for Read {
    const NAME: &str = "read";
    const DESCRIPTION: &str =
        "Shows a file with line numbers, or lists a folder. Paths start at the project folder.";
}

impl Read {
    /// `longest` bounds the output, in bytes.
    pub(super) fn run(&self, scope: &Scope, longest: usize) -> Result<String, ToolError> {
        let path = scope.readable(&self.path)?;
        if path.is_dir() {
            return Ok(list_folder(scope, &path));
        }

        let bytes = bytes(scope, &self.path)?;
        let (source, ..) = encoding_rs::UTF_8.decode(&bytes);
        if source.contains('\0') {
            return Err(format!("{} is a binary file.", self.path).into());
        }
        Ok(self.numbered_lines(&source, longest))
    }

    fn numbered_lines(&self, source: &str, longest: usize) -> String {
        let skipped = self.offset.saturating_sub(1);
        let limit = if self.limit == 0 {
            usize::MAX
        } else {
            self.limit
        };

        let mut shown = String::new();
        let mut last = skipped;
        for line in source.lines().skip(skipped).take(limit) {
            let line = text::clip(line, longest.min(2000) / 2);
            if shown.len() + line.len() > longest {
                break;
            }
            last += 1;
            shown += &format!("{last}\t{line}\n");
        }

        let total = source.lines().count();
        if shown.is_empty() {
            format!("The file has {}.", text::count(total, "line"))
        } else if last < total {
            let next = last + 1;
            format!("{shown}[{total} lines in all. Read on with offset {next}.]")
        } else {
            shown
        }
    }
}

pub(super) fn bytes(scope: &Scope, file: &str) -> Result<Vec<u8>, ToolError> {
    match disk::read(&scope.readable(file)?) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(format!("There is no file {file}. Use glob to find it.").into()),
        Err(error) if disk::is_failure(&error) => Err(error.into()),
        Err(error) => Err(ToolError::Model(format!("{error:#}"))),
    }
}

fn list_folder(scope: &Scope, folder: &Path) -> String {
    let mut names = Vec::new();
    for entry in scope.walker(folder).max_depth(Some(1)).build().flatten() {
        if entry.depth() == 1 && !is_secret(entry.path()) {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            names.push(format!("{}{slash}", entry.file_name().display()));
        }
    }

    names.sort();
    listing(names, MOST_FILES, "The folder is empty.")
}
