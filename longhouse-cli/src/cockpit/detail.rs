//! The chosen session in one of its views: reading it, keeping it current, and scrolling it.
//!
//! A further view is a variant of [`View`] and of [`Content`], with an arm in [`Subject::read`] and in
//! [`Content::lines`].

use std::time::{Duration, Instant};

use longhouse::{ErrorKind, Event, EventKind, GetEventPage, GetScreen, Longhouse, Result, SessionId, Tail};
use longhouse_core::Locator;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::styled::{self, Lines, span};
use crate::output::events::transcript_within;
use crate::output::style;

const FIRST_EVENTS: usize = 120;
/// The most that a page around a hit can have.
const MAX_EVENTS_AROUND: usize = 1000;
const MAX_TEXT_BYTES: usize = 128 << 10;
/// Nothing tells of a change to a screen, so it is read again, and less often while it stays the same.
const SHORTEST_SCREEN_POLL: Duration = Duration::from_millis(200);
const LONGEST_SCREEN_POLL: Duration = Duration::from_secs(2);
const LINES_ABOVE_A_MATCH: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Transcript,
    Screen,
}

impl View {
    pub(super) const ALL: [Self; 2] = [Self::Transcript, Self::Screen];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Transcript => "transcript",
            Self::Screen => "screen",
        }
    }

    pub(super) fn next(self) -> Self {
        Self::ALL.into_iter().skip_while(|view| *view != self).nth(1).unwrap_or(Self::ALL[0])
    }
}

/// Where a search found a session.
#[derive(Clone, PartialEq)]
pub(super) struct Hit {
    pub(super) locator: Locator,
    /// What matched, in lower case.
    pub(super) words: Vec<String>,
}

/// What to read.
#[derive(Clone, PartialEq)]
pub(super) struct Subject {
    pub(super) id: SessionId,
    view: View,
    /// The transcript is read around this, and otherwise at its end.
    hit: Option<Hit>,
    limit: usize,
}

