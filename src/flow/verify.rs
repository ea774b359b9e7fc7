//! The daemon's own check of a writer's work: the commands before and after, and the proof.

use super::verified::name_tests;
use super::{
    CheckPhase, CommandRun, Cx, Effect, Flow, Grant, Journal, Permit, ProofRequest, SecretOffer,
    Transaction, Verified,
};
use crate::proof::{Claim, Observation};
use crate::text;
use crate::view::{ActionKind, DiagnosticCode, Offer};

/// What has to be shown of finished work.
pub struct Expected<'e> {
    /// The checks as they stood before any change.
    pub before: &'e [CommandRun],
    pub claims: Vec<Claim>,
    /// The words that may say which tests are meant to go.
    pub plan: &'e str,
}

fn again(path: &str, title: &str) -> Offer {
    Offer::fixed(ActionKind::Retry, title, Transaction::go().forget(path)).subject(path)
}

fn step_of(path: &str, command: &str) -> String {
    format!("{path}/{}", &text::digest([command])[..8])
}

/// The run of the test command, among those of all the checks.
fn suite<'r>(
    permit: &Permit,
    checks: impl IntoIterator<Item = &'r CommandRun>,
) -> Option<&'r CommandRun> {
    checks
        .into_iter()
        .next()
        .filter(|ran| permit.brief().commands.test.as_ref() == Some(&ran.command))
}

fn why_nothing_is_told(suite: Option<&CommandRun>) -> Option<String> {
    let Some(CommandRun { command, tests, .. }) = suite else {
        return Some(
            "Cannot tell whether it works, since there is no test command. Set `test` in socratic.toml.".to_owned(),
        );
    };
    match tests {
        Some(tests) if tests.ran > 0 => None,
        Some(_) => Some(format!(
            "Cannot tell whether it works, since `{command}` ran no test."
        )),
        None => Some(format!(
            "Cannot tell which tests ran, since `{command}` gave no record of them. Have it write JUnit XML or TAP to a file, and name that as `report` in socratic.toml."
        )),
    }
}

