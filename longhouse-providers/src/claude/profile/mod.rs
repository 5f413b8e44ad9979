//! Claude Code, as of 2.1.358.

mod background;

use longhouse_core::{Environment, ProviderId};
use longhouse_qualify::background::Scenario;
use longhouse_qualify::model::{Dialect, Intent, Request, Speaker, ToolCall};
use longhouse_qualify::support::{API_KEY, SUMMARY, TITLE, labelled, mcp_servers, read_settings};
use longhouse_qualify::{AccountConfig, CliConfig, Permissions, Profile, TerminalUi, WorldSetup};
use serde_json::json;

/// The profile of Claude Code.
#[derive(Clone, Copy, Debug)]
pub struct ClaudeProfile;

impl Profile for ClaudeProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("claude")
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        let state = json!({
            "hasCompletedOnboarding": true,
            "theme": "dark",
            // Otherwise the terminal UI opens with an offer of auto mode.
            "hasSeenAutoDefaultNudge": true,
            // A key is approved by its last 20 characters.
            "customApiKeyResponses": {"approved": [API_KEY[API_KEY.len() - 20..]], "rejected": []},
            "projects": {setup.workspace.as_str(): {"hasTrustDialogAccepted": true}},
            "mcpServers": mcp_servers(setup),
        });
        // Rules, because `bypassPermissions` opens with a warning and is refused to root.
        let mut allow: Vec<_> = setup.mcp_servers.iter().map(|server| format!("mcp__{}", server.name)).collect();
        let mut ask = Vec::new();
        match setup.permissions {
            Permissions::Allowed => allow.extend(["Bash", "Read", "Edit", "Write", "Agent"].map(String::from)),
            Permissions::Asked => ask.push("Bash"),
        }
        let settings = json!({"permissions": {"defaultMode": "default", "allow": allow, "ask": ask}});
        CliConfig::default()
            .file(".claude.json", state)
            .file(".claude/settings.json", settings)
            .variable("ANTHROPIC_BASE_URL", setup.model_url)
            .variable("ANTHROPIC_API_KEY", API_KEY)
            .variable("DISABLE_AUTOUPDATER", "1")
            .variable("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .variable("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1")
            // Its scratch files go to /tmp otherwise, whatever TMPDIR says.
            .variable("CLAUDE_CODE_TMPDIR", setup.temporary.as_str())
    }

    fn account(&self) -> Option<AccountConfig> {
        Some(own_account)
    }

    fn terminal_ui(&self) -> Option<TerminalUi> {
        Some(TerminalUi { prompt_flag: "--", permission_word: "proceed", asks_questions: true })
    }

    fn background_scenario(&self) -> Option<Scenario> {
        Some(background::SCENARIO)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--print", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

fn own_account(setup: &WorldSetup, person: &Environment) -> CliConfig {
    let root = person.folder("CLAUDE_CONFIG_DIR", ".claude");
    let state = read_settings(&person.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    let settings = read_settings(&root.join("settings.json"));
    let is_login = |name: &str| name.starts_with("ANTHROPIC_") || name == "CLAUDE_CODE_OAUTH_TOKEN";
    ClaudeProfile
        .config(setup)
        .without(is_login)
        .inherit(person, is_login)
        .copy_keys(".claude.json", &state, &["oauthAccount", "primaryApiKey", "customApiKeyResponses"])
        .copy_keys(".claude/settings.json", &settings, &["model", "apiKeyHelper"])
        .copy(".claude/.credentials.json", &root.join(".credentials.json"))
}

impl Dialect for ClaudeProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("Bash", json!({"command": command, "description": "Run it"})),
            Intent::Ask { question, options } => {
                let options = labelled(&options);
                let asked = json!({"question": question, "header": "Choice", "multiSelect": false, "options": options});
                ToolCall::new("AskUserQuestion", json!({"questions": [asked]}))
            }
            Intent::Mcp { server, tool, input } => ToolCall::new(format!("mcp__{server}__{tool}"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        let is_title =
            || request.messages.iter().any(|said| said.role == Speaker::System && said.text.contains("title"));
        if request.brings("create a detailed summary of") {
            Some(format!("<summary>{SUMMARY}</summary>"))
        } else if request.tools.is_empty() && is_title() {
            Some(json!({"title": TITLE}).to_string())
        } else {
            // Text here would be offered in the input box as the next prompt.
            (request.tools.is_empty() || request.brings("[SUGGESTION MODE")).then(String::new)
        }
    }
}
