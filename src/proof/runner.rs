//! What test runners print, and how to make them run one test.

use super::{Seen, TestRef};
use crate::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Passed,
    Failed,
    Skipped,
}

/// The lines on which cargo, nextest, pytest, unittest, TAP, Node, Jest, Vitest and Go name a result.
const RESULT_LINES: &[(Status, &str)] = &[
    (Status::Failed, r"^test (.+) \.\.\. FAILED"),
    (Status::Failed, r"^---- (.+) stdout ----"),
    (Status::Skipped, r"^test (.+) \.\.\. ignored"),
    (Status::Passed, r"^test (.+) \.\.\. ok"),
    (Status::Failed, r"^FAIL \[[^\]]*\](?: \([^)]*\))? (.+)"),
    (Status::Failed, r"^(?:FAIL|ERROR): (\S+ \([^)]*\))"),
    (Status::Failed, r"^(?:FAILED|ERROR) (\S+\.py\b\S*)"),
    (Status::Skipped, r"(?i)^(?:not )?ok \d+ - (.+?) # (?:skip|todo)"),
    (Status::Failed, r"^not ok \d+ - (.+)"),
    (Status::Passed, r"^ok \d+ - (.+)"),
    (Status::Skipped, r"^[﹣○↓] (.+?)(?: \([\d.]+ ?m?s\).*)?$"),
    (Status::Failed, r"^[✖✕×] (.+?[^:])(?: \(?[\d.]+ ?m?s\)?)?$"),
    (Status::Failed, r"^● (.+ › .+)"),
    (Status::Passed, r"^[✔✓] (.+?)(?: \(?[\d.]+ ?m?s\)?)?$"),
    (Status::Failed, r"^--- FAIL: (\S+)"),
    (Status::Skipped, r"^--- SKIP: (\S+)"),
];

static RESULTS: LazyLock<Vec<(Status, Regex)>> =
    LazyLock::new(|| RESULT_LINES.iter().map(|(status, line)| (*status, pattern(line))).collect());

static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^(?:E +)?(?:SyntaxError|IndentationError|ModuleNotFoundError|ImportError|NameError)\b.*|\b(?:ReferenceError|SyntaxError): .*|Cannot find (?:module|package) .*|^error(?:\[E\d+\]: .*|: could not compile.*)|\[build failed\]|fixture '.*' not found|(?:command )?not found$|Connection refused|ECONNREFUSED",
    )
});

static NO_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?mi)^Ran 0 tests|no tests ran|no tests? (?:files )?found|no tests to run|^=* ?\d+ deselected in")
});
static ONLY_SKIPS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^OK \((?:skipped|expected failures)=|^=* ?\d+ (?:skipped|xfailed)\b"));

fn results(output: &str) -> impl Iterator<Item = (Status, &str)> {
    output.lines().filter_map(|line| {
        RESULTS.iter().find_map(|(status, regex)| Some((*status, regex.captures(line.trim())?.get(1)?.as_str())))
    })
}

/// The names of the failed tests, sorted.
pub fn failures(output: &str) -> Vec<String> {
    let names: std::collections::BTreeSet<&str> =
        results(output).filter(|(status, _)| *status == Status::Failed).map(|(_, name)| name).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// Some runners fail when they find nothing to run, which is no red suite.
pub fn is_green(exit: Option<i32>, output: &str) -> bool {
    exit == Some(0) || (exit.is_some() && NO_TESTS.is_match(output) && !BROKEN.is_match(output))
}

/// What a run of a test command shows about one test.
pub fn observe(name: &str, exit: Option<i32>, output: &str) -> Seen {
    let wordy = |c: char| c.is_alphanumeric() || c == '_';
    let is_it = |reported: &str| {
        reported
            .match_indices(name)
            .any(|(at, _)| !reported[..at].ends_with(wordy) && !reported[at + name.len()..].starts_with(wordy))
    };
    let all: Vec<(Status, &str)> = results(output).collect();
    let reported = |status| all.iter().any(|(other, reported)| *other == status && is_it(reported));
    let broken = || BROKEN.find(output).map(|found| Seen::Unrelated(crate::text::headline(found.as_str(), 100)));
    match exit {
        None => Seen::Unrelated("it timed out or was killed".to_owned()),
        Some(_) if reported(Status::Failed) => broken().unwrap_or(Seen::Failed),
        Some(_) if reported(Status::Passed) => Seen::Passed,
        Some(_) if reported(Status::Skipped) => Seen::NotRun,
        Some(code) => {
            // Where a runner names the tests that it ran, one that it does not name did not run.
            let names_tests = output.contains("\nrunning ") || output.contains("TAP version");
            let nothing_ran = NO_TESTS.is_match(output) || ONLY_SKIPS.is_match(output);
            match broken() {
                _ if code == 0 && (nothing_ran || names_tests) => Seen::NotRun,
                _ if code == 0 => Seen::Passed,
                Some(unrelated) => unrelated,
                None if nothing_ran => Seen::NotRun,
                None if all.is_empty() && output.contains(name) => Seen::Failed,
                None => Seen::Unrelated("the command failed without reporting this test as failed".to_owned()),
            }
        }
    }
}

/// The arguments that narrow a test command to one test, where the runner is known.
pub fn narrowing(command: &str, test: &TestRef) -> Vec<String> {
    let has = |word: &str| command.contains(word);
    let TestRef { file, name } = test.clone();
    if has("cargo test") || has("cargo nextest") {
        vec![name]
    } else if has("pytest") || has("unittest") {
        vec!["-k".to_owned(), name]
    } else if has("go test") {
        vec!["-run".to_owned(), format!("^{name}$")]
    } else if has("npm ") && !has(" --") {
        vec!["--".to_owned(), file]
    } else if ["npm ", "node --test", "yarn ", "jest", "vitest", "bun test", "deno test", "rspec"].into_iter().any(has)
    {
        vec![file]
    } else {
        Vec::new()
    }
}
