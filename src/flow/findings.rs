//! Findings whose rulings are facts of the journal.

use super::{Cx, Reveal, Transaction};
use crate::doc::patch::Patch;
use crate::text;
use crate::view::finding::{Finding, Source};
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Input, Offer, Place};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::rc::Rc;

const MOST_FINDINGS: usize = 2000;
const REPLY: &str = "> reply to finding ";

/// The line and the words of each reply in the main document, by the finding's number.
pub(super) type Replies = BTreeMap<usize, (Place, String)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Accepted,
    Rebutted(String),
    Dismissed,
}

/// What the user can say of a finding. An accepted one can still be dismissed.
pub fn finding_responses(accepted: bool) -> impl Iterator<Item = (ActionKind, &'static str)> {
    let all = [
        (ActionKind::AcceptFinding, "Accept"),
        (ActionKind::RebutFinding, "Rebut"),
        (ActionKind::DismissFinding, "Dismiss"),
    ];
    all.into_iter().skip(if accepted { 2 } else { 0 })
}

impl Cx<'_> {
    /// What the user has said of a finding. It stays so.
    pub fn ruling(&self, id: &str) -> Option<Ruling> {
        self.fact(&format!("ruling/{id}"))
    }

    /// Whether a document's findings have run past the limit, which is then said on the first that is left out.
    pub fn has_too_many_findings(&mut self, number: usize, entry: Place) -> bool {
        if number > MOST_FINDINGS {
            let message = format!(
                "Only {MOST_FINDINGS} findings are shown. Move old reviews out of this file."
            );
            self.show(Diagnostic::new(DiagnosticCode::Unverified, entry, message));
        }
        number > MOST_FINDINGS
    }

    /// Shows a finding until it is rebutted or dismissed, and offers to rule on it. `also` writes the ruling down.
    pub fn raise(
        &mut self,
        id: &str,
        mut finding: Finding,
        sources: &[Source],
        also: impl Fn(&Ruling, &Input) -> Transaction + 'static,
    ) {
        let accepted = match self.ruling(id) {
            None => false,
            Some(Ruling::Accepted) => true,
            Some(_) => return,
        };
        finding.minor |= accepted;
        let (items, also) = (finding.items(sources), Rc::new(also));
        // An editor that cannot ask for text gets a line to type on.
        let (home, marker) = (self.home().file, format!("{REPLY}{}:", finding.number));
        let reply = self.replies().get(&finding.number).cloned();
        let line = Transaction::revealing(Reveal::Line {
            file: home.clone(),
            after: String::new(),
            marker: marker.clone(),
        })
        .patch(
            &home,
            Patch::Append {
                section: None,
                body: format!("{marker} "),
                key: marker.clone(),
            },
        )
        .notice(format!(
            "Type your reason after `{marker}`, then choose Rebut finding again."
        ));
        // A later review numbers its findings afresh, so a reply must not outlast its ruling.
        let spent = reply.is_some().then(|| {
            (
                home,
                Patch::Replace {
                    new: marker.replace("reply", "replied"),
                    old: marker,
                },
            )
        });
        let (reply_line, typed) = reply.unzip();
        let typing = Rc::new((typed.filter(|typed| !typed.is_empty()), line, spent));
        for (kind, verb) in finding_responses(accepted) {
            let (path, also, typing) =
                (format!("ruling/{id}"), Rc::clone(&also), Rc::clone(&typing));
            let rule = move |input: &Input| {
                let ruling = match kind {
                    ActionKind::AcceptFinding => Ruling::Accepted,
                    ActionKind::DismissFinding => Ruling::Dismissed,
                    _ if input.text.is_empty() => match &*typing {
                        (Some(reason), ..) => Ruling::Rebutted(reason.clone()),
                        (None, line, _) => return Ok(line.clone()),
                    },
                    _ => Ruling::Rebutted(input.text.clone()),
                };
                let mut commit = also(&ruling, input).fact(&path, ruling);
                commit.patches.extend(typing.2.clone());
                Ok(commit)
            };
            let mut offer = Offer::new(
                kind,
                format!(
                    "{verb} finding {}: {}",
                    finding.number,
                    text::headline(&finding.message, 50)
                ),
                rule,
            )
            .subject(finding.number)
            .about([id]);
            offer.places = items
                .iter()
                .map(|item| item.place.clone())
                .chain([finding.entry.clone()])
                .chain(reply_line.clone())
                .collect();
            self.offer(if kind == ActionKind::RebutFinding {
                offer.asks("Why is this finding wrong?", false)
            } else {
                offer
            });
        }
        self.view.diagnostics.extend(items);
    }

    fn replies(&self) -> &Replies {
        self.replies.get_or_init(|| {
            let file = self.home().file;
            let Some(doc) = self.doc(&file) else {
                return Replies::new();
            };
            let reply = |(at, _): (usize, &str)| {
                let (first, rest) = doc.text()[at + REPLY.len()..].split_once(':')?;
                let paragraph = rest.lines().enumerate().take_while(|(index, line)| {
                    *index == 0 || !(line.trim().is_empty() || line.starts_with(REPLY))
                });
                let words = text::one_line(
                    &paragraph
                        .map(|(_, line)| line)
                        .collect::<Vec<_>>()
                        .join(" "),
                );
                Some((
                    first.parse().ok()?,
                    (
                        Place::new(&file, doc.index().span(doc.text(), doc.index().line(at))),
                        words,
                    ),
                ))
            };
            doc.text().match_indices(REPLY).filter_map(reply).collect()
        })
    }

    /// A file as a source of quotes, and its first line, on which an omission is shown.
    pub fn source(&self, file: &str) -> Option<(Source, Place)> {
        let doc = self.doc(file)?;
        let first = Place::new(file, doc.index().span(doc.text(), 0));
        Some((Source::whole(file, doc), first))
    }
}
