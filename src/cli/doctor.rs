//! `socratic doctor`: looks at what a run depends on, and gives the fix for each fault. It spends tokens only
//! with `--live`.

use super::arguments::Editor;
use super::{setup, terminal};
use crate::agents::live_check;
use crate::agents::model::Endpoint;
use crate::config::models::{self, Model};
use crate::config::services::Vendor;
use crate::config::{Api, Caller, Env, Folders, project};
use crate::daemon::connect;
use crate::flow::name_tests;
use crate::git::Git;
use crate::proof::record::{TestOutcome, TestRecord};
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

/// The checks that take time or money.
#[derive(Clone, Copy)]
pub struct Extras {
    pub live: bool,
    pub tests: bool,
}

fn model(model: Model, caller: &Caller) -> Health {
    let id = model.id();
    match model.api {
        Api::Script => return Health::Note(format!("{id} is a script, not a model.")),
        Api::Acp => return Health::of(crate::agents::acp::check(&model, caller)),
        _ => {}
    }
    let endpoint = match Endpoint::new(model, caller) {
        Ok(endpoint) => endpoint,
        Err(error) => return Health::Fault(format!("{error:#}")),
    };

    // llama.cpp serves its one model under any name, and Ollama adds a tag.
    let (model, address) = (&endpoint.model, &endpoint.address);
    let is_it = |offered: &String| {
        offered.starts_with(&model.name) || model.name.starts_with(&format!("{offered}:"))
    };
    match endpoint.offered() {
        Ok(None) => Health::Note(format!(
            "{address} has no list of models. Try {id} with `socratic doctor --live`."
        )),
        Ok(Some(offered)) if model.is_from(Vendor::LlamaCpp) || offered.iter().any(is_it) => {
            Health::Well(format!("{id} is offered."))
        }
        Ok(Some(offered)) => Health::Fault(format!(
            "{id} is not offered. Name one of these under [models]: {}",
            crate::text::headline(&offered.join(", "), 600)
        )),
        Err(error) => Health::Fault(match &model.provider.api_key_env {
            Some(variable) => {
                format!("{id}: {error:#}. Check {variable}, and that {address} can be reached.")
            }
            None => format!("{id}: {error:#}. Check that the server at {address} is running."),
        }),
    }
}

fn live_model(model: Model, caller: &Caller, folders: &Folders) -> Health {
    let effort = model.effort.map_or(String::new(), |effort| {
        format!(" at {effort:?} effort").to_lowercase()
    });
    let name = format!("{}{effort}", model.id());

    match live_check::play(
        model,
        caller,
        Store {
            folder: canonical(&folders.state),
        },
    ) {
        Ok((Ok(()), usage)) => {
            let unpriced = if usage.cost.is_none() {
                " Its price is not known."
            } else {
                ""
            };
            Health::Well(format!(
                "{name} called a tool and handed in a result: {usage}.{unpriced}"
            ))
        }
        Ok((Err(error), usage)) if usage.requests > 0 => {
            Health::Fault(format!("{name}, after {usage}: {error:#}"))
        }
        Ok((Err(error), _)) | Err(error) => Health::Fault(format!("{name}: {error:#}")),
    }
}

