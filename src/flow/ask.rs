//! Putting questions to the user: several at once, or one at a time until the interviewer stops.

use super::step::Step;
use super::{Cx, Flow, Halt};
use crate::doc::patch::Patch;
use crate::doc::questions::{self, ANSWER_LINE, Answers, Id, QuestionEntry, Topic};
use crate::journal::{Key, KeyPath, Reveal, Transaction};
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
        Self {
            id: entry.id,
            text: text::one_line(&entry.question),
            recommended: text::one_line(&entry.recommended),
            reason: text::one_line(&entry.reason),
            place: Place::new(file, entry.spans.first().cloned().unwrap_or_default()),
        }
    }

    /// Gives the question a line to type on.
    pub fn pose(&self) -> Patch {
        Patch::Append {
            section: Some(questions::SECTION.to_owned()),
            key: self.label(),
            body: questions::open_block(self.id, &self.text, &self.recommended, &self.reason),
        }
    }

    fn number(&self) -> usize {
        self.id.1
    }

    /// What finds its block in a document.
    fn label(&self) -> String {
        format!("({}):", self.id)
    }

    /// `draft` is what the user had typed, which the answer replaces.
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

    fn purpose(&self) -> &'static str {
        match self.id.0 {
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
        }
    }

    fn message(&self, answers: &Answers, has_answer_line: bool) -> String {
        let mut message = self.text.clone();
        if !self.recommended.is_empty() {
            message += format!("\nRecommended: {} {}", self.recommended, self.reason).trim_end();
        }

        // A bare "3." under Answers may be meant for this question, but is too vague to count.
        let numbered = answers
            .numbered
            .iter()
            .find(|(number, _)| *number == self.number());
        if let Some((_, line)) = numbered.filter(|_| !has_answer_line) {
            let (line, label) = (text::headline(line, 40), questions::answer_label(self.id));
            message += &format!("\nIf “{line}” is your answer, start that line with `- {label}:`.");
        }
        message
    }

    /// Submits the given text, or else the draft. With neither, it leads to the line to type on.
    fn submit_offer(
        &self,
        file: &str,
        draft: &str,
        on_answer: impl Fn(&str) -> Transaction + 'static,
    ) -> Offer {
        let (question, file, draft) = (self.clone(), file.to_owned(), draft.to_owned());
        let submit = move |input: &Input| {
            let answer = if input.text.is_empty() {
                &draft
            } else {
                &input.text
            };
            if !answer.is_empty() {
                return Ok(on_answer(answer).patch(&file, question.answer(answer, answer)));
            }

            let line = Reveal::Line {
                file: file.clone(),
                after: question.label(),
                marker: ANSWER_LINE.to_owned(),
            };
            Ok(Transaction::revealing(line)
                .patch(&file, question.pose())
                .notice(format!(
                    "Type your answer after {ANSWER_LINE}, then submit it."
                )))
        };
        Offer::new(
            ActionKind::Answer,
            format!("Submit answer to {}", self.id),
            submit,
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum InterviewerDecision {
    Ask,
    Stop,
}

/// An interviewer's next move.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct NextQuestion {
    decision: InterviewerDecision,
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

impl NextQuestion {
    fn check(&self) -> Result<(), String> {
        let is_incomplete = self.question.trim().is_empty() || self.recommended.trim().is_empty();
        if self.decision == InterviewerDecision::Ask && is_incomplete {
            return Err("To ask, give both `question` and `recommended`.".to_owned());
        }
        Ok(())
    }
}

/// One question at a time, each chosen in the light of the answers so far.
pub struct Interview<'i> {
    pub path: &'i KeyPath,
    pub file: &'i str,
    pub answers: &'i Answers,
    pub topic: Topic,
    pub bound: usize,
    /// What is written when the interview ends.
    pub ending: Transaction,
}

impl Interview<'_> {
    /// The fact that the interview at `path` is over.
    pub fn ended_key(path: &KeyPath) -> Key<bool> {
        path.key("ended")
    }

    /// The fact that the user has accepted every recommendation to come.
    fn automatic_key(&self) -> Key<bool> {
        self.path.key("automatic")
    }
}

