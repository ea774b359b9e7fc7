//! Critic and dev on one unit, for up to three passes, and the arbitrator after them.

use super::chunks::{self, DIFF, Unit};
use super::roles::{self, Arbitration, CALLS, Critique, Defence, Passage};
use super::{thread, thread_file};
use crate::doc::patch::Patch;
use crate::flow::{Check, Cx, Flow, Role, Step, Transaction};
use crate::proof::quotation::{Grounds, Quotation};
use crate::text;
use crate::view::finding::Evidence;
use crate::workflows::each_answered;

const PASSES: usize = 3;

/// A finding, and what has become of it.
#[derive(Clone)]
pub struct Point {
    pub id: String,
    pub label: String,
    pub problem: String,
    pub fix: String,
    pub passages: Vec<Passage>,
    /// The file of its entry, and the comment that marks the entry.
    pub entry: (String, String),
    /// The change that the roles have agreed on.
    pub agreed: Option<String>,
    pub overruled: bool,
    pub minor: bool,
    pub across_chunks: bool,
}

pub struct Debate<'d> {
    pub unit: &'d Unit,
    path: String,
    file: String,
    subject: String,
    chunked: bool,
    earlier: &'d str,
    entries: Vec<String>,
    pub points: Vec<Point>,
    pub score: usize,
    pub approved: bool,
}

/// Looks up a passage in what is under review, and corrects the name of its document.
pub fn verify(
    passage: &mut Passage,
    parts: &[(String, String)],
    check: &Check,
) -> Result<(), String> {
    let named = |(name, _): &&(String, String)| *name == passage.document;
    let holder = parts
        .iter()
        .filter(named)
        .chain(parts)
        .find(|(name, source)| {
            name != DIFF
                && (passage.quote.is_empty() || text::quote::contains(source, &passage.quote))
        });
    if let Some((name, _)) = holder {
        (passage.document, passage.evidence) = (name.clone(), Evidence::Present);
        return Ok(());
    }
    let grounds = Grounds {
        documents: Vec::new(),
        diff: parts
            .iter()
            .filter(|(name, _)| name == DIFF)
            .map(|(_, diff)| diff.as_str())
            .collect(),
    };
    let path = Some(passage.document.clone()).filter(|document| document != DIFF);
    let mut cited = Quotation {
        quote: passage.quote.clone(),
        path,
        evidence: Evidence::None,
    };
    passage.evidence = Evidence::None;
    grounds.verify(&mut cited, check)?;
    *passage = Passage {
        document: cited.path.unwrap_or(DIFF.to_owned()),
        quote: cited.quote,
        evidence: cited.evidence,
    };
    Ok(())
}

fn check_critique(
    critique: &mut Critique,
    parts: &[(String, String)],
    check: &Check,
) -> Result<(), String> {
    if let ([score], [(only, _), rest @ ..]) = (&mut critique.scores[..], parts)
        && rest.iter().all(|(name, _)| name == only)
    {
        score.document.clone_from(only);
    }
    if let Some((name, _)) = parts.iter().find(|(name, _)| {
        !critique
            .scores
            .iter()
            .any(|score| score.document == *name && (1..=5).contains(&score.score))
    }) {
        return Err(format!(
            "Give `{name}` a score from 1 to 5, under that name."
        ));
    }
    if !critique.approves() && critique.findings.is_empty() && critique.remarks.is_empty() {
        return Err(
            "A score below 4 needs a finding, or remarks on one that still stands.".to_owned(),
        );
    }
    Grounds::object(
        critique
            .findings
            .iter_mut()
            .filter_map(|found| verify(&mut found.at, parts, check).err())
            .collect(),
        check,
    )
}

impl<'d> Debate<'d> {
    /// Its path holds the text's digest, so a chunk that is unchanged and not sent round again is not paid for twice.
    pub fn new(name: &str, unit: &'d Unit, all: &[Unit], take: usize, earlier: &'d str) -> Self {
        let chunked = all.len() > 1;
        let path = format!(
            "unit/{}-{}-{take}",
            unit.id,
            &text::digest(unit.parts.iter().map(|(_, text)| text))[..6]
        );
        let (file, subject) = if chunked {
            (
                chunks::file(name, &format!("chunks/{}-discussion", unit.id)),
                unit.envelope(all),
            )
        } else {
            (thread_file(name), unit.labelled())
        };
        Self {
            unit,
            path,
            file,
            subject,
            chunked,
            earlier,
            entries: Vec::new(),
            points: Vec::new(),
            score: 0,
            approved: false,
        }
    }

