//! Runs a process to its end, within bounds of time and output, and leaves nothing of it behind.

use crate::platform;
use anyhow::{Context, Result};
use crossbeam_channel::RecvTimeoutError;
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
    /// For a model.
    pub fn describe(&self) -> String {
        format!(
            "{}\n{}",
            self.exit
                .map_or("It did not finish.".to_owned(), |code| format!(
                    "Exit status {code}."
                )),
            self.output
        )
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

/// Without `input`, standard input stays open and silent until the end. `go_on` is asked at every tick.
pub fn run(
    mut command: Command,
    input: Option<String>,
    limit: Duration,
    go_on: &dyn Fn() -> bool,
) -> Result<Finished> {
    let (mut reader, writer) = std::io::pipe()?;
    let mut tree = Tree::spawn(
        command
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer),
    )?;
    drop(command);
    if let Some(input) = input
        && let Some(mut stdin) = tree.0.stdin.take()
    {
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    }
    let (sender, pieces) = crossbeam_channel::bounded::<Vec<u8>>(16);
    std::thread::spawn(move || {
        let mut buffer = [0; 65_536];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            if sender.send(buffer[..length].to_vec()).is_err() {
                break;
            }
        }
    });
    let (mut head, mut tail, mut dropped) = (Vec::new(), VecDeque::new(), 0);
    let mut keep = |piece: Vec<u8>| {
        if head.len() < KEPT_HEAD {
            head.extend(piece)
        } else {
            tail.extend(piece)
        }
        dropped += tail.drain(..tail.len().saturating_sub(KEPT_TAIL)).len();
    };
    let (started, mut asked) = (Instant::now(), Instant::now());
    let mut note = String::new();
    let exit = loop {
        match pieces.recv_timeout(TICK) {
            Ok(piece) => keep(piece),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(1)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Some(status) = tree.0.try_wait()? {
            break status.code();
        }
        if started.elapsed() > limit {
            note = format!(
                "\n[Stopped after {} seconds: limits.command_seconds.]",
                limit.as_secs_f64()
            );
            break None;
        }
        if asked.elapsed() >= TICK {
            asked = Instant::now();
            if !go_on() {
                break None;
            }
        }
    };
    drop(tree);
    // A process that has left the group could hold the pipe open for ever.
    let deadline = Instant::now() + Duration::from_secs(2);
    while let Ok(piece) = pieces.recv_deadline(deadline)
        && Instant::now() < deadline
    {
        keep(piece);
    }
    if dropped > 0 {
        head.extend(format!("\n[… {dropped} bytes left out …]\n").bytes());
    }
    head.extend(tail);
    Ok(Finished {
        exit,
        output: console::strip_ansi_codes(&String::from_utf8_lossy(&head)).replace("\r\n", "\n")
            + &note,
    })
}
