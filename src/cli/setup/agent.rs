//! Setting up a model: offers a coding agent that is installed.

use super::Change;
use crate::cli::terminal;
use crate::config::{Caller, Env, Folders, models};
use anyhow::Result;

/// Where no model is set up and a known agent is installed, asks whether to use it, and writes that down.
pub fn offer_agent(folders: &Folders) -> Result<()> {
    let Some(caller) = Caller::load(Env::current(), &folders.settings)
        .ok()
        .filter(|caller| terminal::is_interactive() && models::is_unset(caller))
    else {
        return Ok(());
    };
    for agent in models::installed_agents(&caller) {
        if terminal::agree(&format!(
            "No model is set up. Use your {agent}, under its own login?"
        ))? {
            let mut settings: toml_edit::DocumentMut = crate::config::read_text(&folders.settings)?
                .unwrap_or_default()
                .parse()?;
            settings.entry("models").or_insert(toml_edit::table())["default"] =
                toml_edit::value(agent);
            terminal::warn(&format!("Noted in {}.", folders.settings.display()));
            return Change {
                path: folders.settings.clone(),
                text: settings.to_string(),
            }
            .make();
        }
    }
    Ok(())
}
