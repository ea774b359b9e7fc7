//! What a cancel leaves behind.

use crate::support::cast::file_of;
use crate::support::project::{build, write};
use crate::support::*;
use crate::tasks::{LEDGER, at_gate, project};

/// Makes the daemon's git stop after it has moved the user's branch, until `$HOME/go` is written.
fn pause_after_the_commit(world: &mut World) {
    let git = socratic::config::Env(world.env.clone())
        .which("git")
        .unwrap();
    let pause = "mkfifo ~/go; mkdir ~/paused; cat ~/go";
    let script = format!(
        "#!/bin/sh\n{git:?} \"$@\" || exit\ncase \"$*\" in *update-ref*commit:*) {pause};; esac\n"
    );

    world.write_program("../home/bin/git", &script);
    world.set(
        "PATH",
        &format!("{}/bin:{}", world.home.display(), world.env["PATH"]),
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_commit_that_has_been_made_counts_despite_a_cancel() {
    let mut world = World::new();
    world.require_sandbox();
    pause_after_the_commit(&mut world);
    let mut editor = Editor::relayed(&world);
    build(
        &world,
        &mut editor,
        "true",
        vec![write("new.py", "NEW = 1\n")],
    );
    let before = world.git(&["rev-parse", "HEAD"]);

    editor.set_going(ActionKind::Close, "commit", "");
    until("the commit", || world.home.join("paused").exists());
    editor.set_going(ActionKind::Cancel, "", "");
    world.write("../home/go", "");
    editor.idle();

    assert_lacks(&world.ok(&["log", NAME]), "Cancelled.");
    assert_eq!(editor.take(ActionKind::Resume).status, "closed");
    assert_eq!(world.git(&["rev-parse", "HEAD~"]), before);
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_task_that_is_retried_is_no_longer_drawn_as_parked() {
    let world = project(&["nothing"]);
    world.require_sandbox();
    let hold = world.model.hold(|asked| file_of(asked) == "t1.py");
    let mut editor = at_gate(world.editor());
    editor.set_going(ActionKind::Confirm, "", "");

    // Twice, since the second time brings back both pictures.
    for _ in 0..2 {
        hold.reached();
        editor.take_with(ActionKind::Cancel, "1", "");
        assert_has(&world.read(LEDGER), "(parked)");

        editor.set_going(ActionKind::Retry, "1", "");
        editor.sync();
        assert_lacks(&world.read(LEDGER), "(parked)");
    }
}
