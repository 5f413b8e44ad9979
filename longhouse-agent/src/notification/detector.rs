//! Noticing what is worth telling, once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use longhouse_archive::{Filter, Quota, Session, Trip, Tripped, Unseen};
use longhouse_core::control::{End, JournalEntry, JournalEvent, Mode, Phase, TurnOutcome, Wait, WaitKind};
use longhouse_core::{EventKind, SessionId};

use super::link::running_host;
use super::{Notification, Occasion};
use crate::service::{Result, Service, Status};
use crate::state_file::write_state;
use crate::text::{harmless, one_line};
use crate::{ConfigError, Mask};

const FILE_NAME: &str = "notified.json";
const TITLE_BYTES: usize = 120;
const NAME_BYTES: usize = 100;
const SHORT_ID_CHARS: usize = 8;
const BRANCH_BYTES: usize = 60;
const BODY_BYTES: usize = 400;
/// From here on, a quota is nearly used.
const QUOTA_WARNING_PERCENT: f64 = 90.0;
/// A file's time can lag behind the clock.
const FILE_CLOCK_SLACK: Duration = Duration::from_secs(2);

/// Finds the notifications that are due on one machine.
///
/// A wait, a tripwire and a quota are told once, even across restarts. A finish is told only if it happens
/// while a detector exists. Hidden sessions are never named.
#[derive(Debug)]
pub struct NotificationDetector {
    service: Service,
    mask: Mask,
    /// The waits and trips that have been told, and still stand.
    told: BTreeSet<String>,
    began: Timestamp,
    last_look: SystemTime,
    /// How many entries of each journal have been seen.
    read: BTreeMap<SessionId, usize>,
    /// The sessions of others that were in a turn at the last look.
    working: BTreeSet<SessionId>,
    is_anything_running: bool,
}

impl NotificationDetector {
    /// Fails if a mask pattern is bad, since nothing may then be sent.
    pub fn new(service: Service) -> Result<Self, ConfigError> {
        let told = std::fs::read(service.machine().data_folder().join(FILE_NAME)).unwrap_or_default();
        Ok(Self {
            mask: service.machine().mask()?,
            told: serde_json::from_slice(&told).unwrap_or_default(),
            began: Timestamp::now(),
            last_look: SystemTime::now(),
            read: BTreeMap::new(),
            working: BTreeSet::new(),
            is_anything_running: false,
            service,
        })
    }

    /// Whether a session ran at the last look, so that its state may change with no write to the archive.
    pub(crate) fn is_anything_running(&self) -> bool {
        self.is_anything_running
    }

    /// What has come up since the last look, of the kinds that the settings ask for.
    pub async fn look(&mut self) -> Result<Vec<Notification>> {
        let wall = self.service.wall(&Filter::default()).await?;
        self.is_anything_running = wall.iter().any(|status| status.state.is_live());
        let mut standing: Vec<_> = wall.iter().flat_map(|status| self.waits(status)).collect();
        standing.extend(self.trips().await?.iter().map(|trip| (trip.key(), self.trip(trip))));
        standing.extend(self.quota().await?.iter().filter_map(near_limit));

        let mut due = self.observed_finishes(&wall).await;
        due.extend(self.journalled_finishes().await);
        let keys = standing.iter().map(|(key, _)| key.clone()).collect();
        due.extend(standing.into_iter().filter(|(key, _)| !self.told.contains(key)).map(|(_, new)| new));
        if self.told != keys {
            // Without it, a restart tells them again, which is no reason to be silent now.
            let _ = write_state(self.service.machine(), FILE_NAME, &keys);
            self.told = keys;
        }
        due.retain(|notification| self.service.machine().config().notify.on.contains(&notification.event));
        if let Some(host) = running_host(self.service.machine()) {
            due.iter_mut().for_each(|notification| notification.link_to(&host));
        }
        Ok(due)
    }

