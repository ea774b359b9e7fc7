//! Which model a role runs on.

use super::services::{AGENTS, ANTHROPIC_TOKEN, SERVICES, Service, Vendor, installer};
use super::{Address, Api, Caller, CommandLine, Effort, Price, Provider};
use crate::flow::Tier;
use anyhow::{Context, Result, anyhow, bail};

/// A model with all that is needed to reach it, except the key itself.
#[derive(Clone, Debug)]
pub struct Model {
    pub provider_name: String,
    pub name: String,
    pub api: Api,
    /// None for a coding agent or a script.
    pub address: Option<Address>,
    pub provider: Provider,
    pub vendor: Option<Vendor>,
    /// It runs at a service, so its window is large and it stops by itself.
    pub hosted: bool,
    pub price: Option<Price>,
    pub effort: Option<Effort>,
}

impl Model {
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider_name, self.name)
            .trim_end_matches('/')
            .to_owned()
    }

    pub fn is_from(&self, vendor: Vendor) -> bool {
        self.vendor == Some(vendor)
    }
}

pub fn for_role(caller: &Caller, role: &str, tier: Tier) -> Result<Model> {
    let settings = &caller.settings;
    let tier = tier.min(settings.models.max_tier.unwrap_or(tier));
    let Some(id) = chosen(caller, role, tier) else {
        bail!("{}", how_to_set_up(caller))
    };

    let effort = [role, tier.name(), "default"]
        .iter()
        .find_map(|key| settings.effort.get(*key))
        .copied();
    Ok(Model {
        effort,
        ..named(caller, &id)?
    })
}

/// Whether nothing says which model to use.
pub fn is_unset(caller: &Caller) -> bool {
    chosen(caller, "", Tier::Standard).is_none()
}

fn chosen(caller: &Caller, role: &str, tier: Tier) -> Option<String> {
    let models = &caller.settings.models;
    let of_tier = match tier {
        Tier::Fast => &models.fast,
        Tier::Standard => &models.standard,
        Tier::Judgment => &models.judgment,
    };

    // Somebody who has named one model wants their code to go there, and not to whichever key is about.
    let named = [
        of_tier,
        &models.default,
        &models.standard,
        &models.judgment,
        &models.fast,
    ];
    if let Some(id) = caller
        .settings
        .roles
        .get(role)
        .or(named.into_iter().flatten().next())
    {
        return Some(id.clone());
    }

    // A gateway's token is mostly there for Claude Code, so it comes after every vendor's own key.
    let is_set = |name: &str| caller.env.get(name).is_some();
    let has_key = |service: &&Service| {
        service
            .key_variables
            .iter()
            .any(|name| *name != ANTHROPIC_TOKEN && is_set(name))
            || caller.settings.providers.contains_key(service.name)
    };
    let has_token = |service: &&Service| service.key_variables.iter().any(|name| is_set(name));
    let mut usable = SERVICES
        .iter()
        .filter(has_key)
        .chain(SERVICES.iter().filter(has_token));
    usable.find_map(|service| {
        Some(format!(
            "{}/{}",
            service.name, service.defaults?[tier as usize]
        ))
    })
}

/// The known agents that are on the caller's PATH.
pub fn installed_agents(caller: &Caller) -> Vec<&'static str> {
    AGENTS
        .iter()
        .filter(|agent| caller.env.which(agent.command[0]).is_some())
        .map(|agent| agent.name)
        .collect()
}

fn how_to_set_up(caller: &Caller) -> String {
    let path = caller.settings_path.display();
    let keys = "ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY where you start the editor or the command";

    let installed = installed_agents(caller);
    if let Some(agent) = installed.first() {
        return format!(
            "No model is set up, but you have {}. To use that, put this in {path}, or run `socratic doctor`:\n[models]\ndefault = \"{agent}\"\nOr set {keys}. Then retry.",
            installed.join(" and ")
        );
    }

    let lacks_adapter = AGENTS
        .iter()
        .find(|agent| caller.env.which(agent.name).is_some());
    let adapter = lacks_adapter
        .and_then(|agent| {
            Some(format!(
                " To use your `{}` instead, run `{}`.",
                agent.name,
                installer(agent.command[0])?
            ))
        })
        .unwrap_or_default();
    format!(
        "No model is set up. Set {keys}, or name a local model in {path}:\n[models]\ndefault = \"ollama/MODEL\"\nThen retry.{adapter}"
    )
}

