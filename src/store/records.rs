//! An append-only file of JSON lines, whose first line gives the format's version.

use super::disk;
use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::marker::PhantomData;
use std::path::PathBuf;

/// The version of all private state.
const FORMAT: u64 = 1;

pub struct Records<T> {
    path: PathBuf,
    /// How many bytes are whole lines, while a crash has left part of another after them.
    torn_at: Option<u64>,
    has_header: bool,
    record: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Records<T> {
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
        if let Some(header) = lines.next() {
            let format = serde_json::from_slice::<serde_json::Value>(header)
                .ok()
                .and_then(|header| header["format"].as_u64())
                .with_context(|| damaged(1))?;
            if format > FORMAT {
                bail!("{} was written by a newer version of socratic. Upgrade to go on with this run.", path.display());
            }
        }
        let records = lines
            .zip(2..)
            .map(|(line, number)| serde_json::from_slice(line).with_context(|| damaged(number)))
            .collect::<Result<_>>()?;
        Ok((
            Self {
                torn_at: (whole < bytes.len()).then_some(whole as u64),
                has_header: whole > 0,
                path,
                record: PhantomData,
            },
            records,
        ))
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
        if let Some(length) = self.torn_at {
            std::fs::File::options()
                .write(true)
                .open(&self.path)
                .and_then(|file| file.set_len(length))
                .with_context(|| format!("Cannot repair {}", self.path.display()))?;
            self.torn_at = None;
        }
        let header =
            if self.has_header && self.path.exists() { String::new() } else { format!("{{\"format\":{FORMAT}}}\n") };
        disk::append(&self.path, format!("{header}{}\n", serde_json::to_string(record)?).as_bytes(), sync)?;
        self.has_header = true;
        Ok(())
    }
}
