//! The services and coding agents that need no entry in the settings.

use super::{Api, Env};
use crate::flow::Tier;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Anthropic,
    Openai,
    Gemini,
    OpenRouter,
    DeepSeek,
    Groq,
    Azure,
    Bedrock,
    Vertex,
    Ollama,
    LlamaCpp,
}

pub struct Service {
    pub name: &'static str,
    pub vendor: Vendor,
    pub api: Api,
    /// Empty where the address depends on the user's account.
    base_url: &'static str,
    url_variable: Option<&'static str>,
    /// How the names of its hosts end. An entry of any name that leads there is this service.
    hosts: &'static [&'static str],
    pub key_variables: &'static [&'static str],
    pub defaults: Option<DefaultModels>,
}

/// The model that a service's key alone gives each tier.
#[derive(Clone, Copy)]
pub struct DefaultModels {
    fast: &'static str,
    standard: &'static str,
    judgment: &'static str,
}

impl DefaultModels {
    pub fn of(self, tier: Tier) -> &'static str {
        match tier {
            Tier::Fast => self.fast,
            Tier::Standard => self.standard,
            Tier::Judgment => self.judgment,
        }
    }
}

/// A bearer token for a gateway, in place of Anthropic's own key.
pub const ANTHROPIC_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

const fn service(name: &'static str, vendor: Vendor, api: Api, base_url: &'static str) -> Service {
    Service {
        name,
        vendor,
        api,
        base_url,
        url_variable: None,
        hosts: &[],
        key_variables: &[],
        defaults: None,
    }
}

