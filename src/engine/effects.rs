//! Carries out the effects that workflows ask for.

use super::{branching, landing, reading};
use crate::agents::Job;
use crate::agents::commands::{self, Origin};
use crate::flow::{Changes, Effect, Grant, Offering, Permit, Preflight, Ran, Stop};
use crate::git::changes::ChangeLog;
use crate::git::{Git, branch, commit, preflight};
use crate::proof::runner;
use crate::sandbox::{Sandbox, process};
use crate::text;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::time::Duration;

pub fn run(effect: &Effect, job: &Job) -> Result<Value, Stop> {
    let (env, scope) = (&job.caller.env, &job.home);
    Ok(match effect {
        Effect::Preflight => {
            let warnings = preflight::warnings(env, scope)?;
            job.say(if warnings.is_empty() {
                "The branch is fine, the work tree is clean, and nothing is left to pull.".to_owned()
            } else {
                warnings.join("\n")
            });
            json!(Preflight {
                warnings,
                sandboxed: Sandbox::probe(env).works(),
                unfamiliar: crate::agents::acp::unfamiliar_roles(&job.caller)
            })
        }
        Effect::Command { permit, command, secrets } => json!(run_command(job, permit, command, *secrets)?),
        // The user has allowed this very command before, or it would not have been observed.
        Effect::Retest { permit, like } => {
            json!(commands::observe(job, permit, &like.behavior, &like.test, &like.command, Origin::Gate)?.0)
        }
        Effect::Survey { tests } => {
            let log = ChangeLog::view(&job.home, &job.folder)?;
            json!(Changes {
                files: log.summary().into_iter().chain(job.worktree()?.summary(&log)?).collect(),
                tests: tests.iter().map(|test| commands::test_digest(job, test)).collect::<Result<_>>()?
            })
        }
        Effect::Diff { base } => json!(reading::diff(job, base.as_deref())?),
        Effect::Checkout { base } => json!(branch::inspect(env, &job.home, base.as_deref())?),
        Effect::Missing { commit, names } => {
            let git = Git::new(env, &scope.root);
            let holds = |(file, name): &&(String, String)| {
                git.text(&["cat-file", "blob", &format!("{commit}:./{file}")])
                    .is_ok_and(|source| file.ends_with(name) || source.contains(name))
            };
            json!(names.iter().filter(|pair| !holds(pair)).collect::<Vec<_>>())
        }
        Effect::Look { since, forbidden } => json!(reading::look(job, since.as_deref(), forbidden)?),
        Effect::RemoveWorktree => json!(job.worktree()?.remove(&job.store).map(|()| true)?),
        Effect::Branching(permit, operation) => branching::run(operation, permit, job)?,
        Effect::Surface(surface) => json!(crate::agents::probe::check(*surface, job)?),
        Effect::Remote => {
            json!(crate::github::Github::find(&job.caller, scope, &job.cancel)?.map(|github| github.remote()))
        }
        Effect::Issues(numbers) => {
            json!(crate::github::Github::require(&job.caller, scope, &job.cancel)?.issues(numbers)?)
        }
        Effect::Publish(_, repository, publication) => {
            crate::github::Github::require(&job.caller, scope, &job.cancel)?.publish(repository, publication)?
        }
        Effect::Merge { tree } => json!(landing::merge_worktree(job, tree)?),
        Effect::Apply { committed } => json!(landing::apply(job, committed.clone())?),
        Effect::Undo => json!(landing::undo(job)?),
        Effect::Committable { include_edits } => {
            let log = ChangeLog::view(&job.home, &job.folder)?;
            let files = log.summary();
            job.spare_unsaved(|path| files.contains_key(&job.home.relative(path)))?;
            json!(commit::committable(env, &job.home, &log, *include_edits)?)
        }
        Effect::OnClose { handoff, file } => {
            json!(on_close(job, handoff, file).err().map(|error| format!("But `on_close` failed: {error:#}")))
        }
    })
}

fn run_command(job: &Job, permit: &Permit, command: &str, secrets: Offering) -> Result<Ran, Stop> {
    let process::Finished { exit, output } = commands::run(job, permit, command, Origin::Gate, &[])?;
    let green = runner::is_green(exit, &output);

    if !green && secrets != Offering::Never {
        let worktree = job.worktree()?;
        let mut files = worktree.withheld_named_in(&output)?;
        files.extend(worktree.withheld_settings().into_iter().filter(|_| secrets == Offering::Always));
        // After one refusal the user is not asked about each further file.
        let grants: Vec<Grant> = files.into_iter().map(Grant::File).collect();
        if let Some(grant) = grants.first().filter(|_| !grants.iter().any(|grant| permit.refuses(grant))) {
            return Err(Stop::Denied { grant: grant.clone(), command: command.to_owned() });
        }
    }

    let failures = runner::failures(&output);
    Ok(Ran { command: command.to_owned(), exit, green, failures, output: text::clip(&output, 6000).into_owned() })
}

/// The user's own command, from their own settings, runs with their own rights.
fn on_close(job: &Job, handoff: &str, file: &str) -> Result<()> {
    let Some(line) = &job.caller.settings.on_close else { return Ok(()) };
    let words = line.arguments(&[&job.scope.root.join(file).display().to_string()]);
    let mut command = std::process::Command::new(&words[0]);
    command.args(&words[1..]).current_dir(&job.scope.root).env_clear().envs(&job.caller.env.0);
    job.say("Passing the handoff to the on_close command.");
    let finished = process::run(
        command,
        Some(format!("{handoff}\n")),
        Duration::from_secs_f64(job.caller.settings.limits.command_seconds),
        &|| !job.cancel.is_set(),
    )?;
    if finished.exit != Some(0) {
        bail!("{}", text::headline(&job.caller.redact(&finished.output), 400));
    }
    Ok(())
}
