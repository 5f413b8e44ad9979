//! Noticing what is worth telling, once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use longhouse_archive::Filter;
use longhouse_core::SessionId;
use longhouse_core::control::{End, JournalEntry, JournalEvent, Mode, Phase, TurnOutcome};

use super::Notification;
use super::composer::{Composer, Finish};
use super::link::running_host;
use super::progress::{Progress, is_in_turn};
use crate::ConfigError;
use crate::service::{Result, Service, Status};
use crate::state_file::write_state;

const FILE_NAME: &str = "notified.json";
/// A file's time can lag behind the clock.
const FILE_CLOCK_SLACK: Duration = Duration::from_secs(2);

/// Finds the notifications that are due on one machine.
///
/// A wait, a tripwire and a quota are told once, even across restarts. A finish is told only if it happens
/// while a detector exists. Hidden sessions are never named.
#[derive(Debug)]
pub struct NotificationDetector {
    composer: Composer,
    /// The waits and trips that have been told, and still stand.
    told: BTreeSet<String>,
    began: Timestamp,
    last_look: SystemTime,
    /// How many entries of each journal have been seen.
    read: BTreeMap<SessionId, usize>,
    /// The sessions of others that ran at the last look.
    observed: BTreeMap<SessionId, Progress>,
    is_anything_running: bool,
}

impl NotificationDetector {
    /// Fails if a mask pattern is bad, since nothing may then be sent.
    pub fn new(service: Service) -> Result<Self, ConfigError> {
        let told = std::fs::read(service.machine().data_folder().join(FILE_NAME)).unwrap_or_default();
        Ok(Self {
            composer: Composer::new(service)?,
            told: serde_json::from_slice(&told).unwrap_or_default(),
            began: Timestamp::now(),
            last_look: SystemTime::now(),
            read: BTreeMap::new(),
            observed: BTreeMap::new(),
            is_anything_running: false,
        })
    }

    /// Whether a session ran at the last look, so that its state may change with no write to the archive.
    pub(crate) fn is_anything_running(&self) -> bool {
        self.is_anything_running
    }

    /// What has come up since the last look, of the kinds that the settings ask for.
    pub async fn look(&mut self) -> Result<Vec<Notification>> {
        let wall = self.composer.service.wall(&Filter::default()).await?;
        self.is_anything_running = wall.iter().any(|status| status.state.is_live());
        let standing = self.composer.standing(&wall, &[]).await?;

        let mut due = self.observed_finishes(&wall).await;
        due.extend(self.journalled_finishes().await);
        let keys = standing.iter().map(|(key, _)| key.clone()).collect();
        due.extend(standing.into_iter().filter(|(key, _)| !self.told.contains(key)).map(|(_, new)| new));
        if self.told != keys {
            // Without it, a restart tells them again, which is no reason to be silent now.
            let _ = write_state(self.composer.service.machine(), FILE_NAME, &keys);
            self.told = keys;
        }
        due.retain(|notification| self.composer.is_wanted(notification));
        if let Some(host) = running_host(self.composer.service.machine()) {
            due.iter_mut().for_each(|notification| notification.link_to(&host));
        }
        Ok(due)
    }

    /// A session that Longhouse does not run has no journal, so only its state can tell.
    async fn observed_finishes(&mut self, wall: &[Status]) -> Vec<Notification> {
        let before = std::mem::take(&mut self.observed);
        let mut due = Vec::new();
        for status in wall.iter().filter(|status| status.state.run_id.is_none() && status.state.is_live()) {
            let id = &status.session.id;
            if let Some(finish) = before.get(id).and_then(|before| before.finish_in(status)) {
                due.push(self.composer.finish(&status.session, finish).await);
            }
            self.observed.insert(id.clone(), Progress::of(&status.state));
        }
        due
    }

