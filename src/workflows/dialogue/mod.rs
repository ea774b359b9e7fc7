//! Critic dialogue: a critic and a dev argue over a document until it scores 4 of 5, and a lead decides.

mod aggregate;
mod chunks;
mod debate;
mod findings;
mod foreign;
mod revision;
mod roles;
mod start;
mod thread;

use crate::doc::patch::Patch;
use crate::doc::render;
use crate::flow::{Cx, Effect, Flow, Step, Transaction, Workflow};
use crate::view::{ActionKind, DiagnosticCode, Input, Offer, Place};
use chunks::Unit;
use debate::{Debate, Point};
use roles::{Design, Gate};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const FOLDER: &str = "docs/planning/discussions";
const ATTEMPT: &str = "attempt";

pub const WORKFLOW: Workflow = Workflow {
    name: "dialogue",
    folders: &[FOLDER],
    roles: roles::ALL,
    starts: start::STARTS,
    recognise: |file, text| super::titled(file, text, FOLDER, "discussion"),
    begin,
    run,
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Request {
    /// With neither documents nor a diff, the topic that a planner writes about first.
    ticket: String,
    documents: Vec<String>,
    diff: Option<String>,
    out: Option<String>,
}

/// How often the review has been run, and how often each unit has been sent round again.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Attempt {
    number: usize,
    takes: BTreeMap<String, usize>,
}

fn thread_file(name: &str) -> String {
    format!("{FOLDER}/{name}.md")
}

fn begin(name: &str, request: &serde_json::Value, _now: &str) -> Result<Transaction, String> {
    let mut request: Request = super::parse_request(request)?;
    if request.documents.is_empty() && request.diff.is_none() {
        if request.ticket.trim().is_empty() {
            return Err("Name a document to review, or a topic to design.".to_owned());
        }
        request.documents.push(
            request
                .out
                .get_or_insert_with(|| format!("docs/planning/{name}.md"))
                .clone(),
        );
    }
    let named = request
        .documents
        .iter()
        .map(|file| format!("Document: {}\n", render::code(file)))
        .chain(
            request
                .diff
                .iter()
                .map(|base| format!("Diff against: {}\n", render::code(base))),
        );
    Ok(super::opening(
        &request,
        &thread_file(name),
        format!("# Discussion: {name}\n\n{}", named.collect::<String>()),
    ))
}

fn design(cx: &mut Cx, topic: &str, out: &str) -> Flow<()> {
    if !cx.has("design") && cx.doc(out).is_some_and(|doc| !doc.text().trim().is_empty()) {
        return cx.stop(
            DiagnosticCode::Failed,
            cx.home(),
            format!(
                "{out} exists, and a design never overwrites a file. Review it instead, or name another with --out."
            ),
        );
    }
    let file = out.to_owned();
    let write = move |design: Design, _: &str| {
        let headings: Vec<String> = design
            .sections
            .iter()
            .map(|section| render::inline(&section.heading))
            .collect();
        let sections: Vec<_> = headings
            .iter()
            .zip(&design.sections)
            .map(|(heading, section)| (heading.as_str(), render::block(&section.text)))
            .collect();
        Transaction::default().patch(
            &file,
            Patch::Create {
                text: render::document(&design.title, &sections),
            },
        )
    };
    cx.agent("design", || {
        Step::new(&roles::PLANNER, "Writing the design")
            .input("topic", topic)
            .writes(write)
    })
    .map(drop)
}

