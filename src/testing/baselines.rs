//! Remembers the trees on which a command's tests have passed, so that no baseline runs them there again.
//!
//! A failure is never remembered: what mends it, such as an install, may change no file of the tree.

use super::Tested;
use crate::flow::{Permit, Stop};
use crate::job::Job;
use crate::job::commands::{self, Origin};
use crate::store::disk;
use crate::text;
use anyhow::Result;
use std::fs;
use std::path::PathBuf;

const MOST_KEPT: usize = 16;

/// The file for the worktree as it stands.
fn place(job: &Job, permit: &Permit, command: &str) -> Result<PathBuf> {
    let (shown, grants) = (
        permit.brief().commands.render(),
        format!("{:?}", commands::grants(job, permit)),
    );
    let (tree, root) = (
        job.worktree()?.snapshot()?.tree,
        job.home.root.to_string_lossy(),
    );
    let key = text::digest([
        &tree,
        &*root,
        command,
        &shown,
        &grants,
        job.caller.env.get("PATH").unwrap_or(""),
    ]);
    Ok(job.store.scratch(&job.home.top).join("baselines").join(key))
}

pub fn reuse_or_run(job: &Job, permit: &Permit, command: &str) -> Result<Tested, Stop> {
    let file = place(job, permit, command)?;
    match fs::read(&file)
        .ok()
        .and_then(|kept| serde_json::from_slice(&kept).ok())
    {
        Some(records) => {
            job.log(format!(
                "`{command}` has passed on these very files before."
            ));
            Ok(Tested {
                exit: Some(0),
                output: String::new(),
                records: Some(records),
            })
        }
        None => run_and_keep_in(file, job, permit, command),
    }
}

pub fn run_and_keep(job: &Job, permit: &Permit, command: &str) -> Result<Tested, Stop> {
    run_and_keep_in(place(job, permit, command)?, job, permit, command)
}

fn run_and_keep_in(
    file: PathBuf,
    job: &Job,
    permit: &Permit,
    command: &str,
) -> Result<Tested, Stop> {
    let tested = super::run(job, permit, command, Origin::Gate, &[])?;

    // A command that writes files has to run wherever they are expected.
    let is_green = tested.finished().exit == Some(0) && tested.records.is_some();
    if !is_green || place(job, permit, command)? != file {
        let _ = fs::remove_file(&file);
        return Ok(tested);
    }

    let mut kept: Vec<PathBuf> = file.parent().into_iter().flat_map(disk::children).collect();
    kept.sort_by_key(|other| {
        std::cmp::Reverse(other.metadata().and_then(|found| found.modified()).ok())
    });
    kept.iter()
        .skip(MOST_KEPT)
        .for_each(|old| drop(fs::remove_file(old)));
    let _ = disk::keep(
        &file,
        &serde_json::to_vec(&tested.records).unwrap_or_default(),
    );
    Ok(tested)
}
