//! Slips in the files that people type: each is read as meant, or gets a message that names it.

use crate::support::*;

#[test]
fn a_slip_in_a_plan_is_named() {
    let world = World::new();
    world.editor().reach("plan-pending");
    let clean = world.read(PLAN);
    let slips = [
        ("## Selected plan", "##Selected plan", "until a space follows"),
        ("### Option 2", "### Option B", "An option needs a number"),
        ("- Test: `python3 -m unittest`", "- Test: `make` and `make check`", "more than one command"),
    ];
    for (old, new, message) in slips {
        world.write(PLAN, &clean);
        world.replace(PLAN, old, new);
        assert_has(&world.refused(&["check"]), message);
    }
    world.write(PLAN, &clean.replace("## Selected plan", "##Selected plan"));
    world.editor().take(Kind::Fix);
    assert_eq!(world.read(PLAN), clean);
    std::fs::File::options().write(true).open(world.path(SESSION)).unwrap().set_len(40 << 20).unwrap();
    assert_has(&world.refused(&["check"]), "larger than 8 MB");
    assert_has(&world.refused(&["run", "--dry-run", SESSION]), "longer than 4 MB");
}

#[test]
fn a_slip_in_the_settings_is_named() {
    let slips = [
        ("[roles]\nsocratic.critic = \"local/m\"", "needs quotes: \"socratic.critic\""),
        ("[roles]\ncritic = \"local/m\"", "Did you mean `socratic.critic`?"),
        ("[limits]\nparallel = \"4\"", "`parallel` must be a whole number"),
        ("[sandbox]\nread = \"/opt\"", "`read` must be a list"),
        ("on_close = [“true”]", "curly quotes"),
        ("[sandbox]\nread = [\"$HOME/x\"]", "must be a whole path"),
        ("[prices.\"local/m\"]\ninput = -1\noutput = 1", "not below 0"),
    ];
    let world = World::new();
    for (settings, message) in slips {
        world.settings(settings);
        assert_has(&world.refused(&["doctor"]), message);
    }
    for (bytes, message) in [(&b"test = \"caf\xe9\""[..], "not UTF-8"), (br#"test = "C:\tools\test""#, "single quotes")]
    {
        std::fs::write(world.path("socratic.toml"), bytes).unwrap();
        assert_has(&world.refused(&["check"]), message);
    }
}

#[test]
fn a_thread_has_the_same_findings_however_it_was_saved() {
    let (world, file) = (World::new(), "docs/planning/discussions/expiry-retention.md");
    let clean = include_str!("../fixtures/skill/threads/expiry-retention.md");
    for text in
        [clean.to_owned(), clean.replace("\n- ", "\n* "), clean.replace('\n', "\r"), clean.replace("# ", "#\u{a0}")]
    {
        world.write(file, &text);
        assert_eq!(world.cli(&["check"]).out.matches("[finding]").count(), 5, "{text}");
    }
}
