//! The tools that read transcripts.

use longhouse_agent::cut;
use longhouse_archive::{Archive, Correction, Filter, Hit, Query, RecallOptions, Screen, Session};
use longhouse_core::{Cursor, Event, EventKind};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::reply::{self, listing};
use super::scope::ResolvedScope;
use crate::local::recall;
use crate::{Error, Filters, Machine, Mask, Result};

const BYTES_PER_PASSAGE: usize = 1_400;
const DEFAULT_CONTENT_CHARS: usize = 1_500;
/// These two keep corrections within the room that a reply has left.
const MAX_CORRECTIONS: usize = 10;
const MAX_WORD_BYTES: usize = 80;
/// Enough to know an event again.
const TAKEN_BACK_CHARS: usize = 200;
const MAX_EVENTS: usize = 100;
/// Lineage can form a loop.
const MAX_ANCESTORS: usize = 100;
const EVENTS_BEFORE_LOCATOR: usize = 2;

/// A longer age is no limit at all.
const MAX_DAYS_BACK: u32 = 36_500;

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
    cursor: Option<Value>,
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
    cursor: Option<Value>,
    limit: Option<usize>,
}

struct Tools<'a> {
    archive: &'a Archive,
    mask: &'a Mask,
    reach: &'a ResolvedScope,
}

pub(super) fn parse_call<T: DeserializeOwned>(name: &str, arguments: Value) -> Result<T> {
    serde_json::from_value(json!({ "name": name, "arguments": arguments }))
        .map_err(|error| Error::invalid(format!("bad call: {error}")))
}

/// Some models fill every argument, and mean "none" by an empty one.
pub(super) fn given(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.is_empty())
}

/// The same models mean "no cursor" by a zero.
fn given_cursor(argument: Option<&Value>) -> Result<Option<Cursor>> {
    match argument.filter(|value| **value != "" && **value != 0 && **value != "0") {
        Some(value) => Cursor::deserialize(value)
            .map(Some)
            .map_err(|_| Error::invalid("bad call: give `cursor` as the last reply had it")),
        None => Ok(None),
    }
}

pub(super) fn call(
    machine: &Machine,
    archive: &Archive,
    mask: &Mask,
    reach: &ResolvedScope,
    name: &str,
    arguments: Value,
) -> Result<Value> {
    let tools = Tools { archive, mask, reach };
    match parse_call(name, arguments)? {
        Call::SearchSessions { query, project, provider, days_back, limit } => {
            let filter = tools.filter(project, provider, days_back, limit.unwrap_or(10).clamp(1, 50))?;
            tools.search(query.as_deref().unwrap_or_default(), &filter)
        }
        Call::Recall { query, context_turns, project, provider, days_back, limit } => {
            let filter = tools.filter(project, provider, days_back, limit.unwrap_or(5).clamp(1, 10))?;
            tools.recall(machine, &query, &filter, context_turns)
        }
        Call::GetSessionDetail(detail) => tools.detail(&detail),
        Call::Tail(tail) => tools.tail(&tail),
    }
}

