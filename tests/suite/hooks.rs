//! Commits, with the hooks that projects really have.

use crate::support::project::*;
use crate::support::*;

const CONVENTIONAL: &str = "#!/bin/sh\nhead -1 \"$1\" | grep -qE '^(feat|fix): ' || { echo 'Start with feat: or fix:'; exit 1; }\n";
const UNTIDY: &str = "rate = 1   \n";
/// Trims lines, and fails if it has.
const TRIM: &str = "#!/bin/sh\ngrep -q ' $' \"$@\" || exit 0\nsed -i 's/ *$//' \"$@\"\nexit 1\n";

fn shop() -> World {
    World::with(&[
        ("socratic.toml", "test = \"python3 rates.py\"\n"),
        ("rates.py", ""),
        (".gitignore", ".socratic/\n"),
        ("notes.txt", "mine  \n"),
    ])
}

fn with_husky() -> World {
    let world = shop();
    world.add_node_modules();
    world.write_program("trim", &TRIM.replace("exit 1", ""));
    world.write(
        "package.json",
        r#"{"lint-staged": {"*.{py,txt}": "./trim"}}"#,
    );
    world.write(".husky/pre-commit", "npx lint-staged\n");
    world.sh("npx husky");
    world.commit();
    world
}

fn with_pre_commit() -> World {
    let world = shop();
    world.write_program("trim", TRIM);
    world.write(
        ".pre-commit-config.yaml",
        "repos:\n- repo: local\n  hooks:\n  - {id: trim, name: trim, entry: ./trim, language: script}\n",
    );
    world.commit();
    world.sh("pre-commit install --install-hooks");
    world
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn what_husky_and_pre_commit_reformat_is_kept_and_tested() {
    for make in [with_husky, with_pre_commit] {
        on_each_system(make, |world| {
            let mut editor = Editor::relayed(world);
            build(
                world,
                &mut editor,
                "python3 rates.py",
                vec![
                    write("rates.py", UNTIDY),
                    shell("git clean -fdx .husky; rm -rf .git/hooks"),
                ],
            );

            world.write("notes.txt", "mine, and unstaged  \n");
            world.ok(&["close", NAME, "--commit"]);
            assert_eq!(
                [world.sh("git show HEAD:rates.py"), world.read("rates.py")],
                ["rate = 1\n"; 2]
            );
            assert_eq!(world.git(&["status", "--short"]), " M notes.txt");
            assert_eq!(world.read("notes.txt"), "mine, and unstaged  \n");
            assert_has(
                &world.ok(&["log", NAME]),
                "on what the hook has reformatted",
            );

            let asked = world.model.asked("implementer").len();
            assert_eq!(
                run_task(world, &mut editor, vec![write("more.py", UNTIDY)]).status,
                "done"
            );
            assert_eq!(world.read("more.py"), "rate = 1\n");
            assert_eq!(world.model.asked("implementer").len() - asked, 2);
        });
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_hook_that_breaks_the_tests_or_refuses_commits_nothing() {
    for (hook, message) in [
        (
            "echo broken >>rates.py; git add rates.py",
            "has new failures",
        ),
        (
            "echo more >>notes.txt; echo No.; exit 1",
            "hook refused:\n  No.",
        ),
    ] {
        let world = shop();
        world.require_sandbox();
        world.write_program(".git/hooks/pre-commit", &format!("#!/bin/sh\n{hook}\n"));

        build(
            &world,
            &mut Editor::relayed(&world),
            "python3 rates.py",
            vec![write("rates.py", UNTIDY)],
        );

        let before = world.contents();
        assert_has(&world.refused(&["close", NAME, "--commit"]), message);
        if message.contains("No.") {
            world.cli(&["revise", NAME, "Mend that."]);
            assert_has(
                &world.model.last("implementer").words,
                "Your work could not be committed",
            );
        }

        assert_eq!(world.git(&["log", "--format=%s"]).as_str(), "Step");
        assert_eq!(world.contents(), before);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn the_implementer_writes_the_subject_and_a_refusal_retries_only_the_message() {
    for as_task in [false, true] {
        let world = shop();
        world.require_sandbox();
        world.sh("git commit -q --allow-empty -m 'fix: round down'");
        world.write_program(".git/hooks/commit-msg", CONVENTIONAL);
        world.write_program(".git/hooks/pre-commit", "#!/bin/sh\ntrue\n");

        let submit = |message: &str| {
            call(
                "submit_implementer",
                json!({"status": "DONE", "built": "A rate.", "commit_message": message}),
            )
        };
        let reword = calls([write("rates.py", "unreviewed"), submit("feat: add a rate")]);
        let first = calls([write("rates.py", "rate = 1\n"), submit("Add a rate")]);

        let mut editor = Editor::relayed(&world);
        if as_task {
            plan_task(&world, &mut editor, "go");
        } else {
            prepare(
                &world,
                &mut editor,
                json!({"behaviors": [], "files": ["{any,*}"]}),
                Vec::new(),
            );
        }

        world.model.rule(move |asked| {
            let was_refused = asked.words.contains("Start with feat:");
            let reply = if was_refused { &reword } else { &first };
            (asked.role == "implementer").then(|| reply.clone())
        });

        editor.take(ActionKind::Confirm);
        if !as_task {
            world.ok(&["close", NAME, "--commit"]);
        }

        assert_eq!(world.git(&["log", "-1", "--format=%B"]), "feat: add a rate");
        assert_eq!(
            [world.sh("git show HEAD:rates.py"), world.read("rates.py")],
            ["rate = 1\n"; 2]
        );
        assert_has(
            world.model.last("implementer").input("recent_commits"),
            "fix: round down",
        );
        assert_eq!(
            ["implementer", "quality_reviewer"].map(|role| world.model.asked(role).len()),
            [2, usize::from(as_task)]
        );
        assert_eq!(
            world
                .ok(&["log", &editor.run])
                .matches("hooks/pre-commit")
                .count(),
            1
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_message_that_is_never_accepted_ends_at_a_bound_and_the_user_can_give_one() {
    let world = shop();
    world.require_sandbox();
    world.write_program(".git/hooks/commit-msg", CONVENTIONAL);
    build(
        &world,
        &mut Editor::relayed(&world),
        "true",
        vec![write("rates.py", "rate = 1\n")],
    );

    let stubborn = submit(
        "implementer",
        json!({"status": "DONE", "built": "It.", "commit_message": "Mine"}),
    );
    world.model.rule(move |_| Some(stubborn.clone()));

    assert_has(
        &world.refused(&["close", NAME, "--commit"]),
        "a `--message` of your own",
    );

    world.replace("rates.py", "1", "2");
    world.ok(&[
        "close",
        NAME,
        "--commit",
        "--message",
        "fix: by hand",
        "--include-edits",
    ]);
    assert_eq!(
        world.sh("git log -1 --format=%s; git show HEAD:rates.py"),
        "fix: by hand\nrate = 2\n"
    );
}

#[test]
fn a_commit_is_refused_during_a_merge_and_asked_about_on_another_branch() {
    let world = shop();
    world.sh("git switch -qc main; echo theirs >other.txt; git add .; git commit -qm Other; git switch -q work; git commit -q --allow-empty -m Ours");
    build(
        &world,
        &mut Editor::relayed(&world),
        "true",
        vec![write("rates.py", "rate = 1\n")],
    );

    world.git(&["merge", "--no-commit", "main"]);
    assert_has(
        &world.refused(&["close", NAME, "--commit"]),
        "A merge is under way",
    );

    world.sh("git merge --abort; git switch -q main");
    assert_has(
        &world.refused(&["close", NAME, "--commit"]),
        "The work began on work, and you are now on main",
    );
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Other");

    world.ok(&["confirm", NAME, "--yes"]);
    assert_eq!(
        world.sh("git show --name-only --format= main; git status --short"),
        "rates.py\n"
    );
}

#[test]
fn with_no_sandbox_a_hook_is_a_question() {
    let mut world = shop();
    world.only_programs(&["git", "python3"]);
    world.write_program(
        ".git/hooks/commit-msg",
        "#!/bin/sh\necho 'Checked: yes' >>\"$1\"\n",
    );
    build(
        &world,
        &mut Editor::relayed(&world),
        "python3 rates.py",
        vec![write("rates.py", "rate = 1\n")],
    );

    assert_has(
        &world.refused(&["close", NAME, "--commit"]),
        "with all your rights",
    );

    world.ok(&["confirm", NAME, "--yes"]);
    assert_has(&world.git(&["log", "-1"]), "Checked: yes");
}
