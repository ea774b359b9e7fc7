//! What ten times the input costs.

use crate::editing::ours;
use crate::parallel::with_plan;
use crate::peer::memory_of;
use crate::support::json;
use crate::{daemon_pid, median, timed, workspace};

fn costs_at(scale: usize) -> [(&'static str, f64); 3] {
    let world = workspace::make(200 * scale, 2000 * scale, 50 * scale);
    let check = median(
        (0..7)
            .map(|_| timed(|| drop(world.cli(&["check"]))))
            .collect(),
    );
    let mut peer = ours(&world);
    peer.request(
        "workspace/symbol",
        json!({"query": "every session has been read"}),
    );
    let edit = median((0..50).map(|_| timed(|| peer.change(None))).collect());
    // The program's own pages would hide the growth.
    let heap = memory_of(daemon_pid(&world), "Anonymous:");
    [
        ("`socratic check`", check),
        ("edit to diagnostics", edit),
        ("the daemon's heap", heap),
    ]
}

fn seconds_for(tasks: usize) -> f64 {
    let world = with_plan(&vec!["nothing"; tasks], 0);
    world.ok(&["run", "plan.md", "--name", "go"]);
    timed(|| drop(world.ok(&["confirm", "go", "--yes"]))).as_secs_f64()
}

pub fn table() {
    let row = |what: &str, small: f64, large: f64| {
        println!("| {what} | {:.1} times as much |", large / small)
    };
    println!("| Measure | Costs |\n|---|---|");
    let [small, large] = [1, 10].map(costs_at);
    small
        .into_iter()
        .zip(large)
        .for_each(|((what, small), (_, large))| row(what, small, large));
    for tasks in [10, 30] {
        row(
            &format!("a run of {} tasks beside {tasks}", 10 * tasks),
            seconds_for(tasks),
            seconds_for(10 * tasks),
        );
    }
}
