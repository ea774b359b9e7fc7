//! The engine under a made-up workflow with a fan-out and a task graph.

use crate::support::*;
use socratic::doc::patch::Patch;
use socratic::flow::{
    Cx, Flow, GraphNode, Halt, Key, KeyPath, NodeProgress, NodeState, Reads, Role, Step, Tier,
    Transaction, Workflow, cycle,
};

const WORKER: Role = Role {
    workflow: "toy",
    name: "worker",
    tier: Tier::Fast,
    reads: Reads::Nothing,
    prompt: "Call submit_worker.",
};
const FILE: &str = ".socratic/toy.md";

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Worked {
    well: bool,
}

fn key(group: &str, number: usize) -> Key<Worked> {
    KeyPath::ROOT.join(group).key(number)
}

fn work(cx: &mut Cx, key: Key<Worked>) -> Flow<Worked> {
    cx.agent(&key, || {
        Step::new(&WORKER, key.as_str()).input("task", key.as_str())
    })
}

/// Six at once, then a diamond (0 before 1 and 2, those before 3) beside a chain (4 before 5).
fn toy(cx: &mut Cx) -> Flow<()> {
    cx.main(FILE)?;
    cx.all(0..6, |cx, branch| work(cx, key("fan", branch)))?;

    let dependencies = [vec![], vec![0], vec![0], vec![1, 2], vec![], vec![4]];
    let node = |(task, depends_on)| {
        let progress = match cx.fact(&key("task", task)) {
            Some(Worked { well: true }) => NodeProgress::Succeeded,
            Some(Worked { well: false }) => NodeProgress::GivenUp,
            None => NodeProgress::NotBegun,
        };
        GraphNode {
            depends_on,
            progress,
        }
    };
    let nodes: Vec<GraphNode> = dependencies.into_iter().enumerate().map(node).collect();
    let states = cx.graph(&nodes, |cx, task| {
        work(cx, key("task", task)).err().unwrap()
    });

    cx.view.status = format!("{states:?}");
    if states.into_iter().all(NodeState::is_final) {
        Ok(())
    } else {
        Err(Halt::Waiting)
    }
}

const TOY: Workflow = Workflow {
    name: "toy",
    folders: &[".socratic"],
    companions: &[],
    roles: &[&WORKER],
    starts: &[],
    recognise: |file, _| (file == FILE).then(|| "toy".to_owned()),
    begin: |_, _, _| {
        Ok(Transaction::go().patch(
            FILE,
            Patch::Create {
                text: "# Toy\n".to_owned(),
            },
        ))
    },
    run: toy,
};

fn toy_world() -> World {
    let mut world = World::new();
    world.workflows = &[&TOY];
    world.model.rule(|asked| {
        Some(submit(
            "worker",
            json!({"well": asked.input("task") != "task/4"}),
        ))
    });
    world
}

fn begin(world: &World) -> Editor {
    let mut editor = world.editor();
    editor.begin(json!({"workflow": "toy", "name": "toy"}));
    editor
}

fn asked_for(world: &World, task: &str) -> usize {
    world
        .model
        .all()
        .iter()
        .filter(|asked| asked.input("task").starts_with(task))
        .count()
}

#[test]
fn a_fan_out_starts_together_within_the_limit() {
    for limit in [6, 2] {
        let world = toy_world();
        world.settings(&format!("[limits]\nparallel = {limit}"));
        let hold = world
            .model
            .hold(|asked| asked.input("task").starts_with("fan"));

        let mut editor = begin(&world);
        for _ in 0..limit {
            hold.reached();
        }
        assert_eq!(
            said(&editor.state(), DiagnosticCode::Running)[0]
                .matches("waiting its turn")
                .count(),
            6 - limit
        );
        assert_eq!(world.model.all().len(), limit);

        drop(hold);
        assert!(editor.idle().finished);
    }
}

