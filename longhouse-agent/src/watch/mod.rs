//! The Machine Agent's core: it keeps the archive current, and says when that has changed.
//!
//! ```no_run
//! # fn run(machine: longhouse_agent::Machine) -> Result<(), Box<dyn std::error::Error>> {
//! use longhouse_agent::watch::{News, WatchOptions, Watcher};
//!
//! let watcher = Watcher::new(machine, WatchOptions::default())?;
//! let news = watcher.handle().subscribe();
//! std::thread::spawn(|| watcher.run());
//! for news in news {
//!     if let News::Changed(report) = news {
//!         println!("{} sessions changed", report.sessions_changed);
//!     }
//! }
//! # Ok(()) }
//! ```

mod attendant;
mod handle;
mod hints;
mod instance;
mod service;
mod turns;

use std::fs;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use longhouse_archive::{Archive, SyncOptions, SyncReport};
use longhouse_core::Stamp;
use serde::Deserialize;

pub use self::handle::{News, WatchHandle};
use self::hints::Hints;
use self::instance::Instance;
pub use self::service::{Manager, Service, ServiceError};
use crate::Machine;
use crate::machine::config_file;

/// Lets a burst of writes end. It also outlasts a tick of the file clock, so that the new stamp is trusted.
const SETTLE: Duration = Duration::from_millis(25);
const MAX_REST: Duration = Duration::from_secs(1);
/// How often to look when no event will come: without file events, or after a sync that failed.
const POLL: Duration = Duration::from_secs(2);
/// Where events miss a writer that keeps its file open, polling goes on this long after a change.
const ACTIVE: Duration = Duration::from_secs(600);
const EVENTS_MISS_OPEN_FILES: bool = !cfg!(target_os = "linux");

/// The `[watch]` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WatchOptions {
    /// Whether to ask the system for file events. Without them, the sources are polled every two seconds.
    pub file_events: bool,
    /// How often to look at every source although no event has come.
    pub rescan_seconds: NonZeroU32,
}

impl Default for WatchOptions {
    fn default() -> Self {
        Self { file_events: true, rescan_seconds: const { NonZeroU32::new(60).unwrap() } }
    }
}

/// Why a watcher could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WatchError {
    /// Another watcher has this archive.
    #[error("this archive is already being watched{}", .process.map(|id| format!(", by process {id}")).unwrap_or_default())]
    AlreadyRunning {
        /// Its process id.
        process: Option<u32>,
    },
    /// The archive cannot be used.
    #[error(transparent)]
    Archive(#[from] longhouse_archive::Error),
}

/// Syncs one archive whenever a source changes. There is at most one for an archive, across processes.
#[derive(Debug)]
pub struct Watcher {
    machine: Machine,
    options: WatchOptions,
    archive: Archive,
    /// The settings file that `archive` was opened with.
    settings: Option<Stamp>,
    handle: WatchHandle,
    unrecovered: Vec<longhouse_control::Error>,
    _instance: Instance,
}

impl Watcher {
    /// Claims the machine's archive. Nothing is watched until [`run`](Self::run).
    pub fn new(machine: Machine, options: WatchOptions) -> Result<Self, WatchError> {
        let (settings, archive) = (settings_stamp(&machine), machine.archive()?);
        let instance = Instance::claim(&machine.data_folder())?;
        Ok(Self {
            machine,
            options,
            archive,
            settings,
            handle: WatchHandle::new(),
            unrecovered: Vec::new(),
            _instance: instance,
        })
    }

    /// The way to hear from it and to stop it, from any thread.
    pub fn handle(&self) -> WatchHandle {
        self.handle.clone()
    }

    /// Watches on this thread until it is [stopped](WatchHandle::stop). What goes wrong is told, and tried again.
    pub fn run(mut self) {
        attendant::start(self.machine.clone(), self.handle());
        let mut hints = self.options.file_events.then(|| Hints::new(self.machine.registry(), self.handle()));
        let rescan = Duration::from_secs(self.options.rescan_seconds.get().into());
        let (mut version, mut last_change, mut trouble, mut is_stale) = (None, Instant::now(), None, true);
        loop {
            let began = Instant::now();
            // Folders are watched before they are read, so that no write falls between the two.
            let is_told = hints.as_mut().is_some_and(|hints| hints.cover(is_stale));
            self.follow_settings();
            self.recover_turns();
            let is_done = match self.sync() {
                Ok((report, _)) if report.busy => false,
                Ok((report, now)) => {
                    let has_news = report.sessions_changed + report.sources_gone + report.problems.len() > 0;
                    match version.replace(now) {
                        None => self.handle.tell(&News::Started(report)),
                        Some(before) if has_news || before != now => {
                            last_change = Instant::now();
                            self.handle.tell(&News::Changed(report));
                        }
                        Some(_) => {}
                    }
                    trouble = None;
                    true
                }
                Err(error) => {
                    if trouble.replace(error.to_string()) != trouble {
                        self.handle.tell(&News::Trouble(format!("{error}; trying again")));
                    }
                    false
                }
            };
            // However busy the writers are, syncing takes at most half of the time, unless it is very slow.
            let rested = Instant::now() + began.elapsed().min(MAX_REST);
            let may_miss = EVENTS_MISS_OPEN_FILES && last_change.elapsed() < ACTIVE;
            let longest = if is_told && is_done && !may_miss { rescan } else { POLL.min(rescan) };
            let Some(wakening) = self.handle.sleep(longest, SETTLE, rested) else { return };
            is_stale = wakening.folders_may_differ;
        }
    }

    fn sync(&mut self) -> Result<(SyncReport, i64), longhouse_archive::Error> {
        let mut options = SyncOptions::default();
        options.patience = Some(POLL);
        Ok((self.archive.sync_with(&options, |_| {})?, self.archive.outside_version()?))
    }

    /// A turn that cannot be recovered is told of once.
    fn recover_turns(&mut self) {
        let errors = turns::recover(&self.machine, &self.archive);
        for error in errors.iter().filter(|error| !self.unrecovered.contains(error)) {
            self.handle.tell(&News::Trouble(format!("a Console turn cannot be recovered: {error}")));
        }
        self.unrecovered = errors;
    }

    /// Some settings say what is imported, and a watcher outlives many edits of them.
    fn follow_settings(&mut self) {
        let stamp = settings_stamp(&self.machine);
        if std::mem::replace(&mut self.settings, stamp) == stamp {
            return;
        }
        let reopened = self.machine.reloaded().map_err(|error| error.to_string());
        match reopened.and_then(|machine| machine.archive().map_err(|error| error.to_string())) {
            Ok(archive) => self.archive = archive,
            Err(error) => self.handle.tell(&News::Trouble(format!("{error}\nthe earlier settings stay in force"))),
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.handle.close();
    }
}

fn settings_stamp(machine: &Machine) -> Option<Stamp> {
    fs::metadata(config_file(machine.environment())).ok().map(|file| Stamp::from(&file))
}
