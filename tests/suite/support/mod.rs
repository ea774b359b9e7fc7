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

/// Checks that many of `0..all`, spread evenly, three at a time. It goes on past a failure, and returns the count.
pub fn sweep(all: usize, wanted: usize, check: impl Fn(usize) + Sync) -> usize {
    let step = all.div_ceil(wanted);
    let (chosen, failed) = (
        std::sync::Mutex::new((step / 2..all).step_by(step)),
        std::sync::Mutex::new(Vec::new()),
    );
    let (count, next) = (chosen.lock().unwrap().len(), || {
        chosen.lock().unwrap().next()
    });
    let fails = |number: &usize| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(*number))).is_err()
    };
    let work = || {
        std::iter::from_fn(next)
            .filter(fails)
            .for_each(|number| failed.lock().unwrap().push(number))
    };
    std::thread::scope(|threads| (0..3).for_each(|_| drop(threads.spawn(work))));
    assert_eq!(
        *failed.lock().unwrap(),
        [0; 0],
        "these of {all} have failed"
    );
    count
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
