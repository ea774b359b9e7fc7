//! The session file and its plan file, read as the skill and people write them.

use crate::doc::patch::Patch;
use crate::doc::questions::{Answers, Id, Topic};
use crate::doc::{Doc, label, render};
use crate::flow::{Cx, Flow, Question, Transaction};
use crate::text::{self, Span};
use crate::view::{ActionKind, DiagnosticCode, Offer, Place};
use std::rc::Rc;

pub const TICKET: &str = "Ticket";
pub const STATUS: &str = "Status";
pub const QUESTIONS: &str = "Product questions";
pub const TARGETS: &str = "Engineering investigation targets";
pub const EVALUATION: &str = "Task evaluation";
pub const CONTEXT: &str = "Codebase context";
pub const RESIDUE: &str = "Open engineering questions";
pub const CHOICE: &str = "Selected option";
pub const CONFIRMED: &str = "Plan confirmed";
pub const NOTES: &str = "Implementation notes";
pub const PLACEHOLDER: &str = "<!-- to be filled -->";

const FILLED_LATER: [&str; 9] = [
    QUESTIONS,
    TARGETS,
    crate::doc::questions::SECTION,
    EVALUATION,
    CONTEXT,
    RESIDUE,
    CHOICE,
    CONFIRMED,
    NOTES,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Questions,
    Clarification,
    Grilling,
    Option,
    Plan,
    Implementation,
    Done,
    Closed,
}

const STATUSES: [(Status, &str); 8] = [
    (Status::Questions, "questions-pending"),
    (Status::Clarification, "clarification-pending"),
    (Status::Grilling, "grilling-pending"),
    (Status::Option, "option-pending"),
    (Status::Plan, "plan-pending"),
    (Status::Implementation, "implementation-pending"),
    (Status::Done, "done-pending-close"),
    (Status::Closed, "closed"),
];

impl Status {
    pub fn word(self) -> &'static str {
        STATUSES[self as usize].1
    }

    pub fn patch(self) -> Patch {
        Patch::SetLine {
            section: STATUS.to_owned(),
            line: self.word().to_owned(),
        }
    }
}

pub fn file(name: &str) -> String {
    format!(".socratic/{name}.md")
}

pub fn template(name: &str, ticket: &str) -> String {
    let later: String = FILLED_LATER
        .iter()
        .map(|title| format!("\n## {title}\n{PLACEHOLDER}\n"))
        .collect();
    format!(
        "# Session: {name}\n\n## {TICKET}\n{}\n\n## {STATUS}\n{}\n{later}",
        render::block(ticket),
        Status::Questions.word()
    )
}

pub struct Session {
    pub name: String,
    pub file: String,
    pub doc: Rc<Doc>,
    pub plan_file: String,
    /// Empty until the options are written.
    pub plan: Rc<Doc>,
    pub status: Status,
    pub answers: Answers,
    pub evaluation: Evaluation,
}

/// The rounds of the sufficiency gate so far.
#[derive(Default)]
pub struct Evaluation {
    pub rounds: usize,
    pub sufficient: bool,
    pub questions: Vec<Span>,
}

impl Evaluation {
    fn parse(doc: &Doc) -> Self {
        let mut evaluation = Self::default();
        let Some(body) = doc.section(EVALUATION).map(|section| section.body()) else {
            return evaluation;
        };
        let mut questions_from = None;
        let mut lists = Vec::new();
        for line in doc.lines(body.clone()) {
            let key = text::key(line.text);
            let start = key
                .trim_start_matches("rerun")
                .trim_start_matches("round")
                .trim_start_matches(|c: char| c.is_ascii_digit());
            let bare = label::after_marker(line.text).is_none().then_some(start);
            let verdict = start
                .strip_prefix("verdict")
                .or(bare)
                .filter(|rest| rest.starts_with("sufficient") || rest.starts_with("insufficient"));
            if verdict.is_some() || key == "gaps" {
                lists.extend(questions_from.take().map(|from| from..line.span.start));
            } else if key == "clarifyingquestions" {
                questions_from = Some(line.span.end);
            }
            if let Some(verdict) = verdict {
                evaluation.rounds += 1;
                evaluation.sufficient = verdict.starts_with("sufficient");
            }
        }
        lists.extend(questions_from.map(|from| from..body.end));
        evaluation.questions = lists
            .into_iter()
            .flat_map(|list| doc.items(list))
            .map(|item| item.own)
            .collect();
        evaluation
    }
}

