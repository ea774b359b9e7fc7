//! A git folder of the daemon's own, which holds files byte for byte. No filter runs in it, and no command can reach it.

use super::Git;
use super::versions::{Change, Version, Versions};
use crate::config::Env;
use crate::platform::{self, FileKind};
use crate::store::disk;
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

const MODES: [(&str, FileKind); 3] = [
    ("100644", FileKind::Plain),
    ("100755", FileKind::Executable),
    ("120000", FileKind::Link),
];

/// A file that differs between two trees, with the blob that each has for it.
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<(String, FileKind)>,
    pub after: Option<(String, FileKind)>,
}

/// Makes an empty git folder, without the cost of `git init`. `format` is that of its object names.
pub fn make_git_folder(folder: &Path, format: &str, settings: &str) -> Result<()> {
    for part in ["objects/info", "refs/heads", "info"] {
        std::fs::create_dir_all(folder.join(part))
            .with_context(|| format!("Cannot write in {}", folder.display()))?;
    }
    let version = match format {
        "sha1" => "0".to_owned(),
        format => format!("1\n[extensions]\nobjectformat = {format}"),
    };
    let config = format!(
        "[core]\nfilemode = {}\nrepositoryformatversion = {version}\n{settings}",
        cfg!(unix)
    );
    disk::keep(&folder.join("config"), config.as_bytes())?;
    disk::keep(&folder.join("HEAD"), b"ref: refs/heads/main\n")
}

#[derive(Clone)]
pub struct Trees<'e> {
    pub git: Git<'e>,
}

impl<'e> Trees<'e> {
    pub fn new(env: &'e Env, folder: &Path, work_tree: &Path) -> Self {
        Self {
            git: Git::new(env, work_tree)
                .with("GIT_DIR", folder)
                .with("GIT_WORK_TREE", work_tree),
        }
    }

    pub fn prepare(folder: &Path, format: &str) -> Result<()> {
        // Git streams a file above the threshold, and takes it for binary.
        let settings = format!(
            "[core]\ncompression = 1\nbigFileThreshold = {}\nsplitIndex = false\nsparseCheckout = false\nignoreStat = false\n[index]\nskipHash = true\n",
            disk::LARGEST_FILE
        );
        make_git_folder(folder, format, &settings)?;
        disk::keep(
            &folder.join("info/attributes"),
            b"* -text -filter -ident -working-tree-encoding !diff\n",
        )
    }

    /// Stores both sides of some changes, and returns the two trees.
    pub fn import(&self, versions: &Versions, changes: &[Change]) -> Result<[String; 2]> {
        let tree = |side: fn(&Change) -> &Option<Version>| {
            let files: Vec<(&Path, &Version)> = changes
                .iter()
                .filter_map(|change| Some((&*change.path, side(change).as_ref()?)))
                .collect();
            let ids = self.git.hash_files(
                &["-w"],
                files.iter().map(|(_, version)| versions.file(version)),
            )?;

            self.tree_of(
                "--empty",
                files
                    .iter()
                    .zip(ids)
                    .map(|((path, version), id)| (*path, Some((id, version.1)))),
            )
        };
        Ok([
            tree(|change| &change.before)?,
            tree(|change| &change.after)?,
        ])
    }

    /// A tree with these blobs put in or taken out.
    fn tree_of<'p>(
        &self,
        start: &str,
        blobs: impl Iterator<Item = (&'p Path, Option<(String, FileKind)>)>,
    ) -> Result<String> {
        let mut entries = Vec::new();
        for (path, blob) in blobs {
            let (mode, id) = blob.map_or(("0", "0".repeat(start.len())), |(id, kind)| {
                (MODES[kind as usize].0, id)
            });
            entries.extend(
                format!("{mode} {id}\t")
                    .bytes()
                    .chain(super::path_list([path])),
            );
        }

        let scratch = tempfile::tempdir()?;
        let git = self
            .git
            .clone()
            .with("GIT_INDEX_FILE", scratch.path().join("index"));
        git.bytes(&["read-tree", start], b"")?;
        git.bytes(
            &["update-index", "--add", "--replace", "-z", "--index-info"],
            &entries,
        )?;
        git.text(&["write-tree"])
    }

    /// A tree with the chosen files as another has them.
    pub fn with_files_of(
        &self,
        tree: &str,
        other: &str,
        is_chosen: impl Fn(&Path) -> bool,
    ) -> Result<String> {
        let differences = self.differences(tree, other)?;
        let chosen: Vec<&Difference> = differences
            .iter()
            .filter(|file| is_chosen(&file.path))
            .collect();
        match chosen.len() {
            0 => Ok(tree.to_owned()),
            count if count == differences.len() => Ok(other.to_owned()),
            _ => self.tree_of(
                tree,
                chosen
                    .into_iter()
                    .map(|file| (&*file.path, file.after.clone())),
            ),
        }
    }

    pub fn differences(&self, before: &str, after: &str) -> Result<Vec<Difference>> {
        differences(&self.git, before, after)
    }

    /// The same with the files' bytes, which go to `versions` one at a time.
    pub fn changes(&self, before: &str, after: &str, versions: &Versions) -> Result<Vec<Change>> {
        let differences = self.differences(before, after)?;
        if differences.is_empty() {
            return Ok(Vec::new());
        }
        let blobs = differences
            .iter()
            .flat_map(|file| file.before.iter().chain(&file.after));
        let wanted: String = blobs.map(|(id, _)| format!("{id}\n")).collect();

        self.git
            .stream(&["cat-file", "--batch"], wanted.as_bytes(), |output| {
                let mut next = |blob: Option<(String, FileKind)>| -> Result<Option<Version>> {
                    let Some((_, kind)) = blob else {
                        return Ok(None);
                    };
                    let mut header = String::new();
                    output.read_line(&mut header)?;
                    let size = header
                        .trim()
                        .rsplit(' ')
                        .next()
                        .and_then(|size| size.parse().ok());
                    let version = versions.add(
                        output.take(size.context("A snapshot has lost a file")?),
                        kind,
                        None,
                    )?;
                    output.read_exact(&mut [0])?;
                    Ok(Some(version))
                };
                let change = |file: Difference| {
                    Ok(Change {
                        before: next(file.before)?,
                        after: next(file.after)?,
                        path: file.path,
                    })
                };
                differences.into_iter().map(change).collect()
            })
    }
}

/// The files that differ between two trees or commits of any repository. Submodules are left out.
pub fn differences(git: &Git, before: &str, after: &str) -> Result<Vec<Difference>> {
    if before == after {
        return Ok(Vec::new());
    }
    let listed = git.bytes(
        &["diff-tree", "-r", "-z", "--no-renames", before, after],
        b"",
    )?;
    let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();

    let difference = |entry: &[&[u8]]| {
        let words: Vec<&str> = str::from_utf8(entry[0])
            .ok()?
            .trim_start_matches(':')
            .split(' ')
            .collect();
        let blob = |side: usize| {
            let (_, kind) = MODES
                .iter()
                .find(|(mode, _)| words.get(side) == Some(mode))?;
            Some(((*words.get(side + 2)?).to_owned(), *kind))
        };
        Some(Difference {
            path: platform::path_from_bytes(entry[1]),
            before: blob(0),
            after: blob(1),
        })
    };
    let all = fields.chunks_exact(2).filter_map(difference);
    Ok(all
        .filter(|file| file.before.is_some() || file.after.is_some())
        .collect())
}
