//! Unified diffs: exact ones for `git apply`, and ones of bounded size for a reader.

use super::Git;
use super::trees::{Trees, differences};
use super::versions::{Change, Version, Versions};
use crate::config::Env;
use crate::store::{Scope, is_secret};
use anyhow::Result;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};

/// Git's plumbing runs no diff driver of the repository's.
const PATCH: [&str; 4] = ["diff-tree", "-r", "--patch", "--no-renames"];

/// Two trees or commits to compare.
pub struct Comparison<'c> {
    git: Git<'c>,
    sides: [String; 2],
    _scratch: Option<tempfile::TempDir>,
}

impl<'c> Comparison<'c> {
    pub fn new(git: Git<'c>, before: &str, after: &str) -> Self {
        Self {
            git,
            sides: [before.to_owned(), after.to_owned()],
            _scratch: None,
        }
    }

    pub fn of_changes(
        env: &'c Env,
        scope: &Scope,
        versions: &Versions,
        changes: &[Change],
    ) -> Result<Self> {
        std::fs::create_dir_all(versions.folder())?;
        let scratch = tempfile::tempdir_in(versions.folder())?;
        let folder = scratch.path().join("git");
        Trees::prepare(&folder, &Git::new(env, &scope.top).object_format())?;

        let trees = Trees::new(env, &folder, scratch.path());
        Ok(Self {
            sides: trees.import(versions, changes)?,
            git: trees.git,
            _scratch: Some(scratch),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.sides[0] == self.sides[1]
    }

    /// Writes a patch that `git apply` takes at the top level, binary files included.
    pub fn write_exact(&self, out: &mut dyn Write) -> Result<()> {
        let arguments = [&PATCH[..], &["--binary", &self.sides[0], &self.sides[1]]].concat();
        self.git.stream(&arguments, b"", |patch| {
            Ok(std::io::copy(patch, out).map(drop)?)
        })
    }

    /// Gives each line of the diff to `take`, with files named from the root. The content of secret files is left out.
    pub fn read(&self, scope: &Scope, take: &mut dyn FnMut(&str)) -> Result<()> {
        let files = differences(&self.git, &self.sides[0], &self.sides[1])?
            .into_iter()
            .map(|file| file.path);
        let (secret, shown): (Vec<PathBuf>, Vec<PathBuf>) = files.partition(|file| is_secret(file));
        let excluded = |path: &Path| format!(":(top,exclude,literal){}", path.display());

        let subfolder = scope.subfolder();
        let (up, relative) = (
            "../".repeat(subfolder.iter().count()),
            format!("--relative={}", subfolder.display()),
        );
        let inside = vec![relative, "--".to_owned()];
        let outside = vec![
            format!("--src-prefix=a/{up}"),
            format!("--dst-prefix=b/{up}"),
            "--".to_owned(),
            excluded(subfolder),
        ];

        for (options, is_inside) in [(inside, true), (outside, false)] {
            if !shown
                .iter()
                .any(|file| file.starts_with(subfolder) == is_inside)
            {
                continue;
            }
            let rest: Vec<String> = options
                .into_iter()
                .chain(secret.iter().map(|file| excluded(file)))
                .collect();
            let arguments: Vec<&str> = PATCH
                .into_iter()
                .chain(self.sides.iter().chain(&rest).map(String::as_str))
                .collect();
            self.git.clone().with("GIT_LITERAL_PATHSPECS", "0").stream(
                &arguments,
                b"",
                |patch| {
                    for line in patch.split(b'\n') {
                        take(&String::from_utf8_lossy(&line?));
                    }
                    Ok(())
                },
            )?;
        }

        for file in secret.iter().map(|file| scope.name_of(file)) {
            take(&format!("diff --git a/{file} b/{file}"));
            take("The content may hold secrets, and is left out.");
        }
        Ok(())
    }
}

/// The start of a diff, and the names of the files that did not fit.
pub struct Excerpt {
    text: String,
    room: usize,
    left_out: Option<Vec<String>>,
}

impl Excerpt {
    const MOST_NAMED: usize = 200;

    pub fn new(room: usize) -> Self {
        Self {
            text: String::new(),
            room,
            left_out: None,
        }
    }

    pub fn add(&mut self, line: &str) {
        if self.left_out.is_none() && self.text.len() + line.len() < self.room {
            self.text.extend([line, "\n"]);
            return;
        }
        let names = self.left_out.get_or_insert_default();
        if let Some(file) = file_named_in(line).filter(|_| names.len() < Self::MOST_NAMED) {
            names.push(file.to_owned());
        }
    }

    pub fn finish(self) -> String {
        match self.left_out {
            None => self.text,
            Some(names) if names.is_empty() => {
                self.text + "[… The rest of this file's diff is left out.]\n"
            }
            Some(names) => format!(
                "{}[… The rest is left out. It also changes: {}]\n",
                self.text,
                names.join(", ")
            ),
        }
    }
}

/// The file whose part of a diff starts with this line.
pub fn file_named_in(line: &str) -> Option<&str> {
    let names = line.strip_prefix("diff --git ")?;
    Some(
        names
            .rsplit_once(" b/")
            .or(names.rsplit_once(" \"b/"))?
            .1
            .trim_end_matches('"'),
    )
}

/// These files of a commit, as a work tree would have them.
fn exported(
    git: &Git,
    commit: &str,
    files: &[PathBuf],
    versions: &Versions,
) -> Result<Vec<Option<Version>>> {
    std::fs::create_dir_all(versions.folder())?;
    let scratch = tempfile::tempdir_in(versions.folder())?;
    git.export(commit, files, scratch.path())?;

    // Behind a link lies a file of another name.
    let is_direct = |path: &Path| {
        path.parent()
            .is_some_and(|parent| crate::store::canonical(parent) == parent)
    };
    let top = crate::store::canonical(scratch.path());
    let version = |file: &PathBuf| {
        if is_direct(&top.join(file)) {
            versions.add_file(&top.join(file))
        } else {
            Ok(None)
        }
    };
    files.iter().map(version).collect()
}

/// What one commit has changed since another, as a work tree has those files.
pub fn between_commits(
    git: &Git,
    from: &str,
    to: &str,
    versions: &Versions,
) -> Result<Vec<Change>> {
    let files: Vec<PathBuf> = differences(git, from, to)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    let sides = exported(git, from, &files, versions)?
        .into_iter()
        .zip(exported(git, to, &files, versions)?);
    Ok(files
        .into_iter()
        .zip(sides)
        .map(|(path, (before, after))| Change {
            path,
            before,
            after,
        })
        .collect())
}

/// What the work tree has that the branch point with `base` had not: committed, staged, unstaged and new.
pub fn against(env: &Env, scope: &Scope, base: &str, versions: &Versions) -> Result<Vec<Change>> {
    let git = Git::new(env, &scope.top);
    let named = git.commit_of(base)?;
    let base = git.text(&["merge-base", &named, "HEAD"]).unwrap_or(named);

    let mut files = git.differing_from(&base)?;
    files.extend(git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?);
    files.retain(|path| {
        !path.iter().any(|name| name == ".socratic")
            && !path.starts_with("docs/planning/discussions")
    });
    files.sort();
    files.dedup();

    let committed = exported(&git, &base, &files, versions)?;
    let mut changes = Vec::new();
    for (path, before) in files.into_iter().zip(committed) {
        match versions.add_file(&scope.top.join(&path)) {
            Err(error) if !crate::store::disk::is_failure(&error) => {}
            after => changes.push(Change {
                before,
                after: after?,
                path,
            }),
        }
    }
    Ok(changes)
}