impl Cx<'_> {
    fn run_check(
        &mut self,
        path: &str,
        permit: &Permit,
        command: &str,
        when: &str,
        moment: CheckPhase,
    ) -> Flow<CommandRun> {
        let effect = Effect::Command {
            permit: permit.clone(),
            command: command.to_owned(),
            moment,
        };
        self.effect(
            &step_of(path, command),
            &format!("Running `{}` {when}", text::headline(command, 60)),
            effect,
        )
    }

    /// Runs the approved commands one after another, as they stand before any change.
    pub fn first_checks(
        &mut self,
        path: &str,
        permit: &Permit,
        secrets: SecretOffer,
    ) -> Flow<Vec<CommandRun>> {
        let run = |command: &String| {
            self.run_check(
                path,
                permit,
                command,
                "before any change",
                CheckPhase::Before(secrets),
            )
        };
        permit.brief().commands.verifying().map(run).collect()
    }

    /// Runs those commands again, and compares their tests.
    pub fn run_checks(
        &mut self,
        path: &str,
        permit: &Permit,
        when: &str,
        before: &[CommandRun],
    ) -> Flow<Vec<CommandRun>> {
        let run = |ran: &CommandRun| {
            self.run_check(
                path,
                permit,
                &ran.command,
                when,
                CheckPhase::After(Box::new(ran.clone())),
            )
        };
        before
            .iter()
            .filter(|ran| permit.brief().commands.shows(&ran.command))
            .map(run)
            .collect()
    }

    pub fn set_up(&mut self, path: &str, permit: &Permit) -> Flow<()> {
        let Some(command) = &permit.brief().commands.setup else {
            return Ok(());
        };
        let effect = Effect::Command {
            permit: permit.clone(),
            command: command.clone(),
            moment: CheckPhase::Setup,
        };
        let step = format!("{path}/setup-{}", &text::digest([command])[..8]);
        let ran: CommandRun = self.effect(&step, "Running the setup command", effect)?;
        if ran.exit == Some(0) {
            return Ok(());
        }

        self.offer(again(path, "Retry the setup command"));
        let output = text::clip(&ran.output, 800);
        let fault = format!(
            "The setup command `{command}` failed. Mend the cause or the command, then retry.\n{output}"
        );
        self.stop(DiagnosticCode::Failed, self.home(), fault)
    }

    /// Whether the test command below `path` has failed without running a test.
    pub fn has_no_running_suite(&self, path: &str, permit: &Permit) -> bool {
        let ran = permit
            .brief()
            .commands
            .test
            .as_ref()
            .and_then(|command| self.fact::<CommandRun>(&step_of(path, command)));
        ran.is_some_and(|ran| ran.could_not_start())
    }

    /// Stops if no test could run, until the user retries or accepts that below `path`. Work that shares `path` stops once.
    pub fn require_running_suite(
        &mut self,
        path: &str,
        permit: &Permit,
        before: &[CommandRun],
        retry: impl FnOnce(&Self) -> Transaction,
    ) -> Flow<()> {
        let Some(ran) = suite(permit, before).filter(|ran| ran.could_not_start()) else {
            return Ok(());
        };
        let accepted = known(path, ran);
        if self.has(&accepted) {
            return Ok(());
        } else if self
            .view
            .offers
            .iter()
            .any(|offer| offer.subject == accepted)
        {
            return Err(super::Halt);
        }

        self.offer(Offer::fixed(ActionKind::Retry, "Retry the tests", retry(self)).subject(path));
        self.offer(
            Offer::fixed(
                ActionKind::Proceed,
                "Proceed anyway",
                Transaction::go().fact(&accepted, true),
            )
            .subject(&accepted),
        );
        let fault = format!(
            "`{}` fails before any change, and no test was seen to run, so nothing was built. Install what it lacks or mend the command, then retry. If its runner is one that socratic does not know, name its `report` in socratic.toml. Proceed only if the work is to mend this.\n{}",
            ran.command,
            text::clip(ran.output.trim(), 800)
        );
        self.stop(DiagnosticCode::Failed, self.home(), fault)
    }

    /// Runs the setup command, and the checks as they stand before any change. The user must accept a red suite.
    /// `withheld` are the dotenv files that the worktree lacks.
    pub fn baseline(
        &mut self,
        path: &str,
        permit: &Permit,
        withheld: &[String],
    ) -> Flow<Vec<CommandRun>> {
        self.set_up(path, permit)?;
        let before = self.first_checks(path, permit, SecretOffer::IfNamed)?;
        let is_open = |grant: &Grant| !permit.grants().contains(grant) && !permit.refuses(grant);
        let grants: Vec<Grant> = withheld
            .iter()
            .cloned()
            .map(Grant::File)
            .filter(is_open)
            .collect();

        let accepted = self
            .require_running_suite(path, permit, &before, |_| Transaction::go().forget(path))
            .and_then(|()| {
                before
                    .iter()
                    .filter(|ran| !ran.green)
                    .try_for_each(|ran| self.accept_failures(path, ran, grants.first()))
            });
        for grant in grants.iter().filter(|_| accepted.is_err()) {
            let allow = Transaction::go().forget(path).allow(grant);
            self.offer(
                Offer::fixed(
                    ActionKind::Allow,
                    format!("Allow and retry: {grant}, for this run"),
                    allow,
                )
                .subject(grant),
            );
        }
        accepted.map(|()| before)
    }

    fn accept_failures(
        &mut self,
        path: &str,
        ran: &CommandRun,
        lacking: Option<&Grant>,
    ) -> Flow<()> {
        let which = match &ran.failures[..] {
            [] => text::clip(ran.output.trim(), 600).into_owned(),
            tests => name_tests(tests),
        };
        let hint = lacking.map(|grant| {
            format!(" If they need a secret that the worktree lacks, allow `{grant}`.")
        });
        let warning = format!(
            "`{}` fails before any change. Proceed to accept these as known failures, or mend them and retry.{}\n{which}",
            ran.command,
            hint.unwrap_or_default()
        );
        self.acknowledge(&known(path, ran), self.home(), &warning)
            .inspect_err(|_| self.offer(again(path, "Retry the tests")))
    }

    /// Each behaviour with the runs of its test below these paths, and then those that the writer has added.
    pub fn claims(&self, behaviors: &[String], paths: &[&str]) -> Vec<Claim> {
        let observations: Vec<Observation> = paths
            .iter()
            .flat_map(|path| self.facts_under(path))
            .collect();
        Claim::all(behaviors, &observations)
    }

    /// What it takes to run the tests on other versions of the code.
    pub fn proving(
        &self,
        permit: &Permit,
        claims: Vec<Claim>,
        after: &[CommandRun],
    ) -> ProofRequest {
        ProofRequest {
            claims,
            suite: suite(permit, after).cloned().unwrap_or_default(),
            committed: self.fact(Journal::COMMITTED),
        }
    }

    /// Runs the checks again, and proves each behaviour on the worktree as it stands.
    pub fn verify(
        &mut self,
        path: &str,
        permit: &Permit,
        Expected {
            before,
            claims,
            plan,
        }: Expected,
    ) -> Flow<Verified> {
        let path = format!("{path}/verify");
        let after = self.run_checks(&path, permit, "after the change", before)?;
        let changes = self.effect(
            &format!("{path}/changes"),
            "Looking at what changed",
            Effect::Survey,
        )?;

        let proving = Box::new(self.proving(permit, claims, &after));
        let proofs = match proving.claims.is_empty() {
            true => Vec::new(),
            false => self.effect(
                &format!("{path}/proof"),
                "Proving each behaviour",
                Effect::Prove(permit.clone(), proving),
            )?,
        };

        let lost = after
            .iter()
            .flat_map(|ran| &ran.shift.lost)
            .filter(|test| !test.is_planned(plan))
            .cloned()
            .collect();
        let cannot_tell = why_nothing_is_told(suite(permit, &after));
        Ok(Verified {
            commands: before.iter().cloned().zip(after).collect(),
            proofs,
            changes,
            lost,
            cannot_tell,
        })
    }
}

/// The fact by which the user has accepted that a command fails.
fn known(path: &str, ran: &CommandRun) -> String {
    format!("{path}/known-{}", &text::digest([&ran.command])[..8])
}
