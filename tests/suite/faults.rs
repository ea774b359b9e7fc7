//! Storage that fails, folders that move or vanish, and state that is pruned.

use crate::support::cast::staged_plan;
use crate::support::forge;
use crate::support::*;
use socratic::store::faults::Operation;
#[cfg(debug_assertions)]
use socratic::store::faults::inject;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

#[cfg(not(debug_assertions))]
fn inject(_folder: &std::path::Path, _fails: impl Fn(Operation) -> bool) {
    panic!("Storage faults need a build with CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true.");
}

/// Takes the obvious decisions until the run ends or nothing more can be done. Returns whether it has ended.
fn drive(world: &World, request: &Value) -> bool {
    let mut editor = world.editor();
    let _ = editor.execute("socratic.start", request.clone());

    for _ in 0..20 {
        let Some(run) = editor.idle_if_known() else {
            break;
        };
        if run.finished && said(&run, DiagnosticCode::Failed).is_empty() {
            return true;
        }

        let kinds = [
            ActionKind::Resume,
            ActionKind::Retry,
            ActionKind::Accept,
            ActionKind::Answer,
            ActionKind::Approve,
            ActionKind::Confirm,
            ActionKind::Close,
        ];
        let Some(action) = kinds.iter().find_map(|kind| run.actions(*kind).next()) else {
            break;
        };

        let mut action = json!(action);
        let is_answer = action["kind"] == "answer";
        action["text"] = json!(if is_answer { "Every customer." } else { "" });
        if editor.execute("socratic.act", action).is_err() {
            break;
        }
    }
    false
}

/// The project's files, without what differs from one run to the next: times, ids and folder names.
fn outcome(world: &World) -> BTreeMap<String, String> {
    let varying = regex::Regex::new(r"socratic-test-\w+|\b[0-9a-f]{10}\b|[0-9]+").unwrap();
    let files = World::files_in(&world.project)
        .into_iter()
        .filter(|(path, _)| !path.starts_with(".git"));
    files
        .map(|(path, bytes)| {
            let text = String::from_utf8_lossy(&bytes);
            let steady = varying.replace_all(&text, "#").into_owned();
            (path.display().to_string(), steady)
        })
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Once,
    ForGood,
    /// Only writes fail, from then on.
    FullDisk,
}

/// Runs with the Nth operation failing, and again after a restart. Returns the outcome and the number of operations.
fn attempt(
    mut world: World,
    request: &Value,
    fault: Fault,
    first: usize,
) -> (BTreeMap<String, String>, usize) {
    let operations = Arc::new(AtomicUsize::new(0));
    let mended = Arc::new(AtomicBool::new(false));
    let counted = Arc::clone(&operations);
    let is_mended = Arc::clone(&mended);
    inject(world.project.parent().unwrap(), move |operation| {
        if fault == Fault::FullDisk && operation != Operation::Write {
            return false;
        }
        let number = counted.fetch_add(1, SeqCst);
        let is_due = number == first || (fault != Fault::Once && number > first);
        is_due && !is_mended.load(SeqCst)
    });

    drive(&world, request);
    let count = operations.load(SeqCst);
    world.restart();
    mended.store(true, SeqCst);

    assert!(
        drive(&world, request),
        "{fault:?} at {first}: {:#?}",
        world.editor().idle().pending
    );
    world.restart();
    (outcome(&world), count)
}

/// Tries each kind of fault at `SOCRATIC_FAULTS` operations, spread over the run.
fn survives_failing_storage(make: fn() -> World, mut request: Value) {
    World::empty().require_sandbox();
    request["name"] = NAME.into();

    const NEVER: usize = usize::MAX;
    let (expected, operations) = attempt(make(), &request, Fault::Once, NEVER);
    let (_, writes) = attempt(make(), &request, Fault::FullDisk, NEVER);

    for (fault, all) in [
        (Fault::Once, operations),
        (Fault::ForGood, operations),
        (Fault::FullDisk, writes),
    ] {
        let tried = sweep(all, tries("SOCRATIC_FAULTS", 1), |first| {
            let found = attempt(make(), &request, fault, first).0;
            for file in found.keys().chain(expected.keys()) {
                assert_eq!(
                    found.get(file),
                    expected.get(file),
                    "{file} after {fault:?} at {first} of {all}"
                );
            }
        });
        println!(
            "{}, {fault:?}: {tried} of {all} operations",
            request["workflow"]
        );
    }
}

fn with_everything() -> World {
    let world = forge::project();
    world.write("plan.md", &staged_plan(&["nothing"]));
    world.commit();
    forge::cast_planning(&world);
    world
}

#[test]
#[cfg_attr(
    any(windows, not(debug_assertions)),
    ignore = "needs a sandbox and debug assertions"
)]
fn a_session_survives_failing_storage() {
    survives_failing_storage(
        World::new,
        json!({"workflow": "socratic", "ticket": TICKET}),
    );
}

#[test]
#[cfg_attr(
    any(windows, not(debug_assertions)),
    ignore = "needs a sandbox and debug assertions"
)]
fn reviews_survive_failing_storage() {
    survives_failing_storage(
        with_everything,
        json!({"workflow": "dialogue", "ticket": "", "documents": ["plan.md"]}),
    );
    survives_failing_storage(
        with_everything,
        json!({"workflow": "dialectic", "ticket": "Greetings"}),
    );
}

