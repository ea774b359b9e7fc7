//! A git folder of the daemon's own, which holds files byte for byte. No filter runs in it, and no
//! command can reach it.

use super::versions::{Version, VersionChange, Versions};
use super::{Git, path_list};
use crate::config::Env;
use crate::platform::{self, FileKind};
use crate::store::disk;
use anyhow::{Context, Result};
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

/// What a tree holds for a file or a link.
#[derive(Clone)]
pub struct Blob {
    pub id: String,
    pub kind: FileKind,
}

impl Blob {
    /// Returns nothing for the mode of a submodule or of a missing file.
    fn parse(mode: &str, id: &str) -> Option<Self> {
        let kinds = [FileKind::Plain, FileKind::Executable, FileKind::Link];
        let kind = kinds.into_iter().find(|kind| git_mode(*kind) == mode)?;
        Some(Self {
            id: id.to_owned(),
            kind,
        })
    }
}

fn git_mode(kind: FileKind) -> &'static str {
    match kind {
        FileKind::Plain => "100644",
        FileKind::Executable => "100755",
        FileKind::Link => "120000",
    }
}

/// A file that differs between two trees.
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

impl Difference {
    /// Reads a record of `diff-tree`. Returns nothing if neither side is a file or a link.
    fn parse(header: &[u8], path: &[u8]) -> Option<Self> {
        let header = str::from_utf8(header).ok()?.trim_start_matches(':');
        let fields: Vec<&str> = header.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, ..] = fields[..] else {
            return None;
        };

        let before = Blob::parse(old_mode, old_id);
        let after = Blob::parse(new_mode, new_id);
        if before.is_none() && after.is_none() {
            return None;
        }
        Some(Self {
            path: platform::path_from_bytes(path),
            before,
            after,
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

    let mut differences = Vec::new();
    let mut fields = listed.split(|byte| *byte == 0);
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        if let Some(difference) = Difference::parse(header, path) {
            differences.push(difference);
        }
    }
    Ok(differences)
}

/// The paths of the [`differences`] between two trees or commits.
pub fn changed_files(git: &Git, before: &str, after: &str) -> Result<Vec<PathBuf>> {
    Ok(differences(git, before, after)?
        .into_iter()
        .map(|file| file.path)
        .collect())
}

/// Makes an empty git folder, without the cost of `git init`. `format` is that of its object names.
pub fn make_git_folder(folder: &Path, format: &str, settings: &str) -> Result<()> {
    for part in ["objects/info", "refs/heads", "info"] {
        std::fs::create_dir_all(folder.join(part))
            .with_context(|| format!("Cannot write in {}", folder.display()))?;
    }

    let mut config = format!("[core]\nfilemode = {}\n", cfg!(unix));
    if format == "sha1" {
        config += "repositoryformatversion = 0\n";
    } else {
        config += &format!("repositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
    }
    config += settings;

    disk::keep(&folder.join("config"), config.as_bytes())?;
    disk::keep(&folder.join("HEAD"), b"ref: refs/heads/main\n")
}

/// Git in a folder that [`Trees::prepare`] has made.
#[derive(Clone)]
pub struct Trees<'e> {
    pub git: Git<'e>,
}

impl<'e> Trees<'e> {
    pub fn new(env: &'e Env, folder: &Path, work_tree: &Path) -> Self {
        Self {
            git: Git::explicit(env, folder, work_tree),
        }
    }

    /// Makes the git folder. Its settings and attributes override the user's.
    pub fn prepare(folder: &Path, format: &str) -> Result<()> {
        // Git streams a file above the threshold, and takes it for binary.
        let settings = format!(
            "[core]\n\
             compression = 1\n\
             bigFileThreshold = {}\n\
             splitIndex = false\n\
             sparseCheckout = false\n\
             ignoreStat = false\n\
             [index]\n\
             skipHash = true\n",
            disk::LARGEST_FILE
        );
        make_git_folder(folder, format, &settings)?;

        let no_conversions = b"* -text -filter -ident -working-tree-encoding !diff\n";
        disk::keep(&folder.join("info/attributes"), no_conversions)
    }

