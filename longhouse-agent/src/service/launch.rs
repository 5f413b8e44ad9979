//! Starting sessions, and showing them in a terminal.

use camino::Utf8PathBuf;
use longhouse_archive::Session;
use longhouse_control::{Attachment, LaunchOptions, Launched, Size};
use longhouse_core::{ProviderId, SessionId};

use super::mcp_server::server_for_launch;
use super::{Result, Service, Status, session_of};

impl Service {
    /// A new, detached session of `provider` in the absolute folder `cwd`, with the machine's variables.
    ///
    /// It has the MCP server of the machine's [program](crate::Machine::with_program), unless the settings say no.
    pub fn new_launch(&self, provider: ProviderId, cwd: impl Into<Utf8PathBuf>) -> LaunchOptions {
        let environment = self.machine.environment();
        let variables = environment.variables().chain([("HOME", environment.home().as_str())]);
        let launch = LaunchOptions::new(provider, cwd).environment(variables);
        match server_for_launch(&self.machine) {
            Some(server) => launch.mcp_server(server),
            None => launch,
        }
    }

    /// Starts the provider, and returns before it is ready, so that a terminal can show it starting.
    pub async fn launch(&self, launch: LaunchOptions) -> Result<Launched> {
        self.remember_root(launch.provider())?;
        Ok(self.control.launch(launch).await?)
    }

    pub(super) fn remember_root(&self, provider: &ProviderId) -> Result<()> {
        let failure =
            |error| longhouse_control::Error::Failed(format!("the provider's folder cannot be noted: {error}"));
        Ok(self.machine.remember_root(provider).map_err(failure)?)
    }

    /// Starts the provider, and returns once it can take input. If it never can, no process is left.
    pub async fn start(&self, launch: LaunchOptions) -> Result<Status> {
        let run = self.launch(launch).await?.ready().await?;
        self.status_of_run(run).await
    }

    /// Gives a title to a session that was just started. It waits for an import if the archive lacks the session.
    pub async fn give_title(&self, id: &SessionId, title: &str) -> Result<Session> {
        let (id, title) = (id.clone(), title.to_owned());
        self.with_archive(move |archive| {
            if archive.session(id.as_str()).is_err() {
                archive.sync()?;
            }
            let session = archive.session(id.as_str())?;
            Ok(archive.rename(&session, &title)?)
        })
        .await
    }

    /// Takes over a running session's terminal UI. A terminal that showed it until now is displaced.
    pub async fn attach(&self, id: &str, size: Size) -> Result<Attachment> {
        let session = self.session(id).await?;
        Ok(self.control.attach(self.controllable(&session)?, size).await?)
    }

    /// The text on the screen of a running session's terminal UI.
    pub async fn screen(&self, id: &str) -> Result<String> {
        let session = self.session(id).await?;
        Ok(self.control.screen(self.controllable(&session)?).await?)
    }

    /// Joins what [`control`](Self::control) says of a run to the archive's session.
    pub(crate) async fn status_of_run(&self, run: longhouse_control::RunStatus) -> Result<Status> {
        let (session, run) = self.with_archive(move |archive| Ok((session_of(archive, &run)?, run))).await?;
        self.describe(session, Some(run)).await
    }
}
