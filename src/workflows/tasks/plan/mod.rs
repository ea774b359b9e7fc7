//! Reads the tasks of the plans that people already have, with no model.

mod dependencies;
mod dialects;
mod lines;
mod ticks;

pub use ticks::ticked;

use crate::flow::cycle;
use crate::text::{self, Span};
use dependencies::{Stated, plain_id, stated};
use dialects::{FoundTask, MOST_TASKS};
use lines::{PlanLine, PlanLines};
use std::collections::HashMap;

#[derive(Clone, Debug, Default)]
pub struct ListedTask {
    pub id: String,
    pub title: String,
    pub line: Span,
    /// The task with all that belongs to it.
    pub span: Span,
    pub done: bool,
    pub depends_on: Vec<usize>,
}

#[derive(Default)]
pub struct TaskList {
    pub tasks: Vec<ListedTask>,
    pub faults: Vec<(Span, String)>,
}

/// The position of each task, by its plain id.
type Positions<'t> = HashMap<&'t str, usize>;

pub fn parse(source: &str) -> TaskList {
    let PlanLines { lines, unclosed } = lines::read(source);
    let found = dialects::find(&lines);

    let mut list = TaskList::default();
    if let Some(opener) = unclosed {
        list.fault(
            &opener,
            "This is never closed, so no task below it can be seen. Close it.",
        );
    }
    if let Some(extra) = found.get(MOST_TASKS) {
        list.fault(
            &extra.first_line().span,
            format!("A plan can have {MOST_TASKS} tasks. Split this one."),
        );
        return list;
    }

    let positions = list.index(&found);
    for (position, (task, implied)) in found.iter().zip(implied_by_order(&found)).enumerate() {
        let depends_on = list.dependencies(task, position, implied, &positions);
        let next_line = line_after(task, &lines);
        list.check_for_a_stray_item(task, next_line, found.get(position + 1));

        let line = task.first_line().span.clone();
        let end = next_line.map_or(source.len(), |next| next.span.start);
        list.tasks.push(ListedTask {
            id: task.id.clone(),
            title: text::headline(task.title.trim_end_matches(ticks::DONE_MARK), 200),
            span: line.start..line.start + source[line.start..end].trim_end().len(),
            line,
            done: ticks::is_done(task.lines),
            depends_on,
        });
    }

    list.check_for_a_cycle();
    list
}

fn line_after<'l>(task: &FoundTask, lines: &'l [PlanLine<'l>]) -> Option<&'l PlanLine<'l>> {
    let last = task.lines.last()?;
    lines.get(lines.partition_point(|line| line.span.start <= last.span.start))
}

/// Neighbours that are marked as parallel form a group, and each task waits for the group before its own.
fn implied_by_order(tasks: &[FoundTask]) -> Vec<std::ops::Range<usize>> {
    let run_together = |one: &FoundTask, next: &FoundTask| {
        one.is_parallel && next.is_parallel && one.phase == next.phase
    };

    let mut implied = Vec::new();
    let mut previous = 0..0;
    for group in tasks.chunk_by(run_together) {
        implied.extend(std::iter::repeat_n(previous.clone(), group.len()));
        previous = previous.end..implied.len();
    }
    implied
}

impl TaskList {
    fn fault(&mut self, line: &Span, message: impl Into<String>) {
        self.faults.push((line.clone(), message.into()));
    }

    fn index<'t>(&mut self, tasks: &'t [FoundTask]) -> Positions<'t> {
        let mut positions = Positions::new();
        for (position, task) in tasks.iter().enumerate() {
            let first = *positions.entry(plain_id(&task.id)).or_insert(position);
            if first != position {
                let fault = format!(
                    "There is a task {} above already. Give this one another id.",
                    task.id
                );
                self.fault(&task.first_line().span, fault);
            }
        }
        positions
    }

    fn dependencies(
        &mut self,
        task: &FoundTask,
        position: usize,
        implied: std::ops::Range<usize>,
        positions: &Positions,
    ) -> Vec<usize> {
        let (implied, named) = match stated(task.lines) {
            Stated::Only(named) => (0..0, named),
            Stated::Also(named) => (implied, named),
            Stated::Vaguely => (0..position, Vec::new()),
        };
        if let Some(id) = named
            .iter()
            .find(|id| !positions.contains_key(plain_id(id)))
        {
            let fault = format!(
                "Task {} depends on {id}, and there is no such task.",
                task.id
            );
            self.fault(&task.first_line().span, fault);
        }

        let mut depends_on: Vec<usize> = implied.collect();
        depends_on.extend(named.iter().filter_map(|id| positions.get(plain_id(id))));
        depends_on.sort_unstable();
        depends_on.dedup();
        depends_on
    }

    /// A checkbox that ends a task and begins none would be passed over in silence.
    fn check_for_a_stray_item(
        &mut self,
        task: &FoundTask,
        next_line: Option<&PlanLine>,
        next_task: Option<&FoundTask>,
    ) {
        let Some(item) = next_line.filter(|line| line.checkbox.is_some()) else {
            return;
        };
        if next_task.is_none_or(|next| next.first_line().span != item.span) {
            let fault = format!(
                "This item has no id like {}, so it would be left out. Give it one, or indent it.",
                task.id
            );
            self.fault(&item.span, fault);
        }
    }

    fn check_for_a_cycle(&mut self) {
        let dependencies: Vec<Vec<usize>> = self
            .tasks
            .iter()
            .map(|task| task.depends_on.clone())
            .collect();
        let Some(members) = cycle(&dependencies) else {
            return;
        };
        let Some(first) = members.first() else { return };

        let chain: Vec<&str> = members
            .iter()
            .chain([first])
            .map(|&task| self.tasks[task].id.as_str())
            .collect();
        let fault = format!(
            "These tasks wait for each other: {}. Remove one dependency, or reorder them.",
            chain.join(" → ")
        );
        self.faults.push((self.tasks[*first].line.clone(), fault));
    }
}
