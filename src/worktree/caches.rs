//! The user's package caches and the environments that tools keep in their home. Commands may write to them, and no
//! write reaches the original.

use super::Worktree;
use super::borrowed::Large;
use super::copy::{Extras, mirror};
use super::listing::Listing;
use crate::config::Env;
use crate::sandbox::{Access, Profile, private_home};
use crate::store::{Store, canonical};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

struct Cache {
    /// The variable that moves it.
    variable: &'static str,
    /// Its usual place in the home folder.
    place: &'static str,
    /// Where it has to be copied, that is done only for a project with a file whose name ends like one of these.
    signs: &'static [&'static str],
    /// What it holds that may have credentials.
    hidden: &'static [&'static str],
}

const fn cache(
    variable: &'static str,
    place: &'static str,
    signs: &'static [&'static str],
) -> Cache {
    Cache {
        variable,
        place,
        signs,
        hidden: &[],
    }
}

const RUST: &[&str] = &["Cargo.toml"];
const NODE: &[&str] = &["package.json"];
const PYTHON: &[&str] = &[".py"];
const GO: &[&str] = &["go.mod"];
const JAVA: &[&str] = &["pom.xml", ".gradle", ".gradle.kts", ".sbt"];
const RUBY: &[&str] = &["Gemfile", ".rb"];

const CACHES: &[Cache] = &[
    cache("", ".cargo/registry", RUST),
    cache("", ".cargo/git", RUST),
    cache("CARGO_TARGET_DIR", "", RUST),
    Cache {
        hidden: &["_logs"],
        ..cache("npm_config_cache", ".npm", NODE)
    },
    cache("", ".cache/node", NODE),
    cache("", ".cache/node-gyp", NODE),
    cache("", ".cache/pnpm", &["pnpm-lock.yaml"]),
    cache("PNPM_HOME", ".local/share/pnpm", &["pnpm-lock.yaml"]),
    cache("", ".pnpm-store", &["pnpm-lock.yaml"]),
    cache("YARN_CACHE_FOLDER", ".cache/yarn", &["yarn.lock"]),
    cache("", ".yarn/berry", &["yarn.lock"]),
    cache("", ".bun/install", &["bun.lock", "bun.lockb"]),
    cache("DENO_DIR", ".cache/deno", &["deno.json", "deno.jsonc"]),
    cache("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", &[]),
    cache("", ".cache/Cypress", &[]),
    cache("", ".cache/puppeteer", &[]),
    cache("VIRTUAL_ENV", "", PYTHON),
    cache("PIP_CACHE_DIR", ".cache/pip", PYTHON),
    cache("UV_CACHE_DIR", ".cache/uv", &["uv.lock", "pyproject.toml"]),
    cache(
        "POETRY_CACHE_DIR",
        ".cache/pypoetry",
        &["poetry.lock", "pyproject.toml"],
    ),
    cache("POETRY_VIRTUALENVS_PATH", "", &["poetry.lock"]),
    cache("", ".local/share/virtualenvs", &["Pipfile"]),
    cache("WORKON_HOME", ".virtualenvs", &[]),
    cache("", ".local/share/hatch", &["pyproject.toml"]),
    cache("", ".local/share/virtualenv", PYTHON),
    cache(
        "PRE_COMMIT_HOME",
        ".cache/pre-commit",
        &[".pre-commit-config.yaml"],
    ),
    cache("GOMODCACHE", "go/pkg/mod", GO),
    cache("GOCACHE", ".cache/go-build", GO),
    cache("", ".m2/repository", JAVA),
    cache("", ".m2/wrapper", JAVA),
    Cache {
        hidden: &["gradle.properties", "daemon"],
        ..cache("GRADLE_USER_HOME", ".gradle", JAVA)
    },
    cache("", ".ivy2/cache", &[".sbt"]),
    cache("", ".cache/coursier", &[".sbt"]),
    Cache {
        hidden: &["credentials"],
        ..cache("", ".gem", RUBY)
    },
    Cache {
        hidden: &["credentials"],
        ..cache("", ".local/share/gem", RUBY)
    },
    Cache {
        hidden: &["credentials"],
        ..cache("GEM_HOME", "", RUBY)
    },
    cache("", ".bundle/cache", RUBY),
    cache("NUGET_PACKAGES", ".nuget/packages", &[".csproj", ".fsproj"]),
    cache("", ".cache/composer", &["composer.json"]),
    cache("", "Library/Caches/go-build", GO),
    cache("", "Library/Caches/pip", PYTHON),
    cache(
        "",
        "Library/Caches/pypoetry",
        &["poetry.lock", "pyproject.toml"],
    ),
    cache("", "Library/Caches/pnpm", &["pnpm-lock.yaml"]),
    cache("", "Library/pnpm", &["pnpm-lock.yaml"]),
    cache("", "Library/Caches/Yarn", &["yarn.lock"]),
    cache("", "Library/Caches/node-gyp", NODE),
    cache("", "Library/Caches/deno", &["deno.json", "deno.jsonc"]),
    cache("", "Library/Caches/ms-playwright", &[]),
    cache("", "Library/Caches/Cypress", &[]),
    cache("CCACHE_DIR", ".cache/ccache", &[".c", ".cpp", ".cc"]),
];

