//! `copilot --acp`.

use camino::Utf8PathBuf;
use longhouse_control::{KeptOption, McpServer, Program, Result, Syntax, UserSetting};
use longhouse_core::{Environment, NativeId, ProviderId};
use serde_json::{Value, json};

use super::HOME_VARIABLE;
use crate::acp::{AcpAgent, EndedTurn, Launch, Verdict};
use crate::common::json::text;
use crate::common::mcp_entry::{mcp_entry, mcp_setting};
use crate::common::wire::time;

const KEPT_OPTIONS: &[KeptOption] = &[
    KeptOption::level(&["--mode"], &["plan", "interactive"], &[]).replaced_by(&["--plan", "--autopilot"]),
    KeptOption::switch(&["--plan"]).replaced_by(&["--mode=", "--autopilot"]),
    KeptOption::value(&["--agent"]),
    KeptOption::list(&["--available-tools"]),
    KeptOption::list(&["--excluded-tools"]).accumulating(),
    KeptOption::list(&["--deny-tool"]).accumulating(),
    KeptOption::list(&["--deny-url"]).accumulating(),
    KeptOption::list(&["--secret-env-vars"]).accumulating(),
    KeptOption::switch(&["--disallow-temp-dir"]),
    KeptOption::switch(&["--disable-builtin-mcps"]),
    KeptOption::value(&["--disable-mcp-server"]).accumulating(),
    KeptOption::value(&["--add-dir"]).accumulating().path().granting(),
];

pub(super) struct CopilotAgent;

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.folder(HOME_VARIABLE, ".copilot")
}

impl AcpAgent for CopilotAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new("copilot")
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        let mut program = launch.program("copilot")?.args(["--acp"]);
        // This variable allows every tool, whatever the session's option `allow_all` says.
        if !launch.is_permissive {
            program = program.without_env(&["COPILOT_ALLOW_ALL"]);
        }
        // It rejects a stdio server that is named in `session/new`.
        if let Some(run) = launch.run.filter(|run| !run.mcp_servers().is_empty()) {
            let servers: Value = run.mcp_servers().iter().map(|server| (&server.name, mcp_entry(server))).collect();
            let file = run.write_private("mcp.json", json!({"mcpServers": servers}).to_string().as_bytes())?;
            program = program.args([format!("--additional-mcp-config=@{file}")]);
        }
        Ok(program.args(launch.args))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        let files = [format!("{session}/events.jsonl"), format!("{session}.jsonl")];
        files.into_iter().map(|file| root(environment).join("session-state").join(file)).find(|file| file.is_file())
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("1.0.102")
    }

    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("--mode=plan", "plan"),
            ("--plan", "plan"),
            ("--mode=interactive", "agent"),
            ("--mode=autopilot", "autopilot"),
            ("--autopilot", "autopilot"),
        ]
    }

    fn permissive_options(&self) -> &'static [&'static str] {
        &["--allow-all", "--allow-all-tools", "--allow-tool", "--yolo"]
    }

    /// It gives the error as a message. Only its log tells that from a reply with the same words.
    fn verdict(&self, turn: &EndedTurn<'_>) -> Verdict {
        let log =
            turn.last_chunk.strip_prefix("Error: ").and_then(|_| self.native_state(turn.environment, turn.session));
        let Some(log) = log else { return Verdict::Completed };
        let is_of_turn = |event: &Value| time(event["timestamp"].as_str()).is_some_and(|at| at >= turn.started_at);
        match turn.last_records(&log).into_iter().take_while(is_of_turn).find(|event| event["type"] == "session.error")
        {
            Some(error) => Verdict::Failed(text(&error["data"]["message"]).to_owned()),
            None => Verdict::NotYetWritten,
        }
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        vec![mcp_setting(root(environment).join("mcp-config.json"), Syntax::Json, server)]
    }
}
