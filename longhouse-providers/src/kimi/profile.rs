//! Kimi Code, as of 2.1.0.

use longhouse_core::ProviderId;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, TITLE, mcp_servers, one_question};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};
use serde_json::json;

pub(super) struct KimiProfile;

impl Profile for KimiProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("kimi")
    }

    fn program(&self) -> &'static str {
        "kimi"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        CliConfig::default()
            .file(".kimi-code/mcp.json", json!({"mcpServers": mcp_servers(setup)}))
            .variable("KIMI_MODEL_NAME", "scripted")
            .variable("KIMI_MODEL_API_KEY", API_KEY)
            .variable("KIMI_MODEL_PROVIDER_TYPE", "openai")
            .variable("KIMI_MODEL_BASE_URL", format!("{}/v1", setup.model_url))
            .variable("KIMI_DISABLE_TELEMETRY", "1")
            .variable("KIMI_CODE_NO_AUTO_UPDATE", "1")
    }

    fn allowing_arguments(&self) -> &'static [&'static str] {
        &["--yolo"]
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--prompt", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

impl Dialect for KimiProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("Bash", json!({"command": command})),
            Intent::Ask { question, options } => ToolCall::new("AskUserQuestion", one_question(&question, &options)),
            Intent::Mcp { server, tool, input } => ToolCall::new(format!("mcp__{server}__{tool}"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}
