//! What the daemon saw of finished work, and how it says so.

use super::{Changes, CommandRun};
use crate::doc::render;
use crate::proof::drift::{self, Comparison};
use crate::proof::shift::Lost;
use crate::proof::{Fault, ObservedResult, Proof, Verdict};
use crate::text::{self, count};
use serde::{Deserialize, Serialize};

/// How many tests a sentence names.
const MOST_NAMED: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verified {
    /// Each command, before and after.
    pub commands: Vec<(CommandRun, CommandRun)>,
    pub proofs: Vec<Proof>,
    pub changes: Changes,
    /// The tests that no longer run, although the plan does not say so.
    #[serde(default)]
    pub lost: Vec<Lost>,
    /// Why nothing can be told of the tests.
    #[serde(default)]
    pub cannot_tell: Option<String>,
}

pub fn name_tests(tests: &[String]) -> String {
    let named: Vec<String> = tests
        .iter()
        .take(MOST_NAMED)
        .map(|test| text::headline(test, 160))
        .collect();
    match tests.len() - named.len() {
        0 => named.join(", "),
        more => format!("{}, and {more} more", named.join(", ")),
    }
}

impl Verified {
    /// The first command that stands worse after than before.
    pub fn worsened<'r>(
        mut commands: impl Iterator<Item = (&'r CommandRun, &'r CommandRun)>,
    ) -> Option<Fault> {
        commands.find_map(|(before, after)| {
            let Comparison::Worse(tests) = drift::compare(before, after) else {
                return None;
            };
            let which = if tests.is_empty() {
                String::new()
            } else {
                format!(": {}", name_tests(&tests))
            };
            Some(Fault {
                summary: format!("`{}` has new failures{which}.", after.command),
                detail: after.output.clone(),
            })
        })
    }

    pub fn fault(&self) -> Option<Fault> {
        Self::worsened(self.commands.iter().map(|(before, after)| (before, after)))
    }

    pub fn proved(&self) -> impl Iterator<Item = &Proof> {
        self.proofs
            .iter()
            .filter(|proof| proof.verdict == Verdict::Proved)
    }

    /// What the commands leave uncertain or show to be wrong, apart from the tests that were lost.
    pub fn doubts(&self) -> Vec<String> {
        let unclear = self
            .commands
            .iter()
            .filter(|(before, after)| drift::compare(before, after) == Comparison::Unclear);
        let unclear = unclear.map(|(_, after)| {
            format!(
                "`{}` failed before and fails now, and no record says that it is for the same reasons.",
                after.command
            )
        });
        self.fault()
            .map(|fault| fault.summary)
            .into_iter()
            .chain(self.cannot_tell.clone())
            .chain(unclear)
            .collect()
    }

    /// A sentence for the tests that are skipped now, and one for those that are gone.
    pub fn losses(&self) -> Vec<String> {
        let sentence = |(is_skipped, what): (bool, &str)| {
            let tests: Vec<String> = self
                .lost
                .iter()
                .filter(|test| test.is_skipped == is_skipped)
                .map(|test| test.id.clone())
                .collect();
            (!tests.is_empty()).then(|| {
                format!(
                    "{what}, and the plan does not say so: {}.",
                    name_tests(&tests)
                )
            })
        };
        [(true, "Skipped now"), (false, "Gone or no longer run")]
            .into_iter()
            .filter_map(sentence)
            .collect()
    }

    /// All that was not shown, for work that has no list of behaviours to point at.
    pub fn shortfalls(&self) -> Vec<String> {
        let unproved = self
            .proofs
            .iter()
            .filter(|proof| proof.verdict != Verdict::Proved);
        let unproved = unproved.map(|proof| {
            format!(
                "Not proved, {}: {}",
                proof.verdict.describe(),
                proof.behavior
            )
        });
        unproved.chain(self.losses()).chain(self.doubts()).collect()
    }

    /// What is worth knowing, and is not the work's doing.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (before, after) in &self.commands {
            if drift::compare(before, after) == Comparison::KnownFailures {
                notes.push(format!("Known failures: {}.", name_tests(&after.failures)));
            }
            if !after.shift.flaky.is_empty() {
                notes.push(format!(
                    "Failed in one of two runs, so flaky: {}.",
                    name_tests(&after.shift.flaky)
                ));
            }
        }
        notes
    }

    pub fn tests_summary(&self) -> &'static str {
        let standings: Vec<Comparison> = self
            .commands
            .iter()
            .map(|(before, after)| drift::compare(before, after))
            .collect();
        match () {
            () if standings.is_empty() => "no test command was run",
            () if self.fault().is_some() => "something new fails",
            () if self.cannot_tell.is_some() => "cannot tell whether the tests pass",
            () if standings
                .iter()
                .all(|standing| *standing == Comparison::Green) =>
            {
                "the tests pass"
            }
            () if standings.iter().all(|standing| {
                matches!(standing, Comparison::Green | Comparison::KnownFailures)
            }) =>
            {
                "only the known failures remain"
            }
            () => "the tests still fail",
        }
    }

    /// The record for a document: every command, and what each behaviour's test did without the change.
    pub fn render(&self) -> String {
        let outcome = |ran: &CommandRun| match (&ran.tests, ran.green) {
            (Some(tests), true) => format!("passed ({})", count(tests.ran, "test")),
            (None, true) => "passed".to_owned(),
            (_, false) => format!("failed ({} named)", count(ran.failures.len(), "failure")),
        };
        let command = |(before, after): &(CommandRun, CommandRun)| {
            format!(
                "{} {} before and {} after.",
                render::code(&after.command),
                outcome(before),
                outcome(after)
            )
        };
        let mut parts: Vec<String> = self.commands.iter().map(command).collect();

        for (proof, number) in self.proofs.iter().zip(1..) {
            let (behavior, verdict) = (
                render::inline(&proof.behavior),
                render::inline(&proof.verdict.describe()),
            );
            parts.push(format!("**Behaviour {number}:** {behavior} ({verdict})"));
            for run in &proof.runs {
                let seen = match run.seen {
                    ObservedResult::Passed => "passed",
                    ObservedResult::Failed => "failed",
                    ObservedResult::NotRun | ObservedResult::Unrelated(_) => "did not run",
                };
                let output = render::fence("text", &text::clip(run.output.trim(), 700));
                parts.push(format!(
                    "Without the change, {} {seen}:\n{output}",
                    render::code(&run.test.name)
                ));
            }
        }
        parts.join("\n\n")
    }
}
