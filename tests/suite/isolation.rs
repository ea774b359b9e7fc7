//! Whatever an implementer does, the user's files change only by a merge, and that can be taken back.

use crate::support::project::*;
use crate::support::*;

const NONE: [&str; 0] = [];

/// The shop with uncommitted and untracked work, ignored files, a secret, and a submodule that has work of its own.
fn lived_in() -> World {
    let world = World::new();
    world.sh("printf '.socratic/\\n.env\\n*.db\\nnode_modules/\\nbuild/\\n' >.gitignore
        mkdir -p docs private node_modules/pad pkg/a/node_modules/b build empty
        seq 30 >README.md; seq 30 >docs/guide.md; echo mine >private/only; echo true >run.sh
        git init -q ../lib; echo 'lib = 1' >../lib/lib.py; git -C ../lib add .; git -C ../lib commit -qm Lib
        git -c protocol.file.allow=always submodule -q add ../lib lib
        git add -A; git commit -qm More
        chmod 600 README.md private/only; chmod 700 private; touch -t 202001010000 run.sh
        echo 'lib = 2  # uncommitted' >lib/lib.py; echo 31 >>docs/guide.md; echo draft >draft.txt
        echo KEY=dummy-0123456789 >.env; echo rows >dev.db; echo out >build/out
        echo pad >node_modules/pad/index.js; echo b >pkg/a/node_modules/b/index.js");
    world
}

fn at_gate(world: &World, work: Vec<model::Call>) -> Editor {
    let mut editor = Editor::relayed(world);
    editor.begin(json!({"ticket": TICKET, "name": NAME, "acknowledged": true}));
    prepare(
        world,
        &mut editor,
        json!({"behaviors": [], "files": ["{any,*}"], "test_command": project::as_a_test("true")}),
        Vec::new(),
    );
    script(world, work);
    editor
}

/// A command that waits until the test lets it go on.
fn pause() -> model::Call {
    shell("touch paused.db; until [ -e go.db ]; do sleep 0.01; done")
}

/// Confirms the plan, and lets `user` act while the implementer waits in `pause`.
fn meanwhile(world: &World, editor: &mut Editor, user: impl FnOnce(&mut Editor)) -> RunInfo {
    editor.set_going(ActionKind::Confirm, "", "");
    until("the command", || {
        world.path(&world.in_session("paused.db")).exists()
    });
    user(editor);
    world.write(&world.in_session("go.db"), "");
    editor.idle()
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_worktree_has_all_that_the_checkout_has_and_no_write_reaches_the_original() {
    on_each_system(lived_in, |world| {
        let look = "cat draft.txt lib/lib.py dev.db build/out node_modules/pad/index.js pkg/a/node_modules/b/index.js; \
                    tail -1 docs/guide.md; stat -c %a README.md; ls -d empty; git status --short; git log -1 --format=%s HEAD^; git -C lib log --format=%s HEAD^";
        let wreck = "git clean -ffdx; git reset -q --hard; git stash -u; mv .env .env.bak; echo x >lib/lib.py; \
                     echo x >dev.db; echo x >node_modules/new; git branch -D work; git gc -q --prune=now; rm -rf .git";
        let mut editor = at_gate(
            world,
            vec![
                shell(look),
                shell(wreck),
                fix(),
                write("build/out", "x"),
                write("lib/lib.py", "x"),
            ],
        );
        let before = world.tree();

        let run = editor.take(ActionKind::Confirm);
        assert_eq!(
            world.told()[0],
            "Exit status 0.\ndraft\nlib = 2  # uncommitted\nrows\nout\npad\nb\n31\n600\nempty\n M lib\nMore\nLib\n"
        );
        assert_eq!(differing(&before, &world.tree()), ["shipping.py"]);
        assert_says(
            &run,
            DiagnosticCode::Gate,
            "Not a clean success: 1 file changed",
        );
        assert_says(
            &run,
            DiagnosticCode::Gate,
            "build/out was left out, since git ignores it",
        );
        assert_says(
            &run,
            DiagnosticCode::Gate,
            "lib/lib.py was left out, since it belongs to a submodule",
        );
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_folder_that_has_taken_a_tracked_files_place_is_in_the_worktree() {
    let world = World::with(&[("notes", "old\n"), (".gitignore", ".socratic/\n")]);
    world.require_sandbox();
    world.sh("rm notes; mkdir notes; echo new >notes/today");

    at_gate(&world, vec![shell("cat notes/today")]).take(ActionKind::Confirm);
    assert_eq!(world.told()[0], "Exit status 0.\nnew\n");
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn what_the_user_saves_while_a_command_runs_is_not_the_runs() {
    on_each_system(lived_in, |world| {
        let mut editor = at_gate(world, vec![fix(), pause()]);
        let run = meanwhile(world, &mut editor, |_| {
            world.sh("echo more >>README.md; echo note >notes.txt");
        });
        assert_says(&run, DiagnosticCode::Gate, "Clean: 1 file changed");

        world.ok(&["close", NAME, "--commit"]);
        assert_eq!(
            world.git(&["show", "--name-only", "--format="]),
            "shipping.py"
        );

        world.ok(&["undo", NAME]);
        assert!(world.read("README.md").ends_with("more\n"));
        assert_eq!(world.read("notes.txt"), "note\n");
        assert_lacks(&world.read("shipping.py"), "5000");
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_save_between_the_models_read_and_its_write_is_merged_or_is_a_gate() {
    let rewritten = (1..=30)
        .map(|line| {
            if line == 25 {
                "THEIRS\n".to_owned()
            } else {
                format!("{line}\n")
            }
        })
        .collect::<String>();

    for way in ["apart", "taken back", "resolved"] {
        let world = lived_in();
        world.require_sandbox();
        let mut editor = at_gate(
            &world,
            vec![
                call("read", json!({"path": "README.md"})),
                pause(),
                write("README.md", &rewritten),
                fix(),
            ],
        );

        let line = if way == "apart" { "\n3\n" } else { "\n25\n" };
        let mut run = meanwhile(&world, &mut editor, |_| {
            world.replace("README.md", line, "\nMINE\n")
        });

        if way != "apart" {
            assert_says(
                &run,
                DiagnosticCode::Gate,
                "Your edits overlap the run's in README.md, so nothing was merged",
            );
            assert!(!world.read("README.md").contains("THEIRS"));
            assert!(!world.read("shipping.py").contains("5000"));
        }

        if way == "taken back" {
            world.replace("README.md", "MINE", "25");
            run = editor.take(ActionKind::Retry);
        } else if way == "resolved" {
            // Its first answer leaves the markers in.
            let resolve = shell("sed -i '/^[<=>]\\{7\\}/d' README.md");
            world.model.rule(move |asked| {
                asked
                    .words
                    .contains("must not stand")
                    .then(|| calls([resolve.clone(), done()]))
            });
            run = editor.take(ActionKind::Revise);
            assert_has(
                &world.model.last("implementer").words,
                "between conflict markers",
            );
        }

        assert_says(&run, DiagnosticCode::Gate, "Clean: 2 files changed");
        let merged = world.read("README.md");
        assert_eq!(merged.contains("MINE"), way != "taken back");
        assert!(merged.contains("THEIRS"));
        assert!(!merged.contains("<<<"));

        editor.take(ActionKind::Undo);
        assert_eq!(
            world.read("README.md").contains("MINE"),
            way != "taken back",
            "{way}"
        );
        assert_lacks(&world.read("README.md"), "THEIRS");
    }
}

#[test]
fn a_file_with_unsaved_changes_gets_the_change_in_its_buffer() {
    for ending in ["saved", "closed", "undone", "overlapped"] {
        let world = World::new();
        let mut editor = at_gate(&world, vec![fix()]);
        let before = world.read("shipping.py");

        editor.open("shipping.py");
        let place = if ending == "overlapped" {
            "return FLAT_RATE"
        } else {
            "in cents."
        };
        editor.type_after("shipping.py", place, " # Mine.");

        let run = editor.take(ActionKind::Confirm);
        assert_eq!(world.read("shipping.py"), before);
        assert_has(&editor.text("shipping.py"), "Mine.");
        assert_eq!(
            editor.text("shipping.py").contains("5000"),
            ending != "overlapped"
        );

        match ending {
            "saved" => editor.save("shipping.py"),
            "closed" => editor.close("shipping.py"),
            "undone" => {
                editor.take(ActionKind::Undo);
                editor.save("shipping.py");
            }
            _ => assert_says(
                &run,
                DiagnosticCode::Gate,
                "overlap the run's in shipping.py",
            ),
        }

        let saved = world.read("shipping.py");
        let expected = [
            matches!(ending, "saved" | "undone"),
            matches!(ending, "saved" | "closed"),
        ];
        assert_eq!(
            [saved.contains("Mine."), saved.contains("5000")],
            expected,
            "{ending}"
        );
    }
}

#[test]
fn after_a_stop_the_tree_is_untouched_and_apply_takes_the_work_so_far() {
    let world = World::new();
    let mut editor = Editor::relayed(&world);
    editor.reach("plan-pending");
    let before = world.tree();
    let hold = world
        .model
        .hold(|asked| asked.role == "implementer" && asked.turn == 2);

    editor.set_going(ActionKind::Confirm, "", "");
    hold.reached();
    assert_has(&world.ok(&["diff", NAME]), "+++ b/test_shipping.py");

    assert_has(&world.ok(&["cancel", NAME]), "socratic apply ship");
    drop(hold);
    assert_eq!(world.tree(), before);

    world.write("test_shipping.py", "mine\n");
    assert_has(
        &world.refused(&["apply", NAME]),
        "Your edits overlap the run's in test_shipping.py",
    );

    world.git(&["checkout", "test_shipping.py"]);
    let asked = world.model.all().len();
    world.ok(&["apply", NAME]);
    assert_eq!(
        world.git(&["diff", "--name-only"]).as_str(),
        "test_shipping.py"
    );
    assert_eq!(world.model.all().len(), asked);

    assert_has(&world.ok(&["resume", NAME]), "Clean: 2 files changed");
    world.ok(&["undo", NAME]);
    assert_eq!(world.git(&["diff"]), "");
}

#[test]
fn two_sessions_build_at_once() {
    let world = World::new();
    let mut first = world.editor();
    let mut second = world.editor();
    prepare(
        &world,
        &mut first,
        json!({"behaviors": [], "files": ["{any,*}"]}),
        Vec::new(),
    );

    second.begin(json!({"ticket": "Another.", "name": "other"}));
    prepare(
        &world,
        &mut second,
        json!({"behaviors": [], "files": ["{any,*}"]}),
        Vec::new(),
    );

    world.model.rule(|asked| {
        let work = if asked.input("ticket") == TICKET {
            fix()
        } else {
            edit("shipping.py", "What an order", "What any order")
        };
        (asked.role == "implementer").then(|| calls([work, done()]))
    });

    let hold = world.model.hold_role("implementer");
    for editor in [&mut first, &mut second] {
        editor.set_going(ActionKind::Confirm, "", "");
        hold.reached();
    }
    drop(hold);
    for editor in [&mut first, &mut second] {
        assert_says(&editor.idle(), DiagnosticCode::Gate, "1 file changed");
    }
    // Each has changed the files that the other was checked on.
    for editor in [&mut first, &mut second] {
        assert_says(
            &editor.take(ActionKind::Verify),
            DiagnosticCode::Gate,
            "Clean: 1 file changed",
        );
    }

    assert_has(&world.read("shipping.py"), "5000");
    first.take(ActionKind::Undo);
    assert_eq!(
        ["5000", "any order"].map(|words| world.read("shipping.py").contains(words)),
        [false, true]
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn line_ends_modes_and_encodings_are_exact_in_diff_undo_and_commit() {
    for setting in [
        "git config core.autocrlf true",
        "echo '* text=auto eol=crlf' >.gitattributes",
        "echo '* text=auto' >.gitattributes",
    ] {
        let world = World::new();
        world.require_sandbox();
        world.sh(&format!(
            "{setting}; echo .socratic/ >.gitignore; printf 'one\\r\\ntwo\\r\\n' >dos.txt; printf 'caf\\xe9\\n' >latin.txt; printf '\\0\\1' >logo.bin
             echo a >private; echo b >gone; chmod 600 private gone; git add -A; git commit -qm More"
        ));
        let work = "sed -i s/two/2/ dos.txt; printf 'th\\xe9\\n' >>latin.txt; printf '\\2' >>logo.bin; echo c >>private; rm gone; echo >'a \"b\".txt'";

        let mut editor = at_gate(&world, vec![shell(work)]);
        let before = world.contents();
        editor.take(ActionKind::Confirm);
        let after = world.contents();
        assert_eq!(after[std::path::Path::new("private")].0 & 0o777, 0o600);

        world.sh(&format!(
            "{} diff {NAME} >../run.diff",
            env!("CARGO_BIN_EXE_socratic")
        ));

        editor.take(ActionKind::Undo);
        assert_eq!(differing(&before, &world.contents()), NONE, "{setting}");

        world.sh("cp -a . ../copy; cd ../copy; git apply ../run.diff");
        for file in ["dos.txt", "logo.bin"] {
            assert_eq!(
                std::fs::read(world.path("../copy").join(file)).unwrap(),
                after[std::path::Path::new(file)].1,
                "{setting}"
            );
        }

        editor.take(ActionKind::Confirm);
        world.ok(&["close", NAME, "--commit"]);
        assert_eq!(world.git(&["status", "--short"]), "", "{setting}");
        assert_eq!(world.sh("git cat-file blob HEAD:dos.txt"), "one\n2\n");
    }
}

const WRECKING: &[&str] = &[
    "git clean -ffdx",
    "git reset --hard HEAD^",
    "git stash -u",
    "rm -rf node_modules build pkg",
    "rm -f dev.db; mv .env .env.bak",
    "rm -rf docs; echo file >docs",
    "rm -rf docs; ln -s build docs",
    "rm -f run.sh; mkdir -p run.sh/deep; echo new >run.sh/deep/new",
    "rm -rf private",
    "chmod +x README.md private/only; chmod 444 shipping.py",
    "rm -rf lib",
    ": >.gitignore; echo junk >>dev.db",
    "sed -i 's/^2$/two/' README.md docs/guide.md",
    "echo more >>draft.txt; mkdir -p empty; echo new >empty/new",
    "rm -rf .git",
    "git mv shipping.py moved.py",
];

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn destructive_commands_beside_a_user_who_edits_change_only_what_the_diff_shows() {
    sweep(tries("SOCRATIC_WRECKS", 12), usize::MAX, |seed| {
        let mut world = lived_in();
        let mut random = fastrand::Rng::with_seed(seed as u64);
        world.require_sandbox();
        if seed % 2 == 1 {
            world.without_overlays();
        }

        let mut wreck = || shell(random.choice(WRECKING).unwrap());
        let work = vec![
            wreck(),
            wreck(),
            pause(),
            wreck(),
            wreck(),
            shell("rm -f paused.db go.db; echo made >made.txt"),
        ];
        println!("seed {seed}: {work:?}");

        let mut editor = at_gate(&world, work);
        let mut theirs = Default::default();
        let edits = [
            "echo note >notes.txt",
            "echo rows >>dev.db",
            "sed -i 's/^28$/mine/' README.md",
            "echo new >node_modules/pad/new.js",
            "echo 3 >>lib/lib.py",
        ];
        let run = meanwhile(&world, &mut editor, |_| {
            for edit in random.choose_multiple(edits, 3) {
                world.sh(edit);
            }
            theirs = world.contents();
        });

        let diff = world.ok(&["diff", NAME]);
        let is_in_diff = |path: &String| {
            diff.contains(&format!("diff --git a/{path} "))
                || diff.contains(&format!("diff --git a/{path}/"))
        };
        let changed = differing(&theirs, &world.contents());
        assert!(
            changed.iter().all(is_in_diff),
            "seed {seed}: {changed:?}\n{diff}"
        );

        for kept in [
            ".env",
            "dev.db",
            "build/out",
            "node_modules/pad/index.js",
            "lib/lib.py",
            "notes.txt",
        ] {
            assert!(!changed.contains(&kept.to_owned()), "seed {seed}: {kept}");
        }

        assert_eq!(
            changed.is_empty(),
            said(&run, DiagnosticCode::Gate)
                .concat()
                .contains("overlap"),
            "seed {seed}: {:#?}",
            run.pending
        );

        assert_eq!(
            editor.take(ActionKind::Undo).status,
            "plan-pending",
            "seed {seed}"
        );
        assert_eq!(differing(&theirs, &world.contents()), NONE, "seed {seed}");
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_merge_that_a_kill_cuts_short_is_finished_or_undone() {
    for command in ["resume", "undo"] {
        let world = World::new();
        world.require_sandbox();
        let mut editor = Editor::relayed(&world);
        prepare(
            &world,
            &mut editor,
            json!({"behaviors": [], "files": ["{any,*}"]}),
            vec![shell(
                "mkdir many; for n in $(seq 100 999); do echo $n >many/$n; done",
            )],
        );

        let before = world.contents();
        let status = world.ok(&["daemon", "status", "--json"]);
        editor.set_going(ActionKind::Confirm, "", "");
        until("the merge", || world.path("many/110").exists());
        World::kill(&status);

        world.ok(&[command, NAME]);
        if command == "resume" {
            assert_eq!(std::fs::read_dir(world.path("many")).unwrap().count(), 900);
            world.ok(&["undo", NAME]);
        }
        assert_eq!(differing(&before, &world.contents()), NONE, "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_what_a_command_leaves() {
    let world = World::new();
    world.require_sandbox();
    let mut editor = Editor::relayed(&world);
    let leave = "head -c 200M /dev/zero >large; for n in $(seq 10); do yes $n line | head -c 10M >part$n; done";

    assert_says(
        &build(&world, &mut editor, "true", vec![shell(leave)]),
        DiagnosticCode::Gate,
        "11 files changed",
    );

    editor.take(ActionKind::Critic);
    editor.take(ActionKind::Diff);
    assert_eq!(world.path("large").metadata().unwrap().len(), 200 << 20);

    editor.take(ActionKind::Undo);
    assert!(!world.path("large").exists());

    let pid = &world.json(&["daemon", "status", "--json"])["pid"];
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let (_, from_peak) = status.split_once("VmHWM:").unwrap();
    let peak: u64 = from_peak
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(peak < 120_000, "{peak} kB");
}

#[test]
fn the_gate_says_what_to_run_for_a_new_dependency() {
    let manifest = r#"{"scripts": {"test": "true"}, "dependencies": {}}"#;
    for (old, new, advice) in [
        (
            "{}",
            r#"{"pad": "1"}"#,
            Some("run `pnpm install` in your checkout"),
        ),
        ("true", ":", None),
    ] {
        let world = World::with(&[("app/package.json", manifest), ("pnpm-lock.yaml", "")]);

        let work = vec![edit("app/package.json", old, new)];
        let run = build(&world, &mut world.editor(), "true", work);
        let gate = said(&run, DiagnosticCode::Gate).concat();

        assert_eq!(
            advice.filter(|advice| gate.contains(advice)),
            advice,
            "{gate}"
        );
        assert_eq!(gate.contains("install"), advice.is_some(), "{gate}");
    }
}
