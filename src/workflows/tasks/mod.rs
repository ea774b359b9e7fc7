//! Agent-driven development: a plan's tasks in parallel worktrees, with two reviews each.

mod criteria;
mod dependencies;
pub mod dialects;
mod ledger;
mod merge;
mod reading;
mod review;
mod roles;
mod runner;
mod start;
mod work;

pub use runner::{Task, TaskOutcome, TaskRunner};

use crate::doc::patch::Patch;
use crate::doc::{Doc, render};
use crate::flow::{Brief, Checkout, Commands, Cx, Effect, Flow, Halt, Transaction, Workflow};
use crate::text::{self, count};
use crate::view::Place;
use reading::{Reading, check_ids, read};
use serde::{Deserialize, Serialize};

const FOLDER: &str = ".socratic/runs";
const TASKS: &str = "task";
const REPORT: &str = "task/end/report";

pub const WORKFLOW: Workflow = Workflow {
    name: "tasks",
    folders: &[FOLDER],
    roles: roles::ALL,
    starts: start::STARTS,
    recognise: |file, text| super::titled(file, text, FOLDER, "run"),
    begin,
    run,
};

#[derive(Serialize, Deserialize)]
struct Request {
    plan: String,
}

#[derive(Serialize, Deserialize)]
struct Ending {
    body: String,
    concerns: Vec<String>,
    /// The ids of the parked tasks.
    parked: Vec<String>,
    /// How many tasks changed nothing.
    #[serde(default)]
    unchanged: usize,
    #[serde(default)]
    verdict: String,
}

fn begin(name: &str, request: &serde_json::Value, _now: &str) -> Result<Transaction, String> {
    let request: Request = super::parse_request(request)?;
    let ledger = format!(
        "# Run: {name}\n\nPlan: {}\n\n## {}\n<!-- to be filled -->\n",
        render::code(&request.plan),
        ledger::GRAPH
    );
    Ok(super::opening(
        &request,
        &format!("{FOLDER}/{name}.md"),
        ledger,
    ))
}

/// Keeps the picture and the plan's ticks in step with the work.
fn keep_up(
    cx: &mut Cx,
    ledger: &Doc,
    tasks: &[Task],
    task_outcomes: &[Option<TaskOutcome>],
) -> Flow<()> {
    for (task, _) in tasks.iter().zip(task_outcomes).filter(|(_, task_outcome)| {
        task_outcome
            .as_ref()
            .is_some_and(TaskOutcome::has_changed_something)
    }) {
        let (path, file) = (
            format!("{TASKS}/{}/ticked", task.id),
            task.place.file.clone(),
        );
        let Some(doc) = cx.doc(&file).filter(|_| !cx.has(&path)) else {
            continue;
        };
        let old = doc
            .read_once(Reading::of)
            .plan
            .tasks
            .iter()
            .find(|listed| listed.id == task.id)
            .map(|listed| doc.text()[listed.span.clone()].to_owned());
        cx.record(&path, "Ticking the plan", move |_| {
            old.into_iter().fold(Transaction::default(), |commit, old| {
                commit.patch(
                    &file,
                    Patch::Replace {
                        new: dialects::ticked(&old, true),
                        old,
                    },
                )
            })
        })?;
    }
    if !cx.is_busy() {
        return Ok(());
    }
    let (new, old) = (
        ledger::graph(tasks, task_outcomes),
        ledger
            .section(ledger::GRAPH)
            .map(|section| ledger.text()[section.body()].to_owned())
            .unwrap_or_default(),
    );
    let file = cx.home().file;
    cx.record(
        &format!("graph/{}", text::digest([&new])),
        "Drawing the graph",
        move |_| {
            ledger::redraw(old, new)
                .into_iter()
                .fold(Transaction::default(), |commit, patch| {
                    commit.patch(&file, patch)
                })
        },
    )
}

