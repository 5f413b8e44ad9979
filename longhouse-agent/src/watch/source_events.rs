//! File events for a reader that keeps itself current, with or without a watcher.

use std::time::{Duration, Instant};

use super::file_events::{self, FileEvents};
use super::{DEBOUNCE, WatchHandle, WatchOptions};
use crate::Machine;

/// Says when an import is worth doing, by the rules and the settings of a [`Watcher`](super::Watcher).
/// Any number of them can run beside one.
pub struct SourceEvents {
    file_events: Option<FileEvents>,
    handle: WatchHandle,
    options: WatchOptions,
    /// When an import was last called for. `None` before the first.
    last_due: Option<Instant>,
    last_event: Instant,
}

impl SourceEvents {
    /// Nothing is watched until the first [`wait`](Self::wait). It raises the process's limit on open files.
    pub fn new(machine: &Machine) -> Self {
        file_events::raise_open_file_limit();
        let (options, handle) = (&machine.config().watch, WatchHandle::new());
        Self {
            file_events: options.file_events.then(|| FileEvents::new(machine, handle.clone())),
            handle,
            options: options.clone(),
            last_due: None,
            last_event: Instant::now(),
        }
    }

    /// Waits for about `longest` at most, and returns whether a source may have changed. The first call says yes.
    pub fn wait(&mut self, longest: Duration) -> bool {
        let folders_may_differ = match self.last_due {
            None => true,
            Some(last_due) => match self.handle.take_request(longest, DEBOUNCE) {
                Some(wakeup) => {
                    self.last_event = Instant::now();
                    wakeup.folders_may_differ
                }
                None if last_due.elapsed() >= self.longest_without_import() => true,
                None => return false,
            },
        };
        // Folders are watched before they are read, so that no write falls between the two.
        if let Some(file_events) = &mut self.file_events {
            file_events.refresh(folders_may_differ);
        }
        self.last_due = Some(Instant::now());
        true
    }

    fn longest_without_import(&mut self) -> Duration {
        let has_events = self.file_events.as_mut().is_some_and(|file_events| file_events.refresh(false));
        self.options.longest_without_import(has_events, self.last_event)
    }
}

impl std::fmt::Debug for SourceEvents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SourceEvents").field("last_due", &self.last_due).finish_non_exhaustive()
    }
}
