//! Runs behaviours' tests: for the implementer as it works, and for the verdict on the final tree.

use super::code::{Code, Variant};
use super::{Tested, checks};
use crate::flow::{Permit, ProofRequest, Stop};
use crate::job::Job;
use crate::job::commands::Origin;
use crate::proof::record::TestRecord;
use crate::proof::{self, Claim, Observation, ObservedResult, Proof, TestRef, Verdict};
use crate::text;

fn observation(behavior: &str, test: &TestRef, command: &str, tested: &Tested) -> Observation {
    Observation {
        behavior: behavior.to_owned(),
        test: test.clone(),
        command: command.to_owned(),
        seen: ObservedResult::of(test, tested.records.as_deref(), &tested.output),
        output: text::clip(tested.output.trim(), 1500).into_owned(),
        tree: String::new(),
        was_selected: false,
        added_as: None,
    }
}

pub struct Observed {
    pub observation: Observation,
    pub tested: Tested,
    pub is_on_the_old_code: bool,
}

/// Runs one test on the worktree as it stands, with the implementer's own arguments if it gives any.
pub fn observe(
    job: &Job,
    permit: &Permit,
    behavior: &str,
    test: &TestRef,
    arguments: &[String],
) -> Result<Observed, Stop> {
    let (suite, only) = (super::test_command(permit), std::slice::from_ref(test));
    let code = Code::read(job, permit, only, None)?;
    code.keep()?;
    job.log(format!("Running {} in {}.", test.name, test.file));

    let command = format!("{suite} {}", shell_words::join(arguments))
        .trim_end()
        .to_owned();
    let mut tested = match arguments {
        [] => super::run(job, permit, &command, Origin::Gate, only)?,
        _ => super::run(job, permit, &command, Origin::Model, &[])?,
    };
    // A runner may not find by name what it has a record of.
    let was_missed = arguments.is_empty()
        && observation(behavior, test, &command, &tested).seen == ObservedResult::NotRun;
    if was_missed {
        tested = super::run(job, permit, &command, Origin::Gate, &[])?;
    }

    let was_selected = arguments.is_empty() && !was_missed;
    let observation = Observation {
        tree: code.tree,
        was_selected,
        ..observation(behavior, test, &command, &tested)
    };
    Ok(Observed {
        observation,
        tested,
        is_on_the_old_code: code.changes.is_empty(),
    })
}

/// A behaviour whose test passes on the final tree, and has yet to fail.
struct Open<'o> {
    position: usize,
    claim: &'o Claim,
    test: &'o TestRef,
    green: Vec<&'o TestRecord>,
}

struct Prover<'p> {
    job: &'p Job,
    permit: &'p Permit,
    code: Code<'p>,
    proofs: Vec<Proof>,
    /// Whether the tests pass when only they are run. If not, their failing that way would show nothing.
    may_select: bool,
}

/// Judges each behaviour on the worktree as it stands. Documentation has none to prove.
pub fn prove(job: &Job, permit: &Permit, proving: &ProofRequest) -> Result<Vec<Proof>, Stop> {
    let ProofRequest {
        claims,
        suite,
        committed,
    } = proving;
    let tests: Vec<TestRef> = claims.iter().filter_map(Claim::test).cloned().collect();
    let code = Code::read(job, permit, &tests, committed.as_ref())?;
    if code.is_documentation && tests.is_empty() {
        return Ok(Vec::new());
    }

    let records = checks::records(job, suite)?;
    let (mut proofs, mut open) = (Vec::new(), Vec::<Open>::new());
    for (position, claim) in claims.iter().enumerate() {
        let green = claim
            .test()
            .map(|test| test.find(&records))
            .unwrap_or_default();
        let is_shared = |other: &&Open| other.green.iter().any(|record| green.contains(record));
        let verdict = match (claim.test(), open.iter().find(is_shared)) {
            (None, _) => Verdict::Skipped,
            _ if suite.tests.is_none() => Verdict::CannotTell,
            (_, Some(other)) => Verdict::Shared(other.position + 1),
            _ => proof::on_the_final_tree(&green, &suite.shift.flaky),
        };

        let test = claim.test().filter(|_| verdict == Verdict::PassedFromStart);
        open.extend(test.map(|test| Open {
            position,
            claim,
            test,
            green,
        }));
        proofs.push(Proof {
            behavior: claim.behavior.clone(),
            verdict,
            test: claim.test().cloned(),
            runs: Vec::new(),
        });
    }

    let mut prover = Prover {
        job,
        permit,
        code,
        proofs,
        may_select: true,
    };
    if !open.is_empty() {
        prover.look_for_failures(open, claims)?;
    }
    for (proof, number) in prover.proofs.iter().zip(1..) {
        job.log(format!("Behaviour {number}: {}.", proof.verdict.describe()));
    }
    Ok(prover.proofs)
}

