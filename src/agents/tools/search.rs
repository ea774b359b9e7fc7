//! The tools `grep` and `glob`. They stay inside the repository, and skip ignored and secret files.

use crate::agents::model::ToolArguments;
use crate::store::{Scope, disk, is_secret};
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::WalkState;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;
use std::sync::Mutex;

const MOST_MATCHES: usize = 100;
pub const MOST_FILES: usize = 200;
/// A search that has found this much is too broad to be worth finishing.
const ENOUGH: usize = 5000;
/// How many bytes of a matching line are shown.
const LONGEST_LINE: usize = 240;

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    /// File or folder to search
    #[serde(default)]
    path: String,
    /// Only files such as *.py
    #[serde(default)]
    glob: String,
}

impl ToolArguments for Grep {
    const NAME: &str = "grep";
    const DESCRIPTION: &str = "Finds the lines that match a regular expression.";
}

impl Grep {
    pub fn run(&self, scope: &Scope) -> Result<String, String> {
        let regex = RegexMatcher::new_line_matcher(&self.pattern)
            .map_err(|error| format!("That is not a regular expression: {error}"))?;
        let from = match self.path.as_str() {
            "" => scope.top.clone(),
            path => scope.readable(path)?,
        };
        if !from.exists() {
            return Err(format!("There is no {}.", self.path));
        }
        let is_wanted = match self.glob.as_str() {
            "" => None,
            glob => Some(matcher(scope, glob)?),
        };

        let mut matches = search(scope, &from, || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(disk::LARGEST_FILE as usize))
                .build();
            let regex = regex.clone();
            let is_wanted = &is_wanted;
            move |path: &Path| match is_wanted {
                Some(is_wanted) if !is_wanted(path) => Vec::new(),
                _ => matching_lines(&mut searcher, &regex, scope, path),
            }
        });
        matches.sort();

        let lines = matches
            .iter()
            .map(|found| format!("{}:{}: {}", found.file, found.number, found.text));
        Ok(listing(lines.collect(), MOST_MATCHES, "Nothing matches."))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MatchingLine {
    file: String,
    number: u64,
    text: String,
}

fn matching_lines(
    searcher: &mut Searcher,
    regex: &RegexMatcher,
    scope: &Scope,
    path: &Path,
) -> Vec<MatchingLine> {
    let mut lines = Vec::new();
    let keep = sinks::Lossy(|number, line| {
        let line = line.trim();
        let text = line[..line.floor_char_boundary(LONGEST_LINE)].to_owned();
        lines.push(MatchingLine {
            file: scope.relative(path),
            number,
            text,
        });
        Ok(lines.len() < ENOUGH)
    });

    // A file that cannot be searched must not spoil the search of the others.
    let _ = searcher.search_path(regex, path, keep);
    lines
}

#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
}

impl ToolArguments for Glob {
    const NAME: &str = "glob";
    const DESCRIPTION: &str = "Lists the files that match a pattern such as src/**/*.rs.";
}

impl Glob {
    pub fn run(&self, scope: &Scope) -> Result<String, String> {
        let is_wanted = matcher(scope, &self.pattern)?;
        let visit = |path: &Path| {
            if is_wanted(path) {
                vec![scope.relative(path)]
            } else {
                Vec::new()
            }
        };

        let mut files = search(scope, &scope.top, || visit);
        files.sort();
        Ok(listing(files, MOST_FILES, "No file matches."))
    }
}

/// The first `most` lines and how many are left out, or `empty` if there are none.
pub fn listing(mut lines: Vec<String>, most: usize, empty: &str) -> String {
    let total = lines.len();
    if total == 0 {
        return empty.to_owned();
    }

    if total > most {
        let or = if total >= ENOUGH { " or" } else { "" };
        lines.truncate(most);
        lines.push(format!("[{}{or} more. Narrow the search.]", total - most));
    }
    lines.join("\n")
}

/// A pattern without a slash matches a name at any depth. One with a slash starts at the root.
fn matcher(scope: &Scope, pattern: &str) -> Result<impl Fn(&Path) -> bool + Sync, String> {
    let glob = globset::GlobBuilder::new(pattern.trim_start_matches("./"))
        .literal_separator(true)
        .build()
        .map_err(|error| error.to_string())?
        .compile_matcher();
    let is_by_name = !pattern.contains('/');

    Ok(move |path: &Path| {
        if is_by_name {
            return glob.is_match(path.file_name().unwrap_or_default());
        }
        match path.strip_prefix(&scope.root) {
            Ok(inside) => glob.is_match(inside),
            Err(_) => glob.is_match(scope.relative(path)),
        }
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
        let mut visit = visitor();
        let found = &found;
        Box::new(move |entry| {
            let Ok(entry) = entry else {
                return WalkState::Continue;
            };
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                return WalkState::Continue;
            }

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
