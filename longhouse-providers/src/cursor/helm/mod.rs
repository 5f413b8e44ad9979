//! Controls the stock terminal UI. Text and Ctrl-C go in through its terminal. Hooks give the phase
//! and acknowledge prompts, and a chat is trusted only once its store agrees with them.
//!
//! It follows public reports, and has been run only against a stand-in.

mod chat;
mod draft;
mod hooks;
mod launch;
mod persist;
mod session;

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_control::console::Console;
use longhouse_control::{Driver, KeptOption, LiveSession, McpServer, Result, Run, Syntax, UserSetting, async_trait};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Phase, Support};
use longhouse_core::{Environment, NativeId, ProviderId};

use super::console::Print;
use super::layout::{CHATS, Kind, config_root};
use super::store::Store;
use crate::common::mcp_entry::mcp_entry;
use crate::common::uuid::is_uuid;

const KEPT_OPTIONS: &[KeptOption] = &[
    KeptOption::level(&["--mode"], &["ask", "plan"], &[]).replaced_by(&["--plan"]),
    KeptOption::switch(&["--plan"]).replaced_by(&["--mode"]),
    KeptOption::level(&["--sandbox"], &["enabled"], &[]),
];

/// The driver of Cursor's agent CLI.
#[derive(Clone, Copy, Debug)]
pub struct CursorDriver;

impl Capability for CursorDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let no = |reason| Support::No { reason };
        let mechanism = match (mode, action) {
            (Mode::Helm, Action::Launch | Action::Reattach) => "its terminal UI on our terminal",
            (Mode::Helm, Action::Send) => "typing while it is idle, confirmed by its prompt hook",
            (Mode::Helm, Action::Interrupt) => "Ctrl-C during a generation that its hooks have named",
            (Mode::Helm, Action::Resume) => "--resume",
            (Mode::Helm, Action::Terminate) => "a signal to its verified process",
            (_, Action::Console) => return Print.support(),
            (_, Action::DetachedLaunch) => {
                return no("Cursor gives no sign of being ready before its first prompt; launch it in a terminal");
            }
            (_, Action::Steer) => {
                return no("Cursor has no way to steer an active turn; interrupt the turn, then send the message");
            }
            (_, Action::Answer) => return no("Cursor does not report what it waits for; attach, and answer there"),
            _ => return no("Cursor is controlled only through its terminal UI"),
        };
        Support::Yes { mechanism, level: Level::Unproven }
    }
}

#[async_trait]
impl Driver for CursorDriver {
    fn provider(&self) -> ProviderId {
        ProviderId::new("cursor")
    }

    fn skips_permission_checks(&self, args: &[String]) -> bool {
        args.iter().any(|arg| matches!(arg.as_str(), "--force" | "-f" | "--yolo"))
    }

    /// It asks unless it is told not to.
    fn asking_args(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &["CURSOR_CONFIG_DIR", "CURSOR_DATA_DIR"]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let file = environment.home().join(".cursor/mcp.json");
        vec![UserSetting::new(file, Syntax::Json, &["mcpServers", &server.name], mcp_entry(server)).unproven()]
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        let (chat, terminal) = launch::start(&run).await?;
        Ok(session::Session::new(run, terminal, chat))
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(&Print)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        store_of(environment, session)
    }

    fn live_sessions(&self, environment: &Environment) -> Vec<LiveSession> {
        persist::chats(environment).into_iter().map(|chat| LiveSession::new(chat, Phase::Unknown, None)).collect()
    }

    fn live_sessions_ttl(&self) -> Duration {
        Duration::from_secs(30)
    }
}

/// The store that is filed under this chat's id, and that says it is this chat.
fn store_of(environment: &Environment, chat: &NativeId) -> Option<Utf8PathBuf> {
    let workspaces = config_root(environment).join(CHATS).read_dir_utf8().ok().filter(|_| is_uuid(chat.as_str()))?;
    let stores = workspaces.flatten().map(|workspace| workspace.path().join(chat.as_str()).join(Kind::Store.name()));
    stores.filter(|store| store.is_file()).find(|store| Store::chat_at(store).as_deref() == Some(chat.as_str()))
}
