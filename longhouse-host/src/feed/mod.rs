//! The latest changes, kept once for all listeners.
//!
//! A listener holds only its place in them, so one that stalls costs no memory.

mod observer;

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};

use longhouse_core::SessionId;
use tokio::sync::{Notify, watch};

use crate::archives::Archives;
use crate::store::{View, random_hex};
use crate::{Error, HostStore, OwnerId, lock};

const KEPT: usize = 512;

/// Says what to fetch again. It carries no content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Session(SessionId),
    /// The wall, or how a machine stands.
    Wall,
    /// Anything may have changed.
    Reset,
}

/// A feed for each view that has ever been listened to.
#[derive(Debug, Default)]
pub(crate) struct Feeds(Mutex<HashMap<View, Arc<Feed>>>);

impl Feeds {
    /// It blocks, on one of the runtime's blocking threads.
    pub(crate) fn of(&self, archives: &Archives, store: &Arc<HostStore>, view: View) -> Result<Arc<Feed>, Error> {
        let mut feeds = lock(&self.0);
        if let Some(feed) = feeds.get(&view) {
            return Ok(feed.clone());
        }
        let feed = Arc::new(Feed::new()?);
        observer::observe(archives.machine_of(view.clone()), store.clone(), view.owner, &feed)?;
        feeds.insert(view, feed.clone());
        Ok(feed)
    }

    /// Asks for a look now, because something of this owner's has probably changed.
    pub(crate) fn nudge(&self, owner: OwnerId) {
        lock(&self.0).iter().filter(|(view, _)| view.owner == owner).for_each(|(_, feed)| feed.nudge());
    }
}

#[derive(Debug, Default)]
struct Log {
    /// How many changes there have ever been.
    count: u64,
    latest: VecDeque<Change>,
}

#[derive(Debug)]
pub(crate) struct Feed {
    /// Tells our cursors from those of an earlier process.
    epoch: String,
    log: watch::Sender<Log>,
    /// These wake the observer early.
    archive_nudge: Notify,
    wall_nudge: Notify,
}

impl Feed {
    fn new() -> io::Result<Self> {
        Ok(Self {
            epoch: random_hex::<4>()?,
            log: watch::Sender::default(),
            archive_nudge: Notify::new(),
            wall_nudge: Notify::new(),
        })
    }

    fn publish(&self, change: Change) {
        self.log.send_modify(|log| {
            if log.latest.len() == KEPT {
                log.latest.pop_front();
            }
            log.latest.push_back(change);
            log.count += 1;
        });
    }

    /// Listens from a cursor that a listener gave, or else from now.
    pub(crate) fn listen(&self, cursor: Option<&str>) -> Listener {
        let log = self.log.subscribe();
        let seen = match cursor {
            Some(cursor) => cursor.strip_prefix(&self.epoch).and_then(|rest| rest.strip_prefix('-')?.parse().ok()),
            None => Some(log.borrow().count),
        };
        self.nudge();
        Listener { epoch: self.epoch.clone(), log, seen }
    }

    fn nudge(&self) {
        self.archive_nudge.notify_one();
        self.wall_nudge.notify_one();
    }

    fn has_listeners(&self) -> bool {
        self.log.receiver_count() > 0
    }
}

#[derive(Debug)]
pub(crate) struct Listener {
    epoch: String,
    log: watch::Receiver<Log>,
    seen: Option<u64>,
}

impl Listener {
    /// Where to go on from. A listener that was given a foreign cursor has none until it has been reset.
    pub(crate) fn cursor(&self) -> Option<String> {
        self.seen.map(|seen| format!("{}-{seen}", self.epoch))
    }

    /// It loses nothing if it is cancelled.
    pub(crate) async fn next(&mut self) -> Option<Change> {
        let log = self.log.wait_for(|log| Some(log.count) != self.seen).await.ok()?;
        let behind = self.seen.and_then(|seen| usize::try_from(log.count.checked_sub(seen)?).ok());
        let next = behind.and_then(|behind| log.latest.get(log.latest.len().checked_sub(behind)?));
        self.seen = if next.is_some() { self.seen.map(|seen| seen + 1) } else { Some(log.count) };
        Some(next.cloned().unwrap_or(Change::Reset))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn heard(listener: &mut Listener) -> Vec<Change> {
        std::iter::from_fn(|| listener.next().now_or_never().flatten()).collect()
    }

    #[test]
    fn a_stalled_listener_keeps_nothing_and_is_then_reset() {
        let feed = Feed::new().unwrap();
        let mut stalled = feed.listen(None);
        (0..100 * KEPT).for_each(|_| feed.publish(Change::Wall));
        assert_eq!(feed.log.borrow().latest.len(), KEPT);
        assert_eq!(heard(&mut stalled), [Change::Reset]);
        feed.publish(Change::Wall);
        assert_eq!(heard(&mut stalled), [Change::Wall]);
    }

    #[test]
    fn a_cursor_resumes_for_as_long_as_all_that_follows_it_is_kept() {
        let feed = Feed::new().unwrap();
        let cursor = feed.listen(None).cursor();
        let changes: Vec<_> = (0..KEPT).map(|number| Change::Session(SessionId::new(number.to_string()))).collect();
        changes.iter().for_each(|change| feed.publish(change.clone()));
        assert_eq!(heard(&mut feed.listen(cursor.as_deref())), changes);
        feed.publish(Change::Wall);
        for cursor in [cursor.unwrap(), format!("{}-9999", feed.epoch), "other-1".into(), String::new()] {
            assert_eq!(heard(&mut feed.listen(Some(&cursor))), [Change::Reset], "{cursor}");
        }
    }
}
