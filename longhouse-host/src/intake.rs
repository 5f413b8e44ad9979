//! Keeps shipments. An owner's archive has one writer at a time, so the small shipments that arrive while one
//! is being kept are then kept together, in one transaction.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

use longhouse_archive::Error;
use longhouse_archive::shipping::Shipment;
use longhouse_core::MachineId;

use crate::archives::Archives;
use crate::store::Linked;
use crate::{OwnerId, lock};

/// A shipment that unpacks to more has a transaction of its own, and stays packed while it waits.
const MAX_GROUPED_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub(crate) struct Intake {
    /// Apart from the readers', who must not wait behind shipments.
    pub(crate) archives: Archives,
    queues: Mutex<HashMap<OwnerId, Arc<Queue>>>,
}

/// One owner's small shipments.
#[derive(Debug, Default)]
struct Queue {
    state: Mutex<QueueState>,
    written: Condvar,
}

#[derive(Debug, Default)]
struct QueueState {
    is_writing: bool,
    waiting: Vec<Arc<Waiting>>,
}

#[derive(Debug)]
struct Waiting {
    machine: MachineId,
    shipment: Shipment,
    /// Set once its group has been written, or has failed.
    is_kept: OnceLock<bool>,
}

/// The shipments that one thread is writing. Dropping it wakes their senders, even after a panic.
struct Group<'a> {
    queue: &'a Queue,
    members: Vec<Arc<Waiting>>,
    is_kept: bool,
}

impl Intake {
    pub(crate) fn new(archives: Archives) -> Self {
        Self { archives, queues: Mutex::default() }
    }

    /// Blocks until the shipment is durable, or has been refused.
    ///
    /// If a group fails, each of its shipments is tried alone. So a bad one fails only itself, with its own error.
    pub(crate) fn receive(&self, link: &Linked, packed: &[u8]) -> Result<(), Error> {
        if let Ok(shipment) = Shipment::decode_within(packed, MAX_GROUPED_BYTES)
            && self.receive_in_group(link, shipment)?
        {
            return Ok(());
        }
        self.archives.lend(link.owner, |archive| archive.receive(&link.machine, &Shipment::decode(packed)?))
    }

    /// Returns false if it was in a group that failed.
    fn receive_in_group(&self, link: &Linked, shipment: Shipment) -> Result<bool, Error> {
        let queue = lock(&self.queues).entry(link.owner).or_default().clone();
        let own = Arc::new(Waiting { machine: link.machine.clone(), shipment, is_kept: OnceLock::new() });
        let Some(mut group) = queue.join(&own) else { return Ok(own.is_kept.get() == Some(&true)) };
        let shipments: Vec<_> = group.members.iter().map(|member| (&member.machine, &member.shipment)).collect();
        match self.archives.lend(link.owner, |archive| archive.receive_together(&shipments)) {
            Err(error) if shipments.len() == 1 => return Err(error),
            outcome => group.is_kept = outcome.is_ok(),
        }
        Ok(group.is_kept)
    }
}

impl Queue {
    /// Waits until another thread has dealt with `own`, or else returns a group with it for the caller to write.
    fn join(&self, own: &Arc<Waiting>) -> Option<Group<'_>> {
        let mut state = lock(&self.state);
        state.waiting.push(own.clone());
        let must_wait = |state: &mut QueueState| state.is_writing && own.is_kept.get().is_none();
        let mut state = self.written.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        if own.is_kept.get().is_some() {
            return None;
        }
        state.is_writing = true;
        Some(Group { queue: self, members: std::mem::take(&mut state.waiting), is_kept: false })
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.queue.state);
        for member in &self.members {
            member.is_kept.get_or_init(|| self.is_kept);
        }
        state.is_writing = false;
        self.queue.written.notify_all();
    }
}
