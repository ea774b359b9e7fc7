//! Latency and memory beside `rumdl server`, with the two taking turns. If `SOCRATIC_BASELINE`
//! names another `socratic` program, a second table compares this build with that one.

use crate::peer::{Peer, memory};
use crate::support::world::REPOSITORY;
use crate::support::{World, http, json};
use crate::workspace::{self, OPEN};
use crate::{daemon_pid, median, timed};
use std::io::Write;
use std::time::Duration;

/// Each workspace's name, its sessions, and the lines and findings of the plan that is open.
const WORKSPACES: [(&str, usize, usize, usize); 3] = [
    ("small", 10, 200, 0),
    ("large", 1000, 5000, 0),
    ("large, 200 findings", 1000, 5000, 200),
];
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
fn typing(
    name: &str,
    world: &World,
    ours: &mut Peer,
    theirs: &mut Peer,
    takes_whole_text: bool,
) -> String {
    let mut text = world.read(OPEN);
    let at = text
        .split_inclusive('\n')
        .take(ours.line())
        .map(str::len)
        .sum::<usize>()
        + 2;

    let mut edits = Timings::default();
    let mut actions = Timings::default();
    for _ in 0..EDITS {
        text.insert(at, 'x');
        edits.ours.push(timed(|| ours.change(None)));
        actions.ours.push(timed(|| ours.code_action()));
        edits
            .theirs
            .push(timed(|| theirs.change(takes_whole_text.then_some(&text))));
        actions.theirs.push(timed(|| theirs.code_action()));
    }
    edits.row(name, "edit to diagnostics") + &actions.row(name, "code action")
}

#[derive(Default)]
struct Timings {
    ours: Vec<Duration>,
    theirs: Vec<Duration>,
}

impl Timings {
    fn row(self, workspace: &str, measure: &str) -> String {
        row(
            workspace,
            measure,
            "ms",
            median(self.ours),
            median(self.theirs),
        )
    }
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
    rows += &typing(name, &world, &mut ours, &mut theirs, true);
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
            true,
        );
    }
    rows
}

/// The baseline gets a workspace and a daemon of its own, or the newer build would replace it.
fn beside_baseline(program: &str) {
    println!("\n| Workspace | Measure | socratic | baseline | Ratio |\n|---|---|---|---|---|");
    for (name, sessions, lines, findings) in WORKSPACES {
        let world = workspace::make(sessions, lines, findings);
        let other_world = workspace::make(sessions, lines, findings);
        let mut command = other_world.command(program);
        command.arg("lsp");

        let mut ours = ours(&world);
        let mut baseline = Peer::start(command, &other_world, OPEN);
        for peer in [&mut ours, &mut baseline] {
            peer.request(
                "workspace/symbol",
                json!({"query": "every session has been read"}),
            );
        }
        print!("{}", typing(name, &world, &mut ours, &mut baseline, false));

        let used = |peer: &Peer, world| memory(peer.pid()) + memory(daemon_pid(world));
        print!(
            "{}",
            row(
                name,
                "memory (PSS)",
                "MB",
                used(&ours, &world),
                used(&baseline, &other_world)
            )
        );
    }
}

pub fn table() {
    beside_rumdl();
    if let Ok(program) = std::env::var("SOCRATIC_BASELINE") {
        beside_baseline(&std::path::absolute(program).unwrap().to_string_lossy());
    }
}

fn beside_rumdl() {
    println!("| Workspace | Measure | socratic | rumdl | Ratio |\n|---|---|---|---|---|");
    for (name, sessions, lines, findings) in WORKSPACES {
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
