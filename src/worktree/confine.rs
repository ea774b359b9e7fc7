//! What a command sees of its worktree.

use super::{Host, Worktree};
use crate::flow::Grant;
use crate::sandbox::{Access, Profile, Sandbox};
use crate::store::{canonical, is_canonical};
use anyhow::{Result, ensure};
use std::path::Path;

impl Worktree<'_> {
    /// The profile of a command that may write all of the worktree, and nothing of the user's.
    pub fn profile(&self, host: Host, grants: &[Grant]) -> Result<Profile> {
        ensure!(
            self.is_ready(),
            "The worktree {} is gone. Undo or cancel its work, then go on.",
            self.top.display()
        );
        ensure!(
            self.state.layers.is_empty()
                || matches!(Sandbox::probe(self.env), Sandbox::Bubblewrap(_)),
            "This worktree was made for bubblewrap, which does not work now. \
             Run `socratic doctor`, then retry."
        );
        self.outdate_user_builds()?;

        let mut profile = Profile::new(host.caller, self.home, host.store, grants);
        profile.folder = self.home.at(self.top.clone(), &[]).root;
        profile.real_folder.clone_from(&profile.folder);
        profile.stands_for = Some((self.top.clone(), self.home.top.clone()));
        profile.paths.insert(self.top.clone(), Access::Write);

        self.show_caches(&mut profile, host.store);
        self.show_layers(&mut profile);
        self.show_read_only(&mut profile);
        self.show_history(&mut profile);
        Ok(profile)
    }

    fn show_layers(&self, profile: &mut Profile) {
        for original in self
            .state
            .layers
            .iter()
            .filter(|original| original.is_dir())
        {
            let place = match original.strip_prefix(&self.home.top) {
                Ok(inside) => self.top.join(inside),
                Err(_) => original.clone(),
            };

            // In the worktree, a command may have moved away the folder above it.
            if place == *original || (place.is_dir() && is_canonical(&place)) {
                let lower = canonical(original);
                let upper = self.upper(original);
                profile
                    .paths
                    .insert(place, Access::Overlay { lower, upper });
            }
        }
    }

    fn show_read_only(&self, profile: &mut Profile) {
        for path in &self.state.read_only {
            if path.is_absolute() {
                profile.show_programs(self.env, path);
                continue;
            }
            let original = self.home.top.join(path);
            if original.is_file() {
                profile
                    .paths
                    .insert(self.top.join(path), Access::ReadInstead(original));
            }
        }
    }

    /// Lets commands read the user's git objects, and those that the repository borrows in turn.
    fn show_history(&self, profile: &mut Profile) {
        for (number, objects) in self.state.objects.iter().enumerate() {
            let access = if cfg!(target_os = "linux") {
                Access::ReadInstead(objects.clone())
            } else {
                Access::Read
            };
            profile.paths.insert(self.objects_path(number), access);

            let alternates = std::fs::read_to_string(objects.join("info/alternates"));
            for folder in alternates.unwrap_or_default().lines() {
                profile.show(Path::new(folder));
            }
        }
    }

    /// Takes the repository's history out of a profile.
    pub fn hide_history(&self, profile: &mut Profile) {
        for number in 0..self.state.objects.len() {
            profile.paths.remove(&self.objects_path(number));
        }
        profile.mask(&self.top.join(".git"));
    }
}
