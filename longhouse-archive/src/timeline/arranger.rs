//! Chooses the cheapest way to a session's timeline, and stores what is worth keeping.

use std::collections::BTreeSet;
use std::time::Duration;

use longhouse_core::{Event, EventKind, Framing, NativeId, Outline, Provider, Registry, Role};

use super::Timeline;
use super::basis::Basis;
use super::pages::{self, Pages};
use super::view::View;
use super::window::{Window, is_identical};
use crate::Archive;
use crate::error::{Error, Result};
use crate::import::projection_version;
use crate::store::{Catalog, SessionRef, StoredArrangement, StreamKey};

/// Raise it when an arrangement is stored differently.
const LAYOUT: u32 = 1;
/// Less evidence than this is arranged afresh for each read, in some 25 ms, and so needs no second copy.
const STORED_BYTES: u64 = 4 << 20;
/// An import arranges a transcript that is larger than this, so that not even its first reader waits.
pub(crate) const ARRANGED_AT_IMPORT_BYTES: u64 = 64 << 20;
/// It does so in steps of this size, which bound its memory.
const STEP_BYTES: u64 = 4 << 20;
/// How far back the windows reach that are tried in turn.
const REACHES: [u64; 3] = [64 << 10, 1 << 20, 8 << 20];
/// A window is decoded three times, so it is tried only if the evidence is this many times as large.
const WINDOW_SHARE: u64 = 4;
/// Less new evidence than this costs each reader less to arrange again than one of them to store.
const UNSTORED_BYTES: u64 = 256 << 10;

pub(crate) struct Arranger<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) provider: &'a Provider,
    pub(super) session: SessionRef,
    /// Whether another session's renderer asked for it. Two could ask for each other without end.
    is_relative: bool,
}

/// A timeline, and the evidence that it stands for.
struct Arrangement<'a> {
    timeline: Timeline<'a>,
    basis: Basis,
    /// The basis of the stored arrangement whose pages it begins with.
    stored_basis: Option<Vec<u8>>,
    is_worth_storing: bool,
}

impl<'a> Arranger<'a> {
    pub(crate) fn new(catalog: &'a Catalog, registry: &'a Registry, session: SessionRef) -> Result<Self> {
        let provider = registry.get(&session.provider).ok_or_else(|| Error::NoRenderer(session.provider.clone()))?;
        Ok(Self { catalog, provider, session, is_relative: false })
    }

    /// All of the session's events, from its evidence alone.
    pub(crate) fn events(&self) -> Result<Vec<Event>> {
        self.arrange(&View::whole(self.catalog, self.session.scope))
    }

