//! What each tool does.

use std::time::Duration;

use jiff::Timestamp;
use longhouse_archive::{Archive, Filter, Hit, Query, RecallOptions, Session, SyncOptions};
use longhouse_core::{Event, EventKind, ProviderId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply;
use super::scope::{Reach, ToolScope};
use crate::{ConfigError, Machine, Mask};

const PATIENCE: Duration = Duration::from_millis(250);
const BYTES_PER_PASSAGE: usize = 1_400;
const DEFAULT_CONTENT_CHARS: usize = 1_500;
const MAX_EVENTS: usize = 100;
/// Lineage can form a loop.
const MAX_ANCESTORS: usize = 100;
const EVENTS_BEFORE_LOCATOR: usize = 2;

#[derive(Debug, thiserror::Error)]
pub(super) enum ToolError {
    #[error("bad call: {0}")]
    Call(#[from] serde_json::Error),
    #[error("there is no provider {0:?}; give one of: {1}")]
    Provider(String, String),
    #[error("no session has the id {0:?}; this server reads {1}")]
    NotFound(String, String),
    #[error("several sessions have an id that starts with {0:?}; give more of it")]
    Ambiguous(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Archive(#[from] longhouse_archive::Error),
    #[error(transparent)]
    Service(#[from] crate::service::Error),
    #[error("only a session that Longhouse launched, as with `longhouse PROVIDER`, can send or be sent messages")]
    NoSession,
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    SearchSessions {
        query: Option<String>,
        project: Option<String>,
        provider: Option<String>,
        days_back: Option<u32>,
        limit: Option<usize>,
    },
    Recall {
        query: String,
        context_turns: Option<usize>,
        project: Option<String>,
        provider: Option<String>,
        days_back: Option<u32>,
        limit: Option<usize>,
    },
    GetSessionDetail(Detail),
    Tail(Tail),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Detail {
    session_id: String,
    roles: Option<Vec<EventKind>>,
    max_content_chars: Option<usize>,
    cursor: Option<usize>,
    locator: Option<String>,
    max_events: Option<usize>,
    branch: Option<Branch>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Branch {
    Live,
    All,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tail {
    session_id: String,
    roles: Option<Vec<EventKind>>,
    max_content_chars: Option<usize>,
    cursor: Option<usize>,
    limit: Option<usize>,
}

struct Tools<'a> {
    archive: &'a Archive,
    mask: &'a Mask,
    reach: Reach,
}

/// Catches up first, and follows the settings as they are now: a server can run for days.
pub(super) fn call(machine: &Machine, scope: ToolScope, name: &str, arguments: Value) -> Result<Value, ToolError> {
    let machine = machine.reloaded()?;
    let (mask, mut archive) = (machine.mask()?, machine.archive()?);
    let is_behind = catch_up(&mut archive)?;
    // A folder that has just been excluded is not hidden until that can be written.
    archive.exclude(&machine.excluded_folders())?;
    let scope = scope.widened_by(machine.config()).on(archive.machine_id()?);
    let mut data = answer(&archive, &mask, &scope, name, arguments)?;
    if is_behind {
        data["note"] = json!("The archive could not catch up just now, so the latest turns may be missing.");
    }
    Ok(data)
}

/// Returns whether the archive is still behind.
pub(super) fn catch_up(archive: &mut Archive) -> Result<bool, ToolError> {
    let mut options = SyncOptions::default();
    options.patience = Some(PATIENCE);
    match archive.sync_with(&options, |_| {}) {
        Ok(report) => Ok(report.busy || report.paused.is_some()),
        Err(longhouse_archive::Error::Unwritable(_)) => Ok(true),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn answer(
    archive: &Archive,
    mask: &Mask,
    scope: &ToolScope,
    name: &str,
    arguments: Value,
) -> Result<Value, ToolError> {
    let tools = Tools { archive, mask, reach: scope.resolve(archive)? };
    let mut data = match serde_json::from_value(json!({ "name": name, "arguments": arguments }))? {
        Call::SearchSessions { query, project, provider, days_back, limit } => {
            let filter = tools.filter(project, provider, days_back, limit.unwrap_or(10).clamp(1, 50))?;
            tools.search(query.as_deref().unwrap_or_default(), &filter)
        }
        Call::Recall { query, context_turns, project, provider, days_back, limit } => {
            let filter = tools.filter(project, provider, days_back, limit.unwrap_or(5).clamp(1, 10))?;
            tools.recall(&query, &filter, context_turns)
        }
        Call::GetSessionDetail(detail) => tools.detail(&detail),
        Call::Tail(tail) => tools.tail(&tail),
    }?;
    data["scope"] = json!(reply::field(&tools.reach.description, mask));
    Ok(data)
}

impl Tools<'_> {
    fn filter(
        &self,
        project: Option<String>,
        provider: Option<String>,
        days_back: Option<u32>,
        limit: usize,
    ) -> Result<Filter, ToolError> {
        let (mut filter, registry) = (Filter::default(), self.archive.registry());
        // Some models fill every argument, and mean "any" by an empty one.
        filter.project = project.filter(|project| !project.is_empty());
        filter.provider = provider.filter(|name| !name.is_empty()).map(|name| ProviderId::new(name.to_lowercase()));
        if let Some(unknown) = filter.provider.as_ref().filter(|provider| registry.get(provider).is_none()) {
            let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
            return Err(ToolError::Provider(unknown.to_string(), known.join(", ")));
        }
        let age = days_back.filter(|days| *days > 0).map(|days| Duration::from_secs(u64::from(days) * 86_400));
        filter.since = age.and_then(|age| Timestamp::now().checked_sub(age).ok());
        (filter.limit, filter.scope) = (Some(limit), self.reach.project.clone());
        Ok(filter)
    }

    fn search(&self, query: &str, filter: &Filter) -> Result<Value, ToolError> {
        let describe = |session| reply::session(session, self.mask);
        let found: Vec<_> = if query.trim().is_empty() {
            self.archive.sessions(filter)?.iter().map(|session| json!({ "session": describe(session) })).collect()
        } else {
            let query = Query::new(query);
            // The hit's own snippet was cut before masking, perhaps within a secret.
            let snippet = |hit: &Hit| hit.text.as_deref().map(|text| query.snippet(&self.mask.text(text)));
            let entry = |hit: &Hit| json!({ "session": reply::session(&hit.session, self.mask), "snippet": snippet(hit), "locator": hit.locator });
            self.archive.search(&query, filter)?.iter().map(entry).collect()
        };
        Ok(listing("sessions", found))
    }

    fn recall(&self, question: &str, filter: &Filter, context_turns: Option<usize>) -> Result<Value, ToolError> {
        let mut options = RecallOptions::default();
        options.budget = options.budget.max(filter.limit.unwrap_or(0) * BYTES_PER_PASSAGE);
        options.context_turns = context_turns.unwrap_or(options.context_turns).min(5);
        let passages = self.archive.recall_screened(question, filter, &options, |event| {
            self.mask.event(event);
            // What a fork shows of its parent is found in the parent, if that is within reach.
            !reply::is_echo(event) && !event.from_parent
        })?;
        let passages = passages.iter().map(|passage| {
            json!({ "session": reply::session(&passage.session, self.mask), "locator": passage.locator, "text": passage.text })
        });
        Ok(listing("passages", passages.collect()))
    }

    /// A session that is within reach. A fork comes without its inherited history unless all of that is too.
    fn read(&self, id: &str) -> Result<(Session, Vec<Event>), ToolError> {
        let session = self.reach.admit(id, self.archive.session(id))?;
        let mut events = self.archive.events(&session)?;
        let parent_of = |child: &Session| self.archive.session(child.parent_id.as_ref()?.as_str()).ok();
        let mut ancestors = std::iter::successors(parent_of(&session), parent_of).take(MAX_ANCESTORS);
        if ancestors.any(|ancestor| !self.reach.includes(&ancestor)) {
            events.retain(|event| !event.from_parent);
        }
        Ok((session, events))
    }

    /// A cursor counts all of a session's events, abandoned ones too, so that a rewind does not move it.
    fn detail(&self, detail: &Detail) -> Result<Value, ToolError> {
        let (session, events) = self.read(&detail.session_id)?;
        let locator = detail.locator.as_deref().filter(|locator| !locator.is_empty());
        let hit = locator.and_then(|locator| events.iter().position(|event| event.locator.to_string() == locator));
        let before_hit = hit.map(|hit| hit.saturating_sub(EVENTS_BEFORE_LOCATOR));
        let start = detail.cursor.filter(|cursor| *cursor > 0).or(before_hit).unwrap_or(0);
        let abandoned_too =
            detail.branch.map_or(hit.is_some_and(|hit| !events[hit].live), |branch| branch == Branch::All);

        let wanted = chosen(&events, start, detail.roles.as_deref(), abandoned_too);
        let limit = detail.max_events.unwrap_or(50);
        let page = self.page(wanted.iter().map(|at| &events[*at]), limit, detail.max_content_chars);
        let mut data = json!({
            "session": reply::session(&session, self.mask),
            "cursor": wanted.get(page.len()),
            "remaining": wanted.len() - page.len(),
            "events": page,
        });
        if locator.is_some() && hit.is_none() {
            data["note"] = json!("The timeline has no event with that locator, so it was ignored.");
        }
        Ok(data)
    }

    fn tail(&self, tail: &Tail) -> Result<Value, ToolError> {
        let (session, events) = self.read(&tail.session_id)?;
        let cursor = tail.cursor.filter(|cursor| (1..=events.len()).contains(cursor));
        let wanted = chosen(&events, cursor.unwrap_or(0), tail.roles.as_deref(), false);
        let (limit, in_order) = (tail.limit.unwrap_or(30), wanted.iter().map(|at| &events[*at]));
        let (page, next) = if cursor.is_some() {
            let page = self.page(in_order, limit, tail.max_content_chars);
            let next = wanted.get(page.len()).copied();
            (page, next)
        } else {
            (self.page(in_order.rev(), limit, tail.max_content_chars).into_iter().rev().collect(), None)
        };
        Ok(
            json!({ "session": reply::session(&session, self.mask), "cursor": next.unwrap_or(events.len()), "events": page }),
        )
    }

    fn page<'a>(&self, events: impl Iterator<Item = &'a Event>, limit: usize, characters: Option<usize>) -> Vec<Value> {
        let characters = characters.filter(|characters| *characters > 0).unwrap_or(DEFAULT_CONTENT_CHARS);
        reply::fitting(events.take(limit.clamp(1, MAX_EVENTS)).map(|event| reply::event(event, self.mask, characters)))
    }
}

/// The places of the wanted events from `start` on. With no roles, that is all but injected context.
fn chosen(events: &[Event], start: usize, roles: Option<&[EventKind]>, abandoned_too: bool) -> Vec<usize> {
    let roles = roles.filter(|roles| !roles.is_empty());
    let has_role = |kind| roles.map_or(kind != EventKind::Context, |roles| roles.contains(&kind));
    (start..events.len()).filter(|at| (abandoned_too || events[*at].live) && has_role(events[*at].kind)).collect()
}

pub(super) fn listing(name: &str, items: Vec<Value>) -> Value {
    let (count, items) = (items.len(), reply::fitting(items.into_iter()));
    json!({ "omitted": count - items.len(), name: items })
}
