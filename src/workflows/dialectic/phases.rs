//! The three phases and the audit. An agent gets the subject, the lens, its angle and the earlier phases, and nothing else.

use super::modes::{self, LATER_ANGLES};
use super::{Mode, Request, report};
use crate::flow::{Cx, Flow, Role, Step};
use crate::proof::quotation::{Grounds, Quotation};
use crate::text::quote;
use crate::view::finding::Evidence;
use crate::workflows::each_answered;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERDICTS: [&str; 3] = ["YES", "YES WITH CAVEATS", "NO — REDO"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub texts: Vec<(String, String)>,
    pub diff: String,
    pub memory: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub rating: String,
    /// One line.
    pub title: String,
    pub detail: String,
    #[serde(flatten)]
    pub at: Quotation,
    /// In a tradeoff, the number of the option that it is about.
    #[serde(default)]
    #[schemars(skip)]
    pub option: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Opening {
    points: Vec<Point>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Response {
    /// The number of what you are answering.
    pub number: usize,
    pub verdict: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Opposition {
    responses: Vec<Response>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Duplicate {
    pub number: usize,
    /// The stronger point that says the same.
    pub of: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub heading: String,
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Judgment {
    /// The weightiest first.
    pub rulings: Vec<Response>,
    #[serde(default)]
    pub duplicates: Vec<Duplicate>,
    #[serde(default)]
    pub closing: Vec<Remark>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub errors: Vec<String>,
    pub blind_spots: Vec<String>,
    pub weakest_point: String,
    pub counter_argument: String,
    #[schemars(extend("enum" = VERDICTS))]
    pub verdict: String,
}

impl Audit {
    pub fn rejects(&self) -> bool {
        self.verdict == VERDICTS[2]
    }
}

pub struct Hearing<'h> {
    pub request: &'h Request,
    pub subject: &'h Subject,
    pub path: &'h str,
    /// The audit that had the last round thrown out.
    pub objection: &'h str,
}

fn angle(angles: &[&str], agent: usize) -> String {
    let again = if agent >= angles.len() {
        format!(
            ". {} other agents start there too, so look past the obvious",
            agent / angles.len()
        )
    } else {
        String::new()
    };
    format!("Start from {}{again}.", angles[agent % angles.len()])
}

impl Hearing<'_> {
    pub fn material(&self) -> String {
        let texts = self
            .subject
            .texts
            .iter()
            .map(|(file, text)| format!("=== {file} ===\n{text}"));
        let options = self
            .request
            .options
            .iter()
            .zip(1..)
            .map(|(option, number)| format!("Option {number}: {option}"));
        [self.request.ticket.clone()]
            .into_iter()
            .chain(options)
            .chain(texts)
            .chain([self.subject.diff.clone()])
            .collect::<Vec<_>>()
            .join("\n\n")
            .trim_end()
            .to_owned()
    }

    fn step<T: JsonSchema + DeserializeOwned + Serialize + 'static>(
        &self,
        role: &'static Role,
        agent: usize,
    ) -> Step<T> {
        Step::new(
            role,
            format!("Hearing {} {}", role.name.replace('_', " "), agent + 1),
        )
        .input("project_memory", &self.subject.memory)
        .input("subject", self.material())
        .input("lens", &self.request.lens)
        .input("audit_of_an_earlier_round", self.objection)
    }

    /// In a tradeoff, the number of the option that an agent speaks for or against.
    fn option(&self, agent: usize) -> usize {
        if self.request.mode == Mode::Tradeoff {
            agent % self.request.options.len() + 1
        } else {
            0
        }
    }

    fn turn_on_option(&self, agent: usize) -> usize {
        agent / self.request.options.len().max(1)
    }

    pub fn open(&self, cx: &mut Cx) -> Flow<Vec<Point>> {
        let (mode, method) = (self.request.mode, self.request.mode.method());
        let opening = |cx: &mut Cx, agent: usize| {
            cx.agent(&format!("{}/1/{agent}", self.path), || {
                let (subject, option, focus) = (
                    self.subject.clone(),
                    self.option(agent),
                    self.request.ticket.clone(),
                );
                let step = self
                    .step(&method.phases[0].role, agent)
                    .choice("points.rating", method.phases[0].words)
                    .input(
                        "your_angle",
                        angle(method.angles, self.turn_on_option(agent)),
                    );
                step.input(
                    "your_option",
                    if option > 0 {
                        format!("Option {option}")
                    } else {
                        String::new()
                    },
                )
                .check(move |opening: &mut Opening, check| {
                    if matches!(mode, Mode::Ideate | Mode::Premortem)
                        && !(3..=5).contains(&opening.points.len())
                        && !check.asked_before
                    {
                        return Err("Give three to five points.".to_owned());
                    }
                    let (grounds, mut missing) = (
                        Grounds {
                            documents: vec![focus.clone()],
                            diff: subject.diff.clone(),
                        },
                        Vec::new(),
                    );
                    for point in &mut opening.points {
                        point.option = option;
                        match subject
                            .texts
                            .iter()
                            .find(|(_, text)| quote::contains(text, &point.at.quote))
                        {
                            Some((file, _)) => {
                                (point.at.path, point.at.evidence) =
                                    (Some(file.clone()), Evidence::Present)
                            }
                            None => missing.extend(grounds.verify(&mut point.at, check).err()),
                        }
                    }
                    Grounds::object(missing, check)
                })
            })
        };
        Ok(cx
            .all(0..self.request.counts()[0], opening)?
            .into_iter()
            .flat_map(|opening: Opening| opening.points)
            .collect())
    }

    pub fn oppose(&self, cx: &mut Cx, points: &[Point]) -> Flow<Vec<Vec<Response>>> {
        let phase = &self.request.mode.method().phases[1];
        let opposition = |cx: &mut Cx, agent: usize| {
            cx.agent(&format!("{}/2/{agent}", self.path), || {
                // A counter-advocate sees one case.
                let option = self.option(agent);
                let seen: Vec<(usize, &Point)> = (1..)
                    .zip(points)
                    .filter(|(_, point)| point.option == option)
                    .collect();
                let numbers: Vec<usize> = seen.iter().map(|(number, _)| *number).collect();
                let step = self
                    .step(&phase.role, agent)
                    .choice("responses.verdict", phase.words)
                    .input("points", report::numbered(seen.into_iter()))
                    .input(
                        "your_angle",
                        angle(LATER_ANGLES, self.turn_on_option(agent)),
                    );
                step.check(move |opposition: &mut Opposition, _| {
                    opposition
                        .responses
                        .retain(|response| numbers.contains(&response.number));

                    each_answered(numbers.iter().copied().filter(|_| option == 0), |number| {
                        opposition
                            .responses
                            .iter()
                            .any(|response| response.number == number)
                    })
                })
            })
        };
        Ok(cx
            .all(
                0..if points.is_empty() {
                    0
                } else {
                    self.request.counts()[1]
                },
                opposition,
            )?
            .into_iter()
            .map(|opposition: Opposition| opposition.responses)
            .collect())
    }

    pub fn judge(
        &self,
        cx: &mut Cx,
        points: &[Point],
        responses: &[Vec<Response>],
    ) -> Flow<Vec<Judgment>> {
        let method = self.request.mode.method();
        let last = if self.request.mode == Mode::Tradeoff {
            self.request.options.len()
        } else {
            points.len()
        };
        let headings = if method.decisions.is_empty() {
            method.closing
        } else {
            method.decisions
        };
        let judgment = |cx: &mut Cx, agent: usize| {
            cx.agent(&format!("{}/3/{agent}", self.path), || {
                let step = self
                    .step(&method.phases[2].role, agent)
                    .choice("rulings.verdict", method.phases[2].words)
                    .choice("closing.heading", headings)
                    .input("points", report::points(points))
                    .input("responses", report::responses(responses));
                step.input("your_angle", angle(LATER_ANGLES, agent)).check(
                    move |judgment: &mut Judgment, _| {
                        judgment
                            .rulings
                            .retain(|ruling| (1..=last).contains(&ruling.number));

                        let ruled = |number| {
                            judgment
                                .rulings
                                .iter()
                                .any(|ruling| ruling.number == number)
                        };
                        each_answered(1..=last, |number| {
                            ruled(number)
                                || judgment.duplicates.iter().any(|duplicate| {
                                    duplicate.number == number && ruled(duplicate.of)
                                })
                        })?;

                        if judgment.closing.len() == method.closing.len().max(1) {
                            Ok(())
                        } else {
                            Err(format!(
                                "`closing` needs {}: {}.",
                                if method.closing.is_empty() {
                                    "one of"
                                } else {
                                    "each of"
                                },
                                headings.join(", ")
                            ))
                        }
                    },
                )
            })
        };
        cx.all(
            0..if points.is_empty() {
                0
            } else {
                self.request.counts()[2]
            },
            judgment,
        )
    }

    pub fn audit(&self, cx: &mut Cx, synthesis: &str) -> Flow<Audit> {
        let step = || {
            Step::new(&modes::AUDITOR, "Hearing the hostile auditor")
                .input("subject", self.material())
                .input("lens", &self.request.lens)
                .input("synthesis", synthesis)
        };
        cx.agent(&format!("{}/audit", self.path), step)
    }
}
