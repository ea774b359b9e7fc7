//! One round of black-box evaluation.
//!
//! A criterion passes only with an observation that the daemon has recorded.

use super::contract::{Contract, Criterion};
use super::keys::EvaluationKeys;
use super::results::{CriterionVerdict, EvaluatorReport};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::effect::{OpenOnCommit, RunCommand};
use crate::flow::{
    Check, CheckPhase, CommandRun, Cx, Existing, Flow, Permit, Probe, Probed, Step, Surface,
    Transaction,
};
use crate::proof::sides;
use crate::text;
use crate::workflows::devforge::roles;

/// What a round has found.
pub struct EvaluatedRound {
    pub commit: String,
    /// One for each criterion, in the contract's order.
    pub verdicts: Vec<CriterionVerdict>,
}

impl EvaluatedRound {
    pub fn passes(&self, contract: &Contract) -> bool {
        self.verdicts.len() == contract.criteria.len()
            && self.verdicts.iter().all(|verdict| verdict.pass)
    }

    pub fn verdict_on(&self, criterion: &Criterion) -> Option<&CriterionVerdict> {
        self.verdicts
            .iter()
            .find(|verdict| verdict.id == criterion.id)
    }

    pub fn failure_of(&self, criterion: &Criterion) -> Option<&CriterionVerdict> {
        self.verdict_on(criterion).filter(|verdict| !verdict.pass)
    }

    /// A list of the criteria, each with its verdict and evidence.
    pub fn render(&self, contract: &Contract) -> String {
        let item = |criterion| Some(verdict_item(criterion, self.verdict_on(criterion)?));
        render::or_none(contract.criteria.iter().filter_map(item).collect())
    }
}

fn verdict_item(criterion: &Criterion, verdict: &CriterionVerdict) -> String {
    let line = format!(
        "{} {}: {} {}",
        criterion.id,
        if verdict.pass { "pass" } else { "fail" },
        criterion.criterion,
        text::headline(&verdict.observed, 300)
    );

    let mut item = format!("- {}", render::inline(&line));
    if !verdict.evidence.is_empty() {
        let evidence = render::code(&text::headline(&verdict.evidence, 300));
        item += &format!("\n  - Recorded: {evidence}");
    }
    item
}

pub struct EvaluationRound<'r> {
    pub number: usize,
    pub keys: EvaluationKeys,
    pub contract: &'r Contract,
    pub surface: Surface,
    pub permit: &'r Permit,
    /// The files that builders have changed. The tests among them are hidden from the evaluator.
    pub changed_files: &'r [String],
}

