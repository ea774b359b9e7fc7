//! The bounds of a repository: which paths lie inside it, and which of them an agent may read.

use super::{disk, is_secret};
use crate::platform;
use anyhow::Result;
use std::path::{Component, Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// The folder that holds `.socratic/`. Paths are relative to it, and commands start in it.
    pub root: PathBuf,
    /// The git top level, or the root outside a repository.
    pub top: PathBuf,
    /// Folders that agents do not read, since other agents' words stand there.
    pub hidden: Vec<PathBuf>,
}

/// The path with every link resolved, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    if let Ok(resolved) = platform::canonical(path) {
        return resolved;
    }
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => canonical(parent).join(name),
        (Some(parent), Some(Component::ParentDir)) => {
            let mut above = canonical(parent);
            above.pop();
            above
        }
        _ => path.to_owned(),
    }
}

impl Scope {
    pub fn of(root: &Path) -> Self {
        let root = canonical(root);
        let top = root
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(&root)
            .to_owned();
        Self {
            root,
            top,
            hidden: Vec::new(),
        }
    }

    /// The same scope in a copy of the top level, without these folders of the root.
    pub fn at(&self, top: PathBuf, hidden: &[&str]) -> Self {
        let root: PathBuf = top.join(self.subfolder()).components().collect();
        Self {
            hidden: hidden.iter().map(|folder| root.join(folder)).collect(),
            root,
            top,
        }
    }

    /// The scope that a command in `folder` means: the nearest `.socratic/` in the repository, or else its top level.
    pub fn around(folder: &Path) -> Self {
        let here = Self::of(folder);
        let bound = if here.is_repository() {
            here.top.as_path()
        } else {
            Path::new("")
        };
        let is_home = |folder: &Path| {
            folder != here.root && std::env::home_dir().is_some_and(|home| home == folder)
        };
        let nearest = here
            .root
            .ancestors()
            .take_while(|folder| folder.starts_with(bound) && !is_home(folder))
            .find(|folder| folder.join(".socratic").is_dir());
        Self::of(nearest.unwrap_or(&here.top))
    }

    pub fn is_repository(&self) -> bool {
        self.top.join(".git").exists()
    }

    /// Where a path really leads, if that is inside the repository and outside git's own folder.
    pub fn resolve(&self, file: &str) -> Result<PathBuf, String> {
        // A second pass resolves a link that `..` has brought into view.
        let path = canonical(&canonical(&self.root.join(file)));
        match path.strip_prefix(&self.top) {
            Ok(inside) if inside.iter().any(|name| name.eq_ignore_ascii_case(".git")) => {
                Err(format!("{file} belongs to git."))
            }
            Ok(inside)
                if !inside
                    .ancestors()
                    .any(|part| self.top.join(part).is_symlink()) =>
            {
                Ok(path)
            }
            _ => Err(format!("{file} is outside the repository.")),
        }
    }

    /// Like [`Self::resolve`], but not for ignored files or the usual homes of secrets.
    pub fn readable(&self, file: &str) -> Result<PathBuf, String> {
        let path = self.resolve(file)?;
        if is_secret(&path) {
            return Err(format!("{file} may hold secrets, so it cannot be read."));
        }
        if self.hidden.iter().any(|folder| path.starts_with(folder)) {
            return Err(format!(
                "{file} belongs to a run. What you need of it is in your inputs."
            ));
        }
        let inside = path.strip_prefix(&self.top).unwrap_or(&path);
        let ignored = !inside.as_os_str().is_empty()
            && self
                .walker(&self.top)
                .build_matchers()
                .iter_mut()
                .any(|matcher| matcher.matched(inside, path.is_dir()).is_ignore());
        if ignored {
            Err(format!("{file} is ignored by git, so it cannot be read."))
        } else {
            Ok(path)
        }
    }

    /// Walks what git does not ignore, hidden files included, without following links.
    pub fn walker(&self, from: &Path) -> ignore::WalkBuilder {
        let (mut walker, hidden) = (ignore::WalkBuilder::new(from), self.hidden.clone());
        walker
            .hidden(false)
            .require_git(self.is_repository())
            .filter_entry(move |entry| {
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                !(matches!(entry.file_name().to_str(), Some(".git" | ".socratic"))
                    || (is_folder && hidden.iter().any(|folder| folder == entry.path())))
            });
        walker
    }

    /// The text of a file, if an agent may read it.
    pub fn text(&self, file: &str) -> Result<Option<String>> {
        let bytes = self
            .readable(file)
            .map_or(Ok(None), |path| disk::read_if_readable(&path))?;
        Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// For the files that people keep out of git, but write for agents.
    pub fn text_even_if_ignored(&self, file: &str) -> Result<Option<String>> {
        let bytes = self
            .resolve(file)
            .ok()
            .filter(|path| !is_secret(path))
            .map_or(Ok(None), |path| disk::read(&path))?;
        Ok(bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    /// The way from the top level to the root.
    pub fn subfolder(&self) -> &Path {
        self.root.strip_prefix(&self.top).unwrap_or(Path::new(""))
    }

    /// How the root names a file that git names from the top level.
    pub fn name_of(&self, from_top: &Path) -> String {
        self.relative(&self.top.join(from_top))
    }

    /// A path as seen from the root, with forward slashes.
    pub fn relative(&self, path: &Path) -> String {
        let shared = self
            .root
            .components()
            .zip(path.components())
            .take_while(|(a, b)| a == b)
            .count();
        let up = self.root.components().skip(shared).map(|_| "..".into());
        up.chain(path.iter().skip(shared).map(|name| name.to_string_lossy()))
            .collect::<Vec<_>>()
            .join("/")
    }
}
