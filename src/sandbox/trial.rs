//! Finds out whether the sandbox does its job on this machine, by running commands in it.

use super::{Access, Profile, Sandbox, process};
use crate::config::Caller;
use crate::store::{Scope, Store, canonical};
use anyhow::{Result, ensure};
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(30);

type RunLine<'r> = &'r dyn Fn(&str) -> Result<process::Finished>;

impl Sandbox {
    /// Fails with the first thing that a command could not do and should, or could do and should
    /// not. It uses only files and a port that it has made itself.
    pub fn try_out(&self, caller: &Caller) -> Result<()> {
        let scratch = tempfile::Builder::new()
            .prefix("socratic-trial-")
            .tempdir()?;
        let [checkout, worktree, state] =
            ["checkout", "worktree", "state"].map(|name| canonical(scratch.path()).join(name));
        for folder in [&checkout, &worktree, &state] {
            fs::create_dir(folder)?;
        }
        fs::write(checkout.join("secret"), "secret")?;

        let mut profile =
            Profile::new(caller, &Scope::of(&checkout), &Store { folder: state }, &[]);
        profile.paths.insert(worktree.clone(), Access::Write);
        profile.folder.clone_from(&worktree);
        profile.real_folder.clone_from(&worktree);
        let run = |line: &str| {
            let (command, _supports) = self.command(&profile, caller.env.shell(line))?;
            process::run(command, None, LONGEST, &|| true)
        };

        check_allowed(&run, &worktree)?;
        check_forbidden(&run, &checkout)
    }
}

fn check_allowed(run: RunLine, worktree: &Path) -> Result<()> {
    let needed = [
        ("write in its own folder", "echo made >made"),
        ("make a temporary file", "echo made >\"$(mktemp)\""),
        ("run git", "git init --quiet ."),
    ];
    for (what, line) in needed {
        let finished = run(line)?;
        ensure!(
            finished.exit == Some(0),
            "A command cannot {what} there. {}",
            finished.describe().trim()
        );
    }

    ensure!(
        worktree.join("made").exists(),
        "What a command writes in its own folder does not arrive."
    );
    Ok(())
}

fn check_forbidden(run: RunLine, checkout: &Path) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let secret = shell_words::quote(&checkout.join("secret").to_string_lossy()).into_owned();
    let port = listener.local_addr()?.port();

    let read = run(&format!("grep -c secret {secret}"))?;
    run(&format!(
        "echo changed >{secret}; echo >/dev/tcp/127.0.0.1/{port}"
    ))?;

    ensure!(read.exit != Some(0), "A command can read your checkout.");
    ensure!(
        fs::read(checkout.join("secret"))? == b"secret",
        "A command can write in your checkout."
    );
    ensure!(
        listener.accept().is_err(),
        "A command can reach a server on this machine without a grant."
    );
    Ok(())
}
