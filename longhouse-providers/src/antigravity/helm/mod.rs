//! Runs the stock terminal UI, and hands it messages through its hooks. Nothing is ever typed.
//!
//! It follows public reports, and has been run only against a stand-in.

mod hooks;
mod inbox;
mod session;

use std::sync::Arc;

use camino::Utf8PathBuf;
use longhouse_control::{Driver, Error, KeptOption, McpServer, Program, Result, Run, Syntax, UserSetting, async_trait};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Support};
use longhouse_core::{Environment, ErrorCode, NativeId, ProviderId};

use self::inbox::Inbox;
use super::layout::{APPS, GENERATED};
use crate::common::mcp_entry::mcp_entry;
use crate::common::uuid::is_uuid;

/// The oldest release that the reports cover.
const OLDEST: [u32; 3] = [1, 0, 0];

/// Antigravity is resumed by its own command, which is given these.
const KEPT_OPTIONS: &[KeptOption] =
    &[KeptOption::switch(&["--sandbox"]), KeptOption::level(&["--mode"], &["plan"], &[])];

/// The driver of Antigravity's CLI.
#[derive(Clone, Copy, Debug)]
pub struct AntigravityDriver;

impl Capability for AntigravityDriver {
    fn support(&self, mode: Mode, action: Action) -> Support {
        let mechanism = match (mode, action) {
            (Mode::Helm, Action::Launch) => "its terminal UI on our terminal",
            (Mode::Helm, Action::Send) => "an inbox that its hooks claim from when a turn ends",
            (_, Action::Launch | Action::DetachedLaunch | Action::Console) => {
                return Support::No { reason: "Antigravity runs only in a terminal; launch it with `longhouse agy`" };
            }
            _ => return Support::No { reason: "Antigravity's hooks can only take messages; do this at its terminal" },
        };
        Support::Yes { mechanism, level: Level::Unproven }
    }

    fn queues_sends(&self) -> bool {
        true
    }
}

#[async_trait]
impl Driver for AntigravityDriver {
    fn provider(&self) -> ProviderId {
        ProviderId::new("antigravity")
    }

    fn skips_permission_checks(&self, args: &[String]) -> bool {
        args.iter().any(|arg| arg == "--dangerously-skip-permissions")
    }

    fn launcher(&self) -> Option<String> {
        Some("agy".into())
    }

    /// It asks unless it is told not to.
    fn asking_args(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn kept_options(&self) -> &'static [KeptOption] {
        KEPT_OPTIONS
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let file = environment.home().join(".gemini/config/mcp_config.json");
        vec![UserSetting::new(file, Syntax::Json, &["mcpServers", &server.name], mcp_entry(server)).unproven()]
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        let flags = || run.args().iter().filter_map(|arg| arg.split('=').next());
        if let Some(flag) = flags().find(|flag| ["-p", "--print"].contains(flag)) {
            let reason = format!("Antigravity cannot be controlled with {flag}; leave it out, or run `agy` itself");
            return Err(Error::refused(ErrorCode::Unsupported, reason));
        }
        let inbox = Inbox::new(run.environment())?;
        let path = run.find_program("agy")?;
        run.require_version(&path, OLDEST).await?;
        if let Some(named) = named_conversation(run.args()) {
            run.take_over(&named).await?;
        }
        hooks::install(run.environment().home(), &run.hook_command())?;
        let terminal = run.spawn_terminal(&Program::new(path).args(run.args()))?;
        Ok(session::Session::new(run, terminal, inbox))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        let logs = logs_of(environment, session)?;
        ["transcript_full.jsonl", "transcript.jsonl"].into_iter().map(|log| logs.join(log)).find(|log| log.is_file())
    }
}

/// The folder of a conversation's logs, whether or not it exists.
fn logs_of(environment: &Environment, conversation: &NativeId) -> Option<Utf8PathBuf> {
    let logs = format!(".gemini/{}/brain/{conversation}/{GENERATED}/logs", APPS[0]);
    is_uuid(conversation.as_str()).then(|| environment.home().join(logs))
}

fn named_conversation(args: &[String]) -> Option<NativeId> {
    let mut words = args.iter().flat_map(|arg| arg.splitn(2, '='));
    words.find(|word| *word == "--conversation").and(words.next()).map(NativeId::new)
}
