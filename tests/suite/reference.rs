//! `docs/reference.md` is what `--help` says.

use crate::support::{World, assert_has, world::REPOSITORY};
use clap::{Command, CommandFactory};

fn render(command: &Command, name: &str) -> String {
    let own = |argument: &&clap::Arg| !argument.is_hide_set() && argument.get_id() != "help";
    let line = |argument: &clap::Arg| {
        format!(
            "- `{argument}` {}\n",
            argument
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default()
        )
    };
    let arguments: String = command.get_arguments().filter(own).map(line).collect();

    let below = command
        .get_subcommands()
        .filter(|below| !below.is_hide_set() && below.get_name() != "help");
    let below: String = below
        .map(|below| render(below, &format!("{name} {}", below.get_name())))
        .collect();

    format!(
        "\n## {name}\n{}.\n{}{below}",
        command.get_about().unwrap(),
        arguments.replace(" \n", "\n")
    )
}

#[test]
fn the_command_reference_is_up_to_date() {
    let mut command = socratic::cli::arguments::Cli::command();
    command.build();
    let expected = format!(
        "# Command reference\n\nGenerated from `--help` by `SOCRATIC_REWRITE=1 cargo test reference`. [Commands](commands.md) says how they work together.\n{}",
        render(&command, "socratic")
    );

    let path = format!("{REPOSITORY}/docs/reference.md");
    if std::env::var_os("SOCRATIC_REWRITE").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }

    assert!(
        std::fs::read_to_string(path).unwrap() == expected,
        "run `SOCRATIC_REWRITE=1 cargo test reference`"
    );

    assert_has(&World::empty().ok(&["man"]), "socratic daemon stop");
}
