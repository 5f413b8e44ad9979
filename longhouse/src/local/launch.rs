//! Starting Helm sessions, and showing them in this terminal. A launch never waits for an import.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::Session;
use longhouse_control::{self as control, AttachmentEnd, Size};
use longhouse_core::control::{Action, End};

use super::Local;
use super::control::request_id;
use crate::api::provider_named;
use crate::order::Order;
use crate::{Error, GetStatus, Launch, Perform, Result};

/// Records of sessions that were cleared and resumed in turn could point at each other for ever.
const MAX_MOVES: usize = 100;

/// Why this terminal no longer shows a session, and what became of its run.
#[derive(Debug)]
#[non_exhaustive]
pub struct TerminalExit {
    /// Why.
    pub departure: AttachmentEnd,
    /// The run. `None` if it has not named its session yet.
    pub run: Option<control::RunStatus>,
}

impl Perform<Launch> for Local {
    fn perform(&self, request: Launch) -> Result<Session> {
        let name = request_id(request.request_id.clone())?;
        let order = Order::Launch {
            provider: provider_named(&request.provider, self.machine.registry())?,
            folder: request.folder.clone(),
            args: request.args.clone(),
            request: name.clone(),
            accept_messages: request.accept_messages,
        };
        let here = || self.start_detached(self.new_launch(&request)?.request_id(name));
        self.on_named_machine(request.machine.as_deref(), here, &order)
    }
}

impl Local {
    /// Starts a session, and shows it in this process's terminal until that detaches or the provider ends.
    pub fn launch_in_terminal(&self, request: &Launch, size: Size) -> Result<TerminalExit> {
        if request.machine.is_some() {
            return Err(Error::invalid("a terminal shows only this machine's sessions")
                .with_hint("--on goes with --host and --detach"));
        }
        self.start_in_terminal(self.new_launch(request)?, size)
    }

    /// Shows a running session in this process's terminal. A terminal that showed it until now is displaced.
    pub fn attach(&self, id: &str) -> Result<TerminalExit> {
        let status = self.perform(GetStatus::new(id))?;
        status.state.require(Action::Reattach)?;
        let size = Size::of_stdin().ok_or_else(|| Error::invalid("standard input is not a terminal"))?;
        let id = &status.session.id;
        self.with_service(async |service| {
            let departure = service.attach(id.as_str(), size).await?.relay().await?;
            let mut run = service.control().status(id).await?;
            // The terminal follows its process to another session, as when the conversation is cleared.
            for _ in 0..MAX_MOVES {
                let Some(End::Moved { to }) = run.as_ref().and_then(|run| run.end.clone()) else { break };
                run = service.control().status(&to).await?;
            }
            Ok(TerminalExit { departure, run })
        })
    }

    fn new_launch(&self, request: &Launch) -> Result<control::Launch> {
        let provider = provider_named(&request.provider, self.machine.registry())?;
        let launch = self.service()?.new_launch(provider, existing_folder(&request.folder)?);
        Ok(launch.args(&request.args).accepting_messages(request.accept_messages))
    }

    pub(super) fn start_detached(&self, launch: control::Launch) -> Result<Session> {
        let launch = self.with_variables(launch);
        Ok(self.with_service(async |service| service.start(launch).await)?.session)
    }

    pub(super) fn start_in_terminal(&self, launch: control::Launch, size: Size) -> Result<TerminalExit> {
        let launch = self.with_variables(launch).in_terminal(size);
        self.with_service(async |service| {
            let launched = service.launch(launch).await?;
            let departure = launched.attach(size).await?.relay().await?;
            Ok(TerminalExit { departure, run: launched.status().await? })
        })
    }

    fn with_variables(&self, launch: control::Launch) -> control::Launch {
        if self.inherits_variables { launch.environment(std::env::vars_os()) } else { launch }
    }
}

/// A folder of this machine, with its links followed.
pub(super) fn existing_folder(path: &Utf8Path) -> Result<Utf8PathBuf> {
    match path.canonicalize_utf8() {
        Ok(real) if path.is_absolute() && real.is_dir() => Ok(real),
        _ => Err(Error::invalid(format!(
            "{:.200?} is not a folder on this machine, by its absolute path",
            path.as_str()
        ))),
    }
}
