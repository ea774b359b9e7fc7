//! Starts an outside agent in a sandbox profile of its own: the network, its login and its key.

use super::known::{Known, Recipe};
use super::login::Login;
use crate::config::Caller;
use crate::config::models::Model;
use crate::job::Job;
use crate::sandbox::{Access, Profile, Sandbox, Supports};
use crate::store::{canonical, is_secret};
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
    let found = caller
        .env
        .which(&caller.env.expand(Path::new(name)).to_string_lossy());
    let program = found.with_context(|| {
        format!(
            "`{name}` is not on the PATH. {}, or give its path as `command` under [providers.{}]",
            crate::config::services::installer(name)
                .map_or("Install the agent".to_owned(), |command| format!(
                    "Run `{command}`"
                )),
            model.provider_name
        )
    })?;
    match (
        Sandbox::probe(&caller.env),
        Known::of(&model.provider.command),
    ) {
        (Sandbox::None(cause), None) => {
            bail!(
                "`{name}` is not an agent whose tools can be turned off, so it runs only in a sandbox. {cause}"
            )
        }
        (sandbox, _) => Ok((program, sandbox)),
    }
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
    for folder in scope
        .root
        .ancestors()
        .take_while(|folder| folder.starts_with(&scope.top))
    {
        let settings = REPOSITORY_SETTINGS.iter().map(|name| folder.join(name));
        settings
            .filter(|path| !path.is_symlink())
            .for_each(|path| profile.mask(&path));
    }
    let folders = scope
        .walker(&scope.top)
        .build()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let files = folders
        .flat_map(|folder| {
            std::fs::read_dir(folder.path())
                .into_iter()
                .flatten()
                .flatten()
        })
        .map(|entry| entry.path());
    let secrets: Vec<PathBuf> = files
        .filter(|path| path.is_file() && !path.is_symlink() && is_secret(path))
        .collect();
    if secrets.len() > MOST_MASKED {
        bail!(
            "More than {MOST_MASKED} files here may hold secrets, too many to hide from this agent. Use a known agent or a model."
        );
    }
    secrets.iter().for_each(|path| profile.mask(path));
    Ok(())
}

fn show_login(profile: &mut Profile, job: &Job, model: &Model, login: &Login) {
    let (env, provider) = (&job.caller.env, &model.provider);
    let named = provider
        .login_folders
        .iter()
        .map(|folder| env.expand(folder));

    for folder in login
        .folders
        .iter()
        .cloned()
        .chain(named)
        .filter(|folder| folder.exists())
    {
        for settings in SETTINGS
            .iter()
            .map(|name| folder.join(name))
            .filter(|path| path.exists())
        {
            // A dotfile manager makes them links.
            profile.paths.insert(canonical(&settings), Access::Read);
            profile.paths.insert(settings, Access::Read);
        }
        profile.paths.insert(folder, Access::Write);
    }
    login.files.iter().for_each(|file| profile.show(file));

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

/// `socket` leads to the step's tools, and `scratch` is a folder for what else the agent has to read.
pub fn prepare(
    job: &Job,
    model: &Model,
    writes: bool,
    tools: &[String],
    scratch: &Path,
    socket: &Path,
) -> Result<Launch> {
    let (env, known) = (&job.caller.env, Known::of(&model.provider.command));
    let (program, sandbox) = program(model, &job.caller)?;
    let login = known.map(|known| known.login(env)).unwrap_or_default();
    let recipe = known.map(|known| known.recipe(model, &login, tools, scratch, &job.caller));
    let recipe = recipe.transpose()?.unwrap_or_default();

    let base = if known.is_some() {
        Profile::new(&job.caller, &job.home, &job.store, &[])
    } else {
        job.profile(&[])?
    };
    let mut profile = Profile {
        reads_input: true,
        ..base
    };
    profile.allow_network(env);
    profile.variables.remove("CI");
    if known.is_some() {
        // It works through our tools alone, so it gets an empty folder. No setting of the repository's can reach it.
        let empty = scratch.join("project");
        std::fs::create_dir(&empty)?;
        match sandbox {
            Sandbox::Bubblewrap(_) => {
                _ = profile.paths.insert(job.home.root.clone(), Access::Hidden)
            }
            _ => profile.folder.clone_from(&empty),
        }
        profile.real_folder = empty;
    } else {
        show_repository(&mut profile, job, writes)?;
    }
    let arguments = model.provider.command[1..]
        .iter()
        .chain(&recipe.arguments)
        .cloned();
    let words: Vec<String> = std::iter::once(program.display().to_string())
        .chain(arguments)
        .collect();
    [scratch, socket, &crate::platform::program()]
        .into_iter()
        .for_each(|path| profile.show(path));
    profile.sockets.push(socket.to_owned());
    profile.show_command(env, &words);
    show_login(&mut profile, job, model, &login);
    profile.variables.extend(
        recipe
            .variables
            .iter()
            .map(|(name, value)| ((*name).to_owned(), value.clone())),
    );
    let (command, supports) = sandbox.command(&profile, words)?;
    Ok(Launch {
        command,
        folder: sandbox.folder_seen(&profile),
        recipe,
        confined: sandbox.works(),
        _supports: supports,
    })
}