impl Session {
    pub fn load(cx: &mut Cx) -> Flow<Self> {
        let (file, plan_file) = (file(cx.name), format!(".socratic/{}-plan.md", cx.name));
        let (doc, plan) = (
            cx.own(&file),
            cx.own(&plan_file).unwrap_or_else(|| Rc::new(Doc::new(""))),
        );
        let first_line = |file: &str, doc: &Doc| {
            Place::new(
                file,
                doc.sections().next().map_or(0..0, |title| title.line()),
            )
        };
        let Some(doc) = doc else {
            cx.view.home = first_line(&plan_file, &plan);
            return cx.stop(
                DiagnosticCode::Format,
                cx.home(),
                format!("This plan has no session file. Put {file} back beside it."),
            );
        };
        cx.view.home = first_line(&file, &doc);
        let status = Self::read_status(cx, &file, &doc);
        if !matches!(status, Ok(Status::Closed)) {
            check_structure(
                cx,
                &file,
                &doc,
                &[&[TICKET, STATUS], &FILLED_LATER[..]].concat(),
            )?;
            check_structure(cx, &plan_file, &plan, &super::plan::SECTIONS)?;
        }
        let (answers, evaluation) = (Answers::parse(&doc), Evaluation::parse(&doc));
        let session = Self {
            name: cx.name.to_owned(),
            status: status?,
            file,
            doc,
            plan_file,
            plan,
            answers,
            evaluation,
        };
        if session.filled(TICKET).is_none() && session.status != Status::Closed {
            return cx.stop(
                DiagnosticCode::Format,
                session.heading(TICKET),
                "The session has no ticket. Say under `## Ticket` what should change.",
            );
        }
        Ok(session)
    }

    fn read_status(cx: &mut Cx, file: &str, doc: &Doc) -> Flow<Status> {
        cx.view.status_is_written = true;
        let all = || STATUSES.map(|(_, word)| word);
        let Some(line) = doc
            .section(STATUS)
            .and_then(|section| doc.lines(section.lead()).find(|line| !line.text.is_empty()))
        else {
            let heading = doc
                .sections()
                .find(|section| section.key().starts_with("status"));
            return cx.stop(
                DiagnosticCode::Format,
                heading.map_or(cx.home(), |heading| Place::new(file, heading.line())),
                format!(
                    "The session has no status. On a line of its own under `## Status`, put one of: {}.",
                    all().join(", ")
                ),
            );
        };
        cx.view.home = Place::new(file, line.span);
        let said = text::key(label::value(line.text, "status").unwrap_or(line.text));
        if let Some((status, word)) = STATUSES
            .into_iter()
            .find(|(_, word)| said.starts_with(&text::key(word)))
        {
            cx.view.status = word.to_owned();
            return Ok(status);
        }
        let typed = text::headline(line.text, 40);
        let slip = STATUSES
            .into_iter()
            .find(|(_, word)| strsim::damerau_levenshtein(&said, &text::key(word)) <= 2);
        if let Some((status, word)) = slip {
            cx.offer(
                Offer::fixed(
                    ActionKind::Fix,
                    format!("Change the status to {word}"),
                    Transaction::default().patch(file, status.patch()),
                )
                .about([&typed]),
            );
        }
        cx.stop(
            DiagnosticCode::Format,
            cx.home(),
            format!(
                "`{typed}` is not a status. Use one of: {}.",
                all().join(", ")
            ),
        )
    }

    /// A section's heading, or the title if the section is missing.
    pub fn heading(&self, title: &str) -> Place {
        Place::new(
            &self.file,
            self.doc
                .section(title)
                .or(self.doc.sections().next())
                .map_or(0..0, |section| section.line()),
        )
    }

    /// A section's heading, if something stands under it.
    pub fn filled(&self, title: &str) -> Option<Place> {
        self.doc
            .section(title)
            .filter(|section| section.is_filled())
            .map(|section| Place::new(&self.file, section.line()))
    }

    pub fn prose(&self, title: &str) -> String {
        self.doc.section_prose(title)
    }

    /// The questions that a section lists for a topic, each with the lean that stands under it.
    pub fn questions(&self, topic: Topic) -> Vec<Question> {
        let listed = |title| {
            self.doc
                .section(title)
                .map(|section| section.items())
                .unwrap_or_default()
                .into_iter()
                .map(|item| (item.own, item.span.end))
        };
        let items: Vec<(Span, usize)> = match topic {
            Topic::Product => listed(QUESTIONS).collect(),
            Topic::Engineering => listed(RESIDUE).collect(),
            _ => self
                .evaluation
                .questions
                .iter()
                .map(|span| (span.clone(), span.end))
                .collect(),
        };
        let question = |((own, end), number): ((Span, usize), usize)| {
            let nested = self.doc.words(own.end..end);
            let recommended = label::value(&nested, "lean").unwrap_or("").to_owned();
            Question {
                recommended,
                ..Question::new(
                    Id(topic, number),
                    self.doc.words(own.clone()),
                    Place::new(&self.file, own),
                )
            }
        };
        items.into_iter().zip(1..).map(question).collect()
    }

