//! Reading files, and every write that has to survive a crash.

use super::faults::{Operation, check};
use crate::platform::{self, FileKind};
use crate::text::{self, Digest};
use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// The largest file that is read whole.
pub const LARGEST_FILE: u64 = 32 << 20;

/// Starts the name of a file that is being written.
pub const SCRATCH_PREFIX: &str = ".socratic-";

/// Whether a write waits for the disk, and so survives a power cut.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    Unsynced,
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Whether a read failed because storage did. Such an error says nothing about the file, so no
/// result may rest on it.
pub fn is_failure(error: &anyhow::Error) -> bool {
    let Some(error) = error.downcast_ref::<io::Error>() else {
        return false;
    };
    !matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::InvalidFilename | ErrorKind::InvalidInput
    )
}

/// A regular file's bytes, or nothing if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if is_missing(&error) => Ok(None),
        Ok(metadata) if !metadata.is_file() => bail!("{} is not a regular file", path.display()),
        Ok(metadata) if metadata.len() > LARGEST_FILE => {
            bail!("{} is larger than 32 MB", path.display())
        }
        _ => read_unbounded(path),
    }
}

/// The bytes of a file that we have written ourselves, however large, or nothing if it does not
/// exist.
pub fn read_unbounded(path: &Path) -> Result<Option<Vec<u8>>> {
    match check(Operation::Read, path).and_then(|()| fs::read(path)) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("Cannot read {}", path.display())),
    }
}

/// Like [`read`], but a file that is too large, forbidden or not regular counts as missing.
pub fn read_if_readable(path: &Path) -> Result<Option<Vec<u8>>> {
    match read(path) {
        Err(error) if !is_failure(&error) => Ok(None),
        result => result,
    }
}

/// Enough of a large file to tell what it is.
pub fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(4096).read_to_end(&mut start))
        .with_context(|| format!("Cannot read {}", path.display()))?;
    Ok(start)
}

/// Opens a file that may be too large to read whole.
pub fn open(path: &Path) -> Result<File> {
    check(Operation::Read, path)
        .and_then(|()| File::open(path))
        .with_context(|| format!("Cannot read {}", path.display()))
}

/// Writes all of `source` to `file`, which is to end up at `path`.
fn write_all(mut file: &File, path: &Path, mut source: impl Read) -> io::Result<()> {
    // An injected fault leaves part of the bytes, as a full disk does.
    if let Err(fault) = check(Operation::Write, path) {
        let mut start = Vec::new();
        source.take(1 << 20).read_to_end(&mut start)?;
        file.write_all(&start[..start.len() / 2])?;
        return Err(fault);
    }

    io::copy(&mut source, &mut file)?;
    Ok(())
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// A digest of a path's name, in hexadecimal.
pub fn path_digest(path: &Path) -> String {
    text::digest([path.as_os_str().as_encoded_bytes()])
}

/// Where a file is written before it takes its place. The name is fixed, so that what a crash has
/// left is found again.
pub fn scratch_for(path: &Path) -> PathBuf {
    path.with_file_name(format!("{SCRATCH_PREFIX}{}.tmp", &path_digest(path)[..8]))
}

/// Replaces a file, which is afterwards wholly old or wholly new, and keeps its permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let kind = match fs::metadata(path) {
        Ok(metadata) => platform::file_kind(&metadata),
        Err(_) => FileKind::Plain,
    };
    put(path, bytes, kind)
}

/// Like [`replace`], for a file of a given kind.
pub fn put(path: &Path, bytes: &[u8], kind: FileKind) -> Result<()> {
    put_if(path, bytes, kind, None, || true)?;
    Ok(())
}

/// Writes beside the file, and takes its place if `is_still_wanted` at the last moment. Returns
/// whether it did.
///
/// Without a `mode`, the file keeps the one that it has.
pub fn put_if(
    path: &Path,
    source: impl Read,
    kind: FileKind,
    mode: Option<u32>,
    is_still_wanted: impl FnOnce() -> bool,
) -> Result<bool> {
    let put = || -> io::Result<bool> {
        let parent = make_parent(path)?;
        let scratch = write_scratch(parent, path, source, kind, mode)?;

        check(Operation::Rename, path)?;
        if !is_still_wanted() {
            return Ok(false);
        }
        scratch.persist(path)?;

        // Not every system can sync a folder.
        let _ = File::open(parent).and_then(|folder| folder.sync_all());
        Ok(true)
    };
    put().with_context(|| format!("Cannot write {}", path.display()))
}

