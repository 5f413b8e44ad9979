//! Controls an ACP agent: a process that speaks JSON-RPC on its standard streams, and has no terminal UI.

mod agent;
mod arguments;
mod client;
mod connection;
mod console;
mod helm;
mod modes;
mod opening;
mod recorder;
mod requests;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_control::console::Console;
use longhouse_control::{Driver, KeptOption, McpServer, Result, Run, UserSetting, async_trait};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Support};
use longhouse_core::{Environment, NativeId, ProviderId};

pub use self::agent::{AcpAgent, EndedTurn, Launch, Verdict};
use self::arguments::Arguments;
pub(super) use self::recorder::Declaration;
pub use self::requests::{Decision, Request, questions};

const CANNOT_RESUME: &str = "this agent has declared no way to go on with a session";

/// The driver of any agent that speaks the Agent Client Protocol.
#[derive(Clone)]
pub struct AcpDriver {
    agent: Arc<dyn AcpAgent>,
}

impl AcpDriver {
    /// The default of [`AcpAgent::timeout`].
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

    /// The driver of `agent`.
    pub fn new(agent: impl AcpAgent + 'static) -> Self {
        Self { agent: Arc::new(agent) }
    }
}

impl Capability for AcpDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let no = |reason| Support::No { reason };
        let mechanism = match (mode, action) {
            (_, Action::Console) => "one `session/prompt` over ACP",
            (Mode::Helm, Action::DetachedLaunch) => "`session/new` over ACP",
            (Mode::Helm, Action::Send) => "`session/prompt`",
            (Mode::Helm, Action::Interrupt) => "`session/cancel`",
            (Mode::Helm, Action::Answer) => "a reply to its request",
            (Mode::Helm, Action::Resume) if self.agent.can_resume() => "`session/resume` or `session/load`",
            (Mode::Helm, Action::Resume) => return no(CANNOT_RESUME),
            (Mode::Helm, Action::Terminate) => "a signal to its verified process",
            (_, Action::Launch) => return no("an agent has no terminal UI while it speaks ACP; add --detach"),
            (_, Action::Reattach) => return no("an agent has no terminal UI while it speaks ACP; `tail` follows it"),
            (_, Action::Steer) => return no("ACP has no way to steer a turn; interrupt it, then send"),
            _ => return no("this is done only to a Helm session"),
        };
        let level = if self.agent.tested_version().is_some() { Level::Verified } else { Level::Unproven };
        Support::Yes { mechanism, level }
    }

    fn tested_version(&self) -> Option<&'static str> {
        self.agent.tested_version()
    }
}

#[async_trait]
impl Driver for AcpDriver {
    fn provider(&self) -> ProviderId {
        self.agent.provider()
    }

    fn skips_permission_checks(&self, args: &[String]) -> bool {
        let Arguments { mode, is_permissive, .. } = Arguments::read(&*self.agent, args);
        self.agent.may_not_ask() || is_permissive || mode.as_deref().is_some_and(modes::is_permissive)
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        self.agent.kept_options()
    }

    /// The mode that asks is set through the protocol, unless the settings name another.
    fn asking_args(&self) -> Option<&'static [&'static str]> {
        (!self.agent.mode().is_some_and(modes::is_permissive)).then_some(&[])
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        self.agent.profile_variables()
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, tools: &[&str]) -> Vec<UserSetting> {
        self.agent.mcp_settings(environment, server, tools)
    }

    fn retention_days(&self) -> Option<u32> {
        self.agent.retention_days()
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        Ok(Arc::new(helm::start(Arc::clone(&self.agent), run).await?))
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(self)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        self.agent.native_state(environment, session)
    }
}