impl Prover<'_> {
    fn run(&self, open: &[Open]) -> Result<Tested, Stop> {
        let selection: Vec<TestRef> = open
            .iter()
            .filter(|_| self.may_select)
            .map(|it| it.test.clone())
            .collect();
        super::run(
            self.job,
            self.permit,
            super::test_command(self.permit),
            Origin::Gate,
            &selection,
        )
    }

    fn look_for_failures(&mut self, mut open: Vec<Open>, claims: &[Claim]) -> Result<(), Stop> {
        let has_just_passed = |it: &Open| {
            it.claim.runs.last().is_some_and(|run| {
                run.was_selected && run.seen == ObservedResult::Passed && run.tree == self.code.tree
            })
        };
        if !open.iter().all(has_just_passed) {
            let alone = self.run(&open)?;
            self.may_select = open.iter().all(|it| {
                ObservedResult::of(it.test, alone.records.as_deref(), "") == ObservedResult::Passed
            });
        }

        let (stubs, before) = (self.stubs(claims)?, self.code.before()?);
        self.job
            .log("Running the new tests on the code from before the change.");
        open = self.try_on(&before, open, stubs.is_empty())?;
        // A test that loads without a stub has been judged, whatever the implementer has broken to see it fail.
        open.retain(|it| {
            matches!(
                self.proofs[it.position].verdict,
                Verdict::FailedForUnrelatedReason(_)
            )
        });

        for stub in stubs.iter().filter(|stub| **stub != before) {
            if open.is_empty() {
                break;
            }
            self.job
                .log("Running them on the implementer's stub, since they need one.");
            open = self.try_on(stub, open, true)?;
        }
        Ok(())
    }

    /// The versions of the code at which the implementer saw a test fail.
    fn stubs(&self, claims: &[Claim]) -> anyhow::Result<Vec<Variant>> {
        let (before, mut stubs) = (self.code.before()?, Vec::new());
        for claim in claims {
            let is_red =
                |run: &Observation| run.seen == ObservedResult::Failed && !run.tree.is_empty();
            let Some(first) = claim.runs.iter().position(is_red) else {
                continue;
            };

            for at in [first, claim.runs.iter().rposition(is_red).unwrap_or(first)] {
                let (red, green) = (
                    &claim.runs[at],
                    claim.runs[at..]
                        .iter()
                        .find(|run| run.seen == ObservedResult::Passed),
                );
                let stub = self.code.stub(&red.tree)?;
                let put_back = green
                    .map(|green| self.code.without_step(&red.tree, &green.tree))
                    .transpose()?;
                for variant in [stub].into_iter().chain(put_back) {
                    if variant != before && !stubs.contains(&variant) {
                        stubs.push(variant);
                    }
                }
            }
        }
        Ok(stubs)
    }

    /// Returns those that are not proved. Unless `is_last_word`, a test that only misses a name waits for a stub.
    fn try_on<'o>(
        &mut self,
        variant: &Variant,
        open: Vec<Open<'o>>,
        is_last_word: bool,
    ) -> Result<Vec<Open<'o>>, Stop> {
        let tested = self.code.trying(variant, || self.run(&open))??;
        let mut left = Vec::new();

        for it in open {
            let proof = &mut self.proofs[it.position];
            let run = observation(
                &proof.behavior,
                it.test,
                super::test_command(self.permit),
                &tested,
            );
            let red = it.test.find(tested.records.as_deref().unwrap_or_default());
            let has_passed = !proof.runs.is_empty()
                && !matches!(proof.verdict, Verdict::FailedForUnrelatedReason(_));

            let verdict = match (
                &run.seen,
                proof::missing_name(&red).filter(|_| !is_last_word),
            ) {
                (_, Some(message)) => Verdict::FailedForUnrelatedReason(message.to_owned()),
                (ObservedResult::Failed, _) if proof::has_turned_green(&red, &it.green) => {
                    Verdict::Proved
                }
                (ObservedResult::Passed | ObservedResult::Failed, _) if it.claim.has_failed() => {
                    Verdict::Weakened
                }
                (ObservedResult::Passed | ObservedResult::Failed, _) => Verdict::PassedFromStart,
                (ObservedResult::Unrelated(reason), _) => {
                    Verdict::FailedForUnrelatedReason(reason.clone())
                }
                (ObservedResult::NotRun, _) => {
                    Verdict::FailedForUnrelatedReason("the runner did not run it".to_owned())
                }
            };
            if !has_passed || verdict == Verdict::Proved {
                (proof.verdict, proof.runs) = (verdict, vec![run]);
            }
            left.extend((proof.verdict != Verdict::Proved).then_some(it));
        }
        Ok(left)
    }
}
