//! Keeps the state folder from growing for ever.

use super::disk::children;
use super::{RunFolder, Store, disk};
use std::path::{Path, PathBuf};
use std::time::Duration;

const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const ORIGIN: &str = "origin";
const LONGEST_LOG: u64 = 8 << 20;

fn is_unused(folder: &Path) -> bool {
    let is_old = |path: PathBuf| {
        path.metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > UNUSED_FOR))
    };
    children(folder).all(is_old)
}

impl RunFolder {
    /// The document that this state belongs to.
    pub fn origin(&self) -> Option<PathBuf> {
        Some(crate::platform::path_from_bytes(
            &disk::read(&self.0.join(ORIGIN)).ok()??,
        ))
    }

    pub fn belongs_to(&self, document: &Path) {
        if self.origin().is_none_or(|origin| origin != document) {
            let _ = disk::replace(
                &self.0.join(ORIGIN),
                document.as_os_str().as_encoded_bytes(),
            );
        }
    }

    fn is_orphaned(&self) -> bool {
        self.origin()
            .is_some_and(|document| matches!(document.try_exists(), Ok(false)))
    }

    /// Adds to the log. A full one becomes the older of two.
    pub fn add_to_log(&self, line: &str) {
        let log = self.log();
        if log.metadata().is_ok_and(|found| found.len() > LONGEST_LOG) {
            let _ = std::fs::rename(&log, log.with_extension("old.log"));
        }
        let _ = disk::append(&log, line.as_bytes(), false);
    }
}

impl Store {
    /// Removes what nothing has used for 30 days, if it can be made again or its run's document is gone.
    pub fn prune(&self) {
        let runs = children(&self.folder.join("runs")).flat_map(|root| children(&root));
        let orphans = runs.filter(|run| RunFolder(run.clone()).is_orphaned());
        for folder in orphans
            .chain(children(&self.folder.join("scratch")))
            .filter(|folder| is_unused(folder))
        {
            let _ = disk::remove(&folder);
        }
    }
}