    fn waits(&self, Status { session, state }: &Status) -> Vec<(String, Notification)> {
        // Our own sessions can be blocked for a moment before their wait is known.
        if state.phase == Phase::Blocked && state.run_id.is_none() && state.waits.is_empty() {
            return vec![(
                format!("blocked:{}", session.id),
                self.about(Occasion::Wait, session, "waits for you", None),
            )];
        }
        let notice = |wait: &Wait| {
            let what = match wait.kind {
                WaitKind::Permission => "needs permission",
                WaitKind::PlanApproval => "has a plan to approve",
                _ => "has a question",
            };
            let told = self.about(Occasion::Wait, session, what, Some(&wait.prompt));
            (format!("wait:{}:{}", session.id, wait.id), Notification { wait_id: Some(wait.id.clone()), ..told })
        };
        state.waits.iter().map(notice).collect()
    }

    async fn trips(&self) -> Result<Vec<Trip>> {
        let (limits, now) = (self.service.machine().config().tripwires, ZonedDateTime::now());
        let mut today = Filter::default();
        today.since = now.start_of_day().ok().map(|start| start.timestamp());
        let mut trips = self
            .service
            .with_archive(move |archive| Ok(archive.check_tripwires(&limits, &today, now.time_zone())?))
            .await?;
        // A missing price is the one blind spot that the owner can mend and would not hear of otherwise.
        trips.retain(|trip| trip.over || trip.unseen.contains(&Unseen::Unpriced));
        Ok(trips)
    }

    async fn quota(&self) -> Result<Vec<Quota>> {
        let service = self.service.clone();
        self.service
            .with_archive(move |archive| Ok(service.machine().quota(archive, &Filter::default(), Timestamp::now())?))
            .await
    }

    fn trip(&self, trip: &Trip) -> Notification {
        let spent = trip.spending.cost.tracked_usd.unwrap_or_default();
        let unpriced = if trip.spending.cost.partial { " and more that has no price" } else { "" };
        let body = format!("${spent:.2} at list price{unpriced}, against a limit of ${:.2}", trip.limit_usd);
        let verdict = if trip.over { "is over its limit" } else { "may be over its limit" };
        match &trip.subject {
            Tripped::Session(session) if !session.hidden => {
                self.about(Occasion::Tripwire, session, verdict, Some(&body))
            }
            Tripped::Day(day) => Notification::new(Occasion::Tripwire, format!("{day} {verdict}"), body),
            _ => Notification::new(Occasion::Tripwire, format!("A session {verdict}"), body),
        }
    }

    /// A session that Longhouse does not run has no journal, so only its phase can tell.
    async fn observed_finishes(&mut self, wall: &[Status]) -> Vec<Notification> {
        let observed = || wall.iter().filter(|status| status.state.run_id.is_none() && status.state.is_live());
        let working = observed().filter(|status| is_in_turn(status.state.phase));
        let before = std::mem::replace(&mut self.working, working.map(|status| status.session.id.clone()).collect());
        let finished =
            observed().filter(|status| status.state.phase == Phase::Idle && before.contains(&status.session.id));
        let mut due = Vec::new();
        for status in finished {
            due.push(self.finish(&status.session, Finish::Unjudged).await);
        }
        due
    }

    /// The journal has even a turn that began and ended between two looks.
    async fn journalled_finishes(&mut self) -> Vec<Notification> {
        let since = std::mem::replace(&mut self.last_look, SystemTime::now()) - FILE_CLOCK_SLACK;
        let mut due = Vec::new();
        for binding in self.service.control().journalled_since(since) {
            let entries = self.service.control().journal(&binding);
            let seen = self.read.insert(binding.id.clone(), entries.len()).unwrap_or(0);
            let is_new = |(index, _): &(usize, _)| *index >= seen && entries[*index].at >= self.began;
            let Some((_, finish)) = finishes(&entries).filter(is_new).last() else { continue };
            if let Some(session) =
                self.service.session(binding.id.as_str()).await.ok().filter(|session| !session.hidden)
            {
                due.push(self.finish(&session, finish).await);
            }
        }
        due
    }

