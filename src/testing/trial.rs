//! Runs a project's tests outside any run, as a session's baseline would, in a worktree that is
//! then removed.

use super::{Recorder, TestRun};
use crate::config::{Caller, project};
use crate::flow::Commands;
use crate::git::changes::ChangeLog;
use crate::job::{Job, commands};
use crate::store::{RunFolder, Scope, Store, disk};
use anyhow::{Context, Result, bail, ensure};
use std::sync::Arc;

/// Returns the command, and what it gave.
pub fn run(caller: Caller, home: &Scope, store: Store) -> Result<(String, TestRun)> {
    let project = project::load(home);
    if let Some(fault) = project.fault {
        bail!(fault);
    }
    let command = project.commands.test.clone().or(project.usual_test);
    let command = command.context("No test command was found. Set `test` in socratic.toml.")?;

    let name = format!("trial-{}", std::process::id());
    let folder = RunFolder(store.scratch(&home.top).join(name));
    let job = Job {
        scope: home.at(crate::worktree::tree_in(&folder.worktree("trial")), &[]),
        worktree_name: Some("trial".to_owned()),
        ..Job::alone(Arc::new(caller), home, store, folder)
    };

    let tested = in_worktree(&job, &project.commands, &command);
    job.worktree()?.remove(&job.store)?;
    disk::remove(&job.folder.0)?;
    Ok((command, tested?))
}

fn in_worktree(job: &Job, commands: &Commands, command: &str) -> Result<TestRun> {
    let mut worktree = job.worktree()?;
    let grants = commands::standing_grants(job);
    worktree.open_on_checkout(job.host(), &ChangeLog::view(&job.home, &job.folder)?)?;
    worktree.grant(&grants)?;

    if let Some(setup) = &commands.setup {
        let finished = commands::confined(job, &job.profile(&grants)?, setup)?;
        ensure!(
            finished.exit == Some(0),
            "The setup command `{setup}` failed.\n{}",
            crate::text::clip(&finished.output, 800)
        );
    }

    Recorder::new(job, &commands.report, &[])?.run(job.profile(&grants)?, command)
}
