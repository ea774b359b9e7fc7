//! Runs a project's tests in a worktree so that each leaves a record, and proves behaviours by those records.

mod baselines;
pub mod checks;
mod code;
pub mod proving;
mod recorder;
pub mod trial;
pub mod untested;

pub use recorder::{Recorder, Tested};

use crate::agents::Job;
use crate::agents::commands::{self, Origin};
use crate::flow::{Commands, Permit, Stop};
use crate::proof::TestRef;
use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use std::cell::RefCell;

/// Runs a command. Runners that can do so run only the `selection`, unless that is empty.
pub fn run(
    job: &Job,
    permit: &Permit,
    line: &str,
    origin: Origin,
    selection: &[TestRef],
) -> Result<Tested, Stop> {
    let recorder = Recorder::new(
        job,
        &patterns(job, permit, |commands| &commands.report),
        selection,
    )?;
    let last = RefCell::default();

    let finished = commands::run_by(job, permit, line, origin, &[], &|profile| {
        let tested = recorder.run(profile, line)?;
        let finished = tested.finished();
        last.replace(tested);
        Ok(finished)
    })?;
    Ok(Tested {
        output: finished.output,
        ..last.take()
    })
}

/// The patterns that the gate showed, and those that `socratic.toml` has got since. They authorise nothing.
fn patterns(job: &Job, permit: &Permit, of: fn(&Commands) -> &Vec<String>) -> Vec<String> {
    [
        &of(&permit.brief().commands)[..],
        of(&crate::config::project::load(&job.home).commands),
    ]
    .concat()
}

/// Matches these files, globs and folders.
pub fn matcher(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let plain = pattern.trim_start_matches("./").trim_end_matches('/');
        for glob in [plain, &format!("{plain}/**")] {
            let built = GlobBuilder::new(glob).literal_separator(true).build();
            set.add(built.with_context(|| format!("`{pattern}` is not a pattern of files"))?);
        }
    }
    Ok(set.build()?)
}

fn test_command(permit: &Permit) -> &str {
    permit.brief().commands.test.as_deref().unwrap_or("")
}
