//! Ctrl-C. It ends the program, unless a command has asked to receive it.

use crossbeam_channel::{Receiver, Sender};
use std::sync::Mutex;

/// What a shell reports for a program that SIGINT has ended.
const INTERRUPTED: i32 = 130;

/// Where the next Ctrl-C goes.
static LISTENER: Mutex<Option<Sender<()>>> = Mutex::new(None);

/// Receives the first Ctrl-C while it lives. A second one ends the program.
pub struct Interrupt {
    pub receiver: Receiver<()>,
    /// Keeps the channel open after the handler has taken its sender.
    _sender: Sender<()>,
}

impl Interrupt {
    pub fn catch() -> Self {
        // This fails only if the handler is installed already.
        let _ = ctrlc::set_handler(handle);

        let (sender, receiver) = crossbeam_channel::unbounded();
        replace_listener(Some(sender.clone()));
        Self {
            receiver,
            _sender: sender,
        }
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        replace_listener(None);
    }
}

pub fn exit() -> ! {
    let _ = console::Term::stderr().show_cursor();
    std::process::exit(INTERRUPTED)
}

fn handle() {
    match replace_listener(None) {
        Some(listener) if listener.send(()).is_ok() => {}
        _ => exit(),
    }
}

fn replace_listener(new: Option<Sender<()>>) -> Option<Sender<()>> {
    let mut listener = LISTENER.lock().ok()?;
    std::mem::replace(&mut listener, new)
}
