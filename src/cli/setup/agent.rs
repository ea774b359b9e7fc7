//! Setting up a model: offers a coding agent that is installed.

use super::ConfigFile;
use crate::cli::terminal;
use crate::config::{Caller, Env, Folders, models};
use anyhow::Result;
use std::path::Path;

/// Where no model is set up and a known agent is installed, asks whether to use it, and writes that down.
pub fn offer_agent(folders: &Folders) -> Result<()> {
    // A fault in the settings is reported by the command that needs them.
    let Ok(caller) = Caller::load(Env::current(), &folders.settings) else {
        return Ok(());
    };
    if !terminal::is_interactive() || !models::is_unset(&caller) {
        return Ok(());
    }

    for agent in models::installed_agents(&caller) {
        let question = format!("No model is set up. Use your {agent}, under its own login?");
        if terminal::agree(&question)? {
            return set_default_model(&folders.settings, agent);
        }
    }
    Ok(())
}

fn set_default_model(path: &Path, model: &str) -> Result<()> {
    let text = crate::config::read_text(path)?.unwrap_or_default();
    let mut settings: toml_edit::DocumentMut = text.parse()?;
    settings.entry("models").or_insert(toml_edit::table())["default"] = toml_edit::value(model);

    terminal::warn(&format!("Noted in {}.", path.display()));
    let change = ConfigFile {
        path: path.to_owned(),
        text: settings.to_string(),
    };
    change.make()
}
