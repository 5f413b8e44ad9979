//! Console turns.

use camino::Utf8PathBuf;
use longhouse_archive::Session;
use longhouse_control::console::{Thread, Turn, TurnOutcome, TurnRequest};
use longhouse_core::control::{Binding, Mode};
use longhouse_core::{ErrorCode, NativeId, ProviderId, RequestId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, Service};
use crate::restore::{Continuation, ResumePlan};

/// What became of a Console turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TurnReport {
    /// Its session. `None` if it was to make one, and the provider never did.
    pub session: Option<Session>,
    /// How it ended.
    pub outcome: TurnOutcome,
    /// The model's final reply.
    pub reply: Option<String>,
    /// Why it failed.
    pub cause: Option<String>,
    /// Ask for the same turn under this id to get this report again.
    pub request_id: RequestId,
}

impl Service {
    /// The first turn of a session of `provider` in the absolute folder `cwd`, with the machine's variables.
    pub fn first_turn(&self, provider: ProviderId, cwd: impl Into<Utf8PathBuf>, prompt: &str) -> TurnRequest {
        let environment = self.machine.environment();
        let variables = environment.variables().chain([("HOME", environment.home().as_str())]);
        TurnRequest::new(provider, cwd, prompt).environment(variables)
    }

    /// One more turn of any session of this machine, with the profile and restrictions that it has kept. It runs
    /// in the absolute `folder`, or else in the one that it last ran in.
    pub async fn next_turn(&self, id: &str, prompt: &str, folder: Option<Utf8PathBuf>) -> Result<TurnRequest> {
        let session = self.session(id).await?;
        self.note_state(&session).await?.require_open()?;
        self.turn_after(session, prompt, folder, Thread::Continue).await
    }

    /// The first turn of a copy of a session. The original does not change, and may be running.
    pub async fn forked_turn(&self, id: &str, prompt: &str, folder: Option<Utf8PathBuf>) -> Result<TurnRequest> {
        self.turn_after(self.session(id).await?, prompt, folder, Thread::Fork).await
    }

    async fn turn_after(
        &self,
        session: Session,
        prompt: &str,
        folder: Option<Utf8PathBuf>,
        thread: fn(NativeId) -> Thread,
    ) -> Result<TurnRequest> {
        self.require_local(&session)?;
        let (control, earlier, elsewhere) = (self.control.clone(), session.clone(), folder.clone());
        let kept = self
            .with_archive(move |archive| {
                let from = Continuation::of(archive, &control, &earlier)?;
                Ok(match elsewhere {
                    // Some providers run a session only in its own folder, and planning a resume refuses those.
                    Some(folder) => ResumePlan::continuing(from, archive, &earlier, Some(&folder))?.kept,
                    None => from.kept,
                })
            })
            .await?;
        let cwd = folder
            .or_else(|| kept.folder.clone())
            .ok_or_else(|| Error::refused(ErrorCode::WorkspaceMissing, "the session's folder is unknown"))?;
        Ok(self.first_turn(session.summary.provider, cwd, prompt).on(thread(session.summary.native_id)).keeping(kept))
    }

    /// Starts a turn, or joins the one that has the same request id. It goes on if the caller dies.
    pub async fn turn(&self, request: TurnRequest) -> Result<Turn> {
        self.remember_root(request.provider())?;
        Ok(self.control.turn(request).await?)
    }

    /// Waits until the provider has confirmed the turn's session. If the turn ends first, that is an error.
    pub async fn session_of_turn(&self, turn: &mut Turn) -> Result<Session> {
        if let Some(session) = turn.session().await? {
            return self.session_run_as_console(&session).await;
        }
        let cause = turn.result().await?.cause.unwrap_or_else(|| "it was interrupted".into());
        Err(longhouse_control::Error::Failed(format!("the turn made no session: {cause}")).into())
    }

    /// An import may have taken in the transcript and not yet the journal, which alone gives the mode.
    async fn session_run_as_console(&self, binding: &Binding) -> Result<Session> {
        let mut session = self.session(binding.id.as_str()).await?;
        if session.mode == Mode::Shadow {
            session.mode = Mode::Console;
        }
        Ok(session)
    }

    /// Waits for the end of a turn.
    pub async fn report(&self, turn: &mut Turn) -> Result<TurnReport> {
        let result = turn.result().await?;
        let session = match result.session {
            Some(session) => Some(self.session_run_as_console(&session).await?),
            None => None,
        };
        let request_id = turn.request_id().clone();
        Ok(TurnReport { session, outcome: result.outcome, reply: result.reply, cause: result.cause, request_id })
    }
}