/// The variables that move a folder in which several caches stand.
const MOVED_FOLDERS: [(&str, &str); 4] = [
    ("CARGO_HOME", ".cargo"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("GOPATH", "go"),
];

impl Cache {
    fn path(&self, env: &Env) -> Option<PathBuf> {
        let moved = |(variable, folder): &(&str, &str)| {
            let inside = Path::new(self.place).strip_prefix(folder).ok()?;
            Some(
                std::env::split_paths(env.get(variable)?)
                    .next()?
                    .join(inside),
            )
        };
        let usual = || Some(env.home()?.join(self.place)).filter(|_| !self.place.is_empty());
        let path = env
            .get(self.variable)
            .map(PathBuf::from)
            .or_else(|| MOVED_FOLDERS.iter().find_map(moved))
            .or_else(usual)?;
        path.is_absolute().then_some(path)
    }

    /// Where its copy is kept, which is also where a sandbox that cannot move folders looks for it.
    fn copy(&self, private: &Path) -> PathBuf {
        private.join(if self.place.is_empty() {
            self.variable
        } else {
            self.place
        })
    }
}

fn cache_at(env: &Env, path: &Path) -> Option<&'static Cache> {
    CACHES
        .iter()
        .find(|cache| cache.path(env).is_some_and(|own| own == path))
}

/// Whether a folder holds downloads and environments, and no build of the project.
pub(super) fn is_cache(env: &Env, path: &Path) -> bool {
    cache_at(env, path).is_some_and(|cache| cache.variable != "CARGO_TARGET_DIR")
}

impl Worktree<'_> {
    /// The caches that the user has.
    pub(super) fn caches(&self, store: &Store) -> Vec<Large> {
        let is_apart = |path: &Path| {
            let real = canonical(path);
            [&self.home.top, &store.folder]
                .iter()
                .all(|other| !real.starts_with(other) && !other.starts_with(&real))
        };
        let large = |cache: &Cache| {
            let original = cache
                .path(self.env)
                .filter(|path| path.is_dir() && is_apart(path))?;
            let hidden = cache
                .hidden
                .iter()
                .map(|name| original.join(name))
                .filter(|path| path.exists())
                .collect();
            Some(Large { original, hidden })
        };

        let mut caches: Vec<Large> = CACHES.iter().filter_map(large).collect();
        caches.sort_by(|a, b| a.original.cmp(&b.original));
        caches.dedup_by(|inner, outer| inner.original.starts_with(&outer.original));
        caches
    }

    /// Without overlays, a repository has one copy of each cache that it uses, which gains what the user's has gained.
    pub(super) fn copy_cache(
        &mut self,
        Large { original, hidden }: &Large,
        listing: &Listing,
        store: &Store,
    ) -> Result<()> {
        static TURN: Mutex<()> = Mutex::new(());
        let is_used = |cache: &&Cache| {
            listing.files().any(|file| {
                cache
                    .signs
                    .iter()
                    .any(|sign| file.to_string_lossy().ends_with(sign))
            })
        };

        match cache_at(self.env, original).filter(is_used) {
            Some(cache) => {
                let (_turn, copy) = (TURN.lock(), cache.copy(&private_home(store, self.home)));
                std::fs::create_dir_all(&copy)?;
                let hidden: Vec<PathBuf> = hidden.iter().map(|path| canonical(path)).collect();
                mirror(&canonical(original), &copy, &hidden, Extras::Keep)?;
                self.state.copied_caches.insert(original.clone());
            }
            None if hidden.is_empty() => _ = self.state.shown.insert(original.clone()),
            None => {}
        }
        Ok(())
    }

    pub(super) fn show_caches(&self, profile: &mut Profile, store: &Store) {
        profile.pass(
            self.env,
            CACHES
                .iter()
                .map(|cache| cache.variable)
                .chain(MOVED_FOLDERS.map(|(variable, _)| variable)),
        );
        for original in &self.state.copied_caches {
            let copy = cache_at(self.env, original)
                .map(|cache| cache.copy(&private_home(store, self.home)));
            // The copy is gone if nothing has used it for a month.
            let access = copy
                .filter(|copy| copy.is_dir())
                .map_or(Access::Hidden, Access::Instead);
            profile.paths.insert(original.clone(), access);
        }

        // pnpm keeps its store on the project's own mount, and the sandbox makes each folder a mount.
        let stores = ["PNPM_HOME"].iter().filter_map(|variable| {
            CACHES
                .iter()
                .find(|cache| cache.variable == *variable)?
                .path(self.env)
        });
        if let Some(store) = stores
            .map(|folder| folder.join("store"))
            .next()
            .filter(|_| cfg!(target_os = "linux") && self.top.join("pnpm-lock.yaml").exists())
        {
            for name in ["npm_config_store_dir", "pnpm_config_store_dir"] {
                profile
                    .variables
                    .insert(name.to_owned(), store.display().to_string());
            }
        }
    }
}
