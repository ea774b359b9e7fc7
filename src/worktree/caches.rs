//! The user's package caches and the environments that tools keep in their home. Commands may write
//! to them, and no write reaches the original.

use super::Worktree;
use super::copy::{ExtraFiles, mirror};
use super::known_caches::{self, CACHES, KnownCache, PNPM_HOME};
use super::large_folders::LargeFolder;
use super::listing::Listing;
use crate::sandbox::{Access, Profile, private_home};
use crate::store::{Store, canonical};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Worktrees share the copies of caches, so they update them one at a time.
static COPYING: Mutex<()> = Mutex::new(());

impl Worktree<'_> {
    /// The caches that the user has, without any that lies in another.
    pub(super) fn caches(&self, store: &Store) -> Vec<LargeFolder> {
        let mut caches = Vec::new();
        for cache in CACHES {
            if let Some(original) = cache.path(self.env)
                && original.is_dir()
                && !self.overlaps_checkout_or_state(&original, store)
            {
                let hidden = cache.hidden.iter().map(|name| original.join(name));
                let hidden = hidden.filter(|path| path.exists()).collect();
                caches.push(LargeFolder { original, hidden });
            }
        }

        caches.sort_by(|a, b| a.original.cmp(&b.original));
        caches.dedup_by(|inner, outer| inner.original.starts_with(&outer.original));
        caches
    }

    fn overlaps_checkout_or_state(&self, folder: &Path, store: &Store) -> bool {
        let folder = canonical(folder);
        [&self.home.top, &store.folder]
            .iter()
            .any(|other| folder.starts_with(other) || other.starts_with(&folder))
    }

    /// Without overlays, a repository has one copy of each cache that it uses, which gains what the
    /// user's has gained. Any other cache is read-only, unless it holds something to hide.
    pub(super) fn copy_cache(
        &mut self,
        LargeFolder { original, hidden }: &LargeFolder,
        listing: &Listing,
        store: &Store,
    ) -> Result<()> {
        let is_used = |cache: &&KnownCache| listing.files().any(|file| cache.is_used_with(&file));
        let Some(cache) = KnownCache::at(self.env, original).filter(is_used) else {
            if hidden.is_empty() {
                self.state.read_only.insert(original.clone());
            }
            return Ok(());
        };

        let _copying = COPYING.lock();
        let copy = cache.copy_in(&private_home(store, self.home));
        std::fs::create_dir_all(&copy)?;
        let hidden: Vec<PathBuf> = hidden.iter().map(|path| canonical(path)).collect();
        mirror(&canonical(original), &copy, &hidden, ExtraFiles::Keep)?;

        self.state.copied_caches.insert(original.clone());
        Ok(())
    }

    pub(super) fn show_caches(&self, profile: &mut Profile, store: &Store) {
        profile.pass(self.env, known_caches::variables());

        for original in &self.state.copied_caches {
            let cache = KnownCache::at(self.env, original);
            let access = match cache.map(|cache| cache.copy_in(&private_home(store, self.home))) {
                Some(copy) if copy.is_dir() => Access::Instead(copy),
                // The copy is gone if nothing has used it for a month.
                _ => Access::Hidden,
            };
            profile.paths.insert(original.clone(), access);
        }

        // pnpm keeps its store on the project's own mount, and the sandbox makes each folder a
        // mount. So it has to be told where the store is.
        if cfg!(target_os = "linux")
            && self.top.join("pnpm-lock.yaml").exists()
            && let Some(pnpm_home) = PNPM_HOME.path(self.env)
        {
            let pnpm_store = pnpm_home.join("store").display().to_string();
            for name in ["npm_config_store_dir", "pnpm_config_store_dir"] {
                profile
                    .variables
                    .insert(name.to_owned(), pnpm_store.clone());
            }
        }
    }
}
