//! What differs between systems, as far as it can be tried on any of them.

use crate::support::project::*;
use crate::support::*;
use socratic::config::{Caller, Env};
use socratic::flow::Grant;
use socratic::sandbox::{Access, Profile, Sandbox, seatbelt};
use socratic::store::{Scope, Store};
use std::collections::BTreeSet;

fn profile(world: &World, grants: &[Grant]) -> Profile {
    let caller = Caller::load(Env(world.env.clone()), &world.settings_path()).unwrap();
    Profile::new(
        &caller,
        &Scope::of(&world.project),
        &Store {
            folder: world.state(),
        },
        grants,
    )
}

#[test]
fn under_seatbelt_home_holds_the_toolchains_and_caches_and_no_file_that_would_be_refused() {
    let world = World::new();
    world.sh("cd; mkdir -p .rustup .ssh .cargo; echo key >.ssh/id; echo stable >.rustup/default; echo '[net]' >.cargo/config.toml
        printf 'fund=false\\n_authToken=secret\\n' >.npmrc");

    let profile = profile(&world, &[]);
    std::fs::create_dir_all(profile.private.join(".cargo/registry")).unwrap();
    std::fs::write(
        profile.private.join(".cargo/registry/crate"),
        "downloaded\n",
    )
    .unwrap();

    // The command gets the variables that it would have, and runs unconfined.
    let run = |line: &str| {
        let (confined, _) = Sandbox::Seatbelt.command(&profile, Vec::new()).unwrap();
        let variables = confined
            .get_envs()
            .map(|(name, value)| (name, value.unwrap()));
        World::finish(
            world
                .command("sh")
                .args(["-c", line])
                .env_clear()
                .envs(variables),
        )
        .out
    };

    let seen = run(
        "cd; cat .rustup/default .cargo/config.toml .cargo/registry/crate .npmrc .gitconfig .ssh/id",
    );
    assert_eq!(seen, "stable\n[net]\ndownloaded\nfund=false\n");
    assert_eq!(
        run("echo $HOME"),
        run("echo $HOME"),
        "build caches go by paths"
    );

    run("mkdir -p ~/Library/Caches/go-build; echo x >~/.cache/new; echo x >$TMPDIR/new");
    assert!(
        [".cache/new", "tmp/new"]
            .iter()
            .all(|file| profile.private.join(file).exists())
    );
    assert!(!world.home.join("Library").exists());
}

#[test]
fn the_seatbelt_policy_opens_a_socket_a_keychain_and_a_port_only_to_whom_they_are_for() {
    let world = World::new();
    let mut command = profile(&world, &[Grant::Port(5432)]);
    let worktree = world.state().join("tree");
    command.paths.insert(worktree.clone(), Access::Write);
    let policy = seatbelt::policy(&command, &[], Some(&BTreeSet::from([5432, 6379])));

    // The last rule that names something decides.
    let verdict = |policy: &str, subject: &str| {
        policy
            .lines()
            .rfind(|rule| rule.contains(subject))
            .map(|rule| rule[1..].split(' ').next().unwrap().to_owned())
    };
    let ports = ["localhost:*", "localhost:5432", "localhost:6379"]
        .map(|port| verdict(&policy, port).unwrap());
    assert_eq!(ports, ["allow", "allow", "deny"]);

    assert_eq!(
        verdict(&policy, &format!("{}\"", world.project.display())).unwrap(),
        "deny"
    );
    assert!(
        policy
            .find(&format!("{}\"", world.state().display()))
            .unwrap()
            < policy.find(worktree.to_str().unwrap()).unwrap()
    );

    for rule in [
        "Keychains",
        "SecurityServer",
        "(remote ip)",
        "(allow sysctl-read)",
    ] {
        assert_lacks(&policy, rule);
    }
    assert_lacks(&seatbelt::policy(&command, &[], None), "localhost:*");
    assert_eq!(policy.matches('(').count(), policy.matches(')').count());

    let agent = Profile {
        has_login: true,
        network: true,
        sockets: vec![world.home.join("tools.sock")],
        ..command
    };
    let policy = seatbelt::policy(&agent, &[], None);
    for subject in ["Keychains", "(remote ip)", "tools.sock"] {
        assert_eq!(verdict(&policy, subject).unwrap(), "allow");
    }
}

#[test]
fn listening_ports_are_read_from_the_table_of_macos() {
    let table = "Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.6379               *.*                    LISTEN
tcp46      0      0  *.8080                 *.*                    LISTEN
tcp4       0      0  10.0.0.2.50000         10.0.0.3.443           ESTABLISHED";
    assert_eq!(
        socratic::platform::ports::in_netstat(table),
        BTreeSet::from([5432, 6379, 8080])
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn doctor_tries_the_sandbox() {
    let world = World::new();
    world.require_sandbox();
    assert_has(
        &socratic::text::one_line(&world.cli(&["doctor"]).out),
        "works: a command ran",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn doctor_finds_a_sandbox_that_does_not_confine_and_one_that_apparmor_blocks() {
    let cases = [
        (
            "while [ $# -gt 0 ] && [ \"$1\" != -- ]; do shift; done; [ $# = 0 ] || { shift; exec \"$@\"; }",
            "A command can read your checkout",
        ),
        (
            "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
            "sudo apparmor_parser -r /etc/apparmor.d/bwrap",
        ),
    ];

    for (script, message) in cases {
        let mut world = World::new();
        world.write_program("../bin/bwrap", &format!("#!/bin/sh\n{script}\n"));
        world.prepend_path(world.home.with_file_name("bin").to_str().unwrap());

        assert_has(
            &socratic::text::one_line(&world.cli(&["doctor"]).out),
            message,
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_virtual_environment_on_the_path_can_also_be_in_sandbox_read_or_active() {
    for is_active in [false, true] {
        let mut world = World::new();
        world.require_sandbox();
        world.sh("python3 -m venv --without-pip ~/env; ln -sfn lib ~/env/lib64");
        world.prepend_path(&format!("{}/env/bin", world.home.display()));
        if is_active {
            world.set("VIRTUAL_ENV", &format!("{}/env", world.home.display()));
        }
        world.settings("[sandbox]\nread = [\"~/env\"]");

        build(
            &world,
            &mut world.editor(),
            "true",
            vec![shell("python3 -c 'import sys; print(sys.prefix[-4:])'")],
        );
        assert_eq!(world.told()[0], "Exit status 0.\n/env\n");
    }
}