    /// The journal has even a turn that began and ended between two looks.
    async fn journalled_finishes(&mut self) -> Vec<Notification> {
        let since = std::mem::replace(&mut self.last_look, SystemTime::now()) - FILE_CLOCK_SLACK;
        let mut due = Vec::new();
        for binding in self.composer.service.control().journalled_since(since) {
            let entries = self.composer.service.control().journal(&binding);
            let seen = self.read.insert(binding.id.clone(), entries.len()).unwrap_or(0);
            let is_new = |(index, _): &(usize, _)| *index >= seen && entries[*index].at >= self.began;
            let Some((_, finish)) = finishes(&entries).filter(is_new).last() else { continue };
            if let Some(session) =
                self.composer.service.session(binding.id.as_str()).await.ok().filter(|session| !session.hidden)
            {
                due.push(self.composer.finish(&session, finish).await);
            }
        }
        due
    }
}

/// Each entry that ends a turn or ends a run badly, by its index. An end that a person asked for is no news.
fn finishes(entries: &[JournalEntry]) -> impl Iterator<Item = (usize, Finish<'_>)> {
    let (mut mode, mut in_turn, mut is_judged) = (None, false, false);
    entries.iter().enumerate().filter_map(move |(index, entry)| {
        let finish = match &entry.event {
            JournalEvent::Started { .. } => {
                (mode, in_turn, is_judged) = (None, false, false);
                None
            }
            JournalEvent::Ready { mode: ready } => {
                (mode, in_turn) = (Some(*ready), *ready == Mode::Console);
                None
            }
            JournalEvent::TurnEnded { outcome, message, .. } => {
                is_judged = true;
                match outcome {
                    TurnOutcome::Completed => Some(Finish::Completed),
                    TurnOutcome::Failed => Some(Finish::Failed(message.as_deref())),
                    _ => None,
                }
            }
            JournalEvent::Phase { phase: Phase::Idle } | JournalEvent::Ended { end: End::Exited { code: 0 } } => {
                let is_news = in_turn && !is_judged;
                (in_turn, is_judged) = (false, false);
                is_news.then_some(Finish::Unjudged)
            }
            JournalEvent::Phase { phase } => {
                in_turn |= is_in_turn(*phase);
                None
            }
            // A Console run always ends with its turn.
            JournalEvent::Ended { .. } if is_judged && mode == Some(Mode::Console) => None,
            JournalEvent::Ended { end: End::Exited { .. } | End::Failed { .. } | End::Lost } => {
                mode.map(|_| Finish::RunLost)
            }
            _ => None,
        };
        Some((index, finish?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(events: Vec<JournalEvent>) -> Vec<String> {
        let ready = JournalEvent::Ready { mode: Mode::Helm };
        let entry = |event| JournalEntry::new(Timestamp::UNIX_EPOCH, None, event);
        finishes(&[ready].into_iter().chain(events).map(entry).collect::<Vec<_>>())
            .map(|(_, finish)| format!("{finish:?}"))
            .collect()
    }

    #[test]
    fn only_the_end_of_a_turn_and_a_bad_end_are_news() {
        let phase = |phase| JournalEvent::Phase { phase };
        let ended = |end| JournalEvent::Ended { end };
        assert!(
            told(vec![phase(Phase::Idle), phase(Phase::Unknown), phase(Phase::Idle), ended(End::Exited { code: 0 })])
                .is_empty()
        );
        assert_eq!(
            told(vec![phase(Phase::Thinking), phase(Phase::Unknown), phase(Phase::Idle), phase(Phase::Idle)]),
            ["Unjudged"]
        );
        assert!(told(vec![phase(Phase::Executing), ended(End::Terminated)]).is_empty());
        assert_eq!(told(vec![phase(Phase::Idle), ended(End::Exited { code: 137 })]), ["RunLost"]);
    }

    #[test]
    fn a_turn_with_an_outcome_is_told_once_and_an_interrupted_one_never() {
        let turn = |outcome| {
            let ended = JournalEvent::TurnEnded { outcome, cause: None, message: None };
            told(vec![
                JournalEvent::Phase { phase: Phase::Thinking },
                ended,
                JournalEvent::Phase { phase: Phase::Idle },
            ])
        };
        assert_eq!(turn(TurnOutcome::Completed), ["Completed"]);
        assert_eq!(turn(TurnOutcome::Failed), ["Failed(None)"]);
        assert!(turn(TurnOutcome::Interrupted).is_empty());
    }
}
