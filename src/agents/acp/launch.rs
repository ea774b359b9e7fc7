//! Starts an outside agent in a sandbox profile of its own: the network, its login and its key.

use super::known::{Known, Recipe};
use crate::agents::Job;
use crate::config::Caller;
use crate::config::models::Model;
use crate::sandbox::{Access, Profile, Sandbox, Supports};
use crate::store::is_secret;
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

pub struct Launch {
    pub command: Command,
    /// The folder that the agent is told to work in.
    pub folder: PathBuf,
    pub recipe: Recipe,
    pub confined: bool,
    _supports: Supports,
}

pub fn program(model: &Model, caller: &Caller) -> Result<(PathBuf, Sandbox)> {
    let name = model
        .provider
        .command
        .first()
        .with_context(|| format!("[providers.{}] needs a `command`", model.provider_name))?;
    let found = caller.env.which(&caller.env.expand(Path::new(name)).to_string_lossy());
    let program = found.with_context(|| {
        format!(
            "`{name}` is not on the PATH. {}, or give its path as `command` under [providers.{}]",
            crate::config::models::installer(name)
                .map_or("Install the agent".to_owned(), |command| format!("Run `{command}`")),
            model.provider_name
        )
    })?;
    match (Sandbox::probe(&caller.env), Known::of(&model.provider.command)) {
        (Sandbox::None(cause), None) => {
            bail!("`{name}` is not an agent whose tools can be turned off, so it runs only in a sandbox. {cause}")
        }
        (sandbox, _) => Ok((program, sandbox)),
    }
}

/// An agent with tools of its own sees the repository, without secrets or any agent's settings.
fn show_repository(profile: &mut Profile, job: &Job, writes: bool) -> Result<()> {
    let scope = &job.scope;
    if !writes {
        profile.paths.retain(|path, _| !path.starts_with(&scope.top));
        profile.paths.insert(scope.top.clone(), Access::Read);
        // Its settings may hold the credentials of a remote.
        profile.mask(&scope.top.join(".git"));
    }
    for folder in scope.root.ancestors().take_while(|folder| folder.starts_with(&scope.top)) {
        let settings = REPOSITORY_SETTINGS.iter().map(|name| folder.join(name));
        settings.filter(|path| !path.is_symlink()).for_each(|path| profile.mask(&path));
    }
    let folders = scope.walker(&scope.top).build().flatten().filter(|entry| entry.path().is_dir());
    let files = folders
        .flat_map(|folder| std::fs::read_dir(folder.path()).into_iter().flatten().flatten())
        .map(|entry| entry.path());
    let secrets: Vec<PathBuf> = files.filter(|path| path.is_file() && !path.is_symlink() && is_secret(path)).collect();
    if secrets.len() > MOST_MASKED {
        bail!(
            "More than {MOST_MASKED} files here may hold secrets, too many to hide from this agent. Use a known agent or a model."
        );
    }
    secrets.iter().for_each(|path| profile.mask(path));
    Ok(())
}

fn show_login(profile: &mut Profile, job: &Job, model: &Model, known: Option<Known>) {
    let env = &job.caller.env;
    let (usual, variable) = known.map(Known::login).unwrap_or_default();
    let usual = usual.iter().map(|folder| env.home().unwrap_or_default().join(folder));
    for folder in usual
        .chain(env.get(variable).map(PathBuf::from))
        .chain(model.provider.login_folders.iter().map(|folder| env.expand(folder)))
        .filter(|folder| folder.exists())
    {
        profile.paths.extend(
            SETTINGS
                .iter()
                .map(|name| folder.join(name))
                .filter(|path| path.exists() && !path.is_symlink())
                .map(|path| (path, Access::Read)),
        );
        profile.paths.insert(folder, Access::Write);
    }
    let own = |name: &&String| {
        known.is_some_and(|known| known.variables().iter().any(|start| name.starts_with(start)))
            || name.to_lowercase().ends_with("_proxy")
    };
    profile.pass(
        env,
        env.0.keys().filter(own).chain(&model.provider.pass_env).chain(&model.provider.api_key_env).map(String::as_str),
    );
}

/// `scratch` holds the socket of the step's tools.
pub fn prepare(job: &Job, model: &Model, writes: bool, tools: &[String], scratch: &Path) -> Result<Launch> {
    let (env, known) = (&job.caller.env, Known::of(&model.provider.command));
    let (program, sandbox) = program(model, &job.caller)?;
    let name = Some(model.name.as_str()).filter(|name| !matches!(*name, "" | "default"));
    let recipe = known
        .map(|known| known.recipe(name, tools, scratch, |variable| env.get(variable).is_some()))
        .transpose()?
        .unwrap_or_default();
    let base = if known.is_some() { Profile::new(&job.caller, &job.home, &job.store, &[]) } else { job.profile(&[])? };
    let mut profile = Profile { reads_input: true, ..base };
    profile.allow_network(env);
    profile.variables.remove("CI");
    if known.is_some() {
        // It works through our tools alone, so it gets an empty folder. No setting of the repository's can reach it.
        let empty = scratch.join("project");
        std::fs::create_dir(&empty)?;
        match sandbox {
            Sandbox::Bubblewrap(_) => _ = profile.paths.insert(job.home.root.clone(), Access::Hidden),
            _ => profile.folder.clone_from(&empty),
        }
        profile.real_folder = empty;
    } else {
        show_repository(&mut profile, job, writes)?;
    }
    let arguments = model.provider.command[1..].iter().chain(&recipe.arguments).cloned();
    let words: Vec<String> = std::iter::once(program.display().to_string()).chain(arguments).collect();
    [scratch, &crate::platform::program()].into_iter().for_each(|path| profile.show(path));
    profile.show_command(env, &words);
    show_login(&mut profile, job, model, known);
    profile.variables.extend(recipe.variables.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
    let (command, supports) = sandbox.command(&profile, words)?;
    Ok(Launch {
        command,
        folder: sandbox.folder_seen(&profile),
        recipe,
        confined: sandbox.works(),
        _supports: supports,
    })
}
