//! What has become of each test between two runs of a command.

use super::record::{TestOutcome, TestRecord};
use crate::text::pattern;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shift {
    /// The tests that fail only now.
    pub new_failures: Vec<String>,
    /// Those that failed only now, and passed when the command was run again.
    pub flaky: Vec<String>,
    pub lost: Vec<Lost>,
}

/// A test that ran before, and does not now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lost {
    pub id: String,
    pub file: String,
    pub function: String,
    pub is_skipped: bool,
}

/// pytest names a parameter that is no plain value by its row, as in `test_it[options3]`, and a new row moves the rest.
static POSITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\[-][A-Za-z_<][A-Za-z_>]*)\d+\b"));

type Pair<'r> = (Option<&'r TestRecord>, Option<&'r TestRecord>);

/// Pairs the records that have the same key, and returns those of each side that are left over.
fn pair_by<'r, K: Ord>(
    sides: [Vec<&'r TestRecord>; 2],
    key: impl Fn(&TestRecord) -> K,
    pairs: &mut Vec<Pair<'r>>,
) -> [Vec<&'r TestRecord>; 2] {
    let [before, after] = sides;
    let mut waiting: BTreeMap<K, Vec<&TestRecord>> = BTreeMap::new();
    before
        .into_iter()
        .rev()
        .for_each(|record| waiting.entry(key(record)).or_default().push(record));

    let mut new = Vec::new();
    for record in after {
        match waiting.get_mut(&key(record)).and_then(Vec::pop) {
            Some(earlier) => pairs.push((Some(earlier), Some(record))),
            None => new.push(record),
        }
    }
    [waiting.into_values().flatten().collect(), new]
}

/// Each test before and after. Two tests can have one identity, and a test can move to another file or suite.
fn pairs<'r>(before: &'r [TestRecord], after: &'r [TestRecord]) -> Vec<Pair<'r>> {
    let (mut pairs, all) = (
        Vec::new(),
        [before.iter().collect(), after.iter().collect()],
    );
    let left = pair_by(all, TestRecord::id, &mut pairs);
    let renumbered = |record: &TestRecord| {
        (
            POSITION.replace_all(&record.id(), "$1").into_owned(),
            record.outcome,
        )
    };
    let left = pair_by(left, renumbered, &mut pairs);
    let moved = |record: &TestRecord| {
        (
            if record.name.is_empty() {
                record.id()
            } else {
                record.name.clone()
            },
            record.outcome,
        )
    };
    let [gone, new] = pair_by(left, moved, &mut pairs);

    pairs.extend(gone.into_iter().map(|record| (Some(record), None)));
    pairs.extend(new.into_iter().map(|record| (None, Some(record))));
    pairs
}

impl Shift {
    pub fn between(before: &[TestRecord], after: &[TestRecord]) -> Self {
        let mut shift = Self::default();
        let is_passing = |test: &TestRecord| {
            let same =
                |other: &&TestRecord| (&other.file, &other.suite) == (&test.file, &test.suite);
            after
                .iter()
                .filter(same)
                .any(|other| other.name == test.function() && other.outcome == TestOutcome::Passed)
        };

        for (earlier, now) in pairs(before, after) {
            match (earlier, now) {
                (_, Some(now))
                    if now.has_failed() && !earlier.is_some_and(TestRecord::has_failed) =>
                {
                    shift.new_failures.push(now.id())
                }
                // unittest has a record of a subtest only while it fails.
                (Some(test), None) if test.outcome == TestOutcome::Failed && is_passing(test) => {}
                (Some(test), _)
                    if matches!(test.outcome, TestOutcome::Passed | TestOutcome::Failed)
                        && now.is_none_or(|now| now.outcome == TestOutcome::Skipped) =>
                {
                    let (id, file, function) =
                        (test.id(), test.file.clone(), test.function().to_owned());
                    shift.lost.push(Lost {
                        id,
                        file,
                        function,
                        is_skipped: now.is_some(),
                    });
                }
                _ => {}
            }
        }
        shift
    }
}

impl Lost {
    /// Whether a sentence of the plan names it, or its file, and speaks of taking something away.
    pub fn is_planned(&self, plan: &str) -> bool {
        const VERBS: [&str; 8] = [
            "remov", "delet", "drop", "skip", "replac", "renam", "retir", "disabl",
        ];
        const DENIALS: [&str; 6] = ["not", "never", "no", "without", "don't", "keep"];

        let mut sentences = plan
            .lines()
            .flat_map(|line| line.split(". ").flat_map(|part| part.split("; ")));
        sentences.any(|sentence| {
            let (plain, wordy) = (sentence.replace('`', ""), |c: char| {
                c.is_alphanumeric() || c == '_'
            });
            let is_whole = |(at, name): (usize, &str)| {
                !plain[..at].ends_with(wordy) && !plain[at + name.len()..].starts_with(wordy)
            };
            let lower = plain.replace(&self.function, " ").to_lowercase();
            let words: Vec<&str> = lower
                .split_whitespace()
                .map(|word| word.trim_matches([',', '.', ':', '*']))
                .collect();
            let is_verb = |word: &&str| VERBS.iter().any(|verb| word.starts_with(verb));

            // A file is named in a plan for many reasons, so the verb has to stand beside it.
            let file = self.file.to_lowercase();
            let names_file = words.windows(3).chain(words.windows(2)).any(|near| {
                !file.is_empty() && near.contains(&file.as_str()) && near.iter().any(is_verb)
            });
            let names_test =
                plain.match_indices(&self.function).any(is_whole) && words.iter().any(is_verb);
            (names_test || names_file) && !words.iter().any(|word| DENIALS.contains(word))
        })
    }
}
