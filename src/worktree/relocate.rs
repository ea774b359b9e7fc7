//! Where no sandbox can show a worktree at the checkout's path, whatever names that path would run the checkout's
//! code, and write to it. This points the copies at the worktree instead.

use super::Worktree;
use crate::platform;
use crate::store::disk;
use anyhow::Result;
use std::path::Path;
use walkdir::WalkDir;

const LONGEST_SCRIPT: u64 = 1 << 20;

/// Launchers, and the files through which an editable install finds its code.
fn may_name_the_checkout(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.parent().is_some_and(|folder| {
        ["bin", ".bin", "Scripts"]
            .iter()
            .any(|name| folder.ends_with(name))
    }) || name.ends_with(".pth")
        || name.ends_with(".egg-link")
        || name.starts_with("__editable__")
        || name.starts_with("_editable_impl_")
}

/// The text with a folder's path replaced wherever it is not the start of a longer name.
fn repointed(text: &str, from: &str, to: &str) -> String {
    let mut parts = text.split(from);
    let mut result = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let is_longer = part.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
        result.extend([if is_longer { from } else { to }, part]);
    }
    result
}

impl Worktree<'_> {
    pub(super) fn relocate(&self) -> Result<()> {
        let (from, to) = (self.home.top.to_string_lossy(), self.top.to_string_lossy());
        let copies = self
            .state
            .borrowed
            .iter()
            .map(|inside| self.top.join(inside));
        let entries = copies
            .flat_map(|copy| WalkDir::new(copy).follow_root_links(false))
            .flatten();

        for entry in entries.filter(|entry| !entry.file_type().is_dir()) {
            let path = entry.path();
            if entry.path_is_symlink() {
                if let Ok(inside) = std::fs::read_link(path)?.strip_prefix(&self.home.top) {
                    disk::remove(path)?;
                    platform::make_link(
                        self.top.join(inside).as_os_str().as_encoded_bytes(),
                        path,
                    )?;
                }
            } else if may_name_the_checkout(path)
                && entry.metadata()?.len() <= LONGEST_SCRIPT
                && let Ok(text) = std::fs::read_to_string(path)
                && text.contains(&*from)
            {
                disk::replace(path, repointed(&text, &from, &to).as_bytes())?;
            }
        }
        Ok(())
    }
}
