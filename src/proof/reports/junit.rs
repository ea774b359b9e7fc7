//! JUnit's XML, which most runners can write.

use crate::proof::record::{TestOutcome, TestRecord};
use junit_parser::{TestCase, TestStatus, TestSuite};

/// How deep suites may be nested, since the parser goes down by recursion.
const DEEPEST: usize = 200;

pub fn junit(report: &str) -> Option<Vec<TestRecord>> {
    if is_too_deep(report) {
        return None;
    }
    let parsed = junit_parser::from_reader(report.as_bytes()).ok()?;

    let mut suites: Vec<&TestSuite> = parsed.suites.iter().collect();
    let mut records = Vec::new();
    while let Some(suite) = suites.pop() {
        suites.extend(&suite.suites);
        records.extend(suite.cases.iter().map(|case| record(suite, case)));
    }
    Some(records)
}

fn is_too_deep(report: &str) -> bool {
    let mut depth = 0usize;
    for tag in report.split('<').filter_map(|tag| tag.split('>').next()) {
        if tag.starts_with("testsuite") && !tag.ends_with('/') {
            depth += 1;
        } else if tag.starts_with("/testsuite") {
            depth = depth.saturating_sub(1);
        }

        if depth > DEEPEST {
            return true;
        }
    }
    false
}

fn record(suite: &TestSuite, case: &TestCase) -> TestRecord {
    let (outcome, message) = match &case.status {
        TestStatus::Success => (TestOutcome::Passed, ""),
        TestStatus::Skipped(_) => (TestOutcome::Skipped, ""),
        TestStatus::Failure(failure) => (TestOutcome::Failed, failure.message.as_str()),
        TestStatus::Error(error) => (TestOutcome::Failed, error.message.as_str()),
    };

    let suite = case.classname.as_ref().unwrap_or(&suite.name);
    TestRecord {
        file: case.file.clone().unwrap_or_default(),
        message: message.to_owned(),
        ..TestRecord::in_module(suite, &case.original_name, outcome)
    }
}
