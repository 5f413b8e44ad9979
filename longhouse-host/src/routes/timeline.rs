//! A session's events a page at a time, ready to be shown.

use std::ops::Range;

use longhouse_agent::harmless;
use longhouse_agent::markup::{self, Markup};
use longhouse_archive::Session;
use longhouse_core::{Event, EventKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Access, ApiError, Call, Result, Route, json};

const DEFAULT_LIMIT: usize = 200;
const DEFAULT_TAIL: usize = 30;
const MAX_LIMIT: usize = 1000;
const PROSE_BYTES: usize = 64 << 10;
const OTHER_BYTES: usize = 8 << 10;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/sessions/{id}/events", Access::READERS, events)
            .about("A page of its events, with HTML; the last page by default", "EventPage"),
        Route::get("/api/sessions/{id}/tail", Access::READERS, tail).about("Its last live events, uncut", "Tail"),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
struct Wanted {
    /// Include what was rewound, undone or rewritten away.
    #[serde(default)]
    branches: bool,
    /// Do not cut prompts and replies at 64 KiB, and other texts at 8 KiB.
    #[serde(default)]
    full: bool,
    /// From 1 to 1000; 200 by default.
    limit: Option<usize>,
    /// The events whose positions are less than this. The first event's is 0.
    before: Option<usize>,
    /// The events whose positions are greater than this.
    after: Option<usize>,
    /// The events on both sides of the one with this locator. If that is abandoned, `branches` is set.
    around: Option<String>,
}

#[derive(Serialize)]
struct Page {
    session: Session,
    total: usize,
    start: usize,
    branches: bool,
    events: Vec<Shown>,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    /// The length of a text that was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    full_bytes: Option<usize>,
}

fn events(call: &Call, wanted: Wanted) -> Result {
    if [wanted.before.is_some(), wanted.after.is_some(), wanted.around.is_some()].into_iter().filter(|set| *set).count()
        > 1
    {
        return Err(ApiError::invalid("give at most one of `before`, `after` and `around`"));
    }
    if wanted.limit.is_some_and(|limit| !(1..=MAX_LIMIT).contains(&limit)) {
        return Err(ApiError::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}")));
    }
    let (session, mut events) = timeline(call)?;
    let find = |events: &[Event]| {
        let locator = wanted.around.as_ref()?;
        events.iter().position(|event| event.locator.to_string() == *locator)
    };
    let branches = wanted.branches || find(&events).is_some_and(|at| !events[at].live);
    events.retain(|event| event.live || branches);
    let centre = find(&events);
    if wanted.around.is_some() && centre.is_none() {
        return Err(ApiError::not_found("the session has no event with this locator"));
    }
    let (total, mut markup) = (events.len(), Markup::default());
    let range = wanted.range(total, centre);
    let events = events.drain(range.clone()).map(|event| Shown::new(event, wanted.full, &mut markup)).collect();
    json(&Page { session, total, start: range.start, branches, events })
}

pub(super) fn timeline(call: &Call) -> Result<(Session, Vec<Event>)> {
    let session = call.any_session()?;
    let events = call.archive(|archive| Ok(archive.events(&session)?))?;
    Ok((session, events))
}

#[derive(Deserialize, JsonSchema)]
struct Tail {
    /// How many of the last events to give; 30 by default, and 0 for all.
    limit: Option<usize>,
    /// Only those that came after the answer that gave this cursor.
    #[serde(default)]
    cursor: usize,
}

/// A cursor counts abandoned events too, so that a rewind does not move it.
fn tail(call: &Call, input: Tail) -> Result {
    let (_, events) = timeline(call)?;
    let live: Vec<_> = events.iter().skip(input.cursor).filter(|event| event.live).collect();
    let limit = Some(input.limit.unwrap_or(DEFAULT_TAIL)).filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    json(&serde_json::json!({ "events": live[live.len().saturating_sub(limit)..], "cursor": events.len() }))
}

impl Wanted {
    fn range(&self, total: usize, centre: Option<usize>) -> Range<usize> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if let Some(after) = self.after {
            let start = after.saturating_add(1).min(total);
            return start..total.min(start + limit);
        }
        let end = centre.map(|centre| centre.saturating_sub(limit / 2) + limit).or(self.before);
        let end = end.unwrap_or(total).min(total);
        end.saturating_sub(limit)..end
    }
}

impl Shown {
    fn new(mut event: Event, full: bool, markup: &mut Markup) -> Self {
        let room = if matches!(event.kind, EventKind::Prompt | EventKind::Reply) { PROSE_BYTES } else { OTHER_BYTES };
        let full_bytes = Some(event.text.len()).filter(|length| !full && *length > room);
        if full_bytes.is_some() {
            // These repeat the text, at its full length.
            event.input = None;
            let diff = event.edit.as_mut().map(|edit| &mut edit.diff);
            for text in diff.into_iter().chain(&mut event.command).chain([&mut event.text]) {
                text.truncate(text.floor_char_boundary(room));
            }
        }
        Self { html: html(event.kind, &harmless(&event.text), markup), event, full_bytes }
    }
}

fn html(kind: EventKind, text: &str, markup: &mut Markup) -> Option<String> {
    match kind {
        EventKind::Prompt | EventKind::Reply | EventKind::Reasoning | EventKind::Compaction => {
            // The content policy forbids inline styles, which is how a table's columns come aligned.
            let aligned = |html: String, cell| {
                html.replace(&format!("<{cell} style=\"text-align: "), &format!("<{cell} align=\""))
            };
            Some(["th", "td"].into_iter().fold(markup.markdown(text), aligned))
        }
        EventKind::FileChange => {
            text.split_once('\n').filter(|(_, diff)| !diff.is_empty()).map(|(_, diff)| markup::diff(diff))
        }
        EventKind::ToolCall | EventKind::ToolResult => markup::is_diff(text).then(|| markup::diff(text)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_stays_within_the_session() {
        let ten = || Wanted { limit: Some(10), ..Wanted::default() };
        assert_eq!([ten().range(25, None), ten().range(0, None)], [15..25, 0..0]);
        assert_eq!([4, 99].map(|before| Wanted { before: Some(before), ..ten() }.range(25, None)), [0..4, 15..25]);
        assert_eq!(
            [0, 20, 99].map(|after| Wanted { after: Some(after), ..ten() }.range(25, None)),
            [1..11, 21..25, 25..25]
        );
        assert_eq!([0, 12, 24].map(|centre| ten().range(25, Some(centre))), [0..10, 7..17, 15..25]);
    }

    #[test]
    fn an_aligned_table_has_no_inline_style() {
        let table = html(EventKind::Reply, "| a |\n| -: |\n| 1 |", &mut Markup::default()).unwrap();
        assert!(table.contains("<td align=\"right\">1") && !table.contains("style="), "{table}");
    }
}
