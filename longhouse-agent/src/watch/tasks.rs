//! What a watcher does besides importing, on a thread that no import holds up: it says that it is
//! alive, and sends notifications.

use std::error::Error;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use longhouse_core::Stamp;

use super::{News, WatchHandle, settings_stamp};
use crate::heartbeat::Heartbeat;
use crate::notification::NotificationDetector;
use crate::{Machine, Service};

const HEARTBEAT: Duration = Duration::from_secs(30);
/// How often to look while a session runs. One that Longhouse did not start can block with no write that we hear of.
const ACTIVE_POLL: Duration = Duration::from_secs(2);
/// The least time between two looks, however busy the archive is.
const MIN_INTERVAL: Duration = Duration::from_millis(500);

struct WatchTasks {
    machine: Machine,
    handle: WatchHandle,
    settings: Option<Stamp>,
    last_heartbeat: Instant,
    /// `None` while notifications are off.
    detector: Option<NotificationDetector>,
    troubles: Vec<String>,
}

/// The thread ends when the watcher does.
pub(super) fn start(machine: Machine, handle: WatchHandle) {
    let news = handle.subscribe();
    let settings = settings_stamp(&machine);
    let mut tasks =
        WatchTasks { machine, handle, settings, last_heartbeat: Instant::now(), detector: None, troubles: Vec::new() };
    tasks.write_heartbeat();
    // Finishes count from here, before the watcher says that it has started. A failure is told at the first look.
    let _ = tasks.follow_settings();
    thread::spawn(move || tasks.run(&news));
}

impl WatchTasks {
    fn run(&mut self, news: &Receiver<News>) {
        let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime,
            Err(error) => return self.warn_of_new(vec![format!("notifications cannot be sent: {error}")]),
        };
        loop {
            let is_busy = self.detector.as_ref().is_some_and(NotificationDetector::is_anything_running);
            if let Err(RecvTimeoutError::Disconnected) =
                news.recv_timeout(if is_busy { ACTIVE_POLL } else { HEARTBEAT })
            {
                return;
            }
            news.try_iter().for_each(drop);
            self.write_heartbeat_if_due();
            if let Err(error) = runtime.block_on(self.notify()) {
                self.warn_of_new(vec![format!("notifications cannot be sent: {error}")]);
            }
            thread::sleep(MIN_INTERVAL);
        }
    }

    async fn notify(&mut self) -> Result<(), Box<dyn Error>> {
        self.follow_settings()?;
        let Some(detector) = &mut self.detector else { return Ok(()) };
        for notification in detector.look().await? {
            let failures = self.machine.config().notify.send(&notification, self.machine.environment()).await;
            self.warn_of_new(failures.iter().map(ToString::to_string).collect());
            self.write_heartbeat_if_due();
        }
        Ok(())
    }

    fn follow_settings(&mut self) -> Result<(), Box<dyn Error>> {
        let stamp = settings_stamp(&self.machine);
        if std::mem::replace(&mut self.settings, stamp) != stamp {
            match self.machine.reloaded() {
                Ok(machine) => {
                    self.machine = machine;
                    self.detector = None;
                }
                // The watcher tells of this, since it stops the import.
                Err(_) if self.machine.exclusions().is_err() => {}
                Err(error) => self.warn_of_new(vec![format!("{error}\nthe earlier settings stay in force")]),
            }
        }
        if self.detector.is_none() && self.machine.config().notify.is_on() {
            self.detector = Some(NotificationDetector::new(Service::new(self.machine.clone())?)?);
        }
        Ok(())
    }

    /// Tells of each trouble that was not there the last time.
    fn warn_of_new(&mut self, troubles: Vec<String>) {
        for new in troubles.iter().filter(|trouble| !self.troubles.contains(trouble)) {
            self.handle.warn(new);
        }
        self.troubles = troubles;
    }

    fn write_heartbeat_if_due(&mut self) {
        if self.last_heartbeat.elapsed() >= HEARTBEAT {
            self.write_heartbeat();
        }
    }

    fn write_heartbeat(&mut self) {
        // Only `services` reads it, and that says "unknown" without it.
        let _ = Heartbeat::write(&self.machine);
        self.last_heartbeat = Instant::now();
    }
}
