//! Runs that a released version has left behind open whole, and go on where they stood.
//!
//! `tests/released/FORMAT/` holds them. On a release's own commit, `SOCRATIC_RECORD=FORMAT cargo test upgrade` records its set.

use crate::support::cast::{file_of, staged_plan};
use crate::support::model::Asked;
use crate::support::world::REPOSITORY;
use crate::support::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

struct Case {
    name: &'static str,
    world: fn() -> World,
    request: fn() -> Value,
    /// The model call in which the run is left, or else the status.
    left_in: Option<fn(&Asked) -> bool>,
    left_at: &'static str,
}

fn session() -> Value {
    json!({"workflow": "socratic", "ticket": TICKET})
}

fn with_plan() -> World {
    let world = forge::project();
    world.write("plan.md", &staged_plan(&["nothing", "Stage 1"]));
    world.commit();
    forge::cast_planning(&world);
    world
}

fn for_building() -> World {
    let world = forge::project();
    forge::cast(&world, &forge::CLI, "issue", true);
    world
}

fn cases() -> Vec<Case> {
    let dialogue = || json!({"workflow": "dialogue", "ticket": "", "documents": ["plan.md"]});
    let dialectic = || json!({"workflow": "dialectic", "ticket": "Greetings"});
    let tasks = || json!({"workflow": "tasks", "ticket": "", "plan": "plan.md"});
    let interview = || json!({"workflow": "interview", "ticket": "A greeter"});
    let planning = || json!({"workflow": "planning", "ticket": "A greeter"});
    let building =
        || json!({"workflow": "building", "ticket": "", "issues": ["issue.md"], "surface": "cli"});
    let midway = |name, world, request, left_in| Case {
        name,
        world,
        request,
        left_in: Some(left_in),
        left_at: "",
    };
    let at = |name, world, request, left_at| Case {
        name,
        world,
        request,
        left_in: None,
        left_at,
    };

    vec![
        at("session-at-gate-2", World::new, session, "plan-pending"),
        midway("session-midway", World::new, session, |asked| {
            asked.role == "implementer" && asked.turn == 2
        }),
        at(
            "session-at-last-gate",
            World::new,
            session,
            "done-pending-close",
        ),
        at("session-finished", World::new, session, ""),
        midway("dialogue-midway", with_plan, dialogue, |asked| {
            asked.role == "lead"
        }),
        at("dialogue-finished", with_plan, dialogue, ""),
        midway("dialectic-midway", with_plan, dialectic, |asked| {
            asked.role == "referee"
        }),
        at("dialectic-finished", with_plan, dialectic, ""),
        midway("tasks-midway", with_plan, tasks, |asked| {
            asked.role == "quality_reviewer" && file_of(asked) == "t2.py"
        }),
        at("tasks-finished", with_plan, tasks, ""),
        midway("interview-midway", with_plan, interview, |asked| {
            asked.role == "spec_writer"
        }),
        at("interview-finished", with_plan, interview, ""),
        midway("planning-midway", with_plan, planning, |asked| {
            asked.role == "issue_critic"
        }),
        at("planning-finished", with_plan, planning, ""),
        midway("building-in-review", for_building, building, |asked| {
            asked.role == "spec_reviewer"
        }),
        midway("building-in-evaluation", for_building, building, |asked| {
            asked.role == "evaluator" && asked.turn == 1
        }),
        at("building-finished", for_building, building, ""),
    ]
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Binary { hex: String },
}

/// What a run did from where it was left to its end.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Rest {
    status: String,
    requests: Vec<(String, usize)>,
    baselines: usize,
    code: BTreeMap<PathBuf, String>,
}

#[derive(Serialize, Deserialize)]
struct Recording {
    status: String,
    pending: Vec<DiagnosticCode>,
    diff: String,
    rest: Rest,
    files: BTreeMap<String, Content>,
}

