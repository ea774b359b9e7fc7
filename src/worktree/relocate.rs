//! Points a worktree's borrowed links and scripts at the worktree.
//!
//! Where no sandbox can show a worktree at the checkout's path, whatever names that path would run
//! the checkout's code, and write to it.

use super::Worktree;
use crate::platform;
use crate::store::disk;
use anyhow::Result;
use std::path::Path;
use walkdir::WalkDir;

const LONGEST_SCRIPT: u64 = 1 << 20;

impl Worktree<'_> {
    pub(super) fn relocate(&self) -> Result<()> {
        for inside in &self.state.borrowed {
            let walk = WalkDir::new(self.top.join(inside)).follow_root_links(false);
            for entry in walk.into_iter().flatten() {
                if entry.path_is_symlink() {
                    self.relocate_link(entry.path())?;
                } else if !entry.file_type().is_dir()
                    && may_name_the_checkout(entry.path())
                    && entry.metadata()?.len() <= LONGEST_SCRIPT
                {
                    self.relocate_script(entry.path())?;
                }
            }
        }
        Ok(())
    }

    fn relocate_link(&self, link: &Path) -> Result<()> {
        let target = std::fs::read_link(link)?;
        if let Ok(inside) = target.strip_prefix(&self.home.top) {
            disk::remove(link)?;
            platform::link_to(&self.top.join(inside), link)?;
        }
        Ok(())
    }

    fn relocate_script(&self, script: &Path) -> Result<()> {
        let checkout = self.home.top.to_string_lossy();
        if let Ok(text) = std::fs::read_to_string(script)
            && text.contains(&*checkout)
        {
            let relocated = replace_folder(&text, &checkout, &self.top.to_string_lossy());
            disk::replace(script, relocated.as_bytes())?;
        }
        Ok(())
    }
}

/// Whether a file is a launcher, or one through which an editable install finds its code.
fn may_name_the_checkout(path: &Path) -> bool {
    let folder = path.parent().unwrap_or(Path::new(""));
    let is_launcher = ["bin", ".bin", "Scripts"]
        .iter()
        .any(|name| folder.ends_with(name));

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_launcher
        || name.ends_with(".pth")
        || name.ends_with(".egg-link")
        || name.starts_with("__editable__")
        || name.starts_with("_editable_impl_")
}

/// The text with a folder's path replaced wherever it is not the start of a longer name.
fn replace_folder(text: &str, from: &str, to: &str) -> String {
    let mut parts = text.split(from);
    let mut result = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let continues_name = part.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
        result.extend([if continues_name { from } else { to }, part]);
    }
    result
}
