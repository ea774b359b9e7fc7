//! Reading files, and every write that has to survive a crash.

use super::faults::{Operation, check};
use crate::platform::{self, FileKind};
use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

/// The largest file that is read whole.
pub const LARGEST_FILE: u64 = 32 << 20;

/// Starts the name of a file that is being written.
pub const SCRATCH_PREFIX: &str = ".socratic-";

fn missing(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A regular file's bytes, or nothing if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if missing(&error) => return Ok(None),
        Ok(metadata) if !metadata.is_file() => bail!("{} is not a regular file", path.display()),
        Ok(metadata) if metadata.len() > LARGEST_FILE => {
            bail!("{} is larger than 32 MB", path.display())
        }
        _ => {}
    }
    read_unbounded(path)
}

/// The same for a file that we have written ourselves.
pub fn read_unbounded(path: &Path) -> Result<Option<Vec<u8>>> {
    match check(Operation::Read, path).and_then(|()| fs::read(path)) {
        Err(error) if missing(&error) => Ok(None),
        read => read
            .map(Some)
            .with_context(|| format!("Cannot read {}", path.display())),
    }
}

/// Whether a read failed because storage did. Such an error says nothing about the file, so no result may rest on it.
pub fn is_failure(error: &anyhow::Error) -> bool {
    let is_the_files = [
        ErrorKind::PermissionDenied,
        ErrorKind::InvalidFilename,
        ErrorKind::InvalidInput,
    ];
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| !is_the_files.contains(&error.kind()))
}

/// Like [`read`], but a file that is too large, forbidden or not regular counts as missing.
pub fn read_if_readable(path: &Path) -> Result<Option<Vec<u8>>> {
    read(path).or_else(|error| {
        if is_failure(&error) {
            Err(error)
        } else {
            Ok(None)
        }
    })
}

pub fn is_too_large(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.len() > LARGEST_FILE)
}

/// Enough of a large file to tell what it is.
pub fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(4096).read_to_end(&mut start))
        .with_context(|| format!("Cannot read {}", path.display()))?;
    Ok(start)
}

/// An injected fault strikes as a full disk does, after part of the bytes.
fn write_all(mut file: &File, path: &Path, mut source: impl Read) -> std::io::Result<()> {
    if let Err(fault) = check(Operation::Write, path) {
        let mut start = Vec::new();
        source.take(1 << 20).read_to_end(&mut start)?;
        return file.write_all(&start[..start.len() / 2]).and(Err(fault));
    }
    std::io::copy(&mut source, &mut file).map(drop)
}

/// Opens a file that may be too large to read whole.
pub fn open(path: &Path) -> Result<File> {
    check(Operation::Read, path)
        .and_then(|()| File::open(path))
        .with_context(|| format!("Cannot read {}", path.display()))
}

fn make_parent(path: &Path) -> std::io::Result<&Path> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// Where a file is written before it takes its place. The name is fixed, so that what a crash has left is found again.
pub fn scratch_for(path: &Path) -> std::path::PathBuf {
    let name = crate::text::digest([path.as_os_str().as_encoded_bytes()]);
    path.with_file_name(format!("{SCRATCH_PREFIX}{}.tmp", &name[..8]))
}

/// Replaces a file, which is afterwards wholly old or wholly new, and keeps its permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let kind =
        fs::metadata(path).map_or(FileKind::Plain, |metadata| platform::file_kind(&metadata));
    put(path, bytes, kind)
}

pub fn put(path: &Path, bytes: &[u8], kind: FileKind) -> Result<()> {
    put_if(path, bytes, kind, None, || true).map(drop)
}

