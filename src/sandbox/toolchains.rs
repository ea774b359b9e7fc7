//! Where compilers, interpreters and package caches live, and how much of them a command sees.

use super::{Access, Profile};
use crate::config::Env;
use crate::store::canonical;
use std::path::{Path, PathBuf};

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

impl Profile {
    /// Shows a program's folder, and the parts of its prefix that programs need in order to run.
    fn show_programs(&mut self, env: &Env, folder: &Path) {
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

    pub(super) fn show_toolchains(&mut self, env: &Env) {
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
    pub(super) fn add_caches(&mut self, env: &Env, private: &Path) {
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
