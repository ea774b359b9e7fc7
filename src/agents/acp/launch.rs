//! Starts an outside agent in a sandbox profile of its own: the network, its login and its key.

use super::known::{KnownAgent, Recipe};
use super::login::Login;
use crate::config::models::Model;
use crate::config::{Caller, Env, services};
use crate::job::Job;
use crate::sandbox::{Access, Profile, Sandbox, Supports};
use crate::store::{Scope, canonical, disk, is_secret};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What decides which programs an agent runs, in its login folder or in a repository.
const SETTINGS: &[&str] = &[
    "settings.json",
    "settings.local.json",
    "config.toml",
    "hooks.json",
    "hooks",
    "plugins",
    "plugin",
    "extensions",
    "commands",
    "agents",
    "skills",
    "opencode.json",
    "opencode.jsonc",
];
const REPOSITORY_SETTINGS: &[&str] = &[
    ".claude",
    ".codex",
    ".gemini",
    ".opencode",
    ".cursor",
    ".qwen",
    ".goose",
    ".kiro",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
];
const MOST_MASKED: usize = 2000;

pub struct AgentLaunch {
    pub command: Command,
    /// The folder that the agent is told to work in.
    pub folder: PathBuf,
    pub recipe: Recipe,
    pub sandbox: Sandbox,
    _supports: Supports,
}

/// The agent's program, and the sandbox that it would run in.
pub fn program(model: &Model, caller: &Caller) -> Result<(PathBuf, Sandbox)> {
    let name = model
        .provider
        .command
        .first()
        .with_context(|| format!("[providers.{}] needs a `command`", model.provider_name))?;

    let expanded = caller.env.expand(Path::new(name));
    let Some(program) = caller.env.which(&expanded.to_string_lossy()) else {
        let remedy = match services::installer(name) {
            Some(command) => format!("Run `{command}`"),
            None => "Install the agent".to_owned(),
        };
        bail!(
            "`{name}` is not on the PATH. {remedy}, or give its path as `command` under [providers.{}]",
            model.provider_name
        );
    };

    let sandbox = Sandbox::probe(&caller.env);
    if let Sandbox::None(cause) = &sandbox
        && KnownAgent::of(&model.provider.command).is_none()
    {
        bail!(
            "`{name}` is not an agent whose tools can be turned off, so it runs only in a sandbox. {cause}"
        );
    }
    Ok((program, sandbox))
}

/// An agent with tools of its own sees the repository, without secrets or any agent's settings.
fn show_repository(profile: &mut Profile, job: &Job, writes: bool) -> Result<()> {
    let scope = &job.scope;
    if !writes {
        profile
            .paths
            .retain(|path, _| !path.starts_with(&scope.top));
        profile.paths.insert(scope.top.clone(), Access::Read);
        // Its settings may hold the credentials of a remote.
        profile.mask(&scope.top.join(".git"));
    }

    let folders = scope.root.ancestors();
    for folder in folders.take_while(|folder| folder.starts_with(&scope.top)) {
        for name in REPOSITORY_SETTINGS {
            let settings = folder.join(name);
            if !settings.is_symlink() {
                profile.mask(&settings);
            }
        }
    }

    let secrets = secret_files(scope);
    if secrets.len() > MOST_MASKED {
        bail!(
            "More than {MOST_MASKED} files here may hold secrets, too many to hide from this agent. Use a known agent or a model."
        );
    }
    for path in &secrets {
        profile.mask(path);
    }
    Ok(())
}

/// Each folder is listed by itself, since the walk skips the ignored files that secrets mostly are.
fn secret_files(scope: &Scope) -> Vec<PathBuf> {
    let entries = scope.walker(&scope.top).build().flatten();
    let mut secrets = Vec::new();

    for folder in entries.filter(|entry| entry.path().is_dir()) {
        for path in disk::children(folder.path()) {
            if path.is_file() && !path.is_symlink() && is_secret(&path) {
                secrets.push(path);
            }
        }
    }
    secrets
}

/// A known agent works through our tools alone, so it gets an empty folder, in which no setting of
/// the repository's can reach it.
fn show_empty_project(
    profile: &mut Profile,
    job: &Job,
    sandbox: &Sandbox,
    scratch: &Path,
) -> Result<()> {
    let empty = scratch.join("project");
    std::fs::create_dir(&empty)?;

    if matches!(sandbox, Sandbox::Bubblewrap(_)) {
        profile.paths.insert(job.home.root.clone(), Access::Hidden);
    } else {
        profile.folder.clone_from(&empty);
    }
    profile.real_folder = empty;
    Ok(())
}

/// The agent may renew its login in this folder, and not change what it runs.
fn show_login_folder(profile: &mut Profile, folder: &Path) {
    if !folder.exists() {
        return;
    }

    for name in SETTINGS {
        let settings = folder.join(name);
        if settings.exists() {
            // A dotfile manager makes them links.
            profile.paths.insert(canonical(&settings), Access::Read);
            profile.paths.insert(settings, Access::Read);
        }
    }
    profile.paths.insert(folder.to_owned(), Access::Write);
}

fn show_login(profile: &mut Profile, job: &Job, model: &Model, login: &Login) {
    let env = &job.caller.env;
    let provider = &model.provider;

    for folder in &login.folders {
        show_login_folder(profile, folder);
    }
    for folder in &provider.login_folders {
        show_login_folder(profile, &env.expand(folder));
    }
    for file in &login.files {
        profile.show(file);
    }

    let proxies = env
        .0
        .keys()
        .filter(|name| name.to_lowercase().ends_with("_proxy"));
    let names = proxies
        .chain(&login.variables)
        .chain(&provider.pass_env)
        .chain(&provider.api_key_env);
    profile.pass(env, names.map(String::as_str));
    profile.has_login = true;
}

/// A command's profile, changed for a program that is talked to and that reaches its own server.
fn for_agent(mut profile: Profile, env: &Env) -> Profile {
    profile.reads_input = true;
    profile.allow_network(env);
    profile.variables.remove("CI");
    profile
}

/// `socket` leads to the step's tools, and `scratch` is a folder for what else the agent has to
/// read.
pub fn prepare(
    job: &Job,
    model: &Model,
    writes: bool,
    tools: &[String],
    scratch: &Path,
    socket: &Path,
) -> Result<AgentLaunch> {
    let env = &job.caller.env;
    let (program, sandbox) = program(model, &job.caller)?;

    let mut login = Login::default();
    let mut recipe = Recipe::default();
    let mut profile;
    if let Some(known) = KnownAgent::of(&model.provider.command) {
        login = known.login(env);
        recipe = known.recipe(model, &login, tools, scratch, &job.caller)?;
        profile = for_agent(Profile::new(&job.caller, &job.home, &job.store, &[]), env);
        show_empty_project(&mut profile, job, &sandbox, scratch)?;
    } else {
        profile = for_agent(job.profile(&[])?, env);
        show_repository(&mut profile, job, writes)?;
    }

    let mut words = vec![program.display().to_string()];
    words.extend_from_slice(&model.provider.command[1..]);
    words.extend_from_slice(&recipe.arguments);

    for path in [scratch, socket, &crate::platform::program()] {
        profile.show(path);
    }
    profile.sockets.push(socket.to_owned());
    profile.show_command(env, &words);
    show_login(&mut profile, job, model, &login);
    for (name, value) in &recipe.variables {
        profile.set(name, value);
    }

    let (command, supports) = sandbox.command(&profile, words)?;
    Ok(AgentLaunch {
        command,
        folder: sandbox.folder_seen(&profile),
        recipe,
        sandbox,
        _supports: supports,
    })
}
