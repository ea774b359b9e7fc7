//! Opens the tour's session in an editor, without changing the user's configuration.

use super::{ConfigFile, helix, launcher, nvim, program};
use crate::cli::arguments::Editor;
use crate::cli::terminal;
use crate::config::Env;
use crate::store::Scope;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

pub fn open_for_tour(
    editor: Editor,
    folder: &Path,
    shop: &Path,
    file: &str,
    settings: &Path,
) -> Result<bool> {
    let env = Env::current();
    let editor_program = launcher(editor, &env).context("That editor is not on the PATH")?;
    let mut command = Command::new(editor_program);
    command.current_dir(shop).env("SOCRATIC_CONFIG", settings);

    match editor {
        Editor::Nvim => {
            let plugin = folder.join("nvim");
            nvim(&env, &plugin)?.iter().try_for_each(ConfigFile::make)?;
            command.env("SOCRATIC_PLUGIN", plugin).args([
                "-c",
                "lua vim.opt.runtimepath:prepend(vim.env.SOCRATIC_PLUGIN)",
                "-c",
                "runtime plugin/socratic.lua",
            ]);
        }
        Editor::Helix => {
            let config = shop.join(".helix");
            let changes = helix::changes(&env, &config, &Scope::of(shop), &program(&env)?)?;
            changes.iter().try_for_each(ConfigFile::make)?;
        }
        Editor::Vscode => {
            terminal::document(
                "This needs the extension (`socratic setup vscode`), and you must trust the folder.",
            );
            command.arg("--new-window").arg(shop);
        }
    }

    if terminal::is_interactive() && editor != Editor::Vscode {
        terminal::ask("Press Enter to open the editor")?;
    }
    Ok(command.arg(file).status()?.success())
}
