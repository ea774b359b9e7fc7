//! Lets a test make storage fail below a folder.
//!
//! Only a build with debug assertions has the hook. In any other, [`check`] does nothing.

#[cfg(debug_assertions)]
pub(super) use hook::check;
#[cfg(debug_assertions)]
pub use hook::inject;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Read,
    Write,
    Sync,
    Rename,
    Remove,
}

#[cfg(not(debug_assertions))]
pub(super) fn check(_operation: Operation, _path: &std::path::Path) -> std::io::Result<()> {
    Ok(())
}

#[cfg(debug_assertions)]
mod hook {
    use super::Operation;
    use std::io::{self, ErrorKind};
    use std::path::{Path, PathBuf};
    use std::sync::{PoisonError, RwLock};

    struct InjectedFault {
        folder: PathBuf,
        fails: Box<dyn Fn(Operation) -> bool + Send + Sync>,
    }

    static FAULTS: RwLock<Vec<InjectedFault>> = RwLock::new(Vec::new());

    /// From now on, `fails` decides whether each operation below `folder` fails.
    pub fn inject(folder: &Path, fails: impl Fn(Operation) -> bool + Send + Sync + 'static) {
        let mut faults = FAULTS.write().unwrap_or_else(PoisonError::into_inner);
        faults.push(InjectedFault {
            folder: folder.to_owned(),
            fails: Box::new(fails),
        });
    }

    /// Fails if a test wants this operation to.
    pub fn check(operation: Operation, path: &Path) -> io::Result<()> {
        let faults = FAULTS.read().unwrap_or_else(PoisonError::into_inner);
        let applies =
            |fault: &InjectedFault| path.starts_with(&fault.folder) && (fault.fails)(operation);
        if !faults.iter().any(applies) {
            return Ok(());
        }

        match operation {
            Operation::Write => Err(ErrorKind::StorageFull.into()),
            _ => Err(io::Error::other("injected fault")),
        }
    }
}
