//! OpenCode, as of 1.19.5.

use longhouse_core::{Environment, ProviderId};
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, SUMMARY, TITLE, labelled, read_settings};
use longhouse_qualify::{AccountConfig, CliConfig, McpServerEntry, Permissions, Profile, TerminalUi, WorldSetup};
use serde_json::{Value, json};

use super::flavour::{Flavour, OPENCODE};

/// The profile of OpenCode. Sessions that `opencode run` makes cannot ask questions.
#[derive(Clone, Copy, Debug)]
pub struct OpenCodeProfile;

impl Profile for OpenCodeProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("opencode")
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        OPENCODE.scripted_config("@opencode-ai/plugin", setup)
    }

    fn has_health_check(&self) -> bool {
        true
    }

    fn account(&self) -> Option<AccountConfig> {
        Some(own_account)
    }

    fn terminal_ui(&self) -> Option<TerminalUi> {
        Some(TerminalUi { prompt_flag: "--prompt", permission_word: "Reject", asks_questions: true })
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["run", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(Self)
    }
}

impl Flavour {
    /// The settings with which it talks to the scripted model, and downloads nothing.
    pub(crate) fn scripted_config(self, plugin_package: &str, setup: &WorldSetup) -> CliConfig {
        let local = |server: &McpServerEntry| {
            let command: Vec<_> = [server.program.to_string()].into_iter().chain(server.arguments.clone()).collect();
            json!({"type": "local", "command": command})
        };
        let settings = json!({
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/scripted",
            "small_model": "scripted/scripted",
            "enabled_providers": ["scripted"],
            "autoupdate": false,
            "share": "disabled",
            "lsp": false,
            "formatter": false,
            "permission": match setup.permissions {
                Permissions::Allowed => json!({"bash": "allow", "external_directory": "allow"}),
                Permissions::Asked => json!({"bash": "ask"}),
            },
            "mcp": setup.mcp_servers.iter().map(|server| (&server.name, local(server))).collect::<Value>(),
            "provider": {"scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{}/v1", setup.model_url), "apiKey": API_KEY},
                "models": {"scripted": {"limit": {"context": 200_000, "output": 8000}}},
            }},
        });
        // It downloads its plugin package into this folder unless that looks installed.
        let package = json!({"dependencies": {plugin_package: "*"}});
        let folder = format!(".config/{}", self.name);
        let mut config = CliConfig::default()
            .file(format!("{folder}/{}.json", self.name), settings)
            .file(format!("{folder}/package-lock.json"), json!({"lockfileVersion": 3, "packages": {"": package}}))
            .file(format!("{folder}/package.json"), package)
            .file(format!("{folder}/node_modules/.keep"), "");
        for feature in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
            config = config.variable(self.variable(&format!("DISABLE_{feature}")), "1");
        }
        config
    }
}

fn own_account(setup: &WorldSetup, person: &Environment) -> CliConfig {
    let settings = read_settings(&person.folder("XDG_CONFIG_HOME", ".config").join("opencode/opencode.json"));
    let logins = person.folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json");
    OpenCodeProfile
        .config(setup)
        // It needs its catalogue for a real model, and its plugins for a subscription's login.
        .without(|name| name.ends_with("MODELS_FETCH") || name.ends_with("DEFAULT_PLUGINS"))
        .inherit(person, |name| name.ends_with("_API_KEY"))
        .copy_keys(
            ".config/opencode/opencode.json",
            &settings,
            &["model", "small_model", "enabled_providers", "provider"],
        )
        .copy(".local/share/opencode/auth.json", &logins)
}

impl Dialect for OpenCodeProfile {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("bash", json!({"command": command, "description": "Run it"})),
            Intent::Ask { question, options } => {
                let asked = json!({"question": question, "header": "Choice", "options": labelled(&options)});
                ToolCall::new("question", json!({"questions": [asked]}))
            }
            Intent::Mcp { server, tool, input } => ToolCall::new(format!("{server}_{tool}"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        let instructions = request.messages.first().filter(|_| request.tools.is_empty())?;
        let opening: String = instructions.text.chars().take(200).collect();
        Some(if opening.to_lowercase().contains("title") { TITLE } else { SUMMARY }.to_owned())
    }
}
