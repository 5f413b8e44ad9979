//! The archive and control, joined. This is the async layer below the `longhouse` crate's operations.
//!
//! A [`Service`] imports only after a wait. A session that is too new for the archive is described
//! from its supervisor's record, so control does not wait for an import.
//!
//! ```no_run
//! use longhouse_agent::{Machine, Service};
//! use longhouse_control::Until;
//! use longhouse_core::ProviderId;
//! use longhouse_core::control::Command;
//!
//! # async fn example(machine: Machine) -> Result<(), longhouse_agent::service::Error> {
//! let service = Service::new(machine)?;
//! let launch = service.new_launch(ProviderId::new("some-agent"), "/home/dev/shop");
//! let id = service.start(launch).await?.session.id;
//! service.act(id.as_str(), Command::Send("Fix the pool leak".into()), None).await?;
//! service.wait(id.as_str(), &[Until::Idle], None).await?;
//! # Ok(())
//! # }
//! ```

mod act;
mod carry;
mod console;
mod error;
mod health;
mod inject;
mod launch;
mod mcp_server;
mod messages;
mod notes;
mod repair;
mod resume;
mod sightings;
mod status;
mod wall;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use longhouse_archive::{Archive, LAST, Session};
use longhouse_control::{Control, WithDriver};
use longhouse_core::control::RunState;
use longhouse_core::{ErrorCode, MachineId, SessionId};

pub use self::act::Reply;
pub use self::carry::{CARRY_BUDGETS, Carry, CarryPlan};
pub use self::console::TurnReport;
pub use self::error::{Error, Result};
pub use self::health::{Adapter, Health, Process, ProcessRole};
pub use self::inject::MAX_CONTEXT_BYTES;
pub use self::messages::{Recipient, StoredMessage};
pub use self::notes::{DurableQuestion, NewQuestion};
pub use self::repair::ClockReport;
pub use self::resume::ResumeCheck;
pub use self::status::{Disposition, State, Status};
pub use self::wall::DEFAULT_WALL_ROWS;
use crate::Machine;

/// Everything that can be seen of, and done to, the sessions of one machine. It is cheap to clone.
///
/// Each `id` is a Longhouse id, a native id, a unique start of either, a title or `last`. The async methods
/// need a tokio runtime with I/O and time enabled, and do not block it.
#[derive(Clone)]
pub struct Service {
    machine: Arc<Machine>,
    machine_id: MachineId,
    control: Control,
    archive: Arc<Mutex<Archive>>,
    sighting_caches: Arc<[sightings::SightingCache]>,
    reported_states: Arc<BTreeMap<SessionId, State>>,
}

impl Service {
    /// Opens the machine's archive. It can only observe a provider that has no driver.
    pub fn new(machine: Machine) -> Result<Self> {
        let archive = machine.archive()?;
        Self::over(machine, archive)
    }

    /// Knows only the runs that are on record, so that they can be seen and stopped when the archive has failed.
    ///
    /// Start no session through it: the machine's id, from which a session's derives, is in the archive.
    pub fn without_archive(machine: Machine) -> Result<Self> {
        let archive = Archive::empty(machine.registry().clone())?;
        Ok(Self { sighting_caches: Arc::default(), ..Self::over(machine, archive)? })
    }

    /// Uses an archive that is already open.
    pub fn over(machine: Machine, archive: Archive) -> Result<Self> {
        let machine_id = match archive.machine_id() {
            // No session has this machine, so all of them are elsewhere.
            Err(longhouse_archive::Error::NoLocalMachine) => MachineId::new(""),
            found => found?,
        };
        let control = Control::new(machine.control_folder(), machine_id.clone(), machine.registry())?;
        let machine = Arc::new(machine);
        let proofs_of = Arc::clone(&machine);
        // Proofs that cannot be read must not lock a person out of their sessions. `providers` reports them.
        let control = control.with_withdrawn_actions(move |provider| proofs_of.withdrawn(provider).unwrap_or_default());
        let sighting_caches =
            machine.registry().iter().filter_map(WithDriver::driver).map(sightings::SightingCache::new).collect();
        Ok(Self {
            sighting_caches,
            machine,
            machine_id,
            control,
            archive: Arc::new(Mutex::new(archive)),
            reported_states: Arc::default(),
        })
    }

