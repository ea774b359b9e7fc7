//! Latency and memory beside `rumdl server`, with the two taking turns.

use crate::peer::{Peer, memory};
use crate::support::world::REPOSITORY;
use crate::support::{World, json};
use crate::workspace::{self, OPEN};
use crate::{median, timed};

const STARTS: usize = 15;
const EDITS: usize = 300;

pub fn ours(world: &World) -> Peer {
    let mut command = world.program();
    command.arg("lsp");
    Peer::start(command, world, OPEN)
}

fn theirs(world: &World) -> Peer {
    let mut command = world.command(&format!("{REPOSITORY}/target/tools/rumdl/bin/rumdl"));
    command.arg("server");
    Peer::start(command, world, OPEN)
}

fn row(workspace: &str, measure: &str, unit: &str, ours: f64, theirs: f64) {
    println!("| {workspace} | {measure} | {ours:.2} {unit} | {theirs:.2} {unit} | {:.2} |", ours / theirs);
}

/// rumdl syncs whole texts only, and we sync ranges. Each gets what it asks for.
fn typing(name: &str, world: &World, ours: &mut Peer, theirs: &mut Peer) {
    let mut text = world.read(OPEN);
    let at = text.split_inclusive('\n').take(ours.line()).map(str::len).sum::<usize>() + 2;
    let mut times: [Vec<_>; 4] = Default::default();
    for _ in 0..EDITS {
        text.insert(at, 'x');
        times[0].push(timed(|| ours.change(None)));
        times[2].push(timed(|| ours.code_action()));
        times[1].push(timed(|| theirs.change(Some(&text))));
        times[3].push(timed(|| theirs.code_action()));
    }
    let [our_edit, their_edit, our_action, their_action] = times.map(median);
    row(name, "edit to diagnostics", "ms", our_edit, their_edit);
    row(name, "code action", "ms", our_action, their_action);
}

pub fn table() {
    println!("| Workspace | Measure | socratic | rumdl | Ratio |\n|---|---|---|---|---|");
    for (name, sessions, lines, findings) in
        [("small", 10, 200, 0), ("large", 1000, 5000, 0), ("large, 200 findings", 1000, 5000, 200)]
    {
        let world = workspace::make(sessions, lines, findings);
        let mut starts: [Vec<_>; 2] = Default::default();
        for _ in 0..STARTS {
            for (times, start) in starts.iter_mut().zip([ours, theirs]) {
                let mut peer = None;
                times.push(timed(|| peer = Some(start(&world))));
                drop(peer);
                world.cli(&["daemon", "stop"]);
            }
        }
        let [our_start, their_start] = starts.map(median);
        row(name, "start to first diagnostics", "ms", our_start, their_start);
        let (mut ours, mut theirs) = (ours(&world), theirs(&world));
        ours.request("workspace/symbol", json!({"query": "every session has been read"}));
        typing(name, &world, &mut ours, &mut theirs);
        let daemon = world.json(&["daemon", "status", "--json"])["pid"].as_u64().unwrap();
        row(name, "memory (PSS)", "MB", memory(ours.pid()) + memory(daemon), memory(theirs.pid()));
    }
}
