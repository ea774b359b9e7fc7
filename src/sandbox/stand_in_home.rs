//! A home folder for commands under Seatbelt.
//!
//! Seatbelt cannot hide a file, only refuse it, and git, npm and others stop at a settings file
//! that they may not read. Nor can it put one folder in another's place. So HOME is a folder of
//! links to what the profile shows of the real one.

use super::{Access, Profile};
use crate::store::disk;
use crate::{platform, text};
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each link's place in the home folder, and its target.
type Links<'p> = BTreeMap<&'p Path, &'p Path>;

/// Points the variables at the stand-ins for the home folder and the temporary one, and returns
/// those folders.
pub fn enter(profile: &Profile, variables: &mut BTreeMap<String, String>) -> Result<Vec<PathBuf>> {
    let text = |path: &Path| path.display().to_string();
    for value in variables.values_mut() {
        if let Some(Access::Instead(other)) = profile.paths.get(Path::new(value)) {
            *value = text(other);
        }
    }

    let temporary = profile.private.join("tmp");
    fs::create_dir_all(&temporary)?;
    for name in ["TMPDIR", "CLANG_MODULE_CACHE_PATH"] {
        variables.insert(name.to_owned(), text(&temporary));
    }
    let Some(real) = variables.get("HOME").map(PathBuf::from) else {
        return Ok(vec![temporary]);
    };

    // The keychain is found by the real home folder, so an agent keeps that.
    if profile.has_login {
        variables.insert("GIT_CONFIG_GLOBAL".to_owned(), "/dev/null".to_owned());
        variables.insert(
            "XDG_CACHE_HOME".to_owned(),
            text(&profile.private.join(".cache")),
        );
        variables.insert(
            "npm_config_cache".to_owned(),
            text(&profile.private.join(".npm")),
        );
        return Ok(vec![temporary]);
    }

    let home = make(&links(profile, &real), &profile.private)?;
    let java = format!(
        "-Duser.home=\"{}\" -Djava.io.tmpdir=\"{}\"",
        home.display(),
        temporary.display()
    );
    variables.insert("JAVA_TOOL_OPTIONS".to_owned(), java);
    if let Some(options) = variables.get_mut("MAVEN_OPTS") {
        *options = options.replace(&format!("-Duser.home={}", real.display()), "");
    }
    variables.insert("HOME".to_owned(), text(&home));
    Ok(vec![temporary, home])
}

fn links<'p>(profile: &'p Profile, real: &Path) -> Links<'p> {
    let mut links = Links::new();
    for (path, access) in &profile.paths {
        let target = match access {
            Access::Read => path,
            Access::Instead(other) | Access::ReadInstead(other) => other,
            _ => continue,
        };

        let is_withheld = profile
            .withheld
            .iter()
            .any(|folder| path.starts_with(folder));
        if let Ok(place) = path.strip_prefix(real)
            && path != real
            && !is_withheld
        {
            links.insert(place, target);
        }
    }
    links
}

/// Builds are cached by their paths, so the same links always get the same folder. Commands can
/// write there, so once it is made the daemon never touches it again.
fn make(links: &Links, private: &Path) -> Result<PathBuf> {
    let homes = private.join("homes");
    let home = homes.join(&text::digest([format!("{links:?}")])[..16]);
    if home.exists() {
        return Ok(home);
    }

    fs::create_dir_all(&homes)?;
    let draft = tempfile::tempdir_in(&homes)?;
    for (place, target) in links {
        add_link(draft.path(), place, target)?;
    }

    // Another command may have been faster.
    if fs::rename(draft.path(), &home).is_ok() {
        let _ = draft.keep();
    }
    Ok(home)
}

fn add_link(home: &Path, place: &Path, target: &Path) -> Result<()> {
    let link = |target: &Path, path: &Path| {
        platform::make_link(target.as_os_str().as_encoded_bytes(), path)
    };

    let mut path = home.to_owned();
    for (depth, name) in place.parent().into_iter().flatten().enumerate() {
        path.push(name);
        let Ok(above) = fs::read_link(&path) else {
            fs::create_dir_all(&path)?;
            continue;
        };
        if above.join(place.iter().skip(depth + 1).collect::<PathBuf>()) == target {
            return Ok(());
        }

        // The linked folder has to hold something of another's, so it becomes a folder of links.
        fs::remove_file(&path)?;
        fs::create_dir(&path)?;
        for child in disk::children(&above) {
            link(&child, &path.join(child.file_name().unwrap_or_default()))?;
        }
    }

    let _ = fs::remove_file(home.join(place));
    Ok(link(target, &home.join(place))?)
}
