//! `--test-first`: findings are put to a test instead of to a defender, in a worktree that is thrown away.

use super::phases::{Hearing, Point, Response};
use super::{modes, report};
use crate::flow::{
    Branching, Brief, Checkout, Cx, Effect, Existing, Flow, ImplementerReport, Opened, SecretOffer,
    Step, Transaction, Writer,
};
use crate::proof::{Observation, ObservedResult};
use crate::text;
use crate::view::DiagnosticCode;

pub fn run(cx: &mut Cx, hearing: &Hearing, points: &[Point]) -> Flow<Vec<Vec<Response>>> {
    let path = format!("{}/tests", hearing.path);
    let (proof, removed) = (format!("{path}/proof"), format!("{path}/removed"));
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
    if !points.is_empty() && !cx.has(&removed) {
        let commands = cx.usual_commands()?;
        if commands.test.is_none() {
            return cx.stop(
                DiagnosticCode::Failed,
                cx.home(),
                "--test-first needs a test command. Set `test` in socratic.toml, then resume.",
            );
        }
        let checkout: Checkout = cx.effect(
            &format!("{path}/checkout"),
            "Checking the repository",
            Effect::Checkout { base: None },
        )?;
        let commands = commands.with_files(&checkout.included);
        let uncommitted = if checkout.uncommitted {
            " Your uncommitted changes will not be in it."
        } else {
            ""
        };
        let message = format!(
            "Let an agent write and run a test for each finding, in a worktree that is thrown away.{uncommitted}\n{}",
            commands.lines().join("\n")
        );
        let brief = Brief::new(cx.project, commands)
            .with("Subject", hearing.material())
            .with("Findings", report::points(points));
        let permit = cx.approve(
            brief,
            cx.home(),
            &[("", "Confirm, and write and run the tests")],
            |_| Transaction::default(),
            |_| Ok(message),
        )?;
        cx.at(&format!("{}-tests", cx.name), |cx| {
            let open = Branching::Open {
                base: checkout.commit.clone(),
                existing: Existing::Replace,
            };
            cx.branching::<Opened>(&format!("{path}/open"), "Making a worktree", &permit, open)?;
            cx.set_up(&format!("{path}/setup"), &permit)?;
            if !cx.has(&format!("{path}/writer")) {
                let baseline = format!("{path}/open/baseline");
                let before = cx.first_checks(&baseline, &permit, SecretOffer::IfNamed)?;
                let retry = Transaction::go()
                    .forget(&format!("{path}/open"))
                    .forget(&format!("{path}/setup"));
                cx.require_running_suite(&baseline, &permit, &before, |_| retry)?;
            }
            cx.agent::<ImplementerReport>(&format!("{path}/writer"), || {
                let writer = Writer {
                    permit: permit.clone(),
                    conversation: path.clone(),
                    behaviors: claims.clone(),
                    proof: proof.clone(),
                };
                Step::new(&modes::TEST_WRITER, "Testing the findings")
                    .input("subject", permit.brief().part("Subject"))
                    .input("findings", permit.brief().part("Findings"))
                    .briefed(&permit, &claims, &[])
                    .writer(writer)
            })?;
            cx.remove_worktree(&removed, "Removing the worktree")
        })?;
    }
    let observations: Vec<Observation> = cx.facts_under(&proof);
    let response = |(claim, number): (&String, usize)| {
        let (verdict, reason) = match observations.iter().rfind(|run| run.behavior == *claim) {
            Some(run) if run.seen == ObservedResult::Failed => (
                "CONCEDE",
                format!(
                    "The daemon saw `{}` fail: {}",
                    run.test.name,
                    text::headline(&run.output, 400)
                ),
            ),
            Some(run) if run.seen == ObservedResult::Passed => (
                "REBUT",
                format!(
                    "The daemon saw `{}` pass, which refutes this.",
                    run.test.name
                ),
            ),
            _ => (
                "CONTEXTUALIZE",
                "No test of this was seen to run.".to_owned(),
            ),
        };
        Response {
            number,
            verdict: verdict.to_owned(),
            reason,
        }
    };
    Ok(vec![claims.iter().zip(1..).map(response).collect()])
}
