//! The daemon's own git calls. They run no hook and no file monitor of the repository's.

pub mod changes;
pub mod commit;
pub mod compare;
pub mod preflight;
mod snapshot;
pub mod worktree;

use crate::config::Env;
use crate::platform;
use anyhow::{Context, Result, bail};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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

    pub fn bytes<S: AsRef<OsStr>>(&self, arguments: &[S], input: &[u8]) -> Result<Vec<u8>> {
        let program = self
            .env
            .which("git")
            .context("git is not on the PATH. Install it, or start the editor from a shell that has it")?;
        // An editor that git itself has started, for a commit message, inherits these.
        let locates = |name: &str| {
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"]
                .contains(&name)
        };
        let mut child = Command::new(program)
            .args([
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "core.fsmonitor=false",
                "-c",
                "core.quotePath=false",
                "-c",
                "submodule.recurse=false",
                "-c",
                "maintenance.auto=false",
            ])
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.env.0.iter().filter(|(name, _)| !locates(name)))
            .envs([
                ("GIT_OPTIONAL_LOCKS", "0"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_LITERAL_PATHSPECS", "1"),
                ("LC_ALL", "C"),
            ])
            .envs(self.variables.iter().map(|(name, value)| (name, value)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("Cannot start git in {}", self.folder.display()))?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|threads| {
            threads.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        if !output.status.success() {
            let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
            bail!(
                "git {} failed: {}",
                arguments.first().map(|word| word.as_ref().to_string_lossy()).unwrap_or_default(),
                crate::text::clip(String::from_utf8_lossy(said).trim(), 2000)
            );
        }
        Ok(output.stdout)
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments, b"")?).trim_end().to_owned())
    }

    /// The paths that a command prints with `-z`.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(self
            .bytes(arguments, b"")?
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty())
            .map(platform::path_from_bytes)
            .collect())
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

/// Paths as git reads them with `-z`.
fn path_list<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_os_str().as_encoded_bytes(), b"\0"].concat()).collect()
}
