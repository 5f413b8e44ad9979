//! Cline, as of 3.0.76.

use longhouse_core::ProviderId;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, TITLE, mcp_servers};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};
use serde_json::json;

pub(super) struct ClineProfile;

impl Profile for ClineProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("cline")
    }

    fn program(&self) -> &'static str {
        "cline"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        const PROVIDER: &str = "openai-compatible";
        let url = format!("{}/v1", setup.model_url);
        let providers = json!({"version": 1, "lastUsedProvider": PROVIDER, "modes": {}, "providers": {PROVIDER: {
            "settings": {"provider": PROVIDER, "apiKey": API_KEY, "model": "scripted", "baseUrl": url},
            "updatedAt": "2026-01-01T00:00:00.000Z",
            "tokenSource": "manual",
        }}});
        CliConfig::default()
            .file(".cline/data/settings/providers.json", providers)
            .file(".cline/data/settings/cline_mcp_settings.json", json!({"mcpServers": mcp_servers(setup)}))
            .variable("CLINE_PROVIDER", PROVIDER)
            .variable("CLINE_API_KEY", API_KEY)
            .variable("CLINE_NO_AUTO_UPDATE", "1")
    }

    fn allowing_arguments(&self) -> &'static [&'static str] {
        &["--auto-approve", "true"]
    }

    fn asks_questions(&self) -> bool {
        false
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--act", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

impl Dialect for ClineProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("run_commands", json!({"commands": [command]})),
            Intent::Ask { question, options } => {
                ToolCall::new("ask_question", json!({"question": question, "options": options}))
            }
            Intent::Mcp { server, tool, input } => ToolCall::new(format!("{server}__{tool}"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}
