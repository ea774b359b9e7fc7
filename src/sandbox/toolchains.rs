//! Where compilers, interpreters and their settings live, and how much of them a command sees.

use super::{Access, Profile};
use crate::config::Env;
use crate::store::{Scope, Store, canonical, disk};
use std::path::{Path, PathBuf};

/// Where version managers keep toolchains: the variable that moves each, and its usual place in
/// HOME.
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

/// Package managers' settings, which name mirrors and linkers. One that holds a credential stays
/// hidden.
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

const CREDENTIAL_WORDS: [&str; 6] = ["token", "password", "passphrase", "secret", "auth", "key"];

/// What programs need of the folder that holds their `bin`.
const PREFIX_PARTS: [&str; 9] = [
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "ssl",
    "boot",
    "go",
    "pyvenv.cfg",
];

/// Without these, package managers ask a registry about what they have in their cache, and wait for
/// the answer.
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
    let has_user = |address: &str| {
        address
            .chars()
            .take_while(|c| !c.is_whitespace())
            .any(|c| c == '@')
    };
    let mut addresses = text.split("://").skip(1);

    addresses.any(has_user) || CREDENTIAL_WORDS.iter().any(|word| text.contains(word))
}

/// Where a tool's folder is: where its variable says, or else in its usual place in the home
/// folder.
fn place(env: &Env, home: &Path, variable: &str, usual: &str) -> PathBuf {
    env.get(variable).map_or(home.join(usual), PathBuf::from)
}

impl Profile {
    /// Shows a program's folder, and the parts of its prefix that programs need in order to run.
    pub fn show_programs(&mut self, env: &Env, folder: &Path) {
        let home = env.home().unwrap_or_default();
        if !folder.is_absolute() || home.starts_with(folder) || folder == Path::new("/tmp") {
            return;
        }
        self.show(folder);

        let Some(prefix) = folder.parent() else {
            return;
        };
        let is_personal = home.starts_with(prefix) || prefix == home.join(".local");
        if folder.ends_with("bin") && !is_personal {
            self.show_installation(prefix);
        } else if folder.ends_with("node_modules/.bin") {
            self.show(prefix);
        }
    }

    fn show_installation(&mut self, prefix: &Path) {
        // Go and Java need all of their installation, wherever it was unpacked.
        if prefix.join("pkg/tool").is_dir() || prefix.join("lib/modules").is_file() {
            self.show(prefix);
        }
        for part in PREFIX_PARTS {
            self.show(&prefix.join(part));
        }
    }

    /// Shows the folder that a program really is in, behind any link.
    fn show_real_folder_of(&mut self, env: &Env, program: &Path) {
        if let Some(folder) = canonical(program).parent() {
            self.show_programs(env, folder);
        }
    }

    /// Shows the program of a command from the user's settings, the package that it is part of, and
    /// the files that it is given.
    pub fn show_command(&mut self, env: &Env, words: &[String]) {
        for file in words.iter().map(Path::new) {
            if !file.is_absolute() || !file.is_file() {
                continue;
            }

            let real = canonical(file);
            let packages = real
                .ancestors()
                .filter(|folder| folder.ends_with("node_modules"));
            if let Some(outermost) = packages.last() {
                self.show(outermost);
            }
            self.show(file);
        }

        if let Some(program) = words.first() {
            self.show_real_folder_of(env, Path::new(program));
        }
    }

    pub(super) fn show_toolchains(&mut self, env: &Env) {
        let home = env.home().unwrap_or_default();
        for (variable, usual) in TOOLCHAINS {
            // For one that has no usual place and no variable set, this is the home folder itself.
            let place = place(env, &home, variable, usual);
            if !home.starts_with(&place) {
                self.show(&place);
            }
            self.pass(env, [*variable]);
        }

        for folder in std::env::split_paths(env.get("PATH").unwrap_or("")) {
            self.show_programs(env, &folder);
        }
        // A virtual environment's interpreter is a link into the installation that made it.
        if let Some(python) = env.which("python3") {
            self.show_real_folder_of(env, &python);
        }
    }

    /// What commands download goes to folders of their own, so that it reaches none of the user's
    /// other projects.
    pub(super) fn add_private_folders(&mut self, env: &Env) {
        let Some(home) = env.home() else { return };

        // Java takes its home from the system's list of users, and Maven splits this variable at
        // spaces.
        if let Some(home) = home.to_str()
            && !home.contains(' ')
        {
            self.set("MAVEN_OPTS", format!("-Duser.home={home}"));
        }

        for (variable, usual) in PRIVATE_FOLDERS {
            let own = self.private.join(usual);
            if std::fs::create_dir_all(&own).is_ok() {
                self.pass(env, [*variable]);
                self.paths
                    .insert(place(env, &home, variable, usual), Access::Instead(own));
            }
        }

        self.show_package_settings(env, &home);
        self.show_npm_settings(&home.join(".npmrc"));
    }

    fn show_package_settings(&mut self, env: &Env, home: &Path) {
        for (variable, usual, name) in PACKAGE_SETTINGS {
            let file = place(env, home, variable, usual).join(name);
            let Ok(text) = std::fs::read_to_string(&file) else {
                continue;
            };

            // Bundler keeps a login under its host's name, with two underscores for each dot.
            let has_bundler_login = *usual == ".bundle" && text.contains("__");
            if !may_hold_credentials(&text) && !has_bundler_login {
                self.pass(env, [*variable]);
                self.show(&file);
            }
        }
    }

    /// npm keeps its registry and its tokens in one file, so commands get a copy without the
    /// tokens.
    fn show_npm_settings(&mut self, file: &Path) {
        let Ok(settings) = std::fs::read_to_string(file) else {
            return;
        };
        let safe: String = settings
            .split_inclusive('\n')
            .filter(|line| !may_hold_credentials(line))
            .collect();

        let copy = self
            .private
            .join("npmrc")
            .join(crate::text::digest([&safe]));
        if copy.exists() || disk::replace(&copy, safe.as_bytes()).is_ok() {
            self.paths
                .insert(file.to_owned(), Access::ReadInstead(copy));
        }
    }
}
