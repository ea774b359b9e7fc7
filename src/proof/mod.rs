//! Proof that a test holds a behaviour: it passes on the final tree, and fails without the change to the code.

pub mod citation;
pub mod drift;
pub mod hunks;
pub mod quotation;
pub mod record;
pub mod reports;
pub mod shift;
pub mod sides;

use crate::text::{self, pattern};
use record::{TestOutcome, TestRecord};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRef {
    pub file: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObservedResult {
    Failed,
    Passed,
    /// The command failed, but not because of what the test checks.
    Unrelated(String),
    /// The command passed without running the test.
    NotRun,
}

impl ObservedResult {
    /// What a run shows of one test. The output only supplies a reason.
    pub fn of(test: &TestRef, records: Option<&[TestRecord]>, output: &str) -> Self {
        let all = records.unwrap_or_default();
        let own = test.find(all);
        let has = |outcome| own.iter().any(|record| record.outcome == outcome);
        let broken = own
            .iter()
            .copied()
            .chain(all.iter().filter(|_| own.is_empty()))
            .find(|it| it.outcome == TestOutcome::Broken);

        let error = || {
            output
                .lines()
                .find(|line| line.to_lowercase().contains("error"))
                .unwrap_or("there is no record of it")
        };
        match broken {
            _ if has(TestOutcome::Failed) => Self::Failed,
            Some(broken) if !broken.message.is_empty() => {
                Self::Unrelated(text::headline(&broken.message, 100))
            }
            None if has(TestOutcome::Passed) => Self::Passed,
            None if records.is_some() => Self::NotRun,
            _ => Self::Unrelated(text::headline(error().trim(), 100)),
        }
    }
}

/// One run of one test, by the daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub behavior: String,
    pub test: TestRef,
    pub command: String,
    pub seen: ObservedResult,
    pub output: String,
    /// The worktree at the time.
    #[serde(default)]
    pub tree: String,
    /// Whether the runner was asked for this test only.
    #[serde(default)]
    pub was_selected: bool,
    /// The number of a behaviour that the plan does not list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_as: Option<usize>,
}

/// A behaviour, with the runs that the implementer has asked for. The last names its test.
#[derive(Clone, Debug)]
pub struct Claim {
    pub behavior: String,
    pub runs: Vec<Observation>,
}

impl Claim {
    /// Those of the listed behaviours, and then of the added ones.
    pub fn all(behaviors: &[String], observations: &[Observation]) -> Vec<Self> {
        let listed = behaviors.iter().map(|behavior| Self {
            behavior: behavior.clone(),
            runs: observations
                .iter()
                .filter(|run| run.behavior == *behavior)
                .cloned()
                .collect(),
        });

        let mut added: BTreeMap<usize, Vec<Observation>> = BTreeMap::new();
        for run in observations
            .iter()
            .filter(|run| !behaviors.contains(&run.behavior))
        {
            run.added_as
                .into_iter()
                .for_each(|number| added.entry(number).or_default().push(run.clone()));
        }
        let claim = |runs: Vec<Observation>| {
            let stated = runs
                .iter()
                .rfind(|run| run.behavior != run.test.name)
                .or(runs.last());
            Self {
                behavior: stated.map(|run| run.behavior.clone()).unwrap_or_default(),
                runs,
            }
        };
        listed.chain(added.into_values().map(claim)).collect()
    }

    pub fn test(&self) -> Option<&TestRef> {
        self.runs.last().map(|run| &run.test)
    }

    pub fn has_failed(&self) -> bool {
        self.runs
            .iter()
            .any(|run| run.seen == ObservedResult::Failed && Some(&run.test) == self.test())
    }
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
    Flaky,
    CannotTell,
    /// Its test is that of the behaviour with this number.
    Shared(usize),
}

