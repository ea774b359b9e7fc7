//! Brings a journal of an older format up to date.
//!
//! Facts and patches are numbered by their position, and approvals and conversations go by those
//! numbers. So a migration rewrites values in place and adds records at the end, and never removes
//! or inserts one.

use super::Stored;
use crate::flow::Record;
use crate::text::diff::CONFLICT_MARKER;
use serde_json::{Value, json};
use std::collections::BTreeSet;

impl Stored for Record {
    fn migrate(from: u64, records: &mut Vec<Value>) {
        if from == 1 {
            move_worktrees_out(records);
        }
    }
}

/// Format 1 kept worktrees in the checkout. The journal forgets that it has opened each one that is
/// in use, so it is opened again, which takes its work over.
fn move_worktrees_out(records: &mut Vec<Value>) {
    let mut in_use = BTreeSet::new();
    for (path, value) in facts(records) {
        let Some((parent, name)) = path.rsplit_once('/') else {
            continue;
        };
        match name {
            "open" if *value == true => {
                *value = json!({});
                in_use.insert(path.to_owned());
            }
            "removed" => in_use.retain(|open| !open.starts_with(&format!("{parent}/"))),
            "save" | "save-merged" => *value = commit_outcome(value),
            "diff" | "fix" | "resolved" if value["tree"].is_string() => describe_diff(value),
            _ => {}
        }
    }

    records.push(json!({"commit": {"forget": in_use}}));
}

/// The path and the value of every fact of format 1.
fn facts(records: &mut [Value]) -> impl Iterator<Item = (&str, &mut Value)> {
    let lists = records
        .iter_mut()
        .filter_map(|record| record.pointer_mut("/commit/facts")?.as_array_mut());
    lists
        .flatten()
        .filter_map(|pair| match pair.as_array_mut()?.as_mut_slice() {
            [path, fact] => Some((path.as_str()?, fact.get_mut("value")?)),
            _ => None,
        })
}

/// Format 1 stored the outcome of a commit as a `Result`.
fn commit_outcome(result: &Value) -> Value {
    if result["Ok"].is_string() {
        json!({"made": {"commit": result["Ok"]}})
    } else {
        json!({"refused": result["Err"]})
    }
}

/// Format 1 stored only the text of a diff, and looked for the files and conflict markers in that.
fn describe_diff(fact: &mut Value) {
    let diff = fact["diff"].as_str().unwrap_or("").to_owned();
    let files = diff.lines().filter_map(|line| {
        let (_, new_name) = line.strip_prefix("diff --git a/")?.rsplit_once(" b/")?;
        Some(new_name)
    });
    let mut added = diff.lines().filter_map(|line| line.strip_prefix('+'));

    fact["files"] = files.collect();
    fact["objection"] = json!(added.find(|line| line.starts_with(CONFLICT_MARKER)));
}
