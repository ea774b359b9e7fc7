//! Questions and answers as they stand under `## Answers`.
//!
//! An open question has an `**Answer:**` line beneath it. What is typed there is a draft until it is
//! submitted, which turns it into an entry such as `- Product answer (Q1): …`.

use super::{Doc, label, render};
use crate::text::Span;
use serde::{Deserialize, Serialize};
use std::fmt;

pub const SECTION: &str = "Answers";
pub const ANSWER_LINE: &str = "**Answer:**";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    Product,
    Clarification,
    Engineering,
    Implementation,
    Interview,
}

impl Topic {
    const ALL: [Self; 5] = [
        Self::Product,
        Self::Clarification,
        Self::Engineering,
        Self::Implementation,
        Self::Interview,
    ];

    fn letter(self) -> char {
        match self {
            Self::Product => 'Q',
            Self::Clarification => 'C',
            Self::Engineering => 'E',
            Self::Implementation => 'I',
            Self::Interview => 'N',
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Product => "product",
            Self::Clarification => "clarification",
            Self::Engineering => "engineering",
            Self::Implementation => "implementation",
            Self::Interview => "interview",
        }
    }
}

/// Names a question, as `Q1` or `E3` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id(pub Topic, pub usize);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.letter(), self.1)
    }
}

/// Everything that the section says about one question.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: Id,
    pub question: String,
    pub recommended: String,
    pub reason: String,
    pub answer: Option<String>,
    pub open: Option<Open>,
    /// Every part of the section that belongs to this entry.
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Open {
    pub question: Span,
    /// From the question to the end of the draft.
    pub block: Span,
    pub draft: String,
}

#[derive(Default)]
pub struct Answers {
    pub entries: Vec<Entry>,
    /// What stands before the first label.
    pub unlabelled: String,
    /// Lines such as `A2: …` or `2. …`, each with its number. They may be meant as answers, or be part of one.
    pub numbered: Vec<(usize, String)>,
}

enum Part {
    Question(Topic, Option<usize>),
    Answer(Topic, Option<usize>),
    Recommended,
    Reason,
    Draft,
}

fn part(label: &str, in_question: bool) -> Option<Part> {
    match label {
        "recommended" if in_question => return Some(Part::Recommended),
        "why" if in_question => return Some(Part::Reason),
        "answer" if in_question => return Some(Part::Draft),
        _ => {}
    }
    let label = label.replace("clarifying", "clarification");
    let head = label.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = label[head.len()..].parse().ok();
    let named = Topic::ALL
        .into_iter()
        .find(|topic| head.starts_with(topic.word()));
    let rest = &head[named.map_or(0, |topic| topic.word().len())..];
    let letter = rest
        .strip_prefix("question")
        .or(rest.strip_prefix("answer"))
        .unwrap_or(rest);
    let lettered = Topic::ALL
        .into_iter()
        .find(|topic| letter.len() == 1 && letter.starts_with(topic.letter().to_ascii_lowercase()));
    let topic = named.or(lettered).filter(|_| {
        if letter.is_empty() {
            true
        } else {
            lettered.is_some() && number.is_some()
        }
    })?;
    Some(if rest.starts_with("question") {
        Part::Question(topic, number)
    } else {
        Part::Answer(topic, number)
    })
}

fn bare_number(line: &str) -> Option<usize> {
    let listed = || {
        line.split_once(['.', ')'])?
            .0
            .parse()
            .ok()
            .filter(|_| label::after_marker(line).is_some())
    };
    let labelled = || {
        label::split(line)?
            .0
            .trim_start_matches("answer")
            .trim_start_matches('a')
            .parse()
            .ok()
    };
    listed()
        .or_else(labelled)
        .filter(|_| !line.starts_with(char::is_whitespace))
}