    /// This unit's entries, and what the developer has said, which outranks them.
    pub fn history(&self, cx: &Cx) -> String {
        let rulings = self.points.iter().zip(1..).filter_map(|(point, number)| {
            Some(format!(
                "The developer on finding {number}: {:?}.",
                cx.ruling(&point.id)?
            ))
        });
        let replies = cx
            .facts_under::<String>("replies")
            .into_iter()
            .map(|reply| format!("The developer says: {reply}"));
        self.entries
            .iter()
            .cloned()
            .chain(rulings)
            .chain(replies)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// One speaker's turn, which is appended to the unit's thread.
    fn turn<T: schemars::JsonSchema + serde::Serialize + serde::de::DeserializeOwned + 'static>(
        &mut self,
        cx: &mut Cx,
        (role, speaker, pass): (&'static Role, &'static str, usize),
        check: impl Fn(&mut T, &Check) -> Result<(), String> + Send + Sync + 'static,
        render: impl Fn(&T) -> String + Clone + 'static,
    ) -> Flow<T> {
        let path = format!("{}/{}/{pass}", self.path, role.name);
        let (id, file, title, write) = (
            path.clone(),
            self.file.clone(),
            format!("# Chunk discussion: {}\n", self.unit.id),
            render.clone(),
        );
        let label = format!(
            "{speaker}, pass {pass}{}",
            if self.chunked {
                format!(", on {}", self.unit.id)
            } else {
                String::new()
            }
        );
        let history = if cx.has(&path) {
            String::new()
        } else {
            self.history(cx)
        };
        let result = cx.agent(&path, || {
            let step = Step::new(role, label)
                .input("under_review", &self.subject)
                .input("earlier_review", self.earlier)
                .input("thread", history)
                .check(check);
            step.writes(move |result, now| {
                Transaction::default()
                    .patch(&file, Patch::Create { text: title })
                    .patch(&file, thread::entry(&id, now, speaker, &write(&result)))
            })
        })?;
        self.entries
            .push(format!("## {speaker}\n{}", render(&result)));
        Ok(result)
    }

    pub fn run(&mut self, cx: &mut Cx) -> Flow<()> {
        for pass in 1..=PASSES {
            let (first, parts) = (self.points.len() + 1, self.unit.parts.clone());
            let critique = self.turn(
                cx,
                (&roles::CRITIC, "Critic", pass),
                move |critique, check| check_critique(critique, &parts, check),
                move |critique| thread::critic(critique, first),
            )?;
            (self.score, self.approved) = (critique.lowest(), critique.approves());
            for found in critique.findings {
                let (id, entry) = (
                    format!("{}/{}", self.path, self.points.len() + 1),
                    (self.file.clone(), format!("{}/critic/{pass}", self.path)),
                );
                let (label, problem, fix, passages) =
                    (found.dimension, found.problem, found.fix, vec![found.at]);
                self.points.push(Point {
                    id,
                    label,
                    problem,
                    fix,
                    passages,
                    entry,
                    agreed: None,
                    overruled: false,
                    minor: self.approved,
                    across_chunks: false,
                });
            }
            if self.approved {
                return Ok(());
            }
            let new = first..=self.points.len();
            let defence = self.turn(
                cx,
                (&roles::DEV, "Dev", pass),
                move |defence: &mut Defence, _| {
                    each_answered(new.clone(), |number| {
                        defence.responses.iter().any(|it| it.finding == number)
                    })
                },
                thread::dev,
            )?;
            for response in defence.responses {
                self.points
                    .get_mut(response.finding.wrapping_sub(1))
                    .into_iter()
                    .for_each(|point| {
                        point.agreed = response.accept.then(|| response.reply.clone())
                    });
            }
        }
        if self.chunked {
            Ok(())
        } else {
            self.arbitrate(cx)
        }
    }

    fn arbitrate(&mut self, cx: &mut Cx) -> Flow<()> {
        let disputed: Vec<usize> = self
            .points
            .iter()
            .zip(1..)
            .filter(|(point, _)| point.agreed.is_none())
            .map(|(_, number)| number)
            .collect();
        let check = move |arbitration: &mut Arbitration, _: &Check| {
            each_answered(disputed.iter().copied(), |number| {
                arbitration
                    .resolutions
                    .iter()
                    .any(|it| it.finding == number)
            })
        };
        for resolution in self
            .turn(
                cx,
                (&roles::ARBITRATOR, "Planner", PASSES),
                check,
                thread::arbitrator,
            )?
            .resolutions
        {
            let Some(point) = self.points.get_mut(resolution.finding.wrapping_sub(1)) else {
                continue;
            };
            point.overruled = resolution.call == CALLS[0];
            point.agreed = (!point.overruled).then(|| {
                if resolution.call == CALLS[1] {
                    point.fix.clone()
                } else {
                    resolution.reason
                }
            });
        }
        Ok(())
    }
}
