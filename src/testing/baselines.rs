//! Remembers the trees on which a command's tests have passed, so that no baseline runs them there
//! again.
//!
//! A failure is never remembered: what mends it, such as an install, may change no file of the
//! tree.

use super::TestRun;
use crate::flow::{Permit, Stop};
use crate::job::Job;
use crate::job::commands::{self, Origin};
use crate::store::disk;
use crate::text;
use anyhow::Result;
use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

const MOST_KEPT: usize = 16;

/// The file that would remember this command's tests on the worktree as it stands.
fn cache_file(job: &Job, permit: &Permit, command: &str) -> Result<PathBuf> {
    let tree = job.worktree()?.snapshot()?.tree;
    let root = job.home.root.to_string_lossy();
    let shown = permit.brief().commands.render();
    let grants = format!("{:?}", commands::grants(job, permit));
    let path = job.caller.env.get("PATH").unwrap_or("");

    let key = text::digest([&tree, &*root, command, &shown, &grants, path]);
    Ok(job.store.scratch(&job.home.top).join("baselines").join(key))
}

pub fn reuse_or_run(job: &Job, permit: &Permit, command: &str) -> Result<TestRun, Stop> {
    let file = cache_file(job, permit, command)?;
    if let Ok(kept) = fs::read(&file)
        && let Ok(records) = serde_json::from_slice(&kept)
    {
        job.log(format!(
            "`{command}` has passed on these very files before."
        ));
        return Ok(TestRun {
            exit: Some(0),
            output: String::new(),
            records: Some(records),
        });
    }
    run_and_keep_in(file, job, permit, command)
}

pub fn run_and_keep(job: &Job, permit: &Permit, command: &str) -> Result<TestRun, Stop> {
    run_and_keep_in(cache_file(job, permit, command)?, job, permit, command)
}

fn run_and_keep_in(
    file: PathBuf,
    job: &Job,
    permit: &Permit,
    command: &str,
) -> Result<TestRun, Stop> {
    let tested = super::run(job, permit, command, Origin::Gate, &[])?;

    // A command that writes files has to run wherever they are expected.
    let is_green = tested.finished().exit == Some(0) && tested.records.is_some();
    if !is_green || cache_file(job, permit, command)? != file {
        let _ = fs::remove_file(&file);
        return Ok(tested);
    }

    if let Some(folder) = file.parent() {
        remove_oldest(folder);
    }
    // Without the file, the next baseline only takes longer.
    let records = serde_json::to_vec(&tested.records).unwrap_or_default();
    let _ = disk::keep(&file, &records);
    Ok(tested)
}

fn remove_oldest(folder: &Path) {
    let mut files: Vec<PathBuf> = disk::children(folder).collect();
    files.sort_by_key(|file| Reverse(file.metadata().and_then(|found| found.modified()).ok()));

    for old in files.iter().skip(MOST_KEPT) {
        let _ = fs::remove_file(old);
    }
}
