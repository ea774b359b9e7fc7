//! `daemon.log`: what the daemon has done, without keys or the text of documents.

use crate::config::Folders;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::fs::File;
use std::io::{self, Write};
use std::panic::PanicHookInfo;
use std::path::{Path, PathBuf};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::MakeWriterExt;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const LONGEST_LOG: u64 = 1 << 20;

pub fn path(folders: &Folders) -> PathBuf {
    folders.state.join("daemon.log")
}

/// Opens the log to add to it. A full one moves to `daemon.log.old` first.
pub(super) fn open(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|log| log.len() > LONGEST_LOG) {
        // Not a rename, since the daemon's standard error is this same file.
        let _ = std::fs::copy(path, path.with_extension("log.old"));
        File::create(path)?;
    }
    File::options().create(true).append(true).open(path)
}

/// Starts logging. A daemon in the foreground also prints its warnings.
pub fn init(folders: &Folders, is_foreground: bool) {
    let path = path(folders);
    let file = move || -> Box<dyn Write> {
        match open(&path) {
            Ok(file) => Box::new(file),
            Err(_) => Box::new(io::sink()),
        }
    };
    let terminal = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr.with_max_level(tracing::Level::WARN));

    // The LSP library warns of every method that we leave out.
    let targets = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("socratic", LevelFilter::INFO)
        .with_target("tower_lsp_server", LevelFilter::OFF);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(file))
        .with(is_foreground.then_some(terminal))
        .with(targets)
        .init();
    std::panic::set_hook(Box::new(log_panic));
}

/// A formatted panic message can quote a document, so only a literal one is logged.
fn log_panic(panic: &PanicHookInfo) {
    let cause = panic.payload().downcast_ref::<&str>().copied();
    let location = panic.location().map(ToString::to_string);
    tracing::error!(location, cause, "panic");

    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        tracing::error!("{backtrace}");
    }
}