    async fn finish(&self, session: &Session, finish: Finish<'_>) -> Notification {
        let (what, outcome, detail) = match finish {
            Finish::Unjudged => ("has finished", None, self.reply(session).await),
            Finish::Completed => ("has finished", Some(TurnOutcome::Completed), self.reply(session).await),
            Finish::Failed(message) => ("has failed", Some(TurnOutcome::Failed), message.map(str::to_owned)),
            Finish::RunLost => ("has ended unexpectedly", None, None),
        };
        Notification { outcome, ..self.about(Occasion::Finish, session, what, detail.as_deref()) }
    }

    /// The last turn's reply: as the provider told its supervisor, or else as the transcript has it.
    async fn reply(&self, session: &Session) -> Option<String> {
        let status = self.service.status(session.id.as_str()).await.ok()?;
        if let Some(reply) = status.state.last_turn.and_then(|turn| turn.reply) {
            return Some(reply);
        }
        let events = self.service.with_archive(move |archive| Ok(archive.events(&status.session)?)).await.ok()?;
        let mut latest = events.into_iter().rev().filter(|event| event.live);
        // A reply before the last prompt or call is not the one that ended the turn.
        let last = latest.find(|it| matches!(it.kind, EventKind::Prompt | EventKind::Reply | EventKind::ToolCall))?;
        (last.kind == EventKind::Reply).then_some(last.text)
    }

    /// A text is masked before it is cut, since half a secret is not recognised.
    fn about(&self, event: Occasion, session: &Session, what: &str, detail: Option<&str>) -> Notification {
        let mut session = session.clone();
        self.mask.session(&mut session);
        let (provider, place) = (session.summary.provider, session.project.map(|name| format!(" in {name}")));
        let title = one_line(&format!("{provider}{} {what}", place.unwrap_or_default()), TITLE_BYTES);
        // Several sessions of one project may have no title yet, or the same one.
        let id: String = session.id.as_str().chars().take(SHORT_ID_CHARS).collect();
        let name = one_line(session.summary.title.as_deref().unwrap_or("session"), NAME_BYTES);
        let detail = detail.map(|text| format!(": {}", self.mask.text(text))).unwrap_or_default();
        let branch = session.summary.branch.map(|branch| one_line(&self.mask.text(&branch), BRANCH_BYTES));
        let on_branch = branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
        let told = Notification::new(event, title, one_line(&format!("{name} ({id}){on_branch}{detail}"), BODY_BYTES));
        Notification { session_id: Some(session.id), provider: Some(provider), branch, ..told }
    }
}

/// A window is told of when it is nearly used, and again when it is used up.
fn near_limit(Quota { provider, machine, window, .. }: &Quota) -> Option<(String, Notification)> {
    let used = Some(window.used_percent).filter(|used| *used >= QUOTA_WARNING_PERCENT)?;
    let verdict = if used >= 100.0 { "has reached" } else { "is near" };
    let length = Quota::length(window).map(|length| format!("{length} ")).unwrap_or_default();
    let local = |at: Timestamp| at.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M").to_string();
    let reset = window.resets_at.map(|at| format!("; it resets {}", local(at))).unwrap_or_default();
    let body = one_line(&harmless(&format!("{}% of {} is used{reset}", used.floor(), window.name)), BODY_BYTES);
    let told = Notification::new(Occasion::Quota, format!("{provider} {verdict} its {length}limit"), body);
    // A reset time that is worked out from a duration differs by seconds between readings.
    let hour = window.resets_at.map(|at| (at.as_second() + 1800) / 3600).unwrap_or_default();
    let key = format!("quota:{provider}:{machine}:{}:{hour}:{verdict}", window.name);
    Some((key, Notification { provider: Some(provider.clone()), ..told }))
}

/// An end that is worth telling of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Finish<'a> {
    /// A turn is over, and nothing says how it went.
    Unjudged,
    Completed,
    /// A turn failed, in these words of the provider's.
    Failed(Option<&'a str>),
    RunLost,
}

fn is_in_turn(phase: Phase) -> bool {
    !matches!(phase, Phase::Idle | Phase::Unknown)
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