    /// The submitted answers with their questions, for a model. Drafts are left out.
    pub fn transcript(&self, topics: &[Topic]) -> String {
        let mut parts = Vec::new();
        for &topic in topics {
            let listed = if topic == Topic::Engineering {
                Vec::new()
            } else {
                self.questions(topic)
            };
            for entry in self.answers.answered(topic) {
                let question = listed
                    .iter()
                    .find(|question| question.id == entry.id)
                    .map_or(&entry.question, |question| &question.text);
                parts.push(format!(
                    "{}. {}\nAnswer: {}",
                    entry.id,
                    text::one_line(question),
                    entry.answer.as_deref().unwrap_or("")
                ));
            }
            if topic == Topic::Product && !self.answers.unlabelled.is_empty() {
                parts.push(self.answers.unlabelled.clone());
            }
        }
        parts.join("\n\n")
    }

    pub fn product_answers(&self) -> String {
        self.transcript(&[Topic::Product, Topic::Clarification])
    }
}

/// Refuses a document that could be read in two ways.
fn check_structure(cx: &mut Cx, file: &str, doc: &Doc, unique: &[&str]) -> Flow<()> {
    check_spacing(cx, file, doc)?;
    let mut fault = |span: Span, message: String| {
        cx.stop(DiagnosticCode::Format, Place::new(file, span), message)
    };
    if let Some((span, closer)) = doc.unclosed() {
        return fault(
            span,
            format!(
                "This is never closed, so it hides the rest of the file. End it with {closer}."
            ),
        );
    }
    if let Some(at) = memchr::memmem::find(doc.text().as_bytes(), b"\n<<<<<<< ")
        .filter(|at| doc.lines(at + 1..at + 8).count() > 0)
    {
        return fault(
            at + 1..at + 8,
            "The file has a merge conflict. Keep one side, and remove the markers.".to_owned(),
        );
    }
    let mut options = doc
        .section(super::plan::OPTIONS)
        .into_iter()
        .flat_map(|options| options.descendants());
    let is_misnamed = |title: &str| {
        title.starts_with(|c: char| c.is_ascii_digit())
            || (title.starts_with("Option ") && label::number_after("option", title).is_none())
    };
    if let Some(option) =
        options.find(|section| section.level() == 3 && is_misnamed(section.title()))
    {
        return fault(
            option.line(),
            "An option needs a number. Write it as `### Option 2 — title`.".to_owned(),
        );
    }
    let unique: Vec<String> = unique.iter().map(|title| text::key(title)).collect();
    let mut seen = Vec::new();
    for section in doc.sections().filter(|section| section.level() == 2) {
        let key = section.key();
        if matches!(key, "engineeringquestions" | "planselected")
            || super::plan::option_number(key).is_some()
        {
            let message = "This file comes from an early version of the socratic-dev skill, in which `plan-pending` meant \"choose an option\". \
                           Finish it with that version, or start a new session from its ticket.";
            return fault(section.line(), message.to_owned());
        }
        if unique.iter().any(|title| title == key) {
            if seen.contains(&key) {
                return fault(
                    section.line(),
                    format!(
                        "There is a `## {}` above already. Merge the two, or remove one.",
                        section.title()
                    ),
                );
            }
            seen.push(key);
        }
    }
    Ok(())
}

fn check_spacing(cx: &mut Cx, file: &str, doc: &Doc) -> Flow<()> {
    let hashes = memchr::memmem::find_iter(doc.text().as_bytes(), b"\n##").map(|at| at + 1);
    let mut unspaced = hashes.filter(|at| {
        doc.text()[*at..]
            .trim_start_matches('#')
            .starts_with(char::is_alphabetic)
    });
    if let Some(at) = unspaced.find(|at| doc.lines(*at..at + 2).count() > 0) {
        let line = doc.index().span(doc.text(), doc.index().line(at));
        let (old, title) = (
            &doc.text()[line.clone()],
            doc.text()[line.clone()].trim_start_matches('#'),
        );
        let spaced = Patch::Replace {
            old: old.to_owned(),
            new: format!("{} {title}", &old[..old.len() - title.len()]),
        };
        let place = Place::new(file, line);
        cx.offer(
            Offer::fixed(
                ActionKind::Fix,
                "Add the space",
                Transaction::default().patch(file, spaced),
            )
            .about([old])
            .at(place.clone()),
        );
        return cx.stop(
            DiagnosticCode::Format,
            place,
            "This is no heading until a space follows the `#` signs. Add one.",
        );
    }
    Ok(())
}
