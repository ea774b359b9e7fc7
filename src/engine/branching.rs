//! Carries out the effects on worktrees and branches.

use super::effects::run_hook;
use crate::agents::{Event, Job};
use crate::flow::Branching;
use crate::git::Git;
use crate::git::worktree::{self, Worktree};
use anyhow::{Context, Result};
use serde_json::{Value, json};

pub fn run(operation: &Branching, approval: u64, job: &Job) -> Result<Value> {
    let (env, home) = (&job.caller.env, Git::new(&job.caller.env, &job.home.top));
    let worktree = || {
        job.site
            .as_ref()
            .map(|site| Worktree::new(env, &job.home, site, job.folder.site(site)))
            .context("This step has no worktree")
    };
    Ok(match operation {
        Branching::Open { base, existing } => json!(worktree()?.open(base, approval, *existing).map(|()| true)?),
        Branching::Save { base, message } => {
            let refusal = std::cell::RefCell::new(None);
            let hook = |hook: &_, arguments: &[&_], scratch: &_| {
                run_hook(job, hook, arguments, scratch)
                    .inspect_err(|error| *refusal.borrow_mut() = Some(format!("{error:#}")))
            };
            let saved = worktree()?.save(base, message, &hook);
            json!(
                match refusal.take().filter(|_| !job.cancel.is_set() && crate::sandbox::Sandbox::probe(env).works()) {
                    Some(refusal) => Err(refusal),
                    None => Ok(saved?),
                }
            )
        }
        Branching::Rebase { commit, onto } => json!(
            worktree()?
                .rebase(commit, onto)?
                .iter()
                .map(|path| job.scope.relative(&job.scope.top.join(path)))
                .collect::<Vec<_>>()
        ),
        Branching::Advance { branch, to } => json!(worktree::advance(&home, branch, to).map(|()| true)?),
        Branching::Remove { merged } => json!(worktree()?.remove(merged.as_deref())?),
        Branching::FastForward { theirs, ours, to } => {
            let unsaved = job.editors()?.unsaved;
            let moved =
                worktree::fast_forward(&home, theirs, ours, to, &|path| unsaved.iter().any(|other| other == path));
            json!(
                moved
                    .map(|changed| (job.report)(Event::Touched(changed)))
                    .err()
                    .map(|error| crate::text::headline(&format!("{error:#}"), 300))
            )
        }
    })
}
