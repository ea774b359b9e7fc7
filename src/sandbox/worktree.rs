//! Shows a worktree at the path of the user's checkout. Editable installs, Cargo workspaces and virtual
//! environments all name that path, and would otherwise run the wrong code.

use super::{Access, Profile};
use anyhow::Result;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// Where git's own folder is seen, since its usual place is covered.
const GIT: &str = "/run/socratic/git";
/// What the checkout has installed, and a new worktree lacks.
const INSTALLED: &[&str] = &[".venv", "venv", "node_modules"];

pub fn at_checkout(profile: &Profile) -> Result<Cow<'_, Profile>> {
    let Some((worktree, checkout)) = &profile.stands_for else { return Ok(Cow::Borrowed(profile)) };
    let seen = |path: &Path| {
        path.strip_prefix(worktree).ok().map(|inside| checkout.join(inside).components().collect::<PathBuf>())
    };
    let mut moved = Profile { folder: seen(&profile.folder).unwrap_or(profile.folder.clone()), ..profile.clone() };
    moved.paths.retain(|path, _| !path.starts_with(checkout));
    for (path, access) in &profile.paths {
        moved.paths.extend(seen(path).zip(Some(match access {
            Access::Write => Access::Instead(path.clone()),
            Access::Read => Access::ReadInstead(path.clone()),
            other => other.clone(),
        })));
    }
    let link = std::fs::read_to_string(worktree.join(".git"))?;
    let own = Path::new(link.trim_start_matches("gitdir:").trim());
    if let Some((shared, name)) = own
        .ancestors()
        .nth(2)
        .zip(own.file_name())
        .filter(|(shared, _)| profile.paths.contains_key(*shared) || profile.paths.contains_key(own))
    {
        let pointer = own.join("socratic-gitdir");
        crate::store::disk::keep(&pointer, format!("gitdir: {GIT}/worktrees/{}\n", name.display()).as_bytes())?;
        moved.paths.extend([
            (GIT.into(), Access::ReadInstead(shared.to_owned())),
            (checkout.join(".git"), Access::ReadInstead(pointer)),
        ]);
    }
    let active = profile.variables.get("VIRTUAL_ENV").map(PathBuf::from);
    for installed in [checkout, &moved.folder]
        .into_iter()
        .flat_map(|folder| INSTALLED.iter().map(|name| folder.join(name)))
        .chain(active)
    {
        let lacking = installed
            .strip_prefix(checkout)
            .is_ok_and(|inside| std::fs::read_dir(worktree.join(inside)).into_iter().flatten().next().is_none());
        if lacking && installed.is_dir() && !profile.installs {
            moved.paths.insert(installed, Access::Read);
        }
    }
    Ok(Cow::Owned(moved))
}

/// Where folders cannot be moved, Python at least can be told to look in the worktree first.
pub fn python_path(profile: &Profile) -> Option<(String, String)> {
    profile.stands_for.as_ref()?;
    Some((
        "PYTHONPATH".to_owned(),
        std::env::join_paths([profile.real_folder.join("src"), profile.real_folder.clone()])
            .ok()?
            .into_string()
            .ok()?,
    ))
}
