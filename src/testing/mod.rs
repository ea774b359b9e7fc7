//! Runs a project's tests in a worktree so that each leaves a record, and proves behaviours by those records.

mod baselines;
pub mod checks;
mod code;
pub mod proving;
mod recorder;
pub mod trial;
pub mod untested;

pub use recorder::{Recorder, Tested};

use crate::flow::{Commands, Permit, Stop};
use crate::job::Job;
use crate::job::commands::{self, Origin};
use crate::proof::TestRef;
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

fn test_command(permit: &Permit) -> &str {
    permit.brief().commands.test.as_deref().unwrap_or("")
}
