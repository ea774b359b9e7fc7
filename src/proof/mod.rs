//! Proof that a behaviour was driven by a test: the same test text was seen to fail, and then to pass.

pub mod citation;
pub mod drift;
pub mod quotation;
pub mod runner;

use crate::text;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRef {
    pub file: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Failed,
    Passed,
    /// The command failed, but not because of what the test checks.
    Unrelated(String),
    /// The command passed without running the test.
    NotRun,
}

/// One run of one test, by the daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub behavior: String,
    pub test: TestRef,
    /// Of the test's text at the time.
    pub digest: String,
    pub command: String,
    pub seen: Seen,
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Proved,
    Skipped,
    PassedFromStart,
    FailedForUnrelatedReason(String),
    Weakened,
    NeverPassed,
    NeverRan,
}

impl Verdict {
    pub fn describe(&self) -> String {
        match self {
            Self::Proved => "its test failed, then passed".to_owned(),
            Self::Skipped => "skipped: no test was run for it".to_owned(),
            Self::PassedFromStart => "its test passed from the start, so it proves nothing".to_owned(),
            Self::FailedForUnrelatedReason(reason) => {
                format!("its test failed only for an unrelated reason ({reason})")
            }
            Self::Weakened => "its test was weakened: changed or removed after it failed".to_owned(),
            Self::NeverPassed => "its test failed and was never seen to pass".to_owned(),
            Self::NeverRan => "its test was skipped or not found by the runner".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub behavior: String,
    pub verdict: Verdict,
    /// The runs that the verdict rests on.
    pub runs: Vec<Observation>,
}

/// Why work is not done.
pub struct Fault {
    pub summary: String,
    pub detail: String,
}

/// Judges a behaviour by its observations, oldest first, and the digest that its latest test has now.
pub fn judge(behavior: &str, observations: &[Observation], now: Option<&str>) -> Proof {
    let seen: Vec<&Observation> = observations.iter().filter(|observation| observation.behavior == behavior).collect();
    let proof = |verdict, runs: &[&Observation]| Proof {
        behavior: behavior.to_owned(),
        verdict,
        runs: runs.iter().copied().cloned().collect(),
    };
    let Some(&last) = seen.last() else { return proof(Verdict::Skipped, &[]) };
    let failed = |observation: &&&Observation| observation.seen == Seen::Failed;
    if let Some(red) = seen.iter().filter(failed).find(|red| Some(red.digest.as_str()) == now) {
        let passed = last.seen == Seen::Passed && last.digest == red.digest;
        return if passed { proof(Verdict::Proved, &[red, last]) } else { proof(Verdict::NeverPassed, &[last]) };
    }
    if let Some(&red) = seen.iter().rfind(failed) {
        return if red == last { proof(Verdict::Weakened, &[red]) } else { proof(Verdict::Weakened, &[red, last]) };
    }
    let unrelated =
        seen.iter().find_map(|run| if let Seen::Unrelated(reason) = &run.seen { Some((reason, run)) } else { None });
    match unrelated {
        Some((reason, run)) => proof(Verdict::FailedForUnrelatedReason(reason.clone()), &[run]),
        None if last.seen == Seen::NotRun => proof(Verdict::NeverRan, &[last]),
        None => proof(Verdict::PassedFromStart, &[last]),
    }
}

/// The line on which a test is defined: the first that names it and is no comment or import.
pub fn test_line(source: &str, name: &str) -> Option<usize> {
    let wordy = |c: char| c.is_alphanumeric() || c == '_';
    let names = |line: &str| {
        line.match_indices(name)
            .any(|(at, _)| !line[..at].ends_with(wordy) && !line[at + name.len()..].starts_with(wordy))
    };
    let other = |line: &str| {
        ["#", "//", "/*", "*", "import ", "use ", "from "].iter().any(|start| line.trim_start().starts_with(start))
    };
    let defines = |line: &str| {
        ["def ", "fn ", "func ", "fun ", "void ", "test", "it(", "it "]
            .iter()
            .any(|word| line.split(name).next().is_some_and(|head| head.contains(word)))
    };
    let candidates = || source.lines().enumerate().filter(|(_, line)| !name.is_empty() && names(line) && !other(line));
    candidates().find(|(_, line)| defines(line)).or(candidates().next()).map(|(index, _)| index)
}

/// A digest of a test with its attributes, blind to what a formatter changes.
pub fn test_digest(source: &str, name: &str) -> Option<String> {
    let lines: Vec<&str> = source.lines().collect();
    let at = test_line(source, name)?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    // A formatter can put the name on a line of its own, below `test(`.
    let at = if at > 0 && lines[at].trim_start().starts_with(['"', '\'', '`']) { at - 1 } else { at };
    let attributes = lines[..at]
        .iter()
        .rev()
        .take_while(|line| line.trim_start().starts_with(['@', '[']) || line.trim_start().starts_with("#["))
        .count();
    let inside = |line: &&&str| {
        let closes = indent(line) == indent(lines[at]) && line.trim_start().starts_with([')', '{']);
        line.trim().is_empty() || indent(line) > indent(lines[at]) || closes
    };
    let body = lines[at + 1..].iter().take_while(inside).count();
    let significant = |c: &char| !c.is_whitespace() && !matches!(c, ',' | ';' | '"' | '\'' | '(' | ')' | '{' | '}');
    let code: String =
        lines[at - attributes..=at + body].iter().flat_map(|line| line.chars()).filter(significant).collect();
    Some(text::digest([code]))
}
