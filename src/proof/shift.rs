//! What has become of each test between two runs of a command.

use super::record::{TestOutcome, TestRecord};
use super::words::has_whole_word;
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

/// pytest names a parameter that is no plain value by its row, as in `test_it[options3]`, and a new
/// row moves the rest.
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
    for record in before.into_iter().rev() {
        waiting.entry(key(record)).or_default().push(record);
    }

    let mut new = Vec::new();
    for record in after {
        match waiting.get_mut(&key(record)).and_then(Vec::pop) {
            Some(earlier) => pairs.push((Some(earlier), Some(record))),
            None => new.push(record),
        }
    }
    [waiting.into_values().flatten().collect(), new]
}

/// Each test before and after. Two tests can have one identity, and a test can move to another file
/// or suite.
fn pairs<'r>(before: &'r [TestRecord], after: &'r [TestRecord]) -> Vec<Pair<'r>> {
    let without_position = |record: &TestRecord| {
        let id = POSITION.replace_all(&record.id(), "$1").into_owned();
        (id, record.outcome)
    };
    let without_place = |record: &TestRecord| match record.name.as_str() {
        "" => (record.id(), record.outcome),
        name => (name.to_owned(), record.outcome),
    };

    let mut pairs = Vec::new();
    let all = [before.iter().collect(), after.iter().collect()];
    let left = pair_by(all, TestRecord::id, &mut pairs);
    let left = pair_by(left, without_position, &mut pairs);
    let [gone, new] = pair_by(left, without_place, &mut pairs);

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
                    if test.has_run()
                        && now.is_none_or(|now| now.outcome == TestOutcome::Skipped) =>
                {
                    shift.lost.push(Lost {
                        id: test.id(),
                        file: test.file.clone(),
                        function: test.function().to_owned(),
                        is_skipped: now.is_some(),
                    });
                }
                _ => {}
            }
        }
        shift
    }
}

/// How the verbs start with which a plan takes a test away.
const REMOVING_VERBS: [&str; 8] = [
    "remov", "delet", "drop", "skip", "replac", "renam", "retir", "disabl",
];
const DENIALS: [&str; 6] = ["not", "never", "no", "without", "don't", "keep"];

impl Lost {
    /// Whether a sentence of the plan names it, or its file, and speaks of taking something away.
    pub fn is_planned(&self, plan: &str) -> bool {
        plan.lines()
            .flat_map(|line| line.split(". "))
            .flat_map(|part| part.split("; "))
            .any(|sentence| self.is_removed_by(sentence))
    }

    fn is_removed_by(&self, sentence: &str) -> bool {
        let sentence = sentence.replace('`', "");
        // The test's own name may hold a verb or a denial.
        let rest = sentence.replace(&self.function, " ").to_lowercase();
        let words: Vec<&str> = rest
            .split_whitespace()
            .map(|word| word.trim_matches([',', '.', ':', '*']))
            .collect();
        if words.iter().any(|word| DENIALS.contains(word)) {
            return false;
        }

        let is_verb = |word: &&str| REMOVING_VERBS.iter().any(|verb| word.starts_with(verb));
        if has_whole_word(&sentence, &self.function) && words.iter().any(is_verb) {
            return true;
        }

        // A file is named in a plan for many reasons, so the verb has to stand beside it.
        let file = self.file.to_lowercase();
        let mut neighbours = words.windows(3).chain(words.windows(2));
        !file.is_empty()
            && neighbours.any(|near| near.contains(&file.as_str()) && near.iter().any(is_verb))
    }
}
