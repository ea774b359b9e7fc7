pub mod agents;
pub mod cast;
pub mod editor;
pub mod forge;
pub mod github;
pub mod http;
pub mod model;
pub mod project;
mod schema;
pub mod strict;
pub mod system;
mod wire;
pub mod world;

pub use editor::Editor;
pub use model::{Reply, call, calls, submit};
pub use serde_json::{Value, json};
pub use socratic::lsp::protocol::RunInfo;
pub use socratic::view::{ActionKind, DiagnosticCode};
pub use system::is_running;
pub use world::{NAME, PLAN, SESSION, TICKET, World};

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How long anything may take before a test gives up. Nothing waits this long when it passes.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls for something that no message announces.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// How often a seeded test tries something: what a variable says, or else `usual`.
pub fn tries(variable: &str, usual: usize) -> usize {
    std::env::var(variable).map_or(usual, |count| count.parse().unwrap())
}

/// Checks `wanted` numbers of `0..all`, spread evenly, three at a time. It goes on past a failure,
/// and returns how many it has checked.
pub fn sweep(all: usize, wanted: usize, check: impl Fn(usize) + Sync) -> usize {
    let step = all.div_ceil(wanted);
    let chosen = (step / 2..all).step_by(step);
    let count = chosen.len();

    let remaining = Mutex::new(chosen);
    let failed = Mutex::new(Vec::new());
    // In a closure, so that the lock is released before the check runs.
    let next = || remaining.lock().unwrap().next();
    let work = || {
        while let Some(number) = next() {
            if catch_unwind(AssertUnwindSafe(|| check(number))).is_err() {
                failed.lock().unwrap().push(number);
            }
        }
    };
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(work);
        }
    });

    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "{failed:?} of {all} have failed");
    count
}

/// A JSON object with the fields of another added to it, or put in place of its own.
pub fn merged(mut object: Value, more: Value) -> Value {
    for (name, field) in more.as_object().unwrap() {
        object[name] = field.clone();
    }
    object
}

/// The messages of a run's items of one code.
pub fn said(run: &RunInfo, code: DiagnosticCode) -> Vec<&str> {
    run.pending
        .iter()
        .filter(|item| item.code == code)
        .map(|item| item.message.as_str())
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_says(run: &RunInfo, code: DiagnosticCode, part: &str) {
    assert!(
        said(run, code).iter().any(|message| message.contains(part)),
        "expected a {code:?} with {part:?} in {:#?}",
        run.pending
    );
}