impl Cx<'_> {
    /// Halts until every question has an answer.
    pub fn ask(&mut self, file: &str, answers: &Answers, questions: &[Question]) -> Flow<()> {
        let is_open = |question: &&Question| {
            answers
                .get(question.id)
                .is_none_or(|entry| entry.answer.is_none())
        };
        let open: Vec<&Question> = questions.iter().filter(is_open).collect();
        if open.is_empty() {
            return Ok(());
        }

        let mut submit_all = Transaction::go();
        for question in &open {
            let draft = self.show_question(file, answers, question, open.len() == 1, |_| {
                Transaction::go()
            });
            if !draft.is_empty() {
                submit_all = submit_all.patch(file, question.answer(&draft, &draft));
            }
        }

        let typed = submit_all.patches.len();
        if open.len() > 1 && typed > 0 {
            let title = format!(
                "Submit answers: the {typed} of {} that you have typed",
                open.len()
            );
            let offer = Offer::fixed(ActionKind::AnswerAll, title, submit_all);
            self.offer(offer.about(open.iter().map(|question| &question.text)));
        }
        Err(Halt::Stopped)
    }

    /// Shows one question and offers to answer it. Returns what the user has typed so far.
    ///
    /// The offers of the only open question stand anywhere in the run's files. `on_answer` gives
    /// what is written together with the answer.
    pub fn show_question(
        &mut self,
        file: &str,
        answers: &Answers,
        question: &Question,
        is_the_only_one: bool,
        on_answer: impl Fn(&str) -> Transaction + 'static,
    ) -> String {
        let open = answers
            .get(question.id)
            .and_then(|entry| entry.open.as_ref());
        let place = open.map_or(question.place.clone(), |open| {
            Place::new(file, open.question.clone())
        });
        let draft = open.map(|open| open.draft.clone()).unwrap_or_default();

        let mut offers = Vec::new();
        if !question.recommended.is_empty() {
            let title = format!(
                "Accept recommendation: {}",
                text::headline(&question.recommended, 60)
            );
            let accept = on_answer(&question.recommended).patch(file, question.acceptance());
            offers.push(Offer::fixed(ActionKind::Accept, title, accept));
        }

        // What the user has typed comes before the recommendation.
        let submit = question.submit_offer(file, &draft, on_answer);
        if draft.is_empty() {
            offers.push(submit.asks(&question.text, false));
        } else {
            offers.insert(0, submit);
        }

        for offer in offers {
            let about = [
                &question.id.to_string(),
                &question.text,
                &question.recommended,
            ];
            let mut offer = offer
                .subject(question.number())
                .about(about)
                .lens(place.clone());
            if !is_the_only_one {
                offer = offer.at(question.place.clone());
                offer
                    .places
                    .extend(open.map(|open| Place::new(file, open.block.clone())));
            }
            self.offer(offer);
        }

        let hover = format!(
            "{}\n\nType after `{ANSWER_LINE}` and choose Submit answer. Saving submits nothing.",
            question.purpose()
        );
        self.mark(place.clone(), MarkKind::Hover(hover));
        let message = question.message(answers, open.is_some());
        self.show(
            Diagnostic::new(DiagnosticCode::Question, place, message).numbered(question.number()),
        );
        draft
    }

    /// Runs an interview until the interviewer or the user ends it.
    pub fn interview(
        &mut self,
        interview: Interview,
        step: impl FnOnce() -> Step<NextQuestion>,
    ) -> Flow<()> {
        let Interview { path, topic, .. } = interview;
        let ended = Interview::ended_key(path);
        if self.has(&ended) {
            return Ok(());
        }

        let asked = interview
            .answers
            .entries
            .iter()
            .filter(|entry| entry.id.0 == topic);
        if let Some(entry) = asked
            .clone()
            .find(|entry| entry.answer.is_none() && !entry.question.is_empty())
        {
            return self.await_answer(&interview, &Question::stored(interview.file, entry));
        }

        let answered = asked
            .filter(|entry| entry.answer.is_some())
            .map(|entry| entry.id.1)
            .max()
            .unwrap_or(0);
        let is_automatic = self.has(&interview.automatic_key());
        let ending = interview.ending.fact(&ended, true);
        let title = "Proceed anyway, with the answers so far";
        let end_now =
            Offer::fixed(ActionKind::Proceed, title, ending.clone().arming()).subject(path);
        self.bounded(
            &path.key("bound"),
            answered,
            interview.bound,
            "questions",
            [end_now],
        )?;

        let (file, number) = (interview.file.to_owned(), answered + 1);
        let write = move |next: NextQuestion, _: &str| {
            if next.decision == InterviewerDecision::Stop {
                return ending;
            }

            let question = Question {
                recommended: next.recommended,
                reason: next.reason,
                ..Question::new(Id(topic, number), next.question, Place::default())
            };
            let patch = if is_automatic {
                question.answer(&format!("{} (auto)", question.recommended), "")
            } else {
                question.pose()
            };
            Transaction::default().patch(&file, patch)
        };
        self.start(
            &path.key(number),
            step().check(|next, _| next.check()).writes(write),
        )
    }

    fn await_answer(&mut self, interview: &Interview, question: &Question) -> Flow<()> {
        self.show_question(interview.file, interview.answers, question, true, |_| {
            Transaction::go()
        });

        if !question.recommended.is_empty() {
            let accept_all = Transaction::go()
                .fact(&interview.automatic_key(), true)
                .patch(interview.file, question.acceptance());
            let offer = Offer::fixed(
                ActionKind::AcceptAll,
                "Accept recommendation, and all that follow",
                accept_all,
            );
            self.offer(offer.about([&question.text, &question.recommended]));
        }
        Err(Halt::Stopped)
    }
}
