//! Putting questions to the user: several at once, or one at a time until the interviewer stops.

use super::{Cx, Flow, Halt, Reveal, Step, Transaction};
use crate::doc::patch::Patch;
use crate::doc::questions::{self, ANSWER_LINE, Answers, Id, QuestionEntry, Topic};
use crate::text;
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Input, MarkKind, Offer, Place};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const ACCEPTED: &str = "(Recommendation accepted.)";

#[derive(Clone, Debug)]
pub struct Question {
    pub id: Id,
    pub text: String,
    pub recommended: String,
    pub reason: String,
    /// Where it is listed, for as long as it has no line to type on.
    pub place: Place,
}

impl Question {
    pub fn new(id: Id, text: impl Into<String>, place: Place) -> Self {
        Self {
            id,
            text: text.into(),
            recommended: String::new(),
            reason: String::new(),
            place,
        }
    }

    /// A question as it stands under `## Answers`.
    pub fn stored(file: &str, entry: &QuestionEntry) -> Self {
        let place = Place::new(file, entry.spans.first().cloned().unwrap_or_default());
        let line = text::one_line;
        Self {
            id: entry.id,
            text: line(&entry.question),
            recommended: line(&entry.recommended),
            reason: line(&entry.reason),
            place,
        }
    }

    /// Gives the question a line to type on.
    pub fn pose(&self) -> Patch {
        let body = questions::open_block(self.id, &self.text, &self.recommended, &self.reason);
        Patch::Append {
            section: Some(questions::SECTION.to_owned()),
            key: format!("({}):", self.id),
            body,
        }
    }

    fn answer(&self, answer: &str, draft: &str) -> Patch {
        Patch::Answer {
            id: self.id,
            draft: draft.to_owned(),
            entry: questions::entry(self.id, &self.text, answer),
        }
    }

    fn acceptance(&self) -> Patch {
        self.answer(&format!("{} {ACCEPTED}", self.recommended), "")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Ask,
    Stop,
}

/// An interviewer's next move.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Next {
    decision: Decision,
    /// One question that can be understood on its own. Empty when stopping.
    #[serde(default)]
    question: String,
    /// The answer that you recommend, worded so that it can be recorded as it is.
    #[serde(default)]
    recommended: String,
    /// Why you recommend it, or why nothing is left to ask.
    #[serde(default)]
    reason: String,
}

/// One question at a time, each chosen in the light of the answers so far.
pub struct Interview<'i> {
    pub path: &'i str,
    pub file: &'i str,
    pub answers: &'i Answers,
    pub topic: Topic,
    pub bound: usize,
    /// What is written when the interview ends.
    pub ending: Transaction,
}

