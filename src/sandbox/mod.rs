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
use std::sync::Mutex;

#[derive(Clone, Debug, PartialEq)]
pub enum Sandbox {
    Bubblewrap(PathBuf),
    Seatbelt,
    /// With the reason, and the remedy.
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
        let (sandbox, words) = if cfg!(target_os = "macos") {
            (Self::Seatbelt, seatbelt::trial_arguments())
        } else if !cfg!(target_os = "linux") {
            return Self::None(
                "This system has no supported sandbox. Under WSL, bubblewrap works.".to_owned(),
            );
        } else if let Some(program) = env.which("bwrap") {
            let words =
                bubblewrap::ISOLATION
                    .iter()
                    .chain(&["--ro-bind", "/", "/", "--proc", "/proc"]);
            (
                Self::Bubblewrap(program),
                words.map(|word| (*word).to_owned()).collect(),
            )
        } else {
            return Self::None(
                "bubblewrap is not on the PATH. Install the `bubblewrap` package.".to_owned(),
            );
        };

        let mut working = WORKING
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        if working.contains(&sandbox) {
            return sandbox;
        }
        let program = if let Self::Bubblewrap(program) = &sandbox {
            program
        } else {
            Path::new(seatbelt::PROGRAM)
        };
        let said = match Command::new(program)
            .args(words)
            .args(["/bin/sh", "-c", ":"])
            .stdin(Stdio::null())
            .output()
        {
            Ok(output) if output.status.success() => {
                working.push(sandbox.clone());
                return sandbox;
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => format!("{error}."),
        };

        Self::None(match sandbox {
            Self::Seatbelt => {
                format!("Seatbelt cannot start: {said} Start the editor outside any other sandbox.")
            }
            _ => bubblewrap::remedy(program, &said),
        })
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

    /// Tries overlays on these folders, since that depends on bubblewrap's version, the kernel and each file system.
    pub fn can_overlay(&self, folders: Vec<PathBuf>, scratch: &Path) -> bool {
        static WORKING: Mutex<Vec<(PathBuf, Vec<PathBuf>)>> = Mutex::new(Vec::new());
        let Self::Bubblewrap(program) = self else {
            return false;
        };
        let (mut working, trial) = (
            WORKING
                .lock()
                .unwrap_or_else(|poisoned| poisoned.into_inner()),
            (program.clone(), folders),
        );
        if !working.contains(&trial)
            && bubblewrap::try_overlays(program, &trial.1, scratch).is_ok_and(|works| works)
        {
            working.push(trial.clone());
        }
        working.contains(&trial)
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
        let mut supports = Supports::default();
        let mut variables = profile.variables.clone();
        if !matches!(self, Self::Bubblewrap(_)) {
            placement::redirect(profile, &mut variables);
        }
        if self.works() && !profile.network && profile.ports.is_empty() {
            variables.extend(
                toolchains::OFFLINE.map(|(name, value)| (name.to_owned(), value.to_owned())),
            );
        }

        let watched = |arguments| {
            if profile.reads_input {
                arguments
            } else {
                platform::dying_with_input(arguments)
            }
        };
        let words: Vec<std::ffi::OsString> = match self {
            Self::Bubblewrap(program) => {
                if !profile.network && (!profile.ports.is_empty() || profile.serves.is_some()) {
                    supports.forwarding =
                        Some(ports::Forwarding::start(&profile.ports, profile.serves)?);
                }
                std::iter::once(program.into())
                    .chain(bubblewrap::arguments(
                        &placement::at_checkout(profile),
                        &mut supports,
                        arguments,
                    )?)
                    .collect()
            }
            Self::Seatbelt => {
                let home = stand_in_home::enter(profile, &mut variables)?;
                let policy = seatbelt::policy(profile, &home, platform::listening_ports().as_ref());
                let words = [seatbelt::PROGRAM.to_owned(), "-p".to_owned(), policy]
                    .into_iter()
                    .chain(arguments);
                watched(words.collect())
                    .into_iter()
                    .map(Into::into)
                    .collect()
            }
            Self::None(_) => watched(arguments).into_iter().map(Into::into).collect(),
        };
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .current_dir(&profile.real_folder)
            .env_clear()
            .envs(variables);
        Ok((command, supports))
    }
}
