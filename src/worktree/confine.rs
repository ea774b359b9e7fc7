//! What a command sees of its worktree.

use super::{Host, Worktree};
use crate::flow::Grant;
use crate::sandbox::{Access, Profile, Sandbox};
use crate::store::canonical;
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
            "This worktree was made for bubblewrap, which does not work now. Run `socratic doctor`, then retry."
        );
        self.outdate_their_builds()?;

        let mut profile = Profile::new(host.caller, self.home, host.store, grants);
        profile.folder = self.top.join(self.home.subfolder()).components().collect();
        profile.real_folder.clone_from(&profile.folder);
        profile.stands_for = Some((self.top.clone(), self.home.top.clone()));
        profile.paths.insert(self.top.clone(), Access::Write);
        self.show_caches(&mut profile, host.store);

        for original in self
            .state
            .layers
            .iter()
            .filter(|original| original.is_dir())
        {
            let place = original
                .strip_prefix(&self.home.top)
                .map_or(original.clone(), |inside| self.top.join(inside));
            // A command may have moved the folder above it away.
            if place == *original || (place.is_dir() && canonical(&place) == place) {
                profile.paths.insert(
                    place,
                    Access::Overlay {
                        lower: canonical(original),
                        upper: self.upper(original),
                    },
                );
            }
        }
        for shown in &self.state.shown {
            if shown.is_absolute() {
                profile.show_programs(self.env, shown);
            } else if self.home.top.join(shown).is_file() {
                profile.paths.insert(
                    self.top.join(shown),
                    Access::ReadInstead(self.home.top.join(shown)),
                );
            }
        }

        for (number, objects) in self.state.objects.iter().enumerate() {
            let access = if cfg!(target_os = "linux") {
                Access::ReadInstead(objects.clone())
            } else {
                Access::Read
            };
            profile.paths.insert(self.objects_path(number), access);
            let further =
                std::fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
            further
                .lines()
                .for_each(|folder| profile.show(Path::new(folder)));
        }
        Ok(profile)
    }

    /// Takes the repository's history out of a profile.
    pub fn hide_history(&self, profile: &mut Profile) {
        (0..self.state.objects.len())
            .for_each(|number| _ = profile.paths.remove(&self.objects_path(number)));
        profile.mask(&self.top.join(".git"));
    }
}
