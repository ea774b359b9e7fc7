//! The reviser proposes edits for what was agreed. The daemon applies those that the user approves.

use super::chunks::{DIFF, Unit};
use super::debate::Point;
use super::roles::{self, Edit, Revision};
use super::thread;
use crate::doc::patch::{Patch, find_passage};
use crate::doc::render;
use crate::flow::{Check, Cx, Flow, Reveal, Ruling, Step, Transaction};
use crate::text::{self, count, diff};
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Offer, Place};
use std::collections::BTreeMap;

/// Keeps edits that can be placed. Of two that overlap, one that settles an issue across chunks wins.
fn check_edits(
    revision: &mut Revision,
    files: &BTreeMap<String, String>,
    across: &BTreeMap<usize, bool>,
    check: &Check,
) -> Result<(), String> {
    revision
        .edits
        .sort_by_key(|edit| !across.get(&edit.change).copied().unwrap_or(false));
    let mut taken: Vec<(String, text::Span, bool)> = Vec::new();
    for edit in std::mem::take(&mut revision.edits) {
        let source = files.get(&edit.document).map_or("", String::as_str);
        let span = source
            .find(&edit.old)
            .map_or(0..0, |at| at..at + edit.old.len());
        let wins = across.get(&edit.change).copied();
        let fault = match taken.iter().find(|(file, other, _)| {
            *file == edit.document && other.start < span.end && span.start < other.end
        }) {
            _ if wins.is_none() => "it carries out no agreed change",
            _ if edit.old.is_empty() || source.matches(&edit.old).count() != 1 => {
                "its `old` does not stand exactly once in a reviewed file"
            }
            Some((.., true)) if wins == Some(false) => {
                revision.not_applied.push(format!(
                    "Change {}: a resolution across chunks has taken its passage.",
                    edit.change
                ));
                continue;
            }
            Some(_) => "it overlaps another edit",
            None => {
                taken.push((edit.document.clone(), span, wins == Some(true)));
                revision.edits.push(edit);
                continue;
            }
        };
        if !check.asked_before {
            return Err(format!(
                "The edit for change {} cannot be used: {fault}.",
                edit.change
            ));
        }
        revision
            .not_applied
            .push(format!("Change {}: {fault}.", edit.change));
    }
    Ok(())
}

fn difference<'e>(edits: impl Iterator<Item = (usize, &'e Edit)>) -> String {
    edits
        .map(|(number, edit)| {
            format!(
                "--- edit {number}: {}\n{}",
                edit.document,
                diff::hunks(&format!("{}\n", edit.old), &format!("{}\n", edit.new), 2)
            )
        })
        .collect()
}

fn propose(
    cx: &mut Cx,
    path: &str,
    record: &str,
    units: &[Unit],
    changes: &[(usize, &Point)],
) -> Flow<Revision> {
    if let Some(revision) = cx.fact(path) {
        return Ok(revision);
    }
    let parts = || units.iter().flat_map(|unit| &unit.parts);
    let in_diff = parts()
        .filter(|(name, _)| name == DIFF)
        .flat_map(|(_, diff)| diff.lines().filter_map(|line| line.strip_prefix("+++ b/")));
    let concerned = in_diff.filter(|file| {
        changes
            .iter()
            .flat_map(|(_, point)| &point.passages)
            .any(|passage| passage.document == *file)
    });
    let names = parts().map(|(name, _)| name.as_str()).chain(concerned);
    let files: BTreeMap<String, String> = names
        .filter_map(|file| Some((file.to_owned(), cx.doc(file)?.text().replace("\r\n", "\n"))))
        .collect();
    let across: BTreeMap<usize, bool> = changes
        .iter()
        .map(|(number, point)| (*number, point.across_chunks))
        .collect();
    let listed = changes.iter().map(|(number, point)| {
        let at: Vec<String> = point
            .passages
            .iter()
            .map(|passage| format!("{} at “{}”", passage.document, passage.quote))
            .collect();
        format!(
            "Change {number}{}, in {}\nProblem: {}\nProposed: {}\nAgreed: {}",
            if point.across_chunks {
                " (across chunks)"
            } else {
                ""
            },
            at.join(" and "),
            point.problem,
            point.fix,
            point.agreed.as_deref().unwrap_or("as proposed")
        )
    });
    let (id, record) = (path.to_owned(), record.to_owned());
    let step = Step::new(&roles::REVISER, "Proposing the edits")
        .input(
            "files",
            files
                .iter()
                .map(|(name, source)| format!("=== {name} ===\n{source}"))
                .collect::<Vec<_>>()
                .join("\n"),
        )
        .input("agreed_changes", listed.collect::<Vec<_>>().join("\n\n"))
        .check(move |revision: &mut Revision, check| check_edits(revision, &files, &across, check))
        .writes(move |revision, now| {
            Transaction::default().patch(
                &record,
                thread::entry(
                    &id,
                    now,
                    "Reviser",
                    &format!(
                        "**Proposed edits:**\n{}",
                        render::fence("diff", &difference((1..).zip(&revision.edits)))
                    ),
                ),
            )
        });
    cx.agent(path, || step)
}

