//! `diff` and `undo` cover exactly what the run did.

use crate::support::project::{edit, prepare, shell, write};
use crate::support::*;

/// A tree with staged, unstaged, untracked and stashed work, and an implementer that changes files in every way.
fn untidy() -> (World, Editor) {
    let world = World::new();
    world.require_sandbox();

    for (file, text) in [
        (".gitattributes", "* text=auto\n"),
        (".gitignore", ".socratic/\nlocal.cfg\n"),
        ("dos.txt", "one\r\ntwo\r\n"),
        ("old/gone.txt", "gone\n"),
        ("run.sh", "true\n"),
    ] {
        world.write(file, text);
    }
    world.commit();

    let mut editor = Editor::relayed(&world);
    let work = vec![
        edit(
            "shipping.py",
            "return FLAT_RATE",
            "return 0 if subtotal >= 5000 else FLAT_RATE",
        ),
        write("new/deep/file.py", "NEW = 1\n"),
        shell(
            "sed -i s/two/2/ dos.txt; rm -r old; chmod +x run.sh; ln -s run.sh link; echo more >> untracked.txt; printf '\\0\\1' > binary; sed -i /local.cfg/d .gitignore",
        ),
    ];
    prepare(&world, &mut editor, json!({"behaviors": []}), work);

    world.write("run.sh", "stashed\n");
    world.git(&["stash", "--quiet"]);
    world.replace("shipping.py", "What an order", "STAGED: what an order");
    world.git(&["add", "shipping.py"]);
    world.replace(
        "shipping.py",
        "FLAT_RATE = 495",
        "FLAT_RATE = 495  # UNSTAGED",
    );
    world.write("untracked.txt", "mine\n");
    world.write("local.cfg", "ignored until the run changes .gitignore\n");
    (world, editor)
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn undo_restores_a_tree_with_the_users_work_byte_for_byte() {
    let (world, mut editor) = untidy();
    let before = world.tree();

    editor.take(ActionKind::Confirm);
    let diff = world.ok(&["diff", NAME]);
    let changed: Vec<&str> = diff
        .lines()
        .filter_map(|line| line.strip_prefix("diff --git a/")?.split(' ').next())
        .collect();
    assert_eq!(
        changed,
        [
            ".gitignore",
            "binary",
            "dos.txt",
            "link",
            "new/deep/file.py",
            "old/gone.txt",
            "run.sh",
            "shipping.py",
            "untracked.txt"
        ]
    );
    let is_the_users = |line: &str| line.contains("STAGED") || line.contains("mine");
    let mut added = diff.lines().filter(|line| line.starts_with('+'));
    assert!(!added.any(is_the_users), "{diff}");

    assert_has(&world.ok(&["undo", NAME]), "plan-pending");
    assert_eq!(world.tree(), before);
    assert!(!world.path("new").exists());
    assert!(!world.path("link").is_symlink());
    assert_eq!(
        world.git(&["status", "--short"]),
        "MM shipping.py\n?? untracked.txt"
    );
    assert_says(&editor.state(), DiagnosticCode::Gate, "Confirm the plan");
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn undo_keeps_later_edits_and_stops_on_a_conflict() {
    let (world, mut editor) = untidy();
    let before = world.read("shipping.py");
    editor.take(ActionKind::Confirm);

    world.replace("shipping.py", "STAGED", "SINCE");
    world.replace("shipping.py", ">= 5000", ">= 6000");
    let edited = world.tree();
    assert_has(
        &world.refused(&["undo", NAME]),
        "overlap the run's changes in shipping.py, so nothing was undone",
    );
    assert_eq!(world.tree(), edited);

    world.replace("shipping.py", ">= 6000", ">= 5000");
    world.ok(&["resume", NAME]);
    assert_eq!(
        world.read("shipping.py"),
        before.replacen("STAGED", "SINCE", 1)
    );
}

#[test]
fn a_cancelled_implementation_is_resumed_or_undone_around_what_the_user_did_meanwhile() {
    for undo in [false, true] {
        let world = World::new();
        let mut editor = world.editor();
        editor.reach("plan-pending");
        let original = world.read("test_shipping.py");

        let hold = world
            .model
            .hold(|asked| asked.role == "implementer" && asked.turn == 2);
        editor.set_going(ActionKind::Confirm, "", "");
        hold.reached();
        editor.take(ActionKind::Cancel);
        drop(hold);

        world.replace(
            "test_shipping.py",
            "import unittest",
            "import unittest  # mine",
        );
        world.write("mine.txt", "mine");

        if !undo {
            assert_says(
                &editor.take(ActionKind::Resume),
                DiagnosticCode::Gate,
                "Clean: 2 files changed",
            );
        }

        editor.take(ActionKind::Undo);
        assert_eq!(
            world.read("test_shipping.py"),
            original.replace("import unittest", "import unittest  # mine")
        );
        assert_eq!(world.read("mine.txt"), "mine");

        assert_says(
            &editor.take(ActionKind::Confirm),
            DiagnosticCode::Gate,
            "Clean: 2 files changed",
        );
    }
}
