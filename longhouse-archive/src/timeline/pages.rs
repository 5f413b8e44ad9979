//! A page is events as lines of JSON, compressed.

use std::cell::RefCell;
use std::ops::Range;

use longhouse_core::{Event, StoredEvent};
use zstd::bulk::Compressor;

use crate::error::{Error, Result};
use crate::store::{Catalog, EventPage, SessionKey};

/// A page ends with the event that takes it past this, before compression.
const PAGE_BYTES: usize = 128 << 10;

pub(super) struct Pages<'a> {
    catalog: &'a Catalog,
    session: SessionKey,
    last_read: RefCell<OpenPage>,
}

#[derive(Default)]
struct OpenPage {
    positions: Range<usize>,
    lines: Vec<u8>,
    /// Where each line starts, and then where the last one ends.
    starts: Vec<usize>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(catalog: &'a Catalog, session: SessionKey) -> Self {
        Self { catalog, session, last_read: RefCell::default() }
    }

    pub(super) fn event(&self, position: usize) -> Result<Event> {
        let mut page = self.last_read.borrow_mut();
        if !page.positions.contains(&position) {
            let stored = self.catalog.event_page(self.session, position)?;
            let stored = stored.filter(|page| page.positions.contains(&position)).ok_or_else(damaged)?;
            let lines = decompress(&stored.events).ok_or_else(damaged)?;
            let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', &lines).map(|end| end + 1)).collect();
            *page = OpenPage { positions: stored.positions, lines, starts };
        }
        let line = position - page.positions.start;
        let &[start, end] = page.starts.get(line..line + 2).unwrap_or_default() else { return Err(damaged()) };
        serde_json::from_slice::<StoredEvent>(&page.lines[start..end]).map(Event::from).map_err(|_| damaged())
    }
}

/// Stores `events`, of which the first has the position `first`.
pub(super) fn write(catalog: &Catalog, session: SessionKey, mut first: usize, events: &[Event]) -> Result<()> {
    let mut lines = Vec::new();
    let end_of_all = first + events.len();
    for (end, event) in (first + 1..).zip(events) {
        serde_json::to_writer(&mut lines, &StoredEvent::from(event)).expect("an event serialises to JSON");
        lines.push(b'\n');
        if lines.len() >= PAGE_BYTES || end == end_of_all {
            catalog.add_event_page(session, &EventPage { positions: first..end, events: compress(&lines) })?;
            first = end;
            lines.clear();
        }
    }
    Ok(())
}

/// It has a checksum, since nothing else would show that it was damaged.
pub(super) fn compress(bytes: &[u8]) -> Vec<u8> {
    let attempt = || {
        let mut compressor = Compressor::new(1)?;
        compressor.include_checksum(true)?;
        compressor.compress(bytes)
    };
    attempt().expect("zstd can compress any bytes")
}

pub(super) fn decompress(bytes: &[u8]) -> Option<Vec<u8>> {
    zstd::decode_all(bytes).ok()
}

fn damaged() -> Error {
    Error::Damaged("the stored events of a session cannot be read; a rebuild makes them again".into())
}
