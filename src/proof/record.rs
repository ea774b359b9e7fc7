//! The record of each test that a run has given, and how to find one test among them.

use super::TestRef;
use crate::text::pattern;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Skipped,
    Failed,
    /// A test, or a file of them, could not be loaded, built or set up.
    Broken,
}

/// A runner leaves empty what it does not know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRecord {
    pub file: String,
    pub suite: String,
    /// With its parameters.
    pub name: String,
    pub outcome: TestOutcome,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// What a title in the source has where the record has a value.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%[sdifjopO#$]|[$#]\{[^}]*\}|\$[\w.]+"));

impl TestRecord {
    pub fn new(suite: &str, name: &str, outcome: TestOutcome) -> Self {
        Self {
            file: String::new(),
            suite: suite.to_owned(),
            name: name.to_owned(),
            outcome,
            message: String::new(),
        }
    }

    /// Its identity, as people are shown it.
    pub fn id(&self) -> String {
        let parts = [&self.file, &self.suite, &self.name]
            .into_iter()
            .filter(|part| !part.is_empty());
        parts.map(String::as_str).collect::<Vec<_>>().join("::")
    }

    pub fn has_failed(&self) -> bool {
        self.outcome >= TestOutcome::Failed
    }

    /// The name without its parameters or subtest.
    pub fn function(&self) -> &str {
        let head = self
            .name
            .split(['[', '(', '/'])
            .next()
            .unwrap_or("")
            .trim_end();
        if is_identifier(head) {
            head
        } else {
            &self.name
        }
    }

    /// Whether `name` is this test's own, after some of what it stands in.
    fn has_long_name(&self, name: &str) -> bool {
        let Some(around) = [&self.name, self.function()]
            .into_iter()
            .find_map(|own| name.strip_suffix(own))
        else {
            return false;
        };
        let place = format!("{} {}", self.file, self.suite);
        let is_set_apart = around.ends_with([':', '.', ' ', '#']);
        is_set_apart && words(around).all(|word| words(&place).any(|other| other == word))
    }
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

impl TestRef {
    /// The name as the source has it: without the class or module before it, and the parameters after it.
    pub fn bare_name(&self) -> &str {
        let head = self.name.split('[').next().unwrap_or("");
        let head = head
            .rsplit("::")
            .next()
            .unwrap_or(head)
            .split(['/', '('])
            .next()
            .unwrap_or("");
        match head.rsplit(['.', '#']).next() {
            Some(last) if is_identifier(last) && !head.contains(' ') => last,
            _ => self
                .name
                .rsplit(" > ")
                .flat_map(|part| part.rsplit(" › "))
                .next()
                .unwrap_or(&self.name),
        }
    }

    /// A regular expression that finds the bare name, whatever stands for its placeholders.
    pub fn pattern(&self) -> String {
        let escape = |part: &str| {
            part.chars()
                .map(|c| if c.is_alphanumeric() { c } else { '.' })
                .collect::<String>()
        };
        PLACEHOLDER
            .split(self.bare_name())
            .map(escape)
            .collect::<Vec<_>>()
            .join(".*")
    }

    /// This test's records: several if it has parameters. Another file's test of the same name is not among them.
    pub fn find<'r>(&self, records: &'r [TestRecord]) -> Vec<&'r TestRecord> {
        let name = self.name.as_str();
        let template = PLACEHOLDER.is_match(name).then(|| {
            let parts: Vec<String> = PLACEHOLDER.split(name).map(regex::escape).collect();
            Regex::new(&format!("(?s)^{}$", parts.join(".*"))).ok()
        });
        let ways: [&dyn Fn(&TestRecord) -> bool; 4] = [
            &|record| {
                record.name == name || (record.function() == name && !record.name.contains('/'))
            },
            &|record| {
                record.has_long_name(name)
                    || (name.contains('/') && record.name == name.replace(' ', "_"))
            },
            &|record| {
                template
                    .iter()
                    .flatten()
                    .any(|template| template.is_match(&record.name))
            },
            // rstest and its like make a module of the function, with a test for each case.
            &|record| {
                record
                    .suite
                    .strip_suffix(name)
                    .is_some_and(|around| around.ends_with("::"))
            },
        ];

        let tests: Vec<&TestRecord> = records
            .iter()
            .filter(|record| !record.name.is_empty())
            .collect();
        let here: Vec<&TestRecord> = tests
            .into_iter()
            .filter(|record| self.may_hold(record))
            .collect();
        let named = |way: &&dyn Fn(&TestRecord) -> bool| {
            here.iter().copied().filter(|record| way(record)).collect()
        };
        let mut found: Vec<&TestRecord> = ways
            .iter()
            .map(named)
            .find(|found: &Vec<_>| !found.is_empty())
            .unwrap_or_default();

        let nearest = found.iter().map(|record| self.nearness(record)).max();
        found.retain(|record| Some(self.nearness(record)) == nearest);
        found
    }

    /// A runner may name a file from another folder, or name what it was compiled to.
    fn may_hold(&self, record: &TestRecord) -> bool {
        let stem = |file: &str| {
            file.rsplit('/')
                .next()
                .and_then(|name| name.split('.').next())
                .map(str::to_owned)
        };
        let is_compiled = record.file.ends_with("js") && !self.file.ends_with("js");
        record.file.is_empty()
            || record.file == self.file
            || self.file.ends_with(&format!("/{}", record.file))
            || (is_compiled && stem(&record.file) == stem(&self.file))
    }

    /// How much of this test's path a record repeats, for runners that name a package or module instead of a file.
    fn nearness(&self, record: &TestRecord) -> isize {
        if record.file == self.file {
            return isize::MAX;
        }
        let is_shared = |word: &&str| words(&self.file).any(|other| other == *word);
        let (shared, other): (Vec<&str>, Vec<&str>) = words(&record.suite).partition(is_shared);
        // Go's root package has no word of the path, and is told by having no further one.
        let further = if self.file.ends_with(".go") {
            other.len()
        } else {
            0
        };
        100 * shared.len() as isize - further as isize
    }
}
