//! Which model a role runs on.

use super::{Api, Caller, Price, Provider};
use crate::flow::Tier;
use anyhow::{Result, bail};

struct Known {
    name: &'static str,
    api: Api,
    base_url: &'static str,
    url_variable: Option<&'static str>,
    key_variables: &'static [&'static str],
    /// The fast, standard and judgment model.
    defaults: Option<[&'static str; 3]>,
}

/// The providers that need no entry in the settings, and the only place where model ids stand.
/// The ids are from Anthropic's and OpenAI's SDKs and Gemini's docs as of January 2027. None has been called.
const KNOWN: &[Known] = &[
    Known {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY"],
        defaults: Some(["claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"]),
    },
    Known {
        name: "openai",
        api: Api::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        url_variable: Some("OPENAI_BASE_URL"),
        key_variables: &["OPENAI_API_KEY"],
        defaults: Some(["gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol"]),
    },
    Known {
        name: "gemini",
        api: Api::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        defaults: Some(["gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-3.8-flash"]),
    },
    Known {
        name: "ollama",
        api: Api::Ollama,
        base_url: "http://127.0.0.1:11434",
        url_variable: Some("OLLAMA_HOST"),
        key_variables: &[],
        defaults: None,
    },
    Known {
        name: "llamacpp",
        api: Api::Openai,
        base_url: "http://127.0.0.1:8080/v1",
        url_variable: None,
        key_variables: &[],
        defaults: None,
    },
];

/// The coding agents that need no entry in the settings: a name, the command that speaks ACP, and its npm package.
const AGENTS: &[(&str, &[&str], &str)] = &[
    ("claude", &["claude-agent-acp"], "@agentclientprotocol/claude-agent-acp"),
    ("codex", &["codex-acp"], "@agentclientprotocol/codex-acp"),
    ("gemini-cli", &["gemini", "--acp"], "@google/gemini-cli"),
    ("opencode", &["opencode", "acp"], "opencode-ai"),
];

/// The command that installs a known agent's program.
pub fn installer(program: &str) -> Option<String> {
    AGENTS.iter().find(|(_, command, _)| command[0] == program).map(|(.., package)| format!("npm install -g {package}"))
}

pub fn key_variables<'a>() -> impl Iterator<Item = &'a str> {
    KNOWN.iter().flat_map(|known| known.key_variables).copied()
}

/// A model with all that is needed to reach it, except the key itself.
#[derive(Clone, Debug)]
pub struct Model {
    pub provider_name: String,
    pub name: String,
    pub api: Api,
    /// Without a trailing slash.
    pub base_url: String,
    pub provider: Provider,
    /// Run by its maker, so tools work and the window is large.
    pub hosted: bool,
    pub price: Option<Price>,
}

impl Model {
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider_name, self.name).trim_end_matches('/').to_owned()
    }
}

pub fn for_role(caller: &Caller, role: &str, tier: Tier) -> Result<Model> {
    let models = &caller.settings.models;
    let tier = tier.min(models.max_tier.unwrap_or(tier));
    let tiers = [&models.fast, &models.standard, &models.judgment];
    if let Some(id) = caller.settings.roles.get(role).or(tiers[tier as usize].as_ref()).or(models.default.as_ref()) {
        return named(caller, id);
    }
    // Somebody who has named one model wants their code to go there, and not to whichever key is about.
    if let Some(id) = [&models.standard, &models.judgment, &models.fast].into_iter().flatten().next() {
        return named(caller, id);
    }
    let has_key = |known: &&Known| {
        known.key_variables.iter().any(|name| caller.env.get(name).is_some())
            || caller.settings.providers.contains_key(known.name)
    };
    match KNOWN.iter().filter(has_key).find_map(|known| Some((known.name, known.defaults?))) {
        Some((provider, defaults)) => named(caller, &format!("{provider}/{}", defaults[tier as usize])),
        None => bail!("{}", how_to_set_up(caller)),
    }
}

/// The known agents that are on the caller's PATH.
pub fn installed_agents(caller: &Caller) -> Vec<&'static str> {
    AGENTS.iter().filter(|(_, command, _)| caller.env.which(command[0]).is_some()).map(|(name, ..)| *name).collect()
}

