//! Which states are worth telling of, and in what words.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use longhouse_archive::{Filter, Quota, Session, Trip, Tripped, Unseen};
use longhouse_core::control::{Phase, TurnOutcome, Wait, WaitKind};
use longhouse_core::{EventKind, EventStub};

use super::{Notification, Occasion};
use crate::service::{Result, Service, Status};
use crate::text::{harmless, one_line};
use crate::{ConfigError, Mask};

const TITLE_BYTES: usize = 120;
const NAME_BYTES: usize = 100;
const SHORT_ID_CHARS: usize = 8;
const BRANCH_BYTES: usize = 60;
const BODY_BYTES: usize = 400;
/// From here on, a quota is nearly used.
const QUOTA_WARNING_PERCENT: f64 = 90.0;

/// A notification about something that lasts, under a key that stays the same for as long.
pub(super) type Standing = (String, Notification);

#[derive(Debug)]
pub(super) struct Composer {
    pub(super) service: Service,
    mask: Mask,
}

impl Composer {
    pub(super) fn new(service: Service) -> Result<Self, ConfigError> {
        Ok(Self { mask: service.machine().mask()?, service })
    }

    /// The waits on the wall, the tripwires that are crossed, and the quotas that are nearly used.
    pub(super) async fn standing(&self, wall: &[Status], further_quota: &[Quota]) -> Result<Vec<Standing>> {
        let mut standing: Vec<_> = wall.iter().flat_map(|status| self.waits(status)).collect();
        standing.extend(self.trips().await?.iter().map(|trip| (trip.key(), self.trip(trip))));
        standing.extend(self.quota().await?.iter().chain(further_quota).filter_map(near_limit));
        Ok(standing)
    }

    /// Whether the settings ask for its kind.
    pub(super) fn is_wanted(&self, notification: &Notification) -> bool {
        self.service.machine().config().notify.on.contains(&notification.event)
    }

    fn waits(&self, Status { session, state }: &Status) -> Vec<Standing> {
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

    pub(super) async fn finish(&self, session: &Session, finish: Finish<'_>) -> Notification {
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
        // A reply before the last prompt or call is not the one that ended the turn.
        let ends_turn = |event: &EventStub| {
            event.live && matches!(event.kind, EventKind::Prompt | EventKind::Reply | EventKind::ToolCall)
        };
        let last = self.service.with_archive(move |archive| {
            archive.with_timeline(&status.session, |timeline| {
                Ok(timeline.events(timeline.positions(ends_turn).next_back())?)
            })
        });
        let last = last.await.ok()?.pop()?;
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
fn near_limit(Quota { provider, machine, window, .. }: &Quota) -> Option<Standing> {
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
pub(super) enum Finish<'a> {
    /// A turn is over, and nothing says how it went.
    Unjudged,
    Completed,
    /// A turn failed, in these words of the provider's.
    Failed(Option<&'a str>),
    RunLost,
}