    /// Stores one side of some changes, and returns its tree.
    pub fn import(
        &self,
        versions: &Versions,
        changes: &[VersionChange],
        side: fn(&VersionChange) -> &Option<Version>,
    ) -> Result<String> {
        let files: Vec<(&Path, &Version)> = changes
            .iter()
            .filter_map(|change| Some((&*change.path, side(change).as_ref()?)))
            .collect();
        let ids = self.store_blobs(files.iter().map(|(_, version)| versions.file(version)))?;

        let blobs = files.iter().zip(ids).map(|((path, version), id)| {
            (
                *path,
                Some(Blob {
                    id,
                    kind: version.kind,
                }),
            )
        });
        self.edited_tree("--empty", blobs)
    }

    /// Stores files byte for byte, and returns their object names.
    fn store_blobs(&self, files: impl Iterator<Item = PathBuf>) -> Result<Vec<String>> {
        let list: String = files.map(|file| format!("{}\n", file.display())).collect();
        let arguments = ["hash-object", "--no-filters", "--stdin-paths", "-w"];
        let ids = self.git.bytes(&arguments, list.as_bytes())?;
        Ok(String::from_utf8_lossy(&ids)
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// A tree with these blobs put in, and the paths that have none taken out.
    fn edited_tree<'p>(
        &self,
        tree: &str,
        blobs: impl Iterator<Item = (&'p Path, Option<Blob>)>,
    ) -> Result<String> {
        let mut index_info = Vec::new();
        for (path, blob) in blobs {
            let header = match blob {
                Some(blob) => format!("{} {}\t", git_mode(blob.kind), blob.id),
                // Mode 0 removes a path. The object name only has to have the right length.
                None => format!("0 {}\t", "0".repeat(tree.len())),
            };
            index_info.extend(header.bytes());
            index_info.extend(path_list([path]));
        }

        let scratch = tempfile::tempdir()?;
        let git = self.git.with_index(&scratch.path().join("index"));
        git.bytes(&["read-tree", tree], b"")?;
        git.bytes(
            &["update-index", "--add", "--replace", "-z", "--index-info"],
            &index_info,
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
        let chosen: Vec<_> = differences
            .iter()
            .filter(|file| is_chosen(&file.path))
            .collect();

        if chosen.is_empty() {
            Ok(tree.to_owned())
        } else if chosen.len() == differences.len() {
            Ok(other.to_owned())
        } else {
            self.edited_tree(
                tree,
                chosen.iter().map(|file| (&*file.path, file.after.clone())),
            )
        }
    }

    pub fn differences(&self, before: &str, after: &str) -> Result<Vec<Difference>> {
        differences(&self.git, before, after)
    }

    /// The changes between two trees. The files' bytes go to `versions`, one file at a time.
    pub fn changes(
        &self,
        before: &str,
        after: &str,
        versions: &Versions,
    ) -> Result<Vec<VersionChange>> {
        let differences = self.differences(before, after)?;
        if differences.is_empty() {
            return Ok(Vec::new());
        }
        let blobs = differences
            .iter()
            .flat_map(|file| file.before.iter().chain(&file.after));
        let ids: String = blobs.map(|blob| format!("{}\n", blob.id)).collect();

        self.git
            .stream(&["cat-file", "--batch"], ids.as_bytes(), |output| {
                let mut changes = Vec::new();
                for file in differences {
                    let before = read_blob(output, file.before, versions)?;
                    let after = read_blob(output, file.after, versions)?;
                    changes.push(VersionChange {
                        path: file.path,
                        before,
                        after,
                    });
                }
                Ok(changes)
            })
    }
}

/// Keeps the next object that `cat-file --batch` prints: `ID TYPE SIZE\nBYTES\n`.
fn read_blob(
    output: &mut dyn BufRead,
    blob: Option<Blob>,
    versions: &Versions,
) -> Result<Option<Version>> {
    let Some(blob) = blob else {
        return Ok(None);
    };

    let mut header = String::new();
    output.read_line(&mut header)?;
    let size = header
        .trim()
        .rsplit_once(' ')
        .and_then(|(_, size)| size.parse().ok());
    let size = size.context("A snapshot has lost a file")?;

    let version = versions.add(output.take(size), blob.kind, None)?;
    output.skip_until(b'\n')?;
    Ok(Some(version))
}
