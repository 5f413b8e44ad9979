//! What Longhouse wants in the person's own settings, and the report that a status line is given.

use jiff::Timestamp;
use longhouse_control::{McpServer, StatusLine, StatusReport, Syntax, UserSetting};
use longhouse_core::{Environment, QuotaWindow};
use serde_json::{Value, json};

use super::root;
use crate::common::mcp_entry::mcp_entry;

/// The keys of `rate_limits`, with each window's minutes.
const WINDOWS: [(&str, u64); 2] = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];

/// Claude Code asks before any MCP call that no rule allows, however the tool is annotated.
pub(super) fn mcp(environment: &Environment, server: &McpServer, read_only_tools: &[&str]) -> Vec<UserSetting> {
    let state = environment.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json");
    let rules = read_only_tools.iter().map(|tool| format!("mcp__{}__{tool}", server.name)).collect();
    vec![
        UserSetting::new(state, Syntax::Json, &["mcpServers", &server.name], mcp_entry(server)),
        setting(environment, &["permissions", "allow"], rules),
    ]
}

fn setting(environment: &Environment, keys: &[&str], value: Value) -> UserSetting {
    UserSetting::new(root(environment).join("settings.json"), Syntax::Json, keys, value)
}

pub(super) struct CommandStatusLine;

impl StatusLine for CommandStatusLine {
    fn setting(&self, environment: &Environment) -> UserSetting {
        setting(environment, &["statusLine"], json!({"type": "command"}))
    }

    fn read(&self, input: &[u8], now: Timestamp) -> Option<StatusReport> {
        let input = serde_json::from_slice::<Value>(input).ok().filter(Value::is_object)?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let mut report = StatusReport::default();
        report.session = text(&input["session_id"]);
        report.model = text(&input["model"]["display_name"]).or_else(|| text(&input["model"]["id"]));
        report.folder = text(&input["workspace"]["current_dir"]).or_else(|| text(&input["cwd"]));
        report.context_percent = percent(&input["context_window"]["used_percentage"]);
        // Only a subscriber's session has them, and only after its first response.
        for (name, minutes) in WINDOWS {
            let limit = &input["rate_limits"][name];
            let Some(used) = percent(&limit["used_percentage"]) else { continue };
            let mut window = QuotaWindow::new(format!("claude {name}"), used, now);
            window.minutes = Some(minutes);
            window.resets_at = time(&limit["resets_at"]);
            report.quota.push(window);
        }
        Some(report)
    }
}

fn percent(value: &Value) -> Option<f64> {
    value.as_f64().filter(|percent| *percent >= 0.0).map(|percent| percent.min(100.0))
}

fn time(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => text.parse().ok(),
        seconds => Timestamp::from_second(seconds.as_f64()? as i64).ok(),
    }
}
