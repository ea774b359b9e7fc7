//! The daemon's own git calls. They run no hook and no file monitor of the repository's.

pub mod changes;
pub mod commit;
pub mod compare;
pub mod outliving;
pub mod preflight;
mod snapshot;
pub mod worktree;

use crate::config::Env;
use crate::platform;
use anyhow::{Context, Result, anyhow};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "maintenance.auto=false",
    "rerere.enabled=false",
];
/// An editor that git itself has started, for a commit message, inherits these.
const LOCATING: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

#[derive(Clone)]
pub struct Git<'e> {
    env: &'e Env,
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl<'e> Git<'e> {
    pub fn new(env: &'e Env, folder: &Path) -> Self {
        Self { env, folder: folder.to_owned(), variables: Vec::new() }
    }

    pub fn with(mut self, variable: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((variable, value.as_ref().to_owned()));
        self
    }

    fn spawn(&self, arguments: &[&str], [input, output, errors]: [Stdio; 3]) -> Result<Child> {
        let program = self
            .env
            .which("git")
            .context("git is not on the PATH. Install it, or start the editor from a shell that has it")?;
        Command::new(program)
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.env.0.iter().filter(|(name, _)| !LOCATING.contains(&name.as_str())))
            .envs([
                ("GIT_OPTIONAL_LOCKS", "0"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_LITERAL_PATHSPECS", "1"),
                ("LC_ALL", "C"),
            ])
            .envs(self.variables.iter().map(|(name, value)| (name, value)))
            .stdin(input)
            .stdout(output)
            .stderr(errors)
            .spawn()
            .with_context(|| format!("Cannot start git in {}", self.folder.display()))
    }

    /// Runs a command that changes an index, a work tree or a ref.
    pub fn change(&self, arguments: &[&str], input: &[u8]) -> Result<()> {
        let (given, said) = outliving::files(input)?;
        let streams = [given, said.as_file().try_clone()?, said.as_file().try_clone()?];
        if self.spawn(arguments, streams.map(Stdio::from))?.wait()?.success() {
            return Ok(());
        }
        Err(failure(arguments, &std::fs::read(said.path())?))
    }

    /// Runs a command for what it prints.
    pub fn bytes(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut child = self.spawn(arguments, std::array::from_fn(|_| Stdio::piped()))?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|threads| {
            threads.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(arguments, &output.stderr)) }
    }

    /// Makes the index hold these paths as they are in the work tree.
    fn stage<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Result<()> {
        self.change(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &path_list(paths))
    }

    /// The files that git neither tracks nor ignores, and with `also` others, without what tools leave lying about.
    fn untracked(&self, also: &[&str]) -> Result<Vec<PathBuf>> {
        let litter = ["-x.socratic", "-x.socratic-*.tmp", "-x__pycache__", "-xnode_modules"];
        self.paths(&[&["ls-files", "-z", "--others", "--exclude-standard"], also, &litter].concat())
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments, b"")?).trim_end().to_owned())
    }

    /// The paths that a command prints with `-z`.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(listed_paths(&self.bytes(arguments, b"")?))
    }

    /// Those of these paths that git ignores.
    pub fn ignored<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Vec<PathBuf> {
        let check = self.clone().with("GIT_LITERAL_PATHSPECS", "0");
        // It fails if there are none.
        listed_paths(&check.bytes(&["check-ignore", "-z", "--stdin"], &path_list(paths)).unwrap_or_default())
    }

    /// The commit that a user's word names.
    pub fn commit_of(&self, revision: &str) -> Result<String> {
        self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .ok()
            .with_context(|| format!("`{revision}` names no commit of this repository"))
    }

    /// Git's folder for this work tree, and the one that all work trees share.
    pub fn folders(&self) -> Vec<PathBuf> {
        let listed =
            self.text(&["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"]).unwrap_or_default();
        listed.lines().map(PathBuf::from).collect()
    }

    /// Where the user's own git looks for hooks.
    pub fn hooks_folder(&self) -> Option<PathBuf> {
        // The last value is the one that every call here sets.
        let values = self.text(&["config", "--path", "--get-all", "core.hooksPath"]).unwrap_or_default();
        match values.lines().rev().nth(1) {
            Some(configured) => Some(crate::store::canonical(&self.folder.join(configured))),
            None => Some(self.folders().pop()?.join("hooks")),
        }
    }
}

fn failure(arguments: &[&str], said: &[u8]) -> anyhow::Error {
    anyhow!("git {} failed: {}", arguments[0], crate::text::clip(String::from_utf8_lossy(said).trim(), 2000))
}

fn listed_paths(list: &[u8]) -> Vec<PathBuf> {
    list.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(platform::path_from_bytes).collect()
}

/// Paths as git reads them with `-z`.
fn path_list<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_os_str().as_encoded_bytes(), b"\0"].concat()).collect()
}
