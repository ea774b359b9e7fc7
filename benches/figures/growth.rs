//! What ten times the input costs.

use crate::editing::ours;
use crate::parallel::with_plan;
use crate::peer::memory_of;
use crate::support::json;
use crate::{daemon_pid, median, timed, workspace};

fn costs_at(scale: usize) -> [(&'static str, f64); 4] {
    let world = workspace::make(200 * scale, 2000 * scale, 50 * scale);
    let check = median((0..7).map(|_| timed(|| drop(world.cli(&["check"])))).collect());
    let mut peer = ours(&world);
    peer.request("workspace/symbol", json!({"query": "every session has been read"}));
    let edit = median((0..50).map(|_| timed(|| peer.change(None))).collect());
    // The program's own pages would hide the growth.
    let heap = memory_of(daemon_pid(&world), "Anonymous:");
    let planned = with_plan(&vec!["nothing"; 10 * scale], 0);
    planned.ok(&["run", "plan.md", "--name", "go"]);
    let run = timed(|| drop(planned.ok(&["confirm", "go", "--yes"]))).as_secs_f64();
    [
        ("a run of tasks, with an instant model", run),
        ("`socratic check`", check),
        ("edit to diagnostics", edit),
        ("the daemon's heap", heap),
    ]
}

pub fn table() {
    println!("| Measure | Costs |\n|---|---|");
    let [small, large] = [1, 10].map(costs_at);
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        println!("| {what} | {:.1} times as much |", large / small);
    }
}
