//! From a vague idea to a spec, one question at a time.

use super::{roles, technical_terms};
use crate::doc::patch::Patch;
use crate::doc::questions::{Answers, Topic};
use crate::doc::render;
use crate::flow::{Cx, Flow, Interview, Step, Transaction};
use crate::text;
use crate::view::{ActionKind, Offer, Place};
use crate::workflows::{opening, parse_request, request};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const FOLDER: &str = ".socratic/interviews";
const QUESTIONS: usize = 20;

#[derive(Serialize, Deserialize)]
struct Request {
    ticket: String,
    #[serde(default)]
    date: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Decision {
    decision: String,
    choice: String,
    why: String,
    /// The number of the question that settled it, or 0 if nobody was asked.
    #[serde(default)]
    question: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Spec {
    title: String,
    problem_statement: String,
    solution: String,
    /// "As a …, I want …, so that …"
    user_stories: Vec<String>,
    key_decisions: Vec<Decision>,
    /// Facts about what exists today. Only here may technical things be named.
    #[serde(default)]
    grounding: Vec<String>,
    #[serde(default)]
    out_of_scope: Vec<String>,
    #[serde(default)]
    open_questions: Vec<String>,
}

impl Spec {
    /// `chosen` holds the questions that the user answered themselves. Any other decision was taken for them.
    fn render(&self, chosen: &[usize], grounding: &[String]) -> String {
        let cell = |text: &str| render::inline(text).replace('|', "\\|");
        let row = |it: &Decision| {
            format!(
                "\n| {} | {}{} | {} |",
                cell(&it.decision),
                cell(it.choice.trim_end_matches("(auto)")),
                if chosen.contains(&it.question) {
                    ""
                } else {
                    " (auto)"
                },
                cell(&it.why)
            )
        };
        let sections = [
            ("Problem statement", render::block(&self.problem_statement)),
            ("Solution", render::block(&self.solution)),
            ("User stories", render::bullets(&self.user_stories)),
            (
                "Key decisions",
                format!(
                    "| Decision | Choice | Why |\n|---|---|---|{}",
                    self.key_decisions.iter().map(row).collect::<String>()
                ),
            ),
            (
                "Grounding (facts, not decisions)",
                render::bullets(grounding),
            ),
            ("Out of scope", render::bullets(&self.out_of_scope)),
            ("Open questions", render::bullets(&self.open_questions)),
        ];
        render::document(&self.title, &sections)
    }
}

pub fn begin(name: &str, request: &serde_json::Value, now: &str) -> Result<Transaction, String> {
    let request = Request {
        date: now[..10].to_owned(),
        ..parse_request(request)?
    };
    if request.ticket.trim().is_empty() {
        return Err("Say in a sentence or more what the idea is.".to_owned());
    }
    let text = format!(
        "# Interview: {name}\n\n## Idea\n{}\n\n## Answers\n<!-- to be filled -->\n",
        render::block(&request.ticket)
    );
    Ok(opening(request, &format!("{FOLDER}/{name}.md"), text))
}

pub fn run(cx: &mut Cx) -> Flow<()> {
    let file = format!("{FOLDER}/{}.md", cx.name);
    let doc = cx.main(&file)?;
    let Some(request) = request::<Request>(cx) else {
        return Ok(());
    };
    cx.status("interviewing");
    let answers = Answers::parse(&doc);
    let said = answers.answered(Topic::Interview).map(|entry| {
        format!(
            "Question {}: {}\nAnswer: {}",
            entry.id.1,
            text::one_line(&entry.question),
            entry.answer.as_deref().unwrap_or("")
        )
    });
    let transcript = said.collect::<Vec<_>>().join("\n\n");
    let interview = Interview {
        path: "interview",
        file: &file,
        answers: &answers,
        topic: Topic::Interview,
        bound: QUESTIONS,
        ending: Transaction::default(),
    };
    cx.interview(interview, || {
        Step::new(&roles::INTERVIEWER, "Choosing the next question")
            .input("idea", doc.section_prose("Idea"))
            .input("answers", &transcript)
    })
    .inspect_err(|_| {
        cx.offer(Offer::fixed(
            ActionKind::Close,
            "Close the interview, and write the spec now",
            Transaction::go()
                .cancelling("interview")
                .fact("interview/ended", true),
        ));
    })?;
    let spec_file: String = cx.pin("file", "Naming the spec", |cx| {
        let named = |ending: String| format!("docs/specs/{}-{}{ending}.md", request.date, cx.name);
        Ok((1..100)
            .map(|number| {
                named(if number == 1 {
                    String::new()
                } else {
                    format!("-{number}")
                })
            })
            .find(|file| cx.doc(file).is_none())
            .unwrap_or_default())
    })?;
    let chosen: Vec<usize> = answers
        .answered(Topic::Interview)
        .filter(|entry| !entry.answer.as_deref().unwrap_or("").ends_with("(auto)"))
        .map(|entry| entry.id.1)
        .collect();
    let (target, record) = (spec_file.clone(), file.clone());
    cx.agent("spec", || {
        let step = Step::new(&roles::SPEC_WRITER, "Writing the spec")
            .input("idea", doc.section_prose("Idea"))
            .input("answers", &transcript);
        step.check(|spec: &mut Spec, check| technical_terms::object(&spec.render(&[], &[]), check))
            .writes(move |spec, _| {
                let next = format!(
                    "It is in `{target}`. When you have read it: `socratic planning {target}`"
                );
                Transaction::default()
                    .patch(
                        &target,
                        Patch::Create {
                            text: spec.render(&chosen, &spec.grounding),
                        },
                    )
                    .patch(&record, Patch::fill("Spec", next))
                    .notice(format!("The spec is in {target}."))
            })
    })?;
    cx.status("spec-written");
    if let Some(spec) = cx.own(&spec_file) {
        technical_terms::show(
            cx,
            &spec_file,
            &spec,
            "Only Grounding may name such things.",
        );
        cx.view.reading = vec![Place::new(&spec_file, 0..spec.text().len())];
        cx.view.reading.extend(
            doc.section("Spec")
                .map(|section| Place::new(&file, section.span())),
        );
        let next = Transaction::spawning(
            serde_json::json!({"workflow": "planning", "ticket": format!("{} issues", cx.name), "spec": spec_file}),
        );
        cx.offer(
            Offer::fixed(ActionKind::Start, "Plan the issues for this spec", next)
                .at(Place::new(&spec_file, 0..spec.text().len()))
                .at(cx.home()),
        );
    }
    Ok(())
}
