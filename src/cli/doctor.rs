//! `socratic doctor`: looks at what a run depends on, and gives the fix for each fault. It spends no tokens.

use super::arguments::Editor;
use super::{setup, terminal};
use crate::agents::model::Endpoint;
use crate::config::models::{self, Model};
use crate::config::{Api, Caller, Env, Folders, project};
use crate::daemon::connect;
use crate::flow::name_tests;
use crate::git::Git;
use crate::proof::record::{Outcome, Record};
use crate::sandbox::Sandbox;
use crate::store::{Scope, Store, canonical};
use crate::workflows;
use console::style;
use std::collections::BTreeMap;

enum Health {
    Well(String),
    /// Runs work without it, but less well.
    Note(String),
    Fault(String),
}

impl Health {
    fn of(result: anyhow::Result<String>) -> Self {
        result.map_or_else(|error| Self::Fault(format!("{error:#}")), Self::Well)
    }
}

fn model(model: Model, caller: &Caller) -> Health {
    let (id, name) = (model.id(), model.name.clone());
    match model.api {
        Api::Script => return Health::Note(format!("{id} is a script, not a model.")),
        Api::Acp => return Health::of(crate::agents::acp::check(&model, caller)),
        _ => {}
    }
    let remedy = match &model.provider.api_key_env {
        Some(variable) => format!("Check {variable}, and that {} can be reached.", model.base_url),
        None => format!("Check that the server at {} is running.", model.base_url),
    };
    // llama.cpp serves its one model under any name, and Ollama adds a tag.
    let takes_any_name = model.provider_name == "llamacpp";
    match Endpoint::new(model, caller).map(|endpoint| endpoint.offered()) {
        Err(error) => Health::Fault(format!("{error:#}")),
        Ok(Err(error)) => Health::Fault(format!("{id}: {error:#}. {remedy}")),
        Ok(Ok(offered)) if takes_any_name || offered.iter().any(|other| other.starts_with(&name)) => {
            Health::Well(format!("{id} is offered."))
        }
        Ok(Ok(offered)) => Health::Fault(format!(
            "{id} is not offered. Name one of these under [models]: {}",
            crate::text::headline(&offered.join(", "), 600)
        )),
    }
}

fn models(caller: &Caller) -> Vec<Health> {
    let mut used = BTreeMap::new();
    for role in workflows::roles() {
        match models::for_role(caller, &role.id(), role.tier) {
            Ok(model) => drop(used.insert(model.id(), model)),
            Err(error) => return vec![Health::Fault(format!("{error:#}"))],
        }
    }
    used.into_values().map(|each| model(each, caller)).collect()
}

fn editor(editor: Editor, name: &str, env: &Env) -> Option<Health> {
    let program = setup::launcher(editor, env)?;
    let says = |argument: &str| {
        std::process::Command::new(&program)
            .arg(argument)
            .output()
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default()
    };
    let ready = match editor {
        Editor::Nvim
            if crate::doc::label::number_after("nvim v0.", &says("--version")).is_some_and(|minor| minor < 11) =>
        {
            return Some(Health::Note("Neovim is older than 0.11, which the plugin needs. Upgrade it.".to_owned()));
        }
        Editor::Vscode => says("--list-extensions").contains("socratic"),
        _ => setup::changes(editor, env).is_ok_and(|changes| changes.iter().all(setup::Change::is_made)),
    };
    let unless = if editor == Editor::Nvim { ", unless your plugin manager installs it" } else { "" };
    Some(if ready {
        Health::Well(format!("{name} is set up."))
    } else {
        Health::Note(format!("{name} is not set up, or not up to date. Run `socratic setup {name}`{unless}."))
    })
}

