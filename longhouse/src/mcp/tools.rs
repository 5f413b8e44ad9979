//! The tools that read transcripts.

use longhouse_agent::cut;
use longhouse_archive::{Archive, Correction, Filter, Hit, Query, RecallOptions, Screen, Session, Timeline};
use longhouse_core::{Cursor, Event, EventKind, EventStub, Outline};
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

/// Whether the caller may see an event.
type Visible = dyn Fn(&EventStub) -> bool;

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

    /// Reads a session that is within reach. `read` also gets the test of which events are: a fork's inherited
    /// history is not, unless all of its ancestors are.
    fn read(&self, id: &str, read: impl FnOnce(&Timeline, &Visible) -> Result<Value>) -> Result<Value> {
        let session = self.reach.admit(id, self.archive.session(id))?;
        let parent_of = |child: &Session| self.archive.session(child.parent_id.as_ref()?.as_str()).ok();
        let mut ancestors = std::iter::successors(parent_of(&session), parent_of).take(MAX_ANCESTORS);
        let shows_inherited = ancestors.all(|ancestor| self.reach.includes(&ancestor));
        let is_visible = move |event: &EventStub| shows_inherited || !event.from_parent;
        let mut data = self.archive.with_timeline(&session, |timeline| read(timeline, &is_visible))?;
        data["session"] = reply::session(&session, self.mask);
        Ok(data)
    }

    fn detail(&self, detail: &Detail) -> Result<Value> {
        self.read(&detail.session_id, |timeline, is_visible| {
            let outline = timeline.outline();
            let locator = given(detail.locator.clone());
            let wanted = locator.as_ref().and_then(|locator| locator.parse().ok());
            let hit = wanted.and_then(|locator| outline.position_of(locator)).filter(|hit| is_visible(&outline[*hit]));
            let unread = match given_cursor(detail.cursor.as_ref())? {
                Some(cursor) => outline.unread(&cursor),
                None => (hit.unwrap_or(0).saturating_sub(EVENTS_BEFORE_LOCATOR)..outline.len()).collect(),
            };
            let abandoned_too = match detail.branch {
                Some(branch) => branch == Branch::All,
                None => hit.is_some_and(|hit| !outline[hit].live),
            };

            let wanted = chosen(outline, &unread, |event| {
                is_visible(event) && (abandoned_too || event.live) && has_role(detail.roles.as_deref(), event.kind)
            });
            let limit = detail.max_events.unwrap_or(50);
            let page = self.page(timeline, wanted.iter(), limit, detail.max_content_chars)?;
            let left = &wanted[page.len()..];
            let mut data = json!({
                "cursor": (!left.is_empty()).then(|| cursor_before(outline, &unread, left)),
                "remaining": left.len(),
                "events": page,
            });
            if locator.is_some() && hit.is_none() {
                data["note"] = json!("The timeline has no event with that locator, so it was ignored.");
            }
            Ok(data)
        })
    }

    fn tail(&self, tail: &Tail) -> Result<Value> {
        self.read(&tail.session_id, |timeline, is_visible| {
            let outline = timeline.outline();
            let cursor = given_cursor(tail.cursor.as_ref())?;
            let from = cursor.clone().unwrap_or_default();
            let unread = outline.unread(&from);
            let is_wanted = |event: &EventStub| is_visible(event) && has_role(tail.roles.as_deref(), event.kind);
            let wanted = chosen(outline, &unread, |event| event.live && is_wanted(event));
            let limit = tail.limit.unwrap_or(30);
            let (page, left) = if cursor.is_some() {
                let page = self.page(timeline, wanted.iter(), limit, tail.max_content_chars)?;
                let left = &wanted[page.len()..];
                (page, left)
            } else {
                let latest_first = self.page(timeline, wanted.iter().rev(), limit, tail.max_content_chars)?;
                (latest_first.into_iter().rev().collect(), &[][..])
            };
            let mut data = json!({ "cursor": cursor_before(outline, &unread, left), "events": page });
            let mut taken_back = timeline.taken_back(&from)?;
            taken_back.retain(|event| is_wanted(&event.into()));
            if let Some(first) = taken_back.first() {
                let first = reply::event(first, self.mask, TAKEN_BACK_CHARS);
                data["taken_back"] = json!({ "count": taken_back.len(), "first": first });
            }
            Ok(data)
        })
    }

    fn page<'a>(
        &self,
        timeline: &Timeline,
        positions: impl Iterator<Item = &'a usize>,
        limit: usize,
        characters: Option<usize>,
    ) -> Result<Vec<Value>> {
        let characters = characters.filter(|characters| *characters > 0).unwrap_or(DEFAULT_CONTENT_CHARS);
        let events = timeline.events(positions.copied().take(limit.clamp(1, MAX_EVENTS)))?;
        Ok(reply::fitting(events.iter().map(|event| reply::event(event, self.mask, characters))))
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
fn chosen(outline: &Outline, unread: &[usize], is_wanted: impl Fn(&EventStub) -> bool) -> Vec<usize> {
    unread.iter().copied().filter(|&at| is_wanted(&outline[at])).collect()
}

/// With no roles, all is wanted but injected context.
fn has_role(roles: Option<&[EventKind]>, kind: EventKind) -> bool {
    let roles = roles.filter(|roles| !roles.is_empty());
    roles.map_or(kind != EventKind::Context, |roles| roles.contains(&kind))
}

/// The cursor from which the first event that is `left` comes next. Later ones that these roles leave out stay unread.
fn cursor_before(outline: &Outline, unread: &[usize], left: &[usize]) -> Cursor {
    let next = left.first().copied().unwrap_or(outline.len());
    outline.cursor_after(&unread[unread.partition_point(|&at| at < next)..])
}
