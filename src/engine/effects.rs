//! Carries out the effects that workflows ask for.

use super::{branching, landing, reading};
use crate::flow::{Changes, Effect, Preflight, Stop};
use crate::git::changes::ChangeLog;
use crate::git::{Git, branch, commit, preflight};
use crate::job::Job;
use crate::sandbox::{Sandbox, process};
use crate::testing::{checks, proving, untested};
use crate::text;
use crate::worktree::departures;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::time::Duration;

pub fn run(effect: &Effect, job: &Job) -> Result<Value, Stop> {
    let (env, scope) = (&job.caller.env, &job.home);
    Ok(match effect {
        Effect::Preflight => {
            let warnings = preflight::warnings(env, scope)?;
            job.log(if warnings.is_empty() {
                "The branch is fine, the work tree is clean, and nothing is left to pull."
                    .to_owned()
            } else {
                warnings.join("\n")
            });
            json!(Preflight {
                warnings,
                sandboxed: Sandbox::probe(env).works(),
                unfamiliar: crate::agents::acp::unfamiliar_roles(&job.caller)
            })
        }
        Effect::Command {
            permit,
            command,
            moment,
        } => json!(checks::run(job, permit, command, moment)?),
        Effect::Prove(permit, what) => json!(proving::prove(job, permit, what)?),
        Effect::FindUntested(permit, what) => json!(untested::find(job, permit, what)?),
        Effect::Survey => {
            let log = ChangeLog::view(&job.home, &job.folder)?;
            json!(Changes {
                files: log
                    .summary()
                    .into_iter()
                    .chain(job.worktree()?.summary(&log)?)
                    .collect()
            })
        }
        Effect::Departures(basis) => match require_saved(job) {
            Ok(()) => json!(departures(env, scope, &job.folder, basis)?),
            Err(Stop::Held(_)) => json!([]),
            Err(stop) => return Err(stop),
        },
        Effect::RequireSaved => json!(require_saved(job).map(|()| true)?),
        Effect::Reset => {
            let worktree = job.worktree()?;
            worktree.restore(worktree.base())?;
            json!(reading::look(job, None, &Default::default())?)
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
        Effect::Look { since, forbidden } => {
            json!(reading::look(job, since.as_deref(), forbidden)?)
        }
        Effect::RemoveWorktree => json!(job.worktree()?.remove(&job.store).map(|()| true)?),
        Effect::Branching(permit, operation) => branching::run(operation, permit, job)?,
        Effect::Uninstalled(programs) => {
            json!(
                programs
                    .iter()
                    .filter(|name| env.which(name).is_none())
                    .collect::<Vec<_>>()
            )
        }
        Effect::Surface(surface) => json!(crate::agents::probe::check(*surface, job)?),
        Effect::Remote => {
            json!(
                crate::github::Github::find(&job.caller, scope, &job.cancel, &|news| job
                    .log(news))?
                .map(|github| github.remote())
            )
        }
        Effect::Issues(named) => {
            json!(
                crate::github::Github::require(&job.caller, scope, &job.cancel, &|news| job
                    .log(news))?
                .issues(named)?
            )
        }
        Effect::Publish(_, repository, publication) => {
            crate::github::Github::require(&job.caller, scope, &job.cancel, &|news| job.log(news))?
                .publish(repository, publication)?
        }
        Effect::Merge { tree } => json!(landing::merge_worktree(job, tree)?),
        Effect::Apply { committed } => json!(landing::apply(job, committed.clone())?),
        Effect::Undo => json!(landing::undo(job)?),
        Effect::Committable { include_edits } => {
            require_saved(job)?;
            let log = ChangeLog::view(&job.home, &job.folder)?;
            json!(commit::committable(env, &job.home, &log, *include_edits)?)
        }
        Effect::OnClose { handoff, file } => {
            json!(
                on_close(job, handoff, file)
                    .err()
                    .map(|error| format!("But `on_close` failed: {error:#}"))
            )
        }
    })
}

fn require_saved(job: &Job) -> Result<(), Stop> {
    let files = ChangeLog::view(&job.home, &job.folder)?.summary();
    job.require_saved(|path| files.contains_key(&job.home.relative(path)))
}

/// The user's own command, from their own settings, runs with their own rights.
fn on_close(job: &Job, handoff: &str, file: &str) -> Result<()> {
    let Some(line) = &job.caller.settings.on_close else {
        return Ok(());
    };
    let words = line.arguments(
        &job.caller.env,
        &[&job.scope.root.join(file).display().to_string()],
    );
    let mut command = std::process::Command::new(&words[0]);
    command
        .args(&words[1..])
        .current_dir(&job.scope.root)
        .env_clear()
        .envs(&job.caller.env.0);
    job.log("Passing the handoff to the on_close command.");
    let finished = process::run(
        command,
        Some(format!("{handoff}\n")),
        Duration::from_secs_f64(job.caller.settings.limits.command_seconds),
        &|| !job.cancel.is_set(),
    )?;
    if finished.exit != Some(0) {
        bail!(
            "{}",
            text::headline(&job.caller.redact(&finished.output), 400)
        );
    }
    Ok(())
}
