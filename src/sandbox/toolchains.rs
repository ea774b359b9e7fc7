//! Where compilers, interpreters and their settings live, and how much of them a command sees.

use super::{Access, Profile};
use crate::config::Env;
use crate::store::{Scope, Store, canonical, disk};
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
    ("POETRY_HOME", ".local/share/pypoetry"),
    ("", ".local/pipx"),
    ("", "Library/Python"),
    ("", "Library/Java"),
    ("", "Library/Application Support/fnm"),
    ("", ".rvm"),
    ("", ".rubies"),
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

/// The folders in which tools keep what they download, each with the variable that moves it.
const PRIVATE_FOLDERS: &[(&str, &str)] = &[
    ("CARGO_HOME", ".cargo"),
    ("npm_config_cache", ".npm"),
    ("XDG_CACHE_HOME", ".cache"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("", ".m2"),
    ("GRADLE_USER_HOME", ".gradle"),
];

/// Package managers' settings, which name mirrors and linkers. One that holds a credential stays hidden.
const PACKAGE_SETTINGS: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "config.toml"),
    ("GRADLE_USER_HOME", ".gradle", "gradle.properties"),
    ("XDG_CONFIG_HOME", ".config", "pip/pip.conf"),
    ("XDG_CONFIG_HOME", ".config", "uv/uv.toml"),
    ("XDG_CONFIG_HOME", ".config", "pypoetry/config.toml"),
    ("XDG_CONFIG_HOME", ".config", "go/env"),
    ("", ".pip", "pip.conf"),
    ("", ".m2", "settings.xml"),
    ("", ".bundle", "config"),
];

/// Without these, package managers ask a registry about what they have in their cache, and wait for the answer.
pub const OFFLINE: [(&str, &str); 4] = [
    ("npm_config_offline", "true"),
    ("npm_config_audit", "false"),
    ("npm_config_update_notifier", "false"),
    ("UV_OFFLINE", "1"),
];

/// What commands have in place of the user's home, for one repository.
pub fn private_home(store: &Store, home: &Scope) -> PathBuf {
    store.scratch(&home.top).join("caches")
}

fn may_hold_credentials(text: &str) -> bool {
    let text = text.to_lowercase();
    let has_login = text.split("://").skip(1).any(|address| {
        address
            .split(char::is_whitespace)
            .next()
            .unwrap_or("")
            .contains('@')
    });
    has_login
        || ["token", "password", "passphrase", "secret", "auth", "key"]
            .iter()
            .any(|word| text.contains(word))
}

impl Profile {
    /// Shows a program's folder, and the parts of its prefix that programs need in order to run.
    pub fn show_programs(&mut self, env: &Env, folder: &Path) {
        let home = env.home().unwrap_or_default();
        if !folder.is_absolute() || home.starts_with(folder) || folder == Path::new("/tmp") {
            return;
        }
        self.show(folder);
        let personal = |prefix: &Path| home.starts_with(prefix) || prefix == home.join(".local");
        if let Some(prefix) = folder
            .parent()
            .filter(|prefix| folder.ends_with("bin") && !personal(prefix))
        {
            // Go and Java need all of their installation, wherever it was unpacked.
            if prefix.join("pkg/tool").is_dir() || prefix.join("lib/modules").is_file() {
                self.show(prefix);
            }
            [
                "lib",
                "lib64",
                "libexec",
                "include",
                "share",
                "ssl",
                "boot",
                "go",
                "pyvenv.cfg",
            ]
            .iter()
            .for_each(|part| self.show(&prefix.join(part)));
        }
        if let Some(modules) = folder
            .parent()
            .filter(|_| folder.ends_with("node_modules/.bin"))
        {
            self.show(modules);
        }
    }

    /// Shows the program of a command from the user's settings, the package that it is part of, and the files that it is given.
    pub fn show_command(&mut self, env: &Env, words: &[String]) {
        for file in words
            .iter()
            .map(Path::new)
            .filter(|word| word.is_absolute() && word.is_file())
        {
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
            let place = env
                .get(variable)
                .map(PathBuf::from)
                .or((!usual.is_empty()).then(|| home.join(usual)));
            place
                .iter()
                .filter(|place| !home.starts_with(place))
                .for_each(|place| self.show(place));
            self.pass(env, [*variable]);
        }
        std::env::split_paths(env.get("PATH").unwrap_or(""))
            .for_each(|folder| self.show_programs(env, &folder));
        // A virtual environment's interpreter is a link into the installation that made it.
        if let Some(python) = env.which("python3").map(|python| canonical(&python)) {
            python
                .parent()
                .into_iter()
                .for_each(|folder| self.show_programs(env, folder));
        }
    }

    /// What commands download goes to folders of their own, so that it reaches none of the user's other projects.
    pub(super) fn add_private_folders(&mut self, env: &Env, private: &Path) {
        let Some(home) = env.home() else { return };
        let place =
            |variable: &str, usual: &str| env.get(variable).map_or(home.join(usual), PathBuf::from);

        // Java takes its home from the system's list of users, and Maven splits this variable at spaces.
        if let Some(home) = home.to_str().filter(|home| !home.contains(' ')) {
            self.variables
                .insert("MAVEN_OPTS".to_owned(), format!("-Duser.home={home}"));
        }

        for (variable, usual) in PRIVATE_FOLDERS {
            if std::fs::create_dir_all(private.join(usual)).is_ok() {
                self.pass(env, [*variable]);
                self.paths
                    .insert(place(variable, usual), Access::Instead(private.join(usual)));
            }
        }
        for (variable, usual, name) in PACKAGE_SETTINGS {
            let file = place(variable, usual).join(name);
            let is_bundlers_login = |text: &str| *usual == ".bundle" && text.contains("__");
            if std::fs::read_to_string(&file)
                .is_ok_and(|text| !may_hold_credentials(&text) && !is_bundlers_login(&text))
            {
                self.pass(env, [*variable]);
                self.show(&file);
            }
        }

        // npm keeps its registry and its tokens in one file, with a line for each.
        let Ok(settings) = std::fs::read_to_string(home.join(".npmrc")) else {
            return;
        };
        let safe: String = settings
            .split_inclusive('\n')
            .filter(|line| !may_hold_credentials(line))
            .collect();
        let copy = private.join("npmrc").join(crate::text::digest([&safe]));
        if copy.exists() || disk::replace(&copy, safe.as_bytes()).is_ok() {
            self.paths
                .insert(home.join(".npmrc"), Access::ReadInstead(copy));
        }
    }
}
