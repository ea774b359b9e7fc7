//! Work that departs from a plan, found without a model.

use crate::flow::Ran;

const LOCK_FILES: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "bun.lockb",
    "go.sum",
    "packages.lock.json",
    "Package.resolved",
];

fn is_lock_file(file: &str) -> bool {
    file.ends_with(".lock") || LOCK_FILES.contains(&file.rsplit('/').next().unwrap_or(file))
}

/// Whether a plan's list of files, which may hold folders and globs, covers a file.
fn covers(planned: &str, file: &str) -> bool {
    let planned = planned.trim_start_matches("./").trim_end_matches('/');
    file == planned
        || file.strip_prefix(planned).is_some_and(|rest| rest.starts_with('/'))
        || (planned.contains('*')
            && globset::Glob::new(planned).is_ok_and(|glob| glob.compile_matcher().is_match(file)))
}

/// The changed files that the plan does not name.
pub fn unplanned<'f>(changed: impl IntoIterator<Item = &'f String>, planned: &[String]) -> Vec<String> {
    changed
        .into_iter()
        .filter(|file| !is_lock_file(file) && !planned.iter().any(|planned| covers(planned, file)))
        .cloned()
        .collect()
}

/// How a command stands after the work, compared with before it.
#[derive(Debug, PartialEq)]
pub enum Standing {
    Green,
    /// Only what failed before fails now.
    KnownFailures,
    /// It failed before and fails now, and its output does not say which tests.
    Unclear,
    /// The tests that fail only now. Empty if the output names none.
    Worse(Vec<String>),
}

pub fn standing(before: &Ran, after: &Ran) -> Standing {
    // Finding no tests passes only where there were none before.
    if after.exit == Some(0) || (after.green && before.green && before.exit != Some(0)) {
        return Standing::Green;
    }
    let new: Vec<String> = after.failures.iter().filter(|name| !before.failures.contains(name)).cloned().collect();
    match (before.green || !new.is_empty(), before.failures.is_empty(), after.failures.is_empty()) {
        (true, ..) | (false, false, true) => Standing::Worse(new),
        (false, true, _) => Standing::Unclear,
        (false, false, false) => Standing::KnownFailures,
    }
}
