//! Keeps the vectors current, on a thread that no import waits for.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::{News, WatchHandle};
use crate::Machine;

/// How often to look with no news, as for a model that has just been installed.
const POLL: Duration = Duration::from_secs(60);
/// A session that is being written is read whole each time, so a pause of this many times the work follows each round.
const PAUSE_FACTOR: u32 = 10;
const MIN_PAUSE: Duration = Duration::from_secs(1);

/// The thread ends when the watcher does.
pub(super) fn start(machine: Machine, handle: WatchHandle) {
    let news = handle.subscribe();
    thread::spawn(move || run(&machine, &handle, &news));
}

fn run(machine: &Machine, handle: &WatchHandle, news: &Receiver<News>) {
    let mut last_trouble = None;
    while !matches!(news.recv_timeout(POLL), Err(RecvTimeoutError::Disconnected)) {
        news.try_iter().for_each(drop);
        let began = Instant::now();
        let trouble = embed(machine, handle).err().map(|error| format!("new text is not embedded: {error}"));
        if let Some(trouble) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            handle.warn(trouble);
        }
        last_trouble = trouble;
        thread::sleep((began.elapsed() * PAUSE_FACTOR).clamp(MIN_PAUSE, POLL));
    }
}

fn embed(machine: &Machine, handle: &WatchHandle) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    // Without the model, the archive is not even opened.
    if !machine.model().is_on() || handle.is_stopped() {
        return Ok(());
    }
    let machine = machine.with_latest_settings();
    machine.model().keep_current(&machine.archive()?, || !handle.is_stopped())
}
