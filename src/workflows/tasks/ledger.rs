//! The ledger's picture of the graph, and its final report.

use super::crew::{Fate, Task};
use crate::doc::patch::Patch;
use crate::doc::render;
use crate::text;

pub const GRAPH: &str = "Graph";
pub const REPORT: &str = "Plan Execution Complete";

/// A Mermaid picture. Labels hold letters, digits and spaces only, so a title cannot break out of one.
pub fn graph(tasks: &[Task], fates: &[Option<Fate>]) -> String {
    let mut lines = vec!["graph TD".to_owned()];
    for (index, task) in tasks.iter().enumerate() {
        let label: String = format!("{} {}", task.id, text::headline(&task.title, 40))
            .chars()
            .filter(|c| c.is_alphanumeric() || " .,-".contains(*c))
            .collect();
        let state = match fates.get(index) {
            Some(Some(fate)) if fate.has_changed_something() => " (done)",
            Some(Some(Fate::Merged(_))) => " (no change)",
            Some(Some(Fate::Parked(_))) => " (parked)",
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
pub fn verdict(fates: &[Fate]) -> String {
    let merged: Vec<_> = fates
        .iter()
        .filter_map(|fate| {
            if let Fate::Merged(it) = fate {
                Some(it)
            } else {
                None
            }
        })
        .collect();
    let is_clean = merged.len() == fates.len()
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
pub fn report(plan: &str, run: &str, tasks: &[Task], fates: &[Fate]) -> (String, Vec<String>) {
    let (mut commits, mut notes, mut concerns) = (Vec::new(), Vec::new(), Vec::new());
    for (task, fate) in tasks.iter().zip(fates) {
        let about = |words: &String| format!("Task {}: {words}", task.id);
        match fate {
            Fate::Merged(merged) => {
                commits.extend(merged.commit.iter().map(|commit| format!("{} {}", &commit[..10], task.title)));
                notes.extend(merged.notes.iter().map(about));
                concerns.extend(merged.report.concerns.iter().map(about));
                concerns.extend(merged.verified.notes().iter().map(about));
            }
            Fate::Parked(_) => concerns.push(about(&format!(
                "its work so far is kept. `socratic diff {run}` shows it, `socratic apply {run}` puts it in your files, and `socratic resume {run} --task {}` takes it up again.",
                task.id
            ))),
            Fate::Blocked => {}
        }
    }
    let stages = render::bullets(tasks.iter().zip(fates).map(|(task, fate)| {
        format!(
            "{} {}: {}",
            task.id,
            text::headline(&task.title, 80),
            fate.describe()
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
