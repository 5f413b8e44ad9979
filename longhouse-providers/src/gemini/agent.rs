//! `gemini --acp`.

use camino::Utf8PathBuf;
use longhouse_control::{KeptOption, McpServer, Program, Result, Syntax, UserSetting};
use longhouse_core::{ArchiveSource, Environment, NativeId, ProviderId};

use super::source::Store;
use super::{HOME_VARIABLE, root};
use crate::acp::{AcpAgent, Launch};
use crate::common::mcp_entry::mcp_setting;

const KEPT_OPTIONS: &[KeptOption] = &[
    KeptOption::level(&["--approval-mode"], &["plan", "default"], &["auto_edit"]).replaced_by(&["--yolo", "-y"]),
    KeptOption::switch(&["--sandbox", "-s"]),
    KeptOption::value(&["--policy"]).accumulating().path(),
    KeptOption::value(&["--admin-policy"]).accumulating().path(),
    KeptOption::value(&["--allowed-mcp-server-names"]),
    KeptOption::value(&["--extensions", "-e"]),
    KeptOption::value(&["--include-directories"]).accumulating().granting(),
];

pub(super) struct GeminiAgent;

impl AcpAgent for GeminiAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new("gemini")
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        Ok(launch.program("gemini")?.args(["--acp"]).args(launch.args))
    }

    /// A file's name ends with the first eight characters of the id.
    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        let ending = format!("-{session:.8}");
        let mut files = Store::at(&root(environment)).discover().sources.into_iter().map(|source| source.path);
        files.find(|file| file.file_stem().is_some_and(|stem| stem.ends_with(&ending)))
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("0.72.0")
    }

    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("--approval-mode=plan", "plan"),
            ("--approval-mode=default", "default"),
            ("--approval-mode=auto_edit", "autoEdit"),
            ("--approval-mode=yolo", "yolo"),
            ("--yolo", "yolo"),
            ("-y", "yolo"),
        ]
    }

    fn permissive_options(&self) -> &'static [&'static str] {
        &["--allowed-tools"]
    }

    fn session_option(&self) -> Option<&'static str> {
        Some("proceed_always")
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        vec![mcp_setting(root(environment).join("settings.json"), Syntax::Jsonc, server)]
    }

    fn retention_days(&self) -> Option<u32> {
        Some(30)
    }
}
