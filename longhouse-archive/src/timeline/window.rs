//! Brings a stored arrangement up to date from a window: the last bytes of each large part.
//!
//! The window is arranged twice, without what is new and with it. The difference is then applied to the stored events.
//! That is right if the renderer says that the new records reach no further back, and if the window without them
//! agrees with what is stored.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use longhouse_core::{Event, EventKind, EventStub, Framing, Locator, NativeId, Role, StoredEvent};

use super::basis::{Basis, Growth};
use super::view::View;
use super::{Arranger, Timeline};
use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::store::{Stream, StreamKey};

/// How a stored timeline goes on.
pub(super) struct Extension {
    /// How many of its events stay.
    pub(super) kept: usize,
    pub(super) events: Vec<Event>,
    /// What was looked at to find these.
    pub(super) basis: Basis,
}

pub(super) struct Window<'a> {
    pub(super) arranger: &'a Arranger<'a>,
    pub(super) stored: &'a Timeline<'a>,
    pub(super) basis: &'a Basis,
    pub(super) growth: &'a Growth,
    /// Where to stop, short of the end of the evidence.
    pub(super) limits: Option<&'a Basis>,
}

impl Window<'_> {
    /// Looks back at least `reach` bytes in each part. `None` if that is not enough.
    pub(super) fn extend(&self, reach: u64) -> Result<Option<Extension>> {
        let Arranger { catalog, session, .. } = self.arranger;
        let starts = self.starts(reach)?;
        let first = self.first_position(&starts);
        let mut then = View::whole(catalog, session.scope);
        let mut now = View::whole(catalog, session.scope);
        (then.limits, then.starts, then.sidecars) = (Some(self.basis), starts.clone(), Some(self.sidecars_read(first)));
        (now.limits, now.starts, now.sidecars) = (self.limits, starts, Some(self.sidecars_now(first)?));
        if !self.appends_locally(&now)? {
            return Ok(None);
        }

        let before = self.arranger.arrange(&then)?;
        let mut after = self.arranger.arrange(&now)?;
        let basis = now.into_basis();
        let has_seen_growth = self.growth.grown.iter().all(|(stream, _)| basis.read.contains_key(&stream.key));
        if !has_seen_growth || unpaired(&after) > unpaired(&before) || !self.is_as_live(&before, first) {
            return Ok(None);
        }
        let common = before.iter().zip(&after).take_while(|(old, new)| is_identical(old, new)).count();
        let is_unchanged = common == before.len() && common == after.len();
        let kept = if is_unchanged { Some(self.stored.outline.len()) } else { self.place_of(&before, common)? };
        Ok(kept.map(|kept| Extension { kept, events: after.split_off(common), basis }))
    }

    /// Where the window begins in each stream that it does not hold whole.
    fn starts(&self, reach: u64) -> Result<BTreeMap<StreamKey, u64>> {
        let mut starts = BTreeMap::new();
        for (stream, length) in &self.growth.read {
            let part = &stream.generation.part;
            if *length > reach && part.framing == Framing::Lines && part.role != Role::Journal {
                let first = self.arranger.catalog.chunk_before(stream.key, length - reach)?;
                starts.extend(first.filter(|chunk| chunk.start > 0).map(|chunk| (stream.key, chunk.start)));
            }
        }
        Ok(starts)
    }

    /// The position of the first stored event that lies in the window of a large part of the session's own.
    fn first_position(&self, starts: &BTreeMap<StreamKey, u64>) -> usize {
        let large = self.growth.read.iter().filter(|(stream, _)| stream.session == self.arranger.session.key);
        let large: Vec<_> =
            large.filter_map(|(stream, _)| Some((start_of(stream), *starts.get(&stream.key)?))).collect();
        let is_within = |stub: &EventStub| {
            let locator = stub.locator;
            large.iter().any(|(file, start)| locator.start() == *file && locator.offset() >= *start)
        };
        self.stored.outline.iter().position(is_within).unwrap_or(0)
    }

    /// The sidecars that the stored events show from the position `first` on.
    fn sidecars_read(&self, first: usize) -> BTreeSet<(NativeId, String)> {
        let shown: HashSet<Locator> = self.stored.outline[first..].iter().map(|stub| stub.locator.start()).collect();
        let streams = self.growth.read.iter().map(|(stream, _)| stream);
        streams.filter(|stream| shown.contains(&start_of(stream))).map(name_of).collect()
    }

    /// Those, and the ones that have not been read. Short of the end, the records that point to them may yet come.
    fn sidecars_now(&self, first: usize) -> Result<BTreeSet<(NativeId, String)>> {
        let mut sidecars = self.sidecars_read(first);
        if self.limits.is_none() {
            let Arranger { catalog, session, .. } = self.arranger;
            let streams = catalog.streams(session.scope, &session.native_id)?;
            sidecars.extend(streams.iter().filter(|stream| !self.basis.read.contains_key(&stream.key)).map(name_of));
        }
        Ok(sidecars)
    }

    fn appends_locally(&self, now: &View<'_>) -> Result<bool> {
        let grown = self.growth.grown.iter().map(|(stream, length)| (stream, *length));
        for (stream, length) in grown.chain(self.growth.added.iter().map(|stream| (stream, 0))) {
            let part = &stream.generation.part;
            if part.role == Role::Journal {
                continue;
            }
            // A view of its own, since the arrangement does not depend on what is read only here.
            let mut view = View::whole(self.arranger.catalog, self.arranger.session.scope);
            (view.limits, view.starts) = (now.limits, now.starts.clone());
            let new_from = self.start_of_line(stream, length)?;
            if !self.arranger.provider.appends_locally(part, &view, new_from).map_err(Error::from_kept)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A line that was half written when it was last read counts as new.
    fn start_of_line(&self, stream: &Stream, offset: u64) -> Result<u64> {
        let catalog = self.arranger.catalog;
        let Some(chunk) = catalog.chunk_before(stream.key, offset)? else {
            return Ok(0);
        };
        let bytes = unpack(catalog, &chunk)?;
        let line_end = memchr::memrchr(b'\n', &bytes[..bytes.len().min((offset - chunk.start) as usize)]);
        Ok(chunk.start + line_end.map_or(0, |end| end as u64 + 1))
    }

    /// Whether the window's events of the parts that have grown are all stored, and live or abandoned alike. If not,
    /// what decided that lies before the window. A gap may only say that the window has no start.
    fn is_as_live(&self, before: &[Event], first: usize) -> bool {
        let grown: Vec<Locator> = self.growth.grown.iter().map(|(stream, _)| start_of(stream)).collect();
        let stored: HashMap<Locator, bool> =
            self.stored.outline[first..].iter().map(|stub| (stub.locator, stub.live)).collect();
        let is_checked = |event: &&Event| {
            grown.contains(&event.locator.start()) && !matches!(event.kind, EventKind::Gap | EventKind::Notice)
        };
        before.iter().filter(is_checked).all(|event| stored.get(&event.locator) == Some(&event.live))
    }

    /// The stored position of `before[common]`, if the stored events end as `before` does from there on, and have the
    /// same event before that.
    fn place_of(&self, before: &[Event], common: usize) -> Result<Option<usize>> {
        let outline = &self.stored.outline;
        let kept = outline.len().saturating_sub(before.len() - common);
        if common == 0 || kept == 0 || outline[kept - 1].locator != before[common - 1].locator {
            return Ok(None);
        }
        for (position, event) in (kept..).zip(&before[common..]) {
            if !is_identical(&self.stored.event(position)?, event) {
                return Ok(None);
            }
        }
        Ok(Some(kept))
    }
}

/// Unlike `==`, it also compares what rewrites did to them.
pub(super) fn is_identical(one: &Event, other: &Event) -> bool {
    one == other && StoredEvent::from(one) == StoredEvent::from(other)
}

/// How many results and file changes have no call. A new one may have its call before the window.
fn unpaired(events: &[Event]) -> usize {
    // An output that no record points to has neither a call nor an id, in any window.
    let wants_call = |event: &&Event| match event.kind {
        EventKind::ToolResult => event.live || event.call_id.is_some(),
        kind => kind == EventKind::FileChange,
    };
    events.iter().filter(wants_call).filter(|event| event.call.is_none()).count()
}

fn start_of(stream: &Stream) -> Locator {
    Locator::start_of(&stream.generation.part, stream.generation.number)
}

fn name_of(stream: &Stream) -> (NativeId, String) {
    (stream.generation.part.session.clone(), stream.generation.part.name.clone())
}
