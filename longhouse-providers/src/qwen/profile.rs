//! Qwen Code, as of 0.24.4.

use longhouse_core::ProviderId;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, TITLE, mcp_servers, one_question};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};
use serde_json::json;

pub(super) struct QwenProfile;

impl Profile for QwenProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("qwen")
    }

    fn program(&self) -> &'static str {
        "qwen"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        let allowed: &[&str] = if setup.permissions == Permissions::Allowed { &["run_shell_command"] } else { &[] };
        let settings = json!({
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false},
            // These make requests of their own.
            "ui": {"enableFollowupSuggestions": false},
            "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
            "permissions": {"allow": allowed},
            "mcpServers": mcp_servers(setup),
        });
        CliConfig::default()
            .file(".qwen/settings.json", settings)
            .variable("OPENAI_API_KEY", API_KEY)
            .variable("OPENAI_BASE_URL", format!("{}/v1", setup.model_url))
            .variable("OPENAI_MODEL", "scripted")
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--prompt", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

impl Dialect for QwenProfile {
    fn call(&self, intent: Intent, request: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("run_shell_command", json!({"command": command})),
            Intent::Ask { question, options } => ToolCall::new("ask_user_question", one_question(&question, &options)),
            Intent::Mcp { server, tool, input } => {
                let name = format!("mcp__{server}__{tool}");
                if request.offers(&name) {
                    return ToolCall::new(name, input);
                }
                ToolCall::new("tool_call", json!({"name": name, "arguments": input}))
            }
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}
