//! Brings a journal of an older format up to date.
//!
//! Facts and patches are numbered by their position, and approvals and conversations go by those numbers. So a
//! migration rewrites values in place and adds records at the end, and never removes or inserts one.

use super::Stored;
use crate::flow::Record;
use serde_json::{Value, json};
use std::collections::BTreeSet;

impl Stored for Record {
    fn migrate(from: u64, records: &mut Vec<Value>) {
        if from == 1 {
            move_worktrees_out(records);
        }
    }
}

/// Format 1 kept worktrees in the checkout. Each that is in use is opened again, which takes its work over.
fn move_worktrees_out(records: &mut Vec<Value>) {
    let mut in_use = BTreeSet::new();
    let facts = records
        .iter_mut()
        .filter_map(|record| record.pointer_mut("/commit/facts")?.as_array_mut())
        .flatten();

    for fact in facts {
        let path = fact[0].as_str().unwrap_or("").to_owned();
        let Some((above, name)) = path.rsplit_once('/') else {
            continue;
        };
        let Some(value) = fact.pointer_mut("/1/value") else {
            continue;
        };
        match name {
            "open" if *value == true => {
                *value = json!({});
                in_use.insert(path);
            }
            "removed" => in_use.retain(|open| !open.starts_with(&format!("{above}/"))),
            "save" | "save-merged" if value["Ok"].is_string() => {
                *value = json!({"made": {"commit": value["Ok"]}})
            }
            "save" | "save-merged" => *value = json!({"refused": value["Err"]}),
            "diff" | "fix" | "resolved" if value["tree"].is_string() => read_diff(value),
            _ => {}
        }
    }

    records.push(json!({"commit": {"forget": in_use}}));
}

/// Format 1 stored only the text of a diff, and looked for the files and conflict markers in that.
fn read_diff(seen: &mut Value) {
    let diff = seen["diff"].as_str().unwrap_or("").to_owned();
    let files = diff
        .lines()
        .filter_map(|line| Some(line.strip_prefix("diff --git a/")?.rsplit_once(" b/")?.1));
    seen["files"] = files.collect();
    seen["objection"] = json!(diff.lines().find_map(|line| {
        line.strip_prefix('+')
            .filter(|line| line.starts_with("<<<<<<< "))
    }));
}
