//! A worktree is enough like the checkout for real toolchains to run in it.

use crate::support::project::*;
use crate::support::world::REPOSITORY;
use crate::support::*;

const LEDGER: &str = ".socratic/runs/go.md";

/// Runs a task whose change the tests must see: they fail before it, and pass after it.
#[track_caller]
fn assert_tests_the_tasks_code(world: &World, test: &str, work: Vec<model::Call>) {
    world.write(
        "socratic.toml",
        &format!("test = {:?}\n", project::as_a_test(test)),
    );
    world.commit();

    let run = run_task(world, &mut world.editor(), work);
    assert_eq!(
        run.status,
        "done",
        "{:#?}\n{}",
        run.pending,
        world.read(LEDGER)
    );

    assert_has(
        world.model.last("implementer").input("checks"),
        "fails already",
    );
    assert!(
        !world.read(LEDGER).contains("Known failures"),
        "{}",
        world.ok(&["log", "go"])
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn vitest_runs_with_a_config_file_and_a_parked_task_stays_out_of_the_users_tests() {
    let make = || {
        let test = "import { rate } from './rate.js';\ntest('rate', () => expect(rate).toBe(2));\n";
        let world = World::with(&[
            (
                "package.json",
                r#"{"type": "module", "scripts": {"test": "vitest run"}}"#,
            ),
            (
                "vitest.config.ts",
                "import { defineConfig } from 'vitest/config';\nexport default defineConfig({ test: { globals: true } });\n",
            ),
            ("rate.js", "export const rate = 1;\n"),
            ("rate.test.js", test),
        ]);
        world.add_node_modules();
        world
    };

    on_each_system(make, |world| {
        let installed = world.sh("ls -A node_modules");
        assert_tests_the_tasks_code(world, "npm test", vec![edit("rate.js", "1", "2")]);
        assert_eq!(world.sh("ls -A node_modules"), installed);

        script(world, vec![write("broken.test.js", "throw new Error();\n")]);
        let mut editor = world.editor();
        plan_task(world, &mut editor, "more");
        let hold = world.model.hold(|asked| asked.turn == 1);
        editor.set_going(ActionKind::Confirm, "", "");
        hold.reached();
        assert_eq!(
            editor.take_with(ActionKind::Cancel, "1", "").status,
            "done-with-parked"
        );
        assert_has(&world.sh("npm test"), "1 passed");
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_pnpm_workspace_links_the_worktrees_packages() {
    let make = || {
        let mut world = World::with(&[
            ("package.json", r#"{"private": true}"#),
            ("pnpm-workspace.yaml", "packages: [app, rates]\n"),
            (
                "rates/package.json",
                r#"{"name": "rates", "version": "1.0.0"}"#,
            ),
            ("rates/index.js", "module.exports = 1;\n"),
            (
                "app/package.json",
                r#"{"name": "app", "dependencies": {"rates": "workspace:*"}, "scripts": {"test": "node check.js"}}"#,
            ),
            (
                "app/check.js",
                "require('node:assert').equal(require('rates'), 2);\n",
            ),
            (".gitignore", "node_modules\n"),
        ]);
        world.prepend_path(&format!("{REPOSITORY}/tests/toolchains/node_modules/.bin"));
        world.sh("pnpm install --offline");
        world
    };

    on_each_system(make, |world| {
        assert_tests_the_tasks_code(
            world,
            "pnpm -r test",
            vec![edit("rates/index.js", "1", "2")],
        )
    });
}

fn with_uv_build() -> World {
    let world = World::with(&[
        (
            "pyproject.toml",
            "[project]\nname = \"shop\"\nversion = \"1\"\nrequires-python = \">=3.9\"\n[build-system]\nrequires = [\"uv_build\"]\nbuild-backend = \"uv_build\"\n[project.scripts]\nshop = \"shop:main\"\n",
        ),
        (
            "src/shop/__init__.py",
            "from ._version import version\n\n\ndef main():\n    return 1\n",
        ),
        (".gitignore", "_version.py\n"),
    ]);
    world.write("src/shop/_version.py", "version = 1\n");
    world.sh("uv sync --offline");
    world
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn an_editable_install_by_uv_and_a_generated_file_work_with_and_without_a_sandbox() {
    let work = || vec![edit("src/shop/__init__.py", "return 1", "return 0")];
    on_each_system(with_uv_build, |world| {
        assert_tests_the_tasks_code(world, "uv run shop", work())
    });

    let mut world = with_uv_build();
    world.only_programs(&["git", "python3", "dirname", "realpath"]);
    assert_tests_the_tasks_code(&world, "PYTHONPATH= .venv/bin/shop", work());
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_task_has_the_submodule_as_its_commit_pins_it_and_none_of_the_users_uncommitted_work() {
    let make = || {
        let world = World::with(&[
            ("rate.py", "rate = 1\n"),
            (
                "check.py",
                "import lib.tax, rate\nassert (rate.rate, lib.tax.tax) == (2, 1)\n",
            ),
        ]);
        world.sh("git init -q ../lib; echo 'tax = 1' >../lib/tax.py; git -C ../lib add .; git -C ../lib commit -qm Lib
            git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib; echo 'tax = 5' >lib/tax.py");
        world
    };

    on_each_system(make, |world| {
        assert_tests_the_tasks_code(
            world,
            "git submodule status && python3 check.py",
            vec![write("rate.py", "rate = 2\n")],
        );
        assert_eq!(world.read("lib/tax.py"), "tax = 5\n");
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn npm_ci_works_from_the_cache_and_leaves_the_users_packages_alone() {
    let make = || {
        let world = World::with(&[
            (".gitignore", "node_modules\n"),
            ("socratic.toml", "setup = \"npm ci\"\n"),
        ]);
        world.sh(&format!(
            "cd ..; npm pack --silent '{REPOSITORY}/tests/toolchains/node_modules/is-number'"
        ));

        let archive = std::fs::read(world.path("../is-number-7.0.0.tgz")).unwrap();
        let registry = http::serve(move |_, stream| {
            http::respond(stream, 200, "", "");
            let _ = std::io::Write::write_all(stream, &archive);
        });

        world.write(
            "package.json",
            &json!({"dependencies": {"is-number": format!("{registry}/is-number.tgz")}})
                .to_string(),
        );
        world.sh("npm install --no-audit; echo mine >node_modules/marker");
        world.commit();
        world
    };

    on_each_system(make, |world| {
        let packages = World::files_in(&world.path("node_modules"));
        let cache = World::files_in(&world.home.join(".npm"));

        let run = build(
            world,
            &mut world.editor(),
            &project::as_a_test(
                "test ! -e node_modules/marker && node -e \"require('is-number')\"",
            ),
            vec![write("a.js", "")],
        );

        assert_says(
            &run,
            DiagnosticCode::Gate,
            "Clean: 1 file changed; the tests pass",
        );
        assert!(packages == World::files_in(&world.path("node_modules")));
        assert!(cache == World::files_in(&world.home.join(".npm")));
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn package_caches_and_tools_in_the_home_folder_are_there_and_writable() {
    let places = ".cache/pypoetry/virtualenvs .gradle/caches .local/share/gem/ruby go/pkg/mod .npm/_cacache .cache/pre-commit .m2/repository";
    let make = || {
        let world = World::with(
            &[
                "poetry.lock",
                "build.gradle",
                "Gemfile",
                "go.mod",
                "package.json",
                ".pre-commit-config.yaml",
            ]
            .map(|file| (file, "")),
        );
        world.sh(&format!(
            "cd; for place in {places}; do mkdir -p $place; echo cached >$place/file; done
            mkdir -p sdk/go/bin sdk/go/pkg/tool sdk/go/src; echo library >sdk/go/src/file"
        ));
        world
    };

    on_each_system(make, |world| {
        world.set(
            "PATH",
            &format!("{}:{}/sdk/go/bin", world.env["PATH"], world.home.display()),
        );

        let touch = format!(
            "cd; cat sdk/go/src/file; for place in {places}; do cat $place/file && echo changed >$place/file || exit; done"
        );
        build(
            world,
            &mut world.editor(),
            "true",
            vec![shell(&touch), write("a", "")],
        );

        assert_eq!(
            world.told()[0],
            format!("Exit status 0.\nlibrary\n{}", "cached\n".repeat(7))
        );
        assert_eq!(
            world.sh(&format!(
                "cd; for place in {places}; do cat $place/file; done"
            )),
            "cached\n".repeat(7)
        );
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_build_can_remove_a_large_ignored_folder() {
    let make = || {
        let world = World::with(&[(".gitignore", "out\n")]);
        world.sh("mkdir out; cd out; touch $(seq 1100)");
        world
    };

    on_each_system(make, |world| {
        assert_says(
            &build(
                world,
                &mut world.editor(),
                "rm -r out && mkdir out",
                vec![write("a", "")],
            ),
            DiagnosticCode::Gate,
            "the tests pass",
        );
        assert_eq!(std::fs::read_dir(world.path("out")).unwrap().count(), 1100);
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn cargo_rebuilds_no_dependency_and_never_takes_the_users_build_for_the_worktrees() {
    let make = || {
        let mut world = World::with(&[
            (
                "Cargo.toml",
                "[package]\nname = \"app\"\nedition = \"2024\"\n[dependencies]\nrates = { path = \"rates\" }\n",
            ),
            (
                "src/main.rs",
                "fn main() { println!(\"ORIGINAL {}\", rates::RATE) }\n",
            ),
            (
                "rates/Cargo.toml",
                "[package]\nname = \"rates\"\nedition = \"2024\"\n",
            ),
            ("rates/src/lib.rs", "pub const RATE: u8 = 1;\n"),
            (".gitignore", "/target\n.socratic/\n"),
        ]);
        world.add_rust();
        world.sh("cargo build --quiet");
        world.commit();
        world
    };

    on_each_system(make, |world| {
        let mut editor = world.editor();
        prepare(
            world,
            &mut editor,
            json!({"behaviors": [], "files": ["{any,*}"], "test_command": "true"}),
            Vec::new(),
        );
        script(world, vec![shell("cargo run"), write("notes", "")]);

        let hold = world.model.hold_role("implementer");
        editor.set_going(ActionKind::Confirm, "", "");
        hold.reached();
        world.replace("src/main.rs", "ORIGINAL", "THE USER'S");
        world.sh("cargo build --quiet");
        drop(hold);

        editor.idle();
        assert_has(&world.told()[0], "ORIGINAL 1");
        assert_lacks(&world.told()[0], "Compiling rates");
    });
}
