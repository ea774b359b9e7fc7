//! What tests need of the operating system, on each that the product runs on.

use super::world::REPOSITORY;
use std::collections::BTreeMap;
use std::path::Path;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub use sysinfo::Signal;

fn look_at(processes: ProcessesToUpdate) -> System {
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(
        processes,
        true,
        ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cmd(UpdateKind::Always),
    );
    system
}

/// Whether some process has these words on its command line, in which a NUL stands between arguments.
pub fn is_running(words: &str) -> bool {
    let system = look_at(ProcessesToUpdate::All);
    system.processes().values().any(|process| {
        process
            .cmd()
            .join("\0".as_ref())
            .to_string_lossy()
            .contains(words)
    })
}

pub fn is_alive(pid: u32) -> bool {
    let pid = Pid::from_u32(pid);
    look_at(ProcessesToUpdate::Some(&[pid]))
        .process(pid)
        .is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

#[track_caller]
pub fn signal(pid: u32, signal: Signal) {
    let pid = Pid::from_u32(pid);
    let system = look_at(ProcessesToUpdate::Some(&[pid]));
    let was_sent = system.process(pid).unwrap().kill_with(signal);
    assert_eq!(was_sent, Some(true));
}

pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) {
    socratic::platform::make_link(
        target.as_ref().as_os_str().as_encoded_bytes(),
        path.as_ref(),
    )
    .unwrap();
}

pub fn make_executable(path: &Path) {
    if let Some(permissions) =
        socratic::platform::permissions(Some(0o755), socratic::platform::FileKind::Executable)
    {
        std::fs::set_permissions(path, permissions).unwrap();
    }
}

/// The least environment in which programs work, with nothing of the machine's user.
pub fn environment(home: &Path) -> BTreeMap<String, String> {
    let home = home.to_str().unwrap();
    let mut variables = vec![("HOME", home.to_owned()), ("LANG", "C.UTF-8".to_owned())];

    if cfg!(windows) {
        let system = ["PATH", "PATHEXT", "SystemRoot", "ComSpec", "TEMP"];
        variables.extend(system.map(|name| (name, std::env::var(name).unwrap_or_default())));
        variables.push(("USERPROFILE", home.to_owned()));
        variables.push(("APPDATA", format!("{home}/.config")));
        variables.push(("LOCALAPPDATA", format!("{home}/.local/state")));
    } else {
        variables.push((
            "PATH",
            format!("{REPOSITORY}/target/tools/main/bin:/usr/local/bin:/usr/bin:/bin"),
        ));
    }

    variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
