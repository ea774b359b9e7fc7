//! The implementer's loop, for a session and for a task alike: it works, the user can steer it, and the daemon checks.
//!
//! What follows a round is up to the workflow. A session asks the user where a task asks an advisor.

use super::{
    Changes, CommandRun, Cx, Effect, Expected, Flow, Forbidden, ImplementerReport, Permit, Step,
    Transaction, Verified, WorktreeDiff, Writer,
};
use crate::proof::Fault;
use crate::text;
use crate::view::{ActionKind, Input, Offer};

/// Words for the implementer that come after its first instructions.
#[derive(Clone)]
pub struct Message {
    /// A conversation hears each id once.
    pub id: String,
    pub text: String,
    /// The serial of its fact, or 0 if the workflow has said it before the round.
    pub said_at: u64,
}

/// Where the work is going.
pub enum Destination {
    /// With how the run's changes stood before this work, since it has to change something.
    Checkout(Changes),
    /// With the words that must not get into the code.
    Commit(Vec<String>),
}

/// One round's work.
pub struct Assignment {
    pub path: String,
    /// The path of the implementer's report.
    pub report: String,
    pub writer: Writer,
    /// The checks as they stood before any change.
    pub before: Vec<CommandRun>,
    pub messages: Vec<Message>,
    /// What the developer has asked for, which may say that tests are to go.
    pub plan: String,
    /// Where the runs of tests stand that earlier work on the same behaviours has asked for.
    pub earlier_proof: Option<&'static str>,
    pub destination: Destination,
    /// More is to come before the work is checked.
    pub is_a_piece: bool,
}

pub struct Done {
    pub report: ImplementerReport,
    pub verified: Verified,
    pub seen: WorktreeDiff,
}

/// How a round has ended.
pub enum Attempt {
    /// It needs context, or is blocked.
    Stuck(ImplementerReport),
    /// The user has said something that it has not read.
    Unheard,
    PieceDone,
    /// It says that it is done, and the daemon has seen otherwise.
    Faulty(Fault),
    Done(Box<Done>),
}

/// The workflow's part in the loop.
pub trait Supervisor {
    type Outcome;

    fn assignment(&self, cx: &Cx, round: usize) -> Assignment;

    /// The role with what it is told about the work.
    fn step(&self) -> Step<ImplementerReport>;

    /// Returns the outcome, or none for another round.
    fn respond(
        &mut self,
        cx: &mut Cx,
        round: usize,
        assignment: &Assignment,
        attempt: Attempt,
    ) -> Flow<Option<Self::Outcome>>;
}

impl Assignment {
    fn permit(&self) -> &Permit {
        &self.writer.permit
    }

    fn fault(&self, verified: &Verified) -> Option<Fault> {
        match &self.destination {
            Destination::Checkout(reference) if verified.changes.files == reference.files => {
                Some(Fault {
                    summary: "No file has changed.".to_owned(),
                    detail: "Make the change, or report BLOCKED and say why none is needed."
                        .to_owned(),
                })
            }
            _ => verified.fault(),
        }
    }

    fn fault_in(&self, seen: &WorktreeDiff) -> Option<Fault> {
        let summary = match (&seen.objection, &self.destination) {
            (_, Destination::Commit(_)) if !seen.ignored.is_empty() => format!(
                "git ignores {}, so it would not be merged. Move it or stop ignoring it; if nothing needs it, delete it.",
                seen.ignored.join(", ")
            ),
            (Some(line), _) => {
                format!("A conflict marker or a criterion's id must not stand in the code: {line}")
            }
            (None, _) => return None,
        };
        Some(Fault {
            summary,
            detail: String::new(),
        })
    }

    pub fn forbidden(&self) -> Forbidden {
        match &self.destination {
            Destination::Checkout(_) => Forbidden::default(),
            Destination::Commit(words) => Forbidden {
                conflict_markers: true,
                words: words.clone(),
            },
        }
    }
}

impl Fault {
    /// What the implementer is told.
    pub fn feedback(&self) -> String {
        format!(
            "The daemon checked your work, and it is not done. {}\n{}",
            self.summary, self.detail
        )
    }
}

