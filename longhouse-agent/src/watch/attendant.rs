//! What a watcher does besides importing, on a thread that no import holds up.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::{News, WatchHandle};
use crate::Machine;
use crate::engine::Heartbeat;

const HEARTBEAT: Duration = Duration::from_secs(30);

/// The thread ends when the watcher does.
pub(super) fn start(machine: Machine, handle: WatchHandle) {
    let news = handle.subscribe();
    // Only `services` reads it, and that says "unknown" without it.
    let _ = Heartbeat::write(&machine);
    thread::spawn(move || attend(&machine, &news));
}

fn attend(machine: &Machine, news: &Receiver<News>) {
    let mut beaten = Instant::now();
    while !matches!(news.recv_timeout(HEARTBEAT), Err(RecvTimeoutError::Disconnected)) {
        if beaten.elapsed() >= HEARTBEAT {
            let _ = Heartbeat::write(machine);
            beaten = Instant::now();
        }
    }
}
