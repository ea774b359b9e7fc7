//! The daemon's own costs: between steps, at rest, and over many runs.

use crate::editing::ours;
use crate::peer::memory;
use crate::support::{Editor, World, json};
use crate::workspace::{self, OPEN};
use crate::{daemon_pid, median, timed};
use std::time::Duration;

fn processor_nanoseconds(pid: u64) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task"))
        .unwrap()
        .flatten();
    let used = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<u64>()
            .ok()
    };
    threads.filter_map(used).sum()
}

fn on_a_large_workspace() {
    let world = workspace::make(1000, 5000, 0);
    world.write(".gitignore", ".socratic/\nbuild/\n");
    world.write("build/0", "");
    let mut peer = ours(&world);
    peer.request(
        "workspace/symbol",
        json!({"query": "every session has been read"}),
    );
    let (file, text) = (".socratic/s10.md", world.read(".socratic/s10.md"));
    let mut write = |round: usize| {
        let slip = format!("slip{round}x");
        timed(|| {
            world.write(file, &text.replace("plan-pending", &slip));
            peer.await_message(&["publishDiagnostics", &slip]);
        })
    };
    println!(
        "| an outside write shows | {:.1} ms | 25 ms |",
        median((0..50).map(&mut write).collect())
    );
    for words in [
        &["status"][..],
        &["status", "open"],
        &["check", OPEN],
        &["log", "open"],
    ] {
        let took = median((0..15).map(|_| timed(|| drop(world.cli(words)))).collect());
        println!(
            "| `socratic {}`, 1,000 runs | {took:.0} ms | at once |",
            words.join(" ")
        );
    }
    let pid = daemon_pid(&world);
    std::thread::sleep(Duration::from_millis(500));
    let before = processor_nanoseconds(pid);
    (0..5000).for_each(|file| world.write(&format!("build/{file}"), "x"));
    std::thread::sleep(Duration::from_secs(3));
    let used = processor_nanoseconds(pid).saturating_sub(before) as f64 / 1e6;
    println!("| CPU in 3 idle seconds, and for 5,000 ignored files | {used:.2} ms | none |");
}

fn over_many_runs() {
    let world = World::new();
    let mut editor = Editor::relayed(&world);
    let mut memory_after = |runs: usize| {
        for _ in 0..runs {
            editor.begin(json!({"workflow": "dialectic", "ticket": "Delivery", "name": "again", "agents": [1, 1, 1]}));
            editor.idle();
            std::fs::remove_file(world.path(".socratic/dialectic/again.md")).unwrap();
            editor.received.clear();
        }
        memory(daemon_pid(&world))
    };
    let (early, late) = (memory_after(50), memory_after(450));
    println!("| memory after 50 runs, and after 500 | {early:.1} MB, {late:.1} MB | flat |");
    let gaps = world
        .model
        .all()
        .chunks(3)
        .flat_map(|run| [run[1].at - run[0].at, run[2].at - run[1].at])
        .collect();
    println!(
        "| from one step's request to the next, with an instant model | {:.1} ms | 10 ms |",
        median(gaps)
    );
}

pub fn table() {
    println!("| Measure | Result | Goal |\n|---|---|---|");
    on_a_large_workspace();
    over_many_runs();
}