#[test]
#[cfg_attr(
    any(windows, not(debug_assertions)),
    ignore = "needs a sandbox and debug assertions"
)]
fn tasks_survive_failing_storage() {
    survives_failing_storage(
        with_everything,
        json!({"workflow": "tasks", "ticket": "", "plan": "plan.md"}),
    );
}

#[test]
#[cfg_attr(
    any(windows, not(debug_assertions)),
    ignore = "needs a sandbox and debug assertions"
)]
fn an_interview_and_planning_survive_failing_storage() {
    survives_failing_storage(
        with_everything,
        json!({"workflow": "interview", "ticket": "A greeter"}),
    );
    survives_failing_storage(
        with_everything,
        json!({"workflow": "planning", "ticket": "A greeter"}),
    );
}

#[test]
#[cfg_attr(
    any(windows, not(debug_assertions)),
    ignore = "needs a sandbox and debug assertions"
)]
fn building_survives_failing_storage() {
    let for_building = || {
        let world = forge::project();
        forge::cast(&world, &forge::CLI, "issue", true);
        world
    };
    survives_failing_storage(
        for_building,
        json!({"workflow": "building", "ticket": "", "issues": ["issue.md"], "surface": "cli"}),
    );
}

#[test]
fn a_moved_repository_keeps_its_documents_and_asks_for_approval_again() {
    let mut world = World::new();
    world.editor().reach("plan-pending");
    world.restart();

    let moved = world.project.with_file_name("moved");
    std::fs::rename(&world.project, &moved).unwrap();
    world.project = moved;

    let mut editor = world.editor();
    assert_says(&editor.idle(), DiagnosticCode::Gate, "Confirm the plan");
    assert!(world.model.asked("implementer").is_empty());
    assert_says(
        &editor.take(ActionKind::Confirm),
        DiagnosticCode::Gate,
        "Clean",
    );
}

#[test]
fn a_branch_switch_that_takes_a_thread_away_and_brings_it_back_loses_nothing() {
    let world = with_everything();
    world.model.queue("lead", [cast::final_gate("HOLD", &[])]);

    let mut editor = world.editor();
    editor.begin(json!({"workflow": "dialogue", "ticket": "talk", "documents": ["plan.md"]}));
    assert_eq!(editor.idle().status, "hold");

    world.git(&["switch", "--quiet", "-c", "topic"]);
    world.commit();
    world.git(&["switch", "--quiet", "work"]);
    assert_eq!(
        editor
            .request("socratic/runs", json!({"roots": [editor.root]}))
            .unwrap()["runs"],
        json!([])
    );
    assert!(!world.path("docs").exists());

    world.git(&["switch", "--quiet", "topic"]);
    assert_eq!(editor.take(ActionKind::Retry).status, "ship");
}

#[test]
fn old_state_is_pruned_only_once_its_document_is_gone() {
    let world = World::new();
    for name in ["kept", "gone", "recent"] {
        world.ok(&["start", TICKET, "--name", name, "--yes"]);
    }

    let store = socratic::store::Store {
        folder: world.state(),
    };
    let folder = |name| store.run(&world.project, name).0;
    let a_month_ago = SystemTime::now() - Duration::from_secs(31 * 86_400);
    for name in ["kept", "gone"] {
        for entry in std::fs::read_dir(folder(name)).unwrap().flatten() {
            let file = std::fs::File::open(entry.path()).unwrap();
            file.set_modified(a_month_ago).unwrap();
        }
    }

    for name in ["gone", "recent"] {
        std::fs::remove_file(world.path(&format!(".socratic/{name}.md"))).unwrap();
    }
    world.ok(&["daemon", "stop"]);
    until("the pruning", || !folder("gone").exists());
    assert!(folder("kept").exists() && folder("recent").exists());
}

#[test]
#[cfg_attr(
    any(windows, not(debug_assertions)),
    ignore = "needs a sandbox and debug assertions"
)]
fn an_edit_that_fails_after_it_was_written_is_not_made_twice_and_a_call_that_always_fails_is_given_up()
 {
    for (failing, told, times) in [
        (Operation::Read, "This call was interrupted", 1),
        (Operation::Rename, "Error: ", 0),
    ] {
        let world = World::new();
        world.require_sandbox();
        let mut editor = world.editor();
        project::prepare(
            &world,
            &mut editor,
            json!({"behaviors": [], "test_command": project::as_a_test("true")}),
            Vec::new(),
        );

        project::script(
            &world,
            vec![project::edit(
                "shipping.py",
                "FLAT_RATE = 495",
                "FLAT_RATE = 495\nFREE_FROM = 5000",
            )],
        );

        // Either every rename in the worktree fails, or the first read of its state after one.
        let tree = world.worktree(NAME, "session");
        let has_renamed = Arc::new(AtomicBool::new(false));
        let renamed = Arc::clone(&has_renamed);
        inject(&tree, move |operation| {
            renamed.fetch_or(operation == Operation::Rename, SeqCst);
            operation == Operation::Rename && failing == Operation::Rename
        });
        inject(&tree.with_file_name("state"), move |operation| {
            operation == Operation::Read
                && failing == Operation::Read
                && has_renamed.swap(false, SeqCst)
        });

        assert_says(
            &editor.take(ActionKind::Confirm),
            DiagnosticCode::Failed,
            "injected fault",
        );
        editor.take(ActionKind::Retry);

        assert!(world.told()[0].starts_with(told), "{:?}", world.told());
        assert_eq!(
            world
                .read(&world.in_session("shipping.py"))
                .matches("FREE_FROM")
                .count(),
            times
        );
    }
}
