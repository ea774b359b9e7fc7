//! Diffs for reviewers. What they get is bounded, and what is checked is all of it.

use crate::flow::{Forbidden, WorktreeDiff};
use crate::git::changes::ChangeLog;
use crate::git::compare::{self, Comparison, Excerpt, file_named_in};
use crate::git::versions::{VersionChange, Versions};
use crate::job::Job;
use crate::store::disk;
use crate::text::{self, diff::CONFLICT_MARKER};
use anyhow::Result;

/// A reviewer gets this much of a diff, and reads the rest from the files.
const LONGEST_DIFF: usize = 240_000;

/// The run's changes to the checkout, or else the checkout's own since `base`.
pub fn diff(job: &Job, base: Option<&str>) -> Result<String> {
    let (env, home) = (&job.caller.env, &job.home);
    let (changes, versions) = match base {
        None if job.folder.changes().exists() || !home.is_repository() => job
            .run_changes(None)
            .to_the_checkout(ChangeLog::view(home, &job.folder)?)?,
        base => {
            let versions = Versions::passing(job.folder.changes())?;
            (
                compare::against(env, home, base.unwrap_or("HEAD"), &versions)?,
                versions,
            )
        }
    };

    let is_too_large = |change: &VersionChange| {
        change
            .before
            .iter()
            .chain(&change.after)
            .any(|side| disk::is_too_large(&versions.file(side)))
    };
    let (large, changes): (Vec<VersionChange>, Vec<VersionChange>) =
        changes.into_iter().partition(is_too_large);
    let mut excerpt = Excerpt::new(LONGEST_DIFF);
    for file in large.iter().map(|change| home.name_of(&change.path)) {
        excerpt.add(&format!(
            "diff --git a/{file} b/{file}\nLeft out: {file} is larger than 32 MB."
        ));
    }
    Comparison::of_changes(env, home, &versions, &changes)?
        .read(home, &mut |line| excerpt.add(line))?;
    Ok(job.caller.redact(&excerpt.finish()))
}

/// What the step's worktree has changed since it was filled, or since an earlier look.
pub fn look(job: &Job, since: Option<&str>, forbidden: &Forbidden) -> Result<WorktreeDiff> {
    let worktree = job.worktree()?;
    let (snapshot, since) = (worktree.snapshot()?, since.unwrap_or(worktree.base()));
    let conflicts = job.names(&worktree.conflicts());

    let (mut excerpt, mut objection, mut looks_for_markers) =
        (Excerpt::new(LONGEST_DIFF), None, false);
    Comparison::new(worktree.trees().git, since, &snapshot.tree).read(&job.home, &mut |line| {
        excerpt.add(line);
        if let Some(file) = file_named_in(line) {
            looks_for_markers =
                forbidden.conflict_markers || conflicts.iter().any(|conflict| conflict == file);
        }
        let Some(added) = line.strip_prefix('+').filter(|_| objection.is_none()) else {
            return;
        };
        let is_forbidden = |word: &str| forbidden.words.iter().any(|other| other == word);
        let has_a_word = !forbidden.words.is_empty()
            && added
                .split(|c: char| !c.is_alphanumeric())
                .any(is_forbidden);
        if has_a_word || (looks_for_markers && added.starts_with(CONFLICT_MARKER)) {
            objection = Some(text::headline(added, 200));
        }
    })?;

    let files = worktree
        .trees()
        .differences(since, &snapshot.tree)?
        .into_iter();
    Ok(WorktreeDiff {
        diff: job.hide_in_code(&excerpt.finish())?,
        files: files.map(|file| job.home.name_of(&file.path)).collect(),
        objection,
        ignored: job.names(&worktree.written_and_ignored()?),
        withheld: snapshot
            .withheld
            .iter()
            .map(|(file, reason)| (job.home.name_of(file), (*reason).to_owned()))
            .collect(),
        tree: snapshot.tree,
    })
}
