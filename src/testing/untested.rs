//! Finds the hunks of a run's production code that no test misses when they are taken back.

use super::Tested;
use super::code::{Code, Variant};
use crate::flow::{Permit, ProofRequest, Stop, Untested, UntestedHunk};
use crate::job::Job;
use crate::job::commands::Origin;
use crate::proof::hunks::{self, Hunk};
use crate::proof::record::TestRecord;
use crate::proof::shift::Shift;
use crate::proof::{Claim, TestRef, sides};
use std::path::Path;
use std::time::Instant;

/// The hunks of a file that are production code.
fn hunks_of(path: &Path, old: &str, new: &str) -> Vec<Hunk> {
    let is_rust = path.extension().is_some_and(|ending| ending == "rs");
    let [old_tests, new_tests] = [old, new].map(|text| {
        if is_rust {
            sides::rust_tests(text)
        } else {
            Vec::new()
        }
    });
    let all = hunks::between(old, new)
        .into_iter()
        .filter_map(|hunk| hunk.without([&old_tests, &new_tests], [old, new]));
    all.filter(|hunk| !hunk.is_inert(old, new)).collect()
}

pub fn find(
    job: &Job,
    permit: &Permit,
    ProofRequest {
        claims,
        suite,
        committed,
    }: &ProofRequest,
) -> Result<Untested, Stop> {
    let tests: Vec<TestRef> = claims.iter().filter_map(Claim::test).cloned().collect();
    let (code, green) = (
        Code::read(job, permit, &tests, committed.as_ref())?,
        super::checks::records(job, suite)?,
    );
    let run = |selection: &[TestRef]| {
        super::run(
            job,
            permit,
            super::test_command(permit),
            Origin::Gate,
            selection,
        )
    };

    let worsens = |tested: &Tested, earlier: &[TestRecord]| {
        tested.records.as_ref().is_none_or(|now| {
            let shift = Shift::between(earlier, now);
            !shift.new_failures.is_empty() || !shift.lost.is_empty()
        })
    };
    // The run's own tests are quick, and miss most hunks. Only the whole suite can say that none does.
    let alone = if tests.is_empty() {
        None
    } else {
        run(&tests)?.records
    };
    let is_missed = || -> Result<bool, Stop> {
        if let Some(alone) = &alone
            && worsens(&run(&tests)?, alone)
        {
            return Ok(true);
        }
        let whole = run(&[])?;
        Ok(worsens(&whole, &green) || (suite.green && whole.exit != Some(0)))
    };

    let (began, mut found) = (Instant::now(), Untested::default());
    for change in &code.changes {
        let file = job.home.name_of(&change.path);
        let (old, new) = (
            code.text(&code.earlier(change)?)?,
            code.text(&code.now(&change.path)?)?,
        );
        let Some((old, new)) = old.zip(new).filter(|_| !sides::is_documentation(&file)) else {
            continue;
        };

        for hunk in hunks_of(&change.path, &old, &new) {
            if began.elapsed().as_secs_f64() > job.caller.settings.limits.command_seconds {
                found.untried += 1;
                continue;
            }
            job.log(format!(
                "Taking back the change at {file}:{}.",
                hunk.new.start + 1
            ));
            let variant = Variant::from([(
                change.path.clone(),
                code.version(&change.path, &hunk.taken_back(&old, &new))?,
            )]);

            found.tried += 1;
            if !code.trying(&variant, is_missed)?? {
                let text = job.hide_in_code(&new[hunk.span_in(&new)])?;
                found.unheld.push(UntestedHunk {
                    file: file.clone(),
                    line: hunk.new.start,
                    text,
                });
            }
        }
    }
    Ok(found)
}
