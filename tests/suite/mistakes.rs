//! Slips in the files that people type: each is read as meant, or gets a message that names it.

use crate::support::*;

#[test]
fn a_slip_in_a_plan_is_named() {
    let world = World::new();
    world.editor().reach("plan-pending");
    let clean = world.read(PLAN);

    let slips = [
        (
            "## Selected plan",
            "##Selected plan",
            "until a space follows",
        ),
        ("### Option 2", "### Option B", "An option needs a number"),
        (
            "- Test: `python3 -m unittest`",
            "- Test: `make` and `make check`",
            "more than one command",
        ),
    ];
    for (old, new, message) in slips {
        world.write(PLAN, &clean);
        world.replace(PLAN, old, new);
        assert_has(&world.refused(&["check"]), message);
    }

    world.write(PLAN, &clean.replace("## Selected plan", "##Selected plan"));
    world.editor().take(ActionKind::Fix);
    assert_eq!(world.read(PLAN), clean);

    std::fs::File::options()
        .write(true)
        .open(world.path(SESSION))
        .unwrap()
        .set_len(40 << 20)
        .unwrap();
    assert_has(&world.refused(&["check"]), "larger than 8 MB");
    assert_has(
        &world.refused(&["run", "--dry-run", SESSION]),
        "longer than 4 MB",
    );
}

#[test]
fn a_slip_in_the_settings_is_named() {
    let slips = [
        (
            "[roles]\nsocratic.critic = \"local/m\"",
            "needs quotes: \"socratic.critic\"",
        ),
        (
            "[roles]\ncritic = \"local/m\"",
            "Did you mean `socratic.critic`?",
        ),
        (
            "[limits]\nparallel = \"4\"",
            "`parallel` must be a whole number",
        ),
        (
            "[providers]\nopenai = \"dummy-key\"",
            "`openai` must be a [table].",
        ),
        ("[sandbox]\nread = \"/opt\"", "`read` must be a list"),
        ("on_close = [“true”]", "curly quotes"),
        ("[sandbox]\nread = [\"$HOME/x\"]", "must be a whole path"),
        (
            "[prices.\"local/m\"]\ninput = -1\noutput = 1",
            "not below 0",
        ),
    ];

    let world = World::new();
    for (settings, message) in slips {
        world.settings(settings);
        assert_has(&world.refused(&["doctor"]), message);
    }

    for (bytes, message) in [
        (&b"test = \"caf\xe9\""[..], "not UTF-8"),
        (br#"test = "C:\tools\test""#, "single quotes"),
    ] {
        std::fs::write(world.path("socratic.toml"), bytes).unwrap();
        assert_has(&world.refused(&["check"]), message);
    }
}

#[test]
fn a_thread_has_the_same_findings_however_it_was_saved() {
    let world = World::new();
    let file = "docs/planning/discussions/expiry-retention.md";
    let clean = include_str!("../fixtures/skill/threads/expiry-retention.md");

    for text in [
        clean.to_owned(),
        clean.replace("\n- ", "\n* "),
        clean.replace('\n', "\r"),
        clean.replace("# ", "#\u{a0}"),
    ] {
        world.write(file, &text);
        assert_eq!(
            world.cli(&["check"]).out.matches("[finding]").count(),
            5,
            "{text}"
        );
    }
}

#[test]
fn an_answer_in_a_form_that_is_not_read_is_pointed_out() {
    let world = World::new();
    let clean = include_str!("../fixtures/skill/states/questions-partial/expiring-links.md");

    for line in ["A3: A week.", "3. A week.", "- **Answer 3:** A week."] {
        world.write(
            SESSION,
            &clean.replace(
                "\n## Task evaluation",
                &format!("{line}\n\n## Task evaluation"),
            ),
        );
        assert_says(
            &world.editor().state(),
            DiagnosticCode::Question,
            "start that line with `- Product answer (Q3):`",
        );
    }

    world.write(SESSION, clean);
    assert_lacks(
        &said(&world.editor().state(), DiagnosticCode::Question).concat(),
        "start that line",
    );

    world.replace(SESSION, "## Status\n", "## Status: ");
    assert_says(
        &world.editor().state(),
        DiagnosticCode::Format,
        "On a line of its own",
    );
}

#[test]
fn a_run_is_found_after_its_title_has_been_changed() {
    let mut world = World::new();
    let mut editor = world.editor();
    editor.begin(json!({"workflow": "dialectic", "name": "talk", "ticket": "Greetings"}));
    editor.idle();
    world.restart();

    world.replace(
        ".socratic/dialectic/talk.md",
        "# Dialectic: talk",
        "# On greetings",
    );
    let skills = include_str!("../fixtures/skill/states/questions-pending/expiring-links.md");
    world.write(
        SESSION,
        &skills.replace("# Session: expiring-links", "# Links"),
    );
    world.write(".socratic/dialectic/notes.md", "# On greetings\n");

    let listed = world
        .editor()
        .request("socratic/runs", json!({"roots": [world.project]}))
        .unwrap();
    assert_eq!(
        listed["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| &run["name"])
            .collect::<Vec<_>>(),
        [NAME, "talk"]
    );
}

#[test]
fn a_file_beyond_the_limit_is_named_and_never_dropped_in_silence() {
    let world = World::new();
    let enlarge = |file| {
        std::fs::File::create(world.path(file))
            .unwrap()
            .set_len(33 << 20)
            .unwrap()
    };

    enlarge("shipping.py");
    world.cli(&["dialectic", "--diff", "HEAD"]);
    assert_has(
        &world.model.last("critic").words,
        "shipping.py is larger than 32 MB",
    );

    enlarge("AGENTS.md");
    assert_has(&world.refused(&["check"]), "AGENTS.md is larger than 32 MB");
}

#[test]
fn a_ticket_that_looks_like_a_slip_is_only_text() {
    let world = World::new();
    let mut editor = world.editor();
    editor.begin(
        json!({"name": NAME, "ticket": "##Steps\n<<<<<<< ours\n##\u{a0}Status\n```\n##kept\n```"}),
    );

    assert_eq!(editor.idle().pending[0].code, DiagnosticCode::Question);
    assert_eq!(
        world.model.last("task_context").input("ticket"),
        "**Steps**\n\\<<<<<<< ours\n**Status**\n```\n##kept\n```"
    );
}

#[test]
fn findings_past_the_limit_are_left_out_and_that_is_said() {
    let world = World::new();
    let bullets = "- No.\n".repeat(2005);
    world.write(
        "docs/planning/discussions/x.md",
        &format!("# Discussion: x\n## 1 — Critic\n**Accuracy**\n{bullets}"),
    );
    world.write(
        SESSION,
        include_str!("../fixtures/skill/states/plan-pending/expiring-links.md"),
    );
    let plan = include_str!("../fixtures/skill/states/plan-pending/expiring-links-plan.md");
    world.write(
        PLAN,
        &format!(
            "{plan}\n## CRITIC_REVIEW\ntarget: plan\ntimestamp: 1\n### Missing changes\n{bullets}"
        ),
    );

    let out = world.ok(&["check"]);
    assert_eq!(
        ["[finding]", "Only 2000 findings"].map(|part| out.matches(part).count()),
        [4000, 2]
    );
}
