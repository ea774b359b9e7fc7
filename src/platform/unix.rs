use super::FileKind;
use interprocess::local_socket::{GenericFilePath, Name, ToFsName};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, SystemTime};

/// Linux allows 128 kB in one argument.
pub const LONGEST_COMMAND: usize = 100_000;

/// Makes a folder that only its owner can enter, and refuses one that somebody else has made.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = std::fs::metadata(path)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it belongs to another user",
        ));
    }
    if metadata.mode() & 0o077 != 0 {
        std::fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Where the daemon's socket can go: the first private folder in which its path is short enough.
pub fn socket_path(folders: impl IntoIterator<Item = PathBuf>, name: &str) -> io::Result<PathBuf> {
    const LONGEST: usize = 100;
    let shared = PathBuf::from(format!(
        "/tmp/socratic-{}",
        rustix::process::geteuid().as_raw()
    ));
    let usable = |folder: &PathBuf| {
        folder.as_os_str().len() + name.len() + 6 < LONGEST && private_folder(folder).is_ok()
    };
    let folder = folders
        .into_iter()
        .chain([shared])
        .find(usable)
        .ok_or_else(|| io::Error::other("no private folder can hold the socket"))?;
    Ok(folder.join(format!("{name}.sock")))
}

pub fn socket_name(path: &Path) -> io::Result<Name<'_>> {
    path.to_fs_name::<GenericFilePath>()
}

/// Takes this process out of its parent's session, so that closing a terminal does not end it.
pub fn leave_session() {
    let _ = rustix::process::setsid();
}

/// Gives a command a process group of its own, which [`kill_tree`] ends.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn kill_tree(child: &Child) {
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::KILL,
    );
}

/// The arguments that run one command line.
pub fn shell(line: &str, _find_git: impl FnOnce() -> Option<PathBuf>) -> Vec<String> {
    let shell = if Path::new("/bin/bash").exists() {
        "/bin/bash"
    } else {
        "/bin/sh"
    };
    [shell, "-c", line].map(str::to_owned).to_vec()
}

/// Wraps a command so that its process group is killed when its standard input closes, as it does when the daemon dies.
pub fn dying_with_input(arguments: Vec<String>) -> Vec<String> {
    const WATCH: &str =
        r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec 3<&- "$@""#;
    ["/bin/sh", "-c", WATCH, "sh"]
        .map(str::to_owned)
        .into_iter()
        .chain(arguments)
        .collect()
}

pub fn file_kind(metadata: &Metadata) -> FileKind {
    match metadata.is_symlink() {
        true => FileKind::Link,
        false if metadata.mode() & 0o100 != 0 => FileKind::Executable,
        false => FileKind::Plain,
    }
}

/// A regular file's permission bits.
pub fn mode(metadata: &Metadata) -> Option<u32> {
    metadata.is_file().then(|| metadata.mode() & 0o777)
}

/// The permissions that a file gets: `mode` or the usual ones, made executable or not.
pub fn permissions(mode: Option<u32>, kind: FileKind) -> Option<Permissions> {
    let mode = mode.unwrap_or(0o666);
    Some(Permissions::from_mode(match kind {
        FileKind::Executable if mode & 0o100 == 0 => mode | (mode & 0o444) >> 2,
        FileKind::Plain if mode & 0o100 != 0 => mode & !0o111,
        _ => mode,
    }))
}

/// Lets the owner list and empty a folder. Go's module cache and an overlay's work folder forbid that.
pub fn open_up(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Opens a regular file, and gives nothing for a link or anything else. That takes one look at the path, and not two.
pub fn open_if_plain(path: &Path) -> io::Result<Option<(std::fs::File, Metadata)>> {
    use rustix::fs::{Mode, OFlags};
    use rustix::io::Errno;
    match rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    ) {
        Err(Errno::LOOP | Errno::MLINK | Errno::NXIO | Errno::OPNOTSUPP) => Ok(None),
        opened => {
            let file = std::fs::File::from(opened?);
            let found = file.metadata()?;
            Ok(found.is_file().then_some((file, found)))
        }
    }
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    let since = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let time = rustix::fs::Timespec::try_from(since).map_err(io::Error::other)?;
    let times = rustix::fs::Timestamps {
        last_access: time,
        last_modification: time,
    };
    Ok(rustix::fs::utimensat(
        rustix::fs::CWD,
        path,
        &times,
        rustix::fs::AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

/// Makes the entry with which an overlay's upper layer hides a file of the lower one.
#[cfg(target_os = "linux")]
pub fn make_whiteout(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mknodat(
        rustix::fs::CWD,
        path,
        rustix::fs::FileType::CharacterDevice,
        rustix::fs::Mode::empty(),
        0,
    )?)
}

#[cfg(not(target_os = "linux"))]
pub fn make_whiteout(_path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device()
}

pub fn make_link(target: &[u8], path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(OsStr::from_bytes(target), path)
}

/// When the file was last changed or moved.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// The TCP ports on which programs of this machine listen. This asks the system, and connects to nothing.
pub fn listening_ports() -> Option<BTreeSet<u16>> {
    if cfg!(target_os = "linux") {
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"]
            .map(|table| std::fs::read_to_string(table).unwrap_or_default());
        return Some(super::ports::in_proc(&tables.concat()));
    }
    let listed = Command::new("/usr/sbin/netstat")
        .args(["-an", "-p", "tcp"])
        .output()
        .ok()?;
    let table = String::from_utf8_lossy(&listed.stdout);
    (listed.status.success() && table.contains("Local Address"))
        .then(|| super::ports::in_netstat(&table))
}

/// Locks a file for as long as any process that inherits it keeps it open.
pub fn lock_for_child(file: &std::fs::File) -> io::Result<()> {
    file.lock()
}
