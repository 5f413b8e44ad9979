//! Grok Build, as of 1.0.41.

use longhouse_core::ProviderId;
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, TITLE, one_question};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};
use serde_json::json;

pub(super) struct GrokProfile;

impl Profile for GrokProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("grok")
    }

    fn program(&self) -> &'static str {
        "grok"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        let rule = if setup.permissions == Permissions::Allowed { "allow" } else { "ask" };
        let servers = setup.mcp_servers.iter();
        let servers = servers.map(|it| (&it.name, json!({"command": it.program, "args": it.arguments})));
        let settings = json!({
            "cli": {"auto_update": false},
            "models": {"default": "scripted"},
            "model": {"scripted": {
                "model": "scripted",
                "base_url": format!("{}/v1", setup.model_url),
                "api_key": API_KEY,
                "context_window": 128_000,
            }},
            "permission": {"rules": [{"action": rule, "tool": "bash"}]},
            "mcp_servers": servers.collect::<serde_json::Value>(),
        });
        let settings = toml::to_string(&settings).expect("the settings are a table, and hold no null");
        CliConfig::default().file(".grok/config.toml", settings)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--single", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

impl Dialect for GrokProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => {
                ToolCall::new("run_terminal_command", json!({"command": command, "description": "Run it"}))
            }
            Intent::Ask { question, options } => ToolCall::new("ask_user_question", one_question(&question, &options)),
            Intent::Mcp { server, tool, input } => {
                ToolCall::new("use_tool", json!({"tool_name": format!("{server}__{tool}"), "tool_input": input}))
            }
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        // The request for its dashboard's line offers the same tools as a turn.
        let is_for_dashboard = request.new_input().iter().any(|input| input.text.contains("dashboard line"));
        (is_for_dashboard || !request.offers("run_terminal_command")).then(|| TITLE.to_owned())
    }
}
