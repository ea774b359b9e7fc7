//! Effects that run the project's commands, or the user's.

use crate::flow::effect::{FindUntested, Perform, Prove, RunCommand, RunOnClose};
use crate::flow::{CommandRun, Stop, Untested};
use crate::job::Job;
use crate::proof::Proof;
use crate::sandbox::process;
use crate::testing::{checks, proving, untested};
use crate::text;
use anyhow::{Context, Result, bail};
use std::process::Command;
use std::time::Duration;

impl Perform<RunCommand> for Job {
    fn perform(&self, effect: &RunCommand) -> Result<CommandRun, Stop> {
        checks::run(self, &effect.permit, &effect.command, &effect.phase)
    }
}

impl Perform<Prove> for Job {
    fn perform(&self, effect: &Prove) -> Result<Vec<Proof>, Stop> {
        proving::prove(self, &effect.permit, &effect.request)
    }
}

impl Perform<FindUntested> for Job {
    fn perform(&self, effect: &FindUntested) -> Result<Untested, Stop> {
        untested::find(self, &effect.permit, &effect.request)
    }
}

impl Perform<RunOnClose> for Job {
    fn perform(&self, effect: &RunOnClose) -> Result<Option<String>, Stop> {
        let failure = run_on_close(self, effect).err();
        Ok(failure.map(|error| format!("But `on_close` failed: {error:#}")))
    }
}

/// The command comes from the user's own settings, so it runs with their rights and no sandbox.
fn run_on_close(job: &Job, effect: &RunOnClose) -> Result<()> {
    let caller = &job.caller;
    let Some(line) = &caller.settings.on_close else {
        return Ok(());
    };

    let file = job.scope.root.join(&effect.file).display().to_string();
    let words = line.arguments(&caller.env, &[&file]);
    let (program, arguments) = words.split_first().context("it is empty")?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(&job.scope.root)
        .env_clear()
        .envs(&caller.env.0);

    job.log("Passing the handoff to the on_close command.");
    let limit = Duration::from_secs_f64(caller.settings.limits.command_seconds);
    let finished = process::run(
        command,
        Some(format!("{}\n", effect.handoff)),
        limit,
        &|| !job.cancel.is_set(),
    )?;
    if finished.exit != Some(0) {
        bail!("{}", text::headline(&caller.redact(&finished.output), 400));
    }
    Ok(())
}
