//! Every write that has to survive a crash goes through here.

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
    match fs::read(path) {
        Err(error) if missing(&error) => Ok(None),
        read => read.map(Some).with_context(|| format!("Cannot read {}", path.display())),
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

/// An injected fault strikes as a full disk does, after part of the bytes.
fn write_all(mut file: &File, _path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    #[cfg(debug_assertions)]
    super::faults::check(_path).or_else(|fault| file.write_all(&bytes[..bytes.len() / 2]).and(Err(fault)))?;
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
        file.as_file().sync_all()?;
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
            .and_then(|()| if sync { file.sync_data() } else { Ok(()) })
            .inspect_err(|_| drop(file.set_len(length)))
    };
    write().with_context(|| format!("Cannot write {}", path.display()))
}

/// Removes a file or a folder, if it exists.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir()) {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    removed
        .or_else(|error| if missing(&error) { Ok(()) } else { Err(error) })
        .with_context(|| format!("Cannot remove {}", path.display()))
}
