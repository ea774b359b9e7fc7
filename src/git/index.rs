//! Lists, stages and checks out the files of a repository.

use super::{Git, listed_paths, path_list};
use crate::platform;
use crate::store::disk;
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// What tools generate, and projects often forget to ignore.
pub const GENERATED_FILES: [&str; 4] = [
    ".socratic",
    ".socratic-*.tmp",
    "__pycache__",
    "node_modules",
];

const SUBMODULE_MODE: &str = "160000";

/// A file, link or submodule of an index or a commit.
pub struct TrackedFile {
    pub path: PathBuf,
    pub id: String,
    pub is_submodule: bool,
}

impl TrackedFile {
    /// Reads `MODE TYPE ID\tPATH` of `ls-tree`, or `MODE ID STAGE\tPATH` of `ls-files --stage`.
    fn parse(record: &[u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', record)?;
        let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
        let mode = fields.next()?;
        let id = fields.find(|field| !matches!(*field, "blob" | "commit"))?;

        Some(Self {
            path: platform::path_from_bytes(&record[tab + 1..]),
            id: id.to_owned(),
            is_submodule: mode == SUBMODULE_MODE,
        })
    }
}

impl Git<'_> {
    /// What a commit holds, or else the index.
    pub fn tracked(&self, commit: Option<&str>) -> Result<Vec<TrackedFile>> {
        let listed = match commit {
            Some(commit) => self.bytes(&["ls-tree", "-r", "-z", "--full-tree", commit], b"")?,
            None => self.bytes(&["ls-files", "-z", "--stage"], b"")?,
        };

        let mut files: Vec<_> = listed
            .split(|byte| *byte == 0)
            .filter_map(TrackedFile::parse)
            .collect();
        // A file in conflict is listed once for each side.
        files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        Ok(files)
    }

    /// The files that git neither tracks nor ignores, without [`GENERATED_FILES`]. `options` go to
    /// `ls-files`.
    pub fn untracked(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let mut arguments = vec!["ls-files", "-z", "--others", "--exclude-standard"];
        arguments.extend(options);
        for pattern in GENERATED_FILES {
            arguments.extend(["-x", pattern]);
        }
        self.paths(&arguments)
    }

    /// Those of these paths that git ignores.
    pub fn ignored<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Vec<PathBuf> {
        // `check-ignore` refuses literal pathspecs, and fails if it finds no ignored path.
        let listed = self
            .with_pathspec_magic()
            .bytes(&["check-ignore", "-z", "--stdin"], &path_list(paths));
        listed_paths(&listed.unwrap_or_default())
    }

    /// The tracked files whose content in the work tree is not a commit's.
    pub fn differing_from(&self, commit: &str) -> Result<Vec<PathBuf>> {
        // `git diff` rewrites the index if it finds a file that was only touched, even with
        // optional locks off. So it gets a copy.
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        self.copy_index(&index)?;

        self.with_index(&index).paths(&[
            "diff",
            "--name-only",
            "-z",
            "--no-renames",
            "--no-ext-diff",
            "--ignore-submodules=all",
            commit,
            "--",
        ])
    }

    /// Copies the index, if there is one. The copy keeps its time, by which git tells the entries
    /// that may be out of date.
    fn copy_index(&self, to: &Path) -> Result<()> {
        let index = self
            .folder
            .join(self.text(&["rev-parse", "--git-path", "index"])?);
        let Ok(modified) = index.metadata().and_then(|metadata| metadata.modified()) else {
            return Ok(());
        };

        std::fs::copy(&index, to).with_context(|| format!("Cannot copy {}", index.display()))?;
        Ok(platform::set_modified(to, modified)?)
    }

    /// Makes the index hold these paths as they are in the work tree.
    pub fn stage<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
        let (present, gone): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| self.can_stage(path));
        self.update_index(&["--force-remove"], gone)?;
        self.update_index(&["--add", "--replace"], present)
    }

    /// Whether the work tree has a file or a link at a path, with only real folders above it.
    fn can_stage(&self, file: &Path) -> bool {
        let path = self.folder.join(file);
        path.symlink_metadata()
            .is_ok_and(|metadata| metadata.is_file() || metadata.is_symlink())
            && disk::folders_between(&self.folder, &path).all(disk::is_folder)
    }

    pub fn update_index<P: AsRef<Path>>(
        &self,
        options: &[&str],
        paths: impl IntoIterator<Item = P>,
    ) -> Result<()> {
        let list = path_list(paths);
        if list.is_empty() {
            return Ok(());
        }
        self.change(
            &[&["update-index"], options, &["-z", "--stdin"]].concat(),
            &list,
        )
    }

    /// Writes those of these files that a commit has into a folder, as a checkout would.
    pub fn export(&self, commit: &str, files: &[PathBuf], into: &Path) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let tracked: HashSet<PathBuf> = self
            .tracked(Some(commit))?
            .into_iter()
            .map(|file| file.path)
            .collect();
        let wanted = path_list(files.iter().filter(|file| tracked.contains(*file)));

        let scratch = tempfile::tempdir()?;
        let git = self
            .in_work_tree(into)?
            .with_index(&scratch.path().join("index"));
        git.change(&["read-tree", commit], b"")?;
        git.change(&["checkout-index", "--force", "-z", "--stdin"], &wanted)
    }
}
