//! Gate 2's other way: the plan as one task of the task runner, with its two reviews and its commit.

use super::build;
use super::plan;
use super::report::Built;
use super::session::Session;
use crate::flow::{Checkout, Cx, Effect, Flow, Permit, Tier, Transaction};
use crate::proof::drift;
use crate::view::{Basis, DiagnosticCode};
use crate::workflows::tasks::{Task, TaskOutcome, TaskRunner};

pub const WAY: &str = "worktree";
const PATH: &str = "build/apart";
pub const PROOF: &str = "build/apart/plan/proof";
const CHECKOUT: &str = "build/apart/checkout";

/// The commit that the work started from, if it was built apart.
pub fn base(cx: &Cx) -> Option<String> {
    cx.fact::<Checkout>(CHECKOUT)
        .map(|checkout| checkout.commit)
}

/// What was committed from the worktree.
pub fn diff(cx: &Cx) -> Option<String> {
    let TaskOutcome::Merged(merged) = cx.fact(&format!("{PATH}/plan/fate"))? else {
        return None;
    };
    cx.fact::<crate::flow::WorktreeDiff>(&merged.seen)
        .map(|seen| seen.diff)
}

/// An amendment after it is built like any other session's.
pub fn implement_if_chosen(cx: &mut Cx, session: &Session, permit: &Permit) -> Flow<()> {
    let notes = format!("{PATH}/notes");
    if cx.approved_as() != WAY || cx.has(&notes) {
        return Ok(());
    }
    let checkout: Checkout = cx.effect(
        CHECKOUT,
        "Checking the repository",
        Effect::Checkout { base: None },
    )?;
    let brief = permit.brief();
    let behaviors = plan::behaviors(&session.plan);
    let text = format!(
        "{}\n\n{}",
        brief.part(plan::PLAN),
        brief.part("Annotations")
    );
    let task = Task {
        behaviors,
        tier: Tier::Standard,
        place: cx.home(),
        ..Task::new(
            "plan",
            &crate::text::headline(brief.part("Ticket"), 60),
            &text,
        )
    };
    let background = ["Ticket", "Answers", "Codebase context", "Selected option"]
        .map(|part| format!("## {part}\n{}", brief.part(part)))
        .join("\n\n");
    let runner = TaskRunner::new(cx, PATH, permit, &checkout.commit, background);
    let Some(TaskOutcome::Merged(merged)) = runner.run(cx, std::slice::from_ref(&task))?.pop()
    else {
        return cx.stop(
            DiagnosticCode::Failed,
            cx.home(),
            format!(
                "The work in the worktree was parked. {}",
                runner
                    .task_outcome(cx, &task)
                    .map(|task_outcome| task_outcome.describe())
                    .unwrap_or_default()
            ),
        );
    };
    let left_behind = cx
        .fact::<crate::flow::WorktreeDiff>(&merged.seen)
        .map(|seen| seen.left_behind())
        .unwrap_or_default();
    let mut built = Built {
        unplanned: Vec::new(),
        report: merged.report,
        verified: merged.verified,
        left_behind,
        advice: None,
        basis: Some(Basis::Commit(runner.tip(cx))),
        untested: None,
    };
    built.verified.changes.files = merged
        .files
        .iter()
        .map(|file| (file.clone(), String::new()))
        .collect();
    let tests = built
        .verified
        .proofs
        .iter()
        .filter_map(|proof| Some(proof.test.as_ref()?.file.clone()));
    built.unplanned = drift::unplanned(
        &merged.files,
        &plan::files(&session.plan)
            .into_iter()
            .map(|(file, _)| file)
            .chain(tests)
            .collect::<Vec<_>>(),
    );
    built.report.concerns.extend(runner.deliver(cx, &checkout)?);
    build::finish(cx, session, &notes, built, Transaction::default())
}
