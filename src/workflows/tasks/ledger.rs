//! The ledger's picture of the graph, and its final report.

use super::runner::{Task, TaskOutcome};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::text;

pub const GRAPH: &str = "Graph";
pub const REPORT: &str = "Plan Execution Complete";

/// A Mermaid picture. Labels hold letters, digits and spaces only, so a title cannot break out of one.
pub fn graph(tasks: &[Task], task_outcomes: &[Option<TaskOutcome>]) -> String {
    let mut lines = vec!["graph TD".to_owned()];
    for (index, task) in tasks.iter().enumerate() {
        let label: String = format!("{} {}", task.id, text::headline(&task.title, 40))
            .chars()
            .filter(|c| c.is_alphanumeric() || " .,-".contains(*c))
            .collect();
        let state = match task_outcomes.get(index) {
            Some(Some(task_outcome)) if task_outcome.has_changed_something() => " (done)",
            Some(Some(TaskOutcome::Merged(_))) => " (no change)",
            Some(Some(TaskOutcome::Parked(_))) => " (parked)",
            _ => "",
        };
        lines.push(format!("  t{index}[\"{label}{state}\"]"));
        lines.extend(
            task.depends_on
                .iter()
                .map(|other| format!("  t{other} --> t{index}")),
        );
    }
    render::fence("mermaid", &lines.join("\n"))
}

/// Every patch is journalled, so where only some tasks' labels have changed, only their lines are replaced.
pub fn redraw(old: String, new: String) -> Vec<Patch> {
    let changed = || {
        old.trim()
            .lines()
            .zip(new.lines())
            .filter(|(old, new)| old != new)
    };
    let node = |line: &str| line.split_once('[').map(|(node, _)| node.to_owned());
    let same_shape = old.trim().lines().count() == new.lines().count();
    if same_shape && changed().all(|(old, new)| node(old).is_some() && node(old) == node(new)) {
        return changed()
            .map(|(old, new)| Patch::Replace {
                old: old.to_owned(),
                new: new.to_owned(),
            })
            .collect();
    }
    vec![Patch::Rewrite {
        section: GRAPH.to_owned(),
        old,
        new,
    }]
}

/// One sentence on what the daemon saw of all the tasks.
pub fn verdict(task_outcomes: &[TaskOutcome]) -> String {
    let merged: Vec<_> = task_outcomes
        .iter()
        .filter_map(|task_outcome| {
            if let TaskOutcome::Merged(it) = task_outcome {
                Some(it)
            } else {
                None
            }
        })
        .collect();
    let is_clean = merged.len() == task_outcomes.len()
        && merged
            .iter()
            .all(|it| it.blemishes().is_empty() && it.report.concerns.is_empty());

    let proved: usize = merged.iter().map(|it| it.verified.proved().count()).sum();
    let summary = match merged.iter().map(|it| it.verified.proofs.len()).sum() {
        0 => "no testable behaviour".to_owned(),
        all => format!(
            "{proved} of {} seen to fail, then pass",
            text::count(all, "behaviour")
        ),
    };
    format!(
        "{} {summary}.",
        if is_clean {
            "Clean:"
        } else {
            "Not a clean success:"
        }
    )
}

/// The report, up to the last of its concerns.
pub fn report(
    plan: &str,
    run: &str,
    tasks: &[Task],
    task_outcomes: &[TaskOutcome],
) -> (String, Vec<String>) {
    let (mut commits, mut notes, mut concerns) = (Vec::new(), Vec::new(), Vec::new());
    for (task, task_outcome) in tasks.iter().zip(task_outcomes) {
        let about = |words: &String| format!("Task {}: {words}", task.id);
        match task_outcome {
            TaskOutcome::Merged(merged) => {
                commits.extend(merged.commit.iter().map(|commit| format!("{} {}", &commit[..10], task.title)));
                notes.extend(merged.notes.iter().map(about));
                concerns.extend(merged.report.concerns.iter().map(about));
                concerns.extend(merged.verified.notes().iter().map(about));
            }
            TaskOutcome::Parked(_) => concerns.push(about(&format!(
                "its work so far is kept. `socratic diff {run}` shows it, `socratic apply {run}` puts it in your files, and `socratic resume {run} --task {}` takes it up again.",
                task.id
            ))),
            TaskOutcome::Blocked => {}
        }
    }
    let stages = render::bullets(tasks.iter().zip(task_outcomes).map(|(task, task_outcome)| {
        format!(
            "{} {}: {}",
            task.id,
            text::headline(&task.title, 80),
            task_outcome.describe()
        )
    }));
    (
        format!(
            "**Plan:** {}\n\n### Stages Executed\n{stages}\n\n### Commits\n{}\n\n### Quality Notes\n{}",
            render::code(plan),
            render::bullets(commits),
            render::bullets(notes)
        ),
        concerns,
    )
}
