//! Controls the stock terminal UI. Text and Ctrl-C go in through its terminal. Hooks name the session,
//! acknowledge prompts and carry answers; the registry gives the phase; the transcript proves delivery.

mod background;
mod channel;
mod draft;
mod hooks;
mod input;
mod launch;
mod options;
mod outcome;
mod pause;
mod registry;
mod rules;
mod session;
pub(super) mod settings;
mod shadow;
mod text;
mod transcript;
mod turn;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::console::Console;
use longhouse_control::{
    Driver, KeptOption, KeptSettings, LiveSession, McpServer, Result, Run, SessionWriter, StatusLine, UserSetting,
    async_trait,
};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Phase, Support};
use longhouse_core::{Environment, NativeId, ProviderId};

pub(super) use self::launch::NESTING_MARKERS;
use super::console::Print;
use super::layout::PROJECTS;
use super::{root, user_settings};

/// The driver of Claude Code.
#[derive(Clone, Copy, Debug)]
pub struct ClaudeDriver;

impl Capability for ClaudeDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let mechanism = match (mode, action) {
            (Mode::Helm, Action::Launch | Action::DetachedLaunch | Action::Reattach) => {
                "its terminal UI on our terminal"
            }
            (Mode::Helm, Action::Send | Action::Steer) => "a bracketed paste, confirmed by its transcript",
            (Mode::Helm, Action::Interrupt) => "Ctrl-C on its terminal",
            (Mode::Helm, Action::Answer) => "its PermissionRequest hook",
            (Mode::Helm, Action::Resume) => "--resume",
            (_, Action::Console) => return Print.support(),
            (Mode::Helm, Action::Terminate) => "a signal to its verified process",
            _ => return Support::No { reason: "Claude Code is controlled only through its terminal UI" },
        };
        Support::Yes { mechanism, level: Level::Verified }
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("2.1.358")
    }
}

#[async_trait]
impl Driver for ClaudeDriver {
    fn provider(&self) -> ProviderId {
        ProviderId::new("claude")
    }

    fn skips_permission_checks(&self, args: &[String]) -> bool {
        args.iter().any(|arg| arg.ends_with("-dangerously-skip-permissions") || arg.ends_with("bypassPermissions"))
    }

    fn switches(&self) -> &'static [(&'static str, &'static str)] {
        &[("channel", "Send input over a private MCP channel, and not through the terminal (unproven)")]
    }

    fn oldest_version(&self) -> Option<[u32; 3]> {
        Some(launch::OLDEST)
    }

    fn restricts(&self, kept: &KeptSettings) -> bool {
        !kept.args.is_empty()
    }

    fn asking_args(&self) -> Option<&'static [&'static str]> {
        Some(&["--permission-mode=default"])
    }

    fn session_writer(&self) -> Option<&dyn SessionWriter> {
        Some(&super::writer::Writer)
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        options::KEPT
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_CONFIG_DIR"]
    }

    fn replaces_plain_command(&self, args: &[String], cwd: &Utf8Path) -> bool {
        launch::replaces_plain_command(args, cwd)
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, read_only: &[&str]) -> Vec<UserSetting> {
        user_settings::mcp(environment, server, read_only)
    }

    fn status_line(&self) -> Option<&dyn StatusLine> {
        Some(&user_settings::CommandStatusLine)
    }

    fn retention_days(&self) -> Option<u32> {
        Some(30)
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        let started = launch::start(&run).await?;
        Ok(session::Session::new(run, started))
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(&Print)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        let projects =
            root(environment).join(PROJECTS).read_dir_utf8().ok().filter(|_| launch::is_uuid(session.as_str()))?;
        projects.flatten().map(|project| project.path().join(format!("{session}.jsonl"))).find(|path| path.is_file())
    }

    fn live_sessions(&self, environment: &Environment) -> Vec<LiveSession> {
        let live = |(entry, process): (registry::Entry, _)| {
            let mut live = LiveSession::new(entry.session_id.clone(), entry.phase(), Some(process));
            if live.phase == Phase::Blocked {
                live.wait = shadow::wait(&entry, self.native_state(environment, &entry.session_id).as_deref());
            }
            live
        };
        registry::all(&root(environment)).map(live).collect()
    }
}