    /// Says what other machines report of their sessions now. Any other session of theirs is unknown.
    #[must_use]
    pub fn with_states(self, states: BTreeMap<SessionId, State>) -> Self {
        Self { reported_states: Arc::new(states), ..self }
    }

    /// Has another program, given by its absolute path, act as supervisor and hook.
    #[must_use]
    pub fn with_helper(self, program: impl Into<camino::Utf8PathBuf>) -> Self {
        Self { control: self.control.with_helper(program), ..self }
    }

    /// Names who gives the commands. Whoever answers a wait after them is told this name.
    #[must_use]
    pub fn on_behalf_of(self, actor: Option<String>) -> Self {
        Self { control: self.control.on_behalf_of(actor), ..self }
    }

    /// The machine.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The layer below, which knows only the sessions that Longhouse has run.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// The archive. It blocks while another call has it, so do not hold it across an `await`.
    pub fn archive(&self) -> MutexGuard<'_, Archive> {
        self.archive.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does some work with the archive, on a thread that may block. Calls take turns.
    pub(crate) async fn with_archive<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Archive) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let service = self.clone();
        blocking(move || work(&mut service.archive())).await
    }

    /// The session that `id` names, whether or not it has been imported yet.
    pub async fn session(&self, id: &str) -> Result<Session> {
        if id == LAST {
            return self.last_session().await;
        }
        let asked = id.to_owned();
        let missing = match self.with_archive(move |archive| Ok(archive.session(&asked)?)).await {
            Err(missing @ Error::Archive(longhouse_archive::Error::NotFound(_))) if !id.is_empty() => missing,
            found => return found,
        };
        let mut managed = Vec::from_iter(self.control.status(&SessionId::new(id)).await.unwrap_or_default());
        if managed.is_empty() {
            managed = self.control.list().await;
            managed.retain(|run| {
                [run.session.id.as_str(), run.session.native_id.as_str()].iter().any(|known| known.starts_with(id))
            });
        }
        let prefix = id.to_owned();
        self.with_archive(move |archive| {
            let mut examples = managed.iter().map(|run| session_of(archive, run)).collect::<Result<Vec<_>>>()?;
            match examples.len() {
                0 | 1 => examples.pop().ok_or(missing),
                count => Err(longhouse_archive::Error::Ambiguous { prefix, by_title: false, count, examples }.into()),
            }
        })
        .await
    }

    /// A run that the archive lacks counts too. Otherwise a command meant for it would go to an earlier session.
    async fn last_session(&self) -> Result<Session> {
        let runs = self.control.list().await;
        self.with_archive(move |archive| {
            let mut sessions = match archive.session(LAST) {
                Err(longhouse_archive::Error::NotFound(_)) => Vec::new(),
                found => vec![found?],
            };
            for run in runs.iter().filter(|run| run.run != RunState::Ended) {
                sessions.push(session_of(archive, run)?);
            }
            sessions.retain(|session| !session.hidden);
            let latest = sessions.into_iter().min_by_key(|session| Reverse(session.summary.last_activity_at));
            Ok(latest.ok_or_else(|| longhouse_archive::Error::NotFound(LAST.into()))?)
        })
        .await
    }

    /// Whether a session is this machine's.
    pub fn is_local(&self, session: &Session) -> bool {
        session.machine_id == self.machine_id
    }

    fn require_local(&self, session: &Session) -> Result<()> {
        let refusal = || {
            Error::refused(
                ErrorCode::OtherMachine,
                format!("the session is on {}; do this there, or with --host", session.machine),
            )
        };
        self.is_local(session).then_some(()).ok_or_else(refusal)
    }
}

impl std::fmt::Debug for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Service").field("machine", &self.machine_id).finish_non_exhaustive()
    }
}

/// The archive's session for a run, or else what the run's record says of it.
fn session_of(archive: &Archive, run: &longhouse_control::RunStatus) -> Result<Session> {
    match archive.session(run.session.id.as_str()) {
        Err(longhouse_archive::Error::NotFound(_)) => {
            Ok(archive.unimported(&run.session, run.mode, run.cwd.as_str(), run.started_at)?)
        }
        found => Ok(found?),
    }
}

/// Starts at once, so that several can run side by side.
fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl Future<Output = T> {
    let task = tokio::task::spawn_blocking(work);
    async {
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // Only a runtime that is shutting down cancels it, and that drops this future too.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
