//! Files that the original skill has written.

use crate::support::world::{REPOSITORY, copy};
use crate::support::*;
use std::path::Path;

const SESSION: &str = ".socratic/expiring-links.md";
const PLAN: &str = ".socratic/expiring-links-plan.md";

fn fixture(part: &str) -> std::path::PathBuf {
    Path::new(REPOSITORY)
        .join("tests/fixtures/skill")
        .join(part)
}

fn world_at(state: &str) -> World {
    let world = World::with(&[]);
    copy(&fixture("project"), &world.project);
    world.commit();
    copy(&fixture("states").join(state), &world.path(".socratic"));
    world
}

fn editor(world: &World) -> Editor {
    let mut editor = world.editor();
    editor.run = "expiring-links".to_owned();
    editor
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&std::fs::read(fixture("expected.json")).unwrap()).unwrap()
}

/// Checks what a state shows against what `expected.json` says of it. Returns the findings as file and line.
fn check(state: &str, expected: &Value, run: &RunInfo) -> Vec<(String, u64)> {
    assert_eq!(run.status, expected["status"], "{state}");
    assert_eq!(
        json!(
            said(run, DiagnosticCode::Question)
                .iter()
                .map(|message| message.lines().next())
                .collect::<Vec<_>>()
        ),
        expected["open_questions"],
        "{state}"
    );

    let offers = |kind| run.actions(kind).count();
    let waits = match expected["waiting_for"].as_str().unwrap() {
        "answers" => offers(ActionKind::Answer) > 0 && offers(ActionKind::Resume) == 0,
        "next-question" => said(run, DiagnosticCode::Paused)
            .concat()
            .contains("Choosing the next question"),
        "options" => said(run, DiagnosticCode::Paused)
            .concat()
            .contains("Working out the options"),
        "option-choice" => {
            let mut options = run.actions(ActionKind::Approve);
            let recommended = options.find(|option| option.title.ends_with("(recommended)"));
            json!(offers(ActionKind::Approve)) == expected["options"]
                && recommended.unwrap().subject.parse().ok() == expected["recommended"].as_u64()
        }
        // With no approval on this machine, `implementation-pending` shows gate 2 again.
        "plan-confirmation" | "implementation" => offers(ActionKind::Confirm) > 0,
        "close" => offers(ActionKind::Close) == 1,
        _ => run.finished && run.pending.is_empty(),
    };
    assert!(waits, "{state}: {:#?}", run.pending);

    let open: Vec<&Value> = expected["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["open"] == true)
        .collect();
    let shown: Vec<_> = run
        .pending
        .iter()
        .filter(|item| {
            matches!(
                item.code,
                DiagnosticCode::Finding | DiagnosticCode::Unverified
            )
        })
        .collect();
    assert_eq!(shown.len(), open.len(), "{state}");
    for (item, finding) in shown.iter().zip(open) {
        assert_eq!(
            item.code == DiagnosticCode::Unverified,
            finding["file"].is_null(),
            "{state}: {finding}"
        );
        assert_eq!(
            item.message.contains("Your response"),
            finding["answered"] == true,
            "{state}: {finding}"
        );
    }

    shown
        .iter()
        .filter(|item| item.code == DiagnosticCode::Finding)
        .map(|item| (item.file.replace(".socratic/", ""), item.line.into()))
        .collect()
}

#[test]
fn every_state_means_what_expected_json_says_and_opening_it_changes_nothing() {
    for (state, expected) in expected() {
        let world = world_at(&state);
        let before = World::files_in(&world.project);

        let mut editor = editor(&world);
        let places = check(&state, &expected, &editor.idle());

        let found = expected["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["open"] == true && !finding["file"].is_null());
        assert_eq!(
            places,
            found
                .clone()
                .map(|finding| (
                    finding["file"].as_str().unwrap().to_owned(),
                    finding["line"].as_u64().unwrap()
                ))
                .collect::<Vec<_>>(),
            "{state}"
        );

        for finding in found {
            let underlined = editor.underlined(
                &format!(".socratic/{}", finding["file"].as_str().unwrap()),
                "finding",
            );
            assert!(
                underlined
                    .iter()
                    .any(|words| socratic::text::one_line(words) == finding["quote"]),
                "{state}: {finding} in {underlined:?}"
            );
        }

        assert_eq!(World::files_in(&world.project), before, "{state}");
        assert!(world.model.all().is_empty());
    }
}

#[test]
fn the_states_read_the_same_as_people_and_editors_save_them() {
    type Variant = fn(&str) -> String;
    let variants: [Variant; 9] = [
        |text| text.replace('\n', "\r"),
        |text| text.replace("# ", "#\u{a0}"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{}", text.trim_end()),
        |text| format!("---\n# a comment\ntitle: x\n---\n\n{text}"),
        |text| text.replace("\n- ", "\n* ").replace("\n\n", "  \n\n"),
        |text| {
            text.replace("## Status\n", "## STATUS:\n\n**")
                .replace("-pending\n", "-pending**\n")
                .replace("## Selected plan", "## Selected Plan")
        },
        |text| {
            text.replace("Product answer (Q", "**Product Answer (Q")
                .replace("): ", "):** ")
                .replace("### Option 1 —", "### Option 1:")
                .replace("### Option 2 —", "### Option 2 -")
        },
        |text| text.replace("## Ticket\n", "## Ticket\n```\n## Status\nclosed\n```\n"),
    ];

    for (state, expected) in expected() {
        let world = world_at(&state);
        let clean = [SESSION, PLAN].map(|file| (file, world.read(file)));
        let mut editor = editor(&world);

        for (index, variant) in variants.iter().enumerate() {
            for (file, text) in clean.iter().filter(|(_, text)| !text.is_empty()) {
                world.write(file, &variant(text));
            }
            check(
                &format!("{state}, variant {index}"),
                &expected,
                &editor.idle(),
            );
        }
    }
}

#[test]
fn the_loop_resumes_from_every_state() {
    for state in expected().keys() {
        let world = world_at(state);
        world.model.rule(|asked| {
            if asked.role == "codebase_context" {
                let context = json!({
                    "relevant_code": "`web.py:1`", "patterns": "", "constraints": "",
                    "test_seams": "", "resolved_targets": "", "open_questions": [],
                });
                return Some(submit("codebase_context", context));
            }

            let code = std::fs::read_to_string(fixture("project/codes.py")).unwrap();
            let work = [
                project::write("codes.py", &format!("{code}\n# Read.\n")),
                call(
                    "submit_implementer",
                    json!({"status": "DONE", "built": "A comment."}),
                ),
            ];
            (asked.role == "implementer").then(|| calls(work))
        });

        assert!(editor(&world).reach("closed").finished, "{state}");
        if state == "implementation-pending" {
            let implementer = world.model.last("implementer");
            assert_has(
                implementer.input("developer_annotations"),
                "inside a single transaction",
            );
            assert_has(
                implementer.input("checks"),
                "`python3 -m unittest` passes now",
            );
        }
    }
}

#[test]
fn our_session_and_plan_have_the_skills_headings_and_statuses() {
    let world = World::new();
    world.model.queue(
        "task_evaluator",
        [submit(
            "task_evaluator",
            json!({
                "verdict": "insufficient",
                "gaps": ["Vague."],
                "clarifying_questions": ["Which?"],
            }),
        )],
    );

    let mut editor = world.editor();
    for status in [
        "questions-pending",
        "clarification-pending",
        "grilling-pending",
        "option-pending",
        "plan-pending",
        "done-pending-close",
        "closed",
    ] {
        editor.reach(status);
        assert_has(
            &world.read(crate::support::SESSION),
            &format!("## Status\n{status}\n"),
        );
    }

    let headings = |text: &str| -> Vec<String> {
        text.lines()
            .filter(|line| {
                (line.starts_with("## ") || line.starts_with("### Test"))
                    && !line.contains("CRITIC")
                    && !line.contains("verify")
            })
            .map(str::to_owned)
            .collect()
    };
    for (ours, theirs) in [
        (crate::support::SESSION, "expiring-links.md"),
        (crate::support::PLAN, "expiring-links-plan.md"),
    ] {
        assert_eq!(
            headings(&world.read(ours)),
            headings(&std::fs::read_to_string(fixture("states/closed").join(theirs)).unwrap())
        );
    }
}

#[test]
fn a_session_that_the_skill_is_writing_is_followed_live_with_no_model() {
    let world = World::with(&[("packages/api/package.json", "{}")]);
    world.raw_settings("");
    let mut editor = world.editor();
    editor.sync();

    for root in ["", "packages/api/"] {
        let session = format!("{root}{SESSION}");
        let plan = format!("{root}{PLAN}");

        copy(
            &fixture("states/questions-pending"),
            &world.path(&format!("{root}.socratic")),
        );
        editor.wait(|editor| editor.diagnostics(&session).len() == 3);

        copy(
            &fixture("states/option-pending"),
            &world.path(&format!("{root}.socratic")),
        );
        editor.wait(|editor| {
            editor.diagnostics(&session).is_empty() && editor.diagnostics(&plan).len() == 1
        });

        std::fs::remove_dir_all(world.path(&format!("{root}.socratic"))).unwrap();
        editor.wait(|editor| editor.diagnostics(&plan).is_empty());

        copy(
            &fixture("states/questions-partial"),
            &world.path(&format!("{root}.socratic")),
        );
        editor.wait(|editor| editor.diagnostics(&session).len() == 2);
    }
}

#[test]
fn with_no_model_a_choice_is_recorded_and_the_message_says_what_to_do() {
    let world = world_at("option-pending");
    world.raw_settings("");
    assert_says(
        &editor(&world).take_with(ActionKind::Approve, "3", ""),
        DiagnosticCode::Failed,
        "Set ANTHROPIC_API_KEY",
    );
    assert_has(
        &world.read(SESSION),
        "## Selected option\nOption 3 — Sign the deadline into the code.",
    );
}

#[test]
fn what_cannot_be_understood_is_named_on_its_line() {
    let cases = [
        (
            SESSION,
            "\noption-pending",
            "\noption-pendng",
            "option-pendng",
            "is not a status",
        ),
        (
            SESSION,
            "## Product questions",
            "## Engineering questions",
            "## Engineering questions",
            "early version",
        ),
        (
            PLAN,
            "### Option 1",
            "## Option 1",
            "## Option 1 — Check the deadline on read",
            "early version",
        ),
        (
            PLAN,
            "## Recommendation",
            "```\n## Recommendation",
            "```",
            "never closed",
        ),
        (
            PLAN,
            "## Recommendation",
            "## Options",
            "## Options",
            "above already",
        ),
        (
            PLAN,
            "## Recommendation",
            "<<<<<<< HEAD\n\n## Recommendation",
            "<<<<<<<",
            "merge conflict",
        ),
        (
            PLAN,
            "### Option 3",
            "### Option 2",
            "### Option 2 — Sign the deadline into the code",
            "two options 2",
        ),
    ];

    for (file, old, new, words, cause) in cases {
        let world = world_at("option-pending");
        world.replace(file, old, new);

        let mut editor = editor(&world);
        let run = editor.idle();
        assert_says(&run, DiagnosticCode::Format, cause);
        assert_eq!(editor.underlined(file, "format"), [words]);
        assert_eq!(run.actions(ActionKind::Approve).count(), 0);

        if cause == "is not a status" {
            assert_says(
                &editor.choose(file, words, "Change the status to option-pending"),
                DiagnosticCode::Gate,
                "Choose an option",
            );
        }
    }
}

#[test]
fn other_tools_files_are_left_alone_and_other_encodings_are_named() {
    let world = world_at("option-pending");
    world.write(".socratic/notes.md", "# Notes\n\n## Status\nnonsense\n");
    let utf16: Vec<u8> = format!("\u{feff}{}", world.read(SESSION))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    std::fs::write(world.path(SESSION), utf16).unwrap();

    let mut editor = editor(&world);
    assert_eq!(
        editor.request("socratic/runs", json!({})).unwrap()["runs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        said(&editor.idle(), DiagnosticCode::Format),
        ["The file is not UTF-8. Save it as UTF-8."]
    );
    assert!(editor.diagnostics(".socratic/notes.md").is_empty());
}
