//! Finds the hunks of a run's production code that no test misses when they are taken back.

use super::TestRun;
use super::code::{ChangedCode, Variant, is_rust};
use crate::flow::{Permit, ProofRequest, Stop, Untested, UntestedHunk};
use crate::job::Job;
use crate::proof::hunks::{self, Hunk};
use crate::proof::record::TestRecord;
use crate::proof::shift::Shift;
use crate::proof::{TestRef, sides};
use std::path::Path;
use std::time::Instant;

/// The hunks of a file that are production code.
fn hunks_of(path: &Path, old: &str, new: &str) -> Vec<Hunk> {
    let mut found = hunks::between(old, new);
    if is_rust(path) {
        let old_tests = sides::rust_tests(old);
        let new_tests = sides::rust_tests(new);
        let without_tests = |hunk: Hunk| hunk.without([&old_tests, &new_tests], [old, new]);
        found = found.into_iter().filter_map(without_tests).collect();
    }

    found.retain(|hunk| !hunk.is_inert(old, new));
    found
}

/// Whether a run has lost or failed a test since an earlier one, or has no records at all.
fn is_worse(tested: &TestRun, earlier: &[TestRecord]) -> bool {
    let Some(now) = &tested.records else {
        return true;
    };
    let shift = Shift::between(earlier, now);
    !shift.new_failures.is_empty() || !shift.lost.is_empty()
}

/// How the tests do on the final tree, for other trees to be compared with.
struct Reference<'r> {
    job: &'r Job,
    permit: &'r Permit,
    own_tests: &'r [TestRef],
    /// The records of the run's own tests, when only they are run.
    own_records: Option<Vec<TestRecord>>,
    suite_records: Vec<TestRecord>,
    is_suite_green: bool,
}

impl Reference<'_> {
    /// Whether the tests do worse on the worktree as it stands.
    fn is_change_noticed(&self) -> Result<bool, Stop> {
        // The run's own tests are quick, and notice most hunks. Only the whole suite can say that
        // none does.
        if let Some(earlier) = &self.own_records {
            let own = super::run_test_command(self.job, self.permit, self.own_tests)?;
            if is_worse(&own, earlier) {
                return Ok(true);
            }
        }

        let whole = super::run_test_command(self.job, self.permit, &[])?;
        Ok(is_worse(&whole, &self.suite_records) || (self.is_suite_green && whole.exit != Some(0)))
    }
}

pub fn find(job: &Job, permit: &Permit, request: &ProofRequest) -> Result<Untested, Stop> {
    let tests = request.tests();
    let code = ChangedCode::read(job, permit, &tests, request.committed.as_ref())?;

    let mut reference = Reference {
        job,
        permit,
        own_tests: &tests,
        own_records: None,
        suite_records: super::checks::records(job, &request.suite)?,
        is_suite_green: request.suite.green,
    };
    if !tests.is_empty() {
        reference.own_records = super::run_test_command(job, permit, &tests)?.records;
    }
    take_back_each_hunk(job, &code, &reference)
}

/// All the trials together get the time of one command.
fn take_back_each_hunk(
    job: &Job,
    code: &ChangedCode,
    reference: &Reference,
) -> Result<Untested, Stop> {
    let began = Instant::now();
    let mut found = Untested::default();

    for change in &code.changes {
        let file = job.home.name_of(&change.path);
        if sides::is_documentation(&file) {
            continue;
        }
        let old = code.text(&code.earlier(change)?)?;
        let new = code.text(&code.now(&change.path)?)?;
        let (Some(old), Some(new)) = (old, new) else {
            continue;
        };

        for hunk in hunks_of(&change.path, &old, &new) {
            if began.elapsed().as_secs_f64() > job.caller.settings.limits.command_seconds {
                found.untried += 1;
                continue;
            }

            let line = hunk.new.start;
            job.log(format!("Taking back the change at {file}:{}.", line + 1));
            let version = code.version(&change.path, &hunk.taken_back(&old, &new))?;
            let variant = Variant::from([(change.path.clone(), version)]);

            found.tried += 1;
            if !code.with_changes(&variant, || reference.is_change_noticed())?? {
                let text = job.hide_in_code(&new[hunk.span_in(&new)])?;
                found.unheld.push(UntestedHunk {
                    file: file.clone(),
                    line,
                    text,
                });
            }
        }
    }
    Ok(found)
}
