//! Controlling sessions from any process.

mod ask;
mod attach;
mod launch;
mod lookup;
mod queue;
mod relay;
mod unsupervised;
mod upkeep;
mod withdrawal;

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_core::control::{Command, Delivery, Mode, Phase, Receipt, Refusal, RunState};
use longhouse_core::{MachineId, Registry, RequestId, SessionId};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use self::ask::NoAnswer;
pub use self::attach::{Attachment, AttachmentEvent};
pub use self::launch::{LaunchOptions, Launched};
pub use self::upkeep::{ClosedRun, Expired, ExpiredWait, Skipped};
use crate::claims::Claim;
use crate::helper::RUN_VARIABLE;
use crate::ownership::Record;
use crate::store::Store;
use crate::wire::{self, Request};
use crate::{Contract, Error, HeldMessage, Result, RunStatus};

const STATUS_TIMEOUT: Duration = Duration::from_secs(8);
const ACT_TIMEOUT: Duration = Duration::from_secs(90);
const TERMINATE_TIMEOUT: Duration = Duration::from_secs(20);
/// However short a wait is, the supervisor gets this long to answer.
const MIN_STATUS_TIMEOUT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(40);
/// A provider can show as blocked before its hook has brought the request. After this, it is a dialog that has none.
const REQUEST_DELAY: Duration = Duration::from_secs(3);

/// The managed sessions of one machine. It holds no connection, and is cheap to clone.
///
/// Its async methods need a tokio runtime with I/O and time enabled.
#[derive(Clone)]
pub struct Control {
    pub(crate) store: Store,
    pub(crate) machine: MachineId,
    pub(crate) registry: Arc<Registry>,
    pub(crate) helper: Utf8PathBuf,
    withdrawals: Option<withdrawal::Withdrawals>,
    actor: Option<String>,
}

/// The receipt of a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Acted {
    /// Send the same command under this id to get this receipt again.
    pub request_id: RequestId,
    /// What became of it.
    pub state: Receipt,
    /// The name of each guard that changed its text.
    pub guards: Vec<String>,
}

impl Acted {
    /// A receipt for a command that no guard changed.
    pub fn new(request_id: RequestId, state: Receipt) -> Self {
        Self { request_id, state, guards: Vec::new() }
    }
}

/// When a prompt is to be sent.
#[derive(Clone, Copy)]
enum When {
    Now,
    Idle,
}

/// A condition to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Until {
    /// No turn is running, and every input of ours has been answered.
    Idle,
    /// It waits for a person.
    Blocked,
    /// The run is over.
    Ended,
}

impl Until {
    fn holds(self, status: &RunStatus) -> bool {
        match self {
            Self::Idle if status.mode == Mode::Console => status.run == RunState::Ended,
            Self::Idle if status.held.iter().any(HeldMessage::is_waiting) => false,
            Self::Idle => status.run == RunState::Running && status.phase == Phase::Idle && status.queued.is_empty(),
            Self::Blocked => !status.waits.is_empty() || status.phase == Phase::Blocked,
            Self::Ended => status.run == RunState::Ended,
        }
    }
}

impl Control {
    /// Controls the providers in `registry` that have a [driver](crate::WithDriver). Its files are in the
    /// folder `state`, which is made at the first launch.
    ///
    /// This program must call [`run_helper`](crate::run_helper) with the same providers.
    pub fn new(state: impl Into<Utf8PathBuf>, machine: MachineId, registry: &Registry) -> Result<Self> {
        let utf8 = |path| Utf8PathBuf::try_from(path).map_err(Error::of("control needs paths in UTF-8"));
        let store = Store(utf8(std::path::absolute(state.into())?)?);
        Ok(Self {
            store,
            machine,
            registry: Arc::new(registry.clone()),
            helper: crate::own_program()?,
            withdrawals: None,
            actor: None,
        })
    }

    /// Has another program, given by its absolute path, act as supervisor and hook.
    #[must_use]
    pub fn with_helper(self, program: impl Into<Utf8PathBuf>) -> Self {
        Self { helper: program.into(), ..self }
    }

    /// Names who gives the commands. Whoever answers a wait after them is told this name.
    #[must_use]
    pub fn on_behalf_of(self, actor: Option<String>) -> Self {
        Self { actor, ..self }
    }

    /// The status of a session, or `None` if Longhouse has never run it.
    pub async fn status(&self, id: &SessionId) -> Result<Option<RunStatus>> {
        let Some(status) = self.observe(id, STATUS_TIMEOUT).await? else { return Ok(None) };
        Ok(Some(self.with_withdrawals(status).await))
    }

    async fn observe(&self, id: &SessionId, limit: Duration) -> Result<Option<RunStatus>> {
        let Some(record) = self.record(id)? else { return Ok(None) };
        let status = if record.end.is_some() || record.mode == Mode::Console {
            Some(self.recorded_status(&record))
        } else {
            let request = Request::Status { session: Some(record.contract.session.id.clone()) };
            match self.ask::<Result<Option<RunStatus>>>(&record, &request, limit).await {
                Ok(Ok(Some(status))) => Some(status),
                _ => self.record(id)?.map(|record| self.recorded_status(&record)),
            }
        };
        Ok(status.map(|status| RunStatus { session: self.current_binding(&status.session), ..status }))
    }

    /// A message that names the session's supervisor or monitor, if that process is suspended.
    pub fn stopped_owner(&self, id: &SessionId) -> Option<String> {
        self.record(id).ok()??.stopped_owner()
    }

