//! Notices files that change while an outside agent has a read-only role.

use crate::flow::Stop;
use crate::job::{Editors, Job};
use crate::store::Scope;
use crate::{platform, text};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

const MOST_NAMED: usize = 50;

/// Each file with its length and the time of its last change.
type Fingerprint = BTreeSet<(PathBuf, u64, SystemTime)>;

fn fingerprint(scope: &Scope) -> Fingerprint {
    let mut files = Fingerprint::new();
    for entry in scope.walker(&scope.top).build().flatten() {
        if let Ok(file) = entry.metadata()
            && !file.is_dir()
        {
            files.insert((entry.into_path(), file.len(), platform::changed_at(&file)));
        }
    }
    files
}

pub struct ReadOnlyWatch<'w> {
    job: &'w Job,
    before: Fingerprint,
    began: Instant,
}

impl<'w> ReadOnlyWatch<'w> {
    pub fn start(job: &'w Job) -> Self {
        Self {
            job,
            before: fingerprint(&job.scope),
            began: Instant::now(),
        }
    }

    /// Fails if a file has changed that the user has not saved, unless a sandbox rules the agent
    /// out.
    pub fn finish(self, agent: &str, was_confined: bool) -> Result<(), Stop> {
        let after = fingerprint(&self.job.scope);
        let changed = self.changed_files(&after, &self.job.editors()?);
        if changed.is_empty() {
            return Ok(());
        }

        let named: Vec<String> = changed.into_iter().take(MOST_NAMED).collect();
        let changed = text::headline(&named.join(", "), 300);
        if !was_confined {
            return Err(Stop::Failed(format!(
                "{changed} changed while {agent} had a read-only role and no sandbox. If that was not you, revert it. Then retry."
            )));
        }

        self.job.log(format!(
            "Meanwhile {changed} changed. The agent could not write there."
        ));
        Ok(())
    }

    fn changed_files(&self, after: &Fingerprint, editors: &Editors) -> BTreeSet<String> {
        self.before
            .symmetric_difference(after)
            .filter(|(path, ..)| !editors.saved_since(path, self.began))
            .map(|(path, ..)| self.job.scope.relative(path))
            .collect()
    }
}
