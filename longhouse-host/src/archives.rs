//! A few open archives, lent to one request at a time.

use std::num::NonZero;
use std::sync::Mutex;
use std::thread;

use longhouse_agent::Machine;
use longhouse_archive::{Archive, Error};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::lock;

#[derive(Debug)]
pub(crate) struct Archives {
    machine: Mutex<Machine>,
    idle: Mutex<Vec<Archive>>,
    /// It is fair, so no request is overtaken while it waits.
    turns: Semaphore,
}

impl Archives {
    pub(crate) fn new(machine: Machine) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self { machine: Mutex::new(machine), idle: Mutex::default(), turns: Semaphore::new((cores + 2).min(16)) }
    }

    /// The machine, with the latest settings that could be used.
    pub(crate) fn machine(&self) -> Machine {
        let mut machine = lock(&self.machine);
        if let Ok(reloaded) = machine.reloaded() {
            *machine = reloaded;
        }
        machine.clone()
    }

    /// Opening applies the excluded folders, so it must not be done with the settings of long ago.
    pub(crate) fn open(&self) -> Result<Archive, Error> {
        self.machine().archive()
    }

    /// It blocks, on one of the runtime's blocking threads.
    pub(crate) fn lend<T, E: From<Error>>(&self, work: impl FnOnce(&mut Archive) -> Result<T, E>) -> Result<T, E> {
        let _turn = Handle::current().block_on(self.turns.acquire());
        let idle = lock(&self.idle).pop();
        let mut archive = idle.map_or_else(|| self.open(), Ok)?;
        let outcome = work(&mut archive);
        lock(&self.idle).push(archive);
        outcome
    }

    /// Closes those that are not in use, which frees their caches and lets new settings take effect.
    pub(crate) fn close_idle(&self) {
        lock(&self.idle).clear();
    }
}
