use std::ops::ControlFlow;

use super::decoder::decode_run;
use super::versions::{self, RowMark};
use super::{Bookmark, ByteRun, Renderer, generations};
use crate::{Event, EventKind, Framing, GapReason, Locator, NativeId, Part, Role};

/// Kept bytes could not be read back.
pub type KeptError = Box<dyn std::error::Error + Send + Sync>;

/// A store of one provider's evidence from one machine.
pub trait Kept {
    /// A session's parts, by name. A session that is not kept has none.
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError>;

    /// Passes on a part's bytes in order, one generation after another, the current one last.
    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError>;

    /// See [`Evidence::abandoned_calls`].
    fn abandoned_calls(&self, _session: &NativeId) -> Result<Option<Vec<Event>>, KeptError> {
        Ok(None)
    }

    /// See [`Evidence::is_outside_window`].
    fn is_outside_window(&self, _part: &Part) -> bool {
        false
    }
}

/// What one record was decoded into.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry<L> {
    /// The renderer's own note on it.
    pub link: Option<L>,
    /// Its events.
    pub events: Vec<Event>,
    /// Whether it is from before the part was rewritten, and is no longer in it. Its events then
    /// start out abandoned.
    pub superseded: bool,
    pub(super) locator: Locator,
    /// Its locator before any rewrite.
    pub(super) first_locator: Locator,
    pub(super) row: Option<RowMark>,
    /// Whether it is an unreadable record that the gap of an earlier entry already stands for.
    pub(super) extends_gap: bool,
}

impl<L> Entry<L> {
    pub(super) fn new(locator: Locator) -> Self {
        Self {
            link: None,
            events: Vec::new(),
            superseded: false,
            locator,
            first_locator: locator,
            row: None,
            extends_gap: false,
        }
    }

    /// Puts its events on the live thread, or takes them off it.
    pub fn set_live(&mut self, live: bool) {
        self.events.iter_mut().for_each(|event| event.live = live);
    }

    pub(super) fn supersede(mut self) -> Self {
        self.superseded = true;
        self.set_live(false);
        self
    }

    /// Makes an event that stands for no record, to be shown beside this one.
    pub fn remark(&self, kind: EventKind, text: impl Into<String>) -> Event {
        let mut event = Event::new(kind, text.into(), None, self.first_locator.nth(u32::MAX));
        event.relocate(self.locator.nth(u32::MAX));
        event
    }

    /// Marks that something which should come before this record is not in the archive.
    pub fn mark_break(&mut self, detail: impl Into<String>) {
        let mut gap = self.remark(EventKind::Gap, detail);
        gap.reason = Some(GapReason::BrokenLink);
        self.events.insert(0, gap);
    }
}

/// What [`Renderer::arrange`] may look at: the session's parts, and those of its relatives.
pub struct Evidence<'a, R> {
    renderer: &'a R,
    session: &'a NativeId,
    kept: &'a dyn Kept,
}

impl<'a, R: Renderer> Evidence<'a, R> {
    pub(super) fn new(renderer: &'a R, session: &'a NativeId, kept: &'a dyn Kept) -> Self {
        Self { renderer, session, kept }
    }

    /// The session to arrange.
    pub fn session(&self) -> &'a NativeId {
        self.session
    }

    /// The parts of any session of the same provider and machine, by name.
    pub fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        Ok(self.kept.parts(session)?.into_iter().filter(|part| part.role != Role::Journal).collect())
    }

    /// The abandoned tool calls of a relative's timeline, if the store knows them without decoding that session.
    pub fn abandoned_calls(&self, session: &NativeId) -> Result<Option<Vec<Event>>, KeptError> {
        self.kept.abandoned_calls(session)
    }

    /// Whether only a [window](Renderer::appends_locally) of the session is being arranged, and this sidecar has its
    /// place elsewhere. Ask before showing a sidecar that no record points to.
    pub fn is_outside_window(&self, part: &Part) -> bool {
        self.kept.is_outside_window(part)
    }

    /// Decodes a part. Content that several of its generations hold comes once.
    ///
    /// A row comes in its last version, in the order in which rows were first seen. That order
    /// depends on when imports ran, so sort them. A removed row is superseded, and so is an earlier
    /// version that said something which the last one does not.
    pub fn entries(&self, part: &Part) -> Result<Vec<Entry<R::Link>>, KeptError> {
        let mut merged = Vec::new();
        let mut entries = GenerationEntries::new();
        let mut generation = None;
        let mut bookmark = Bookmark::default();
        self.kept.read(part, &mut |run| {
            if generation != Some(run.generation) {
                merged = generations::supersede(std::mem::take(&mut merged), entries.take());
                generation = Some(run.generation);
                bookmark = run.resumes.cloned().unwrap_or_default();
            }
            decode_run(self.renderer, run, &mut bookmark, |entry| {
                entries.push(entry);
                ControlFlow::Continue(())
            });
        })?;
        let entries = generations::supersede(merged, entries.take());
        Ok(if part.framing == Framing::Rows { versions::collapse(entries) } else { entries })
    }
}

/// The entries of one generation, in which a run of unreadable records is one gap that counts them.
struct GenerationEntries<L> {
    entries: Vec<Entry<L>>,
    further_unreadable: usize,
}

impl<L> GenerationEntries<L> {
    fn new() -> Self {
        Self { entries: Vec::new(), further_unreadable: 0 }
    }

    fn push(&mut self, entry: Entry<L>) {
        if entry.extends_gap {
            self.further_unreadable += 1;
        } else {
            self.close_gap();
            self.entries.push(entry);
        }
    }

    fn take(&mut self) -> Vec<Entry<L>> {
        self.close_gap();
        std::mem::take(&mut self.entries)
    }

    fn close_gap(&mut self) {
        let further = std::mem::take(&mut self.further_unreadable);
        if further > 0
            && let Some(gap) = self.entries.last_mut().and_then(|entry| entry.events.last_mut())
        {
            gap.text = format!("{} records in a row cannot be read; the first: {}", further + 1, gap.text);
        }
    }
}
