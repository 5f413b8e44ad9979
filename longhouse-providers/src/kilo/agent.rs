//! `kilo acp`.

use camino::Utf8PathBuf;
use longhouse_control::{KeptOption, McpServer, Program, Result, UserSetting, random_uuid};
use longhouse_core::{Environment, NativeId, ProviderId};

use super::KILO;
use crate::acp::{AcpAgent, Launch};

const KEPT_OPTIONS: &[KeptOption] = &[KeptOption::level(&["--agent"], &["ask", "plan"], &["code"])];

pub(super) struct KiloAgent;

impl AcpAgent for KiloAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new(KILO.name)
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        // It learns too late that its client is ACP, and would offer a question tool that waits for ever.
        let program = launch.program(KILO.name)?.env("KILO_CLIENT", "acp");
        // It also serves HTTP on loopback, where any user of the machine could drive it.
        Ok(program.env("KILO_SERVER_PASSWORD", random_uuid()?).args(["acp"]).args(launch.args))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        KILO.database_of(environment, session)
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("7.7.7")
    }

    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[("--agent=ask", "ask"), ("--agent=plan", "plan"), ("--agent=code", "code")]
    }

    /// Its rules alone decide, and by default they allow edits.
    fn may_not_ask(&self) -> bool {
        true
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["KILO_PERMISSION", "KILO_CONFIG", "KILO_CONFIG_DIR", "KILO_DB"]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        vec![KILO.mcp_setting(environment, server)]
    }
}
