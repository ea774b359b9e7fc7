//! Runs a command that the gate showed, and compares its tests with those of an earlier run.

use super::{Tested, baselines};
use crate::flow::{CheckPhase, CommandRun, Grant, Permit, SecretOffer, Stop, TestCount};
use crate::job::Job;
use crate::job::commands::Origin;
use crate::proof::record::{TestOutcome, TestRecord};
use crate::proof::shift::Shift;
use crate::store::disk;
use crate::text;
use anyhow::{Context, Result};

pub fn run(
    job: &Job,
    permit: &Permit,
    command: &str,
    moment: &CheckPhase,
) -> Result<CommandRun, Stop> {
    match moment {
        CheckPhase::Setup | CheckPhase::Build => {
            let finished = crate::job::commands::run(job, permit, command, Origin::Gate, &[])?;
            let ran = describe(
                job,
                command,
                &Tested {
                    exit: finished.exit,
                    output: finished.output,
                    records: None,
                },
            )?;
            if matches!(moment, CheckPhase::Setup) {
                offer_secret(job, permit, &ran, SecretOffer::IfNamed)?;
            }
            Ok(ran)
        }
        CheckPhase::Before(secrets) => {
            let ran = describe(
                job,
                command,
                &baselines::reuse_or_run(job, permit, command)?,
            )?;
            offer_secret(job, permit, &ran, *secrets).map(|()| ran)
        }
        CheckPhase::After(before) => compare(job, permit, command, before),
    }
}

fn compare(
    job: &Job,
    permit: &Permit,
    command: &str,
    before: &CommandRun,
) -> Result<CommandRun, Stop> {
    let mut tested = baselines::run_and_keep(job, permit, command)?;
    if before.tests.is_none() && !before.green {
        return Ok(describe(job, command, &tested)?);
    }

    let earlier = records(job, before)?;
    let shift_of =
        |tested: &Tested| Shift::between(&earlier, tested.records.as_deref().unwrap_or_default());
    let mut shift = shift_of(&tested);
    let is_new = |record: &TestRecord| {
        record.outcome == TestOutcome::Failed && shift.new_failures.contains(&record.id())
    };

    if tested.failures().any(is_new) {
        job.log("A test fails that did not before. Running it all again, in case that is chance.");
        let mut again = super::run(job, permit, command, Origin::Gate, &[])?;
        let mut flaky = Vec::new();
        for record in again.records.iter_mut().flatten() {
            let is_alike =
                |other: &&TestRecord| other.name == record.name && other.id() == record.id();
            let first: Vec<TestOutcome> = tested
                .records
                .iter()
                .flatten()
                .filter(is_alike)
                .map(|it| it.outcome)
                .collect();
            let has_recovered =
                record.outcome == TestOutcome::Passed && first == [TestOutcome::Failed];
            if has_recovered
                || (record.outcome == TestOutcome::Failed && first == [TestOutcome::Passed])
            {
                record.outcome = TestOutcome::Passed;
                flaky.push(record.id());
            }
        }

        if !flaky.is_empty() {
            shift = Shift {
                flaky,
                ..shift_of(&again)
            };
            tested = again;
        }
    }
    Ok(CommandRun {
        shift,
        ..describe(job, command, &tested)?
    })
}

fn describe(job: &Job, command: &str, tested: &Tested) -> Result<CommandRun> {
    let tally = |records: &Vec<TestRecord>| -> Result<TestCount> {
        let ran = records
            .iter()
            .filter(|record| matches!(record.outcome, TestOutcome::Passed | TestOutcome::Failed))
            .count();
        let kept =
            disk::keep_by_digest(&job.folder.proof(), &serde_json::to_vec(records)?[..], true)?;
        Ok(TestCount {
            records: kept,
            ran,
            exit: tested.exit,
        })
    };
    let exit = tested.finished().exit;

    Ok(CommandRun {
        command: command.to_owned(),
        exit,
        green: exit == Some(0),
        output: text::clip(&tested.output, 6000).into_owned(),
        failures: tested.failures().map(TestRecord::id).collect(),
        tests: tested.records.as_ref().map(tally).transpose()?,
        shift: Shift::default(),
    })
}

pub(super) fn records(job: &Job, ran: &CommandRun) -> Result<Vec<TestRecord>> {
    let Some(tally) = &ran.tests else {
        return Ok(Vec::new());
    };
    let kept = disk::read_unbounded(&job.folder.proof().join(&tally.records))?;
    Ok(serde_json::from_slice(&kept.context(
        "The record of an earlier test run is gone. Undo, and build again",
    )?)?)
}

/// Stops for a grant if a command may have failed for want of a secret file.
fn offer_secret(
    job: &Job,
    permit: &Permit,
    ran: &CommandRun,
    secrets: SecretOffer,
) -> Result<(), Stop> {
    if ran.green {
        return Ok(());
    }
    let worktree = job.worktree()?;
    let mut files = worktree.withheld_named_in(&ran.output)?;
    files.extend(
        worktree
            .withheld_settings()
            .into_iter()
            .filter(|_| secrets == SecretOffer::Always),
    );

    // After one refusal the user is not asked about each further file.
    let grants: Vec<Grant> = files.into_iter().map(Grant::File).collect();
    match grants
        .first()
        .filter(|_| !grants.iter().any(|grant| permit.refuses(grant)))
    {
        Some(grant) => Err(Stop::Denied {
            grant: grant.clone(),
            command: ran.command.clone(),
        }),
        None => Ok(()),
    }
}
