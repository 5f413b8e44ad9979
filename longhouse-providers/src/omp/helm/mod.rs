//! Controls `omp --mode rpc`, which speaks JSON lines on its standard streams and has no terminal UI.

mod events;
mod input;
mod jobs;
mod launch;
mod rpc;
mod session;

use std::sync::Arc;

use longhouse_control::{Driver, KeptOption, KeptSettings, McpServer, Result, Run, Syntax, UserSetting, async_trait};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Support};
use longhouse_core::{Environment, ProviderId};

use crate::common::mcp_entry::mcp_entry;

/// omp is resumed by its own command, which is given these.
const KEPT_OPTIONS: &[KeptOption] = &[
    KeptOption::level(&["--approval-mode"], &["always-ask"], &["write"]).replaced_by(&["--auto-approve"]),
    KeptOption::value(&["--tools"]),
    KeptOption::switch(&["--no-tools"]).replaced_by(&["--tools"]),
    KeptOption::switch(&["--no-lsp"]),
    KeptOption::switch(&["--no-extensions"]),
    KeptOption::switch(&["--no-skills"]),
    KeptOption::value(&["--skills"]),
    KeptOption::value(&["--config"]).accumulating().path(),
    KeptOption::value(&["--hook"]).accumulating().path(),
    KeptOption::value(&["--extension", "-e"]).accumulating().path(),
    KeptOption::value(&["--add-dir"]).accumulating().path(),
];

/// The driver of omp.
#[derive(Clone, Copy, Debug)]
pub struct OmpDriver;

impl Capability for OmpDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let no = |reason| Support::No { reason };
        let mechanism = match (mode, action) {
            (Mode::Helm, Action::DetachedLaunch) => "its RPC mode",
            (Mode::Helm, Action::Send) => "the RPC command `prompt`",
            (Mode::Helm, Action::Interrupt) => "the RPC command `abort`",
            (Mode::Helm, Action::Terminate) => "a signal to its verified process",
            (Mode::Helm, Action::Launch) => return no("omp's terminal UI cannot be controlled; launch it detached"),
            (Mode::Helm, Action::Reattach) => return no("omp has no terminal UI in its RPC mode"),
            (Mode::Helm, Action::Steer) => return no("Longhouse does not steer omp; interrupt the turn, then send"),
            (Mode::Helm, Action::Answer) => return no("Longhouse does not answer omp; interrupt the turn"),
            (Mode::Helm, Action::Resume) => return no("omp is resumed only by its own command"),
            _ => return no("omp is controlled only in a detached Helm session"),
        };
        Support::Yes { mechanism, level: Level::Verified }
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("18.2.3")
    }
}

#[async_trait]
impl Driver for OmpDriver {
    fn provider(&self) -> ProviderId {
        ProviderId::new("omp")
    }

    /// omp's default mode is `yolo`, and it does not say which mode its settings chose.
    fn skips_permission_checks(&self, args: &[String]) -> bool {
        let line = format!("{} ", args.join(" ").replace('=', " "));
        let asks = ["--approval-mode always-ask ", "--approval-mode write "].iter().any(|flag| line.contains(flag));
        !asks || ["yolo ", "--auto-approve "].iter().any(|flag| line.contains(flag))
    }

    fn oldest_version(&self) -> Option<[u32; 3]> {
        Some(launch::OLDEST)
    }

    fn restricts(&self, kept: &KeptSettings) -> bool {
        !kept.args.is_empty()
    }

    fn asking_args(&self) -> Option<&'static [&'static str]> {
        Some(&["--approval-mode=always-ask"])
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["PI_CODING_AGENT_DIR", "OMP_PROFILE", "PI_PROFILE"]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let file = environment.folder("PI_CODING_AGENT_DIR", ".omp/agent").join("mcp.json");
        vec![UserSetting::new(file, Syntax::Json, &["mcpServers", &server.name], mcp_entry(server))]
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        Ok(launch::start(run).await?)
    }
}
