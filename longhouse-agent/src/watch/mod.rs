//! The watcher: it keeps the archive current, and says when that has changed.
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

mod embedding;
mod file_events;
mod handle;
mod instance;
mod service;
mod source_events;
mod targets;
mod tasks;
mod turns;
#[cfg_attr(not(target_os = "linux"), path = "no_vouching.rs")]
mod vouching;

use std::fs;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use longhouse_archive::{Archive, Error, QUIET_PERIOD, SyncOptions, SyncReport};
use longhouse_core::Stamp;
use serde::Deserialize;

use self::file_events::FileEvents;
pub use self::file_events::raise_open_file_limit;
pub use self::handle::{News, WatchHandle};
use self::instance::Instance;
pub use self::service::{Manager, Service, ServiceError};
pub use self::source_events::SourceEvents;
use self::vouching::Voucher;
pub use self::vouching::vouches_for;
use crate::Machine;
use crate::machine::config_file;

/// Lets a burst of writes end. It also outlasts a tick of the file clock, so that the new stamp is trusted.
const DEBOUNCE: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_secs(1);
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

impl WatchOptions {
    /// How long to go without looking at the sources, given whether an event will tell of the next change.
    fn longest_without_import(&self, expects_event: bool, last_change: Instant) -> Duration {
        let rescan = Duration::from_secs(self.rescan_seconds.get().into());
        let may_miss = EVENTS_MISS_OPEN_FILES && last_change.elapsed() < ACTIVE;
        if expects_event && !may_miss { rescan } else { POLL.min(rescan) }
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
    /// The voucher asks it whether anyone else has changed it.
    archive: Arc<Mutex<Archive>>,
    handle: WatchHandle,
    run_troubles: Vec<String>,
    _instance: Instance,
}

impl Watcher {
    /// Claims the machine's archive. Nothing is watched until [`run`](Self::run).
    pub fn new(machine: Machine, options: WatchOptions) -> Result<Self, WatchError> {
        let archive = machine.archive()?;
        if archive.is_read_only() {
            return Err(Error::Unwritable("it could be opened for reading only".into()).into());
        }
        let instance = Instance::claim(&machine.data_folder())?;
        Ok(Self {
            machine,
            options,
            archive: Arc::new(Mutex::new(archive)),
            handle: WatchHandle::new(),
            run_troubles: Vec::new(),
            _instance: instance,
        })
    }

    /// The way to hear from it and to stop it, from any thread.
    pub fn handle(&self) -> WatchHandle {
        self.handle.clone()
    }

    /// Watches on this thread until it is [stopped](WatchHandle::stop). What goes wrong is logged, and tried again.
    ///
    /// It also ends, with [`News::Stopped`], if the archive is deleted or replaced. To make a new one there
    /// would get in the way of a restore. It raises the process's limit on open files.
    pub fn run(mut self) {
        file_events::raise_open_file_limit();
        tasks::start(self.machine.clone(), self.handle());
        embedding::start(self.machine.clone(), self.handle());
        let mut file_events = self.options.file_events.then(|| FileEvents::new(&self.machine, self.handle()));
        let mut voucher = None;
        let mut version = None;
        let mut last_change = Instant::now();
        let mut trouble = None;
        let mut is_stale = true;
        loop {
            let began = Instant::now();
            // Folders are watched before they are read, so that no write falls between the two.
            let has_events = file_events.as_mut().is_some_and(|file_events| file_events.refresh(is_stale));
            let settings = settings_stamp(&self.machine);
            self.maintain_runs();
            if !has_events {
                // Its watches may be the ones that are lacking.
                voucher = None;
            } else if voucher.is_none() {
                voucher = Voucher::start(&self.machine, Arc::clone(&self.archive), self.handle());
            }
            let is_done = match self.sync(voucher.as_mut()) {
                Ok((report, _)) if report.busy => false,
                Ok((SyncReport { paused: Some(cause), .. }, _)) => {
                    self.warn_once(&mut trouble, format!("{cause}\nnothing is imported until this is corrected"));
                    false
                }
                Ok((report, now)) => {
                    tracing::debug!("read {} of {} sources", report.sources_read, report.sources);
                    let has_news = report.sessions_changed + report.sources_gone + report.problems.len() > 0;
                    match version.replace(now) {
                        None => self.handle.publish(&News::Started(report)),
                        Some(before) if has_news || before != now => {
                            last_change = Instant::now();
                            self.handle.publish(&News::Changed(report));
                        }
                        Some(_) => {}
                    }
                    trouble = None;
                    true
                }
                Err(error @ Error::Replaced(_)) => return self.handle.publish(&News::Stopped(error.to_string())),
                Err(error) => {
                    self.warn_once(&mut trouble, format!("{error}; trying again"));
                    false
                }
            };
            // However busy the writers are, syncing takes at most half of the time, unless it is very slow.
            let earliest = Instant::now() + began.elapsed().min(MAX_PAUSE);
            let mut longest = self.options.longest_without_import(has_events && is_done, last_change);
            // A large file that has grown is compared whole once it is quiet, and no event says when that is.
            if last_change.elapsed() < QUIET_PERIOD {
                longest = longest.min(QUIET_PERIOD);
            }
            let is_due = || self.archive().require_in_place().is_err() || settings_stamp(&self.machine) != settings;
            let Some(wakeup) = self.handle.sleep(longest, is_due, DEBOUNCE, earliest) else { return };
            is_stale = wakeup.folders_may_differ;
        }
    }

    fn sync(&self, voucher: Option<&mut Voucher>) -> Result<(SyncReport, i64), Error> {
        let mut options = SyncOptions::default();
        options.timeout = Some(POLL);
        let report = match voucher {
            Some(voucher) => voucher.sync(&options)?,
            None => self.archive().sync_with(&options, |_| {})?,
        };
        Ok((report, self.archive().outside_version()?))
    }

    fn archive(&self) -> MutexGuard<'_, Archive> {
        lock(&self.archive)
    }

    fn warn_once(&self, last: &mut Option<String>, trouble: String) {
        if last.as_ref() != Some(&trouble) {
            self.handle.warn(last.insert(trouble));
        }
    }

    /// Recovers Console turns, and discards what excluded runs have left. Each failure is told of once.
    fn maintain_runs(&mut self) {
        let recovery = turns::recover(&self.machine, &self.archive());
        let recovery = recovery.iter().map(|error| format!("a Console turn cannot be recovered: {error}"));
        let removal = self.machine.discard_excluded_runs().err().map(|error| error.to_string());
        let errors: Vec<_> = recovery.chain(removal).collect();
        for error in errors.iter().filter(|error| !self.run_troubles.contains(error)) {
            self.handle.warn(error);
        }
        self.run_troubles = errors;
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