#[test]
fn a_task_waits_for_its_own_dependencies_only_and_a_parked_one_blocks_only_its_dependants() {
    let world = toy_world();
    let hold = world.model.hold(|asked| asked.input("task") == "task/1");

    let mut editor = begin(&world);
    until("the rest of the graph", || {
        editor.state().status
            == "[Succeeded, Active(Waiting), Succeeded, WaitingForDependencies, GivenUp, Blocked]"
    });
    assert_eq!(asked_for(&world, "task/3"), 0);

    drop(hold);
    assert_eq!(
        editor.idle().status,
        "[Succeeded, Succeeded, Succeeded, Succeeded, GivenUp, Blocked]"
    );
    assert_eq!(asked_for(&world, "task/5"), 0);
}

#[test]
fn one_failed_branch_is_retried_alone_also_after_a_restart() {
    let mut world = toy_world();
    let model = world.model.clone();
    world.model.rule(move |asked| {
        (asked.input("task") == "fan/3" && model.all().len() <= 6)
            .then(|| Reply::Status(400, None, "No.".to_owned()))
    });

    assert_eq!(said(&begin(&world).idle(), DiagnosticCode::Failed).len(), 1);

    world.restart();
    let mut editor = world.editor();
    editor.run = "toy".to_owned();
    assert!(editor.take_with(ActionKind::Retry, "fan/3", "").finished);
    assert_eq!(asked_for(&world, "fan/3"), 2);
    assert_eq!(asked_for(&world, "fan"), 7);
}

#[test]
fn a_cycle_is_found_without_the_tasks_that_only_wait_on_it() {
    assert_eq!(
        cycle(&[vec![1], vec![2], vec![3, 1], vec![]]),
        Some(vec![1, 2])
    );
    assert_eq!(cycle(&[vec![], vec![0]]), None);
}

#[test]
fn a_fault_in_a_workflow_shows_on_its_run_and_the_server_goes_on() {
    const FAULTY: Workflow = Workflow {
        run: |cx| {
            assert!(!cx.main(FILE)?.text().contains("poison"));
            Ok(())
        },
        ..TOY
    };

    let mut world = World::new();
    world.workflows = &[&FAULTY];
    let mut editor = begin(&world);

    world.write(FILE, "# poison\n");
    assert_says(
        &editor.state(),
        DiagnosticCode::Failed,
        "socratic itself has a fault",
    );

    world.write(FILE, "# Toy\n");
    assert!(editor.state().finished);
}

#[test]
fn a_fault_in_taking_a_result_stops_its_step_and_the_server_goes_on() {
    const FAULTY: Workflow = Workflow {
        run: |cx| {
            cx.main(FILE)?;
            let step = || Step::new(&WORKER, "work").input("task", "work");
            cx.agent::<Worked>(&Key::new("work"), || {
                step().writes(|_, _| panic!("a fault"))
            })?;
            Ok(())
        },
        ..TOY
    };
    let mut world = toy_world();
    world.workflows = &[&FAULTY];

    let run = begin(&world).idle();

    assert_says(&run, DiagnosticCode::Failed, "socratic itself has a fault");
    assert_eq!(run.actions(ActionKind::Retry).count(), 1);
    assert_eq!(world.model.all().len(), 1);
}

#[test]
fn a_fault_on_a_file_that_is_found_at_the_start_spares_the_other_runs() {
    const FAULTY: Workflow = Workflow {
        recognise: |file, text| {
            assert!(!file.contains("poison"));
            (TOY.recognise)(file, text)
        },
        ..TOY
    };
    let mut world = toy_world();
    world.workflows = &[&FAULTY];
    world.write(".socratic/poison.md", "# Poison\n");
    world.write(FILE, "# Toy\n");

    let listed = world
        .editor()
        .request("socratic/runs", Value::Null)
        .unwrap();

    assert_eq!(listed["runs"][0]["name"], "toy");
}
