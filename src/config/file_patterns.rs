//! The patterns with which `socratic.toml` names files.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Matches these files, globs and folders.
pub fn matcher(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let plain = pattern.trim_start_matches("./").trim_end_matches('/');
        for glob in [plain, &format!("{plain}/**")] {
            let built = GlobBuilder::new(glob).literal_separator(true).build();
            set.add(built.with_context(|| format!("`{pattern}` is not a pattern of files"))?);
        }
    }
    Ok(set.build()?)
}