/// The default models are from the vendors' SDKs and docs as of January 2027.
pub const SERVICES: &[Service] = &[
    Service {
        url_variable: Some("ANTHROPIC_BASE_URL"),
        hosts: &["api.anthropic.com"],
        key_variables: &["ANTHROPIC_API_KEY", ANTHROPIC_TOKEN],
        defaults: Some(DefaultModels {
            fast: "claude-haiku-5-5",
            standard: "claude-sonnet-5-6",
            judgment: "claude-opus-5-6",
        }),
        ..service(
            "anthropic",
            Vendor::Anthropic,
            Api::Anthropic,
            "https://api.anthropic.com/v1",
        )
    },
    Service {
        url_variable: Some("OPENAI_BASE_URL"),
        hosts: &["api.openai.com"],
        key_variables: &["OPENAI_API_KEY"],
        defaults: Some(DefaultModels {
            fast: "gpt-6-luna",
            standard: "gpt-6.1-terra",
            judgment: "gpt-6.2-sol",
        }),
        ..service(
            "openai",
            Vendor::Openai,
            Api::OpenaiResponses,
            "https://api.openai.com/v1",
        )
    },
    Service {
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        hosts: &["generativelanguage.googleapis.com"],
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        defaults: Some(DefaultModels {
            fast: "gemini-3.5-flash-lite",
            standard: "gemini-3.8-flash",
            judgment: "gemini-3.8-flash",
        }),
        ..service(
            "gemini",
            Vendor::Gemini,
            Api::Gemini,
            "https://generativelanguage.googleapis.com/v1beta",
        )
    },
    Service {
        hosts: &["openrouter.ai"],
        key_variables: &["OPENROUTER_API_KEY"],
        ..service(
            "openrouter",
            Vendor::OpenRouter,
            Api::Openai,
            "https://openrouter.ai/api/v1",
        )
    },
    Service {
        hosts: &["api.deepseek.com"],
        key_variables: &["DEEPSEEK_API_KEY"],
        ..service(
            "deepseek",
            Vendor::DeepSeek,
            Api::Openai,
            "https://api.deepseek.com/v1",
        )
    },
    Service {
        hosts: &["api.groq.com"],
        key_variables: &["GROQ_API_KEY"],
        ..service(
            "groq",
            Vendor::Groq,
            Api::Openai,
            "https://api.groq.com/openai/v1",
        )
    },
    Service {
        url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        hosts: &[
            "openai.azure.com",
            "cognitiveservices.azure.com",
            "services.ai.azure.com",
        ],
        key_variables: &["AZURE_OPENAI_API_KEY"],
        ..service("azure", Vendor::Azure, Api::OpenaiResponses, "")
    },
    Service {
        url_variable: Some("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
        key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        ..service("bedrock", Vendor::Bedrock, Api::Anthropic, "")
    },
    service("vertex", Vendor::Vertex, Api::Gemini, ""),
    Service {
        url_variable: Some("OLLAMA_HOST"),
        ..service(
            "ollama",
            Vendor::Ollama,
            Api::Ollama,
            "http://127.0.0.1:11434",
        )
    },
    service(
        "llamacpp",
        Vendor::LlamaCpp,
        Api::Openai,
        "http://127.0.0.1:8080/v1",
    ),
];

impl Service {
    pub fn has_host(&self, host: &str) -> bool {
        self.hosts
            .iter()
            .any(|own| host == *own || host.ends_with(&format!(".{own}")))
    }

    pub fn runs_locally(&self) -> bool {
        matches!(self.vendor, Vendor::Ollama | Vendor::LlamaCpp)
    }

    pub fn address_from_variable<'e>(&self, env: &'e Env) -> Option<&'e str> {
        env.get(self.url_variable?)
    }

    /// Its address, or else the variable that has to be set for it.
    pub fn address(&self, env: &Env) -> Result<String, &'static str> {
        if let Some(address) = self.address_from_variable(env) {
            return Ok(address.to_owned());
        }

        let first =
            |names: [&'static str; 2]| names.iter().find_map(|name| env.get(name)).ok_or(names[0]);
        match self.vendor {
            Vendor::Azure => Err(self.url_variable.unwrap_or_default()),
            Vendor::Bedrock => {
                let region = first(["AWS_REGION", "AWS_DEFAULT_REGION"])?;
                Ok(format!("https://bedrock-mantle.{region}.api.aws/anthropic"))
            }
            Vendor::Vertex => {
                let project = first(["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"])?;
                let region =
                    first(["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"]).unwrap_or("global");
                let host = match region {
                    "global" => "aiplatform".to_owned(),
                    "us" | "eu" => format!("aiplatform.{region}.rep"),
                    _ => format!("{region}-aiplatform"),
                };
                Ok(format!(
                    "https://{host}.googleapis.com/v1/projects/{project}/locations/{region}"
                ))
            }
            _ => Ok(self.base_url.to_owned()),
        }
    }
}

pub struct CodingAgent {
    pub name: &'static str,
    /// The command that speaks ACP.
    pub command: &'static [&'static str],
    package: &'static str,
}

impl CodingAgent {
    pub fn program(&self) -> &'static str {
        self.command[0]
    }
}

pub const AGENTS: &[CodingAgent] = &[
    CodingAgent {
        name: "claude",
        command: &["claude-agent-acp"],
        package: "@agentclientprotocol/claude-agent-acp",
    },
    CodingAgent {
        name: "codex",
        command: &["codex-acp"],
        package: "@agentclientprotocol/codex-acp",
    },
    CodingAgent {
        name: "gemini-cli",
        command: &["gemini", "--acp"],
        package: "@google/gemini-cli",
    },
    CodingAgent {
        name: "opencode",
        command: &["opencode", "acp"],
        package: "opencode-ai",
    },
];

/// The command that installs a known agent's program.
pub fn installer(program: &str) -> Option<String> {
    let agent = AGENTS.iter().find(|agent| agent.program() == program)?;
    Some(format!("npm install -g {}", agent.package))
}

pub fn key_variables<'a>() -> impl Iterator<Item = &'a str> {
    SERVICES
        .iter()
        .flat_map(|service| service.key_variables)
        .copied()
}
