//! Runs a command under a permit: in the sandbox, with its grants, and with its effect on the tree recorded.

use super::{Event, Job};
use crate::flow::{Grant, Permit, Stop};
use crate::git::changes::ChangeLog;
use crate::platform;
use crate::proof::{self, Observation, TestRef, runner};
use crate::sandbox::process::{self, Finished};
use crate::sandbox::{Profile, Sandbox, denial};
use crate::store::canonical;
use crate::text;
use std::time::{Duration, Instant};

/// Who has chosen a command line.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The gate showed it, apart from the arguments that select a test.
    Gate,
    Model,
}

/// The permit's grants, and those that the user's settings hold for this repository.
pub fn grants(job: &Job, permit: &Permit) -> Vec<Grant> {
    let standing =
        job.caller.settings.grants.iter().filter(|(folder, _)| {
            [&job.home.top, &job.home.root].contains(&&canonical(&job.caller.env.expand(folder)))
        });
    standing
        .flat_map(|(_, grants)| grants)
        .filter_map(|grant| Grant::parse(grant))
        .chain(permit.grants().iter().cloned())
        .collect()
}

/// Runs a command in the sandbox, with no record of its effect.
pub fn confined(
    job: &Job,
    sandbox: &Sandbox,
    profile: &Profile,
    arguments: Vec<String>,
    tick: &dyn Fn(),
) -> anyhow::Result<Finished> {
    let (command, _forwarding) = sandbox.command(profile, arguments)?;
    let go_on = || {
        tick();
        !job.cancel.is_set()
    };
    let finished =
        process::run(command, None, Duration::from_secs_f64(job.caller.settings.limits.command_seconds), &go_on)?;
    Ok(Finished { output: job.without_secrets(&finished.output)?, ..finished })
}

pub fn run(job: &Job, permit: &Permit, line: &str, origin: Origin, needs: &[Grant]) -> Result<Finished, Stop> {
    let grants = grants(job, permit);
    let sandbox = Sandbox::probe(&job.caller.env);
    let denied = |grant: Grant| Stop::Denied { grant, command: line.to_owned() };
    let mut wanted: Vec<Grant> = needs.iter().filter(|need| !grants.contains(need)).cloned().collect();
    if !sandbox.works() {
        wanted.retain(|need| matches!(need, Grant::Variable(_)));
        if origin == Origin::Model && !permit.brief().commands.shows(line) {
            wanted.extend(
                (!grants.iter().any(|grant| denial::covers(grant, line))).then(|| Grant::Command(line.to_owned())),
            );
            job.spare_unsaved(|path| path.starts_with(&job.scope.top) && !path.iter().any(|name| name == ".socratic"))?;
        }
    }
    if let Some(refused) = wanted.iter().find(|grant| permit.refuses(grant)) {
        return Ok(Finished {
            exit: Some(126),
            output: format!("Not run: the developer has refused this ({refused}). Do without it, or report BLOCKED."),
        });
    }
    if let Some(grant) = wanted.into_iter().next() {
        return Err(denied(grant));
    }
    let profile = Profile { installs: permit.brief().commands.setup.is_some(), ..job.profile(&grants)? };
    job.say(format!("$ {line}"));
    let finished = recorded(job, |beat| confined(job, &sandbox, &profile, platform::shell(line), beat))??;
    job.cancel.check()?;
    job.say(
        format!(
            "exit {}\n{}",
            finished.exit.map_or("none".to_owned(), |code| code.to_string()),
            text::clip(finished.output.trim(), 1200)
        )
        .trim_end(),
    );
    let lacking = (finished.exit != Some(0) && sandbox.works() && !profile.network)
        .then(|| denial::wanted(&finished.output))
        .flatten();
    match lacking.filter(|grant| !grants.contains(grant) && !permit.refuses(grant)) {
        Some(grant) => Err(denied(grant)),
        None => Ok(finished),
    }
}

/// Records what `work` changes in the tree, apart from what the user saves meanwhile. It must call its argument as it goes.
pub fn recorded<T>(job: &Job, work: impl FnOnce(&dyn Fn()) -> T) -> anyhow::Result<T> {
    // In a worktree, git itself knows what has changed.
    if job.site.is_some() {
        return Ok(work(&|| ()));
    }
    let mut changes = job.changes()?;
    let began = Instant::now();
    changes.begin()?;
    let result = work(&|| changes.beat());
    account(job, &mut changes, began).map(|()| result)
}

/// Ends the record of something that began at `began`.
pub fn account(job: &Job, changes: &mut ChangeLog, began: Instant) -> anyhow::Result<()> {
    let editors = job.editors()?;
    let touched = changes.end(&|path| editors.saved_since(path, began))?;
    (job.report)(Event::Touched(touched));
    Ok(())
}

pub fn test_digest(job: &Job, test: &TestRef) -> anyhow::Result<Option<String>> {
    Ok(job.scope.text(&test.file)?.and_then(|source| proof::test_digest(&source, &test.name)))
}

/// Runs one test, and says what that showed. Also returns the whole output.
pub fn observe(
    job: &Job,
    permit: &Permit,
    behavior: &str,
    test: &TestRef,
    command: &str,
    origin: Origin,
) -> Result<(Observation, String), Stop> {
    let digest = test_digest(job, test)?.unwrap_or_default();
    let finished = run(job, permit, command, origin, &[])?;
    let seen = runner::observe(&test.name, finished.exit, &finished.output);
    let output = text::clip(finished.output.trim(), 1500).into_owned();
    Ok((
        Observation {
            behavior: behavior.to_owned(),
            test: test.clone(),
            digest,
            command: command.to_owned(),
            seen,
            output,
        },
        finished.output,
    ))
}
