//! What a command can see and do, whichever sandbox enforces it.

use crate::config::{Caller, Env};
use crate::flow::Grant;
use crate::git::Git;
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
    "PKG_CONFIG_PATH",
    "LD_LIBRARY_PATH",
    "SystemRoot",
    "USERPROFILE",
    "PATHEXT",
    "TEMP",
];

const NETWORK_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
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
    /// A setup command installs what a worktree needs, so it borrows nothing from the checkout.
    pub installs: bool,
    pub network: bool,
    pub ports: Vec<u16>,
    /// A port on which the command listens, and the host may reach it.
    pub serves: Option<u16>,
    /// The command is talked to, so its standard input cannot be what ties its life to the daemon's.
    pub reads_input: bool,
}

impl Profile {
    /// The profile of an approved command: it may write the work tree, apart from git, hooks and `.socratic`.
    pub fn for_commands(caller: &Caller, scope: &Scope, home: &Scope, store: &Store, grants: &[Grant]) -> Self {
        let env = &caller.env;
        let mut profile = Self {
            folder: scope.root.clone(),
            real_folder: scope.root.clone(),
            network: grants.contains(&Grant::Network),
            ..Self::default()
        };
        profile.paths.extend(SYSTEM.iter().map(|folder| (PathBuf::from(folder), Access::Read)));
        profile.show_toolchains(env);
        caller.settings.sandbox.read.iter().for_each(|folder| profile.show(&env.expand(folder)));
        profile.add_caches(env, &store.scratch(&home.top).join("caches"));
        profile.paths.retain(|path, _| !path.starts_with(&home.top));
        profile.stands_for = (home.top != scope.top).then(|| (scope.top.clone(), home.top.clone()));
        profile.paths.insert(scope.top.clone(), Access::Write);
        let git = Git::new(env, &scope.top);
        if scope.is_repository() {
            git.folders()
                .iter()
                .filter(|folder| !folder.starts_with(&scope.top))
                .for_each(|folder| profile.show(folder));
            profile.protect(scope, &scope.top.join(".git"));
        }
        for folder in protected_folders(env, scope)
            .iter()
            .filter(|folder| folder.starts_with(&scope.top) && !folder.starts_with(scope.top.join(".git")))
        {
            // A folder that is missing could be made, and filled.
            let _ = std::fs::create_dir_all(folder);
            profile.protect(scope, folder);
        }
        let runtime = env.get("XDG_RUNTIME_DIR").map(|folder| Path::new(folder).join("socratic"));
        [&store.folder, &caller.settings_path].into_iter().chain(&runtime).for_each(|private| profile.mask(private));
        profile.pass(env, PLAIN_VARIABLES.iter().copied());
        profile.variables.extend(
            [
                ("CI", "1"),
                ("NO_COLOR", "1"),
                ("TERM", "dumb"),
                ("PYTHONDONTWRITEBYTECODE", "1"),
                ("GIT_OPTIONAL_LOCKS", "0"),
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
        self.variables.extend(names.into_iter().filter_map(|name| Some((name.to_owned(), env.get(name)?.to_owned()))));
    }

    pub fn allow_network(&mut self, env: &Env) {
        self.network = true;
        self.pass(
            env,
            NETWORK_VARIABLES
                .iter()
                .copied()
                .filter(|name| env.get(name).is_some_and(|address| !address.contains('@'))),
        );
        self.show(&canonical(Path::new("/etc/resolv.conf")));
    }

    fn is_shown(&self, path: &Path) -> bool {
        matches!(path.ancestors().find_map(|above| self.paths.get(above)), Some(Access::Read | Access::Write))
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
            let empty = if path.is_dir() { Access::Hidden } else { Access::ReadInstead("/dev/null".into()) };
            self.paths.insert(canonical(path), empty);
        }
    }

    /// Makes a path of the work tree read-only. Its ancestors are pinned, or renaming one would move it away.
    pub fn protect(&mut self, scope: &Scope, path: &Path) {
        if !path.starts_with(&scope.top) || !path.exists() {
            return;
        }
        for above in path.ancestors().skip(1).take_while(|above| *above != scope.top) {
            let access = above.ancestors().find_map(|other| self.paths.get(other)).cloned().unwrap_or(Access::Write);
            self.paths.entry(above.to_owned()).or_insert(access);
        }
        self.paths.insert(path.to_owned(), Access::Read);
    }
}

/// The folders that neither a command nor a write tool may change, besides `.git`.
pub fn protected_folders(env: &Env, scope: &Scope) -> Vec<PathBuf> {
    let mut folders = vec![scope.root.join(".socratic")];
    folders.extend(
        [".socratic", crate::flow::WORKTREES]
            .map(|name| scope.top.join(name))
            .into_iter()
            .filter(|folder| folder.exists()),
    );
    if let Some(hooks) =
        Git::new(env, &scope.top).hooks_folder().filter(|hooks| scope.is_repository() && *hooks != scope.top)
    {
        // Husky's hooks call the scripts in the folder above them.
        folders.extend(hooks.parent().filter(|above| hooks.ends_with("_") && *above != scope.top).map(Path::to_owned));
        // A hook can be a link to a script in the work tree.
        let linked =
            std::fs::read_dir(&hooks).into_iter().flatten().flatten().filter(|entry| entry.path().is_symlink());
        folders.extend(linked.map(|entry| canonical(&entry.path())).filter(|script| script.exists()));
        folders.push(canonical(&hooks));
    }
    folders
}
