//! The gate at which the user approves the reviser's edits. Only then does the daemon apply them.

use super::chunks::ReviewUnit;
use super::debate::DebateOutcome;
use super::findings::DebatedFinding;
use super::keys::{self, AttemptKeys, ProposalKeys};
use super::reviser::{self, AgreedChanges, Unplaced};
use super::roles::{ProposedEdit, ProposedRevision};
use super::thread;
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{Cx, Flow, Reveal, Transaction};
use crate::text::{self, count};
use crate::view::finding::{FindingSeverity, Ruling};
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Offer, Place};
use std::cmp::Reverse;

pub fn run(
    cx: &mut Cx,
    attempt: AttemptKeys,
    units: &[ReviewUnit],
    outcome: &DebateOutcome,
) -> Flow<()> {
    if cx.has(&attempt.revised()) {
        return Ok(());
    }

    let findings = &outcome.findings;
    let added_by_user = findings.iter().filter(|finding| {
        finding.agreed.is_none() && cx.ruling(&finding.id) == Some(Ruling::Accepted)
    });
    let proposal = attempt.proposal(added_by_user.map(|finding| finding.id.as_str()));

    let changes: AgreedChanges = (1..)
        .zip(findings)
        .filter(|(_, finding)| is_to_be_mended(cx, finding))
        .collect();
    if changes.is_empty() && !cx.has(proposal.revision()) {
        return wait_on_minor_findings(cx, attempt, findings);
    }

    let revision = reviser::propose(cx, proposal.revision(), &outcome.file, units, &changes)?;
    let edits = sort_edits(cx, &proposal, &revision, findings);
    if edits.open.is_empty() || cx.has(&proposal.declined()) {
        record(cx, attempt, &outcome.file, edits)
    } else {
        ask_to_apply(cx, &proposal, &edits.open)
    }
}

/// The user's ruling on a finding overrides what the roles have agreed.
fn is_to_be_mended(cx: &Cx, finding: &DebatedFinding) -> bool {
    let is_wanted = match cx.ruling(&finding.id) {
        Some(ruling) => ruling == Ruling::Accepted,
        None => finding.agreed.is_some(),
    };
    is_wanted && !cx.has(&keys::finding_applied(&finding.id))
}

/// The proposed edits, by what has become of them.
struct SortedEdits<'r> {
    open: Vec<OpenEdit<'r>>,
    /// A line of the thread for each edit that has been applied.
    applied: Vec<String>,
    /// A line of the thread for each edit or change that will not be, with the reason.
    not_applied: Vec<String>,
}

/// An edit that the user can apply now.
struct OpenEdit<'r> {
    number: usize,
    edit: &'r ProposedEdit,
    finding_id: &'r str,
    place: Place,
}

impl OpenEdit<'_> {
    fn apply(&self, transaction: Transaction, proposal: &ProposalKeys) -> Transaction {
        let replace = Patch::Replace {
            old: self.edit.old.clone(),
            new: self.edit.new.clone(),
        };
        transaction
            .fact(&proposal.edit_applied(self.number), true)
            .fact(&keys::finding_applied(self.finding_id), true)
            .patch(&self.edit.document, replace)
    }
}

/// Holds each edit against its document as that stands now, since the user may have typed in it.
fn sort_edits<'r>(
    cx: &mut Cx,
    proposal: &ProposalKeys,
    revision: &'r ProposedRevision,
    findings: &'r [DebatedFinding],
) -> SortedEdits<'r> {
    let mut sorted = SortedEdits {
        open: Vec::new(),
        applied: Vec::new(),
        not_applied: revision.not_applied.clone(),
    };

    for (number, edit) in (1..).zip(&revision.edits) {
        // The reviser's check has kept only edits that carry the number of a finding.
        let finding_id = &findings[edit.change - 1].id;
        if cx.has(&proposal.edit_applied(number)) {
            sorted
                .applied
                .push(format!("{}: edit {number}", edit.document));
            continue;
        }
        if cx.ruling(finding_id).is_some_and(|ruling| ruling.rejects()) {
            let line = format!("Edit {number}: the developer has ruled its finding out.");
            sorted.not_applied.push(line);
            continue;
        }

        let span = match cx.doc(&edit.document) {
            Some(doc) => reviser::place_edit(edit, doc.text()),
            None => Err(Unplaced::Missing),
        };
        match span {
            Ok(span) => {
                let place = Place::new(&edit.document, span);
                sorted.open.push(OpenEdit {
                    number,
                    edit,
                    finding_id,
                    place,
                });
            }
            Err(why) => sorted
                .not_applied
                .push(show_unplaced(cx, number, edit, why)),
        }
    }
    sorted
}

