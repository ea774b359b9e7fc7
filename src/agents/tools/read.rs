//! `read`, `grep` and `glob`. They stay inside the repository, and skip ignored and secret files.

use super::{Refusal, Tool, field};
use crate::store::{Scope, disk, is_secret};
use crate::text;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::WalkState;
use serde_json::Value;
use std::path::Path;
use std::sync::Mutex;

const MOST_MATCHES: usize = 100;
const MOST_FILES: usize = 200;
/// A search that has found this much is too broad to be worth finishing.
const ENOUGH: usize = 5000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "read",
            "Shows a file with line numbers, or lists a folder. Paths start at the project folder.",
            &[
                ("path", "string", ""),
                ("offset?", "integer", "First line"),
                ("limit?", "integer", "Number of lines"),
            ],
        ),
        Tool::new(
            "grep",
            "Finds the lines that match a regular expression.",
            &[
                ("pattern", "string", ""),
                ("path?", "string", "File or folder to search"),
                ("glob?", "string", "Only files such as *.py"),
            ],
        ),
        Tool::new(
            "glob",
            "Lists the files that match a pattern such as src/**/*.rs.",
            &[("pattern", "string", "")],
        ),
    ]
}

pub(super) fn bytes(scope: &Scope, file: &str) -> Result<Vec<u8>, Refusal> {
    match disk::read(&scope.readable(file)?) {
        Err(error) if !disk::is_failure(&error) => Err(format!("{error:#}").into()),
        read => Ok(read?.ok_or_else(|| format!("There is no file {file}. Use glob to find it."))?),
    }
}

pub(super) fn read(scope: &Scope, arguments: &Value, longest: usize) -> Result<String, Refusal> {
    let file = field(arguments, "path");
    let path = scope.readable(file)?;
    if path.is_dir() {
        let entries = scope
            .walker(&path)
            .max_depth(Some(1))
            .build()
            .flatten()
            .filter(|entry| entry.depth() == 1 && !is_secret(entry.path()));
        let name = |entry: ignore::DirEntry| {
            format!(
                "{}{}",
                entry.file_name().display(),
                if entry.path().is_dir() { "/" } else { "" }
            )
        };
        return Ok(listing(
            entries.map(name).collect(),
            MOST_FILES,
            "The folder is empty.",
        ));
    }
    let bytes = bytes(scope, file)?;
    let (source, ..) = encoding_rs::UTF_8.decode(&bytes);
    if source.contains('\0') {
        return Err(format!("{file} is a binary file.").into());
    }
    let number = |name: &str| {
        arguments[name]
            .as_u64()
            .map(|number| number as usize)
            .filter(|number| *number > 0)
    };
    let (first, total) = (number("offset").unwrap_or(1), source.lines().count());
    let (mut shown, mut last) = (String::new(), first - 1);
    for line in source
        .lines()
        .skip(first - 1)
        .take(number("limit").unwrap_or(usize::MAX))
    {
        let line = text::clip(line, longest.min(2000) / 2);
        if shown.len() + line.len() > longest {
            break;
        }
        last += 1;
        shown += &format!("{last}\t{line}\n");
    }
    Ok(match () {
        () if shown.is_empty() => format!("The file has {}.", text::count(total, "line")),
        () if last < total => format!(
            "{shown}[{total} lines in all. Read on with offset {}.]",
            last + 1
        ),
        () => shown,
    })
}

fn listing(mut lines: Vec<String>, most: usize, empty: &str) -> String {
    lines.sort();
    cut(lines, most, empty)
}

fn cut(mut lines: Vec<String>, most: usize, empty: &str) -> String {
    let total = lines.len();
    lines.truncate(most);
    if total > most {
        lines.push(format!(
            "[{}{} more. Narrow the search.]",
            total - most,
            if total >= ENOUGH { " or" } else { "" }
        ));
    }
    if lines.is_empty() {
        empty.to_owned()
    } else {
        lines.join("\n")
    }
}

/// A pattern without a slash matches a name at any depth. One with a slash starts at the root.
fn matcher(scope: &Scope, pattern: &str) -> Result<impl Fn(&Path) -> bool + Sync + use<>, String> {
    let glob = globset::GlobBuilder::new(pattern.trim_start_matches("./"))
        .literal_separator(true)
        .build()
        .map_err(|error| error.to_string())?
        .compile_matcher();
    let (scope, by_name) = (scope.clone(), !pattern.contains('/'));
    Ok(move |path: &Path| match path.strip_prefix(&scope.root) {
        _ if by_name => glob.is_match(path.file_name().unwrap_or_default()),
        Ok(inside) => glob.is_match(inside),
        Err(_) => glob.is_match(scope.relative(path)),
    })
}

/// Visits the files below a folder on all cores. `visitor` makes one function for each thread.
fn search<T: Send, F: FnMut(&Path) -> Vec<T> + Send>(
    scope: &Scope,
    from: &Path,
    visitor: impl Fn() -> F,
) -> Vec<T> {
    let found = Mutex::new(Vec::new());
    scope.walker(from).build_parallel().run(|| {
        let (mut visit, found) = (visitor(), &found);
        Box::new(move |entry| {
            let Some(entry) = entry
                .ok()
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            else {
                return WalkState::Continue;
            };
            let results = visit(entry.path());
            if results.is_empty() || is_secret(entry.path()) {
                return WalkState::Continue;
            }
            let Ok(mut found) = found.lock() else {
                return WalkState::Quit;
            };
            found.extend(results);
            if found.len() >= ENOUGH {
                WalkState::Quit
            } else {
                WalkState::Continue
            }
        })
    });
    found.into_inner().unwrap_or_default()
}

pub fn grep(scope: &Scope, pattern: &str, within: &str, files: &str) -> Result<String, String> {
    let regex = grep_regex::RegexMatcher::new_line_matcher(pattern)
        .map_err(|error| format!("That is not a regular expression: {error}"))?;
    let from = if within.is_empty() {
        scope.top.clone()
    } else {
        scope.readable(within)?
    };
    if !from.exists() {
        return Err(format!("There is no {within}."));
    }
    let wanted = (!files.is_empty())
        .then(|| matcher(scope, files))
        .transpose()?;
    let mut matches = search(scope, &from, || {
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(disk::LARGEST_FILE as usize))
            .build();
        let (regex, wanted) = (regex.clone(), &wanted);
        move |path: &Path| {
            let mut lines = Vec::new();
            let keep = sinks::Lossy(|number, line| {
                let line = line.trim();
                lines.push((
                    scope.relative(path),
                    number,
                    line[..line.floor_char_boundary(240)].to_owned(),
                ));
                Ok(lines.len() < ENOUGH)
            });
            if wanted.as_ref().is_none_or(|wanted| wanted(path)) {
                let _ = searcher.search_path(&regex, path, keep);
            }
            lines
        }
    });
    matches.sort();
    Ok(cut(
        matches
            .into_iter()
            .map(|(file, number, line)| format!("{file}:{number}: {line}"))
            .collect(),
        MOST_MATCHES,
        "Nothing matches.",
    ))
}

pub fn glob(scope: &Scope, pattern: &str) -> Result<String, String> {
    let wanted = matcher(scope, pattern)?;
    let files = search(scope, &scope.top, || {
        |path: &Path| {
            if wanted(path) {
                vec![scope.relative(path)]
            } else {
                Vec::new()
            }
        }
    });
    Ok(listing(files, MOST_FILES, "No file matches."))
}
