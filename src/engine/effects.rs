//! Carries out the effects that workflows ask for.

use crate::agents::commands::{self, Origin};
use crate::agents::{Event, Job};
use crate::flow::{Changes, Effect, Preflight, Ran, Seen, Stop};
use crate::git::{Git, commit, compare, preflight, worktree};
use crate::proof::runner;
use crate::sandbox::{Access, Sandbox, process};
use crate::text;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::path::Path;
use std::time::Duration;

/// A reviewer gets this much of a diff, and reads the rest from the files.
const LONGEST_DIFF: usize = 240_000;

pub fn run(effect: &Effect, job: &Job) -> Result<Value, Stop> {
    let (env, scope) = (&job.caller.env, &job.scope);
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
        Effect::Command { permit, command } => {
            let process::Finished { exit, output } = commands::run(job, permit, command, Origin::Gate, &[])?;
            json!(Ran {
                command: command.clone(),
                exit,
                green: runner::is_green(exit, &output),
                failures: runner::failures(&output),
                output: text::clip(&output, 6000).into_owned()
            })
        }
        // The user has allowed this very command before, or it would not have been observed.
        Effect::Retest { permit, like } => {
            json!(commands::observe(job, permit, &like.behavior, &like.test, &like.command, Origin::Gate)?.0)
        }
        Effect::Survey { tests } => json!(Changes {
            files: job.changes()?.summary(),
            tests: tests.iter().map(|test| commands::test_digest(job, test)).collect::<Result<_>>()?
        }),
        Effect::Diff { base } => {
            let diff = match base {
                None if job.folder.changes().exists() || !scope.is_repository() => job.changes()?.diff(true)?,
                base => compare::against(env, scope, base.as_deref().unwrap_or("HEAD"))?,
            };
            json!(text::clip(&job.caller.redact(&diff), LONGEST_DIFF))
        }
        Effect::Checkout { base } => json!(worktree::inspect(env, scope, base.as_deref())?),
        Effect::Missing { commit, names } => {
            let git = Git::new(env, &scope.root);
            let holds = |(file, name): &&(String, String)| {
                git.text(&["cat-file", "blob", &format!("{commit}:./{file}")])
                    .is_ok_and(|source| file.ends_with(name) || source.contains(name))
            };
            json!(names.iter().filter(|pair| !holds(pair)).collect::<Vec<_>>())
        }
        Effect::Look { base, since } => {
            let (diff, tree) = worktree::look(env, scope, &job.scratch(), base, since.as_deref())?;
            let written = job.changes()?.summary().into_keys().filter(|file| scope.root.join(file).is_file());
            let ignored =
                Git::new(env, &scope.root).ignored(written).iter().map(|file| file.display().to_string()).collect();
            json!(Seen { diff: text::clip(&job.caller.redact(&diff), LONGEST_DIFF).into_owned(), tree, ignored })
        }
        Effect::Branching(permit, operation) => super::branching::run(operation, permit.serial(), job)?,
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
        Effect::Undo => {
            let mut changes = job.changes()?;
            let files = changes.summary();
            job.spare_unsaved(|path| files.contains_key(&scope.relative(path)))?;
            (job.report)(Event::Touched(changes.undo()?));
            json!(files.keys().collect::<Vec<_>>())
        }
        Effect::Commit { message } => {
            json!(commit::commit_changes(env, scope, &job.changes()?, message, &|hook, arguments, scratch| run_hook(
                job, hook, arguments, scratch
            ))?)
        }
        Effect::OnClose { handoff, file } => {
            json!(on_close(job, handoff, file).err().map(|error| format!("But `on_close` failed: {error:#}")))
        }
    })
}

/// A hook runs code of the repository, which an agent may have written, so it is confined like any command.
pub fn run_hook(job: &Job, hook: &Path, arguments: &[&Path], scratch: &Path) -> Result<()> {
    let sandbox = Sandbox::probe(&job.caller.env);
    if !sandbox.works() {
        bail!("{} would have to run without a sandbox. Commit by hand instead.", hook.display());
    }
    let mut profile = job.profile(&[])?;
    profile.paths.insert(scratch.to_owned(), Access::Write);
    hook.parent().into_iter().for_each(|folder| profile.show(folder));
    profile.folder = job.scope.top.clone();
    profile.variables.insert("GIT_INDEX_FILE".to_owned(), scratch.join(commit::INDEX).display().to_string());
    // The hooks folder may lie in the checkout that a worktree stands in for.
    let seen = Path::new("/run/socratic/hooks").join(hook.file_name().unwrap_or_default());
    let moved = job.site.is_some() && matches!(sandbox, Sandbox::Bubblewrap(_));
    profile.paths.extend(
        seen.parent()
            .zip(hook.parent())
            .filter(|_| moved)
            .map(|(seen, real)| (seen.to_owned(), Access::ReadInstead(real.to_owned()))),
    );
    let hook = if moved && !hook.starts_with(&job.scope.top) {
        seen
    } else if moved {
        job.home.top.join(hook.strip_prefix(&job.scope.top)?)
    } else {
        hook.to_owned()
    };
    let words = std::iter::once(&*hook).chain(arguments.iter().copied()).map(|word| word.display().to_string());
    let finished = commands::confined(job, &sandbox, &profile, words.collect(), &|| ())?;
    if finished.exit != Some(0) {
        bail!(
            "The {} hook refused the commit:\n{}",
            hook.file_name().unwrap_or_default().display(),
            text::clip(finished.output.trim(), 2000)
        );
    }
    Ok(())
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