    /// The caller holds a snapshot for as long as it reads the timeline.
    pub(crate) fn timeline(&self) -> Result<Timeline<'a>> {
        Ok(self.current()?.timeline)
    }

    /// The abandoned tool calls of a relative, and the evidence that they stand for. `None` unless it is large.
    pub(super) fn abandoned_calls_of(&self, relative: &NativeId) -> Result<Option<(Vec<Event>, Basis)>> {
        let streams = self.catalog.streams(self.session.scope, relative)?;
        let mut bytes = 0;
        for stream in streams.iter().filter(|stream| stream.generation.part.role == Role::Transcript) {
            bytes += self.catalog.stream_length(stream.key)?;
        }
        let Some(stream) = streams.first().filter(|stream| bytes >= STORED_BYTES && stream.session != self.session.key)
        else {
            return Ok(None);
        };
        let relative = Self { session: self.catalog.session_ref(stream.session)?, is_relative: true, ..*self };
        let Arrangement { timeline, basis, .. } = relative.current()?;
        let calls = timeline.events(timeline.positions(|event| !event.live && event.kind == EventKind::ToolCall))?;
        Ok(Some((calls, basis)))
    }

    fn current(&self) -> Result<Arrangement<'a>> {
        let mut arrangement = self.load()?;
        let is_current = match &mut arrangement {
            Some(stored) => self.extend(stored, None)?,
            None => false,
        };
        let arrangement = match arrangement {
            Some(current) if is_current => current,
            outdated => self.arrange_afresh(outdated, None)?,
        };
        if arrangement.is_worth_storing && !self.catalog.is_read_only() {
            // A full disk or another writer costs only the next read its speed.
            let _ = self.store_beside_snapshot(&arrangement);
        }
        Ok(arrangement)
    }

    pub(super) fn arrange(&self, view: &View<'_>) -> Result<Vec<Event>> {
        self.provider.timeline(&self.session.native_id, view).map_err(Error::from_kept)
    }

    /// Arranges and stores the session in steps along one of its streams, as far as windows serve. The caller has the
    /// writer's lock.
    fn store_in_steps(&self, stream: StreamKey) -> Result<()> {
        if self.catalog.arrangement(self.session.key, &self.version())?.is_some() {
            return Ok(());
        }
        let length = self.catalog.stream_length(stream)?;
        for end in (1..=length.div_ceil(STEP_BYTES)).map(|step| step * STEP_BYTES) {
            let limits = (end < length).then(|| Basis { read: [(stream, end)].into(), ..Basis::default() });
            let goes_on = self.catalog.write(|| {
                let arrangement = match self.load()? {
                    None => Some(self.arrange_afresh(None, limits.as_ref())?),
                    Some(mut stored) => self.extend(&mut stored, limits.as_ref())?.then_some(stored),
                };
                arrangement.map_or(Ok(false), |arrangement| self.store(self.catalog, &arrangement).map(|()| true))
            })?;
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    /// One that cannot be read counts as none.
    fn load(&self) -> Result<Option<Arrangement<'a>>> {
        let Some(stored) = self.catalog.arrangement(self.session.key, &self.version())? else { return Ok(None) };
        let basis = pages::decompress(&stored.basis).and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let outline = pages::decompress(&stored.outline).and_then(|bytes| Outline::unpack(&bytes));
        Ok(basis.zip(outline).map(|(basis, outline)| Arrangement {
            timeline: Timeline {
                outline,
                pages: Some(Pages::new(self.catalog, self.session.key)),
                in_memory: Vec::new(),
            },
            basis,
            stored_basis: Some(stored.basis),
            is_worth_storing: false,
        }))
    }

    /// Brings a stored arrangement up to date, or returns false if no window can.
    fn extend(&self, arrangement: &mut Arrangement<'a>, limits: Option<&Basis>) -> Result<bool> {
        let Some(growth) = arrangement.basis.growth(self.catalog, self.session.scope)? else { return Ok(false) };
        if growth.is_empty() {
            return Ok(true);
        }
        let bytes = arrangement.basis.bytes();
        for reach in REACHES.into_iter().filter(|reach| reach * WINDOW_SHARE <= bytes) {
            let Arrangement { timeline, basis, .. } = &*arrangement;
            let window = Window { arranger: self, stored: timeline, basis, growth: &growth, limits };
            if let Some(extension) = window.extend(reach)? {
                arrangement.timeline.replace_from(extension.kept, extension.events);
                arrangement.basis.merge(extension.basis);
                arrangement.is_worth_storing = reach > REACHES[0] || arrangement.basis.bytes() - bytes > UNSTORED_BYTES;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// It keeps the pages of an `outdated` arrangement as far as they are right, so that they are not written again.
    fn arrange_afresh(&self, outdated: Option<Arrangement<'a>>, limits: Option<&Basis>) -> Result<Arrangement<'a>> {
        let mut view = View::whole(self.catalog, self.session.scope);
        (view.limits, view.sidecars) = (limits, limits.map(|_| BTreeSet::new()));
        view.arranger = (limits.is_none() && !self.is_relative).then_some(self);
        let mut events = self.arrange(&view)?;
        let basis = view.into_basis();
        let is_worth_storing = basis.bytes() >= STORED_BYTES;
        let Some(Arrangement { mut timeline, stored_basis, .. }) = outdated else {
            return Ok(Arrangement { timeline: events.into(), basis, stored_basis: None, is_worth_storing });
        };
        let is_stored = |(position, event): &(usize, &Event)| {
            timeline.event(*position).is_ok_and(|stored| is_identical(&stored, event))
        };
        let kept = (0..timeline.outline.len()).zip(&events).take_while(is_stored).count();
        timeline.replace_from(kept, events.split_off(kept));
        Ok(Arrangement { timeline, basis, stored_basis, is_worth_storing })
    }

    fn store_beside_snapshot(&self, arrangement: &Arrangement<'_>) -> Result<()> {
        let Some(_lock) = self.catalog.lock_within(Duration::ZERO)? else { return Ok(()) };
        self.catalog.require_in_place()?;
        let writer = self.catalog.writer()?;
        writer
            .write(|| if self.still_applies(&writer, arrangement)? { self.store(&writer, arrangement) } else { Ok(()) })
    }

    /// Since the snapshot began, another reader may have stored other pages, or a session may have been forgotten.
    fn still_applies(&self, writer: &Catalog, arrangement: &Arrangement<'_>) -> Result<bool> {
        let stored_basis = writer.arrangement(self.session.key, &self.version())?.map(|stored| stored.basis);
        if arrangement.timeline.stored() > 0 && stored_basis != arrangement.stored_basis {
            return Ok(false);
        }
        for (stream, length) in &arrangement.basis.read {
            if writer.stream_length(*stream)? < *length {
                return Ok(false);
            }
        }
        Ok(!writer.kept_for_forks()?.contains(&self.session.key))
    }

    fn store(&self, catalog: &Catalog, arrangement: &Arrangement<'_>) -> Result<()> {
        let Arrangement { timeline, basis, .. } = arrangement;
        let stored = StoredArrangement {
            basis: pages::compress(&serde_json::to_vec(basis).expect("a basis serialises to JSON")),
            outline: pages::compress(&timeline.outline.pack()),
        };
        catalog.put_arrangement(self.session.key, &self.version(), &stored, timeline.stored())?;
        pages::write(catalog, self.session.key, timeline.stored(), &timeline.in_memory)
    }

    fn version(&self) -> String {
        format!("{LAYOUT} {} {}", env!("CARGO_PKG_VERSION"), projection_version(self.provider))
    }
}

impl Archive {
    /// Stores the arrangement of each very large transcript that has none. The caller has the writer's lock.
    pub(crate) fn arrange_large_sessions(&self) -> Result<()> {
        for key in self.catalog.unarranged_streams(ARRANGED_AT_IMPORT_BYTES)? {
            let stream = self.catalog.stream(key)?;
            let (part, session) = (&stream.generation.part, self.catalog.session_ref(stream.session)?);
            let is_arranged_by_lines = part.role == Role::Transcript && part.framing == Framing::Lines;
            if is_arranged_by_lines && self.registry.get(&session.provider).is_some() {
                self.arranger(session)?.store_in_steps(key)?;
            }
        }
        Ok(())
    }
}
