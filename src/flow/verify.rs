//! The daemon's own check of a writer's work: the commands before and after, and the proof.

use super::{Changes, Commit, Cx, Effect, Flow, Grant, Offering, Permit, Ran};
use crate::doc::render;
use crate::proof::drift::{self, Standing};
use crate::proof::{self, Fault, Observation, Proof, Seen, TestRef, Verdict};
use crate::text::{self, count};
use crate::view::{Code, Kind, Offer};
use serde::{Deserialize, Serialize};

/// What the daemon saw after a writer said that it was done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verified {
    /// Each command, before and after.
    pub commands: Vec<(Ran, Ran)>,
    pub proofs: Vec<Proof>,
    pub changes: Changes,
}

impl Verified {
    /// The first command that stands worse after than before.
    pub fn worsened<'r>(mut commands: impl Iterator<Item = (&'r Ran, &'r Ran)>) -> Option<Fault> {
        commands.find_map(|(before, after)| {
            let Standing::Worse(tests) = drift::standing(before, after) else { return None };
            let which =
                if tests.is_empty() { String::new() } else { format!(": {}", text::headline(&tests.join(", "), 300)) };
            Some(Fault {
                summary: format!("`{}` has new failures{which}.", after.command),
                detail: after.output.clone(),
            })
        })
    }

    /// What the commands leave uncertain.
    pub fn doubts(&self) -> Vec<String> {
        let unclear =
            self.commands.iter().filter(|(before, after)| drift::standing(before, after) == Standing::Unclear);
        unclear
            .map(|(_, after)| {
                format!("`{}` failed before and fails now, and its output does not say which tests.", after.command)
            })
            .collect()
    }

    pub fn tests_summary(&self) -> &'static str {
        let standings: Vec<Standing> =
            self.commands.iter().map(|(before, after)| drift::standing(before, after)).collect();
        match () {
            () if standings.is_empty() => "no test command was run",
            () if standings.iter().all(|standing| *standing == Standing::Green) => "the tests pass",
            () if standings.iter().all(|standing| matches!(standing, Standing::Green | Standing::KnownFailures)) => {
                "only the known failures remain"
            }
            () => "the tests still fail",
        }
    }

    /// The record for a document: every command with its output.
    pub fn render(&self) -> String {
        let output = |text: &str| render::fence("text", &text::clip(text.trim(), 700));
        let outcome = |ran: &Ran| {
            if ran.green {
                "passed".to_owned()
            } else {
                format!("failed ({} named)", count(ran.failures.len(), "failure"))
            }
        };
        let mut parts: Vec<String> = self
            .commands
            .iter()
            .map(|(before, after)| {
                format!("{} {} before and {} after.", render::code(&after.command), outcome(before), outcome(after))
            })
            .collect();
        for (proof, number) in self.proofs.iter().zip(1..) {
            parts.push(format!(
                "**Behaviour {number}:** {} ({})",
                render::inline(&proof.behavior),
                render::inline(&proof.verdict.describe())
            ));
            for run in &proof.runs {
                let seen = match run.seen {
                    Seen::Passed => "passed",
                    Seen::NotRun => "did not run the test",
                    _ => "failed",
                };
                parts.push(format!("{} {seen}:\n{}", render::code(&run.command), output(&run.output)));
            }
        }
        parts.join("\n\n")
    }
}

fn again(path: &str, title: &str) -> Offer {
    Offer::fixed(Kind::Retry, title, Commit::go().forget(path)).subject(path)
}

