//! The back end that carries operations out on this machine. Each is written once, in one of these files.

mod catch_up;
mod code;
mod control;
mod cost;
mod download;
mod embed;
mod find_events;
mod forget;
mod hosting;
mod launch;
mod launch_choices;
mod machine;
mod orders;
mod prices;
mod restore;
mod resume;
mod resume_as;
mod search;
mod sessions;
mod snippet;
mod streaming;
mod timeline;
mod turns;
mod upkeep;
mod wall_changes;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camino::Utf8PathBuf;
use longhouse_agent::service::{self, State};
use longhouse_agent::{Machine, Service};
use longhouse_archive::{Archive, Cancellation, Filter, LAST, Session};
use longhouse_core::{Environment, Registry, SessionId};

pub use self::catch_up::Progress;
use self::catch_up::Reported;
pub use self::hosting::HostServices;
pub use self::launch::TerminalExit;
pub use self::resume::{OwnCommand, PlannedResume};
pub use self::resume_as::PlannedCarry;
pub(crate) use self::search::recall;
use crate::api::require_known_project;
use crate::runtime::block_on;
use crate::{Error, ErrorCode, Filters, Result};

type ReportSource = dyn Fn() -> Result<BTreeMap<SessionId, State>> + Send + Sync;

/// One machine's archive and sessions, as a [`Backend`](crate::Backend). It is cheap to clone.
///
/// Its own methods are what needs this terminal or this disk.
#[derive(Clone)]
pub struct Local {
    machine: Arc<Machine>,
    /// The machine as it was read again after the last update of prices.
    repriced: Arc<Mutex<Option<Arc<Machine>>>>,
    /// Opened at its first use, and again after its archive has failed.
    service: Arc<Mutex<Option<Service>>>,
    catches_up: bool,
    cancellation: Cancellation,
    inherits_variables: bool,
    helper: Option<Utf8PathBuf>,
    host: Option<Arc<dyn HostServices>>,
    reports: Option<Arc<ReportSource>>,
    on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    reported: Arc<Reported>,
}

impl Local {
    /// The machine of the person whom `environment` describes, with their settings and these providers.
    pub fn open(environment: Environment, providers: Registry) -> Result<Self> {
        let machine = Machine::new(environment, providers)?;
        #[cfg(feature = "control")]
        let machine = {
            let requirements = longhouse_qualify::requirements(machine.registry());
            machine.with_requirements(requirements)
        };
        Ok(Self::new(machine))
    }

    /// Uses a machine that is already set up.
    pub fn new(machine: Machine) -> Self {
        Self {
            machine: Arc::new(machine),
            repriced: Arc::default(),
            service: Arc::default(),
            catches_up: true,
            cancellation: Cancellation::default(),
            inherits_variables: false,
            helper: None,
            host: None,
            reports: None,
            on_progress: None,
            reported: Arc::default(),
        }
    }

    /// Says whether a read first imports what is new, as it does by default.
    #[must_use]
    pub fn catching_up(self, catches_up: bool) -> Self {
        Self { catches_up, ..self }
    }

    /// Has its operations fail once `cancellation` is set: at their next use of the archive, or within a search.
    ///
    /// It is meant for reads. An operation that changes something could stop between two of its steps.
    #[must_use]
    pub fn cancelled_by(self, cancellation: Cancellation) -> Self {
        Self { cancellation, ..self }
    }

    /// Gives the providers that it starts this process's own variables, those that are not UTF-8 too.
    #[must_use]
    pub fn inheriting_variables(self) -> Self {
        Self { inherits_variables: true, ..self }
    }

    /// Has another program, such as an installed `longhouse`, act as its sessions' supervisor and hook. This one then
    /// need not call [`run_helper`](crate::run_helper). The path is absolute.
    #[must_use]
    pub fn with_helper(self, program: impl Into<Utf8PathBuf>) -> Self {
        Self { helper: Some(program.into()), ..self }
    }

