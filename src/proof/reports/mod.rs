//! Reads the machine-readable reports of test runners. Each reader gives none if the text is not in its format.

use super::record::{TestOutcome, TestRecord};
use crate::text::{self, pattern};
use junit_parser::{TestStatus, TestSuite};
use regex::Regex;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// How deep the suites of a JUnit report may be nested.
const DEEPEST: usize = 200;

/// The starts of lines that runners print only because they keep a record, or run one test.
const NOISE: [&str; 4] = [
    "=== RUN ",
    "↓ ",
    "JSON report written to ",
    "Test results written to: ",
];

/// Reads a report of any of the formats that runners share.
pub fn read(report: &str) -> Option<Vec<TestRecord>> {
    if report
        .trim_start_matches('\u{feff}')
        .trim_start()
        .starts_with('<')
    {
        return junit(report);
    }
    printed(report)
}

/// The formats that a runner prints among its other output.
pub fn printed(output: &str) -> Option<Vec<TestRecord>> {
    go(output)
        .or_else(|| libtest(output))
        .or_else(|| tap(output))
}

/// What our own hooks write: a record on each line.
pub fn lines(report: &str) -> Option<Vec<TestRecord>> {
    Some(
        report
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect(),
    )
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn outcome(status: &Value) -> TestOutcome {
    match string(status) {
        "passed" | "pass" => TestOutcome::Passed,
        "failed" | "fail" => TestOutcome::Failed,
        _ => TestOutcome::Skipped,
    }
}

/// A Rust test's path: the module goes with the suite.
fn in_module(suite: &str, path: &str, outcome: TestOutcome) -> TestRecord {
    match path
        .rsplit_once("::")
        .filter(|(module, _)| !module.contains([' ', '[']))
    {
        Some((module, name)) => TestRecord::new(
            format!("{suite}::{module}").trim_start_matches("::"),
            name,
            outcome,
        ),
        None => TestRecord::new(suite, path, outcome),
    }
}

pub fn junit(report: &str) -> Option<Vec<TestRecord>> {
    // The parser goes down by recursion.
    let mut depth = 0usize;
    for tag in report.split('<').filter_map(|tag| tag.split('>').next()) {
        depth += usize::from(tag.starts_with("testsuite") && !tag.ends_with('/'));
        depth = depth.saturating_sub(usize::from(tag.starts_with("/testsuite")));
        if depth > DEEPEST {
            return None;
        }
    }

    let parsed = junit_parser::from_reader(report.as_bytes()).ok()?;
    let (mut suites, mut records): (Vec<&TestSuite>, Vec<TestRecord>) =
        (parsed.suites.iter().collect(), Vec::new());
    while let Some(suite) = suites.pop() {
        suites.extend(&suite.suites);
        for case in &suite.cases {
            let (outcome, message) = match &case.status {
                TestStatus::Success => (TestOutcome::Passed, ""),
                TestStatus::Skipped(_) => (TestOutcome::Skipped, ""),
                TestStatus::Failure(failure) => (TestOutcome::Failed, failure.message.as_str()),
                TestStatus::Error(error) => (TestOutcome::Failed, error.message.as_str()),
            };
            let record = in_module(
                case.classname.as_ref().unwrap_or(&suite.name),
                &case.original_name,
                outcome,
            );
            records.push(TestRecord {
                file: case.file.clone().unwrap_or_default(),
                message: message.to_owned(),
                ..record
            });
        }
    }
    Some(records)
}

/// Jest's JSON, which Vitest writes too.
pub fn jest(report: &str) -> Option<Vec<TestRecord>> {
    let report: Value = serde_json::from_str(report).ok()?;
    let mut records = Vec::new();
    for tested in report["testResults"].as_array()? {
        let (file, first) = (string(&tested["name"]).to_owned(), records.len());
        for test in list(&tested["assertionResults"]) {
            let suite: Vec<&str> = list(&test["ancestorTitles"]).iter().map(string).collect();
            let record = TestRecord::new(
                &suite.join(" > "),
                string(&test["title"]),
                outcome(&test["status"]),
            );
            records.push(TestRecord {
                file: file.clone(),
                message: string(&test["failureMessages"][0]).to_owned(),
                ..record
            });
        }

        if tested["status"] == "failed" && !records[first..].iter().any(TestRecord::has_failed) {
            let message = string(&tested["message"]).replace("● Test suite failed to run", "");
            records.push(TestRecord {
                file,
                message,
                ..TestRecord::new("", "", TestOutcome::Broken)
            });
        }
    }
    Some(records)
}

pub fn rspec(report: &str) -> Option<Vec<TestRecord>> {
    let report: Value = serde_json::from_str(report).ok()?;
    let record = |example: &Value| {
        let name = string(&example["description"]);
        let suite = string(&example["full_description"])
            .strip_suffix(name)
            .unwrap_or("")
            .trim();
        TestRecord {
            file: string(&example["file_path"])
                .trim_start_matches("./")
                .to_owned(),
            message: string(&example["exception"]["message"]).to_owned(),
            ..TestRecord::new(suite, name, outcome(&example["status"]))
        }
    };
    let mut records: Vec<TestRecord> = report["examples"].as_array()?.iter().map(record).collect();

    if report["summary"]["errors_outside_of_examples_count"]
        .as_u64()
        .is_some_and(|count| count > 0)
    {
        let message = string(&report["messages"][0]).to_owned();
        records.push(TestRecord {
            message,
            ..TestRecord::new("", "outside of examples", TestOutcome::Broken)
        });
    }
    Some(records)
}

fn go_event(line: &str) -> Option<Value> {
    let event: Value = serde_json::from_str(line.starts_with('{').then_some(line)?).ok()?;
    (event["Action"].is_string()
        && (event["Package"].is_string() || event["ImportPath"].is_string()))
    .then_some(event)
}

/// Output with the events of `go test -json` turned back into the text that they carry.
pub fn readable(output: &str) -> String {
    let line = |line: &str| {
        go_event(line).map_or_else(
            || line.to_owned(),
            |event| string(&event["Output"]).to_owned(),
        )
    };
    let is_noise = |line: &str| {
        NOISE
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    output
        .split_inclusive('\n')
        .map(line)
        .filter(|line| !is_noise(line))
        .collect()
}

fn go(output: &str) -> Option<Vec<TestRecord>> {
    let (mut records, mut is_go) = (Vec::new(), false);
    let (mut running, mut with_failures) = (BTreeSet::new(), BTreeSet::new());

    for event in output.lines().filter_map(go_event) {
        is_go = true;
        let (package, test) = (
            string(&event["Package"]).to_owned(),
            string(&event["Test"]).to_owned(),
        );
        match (string(&event["Action"]), test.is_empty()) {
            ("run", false) => drop(running.insert((package, test))),
            ("pass" | "fail" | "skip", false) => {
                records.push(TestRecord::new(&package, &test, outcome(&event["Action"])));
                with_failures.extend((event["Action"] == "fail").then(|| package.clone()));
                running.remove(&(package, test));
            }
            ("fail", true) if !with_failures.contains(&package) => {
                records.push(TestRecord::new(&package, "", TestOutcome::Broken));
            }
            _ => {}
        }
    }

    // A time-out or an exit ends the package's program, with no word on the test that caused it.
    records.extend(
        running
            .iter()
            .map(|(package, test)| TestRecord::new(package, test, TestOutcome::Failed)),
    );
    is_go.then_some(records)
}

static TARGET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s+(?:Running (?:unittests )?(.+) \(.*[/\\](.+)-[0-9a-f]+(?:\.exe)?\)|(Doc-tests .+))$",
    )
});
static STARTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running \d+ tests?$"));
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^test (.+?)(?: \(line \d+\))?(?: - (?:should panic|compile(?: fail)?))? \.\.\. (.*)")
});

