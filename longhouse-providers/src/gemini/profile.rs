//! Gemini CLI, as of 0.72.0.

use longhouse_core::ProviderId;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, TITLE, mcp_servers, one_question};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};
use serde_json::json;

pub(super) struct GeminiProfile;

impl Profile for GeminiProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("gemini")
    }

    fn program(&self) -> &'static str {
        "gemini"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "mcpServers": mcp_servers(setup),
        });
        CliConfig::default()
            .file(".gemini/settings.json", settings)
            .variable("GEMINI_API_KEY", API_KEY)
            .variable("GOOGLE_GEMINI_BASE_URL", setup.model_url)
            .variable("GEMINI_MODEL", "gemini-2.5-flash")
            .variable("GEMINI_CLI_TRUST_WORKSPACE", "true")
    }

    fn allowing_arguments(&self) -> &'static [&'static str] {
        &["--yolo"]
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

impl Dialect for GeminiProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("run_shell_command", json!({"command": command})),
            Intent::Ask { question, options } => ToolCall::new("ask_user", one_question(&question, &options)),
            Intent::Mcp { server, tool, input } => ToolCall::new(format!("mcp_{server}_{tool}"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}
