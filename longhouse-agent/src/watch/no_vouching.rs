//! Outside Linux, file events come late and miss writes to open files, so no watcher vouches for its archive.

use std::sync::{Arc, Mutex};

use longhouse_archive::{Archive, Error, SyncOptions, SyncReport};

use super::WatchHandle;
use crate::Machine;

/// Whether a running watcher proves that a sync would find nothing. On this system none can.
pub fn vouches_for(_: &Machine) -> bool {
    false
}

pub(super) enum Voucher {}

impl Voucher {
    pub(super) fn start(_: &Machine, _: Arc<Mutex<Archive>>, _: WatchHandle) -> Option<Self> {
        None
    }

    pub(super) fn sync(&mut self, _: &SyncOptions) -> Result<SyncReport, Error> {
        match *self {}
    }
}
