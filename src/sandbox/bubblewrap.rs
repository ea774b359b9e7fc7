//! A profile as arguments for bubblewrap.

use super::{Access, Profile, ports};
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const ISOLATION: [&str; 5] = [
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

/// Explains the message with which bubblewrap has failed, and says what to do.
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

/// The arguments for a trial of all that a command needs of the kernel.
pub fn trial_arguments() -> Vec<String> {
    let words = ISOLATION
        .into_iter()
        .chain(["--ro-bind", "/", "/", "--proc", "/proc"]);
    words.map(str::to_owned).collect()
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

    trial
        .args(["/bin/sh", "-c", ":"])
        .stdin(std::process::Stdio::null());
    Ok(trial.output()?.status.success())
}

struct BubblewrapArguments {
    words: Vec<OsString>,
    work: Option<WorkFolders>,
}

impl BubblewrapArguments {
    fn add(&mut self, option: &str, paths: &[&Path]) {
        self.words.push(option.into());
        self.words.extend(paths.iter().map(OsString::from));
    }

    fn mount_system(&mut self, profile: &Profile) {
        self.add("--proc", &[Path::new("/proc")]);
        self.add("--dev", &[Path::new("/dev")]);

        for empty in ["/tmp", "/var/tmp", "/run"] {
            self.add("--tmpfs", &[Path::new(empty)]);
        }
        if let Some(home) = profile.variables.get("HOME")
            && home != "/"
        {
            self.add("--tmpfs", &[Path::new(home)]);
        }
    }

    fn mount_paths(&mut self, profile: &Profile) -> Result<()> {
        for (path, access) in &profile.paths {
            match access {
                // Nothing can be mounted on a link, and what it leads to is listed by its real
                // name.
                Access::Read if profile.is_behind_link(path) => {}
                Access::Read => self.add("--ro-bind-try", &[path, path]),
                Access::Write => self.add("--bind", &[path, path]),
                Access::Hidden => self.add("--tmpfs", &[path]),
                Access::Instead(other) => self.add("--bind", &[other, path]),
                Access::ReadInstead(other) => self.add("--ro-bind", &[other, path]),
                Access::Overlay { lower, upper } => {
                    let work = self.work_folder_for(upper)?;
                    self.add("--overlay-src", &[lower]);
                    self.add("--overlay", &[upper, &work, path]);
                }
            }
        }
        Ok(())
    }

    fn work_folder_for(&mut self, upper: &Path) -> Result<PathBuf> {
        let work = match &self.work {
            Some(work) => work,
            None => self
                .work
                .insert(WorkFolders::new(upper.parent().unwrap_or(upper))?),
        };
        work.add()
    }
}

/// The arguments that run a command, and the folders that have to last for as long as it runs.
pub fn arguments(
    profile: &Profile,
    forwarding: Option<&ports::Forwarding>,
    command: Vec<String>,
) -> Result<(Vec<OsString>, Option<WorkFolders>)> {
    let mut options = BubblewrapArguments {
        words: ISOLATION.iter().map(OsString::from).collect(),
        work: None,
    };
    if profile.network {
        options.add("--share-net", &[]);
    }
    options.mount_system(profile);
    options.mount_paths(profile)?;

    // The programs that start before the command, each of which starts the next.
    let mut wrappers = Vec::new();
    if let Some(forwarding) = forwarding {
        let program = crate::platform::program();
        options.add(
            "--ro-bind",
            &[forwarding.folder(), Path::new(ports::SOCKETS)],
        );
        options.add("--ro-bind", &[&program, Path::new(ports::PROGRAM)]);
        wrappers.extend([ports::PROGRAM, "forward-ports", "--"]);
    }
    if !profile.reads_input {
        wrappers.extend(["/bin/sh", "-c", r#"exec "$@" </dev/null"#, "sh"]);
    }

    // An empty stand-in for the project must not look like a place to work in.
    if profile.paths.get(&profile.folder) == Some(&Access::Hidden) {
        options.add("--remount-ro", &[&profile.folder]);
    }
    options.add("--chdir", &[&profile.folder]);
    options.add("--", &[]);

    let BubblewrapArguments { mut words, work } = options;
    words.extend(wrappers.into_iter().map(OsString::from));
    words.extend(command.into_iter().map(OsString::from));
    Ok((words, work))
}
