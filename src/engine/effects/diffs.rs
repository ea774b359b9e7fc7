//! Effects that say what has changed. A reviewer's diff is bounded, and the checks read all of it.

use crate::flow::effect::{DiffWorktree, ListChanges, Perform, ResetWorktree, TakeDiff};
use crate::flow::{Changes, Forbidden, Stop, WorktreeDiff};
use crate::git::changes::ChangeLog;
use crate::git::compare::{self, Excerpt, TreeComparison, file_named_in};
use crate::git::versions::{VersionChange, Versions};
use crate::job::Job;
use crate::store::disk;
use crate::text::{self, diff::CONFLICT_MARKER};
use anyhow::Result;

/// A reviewer gets this much of a diff, and reads the rest from the files.
const LONGEST_DIFF: usize = 240_000;

impl Perform<ListChanges> for Job {
    fn perform(&self, _: &ListChanges) -> Result<Changes, Stop> {
        let log = ChangeLog::view(&self.home, &self.folder)?;
        let mut files = log.summary();
        files.extend(self.worktree()?.summary(&log)?);
        Ok(Changes { files })
    }
}

/// The run's changes to the checkout, or else the checkout's own since `base`.
fn changes_to_review(job: &Job, base: Option<&str>) -> Result<(Vec<VersionChange>, Versions)> {
    let has_own_changes = job.folder.changes().exists() || !job.home.is_repository();
    if base.is_none() && has_own_changes {
        return job
            .run_changes(None)
            .to_the_checkout(ChangeLog::view(&job.home, &job.folder)?);
    }

    let versions = Versions::temporary(job.folder.changes())?;
    let changes = compare::changes_since_branch_point(
        &job.caller.env,
        &job.home,
        base.unwrap_or("HEAD"),
        &versions,
    )?;
    Ok((changes, versions))
}

impl Perform<TakeDiff> for Job {
    fn perform(&self, effect: &TakeDiff) -> Result<String, Stop> {
        let (changes, versions) = changes_to_review(self, effect.base.as_deref())?;
        let is_too_large = |change: &VersionChange| {
            let mut sides = change.before.iter().chain(&change.after);
            sides.any(|side| disk::is_too_large(&versions.file(side)))
        };
        let (large, changes): (Vec<VersionChange>, Vec<VersionChange>) =
            changes.into_iter().partition(is_too_large);

        let mut excerpt = Excerpt::new(LONGEST_DIFF);
        for change in &large {
            let file = self.home.name_of(&change.path);
            excerpt.add(&format!(
                "diff --git a/{file} b/{file}\nLeft out: {file} is larger than 32 MB."
            ));
        }
        let comparison =
            TreeComparison::of_changes(&self.caller.env, &self.home, &versions, &changes)?;
        comparison.read(&self.home, &mut |line| excerpt.add(line))?;

        Ok(self.caller.redact(&excerpt.finish()))
    }
}

/// Reads a diff line by line, and keeps the first added line that is forbidden.
struct ForbiddenLineSearch<'s> {
    forbidden: &'s Forbidden,
    /// The files in which the daemon has put conflict markers.
    conflicts: Vec<String>,
    markers_are_forbidden_here: bool,
    found: Option<String>,
}

impl ForbiddenLineSearch<'_> {
    fn read(&mut self, line: &str) {
        if let Some(file) = file_named_in(line) {
            self.markers_are_forbidden_here = self.forbidden.conflict_markers
                || self.conflicts.iter().any(|conflict| conflict == file);
        }

        if self.found.is_none()
            && let Some(added) = line.strip_prefix('+')
            && self.is_forbidden(added)
        {
            self.found = Some(text::headline(added, 200));
        }
    }

    fn is_forbidden(&self, line: &str) -> bool {
        let has_word = |forbidden: &String| {
            line.split(|c: char| !c.is_alphanumeric())
                .any(|word| word == forbidden)
        };
        (self.markers_are_forbidden_here && line.starts_with(CONFLICT_MARKER))
            || self.forbidden.words.iter().any(has_word)
    }
}

impl Perform<DiffWorktree> for Job {
    fn perform(&self, effect: &DiffWorktree) -> Result<WorktreeDiff, Stop> {
        let worktree = self.worktree()?;
        let snapshot = worktree.snapshot()?;
        let since = effect.since.as_deref().unwrap_or(worktree.base());

        let mut excerpt = Excerpt::new(LONGEST_DIFF);
        let mut search = ForbiddenLineSearch {
            forbidden: &effect.forbidden,
            conflicts: self.names(&worktree.conflicts()),
            markers_are_forbidden_here: false,
            found: None,
        };
        TreeComparison::new(worktree.trees().git, since, &snapshot.tree).read(
            &self.home,
            &mut |line| {
                excerpt.add(line);
                search.read(line);
            },
        )?;

        let files = worktree.trees().differences(since, &snapshot.tree)?;
        let withheld = snapshot
            .withheld
            .iter()
            .map(|(file, reason)| (self.home.name_of(file), (*reason).to_owned()));
        Ok(WorktreeDiff {
            diff: self.hide_in_code(&excerpt.finish())?,
            files: files
                .iter()
                .map(|file| self.home.name_of(&file.path))
                .collect(),
            objection: search.found,
            ignored: self.names(&worktree.written_and_ignored()?),
            withheld: withheld.collect(),
            tree: snapshot.tree,
        })
    }
}

impl Perform<ResetWorktree> for Job {
    fn perform(&self, _: &ResetWorktree) -> Result<WorktreeDiff, Stop> {
        let worktree = self.worktree()?;
        worktree.restore(worktree.base())?;
        self.perform(&DiffWorktree {
            since: None,
            forbidden: Forbidden::default(),
        })
    }
}
