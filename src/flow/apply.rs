//! Taking a stopped run's work so far into the checkout, in whichever workflow it was done.

use super::{Cx, Effect, Journal, MergeOutcome, Reveal, Transaction};
use crate::text;
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Offer};

const APPLY: &str = "apply";
const TAKE_BACK: &str = "take-back";
/// The last result. It stands apart from the request, which is forgotten.
const APPLIED: &str = "applied";

impl MergeOutcome {
    /// What the user has to run, as a sentence.
    pub fn advice(&self) -> Option<String> {
        let commands: Vec<String> = self
            .install
            .iter()
            .map(|command| format!("`{command}`"))
            .collect();
        (!commands.is_empty()).then(|| {
            format!(
                "Its dependencies have changed, so run {} in your checkout.",
                commands.join(" and ")
            )
        })
    }

    pub fn overlap(&self) -> String {
        format!(
            "Your edits overlap the run's in {}, so nothing was merged and your files are as you left them.",
            text::headline(&self.overlaps.join(", "), 400)
        )
    }
}

impl Cx<'_> {
    /// Says whether the run has work that may not be in the checkout.
    pub fn has_work_so_far(&mut self, has: bool) {
        self.may_apply = has;
    }

    pub(super) fn allow_applying(&mut self) {
        // Nothing else starts meanwhile, and the run stands still again afterwards.
        let done = |request: &str| Transaction::default().forget(request).cancelling("");
        if self.request::<bool>(APPLY, "request to apply").is_some() {
            self.needs.clear();
            let effect = Effect::Apply {
                committed: self.fact(Journal::COMMITTED),
            };
            let _ = self.effect_then(
                "apply/files",
                "Merging the work so far",
                effect,
                move |landed: MergeOutcome, _| {
                    let notice = format!(
                        "Your files have the run's changes to {}.",
                        text::count(landed.files.len(), "file")
                    );
                    let notice = [Some(notice), landed.advice()]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                        .join(" ");
                    Transaction {
                        notice: landed.overlaps.is_empty().then_some(notice),
                        ..done(APPLY).fact(APPLIED, landed)
                    }
                },
            );
        } else if self.request::<bool>(TAKE_BACK, "request to undo").is_some() {
            self.needs.clear();
            let _ = self.effect_then(
                "take-back/files",
                "Taking the changes back",
                Effect::Undo,
                move |files: Vec<String>, _| {
                    done(TAKE_BACK).forget(APPLIED).notice(format!(
                        "Took back the changes to {}.",
                        text::count(files.len(), "file")
                    ))
                },
            );
        } else if !self.is_busy() {
            self.offer_to_apply();
        }
    }

    fn offer_to_apply(&mut self) {
        let applied: Option<MergeOutcome> = self.fact(APPLIED);
        let offers = |kind| self.view.offers.iter().any(|offer| offer.kind == kind);
        let (offers_undo, offers_diff) = (offers(ActionKind::Undo), offers(ActionKind::Diff));
        if applied
            .as_ref()
            .is_some_and(|landed| !landed.files.is_empty())
            && !offers_undo
            && !self.view.status_is_written
        {
            self.offer(Offer::fixed(
                ActionKind::Undo,
                "Undo implementation: take back what was applied",
                Transaction::go().fact(TAKE_BACK, true),
            ));
        }
        if !self.may_apply {
            return;
        }

        let overlapped = applied.filter(|landed| {
            !landed.overlaps.is_empty() && self.snapshot.journal.is_latest(APPLIED)
        });
        let apply = Offer::fixed(
            ActionKind::Merge,
            "Apply the work so far to your files",
            Transaction::go().fact(APPLY, true),
        );
        self.offer(apply.subject(if overlapped.is_some() { "again" } else { "" }));
        if !offers_diff {
            self.offer(Offer::fixed(
                ActionKind::Diff,
                "Show diff",
                Transaction::revealing(Reveal::Diff),
            ));
        }
        if let Some(landed) = overlapped {
            let message = format!(
                "{} Take those edits back and apply again, or go on with the run.",
                landed.overlap()
            );
            self.show(Diagnostic::new(DiagnosticCode::Gate, self.home(), message));
        }
    }
}