fn libtest(output: &str) -> Option<Vec<TestRecord>> {
    let (mut records, mut is_libtest) = (Vec::new(), false);
    let (mut target, mut is_listing, mut is_running, mut unfinished) =
        (String::new(), false, false, None);

    for line in output.lines() {
        let named = TARGET.captures(line).filter(|_| is_listing || !is_running);
        if let Some(found) = named {
            // The program before it has died without a summary.
            records.extend(
                std::mem::take(&mut is_running)
                    .then(|| TestRecord::new(&target, "", TestOutcome::Broken)),
            );
            let parts = [2, 1, 3]
                .into_iter()
                .filter_map(|group| Some(found.get(group)?.as_str()));
            target = parts.collect::<Vec<_>>().join(" ");
        } else if !is_running && STARTED.is_match(line) {
            (is_libtest, is_running, is_listing) = (true, true, true);
        } else if line.starts_with("test result: ") {
            is_running = false;
        } else if line == "failures:" || line == "successes:" {
            // What follows is the tests' own output, which may look like anything.
            is_listing = false;
        } else if is_running && is_listing {
            let found = RESULT.captures(line).map(|found| found.extract::<2>().1);
            unfinished = found.map(|[name, _]| name).or(unfinished);
            let outcome = match found
                .map_or(line, |[_, status]| status)
                .split([' ', ','])
                .next()
            {
                Some("ok") => TestOutcome::Passed,
                Some("FAILED") => TestOutcome::Failed,
                Some("ignored") => TestOutcome::Skipped,
                _ => continue,
            };
            records.extend(
                unfinished
                    .take()
                    .map(|name| in_module(&target, name, outcome)),
            );
        }
    }

    records.extend(is_running.then(|| TestRecord::new(&target, "", TestOutcome::Broken)));
    is_libtest.then_some(records)
}

