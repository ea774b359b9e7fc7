//! Parallel work against its longest path, with a model that takes a second a call.

use crate::support::cast::{phased_plan, staged_plan};
use crate::support::{ActionKind, Editor, Value, World, json};
use crate::timed;
use std::time::Duration;

fn slow(world: World) -> World {
    world.model.rule(|_| {
        std::thread::sleep(Duration::from_secs(1));
        None
    });
    world
}

/// Seconds from the start, or from the approval if one is needed, to the end.
fn seconds(world: &World, request: Value, ends_as: &str) -> f64 {
    let mut editor = Editor::relayed(world);
    let mut took = timed(|| {
        editor.begin(request);
        editor.idle();
    });
    if editor.state().actions(ActionKind::Confirm).count() > 0 {
        took = timed(|| drop(editor.take(ActionKind::Confirm)));
    }
    assert_eq!(editor.state().status, ends_as);
    took.as_secs_f64()
}

fn tasks(world: &World) -> f64 {
    seconds(
        world,
        json!({"workflow": "tasks", "ticket": "go", "plan": "plan.md"}),
        "done",
    )
}

pub fn with_plan(needs: &[&str], files: usize) -> World {
    let world = World::with(&[
        ("plan.md", &staged_plan(needs)),
        ("socratic.toml", "test = \"true\"\n"),
    ]);
    (0..files).for_each(|file| {
        world.write(
            &format!("src/{}/{file}.txt", file / 100),
            &format!("{file}\n"),
        )
    });
    world.commit();
    world
}

pub fn table() {
    let row = |work: &str, took: f64, what: &str, base: f64| {
        println!(
            "| {work} | {took:.2} s | {what}: {base:.2} s | {:.2} |",
            took / base
        );
    };
    println!("| Work | Took | Compared with | Ratio |\n|---|---|---|---|");
    let ideation = json!({"workflow": "dialectic", "mode": "ideate", "ticket": "Delivery"});
    row(
        "5-2-3 ideation",
        seconds(&slow(World::new()), ideation, "done"),
        "its longest path",
        3.0,
    );
    let (world, review) = (
        World::with(&[("plan.md", &phased_plan(6))]),
        json!({"workflow": "dialogue", "ticket": "talk", "documents": ["plan.md"]}),
    );
    row(
        "six-chunk review",
        seconds(&slow(world), review, "ship"),
        "its longest path",
        3.0,
    );
    let one_by_one = slow(with_plan(&["nothing"; 8], 0));
    one_by_one.settings("[limits]\nparallel = 1\nparallel_commands = 1");
    row(
        "eight independent tasks",
        tasks(&slow(with_plan(&["nothing"; 8], 0))),
        "one agent at a time",
        tasks(&one_by_one),
    );
    let large = with_plan(&["nothing", "Stage 1", "Stage 2"], 20_000);
    let by_hand = timed(|| {
        large.git(&["worktree", "add", "--quiet", "--detach", "../by-hand"]);
        large.git(&["worktree", "remove", "../by-hand"]);
    });
    row(
        "a task's overhead, 20,000 files",
        tasks(&large) / 3.0,
        "`git worktree add` and `remove`",
        by_hand.as_secs_f64(),
    );
}
