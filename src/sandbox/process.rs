//! Runs a process to its end, within bounds of time and output, and leaves nothing of it behind.

use crate::platform;
use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use std::collections::VecDeque;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const KEPT_HEAD: usize = 256 << 10;
const KEPT_TAIL: usize = 2 << 20;
const TICK: Duration = Duration::from_millis(50);

pub struct Finished {
    /// None after a time-out, a cancellation or a signal.
    pub exit: Option<i32>,
    /// Standard output and standard error together, without colours.
    pub output: String,
}

impl Finished {
    /// The exit status and the output, as a model is told them.
    pub fn describe(&self) -> String {
        match self.exit {
            Some(code) => format!("Exit status {code}.\n{}", self.output),
            None => format!("It did not finish.\n{}", self.output),
        }
    }
}

/// A process whose whole tree ends when this is dropped.
pub struct Tree(pub Child);

impl Tree {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        platform::own_group(command)
            .spawn()
            .map(Self)
            .with_context(|| format!("Cannot start {}", command.get_program().display()))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        platform::kill_tree(&self.0);
        let _ = self.0.wait();
    }
}

/// Starts a thread that belongs to the current span, so that what it logs names its step.
pub fn spawn_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) {
    let span = tracing::Span::current();
    std::thread::spawn(move || span.in_scope(work));
}

/// The start and the end of an output of any length.
#[derive(Default)]
struct BoundedOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl BoundedOutput {
    fn add(&mut self, piece: Vec<u8>) {
        if self.head.len() < KEPT_HEAD {
            self.head.extend(piece);
            return;
        }

        self.tail.extend(piece);
        let excess = self.tail.len().saturating_sub(KEPT_TAIL);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn into_text(self) -> String {
        let mut bytes = self.head;
        if self.dropped > 0 {
            bytes.extend(format!("\n[… {} bytes left out …]\n", self.dropped).bytes());
        }
        bytes.extend(self.tail);

        console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).replace("\r\n", "\n")
    }
}

enum ProcessEnd {
    Exited(Option<i32>),
    TimedOut,
    Cancelled,
}

/// Runs a command to its end.
///
/// Without `input`, standard input stays open and silent until the end. `go_on` is asked at every
/// tick.
pub fn run(
    mut command: Command,
    input: Option<String>,
    limit: Duration,
    go_on: &dyn Fn() -> bool,
) -> Result<Finished> {
    let (reader, writer) = std::io::pipe()?;
    command
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let mut tree = Tree::spawn(&mut command)?;
    // It holds our copies of the pipe, which would keep the output from ending.
    drop(command);

    if let Some(input) = input
        && let Some(mut stdin) = tree.0.stdin.take()
    {
        spawn_thread(move || stdin.write_all(input.as_bytes()));
    }
    let pieces = read_in_pieces(reader);
    let mut output = BoundedOutput::default();
    let end = wait(&mut tree.0, &pieces, &mut output, limit, go_on)?;
    drop(tree);

    // A process that has left the group could hold the pipe open for ever.
    let deadline = Instant::now() + Duration::from_secs(2);
    while let Ok(piece) = pieces.recv_deadline(deadline)
        && Instant::now() < deadline
    {
        output.add(piece);
    }

    let mut output = output.into_text();
    let exit = match end {
        ProcessEnd::Exited(code) => code,
        ProcessEnd::Cancelled => None,
        ProcessEnd::TimedOut => {
            let seconds = limit.as_secs_f64();
            output += &format!("\n[Stopped after {seconds} seconds: limits.command_seconds.]");
            None
        }
    };
    Ok(Finished { exit, output })
}

fn read_in_pieces(mut reader: std::io::PipeReader) -> Receiver<Vec<u8>> {
    let (sender, pieces) = crossbeam_channel::bounded(16);
    spawn_thread(move || {
        let mut buffer = [0; 65_536];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            if sender.send(buffer[..length].to_vec()).is_err() {
                break;
            }
        }
    });
    pieces
}

/// Collects a process's output until it exits or has to be stopped.
fn wait(
    process: &mut Child,
    pieces: &Receiver<Vec<u8>>,
    output: &mut BoundedOutput,
    limit: Duration,
    go_on: &dyn Fn() -> bool,
) -> Result<ProcessEnd> {
    let started = Instant::now();
    let mut last_asked = started;

    loop {
        match pieces.recv_timeout(TICK) {
            Ok(piece) => output.add(piece),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(1)),
            Err(RecvTimeoutError::Timeout) => {}
        }

        if let Some(status) = process.try_wait()? {
            return Ok(ProcessEnd::Exited(status.code()));
        }
        if started.elapsed() > limit {
            return Ok(ProcessEnd::TimedOut);
        }
        if last_asked.elapsed() >= TICK {
            last_asked = Instant::now();
            if !go_on() {
                return Ok(ProcessEnd::Cancelled);
            }
        }
    }
}