impl Subject {
    pub(super) fn read(&self, longhouse: &Longhouse) -> Result<Content> {
        let limit = Some(self.limit);
        match (self.view, &self.hit) {
            (View::Screen, _) => Ok(Content::Screen(longhouse.screen(GetScreen::new(&self.id))?.text)),
            (View::Transcript, None) => {
                let mut events = longhouse.tail(Tail { limit, ..Tail::new(&self.id) })?.events;
                for event in events.iter_mut().filter(|event| event.text.len() > MAX_TEXT_BYTES) {
                    event.text.truncate(event.text.floor_char_boundary(MAX_TEXT_BYTES));
                    event.text += "\n… `longhouse show` has the rest";
                }
                Ok(Content::Events { has_more: events.len() == self.limit, events })
            }
            (View::Transcript, Some(hit)) => {
                let around = Some(hit.locator.to_string());
                let page = longhouse.events(GetEventPage { limit, around, ..GetEventPage::new(&self.id) })?;
                let has_more = page.events.len() < page.total && 2 * self.limit <= MAX_EVENTS_AROUND;
                Ok(Content::Events { events: page.events.into_iter().map(|it| it.event).collect(), has_more })
            }
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Content {
    Events {
        events: Vec<Event>,
        has_more: bool,
    },
    Screen(String),
    /// Why there is nothing to show.
    Unavailable(String),
}

impl Content {
    /// Also gives the line to start at, where that is not the end.
    fn lines(&self, hit: Option<&Hit>, folder: Option<&str>, width: usize) -> (Lines, Option<usize>) {
        match self {
            Self::Events { events, .. } if events.is_empty() => {
                (styled::paragraph(style::FAINT, "Nothing has been said yet.", width), None)
            }
            Self::Events { events, .. } => transcript(events, hit, folder, width),
            Self::Screen(text) => (screen(text, width), None),
            Self::Unavailable(why) => (styled::paragraph(style::FAINT, why, width), None),
        }
    }
}

fn transcript(events: &[Event], hit: Option<&Hit>, folder: Option<&str>, width: usize) -> (Lines, Option<usize>) {
    let render = |events: &[Event], full| -> Lines {
        // What the harness tells the model is of interest only as a hit.
        let events: Vec<_> = events.iter().filter(|event| full || event.kind != EventKind::Context).cloned().collect();
        let lines = styled::lines(&transcript_within(&events, folder, full, width));
        lines.iter().flat_map(|line| styled::wrap(line, width, 4)).collect()
    };
    let found = hit.and_then(|hit| Some((hit, events.iter().position(|event| event.locator == hit.locator)?)));
    let Some((hit, at)) = found else { return (render(events, false).into_iter().skip(1).collect(), None) };

    let mut lines = render(&events[..at], false);
    lines.extend([Line::default(), styled::rule(vec![span(style::MATCH, "match")], width)]);
    let (first, mut start) = (lines.len(), None);
    for mut line in render(&events[at..=at], true).into_iter().skip(1) {
        let text = line.to_string().to_lowercase();
        if hit.words.iter().any(|word| text.contains(word)) {
            start.get_or_insert(lines.len());
            line.spans.iter_mut().for_each(|span| span.style = styled::of(style::MATCH));
        }
        lines.push(line);
    }
    lines.extend(render(&events[at + 1..], false));
    (lines, Some(start.unwrap_or(first).saturating_sub(LINES_ABOVE_A_MATCH)))
}

/// A screen is usually wider than the pane. Its words are kept, and its borders and empty space give way.
fn screen(text: &str, width: usize) -> Lines {
    let mut rows: Vec<_> = text.trim_end().lines().map(str::trim_end).skip_while(|row| row.is_empty()).collect();
    rows.dedup_by(|row, above| row.is_empty() && above.is_empty());
    let is_filler = |character: char| matches!(character, ' ' | '\u{2500}'..='\u{259f}');
    let narrowed = |row: &str| {
        let mut characters: Vec<_> = row.chars().collect();
        let mut excess = row.width().saturating_sub(width);
        while excess > 0 {
            let runs = characters.chunk_by(|a, b| a == b).scan(0, |end, run| {
                *end += run.len();
                Some((if is_filler(run[0]) { run.len() } else { 0 }, *end))
            });
            let Some((length @ 3.., end)) = runs.max() else { break };
            let cut = excess.min(length / 2);
            characters.drain(end - cut..end);
            excess -= cut;
        }
        String::from_iter(characters)
    };
    rows.into_iter().flat_map(|row| styled::wrap(&span(style::PLAIN, narrowed(row)).into(), width, 2)).collect()
}

pub(super) struct Detail {
    subject: Subject,
    /// The hit that it was opened at, even once the person has gone on to the end.
    opened_at: Option<Hit>,
    content: Option<Content>,
    rendered: Option<Rendered>,
    /// How many lines it is scrolled from the hit, or else from the end.
    offset: isize,
    /// How many lines were shown last.
    page: usize,
    reading_since: Option<Instant>,
    is_stale: bool,
    /// It is not read again before this.
    rested: Instant,
    screen_poll: Duration,
}

struct Rendered {
    width: usize,
    lines: Lines,
    start: Option<usize>,
}

impl Detail {
    pub(super) fn new(id: SessionId, view: View, hit: Option<Hit>) -> Self {
        Self {
            subject: Subject { id, view, hit: hit.clone(), limit: FIRST_EVENTS },
            opened_at: hit,
            content: None,
            rendered: None,
            offset: 0,
            page: 0,
            reading_since: None,
            is_stale: true,
            rested: Instant::now(),
            screen_poll: SHORTEST_SCREEN_POLL,
        }
    }

    pub(super) fn shows(&self, id: &SessionId, view: View, hit: Option<&Hit>) -> bool {
        self.subject.id == *id && self.subject.view == view && self.opened_at.as_ref() == hit
    }

    pub(super) fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    /// Whether it is scrolled away from the end. It then stands still, so that it can be read.
    pub(super) fn is_paused(&self) -> bool {
        self.subject.view == View::Transcript && (self.offset < 0 || self.subject.hit.is_some())
    }

    pub(super) fn next_read(&self) -> Option<Instant> {
        let is_held = self.is_paused() && matches!(self.content, Some(Content::Events { .. }));
        (self.is_stale && self.reading_since.is_none() && !is_held).then_some(self.rested)
    }

    /// What to read now, if a read is due.
    pub(super) fn start_read(&mut self) -> Option<Subject> {
        self.next_read().filter(|due| *due <= Instant::now()).map(|_| self.read_now())
    }

    fn read_now(&mut self) -> Subject {
        (self.is_stale, self.reading_since) = (false, Some(Instant::now()));
        self.subject.clone()
    }

    pub(super) fn accept(&mut self, subject: &Subject, read: Result<Content>) {
        if *subject != self.subject {
            return;
        }
        let mut rest = self.reading_since.take().map_or(Duration::ZERO, |began| 2 * began.elapsed());
        let content = match read {
            Ok(content) => Some(content),
            // What was read before is worth more than the error, which the header shows.
            Err(error) if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::Unanswered) => {
                self.content.is_none().then(|| Content::Unavailable(error.to_string()))
            }
            Err(error) => Some(Content::Unavailable(format!("No {}: {error}.", self.subject.view.name()))),
        };
        self.screen_poll = (2 * self.screen_poll).min(LONGEST_SCREEN_POLL);
        if content.is_some() && content != self.content {
            (self.content, self.rendered, self.screen_poll) = (content, None, SHORTEST_SCREEN_POLL);
        }
        if self.subject.view == View::Screen {
            (self.is_stale, rest) = (true, rest.max(self.screen_poll));
        }
        self.rested = Instant::now() + rest;
    }

    pub(super) fn is_scrolled(&self) -> bool {
        self.offset != 0
    }

    /// Returns what to read, if more events are needed.
    pub(super) fn scroll(&mut self, pages: isize) -> Option<Subject> {
        self.offset = self.offset.saturating_add(pages.saturating_mul(self.page.saturating_sub(1).max(1) as isize));
        let rendered = self.rendered.as_ref()?;
        let last_top = rendered.lines.len().saturating_sub(self.page);
        let top = rendered.start.unwrap_or(last_top).saturating_add_signed(self.offset);
        let is_at_edge = if pages < 0 { top == 0 } else { top >= last_top && self.subject.hit.is_some() };
        let has_more = matches!(self.content, Some(Content::Events { has_more: true, .. }));
        (is_at_edge && has_more && self.reading_since.is_none()).then(|| {
            self.subject.limit *= 2;
            self.read_now()
        })
    }

    /// Goes to the end, and stays with it.
    pub(super) fn follow(&mut self) {
        (self.subject.hit, self.subject.limit, self.offset) = (None, FIRST_EVENTS, 0);
        (self.is_stale, self.reading_since, self.rendered) = (true, None, None);
    }

    /// The lines to show in a pane of this size.
    pub(super) fn visible(&mut self, folder: Option<&str>, width: usize, height: usize) -> Lines {
        let Some(content) = &self.content else { return Lines::new() };
        self.rendered.take_if(|rendered| rendered.width != width);
        let rendered = self.rendered.get_or_insert_with(|| {
            let (lines, start) = content.lines(self.subject.hit.as_ref(), folder, width);
            Rendered { width, lines, start }
        });
        let last_top = rendered.lines.len().saturating_sub(height);
        let start = rendered.start.unwrap_or(last_top);
        let top = start.saturating_add_signed(self.offset).min(last_top);
        if self.offset != 0 {
            self.offset = top as isize - start as isize;
        }
        self.page = height;
        rendered.lines[top..].iter().take(height).cloned().collect()
    }
}
