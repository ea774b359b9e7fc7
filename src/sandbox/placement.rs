//! Makes a worktree stand in for the checkout. Editable installs, build caches and virtual environments all name the
//! checkout's path, and would otherwise run the wrong code.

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

fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(
        to.join(path.strip_prefix(from).ok()?)
            .components()
            .collect(),
    )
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
        paths.extend(seen(path).zip(Some(match access {
            Access::Write => Access::Instead(path.clone()),
            Access::Read => Access::ReadInstead(path.clone()),
            other => other.clone(),
        })));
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
        let own = [profile.real_folder.join("src"), profile.real_folder.clone()];
        let listed = variables
            .get(name)
            .into_iter()
            .flat_map(std::env::split_paths);
        let folders = listed.map(|folder| moved(&folder, checkout, worktree).unwrap_or(folder));
        let joined = std::env::join_paths(
            own.into_iter()
                .filter(|_| name == "PYTHONPATH")
                .chain(folders),
        );
        if let Some(joined) = joined
            .ok()
            .and_then(|joined| joined.into_string().ok())
            .filter(|joined| !joined.is_empty())
        {
            variables.insert(name.to_owned(), joined);
        }
    }

    // A command that has removed its `.git` must not find a repository above the state folder.
    variables.extend(worktree.parent().map(|above| {
        (
            "GIT_CEILING_DIRECTORIES".to_owned(),
            above.display().to_string(),
        )
    }));
}