/// Tells the user why an edit cannot be applied, and gives the line that says so in the thread.
fn show_unplaced(cx: &mut Cx, number: usize, edit: &ProposedEdit, why: Unplaced) -> String {
    let (now, in_thread) = match why {
        Unplaced::Missing => ("has changed since it was proposed", "had changed"),
        Unplaced::Repeated => (
            "now stands more than once, so it is not clear which is meant",
            "stood more than once",
        ),
    };

    let message = format!(
        "Edit {number} will not be applied: its passage in {} {now}.",
        edit.document
    );
    cx.show(Diagnostic::new(DiagnosticCode::Stale, cx.home(), message));
    format!("Edit {number}: its passage {in_thread}.")
}

fn ask_to_apply(cx: &mut Cx, proposal: &ProposalKeys, open: &[OpenEdit]) -> Flow<()> {
    let difference = reviser::difference(open.iter().map(|open| (open.number, open.edit)));

    let reveal = Transaction::revealing(Reveal::Text {
        name: "edits.diff",
        text: difference.clone(),
    });
    let show = Offer::fixed(ActionKind::Brief, "Show diff of the proposed edits", reveal);
    cx.offer(show.lens(cx.home()));

    let title = "Keep as is: decline the edits that are left";
    let decline = Transaction::go().fact(&proposal.declined(), true);
    cx.offer(Offer::fixed(ActionKind::Keep, title, decline).about([&difference]));

    let title = format!("Confirm, and apply {}", count(open.len(), "edit"));
    let confirm = Offer::fixed(ActionKind::Confirm, title, apply_all(proposal, open));
    cx.offer(confirm.about([&difference]).lens(cx.home()));

    for open in open {
        let title = format!(
            "Apply edit {}: {}",
            open.number,
            text::headline(&open.edit.new, 60)
        );
        let apply = Offer::fixed(
            ActionKind::Apply,
            title,
            open.apply(Transaction::go(), proposal),
        )
        .subject(open.number)
        .about([&open.edit.old, &open.edit.new]);
        cx.offer(apply.at(open.place.clone()).at(cx.home()));
    }

    let message = format!(
        "Apply {}? Nothing is changed until you do.\n{}",
        count(open.len(), "proposed edit"),
        text::clip(&difference, 1500)
    );
    cx.gate(cx.home(), message)
}

/// A patch replaces the first copy of its passage, and one edit's new text may repeat another's
/// passage. So the edits go from the end of a document, where such a copy comes second.
fn apply_all(proposal: &ProposalKeys, open: &[OpenEdit]) -> Transaction {
    let mut from_the_end: Vec<&OpenEdit> = open.iter().collect();
    from_the_end.sort_by_key(|edit| Reverse(edit.place.span.start));

    let mut transaction = Transaction::go();
    for edit in from_the_end {
        transaction = edit.apply(transaction, proposal);
    }
    transaction
}

/// Writes into the thread what was applied and what was not. Edits that are still open were declined.
fn record(cx: &mut Cx, attempt: AttemptKeys, file: &str, mut edits: SortedEdits) -> Flow<()> {
    for open in &edits.open {
        edits
            .not_applied
            .push(format!("Edit {}: declined by the developer.", open.number));
    }
    let body = format!(
        "**Files updated:**\n{}\n\n**Not applied:**\n{}\n\n**Revision complete.**",
        render::bullets(edits.applied),
        render::bullets(edits.not_applied)
    );

    let file = file.to_owned();
    cx.record(&attempt.revised(), "Recording the revision", move |now| {
        let entry = thread::entry(attempt.revised().as_str(), now, "Reviser", &body);
        Transaction::default().patch(&file, entry)
    })
}

/// With nothing agreed, findings that nobody has answered stay in view until the user is done with them.
fn wait_on_minor_findings(
    cx: &mut Cx,
    attempt: AttemptKeys,
    findings: &[DebatedFinding],
) -> Flow<()> {
    let open = findings
        .iter()
        .filter(|finding| finding.severity == FindingSeverity::Minor)
        .filter(|finding| cx.ruling(&finding.id).is_none())
        .count();
    if open == 0 {
        return Ok(());
    }

    let title = "Close session, and leave the document as it is";
    let close = Transaction::go().fact(&attempt.revised(), true);
    cx.offer(Offer::fixed(ActionKind::Close, title, close).lens(cx.home()));

    let message = format!(
        "The document passed, with {}. Accept one to have an edit proposed, or close.",
        count(open, "minor finding")
    );
    cx.gate(cx.home(), message)
}
