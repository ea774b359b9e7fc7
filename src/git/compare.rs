//! Unified diffs of files, and of the work tree against a commit.

use super::Git;
use super::changes::{Content, content};
use crate::config::Env;
use crate::platform::FileKind;
use crate::store::{Scope, disk, is_secret};
use crate::text::diff;
use anyhow::Result;
use std::path::Path;

pub fn file_diff(file: &str, before: &Content, after: &Content, hide_secrets: bool) -> String {
    if before == after {
        return String::new();
    }
    let text = |content: &Content| {
        content.as_ref().map_or(Some(String::new()), |(bytes, _)| {
            String::from_utf8(bytes.clone()).ok().filter(|text| !text.contains('\0'))
        })
    };
    let mode = |kind: &FileKind| ["100644", "100755", "120000"][*kind as usize];
    let header = match (before, after) {
        (None, Some((_, kind))) => format!("new file mode {}\n", mode(kind)),
        (Some((_, kind)), None) => format!("deleted file mode {}\n", mode(kind)),
        (Some((_, old)), Some((_, new))) if old != new => format!("old mode {}\nnew mode {}\n", mode(old), mode(new)),
        _ => String::new(),
    };
    let side = |content: &Content, prefix: &str| {
        if content.is_some() { format!("{prefix}/{file}") } else { "/dev/null".to_owned() }
    };
    let body = match (text(before), text(after)) {
        _ if hide_secrets && is_secret(Path::new(file)) => {
            "The content may hold secrets, and is left out.\n".to_owned()
        }
        (Some(old), Some(new)) if old == new => String::new(),
        (Some(old), Some(new)) => {
            format!("--- {}\n+++ {}\n{}", side(before, "a"), side(after, "b"), diff::hunks(&old, &new, 3))
        }
        _ => format!("Binary files {} and {} differ\n", side(before, "a"), side(after, "b")),
    };
    format!("diff --git a/{file} b/{file}\n{header}{body}")
}

/// What the work tree has that the branch point with `base` had not: committed, staged, unstaged and new.
pub fn against(env: &Env, scope: &Scope, base: &str) -> Result<String> {
    let git = Git::new(env, &scope.top);
    let named = git.commit_of(base)?;
    let base = git.text(&["merge-base", &named, "HEAD"]).unwrap_or(named);
    let mut paths =
        git.paths(&["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all", &base, "--"])?;
    paths.extend(git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?);
    paths.retain(|path| !path.iter().any(|name| name == ".socratic") && !path.starts_with("docs/planning/discussions"));
    paths.sort();
    let one = |path: &std::path::PathBuf| {
        let file = scope.relative(&scope.top.join(path));
        let after = match content(&scope.top.join(path)) {
            Err(error) if !disk::is_failure(&error) => {
                return Ok(format!("diff --git a/{file} b/{file}\nLeft out: {error:#}.\n"));
            }
            after => after?,
        };
        let kind = after.as_ref().map_or(FileKind::Plain, |(_, kind)| *kind);
        let before = git
            .bytes(&["cat-file", "--filters", &format!("{base}:{}", path.display())], b"")
            .ok()
            .map(|bytes| (bytes, kind));
        Ok(file_diff(&file, &before, &after, true))
    };
    paths.iter().map(one).collect()
}

/// Git's plumbing runs no diff driver of the repository's.
pub fn commits(env: &Env, scope: &Scope, from: &str, to: &str) -> Result<String> {
    let patch = Git::new(env, &scope.top).bytes(&["diff-tree", "-r", "--patch", from, to], b"")?;
    Ok(String::from_utf8_lossy(&patch).into_owned())
}
