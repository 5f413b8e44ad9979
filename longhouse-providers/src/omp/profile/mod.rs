//! omp, as of 18.2.3.

mod background;

use longhouse_core::{Environment, ProviderId};
use longhouse_qualify::background::Scenario;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, TITLE, labelled, mcp_servers, read_settings};
use longhouse_qualify::{AccountConfig, CliConfig, Permissions, Profile, TerminalUi, WorldSetup};
use serde_json::json;

/// The profile of omp. No setting stops it asking for its model catalogue; the world's proxy refuses, and it goes on.
#[derive(Clone, Copy, Debug)]
pub struct OmpProfile;

impl Profile for OmpProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("omp")
    }

    fn program(&self) -> &'static str {
        "omp"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("bun")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        // JSON is also YAML.
        let models = json!({"providers": {"scripted": {
            "baseUrl": format!("{}/v1", setup.model_url),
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
            "tools": {"approval": {"bash": match setup.permissions {
                Permissions::Allowed => "allow",
                Permissions::Asked => "prompt",
            }}},
        });
        CliConfig::default()
            .file(".omp/agent/models.yml", models)
            .file(".omp/agent/config.yml", settings)
            .file(".omp/agent/mcp.json", json!({"mcpServers": mcp_servers(setup)}))
    }

    fn has_health_check(&self) -> bool {
        true
    }

    fn account(&self) -> Option<AccountConfig> {
        Some(own_account)
    }

    fn terminal_ui(&self) -> Option<TerminalUi> {
        Some(TerminalUi { prompt_flag: "--", permission_word: "Deny", asks_questions: true })
    }

    fn background_scenario(&self) -> Option<Scenario> {
        Some(background::SCENARIO)
    }

    fn unavoidable_hosts(&self) -> &[&str] {
        &["catalog.stencil.so:443"]
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--print", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

fn own_account(setup: &WorldSetup, person: &Environment) -> CliConfig {
    let root = person.folder("PI_CODING_AGENT_DIR", ".omp/agent");
    let mut config = OmpProfile
        .config(setup)
        .inherit(person, |name| name.ends_with("_API_KEY"))
        .copy_keys(
            ".omp/agent/config.yml",
            &read_settings(&root.join("config.yml")),
            &["modelRoles", "disabledProviders"],
        )
        .copy_keys(".omp/agent/models.yml", &read_settings(&root.join("models.yml")), &["providers"]);
    for name in ["agent.db", "agent.db-wal"] {
        config = config.copy(&format!(".omp/agent/{name}"), &root.join(name));
    }
    config
}

impl Dialect for OmpProfile {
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
