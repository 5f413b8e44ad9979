//! `cline --acp`. It ignores the MCP servers of `session/new`, so it has ours only after `setup`.

use camino::Utf8PathBuf;
use longhouse_control::{KeptOption, McpServer, Program, Result, Syntax, UserSetting};
use longhouse_core::control::Refusal;
use longhouse_core::{Environment, NativeId, ProviderId};

use super::{DATA_VARIABLE, data};
use crate::acp::{AcpAgent, Launch};
use crate::common::mcp_entry::mcp_setting;

const KEPT_OPTIONS: &[KeptOption] = &[KeptOption::switch(&["--plan", "-p"]).replaced_by(&["--act"])];

pub(super) struct ClineAgent;

impl AcpAgent for ClineAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new("cline")
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        // It would accept the mode, and go on with the tools of `act`.
        if launch.resumes && launch.mode == Some("plan") {
            let reason = "over ACP, Cline cannot go on in plan mode; give it --act, or resume it without --detach";
            return Err(Refusal::Unsupported(reason).into());
        }
        // By default a daemon that outlives it would run the session.
        Ok(launch.program("cline")?.env("CLINE_SESSION_BACKEND_MODE", "local").args(["--acp"]).args(launch.args))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        Some(data(environment).sessions.join(format!("{session}/{session}.json"))).filter(|file| file.is_file())
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("3.0.76")
    }

    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[("--plan", "plan"), ("-p", "plan"), ("--act", "act")]
    }

    fn permissive_options(&self) -> &'static [&'static str] {
        &["--auto-approve", "--yolo", "-y"]
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["CLINE_DIR", DATA_VARIABLE, "CLINE_SESSION_DATA_DIR"]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let default = || data(environment).root.join("settings/cline_mcp_settings.json");
        let file = environment.variable("CLINE_MCP_SETTINGS_PATH").map_or_else(default, Utf8PathBuf::from);
        vec![mcp_setting(file, Syntax::Json, server)]
    }
}
