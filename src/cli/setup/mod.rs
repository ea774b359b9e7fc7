//! `socratic setup`: shows the change to an editor's configuration, and then makes it.

mod agent;
mod for_tour;
mod helix;

pub use agent::offer_agent;
pub use for_tour::open_for_tour;

use super::arguments::Editor;
use super::terminal;
use crate::config::Env;
use crate::store::{Scope, canonical, disk};
use crate::text::diff;
use anyhow::{Context, Result, bail, ensure};
use etcetera::BaseStrategy;
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};
use std::process::Command;

static NVIM_PLUGIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/editors/nvim");

/// A file as it should be.
pub struct Change {
    pub path: PathBuf,
    pub text: String,
}

impl Change {
    fn current(&self) -> Option<String> {
        std::fs::read_to_string(&self.path).ok()
    }

    pub fn is_made(&self) -> bool {
        self.current().as_ref() == Some(&self.text)
    }

    /// Writes through a link, since dotfiles often are one.
    fn make(&self) -> Result<()> {
        disk::replace(&canonical(&self.path), self.text.as_bytes())
    }
}

/// How an editor should start this program: by name if that finds it.
fn program(env: &Env) -> Result<String> {
    let this = std::env::current_exe()?;
    Ok(
        if env
            .which("socratic")
            .is_some_and(|found| canonical(&found) == canonical(&this))
        {
            "socratic".to_owned()
        } else {
            this.display().to_string()
        },
    )
}

fn plugin_files(folder: &'static Dir, into: &Path) -> Vec<Change> {
    let files = folder.files().map(|file| Change {
        path: into.join(file.path()),
        text: String::from_utf8_lossy(file.contents()).into_owned(),
    });
    files
        .chain(folder.dirs().flat_map(|below| plugin_files(below, into)))
        .collect()
}

fn nvim(env: &Env, into: &Path) -> Result<Vec<Change>> {
    let mut changes = plugin_files(&NVIM_PLUGIN, into);
    changes.retain(|change| {
        ["lua", "plugin", "doc", "lsp"]
            .iter()
            .any(|part| change.path.starts_with(into.join(part)))
    });
    changes.push(Change {
        path: into.join("program"),
        text: format!("{}\n", program(env)?),
    });
    Ok(changes)
}

/// The changes that set up an editor for this user.
pub fn changes(editor: Editor, env: &Env) -> Result<Vec<Change>> {
    let base = etcetera::choose_base_strategy()?;
    match editor {
        Editor::Nvim => {
            let data = if cfg!(windows) {
                base.cache_dir().join("nvim-data")
            } else {
                base.data_dir()
                    .join(env.get("NVIM_APPNAME").unwrap_or("nvim"))
            };
            nvim(env, &data.join("site/pack/socratic/start/socratic"))
        }
        Editor::Helix => helix::changes(
            env,
            &base.config_dir().join("helix"),
            &Scope::around(&std::env::current_dir()?),
            &program(env)?,
        ),
        Editor::Vscode => Ok(Vec::new()),
    }
}

pub fn launcher(editor: Editor, env: &Env) -> Option<PathBuf> {
    let names: &[&str] = match editor {
        Editor::Nvim => &["nvim"],
        Editor::Helix => &["hx", "helix"],
        Editor::Vscode => &["code", "codium", "code-insiders", "code-server"],
    };
    names.iter().find_map(|name| env.which(name))
}

fn agreed(yes: bool) -> Result<bool> {
    ensure!(
        yes || terminal::is_interactive(),
        "Nothing was changed. Add --yes to make this change."
    );
    Ok(yes || terminal::agree("Make this change?")?)
}

pub fn run(editor: Editor, yes: bool) -> Result<bool> {
    let env = Env::current();
    if editor == Editor::Vscode {
        return vscode(&env, yes);
    }
    let mut changes = changes(editor, &env)?;
    changes.retain(|change| !change.is_made());
    if changes.is_empty() {
        terminal::say("It is set up already. Nothing was changed.");
        return Ok(true);
    }
    for change in &changes {
        terminal::say(&match editor {
            Editor::Helix => format!(
                "{}\n{}",
                change.path.display(),
                diff::hunks(&change.current().unwrap_or_default(), &change.text, 2)
                    .replace('\r', "")
            ),
            _ => format!("write {}", change.path.display()),
        });
    }
    if !agreed(yes)? {
        return Ok(false);
    }
    changes.iter().try_for_each(Change::make)?;
    terminal::say(match editor {
        Editor::Helix => "Done. Restart Helix, and press Space = s to start a session.",
        _ => {
            "Done. Restart Neovim, and run :Socratic start. Under lazy.nvim, which ignores packages, see :help socratic-install."
        }
    });
    Ok(true)
}

fn vscode(env: &Env, yes: bool) -> Result<bool> {
    let code = launcher(Editor::Vscode, env)
        .context("`code` is not on the PATH. In VS Code, run \"Shell Command: Install 'code' command in PATH\"")?;
    let here = std::env::current_dir()?;
    let folders = [
        here.clone(),
        here.join("editors/vscode"),
        std::env::current_exe()?.with_file_name(""),
    ];
    let mut files = folders
        .iter()
        .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten())
        .map(|entry| entry.path());
    let is_package = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.starts_with("socratic") && name.ends_with(".vsix"))
    };
    let Some(package) = files.find(is_package) else {
        bail!(
            "There is no socratic*.vsix in this folder or beside the program. Take it from a release, or build it with `npm ci && npm run package` in editors/vscode."
        );
    };
    terminal::say(&format!(
        "{} --install-extension {}",
        code.display(),
        package.display()
    ));
    Ok(agreed(yes)?
        && Command::new(code)
            .arg("--install-extension")
            .arg(package)
            .status()?
            .success())
}
