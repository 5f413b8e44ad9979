//! Noticing what is worth telling on all of one owner's machines.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use longhouse_archive::{Filter, Quota};
use longhouse_core::control::{Holder, RunState};
use longhouse_core::{MachineId, SessionId};
use serde::{Deserialize, Serialize};

use super::composer::Composer;
use super::progress::Progress;
use super::{Notification, Occasion};
use crate::ConfigError;
use crate::service::{Error, Result, Service, State, Status};

/// A machine that connects brings its history. Of a session that is new to us, an older turn is no news.
const RECENT: SignedDuration = SignedDuration::from_mins(5);

/// Finds the notifications that are due to one owner of a host.
///
/// It tells of what a [`NotificationDetector`](super::NotificationDetector) does, in the same words. It keeps nothing
/// between looks: the caller stores what has been [`Seen`], so several processes can take turns.
#[derive(Debug)]
pub struct HostDetector {
    composer: Composer,
}

/// What a host has heard from an owner's other machines.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MachineReports {
    /// What those that are online say of their sessions.
    pub states: BTreeMap<SessionId, State>,
    /// What their status lines were told.
    pub quota: Vec<Quota>,
    /// Those that are connected and silent. Their waits have not ended, and are not new when they return.
    pub offline: BTreeSet<MachineId>,
}

/// What a look leaves for the next one. It holds ids and times, and no text of a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    told: BTreeMap<String, Told>,
    sessions: BTreeMap<SessionId, Progress>,
}

/// Something that has been told, and still stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Told {
    at: Timestamp,
    /// The session, if it is a wait.
    waiting: Option<SessionId>,
    /// Whether it is a durable question, whose end is known whatever its machine does.
    is_durable: bool,
}

/// What a look has found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// The new notifications, each under a key. A later one replaces an earlier one with the same key.
    pub due: Vec<(String, Notification)>,
    /// The waits that were told, and are over.
    pub settled: Vec<SettledWait>,
    /// What to give the next look.
    pub seen: Seen,
    /// Whether a session runs, so that its state may change with no write to the archive.
    pub is_anything_running: bool,
}

/// A wait that has been answered, or has ended otherwise.
#[derive(Debug)]
#[non_exhaustive]
pub struct SettledWait {
    /// The key that it was told under.
    pub key: String,
    /// Its session.
    pub session: SessionId,
    /// When it was told.
    pub told_at: Timestamp,
}

impl HostDetector {
    /// Fails if a mask pattern is bad, since nothing may then be sent.
    pub fn new(service: Service) -> Result<Self, ConfigError> {
        Ok(Self { composer: Composer::new(service)? })
    }

    /// What has changed since `before`, of the kinds that the settings ask for. Turns count from `began`.
    pub async fn look(&mut self, before: &Seen, reports: &MachineReports, began: Timestamp) -> Result<Findings> {
        self.composer.service = self.composer.service.clone().with_states(reports.states.clone());
        let wall = self.sessions(before).await?;
        let mut found = Findings::default();
        let (mut silent, news_from) = (BTreeSet::new(), began.max(Timestamp::now() - RECENT));
        for status in &wall {
            let (id, earlier) = (&status.session.id, before.sessions.get(&status.session.id));
            found.is_anything_running |= status.state.is_live();
            if is_silent(status, reports) {
                silent.insert(id);
                found.seen.sessions.extend(earlier.map(|earlier| (id.clone(), earlier.clone())));
                continue;
            }
            let earlier = earlier.cloned().unwrap_or_else(|| Progress::before_first_sight(&status.state, news_from));
            if let Some(finish) = earlier.finish_in(status) {
                found.due.push((format!("finish:{id}"), self.composer.finish(&status.session, finish).await));
            }
            if status.state.run != RunState::Unknown {
                found.seen.sessions.insert(id.clone(), Progress::of(&status.state));
            }
        }
        found.due.retain(|(_, notification)| self.composer.is_wanted(notification));

        for (key, notification) in self.composer.standing(&wall, &reports.quota).await? {
            if let Some(told) = before.told.get(&key) {
                found.seen.told.insert(key, told.clone());
            } else if self.composer.is_wanted(&notification) {
                let waiting = notification.session_id.clone().filter(|_| notification.event == Occasion::Wait);
                let is_durable = is_durable(&notification, &wall);
                found.seen.told.insert(key.clone(), Told { at: notification.at, waiting, is_durable });
                found.due.push((key, notification));
            }
        }
        for (key, told) in &before.told {
            let Some(session) = told.waiting.as_ref().filter(|_| !found.seen.told.contains_key(key)) else { continue };
            if silent.contains(session) && !told.is_durable {
                found.seen.told.insert(key.clone(), told.clone());
            } else {
                found.settled.push(SettledWait { key: key.clone(), session: session.clone(), told_at: told.at });
            }
        }
        Ok(found)
    }

    /// The wall, and whatever ran or waited before. A session with no recent activity leaves the wall as soon as it
    /// ends or its machine falls silent.
    async fn sessions(&self, before: &Seen) -> Result<Vec<Status>> {
        let service = &self.composer.service;
        let mut statuses = service.wall(&Filter::default()).await?;
        let ran = before.sessions.iter().filter(|(_, progress)| progress.was_running).map(|(id, _)| id);
        let mut absent: BTreeSet<_> =
            ran.chain(before.told.values().filter_map(|told| told.waiting.as_ref())).collect();
        for status in &statuses {
            absent.remove(&status.session.id);
        }
        for id in absent {
            match service.status(id.as_str()).await {
                Err(Error::Archive(longhouse_archive::Error::NotFound(_))) => {}
                status => statuses.extend(Some(status?).filter(|status| !status.session.hidden)),
            }
        }
        Ok(statuses)
    }
}

/// Whether its machine or its supervisor does not answer, so that nothing follows from its state.
fn is_silent(Status { session, state }: &Status, reports: &MachineReports) -> bool {
    state.run == RunState::Unknown && (state.run_id.is_some() || reports.offline.contains(&session.machine_id))
}

fn is_durable(notification: &Notification, wall: &[Status]) -> bool {
    let status = wall.iter().find(|status| Some(&status.session.id) == notification.session_id.as_ref());
    let mut waits = status.into_iter().flat_map(|status| &status.state.waits);
    waits.any(|wait| Some(&wait.id) == notification.wait_id.as_ref() && wait.holder == Holder::Durable)
}
