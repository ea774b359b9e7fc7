//! Work side by side: all at once, a graph with a limit, and turns for what only one may do.

use super::{Cx, Flow, Halt};
use crate::journal::{Key, Transaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How far the journal says that a node of a graph has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeProgress {
    NotBegun,
    Begun,
    Succeeded,
    /// It was given up. What depends on it is blocked, and the rest goes on.
    GivenUp,
}

pub struct GraphNode {
    pub depends_on: Vec<usize>,
    pub progress: NodeProgress,
}

/// Where a node stands after an evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    Succeeded,
    GivenUp,
    /// It depends on one that was given up, or on a cycle.
    Blocked,
    WaitingForDependencies,
    /// It is under way, or will be as soon as there is room.
    Active(Halt),
}

impl NodeState {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::GivenUp | Self::Blocked)
    }
}

/// One branch's place in the queue for something that only one may do at a time.
pub struct QueueTurn<'t> {
    /// Holds the name of the branch whose turn it is.
    pub queue: &'t Key<String>,
    pub name: &'t str,
}

/// The nodes, with dependencies first. Those that wait on a cycle are left out.
fn topological_order(dependencies: &[&[usize]]) -> Vec<usize> {
    let mut unmet: Vec<usize> = dependencies.iter().map(|needed| needed.len()).collect();
    let mut dependants = vec![Vec::new(); dependencies.len()];
    for (node, needed) in dependencies.iter().enumerate() {
        for &other in *needed {
            dependants[other].push(node);
        }
    }

    let mut order: Vec<usize> = (0..unmet.len()).filter(|&node| unmet[node] == 0).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        next += 1;
        for &dependant in &dependants[node] {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                order.push(dependant);
            }
        }
    }
    order
}

/// The nodes of one cycle, each depending on the next, if there is a cycle.
pub fn cycle(dependencies: &[Vec<usize>]) -> Option<Vec<usize>> {
    let dependencies: Vec<&[usize]> = dependencies.iter().map(Vec::as_slice).collect();
    let mut is_stuck = vec![true; dependencies.len()];
    for node in topological_order(&dependencies) {
        is_stuck[node] = false;
    }

    // Every stuck node depends on another, so a walk among them comes round.
    let mut walk = vec![is_stuck.iter().position(|stuck| *stuck)?];
    loop {
        let next = *dependencies[*walk.last()?]
            .iter()
            .find(|&&node| is_stuck[node])?;
        match walk.iter().position(|&node| node == next) {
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

    /// How many nodes keep every agent busy while others are tested and merged.
    fn most_under_way(&self) -> usize {
        self.snapshot.state.parallel.unwrap_or(1).saturating_mul(2)
    }

    /// Evaluates each open node whose dependencies have succeeded, with only so many under way.
    ///
    /// `advance` ends a node by recording that, so it always halts. The next evaluation sees the
    /// node's new progress.
    pub fn graph(
        &mut self,
        nodes: &[GraphNode],
        mut advance: impl FnMut(&mut Self, usize) -> Halt,
    ) -> Vec<NodeState> {
        let is_ready = |node: &&GraphNode| {
            node.depends_on
                .iter()
                .all(|&other| nodes[other].progress == NodeProgress::Succeeded)
        };
        let under_way = nodes
            .iter()
            .filter(|node| node.progress == NodeProgress::Begun)
            .filter(is_ready);
        let mut room = self.most_under_way().saturating_sub(under_way.count());

        let dependencies: Vec<&[usize]> = nodes.iter().map(|node| &node.depends_on[..]).collect();
        let mut states = vec![NodeState::Blocked; nodes.len()];
        for index in topological_order(&dependencies) {
            let mut needed = dependencies[index].iter().map(|&other| states[other]);
            let is_blocked = needed
                .clone()
                .any(|state| matches!(state, NodeState::GivenUp | NodeState::Blocked));
            let is_waiting = needed.any(|state| state != NodeState::Succeeded);

            states[index] = match nodes[index].progress {
                _ if is_blocked => NodeState::Blocked,
                _ if is_waiting => NodeState::WaitingForDependencies,
                NodeProgress::Succeeded => NodeState::Succeeded,
                NodeProgress::GivenUp => NodeState::GivenUp,
                NodeProgress::Begun => NodeState::Active(advance(self, index)),
                NodeProgress::NotBegun if room == 0 => NodeState::Active(Halt::Waiting),
                NodeProgress::NotBegun => {
                    room -= 1;
                    NodeState::Active(advance(self, index))
                }
            };
        }
        states
    }

    /// Halts until it is this branch's turn, and gives `value` as it was at that moment.
    ///
    /// `step` names the taking of the turn, and `key` keeps the value. The turn lasts until a
    /// transaction from [`Self::end_turn`] is written.
    pub fn take_turn<T: Serialize + DeserializeOwned>(
        &mut self,
        turn: &QueueTurn,
        step: &Key<bool>,
        label: &str,
        key: &Key<T>,
        value: T,
    ) -> Flow<T> {
        if let Some(value) = self.fact(key) {
            return Ok(value);
        }

        if !self.has(turn.queue) {
            let claim = Transaction::default()
                .fact(turn.queue, turn.name.to_owned())
                .fact(key, value);
            self.record(step, label, |_| claim)?;
        }
        Err(Halt::Waiting)
    }

    /// Lets the next branch have its turn, if it is this one's now.
    pub fn end_turn(&self, turn: &QueueTurn) -> Transaction {
        match self.fact(turn.queue) {
            Some(holder) if holder == turn.name => Transaction::default().forget(turn.queue),
            _ => Transaction::default(),
        }
    }
}
