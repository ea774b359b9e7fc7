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

/// Where version managers keep toolchains: the variable that moves each, and its usual place in HOME.
const TOOLCHAINS: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("RBENV_ROOT", ".rbenv"),
    ("SDKMAN_DIR", ".sdkman"),
    ("FNM_DIR", ".local/share/fnm"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("UV_TOOL_DIR", ".local/share/uv/tools"),
    ("PIPX_HOME", ".local/share/pipx"),
    ("", ".local/lib"),
    ("", ".tool-versions"),
    ("VIRTUAL_ENV", ""),
    ("CONDA_PREFIX", ""),
    ("JAVA_HOME", ""),
    ("GOROOT", ""),
    ("SSL_CERT_FILE", ""),
    ("SSL_CERT_DIR", ""),
    ("NODE_EXTRA_CA_CERTS", ""),
    ("REQUESTS_CA_BUNDLE", ""),
    ("CURL_CA_BUNDLE", ""),
    ("CARGO_HTTP_CAINFO", ""),
    ("PIP_CERT", ""),
];

/// Package caches, each with the parts of the user's own that an offline command may read.
const CACHES: &[(&str, &str, &[&str])] = &[
    ("CARGO_HOME", ".cargo", &["registry/index", "registry/cache", "git/db"]),
    ("", ".npm", &[]),
    ("", ".cache", &[]),
    ("", "go/pkg", &["mod"]),
    ("", ".m2", &["repository"]),
    ("", ".gradle", &[]),
];

/// Package managers' settings, which name mirrors and linkers. One that holds a credential stays hidden.
const PACKAGE_SETTINGS: &[&str] = &[".npmrc", ".config/pip/pip.conf", ".pip/pip.conf"];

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

    fn can_see(&self, path: &Path) -> bool {
        canonical(path)
            .ancestors()
            .find_map(|above| self.paths.get(above))
            .is_some_and(|access| matches!(access, Access::Read | Access::Write))
    }

    /// Lets commands read a path, by that name and by its real one.
    pub fn show(&mut self, path: &Path) {
        for path in [canonical(path), path.to_owned()] {
            let shown = path
                .ancestors()
                .find_map(|above| self.paths.get(above))
                .is_some_and(|access| matches!(access, Access::Read | Access::Write));
            if path.is_absolute() && path.exists() && !shown {
                self.paths.insert(path, Access::Read);
            }
        }
    }

    /// Shows a file or folder as empty, if it can be seen at all.
    pub fn mask(&mut self, path: &Path) {
        if path.exists() && self.can_see(path) {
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

    /// Shows a program's folder, and the parts of its prefix that programs need in order to run.
    pub fn show_programs(&mut self, env: &Env, folder: &Path) {
        let home = env.home().unwrap_or_default();
        if !folder.is_absolute() || home.starts_with(folder) || folder == Path::new("/tmp") {
            return;
        }
        self.show(folder);
        let personal = |prefix: &Path| home.starts_with(prefix) || prefix == home.join(".local");
        if let Some(prefix) = folder.parent().filter(|prefix| folder.ends_with("bin") && !personal(prefix)) {
            ["lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"]
                .iter()
                .for_each(|part| self.show(&prefix.join(part)));
        }
        if let Some(modules) = folder.parent().filter(|_| folder.ends_with("node_modules/.bin")) {
            self.show(modules);
        }
    }

    /// Shows the program of a command from the user's settings, the package that it is part of, and the files that it is given.
    pub fn show_command(&mut self, env: &Env, words: &[String]) {
        for file in words.iter().map(Path::new).filter(|word| word.is_absolute() && word.is_file()) {
            let real = canonical(file);
            real.ancestors()
                .filter(|folder| folder.ends_with("node_modules"))
                .last()
                .into_iter()
                .chain([&*real, file])
                .for_each(|path| self.show(path));
        }
        words
            .first()
            .and_then(|program| Some(canonical(Path::new(program)).parent()?.to_owned()))
            .into_iter()
            .for_each(|folder| self.show_programs(env, &folder));
    }

    fn show_toolchains(&mut self, env: &Env) {
        let home = env.home().unwrap_or_default();
        for (variable, usual) in TOOLCHAINS {
            let place = env.get(variable).map(PathBuf::from).or((!usual.is_empty()).then(|| home.join(usual)));
            place.iter().filter(|place| !home.starts_with(place)).for_each(|place| self.show(place));
            self.pass(env, [*variable]);
        }
        std::env::split_paths(env.get("PATH").unwrap_or("")).for_each(|folder| self.show_programs(env, &folder));
        // A virtual environment's interpreter is a link into the installation that made it.
        if let Some(python) = env.which("python3").map(|python| canonical(&python)) {
            python.parent().into_iter().for_each(|folder| self.show_programs(env, folder));
        }
    }

    /// Commands get caches of their own, so nothing that they write reaches the user's other projects.
    fn add_caches(&mut self, env: &Env, private: &Path) {
        let Some(home) = env.home() else { return };
        let mut settings: Vec<PathBuf> = PACKAGE_SETTINGS.iter().map(|file| home.join(file)).collect();
        for (variable, usual, shared) in CACHES {
            let cache = env.get(variable).map_or(home.join(usual), PathBuf::from);
            let layer = private.join(usual.replace('/', "-"));
            if std::fs::create_dir_all(&layer).is_err() {
                continue;
            }
            self.pass(env, [*variable]);
            self.paths.insert(cache.clone(), Access::Instead(layer));
            // With the network, a package manager must be able to add to these.
            shared
                .iter()
                .filter(|_| !self.network)
                .map(|part| cache.join(part))
                .collect::<Vec<_>>()
                .iter()
                .for_each(|part| self.show(part));
            if *usual == ".cargo" {
                settings.push(cache.join("config.toml"));
            }
        }
        let is_clean =
            |text: String| !["token", "password", "_auth", "@"].iter().any(|word| text.to_lowercase().contains(word));
        settings
            .iter()
            .filter(|file| std::fs::read_to_string(file).is_ok_and(is_clean))
            .for_each(|file| self.show(file));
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
