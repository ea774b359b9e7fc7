//! The checkout's secret files, which a worktree has only by a grant.

use super::Worktree;
use super::copy::{copy_file, make_room};
use crate::flow::Grant;
use crate::platform;
use crate::store::{Secrets, canonical, disk, variable_names};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// A larger file is no list of settings, and is not read for values.
const LARGEST_READ: u64 = 1 << 20;
const MOST_READ: usize = 500;

impl Worktree<'_> {
    /// A grant names a file, or a folder of them.
    fn is_granted(&self, file: &Path) -> bool {
        let covers = |name: &str| {
            self.home
                .top
                .join(file)
                .starts_with(lexically(&self.home.root, name))
        };
        self.state
            .grants
            .iter()
            .any(|grant| matches!(grant, Grant::File(name) if covers(name)))
    }

    /// Adds the files that these grants name. A grant holds for as long as the worktree does.
    pub fn grant(&mut self, grants: &[Grant]) -> Result<()> {
        let is_new = |grant: &&Grant| {
            matches!(grant, Grant::File(_) | Grant::Variable(_))
                && !self.state.grants.contains(grant)
        };
        let new: Vec<Grant> = grants.iter().filter(is_new).cloned().collect();
        if !self.is_ready() {
            return Ok(());
        }
        if !new.is_empty() {
            self.state.grants.extend(new);
            self.save()?;
        }
        self.add_granted_files()
    }

    pub(super) fn add_granted_files(&self) -> Result<()> {
        for file in self
            .state
            .secrets
            .iter()
            .filter(|file| self.is_granted(file))
        {
            let original = self.home.top.join(file);
            let (folder, inside) = match self.layer_of(file) {
                Some(layer) => (self.upper(layer), original.strip_prefix(layer)?),
                None => (self.top.clone(), file.as_path()),
            };
            if folder
                .join(inside)
                .symlink_metadata()
                .map_or(true, |found| platform::is_whiteout(&found))
            {
                copy_file(&canonical(&original), &make_room(&folder, inside)?, true)?;
            }
        }
        Ok(())
    }

    fn secret_text(&self, file: &Path) -> Result<String> {
        let original = self.home.top.join(file);
        if original
            .metadata()
            .map_or(true, |found| found.len() > LARGEST_READ)
        {
            return Ok(String::new());
        }
        Ok(encoding_rs::UTF_8
            .decode(&disk::read_if_readable(&original)?.unwrap_or_default())
            .0
            .into_owned())
    }

    /// What has been granted, and so must be neither shown nor passed on.
    pub fn granted_secrets(&self) -> Result<Secrets> {
        let mut secrets = Secrets::default();
        for file in self
            .state
            .secrets
            .iter()
            .filter(|file| self.is_granted(file))
        {
            secrets.add_file(&self.secret_text(file)?, true);
        }
        for grant in &self.state.grants {
            if let Grant::Variable(name) = grant {
                self.env
                    .get(name)
                    .into_iter()
                    .for_each(|value| secrets.add_variable(name, value));
            }
        }
        Ok(secrets)
    }

    /// The same with the credentials of the files that were not granted.
    pub fn all_secrets(&self) -> Result<Secrets> {
        let mut secrets = self.granted_secrets()?;
        for file in self
            .state
            .secrets
            .iter()
            .filter(|file| !self.is_granted(file))
            .take(MOST_READ)
        {
            secrets.add_file(&self.secret_text(file)?, false);
        }
        Ok(secrets)
    }

    /// The dotenv files that programs load by themselves, and that are not here. They are named from the root.
    pub fn withheld_settings(&self) -> Vec<String> {
        let is_loaded = |file: &&PathBuf| {
            let is_near = file
                .parent()
                .is_some_and(|folder| self.home.subfolder().starts_with(folder));
            is_near
                && file.file_name().is_some_and(|name| {
                    name == ".env" || name.to_string_lossy().starts_with(".env.test")
                })
        };
        self.state
            .secrets
            .iter()
            .filter(is_loaded)
            .filter(|file| !self.is_granted(file))
            .map(|file| self.home.name_of(file))
            .collect()
    }

    /// The files that are not here and that some output names, or that set a variable that it names.
    pub fn withheld_named_in(&self, output: &str) -> Result<Vec<String>> {
        let is_wordy = |c: char| c.is_alphanumeric() || c == '_';
        let names = |word: &str| {
            let stands_alone = |(at, _): (usize, &str)| {
                !output[..at].ends_with(is_wordy)
                    && !output[at + word.len()..].starts_with(is_wordy)
            };
            output.match_indices(word).any(stands_alone)
        };

        let mut named = Vec::new();
        for file in self
            .state
            .secrets
            .iter()
            .filter(|file| !self.is_granted(file))
            .take(MOST_READ)
        {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if names(&name) || variable_names(&self.secret_text(file)?).any(names) {
                named.push(self.home.name_of(file));
            }
        }
        // Of several files that set a variable, `.env` itself is the likeliest.
        named.sort_by_key(String::len);
        Ok(named)
    }
}

/// Where a name leads from a folder, without following links.
fn lexically(folder: &Path, name: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for part in Path::new(name).components() {
        match part {
            std::path::Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
    }
    path
}