fn models(caller: &Caller, folders: &Folders, is_live: bool) -> Vec<Health> {
    let mut used = BTreeMap::new();
    for role in workflows::roles() {
        match models::for_role(caller, &role.id(), role.tier) {
            Ok(model) => drop(used.insert((model.id(), model.effort.filter(|_| is_live)), model)),
            Err(error) => return vec![Health::Fault(format!("{error:#}"))],
        }
    }

    let check = |each: Model| {
        if is_live && each.api != Api::Script {
            live_model(each, caller, folders)
        } else {
            model(each, caller)
        }
    };
    std::thread::scope(|threads| {
        let running: Vec<_> = used
            .into_values()
            .map(|each| threads.spawn(|| check(each)))
            .collect();
        running
            .into_iter()
            .map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}

fn sandbox(folders: &Folders) -> Health {
    let env = Env::current();
    let sandbox = Sandbox::probe(&env);
    let name = match &sandbox {
        Sandbox::None(cause) => {
            return Health::Note(format!(
                "{cause} Until then, each command that a gate did not show is a question."
            ));
        }
        Sandbox::Bubblewrap(program) => program.display().to_string(),
        Sandbox::Seatbelt => "Seatbelt".to_owned(),
    };

    // A fault in the settings has its own row.
    let usual = Caller {
        env: env.clone(),
        settings: Default::default(),
        settings_path: folders.settings.clone(),
    };
    match sandbox.try_out(&Caller::load(env, &folders.settings).unwrap_or(usual)) {
        Ok(()) => Health::Well(format!(
            "{name} works: a command ran, and could reach neither a checkout nor a local server."
        )),
        Err(error) => Health::Fault(format!("{name} starts, but does not do its job. {error:#}")),
    }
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
            if crate::doc::label::number_after("nvim v0.", &says("--version"))
                .is_some_and(|minor| minor < 11) =>
        {
            return Some(Health::Note(
                "Neovim is older than 0.11, which the plugin needs. Upgrade it.".to_owned(),
            ));
        }
        Editor::Vscode => says("--list-extensions").contains("socratic"),
        _ => setup::changes(editor, env)
            .is_ok_and(|changes| changes.iter().all(setup::Change::is_made)),
    };
    let unless = if editor == Editor::Nvim {
        ", unless your plugin manager installs it"
    } else {
        ""
    };
    Some(if ready {
        Health::Well(format!("{name} is set up."))
    } else {
        Health::Note(format!(
            "{name} is not set up, or not up to date. Run `socratic setup {name}`{unless}."
        ))
    })
}

fn tests(folders: &Folders, scope: &Scope) -> anyhow::Result<Health> {
    let caller = Caller::load(Env::current(), &folders.settings)?;
    let (command, tested) = crate::testing::trial::run(
        caller,
        scope,
        Store {
            folder: canonical(&folders.state),
        },
    )?;
    let failures: Vec<String> = tested.failures().map(TestRecord::id).collect();
    let (records, output) = (
        tested.records.as_deref().unwrap_or_default(),
        crate::text::clip(tested.output.trim(), 800),
    );
    let with = |outcome| {
        records
            .iter()
            .filter(|record| record.outcome == outcome)
            .count()
    };

    let (passed, skipped) = (with(TestOutcome::Passed), with(TestOutcome::Skipped));
    let tally = format!(
        "`{command}` gave a record of each test: {passed} passed, {} failed, {skipped} skipped.",
        failures.len()
    );
    Ok(
        match (passed + with(TestOutcome::Failed), tested.finished().exit) {
            (0, Some(0)) if tested.records.is_some() => {
                Health::Note(format!("`{command}` works, and found no test."))
            }
            (0, Some(0)) => Health::Fault(format!(
                "`{command}` passes, but gives no record of its tests, so no work can be called clean. Have it write JUnit XML or TAP to a file, and name that as `report` in socratic.toml."
            )),
            (0, _) => Health::Fault(format!(
                "`{command}` fails, and no test was seen to run. Install what it lacks, or set `test`, `setup` or `report` in socratic.toml.\n{output}"
            )),
            (_, Some(0)) => Health::Well(tally),
            _ if failures.is_empty() => {
                Health::Note(format!("{tally} Something else in it fails.\n{output}"))
            }
            _ => Health::Note(format!(
                "{tally} These would be known failures: {}.",
                name_tests(&failures)
            )),
        },
    )
}

pub fn run(folders: &Folders, extras: Extras) -> anyhow::Result<bool> {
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
                    if folders.settings.exists() {
                        ""
                    } else {
                        " does not exist, and need not."
                    }
                )),
            ));
            rows.extend(
                models(&caller, folders, extras.live)
                    .into_iter()
                    .map(|health| ("model", health)),
            );
        }
        Err(error) => rows.push(("settings", Health::Fault(format!("{error:#}")))),
    }
    rows.push(("sandbox", sandbox(folders)));
    rows.push((
        "git",
        Health::of(Git::new(&env, &scope.top).text(&["--version"])),
    ));
    let project = match project::load(&scope).fault {
        Some(fault) => Health::Fault(fault),
        None if scope.is_repository() => Health::Well(scope.root.display().to_string()),
        None => Health::Note(
            "This folder is not a git repository. Run `git init`, or change to your project."
                .to_owned(),
        ),
    };
    rows.push(("project", project));
    if extras.tests {
        rows.push((
            "tests",
            tests(folders, &scope).unwrap_or_else(|error| Health::Fault(format!("{error:#}"))),
        ));
    }
    rows.push((
        "daemon",
        Health::of(connect::connect(folders).map(|_| {
            format!(
                "It answers, and keeps its state in {}.",
                folders.state.display()
            )
        })),
    ));
    let editors = [
        (Editor::Nvim, "nvim"),
        (Editor::Helix, "helix"),
        (Editor::Vscode, "vscode"),
    ];
    rows.extend(
        editors
            .into_iter()
            .filter_map(|(which, name)| Some(("editor", editor(which, name, &env)?))),
    );
    for (subject, health) in &rows {
        let (mark, text) = match health {
            Health::Well(text) => (style("ok   ").green(), text),
            Health::Note(text) => (style("note ").yellow(), text),
            Health::Fault(text) => (style("fault").red().bold(), text),
        };
        terminal::raw(&format!(
            "{mark} {subject:9} {}\n",
            terminal::wrap(text, &" ".repeat(16)).trim_start()
        ));
    }
    Ok(!rows
        .iter()
        .any(|(_, health)| matches!(health, Health::Fault(_))))
}
