//! File events, which are only hints that a sync is worth doing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Registry;
use notify::event::{CreateKind, ModifyKind, RemoveKind};
use notify::{ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::WatchHandle;
use super::targets::{Reach, Target, targets};
use crate::Machine;

/// New folders can appear while the last ones are being added. After this many rounds, the next sync goes on.
const MAX_ROUNDS: usize = 8;
/// The most that macOS grants. Its default is 256.
const OPEN_FILES: u64 = 10_240;

/// Raises this process's limit on open files, and returns it. A failure leaves the limit as it was.
///
/// Watches take descriptors on macOS, and so do a host's connections.
pub fn raise_open_file_limit() -> u64 {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

pub(super) struct FileEvents {
    filter: Arc<EventFilter>,
    handle: WatchHandle,
    events: Option<RecommendedWatcher>,
    watched: BTreeMap<Utf8PathBuf, Target>,
    /// Whether the subscribers have heard that events are lacking.
    has_failed: bool,
}

/// Tells the events that matter from the rest.
struct EventFilter {
    machine: Machine,
    wanted: Mutex<BTreeSet<Utf8PathBuf>>,
}

impl FileEvents {
    pub(super) fn new(machine: &Machine, handle: WatchHandle) -> Self {
        let filter = Arc::new(EventFilter { machine: machine.clone(), wanted: Mutex::default() });
        Self { filter, handle, events: None, watched: BTreeMap::new(), has_failed: false }
    }

    /// Watches the folders, if they `may_differ` from the last time. Returns whether events can be relied on.
    pub(super) fn refresh(&mut self, may_differ: bool) -> bool {
        if may_differ {
            let outcome = self.watch_all();
            if let Err(error) = &outcome
                && !self.has_failed
            {
                self.handle.warn(&format!("file events are lacking, so sources are polled: {error}"));
            }
            self.has_failed = outcome.is_err();
        }
        !self.has_failed
    }

    fn watch_all(&mut self) -> notify::Result<()> {
        for _ in 0..MAX_ROUNDS {
            if !self.watch_new()? {
                return Ok(());
            }
        }
        self.handle.request_sync(true);
        Ok(())
    }

    /// Returns whether there was a new folder.
    fn watch_new(&mut self) -> notify::Result<bool> {
        let excluded = self.filter.machine.excluded_providers();
        let providers = self.filter.machine.registry().iter().filter(|provider| !excluded.contains(provider.id()));
        let sources = providers.filter_map(|provider| provider.source());
        let wanted: BTreeSet<_> = sources.flat_map(|source| source.discover().folders).collect();
        let present = targets(&wanted, Reach::NATIVE);
        *self.filter.wanted.lock().unwrap_or_else(PoisonError::into_inner) = wanted;

        let events = match &mut self.events {
            Some(events) => events,
            none => none.insert(listen(Arc::clone(&self.filter), self.handle.clone())?),
        };
        for (folder, _) in self.watched.extract_if(.., |folder, target| present.get(folder) != Some(target)) {
            // This fails if the watch went with its folder.
            let _ = events.unwatch(folder.as_std_path());
        }
        let before = self.watched.len();
        for (folder, target) in present {
            if self.watched.contains_key(&folder) {
                continue;
            }
            let mode = if target.is_recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            match events.watch(folder.as_std_path(), mode) {
                Ok(()) => drop(self.watched.insert(folder, target)),
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => return Err(error),
                // A folder that has just gone needs no watch, and the sync reports one that cannot be read.
                Err(_) => {}
            }
        }
        Ok(self.watched.len() > before)
    }
}

/// Opening, reading and changes of owner are left out, because our own syncs cause them.
fn listen(filter: Arc<EventFilter>, handle: WatchHandle) -> notify::Result<RecommendedWatcher> {
    let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_DATA | EventKindMask::MODIFY_NAME;
    let on_event = move |event: notify::Result<Event>| match event {
        Ok(event) if !event.need_rescan() => {
            for path in event.paths.iter().filter_map(|path| Utf8Path::from_path(path)) {
                if affects_a_source(filter.machine.registry(), path) {
                    handle.request_sync(false);
                } else if filter.changes_folders(event.kind, path) {
                    handle.request_sync(true);
                }
            }
        }
        // Events were lost.
        _ => handle.request_sync(true),
    };
    RecommendedWatcher::new(on_event, notify::Config::default().with_event_kinds(kinds))
}

/// Every reader of a SQLite database may touch its `-shm` file, which holds no data.
pub(super) fn affects_a_source(registry: &Registry, path: &Utf8Path) -> bool {
    let mut sources = registry.iter().filter_map(|provider| provider.source());
    !path.as_str().ends_with("-shm") && sources.any(|source| source.source_for(path).is_some())
}

impl EventFilter {
    fn changes_folders(&self, kind: EventKind, path: &Utf8Path) -> bool {
        if matches!(kind, EventKind::Modify(ModifyKind::Data(_)) | EventKind::Remove(RemoveKind::File)) {
            return false;
        }
        let is_folder = matches!(kind, EventKind::Create(CreateKind::Folder)) || path.is_dir();
        let wanted = self.wanted.lock().unwrap_or_else(PoisonError::into_inner);
        let leads_to_wanted = wanted.range(path.to_owned()..).next().is_some_and(|folder| folder.starts_with(path));
        leads_to_wanted || is_folder && path.parent().is_some_and(|parent| wanted.contains(parent))
    }
}
