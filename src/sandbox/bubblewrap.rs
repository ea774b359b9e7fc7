//! A profile as arguments for bubblewrap.

use super::{Access, Profile, Supports};
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub const ISOLATION: [&str; 5] = [
    "--unshare-all",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
];

/// Empty folders on the file system of the overlays' upper layers. They go when this is dropped.
pub struct WorkFolders(PathBuf);

impl WorkFolders {
    fn new(near: &Path) -> Result<Self> {
        std::fs::create_dir_all(near)?;
        Ok(Self(tempfile::tempdir_in(near)?.keep()))
    }

    fn add(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.0)?.keep())
    }
}

impl Drop for WorkFolders {
    fn drop(&mut self) {
        let _ = crate::store::disk::remove(&self.0);
    }
}

/// Why bubblewrap has failed with this message, and what to do.
pub fn remedy(program: &Path, said: &str) -> String {
    let restriction =
        std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    let signs = [
        "Failed RTM_NEWADDR",
        "setting up uid map: Permission denied",
    ];
    let is_apparmor = restriction.is_ok_and(|value| value.trim() == "1")
        || signs.iter().any(|sign| said.contains(sign));
    if !is_apparmor {
        return format!("bubblewrap cannot start: {said} Allow it to make user namespaces.");
    }

    let program = crate::store::canonical(program);
    let profile = format!(
        "abi <abi/4.0>, profile bwrap \"{}\" flags=(unconfined) {{ userns, }}",
        program.display()
    );
    format!(
        "AppArmor blocks bubblewrap, as Ubuntu does since 24.04 ({said}). Allow it with:\n\
         echo {} | sudo tee /etc/apparmor.d/bwrap\n\
         sudo apparmor_parser -r /etc/apparmor.d/bwrap\n",
        shell_words::quote(&profile)
    )
}

pub fn try_overlays(program: &Path, folders: &[PathBuf], scratch: &Path) -> Result<bool> {
    let work = WorkFolders::new(scratch)?;
    let mut trial = std::process::Command::new(program);
    trial.args(ISOLATION).args(["--ro-bind", "/", "/"]);
    for folder in folders.iter().map(|folder| crate::store::canonical(folder)) {
        trial
            .arg("--overlay-src")
            .arg(&folder)
            .arg("--overlay")
            .args([work.add()?, work.add()?, folder]);
    }
    Ok(trial
        .args(["/bin/sh", "-c", ":"])
        .stdin(std::process::Stdio::null())
        .output()?
        .status
        .success())
}

pub fn arguments(
    profile: &Profile,
    supports: &mut Supports,
    command: Vec<String>,
) -> Result<Vec<OsString>> {
    let mut words: Vec<OsString> = ISOLATION.iter().map(OsString::from).collect();
    let mut add = |option: &str, paths: &[&Path]| {
        words.extend(std::iter::once(option.into()).chain(paths.iter().map(OsString::from)))
    };
    if profile.network {
        add("--share-net", &[]);
    }
    add("--proc", &[Path::new("/proc")]);
    add("--dev", &[Path::new("/dev")]);
    for empty in ["/tmp", "/var/tmp", "/run"].into_iter().chain(
        profile
            .variables
            .get("HOME")
            .map(String::as_str)
            .filter(|home| *home != "/"),
    ) {
        add("--tmpfs", &[Path::new(empty)]);
    }
    for (path, access) in &profile.paths {
        match access {
            // Nothing can be mounted on a link, and what it leads to is listed by its real name.
            Access::Read if profile.is_behind_link(path) => {}
            Access::Read => add("--ro-bind-try", &[path, path]),
            Access::Write => add("--bind", &[path, path]),
            Access::Hidden => add("--tmpfs", &[path]),
            Access::Instead(other) => add("--bind", &[other, path]),
            Access::ReadInstead(other) => add("--ro-bind", &[other, path]),
            Access::Overlay { lower, upper } => {
                let work = match &supports.work {
                    Some(work) => work,
                    None => supports
                        .work
                        .insert(WorkFolders::new(upper.parent().unwrap_or(upper))?),
                };
                add("--overlay-src", &[lower]);
                add("--overlay", &[upper, &work.add()?, path]);
            }
        }
    }
    let mut inside = Vec::new();
    if let Some(forwarding) = &supports.forwarding {
        add(
            "--ro-bind",
            &[forwarding.folder(), Path::new(super::ports::SOCKETS)],
        );
        add(
            "--ro-bind",
            &[
                &crate::platform::program(),
                Path::new(super::ports::PROGRAM),
            ],
        );
        inside = vec![
            super::ports::PROGRAM.to_owned(),
            "forward-ports".to_owned(),
            "--".to_owned(),
        ];
    }
    // An empty stand-in for the project must not look like a place to work in.
    if profile.paths.get(&profile.folder) == Some(&Access::Hidden) {
        add("--remount-ro", &[&profile.folder]);
    }
    add("--chdir", &[&profile.folder]);
    add("--", &[]);
    if !profile.reads_input {
        inside.extend(["/bin/sh", "-c", r#"exec "$@" </dev/null"#, "sh"].map(str::to_owned));
    }
    words.extend(inside.into_iter().chain(command).map(OsString::from));
    Ok(words)
}
