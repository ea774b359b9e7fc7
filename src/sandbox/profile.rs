//! What a command can see and do, whichever sandbox enforces it.

use crate::config::Env;
use crate::store::canonical;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// An empty folder.
    Hidden,
    /// Another folder stands in its place, and can be written.
    Instead(PathBuf),
    /// Another file or folder stands in its place, and can be read.
    ReadInstead(PathBuf),
    /// `lower` stands in its place, and what is written goes to `upper`.
    Overlay {
        lower: PathBuf,
        upper: PathBuf,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// A deeper path overrides the one above it. Whatever is not listed does not exist.
    pub paths: BTreeMap<PathBuf, Access>,
    pub variables: BTreeMap<String, String>,
    /// Where the command starts, as it sees it and as the host does.
    pub folder: PathBuf,
    pub real_folder: PathBuf,
    /// A worktree, and the checkout at whose path the command sees it, where the sandbox can
    /// arrange that.
    pub stands_for: Option<(PathBuf, PathBuf)>,
    pub network: bool,
    pub ports: Vec<u16>,
    /// A port on which the command listens, and the host may reach it.
    pub serves: Option<u16>,
    /// The command is talked to, so its standard input cannot be what ties its life to the
    /// daemon's.
    pub reads_input: bool,
    /// It is a coding agent, whose login may be in the system's keychain.
    pub has_login: bool,
    /// The local sockets that it may connect to, besides those in folders that it may write.
    pub sockets: Vec<PathBuf>,
    /// Where the caches and temporary files of this repository's commands are kept.
    pub private: PathBuf,
    /// The checkout and the daemon's own folders. A sandbox that allows more than is listed must
    /// still withhold these.
    pub withheld: Vec<PathBuf>,
}

impl Profile {
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// Gives the command those of these variables that are set.
    pub fn pass<'n>(&mut self, env: &Env, names: impl IntoIterator<Item = &'n str>) {
        for name in names {
            if let Some(value) = env.get(name) {
                self.set(name, value);
            }
        }
    }

    fn is_shown(&self, path: &Path) -> bool {
        let access = path.ancestors().find_map(|above| self.paths.get(above));
        matches!(access, Some(Access::Read | Access::Write))
    }

    /// Whether a path is reached through a link in a folder that is itself in the profile.
    pub(super) fn is_behind_link(&self, path: &Path) -> bool {
        let listed = path
            .ancestors()
            .skip(1)
            .find_map(|above| self.paths.get_key_value(above));
        let Some((above, Access::Read | Access::Write | Access::Overlay { .. })) = listed else {
            return false;
        };

        path.ancestors()
            .take_while(|part| part != above)
            .any(Path::is_symlink)
    }

    /// Lets commands read a path, by that name and by its real one.
    pub fn show(&mut self, path: &Path) {
        for path in [canonical(path), path.to_owned()] {
            if path.is_absolute() && path.exists() && !self.is_shown(&path) {
                self.paths.insert(path, Access::Read);
            }
        }
    }

    /// Shows a file or folder as empty, if it can be seen at all.
    pub fn mask(&mut self, path: &Path) {
        if path.exists() && self.is_shown(&canonical(path)) {
            let empty = if path.is_dir() {
                Access::Hidden
            } else {
                Access::ReadInstead("/dev/null".into())
            };
            self.paths.insert(canonical(path), empty);
        }
    }
}
