//! Starting Helm sessions, and showing them in this terminal. A launch never waits for an import.

use std::fmt::Display;
use std::pin::pin;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::{Service, harmless, service};
use longhouse_archive::Session;
use longhouse_control::{self as control, AttachmentEnd, Size};
use longhouse_core::control::{Action, End};
use longhouse_core::{RequestId, SessionId};
use tokio::time::timeout;

use super::Local;
use super::control::request_id;
use super::sessions::check_title;
use crate::api::provider_named;
use crate::order::Order;
use crate::{Error, GetScreen, GetStatus, Launch, Perform, Result, Screen};

/// Records of sessions that were cleared and resumed in turn could point at each other for ever.
const MAX_MOVES: usize = 100;
/// How long a terminal that is left at once stays for its session's first steps.
const FIRST_STEPS_TIMEOUT: Duration = Duration::from_secs(15);

/// Why this terminal no longer shows a session, and what became of its run.
#[derive(Debug)]
#[non_exhaustive]
pub struct TerminalExit {
    /// Why.
    pub departure: AttachmentEnd,
    /// The run. `None` if it has not named its session yet.
    pub run: Option<control::RunStatus>,
}

/// What a session is given as soon as it is ready.
#[derive(Default)]
pub(super) struct FirstSteps {
    pub(super) title: Option<String>,
    /// With the name under which it is sent once.
    pub(super) prompt: Option<(String, RequestId)>,
}

impl FirstSteps {
    fn is_empty(&self) -> bool {
        self.title.is_none() && self.prompt.is_none()
    }

    pub(super) async fn take(&self, service: &Service, session: &SessionId) -> service::Result<()> {
        if let Some((text, request)) = self.prompt.clone() {
            service.enqueue(session.as_str(), text, Some(request)).await?;
        }
        if let Some(title) = &self.title
            && let Err(error) = service.give_title(session, title).await
        {
            warn_untitled(&error);
        }
        Ok(())
    }
}

impl Perform<Launch> for Local {
    fn perform(&self, request: Launch) -> Result<Session> {
        check_title(request.title.as_deref())?;
        let name = request_id(request.request_id.clone())?;
        let order = Order::Launch {
            provider: provider_named(&request.provider, self.machine.registry())?,
            folder: request.folder.clone(),
            args: request.args.clone(),
            request: name.clone(),
            accept_messages: request.accept_messages,
        };
        let here = || self.start_detached(self.new_launch(&request)?.request_id(name));
        let session = self.on_named_machine(request.machine.as_deref(), here, &order)?;
        // The title is given here, as by a rename, so a linked machine of any release can launch with one.
        let Some(title) = &request.title else { return Ok(session) };
        match self.with_service(async |service| service.give_title(&session.id, title).await) {
            Ok(mut titled) => {
                // The archive cannot tell a transcript that is yet to be written from one that was deleted.
                titled.source = session.source;
                Ok(titled)
            }
            Err(error) => {
                warn_untitled(&error);
                Ok(session)
            }
        }
    }
}

impl Perform<GetScreen> for Local {
    fn perform(&self, GetScreen { id }: GetScreen) -> Result<Screen> {
        let here = || {
            self.catch_up()?;
            Ok(Screen { text: harmless(&self.with_service(async |service| service.screen(&id).await)?) })
        };
        self.on_sessions_machine(&id, here, |session| Order::Screen { session })
    }
}

impl Local {
    /// Starts a session, and shows it in this process's terminal until that detaches or the provider ends.
    pub fn launch_in_terminal(&self, request: &Launch, size: Size) -> Result<TerminalExit> {
        if request.machine.is_some() {
            return Err(Error::invalid("a terminal shows only this machine's sessions")
                .with_hint("--on goes with --host and --detach"));
        }
        check_title(request.title.as_deref())?;
        let steps = FirstSteps { title: request.title.clone(), prompt: None };
        self.start_in_terminal(self.new_launch(request)?, size, &steps)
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

    fn new_launch(&self, request: &Launch) -> Result<control::LaunchOptions> {
        let provider = provider_named(&request.provider, self.machine.registry())?;
        let launch = self.service()?.new_launch(provider, existing_folder(&request.folder)?);
        Ok(launch.args(&request.args).accepting_messages(request.accept_messages))
    }

    pub(super) fn start_detached(&self, launch: control::LaunchOptions) -> Result<Session> {
        let launch = self.with_variables(launch);
        Ok(self.with_service(async |service| service.start(launch).await)?.session)
    }

    pub(super) fn start_in_terminal(
        &self,
        launch: control::LaunchOptions,
        size: Size,
        steps: &FirstSteps,
    ) -> Result<TerminalExit> {
        let launch = self.with_variables(launch).in_terminal(size);
        self.with_service(async |service| {
            let launched = service.launch(launch).await?;
            let attachment = launched.attach(size).await?;
            // The session may have no id until the person has answered a dialog, so this goes on beside the terminal.
            let mut preparing = pin!(async {
                if !steps.is_empty()
                    && let Ok(run) = launched.ready().await
                {
                    steps.take(service, &run.session.id).await?;
                }
                Ok::<_, service::Error>(())
            });
            let mut relay = pin!(attachment.relay());
            let (prepared, departure) = tokio::select! {
                prepared = &mut preparing => (Some(prepared), relay.await?),
                departure = &mut relay => (timeout(FIRST_STEPS_TIMEOUT, preparing).await.ok(), departure?),
            };
            match prepared {
                Some(Ok(())) => {}
                Some(Err(error)) => tracing::warn!("the session was not sent its first prompt: {error}"),
                None if steps.prompt.is_some() => {
                    tracing::warn!("the session was not ready in time for its first prompt")
                }
                None => warn_untitled(&"it was not ready in time"),
            }
            Ok(TerminalExit { departure, run: launched.status().await? })
        })
    }

    fn with_variables(&self, launch: control::LaunchOptions) -> control::LaunchOptions {
        if self.inherits_variables { launch.environment(std::env::vars_os()) } else { launch }
    }
}

/// The session runs, so the launch has not failed.
fn warn_untitled(cause: &dyn Display) {
    tracing::warn!(
        "the session has no title ({cause}); one in an excluded folder cannot have any, and otherwise `longhouse rename` gives it one"
    );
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
