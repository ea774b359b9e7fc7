//! Runs commands confined: bubblewrap on Linux, Seatbelt on macOS.

mod bubblewrap;
mod defaults;
pub mod denial;
mod placement;
pub mod ports;
pub mod process;
mod profile;
pub mod seatbelt;
mod stand_in_home;
mod toolchains;
mod trial;

pub use profile::{Access, Profile};
pub use toolchains::private_home;

use crate::config::Env;
use crate::platform;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Debug, PartialEq)]
pub enum Sandbox {
    Bubblewrap(PathBuf),
    Seatbelt,
    /// There is no working sandbox. This is the reason, with its remedy.
    None(String),
}

/// What has to last for as long as a command runs.
#[derive(Default)]
pub struct Supports {
    forwarding: Option<ports::Forwarding>,
    /// Each overlay needs an empty folder of its own.
    work: Option<bubblewrap::WorkFolders>,
}

impl Sandbox {
    /// Tries the sandbox, since a system can have it installed and forbid it.
    pub fn probe(env: &Env) -> Self {
        static WORKING: Mutex<Vec<Sandbox>> = Mutex::new(Vec::new());
        let sandbox = Self::installed(env);

        let mut working = WORKING.lock().unwrap_or_else(PoisonError::into_inner);
        if !working.contains(&sandbox) {
            if let Err(cause) = sandbox.try_to_start() {
                return Self::None(cause);
            }
            working.push(sandbox.clone());
        }
        sandbox
    }

    fn installed(env: &Env) -> Self {
        if cfg!(target_os = "macos") {
            return Self::Seatbelt;
        }
        if !cfg!(target_os = "linux") {
            let cause = "This system has no supported sandbox. Under WSL, bubblewrap works.";
            return Self::None(cause.to_owned());
        }

        match env.which("bwrap") {
            Some(program) => Self::Bubblewrap(program),
            None => Self::None(
                "bubblewrap is not on the PATH. Install the `bubblewrap` package.".to_owned(),
            ),
        }
    }

    fn try_to_start(&self) -> Result<(), String> {
        match self {
            Self::Bubblewrap(program) => run_nothing(program, bubblewrap::trial_arguments())
                .map_err(|said| bubblewrap::remedy(program, &said)),
            Self::Seatbelt => run_nothing(
                Path::new(seatbelt::PROGRAM),
                seatbelt::trial_arguments(),
            )
            .map_err(|said| {
                format!("Seatbelt cannot start: {said} Start the editor outside any other sandbox.")
            }),
            Self::None(cause) => Err(cause.clone()),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Seatbelt => "seatbelt",
            Self::None(_) => "none",
        }
    }

    pub fn works(&self) -> bool {
        !matches!(self, Self::None(_))
    }

    /// Tries overlays on these folders, since that depends on bubblewrap's version, the kernel and
    /// each file system.
    pub fn can_overlay(&self, folders: Vec<PathBuf>, scratch: &Path) -> bool {
        static WORKING: Mutex<Vec<(PathBuf, Vec<PathBuf>)>> = Mutex::new(Vec::new());
        let Self::Bubblewrap(program) = self else {
            return false;
        };

        let mut working = WORKING.lock().unwrap_or_else(PoisonError::into_inner);
        if working
            .iter()
            .any(|(tried, on)| tried == program && *on == folders)
        {
            return true;
        }

        let works = bubblewrap::try_overlays(program, &folders, scratch).unwrap_or(false);
        if works {
            working.push((program.clone(), folders));
        }
        works
    }

    /// Where a command that runs under `profile` finds itself.
    pub fn folder_seen(&self, profile: &Profile) -> PathBuf {
        match self {
            Self::Bubblewrap(_) => placement::at_checkout(profile).folder.clone(),
            _ => profile.folder.clone(),
        }
    }

    /// A command that runs `arguments` under `profile`.
    pub fn command(
        &self,
        profile: &Profile,
        arguments: Vec<String>,
    ) -> Result<(Command, Supports)> {
        let mut variables = profile.variables.clone();
        if !matches!(self, Self::Bubblewrap(_)) {
            placement::redirect(profile, &mut variables);
        }
        if self.works() && !profile.network && profile.ports.is_empty() {
            for (name, value) in toolchains::OFFLINE {
                variables.insert(name.to_owned(), value.to_owned());
            }
        }

        let mut supports = Supports::default();
        let mut command = match self {
            Self::Bubblewrap(program) => {
                under_bubblewrap(program, profile, arguments, &mut supports)?
            }
            Self::Seatbelt => {
                let home = stand_in_home::enter(profile, &mut variables)?;
                let policy = seatbelt::policy(profile, &home, platform::listening_ports().as_ref());
                let seatbelt = vec![seatbelt::PROGRAM.to_owned(), "-p".to_owned(), policy];
                tied_to_daemon(profile, [seatbelt, arguments].concat())
            }
            Self::None(_) => tied_to_daemon(profile, arguments),
        };

        command
            .current_dir(&profile.real_folder)
            .env_clear()
            .envs(variables);
        Ok((command, supports))
    }
}

/// Runs an empty command in a sandbox, and fails with what that prints.
fn run_nothing(program: &Path, options: Vec<String>) -> Result<(), String> {
    let output = Command::new(program)
        .args(options)
        .args(["/bin/sh", "-c", ":"])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("{error}."))?;

    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}

fn under_bubblewrap(
    program: &Path,
    profile: &Profile,
    arguments: Vec<String>,
    supports: &mut Supports,
) -> Result<Command> {
    let has_ports = !profile.ports.is_empty() || profile.serves.is_some();
    if has_ports && !profile.network {
        supports.forwarding = Some(ports::Forwarding::start(&profile.ports, profile.serves)?);
    }

    let placed = placement::at_checkout(profile);
    let (words, work) = bubblewrap::arguments(&placed, supports.forwarding.as_ref(), arguments)?;
    supports.work = work;

    let mut command = Command::new(program);
    command.args(words);
    Ok(command)
}

/// Only bubblewrap ends a command together with the daemon. Elsewhere the end of its input does.
fn tied_to_daemon(profile: &Profile, mut words: Vec<String>) -> Command {
    if !profile.reads_input {
        words = platform::dying_with_input(words);
    }

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}