/// What differs from one machine and test to the next, each with the word that stands for it.
fn places(world: &World) -> [(String, &'static str); 3] {
    let run = socratic::store::Store {
        folder: world.state(),
    }
    .run(&world.project, NAME)
    .0;
    let base = world.home.parent().unwrap();
    let root_name = run.parent().unwrap().file_name().unwrap();

    [
        (base.display().to_string(), "@WORLD@"),
        (root_name.display().to_string(), "@ROOT@"),
        (REPOSITORY.to_owned(), "@TOOLS@"),
    ]
}

fn pack(world: &World) -> BTreeMap<String, Content> {
    let portable = |text: &str| {
        places(world)
            .iter()
            .fold(text.to_owned(), |text, (own, word)| text.replace(own, word))
    };
    let base = world.home.parent().unwrap();
    let is_kept = |path: &Path| {
        path.starts_with(&world.project) || path.starts_with(world.state().join("runs"))
    };

    let files = World::files_in(base)
        .into_iter()
        .filter(|(path, _)| is_kept(&base.join(path)));
    files
        .filter(|(path, _)| path.extension().is_none_or(|ending| ending != "sample"))
        .map(|(path, bytes)| {
            let content = match str::from_utf8(&bytes) {
                Ok(text) => Content::Text(portable(text)),
                Err(_) => Content::Binary {
                    hex: bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
                },
            };
            (portable(path.to_str().unwrap()), content)
        })
        .collect()
}

fn unpack(world: &World, files: &BTreeMap<String, Content>) {
    let local = |text: &str| {
        places(world)
            .iter()
            .fold(text.to_owned(), |text, (own, word)| text.replace(word, own))
    };
    std::fs::remove_dir_all(&world.project).unwrap();

    for (path, content) in files {
        let bytes = match content {
            Content::Text(text) => local(text).into_bytes(),
            Content::Binary { hex } => (0..hex.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
                .collect(),
        };
        let path = world.home.with_file_name(local(path));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
}

/// Takes the obvious decisions until the run has ended, stands at `status`, or `is_left`.
fn drive(editor: &mut Editor, status: &str, is_left: impl Fn() -> bool) -> RunInfo {
    loop {
        until("the run to stand still", || {
            is_left() || !editor.state().running
        });
        let run = editor.state();
        if is_left() || run.finished || run.status == status {
            return run;
        }

        let kinds = [
            ActionKind::Resume,
            ActionKind::Accept,
            ActionKind::Answer,
            ActionKind::Approve,
            ActionKind::Confirm,
            ActionKind::Close,
        ];
        let kind = kinds
            .into_iter()
            .find(|kind| run.actions(*kind).count() > 0);
        let kind = kind.unwrap_or_else(|| panic!("stuck at {}: {:#?}", run.status, run.pending));
        let is_answer = kind == ActionKind::Answer;
        editor.set_going(kind, "", if is_answer { "Every customer." } else { "" });
    }
}

fn finish(world: &mut World) -> Rest {
    let asked_before = world.model.all().len();
    let status = drive(&mut world.editor(), "", || false).status;
    world.restart();

    let requests = world.model.all()[asked_before..]
        .iter()
        .map(|asked| (asked.role.clone(), asked.turn))
        .collect();
    let baselines = world
        .ok(&["log", NAME])
        .matches("before any change")
        .count();
    world.ok(&["daemon", "stop"]);

    let files = world
        .tree()
        .into_iter()
        .filter(|(path, _)| path.extension().is_some_and(|ending| ending == "py"));
    let code = files
        .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
        .collect();

    Rest {
        status,
        requests,
        baselines,
        code,
    }
}

/// The run's status, the codes of what is pending, and its diff.
fn look(world: &World) -> (String, Vec<DiagnosticCode>, String) {
    let run = &world.json(&["status", NAME, "--json"])["runs"][0];
    let codes = run["pending"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| DiagnosticCode::deserialize(&item["code"]).unwrap());
    let seen = (
        run["status"].as_str().unwrap().to_owned(),
        codes.collect(),
        world.ok(&["diff", NAME]),
    );
    world.ok(&["daemon", "stop"]);
    seen
}

fn record(case: &Case) -> Recording {
    let mut world = (case.world)();
    let hold = world.model.hold(case.left_in.unwrap_or(|_| false));
    let mut editor = world.editor();
    let mut request = (case.request)();
    request["name"] = NAME.into();

    editor.begin(request);
    drive(&mut editor, case.left_at, || hold.is_reached());
    world.restart();
    drop(hold);

    let files = pack(&world);
    let (status, pending, diff) = look(&world);
    Recording {
        status,
        pending,
        diff,
        files,
        rest: finish(&mut world),
    }
}

fn restored(format: &str, name: &str) -> (World, Recording) {
    let case = cases().into_iter().find(|case| case.name == name).unwrap();
    let path = format!("{REPOSITORY}/tests/released/{format}/{name}.json");
    let recording: Recording =
        serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let world = (case.world)();
    unpack(&world, &recording.files);
    (world, recording)
}

fn changed_lines(diff: &str) -> Vec<&str> {
    diff.lines()
        .filter(|line| line.starts_with(['+', '-']))
        .collect()
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn every_workflow_opens_as_it_was_left_and_repeats_no_step() {
    World::empty().require_sandbox();

    if let Ok(format) = std::env::var("SOCRATIC_RECORD") {
        let folder = PathBuf::from(format!("{REPOSITORY}/tests/released/{format}"));
        std::fs::create_dir_all(&folder).unwrap();
        for case in cases() {
            std::fs::write(
                folder.join(format!("{}.json", case.name)),
                format!("{:#}\n", json!(record(&case))),
            )
            .unwrap();
        }
    }

    sweep(cases().len(), usize::MAX, |index| {
        let name = cases()[index].name;
        let (mut world, recording) = restored("1", name);

        let (status, pending, diff) = look(&world);
        assert_eq!(status, recording.status, "{name}");
        assert_eq!(pending, recording.pending, "{name}");
        assert_eq!(
            changed_lines(&diff),
            changed_lines(&recording.diff),
            "{name}"
        );

        assert_eq!(finish(&mut world), recording.rest, "{name}");
        assert!(!world.path(".claude").exists(), "{name}");
    });
}

#[test]
fn a_released_sessions_changes_can_still_be_undone() {
    for name in ["session-midway", "session-at-last-gate", "session-finished"] {
        let (world, _) = restored("1", name);
        assert_has(&world.git(&["status", "--short"]), " M test_shipping.py");
        assert_has(&world.ok(&["undo", NAME]), "plan-pending");
        assert_eq!(world.git(&["status", "--short"]), "?? .gitignore", "{name}");
    }
}

#[test]
fn a_fact_that_cannot_be_read_stops_the_run_and_repeats_nothing() {
    let (world, _) = restored("1", "session-midway");
    let journal = socratic::store::Store {
        folder: world.state(),
    }
    .run(&world.project, NAME)
    .journal();
    world.replace(journal.to_str().unwrap(), "\"green\"", "\"passed\"");

    assert_has(
        &world.refused(&["resume", NAME]),
        "cannot read the run's record of `build/baseline/",
    );
    assert_eq!(
        world
            .ok(&["log", NAME])
            .matches("before any change")
            .count(),
        1
    );
    assert!(world.model.all().is_empty());
}
