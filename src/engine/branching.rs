//! Carries out the effects on worktrees and branches.

use super::landing;
use crate::flow::{Branching, Committable, Existing, Opened, Permit, Stop};
use crate::git::changes::ChangeLog;
use crate::git::trees::differences;
use crate::git::{Git, branch, commit};
use crate::job::commands::{self, Origin};
use crate::job::{Job, JobEvent};
use crate::text;
use crate::worktree::Worktree;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::path::PathBuf;

/// How many commits an implementer sees of the log, to write its message like them.
const SUBJECTS: &str = "-12";

pub fn run(operation: &Branching, permit: &Permit, job: &Job) -> Result<Value, Stop> {
    let home = Git::new(&job.caller.env, &job.home.top);
    let run_hook = |line: &str| commands::run(job, permit, line, Origin::Model, &[]);

    Ok(match operation {
        Branching::OpenOnCheckout => {
            let (mut worktree, log) = (job.worktree()?, ChangeLog::open(&job.home, &job.folder)?);
            // A change that was merged into a buffer is not on disk yet.
            let merged = log.summary();
            job.require_saved(|path| merged.contains_key(&job.home.relative(path)))?;
            let conflicts = worktree.open_on_checkout(job.host(), &log)?;
            json!(Opened {
                conflicts: job.names(&conflicts),
                ..opened(job, permit, &mut worktree, "HEAD")?
            })
        }
        Branching::Open { base, existing } => {
            let mut worktree = job.worktree()?;
            worktree.open_on_commit(job.host(), base, permit.serial(), *existing)?;
            json!(opened(job, permit, &mut worktree, base)?)
        }
        Branching::Save(wanted) => json!(job.worktree()?.commit(wanted, &run_hook)?),
        Branching::Rebase { commit, onto } => {
            json!(job.names(&job.worktree()?.rebase(job.host(), commit, onto)?))
        }
        Branching::Advance { branch, to } => {
            json!(branch::advance(&home, branch, to).map(|()| true)?)
        }
        Branching::FastForward { theirs, ours, to } => {
            let unsaved = job.editors()?.unsaved;
            let moved =
                branch::fast_forward(&home, theirs, ours, to, &|path| unsaved.contains_key(path));
            let refusal = moved
                .map(|changed| (job.report)(JobEvent::Touched(changed)))
                .err();
            json!(refusal.map(|error| text::headline(&format!("{error:#}"), 300)))
        }
        Branching::Deliver {
            to,
            commit,
            reformatted,
        } => {
            json!(deliver(job, &home, to, commit, reformatted.as_deref())?)
        }
        Branching::CheckPush { branch, commit } => {
            let mut worktree = job.worktree()?;
            if worktree.has_hook("pre-push") {
                worktree.open_on_commit(job.host(), commit, permit.serial(), Existing::Replace)?;
                worktree.grant(&commands::grants(job, permit))?;
                if let Some(setup) = &permit.brief().commands.setup {
                    commands::run(job, permit, setup, Origin::Gate, &[])?;
                }
                let objection = worktree.check_push(branch, commit, &run_hook)?;
                worktree.remove(&job.store)?;
                if let Some(objection) = objection {
                    return Err(Stop::Failed(format!(
                        "Nothing was pushed; the work is on the branch {branch}. {objection}"
                    )));
                }
            }
            json!(true)
        }
    })
}

fn opened(job: &Job, permit: &Permit, worktree: &mut Worktree, head: &str) -> Result<Opened> {
    worktree.grant(&commands::grants(job, permit))?;
    let git = Git::new(&job.caller.env, &job.home.top);
    let said = |arguments: &[&str]| {
        if job.home.is_repository() {
            git.text(arguments).unwrap_or_default()
        } else {
            String::new()
        }
    };

    let log = said(&[
        "log",
        SUBJECTS,
        "--no-merges",
        "--no-show-signature",
        "--format=%s",
        head,
        "--",
    ]);
    Ok(Opened {
        conflicts: Vec::new(),
        withheld: worktree.withheld_settings(),
        subjects: log
            .lines()
            .map(|subject| text::headline(subject, 200))
            .collect(),
        branch: said(&["branch", "--show-current"]),
    })
}

/// Returns the commit's short id.
fn deliver(
    job: &Job,
    git: &Git,
    to: &Committable,
    commit: &str,
    reformatted: Option<&str>,
) -> Result<String> {
    commit::check_unmoved(git, to, commit)?;
    if let Some(tree) = reformatted {
        let landed = landing::merge_worktree(job, tree)?;
        if !landed.overlaps.is_empty() {
            bail!(
                "A hook has reformatted the commit. {} Close with a commit again.",
                landed.overlap()
            );
        }
    }

    let mut files: Vec<PathBuf> = to.files.iter().map(PathBuf::from).collect();
    if let Some(parent) = &to.parent {
        files.extend(
            differences(git, parent, commit)?
                .into_iter()
                .map(|file| file.path),
        );
    }
    commit::deliver(git, to, commit, &files)?;
    git.text(&["rev-parse", "--short", commit])
}
