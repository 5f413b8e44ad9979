//! omp, as of 18.2.3.

pub(super) mod background;

use longhouse_core::{Environment, ProviderId};
use serde_json::json;

use super::{API_KEY, TITLE, labelled, mcp_servers};
use crate::model::{Dialect, Intent, Request, ToolCall};
use crate::world::account::read_settings;
use crate::{Account, Config, Permissions, Profile, Site};

/// omp. No setting stops it asking for its model catalogue; the world's proxy refuses, and it goes on.
#[derive(Clone, Copy, Debug)]
pub struct Omp;

impl Profile for Omp {
    fn provider(&self) -> ProviderId {
        ProviderId::new("omp")
    }

    fn program(&self) -> &'static str {
        "omp"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("bun")
    }

    fn config(&self, site: &Site) -> Config {
        // JSON is also YAML.
        let models = json!({"providers": {"scripted": {
            "baseUrl": format!("{}/v1", site.model_url),
            "api": "openai-completions",
            "apiKey": API_KEY,
            "models": [{"id": "scripted", "name": "scripted", "contextWindow": 200_000, "maxTokens": 4096}],
        }}});
        let settings = json!({
            "modelRoles": {"default": "scripted/scripted"},
            "disabledProviders": [
                // It would look for these on their usual local ports, where the user may run real models.
                "ollama", "llama.cpp", "lm-studio",
                // It would ask these for their models, even with no key.
                "alibaba-coding-plan", "charm-hyper", "commandcode", "kilo", "venice", "zenmux",
            ],
            "startup": {"setupWizard": false, "checkUpdate": false, "changelogMode": "hidden"},
            "marketplace": {"autoUpdate": "off"},
            "retry": {"enabled": false},
            "tools": {"approval": {"bash": match site.permissions {
                Permissions::Allowed => "allow",
                Permissions::Asked => "prompt",
            }}},
        });
        Config::default()
            .file(".omp/agent/models.yml", models)
            .file(".omp/agent/config.yml", settings)
            .file(".omp/agent/mcp.json", json!({"mcpServers": mcp_servers(site)}))
    }

    fn has_health_check(&self) -> bool {
        true
    }

    fn account(&self) -> Option<Account> {
        Some(own_account)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--print", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

fn own_account(site: &Site, person: &Environment) -> Config {
    let root = person.folder("PI_CODING_AGENT_DIR", ".omp/agent");
    let config = Omp
        .config(site)
        .inherit(person, |name| name.ends_with("_API_KEY"))
        .adopt(".omp/agent/config.yml", &read_settings(&root.join("config.yml")), &["modelRoles", "disabledProviders"])
        .adopt(".omp/agent/models.yml", &read_settings(&root.join("models.yml")), &["providers"]);
    ["agent.db", "agent.db-wal"]
        .iter()
        .fold(config, |config, name| config.copy(&format!(".omp/agent/{name}"), &root.join(name)))
}

impl Dialect for Omp {
    fn call(&self, intent: Intent, request: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("bash", json!({"command": command})),
            Intent::Ask { question, options } => {
                let asked = json!({"id": "q1", "question": question, "options": labelled(&options)});
                ToolCall::new("ask", json!({"questions": [asked]}))
            }
            Intent::Mcp { server, tool, input } => {
                let name = format!("mcp__{server}_{tool}");
                if request.offers(&name) {
                    return ToolCall::new(name, input);
                }
                // By default an MCP tool is a device, which is called by writing to it.
                ToolCall::new("write", json!({"path": format!("xd://{name}"), "content": input.to_string()}))
            }
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}
