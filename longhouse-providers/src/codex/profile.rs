//! Codex, as of 0.177.3.

use longhouse_core::{Environment, ProviderId};
use longhouse_qualify::model::{Dialect, Intent, Request, ToolCall};
use longhouse_qualify::support::{API_KEY, SUMMARY, TITLE, labelled};
use longhouse_qualify::{AccountConfig, CliConfig, Permissions, Profile, TerminalUi, WorldSetup};
use serde_json::{Value, json};

/// The profile of Codex.
#[derive(Clone, Copy, Debug)]
pub struct CodexProfile;

impl Profile for CodexProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new("codex")
    }

    fn program(&self) -> &'static str {
        "codex"
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        let url = setup.model_url;
        let model = format!(
            r#"model = "gpt-6.3-astra"
model_provider = "scripted"

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
wire_api = "responses"
http_headers.Authorization = "Bearer {API_KEY}"
request_max_retries = 0
stream_max_retries = 0
"#
        );
        settings(setup, &model)
    }

    fn has_health_check(&self) -> bool {
        true
    }

    fn turn_of(&self, request: &Request) -> Option<String> {
        metadata(request)["turn_id"].as_str().map(String::from)
    }

    fn account(&self) -> Option<AccountConfig> {
        Some(own_account)
    }

    fn terminal_ui(&self) -> Option<TerminalUi> {
        // It asks questions only in its Plan mode, which has no flag.
        Some(TerminalUi { prompt_flag: "--", permission_word: "proceed", asks_questions: false })
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["exec", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, permissions: Permissions) -> Box<dyn Dialect> {
        Box::new(Tools { permissions })
    }
}

fn settings(setup: &WorldSetup, model: &str) -> CliConfig {
    let (approval, sandbox) = match setup.permissions {
        Permissions::Allowed => ("never", "danger-full-access"),
        Permissions::Asked => ("on-request", "read-only"),
    };
    // JSON's strings, and lists of them, are also TOML's.
    let workspace = json!(setup.workspace);
    // Without the last feature, it waits for the answer to a question only in Plan mode.
    let mut settings = format!(
        r#"approval_policy = "{approval}"
sandbox_mode = "{sandbox}"
check_for_update_on_startup = false
analytics.enabled = false
suppress_unstable_features_warning = true
features = {{ plugins = false, apps = false, daemon_auto_start = false, default_mode_request_user_input = true }}
{model}
[projects.{workspace}]
trust_level = "trusted"
"#
    );
    for server in setup.mcp_servers {
        let name = json!(server.name);
        let program = json!(server.program);
        let arguments = json!(server.arguments);
        settings += &format!("\n[mcp_servers.{name}]\ncommand = {program}\nargs = {arguments}\n");
        // Without `required`, a turn may start before the server has listed its tools.
        settings += "required = true\ndefault_tools_approval_mode = \"approve\"\n";
    }
    CliConfig::default().file(".codex/config.toml", settings)
}

fn own_account(setup: &WorldSetup, person: &Environment) -> CliConfig {
    let root = person.folder("CODEX_HOME", ".codex");
    let theirs = std::fs::read_to_string(root.join("config.toml")).unwrap_or_default();
    let mut model: toml::Table = theirs.parse().unwrap_or_default();
    model.retain(|key, _| ["model", "model_provider", "model_providers"].contains(&key));
    settings(setup, &model.to_string())
        .inherit(person, |name| name.ends_with("_API_KEY"))
        .copy(".codex/auth.json", &root.join("auth.json"))
}

fn metadata(request: &Request) -> Value {
    request.headers.get("x-codex-turn-metadata").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

struct Tools {
    permissions: Permissions,
}

impl Dialect for Tools {
    fn call(&self, intent: Intent, request: &Request) -> ToolCall {
        // Current models run in code mode, where most tools are reached from JavaScript.
        let is_direct = request.offers("exec_command");
        let scripted = |tool: &str, input| ToolCall::new("exec", json!(format!("text(await tools.{tool}({input}))")));
        match intent {
            Intent::Shell { command } => {
                let mut input = json!({"cmd": command});
                // Codex asks only when the model wants to leave the sandbox.
                if self.permissions == Permissions::Asked {
                    input["sandbox_permissions"] = json!("require_escalated");
                    input["justification"] = json!("May I run this?");
                }
                if is_direct { ToolCall::new("exec_command", input) } else { scripted("exec_command", input) }
            }
            Intent::Ask { question, options } => {
                let asked =
                    json!({"id": "q1", "header": "Choice", "question": question, "options": labelled(&options)});
                ToolCall::new("request_user_input", json!({"questions": [asked]}))
            }
            Intent::Mcp { server, tool, input } if is_direct => ToolCall::new(format!("mcp__{server}.{tool}"), input),
            Intent::Mcp { server, tool, input } => scripted(&format!("mcp__{server}__{tool}").replace('-', "_"), input),
            Intent::Call(call) => call,
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        let metadata = metadata(request);
        let kind = metadata["request_kind"].as_str().unwrap_or("turn");
        if kind == "compaction" || request.brings("CONTEXT CHECKPOINT COMPACTION") {
            Some(SUMMARY.to_owned())
        } else {
            let is_title = request.body["text"]["format"].to_string().contains("title");
            (is_title || kind != "turn").then(|| json!({"title": TITLE}).to_string())
        }
    }
}
