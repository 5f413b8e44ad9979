//! Keys, signals and a terminal that closes, as messages.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{io, thread};

use crossterm::event;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::terminal;
use super::workers::Message;

/// Reads one event at a time. It reads no further until it is told to, so after any key another program can have
/// the terminal and lose nothing that is typed.
pub(super) struct Input {
    read_on: Sender<()>,
}

impl Input {
    pub(super) fn start(messages: Sender<Message>) -> Self {
        let (read_on, may_read_on) = mpsc::channel();
        watch_for_hang_up(messages.clone());
        thread::spawn(move || {
            while let Ok(event) = event::read() {
                if messages.send(Message::Input(event)).is_err() || may_read_on.recv().is_err() {
                    return;
                }
            }
            let _ = messages.send(Message::Signal(SIGHUP));
        });
        Self { read_on }
    }

    pub(super) fn read_on(&self) {
        let _ = self.read_on.send(());
    }
}

/// Drops what was typed ahead, which would otherwise act as our keys when an attachment is over.
pub(super) fn discard_typeahead() {
    // With no time at all, crossterm does not look at the terminal.
    while event::poll(Duration::from_millis(5)).unwrap_or(false) && event::read().is_ok() {}
}

/// Not every closed terminal sends a signal, and crossterm would go on reading it for ever.
fn watch_for_hang_up(messages: Sender<Message>) {
    thread::spawn(move || {
        if hangs_up_within(None) {
            let _ = messages.send(Message::Signal(SIGHUP));
        }
    });
}

pub(super) fn has_hung_up() -> bool {
    hangs_up_within(Some(&Timespec::default()))
}

fn hangs_up_within(timeout: Option<&Timespec>) -> bool {
    let stdin = io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::empty())];
    let is_woken = rustix::io::retry_on_intr(|| poll(&mut watched, timeout)).is_ok();
    is_woken && watched[0].revents().contains(PollFlags::HUP)
}

/// A handler cannot be taken off again, so this one does what the default would whenever the UI is not listening.
pub(super) fn forward_signals(messages: Sender<Message>) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::spawn(move || {
        for signal in signals.forever() {
            if terminal::is_lent() || messages.send(Message::Signal(signal)).is_err() {
                terminal::restore();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
    Ok(())
}