impl EvaluationRound<'_> {
    /// Evaluates `tip`, as it is when the round starts, and writes the round into the document.
    pub fn run(&self, cx: &mut Cx, tip: String) -> Flow<EvaluatedRound> {
        let commit = cx.pin(&self.keys.commit(), "Starting the round", |_| Ok(tip))?;
        let worktree_name = format!("{}-evaluation", cx.name);
        let verdicts = cx.in_worktree(&worktree_name, |cx| self.evaluate(cx, &commit))?;
        let round = EvaluatedRound { commit, verdicts };

        let outcome = if round.passes(self.contract) {
            "PASS"
        } else {
            "ROUND_FAILED"
        };
        let title = format!("Round {}: {outcome}", self.number);
        let entry = Patch::entry(self.keys.entry_id(), &title, &round.render(self.contract));
        let written = Transaction::default().patch(&cx.home().file, entry);
        cx.record(&self.keys.written(), "Recording the round", |_| written)?;
        Ok(round)
    }

    fn evaluate(&self, cx: &mut Cx, commit: &str) -> Flow<Vec<CriterionVerdict>> {
        let open = OpenOnCommit {
            permit: self.permit.clone(),
            base: commit.to_owned(),
            existing: Existing::Replace,
        };
        cx.effect(&self.keys.open(), "Making a worktree to evaluate in", open)?;
        cx.set_up(&self.keys.setup(), self.permit)?;

        let verdicts = match self.build(cx)? {
            Some(build) if build.exit != Some(0) => self.fail_all(&build),
            _ => self.drive(cx)?,
        };

        cx.remove_worktree(&self.keys.removed(), "Removing that worktree")?;
        Ok(verdicts)
    }

    /// Runs the contract's build command, if it has one.
    fn build(&self, cx: &mut Cx) -> Flow<Option<CommandRun>> {
        if self.contract.build.is_empty() {
            return Ok(None);
        }

        let build = RunCommand {
            permit: self.permit.clone(),
            command: self.contract.build.clone(),
            phase: CheckPhase::Build,
        };
        cx.effect(&self.keys.build(), "Building the artifact", build)
            .map(Some)
    }

    fn fail_all(&self, build: &CommandRun) -> Vec<CriterionVerdict> {
        let failure = |id| CriterionVerdict {
            id,
            pass: false,
            observed: "The artifact does not build.".to_owned(),
            evidence: text::clip(&build.output, 800).into_owned(),
        };
        self.contract
            .criterion_ids()
            .into_iter()
            .map(failure)
            .collect()
    }

    /// Has the evaluator drive the artifact, and holds its verdicts against the recorded calls.
    fn drive(&self, cx: &mut Cx) -> Flow<Vec<CriterionVerdict>> {
        let calls = cx.list(&self.keys.observations());
        let report = cx.agent(&self.keys.report(), || self.evaluator_step(calls.clone()))?;

        let claimed = self
            .contract
            .criteria
            .iter()
            .filter_map(|criterion| report.verdict_on(&criterion.id));
        Ok(claimed
            .map(|verdict| with_evidence(verdict.clone(), &calls))
            .collect())
    }

    /// A step that is resumed has made `earlier_calls` already.
    fn evaluator_step(&self, earlier_calls: Vec<Probed>) -> Step<EvaluatorReport> {
        let ids = self.contract.criterion_ids();
        let tests = self
            .changed_files
            .iter()
            .filter(|file| sides::is_plainly_a_test(file));
        let probe = Probe {
            permit: self.permit.clone(),
            surface: self.surface,
            entry: self.contract.entry.clone(),
            subjects: ids.clone(),
            hidden: tests.cloned().collect(),
            observations: self.keys.observations(),
        };

        let label = format!("Evaluating the artifact, round {}", self.number);
        Step::new(&roles::EVALUATOR, label)
            .input("surface", self.surface.name())
            .input("criteria", Criterion::render_all(&self.contract.criteria))
            .probe(probe)
            .check(move |report, check| check_report(report, &ids, &earlier_calls, check))
    }
}

/// Every criterion needs a verdict. One that no call was made for is sent back once.
fn check_report(
    report: &EvaluatorReport,
    ids: &[String],
    earlier_calls: &[Probed],
    check: &Check,
) -> Result<(), String> {
    if let Some(id) = ids.iter().find(|id| report.verdict_on(id).is_none()) {
        return Err(format!("{id} has no verdict."));
    }

    let was_tried = |id: &str| {
        check
            .observed
            .iter()
            .chain(earlier_calls)
            .any(|call| call.subject == id)
    };
    let untried: Vec<&str> = report
        .verdicts
        .iter()
        .map(|verdict| verdict.id.as_str())
        .filter(|id| !was_tried(id))
        .collect();
    if untried.is_empty() || check.asked_before {
        return Ok(());
    }
    Err(format!(
        "No call was made for {}. Try each, then submit again.",
        untried.join(", ")
    ))
}

/// A claimed pass stands only if the last call for its criterion has reached a running artifact.
fn with_evidence(claimed: CriterionVerdict, calls: &[Probed]) -> CriterionVerdict {
    match calls.iter().rfind(|call| call.subject == claimed.id) {
        Some(call) => CriterionVerdict {
            pass: claimed.pass && call.was_running,
            evidence: format!("{} → {}", call.action, call.outcome),
            ..claimed
        },
        None => CriterionVerdict {
            id: claimed.id,
            pass: false,
            observed: "Nothing was observed of this.".to_owned(),
            evidence: String::new(),
        },
    }
}
