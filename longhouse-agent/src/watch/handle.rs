//! What other threads share with a watcher.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use longhouse_archive::SyncReport;

const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// What a watcher tells its subscribers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum News {
    /// The first sync is done.
    Started(SyncReport),
    /// The archive has changed, or a source has a new problem.
    ///
    /// The report is of the watcher's own sync, and can be empty: another command may have imported first.
    Changed(SyncReport),
    /// Something has gone wrong. The watcher goes on, and does not repeat itself.
    Trouble(String),
    /// The watcher has ended, because its archive was deleted or replaced. This is the last news.
    Stopped(String),
}

/// Reaches a [`Watcher`](super::Watcher) from any thread.
#[derive(Clone, Debug)]
pub struct WatchHandle(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// Any number of requests are one, so a storm of events takes no memory.
    request: Option<Wakeup>,
    is_stopped: bool,
    subscribers: Vec<Sender<News>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wakeup {
    pub(super) folders_may_differ: bool,
}

impl WatchHandle {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// The news from now on. It ends when the watcher does.
    pub fn subscribe(&self) -> Receiver<News> {
        let (sender, receiver) = mpsc::channel();
        let mut state = self.state();
        if !state.is_stopped {
            state.subscribers.push(sender);
        }
        receiver
    }

    /// Asks for a sync soon.
    pub fn wake(&self) {
        self.request_sync(false);
    }

    /// Logs some trouble, and tells the subscribers of it.
    pub(super) fn warn(&self, trouble: &str) {
        tracing::warn!("{trouble}");
        self.publish(&News::Trouble(trouble.to_owned()));
    }

    /// Makes [`run`](super::Watcher::run) return, once any sync that is under way is done.
    pub fn stop(&self) {
        self.state().is_stopped = true;
        self.0.changed.notify_all();
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.state().is_stopped
    }

    pub(super) fn close(&self) {
        self.stop();
        self.state().subscribers.clear();
    }

    pub(super) fn request_sync(&self, folders_may_differ: bool) {
        self.state().request.get_or_insert_default().folders_may_differ |= folders_may_differ;
        self.0.changed.notify_all();
    }

    pub(super) fn publish(&self, news: &News) {
        self.state().subscribers.retain(|subscriber| subscriber.send(news.clone()).is_ok());
    }

    /// Waits at most `longest` for a request, and then `debounce` for more.
    pub(super) fn take_request(&self, longest: Duration, debounce: Duration) -> Option<Wakeup> {
        let waited = self.0.changed.wait_timeout_while(self.state(), longest, |state| state.request.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.request?;
        std::thread::sleep(debounce);
        self.state().request.take()
    }

    /// Waits for a request, for `longest`, or until `is_due`, which is asked twice a second. It then waits
    /// for `debounce`, and until `earliest`. `None` means stop.
    pub(super) fn sleep(
        &self,
        longest: Duration,
        is_due: impl Fn() -> bool,
        debounce: Duration,
        earliest: Instant,
    ) -> Option<Wakeup> {
        let wait = |state, time, until_requested: bool| {
            let waiting = |state: &mut State| !(state.is_stopped || until_requested && state.request.is_some());
            self.0.changed.wait_timeout_while(state, time, waiting).unwrap_or_else(PoisonError::into_inner).0
        };
        let began = Instant::now();
        while let Some(left) = longest.checked_sub(began.elapsed()) {
            let state = wait(self.state(), left.min(CHECK_INTERVAL), true);
            let is_woken = state.is_stopped || state.request.is_some();
            drop(state);
            if is_woken || is_due() {
                break;
            }
        }
        let mut state = wait(self.state(), debounce.max(earliest.saturating_duration_since(Instant::now())), false);
        (!state.is_stopped).then(|| state.request.take().unwrap_or(Wakeup { folders_may_differ: true }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
