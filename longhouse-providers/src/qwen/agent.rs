//! `qwen --acp`.

use camino::Utf8PathBuf;
use longhouse_control::{KeptOption, McpServer, Program, Result, Syntax, UserSetting};
use longhouse_core::control::Wait;
use longhouse_core::{Environment, NativeId, ProviderId};
use serde_json::{Value, json};

use super::{HOME_VARIABLE, RUNTIME_VARIABLE, folder, sessions_root};
use crate::acp::{self, AcpAgent, Decision, Launch, Request};
use crate::common::files;
use crate::common::mcp_entry::mcp_setting;

const KEPT_OPTIONS: &[KeptOption] = &[
    KeptOption::level(&["--approval-mode"], &["plan", "default"], &["auto-edit"]).replaced_by(&["--yolo", "-y"]),
    KeptOption::switch(&["--sandbox", "-s"]),
    KeptOption::switch(&["--safe-mode"]),
    KeptOption::list(&["--core-tools"]),
    KeptOption::list(&["--exclude-tools"]).accumulating(),
    KeptOption::list(&["--allowed-mcp-server-names"]),
    KeptOption::list(&["--extensions", "-e"]),
    KeptOption::value(&["--include-directories", "--add-dir"]).accumulating().granting(),
];

pub(super) struct QwenAgent;

impl AcpAgent for QwenAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new("qwen")
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        Ok(launch.program("qwen")?.args(["--acp"]).args(launch.args))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        files::in_any_folder(&sessions_root(environment).join("projects"), &format!("chats/{session}.jsonl"))
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("0.24.4")
    }

    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("--approval-mode=plan", "plan"),
            ("--approval-mode=default", "default"),
            ("--approval-mode=auto-edit", "auto-edit"),
            ("--approval-mode=auto", "auto"),
            ("--approval-mode=yolo", "yolo"),
            ("--yolo", "yolo"),
            ("-y", "yolo"),
        ]
    }

    fn permissive_options(&self) -> &'static [&'static str] {
        &["--allowed-tools"]
    }

    /// Questions come as a request for a permission, whose response has the answers by their places.
    fn own_request(&self, method: &str, params: &Value) -> Option<Request> {
        let questions = acp::questions(&params["toolCall"]["_meta"]["qwenQuestions"]);
        if method != "session/request_permission" || questions.is_empty() {
            return None;
        }
        Some(Request::new(Wait::questions("", questions.clone()), move |decision| {
            let Decision::Answers(answers) = decision else { return Ok(json!({"outcome": {"outcome": "cancelled"}})) };
            let picks = questions.iter().zip(answers).map(|(question, answer)| question.picks(answer).join(", "));
            let answers: Value = picks.enumerate().map(|(place, picks)| (place.to_string(), picks)).collect();
            Ok(json!({"outcome": {"outcome": "selected", "optionId": "proceed_once"}, "answers": answers}))
        }))
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, RUNTIME_VARIABLE]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let file = folder(environment, environment.variable(HOME_VARIABLE)).join("settings.json");
        vec![mcp_setting(file, Syntax::Jsonc, server)]
    }
}
