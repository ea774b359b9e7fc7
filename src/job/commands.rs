//! Runs a command under a permit: in the step's worktree, in the sandbox, with its grants.

use super::Job;
use crate::flow::{Grant, Permit, Stop};
use crate::platform;
use crate::sandbox::process::{self, Finished};
use crate::sandbox::{Profile, Sandbox, denial};
use crate::store::canonical;
use crate::text;
use std::time::Duration;

/// Who has chosen a command line.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The gate showed it.
    Gate,
    Model,
}

/// Runs a line under a profile, to which it may add.
type Launch<'l> = &'l dyn Fn(Profile) -> anyhow::Result<Finished>;

/// The grants that the user's settings hold for this repository.
pub fn standing_grants(job: &Job) -> Vec<Grant> {
    let standing = job.caller.settings.grants.iter().filter(|(folder, _)| {
        [&job.home.top, &job.home.root].contains(&&canonical(&job.caller.env.expand(folder)))
    });
    standing
        .flat_map(|(_, grants)| grants)
        .filter_map(|grant| Grant::parse(grant))
        .collect()
}

/// Those, and the permit's.
pub fn grants(job: &Job, permit: &Permit) -> Vec<Grant> {
    [&standing_grants(job), permit.grants()].concat()
}

/// Runs a command under a profile that the caller has settled.
pub fn confined(
    job: &Job,
    sandbox: &Sandbox,
    profile: &Profile,
    arguments: Vec<String>,
) -> anyhow::Result<Finished> {
    let (command, _supports) = sandbox.command(profile, arguments)?;
    let limit = Duration::from_secs_f64(job.caller.settings.limits.command_seconds);
    let finished = process::run(command, None, limit, &|| !job.cancel.is_set())?;
    Ok(Finished {
        output: job.hide_in_output(&finished.output)?,
        ..finished
    })
}

/// Runs a line of the shell. A build that fails to remove a folder, only because that is an overlay, gets another try.
fn run_line(job: &Job, grants: &[Grant], origin: Origin, launch: Launch) -> Result<Finished, Stop> {
    let run = || launch(job.profile(grants)?);
    let mut finished = run()?;
    job.cancel.check()?;
    let released = job.worktree()?.release_emptied_layers()?;
    if released.is_empty() || finished.exit == Some(0) {
        return Ok(finished);
    } else if origin == Origin::Gate {
        return Ok(run()?);
    }

    let folders: Vec<String> = released
        .iter()
        .map(|folder| job.home.relative(folder))
        .collect();
    finished.output += &format!(
        "\n[{} could be emptied but not removed. It can now, so run the command again.]",
        folders.join(", ")
    );
    Ok(finished)
}

/// As a shell answers for a command that it cannot run.
fn not_run(why: &str) -> Finished {
    Finished {
        exit: Some(126),
        output: format!("Not run: {why}"),
    }
}

pub fn run(
    job: &Job,
    permit: &Permit,
    line: &str,
    origin: Origin,
    needs: &[Grant],
) -> Result<Finished, Stop> {
    let launch = |profile| {
        confined(
            job,
            &Sandbox::probe(&job.caller.env),
            &profile,
            job.caller.env.shell(line),
        )
    };
    run_by(job, permit, line, origin, needs, &launch)
}

pub fn run_by(
    job: &Job,
    permit: &Permit,
    line: &str,
    origin: Origin,
    needs: &[Grant],
    launch: Launch,
) -> Result<Finished, Stop> {
    if line.len() > platform::LONGEST_COMMAND || line.contains('\0') {
        let limit = platform::LONGEST_COMMAND;
        return Ok(not_run(&format!(
            "a command can have at most {limit} bytes, and no NUL. Put long text in a file with `write`, and use that."
        )));
    }

    let grants = grants(job, permit);
    let sandbox = Sandbox::probe(&job.caller.env);
    let denied = |grant: Grant| Stop::Denied {
        grant,
        command: line.to_owned(),
    };
    let mut wanted: Vec<Grant> = needs
        .iter()
        .filter(|need| !grants.contains(need))
        .cloned()
        .collect();
    if !sandbox.works() {
        wanted.retain(|need| matches!(need, Grant::Variable(_) | Grant::File(_)));
        if origin == Origin::Model && !permit.brief().commands.shows(line) {
            wanted.extend(
                (!grants.iter().any(|grant| denial::covers(grant, line)))
                    .then(|| Grant::Command(line.to_owned())),
            );
        }
    }
    if let Some(refused) = wanted.iter().find(|grant| permit.refuses(grant)) {
        return Ok(not_run(&format!(
            "the developer has refused this ({refused}). Do without it, or report BLOCKED."
        )));
    }
    if let Some(grant) = wanted.into_iter().next() {
        return Err(denied(grant));
    }

    job.log(format!("$ {line}"));
    let finished = run_line(job, &grants, origin, launch)?;
    job.cancel.check()?;
    job.log(
        format!(
            "exit {}\n{}",
            finished
                .exit
                .map_or("none".to_owned(), |code| code.to_string()),
            text::clip(finished.output.trim(), 1200)
        )
        .trim_end(),
    );
    let lacking =
        (finished.exit != Some(0) && sandbox.works() && !grants.contains(&Grant::Network))
            .then(|| denial::wanted(&finished.output))
            .flatten();
    match lacking.filter(|grant| !grants.contains(grant) && !permit.refuses(grant)) {
        Some(grant) => Err(denied(grant)),
        None => Ok(finished),
    }
}