static TAP_PLAN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(?:TAP version \d+|1\.\.\d+)\b"));
static TAP_RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^( *)(not )?ok\b *\d* *(?:- )?(.*?)(?: +# *(?i:(skip|todo).*|time=.*))?$")
});

fn tap(output: &str) -> Option<Vec<TestRecord>> {
    let mut records: Vec<TestRecord> = Vec::new();
    let (mut is_in_details, mut groups) = (false, BTreeMap::new());

    for line in TAP_PLAN.is_match(output).then_some(output)?.lines() {
        if is_in_details || line.trim() == "---" {
            is_in_details = line.trim() != "..." && (line.starts_with(' ') || line.is_empty());
            let failed = records
                .last_mut()
                .filter(|last| last.has_failed() && last.message.len() < 2000);
            failed
                .into_iter()
                .filter(|_| line.trim() != "---")
                .for_each(|last| last.message += &format!("{line}\n"));
        } else if let Some(title) = line.trim_start().strip_prefix("# Subtest: ") {
            groups.insert(line.len() - line.trim_start().len(), title);
        } else if line.starts_with("Bail out!") {
            records.push(TestRecord {
                message: text::headline(line, 200),
                ..TestRecord::new("", "Bail out!", TestOutcome::Broken)
            });
        } else if let Some(found) = TAP_RESULT.captures(line) {
            let outcome = match (found.get(4), found.get(2)) {
                (Some(_), _) => TestOutcome::Skipped,
                (None, Some(_)) => TestOutcome::Failed,
                (None, None) => TestOutcome::Passed,
            };
            // AVA puts the file before the title.
            let title = found[3].replace("\\#", "#");
            let (prefix, name) = title.rsplit_once(" › ").unwrap_or(("", &title));
            let around = groups
                .range(..found[1].len())
                .map(|(_, title)| *title)
                .chain([prefix]);
            let suite: Vec<&str> = around.filter(|part| !part.is_empty()).collect();
            records.push(TestRecord::new(&suite.join(" > "), name, outcome));
        }
    }
    Some(records)
}
