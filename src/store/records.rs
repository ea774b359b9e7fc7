//! An append-only file of JSON lines, whose first line gives the format's version.

use super::disk::{self, Durability};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

/// The version of all private state.
const FORMAT: u64 = 2;

/// What a file of records holds.
pub trait Stored: Serialize + DeserializeOwned {
    /// Turns all the records of a file in the format `from` into those of the next format.
    fn migrate(_from: u64, _records: &mut Vec<Value>) {}
}

/// What has to be done to a file before a record can be added.
enum Repair {
    /// Replace a file of an older format with these migrated lines.
    Migrate(String),
    /// Cut the file back to this length, since a crash has left part of a line after it.
    Truncate(u64),
}

pub struct Records<T> {
    path: PathBuf,
    repair: Option<Repair>,
    has_header: bool,
    record: PhantomData<T>,
}

impl<T: Stored> Records<T> {
    /// Reads the records. It writes nothing, so the file need not exist.
    pub fn open(path: PathBuf) -> Result<(Self, Vec<T>)> {
        let bytes = disk::read_unbounded(&path)?.unwrap_or_default();
        let whole_lines = &bytes[..memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1)];
        let mut lines = whole_lines.split_inclusive(|byte| *byte == b'\n');

        let header = lines.next();
        let format = match header {
            Some(header) => parse_format(&path, header)?,
            None => FORMAT,
        };

        let (records, repair) = if format < FORMAT {
            let migrated = migrate::<T>(format, parse(&path, lines)?);
            let records = parse(&path, migrated.lines().map(str::as_bytes))?;
            (records, Some(Repair::Migrate(migrated)))
        } else if whole_lines.len() < bytes.len() {
            (
                parse(&path, lines)?,
                Some(Repair::Truncate(whole_lines.len() as u64)),
            )
        } else {
            (parse(&path, lines)?, None)
        };

        let file = Self {
            path,
            repair,
            has_header: header.is_some(),
            record: PhantomData,
        };
        Ok((file, records))
    }

    /// Makes a file hold this one record.
    pub fn replace(path: &Path, record: &T) -> Result<()> {
        disk::replace(path, (header() + &line_of(record)?).as_bytes())
    }

    /// Returns once the record is on disk.
    pub fn append(&mut self, record: &T) -> Result<()> {
        self.write(record, Durability::Synced)
    }

    /// Adds a record that a power cut may take without harm.
    pub fn append_unsynced(&mut self, record: &T) -> Result<()> {
        self.write(record, Durability::Unsynced)
    }

    fn write(&mut self, record: &T, durability: Durability) -> Result<()> {
        self.repair()?;

        let mut text = line_of(record)?;
        // The user may have removed the file since it was read.
        if !self.has_header || !self.path.exists() {
            text.insert_str(0, &header());
        }
        disk::append(&self.path, text.as_bytes(), durability)?;
        self.has_header = true;
        Ok(())
    }

    fn repair(&mut self) -> Result<()> {
        match &self.repair {
            Some(Repair::Migrate(lines)) => {
                disk::replace(&self.path, (header() + lines).as_bytes())?
            }
            Some(Repair::Truncate(length)) => File::options()
                .write(true)
                .open(&self.path)
                .and_then(|file| file.set_len(*length))
                .with_context(|| format!("Cannot repair {}", self.path.display()))?,
            None => {}
        }
        self.repair = None;
        Ok(())
    }
}

fn header() -> String {
    format!("{{\"format\":{FORMAT}}}\n")
}

fn line_of(record: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(record)? + "\n")
}

fn parse_format(path: &Path, header: &[u8]) -> Result<u64> {
    let header: Value = serde_json::from_slice(header).unwrap_or_default();
    let format = header["format"]
        .as_u64()
        .with_context(|| damaged(path, 1))?;
    ensure!(
        format <= FORMAT,
        "{} was written by a newer version of socratic. Upgrade to go on with this run.",
        path.display()
    );
    Ok(format)
}

/// Parses the lines that follow the header.
fn parse<'l, T: DeserializeOwned>(
    path: &Path,
    lines: impl Iterator<Item = &'l [u8]>,
) -> Result<Vec<T>> {
    lines
        .zip(2..)
        .map(|(line, number)| serde_json::from_slice(line).with_context(|| damaged(path, number)))
        .collect()
}

/// The lines that these records of an older format become.
fn migrate<T: Stored>(format: u64, mut records: Vec<Value>) -> String {
    for from in format..FORMAT {
        T::migrate(from, &mut records);
    }
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn damaged(path: &Path, line: usize) -> String {
    format!(
        "Line {line} of {} is damaged. Move that folder away to start the run's private state \
         afresh; its documents are not affected",
        path.display()
    )
}
