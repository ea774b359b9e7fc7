//! A run of two tasks that clash, whose daemon is killed.

use crate::support::cast::file_of;
use crate::support::project::write;
use crate::support::*;
use crate::tasks::{LEDGER, at_gate, has_merged, project, report};

/// The daemon's git is this shell script, in which `$git` is the real one and `$HOME/bin` has the scripts of the test.
fn clashing_with_git(script: &str) -> World {
    let mut world = project(&["nothing", "nothing"]);
    let git = socratic::config::Env(world.env.clone())
        .which("git")
        .unwrap();
    world.write_program(
        "../home/bin/git",
        &format!("#!/bin/sh\ngit={git:?}\n{script}\n"),
    );
    world.prepend_path(&format!("{}/bin", world.home.display()));

    world.model.rule(|asked| {
        let resolved = call(
            "submit_resolver",
            json!({"status": "DONE", "built": "Both."}),
        );
        match asked.role.as_str() {
            "implementer" => Some(calls([
                write("NOTES", file_of(asked)),
                write(file_of(asked), ""),
                report("DONE"),
            ])),
            "resolver" => Some(calls([write("NOTES", "both\n"), resolved])),
            _ => None,
        }
    });
    world
}

/// Confirms, and returns when the script has made `$HOME/killed` or the run has ended.
fn confirm(world: &World, mut editor: Editor) {
    let confirm = json!(editor.action(ActionKind::Confirm, ""));
    let _ = editor.execute("socratic.act", confirm);
    until("the kill or the end", || {
        world.home.join("killed").exists() || world.read(LEDGER).contains("Execution Complete")
    });
}

/// Resumes to the end, where both tasks are merged once each and nothing is left behind.
fn assert_recovers(world: &World) {
    let was_merged = [1, 2].map(|n| has_merged(world, &format!("Part {n}")));
    let asked_before = world.model.all().len();
    until("the end", || {
        world.cli(&["resume", "go"]);
        let run = world.cli(&["status", "go", "--json"]).out;
        assert_lacks(&run, "\"failed\"");
        run.contains("\"status\": \"done\"")
    });

    for asked in &world.model.all()[asked_before..] {
        assert!(
            !was_merged[usize::from(file_of(asked) == "t2.py")],
            "a merged task was redone"
        );
    }

    assert_eq!(crate::tasks::worktrees(world), 0);
    assert_lacks(&world.read(LEDGER), "not moved");
    assert_eq!(
        world.git(&["diff", "--name-only", "HEAD~2", "HEAD"]),
        "NOTES\nt1.py\nt2.py"
    );
    assert_eq!(world.read("NOTES"), "both\n");

    assert_eq!(world.git(&["rev-list", "--count", "HEAD"]), "3");
    assert_eq!(world.git(&["branch"]), "* work");
    assert_eq!(world.git(&["status", "--porcelain"]), " M plan.md");
}

/// Kills at the Nth moment: before or after a git command, or in a model call. Returns how many there were.
fn killed_at(fatal: usize) -> usize {
    let world = clashing_with_git(
        "moment $PPID || exit 1\n\"$git\" \"$@\"\nstatus=$?\nmoment $PPID\nexit $status",
    );

    let home = &world.home;
    let moment = world.home.join("bin/moment");
    let script = format!(
        "#!/bin/sh\ncd {home:?} && [ -f moments ] && grep -qa daemon /proc/$1/cmdline || exit 0\necho >>moments\n\
         [ $(wc -l <moments) -gt {fatal} ] && mkdir killed 2>/dev/null || exit 0\nkill -9 $1\nexit 1\n"
    );
    world.write_program("../home/bin/moment", &script);

    let editor = at_gate(Editor::relayed(&world));
    let pid = world.json(&["daemon", "status", "--json"])["pid"].to_string();
    world.model.rule(move |_| {
        std::process::Command::new(&moment)
            .arg(&pid)
            .output()
            .unwrap();
        None
    });

    world.write("../home/moments", "");
    confirm(&world, editor);
    assert_recovers(&world);
    world.read("../home/moments").len()
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_kill_at_any_moment_ends_in_the_same_tree() {
    /// A moment that never comes, and that the shell can still count to.
    const NEVER: usize = usize::MAX >> 2;
    World::empty().require_sandbox();

    let moments = killed_at(NEVER);
    let kills = sweep(moments, tries("SOCRATIC_KILLS", 8), |fatal| {
        killed_at(fatal);
    });
    println!("killed at {kills} of {moments} moments");
}

/// Does this in place of the first git command with such words.
fn with_first(words: &str, script: &str) -> String {
    format!(
        "case \"$*\" in *{words}*) mkdir ~/first 2>/dev/null && {{ {script}; exit; }};; esac\nexec \"$git\" \"$@\""
    )
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_git_that_outlives_the_daemon_runs_to_its_end_and_is_waited_for() {
    let world = clashing_with_git(&with_first(
        "checkout-index",
        "mkfifo ~/go; kill -9 $PPID; mkdir ~/killed; cat ~/go; \"$git\" \"$@\"; echo $? >~/status",
    ));
    world.require_sandbox();

    confirm(&world, at_gate(Editor::relayed(&world)));
    world.ok(&["resume", "go", "--detach"]);
    until("the wait", || {
        world
            .ok(&["log", "go"])
            .contains("Waiting for a git command")
    });
    assert!(world.model.asked("resolver").is_empty());

    world.write("../home/go", "");
    assert_recovers(&world);
    assert_eq!(world.read("../home/status"), "0\n", "it met no broken pipe");
}
