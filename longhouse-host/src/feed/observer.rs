//! Finds changes by comparing states, so it does not matter which process made them, or when.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use longhouse_archive::{Archive, Error, Revision};
use longhouse_core::SessionId;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{Change, Feed, KEPT};
use crate::OwnerId;
use crate::app::App;

/// Asking whether the archive has changed costs microseconds.
const POLL: Duration = Duration::from_millis(100);

/// Publishes changes while anyone listens. Those in between are found when a listener comes.
pub(super) fn observe(
    app: &Arc<App>,
    owner: OwnerId,
    feed: Arc<Feed>,
) -> Result<impl Future<Output = ()> + use<>, Error> {
    let mut sessions = Sessions::new(app.archives.open(owner)?)?;
    Ok(async move {
        loop {
            if feed.has_listeners() {
                let _ = timeout(POLL, feed.nudge.notified()).await;
            } else {
                feed.nudge.notified().await;
            }
            if !feed.has_listeners() {
                continue;
            }
            let Ok((changed, kept)) = spawn_blocking(move || (sessions.changed(), sessions)).await else { return };
            sessions = kept;
            // After a failure the old state stands, so the next look finds the same changes.
            match changed.unwrap_or_default() {
                changed if changed.len() > KEPT / 4 => feed.publish(Change::Reset),
                changed => changed.into_iter().for_each(|id| feed.publish(Change::Session(id))),
            }
        }
    })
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
