//! Makes a worktree stand in for the checkout. Editable installs, build caches and virtual
//! environments all name the checkout's path, and would otherwise run the wrong code.

use super::{Access, Profile};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The variables that may name folders of the checkout.
const SEARCH_PATHS: [&str; 5] = [
    "PATH",
    "PYTHONPATH",
    "NODE_PATH",
    "VIRTUAL_ENV",
    "CARGO_TARGET_DIR",
];

/// Where a path below `from` would be below `to`.
fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let inside = path.strip_prefix(from).ok()?;
    // Joining an empty path leaves a slash at the end, which this takes off.
    Some(to.join(inside).components().collect())
}

/// The profile with the worktree at the checkout's path.
pub fn at_checkout(profile: &Profile) -> Cow<'_, Profile> {
    let Some((worktree, checkout)) = &profile.stands_for else {
        return Cow::Borrowed(profile);
    };
    let seen = |path: &Path| moved(path, worktree, checkout);

    let mut paths = profile.paths.clone();
    paths.retain(|path, _| !path.starts_with(worktree));
    for (path, access) in &profile.paths {
        let Some(place) = seen(path) else { continue };
        let access = match access {
            Access::Write => Access::Instead(path.clone()),
            Access::Read => Access::ReadInstead(path.clone()),
            other => other.clone(),
        };
        paths.insert(place, access);
    }

    Cow::Owned(Profile {
        folder: seen(&profile.folder).unwrap_or(profile.folder.clone()),
        paths,
        ..profile.clone()
    })
}

/// Where folders cannot be moved, search paths at least can be made to lead into the worktree.
pub fn redirect(profile: &Profile, variables: &mut BTreeMap<String, String>) {
    let Some((worktree, checkout)) = &profile.stands_for else {
        return;
    };

    for name in SEARCH_PATHS {
        let mut folders = Vec::new();
        if name == "PYTHONPATH" {
            folders.extend([profile.real_folder.join("src"), profile.real_folder.clone()]);
        }
        if let Some(listed) = variables.get(name) {
            for folder in std::env::split_paths(listed) {
                folders.push(moved(&folder, checkout, worktree).unwrap_or(folder));
            }
        }

        if let Ok(joined) = std::env::join_paths(folders)
            && let Ok(joined) = joined.into_string()
            && !joined.is_empty()
        {
            variables.insert(name.to_owned(), joined);
        }
    }

    // A command that has removed its `.git` must not find a repository above the state folder.
    if let Some(above) = worktree.parent() {
        let ceiling = above.display().to_string();
        variables.insert("GIT_CEILING_DIRECTORIES".to_owned(), ceiling);
    }
}