fn how_to_set_up(caller: &Caller) -> String {
    let (path, installed) = (caller.settings_path.display(), installed_agents(caller));
    let keys = "ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY where you start the editor or the command";
    match installed.first() {
        Some(agent) => format!(
            "No model is set up, but you have {}. To use that, put this in {path}, or run `socratic doctor`:\n[models]\ndefault = \"{agent}\"\nOr set {keys}. Then retry.",
            installed.join(" and ")
        ),
        None => {
            let lacks_adapter = AGENTS.iter().find(|(name, ..)| caller.env.which(name).is_some());
            let adapter = lacks_adapter.and_then(|(name, command, _)| {
                Some(format!(" To use your `{name}` instead, run `{}`.", installer(command[0])?))
            });
            let adapter = adapter.unwrap_or_default();
            format!(
                "No model is set up. Set {keys}, or name a local model in {path}:\n[models]\ndefault = \"ollama/MODEL\"\nThen retry.{adapter}"
            )
        }
    }
}

/// Whether nothing says which model to use.
pub fn is_unset(caller: &Caller) -> bool {
    for_role(caller, "", Tier::Standard).is_err_and(|error| error.to_string() == how_to_set_up(caller))
}

pub fn named(caller: &Caller, id: &str) -> Result<Model> {
    let (provider_name, name) = id.split_once('/').unwrap_or((id, ""));
    let known = KNOWN.iter().find(|known| known.name == provider_name);
    let agent = AGENTS.iter().find(|(agent, ..)| *agent == provider_name);
    let entry = caller.settings.providers.get(provider_name);
    let mut provider = entry.cloned().unwrap_or_default();
    let path = caller.settings_path.display();
    let Some(api) = provider.api.or(known.map(|known| known.api)).or(agent.map(|_| Api::Acp)) else {
        if entry.is_some() {
            bail!("[providers.{provider_name}] in {path} needs an `api`, such as \"openai\".");
        }
        let names: Vec<&str> = caller
            .settings
            .providers
            .keys()
            .map(String::as_str)
            .chain(KNOWN.iter().map(|known| known.name))
            .chain(AGENTS.iter().map(|(name, ..)| *name))
            .collect();
        bail!("`{id}` in {path} names no provider. Write provider/model, with one of: {}.", names.join(", "));
    };
    if name.is_empty() && !matches!(api, Api::Acp | Api::Script) {
        bail!("`{id}` in {path} names no model. Write {provider_name}/MODEL.");
    }
    if provider.command.is_empty() {
        provider.command =
            agent.iter().flat_map(|(_, command, _)| command.iter().map(|word| (*word).to_owned())).collect();
    }
    let same_wire = |known: &&Known| known.api == api || (known.name == "openai" && api == Api::Openai);
    // A built-in provider keeps its own address under any API.
    let usual = known.filter(|known| same_wire(known) || provider.base_url.is_none()).or(KNOWN.iter().find(same_wire));
    // A maker's key goes only to that maker's own entry or address.
    let entitled = usual.filter(|usual| usual.name == provider_name || provider.base_url.is_none());
    if provider.api_key_env.is_none() && provider.api_key_command.is_none() {
        let variables = entitled.map_or(&[][..], |known| known.key_variables);
        provider.api_key_env = variables
            .iter()
            .find(|name| caller.env.get(name).is_some())
            .or(variables.first())
            .map(|name| (*name).to_owned());
    }
    let from_variable = usual.and_then(|known| caller.env.get(known.url_variable?));
    // Many servers speak this API, so a missing address must not send the code to OpenAI.
    if api == Api::Openai && known.is_none() && provider.base_url.is_none() && from_variable.is_none() {
        bail!("[providers.{provider_name}] in {path} needs a `base_url`, such as \"http://127.0.0.1:8080/v1\".");
    }
    let base_url = normalise(
        provider.base_url.as_deref().or(from_variable).or(usual.map(|known| known.base_url)).unwrap_or(""),
        api,
    );
    let hosted = matches!(api, Api::Anthropic | Api::Gemini | Api::Script)
        || entitled.is_some_and(|known| known.defaults.is_some());
    let price = caller.settings.prices.get(id).copied();
    Ok(Model { provider_name: provider_name.to_owned(), name: name.to_owned(), api, base_url, provider, hosted, price })
}

/// Completes an address as each maker's own client does.
fn normalise(url: &str, api: Api) -> String {
    let url = url.trim().trim_end_matches('/');
    let url = match url.contains("://") {
        true => url.to_owned(),
        false if api == Api::Ollama && !url.contains(':') => format!("http://{url}:11434"),
        false => format!("http://{url}"),
    };
    match api {
        Api::Anthropic if !url.ends_with("/v1") => url + "/v1",
        Api::Gemini if !url.contains("/v1") => url + "/v1beta",
        Api::Openai | Api::OpenaiResponses if url.matches('/').count() == 2 => url + "/v1",
        Api::Ollama => url.trim_end_matches("/v1").to_owned(),
        _ => url,
    }
}