impl Verdict {
    pub fn describe(&self) -> String {
        match self {
            Self::Proved => "its test fails without the change, and passes with it".to_owned(),
            Self::Skipped => "skipped: no test was offered for it".to_owned(),
            Self::PassedFromStart => {
                "its test passed from the start, so it proves nothing".to_owned()
            }
            Self::FailedForUnrelatedReason(reason) => format!(
                "without the change its test fails only for an unrelated reason ({reason}), and no stub lets it run"
            ),
            Self::Weakened => {
                "its test was weakened: it failed once, but now passes without the change"
                    .to_owned()
            }
            Self::NeverPassed => "its test fails".to_owned(),
            Self::NeverRan => "its test is skipped, or the test command does not run it".to_owned(),
            Self::Flaky => {
                "its test is flaky: it failed, and then passed on the same files".to_owned()
            }
            Self::CannotTell => "cannot tell, since there is no record of its test".to_owned(),
            Self::Shared(other) => {
                format!("it has no test of its own, only that of behaviour {other}")
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub behavior: String,
    pub verdict: Verdict,
    #[serde(default)]
    pub test: Option<TestRef>,
    /// The run without the change that the verdict rests on.
    pub runs: Vec<Observation>,
}

/// Why work is not done.
pub struct Fault {
    pub summary: String,
    pub detail: String,
}

/// What a test's records on the final tree show by themselves.
pub fn on_the_final_tree(green: &[&TestRecord], flaky: &[String]) -> Verdict {
    match () {
        () if green.iter().any(|record| record.has_failed()) => Verdict::NeverPassed,
        () if green
            .iter()
            .all(|record| record.outcome == TestOutcome::Skipped) =>
        {
            Verdict::NeverRan
        }
        () if green.iter().any(|record| flaky.contains(&record.id())) => Verdict::Flaky,
        () => Verdict::PassedFromStart,
    }
}

/// Whether a case that fails in `red` passes in `green`. Where two suites have a test of that name, it must in both.
pub fn has_turned_green(red: &[&TestRecord], green: &[&TestRecord]) -> bool {
    let has_failed = |passed: &TestRecord| {
        // AVA names only as much of a file's path as tells it from the others in that run.
        let is_its = |other: &&&TestRecord| {
            passed.suite.ends_with(&other.suite)
                && [&other.name, other.function()].contains(&&*passed.name)
        };
        passed.outcome == TestOutcome::Passed
            && red
                .iter()
                .filter(is_its)
                .any(|other| other.outcome == TestOutcome::Failed)
    };
    // rstest gives each case a name of its own in one suite, and a title can stand in several.
    green.iter().all(|one| {
        green
            .iter()
            .any(|other| other.suite == one.suite && has_failed(other))
    })
}

static MISSING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:ImportError|ModuleNotFoundError|NameError|AttributeError)\b|is not (?:a function|a constructor|defined)|Cannot find (?:module|package)|undefined method|uninitialized constant",
    )
});

/// The message of a test that fails only because what it calls is not there. Any test of it would, so a stub tells more.
pub fn missing_name<'r>(red: &[&'r TestRecord]) -> Option<&'r str> {
    let failed: Vec<&TestRecord> = red
        .iter()
        .copied()
        .filter(|record| record.outcome == TestOutcome::Failed)
        .collect();
    let is_only_that = failed
        .iter()
        .all(|record| MISSING_NAME.is_match(&record.message));
    failed
        .first()
        .filter(|_| is_only_that)
        .map(|record| record.message.as_str())
}

/// The line on which a test is defined: the first that names it and is no comment or import.
pub fn test_line(source: &str, name: &str) -> Option<usize> {
    let wordy = |c: char| c.is_alphanumeric() || c == '_';
    let names = |line: &str| {
        line.match_indices(name).any(|(at, _)| {
            !line[..at].ends_with(wordy) && !line[at + name.len()..].starts_with(wordy)
        })
    };
    let other = |line: &str| {
        ["#", "//", "/*", "*", "import ", "use ", "from "]
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let defines = |line: &str| {
        [
            "def ", "fn ", "func ", "fun ", "void ", "test", "it(", "it ",
        ]
        .iter()
        .any(|word| {
            line.split(name)
                .next()
                .is_some_and(|head| head.contains(word))
        })
    };
    let candidates = || {
        source
            .lines()
            .enumerate()
            .filter(|(_, line)| !name.is_empty() && names(line) && !other(line))
    };
    candidates()
        .find(|(_, line)| defines(line))
        .or(candidates().next())
        .map(|(index, _)| index)
}