fn tests(folders: &Folders, scope: &Scope) -> anyhow::Result<Health> {
    let caller = Caller::load(Env::current(), &folders.settings)?;
    let (command, tested) = crate::testing::trial::run(caller, scope, Store { folder: canonical(&folders.state) })?;
    let failures: Vec<String> = tested.failures().map(Record::id).collect();
    let (records, output) =
        (tested.records.as_deref().unwrap_or_default(), crate::text::clip(tested.output.trim(), 800));
    let with = |outcome| records.iter().filter(|record| record.outcome == outcome).count();

    let (passed, skipped) = (with(Outcome::Passed), with(Outcome::Skipped));
    let tally = format!(
        "`{command}` gave a record of each test: {passed} passed, {} failed, {skipped} skipped.",
        failures.len()
    );
    Ok(match (passed + with(Outcome::Failed), tested.finished().exit) {
        (0, Some(0)) if tested.records.is_some() => Health::Note(format!("`{command}` works, and found no test.")),
        (0, Some(0)) => Health::Fault(format!(
            "`{command}` passes, but gives no record of its tests, so no work can be called clean. Have it write JUnit XML or TAP to a file, and name that as `report` in socratic.toml."
        )),
        (0, _) => Health::Fault(format!(
            "`{command}` fails, and no test was seen to run. Install what it lacks, or set `test`, `setup` or `report` in socratic.toml.\n{output}"
        )),
        (_, Some(0)) => Health::Well(tally),
        _ if failures.is_empty() => Health::Note(format!("{tally} Something else in it fails.\n{output}")),
        _ => Health::Note(format!("{tally} These would be known failures: {}.", name_tests(&failures))),
    })
}

pub fn run(folders: &Folders, runs_tests: bool) -> anyhow::Result<bool> {
    let (env, scope) = (Env::current(), Scope::around(&std::env::current_dir()?));
    setup::offer_agent(folders)?;
    let mut rows: Vec<(&str, Health)> = Vec::new();
    match Caller::load(env.clone(), &folders.settings) {
        Ok(caller) => {
            rows.push((
                "settings",
                Health::Well(format!(
                    "{}{}",
                    folders.settings.display(),
                    if folders.settings.exists() { "" } else { " does not exist, and need not." }
                )),
            ));
            rows.extend(models(&caller).into_iter().map(|health| ("model", health)));
        }
        Err(error) => rows.push(("settings", Health::Fault(format!("{error:#}")))),
    }
    let sandbox = match Sandbox::probe(&env) {
        Sandbox::None(cause) => {
            Health::Note(format!("{cause} Until then, each command that a gate did not show is a question."))
        }
        Sandbox::Bubblewrap(program) => Health::Well(format!("{} works.", program.display())),
        Sandbox::Seatbelt => Health::Well("Seatbelt is part of macOS.".to_owned()),
    };
    rows.push(("sandbox", sandbox));
    rows.push(("git", Health::of(Git::new(&env, &scope.top).text(&["--version"]))));
    let project = match project::load(&scope).fault {
        Some(fault) => Health::Fault(fault),
        None if scope.is_repository() => Health::Well(scope.root.display().to_string()),
        None => {
            Health::Note("This folder is not a git repository. Run `git init`, or change to your project.".to_owned())
        }
    };
    rows.push(("project", project));
    if runs_tests {
        rows.push(("tests", tests(folders, &scope).unwrap_or_else(|error| Health::Fault(format!("{error:#}")))));
    }
    rows.push((
        "daemon",
        Health::of(
            connect::connect(folders)
                .map(|_| format!("It answers, and keeps its state in {}.", folders.state.display())),
        ),
    ));
    let editors = [(Editor::Nvim, "nvim"), (Editor::Helix, "helix"), (Editor::Vscode, "vscode")];
    rows.extend(editors.into_iter().filter_map(|(which, name)| Some(("editor", editor(which, name, &env)?))));
    for (subject, health) in &rows {
        let (mark, text) = match health {
            Health::Well(text) => (style("ok   ").green(), text),
            Health::Note(text) => (style("note ").yellow(), text),
            Health::Fault(text) => (style("fault").red().bold(), text),
        };
        terminal::raw(&format!("{mark} {subject:9} {}\n", terminal::wrap(text, &" ".repeat(16)).trim_start()));
    }
    Ok(!rows.iter().any(|(_, health)| matches!(health, Health::Fault(_))))
}
