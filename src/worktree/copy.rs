//! Copying files with their modes and times. The system makes clones where it can, and nothing is ever hard-linked.

use crate::platform;
use crate::store::disk;
use anyhow::{Context, Result};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Up to this size, a read and a write take a third less time than having the system copy the file.
const SMALL_FILE: u64 = 64 << 10;

/// Whether two files look the same without being read.
pub fn are_alike(a: &Metadata, b: &Metadata) -> bool {
    (a.file_type(), a.len(), a.modified().ok(), a.permissions())
        == (b.file_type(), b.len(), b.modified().ok(), b.permissions())
}

fn copy_small(original: File, to: &Path, found: &Metadata, time: SystemTime) -> io::Result<()> {
    let mut bytes = Vec::with_capacity(found.len() as usize);
    original.take(found.len()).read_to_end(&mut bytes)?;

    let mut copy = File::create_new(to)?;
    copy.write_all(&bytes)?;
    if copy.metadata()?.permissions() != found.permissions() {
        copy.set_permissions(found.permissions())?;
    }
    copy.set_modified(time)
}

/// Copies a file or link to a path at which nothing is. Returns false if there is none that the user could read.
pub fn copy_file(from: &Path, to: &Path, keeps_time: bool) -> Result<bool> {
    let copy = || -> io::Result<bool> {
        let Some((file, found)) = platform::open_if_plain(from)? else {
            let Ok(target) = fs::read_link(from) else {
                return Ok(false);
            };
            return platform::make_link(target.as_os_str().as_encoded_bytes(), to).map(|()| true);
        };
        let time = if keeps_time {
            found.modified()?
        } else {
            SystemTime::now()
        };
        if found.len() <= SMALL_FILE {
            copy_small(file, to, &found, time)?;
        } else {
            fs::copy(from, to).and_then(|_| platform::set_modified(to, time))?;
        }
        Ok(true)
    };
    match copy() {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
            ) =>
        {
            Ok(false)
        }
        copied => {
            copied.with_context(|| format!("Cannot copy {} to {}", from.display(), to.display()))
        }
    }
}

/// Makes a folder below `top`. A command may have put a link in its way, which must not be followed.
pub fn make_folder(top: &Path, folder: &Path) -> Result<()> {
    let mut path = top.to_owned();
    for name in folder {
        path.push(name);
        if !disk::is_folder(&path) {
            let _ = fs::remove_file(&path);
            fs::create_dir(&path).with_context(|| format!("Cannot make {}", path.display()))?;
        }
    }
    Ok(())
}

/// Clears the way for a file or folder below `top`, and returns its path.
pub fn make_room(top: &Path, file: &Path) -> Result<PathBuf> {
    make_folder(top, file.parent().unwrap_or(Path::new("")))?;
    disk::remove(&top.join(file)).map(|()| top.join(file))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extras {
    Remove,
    Keep,
}

/// Brings the copy of a file or folder up to date, and copies only what differs. `left_out` has paths below `from`.
pub fn mirror(from: &Path, to: &Path, left_out: &[PathBuf], extras: Extras) -> Result<()> {
    let Ok(original) = fs::symlink_metadata(from) else {
        return Ok(());
    };
    let copy = fs::symlink_metadata(to).ok();
    if !original.is_dir() {
        let is_current = copy.as_ref().is_some_and(|copy| {
            are_alike(&original, copy)
                || (extras == Extras::Keep && copy.modified().ok() > original.modified().ok())
        });
        if !is_current {
            copy.map_or(Ok(()), |_| disk::remove(to))?;
            copy_file(from, to, true)?;
        }
        return Ok(());
    }

    let was_there = copy.is_some_and(|copy| copy.is_dir());
    make_folder(
        to.parent().unwrap_or(to),
        Path::new(to.file_name().unwrap_or_default()),
    )?;
    let is_wanted = |path: &PathBuf| !left_out.contains(path) && disk::is_taken(path);
    let counterpart =
        |folder: &Path, path: &Path| folder.join(path.file_name().unwrap_or_default());
    if was_there && extras == Extras::Remove {
        disk::children(to)
            .filter(|copy| !is_wanted(&counterpart(from, copy)))
            .try_for_each(|copy| disk::remove(&copy))?;
    }
    for original in disk::children(from).filter(|original| !left_out.contains(original)) {
        mirror(&original, &counterpart(to, &original), left_out, extras)?;
    }
    Ok(())
}
