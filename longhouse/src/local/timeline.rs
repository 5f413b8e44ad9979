//! A session's events: all of them, the latest, or a page that is ready to be shown.

use std::ops::Range;

use longhouse_agent::markup::{self, Markup};
use longhouse_agent::{Export, harmless};
use longhouse_archive::{Session, Timeline};
use longhouse_core::{Event, EventKind, EventStub, Outline};

use super::Local;
use crate::{
    Brief, Error, EventPage, GetEventPage, GetSession, Handoff, PageEvent, Perform, Result, Rewind, SessionReader,
    Show, Shown, Tail, TailPage,
};

const DEFAULT_LIMIT: usize = 200;
const DEFAULT_TAIL: usize = 30;
const MAX_LIMIT: usize = 1000;
const PROSE_BYTES: usize = 64 << 10;
const OTHER_BYTES: usize = 8 << 10;

impl Local {
    /// A session with all its events, abandoned ones too.
    pub(super) fn timeline(&self, id: &str) -> Result<(Session, Vec<Event>)> {
        let session = self.perform(GetSession::new(id))?;
        let events = self.with_archive(|archive| Ok(archive.events(&session)?))?;
        Ok((session, events))
    }

    /// Reads some of a session's events.
    pub(crate) fn with_timeline<T>(&self, id: &str, read: impl FnOnce(Session, &Timeline) -> Result<T>) -> Result<T> {
        let session = self.perform(GetSession::new(id))?;
        self.with_archive(|archive| archive.with_timeline(&session, |timeline| read(session.clone(), timeline)))
    }
}

/// Where the event with this locator is.
fn position_of(outline: &Outline, locator: &str) -> Option<usize> {
    outline.position_of(locator.parse().ok()?)
}

/// Whether an event has a position in a page, or among what is found. No `kinds` means all.
pub(super) fn is_listed(event: &EventStub, branches: bool, kinds: &[EventKind]) -> bool {
    (event.live || branches) && (kinds.is_empty() || kinds.contains(&event.kind))
}

impl Perform<Show> for Local {
    fn perform(&self, request: Show) -> Result<Shown> {
        self.with_timeline(&request.id, |session, timeline| {
            SessionReader::new(session, timeline, &request)?.into_shown()
        })
    }
}

impl Perform<Tail> for Local {
    fn perform(&self, request: Tail) -> Result<TailPage> {
        let limit = Some(request.limit.unwrap_or(DEFAULT_TAIL)).filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let from = request.cursor.clone().unwrap_or_default();
        self.with_timeline(&request.id, |_, timeline| {
            let outline = timeline.outline();
            let mut unread = outline.unread(&from);
            unread.retain(|&at| outline[at].live);
            let (page, left) = match request.cursor {
                Some(_) => unread.split_at(limit.min(unread.len())),
                None => (&unread[unread.len().saturating_sub(limit)..], &[][..]),
            };
            let mut events = timeline.events(page.iter().copied())?;
            outline.use_first_locators(&mut events);
            Ok(TailPage { taken_back: timeline.taken_back(&from)?, events, cursor: outline.cursor_after(left) })
        })
    }
}

impl Perform<Handoff> for Local {
    fn perform(&self, request: Handoff) -> Result<Brief> {
        let budget = request.budget.unwrap_or(12_000);
        if !(2_000..=100_000).contains(&budget) {
            return Err(Error::invalid("`budget` must be from 2000 to 100000"));
        }
        let mask = if request.unmasked { None } else { Some(self.machine.mask()?) };
        let (session, events) = self.timeline(&request.id)?;
        let export = Export::new(session, events, mask.as_ref());
        Ok(Brief { brief: export.handoff(budget), session: export.session().clone() })
    }
}

impl Perform<GetEventPage> for Local {
    fn perform(&self, request: GetEventPage) -> Result<EventPage> {
        let anchors =
            [request.before.is_some(), request.after.is_some(), request.around.is_some(), request.near.is_some()];
        if anchors.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(Error::invalid("give at most one of `before`, `after`, `around` and `near`"));
        }
        if request.limit.is_some_and(|limit| !(1..=MAX_LIMIT).contains(&limit)) {
            return Err(Error::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}")));
        }
        self.with_timeline(&request.id, |session, timeline| {
            let outline = timeline.outline();
            let missing = || Error::not_found("the session has no event with this locator");
            let locator = request.around.as_ref().or(request.near.as_ref());
            let named = locator.map(|locator| position_of(outline, locator).ok_or_else(missing)).transpose()?;
            let branches = request.branches || request.around.is_some() && named.is_some_and(|at| !outline[at].live);
            let is_wanted = |event: &EventStub| is_listed(event, branches, &request.kinds);
            let listed: Vec<usize> = timeline.positions(is_wanted).collect();
            let centre = named.map(|named| listed.partition_point(|at| *at < named));
            let range = request.range(listed.len(), centre);
            let mut markup = Markup::default();
            let mut events = Vec::new();
            for &position in &listed[range.clone()] {
                events.push(PageEvent::new(timeline.event(position)?, request.full, &mut markup));
            }
            let rewinds = rewinds(outline, is_wanted);
            Ok(EventPage { session, total: listed.len(), start: range.start, branches, events, centre, rewinds })
        })
    }
}

/// A run that holds nothing but gaps and injected context took back nothing that a reader would miss.
fn rewinds(outline: &[EventStub], is_wanted: impl Fn(&EventStub) -> bool) -> Vec<Rewind> {
    let mut rewinds = Vec::new();
    let mut position = 0;
    for run in outline.chunk_by(|one, next| one.live == next.live) {
        position += run.iter().filter(|event| is_wanted(event)).count();
        let first = run.iter().find(|event| !matches!(event.kind, EventKind::Gap | EventKind::Context));
        if let Some(first) = first.filter(|first| !first.live) {
            let prompts = run.iter().filter(|event| event.kind == EventKind::Prompt && !event.nested).count();
            rewinds.push(Rewind { position, first: first.locator, prompts });
        }
    }
    rewinds
}

impl GetEventPage {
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

impl PageEvent {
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
        EventKind::Prompt => Some(markup::verbatim(text)),
        EventKind::Reply | EventKind::Reasoning | EventKind::Compaction => {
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
        let ten = || GetEventPage { limit: Some(10), ..GetEventPage::default() };
        assert_eq!([ten().range(25, None), ten().range(0, None)], [15..25, 0..0]);
        assert_eq!(
            [4, 99].map(|before| GetEventPage { before: Some(before), ..ten() }.range(25, None)),
            [0..4, 15..25]
        );
        assert_eq!(
            [0, 20, 99].map(|after| GetEventPage { after: Some(after), ..ten() }.range(25, None)),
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