impl Transaction {
    /// Passes the user's words to whoever hears the messages below `path`. They extend the approval.
    pub fn saying(self, path: &str, words: &str) -> Self {
        self.push(
            path,
            format!("The developer says: {}", text::visible(words)),
        )
    }
}

/// Lets the user steer a running implementer. `tell` records their words.
pub fn steering(title: impl Into<String>, tell: impl Fn(&Input) -> Transaction + 'static) -> Offer {
    let say = move |input: &Input| match input.text.as_str() {
        "" => Err("There is nothing to say. Give the text with `socratic say`.".to_owned()),
        _ => Ok(tell(input).notice("The implementer will read this before its next move.")),
    };
    Offer::new(ActionKind::Say, title, say).asks("What should the implementer know?", false)
}

impl Cx<'_> {
    /// The messages below a path, oldest first. Their ids start with `kind`.
    pub fn messages(&self, path: &str, kind: &str) -> Vec<Message> {
        let serials = self
            .snapshot
            .journal
            .under(path)
            .into_iter()
            .map(|fact| fact.serial);
        let texts = self
            .facts_under::<String>(path)
            .into_iter()
            .zip(serials)
            .enumerate();
        texts
            .map(|(index, (text, said_at))| Message {
                id: format!("{kind}{index}"),
                text,
                said_at,
            })
            .collect()
    }

    /// Whether something was said that the implementer has not read, before the step `until` had its result.
    pub fn has_unheard(
        &self,
        assignment: &Assignment,
        report: &ImplementerReport,
        until: &str,
    ) -> bool {
        let until = self
            .snapshot
            .journal
            .facts
            .get(&format!("{}/{until}", assignment.path))
            .map_or(u64::MAX, |fact| fact.serial);
        assignment
            .messages
            .iter()
            .filter(|message| message.said_at < until)
            .count()
            > report.heard
    }

    /// Runs rounds from `first` on, until the lead has its outcome. The lead bounds them.
    pub fn implement<L: Supervisor>(
        &mut self,
        supervisor: &mut L,
        first: usize,
    ) -> Flow<L::Outcome> {
        let mut round = first;
        loop {
            let assignment = supervisor.assignment(self, round);
            let attempt = self.attempt(&assignment, || supervisor.step())?;
            if let Some(outcome) = supervisor.respond(self, round, &assignment, attempt)? {
                return Ok(outcome);
            }
            round += 1;
        }
    }

    fn attempt(
        &mut self,
        assignment: &Assignment,
        step: impl FnOnce() -> Step<ImplementerReport>,
    ) -> Flow<Attempt> {
        let Assignment {
            path,
            writer,
            before,
            ..
        } = assignment;
        let report: ImplementerReport = self.agent(&assignment.report, || {
            let messages = assignment
                .messages
                .iter()
                .map(|message| (message.id.clone(), message.text.clone()));
            step()
                .briefed(assignment.permit(), &writer.behaviors, before)
                .messages(messages.collect())
                .writer(writer.clone())
        })?;
        if !report.claims_done() {
            return Ok(Attempt::Stuck(report));
        } else if assignment.is_a_piece {
            return Ok(Attempt::PieceDone);
        } else if self.has_unheard(assignment, &report, "verify/changes") {
            return Ok(Attempt::Unheard);
        }

        let proofs: Vec<&str> = assignment
            .earlier_proof
            .into_iter()
            .chain([&*writer.proof])
            .collect();
        let expected = Expected {
            before,
            claims: self.claims(&writer.behaviors, &proofs),
            plan: &assignment.plan,
        };
        let verified = self.verify(path, assignment.permit(), expected)?;
        if let Some(fault) = assignment.fault(&verified) {
            return Ok(Attempt::Faulty(fault));
        }

        let look = Effect::Look {
            since: None,
            forbidden: assignment.forbidden(),
        };
        let seen: WorktreeDiff = self.effect(&format!("{path}/diff"), "Taking the diff", look)?;
        Ok(match assignment.fault_in(&seen) {
            Some(fault) => Attempt::Faulty(fault),
            None => Attempt::Done(Box::new(Done {
                report,
                verified,
                seen,
            })),
        })
    }
}
