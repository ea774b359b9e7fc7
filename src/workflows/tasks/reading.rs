//! From a plan to the tasks that are left to do.

use super::roles::{self, Split};
use super::{TASKS, Task, dialects};
use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::flow::{Cx, Flow, Halt, Step, Transaction};
use crate::text;
use crate::view::{ActionKind, Diagnostic, DiagnosticCode, Offer, Place};

const MOST_SPLIT: usize = 40;

/// A run is evaluated at every step, and its plan changes only when a task is ticked.
pub struct Reading {
    pub plan: dialects::Plan,
    tasks: Vec<Task>,
    outline: String,
}

impl Reading {
    pub fn of(doc: &Doc) -> Self {
        let plan = dialects::parse(doc.text());
        let task = |listed: &dialects::Listed| {
            let text = dialects::ticked(&doc.prose(listed.span.clone()), false);
            Task::new(&listed.id, &listed.title, &text::visible(&text))
        };
        let headlines = plan
            .tasks
            .iter()
            .map(|listed| format!("{} {}", listed.id, text::headline(&listed.title, 80)));
        Self {
            tasks: plan.tasks.iter().map(task).collect(),
            outline: render::bullets(headlines),
            plan,
        }
    }
}

/// The tasks that are left, and the rest of the plan. A tick of our own making leaves both as they were.
pub fn read(cx: &mut Cx, file: &str, doc: &Doc) -> Flow<(Vec<Task>, String)> {
    let Reading {
        plan,
        tasks,
        outline,
    } = &*doc.read_once(Reading::of);
    cx.view
        .diagnostics
        .extend(plan.faults.iter().map(|(span, fault)| {
            Diagnostic::new(
                DiagnosticCode::Format,
                Place::new(file, span.clone()),
                fault,
            )
        }));
    if !plan.faults.is_empty() {
        return Err(Halt);
    }
    let Some(first) = plan.tasks.first() else {
        return split(cx, doc);
    };
    let wanted: Vec<usize> = (0..plan.tasks.len())
        .filter(|&at| {
            !plan.tasks[at].done || cx.has(&format!("{TASKS}/{}/start", plan.tasks[at].id))
        })
        .collect();
    // A task that waits for a ticked one inherits what that one waited for.
    let needs = |at: usize| {
        let (mut seen, mut stack) = (
            std::collections::BTreeSet::new(),
            plan.tasks[at].depends_on.clone(),
        );
        while let Some(other) = stack.pop() {
            if seen.insert(other) && wanted.binary_search(&other).is_err() {
                stack.extend(&plan.tasks[other].depends_on);
            }
        }
        seen.iter()
            .filter_map(|other| wanted.binary_search(other).ok())
            .collect()
    };
    let task = |&at: &usize| Task {
        depends_on: needs(at),
        place: Place::new(file, plan.tasks[at].line.clone()),
        ..tasks[at].clone()
    };
    Ok((
        wanted.iter().map(task).collect(),
        format!(
            "{}\n\nAll the tasks of {file}:\n{}",
            text::clip(&doc.prose(0..first.span.start), 12_000),
            text::clip(outline, 6000)
        ),
    ))
}

/// A plan in no known dialect is split by a role. Its tasks go into the ledger, where the user can change them.
fn split(cx: &mut Cx, plan: &Doc) -> Flow<(Vec<Task>, String)> {
    let (ledger, prose) = (cx.home().file, plan.prose(0..plan.text().len()));
    let written = cx
        .doc(&ledger)
        .filter(|doc| !doc.read_once(Reading::of).tasks.is_empty());
    cx.fill("split", written.as_ref().map(|_| cx.home()), || {
        let (ledger, step) = (
            ledger.clone(),
            Step::new(&roles::PLANNER, "Splitting the plan into tasks").input("task", &prose),
        );
        step.check(|split: &mut Split, _| split.check(MOST_SPLIT))
            .writes(move |split, _| {
                let stage = |(piece, number): (&roles::Piece, usize)| {
                    let needs: Vec<String> = piece
                        .depends_on
                        .iter()
                        .map(|other| format!("Stage {other}"))
                        .collect();
                    format!(
                        "### Stage {number}: {}\n**Depends on:** {}\n\n{}",
                        render::inline(&piece.title),
                        if needs.is_empty() {
                            "nothing".to_owned()
                        } else {
                            needs.join(", ")
                        },
                        render::block(&piece.description)
                    )
                };
                Transaction::default().patch(
                    &ledger,
                    Patch::fill(
                        "Tasks",
                        split
                            .tasks
                            .iter()
                            .zip(1..)
                            .map(stage)
                            .collect::<Vec<_>>()
                            .join("\n\n"),
                    ),
                )
            })
    })?;
    Ok((read(cx, &ledger, &*written.ok_or(Halt)?)?.0, prose))
}

/// What has been done is recorded under a task's id, so an id must not pass to another task.
pub fn check_ids(cx: &mut Cx, tasks: &[Task]) -> Flow<()> {
    for task in tasks {
        let path = format!("{TASKS}/{}/title", task.id);
        let Some(title) = cx
            .fact::<String>(&path)
            .filter(|title| *title != task.title)
        else {
            continue;
        };
        let same = Transaction::default().fact(&path, &task.title);
        cx.offer(
            Offer::fixed(
                ActionKind::Keep,
                "Keep as is: it is the same task, reworded",
                same,
            )
            .about([&task.title])
            .at(task.place.clone()),
        );
        let fault = format!(
            "Task {} was started as “{title}”. Give that task its id back, and a new task a new one, such as {0}b.",
            task.id
        );
        return cx.stop(DiagnosticCode::Format, task.place.clone(), fault);
    }
    Ok(())
}