impl Cx<'_> {
    /// Runs the approved commands one after another.
    pub fn run_checks(&mut self, path: &str, permit: &Permit, when: &str, secrets: Offering) -> Flow<Vec<Ran>> {
        let run = |command: &String| {
            let effect = Effect::Command { permit: permit.clone(), command: command.clone(), secrets };
            self.effect(
                &format!("{path}/{}", &text::digest([command])[..8]),
                &format!("Running `{}` {when}", text::headline(command, 60)),
                effect,
            )
        };
        permit.brief().commands.verifying().map(run).collect()
    }

    pub fn set_up(&mut self, path: &str, permit: &Permit) -> Flow<()> {
        if let Some(command) = &permit.brief().commands.setup {
            let effect =
                Effect::Command { permit: permit.clone(), command: command.clone(), secrets: Offering::IfNamed };
            let ran: Ran = self.effect(
                &format!("{path}/setup-{}", &text::digest([command])[..8]),
                "Running the setup command",
                effect,
            )?;
            if ran.exit != Some(0) {
                self.offer(again(path, "Retry the setup command"));
                return self.stop(
                    Code::Failed,
                    self.home(),
                    format!(
                        "The setup command `{command}` failed. Mend the cause or the command, then retry.\n{}",
                        text::clip(&ran.output, 800)
                    ),
                );
            }
        }
        Ok(())
    }

    /// Runs the setup command, and the checks as they stand before any change. The user must accept a red suite.
    /// `withheld` are the dotenv files that the worktree lacks.
    pub fn baseline(&mut self, path: &str, permit: &Permit, withheld: &[String]) -> Flow<Vec<Ran>> {
        self.set_up(path, permit)?;
        let before = self.run_checks(path, permit, "before any change", Offering::IfNamed)?;
        let is_open = |grant: &Grant| !permit.grants().contains(grant) && !permit.refuses(grant);
        let grants: Vec<Grant> = withheld.iter().cloned().map(Grant::File).filter(is_open).collect();

        for ran in before.iter().filter(|ran| !ran.green) {
            let which = if ran.failures.is_empty() {
                text::clip(ran.output.trim(), 600).into_owned()
            } else {
                text::headline(&ran.failures.join(", "), 600)
            };
            let hint = grants.first().map_or(String::new(), |grant| {
                format!(" If they need a secret that the worktree lacks, allow `{grant}`.")
            });
            let warning = format!(
                "`{}` fails before any change. Proceed to accept these as known failures, or mend them and retry.{hint}\n{which}",
                ran.command
            );

            let known = format!("{path}/known-{}", &text::digest([&ran.command])[..8]);
            self.acknowledge(&known, self.home(), &warning).inspect_err(|_| {
                self.offer(again(path, "Retry the tests"));
                for grant in &grants {
                    let allow = Commit::go().forget(path).allow(grant);
                    self.offer(
                        Offer::fixed(Kind::Allow, format!("Allow and retry: {grant}, for this run"), allow)
                            .subject(grant),
                    );
                }
            })?;
        }
        Ok(before)
    }

    /// Runs the checks again, and judges each behaviour by the observations below `proof`.
    pub fn verify(
        &mut self,
        path: &str,
        permit: &Permit,
        before: &[Ran],
        behaviors: &[String],
        proof: &str,
    ) -> Flow<Verified> {
        let path = format!("{path}/verify");
        let after = self.run_checks(&path, permit, "after the change", Offering::Never)?;
        let mut observations: Vec<Observation> = self.facts_under(proof);
        let latest =
            |behavior: &String| observations.iter().rfind(|run| run.behavior == *behavior).map(|run| run.test.clone());
        let tests: Vec<TestRef> = behaviors
            .iter()
            .map(|behavior| latest(behavior).unwrap_or(TestRef { file: String::new(), name: String::new() }))
            .collect();
        let changes: Changes =
            self.effect(&format!("{path}/changes"), "Looking at what changed", Effect::Survey { tests })?;
        let mut proofs = Vec::new();
        for (index, behavior) in behaviors.iter().enumerate() {
            let now = changes.tests.get(index).and_then(Option::as_deref);
            let mut judged = proof::judge(behavior, &observations, now);
            if let (Verdict::NeverPassed, Some(last)) = (&judged.verdict, judged.runs.last()) {
                let effect = Effect::Retest { permit: permit.clone(), like: last.clone() };
                observations.push(self.effect(
                    &format!("{path}/retest-{index}"),
                    &format!("Running {}", last.test.name),
                    effect,
                )?);
                judged = proof::judge(behavior, &observations, now);
            }
            proofs.push(judged);
        }
        Ok(Verified { commands: before.iter().cloned().zip(after).collect(), proofs, changes })
    }
}
