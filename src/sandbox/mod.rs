//! Runs commands confined: bubblewrap on Linux, Seatbelt on macOS.

mod bubblewrap;
pub mod denial;
pub mod ports;
pub mod process;
mod profile;
mod seatbelt;
mod toolchains;
mod worktree;

pub use profile::{Access, Profile, protected_folders};

use crate::config::Env;
use crate::platform;
use anyhow::Result;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

#[derive(Clone, Debug, PartialEq)]
pub enum Sandbox {
    Bubblewrap(PathBuf),
    Seatbelt,
    /// With the reason, and the remedy.
    None(String),
}

impl Sandbox {
    /// Tries the sandbox, since a system can have it installed and forbid it.
    pub fn probe(env: &Env) -> Self {
        static WORKING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        if cfg!(target_os = "macos") {
            return Self::Seatbelt;
        }
        if !cfg!(target_os = "linux") {
            return Self::None("This system has no supported sandbox. Under WSL, bubblewrap works.".to_owned());
        }
        let Some(program) = env.which("bwrap") else {
            return Self::None("bubblewrap is not on the PATH. Install the `bubblewrap` package.".to_owned());
        };
        let mut working = WORKING.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if !working.contains(&program) {
            let trial = Command::new(&program)
                .args(bubblewrap::ISOLATION)
                .args(["--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"])
                .stdin(Stdio::null())
                .output();
            match trial {
                Ok(output) if output.status.success() => working.push(program.clone()),
                Ok(output) => {
                    return Self::None(format!(
                        "bubblewrap cannot start: {} Allow it to make user namespaces.",
                        String::from_utf8_lossy(&output.stderr).trim()
                    ));
                }
                Err(error) => return Self::None(format!("bubblewrap cannot start: {error}.")),
            }
        }
        Self::Bubblewrap(program)
    }

    pub fn works(&self) -> bool {
        !matches!(self, Self::None(_))
    }

    /// A command that runs `arguments` under `profile`, and the port forwarding that must outlive it.
    pub fn command(&self, profile: &Profile, arguments: Vec<String>) -> Result<(Command, Option<ports::Forwarding>)> {
        let mut forwarding = None;
        let mut variables = profile.variables.clone();
        if !matches!(self, Self::Bubblewrap(_)) {
            variables.extend(worktree::python_path(profile));
        }
        let watched = |arguments| if profile.reads_input { arguments } else { platform::dying_with_input(arguments) };
        let words: Vec<std::ffi::OsString> = match self {
            Self::Bubblewrap(program) => {
                if !profile.network && (!profile.ports.is_empty() || profile.serves.is_some()) {
                    forwarding = Some(ports::Forwarding::start(&profile.ports, profile.serves)?);
                }
                std::iter::once(program.into())
                    .chain(bubblewrap::arguments(&*worktree::at_checkout(profile)?, forwarding.as_ref(), arguments)?)
                    .collect()
            }
            Self::Seatbelt => {
                variables.extend(seatbelt::variables(profile));
                watched(seatbelt::arguments(profile, arguments)).into_iter().map(Into::into).collect()
            }
            Self::None(_) => watched(arguments).into_iter().map(Into::into).collect(),
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&profile.real_folder).env_clear().envs(variables);
        Ok((command, forwarding))
    }
}
