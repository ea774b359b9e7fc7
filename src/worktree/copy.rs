//! Copying files with their modes and times. The system makes clones where it can, and nothing is
//! ever hard-linked.

use crate::platform;
use crate::store::disk;
use anyhow::{Context, Result};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Up to this size, a read and a write take a third less time than having the system copy the file.
const SMALL_FILE: u64 = 64 << 10;

/// The modification time that a copy gets.
#[derive(Clone, Copy)]
pub enum CopyTime {
    Original,
    Now,
}

/// What [`mirror`] does with files that only the copy has, or that are newer there.
#[derive(Clone, Copy, PartialEq)]
pub enum ExtraFiles {
    Remove,
    Keep,
}

/// Whether two files look the same without being read.
pub fn are_alike(a: &Metadata, b: &Metadata) -> bool {
    a.file_type() == b.file_type()
        && a.len() == b.len()
        && a.modified().ok() == b.modified().ok()
        && a.permissions() == b.permissions()
}

/// Copies a file or link to a path at which nothing is. Returns false if there is none that the
/// user could read.
pub fn copy_file(from: &Path, to: &Path, time: CopyTime) -> Result<bool> {
    match copy_file_or_link(from, to, time) {
        Err(error) if is_unreadable(&error) => Ok(false),
        copied => {
            copied.with_context(|| format!("Cannot copy {} to {}", from.display(), to.display()))
        }
    }
}

fn is_unreadable(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
    )
}

fn copy_file_or_link(from: &Path, to: &Path, time: CopyTime) -> io::Result<bool> {
    let Some((file, metadata)) = platform::open_if_plain(from)? else {
        let Ok(target) = fs::read_link(from) else {
            return Ok(false);
        };
        platform::link_to(&target, to)?;
        return Ok(true);
    };

    let time = match time {
        CopyTime::Original => metadata.modified()?,
        CopyTime::Now => SystemTime::now(),
    };
    if metadata.len() <= SMALL_FILE {
        copy_small(file, to, &metadata, time)?;
    } else {
        fs::copy(from, to)?;
        platform::set_modified(to, time)?;
    }
    Ok(true)
}

fn copy_small(original: File, to: &Path, metadata: &Metadata, time: SystemTime) -> io::Result<()> {
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    original.take(metadata.len()).read_to_end(&mut bytes)?;

    let mut copy = File::create_new(to)?;
    copy.write_all(&bytes)?;
    if copy.metadata()?.permissions() != metadata.permissions() {
        copy.set_permissions(metadata.permissions())?;
    }
    copy.set_modified(time)
}

/// Makes a folder below `top`. A command may have put a link in its way, which must not be
/// followed.
pub fn make_folder(top: &Path, folder: &Path) -> Result<()> {
    let mut path = top.to_owned();
    for name in folder {
        path.push(name);
        make_one_folder(&path)?;
    }
    Ok(())
}

/// Makes a folder in one that exists, in the place of any file or link.
fn make_one_folder(path: &Path) -> Result<()> {
    if disk::is_folder(path) {
        return Ok(());
    }
    let _ = fs::remove_file(path);
    fs::create_dir(path).with_context(|| format!("Cannot make {}", path.display()))
}

/// Clears the way for a file or folder below `top`, and returns its path.
pub fn make_room(top: &Path, file: &Path) -> Result<PathBuf> {
    make_folder(top, file.parent().unwrap_or(Path::new("")))?;
    let path = top.join(file);
    disk::remove(&path)?;
    Ok(path)
}

/// Brings the copy of a file or folder up to date, and copies only what differs. `left_out` has
/// paths below `from`.
pub fn mirror(from: &Path, to: &Path, left_out: &[PathBuf], extras: ExtraFiles) -> Result<()> {
    match fs::symlink_metadata(from) {
        Ok(original) if original.is_dir() => mirror_folder(from, to, left_out, extras),
        Ok(original) => mirror_file(from, to, &original, extras),
        Err(_) => Ok(()),
    }
}

fn mirror_file(from: &Path, to: &Path, original: &Metadata, extras: ExtraFiles) -> Result<()> {
    if let Ok(copy) = fs::symlink_metadata(to) {
        let is_newer = copy.modified().ok() > original.modified().ok();
        if are_alike(original, &copy) || (is_newer && extras == ExtraFiles::Keep) {
            return Ok(());
        }
        disk::remove(to)?;
    }

    copy_file(from, to, CopyTime::Original)?;
    Ok(())
}

fn mirror_folder(from: &Path, to: &Path, left_out: &[PathBuf], extras: ExtraFiles) -> Result<()> {
    let counterpart =
        |folder: &Path, path: &Path| folder.join(path.file_name().unwrap_or_default());

    // Collecting the components drops a final slash, with which a link would be followed.
    let to: &Path = &to.components().collect::<PathBuf>();
    if !disk::is_folder(to) {
        make_one_folder(to)?;
    } else if extras == ExtraFiles::Remove {
        for copy in disk::children(to) {
            let original = counterpart(from, &copy);
            if left_out.contains(&original) || !disk::is_taken(&original) {
                disk::remove(&copy)?;
            }
        }
    }

    for original in disk::children(from) {
        if !left_out.contains(&original) {
            mirror(&original, &counterpart(to, &original), left_out, extras)?;
        }
    }
    Ok(())
}
