//! Finds changes by comparing states, so it does not matter which process made them, or when.
//!
//! It looks only while someone listens. What changes in between is found when a listener comes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use longhouse_agent::service::State;
use longhouse_agent::{Machine, Service};
use longhouse_archive::{Archive, Error, Filter, Revision};
use longhouse_core::SessionId;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::{Change, Feed, KEPT};
use crate::{HostStore, LinkedMachine, OwnerId};

/// Asking whether the archive has changed costs microseconds.
const ARCHIVE_POLL: Duration = Duration::from_millis(100);
/// For what leaves no trace in the archive, such as a process that has died.
const WALL_POLL: Duration = Duration::from_secs(1);

/// The wall has a task of its own, so that a supervisor that is slow to answer delays no event.
pub(super) fn observe(
    machine: Machine,
    store: Arc<HostStore>,
    owner: OwnerId,
    feed: &Arc<Feed>,
) -> Result<(), crate::Error> {
    let sessions = Sessions::new(machine.archive()?)?;
    tokio::spawn(follow_wall(Service::new(machine)?, store, owner, feed.clone()));
    tokio::spawn(follow_archive(sessions, feed.clone()));
    Ok(())
}

async fn next_look(feed: &Feed, nudge: &Notify, poll: Duration) {
    let _ = timeout(poll, nudge.notified()).await;
    while !feed.has_listeners() {
        nudge.notified().await;
    }
}

async fn follow_archive(mut sessions: Sessions, feed: Arc<Feed>) {
    loop {
        next_look(&feed, &feed.archive_nudge, ARCHIVE_POLL).await;
        let Ok((changed, kept)) = spawn_blocking(move || (sessions.changed(), sessions)).await else { return };
        sessions = kept;
        // After a failure the old state stands, so the next look finds the same changes.
        match changed.unwrap_or_default() {
            changed if changed.is_empty() => continue,
            changed if changed.len() > KEPT / 4 => feed.publish(Change::Reset),
            changed => changed.into_iter().for_each(|id| feed.publish(Change::Session(id))),
        }
        feed.wall_nudge.notify_one();
    }
}

async fn follow_wall(service: Service, store: Arc<HostStore>, owner: OwnerId, feed: Arc<Feed>) {
    let mut shown = None;
    loop {
        next_look(&feed, &feed.wall_nudge, WALL_POLL).await;
        let began = Instant::now();
        let store = store.clone();
        if let Ok(Ok((states, machines))) = spawn_blocking(move || reports(&store, owner)).await
            && let Ok(wall) = service.clone().with_states(states).wall(&Filter::default()).await
        {
            let seen = Some((wall, machines));
            if shown != seen {
                shown = seen;
                feed.publish(Change::Wall);
            }
        }
        // However busy the sessions are, this takes at most a quarter of a core.
        sleep((3 * began.elapsed()).min(WALL_POLL)).await;
    }
}

/// What an owner's machines say of their sessions, and how they stand, without the times that change at each contact.
fn reports(
    store: &HostStore,
    owner: OwnerId,
) -> Result<(BTreeMap<SessionId, State>, Vec<LinkedMachine>), crate::Error> {
    let now = Timestamp::now();
    let timeless = |machine| LinkedMachine { heard_at: None, lag_seconds: None, ..machine };
    Ok((store.states(owner, now)?, store.machines(owner, now)?.into_iter().map(timeless).collect()))
}

struct Sessions {
    archive: Archive,
    version: i64,
    revisions: BTreeMap<SessionId, Revision>,
}

impl Sessions {
    fn new(archive: Archive) -> Result<Self, Error> {
        Ok(Self { version: archive.outside_version()?, revisions: archive.revisions()?, archive })
    }

    fn changed(&mut self) -> Result<Vec<SessionId>, Error> {
        let version = self.archive.outside_version()?;
        if version == self.version {
            return Ok(Vec::new());
        }
        let mut before = std::mem::replace(&mut self.revisions, self.archive.revisions()?);
        self.version = version;
        let differing = self.revisions.iter().filter(|(id, revision)| before.remove(*id).as_ref() != Some(*revision));
        let mut changed: Vec<_> = differing.map(|(id, _)| id.clone()).collect();
        changed.extend(before.into_keys());
        Ok(changed)
    }
}
