//! Telling a reader that a sync would find nothing, so that it need not look at every source.
//!
//! The kernel queues a file's event before the write returns. So the archive has all that was written before a
//! question if:
//!
//! 1. everything that the last sync looked at was being watched before that sync began,
//! 2. the sync left nothing to do, and no other connection has changed the archive since, and
//! 3. the queue, read to its end after the question came, has had no event that matters since the sync began.
//!
//! Any doubt is a no, and the reader then syncs by itself.

mod monitor;
mod socket;
mod viewpoint;
mod watches;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_archive::{Archive, Error, Survey, SyncOptions, SyncReport};

use self::monitor::{Change, Monitor};
use self::socket::Server;
use self::viewpoint::Viewpoint;
use super::{WatchHandle, lock};
use crate::Machine;

/// How long to wait before trying again to watch what could not be watched.
const RETRY: Duration = Duration::from_secs(60);

/// Whether a running watcher proves that a sync of this machine would find nothing now. It waits 10 ms at most.
pub fn vouches_for(machine: &Machine) -> bool {
    socket::ask(&machine.data_folder(), || Some(Viewpoint::of(machine)?.digest)).unwrap_or(false)
}

/// The watcher's side. It answers on a thread of its own until it is dropped.
pub(super) struct Voucher {
    _server: Server,
    shared: Arc<Shared>,
    machine: Machine,
    locations: Vec<Utf8PathBuf>,
    /// Whether the last sync placed watches, and asked for this one.
    is_confirming: bool,
    last_failure: Option<Instant>,
}

struct Shared {
    archive: Arc<Mutex<Archive>>,
    handle: WatchHandle,
    /// It is locked throughout a sync. `None` while the sources are not all watched.
    state: Mutex<Option<State>>,
}

struct State {
    monitor: Monitor,
    /// The digest of the paths that the monitor watches.
    watched: Option<blake3::Hash>,
    /// `None` unless the last sync was complete, and was watched from its start.
    synced: Option<Synced>,
}

#[derive(Clone, Copy)]
struct Synced {
    version: i64,
    due_at: Option<Timestamp>,
}

impl Voucher {
    /// `None` if it could never vouch. The caller must hold the watcher's claim, which covers the socket.
    pub(super) fn start(machine: &Machine, archive: Arc<Mutex<Archive>>, handle: WatchHandle) -> Option<Self> {
        let Viewpoint { locations, digest } = Viewpoint::of(machine)?;
        let shared = Arc::new(Shared { archive, handle, state: Mutex::default() });
        let answering = Arc::clone(&shared);
        let server = Server::start(&machine.data_folder(), move |theirs| theirs == digest && answering.is_current());
        Some(Self {
            _server: server.inspect_err(log_failure).ok()?,
            shared,
            machine: machine.clone(),
            locations,
            is_confirming: false,
            last_failure: None,
        })
    }

    /// Syncs the archive, and vouches for it from then on if it can.
    pub(super) fn sync(&mut self, options: &SyncOptions) -> Result<SyncReport, Error> {
        let shared = Arc::clone(&self.shared);
        let mut state = lock(&shared.state);
        if let Some(state) = &mut *state {
            state.synced = None;
            state.monitor.forget_content_changes();
        }
        let (report, survey) = lock(&shared.archive).sync_and_survey(options)?;
        if let Some(survey) = survey
            && self.last_failure.is_none_or(|at| at.elapsed() >= RETRY)
        {
            *state = self.next_state(state.take(), survey).inspect_err(log_failure).ok();
            self.last_failure = state.is_none().then(Instant::now);
        }
        Ok(report)
    }

    fn next_state(&mut self, last: Option<State>, mut survey: Survey) -> io::Result<State> {
        let mut state = match last {
            Some(state) => state,
            None => State { monitor: Monitor::new(self.machine.registry().clone())?, watched: None, synced: None },
        };
        let paths = Some(sort_and_digest(&mut survey));
        let was_confirming = std::mem::take(&mut self.is_confirming);
        if state.watched == paths && state.monitor.change() < Change::Layout {
            state.synced = survey.is_complete.then_some(Synced { version: survey.version, due_at: survey.due_at });
            return Ok(state);
        }
        state.monitor.watch(&survey.folders, survey.sources.iter().chain(&self.locations))?;
        state.watched = paths;
        // The new watches came too late for this sync. Only one more is asked for, or folders that never come to
        // rest would keep the watcher at work.
        if !was_confirming {
            self.is_confirming = true;
            self.shared.handle.wake();
        }
        Ok(state)
    }
}

impl Shared {
    fn is_current(&self) -> bool {
        let Ok(mut state) = self.state.try_lock() else { return false };
        let Some(state) = &mut *state else { return false };
        let change = state.monitor.change();
        let is_current = change == Change::None && state.synced.is_some_and(|synced| self.still_holds(synced));
        if !is_current {
            // The cause may be one that does not wake the watcher, and the next reader should not meet it too.
            self.handle.request_sync(change == Change::Layout);
        }
        is_current
    }

    fn still_holds(&self, synced: Synced) -> bool {
        let archive = lock(&self.archive);
        synced.due_at.is_none_or(|due_at| Timestamp::now() < due_at)
            && archive.require_in_place().is_ok()
            && archive.outside_version().is_ok_and(|version| version == synced.version)
    }
}

fn sort_and_digest(survey: &mut Survey) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for paths in [&mut survey.folders, &mut survey.sources] {
        paths.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
        viewpoint::add_paths(&mut hasher, paths);
    }
    hasher.finalize()
}

fn log_failure(error: &io::Error) {
    tracing::debug!("each read will look at every source: {error}");
}