impl Answers {
    pub fn parse(doc: &Doc) -> Self {
        let Some(body) = doc.section(SECTION).map(|section| section.body()) else {
            return Self::default();
        };
        // Each part with the start of its line and of its value.
        let mut parts: Vec<(Part, usize, usize)> = Vec::new();
        let mut numbered = Vec::new();
        for line in doc.lines(body.clone()) {
            let last = parts.last().map(|(part, ..)| part);
            let in_question = matches!(
                last,
                Some(Part::Question(..) | Part::Recommended | Part::Reason)
            );
            if !matches!(last, Some(Part::Draft)) {
                numbered
                    .extend(bare_number(line.text).map(|number| (number, line.text.to_owned())));
            }
            let Some((label, value)) = label::split(line.text) else {
                continue;
            };
            let indented = line.text.starts_with([' ', '\t']);
            // What a user types or submits may look like a label; only a full one ends their text.
            let full = label.contains("answer") || label.contains("question");
            match part(&label, in_question) {
                Some(Part::Question(..) | Part::Answer(..)) if last.is_some() && indented => {}
                Some(_) if matches!(last, Some(Part::Draft)) && !full => {}
                Some(part) => parts.push((part, line.span.start, line.span.end - value.len())),
                None => {}
            }
        }
        let unlabelled =
            doc.prose(body.start..parts.first().map_or(body.end, |(_, start, _)| *start));
        let mut answers = Self {
            entries: Vec::new(),
            unlabelled,
            numbered,
        };
        let mut current = 0;
        let mut asked = 0..0;
        for (index, (part, start, value)) in parts.iter().enumerate() {
            let limit = parts.get(index + 1).map_or(body.end, |(_, next, _)| *next);
            let end = value + doc.text()[*value..limit].trim_end().len();
            let text = doc.prose(*value..end).replace("\n  ", "\n");
            if let Part::Question(topic, number) | Part::Answer(topic, number) = part {
                current = answers.slot(*topic, *number);
            }
            let entry = &mut answers.entries[current];
            entry.spans.push(*start..limit);
            match part {
                Part::Question(..) => (entry.question, asked) = (text, *start..end),
                Part::Answer(..) => entry.answer = Some(text).filter(|text| !text.is_empty()),
                Part::Recommended => entry.recommended = text,
                Part::Reason => entry.reason = text,
                Part::Draft => {
                    let line_end = value
                        + doc.text()[*value..limit]
                            .find(['\r', '\n'])
                            .unwrap_or(limit - value);
                    entry.open = Some(Open {
                        question: asked.clone(),
                        block: asked.start..end.max(line_end),
                        draft: text,
                    });
                }
            }
        }
        answers
    }

    /// The index of a question's entry. One without a number is the next of its topic.
    fn slot(&mut self, topic: Topic, number: Option<usize>) -> usize {
        let id = Id(
            topic,
            number.unwrap_or_else(|| self.answered(topic).count() + 1),
        );
        self.entries
            .iter()
            .position(|entry| entry.id == id)
            .unwrap_or_else(|| {
                let (question, recommended, reason) = Default::default();
                self.entries.push(Entry {
                    id,
                    question,
                    recommended,
                    reason,
                    answer: None,
                    open: None,
                    spans: Vec::new(),
                });
                self.entries.len() - 1
            })
    }

    pub fn get(&self, id: Id) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    pub fn answered(&self, topic: Topic) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |entry| entry.id.0 == topic && entry.answer.is_some())
    }
}

/// An open question, ready for typing.
pub fn open_block(id: Id, question: &str, recommended: &str, reason: &str) -> String {
    let mut block = format!("**Question ({id}):** {}\n", render::inline(question));
    for (label, text) in [("Recommended", recommended), ("Why", reason)] {
        if !text.trim().is_empty() {
            block += &format!("**{label}:** {}\n", render::inline(text));
        }
    }
    block + ANSWER_LINE + " "
}

pub fn answer_label(id: Id) -> String {
    format!("{:?} answer ({id})", id.0)
}

/// A submitted answer. The question is kept with it unless another section lists it.
pub fn entry(id: Id, question: &str, answer: &str) -> String {
    let answer = render::item(&format!("{}: {}", answer_label(id), answer.trim()));
    match id.0 {
        Topic::Product | Topic::Clarification => answer,
        _ => format!(
            "- {:?} question ({id}): {}\n{answer}",
            id.0,
            render::inline(question)
        ),
    }
}
