//! The archive and control, joined. The command line and the Runtime Host both call this, and
//! print or send what it returns.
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
mod console;
mod error;
mod health;
mod inject;
mod launch;
pub(crate) mod messages;
mod notes;
mod repair;
mod resume;
mod sightings;
mod status;
mod wall;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use longhouse_archive::{Archive, Session};
use longhouse_control::Control;
use longhouse_core::{MachineId, SessionId};

pub use self::act::Reply;
pub use self::console::TurnReport;
pub use self::error::{Error, Result};
pub use self::health::{Adapter, Health, Process, Role};
pub use self::inject::MAX_CONTEXT_BYTES;
pub use self::notes::{DurableQuestion, NewQuestion};
pub use self::repair::ClockReport;
pub use self::resume::Preparation;
pub use self::status::{Disposition, State, Status};
pub use self::wall::{DEFAULT_WALL_ROWS, MAX_WALL_ROWS};
use crate::Machine;

/// The code with which something is refused that only the session's own machine can do.
pub const OTHER_MACHINE: &str = "other_machine";

/// Everything that can be seen of, and done to, the sessions of one machine. It is cheap to clone.
///
/// Each `id` is a Longhouse id, a native id, or a unique start of either. The async methods need a
/// tokio runtime with I/O and time enabled, and do not block it.
#[derive(Clone)]
pub struct Service {
    machine: Arc<Machine>,
    machine_id: MachineId,
    control: Control,
    archive: Arc<Mutex<Archive>>,
    witnesses: Arc<[sightings::Witness]>,
    elsewhere: Arc<BTreeMap<SessionId, State>>,
}

impl Service {
    /// Opens the machine's archive. Without [drivers](Machine::with_drivers), it can only observe.
    pub fn new(machine: Machine) -> Result<Self> {
        let archive = machine.archive()?;
        Self::over(machine, archive)
    }

    /// Knows only the runs that are on record, so that they can be seen and stopped when the archive has failed.
    ///
    /// Start no session through it: the machine's id, from which a session's derives, is in the archive.
    pub fn without_archive(machine: Machine) -> Result<Self> {
        let archive = Archive::empty(machine.registry().clone())?;
        Ok(Self { witnesses: Arc::default(), ..Self::over(machine, archive)? })
    }

    /// Uses an archive that is already open.
    pub fn over(machine: Machine, archive: Archive) -> Result<Self> {
        let machine_id = match archive.machine_id() {
            // No session has this machine, so all of them are elsewhere.
            Err(longhouse_archive::Error::NoLocalMachine) => MachineId::new(""),
            found => found?,
        };
        let control = Control::new(machine.control_folder(), machine_id.clone(), machine.drivers())?;
        let machine = Arc::new(machine);
        let judge = Arc::clone(&machine);
        // Proofs that cannot be read must not lock a person out of their sessions. `providers` reports them.
        let control = control.withdrawing(move |provider| judge.withdrawn(provider).unwrap_or_default());
        let witnesses = machine.drivers().iter().copied().map(sightings::Witness::new).collect();
        Ok(Self {
            witnesses,
            machine,
            machine_id,
            control,
            archive: Arc::new(Mutex::new(archive)),
            elsewhere: Arc::default(),
        })
    }

    /// Says what other machines report of their sessions now. Any other session of theirs is unknown.
    #[must_use]
    pub fn with_states(self, states: BTreeMap<SessionId, State>) -> Self {
        Self { elsewhere: Arc::new(states), ..self }
    }

    /// Has another program, given by its absolute path, act as supervisor and hook.
    #[must_use]
    pub fn with_helper(self, program: impl Into<camino::Utf8PathBuf>) -> Self {
        Self { control: self.control.with_helper(program), ..self }
    }

    /// The machine.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The layer below, which knows only the sessions that Longhouse has run.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// Does some work with the archive, on a thread that may block. Calls take turns.
    pub(crate) async fn with_archive<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Archive) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let archive = Arc::clone(&self.archive);
        blocking(move || work(&mut archive.lock().unwrap_or_else(PoisonError::into_inner))).await
    }

    /// The session that `id` names, whether or not it has been imported yet.
    pub async fn session(&self, id: &str) -> Result<Session> {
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
                count => Err(longhouse_archive::Error::Ambiguous { prefix, count, examples }.into()),
            }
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
                OTHER_MACHINE,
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
fn session_of(archive: &Archive, run: &longhouse_control::Status) -> Result<Session> {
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
