//! One running omp.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use longhouse_control::{Error, Result, Run, async_trait};
use longhouse_core::control::{
    Command, ControlError, ControlSurface, Delivery, Job, LastTurn, Permit, Phase, Probe, Wait,
};
use longhouse_core::{NativeId, RequestId};
use serde_json::json;
use tokio::sync::oneshot;

use super::rpc::Rpc;

const UNANSWERABLE: &str = "it waits for an answer that cannot be given in its RPC mode; interrupt the turn";

pub(super) struct Session {
    pub(super) run: Run,
    pub(super) rpc: Rpc,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) in_turn: bool,
    /// It is compacting, or about to try a failed request again.
    pub(super) between_attempts: bool,
    /// How the turn ends, unless the model goes on.
    pub(super) outcome: Option<LastTurn>,
    pub(super) tools: HashSet<String>,
    pub(super) dialogs: Vec<Wait>,
    /// Told whether our prompt joined the conversation, or why not.
    pub(super) sending: Option<oneshot::Sender<Result<(), String>>>,
    /// An extension can switch sessions, so the id is asked for again after each turn.
    pub(super) is_identified: bool,
    /// Whether `/jobs` is built in. Otherwise it would go to the model as a prompt.
    pub(super) lists_jobs: bool,
    pub(super) command_output: Option<String>,
    pub(super) running_jobs: Vec<Job>,
}

impl State {
    pub(super) fn phase(&self) -> Phase {
        // omp sends no event when a dialog times out.
        let is_open = |dialog: &Wait| dialog.deadline.is_none_or(|deadline| deadline > Timestamp::now());
        match self {
            _ if self.dialogs.iter().any(is_open) => Phase::Blocked,
            _ if !self.tools.is_empty() => Phase::Executing,
            _ if self.in_turn || self.between_attempts => Phase::Thinking,
            _ => Phase::Idle,
        }
    }
}

impl Session {
    pub(super) fn new(run: Run, rpc: Rpc) -> Self {
        Self { run, rpc, state: Mutex::default() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn identify(&self) -> Result<()> {
        let state = self.rpc.call(json!({"type": "get_state"})).await.map_err(Error::of("omp gave no state"))?;
        let id = state["sessionId"].as_str().ok_or_else(|| Error::Failed("omp named no session".into()))?;
        self.run.bind(&NativeId::new(id)).await?;
        self.state().is_identified = true;
        Ok(())
    }

    async fn refresh(&self) -> Result<()> {
        if !self.state().is_identified {
            self.identify().await?;
        }
        self.review_jobs().await.map_err(Error::of("omp does not answer"))
    }
}

#[async_trait]
impl ControlSurface for Session {
    async fn observe(&self) -> Probe {
        if let Err(error) = self.refresh().await {
            return Probe::degraded(error.to_string());
        }
        let phase = self.state().phase();
        let ended = self.state().outcome.take_if(|_| phase == Phase::Idle);
        if let Some(turn) = ended {
            self.run.report_turn(turn);
        }
        let mut probe = Probe::connected(phase, Timestamp::now());
        probe.note = (phase == Phase::Blocked).then(|| UNANSWERABLE.into());
        probe
    }

    async fn perform(&self, permit: Permit, _: &RequestId) -> Result<Delivery, ControlError> {
        match permit.into_command() {
            Command::Send(text) => self.send(&text).await,
            Command::Interrupt => self.interrupt().await.map(Delivery::from),
            other => Err(ControlError::Rejected(format!("omp takes no {:?}", other.action()))),
        }
    }

    async fn prepare_to_stop(&self) {
        self.interrupt().await.ok();
    }
}
