//! `kimi acp`.

use camino::Utf8PathBuf;
use longhouse_control::{KeptOption, McpServer, Program, Result, Syntax, UserSetting};
use longhouse_core::{Environment, NativeId, ProviderId};
use serde_json::Value;

use super::HOME_VARIABLE;
use super::source::WIRE;
use crate::acp::{AcpAgent, EndedTurn, Launch, Verdict};
use crate::common::files;
use crate::common::mcp_entry::mcp_setting;
use crate::common::wire::time_from_millis;

const KEPT_OPTIONS: &[KeptOption] = &[KeptOption::switch(&["--plan"]).replaced_by(&["--auto", "--yolo", "-y"])];

pub(super) struct KimiAgent;

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.folder(HOME_VARIABLE, ".kimi-code")
}

impl AcpAgent for KimiAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new("kimi")
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        Ok(launch.program("kimi")?.args(["acp"]).args(launch.args))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        files::in_any_folder(&root(environment).join("sessions"), &format!("{session}/agents/main/{WIRE}"))
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("2.1.0")
    }

    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[("--plan", "plan"), ("--auto", "auto"), ("--yolo", "yolo"), ("-y", "yolo")]
    }

    fn session_option(&self) -> Option<&'static str> {
        Some("approve_always")
    }

    /// Only its log shows that a turn failed.
    fn verdict(&self, turn: &EndedTurn<'_>) -> Verdict {
        let log = self.native_state(turn.environment, turn.session);
        let is_the_end = |record: &Value| {
            record["type"] == "turn.ended" && time_from_millis(record["time"].as_i64()) >= Some(turn.started_at)
        };
        match log.iter().flat_map(|log| turn.last_records(log)).find(is_the_end) {
            Some(end) if end["reason"] == "failed" => {
                Verdict::Failed(end["error"]["message"].as_str().unwrap_or("no cause was given").to_owned())
            }
            Some(_) => Verdict::Completed,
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
        vec![mcp_setting(root(environment).join("mcp.json"), Syntax::Json, server)]
    }
}