impl Cx<'_> {
    /// Halts until every question has an answer.
    pub fn ask(&mut self, file: &str, answers: &Answers, questions: &[Question]) -> Flow<()> {
        let open: Vec<&Question> = questions
            .iter()
            .filter(|question| {
                answers
                    .get(question.id)
                    .is_none_or(|entry| entry.answer.is_none())
            })
            .collect();
        let mut all = Transaction::go();
        for question in &open {
            let draft = self.put(file, answers, question, open.len() == 1, |_| {
                Transaction::go()
            });
            if !draft.is_empty() {
                all = all.patch(file, question.answer(&draft, &draft));
            }
        }
        if open.len() > 1 && !all.patches.is_empty() {
            let title = format!(
                "Submit answers: the {} of {} that you have typed",
                all.patches.len(),
                open.len()
            );
            self.offer(
                Offer::fixed(ActionKind::AnswerAll, title, all)
                    .about(open.iter().map(|question| &question.text)),
            );
        }
        if open.is_empty() { Ok(()) } else { Err(Halt) }
    }

    /// Shows one question and offers to answer it, adding `also` to the answer's commit. Returns the draft.
    pub fn put(
        &mut self,
        file: &str,
        answers: &Answers,
        question: &Question,
        alone: bool,
        also: impl Fn(&str) -> Transaction + 'static,
    ) -> String {
        let open = answers
            .get(question.id)
            .and_then(|entry| entry.open.as_ref());
        let place = open.map_or(question.place.clone(), |open| {
            Place::new(file, open.question.clone())
        });
        let draft = open.map(|open| open.draft.clone()).unwrap_or_default();
        let offered = |offer: Offer| {
            let offer = offer
                .subject(question.id.1)
                .about([
                    &question.id.to_string(),
                    &question.text,
                    &question.recommended,
                ])
                .lens(place.clone());
            let block = open.map(|open| Place::new(file, open.block.clone()));
            if alone {
                offer
            } else {
                block
                    .into_iter()
                    .fold(offer.at(question.place.clone()), Offer::at)
            }
        };
        let mut message = question.text.clone();
        if !question.recommended.is_empty() {
            message += format!(
                "\nRecommended: {} {}",
                question.recommended, question.reason
            )
            .trim_end();
        }
        if let Some((_, line)) = answers
            .numbered
            .iter()
            .find(|(number, _)| *number == question.id.1 && open.is_none())
        {
            let form = questions::answer_label(question.id);
            message += &format!(
                "\nIf “{}” is your answer, start that line with `- {form}:`.",
                text::headline(line, 40)
            );
        }
        let accept = (!question.recommended.is_empty()).then(|| {
            let title = format!(
                "Accept recommendation: {}",
                text::headline(&question.recommended, 60)
            );
            offered(Offer::fixed(
                ActionKind::Accept,
                title,
                also(&question.recommended).patch(file, question.acceptance()),
            ))
        });
        let (asked, typed, home) = (question.clone(), draft.clone(), file.to_owned());
        let submit = move |input: &Input| {
            let answer = if input.text.is_empty() {
                &typed
            } else {
                &input.text
            };
            if !answer.is_empty() {
                return Ok(also(answer).patch(&home, asked.answer(answer, answer)));
            }
            let line = Reveal::Line {
                file: home.clone(),
                after: format!("({}):", asked.id),
                marker: ANSWER_LINE.to_owned(),
            };
            Ok(Transaction::revealing(line)
                .patch(&home, asked.pose())
                .notice(format!(
                    "Type your answer after {ANSWER_LINE}, then submit it."
                )))
        };
        let submit = offered(Offer::new(
            ActionKind::Answer,
            format!("Submit answer to {}", question.id),
            submit,
        ));
        // What the user has typed comes before the recommendation.
        let offers = if draft.is_empty() {
            [accept, Some(submit.asks(&question.text, false))]
        } else {
            [Some(submit), accept]
        };
        self.view.offers.extend(offers.into_iter().flatten());
        let purpose = match question.id.0 {
            Topic::Product => {
                "A product question: about what and why, so you can pass it on to whoever owns the ticket."
            }
            Topic::Clarification => {
                "The ticket and answers were too thin to plan from. This closes a gap before any code is read."
            }
            Topic::Engineering => "The code was read first, and does not settle this.",
            Topic::Interview => {
                "About what the idea is for and how it should behave. How it is built comes later."
            }
            Topic::Implementation => {
                "The implementer has stopped here, so as not to depart from the approved plan without you."
            }
        };
        self.mark(
            place.clone(),
            MarkKind::Hover(format!(
                "{purpose}\n\nType after `{ANSWER_LINE}` and choose Submit answer. Saving submits nothing."
            )),
        );
        self.show(
            Diagnostic::new(DiagnosticCode::Question, place, message).numbered(question.id.1),
        );
        draft
    }

    /// Runs an interview until the interviewer or the user ends it.
    pub fn interview(
        &mut self,
        interview: Interview,
        step: impl FnOnce() -> Step<Next>,
    ) -> Flow<()> {
        let Interview {
            path,
            file,
            answers,
            topic,
            bound,
            ending,
        } = interview;
        let (ended, automatic) = (format!("{path}/ended"), format!("{path}/automatic"));
        if self.has(&ended) {
            return Ok(());
        }
        let ending = ending.fact(&ended, true);
        let asked = answers.entries.iter().filter(|entry| entry.id.0 == topic);
        if let Some(entry) = asked
            .clone()
            .find(|entry| entry.answer.is_none() && !entry.question.is_empty())
        {
            let question = Question::stored(file, entry);
            self.put(file, answers, &question, true, |_| Transaction::go());
            let all = Transaction::go()
                .fact(&automatic, true)
                .patch(file, question.acceptance());
            if !question.recommended.is_empty() {
                self.offer(
                    Offer::fixed(
                        ActionKind::AcceptAll,
                        "Accept recommendation, and all that follow",
                        all,
                    )
                    .about([&question.text, &question.recommended]),
                );
            }
            return Err(Halt);
        }
        let used = asked
            .filter(|entry| entry.answer.is_some())
            .map(|entry| entry.id.1)
            .max()
            .unwrap_or(0);
        self.bounded(&format!("{path}/bound"), used, bound, "questions")
            .inspect_err(|_| {
                self.offer(
                    Offer::fixed(
                        ActionKind::Proceed,
                        "Proceed anyway, with the answers so far",
                        Transaction {
                            arm: true,
                            ..ending.clone()
                        },
                    )
                    .subject(path),
                );
            })?;
        let (file, automatic) = (file.to_owned(), self.has(&automatic));
        let step = step()
            .check(|next, _| match next.decision {
                Decision::Ask
                    if next.question.trim().is_empty() || next.recommended.trim().is_empty() =>
                {
                    Err("To ask, give both `question` and `recommended`.".to_owned())
                }
                _ => Ok(()),
            })
            .writes(move |next, _| {
                let question = Question {
                    recommended: next.recommended,
                    reason: next.reason,
                    ..Question::new(Id(topic, used + 1), next.question, Place::default())
                };
                match next.decision {
                    Decision::Stop => ending,
                    Decision::Ask if automatic => Transaction::default().patch(
                        &file,
                        question.answer(&format!("{} (auto)", question.recommended), ""),
                    ),
                    Decision::Ask => Transaction::default().patch(&file, question.pose()),
                }
            });
        self.start(&format!("{path}/{}", used + 1), step)
    }
}
