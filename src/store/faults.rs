//! Lets a test make storage fail below a folder. The program itself never injects anything.

use std::io::{Error, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::RwLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Read,
    Write,
    Sync,
    Rename,
    Remove,
}

type Fails = Box<dyn Fn(Operation) -> bool + Send + Sync>;

static FAULTS: RwLock<Vec<(PathBuf, Fails)>> = RwLock::new(Vec::new());

/// `fails` is asked at each operation below `folder`.
pub fn inject(folder: &Path, fails: impl Fn(Operation) -> bool + Send + Sync + 'static) {
    FAULTS
        .write()
        .into_iter()
        .zip([Box::new(fails)])
        .for_each(|(mut all, fails)| all.push((folder.to_owned(), fails)));
}

pub(super) fn check(operation: Operation, path: &Path) -> Result<(), Error> {
    let strikes = |(folder, fails): &(PathBuf, Fails)| path.starts_with(folder) && fails(operation);
    match operation {
        _ if !FAULTS.read().is_ok_and(|all| all.iter().any(strikes)) => Ok(()),
        Operation::Write => Err(ErrorKind::StorageFull.into()),
        _ => Err(Error::other("injected fault")),
    }
}
