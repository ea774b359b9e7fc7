//! Runs a command under a permit: in the step's worktree, in the sandbox, with its grants.

use super::Job;
use crate::flow::{Grant, Permit, Stop};
use crate::platform;
use crate::sandbox::process::{self, Finished};
use crate::sandbox::{Profile, Sandbox, denial};
use crate::store::canonical;
use crate::text;
use std::time::{Duration, Instant};

/// How many characters of a command line go in the daemon's log.
const LONGEST_LOGGED: usize = 120;

/// Who has chosen a command line.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The gate showed it.
    Gate,
    Model,
}

/// Runs a line under a profile, to which it may add.
type Launcher<'l> = &'l dyn Fn(Profile) -> anyhow::Result<Finished>;

/// The grants that the user's settings hold for this repository.
pub fn standing_grants(job: &Job) -> Vec<Grant> {
    let mut standing = Vec::new();
    for (folder, grants) in &job.caller.settings.grants {
        let folder = canonical(&job.caller.env.expand(folder));
        if folder == job.home.top || folder == job.home.root {
            standing.extend(grants.iter().filter_map(|grant| Grant::parse(grant)));
        }
    }
    standing
}

/// The standing grants, and the permit's.
pub fn grants(job: &Job, permit: &Permit) -> Vec<Grant> {
    [&standing_grants(job), permit.grants()].concat()
}

/// Runs a line of the shell under a profile that the caller has settled.
pub fn confined(job: &Job, profile: &Profile, line: &str) -> anyhow::Result<Finished> {
    let sandbox = Sandbox::probe(&job.caller.env);
    let _span = tracing::info_span!("command", sandbox = sandbox.name()).entered();
    let (command, _supports) = sandbox.command(profile, job.caller.env.shell(line))?;
    let limit = Duration::from_secs_f64(job.caller.settings.limits.command_seconds);

    tracing::info!(network = profile.network, "command started");
    let began = Instant::now();
    let finished = process::run(command, None, limit, &|| !job.cancel.is_set())?;
    let duration = began.elapsed();

    // Secrets are hidden first, since one that is cut in two would not be found.
    let hide = job.output_filter()?;
    tracing::info!(
        line = text::headline(&hide(line), LONGEST_LOGGED),
        exit = %exit_in_words(&finished),
        ?duration,
        "command ended"
    );
    Ok(Finished {
        output: hide(&finished.output),
        ..finished
    })
}

fn exit_in_words(finished: &Finished) -> String {
    match finished.exit {
        Some(code) => code.to_string(),
        None => "none".to_owned(),
    }
}

/// Runs a line of the shell. A build that fails to remove a folder, only because that is an
/// overlay, gets another try.
fn run_line(
    job: &Job,
    grants: &[Grant],
    origin: Origin,
    launch: Launcher,
) -> Result<Finished, Stop> {
    let run = || launch(job.profile(grants)?);
    let mut finished = run()?;
    job.cancel.check()?;

    let released = job.worktree()?.release_emptied_layers()?;
    if released.is_empty() || finished.exit == Some(0) {
        return Ok(finished);
    }
    if origin == Origin::Gate {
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

/// The status is the one that a shell gives for a command that it cannot run.
fn not_run(why: &str) -> Finished {
    Finished {
        exit: Some(126),
        output: format!("Not run: {why}"),
    }
}

/// Runs a line of the shell, which `needs` these grants.
pub fn run(
    job: &Job,
    permit: &Permit,
    line: &str,
    origin: Origin,
    needs: &[Grant],
) -> Result<Finished, Stop> {
    let launch = |profile| confined(job, &profile, line);
    run_by(job, permit, line, origin, needs, &launch)
}

/// Checks the grants, has `launch` run the line, and stops for a grant that it turns out to lack.
pub fn run_by(
    job: &Job,
    permit: &Permit,
    line: &str,
    origin: Origin,
    needs: &[Grant],
    launch: Launcher,
) -> Result<Finished, Stop> {
    if line.len() > platform::LONGEST_COMMAND || line.contains('\0') {
        let limit = platform::LONGEST_COMMAND;
        return Ok(not_run(&format!(
            "a command can have at most {limit} bytes, and no NUL. Put long text in a file with `write`, and use that."
        )));
    }

    let grants = grants(job, permit);
    let has_sandbox = Sandbox::probe(&job.caller.env).works();
    let denied = |grant: Grant| Stop::Denied {
        grant,
        command: line.to_owned(),
    };

    let mut missing = needs.to_vec();
    missing.retain(|need| !grants.contains(need));
    if !has_sandbox {
        // Nothing keeps the network or a port from the command, so it needs a grant itself.
        missing.retain(|need| matches!(need, Grant::Variable(_) | Grant::File(_)));
        let is_allowed = origin == Origin::Gate
            || permit.brief().commands.shows(line)
            || grants.iter().any(|grant| denial::covers(grant, line));
        if !is_allowed {
            missing.push(Grant::Command(line.to_owned()));
        }
    }

    if let Some(refused) = missing.iter().find(|grant| permit.refuses(grant)) {
        return Ok(not_run(&format!(
            "the developer has refused this ({refused}). Do without it, or report BLOCKED."
        )));
    }
    if let Some(grant) = missing.into_iter().next() {
        return Err(denied(grant));
    }

    let finished = run_and_log(job, line, &grants, origin, launch)?;
    let may_have_been_denied =
        finished.exit != Some(0) && has_sandbox && !grants.contains(&Grant::Network);
    if may_have_been_denied
        && let Some(grant) = denial::wanted(&finished.output)
        && !grants.contains(&grant)
        && !permit.refuses(&grant)
    {
        return Err(denied(grant));
    }
    Ok(finished)
}

fn run_and_log(
    job: &Job,
    line: &str,
    grants: &[Grant],
    origin: Origin,
    launch: Launcher,
) -> Result<Finished, Stop> {
    job.log(format!("$ {line}"));
    let finished = run_line(job, grants, origin, launch)?;
    job.cancel.check()?;

    let output = text::clip(finished.output.trim(), 1200);
    job.log(format!("exit {}\n{output}", exit_in_words(&finished)).trim_end());
    Ok(finished)
}
