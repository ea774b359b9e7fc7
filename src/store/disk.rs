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
        Ok(metadata) if metadata.len() > LARGEST_FILE => bail!("{} is larger than 32 MB", path.display()),
        _ => {}
    }
    read_unbounded(path)
}

/// The same for a file that we have written ourselves.
pub fn read_unbounded(path: &Path) -> Result<Option<Vec<u8>>> {
    match check(Operation::Read, path).and_then(|()| fs::read(path)) {
        Err(error) if missing(&error) => Ok(None),
        read => read.map(Some).with_context(|| format!("Cannot read {}", path.display())),
    }
}

/// Whether a read failed because storage did. Such an error says nothing about the file, so no result may rest on it.
pub fn is_failure(error: &anyhow::Error) -> bool {
    let is_the_files = [ErrorKind::PermissionDenied, ErrorKind::InvalidFilename, ErrorKind::InvalidInput];
    error.downcast_ref::<std::io::Error>().is_some_and(|error| !is_the_files.contains(&error.kind()))
}

/// Like [`read`], but a file that is too large, forbidden or not regular counts as missing.
pub fn read_if_readable(path: &Path) -> Result<Option<Vec<u8>>> {
    read(path).or_else(|error| if is_failure(&error) { Err(error) } else { Ok(None) })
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
fn write_all(mut file: &File, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    check(Operation::Write, path).or_else(|fault| file.write_all(&bytes[..bytes.len() / 2]).and(Err(fault)))?;
    file.write_all(bytes)
}

fn make_parent(path: &Path) -> std::io::Result<&Path> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// Replaces a file, which is afterwards wholly old or wholly new, and keeps its permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let kind = fs::metadata(path).map_or(FileKind::Plain, |metadata| platform::file_kind(&metadata));
    put(path, bytes, kind)
}

pub fn put(path: &Path, bytes: &[u8], kind: FileKind) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let parent = make_parent(path)?;
        let mut builder = tempfile::Builder::new();
        // The name is fixed, so that the next write clears away what a crash has left.
        let scratch =
            format!("{SCRATCH_PREFIX}{}.tmp", &crate::text::digest([path.as_os_str().as_encoded_bytes()])[..8]);
        let _ = fs::remove_file(parent.join(&scratch));
        builder.prefix(&scratch).rand_bytes(0);
        if kind == FileKind::Link {
            builder.make_in(parent, |link| platform::make_link(bytes, link))?.persist(path)?;
            return Ok(());
        }
        let current = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file);
        let permissions = platform::permissions(current.as_ref(), kind);
        if let Some(permissions) = &permissions {
            builder.permissions(permissions.clone());
        }
        let file = builder.tempfile_in(parent)?;
        // The umask applies to a new file only.
        if let (Some(permissions), Some(_)) = (permissions, current) {
            file.as_file().set_permissions(permissions)?;
        }
        write_all(file.as_file(), path, bytes)?;
        check(Operation::Sync, path).and_then(|()| file.as_file().sync_all())?;
        check(Operation::Rename, path)?;
        file.persist(path)?;
        // Not every system can sync a folder.
        let _ = File::open(parent).and_then(|folder| folder.sync_all());
        Ok(())
    };
    write().with_context(|| format!("Cannot write {}", path.display()))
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
            .and_then(|()| if sync { check(Operation::Sync, path).and_then(|()| file.sync_data()) } else { Ok(()) })
            .inspect_err(|_| drop(file.set_len(length)))
    };
    write().with_context(|| format!("Cannot write {}", path.display()))
}

/// Removes a file or a folder, if it exists.
pub fn remove(path: &Path) -> Result<()> {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
    check(Operation::Remove, path)
        .and_then(|()| if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) })
        .or_else(|error| if missing(&error) { Ok(()) } else { Err(error) })
        .with_context(|| format!("Cannot remove {}", path.display()))
}