    /// The session that this process runs inside, as an MCP server of a launch does. `None` outside one.
    ///
    /// The supervisor answers only a descendant of its provider, so no variable can claim another
    /// session. The answer follows the provider to a new conversation.
    pub async fn own_session(&self) -> Option<RunStatus> {
        let folder = Utf8PathBuf::from(std::env::var(RUN_VARIABLE).ok()?);
        let folder = self.store.runs().join(folder.file_name()?);
        timeout(STATUS_TIMEOUT, wire::ask::<Result<Option<RunStatus>>>(&folder, &Request::Own))
            .await
            .ok()?
            .ok()?
            .ok()?
    }

    /// Every session that Longhouse has run, ended ones too, latest run first. A damaged record is
    /// left out; [`status`](Self::status) says what is wrong with it.
    pub async fn list(&self) -> Vec<RunStatus> {
        let mut asked = JoinSet::new();
        for id in self.recorded_ids() {
            let control = self.clone();
            asked.spawn(async move { control.status(&id).await.ok().flatten() });
        }
        let mut all: Vec<_> = asked.join_all().await.into_iter().flatten().collect();
        all.sort_by_key(|status| std::cmp::Reverse(status.started_at));
        // A session that outlived its data folder and was then resumed is on record under two ids.
        let mut listed = std::collections::HashSet::new();
        all.retain(|status| listed.insert(status.session.id.clone()));
        all
    }

    /// Sends, steers, interrupts, answers or terminates, at most once for each `request` id.
    ///
    /// A repeat gets the first receipt, even after the run has ended. After an error nothing has
    /// reached the provider, and the id is still free.
    pub async fn act(&self, id: &SessionId, command: Command, request: Option<RequestId>) -> Result<Acted> {
        self.submit(id, command, request, When::Now).await
    }

    /// Has the supervisor hold a prompt, and send it once the session is idle. It is on disk before this returns.
    ///
    /// A repeat under the `request` id queues nothing more, and gets the receipt that the message has by then.
    pub async fn enqueue(&self, id: &SessionId, text: String, request: Option<RequestId>) -> Result<Acted> {
        self.submit(id, Command::Send(text), request, When::Idle).await
    }

    async fn submit(&self, id: &SessionId, command: Command, request: Option<RequestId>, when: When) -> Result<Acted> {
        let record = self.record(id)?.ok_or(Refusal::NotOwned)?;
        command.check_text()?;
        let request_id = crate::claims::checked_or_new(request)?;
        let Delivery { state, guards, .. } = self.deliver(&record, command, &request_id, when).await?;
        Ok(Acted { request_id, state, guards })
    }

    async fn deliver(&self, record: &Record, command: Command, request: &RequestId, when: When) -> Result<Delivery> {
        if record.mode == Mode::Console {
            return self.act_on_turn(record, command, request).await;
        }
        let id = &record.contract.session.id;
        if let Err(refusal) = self.require_not_withdrawn(&record.contract.session.provider, &[command.action()]).await {
            return Claim::new(&self.store, id, request, &command)?.earlier()?.ok_or(refusal);
        }
        if record.end.is_none() {
            let terminates = command == Command::Terminate;
            let timeout = if terminates { TERMINATE_TIMEOUT } else { ACT_TIMEOUT };
            let (session, request) = (id.clone(), request.clone());
            let act = match (command.clone(), when) {
                (Command::Send(text), When::Idle) => Request::Enqueue { session, request, text },
                (command, _) => Request::Act { session, request, command, by: self.actor.clone() },
            };
            match self.ask::<Result<Option<Delivery>>>(record, &act, timeout).await {
                Ok(Ok(Some(delivery))) => return Ok(delivery),
                Ok(Err(error)) => return Err(error),
                Err(NoAnswer::Late) if !terminates => return Ok(Receipt::Unconfirmed.into()),
                _ => {}
            }
        }
        let claim = Claim::new(&self.store, id, request, &command)?;
        match claim.earlier()? {
            Some(first) if first.state == Receipt::Delivered || command != Command::Terminate => Ok(first),
            _ => self.act_unsupervised(record, command, &claim).await,
        }
    }

    /// Waits until any of the conditions holds. It is refused if the run ends first.
    pub async fn wait(&self, id: &SessionId, until: &[Until], timeout: Option<Duration>) -> Result<RunStatus> {
        let started = Instant::now();
        let mut blocked_without_request = None;
        loop {
            let left = timeout.map_or(STATUS_TIMEOUT, |timeout| timeout.saturating_sub(started.elapsed()));
            let status =
                self.observe(id, left.clamp(MIN_STATUS_TIMEOUT, STATUS_TIMEOUT)).await?.ok_or(Refusal::NotOwned)?;
            let is_late = timeout.is_some_and(|timeout| started.elapsed() >= timeout);
            blocked_without_request = (status.phase == Phase::Blocked && status.waits.is_empty())
                .then(|| blocked_without_request.unwrap_or_else(Instant::now));
            let may_yet_ask = !is_late
                && status.end.is_none()
                && blocked_without_request.is_some_and(|since| since.elapsed() < REQUEST_DELAY);
            if !may_yet_ask && until.iter().any(|condition| condition.holds(&status)) {
                return Ok(self.with_withdrawals(status).await);
            }
            if let Some(end) = &status.end {
                return Err(unsupervised::ended(end));
            }
            if is_late {
                let note = status.note.map(|note| format!("; {note}")).unwrap_or_default();
                return Err(Error::TimedOut(format!("the session did not get there in time{note}")));
            }
            sleep(POLL).await;
        }
    }

    /// What a resume of the session needs, or `None` if Longhouse has never run it.
    pub fn contract(&self, id: &SessionId) -> Result<Option<Contract>> {
        let contract = self.record(id)?.map(|record| record.contract);
        Ok(contract.map(|contract| Contract { session: self.current_binding(&contract.session), ..contract }))
    }
}
