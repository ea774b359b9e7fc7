//! Lets a test make the writes below a folder fail. A release build has none of this.

use std::io::Error;
use std::path::{Path, PathBuf};
use std::sync::RwLock;

type Fails = Box<dyn Fn() -> bool + Send + Sync>;

static FAULTS: RwLock<Vec<(PathBuf, Fails)>> = RwLock::new(Vec::new());

/// `fails` is asked at each operation below `folder`.
pub fn inject(folder: &Path, fails: impl Fn() -> bool + Send + Sync + 'static) {
    FAULTS.write().into_iter().zip([Box::new(fails)]).for_each(|(mut all, fails)| all.push((folder.to_owned(), fails)));
}

pub(super) fn check(path: &Path) -> Result<(), Error> {
    let fails = FAULTS.read().is_ok_and(|all| all.iter().any(|(folder, fails)| path.starts_with(folder) && fails()));
    if fails { Err(std::io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}
