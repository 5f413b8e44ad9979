//! Controls the stock app-server as one of its clients. The stock terminal UI is another, and
//! reaches the server through our relay, which alone sees what thread it is on.
//!
//! ```text
//! terminal UI ── relay ──┐
//!                        ├── codex app-server
//! session ────── link ───┘
//! ```

mod arguments;
mod events;
mod input;
mod launch;
mod link;
mod locks;
mod options;
mod outcome;
mod pause;
mod plan;
mod relay;
mod session;
mod settings;
mod ui;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::console::Console;
use longhouse_control::{
    Driver, KeptOption, KeptSettings, LiveSession, McpServer, Result, Run, SessionWriter, Syntax, UserSetting,
    async_trait,
};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Phase, Support};
use longhouse_core::{Environment, NativeId, ProviderId};

pub(super) use self::settings::model_provider;
use super::console::Exec;
use super::root;
use super::source::Home;
use crate::common::mcp_entry::mcp_entry;

/// The driver of Codex.
#[derive(Clone, Copy, Debug)]
pub struct CodexDriver;

impl Capability for CodexDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let mechanism = match (mode, action) {
            (Mode::Helm, Action::Launch | Action::Reattach) => "its terminal UI, relayed to its app-server",
            (Mode::Helm, Action::DetachedLaunch) => "thread/start on its app-server",
            (Mode::Helm, Action::Send) => "turn/start",
            (Mode::Helm, Action::Steer) => "turn/steer",
            (Mode::Helm, Action::Interrupt) => "turn/interrupt",
            (Mode::Helm, Action::Answer) => "a reply to its app-server's request",
            (Mode::Helm, Action::Resume) => "thread/resume",
            (Mode::Helm, Action::Terminate) => "a signal to its verified process",
            (_, Action::Console) => return Exec.support(),
            _ => return Support::No { reason: "Codex is controlled only through its app-server" },
        };
        Support::Yes { mechanism, level: Level::Verified }
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("0.177.3")
    }
}

#[async_trait]
impl Driver for CodexDriver {
    fn provider(&self) -> ProviderId {
        ProviderId::new("codex")
    }

    fn oldest_version(&self) -> Option<[u32; 3]> {
        Some(launch::OLDEST)
    }

    fn restricts(&self, kept: &KeptSettings) -> bool {
        kept.args.iter().any(|arg| arg != "--ask-for-approval=never")
    }

    fn asking_args(&self) -> Option<&'static [&'static str]> {
        Some(&["--sandbox=read-only", "--ask-for-approval=on-request"])
    }

    fn session_writer(&self) -> Option<&dyn SessionWriter> {
        Some(&super::writer::Writer)
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        options::KEPT
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["CODEX_HOME", "CODEX_SQLITE_HOME"]
    }

    fn replaces_plain_command(&self, args: &[String], _: &Utf8Path) -> bool {
        arguments::Arguments::parse(args).is_ok()
    }

    /// Codex calls a tool that is annotated as read-only without asking.
    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let file = root(environment).join("config.toml");
        vec![UserSetting::new(file, Syntax::Toml, &["mcp_servers", &server.name], mcp_entry(server))]
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        Ok(launch::start(run).await?)
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(&Exec)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        Home::new(root(environment)).newest_rollout(session)
    }

    fn live_sessions(&self, environment: &Environment) -> Vec<LiveSession> {
        let held = locks::held(&root(environment)).into_iter();
        held.map(|(thread, process)| LiveSession::new(thread, Phase::Unknown, Some(process))).collect()
    }
}