impl Tools<'_> {
    fn filter(
        &self,
        project: Option<String>,
        provider: Option<String>,
        days_back: Option<u32>,
        limit: usize,
    ) -> Result<Filter> {
        let since = days_back.filter(|days| (1..=MAX_DAYS_BACK).contains(days)).map(|days| format!("{days}d"));
        let filters = Filters { project: given(project), provider: given(provider), since, ..Filters::default() };
        let mut filter = filters.resolve(self.archive.registry(), limit)?;
        filter.scope.clone_from(&self.reach.project);
        crate::api::require_known_project(&filter, self.archive)?;
        Ok(filter)
    }

    fn search(&self, query: &str, filter: &Filter) -> Result<Value> {
        let describe = |session: &Session| reply::session(session, self.mask);
        if query.trim().is_empty() {
            let latest = self.archive.sessions(filter)?;
            return Ok(listing(
                "sessions",
                latest.iter().map(|session| json!({ "session": describe(session) })).collect(),
            ));
        }
        let searcher = self.archive.screened(self);
        let hits = searcher.search(&Query::new(query), filter)?;
        let corrections = if hits.is_empty() { searcher.suggest(query, filter)? } else { Vec::new() };
        let entry =
            |hit: &Hit| json!({ "session": describe(&hit.session), "snippet": hit.snippet, "locator": hit.locator });
        Ok(with_corrections(listing("sessions", hits.iter().map(entry).collect()), "did_you_mean", &corrections))
    }

    fn recall(
        &self,
        machine: &Machine,
        question: &str,
        filter: &Filter,
        context_turns: Option<usize>,
    ) -> Result<Value> {
        let mut options = RecallOptions::default();
        options.budget = options.budget.max(filter.limit.unwrap_or(0) * BYTES_PER_PASSAGE);
        options.context_turns = context_turns.unwrap_or(options.context_turns).min(5);
        let recalled = recall(machine, self.archive.screened(self), question, filter, &options)?;
        let passages = recalled.passages.iter().map(|passage| {
            json!({ "session": reply::session(&passage.session, self.mask), "locator": passage.locator, "text": passage.text })
        });
        let mut data = with_corrections(listing("passages", passages.collect()), "corrected", &recalled.corrections);
        if let Some(warning) = &recalled.warning {
            data["warning"] = warning.as_str().into();
        }
        Ok(data)
    }

    /// A session that is within reach. A fork comes without its inherited history unless all of that is too.
    fn read(&self, id: &str) -> Result<(Session, Vec<Event>)> {
        let session = self.reach.admit(id, self.archive.session(id))?;
        let mut events = self.archive.events(&session)?;
        let parent_of = |child: &Session| self.archive.session(child.parent_id.as_ref()?.as_str()).ok();
        let mut ancestors = std::iter::successors(parent_of(&session), parent_of).take(MAX_ANCESTORS);
        if ancestors.any(|ancestor| !self.reach.includes(&ancestor)) {
            events.retain(|event| !event.from_parent);
        }
        Ok((session, events))
    }

    fn detail(&self, detail: &Detail) -> Result<Value> {
        let (session, events) = self.read(&detail.session_id)?;
        let locator = given(detail.locator.clone());
        let wanted = locator.as_ref().and_then(|locator| locator.parse().ok());
        let hit = wanted.and_then(|locator| events.iter().position(|event| event.has_locator(locator)));
        let unread = match given_cursor(detail.cursor.as_ref())? {
            Some(cursor) => cursor.unread(&events),
            None => (hit.unwrap_or(0).saturating_sub(EVENTS_BEFORE_LOCATOR)..events.len()).collect(),
        };
        let abandoned_too = match detail.branch {
            Some(branch) => branch == Branch::All,
            None => hit.is_some_and(|hit| !events[hit].live),
        };

        let wanted = chosen(&events, &unread, detail.roles.as_deref(), abandoned_too);
        let limit = detail.max_events.unwrap_or(50);
        let page = self.page(wanted.iter().map(|at| &events[*at]), limit, detail.max_content_chars);
        let left = &wanted[page.len()..];
        let mut data = json!({
            "session": reply::session(&session, self.mask),
            "cursor": (!left.is_empty()).then(|| cursor_before(&events, &unread, left)),
            "remaining": left.len(),
            "events": page,
        });
        if locator.is_some() && hit.is_none() {
            data["note"] = json!("The timeline has no event with that locator, so it was ignored.");
        }
        Ok(data)
    }

    fn tail(&self, tail: &Tail) -> Result<Value> {
        let (session, events) = self.read(&tail.session_id)?;
        let cursor = given_cursor(tail.cursor.as_ref())?;
        let from = cursor.clone().unwrap_or_default();
        let unread = from.unread(&events);
        let wanted = chosen(&events, &unread, tail.roles.as_deref(), false);
        let limit = tail.limit.unwrap_or(30);
        let in_order = wanted.iter().map(|at| &events[*at]);
        let (page, left) = if cursor.is_some() {
            let page = self.page(in_order, limit, tail.max_content_chars);
            let left = &wanted[page.len()..];
            (page, left)
        } else {
            (self.page(in_order.rev(), limit, tail.max_content_chars).into_iter().rev().collect(), &[][..])
        };
        let cursor = cursor_before(&events, &unread, left);
        let mut data = json!({ "session": reply::session(&session, self.mask), "cursor": cursor, "events": page });
        let mut taken_back = from.taken_back(&events);
        taken_back.retain(|event| has_role(tail.roles.as_deref(), event));
        if let Some(first) = taken_back.first() {
            let first = reply::event(first, self.mask, TAKEN_BACK_CHARS);
            data["taken_back"] = json!({ "count": taken_back.len(), "first": first });
        }
        Ok(data)
    }

    fn page<'a>(&self, events: impl Iterator<Item = &'a Event>, limit: usize, characters: Option<usize>) -> Vec<Value> {
        let characters = characters.filter(|characters| *characters > 0).unwrap_or(DEFAULT_CONTENT_CHARS);
        reply::fitting(events.take(limit.clamp(1, MAX_EVENTS)).map(|event| reply::event(event, self.mask, characters)))
    }
}

impl Screen for Tools<'_> {
    fn event(&self, event: &mut Event) -> bool {
        self.mask.event(event);
        // What a fork shows of its parent is found in the parent, if that is within reach.
        !reply::is_echo(event) && !event.from_parent
    }

    fn title(&self, session: &Session) -> Option<String> {
        let mut session = session.clone();
        self.mask.session(&mut session);
        session.summary.title
    }
}

/// Adds the first corrections under `name`, if there are any.
fn with_corrections(mut data: Value, name: &str, corrections: &[Correction]) -> Value {
    if !corrections.is_empty() {
        let pair = |word: &Correction| (cut(&word.typed, MAX_WORD_BYTES).into_owned(), word.nearest.clone());
        data[name] = corrections.iter().take(MAX_CORRECTIONS).map(pair).collect();
    }
    data
}

/// The positions of the wanted events among the `unread`.
fn chosen(events: &[Event], unread: &[usize], roles: Option<&[EventKind]>, abandoned_too: bool) -> Vec<usize> {
    unread.iter().copied().filter(|&at| (abandoned_too || events[at].live) && has_role(roles, &events[at])).collect()
}

/// With no roles, all is wanted but injected context.
fn has_role(roles: Option<&[EventKind]>, event: &Event) -> bool {
    let roles = roles.filter(|roles| !roles.is_empty());
    roles.map_or(event.kind != EventKind::Context, |roles| roles.contains(&event.kind))
}

/// The cursor from which the first event that is `left` comes next. Later ones that these roles leave out stay unread.
fn cursor_before(events: &[Event], unread: &[usize], left: &[usize]) -> Cursor {
    let next = left.first().copied().unwrap_or(events.len());
    Cursor::after(events, &unread[unread.partition_point(|&at| at < next)..])
}
