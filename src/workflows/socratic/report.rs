//! What the daemon writes about finished work: the implementer's notes, and what it saw for itself.

use super::session::NOTES;
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{ImplementerReport, Transaction, Untested, Verified};
use crate::proof::{Proof, Verdict};
use crate::text::count;
use crate::view::Basis;
use serde::{Deserialize, Serialize};

pub const HANDOFF: [&str; 4] = [
    "What was built",
    "Decisions made",
    "Technical debt introduced",
    "Runbook changes needed",
];

#[derive(Serialize, Deserialize)]
pub struct Built {
    pub report: ImplementerReport,
    pub verified: Verified,
    pub unplanned: Vec<String>,
    /// A sentence for each change that has not left the worktree.
    #[serde(default)]
    pub left_behind: Vec<String>,
    /// What the user has to run before the change works in their checkout.
    pub advice: Option<String>,
    #[serde(default)]
    pub basis: Option<Basis>,
    /// If the user has asked for it.
    #[serde(default)]
    pub untested: Option<Untested>,
}

impl Built {
    /// Everything that keeps this from being a clean success.
    pub fn blemishes(&self) -> Vec<String> {
        let unproved = self
            .verified
            .proofs
            .iter()
            .zip(1..)
            .filter(|(proof, _)| proof.verdict != Verdict::Proved);
        let mut blemishes: Vec<String> = unproved
            .map(|(proof, number)| format!("Behaviour {number}: {}.", proof.verdict.describe()))
            .collect();
        blemishes.extend(
            self.unplanned
                .iter()
                .map(|file| format!("{file} was changed, and the plan does not name it.")),
        );
        blemishes.extend(self.left_behind.iter().cloned());
        blemishes.extend(self.verified.losses());
        blemishes.extend(self.verified.doubts());
        blemishes.extend(
            self.report
                .concerns
                .iter()
                .map(|concern| format!("The implementer's concern: {concern}")),
        );
        blemishes
    }

    pub fn summary(&self) -> String {
        let proofs = &self.verified.proofs;
        let proved = self.verified.proved().count();
        let proved = if proofs.is_empty() {
            "no testable behaviour".to_owned()
        } else {
            format!(
                "{proved} of {} seen to fail, then pass",
                count(proofs.len(), "behaviour")
            )
        };
        format!(
            "{} changed; {}; {proved}.",
            count(self.verified.changes.files.len(), "file"),
            self.verified.tests_summary()
        )
    }
}

/// The body of `## Implementation notes` and of the handoff sections.
pub fn render(built: &Built) -> Vec<String> {
    let mut notes = vec![built.summary()];
    let blemishes = built.blemishes();
    if !blemishes.is_empty() {
        notes.push(format!(
            "**Not a clean success:**\n{}",
            render::bullets(blemishes)
        ));
    }
    notes.extend(built.advice.clone());
    notes.push(built.verified.render());
    let report = &built.report;
    vec![
        notes.join("\n\n").trim_end().to_owned(),
        format!(
            "{}\n\nWhat was proved, and what was not:\n{}",
            render::block(&report.built),
            what_was_proved(&built.verified)
        ),
        render::bullets(&report.decisions),
        render::bullets(&report.debt),
        render::bullets(&report.runbook),
    ]
}

fn what_was_proved(verified: &Verified) -> String {
    let behavior = |proof: &Proof| match (&proof.verdict, &proof.test) {
        (Verdict::Proved, Some(test)) => format!(
            "Proved by `{}` in {}: {}",
            test.name, test.file, proof.behavior
        ),
        (verdict, _) => format!("Not proved, {}: {}", verdict.describe(), proof.behavior),
    };
    let suite = format!("The checks: {}.", verified.tests_summary());
    let all = verified.proofs.iter().map(behavior).chain([suite]);
    render::bullets(
        all.chain(verified.losses())
            .chain(verified.doubts())
            .chain(verified.notes()),
    )
}

/// Writes the sections, over what an earlier round wrote.
pub fn write(
    commit: Transaction,
    file: &str,
    sections: &[String],
    earlier: Option<Vec<String>>,
) -> Transaction {
    let titles = std::iter::once(NOTES).chain(HANDOFF);
    titles
        .zip(sections)
        .enumerate()
        .fold(commit, |commit, (index, (title, new))| {
            match earlier.as_ref().and_then(|earlier| earlier.get(index)) {
                Some(old) => commit.patch(
                    file,
                    Patch::Rewrite {
                        section: title.to_owned(),
                        old: old.clone(),
                        new: new.clone(),
                    },
                ),
                None => commit.patch(file, Patch::fill(title, new)),
            }
        })
}
