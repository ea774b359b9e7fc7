//! `--test-first`: findings are put to a test instead of to a defender, in a worktree that is
//! thrown away.

use super::hearing::Hearing;
use super::keys::TestFirstKeys;
use super::modes::{CONCEDE, CONTEXTUALIZE, REBUT};
use super::results::{OpeningPoint, PointVerdict};
use super::{report, roles};
use crate::flow::effect::{InspectCheckout, OpenOnCommit};
use crate::flow::{
    Brief, Checkout, Commands, Cx, Existing, Flow, Permit, SecretOffer, Step, Transaction, Writer,
};
use crate::proof::{Observation, ObservedResult};
use crate::text;
use crate::view::DiagnosticCode;

// The parts of the brief.
const SUBJECT: &str = "Subject";
const FINDINGS: &str = "Findings";

/// A response to each point, from what the daemon has seen its test do.
pub fn run(cx: &mut Cx, hearing: &Hearing, points: &[OpeningPoint]) -> Flow<Vec<PointVerdict>> {
    let keys = hearing.round.tests();
    let claims: Vec<String> = points
        .iter()
        .zip(1..)
        .map(|(point, number)| {
            format!(
                "The fault ({number}) is absent: {}",
                text::one_line(&point.title)
            )
        })
        .collect();

    if !points.is_empty() && !cx.has(&keys.removed()) {
        let commands = commands_with_a_test(cx)?;
        let inspect = InspectCheckout { base: None };
        let checkout = cx.effect(&keys.checkout(), "Checking the repository", inspect)?;
        let permit = approve(cx, hearing, points, commands, &checkout)?;

        cx.in_worktree(&format!("{}-tests", cx.name), |cx| {
            prepare_worktree(cx, &keys, &permit, &checkout)?;
            write_tests(cx, &keys, &permit, &claims)?;
            cx.remove_worktree(&keys.removed(), "Removing the worktree")
        })?;
    }

    let observations = cx.list(&keys.proof());
    let responses = claims.iter().zip(1..).map(|(claim, number)| {
        let last_run = observations.iter().rfind(|run| run.behavior == *claim);
        response(number, last_run)
    });
    Ok(responses.collect())
}

fn commands_with_a_test(cx: &mut Cx) -> Flow<Commands> {
    let commands = cx.usual_commands()?;
    if commands.test.is_none() {
        let fault = "--test-first needs a test command. Set `test` in socratic.toml, then resume.";
        return cx.stop(DiagnosticCode::Failed, cx.home(), fault);
    }
    Ok(commands)
}

fn approve(
    cx: &mut Cx,
    hearing: &Hearing,
    points: &[OpeningPoint],
    commands: Commands,
    checkout: &Checkout,
) -> Flow<Permit> {
    let commands = commands.with_files(&checkout.included);
    let warning = if checkout.uncommitted {
        " Your uncommitted changes will not be in it."
    } else {
        ""
    };
    let message = format!(
        "Let an agent write and run a test for each finding, in a worktree that is thrown \
         away.{warning}\n{}",
        commands.lines().join("\n")
    );

    let brief = Brief::new(cx.project, commands)
        .with(SUBJECT, hearing.subject_text())
        .with(FINDINGS, report::points(points));
    cx.approve_with(brief, "Confirm, and write and run the tests", message)
}

fn prepare_worktree(
    cx: &mut Cx,
    keys: &TestFirstKeys,
    permit: &Permit,
    checkout: &Checkout,
) -> Flow<()> {
    let open = OpenOnCommit {
        permit: permit.clone(),
        base: checkout.commit.clone(),
        existing: Existing::Replace,
    };
    cx.effect(&keys.open(), "Making a worktree", open)?;
    cx.set_up(&keys.setup(), permit)?;

    // Once the tests are written, it is too late for a baseline.
    if cx.has(&keys.writer()) {
        return Ok(());
    }
    let before = cx.first_checks(&keys.baseline(), permit, SecretOffer::IfNamed)?;
    cx.require_running_suite(&keys.baseline(), permit, &before, |_| {
        Transaction::go().forget(&keys.open()).forget(&keys.setup())
    })
}

fn write_tests(cx: &mut Cx, keys: &TestFirstKeys, permit: &Permit, claims: &[String]) -> Flow<()> {
    cx.agent(&keys.writer(), || {
        let writer = Writer {
            permit: permit.clone(),
            conversation: keys.conversation(),
            behaviors: claims.to_vec(),
            proof: keys.proof(),
        };
        Step::new(&roles::TEST_WRITER, "Testing the findings")
            .input("subject", permit.brief().part(SUBJECT))
            .input("findings", permit.brief().part(FINDINGS))
            .briefed(permit, claims, &[])
            .writer(writer)
    })?;
    Ok(())
}

fn response(number: usize, last_run: Option<&Observation>) -> PointVerdict {
    let (verdict, reason) = match last_run {
        Some(run) if run.seen == ObservedResult::Failed => {
            let output = text::headline(&run.output, 400);
            (
                CONCEDE,
                format!("The daemon saw `{}` fail: {output}", run.test.name),
            )
        }
        Some(run) if run.seen == ObservedResult::Passed => (
            REBUT,
            format!(
                "The daemon saw `{}` pass, which refutes this.",
                run.test.name
            ),
        ),
        _ => (CONTEXTUALIZE, "No test of this was seen to run.".to_owned()),
    };
    PointVerdict {
        number,
        verdict: verdict.to_owned(),
        reason,
    }
}