fn run(cx: &mut Cx) -> Flow<()> {
    let file = thread_file(cx.name);
    let thread = cx.main(&file)?;
    let Some(request) = super::request::<Request>(cx) else {
        return foreign::show(cx, &file, &thread);
    };
    if let Some(status) = cx.fact::<String>("closed") {
        cx.status(&status);
        let aggregated = chunks::file(cx.name, "aggregated-findings");
        read_verdict(cx, &aggregated);
        read_verdict(cx, &file);
        return Ok(());
    }
    cx.status("reviewing");
    offer_reply(cx, &file);
    request
        .out
        .iter()
        .try_for_each(|out| design(cx, &request.ticket, out))?;
    let attempt: Attempt = cx.fact(ATTEMPT).unwrap_or_default();
    let path = format!("{ATTEMPT}/{}", attempt.number);
    let diff: Option<String> = request
        .diff
        .as_ref()
        .map(|base| {
            cx.effect(
                &format!("{path}/diff"),
                "Taking the diff",
                Effect::Diff {
                    base: Some(base.clone()),
                },
            )
        })
        .transpose()?;
    let units: Vec<Unit> = cx.pin(
        &format!("{path}/units"),
        "Reading what is under review",
        |cx| {
            let documents = request
                .documents
                .iter()
                .map(|file| Ok((file.clone(), super::named_text(cx, file)?)))
                .collect::<Flow<Vec<_>>>()?;
            match diff {
                Some(diff) if diff.is_empty() => {
                    cx.offer(Offer::fixed(
                        ActionKind::Retry,
                        "Retry",
                        Transaction::go().forget(&format!("{path}/diff")),
                    ));
                    cx.stop(
                        DiagnosticCode::Failed,
                        cx.home(),
                        "The diff is empty, so there is nothing to review.",
                    )
                }
                diff => Ok(chunks::cut(documents, diff)),
            }
        },
    )?;
    let earlier: String = cx.pin(&format!("{path}/earlier"), "Reading the thread", |_| {
        Ok(if attempt.number == 0 {
            String::new()
        } else {
            thread::earlier(&thread)
        })
    })?;
    let name = cx.name.to_owned();
    let opening = chunks::announce(&name, &path, &units);
    cx.record(&format!("{path}/pipeline"), "Choosing the pipeline", |_| {
        opening
    })?;

    let mut debates: Vec<Debate> = units
        .iter()
        .map(|unit| {
            Debate::new(
                &name,
                unit,
                &units,
                attempt.takes.get(&unit.id).copied().unwrap_or(0),
                &earlier,
            )
        })
        .collect();
    let finished = cx.all(&mut debates, |cx, debate| debate.run(cx)).map(drop);
    let aggregated = finished.and_then(|()| {
        (units.len() > 1)
            .then(|| aggregate::run(cx, &path, &debates))
            .transpose()
    });
    let mut points: Vec<Point> = debates
        .iter()
        .flat_map(|debate| debate.points.clone())
        .collect();
    points.extend(
        aggregated
            .iter()
            .flatten()
            .flat_map(|aggregated| aggregated.points.clone()),
    );
    findings::show(cx, &file, &points);
    let aggregated = aggregated?;
    let (record, history) = aggregated
        .as_ref()
        .map_or((file.clone(), debates[0].history(cx)), |aggregated| {
            (aggregated.file.clone(), aggregated.text.clone())
        });
    let failed = aggregated
        .as_ref()
        .map(|aggregated| aggregated.again.clone())
        .unwrap_or_default();
    let gate = final_gate(cx, &path, &record, &units, history, &failed)?;
    let holds = !failed.is_empty() || gate.holds();
    read_verdict(cx, &record);
    cx.status("revision-pending");
    revision::run(cx, &path, &record, &units, &points)?;
    cx.status(if holds { "hold" } else { "ship" });
    if !holds {
        return cx.record(&format!("{path}/shipped"), "Ending the review", |_| {
            Transaction::default()
                .fact("closed", "ship")
                .notice("The review has ended: SHIP.")
        });
    }
    let mut again = Attempt {
        number: attempt.number + 1,
        ..attempt
    };
    let named = |unit: &&Unit| failed.contains(&unit.id) || gate.chunks.contains(&unit.id);
    units
        .iter()
        .filter(|unit| named(unit) || !units.iter().any(|other| named(&other)))
        .for_each(|unit| *again.takes.entry(unit.id.clone()).or_default() += 1);
    cx.offer(Offer::fixed(
        ActionKind::Close,
        "Close session, on HOLD",
        Transaction::default().fact("closed", "hold"),
    ));
    cx.offer(
        Offer::fixed(
            ActionKind::Retry,
            "Retry: run the review again",
            Transaction::go().fact(ATTEMPT, again),
        )
        .about([&path])
        .lens(cx.home()),
    );
    cx.gate(
        cx.home(),
        format!(
            "HOLD. Mend the document or add your reply, then run the review again.\n{}",
            gate.reasons(&failed).join("\n")
        ),
    )
}

/// The lead's last entry, if the file has one, is what the terminal shows.
fn read_verdict(cx: &mut Cx, file: &str) {
    let last = |doc: &crate::doc::Doc| {
        Some(
            doc.sections()
                .filter(|entry| entry.key().ends_with("lead"))
                .last()?
                .span(),
        )
    };
    if let Some(lead) = cx.doc(file).and_then(|doc| last(&doc)) {
        cx.view.reading = vec![Place::new(file, lead)];
    }
}

fn offer_reply(cx: &mut Cx, file: &str) {
    let file = file.to_owned();
    let reply = move |input: &Input| match input.text.as_str() {
        "" => Err(
            "Type your reply at the end of the thread, or give it with `socratic say`.".to_owned(),
        ),
        words => Ok(Transaction::default().push("replies", words).patch(
            &file,
            thread::from_developer(&input.now, &render::block(words)),
        )),
    };
    cx.offer(
        Offer::new(ActionKind::Say, "Add your reply to the thread", reply)
            .asks("Your reply", false),
    );
}

fn final_gate(
    cx: &mut Cx,
    path: &str,
    record: &str,
    units: &[Unit],
    history: String,
    failed: &[String],
) -> Flow<Gate> {
    let (id, record, failed) = (format!("{path}/lead"), record.to_owned(), failed.to_vec());
    cx.agent(&id.clone(), || {
        Step::new(&roles::LEAD, "Deciding at the final gate")
            .input(
                "under_review",
                if let [whole] = units {
                    whole.labelled()
                } else {
                    chunks::outline(units)
                },
            )
            .input("thread", history)
            .check(|gate: &mut Gate, _| gate.check())
            .writes(move |gate, now| {
                Transaction::default().patch(
                    &record,
                    thread::entry(&id, now, "Lead", &thread::lead(&gate, &failed)),
                )
            })
    })
}
