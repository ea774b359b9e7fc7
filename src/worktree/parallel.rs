//! Runs work side by side. A panic on another thread is passed on to the caller.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ScopedJoinHandle};

const MOST_THREADS: usize = 8;

/// Does two things at once.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|threads| {
        let first = threads.spawn(first);
        let second = second();
        (join(first), second)
    })
}

/// Runs `work` once on each core, and returns all results.
pub fn on_each_core<T: Send>(work: impl Fn() -> T + Sync) -> Vec<T> {
    let count = thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_THREADS);
    thread::scope(|threads| {
        let running: Vec<_> = (0..count).map(|_| threads.spawn(&work)).collect();
        running.into_iter().map(join).collect()
    })
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
