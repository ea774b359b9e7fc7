//! The daemon's own git calls. They run no hook and no file monitor of the repository's.

pub mod branch;
pub mod changes;
pub mod commit;
pub mod compare;
pub mod merge;
pub mod orphan_lock;
pub mod preflight;
pub mod trees;
pub mod versions;

use crate::config::Env;
use crate::platform;
use anyhow::{Context, Result, anyhow};
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read, Write};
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
const LOCATING: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// What tools leave lying about, and projects often forget to ignore.
pub const LITTER: [&str; 4] = [
    ".socratic",
    ".socratic-*.tmp",
    "__pycache__",
    "node_modules",
];

/// A file, link or submodule of an index or a commit.
pub struct Entry {
    pub path: PathBuf,
    pub id: String,
    pub is_submodule: bool,
}

#[derive(Clone)]
pub struct Git<'e> {
    pub env: &'e Env,
    pub folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl<'e> Git<'e> {
    pub fn new(env: &'e Env, folder: &Path) -> Self {
        Self {
            env,
            folder: folder.to_owned(),
            variables: Vec::new(),
        }
    }

    pub fn with(mut self, variable: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((variable, value.as_ref().to_owned()));
        self
    }

    /// Git in a repository that lies inside this one.
    pub fn inside(&self, folder: &Path) -> Self {
        Self::new(self.env, &self.folder.join(folder))
    }

    /// The same repository with another work tree.
    pub fn in_work_tree(&self, work_tree: &Path) -> Result<Self> {
        let own = self.text(&["rev-parse", "--absolute-git-dir"])?;
        Ok(Self::new(self.env, work_tree)
            .with("GIT_DIR", own)
            .with("GIT_WORK_TREE", work_tree))
    }

    fn spawn(&self, arguments: &[&str], [input, output, errors]: [Stdio; 3]) -> Result<Child> {
        let program = self.env.which("git").context(
            "git is not on the PATH. Install it, or start the editor from a shell that has it",
        )?;
        Command::new(program)
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(
                self.env
                    .0
                    .iter()
                    .filter(|(name, _)| !LOCATING.contains(&name.as_str())),
            )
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
        let (given, said) = orphan_lock::files(input)?;
        let streams = [
            given,
            said.as_file().try_clone()?,
            said.as_file().try_clone()?,
        ];
        if self
            .spawn(arguments, streams.map(Stdio::from))?
            .wait()?
            .success()
        {
            return Ok(());
        }
        Err(failure(arguments, &std::fs::read(said.path())?))
    }

    /// Runs a command while `feed` writes its input and `read` takes its output.
    pub fn pipe<T>(
        &self,
        arguments: &[&str],
        feed: impl FnOnce(&mut (dyn Write + Send)) -> Result<()> + Send,
        read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
    ) -> Result<T> {
        let mut child = self.spawn(arguments, std::array::from_fn(|_| Stdio::piped()))?;
        let streams = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take());
        let ((mut input, output), mut errors) = streams.context("git has no streams")?;

        let mut said = Vec::new();
        let (fed, result) = std::thread::scope(|threads| {
            let feeding = threads.spawn(move || feed(&mut input));
            threads.spawn(|| errors.read_to_end(&mut said));
            let result = read(&mut BufReader::new(output));
            (feeding.join(), result)
        });

        // Git dies without a word when its reader gives up.
        if !child.wait()?.success() && (result.is_ok() || !said.is_empty()) {
            return Err(failure(arguments, &said));
        }
        fed.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .and(result)
    }

    /// Runs a command whose output may be too large to hold.
    pub fn stream<T>(
        &self,
        arguments: &[&str],
        input: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
    ) -> Result<T> {
        self.pipe(arguments, |stdin| Ok(stdin.write_all(input)?), read)
    }

    /// Runs a command for what it prints.
    pub fn bytes(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream(arguments, input, |output| {
            Ok(output.read_to_end(&mut bytes)?)
        })?;
        Ok(bytes)
    }

    /// Makes the index hold these paths as they are in the work tree. Only files and links count as being there.
    pub fn stage(&self, paths: &[PathBuf]) -> Result<()> {
        let is_there = |path: &&PathBuf| {
            let whole = self.folder.join(path);
            let mut folders = whole
                .ancestors()
                .skip(1)
                .take_while(|above| *above != self.folder);
            whole
                .symlink_metadata()
                .is_ok_and(|found| found.is_file() || found.is_symlink())
                && folders.all(crate::store::disk::is_folder)
        };
        let (there, gone): (Vec<&PathBuf>, Vec<&PathBuf>) = paths.iter().partition(is_there);
        self.update_index(&["--force-remove"], gone)?;
        self.update_index(&["--add", "--replace"], there)
    }

    pub fn update_index<P: AsRef<Path>>(
        &self,
        options: &[&str],
        paths: impl IntoIterator<Item = P>,
    ) -> Result<()> {
        match path_list(paths) {
            paths if paths.is_empty() => Ok(()),
            paths => self.change(
                &[&["update-index"], options, &["-z", "--stdin"]].concat(),
                &paths,
            ),
        }
    }

    /// The files that git neither tracks nor ignores, litter apart. `options` go to `ls-files`.
    pub fn untracked(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let litter = LITTER.iter().flat_map(|pattern| ["-x", pattern]);
        let listing = ["ls-files", "-z", "--others", "--exclude-standard"]
            .iter()
            .chain(options)
            .copied();
        self.paths(&listing.chain(litter).collect::<Vec<_>>())
    }

    /// What a commit holds, or else the index.
    pub fn entries(&self, commit: Option<&str>) -> Result<Vec<Entry>> {
        let (listed, id_at) = match commit {
            Some(commit) => (
                self.bytes(&["ls-tree", "-r", "-z", "--full-tree", commit], b"")?,
                2,
            ),
            None => (self.bytes(&["ls-files", "-z", "--stage"], b"")?, 1),
        };
        let entry = |line: &[u8]| {
            let tab = memchr::memchr(b'\t', line)?;
            let id = str::from_utf8(&line[..tab])
                .ok()?
                .split(' ')
                .nth(id_at)?
                .to_owned();
            Some(Entry {
                path: platform::path_from_bytes(&line[tab + 1..]),
                id,
                is_submodule: line.starts_with(b"160000"),
            })
        };

        let mut entries: Vec<Entry> = listed.split(|byte| *byte == 0).filter_map(entry).collect();
        // A file in conflict is listed once for each side.
        entries.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        Ok(entries)
    }

    /// The tracked files whose content in the work tree is not a commit's.
    pub fn differing_from(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let diff = [
            "diff",
            "--name-only",
            "-z",
            "--no-renames",
            "--no-ext-diff",
            "--ignore-submodules=all",
        ];
        self.paths(&[&diff[..], &[commit, "--"]].concat())
    }

    /// Writes those of these files that a commit has into a folder, as a checkout would.
    pub fn export(&self, commit: &str, files: &[PathBuf], into: &Path) -> Result<()> {
        let held: std::collections::HashSet<PathBuf> = match files {
            [] => return Ok(()),
            _ => self
                .entries(Some(commit))?
                .into_iter()
                .map(|entry| entry.path)
                .collect(),
        };
        let scratch = tempfile::tempdir()?;
        let git = self
            .in_work_tree(into)?
            .with("GIT_INDEX_FILE", scratch.path().join("index"));
        git.change(&["read-tree", commit], b"")?;
        git.change(
            &["checkout-index", "--force", "-z", "--stdin"],
            &path_list(files.iter().filter(|file| held.contains(*file))),
        )
    }

    /// The object name of each file, taken byte for byte.
    pub fn hash_files(
        &self,
        options: &[&str],
        files: impl Iterator<Item = PathBuf>,
    ) -> Result<Vec<String>> {
        let lines: String = files.map(|file| format!("{}\n", file.display())).collect();
        let ids = self.bytes(
            &[&["hash-object", "--no-filters", "--stdin-paths"], options].concat(),
            lines.as_bytes(),
        )?;
        Ok(String::from_utf8_lossy(&ids)
            .lines()
            .map(str::to_owned)
            .collect())
    }

    pub fn object_format(&self) -> String {
        self.text(&["rev-parse", "--show-object-format"])
            .unwrap_or_else(|_| "sha1".to_owned())
    }

    /// Empty on a detached HEAD.
    pub fn branch(&self) -> Result<String> {
        self.text(&["branch", "--show-current"])
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments, b"")?)
            .trim_end()
            .to_owned())
    }

    /// The paths that a command prints with `-z`.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(listed_paths(&self.bytes(arguments, b"")?))
    }

    /// Those of these paths that git ignores.
    pub fn ignored<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Vec<PathBuf> {
        let check = self.clone().with("GIT_LITERAL_PATHSPECS", "0");
        // It fails if there are none.
        listed_paths(
            &check
                .bytes(&["check-ignore", "-z", "--stdin"], &path_list(paths))
                .unwrap_or_default(),
        )
    }

    /// The commit that a user's word names.
    pub fn commit_of(&self, revision: &str) -> Result<String> {
        self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .ok()
        .with_context(|| format!("`{revision}` names no commit of this repository"))
    }

    /// Git's folder for this work tree, and the one that all work trees share.
    pub fn folders(&self) -> Vec<PathBuf> {
        let listed = self
            .text(&[
                "rev-parse",
                "--path-format=absolute",
                "--git-dir",
                "--git-common-dir",
            ])
            .unwrap_or_default();
        listed.lines().map(PathBuf::from).collect()
    }

    /// Where the user's own git looks for hooks.
    pub fn hooks_folder(&self) -> Option<PathBuf> {
        // The last value is the one that every call here sets.
        let values = self
            .text(&["config", "--path", "--get-all", "core.hooksPath"])
            .unwrap_or_default();
        match values.lines().rev().nth(1) {
            Some(configured) => Some(crate::store::canonical(&self.folder.join(configured))),
            None => Some(self.folders().pop()?.join("hooks")),
        }
    }
}

fn failure(arguments: &[&str], said: &[u8]) -> anyhow::Error {
    anyhow!(
        "git {} failed: {}",
        arguments[0],
        crate::text::clip(String::from_utf8_lossy(said).trim(), 2000)
    )
}

pub fn listed_paths(list: &[u8]) -> Vec<PathBuf> {
    list.split(|byte| *byte == 0)
        .filter(|path| !path.is_empty())
        .map(platform::path_from_bytes)
        .collect()
}

/// Paths as git reads them with `-z`.
pub fn path_list<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| [path.as_ref().as_os_str().as_encoded_bytes(), b"\0"].concat())
        .collect()
}