pub fn run(cx: &mut Cx, attempt: &str, record: &str, units: &[Unit], points: &[Point]) -> Flow<()> {
    let done = format!("{attempt}/revised");
    // The user's word on a finding overrides the dev's.
    let wanted = |cx: &Cx, point: &Point| {
        cx.ruling(&point.id)
            .map_or(point.agreed.is_some(), |ruling| ruling == Ruling::Accepted)
            && !cx.has(&format!("applied/{}", point.id))
    };
    let added = points
        .iter()
        .filter(|point| point.agreed.is_none() && cx.ruling(&point.id) == Some(Ruling::Accepted));
    let path = format!(
        "{attempt}/reviser/{}",
        &text::digest(added.map(|point| &point.id))[..6]
    );
    let changes: Vec<(usize, &Point)> = (1..)
        .zip(points)
        .filter(|(_, point)| wanted(cx, point))
        .collect();
    if cx.has(&done) || (changes.is_empty() && !cx.has(&path)) {
        return undecided(cx, &done, points);
    }
    let revision = propose(cx, &path, record, units, &changes)?;
    let (mut open, mut updated, mut left) = (Vec::new(), Vec::new(), revision.not_applied.clone());
    for (number, edit) in (1..).zip(&revision.edits) {
        let (mark, point) = (format!("{path}/applied/{number}"), &points[edit.change - 1]);
        match cx
            .doc(&edit.document)
            .and_then(|doc| find_passage(doc.text(), &edit.old))
        {
            _ if cx.has(&mark) => updated.push(format!("{}: edit {number}", edit.document)),
            _ if cx
                .ruling(&point.id)
                .is_some_and(|ruling| ruling != Ruling::Accepted) =>
            {
                left.push(format!(
                    "Edit {number}: the developer has ruled its finding out."
                ))
            }
            None => {
                cx.show(Diagnostic::new(
                    DiagnosticCode::Stale,
                    cx.home(),
                    format!(
                        "Edit {number} will not be applied: its passage in {} has changed since it was proposed.",
                        edit.document
                    ),
                ));
                left.push(format!("Edit {number}: its passage had changed."));
            }
            Some(span) => {
                let apply = move |commit: Transaction| {
                    commit
                        .fact(&mark, true)
                        .fact(&format!("applied/{}", point.id), true)
                        .patch(
                            &edit.document,
                            Patch::Replace {
                                old: edit.old.clone(),
                                new: edit.new.clone(),
                            },
                        )
                };
                open.push((number, edit, Place::new(&edit.document, span), apply));
            }
        }
    }
    let declined = format!("{path}/declined");
    if open.is_empty() || cx.has(&declined) {
        left.extend(
            open.iter()
                .map(|(number, ..)| format!("Edit {number}: declined by the developer.")),
        );
        let (id, record) = (done.clone(), record.to_owned());
        let body = format!(
            "**Files updated:**\n{}\n\n**Not applied:**\n{}\n\n**Revision complete.**",
            render::bullets(updated),
            render::bullets(left)
        );
        return cx.record(&done, "Recording the revision", move |now| {
            Transaction::default().patch(&record, thread::entry(&id, now, "Reviser", &body))
        });
    }
    let shown = difference(open.iter().map(|(number, edit, ..)| (*number, *edit)));
    cx.offer(
        Offer::fixed(
            ActionKind::Brief,
            "Show diff of the proposed edits",
            Transaction::revealing(Reveal::Text {
                name: "edits.diff",
                text: shown.clone(),
            }),
        )
        .lens(cx.home()),
    );
    cx.offer(
        Offer::fixed(
            ActionKind::Keep,
            "Keep as is: decline the edits that are left",
            Transaction::go().fact(&declined, true),
        )
        .about([&shown]),
    );
    let all = open
        .iter()
        .fold(Transaction::go(), |commit, (.., apply)| apply(commit));
    cx.offer(
        Offer::fixed(
            ActionKind::Confirm,
            format!("Confirm, and apply {}", count(open.len(), "edit")),
            all,
        )
        .about([&shown])
        .lens(cx.home()),
    );
    for (number, edit, place, apply) in &open {
        let offer = Offer::fixed(
            ActionKind::Apply,
            format!("Apply edit {number}: {}", text::headline(&edit.new, 60)),
            apply(Transaction::go()),
        );
        cx.offer(
            offer
                .subject(number)
                .about([&edit.old, &edit.new])
                .at(place.clone())
                .at(cx.home()),
        );
    }
    cx.gate(
        cx.home(),
        format!(
            "Apply {}? Nothing is changed until you do.\n{}",
            count(open.len(), "proposed edit"),
            text::clip(&shown, 1500)
        ),
    )
}

/// With nothing agreed, findings that nobody has answered stay in view until the user is done with them.
fn undecided(cx: &mut Cx, done: &str, points: &[Point]) -> Flow<()> {
    let open = points
        .iter()
        .filter(|point| point.minor && cx.ruling(&point.id).is_none())
        .count();
    if open == 0 || cx.has(done) {
        return Ok(());
    }
    cx.offer(
        Offer::fixed(
            ActionKind::Close,
            "Close session, and leave the document as it is",
            Transaction::go().fact(done, true),
        )
        .lens(cx.home()),
    );
    cx.gate(
        cx.home(),
        format!(
            "The document passed, with {}. Accept one to have an edit proposed, or close.",
            count(open, "minor finding")
        ),
    )
}
