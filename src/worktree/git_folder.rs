//! The `.git` that commands and hooks see. It borrows the user's objects, and has none of their credentials.
//!
//! The daemon runs git on it only while making it. After that, a command may have put anything there.

use super::Worktree;
use super::copy::make_room;
use super::listing::Repository;
use crate::git::trees::make_git_folder;
use crate::git::{Git, LITTER};
use crate::store::disk;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The settings that are passed on, by their start. Any other may hold a token, or name a program.
const PASSED_ON: &[&str] = &[
    "user.name",
    "user.email",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.whitespace",
    "core.commentchar",
    "init.defaultbranch",
    "filter.lfs.",
    "hooks.allownonascii",
    "secrets.",
];
const PASSED_ON_BY_ENDING: &[(&str, &[&str])] = &[
    ("remote.", &[".url", ".fetch"]),
    ("branch.", &[".remote", ".merge"]),
    ("submodule.", &[".url", ".active"]),
];

/// An address without its user, password and query.
pub fn without_credentials(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else {
        return address.to_owned();
    };
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    format!(
        "{scheme}://{}",
        rest.rsplit_once('@').map_or(rest, |(_, place)| place)
    )
}

/// The settings of a repository that commands may see, as the text of a configuration file.
fn passed_settings(git: &Git) -> Result<String> {
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
        )
    };
    let is_passed = |key: &str| {
        PASSED_ON.iter().any(|start| key.starts_with(start))
            || PASSED_ON_BY_ENDING.iter().any(|(start, endings)| {
                key.starts_with(start) && endings.iter().any(|ending| key.ends_with(ending))
            })
    };
    let line = |setting: &str| {
        let (key, value) = setting.split_once('\n').filter(|(key, _)| is_passed(key))?;
        let (above, name) = key.rsplit_once('.')?;
        let heading = above
            .split_once('.')
            .map_or(above.to_owned(), |(section, inner)| {
                format!("{section} {}", quoted(&without_credentials(inner)))
            });
        Some(format!(
            "[{heading}]\n{name} = {}\n",
            quoted(&without_credentials(value))
        ))
    };
    Ok(git
        .text(&["config", "--list", "-z"])?
        .split('\0')
        .filter_map(line)
        .collect())
}

/// The ignore rules that stand outside the work tree. `shared` is the repository's git folder.
pub fn own_ignore_rules(git: &Git, shared: &Path) -> Result<Vec<u8>> {
    let settings = git
        .env
        .get("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or(git.env.home().map(|home| home.join(".config")));
    let named = git
        .text(&["config", "--path", "core.excludesFile"])
        .ok()
        .map(|file| git.folder.join(file));

    let mut rules = Vec::new();
    for file in named
        .or(settings.map(|folder| folder.join("git/ignore")))
        .into_iter()
        .chain([shared.join("info/exclude")])
    {
        rules.extend(disk::read_if_readable(&file)?.unwrap_or_default());
        rules.push(b'\n');
    }
    Ok(rules)
}

/// Makes a fresh `.git` hold the files as they are, so that `git clean`, `stash` and `reset` touch only the agent's own
/// work. `differing` are the tracked files that are not as the repository's head has them.
pub fn commit_as_it_stands(
    git: &Git,
    repository: &Repository,
    differing: &[PathBuf],
    missing: &BTreeSet<PathBuf>,
) -> Result<()> {
    let differing: BTreeSet<&PathBuf> = differing.iter().collect();
    let is_sparse = |file: &&PathBuf| {
        missing.contains(&repository.place.join(file)) && !differing.contains(file)
    };
    git.update_index(
        &["--skip-worktree"],
        repository
            .tracked
            .iter()
            .filter(|_| !missing.is_empty())
            .filter(is_sparse),
    )?;
    if repository.commit.is_some() || (differing.is_empty() && repository.untracked.is_empty()) {
        return Ok(());
    }

    git.stage(
        &differing
            .into_iter()
            .chain(&repository.untracked)
            .cloned()
            .collect::<Vec<_>>(),
    )?;
    let tree = git.text(&["write-tree", "--missing-ok"])?;
    let mut arguments = vec!["commit-tree", &tree, "-m", "Uncommitted work"];
    arguments.extend(
        repository
            .head
            .iter()
            .flat_map(|head| ["-p", head.as_str()]),
    );
    let identity = [
        "GIT_AUTHOR_NAME",
        "GIT_AUTHOR_EMAIL",
        "GIT_COMMITTER_NAME",
        "GIT_COMMITTER_EMAIL",
    ];
    let commit = identity
        .into_iter()
        .fold(git.clone(), |git, name| git.with(name, "socratic"))
        .text(&arguments)?;
    git.change(&["update-ref", "HEAD", &commit], b"")
}

impl<'w> Worktree<'w> {
    /// The path by which the worktree knows one of the user's object folders. The sandbox covers the real one.
    pub(super) fn objects_path(&self, number: usize) -> PathBuf {
        match cfg!(target_os = "linux") {
            true => self.folder.join(format!("objects-{number}")),
            false => self.state.objects[number].clone(),
        }
    }

    /// Makes the `.git` of `original` afresh at `place`, with `head` in its index, and returns git in it.
    pub(super) fn fresh_git_folder(
        &self,
        original: &Git,
        place: &Path,
        head: Option<&str>,
    ) -> Result<Git<'w>> {
        let (top, folder) = (
            self.top.join(place),
            make_room(&self.top, &place.join(".git"))?,
        );
        let git = Git::new(self.env, &top)
            .with("GIT_DIR", &folder)
            .with("GIT_WORK_TREE", &top);
        if !original.folder.join(".git").exists() {
            make_git_folder(&folder, "sha1", "")?;
            return Ok(git);
        }

        let shared = original.folders().pop().unwrap_or_default();
        make_git_folder(
            &folder,
            &original.object_format(),
            &passed_settings(original)?,
        )?;
        let litter = LITTER.map(|pattern| format!("{pattern}\n")).concat();
        disk::keep(
            &folder.join("info/exclude"),
            &[own_ignore_rules(original, &shared)?, litter.into_bytes()].concat(),
        )?;
        for file in ["shallow", "info/attributes"] {
            super::copy::copy_file(&shared.join(file), &folder.join(file), true)?;
        }
        let objects = self.lend_objects(shared.join("objects"))?;
        disk::keep(
            &folder.join("objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )?;

        // The stash stays behind, since it may hold untracked files.
        let refs = original.bytes(
            &[
                "for-each-ref",
                "--format=%(objectname) %(refname)",
                "refs/heads",
                "refs/tags",
                "refs/remotes",
            ],
            b"",
        )?;
        disk::keep(&folder.join("packed-refs"), &refs)?;
        let branch = Some(original.branch()?)
            .filter(|branch| !branch.is_empty())
            .unwrap_or("socratic".to_owned());
        disk::keep(
            &folder.join("HEAD"),
            format!("ref: refs/heads/{branch}\n").as_bytes(),
        )?;
        if let Some(head) = head {
            disk::keep(
                &folder.join("refs/heads").join(&branch),
                format!("{head}\n").as_bytes(),
            )?;
            git.change(&["read-tree", head], b"")?;
        }
        Ok(git)
    }

    fn lend_objects(&self, objects: PathBuf) -> Result<PathBuf> {
        let number = self
            .state
            .objects
            .iter()
            .position(|known| *known == objects)
            .context("The repository has moved")?;
        let path = self.objects_path(number);
        if path != objects {
            disk::remove(&path)?;
            crate::platform::make_link(objects.as_os_str().as_encoded_bytes(), &path)?;
        }
        Ok(path)
    }
}
