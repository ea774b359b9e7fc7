//! An append-only file of JSON lines, whose first line gives the format's version.

use super::disk;
use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::marker::PhantomData;
use std::path::PathBuf;

/// The version of all private state.
const FORMAT: u64 = 2;

/// What a file of records holds.
pub trait Stored: Serialize + DeserializeOwned {
    /// Turns all the records of a file in the format `from` into those of the next format.
    fn migrate(_from: u64, _records: &mut Vec<Value>) {}
}

pub struct Records<T> {
    path: PathBuf,
    /// The lines of a file in an older format, migrated. They replace it before anything is added.
    migrated: Option<String>,
    /// How many bytes are whole lines, while a crash has left part of another after them.
    torn_at: Option<u64>,
    has_header: bool,
    record: PhantomData<T>,
}

fn header() -> String {
    format!("{{\"format\":{FORMAT}}}\n")
}

fn parse<'l, T: DeserializeOwned>(
    lines: impl Iterator<Item = &'l [u8]>,
    damaged: impl Fn(usize) -> String,
) -> Result<Vec<T>> {
    lines
        .zip(2..)
        .map(|(line, number)| serde_json::from_slice(line).with_context(|| damaged(number)))
        .collect()
}

impl<T: Stored> Records<T> {
    /// Reads the records. It writes nothing, so the file need not exist.
    pub fn open(path: PathBuf) -> Result<(Self, Vec<T>)> {
        let bytes = disk::read_unbounded(&path)?.unwrap_or_default();
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let mut lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
        let damaged = |line: usize| {
            format!(
                "Line {line} of {} is damaged. Move that folder away to start the run's private state afresh; its documents are not affected",
                path.display()
            )
        };

        let format = lines.next().map_or(Ok(FORMAT), |header| {
            let header = serde_json::from_slice::<Value>(header).ok();
            header
                .and_then(|header| header["format"].as_u64())
                .with_context(|| damaged(1))
        })?;
        if format > FORMAT {
            bail!(
                "{} was written by a newer version of socratic. Upgrade to go on with this run.",
                path.display()
            );
        }

        let mut migrated = None;
        if format < FORMAT {
            let mut old = parse(lines.clone(), damaged)?;
            (format..FORMAT).for_each(|from| T::migrate(from, &mut old));
            migrated = Some(
                old.iter()
                    .map(|record| format!("{record}\n"))
                    .collect::<String>(),
            );
        }
        let records = match &migrated {
            Some(migrated) => parse(migrated.lines().map(str::as_bytes), damaged)?,
            None => parse(lines, damaged)?,
        };

        let torn_at = (whole < bytes.len() && migrated.is_none()).then_some(whole as u64);
        Ok((
            Self {
                torn_at,
                has_header: whole > 0,
                path,
                migrated,
                record: PhantomData,
            },
            records,
        ))
    }

    /// Makes a file hold this one record.
    pub fn replace(path: &std::path::Path, record: &T) -> Result<()> {
        disk::replace(
            path,
            format!("{}{}\n", header(), serde_json::to_string(record)?).as_bytes(),
        )
    }

    /// Returns once the record is on disk.
    pub fn append(&mut self, record: &T) -> Result<()> {
        self.write(record, true)
    }

    /// For a record that a power cut may take without harm.
    pub fn append_unsynced(&mut self, record: &T) -> Result<()> {
        self.write(record, false)
    }

    fn write(&mut self, record: &T, sync: bool) -> Result<()> {
        if let Some(migrated) = &self.migrated {
            disk::replace(&self.path, (header() + migrated).as_bytes())?;
            self.migrated = None;
        }
        if let Some(length) = self.torn_at {
            std::fs::File::options()
                .write(true)
                .open(&self.path)
                .and_then(|file| file.set_len(length))
                .with_context(|| format!("Cannot repair {}", self.path.display()))?;
            self.torn_at = None;
        }

        let header = if self.has_header && self.path.exists() {
            String::new()
        } else {
            header()
        };
        disk::append(
            &self.path,
            format!("{header}{}\n", serde_json::to_string(record)?).as_bytes(),
            sync,
        )?;
        self.has_header = true;
        Ok(())
    }
}
