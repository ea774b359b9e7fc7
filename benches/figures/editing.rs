//! Latency and memory beside `rumdl server`, with the two taking turns.

use crate::peer::{Peer, memory};
use crate::support::world::REPOSITORY;
use crate::support::{World, http, json};
use crate::workspace::{self, OPEN};
use crate::{daemon_pid, median, timed};
use std::io::Write;

const STARTS: usize = 9;
const EDITS: usize = 100;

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

fn row(workspace: &str, measure: &str, unit: &str, ours: f64, theirs: f64) -> String {
    format!(
        "| {workspace} | {measure} | {ours:.2} {unit} | {theirs:.2} {unit} | {:.2} |\n",
        ours / theirs
    )
}

/// Eight critics whose model sends a word every 10 ms, for ever.
fn set_agents_streaming(world: &World) {
    let (arrive, arrived) = crossbeam_channel::unbounded();
    let url = http::serve(move |request, stream| {
        let word = format!(
            "data: {}\n\n",
            json!({"choices": [{"index": 0, "delta": {"content": "word "}}]})
        );
        http::respond(stream, 200, "content-type: text/event-stream\r\n", "");
        if request.method == "POST" && arrive.send(()).is_ok() {
            while stream.write_all(word.as_bytes()).is_ok() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
    });
    world.raw_settings(
        &world
            .read(world.settings_path().to_str().unwrap())
            .replace(&world.model.url, &url),
    );
    world.ok(&["dialectic", "Delivery", "--agents", "8-1-1", "--detach"]);
    (0..8).for_each(|_| arrived.recv().unwrap());
}

/// rumdl syncs whole texts only, and we sync ranges. Each gets what it asks for.
fn typing(name: &str, world: &World, ours: &mut Peer, theirs: &mut Peer) -> String {
    let mut text = world.read(OPEN);
    let at = text
        .split_inclusive('\n')
        .take(ours.line())
        .map(str::len)
        .sum::<usize>()
        + 2;
    let mut times: [Vec<_>; 4] = Default::default();
    for _ in 0..EDITS {
        text.insert(at, 'x');
        times[0].push(timed(|| ours.change(None)));
        times[2].push(timed(|| ours.code_action()));
        times[1].push(timed(|| theirs.change(Some(&text))));
        times[3].push(timed(|| theirs.code_action()));
    }
    let [our_edit, their_edit, our_action, their_action] = times.map(median);
    row(name, "edit to diagnostics", "ms", our_edit, their_edit)
        + &row(name, "code action", "ms", our_action, their_action)
}

fn rows(name: &str, sessions: usize, lines: usize, findings: usize) -> String {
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
    let mut rows = row(
        name,
        "start to first diagnostics",
        "ms",
        our_start,
        their_start,
    );
    let (mut ours, mut theirs) = (ours(&world), theirs(&world));
    ours.request(
        "workspace/symbol",
        json!({"query": "every session has been read"}),
    );
    rows += &typing(name, &world, &mut ours, &mut theirs);
    rows += &row(
        name,
        "memory (PSS)",
        "MB",
        memory(ours.pid()) + memory(daemon_pid(&world)),
        memory(theirs.pid()),
    );
    if findings == 0 {
        set_agents_streaming(&world);
        rows += &typing(
            &format!("{name}, eight agents streaming"),
            &world,
            &mut ours,
            &mut theirs,
        );
    }
    rows
}

pub fn table() {
    println!("| Workspace | Measure | socratic | rumdl | Ratio |\n|---|---|---|---|---|");
    for (name, sessions, lines, findings) in [
        ("small", 10, 200, 0),
        ("large", 1000, 5000, 0),
        ("large, 200 findings", 1000, 5000, 200),
    ] {
        // Now and then rumdl leaves a message unanswered. A silence of ours is never tried again.
        let attempt = |_| match std::panic::catch_unwind(|| rows(name, sessions, lines, findings)) {
            Err(cause)
                if cause
                    .downcast_ref::<String>()
                    .is_some_and(|cause| cause.ends_with("/rumdl")) =>
            {
                None
            }
            done => Some(done.unwrap()),
        };
        print!("{}", (0..8).find_map(attempt).expect("rumdl keeps failing"));
    }
}
