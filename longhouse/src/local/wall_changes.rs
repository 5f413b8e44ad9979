//! Noticing that this machine's wall has changed, without working it out all the time.
//!
//! File events start an import, and the archive's version tells of any import. Only what leaves no trace there, such
//! as a process that has died, is found by comparing walls, and that is done less often the longer nothing changes.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use longhouse_agent::watch::SourceEvents;
use longhouse_archive::Archive;

use super::Local;
use crate::{Backend, Changes, Result, Status, Wall};

/// Asking for the archive's version costs microseconds.
const VERSION_POLL: Duration = Duration::from_millis(500);
const LONGEST_PAUSE_WHILE_LIVE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const IMPORT_RETRY: Duration = Duration::from_secs(2);
const MAX_REST: Duration = Duration::from_secs(1);

pub(super) struct WallChanges {
    /// It has an archive of its own open, so that a long import holds up no read.
    local: Local,
    request: Wall,
    sources: Option<SourceEvents>,
    /// When the last import did not get through.
    failed_import: Option<Instant>,
    /// It never writes, so every import changes its version.
    observer: Archive,
    version: i64,
    /// The wall as it was last compared. `None` if it has changed since.
    wall: Option<Vec<Status>>,
}

impl WallChanges {
    pub(super) fn new(local: &Local, request: &Wall) -> Result<Self> {
        let observer = local.machine.archive()?;
        Ok(Self {
            local: Local { service: Arc::default(), ..local.clone() },
            request: request.clone(),
            sources: local.catches_up.then(|| SourceEvents::new(&local.machine)),
            failed_import: None,
            version: observer.outside_version()?,
            observer,
            wall: None,
        })
    }

    /// Waits a little, and imports if there is reason to.
    fn keep_up(&mut self) -> Result<()> {
        let Some(sources) = &mut self.sources else {
            thread::sleep(VERSION_POLL);
            return Ok(());
        };
        if sources.wait(VERSION_POLL) || self.failed_import.is_some_and(|at| at.elapsed() >= IMPORT_RETRY) {
            let began = Instant::now();
            let is_current = self.local.catch_up();
            self.failed_import = (!matches!(is_current, Ok(true))).then(Instant::now);
            is_current?;
            // However busy the writers are, importing takes at most half of the time.
            thread::sleep(began.elapsed().min(MAX_REST));
        }
        Ok(())
    }
}

impl Changes for WallChanges {
    fn wait(&mut self) -> Result<()> {
        let (mut compared, mut pause) = (Instant::now(), VERSION_POLL);
        loop {
            self.keep_up()?;
            self.observer.require_in_place()?;
            let version = self.observer.outside_version()?;
            if version != self.version {
                (self.version, self.wall) = (version, None);
                return Ok(());
            }
            if compared.elapsed() < pause {
                continue;
            }
            let wall = self.local.clone().catching_up(false).wall(self.request.clone())?;
            if self.wall.as_ref() != Some(&wall) {
                self.wall = Some(wall);
                return Ok(());
            }
            let is_live = wall.iter().any(|row| row.state.is_live());
            pause = (2 * pause).min(if is_live { LONGEST_PAUSE_WHILE_LIVE } else { LONGEST_PAUSE });
            compared = Instant::now();
        }
    }
}
