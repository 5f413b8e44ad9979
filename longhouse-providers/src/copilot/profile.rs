//! Copilot CLI, as of 1.0.102.

use longhouse_core::ProviderId;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{TITLE, mcp_servers};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};
use serde_json::json;

pub(super) struct CopilotProfile;

impl Profile for CopilotProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("copilot")
    }

    fn program(&self) -> &'static str {
        "copilot"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        CliConfig::default()
            .file(".copilot/mcp-config.json", json!({"mcpServers": mcp_servers(setup)}))
            .variable("COPILOT_OFFLINE", "true")
            .variable("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", setup.model_url))
            .variable("COPILOT_MODEL", "scripted")
    }

    fn allowing_arguments(&self) -> &'static [&'static str] {
        &["--allow-all-tools"]
    }

    fn asks_questions(&self) -> bool {
        false
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--prompt", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

impl Dialect for CopilotProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("bash", json!({"command": command, "description": "Run it"})),
            Intent::Ask { question, options } => {
                ToolCall::new("ask_user", json!({"question": question, "choices": options}))
            }
            Intent::Mcp { server, tool, input } => ToolCall::new(format!("{server}-{tool}"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}