/// Writes and syncs the scratch file for `path`. It is removed when the result is dropped.
fn write_scratch(
    parent: &Path,
    path: &Path,
    mut source: impl Read,
    kind: FileKind,
    mode: Option<u32>,
) -> io::Result<TempPath> {
    let scratch = scratch_for(path);
    let _ = fs::remove_file(&scratch);
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(scratch.file_name().unwrap_or_default())
        .rand_bytes(0);

    if kind == FileKind::Link {
        let mut target = Vec::new();
        source.read_to_end(&mut target)?;
        let link = builder.make_in(parent, |link| platform::make_link(&target, link))?;
        return Ok(link.into_temp_path());
    }

    let mode = mode.or_else(|| platform::mode(&fs::symlink_metadata(path).ok()?));
    let permissions = platform::permissions(mode, kind);
    if let Some(permissions) = &permissions {
        builder.permissions(permissions.clone());
    }
    let file = builder.tempfile_in(parent)?;
    // Creating the file has applied the umask, which is right only where no mode is known.
    if mode.is_some()
        && let Some(permissions) = permissions
    {
        file.as_file().set_permissions(permissions)?;
    }

    write_all(file.as_file(), path, source)?;
    check(Operation::Sync, path)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

/// Keeps a stream in a folder, under the digest of its bytes, which it returns.
pub fn keep_by_digest(folder: &Path, source: impl Read, durability: Durability) -> Result<String> {
    let keep = || -> io::Result<String> {
        fs::create_dir_all(folder)?;
        let file = NamedTempFile::new_in(folder)?;
        write_all(file.as_file(), folder, source)?;

        let mut digest = Digest::default();
        digest.add_stream(file.as_file().metadata()?.len(), file.reopen()?)?;
        let name = digest.finish();
        if folder.join(&name).exists() {
            return Ok(name);
        }

        if durability == Durability::Synced {
            check(Operation::Sync, folder)?;
            file.as_file().sync_all()?;
        }
        file.persist(folder.join(&name))?;
        Ok(name)
    };
    keep().with_context(|| format!("Cannot write in {}", folder.display()))
}

/// Writes a file that nothing depends on, without waiting for the disk.
pub fn keep(path: &Path, bytes: &[u8]) -> Result<()> {
    make_parent(path)
        .and_then(|_| write_all(&File::create(path)?, path, bytes))
        .with_context(|| format!("Cannot write {}", path.display()))
}

/// Adds to the end of a file. If that fails part of the way, the file is cut back.
pub fn append(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let append = || -> io::Result<()> {
        make_parent(path)?;
        let file = File::options().create(true).append(true).open(path)?;
        let length = file.metadata()?.len();

        let mut result = write_all(&file, path, bytes);
        if result.is_ok() && durability == Durability::Synced {
            result = check(Operation::Sync, path).and_then(|()| file.sync_data());
        }
        if result.is_err() {
            let _ = file.set_len(length);
        }
        result
    };
    append().with_context(|| format!("Cannot write {}", path.display()))
}

/// Removes a file or a folder, if it exists.
pub fn remove(path: &Path) -> Result<()> {
    let remove = || {
        if is_folder(path) {
            remove_folder(path)
        } else {
            fs::remove_file(path)
        }
    };
    match check(Operation::Remove, path).and_then(|()| remove()) {
        Err(error) if is_missing(&error) => Ok(()),
        result => result.with_context(|| format!("Cannot remove {}", path.display())),
    }
}

/// Removes a folder with all that it holds, read-only folders included.
fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
        result => return result,
    }

    platform::allow_removal(folder)?;
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_folder(&entry.path())?;
        }
    }
    fs::remove_dir_all(folder)
}

/// Removes the folders above a removed file, for as long as they are empty and `may_remove` agrees.
/// The file and the folders are named from `top`.
pub fn remove_empty_parents(top: &Path, file: &Path, may_remove: impl Fn(&Path) -> bool) {
    for folder in folders_between(Path::new(""), file) {
        if !may_remove(folder) || fs::remove_dir(top.join(folder)).is_err() {
            break;
        }
    }
}

/// The folders above `path` and below `top`, the innermost first.
pub fn folders_between<'p>(top: &'p Path, path: &'p Path) -> impl Iterator<Item = &'p Path> {
    path.ancestors()
        .skip(1)
        .take_while(move |above| *above != top)
}

pub fn is_too_large(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.len() > LARGEST_FILE)
}

/// Whether a path is a folder, and no link to one.
pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

pub fn is_empty_folder(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// Whether anything is at a path, a dangling link included.
pub fn is_taken(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// What a folder holds, or nothing if it cannot be listed.
pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path()))
}
