//! Findings whose rulings are facts of the journal.

use super::{Commit, Cx, Reveal};
use crate::doc::patch::Patch;
use crate::text;
use crate::view::finding::{Finding, Source};
use crate::view::{Input, Kind, Offer};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Accepted,
    Rebutted(String),
    Dismissed,
}

impl Cx<'_> {
    /// What the user has said of a finding. It stays so.
    pub fn ruling(&self, id: &str) -> Option<Ruling> {
        self.fact(&format!("ruling/{id}"))
    }

    /// Shows a finding until it is rebutted or dismissed, and offers to rule on it. `also` writes the ruling down.
    pub fn raise(
        &mut self,
        id: &str,
        mut finding: Finding,
        sources: &[Source],
        also: impl Fn(&Ruling, &Input) -> Commit + 'static,
    ) {
        let accepted = match self.ruling(id) {
            None => false,
            Some(Ruling::Accepted) => true,
            Some(_) => return,
        };
        finding.minor |= accepted;
        let (items, also) = (finding.items(sources), Rc::new(also));
        // An editor that cannot ask for text gets a line to type on.
        let (home, marker) = (self.home().file, format!("> reply to finding {}:", finding.number));
        let typed = self.doc(&home).and_then(|doc| {
            Some(text::one_line(doc.text().rsplit_once(&marker)?.1.split("\n\n").next()?.split("\r\n\r\n").next()?))
        });
        let line = Commit::revealing(Reveal::Line { file: home.clone(), after: String::new(), marker: marker.clone() })
            .patch(&home, Patch::Append { section: None, body: format!("{marker} "), key: marker.clone() })
            .notice(format!("Type your reason after `{marker}`, then choose Rebut finding again."));
        let reply_line = self.doc(&home).and_then(|doc| {
            let line = doc.index().line(doc.text().rfind(&marker)?);
            Some(crate::view::Place::new(&home, doc.index().span(doc.text(), line)))
        });
        let typing = Rc::new((typed.filter(|typed| !typed.is_empty()), line));
        for (kind, verb) in
            [(Kind::AcceptFinding, "Accept"), (Kind::RebutFinding, "Rebut"), (Kind::DismissFinding, "Dismiss")]
                .into_iter()
                .skip(if accepted { 2 } else { 0 })
        {
            let (path, also, typing) = (format!("ruling/{id}"), Rc::clone(&also), Rc::clone(&typing));
            let rule = move |input: &Input| {
                let ruling = match kind {
                    Kind::AcceptFinding => Ruling::Accepted,
                    Kind::DismissFinding => Ruling::Dismissed,
                    _ if input.text.is_empty() => match &*typing {
                        (Some(reason), _) => Ruling::Rebutted(reason.clone()),
                        (None, line) => return Ok(line.clone()),
                    },
                    _ => Ruling::Rebutted(input.text.clone()),
                };
                Ok(also(&ruling, input).fact(&path, ruling))
            };
            let mut offer = Offer::new(
                kind,
                format!("{verb} finding {}: {}", finding.number, text::headline(&finding.message, 50)),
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
            self.offer(if kind == Kind::RebutFinding {
                offer.asks("Why is this finding wrong?", false)
            } else {
                offer
            });
        }
        self.view.items.extend(items);
    }

    /// A file as a source of quotes, and its first line, on which an omission is shown.
    pub fn source(&self, file: &str) -> Option<(Source, crate::view::Place)> {
        let doc = self.doc(file)?;
        let first = crate::view::Place::new(file, doc.index().span(doc.text(), 0));
        Some((Source::whole(file, doc), first))
    }
}
