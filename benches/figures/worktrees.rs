//! How long a worktree takes to be ready, and what a build has to do again in it.

use crate::parallel::with_plan;
use crate::support::assert_has;
use crate::support::project::{build, plan_task, prepare, script, write};
use crate::support::{ActionKind, Editor, NAME, TICKET, World, json};
use crate::{median, timed};
use std::time::Duration;

const ROUNDS: usize = 7;

/// From when the daemon says that it is making the worktree until it says that the next step has begun.
fn until_ready(editor: &mut Editor) -> Duration {
    let received = editor.received.len();
    let has_said = |words| {
        move |editor: &Editor| {
            editor.received[received..]
                .iter()
                .any(|(_, params)| params.to_string().contains(words))
        }
    };
    editor.set_going(ActionKind::Confirm, "", "");
    editor.wait(has_said(" worktree"));
    let took = timed(|| editor.wait(has_said("before any change")));
    editor.idle();
    took
}

fn ready(packages: usize) {
    let world = with_plan(&[], 20_000);
    world.write(".gitignore", ".socratic/\nnode_modules/\n");
    world.sh("git add -A; git commit -qm More; git gc --quiet");
    (0..packages).for_each(|file| {
        world.write(
            &format!("node_modules/p{}/{file}.js", file / 50),
            "module.exports = 1;\n",
        )
    });

    let (mut editor, mut times) = (Editor::relayed(&world), [const { Vec::new() }; 3]);
    for round in 0..ROUNDS {
        world.sh("sync");
        times[0].push(timed(|| {
            drop(world.git(&[
                "worktree",
                "add",
                "--quiet",
                "--detach",
                &format!("../by-hand-{round}"),
            ]))
        }));

        editor.begin(
            json!({"ticket": TICKET, "name": format!("{NAME}-{round}"), "acknowledged": true}),
        );
        prepare(
            &world,
            &mut editor,
            json!({"behaviors": [], "test_command": "true"}),
            vec![write(&format!("{round}.txt"), "")],
        );
        world.sh("sync");
        times[1].push(until_ready(&mut editor));

        plan_task(&world, &mut editor, &format!("go-{round}"));
        world.sh("git add -A; git commit -qm Built; sync");
        script(&world, Vec::new());
        times[2].push(until_ready(&mut editor));
    }

    let [by_hand, session, task] = times.map(median);
    for (kind, took) in [("a session's", session), ("a task's", task)] {
        println!(
            "| {kind}, with {packages} files in `node_modules` | {took:.0} ms | {by_hand:.0} ms | {:.2} |",
            took / by_hand
        );
    }
}

/// A project with dependencies, built by its user and then in a session.
fn cargo(has_overlays: bool) {
    let manifest = "[package]\nname = \"shop\"\nedition = \"2024\"\n[dependencies]\nregex = \"1\"\nserde_json = \"1\"\n";
    let mut world = World::with(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", ""),
        (".gitignore", "/target\n"),
    ]);
    world.add_rust();
    let cargo_home =
        std::env::var("CARGO_HOME").unwrap_or(format!("{}/.cargo", std::env::var("HOME").unwrap()));
    world.sh(&format!(
        "mkdir ~/.cargo; cp -a '{cargo_home}/registry' ~/.cargo/"
    ));
    if !has_overlays {
        world.without_overlays();
    }

    let dependencies = |output: &str| {
        output.matches("Compiling ").count() - output.matches("Compiling shop").count()
    };
    let first = world.sh("cargo test --offline");
    world.commit();
    build(
        &world,
        &mut Editor::relayed(&world),
        "cargo test --offline",
        vec![write("notes", "")],
    );

    let log = world.ok(&["log", NAME]);
    assert_has(&log, "test result: ok");
    let system = if has_overlays { "with" } else { "without" };
    println!(
        "| {system} overlays | {} | {} |",
        dependencies(&first),
        dependencies(&log)
    );
}

pub fn table() {
    println!(
        "| Worktree of 20,000 files | Ready after | `git worktree add` | Ratio |\n|---|---|---|---|"
    );
    [0, 100_000].into_iter().for_each(ready);
}

pub fn builds() {
    println!(
        "| Cargo's first test run | Dependencies compiled in a new clone | Then in a worktree |\n|---|---|---|"
    );
    [true, false].into_iter().for_each(cargo);
}
