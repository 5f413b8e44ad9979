//! Controls a private `opencode serve` over HTTP. The stock terminal UI is one more client of that
//! server, so nothing is ever typed for the person, and the session outlives its UI.

mod activity;
mod arguments;
mod commands;
mod events;
mod last_turn;
mod launch;
mod password_plugin;
mod relay;
mod rules;
mod session;
mod ui;
mod waits;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::console::Console;
use longhouse_control::{
    Driver, Injector, LiveSession, McpServer, Result, Run, SessionWriter, UserSetting, async_trait,
};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Phase, Receipt, Support};
use longhouse_core::{Environment, NativeId, ProviderId};

use super::console::OneShot;
use super::flavour::OPENCODE;
use super::{inject, presence};

/// The driver of OpenCode.
#[derive(Clone, Copy, Debug)]
pub struct OpenCodeDriver;

impl Capability for OpenCodeDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let mechanism = match (mode, action) {
            (Mode::Helm, Action::Launch | Action::Reattach) => "`opencode attach` to a private server",
            (Mode::Helm, Action::DetachedLaunch) => "a private `opencode serve`",
            (Mode::Helm, Action::Send) => "its server's prompt route, confirmed by its events",
            (Mode::Helm, Action::Interrupt) => "its server's abort route",
            (Mode::Helm, Action::Answer) => "its server's permission and question routes",
            (Mode::Helm, Action::Resume) => "a new server on the same session",
            (_, Action::Console) => return OneShot.support(),
            (Mode::Helm, Action::Terminate) => "an abort, then a signal to its verified process",
            (_, Action::Steer) => {
                let reason = "OpenCode has no way to steer an active turn; interrupt the turn, then send the message";
                return Support::No { reason };
            }
            _ => return Support::No { reason: "OpenCode is controlled only through a server that Longhouse started" },
        };
        Support::Yes { mechanism, level: Level::Verified }
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("1.19.5")
    }
}

#[async_trait]
impl Driver for OpenCodeDriver {
    fn provider(&self) -> ProviderId {
        ProviderId::new("opencode")
    }

    fn skips_permission_checks(&self, args: &[String]) -> bool {
        args.iter().any(|arg| arg == "--auto")
    }

    /// No option makes it ask. The rules that do are written into the session.
    fn asking_args(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn session_writer(&self) -> Option<&dyn SessionWriter> {
        Some(&super::writer::Writer)
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["OPENCODE_PERMISSION", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DB"]
    }

    fn oldest_version(&self) -> Option<[u32; 3]> {
        Some(launch::OLDEST)
    }

    fn replaces_plain_command(&self, args: &[String], _: &Utf8Path) -> bool {
        arguments::Arguments::parse(args).is_ok()
    }

    /// OpenCode reads both of its files as JSONC, and by default calls an MCP tool without asking.
    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        vec![OPENCODE.mcp_setting(environment, server)]
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        Ok(launch::start(run).await?)
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(&OneShot)
    }

    fn injector(&self) -> Option<&dyn Injector> {
        Some(self)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        presence::database_of(environment, session)
    }

    fn live_sessions(&self, environment: &Environment) -> Vec<LiveSession> {
        let guess = |session| {
            let mut live = LiveSession::new(session, Phase::Unknown, None);
            live.inferred = true;
            live
        };
        presence::recently_written(environment, jiff::Timestamp::now()).into_iter().map(guess).collect()
    }
}

#[async_trait]
impl Injector for OpenCodeDriver {
    async fn inject(&self, environment: &Environment, session: &NativeId, text: &str) -> Result<Receipt> {
        inject::inject(environment, session, text).await
    }
}