fn run(cx: &mut Cx) -> Flow<()> {
    let file = format!("{FOLDER}/{}.md", cx.name);
    let ledger = cx.main(&file)?;
    let Some(request) = super::request::<Request>(cx) else {
        return Ok(());
    };
    if let Some(refusal) = cx.fact::<Option<String>>(&format!("{TASKS}/end/delivered")) {
        let undelivered = refusal
            .map(|reason| TaskRunner::undelivered(&format!("socratic/{}", cx.name), &reason));
        return end(cx, &ledger, undelivered);
    }
    if cx.has("task/end/written") {
        return end(cx, &ledger, None);
    }
    cx.status("approval-pending");
    cx.has_work_so_far(cx.has("start"));
    super::named_text(cx, &request.plan)?;
    let plan = cx.own(&request.plan).ok_or(Halt)?;
    let checkout: Checkout = cx.effect(
        "checkout",
        "Checking the repository",
        Effect::Checkout { base: None },
    )?;
    let (tasks, background) = read(cx, &request.plan, &plan)?;
    check_ids(cx, &tasks)?;
    let shown = Transaction::default().patch(
        &file,
        Patch::fill(
            Commands::SECTION,
            cx.usual_commands()?.with_files(&checkout.included).render(),
        ),
    );
    cx.record("commands", "Writing the ledger", |_| shown)?;
    let commands = cx.commands(&file, ledger.section(Commands::SECTION))?;
    let task_outcomes: Vec<Option<TaskOutcome>> = tasks
        .iter()
        .map(|task| cx.fact(&format!("{TASKS}/{}/fate", task.id)))
        .collect();
    keep_up(cx, &ledger, &tasks, &task_outcomes)?;
    if tasks.is_empty() {
        cx.status("nothing-to-do");
        return Ok(());
    }
    let needs = |task: &Task| {
        task.depends_on
            .iter()
            .map(|other| format!(", after {}", tasks[*other].id))
            .collect::<String>()
    };
    let brief = tasks.iter().fold(
        Brief::new(cx.project, commands.clone()).with("Plan", background),
        |brief, task| {
            brief.with(
                &format!("Task {}{}", task.id, needs(task)),
                task.text.clone(),
            )
        },
    );
    let uncommitted = if checkout.uncommitted {
        " Your uncommitted changes will not be in them."
    } else {
        ""
    };
    let message = format!(
        "Confirm to build {} in worktrees, with {} agents or more and no further question.{uncommitted}\n{}",
        count(tasks.len(), "task"),
        3 * tasks.len(),
        commands.lines().join("\n")
    );
    cx.view.reading = ledger
        .section(ledger::GRAPH)
        .map(|section| Place::new(&file, section.span()))
        .into_iter()
        .collect();
    let permit = cx.approve(
        brief,
        cx.home(),
        &[("", "Confirm plan, and build its tasks")],
        |_| Transaction::default(),
        |_| Ok(message),
    )?;
    cx.status("building");
    cx.view.reading.clear();
    // The user may have committed while the gate was open.
    let checkout: Checkout = cx.effect(
        "start",
        "Checking the repository",
        Effect::Checkout { base: None },
    )?;
    let runner = TaskRunner::new(
        cx,
        TASKS,
        &permit,
        &checkout.commit,
        permit.brief().part("Plan").to_owned(),
    );
    let task_outcomes = runner.run(cx, &tasks)?;
    cx.pin(REPORT, "Writing the report", |cx| {
        let (body, concerns) = ledger::report(&request.plan, cx.name, &tasks, &task_outcomes);
        Ok(Ending {
            body,
            concerns,
            unchanged: task_outcomes
                .iter()
                .filter(|task_outcome| matches!(task_outcome, TaskOutcome::Merged(merged) if merged.commit.is_none()))
                .count(),
            verdict: ledger::verdict(&task_outcomes),
            parked: tasks
                .iter()
                .zip(&task_outcomes)
                .filter(|(_, task_outcome)| matches!(task_outcome, TaskOutcome::Parked(_)))
                .map(|(task, _)| task.id.clone())
                .collect(),
        })
    })?;
    let undelivered = runner.deliver(cx, &checkout)?;
    end(cx, &ledger, undelivered)
}

fn end(cx: &mut Cx, ledger: &Doc, undelivered: Option<String>) -> Flow<()> {
    let (file, mut ending) = (cx.home().file, cx.fact::<Ending>(REPORT).ok_or(Halt)?);
    cx.has_work_so_far(undelivered.is_some() || !ending.parked.is_empty());
    let outcome = match (&undelivered, ending.parked.len()) {
        (Some(_), _) => "The run has ended, and your branch was not moved.".to_owned(),
        (None, 0) if ending.unchanged > 0 => format!(
            "The run has ended, and {} changed nothing. Your branch has what was merged.",
            count(ending.unchanged, "task")
        ),
        (None, 0) => "Every task is merged into your branch.".to_owned(),
        (None, parked) => {
            format!(
                "The run has ended with {} parked. Your branch has what was merged.",
                count(parked, "task")
            )
        }
    };
    let outcome = format!("{outcome} {}", ending.verdict)
        .trim_end()
        .to_owned();
    ending.concerns.extend(undelivered);
    let body = format!(
        "{outcome}\n\n{}\n\n### Concerns\n{}",
        ending.body,
        render::bullets(&ending.concerns)
    );
    let written = file.clone();
    cx.record("task/end/written", "Writing the report", move |now| {
        Transaction::default()
            .patch(&written, Patch::entry(now, ledger::REPORT, &body))
            .notice(format!("{outcome} The report is in {written}."))
    })?;
    cx.status(if ending.parked.is_empty() {
        "done"
    } else {
        "done-with-parked"
    });
    cx.view.reading = ledger
        .sections()
        .filter(|section| section.title() == ledger::REPORT)
        .last()
        .map(|section| Place::new(&file, section.span()))
        .into_iter()
        .collect();
    for id in &ending.parked {
        cx.offer(TaskRunner::retry_at(cx, TASKS, id));
    }
    Ok(())
}
