//! Work side by side: all at once, and a task graph.

use super::{Cx, Flow, Halt};

/// Where a task of a graph stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Given up. What depends on it is blocked, and the rest goes on.
    Parked,
    Blocked,
    Started,
    Waiting,
}

impl Outcome {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Started | Self::Waiting)
    }
}

/// Tasks in an order that puts dependencies first. Those that wait on a cycle are left out.
fn order(dependencies: &[Vec<usize>]) -> Vec<usize> {
    let mut unmet: Vec<usize> = dependencies.iter().map(Vec::len).collect();
    let mut dependants = vec![Vec::new(); dependencies.len()];
    for (task, needed) in dependencies.iter().enumerate() {
        needed
            .iter()
            .for_each(|&other| dependants[other].push(task));
    }
    let mut order: Vec<usize> = (0..unmet.len()).filter(|&task| unmet[task] == 0).collect();
    let mut next = 0;
    while let Some(&task) = order.get(next) {
        next += 1;
        for &dependant in &dependants[task] {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                order.push(dependant);
            }
        }
    }
    order
}

/// The tasks of one cycle, each depending on the next, if there is a cycle.
pub fn cycle(dependencies: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut stuck = vec![true; dependencies.len()];
    order(dependencies)
        .into_iter()
        .for_each(|task| stuck[task] = false);
    let mut walk = vec![stuck.iter().position(|stuck| *stuck)?];
    loop {
        let next = *dependencies[*walk.last()?]
            .iter()
            .find(|&&task| stuck[task])?;
        match walk.iter().position(|&task| task == next) {
            Some(start) => return Some(walk.split_off(start)),
            None => walk.push(next),
        }
    }
}

impl Cx<'_> {
    /// Evaluates every branch before halting, so that all their needs start together.
    pub fn all<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut branch: impl FnMut(&mut Self, I) -> Flow<T>,
    ) -> Flow<Vec<T>> {
        let results: Vec<Flow<T>> = items.into_iter().map(|item| branch(self, item)).collect();
        results.into_iter().collect()
    }

    /// How many tasks are worth having under way: enough to keep every agent busy while others are tested and merged.
    pub fn most_under_way(&self) -> usize {
        self.snapshot.live.parallel.unwrap_or(1).saturating_mul(2)
    }

    /// Evaluates each task as soon as its own dependencies are done. A task returns whether it succeeded.
    pub fn graph(
        &mut self,
        dependencies: &[Vec<usize>],
        mut task: impl FnMut(&mut Self, usize) -> Flow<bool>,
    ) -> Vec<Outcome> {
        let mut outcomes = vec![Outcome::Blocked; dependencies.len()];
        for index in order(dependencies) {
            let needed = || dependencies[index].iter().map(|&other| outcomes[other]);
            outcomes[index] =
                if needed().any(|outcome| matches!(outcome, Outcome::Parked | Outcome::Blocked)) {
                    Outcome::Blocked
                } else if needed().any(|outcome| outcome != Outcome::Done) {
                    Outcome::Waiting
                } else {
                    match task(self, index) {
                        Ok(true) => Outcome::Done,
                        Ok(false) => Outcome::Parked,
                        Err(Halt) => Outcome::Started,
                    }
                };
        }
        outcomes
    }
}