/// Writes beside the file, and takes its place if `is_still_wanted` at the last moment. Returns whether it did.
///
/// Without a `mode`, the file keeps the one that it has.
pub fn put_if(
    path: &Path,
    mut source: impl Read,
    kind: FileKind,
    mode: Option<u32>,
    is_still_wanted: impl FnOnce() -> bool,
) -> Result<bool> {
    let write = || -> std::io::Result<bool> {
        let parent = make_parent(path)?;
        let scratch = scratch_for(path);
        let _ = fs::remove_file(&scratch);
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(scratch.file_name().unwrap_or_default())
            .rand_bytes(0);

        let written = if kind == FileKind::Link {
            let mut target = Vec::new();
            source.read_to_end(&mut target)?;
            builder
                .make_in(parent, |link| platform::make_link(&target, link))?
                .into_temp_path()
        } else {
            let mode = mode.or_else(|| platform::mode(&fs::symlink_metadata(path).ok()?));
            let permissions = platform::permissions(mode, kind);
            if let Some(permissions) = &permissions {
                builder.permissions(permissions.clone());
            }
            let file = builder.tempfile_in(parent)?;
            // The umask applies only where no mode is known.
            if let (Some(permissions), Some(_)) = (permissions, mode) {
                file.as_file().set_permissions(permissions)?;
            }
            write_all(file.as_file(), path, source)?;
            check(Operation::Sync, path).and_then(|()| file.as_file().sync_all())?;
            file.into_temp_path()
        };

        check(Operation::Rename, path)?;
        if !is_still_wanted() {
            return Ok(false);
        }
        written.persist(path)?;
        // Not every system can sync a folder.
        let _ = File::open(parent).and_then(|folder| folder.sync_all());
        Ok(true)
    };
    write().with_context(|| format!("Cannot write {}", path.display()))
}

/// Keeps a stream in a folder, under the digest of its bytes, which it returns.
pub fn keep_by_digest(folder: &Path, source: impl Read, sync: bool) -> Result<String> {
    let write = || -> std::io::Result<String> {
        fs::create_dir_all(folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        write_all(file.as_file(), folder, source)?;

        let mut digest = crate::text::Digest::default();
        digest.add_stream(file.as_file().metadata()?.len(), file.reopen()?)?;
        let name = digest.finish();
        if !folder.join(&name).exists() {
            if sync {
                check(Operation::Sync, folder).and_then(|()| file.as_file().sync_all())?;
            }
            file.persist(folder.join(&name))?;
        }
        Ok(name)
    };
    write().with_context(|| format!("Cannot write in {}", folder.display()))
}

/// Keeps a copy that nothing depends on, without waiting for the disk.
pub fn keep(path: &Path, bytes: &[u8]) -> Result<()> {
    make_parent(path)
        .and_then(|_| write_all(&File::create(path)?, path, bytes))
        .with_context(|| format!("Cannot write {}", path.display()))
}

/// Adds to the end of a file. If that fails part of the way, the file is cut back.
pub fn append(path: &Path, bytes: &[u8], sync: bool) -> Result<()> {
    let write = || -> std::io::Result<()> {
        make_parent(path)?;
        let file = File::options().create(true).append(true).open(path)?;
        let length = file.metadata()?.len();
        write_all(&file, path, bytes)
            .and_then(|()| {
                if sync {
                    check(Operation::Sync, path).and_then(|()| file.sync_data())
                } else {
                    Ok(())
                }
            })
            .inspect_err(|_| drop(file.set_len(length)))
    };
    write().with_context(|| format!("Cannot write {}", path.display()))
}

fn remove_folder(folder: &Path) -> std::io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            platform::open_up(folder)?;
            for entry in fs::read_dir(folder)?
                .flatten()
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            {
                remove_folder(&entry.path())?;
            }
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// Removes a file or a folder, if it exists.
pub fn remove(path: &Path) -> Result<()> {
    check(Operation::Remove, path)
        .and_then(|()| {
            if is_folder(path) {
                remove_folder(path)
            } else {
                fs::remove_file(path)
            }
        })
        .or_else(|error| if missing(&error) { Ok(()) } else { Err(error) })
        .with_context(|| format!("Cannot remove {}", path.display()))
}

/// Whether a path is a folder, and no link to one.
pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// Whether anything is at a path, a dangling link included.
pub fn is_taken(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// What a folder holds, or nothing if it cannot be listed.
pub fn children(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