    /// Has it call `show` while an import or a rebuild goes on.
    #[must_use]
    pub fn on_progress(self, show: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(show)), ..self }
    }

    /// Makes it answer for a host, which lends it archives and reaches the linked machines.
    #[must_use]
    pub fn within_host(self, host: Arc<dyn HostServices>) -> Self {
        Self { host: Some(host), ..self }
    }

    /// For a machine on which a host runs as another process: says what that host's machines report of their
    /// sessions. It is asked before one of them is brought here.
    #[must_use]
    pub fn with_reports(self, ask: impl Fn() -> Result<BTreeMap<SessionId, State>> + Send + Sync + 'static) -> Self {
        Self { reports: Some(Arc::new(ask)), ..self }
    }

    /// The machine: its settings, its providers and its folders.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The machine to use for anything that has a cost in it.
    fn priced_machine(&self) -> Arc<Machine> {
        lock(&self.repriced).clone().unwrap_or_else(|| self.machine.clone())
    }

    /// The async layer below, which does not catch up.
    pub fn service(&self) -> Result<Service> {
        let mut open = lock(&self.service);
        let mut service = match &*open {
            Some(service) => service.clone(),
            None => open.insert(Service::new((*self.priced_machine()).clone())?).clone(),
        };
        if let Some(program) = &self.helper {
            service = service.with_helper(program);
        }
        Ok(match &self.host {
            Some(host) => service.with_states(host.reported_states()?),
            None => service,
        })
    }

    /// Does quick work with the archive as it is.
    pub(crate) fn with_archive<T>(&self, work: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
        let work = |archive: &mut Archive| {
            let outcome = archive.cancellable(&self.cancellation, work);
            if outcome.as_ref().is_err_and(Error::is_cancellation) {
                tracing::debug!("dropped a request that nobody waits for");
            }
            outcome
        };
        let Some(host) = &self.host else {
            let outcome = work(&mut self.service()?.archive());
            return self.close_after_storage_failure(outcome);
        };
        let (mut work, mut outcome) = (Some(work), None);
        host.lend_archive(&mut |archive| outcome = work.take().map(|work| work(archive)))?;
        outcome.expect("a host that succeeds has lent an archive")
    }

    /// Catches up, and then reads.
    fn read<T>(&self, work: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
        self.catch_up()?;
        self.with_archive(work)
    }

    /// Waits for some work of the service layer.
    pub(crate) fn with_service<T: Send>(
        &self,
        work: impl AsyncFnOnce(&Service) -> service::Result<T> + Send,
    ) -> Result<T> {
        let service = self.service()?;
        self.close_after_storage_failure(block_on(async || Ok(work(&service).await?)))
    }

    fn close_after_storage_failure<T>(&self, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(Error::is_storage_failure) {
            *lock(&self.service) = None;
        }
        outcome
    }

    /// The session that `id` names, even if it was launched a moment ago and is not imported yet.
    fn find(&self, id: &str) -> Result<Session> {
        if id == LAST {
            return self.with_service(async |service| service.session(id).await);
        }
        match self.with_archive(|archive| Ok(archive.session(id)?)) {
            Err(error) if error.code == ErrorCode::NoSession => {
                self.with_service(async |service| service.session(id).await)
            }
            found => found,
        }
    }

    /// A `default_limit` of 0 is none.
    fn filter(&self, filters: &Filters, default_limit: usize) -> Result<Filter> {
        let filter = filters.resolve(self.machine.registry(), default_limit)?;
        self.require_known_project(&filter).map(|()| filter)
    }

    fn require_known_project(&self, filter: &Filter) -> Result<()> {
        if filter.project.is_none() {
            return Ok(());
        }
        // An import that is under way may yet bring the project.
        let is_current = self.catch_up()?;
        let mut hidden = Filter::default();
        hidden.project.clone_from(&filter.project);
        hidden.hidden = true;
        hidden.limit = Some(1);
        self.with_archive(|archive| match require_known_project(filter, archive) {
            Err(_) if !is_current || !archive.sessions(&hidden)?.is_empty() => Ok(()),
            verdict => verdict,
        })
    }

    /// One page of what `list` finds.
    fn page<T>(
        &self,
        mut filter: Filter,
        offset: usize,
        list: impl FnOnce(&Archive, &Filter) -> Result<Vec<T>, longhouse_archive::Error>,
    ) -> Result<Vec<T>> {
        filter.limit = filter.limit.map(|limit| limit.saturating_add(offset));
        let found = self.read(|archive| Ok(list(archive, &filter)?))?;
        Ok(found.into_iter().skip(offset).collect())
    }
}

impl fmt::Debug for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Local").field("data_folder", &self.machine.data_folder()).finish_non_exhaustive()
    }
}

/// For what must not land on a session that became the latest a moment ago.
fn refuse_last(id: &str, operation: &str) -> Result<()> {
    let message = || format!("{operation} does not take `last`, which can change at any moment");
    if id == LAST { Err(Error::invalid(message()).with_hint("give the session's id or its title")) } else { Ok(()) }
}

/// A call that panicked must not take the others with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
