//! A few open archives, lent to one request at a time.
//!
//! Each is opened with one view, and no query through it can reach beyond that.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use longhouse_agent::Machine;
use longhouse_archive::{Archive, Error, Location};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::store::View;
use crate::{OwnerId, Storage, lock};

const MAX_OPEN: usize = 16;

#[derive(Debug)]
pub(crate) struct Archives {
    machine: Mutex<Machine>,
    location: Location,
    pub(crate) is_shared: bool,
    /// The one that was used last is at the back.
    idle: Mutex<VecDeque<(View, Archive)>>,
    /// Counts the calls of `close_idle`. An archive that was out on loan during one is not kept.
    generation: AtomicU64,
    /// It is fair, so no request is overtaken while it waits.
    permits: Semaphore,
}

impl Archives {
    pub(crate) fn new(machine: Machine, storage: &Storage) -> Result<Self, crate::Error> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            location: storage.location(&machine)?,
            is_shared: storage.is_shared(),
            machine: Mutex::new(machine),
            idle: Mutex::default(),
            generation: AtomicU64::new(0),
            permits: Semaphore::new((cores + 2).min(MAX_OPEN)),
        })
    }

    /// The machine, with the latest settings that could be used.
    pub(crate) fn machine(&self) -> Machine {
        let mut machine = lock(&self.machine);
        *machine = machine.with_latest_settings();
        machine.clone()
    }

    /// The host's machine for its own owner, and for any other view one that has nothing of it.
    pub(crate) fn machine_of(&self, view: impl Into<View>) -> Machine {
        let (machine, View { owner, machine: only }) = (self.machine(), view.into());
        match only {
            Some(only) => machine.for_confined_guest(self.location.clone(), owner.in_archive(), only),
            None if owner == OwnerId::LOCAL && !self.is_shared => machine,
            None => machine.for_guest(self.location.clone(), owner.in_archive()),
        }
    }

    /// Opening applies the excluded folders, so it must not be done with the settings of long ago.
    pub(crate) fn open(&self, view: impl Into<View>) -> Result<Archive, Error> {
        self.machine_of(view).archive()
    }

    /// It blocks, on one of the runtime's blocking threads.
    pub(crate) fn lend<T, E: From<Error>>(
        &self,
        view: impl Into<View>,
        work: impl FnOnce(&mut Archive) -> Result<T, E>,
    ) -> Result<T, E> {
        let _permit = Handle::current().block_on(self.permits.acquire());
        let view = view.into();
        let generation = self.generation.load(Ordering::SeqCst);
        let mut archive = self.take_idle(&view).map_or_else(|| self.open(view.clone()), Ok)?;
        let outcome = work(&mut archive);
        let mut idle = lock(&self.idle);
        if self.generation.load(Ordering::SeqCst) != generation {
            return outcome;
        }
        if idle.len() == MAX_OPEN {
            idle.pop_front();
        }
        idle.push_back((view, archive));
        outcome
    }

    fn take_idle(&self, view: &View) -> Option<Archive> {
        let mut idle = lock(&self.idle);
        let place = idle.iter().rposition(|(whose, _)| whose == view)?;
        idle.remove(place).map(|(_, archive)| archive)
    }

    /// Closes those that are not in use, and the others when they come back. That frees their caches, and lets
    /// new settings and prices take effect.
    pub(crate) fn close_idle(&self) {
        let mut idle = lock(&self.idle);
        self.generation.fetch_add(1, Ordering::SeqCst);
        idle.clear();
    }
}