pub fn named(caller: &Caller, id: &str) -> Result<Model> {
    let (provider_name, name) = id.split_once('/').unwrap_or((id, ""));
    let provider = caller
        .settings
        .providers
        .get(provider_name)
        .cloned()
        .unwrap_or_default();
    let agent = AGENTS.iter().find(|agent| agent.name == provider_name);

    // An entry that gives both its API and its address is the user's own, whatever its name, unless it is a maker's.
    let is_own = provider.api.is_some() && provider.base_url.is_some();
    let service = SERVICES
        .iter()
        .find(|service| service.name == provider_name);
    let service =
        service.filter(|service| !is_own || service.defaults.is_some() || service.runs_locally());

    let usual_api = match service {
        Some(service) if service.vendor == Vendor::Vertex && name.starts_with("claude") => {
            Some(Api::Anthropic)
        }
        Some(service) => Some(service.api),
        None => agent.map(|_| Api::Acp),
    };
    let api = provider
        .api
        .or(usual_api)
        .ok_or_else(|| no_such_provider(caller, id, provider_name))?;

    let mut model = Model {
        provider_name: provider_name.to_owned(),
        name: name.to_owned(),
        api,
        address: None,
        provider,
        vendor: None,
        hosted: true,
        price: caller
            .settings
            .prices
            .get(id)
            .copied()
            .or(Price::listed(id)),
        effort: None,
    };
    if let Some(agent) = agent.filter(|_| model.provider.command.is_empty()) {
        model.provider.command = agent
            .command
            .iter()
            .map(|word| (*word).to_owned())
            .collect();
    }
    if matches!(api, Api::Acp | Api::Script) {
        return Ok(model);
    }

    if name.is_empty() {
        bail!(
            "`{id}` in {} names no model. Write {provider_name}/MODEL.",
            caller.settings_path.display()
        );
    }
    locate(&mut model, service, caller)?;
    Ok(model)
}

fn no_such_provider(caller: &Caller, id: &str, name: &str) -> anyhow::Error {
    let (entries, path) = (&caller.settings.providers, caller.settings_path.display());
    if entries.contains_key(name) {
        return anyhow!("[providers.{name}] in {path} needs an `api`, such as \"openai\".");
    }

    let built_in = SERVICES
        .iter()
        .map(|service| service.name)
        .chain(AGENTS.iter().map(|agent| agent.name));
    let names: Vec<&str> = entries.keys().map(String::as_str).chain(built_in).collect();
    anyhow!(
        "`{id}` in {path} names no provider. Write provider/model, with one of: {}.",
        names.join(", ")
    )
}

/// The service whose address an entry without one gets: the one that made its API.
fn maker_of(api: Api) -> Option<&'static Service> {
    let api = if api == Api::Openai {
        Api::OpenaiResponses
    } else {
        api
    };
    SERVICES.iter().find(|service| service.api == api)
}

/// Settles the model's address, who serves it there, and where its key comes from.
fn locate(model: &mut Model, named: Option<&'static Service>, caller: &Caller) -> Result<()> {
    let entry = format!(
        "[providers.{}] in {}",
        model.provider_name,
        caller.settings_path.display()
    );
    let given = model.provider.base_url.clone();
    let service = named.or(maker_of(model.api).filter(|_| given.is_none()));

    // Many servers speak this API, so a missing address must not send the code to OpenAI.
    let is_guess = |service: &&Service| {
        named.is_none()
            && model.api == Api::Openai
            && service.address_from_variable(&caller.env).is_none()
    };
    let typed = match (&given, service.filter(|service| !is_guess(service))) {
        (Some(given), _) => given.clone(),
        (None, Some(service)) => service.address(&caller.env).map_err(|variable| {
            anyhow!(
                "{} needs {variable}. Set it, or give a `base_url` under {entry}.",
                model.id()
            )
        })?,
        (None, None) => bail!("{entry} needs a `base_url`, such as \"http://127.0.0.1:8080/v1\"."),
    };
    let address = Address::parse(&typed, model.api).with_context(|| {
        format!(
            "The address of {} is not a URL. Check `base_url` under {entry}, and its variable",
            model.id()
        )
    })?;

    let at_host = SERVICES
        .iter()
        .find(|service| service.has_host(address.host()));
    let service = service.or(at_host);
    model.vendor = at_host.or(service).map(|service| service.vendor);
    model.hosted = matches!(model.api, Api::Anthropic | Api::Gemini)
        || service.is_some_and(|service| !service.runs_locally())
        || (address.is_public() && service.is_none() && model.api != Api::Ollama);
    model.address = Some(address.completed(model.api, model.is_from(Vendor::Azure)));

    // A vendor's key goes only to that vendor's own entry or address.
    if let Some(service) = service
        && model.provider.api_key_env.is_none()
        && model.provider.api_key_command.is_none()
    {
        let set = service
            .key_variables
            .iter()
            .find(|name| caller.env.get(name).is_some());
        let needed = service
            .key_variables
            .first()
            .filter(|_| model.provider.headers.is_empty());
        model.provider.api_key_env = set.or(needed).map(|name| (*name).to_owned());
        if service.vendor == Vendor::Vertex {
            model.provider.api_key_command = Some(CommandLine::Line(
                "gcloud auth print-access-token".to_owned(),
            ));
        }
    }
    Ok(())
}
