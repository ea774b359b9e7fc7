//! What a command can see and do, whichever sandbox enforces it.

use crate::config::{Caller, Env};
use crate::flow::Grant;
use crate::store::{Scope, Store, canonical};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix",
    "/snap",
    "/sys",
    "/run/current-system",
    "/home/linuxbrew",
];

const PLAIN_VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "RUSTUP_TOOLCHAIN",
    "RUSTFLAGS",
    "PYENV_VERSION",
    "PYTHONPATH",
    "NODE_PATH",
    "GOFLAGS",
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "CARGO_INCREMENTAL",
    "CARGO_BUILD_TARGET",
    "CGO_ENABLED",
    "GOTOOLCHAIN",
    "GOSUMDB",
    "GONOSUMDB",
    "GEM_PATH",
    "PKG_CONFIG_PATH",
    "LD_LIBRARY_PATH",
    "DEVELOPER_DIR",
    "SDKROOT",
];

/// Programs on Windows find their own files, and the user's, by these.
const WINDOWS_VARIABLES: &[&str] = &[
    "SystemRoot",
    "SystemDrive",
    "windir",
    "ComSpec",
    "OS",
    "PATHEXT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "LOCALAPPDATA",
    "ProgramData",
    "ProgramFiles",
    "ProgramFiles(x86)",
    "ProgramW6432",
    "NUMBER_OF_PROCESSORS",
    "PROCESSOR_ARCHITECTURE",
    "INCLUDE",
    "LIB",
];

const PROXY_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// A cache is searched by the mirror's address, so these count without the network too.
const MIRROR_VARIABLES: &[&str] = &[
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "NPM_CONFIG_REGISTRY",
    "npm_config_registry",
    "GOPROXY",
];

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
    /// A worktree, and the checkout at whose path the command sees it, where the sandbox can arrange that.
    pub stands_for: Option<(PathBuf, PathBuf)>,
    pub network: bool,
    pub ports: Vec<u16>,
    /// A port on which the command listens, and the host may reach it.
    pub serves: Option<u16>,
    /// The command is talked to, so its standard input cannot be what ties its life to the daemon's.
    pub reads_input: bool,
    /// It is a coding agent, whose login may be in the system's keychain.
    pub has_login: bool,
    /// The local sockets that it may connect to, besides those in folders that it may write.
    pub sockets: Vec<PathBuf>,
    /// Where the caches and temporary files of this repository's commands are kept.
    pub private: PathBuf,
    /// The checkout and the daemon's own folders. A sandbox that allows more than is listed must still withhold these.
    pub withheld: Vec<PathBuf>,
}

impl Profile {
    /// The system, the user's toolchains and the grants, with nothing of the project in `home`.
    pub fn new(caller: &Caller, home: &Scope, store: &Store, grants: &[Grant]) -> Self {
        let env = &caller.env;
        let mut profile = Self {
            folder: home.root.clone(),
            real_folder: home.root.clone(),
            ..Self::default()
        };
        profile.paths.extend(
            SYSTEM
                .iter()
                .map(|folder| (PathBuf::from(folder), Access::Read)),
        );
        profile.show_toolchains(env);
        caller
            .settings
            .sandbox
            .read
            .iter()
            .for_each(|folder| profile.show(&env.expand(folder)));
        profile.private = super::private_home(store, home);
        profile.add_private_folders(env, &profile.private.clone());
        profile.paths.retain(|path, _| !path.starts_with(&home.top));

        let runtime = env
            .get("XDG_RUNTIME_DIR")
            .map(|folder| Path::new(folder).join("socratic"));
        for private in [&store.folder, &caller.settings_path]
            .into_iter()
            .chain(&runtime)
        {
            profile.mask(private);
            profile.withheld.push(private.clone());
        }
        profile.withheld.push(home.top.clone());

        profile.pass(
            env,
            PLAIN_VARIABLES
                .iter()
                .chain(WINDOWS_VARIABLES.iter().filter(|_| cfg!(windows)))
                .copied(),
        );
        profile.pass_addresses(env, MIRROR_VARIABLES);
        profile.variables.extend(
            [
                ("CI", "1"),
                ("NO_COLOR", "1"),
                ("TERM", "dumb"),
                ("PYTHONDONTWRITEBYTECODE", "1"),
            ]
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        for grant in grants {
            match grant {
                Grant::Network => profile.allow_network(env),
                Grant::Port(port) => profile.ports.push(*port),
                Grant::Variable(name) if !caller.key_variables().contains(&name.as_str()) => {
                    profile.pass(env, [name.as_str()])
                }
                _ => {}
            }
        }
        profile
    }

    pub fn pass<'n>(&mut self, env: &Env, names: impl IntoIterator<Item = &'n str>) {
        self.variables.extend(
            names
                .into_iter()
                .filter_map(|name| Some((name.to_owned(), env.get(name)?.to_owned()))),
        );
    }

    /// Passes those that hold no password.
    fn pass_addresses(&mut self, env: &Env, names: &[&str]) {
        self.pass(
            env,
            names
                .iter()
                .copied()
                .filter(|name| env.get(name).is_some_and(|address| !address.contains('@'))),
        );
    }

    pub fn allow_network(&mut self, env: &Env) {
        self.network = true;
        self.pass_addresses(env, PROXY_VARIABLES);
        self.show(&canonical(Path::new("/etc/resolv.conf")));
    }

    fn is_shown(&self, path: &Path) -> bool {
        matches!(
            path.ancestors().find_map(|above| self.paths.get(above)),
            Some(Access::Read | Access::Write)
        )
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
