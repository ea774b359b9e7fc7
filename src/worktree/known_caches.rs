//! Where tools keep their package caches and environments.

use crate::config::Env;
use std::path::{Path, PathBuf};

pub(super) struct KnownCache {
    /// Its usual place in the home folder.
    place: Option<&'static str>,
    /// The variable that moves it.
    variable: Option<&'static str>,
    /// A project uses it if it has a file whose name ends in one of these.
    used_with: &'static [&'static str],
    /// What it holds that may have credentials.
    pub hidden: &'static [&'static str],
    /// Whether it holds builds of the project itself, and not only downloads.
    pub holds_builds: bool,
}

const fn in_home(place: &'static str, used_with: &'static [&'static str]) -> KnownCache {
    KnownCache {
        place: Some(place),
        variable: None,
        used_with,
        hidden: &[],
        holds_builds: false,
    }
}

/// A cache that exists only where a variable names it.
const fn named_by(variable: &'static str, used_with: &'static [&'static str]) -> KnownCache {
    KnownCache {
        place: None,
        ..in_home("", used_with).moved_by(variable)
    }
}

const RUST: &[&str] = &["Cargo.toml"];
const NODE: &[&str] = &["package.json"];
const PNPM: &[&str] = &["pnpm-lock.yaml"];
const YARN: &[&str] = &["yarn.lock"];
const DENO: &[&str] = &["deno.json", "deno.jsonc"];
const PYTHON: &[&str] = &[".py"];
const POETRY: &[&str] = &["poetry.lock", "pyproject.toml"];
const GO: &[&str] = &["go.mod"];
const JAVA: &[&str] = &["pom.xml", ".gradle", ".gradle.kts", ".sbt"];
const RUBY: &[&str] = &["Gemfile", ".rb"];
/// For a cache that is never copied.
const NO_FILES: &[&str] = &[];

pub(super) const PNPM_HOME: KnownCache = in_home(".local/share/pnpm", PNPM).moved_by("PNPM_HOME");

pub(super) const CACHES: &[KnownCache] = &[
    in_home(".cargo/registry", RUST),
    in_home(".cargo/git", RUST),
    named_by("CARGO_TARGET_DIR", RUST).holding_builds(),
    in_home(".npm", NODE)
        .moved_by("npm_config_cache")
        .hiding(&["_logs"]),
    in_home(".cache/node", NODE),
    in_home(".cache/node-gyp", NODE),
    in_home(".cache/pnpm", PNPM),
    PNPM_HOME,
    in_home(".pnpm-store", PNPM),
    in_home(".cache/yarn", YARN).moved_by("YARN_CACHE_FOLDER"),
    in_home(".yarn/berry", YARN),
    in_home(".bun/install", &["bun.lock", "bun.lockb"]),
    in_home(".cache/deno", DENO).moved_by("DENO_DIR"),
    in_home(".cache/ms-playwright", NO_FILES).moved_by("PLAYWRIGHT_BROWSERS_PATH"),
    in_home(".cache/Cypress", NO_FILES),
    in_home(".cache/puppeteer", NO_FILES),
    named_by("VIRTUAL_ENV", PYTHON),
    in_home(".cache/pip", PYTHON).moved_by("PIP_CACHE_DIR"),
    in_home(".cache/uv", &["uv.lock", "pyproject.toml"]).moved_by("UV_CACHE_DIR"),
    in_home(".cache/pypoetry", POETRY).moved_by("POETRY_CACHE_DIR"),
    named_by("POETRY_VIRTUALENVS_PATH", &["poetry.lock"]),
    in_home(".local/share/virtualenvs", &["Pipfile"]),
    in_home(".virtualenvs", NO_FILES).moved_by("WORKON_HOME"),
    in_home(".local/share/hatch", &["pyproject.toml"]),
    in_home(".local/share/virtualenv", PYTHON),
    in_home(".cache/pre-commit", &[".pre-commit-config.yaml"]).moved_by("PRE_COMMIT_HOME"),
    in_home("go/pkg/mod", GO).moved_by("GOMODCACHE"),
    in_home(".cache/go-build", GO).moved_by("GOCACHE"),
    in_home(".m2/repository", JAVA),
    in_home(".m2/wrapper", JAVA),
    in_home(".gradle", JAVA)
        .moved_by("GRADLE_USER_HOME")
        .hiding(&["gradle.properties", "daemon"]),
    in_home(".ivy2/cache", &[".sbt"]),
    in_home(".cache/coursier", &[".sbt"]),
    in_home(".gem", RUBY).hiding(&["credentials"]),
    in_home(".local/share/gem", RUBY).hiding(&["credentials"]),
    named_by("GEM_HOME", RUBY).hiding(&["credentials"]),
    in_home(".bundle/cache", RUBY),
    in_home(".nuget/packages", &[".csproj", ".fsproj"]).moved_by("NUGET_PACKAGES"),
    in_home(".cache/composer", &["composer.json"]),
    in_home("Library/Caches/go-build", GO),
    in_home("Library/Caches/pip", PYTHON),
    in_home("Library/Caches/pypoetry", POETRY),
    in_home("Library/Caches/pnpm", PNPM),
    in_home("Library/pnpm", PNPM),
    in_home("Library/Caches/Yarn", YARN),
    in_home("Library/Caches/node-gyp", NODE),
    in_home("Library/Caches/deno", DENO),
    in_home("Library/Caches/ms-playwright", NO_FILES),
    in_home("Library/Caches/Cypress", NO_FILES),
    in_home(".cache/ccache", &[".c", ".cpp", ".cc"]).moved_by("CCACHE_DIR"),
];

/// The variables that move a folder in which several caches stand.
const MOVED_FOLDERS: [(&str, &str); 4] = [
    ("CARGO_HOME", ".cargo"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("GOPATH", "go"),
];

/// Every variable that moves a cache.
pub(super) fn variables() -> impl Iterator<Item = &'static str> {
    let of_caches = CACHES.iter().filter_map(|cache| cache.variable);
    of_caches.chain(MOVED_FOLDERS.map(|(variable, _)| variable))
}

impl KnownCache {
    const fn moved_by(self, variable: &'static str) -> Self {
        Self {
            variable: Some(variable),
            ..self
        }
    }

    const fn hiding(self, hidden: &'static [&'static str]) -> Self {
        Self { hidden, ..self }
    }

    const fn holding_builds(self) -> Self {
        Self {
            holds_builds: true,
            ..self
        }
    }

    /// The cache that the user has at a path.
    pub fn at(env: &Env, path: &Path) -> Option<&'static Self> {
        CACHES
            .iter()
            .find(|cache| cache.path(env).is_some_and(|own| own == path))
    }

    /// Where the user's environment puts it.
    pub fn path(&self, env: &Env) -> Option<PathBuf> {
        let path = match self.variable.and_then(|variable| env.get(variable)) {
            Some(value) => PathBuf::from(value),
            None => usual_path(env, Path::new(self.place?))?,
        };
        path.is_absolute().then_some(path)
    }

    pub fn is_used_with(&self, file: &Path) -> bool {
        let file = file.to_string_lossy();
        self.used_with.iter().any(|ending| file.ends_with(ending))
    }

    /// Where its copy is kept in the commands' home folder. A sandbox that cannot mount folders has
    /// tools look for it there.
    pub fn copy_in(&self, private_home: &Path) -> PathBuf {
        private_home.join(self.place.or(self.variable).unwrap_or_default())
    }
}

/// A place in the home folder, or where a variable has moved a folder above it.
fn usual_path(env: &Env, place: &Path) -> Option<PathBuf> {
    for (variable, folder) in MOVED_FOLDERS {
        // `GOPATH` is a list, and its first folder has the cache.
        if let Ok(inside) = place.strip_prefix(folder)
            && let Some(value) = env.get(variable)
            && let Some(moved) = std::env::split_paths(value).next()
        {
            return Some(moved.join(inside));
        }
    }
    Some(env.home()?.join(place))
}
