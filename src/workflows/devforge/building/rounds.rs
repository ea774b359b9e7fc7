//! Evaluates and fixes in turn, until every criterion passes.

use super::builders::Builders;
use super::contract::Contract;
use super::evaluation::{EvaluatedRound, EvaluationRound};
use super::keys::{self, EvaluationKeys};
use crate::flow::{Cx, Flow, Permit, Surface};
use crate::text;
use crate::view::{Diagnostic, DiagnosticCode, MarkKind, Place};

pub const USUAL_BOUND: usize = 5;

pub struct EvaluationLoop<'l> {
    pub contract: &'l Contract,
    pub surface: Surface,
    pub permit: &'l Permit,
    /// How many rounds run before the user is asked to allow more.
    pub bound: usize,
}

impl EvaluationLoop<'_> {
    /// Returns the round that has passed. Until then, the last round's verdicts are shown.
    pub fn run(&self, cx: &mut Cx, builders: &mut Builders) -> Flow<EvaluatedRound> {
        let mut failed_rounds = Vec::new();
        loop {
            let next = self.next_round(cx, builders, &failed_rounds);
            let round = cx.showing_until_done(next, |cx| {
                if let Some(last) = failed_rounds.last() {
                    show_verdicts(cx, self.contract, last);
                }
            })?;

            if round.passes(self.contract) {
                return Ok(round);
            }
            failed_rounds.push(round);
        }
    }

    fn next_round(
        &self,
        cx: &mut Cx,
        builders: &mut Builders,
        failed_rounds: &[EvaluatedRound],
    ) -> Flow<EvaluatedRound> {
        if !failed_rounds.is_empty() {
            let allowed = keys::allowed_rounds(self.contract);
            let unit = "rounds of evaluation, with criteria still failing and no pull request";
            cx.bounded(&allowed, failed_rounds.len(), self.bound, unit, [])?;
            builders.fix(cx, failed_rounds)?;
        }

        let number = failed_rounds.len() + 1;
        let round = EvaluationRound {
            number,
            keys: EvaluationKeys::new(self.contract, number),
            contract: self.contract,
            surface: self.surface,
            permit: self.permit,
            changed_files: &builders.changed_files,
        };
        let tip = builders.runner.tip(cx);
        round.run(cx, tip)
    }
}

/// Marks each criterion with its verdict. A failure is not a reviewer's finding: it has no number,
/// and the user cannot rule on it.
fn show_verdicts(cx: &mut Cx, contract: &Contract, round: &EvaluatedRound) {
    let file = cx.home().file;
    for criterion in &contract.criteria {
        let Some(verdict) = round.verdict_on(criterion) else {
            continue;
        };

        let place = Place::new(&file, criterion.span.clone());
        let hint = if verdict.pass { "✓ pass" } else { "✗ fail" };
        cx.mark(place.clone(), MarkKind::Hint(hint.to_owned()));

        if !verdict.pass {
            let evidence = text::headline(&verdict.evidence, 400);
            let message = format!("{} fails. {}\n{evidence}", criterion.id, verdict.observed);
            cx.show(Diagnostic::new(DiagnosticCode::Finding, place, message));
        }
    }
}
